"""A Starlette app whose every error is `{error: ...}`, and pages that may fetch nothing from outside."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from tfasc.audio import Abandoned, OverLimit
from tfasc.errors import UserError
from tfasc.web.guards import MEGABYTE, BodyLimit, error_response


async def _user_error(request: Request, error: Exception) -> Response:
    return error_response(413 if isinstance(error, OverLimit) else 400, str(error))


async def _refusal(request: Request, error: Any) -> Response:
    return error_response(error.status_code, error.detail, error.headers)


async def _caller_left(request: Request, error: Exception) -> Response:
    return error_response(499, "The caller hung up.")  # Only the metrics see this.


async def _fault(request: Request, error: Exception) -> Response:
    return error_response(500, "The server failed. Its log has the cause.")


def application(routes: Sequence[BaseRoute], max_body_bytes: int = MEGABYTE) -> Starlette:
    """A route may raise UserError, for status 400, or HTTPException. `hosting` guards against other sites."""
    return Starlette(
        routes=routes,
        middleware=[Middleware(BodyLimit, max_body_bytes)],
        exception_handlers={
            UserError: _user_error,
            HTTPException: _refusal,
            ClientDisconnect: _caller_left,
            Abandoned: _caller_left,
            Exception: _fault,
        },
    )


POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data: blob:; "
    "media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
PAGE_HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
SHARED = Path(__file__).with_name("shared")


def _route(file: Path, prefix: str) -> Route:
    content = file.read_bytes()

    async def send_file(request: Request) -> Response:
        return Response(content, headers=PAGE_HEADERS, media_type=MEDIA_TYPES[file.suffix])

    return Route("/" if file.name == "index.html" else prefix + file.name, send_file, name="page")


def page_routes(folder: Path) -> list[Route]:
    """`/` for the folder's index.html, `/NAME` for each file beside it, and `/shared/NAME` for what all pages use."""
    return [
        _route(file, prefix)
        for prefix, served in {"/": folder, "/shared/": SHARED}.items()
        for file in sorted(served.iterdir())
        if file.suffix in MEDIA_TYPES
    ]
