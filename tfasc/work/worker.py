"""What runs inside a worker process, local or on a cluster."""

import errno
import gc
import importlib
import os
import signal
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from tfasc import plugins, runtime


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

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def call(plugin_files: list[Path], function: str, *arguments: Any) -> Any:
    """Run `module:function`. It goes by name so that TensorFlow is set up before anything imports it."""
    global _confined
    with _turn:
        if not _confined:
            runtime.confine(*_seat)
            gc.freeze()  # So that the collection after each network passes over TensorFlow's own objects.
            _confined = True
        import tensorflow as tf

        plugins.load(plugin_files)
        module, _, name = function.partition(":")
        try:
            return getattr(importlib.import_module(module), name)(*arguments)
        except tf.errors.OpError as error:
            for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                if os.strerror(code) in error.message:
                    raise OSError(code, os.strerror(code), error.message.partition(";")[0]) from None
            raise
