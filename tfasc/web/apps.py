"""A Starlette app whose every error is `{"error": "..."}`."""

from collections.abc import Sequence
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute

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
