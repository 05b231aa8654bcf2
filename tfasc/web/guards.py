"""What is refused before an app sees it: other sites in the same browser, and bodies that are too large."""

import re
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tfasc.errors import printable

MEGABYTE = 1_000_000
# Another site can make its own name lead to this machine. It cannot do that with these.
SAFE_NAMES = re.compile(r"([\w.-]+\.)?localhost|\d+\.\d+\.\d+\.\d+|\[[0-9a-f:.]+\]")


def error_response(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": " ".join(map(printable, message.splitlines()))}, status, headers)


class OwnSiteOnly:
    """Any page that the user has open can send requests to loopback. The browser's headers give those away.

    `names` are the host names to answer to, beside the safe ones. None is any.
    """

    def __init__(self, app: ASGIApp, names: Sequence[str] | None) -> None:
        self._app = app
        self._names = None if names is None else {name.lower() for name in names}

    def _problem(self, headers: Headers) -> str | None:
        host = headers.get("host", "localhost").lower()
        name = re.sub(r":\d+$", "", host)
        if self._names is not None and name not in self._names and not SAFE_NAMES.fullmatch(name):
            return f"This server does not answer to the name {name}. Use localhost, or its address."
        origin = headers.get("origin")
        has_other_origin = origin is not None and origin.lower().partition("://")[2] != host
        is_from_other_site = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        follows_link = headers.get("sec-fetch-dest") == "document"
        if has_other_origin or (is_from_other_site and not follows_link):
            return "This server answers only its own page, and programs. The request came from another site."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        problem = None if scope["type"] == "lifespan" else self._problem(Headers(scope=scope))
        if problem is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # Before the handshake, that is status 403.
        else:
            await error_response(403, problem)(scope, receive, send)


class BodyLimit:
    """A body that states too great a length is refused unread, and any other once it passes the limit."""

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self._app = app
        self._max_bytes = max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        stated_bytes = int(Headers(scope=scope).get("content-length", 0))
        received_bytes = 0

        def check(size: int) -> None:
            if size > self._max_bytes:
                limit = self._max_bytes / MEGABYTE
                raise HTTPException(413, f"The request is larger than {limit:g} MB, which is this server's limit.")

        async def limited() -> Message:
            nonlocal received_bytes
            check(stated_bytes)
            message = await receive()
            received_bytes += len(message.get("body", b""))
            check(received_bytes)
            return message

        await self._app(scope, limited, send)
