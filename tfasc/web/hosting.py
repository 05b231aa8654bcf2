"""Running an app under uvicorn: on loopback unless told otherwise, and guarded against other sites."""

import asyncio
import contextlib
import errno
import ipaddress
import socket
import sys
import time
from collections.abc import Sequence

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from tfasc.errors import UserError, printable
from tfasc.web.guards import OwnSiteOnly

LOOPBACK = "127.0.0.1"
MAX_MESSAGE_BYTES = 1 << 20  # Of a WebSocket.
PING_SECONDS = 20  # Between the pings of a WebSocket, and for the answer to each.
SHUTDOWN_SECONDS = 30  # For the requests and WebSockets under way to finish.
LAST_MESSAGES_SECONDS = 1  # For what a WebSocket's caller had sent by then to arrive.


def listen(host: str = LOOPBACK, port: int = 0) -> socket.socket:
    """Take the port, or any free one for port 0. Callers wait from now on, until a server runs."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(f"Port {port} is in use. Give another with --port, or 0 for any free one.") from None
        raise UserError(f"Cannot listen on port {port} of {host}: {error.strerror}.") from None
    # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    """uvicorn drops WebSockets as soon as it is to stop. This sets `stopping`, and waits for them to close."""

    def __init__(self, config: uvicorn.Config, stopping: asyncio.Event) -> None:
        super().__init__(config)
        self._stopping = stopping

    async def _wait_for_websockets(self, deadline: float) -> None:
        connections = self.server_state.connections
        while time.monotonic() < deadline and not self.force_exit:
            if not any(isinstance(connection, WebSocketsSansIOProtocol) for connection in connections):
                return
            await asyncio.sleep(0.05)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        started = time.monotonic()
        for listening in self.servers:
            listening.close()
        await self._wait_for_websockets(started + LAST_MESSAGES_SECONDS)
        self._stopping.set()
        await self._wait_for_websockets(started + SHUTDOWN_SECONDS)
        self.config.timeout_graceful_shutdown = max(round(started + SHUTDOWN_SECONDS - time.monotonic()), 1)
        await super().shutdown(sockets)


def server(app: ASGIApp, listener: socket.socket, names: Sequence[str] = ()) -> uvicorn.Server:
    """`names` are the host names that it answers to, beside localhost and bare addresses.

    Without any, a server that is open to the network answers to every name, as it cannot know its own.
    The app finds an asyncio.Event in `scope["stopping"]`. Once that is set, it should close its WebSockets.
    """
    answers_to_any = not names and not is_loopback(listener)
    stopping = asyncio.Event()

    async def with_stopping(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, "stopping": stopping}, receive, send)

    config = uvicorn.Config(
        OwnSiteOnly(with_stopping, None if answers_to_any else names),
        ws=WebSocketsSansIOProtocol,
        ws_ping_interval=PING_SECONDS,
        ws_ping_timeout=PING_SECONDS,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        log_config=None,  # Its own would close every handler in the process.
        log_level="error",
        access_log=False,
        server_header=False,
    )
    return _Server(config, stopping)


def run(app: ASGIApp, listener: socket.socket, doing: str, names: Sequence[str] = ()) -> None:
    """Print "`doing` at ADDRESS", and serve until Ctrl-C or SIGTERM."""
    with listener, contextlib.suppress(KeyboardInterrupt):
        if not is_loopback(listener):
            print("Anyone who can reach this port can use the server: it asks for no password.", file=sys.stderr)
        print(printable(f"{doing} at {address(listener)} (Ctrl-C stops it)"), flush=True)
        server(app, listener, names).run([listener])
