"""Alerts wait here for their receiver, so that listening never does."""

import threading
from collections import deque
from typing import Self

from tfasc.detection.receivers import Receiver, Rejected
from tfasc.errors import tell

MOST_WAITING = 1000
RETRY_SECONDS = 2.0
PATIENCE_SECONDS = 10.0  # At the end of the audio, for each alert that still waits.


class Outbox:
    """A context, in which a thread sends alerts in order, each until it arrives. It names any that it drops."""

    def __init__(self, receiver: Receiver) -> None:
        self._receiver = receiver
        self._waiting: deque[str] = deque()
        self._sending: str | None = None
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._problem: str | None = None

    def __enter__(self) -> Self:
        threading.Thread(target=self._deliver, name="alerts", daemon=True).start()
        return self

    def __exit__(self, *failure: object) -> None:
        with self._changed:
            try:
                while self._unsent() and self._changed.wait(PATIENCE_SECONDS):
                    pass
            finally:
                self._closed.set()
                self._changed.notify_all()
                for message in self._unsent():
                    self._tell_dropped(message, "The audio has ended")

    def put(self, message: str) -> None:
        with self._changed:
            if len(self._waiting) == MOST_WAITING:
                self._tell_dropped(self._waiting.popleft(), f"{MOST_WAITING:,} alerts are waiting")
            self._waiting.append(message)
            self._changed.notify_all()

    def _unsent(self) -> list[str]:
        return [self._sending, *self._waiting] if self._sending else list(self._waiting)

    def _tell_dropped(self, message: str, reason: str) -> None:
        tell(f"warning: {self._receiver.name}: {reason}, so this alert is dropped: {message}")

    def _tell_unreachable(self, error: OSError) -> None:
        problem = error.strerror or str(error)
        if problem != self._problem:
            tell(f"warning: {self._receiver.name}: {problem}. Its alerts will wait.")
        self._problem = problem

    def _has_dealt_with(self, message: str) -> bool:
        try:
            self._receiver.send(message)
        except Rejected as rejection:
            self._tell_dropped(message, str(rejection))
            return True
        except OSError as error:
            self._tell_unreachable(error)
            return False
        if self._problem:
            tell(f"note: {self._receiver.name} takes alerts again.")
        self._problem = None
        return True

    def _deliver(self) -> None:
        try:
            self._receiver.check()  # A wrong address should show now, and not at the first event.
        except OSError as error:
            self._tell_unreachable(error)
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
                if self._closed.is_set():
                    return
                self._sending = message = self._waiting.popleft()
            while not self._has_dealt_with(message):
                if self._closed.wait(RETRY_SECONDS):
                    return
            with self._changed:
                self._sending = None
                self._changed.notify_all()
