"""Running an app under uvicorn: on loopback unless told otherwise, and guarded against other sites."""

import contextlib
import errno
import ipaddress
import socket
import sys
from collections.abc import Sequence

import uvicorn
from starlette.types import ASGIApp

from tfasc.errors import UserError, printable
from tfasc.web.guards import OwnSiteOnly

LOOPBACK = "127.0.0.1"
MAX_MESSAGE_BYTES = 1 << 20  # Of a WebSocket.
SHUTDOWN_SECONDS = 30  # For the requests under way to finish.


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


def server(app: ASGIApp, listener: socket.socket, names: Sequence[str] = ()) -> uvicorn.Server:
    """`names` are the host names that it answers to, beside localhost and bare addresses.

    Without any, a server that is open to the network answers to every name, as it cannot know its own.
    """
    answers_to_any = not names and not is_loopback(listener)
    config = uvicorn.Config(
        OwnSiteOnly(app, None if answers_to_any else names),
        ws="websockets-sansio",
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        log_config=None,  # Its own would close every handler in the process.
        log_level="error",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)


def run(app: ASGIApp, listener: socket.socket, doing: str, names: Sequence[str] = ()) -> None:
    """Print "`doing` at ADDRESS", and serve until Ctrl-C or SIGTERM."""
    with listener, contextlib.suppress(KeyboardInterrupt):
        if not is_loopback(listener):
            print("Anyone who can reach this port can use the server: it asks for no password.", file=sys.stderr)
        print(printable(f"{doing} at {address(listener)} (Ctrl-C stops it)"), flush=True)
        server(app, listener, names).run([listener])
