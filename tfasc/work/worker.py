"""What runs inside a worker process, local or on a cluster."""

import errno
import gc
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from tfasc import runtime
from tfasc.work.memory import keep_freed_memory


class Seat(NamedTuple):
    threads: int = 1
    gpu: int | None = None


# Keras's seeds and dtype policy belong to the process, so a worker with several threads takes tasks in turn.
_turn = threading.Lock()
_seat = Seat(gpu=0)  # On a cluster: one thread, and the GPU that the worker was started with, if any.
_confined = False


def start(seat: Seat, log: Path, driver: int) -> None:
    """Send a local worker's output to the log, leave Ctrl-C to the driver, and die if the driver does."""
    global _seat
    _seat = seat
    runtime.collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)

    threading.Thread(target=_die_with, args=(driver,), daemon=True).start()


def _die_with(driver: int) -> None:
    """By asking after the driver itself: on Windows, a process keeps its parent's id when the parent is gone."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(driver)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def with_size(function: Callable[..., Any], *arguments: Any) -> tuple[Any, int]:
    """The function's result, and the bytes that this process holds after it."""
    result = function(*arguments)
    return result, psutil.Process().memory_info().rss


def call(prepare: Callable[[], None] | None, work: Callable[[], Any]) -> Any:
    """Set TensorFlow up, then `prepare`, then `work`. So neither may come from a module that imports TensorFlow."""
    global _confined
    with _turn:
        if not _confined:
            keep_freed_memory()
            runtime.confine(*_seat)
            gc.freeze()  # So that the collection after each network passes over TensorFlow's own objects.
            _confined = True
        import tensorflow as tf

        if prepare:
            prepare()
        try:
            return work()
        except tf.errors.OpError as error:
            for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                if os.strerror(code) in error.message:
                    raise OSError(code, os.strerror(code), error.message.partition(";")[0]) from None
            raise
