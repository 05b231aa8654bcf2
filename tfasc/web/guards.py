"""What is refused before an app sees it: other sites in the same browser, and bodies that are too large or slow."""

import asyncio
import contextlib
import re
import time
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tfasc.errors import printable

MEGABYTE = 1_000_000
STALL_SECONDS = 30
MIN_BYTES_PER_SECOND = 10_000  # A body may fall STALL_SECONDS behind this pace.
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


class _Body:
    """One request's body, on its way in."""

    def __init__(self, scope: Scope, receive: Receive, send: Send, max_bytes: int) -> None:
        headers = Headers(scope=scope)
        self._receive = receive
        self._send = send
        self._max_bytes = max_bytes
        self._stated_bytes = int(headers.get("content-length", 0))
        self._received_bytes = 0
        self._started = time.monotonic()
        self._is_arriving = self._stated_bytes > 0 or "transfer-encoding" in headers
        self.is_answered = False

    def _check(self, size: int) -> None:
        if size > self._max_bytes:
            limit = self._max_bytes / MEGABYTE
            raise HTTPException(413, f"The request is larger than {limit:g} MB, which is this server's limit.")

    async def _next(self) -> Message:
        message = await self._receive()
        self._is_arriving = message.get("more_body", False)
        return message

    def _seconds_left(self) -> float:
        """For more of the body to come."""
        seconds_behind = time.monotonic() - self._started - self._received_bytes / MIN_BYTES_PER_SECOND
        return STALL_SECONDS - max(seconds_behind, 0)

    async def receive(self) -> Message:
        self._check(self._stated_bytes)
        try:
            async with asyncio.timeout(self._seconds_left() if self._is_arriving else None):
                message = await self._next()
        except TimeoutError:
            self._is_arriving = False
            problem = f"The request stalled for {STALL_SECONDS} s, or came at under {MIN_BYTES_PER_SECOND:,} bytes/s."
            raise HTTPException(408, problem, {"Connection": "close"}) from None
        self._received_bytes += len(message.get("body", b""))
        self._check(self._received_bytes)
        return message

    async def send(self, message: Message) -> None:
        """Many clients read no answer until they have sent all. Were we to close first, they would see no refusal."""
        self.is_answered = True
        is_last = message["type"] == "http.response.body" and not message.get("more_body")
        if is_last and self._is_arriving:
            await self._send({**message, "more_body": True})
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(STALL_SECONDS):
                    while self._is_arriving:
                        await self._next()
            message = {"type": "http.response.body"}
        await self._send(message)


class BodyLimit:
    """A body that states too great a length is refused unread, and any other once it is too large or slow."""

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self._app = app
        self._max_bytes = max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        body = _Body(scope, receive, send, self._max_bytes)
        try:
            await self._app(scope, body.receive, body.send)
        except asyncio.CancelledError:  # The server is stopping, and its time for that has run out.
            if not body.is_answered:
                await error_response(503, "The server stopped before it could answer.")(scope, receive, send)
