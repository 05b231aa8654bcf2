"""The routes of the review page. Audio is asked for by an item's id, so nothing but a listed range can be had."""

import json
import os
import threading
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tfasc.errors import UserError
from tfasc.recordings import Event
from tfasc.review import detections, marks, playback, precision
from tfasc.review.items import Decision, Item, as_mark
from tfasc.review.session import Outdated, Session
from tfasc.web import apps

PAGE = Path(__file__).with_name("review_page")
KEPT_PLAYBACKS = 8
# A browser then keeps these from another site's <audio> and <img> too.
HEADERS = {**apps.PAGE_HEADERS, "Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store"}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Labels(_Strict):
    labels: list[str] | None


class _Mark(_Strict):
    start: float
    end: float
    label: str


class _Edit(_Strict):
    removed: list[_Mark]
    added: list[_Mark]


class _Marks(_Strict):
    edit: _Edit


CHOICE: TypeAdapter[_Labels | _Marks] = TypeAdapter(_Labels | _Marks)


def _plain(value: Any) -> Any:
    """With its named tuples as dicts."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    return {key: _plain(each) for key, each in value.items()} if isinstance(value, dict) else value


def _revision(request: Request) -> int | None:
    """The journal's, as the caller last knew it."""
    given = request.query_params.get("revision")
    if given is not None and not given.isdecimal():
        raise UserError(f"The revision must be a whole number, and not {given!r}.")
    return None if given is None else int(given)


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
            return self._render(self._session.view(item), self._rate)

    def _update_manifest(self) -> None:
        with suppress(UserError, OSError):  # The page asks for `manifest` next, and shows the cause.
            self._session.write_manifest()

    async def _saved(self, change: Any, *arguments: Any) -> Any:
        try:
            return await run_in_threadpool(change, *arguments)
        except Outdated as error:
            raise HTTPException(409, str(error)) from None
        except OSError as error:
            raise HTTPException(507, f"It cannot be saved in {self._session.folder.path}: {error.strerror}.") from None

    def _listed(self, item: Item) -> dict[str, Any]:
        view = self._session.view(item)
        return {
            "id": item.id,
            **item.as_dict(),
            "view": {"start": view.start, "end": view.start + min(view.seconds, playback.MAX_SECONDS)},
            "has_marks": marks.are_shown(item, self._session.source),
        }

    def _marks(self) -> dict[str, list[dict[str, Any]]]:
        """By file, those of the corpus that some item shows."""
        session = self._session
        views = [session.view(item) for item in session.items.values() if marks.are_shown(item, session.source)]
        by_file: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for row in dict.fromkeys(row for view in views for row in session.source.by_time.overlapping(view)):
            if row.end is not None:
                by_file[row.file] += map(as_mark, marks.of_row(row))
        return by_file

    def state(self, request: Request) -> Response:
        session = self._session
        with session.at():
            history, revision = session.history, session.revision
        return _json(
            {
                "run": session.folder.run.resolve().name,
                "classes": session.classes,
                "several": session.source.has_several_labels,
                "has_detections": session.candidates is not None,
                "max_seconds": playback.MAX_SECONDS,
                "high_hz": min(self._rate, playback.MAX_RATE) / 2,
                "separator": os.sep,
                "command": session.folder.training_command(),
                "items": [self._listed(item) for item in session.items.values()],
                "marks": self._marks(),
                "history": [{"id": decision.item.id, **decision.as_dict()} for decision in history],
                "revision": revision,
            }
        )

    async def manifest(self, request: Request) -> Response:
        written = await self._saved(self._session.write_manifest)
        notes = [finding.message for finding in written.findings]
        return _json({"rows": written.rows, "notes": notes, "unapplied": sorted(written.unapplied)})

    def estimates(self, request: Request) -> Response:
        classes = self._session.checked()
        options = {wanted: detections.threshold_option(classes, wanted) for wanted in precision.WANTED}
        return _json({"classes": list(map(_plain, classes)), "options": options, "usual": precision.USUALLY_WANTED})

    def sound(self, request: Request) -> Response:
        return Response(self._playback(request).wav, headers=HEADERS, media_type="audio/wav")

    def picture(self, request: Request) -> Response:
        return Response(self._playback(request).png, headers=HEADERS, media_type="image/png")

    def _decide(self, item: Item, choice: _Labels | _Marks, revision: int | None) -> Decision:
        with self._session.at(revision):
            if isinstance(choice, _Labels):
                return self._session.decide(item, choice.labels)
            removed = [Event(**mark.model_dump()) for mark in choice.edit.removed]
            added = [Event(**mark.model_dump()) for mark in choice.edit.added]
            return self._session.edit(item, removed, added)

    def _undo(self, item: Item, revision: int | None) -> None:
        with self._session.at(revision):
            self._session.undo(item)

    async def decide(self, request: Request) -> Response:
        item = self._item(request)
        try:
            choice = CHOICE.validate_json(await request.body())
        except ValidationError:
            raise UserError('Send {"labels": ["NAME"]}, {"labels": null} to drop the item, or an "edit".') from None
        decision = await self._saved(self._decide, item, choice, _revision(request))
        return _json(decision.as_dict(), BackgroundTask(self._update_manifest))

    async def undo(self, request: Request) -> Response:
        await self._saved(self._undo, self._item(request), _revision(request))
        return _json({}, BackgroundTask(self._update_manifest))


def application(session: Session) -> Starlette:
    """Changes are PUT and DELETE, which no form or link of another site can send."""
    routes = _ReviewRoutes(session)
    return apps.application(
        [
            *apps.page_routes(PAGE),
            Route("/state", routes.state),
            Route("/manifest", routes.manifest),
            Route("/estimates", routes.estimates),
            Route("/items/{id}/sound.wav", routes.sound),
            Route("/items/{id}/picture.png", routes.picture),
            Route("/items/{id}/decision", routes.decide, methods=["PUT"]),
            Route("/items/{id}/decision", routes.undo, methods=["DELETE"]),
        ]
    )
