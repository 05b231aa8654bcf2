"""The routes of the review page. Audio is asked for by an item's id, so nothing but a listed range can be had."""

import json
import os
import threading
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tfasc.errors import UserError
from tfasc.review import playback
from tfasc.review.items import Item
from tfasc.review.session import Session
from tfasc.web import apps

PAGE = Path(__file__).with_name("review_page")
KEPT_PLAYBACKS = 8
# A browser then keeps these from another site's <audio> and <img> too.
HEADERS = {**apps.PAGE_HEADERS, "Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store"}


class _Choice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    labels: list[str] | None


def _json(content: Any, afterwards: BackgroundTask | None = None) -> Response:
    """In ASCII, which keeps a file name that is not valid Unicode."""
    return Response(json.dumps(content), headers=HEADERS, media_type="application/json", background=afterwards)


class _ReviewRoutes:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._rate = session.folder.config["sample_rate"]
        self._render = lru_cache(KEPT_PLAYBACKS)(playback.render)
        self._rendering: dict[Item, threading.Lock] = defaultdict(threading.Lock)

    def _item(self, request: Request) -> Item:
        if item := self._session.items.get(request.path_params["id"]):
            return item
        raise HTTPException(404, "This review lists no such item. Reload the page.")

    def _playback(self, request: Request) -> playback.Playback:
        item = self._item(request)
        with self._rendering[item]:  # The sound and the picture are asked for together, and decoded once.
            return self._render(item.recording, self._rate)

    def _update_manifest(self) -> None:
        with suppress(UserError, OSError):  # The page asks for `manifest` next, and shows the cause.
            self._session.write_manifest()

    async def _saved(self, change: Any, *arguments: Any) -> Any:
        try:
            return await run_in_threadpool(change, *arguments)
        except OSError as error:
            raise HTTPException(507, f"It cannot be saved in {self._session.folder.path}: {error.strerror}.") from None

    def state(self, request: Request) -> Response:
        session = self._session
        return _json(
            {
                "run": session.folder.run.resolve().name,
                "classes": session.source.classes,
                "several": session.source.has_several_labels,
                "events": session.source.has_events,
                "max_seconds": playback.MAX_SECONDS,
                "high_hz": min(self._rate, playback.MAX_RATE) / 2,
                "separator": os.sep,
                "command": session.folder.training_command(),
                "items": [{"id": item_id, **item.as_dict()} for item_id, item in session.items.items()],
                "history": [{"id": decision.item.id, "labels": decision.labels} for decision in session.history],
            }
        )

    async def manifest(self, request: Request) -> Response:
        written = await self._saved(self._session.write_manifest)
        return _json({"rows": written.rows, "notes": [finding.message for finding in written.findings]})

    def sound(self, request: Request) -> Response:
        return Response(self._playback(request).wav, headers=HEADERS, media_type="audio/wav")

    def picture(self, request: Request) -> Response:
        return Response(self._playback(request).png, headers=HEADERS, media_type="image/png")

    async def decide(self, request: Request) -> Response:
        item = self._item(request)
        try:
            choice = _Choice.model_validate_json(await request.body())
        except ValidationError:
            raise UserError('Send {"labels": ["NAME"]}, or {"labels": null} to drop the item.') from None
        decision = await self._saved(self._session.decide, item, choice.labels)
        return _json({"labels": decision.labels}, BackgroundTask(self._update_manifest))

    async def undo(self, request: Request) -> Response:
        await self._saved(self._session.undo, self._item(request))
        return _json({}, BackgroundTask(self._update_manifest))


def application(session: Session) -> Starlette:
    """Changes are PUT and DELETE, which no form or link of another site can send."""
    routes = _ReviewRoutes(session)
    return apps.application(
        [
            *apps.page_routes(PAGE),
            Route("/state", routes.state),
            Route("/manifest", routes.manifest),
            Route("/items/{id}/sound.wav", routes.sound),
            Route("/items/{id}/picture.png", routes.picture),
            Route("/items/{id}/decision", routes.decide, methods=["PUT"]),
            Route("/items/{id}/decision", routes.undo, methods=["DELETE"]),
        ]
    )
