"""The routes of `tfasc serve`."""

import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import ASGIApp
from starlette.websockets import WebSocket

import tfasc
from tfasc import audio
from tfasc.errors import UserError
from tfasc.inference.predictions import prediction_json, span_json, step_json
from tfasc.web import apps, queries, streaming, tf_serving
from tfasc.web.limits import Limits, Seats
from tfasc.web.metrics import ServerMetrics
from tfasc.web.versions import Version, Versions

PAGE = Path(__file__).with_name("serving_page")
MEMORY_BYTES = 4 << 20  # A larger upload waits in a nameless temporary file.


class _Upload(NamedTuple):
    """The audio file that a request carries, as its body or in a form. Its name is only ever repeated."""

    file: IO[bytes]
    name: str | None

    def sound(self, max_seconds: float) -> audio.OpenFile:
        return audio.OpenFile(self.file, self.name or "The upload", max_seconds=max_seconds)


@asynccontextmanager
async def _received(request: Request) -> AsyncIterator[_Upload]:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form(max_files=1, max_fields=1) as form:
            parts = [part for _, part in form.multi_items()]
            if len(parts) != 1 or not isinstance(parts[0], UploadFile):
                raise UserError("A form must hold one file and no more: curl -F file=@FILE. Options go in the address.")
            yield _Upload(parts[0].file, parts[0].filename)
    elif "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MEMORY_BYTES:
        with TemporaryFile() as file:
            async for content in request.stream():
                file.write(content)
            file.seek(0)
            yield _Upload(file, None)
    elif content := await request.body():
        yield _Upload(io.BytesIO(content), None)
    else:
        raise UserError("The request has no body. Send an audio file: curl --data-binary @FILE")


def _answer(content: dict[str, Any], version: Version) -> Response:
    return JSONResponse(content, headers={"X-Model-Version": str(version.number)})


class _ModelRoutes:
    def __init__(self, versions: Versions, limits: Limits, name: str | None) -> None:
        self._versions = versions
        self._limits = limits
        self._name = name
        self._requests = Seats(limits.max_requests, "requests")
        self._streams = Seats(limits.max_streams, "streams")
        self.metrics = metrics = ServerMetrics()
        metrics.gauge("tfasc_requests_under_way", "Requests being answered.", lambda: self._requests.taken)
        metrics.gauge("tfasc_streams_open", "WebSockets being answered.", lambda: self._streams.taken)
        metrics.gauge("tfasc_model_version", "The version being served.", lambda: versions.current.number)
        metrics.gauge("tfasc_model_stale", "1 while the newest model cannot be opened.", lambda: bool(versions.problem))

    async def health(self, request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def metadata(self, request: Request) -> Response:
        version = self._versions.current
        model = version.model
        facts = {
            "name": self._name or self._versions.path.resolve().name,
            "version": version.number,
            "task": model.task,
            "channel": model.channel,
            "classes": model.classes,
            "sample_rate": model.sample_rate,
            "segment_seconds": model.segment_samples / model.sample_rate,
            "hop_seconds": model.hop_samples / model.sample_rate,
            "thresholds": model.decisions and dict(zip(model.classes, model.decisions.thresholds)),
            "limits": self._limits._asdict(),
            "tfasc": tfasc.__version__,
        }
        return _answer(facts, version)

    async def predict(self, request: Request) -> Response:
        query = queries.read(request, queries.PredictQuery)
        with self._requests.seat():
            async with _received(request) as upload:
                version = self._versions.current
                sound = upload.sound(self._limits.max_seconds)
                work = partial(version.model.predict, sound, None, query.min_confidence, query.unknown, query.channel)
                prediction = await self._requests.run_for(request, work)
        for label in prediction.labels if prediction.known else [prediction.label]:
            self.metrics.answers.labels(label, str(prediction.known).lower()).inc()
        answer = prediction_json(prediction, several_labels=version.model.decisions is not None)
        return _answer({**answer, "file": upload.name}, version)

    async def timeline(self, request: Request) -> Response:
        query = queries.read(request, queries.TimelineQuery)
        version = self._versions.current
        model = version.model.anyway() if query.anyway else version.model
        # A shorter hop is more work for each second.
        max_seconds = self._limits.max_seconds * min(model.hop(query.hop) / model.hop_samples, 1)

        def answer(upload: _Upload) -> Response:
            steps = model.steps(upload.sound(max_seconds), hop_seconds=query.hop, channel=query.channel)
            if query.steps:
                content = {"steps": [step_json(step, model.classes) for step in steps.each()]}
            else:
                spans = model.spans(steps, query.min_confidence, query.unknown)
                content = {"timeline": [span_json(span) for span in spans]}
            response = _answer({"file": upload.name, **content}, version)
            response.headers["X-Audio-Seconds"] = str(steps.edges[-1])
            return response

        with self._requests.seat():
            async with _received(request) as upload:
                return await self._requests.run_for(request, partial(answer, upload))

    async def stream(self, socket: WebSocket) -> None:
        await streaming.converse(socket, self._versions.current.model, self._streams, self._limits)

    def _servable(self, request: Request) -> Version:
        """The version that one of TF Serving's addresses names."""
        version = self._versions.current
        name, number = request.path_params["name"], request.path_params.get("version")
        if self._name not in (None, name) or number not in (None, version.number):
            wanted = f"Latest({name})" if number is None else f"Specific({name}, {number})"
            raise HTTPException(404, f"Servable not found for request: {wanted}")
        return version

    async def v1_status(self, request: Request) -> Response:
        return JSONResponse(tf_serving.status(self._servable(request).number))

    async def v1_metadata(self, request: Request) -> Response:
        version = self._servable(request)
        name = request.path_params["name"]
        return JSONResponse(tf_serving.metadata(name, version.number, version.signatures.by_name))

    async def v1_predict(self, request: Request) -> Response:
        version = self._servable(request)

        def answer(content: bytes) -> Response:
            return _answer(tf_serving.predict(content, version.signatures.by_name, self._limits.max_seconds), version)

        with self._requests.seat():
            return await self._requests.run_for(request, partial(answer, await request.body()))

    def table(self) -> list[BaseRoute]:
        routes: list[BaseRoute] = [
            Route("/predict", self.predict, methods=["POST"]),
            Route("/timeline", self.timeline, methods=["POST"]),
            WebSocketRoute("/stream", self.stream),
            Route("/health", self.health),
            Route("/metadata", self.metadata),
            Route("/metrics", self.metrics.page, name="metrics"),
            *apps.page_routes(PAGE),
        ]
        for servable in ("/v1/models/{name}/versions/{version:int}", "/v1/models/{name}"):
            routes += [
                Route(f"{servable}:predict", self.v1_predict, methods=["POST"]),
                Route(f"{servable}/metadata", self.v1_metadata),
                Route(servable, self.v1_status),
            ]
        return routes


def application(versions: Versions, limits: Limits, name: str | None = None) -> ASGIApp:
    """Without a `name`, TF Serving's addresses may call the model anything."""
    routes = _ModelRoutes(versions, limits, name)
    return routes.metrics.counted(apps.application(routes.table(), limits.max_bytes))
