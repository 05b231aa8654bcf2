"""Bytes that come when they come, and only once."""

import io
from collections.abc import Callable
from typing import Any

READ_BYTES = 1 << 18


class Pipe(io.RawIOBase):
    """`receive` waits for some bytes, of any number. It gives none at the end."""

    def __init__(self, receive: Callable[[], bytes]) -> None:
        self._receive = receive
        self._held = bytearray()
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def _wait_for(self, count: int) -> None:
        while len(self._held) < count and not self._has_ended:
            content = self._receive()
            self._held += content
            self._has_ended = not content

    def peek(self, count: int, offset: int = 0) -> bytes:
        """`count` bytes that are yet to be read, or fewer at the end."""
        self._wait_for(offset + count)
        return bytes(self._held[offset : offset + count])

    def take_arrived(self, most: int = READ_BYTES) -> bytes:
        """This waits only if there is nothing."""
        self._wait_for(1)
        content = bytes(self._held[:most])
        del self._held[:most]
        return content

    def skip(self, count: int) -> None:
        while count > 0 and (content := self.take_arrived(count)):
            count -= len(content)

    def readinto(self, buffer: Any) -> int:
        content = self.take_arrived(len(buffer))
        buffer[: len(content)] = content
        return len(content)
