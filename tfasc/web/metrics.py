"""A server's figures, for Prometheus."""

import time
from collections.abc import Callable

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client import generate_latest as as_text
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class ServerMetrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter("tfasc_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram("tfasc_request_seconds", "The time to an answer.", ["route"], registry=registry)
        self.answers = Counter("tfasc_answers", "The labels that /predict gave.", ["label", "known"], registry=registry)

    def gauge(self, name: str, meaning: str, value: Callable[[], float]) -> None:
        Gauge(name, meaning, registry=self._registry).set_function(value)

    async def page(self, request: Request) -> Response:
        return Response(as_text(self._registry), media_type=CONTENT_TYPE_LATEST)

    def counted(self, app: ASGIApp) -> ASGIApp:
        """Requests are counted by their route's name. By their path, a caller could make series without end."""

        async def counting(scope: Scope, receive: Receive, send: Send) -> None:
            started = time.perf_counter()

            async def noting(message: Message) -> None:
                if message["type"] == "http.response.start":
                    route = scope["route"].name if "route" in scope else "none"
                    self._requests.labels(route, message["status"]).inc()
                    self._seconds.labels(route).observe(time.perf_counter() - started)
                await send(message)

            await app(scope, receive, noting)

        return counting
