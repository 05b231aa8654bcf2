"""How much a model's server takes on."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from tfasc import audio

Returned = TypeVar("Returned")


class Limits(NamedTuple):
    max_bytes: int  # Of a request.
    max_seconds: float  # Of a request's audio.
    max_requests: int  # At once.
    max_streams: int


async def _notice_hang_up(request: Request, abandoned: threading.Event) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    abandoned.set()


class Seats:
    """Room for so many callers, each with a thread. One more is refused at once. For use in the event loop."""

    def __init__(self, count: int, kind: str) -> None:
        self.taken = 0
        self._count = count
        self._kind = kind
        self._threads = ThreadPoolExecutor(count, kind)

    @contextmanager
    def seat(self) -> Iterator[None]:
        if self.taken >= self._count:
            message = f"The server is busy with {self._count} {self._kind}, which is its limit. Try again soon."
            raise HTTPException(503, message, {"Retry-After": "1"})
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1

    async def run(self, work: Callable[[], Returned]) -> Returned:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def run_for(self, request: Request, work: Callable[[], Returned]) -> Returned:
        """As `run`, for a request whose body has been read. If its caller hangs up, the work's audio ends."""
        abandoned = threading.Event()

        def while_wanted() -> Returned:
            with audio.read_until(abandoned):
                return work()

        noticing = asyncio.create_task(_notice_hang_up(request, abandoned))
        try:
            return await self.run(while_wanted)
        finally:
            noticing.cancel()
            abandoned.set()  # The thread outlives a request that is cancelled.
