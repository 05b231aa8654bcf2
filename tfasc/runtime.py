"""Starting TensorFlow: without its noise, and on the threads and the GPU that this process was given."""

import atexit
import gc
import importlib
import os
import random
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any


class _Silence:
    """The process has one stderr. The first thread to enter redirects it, and the last to leave restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entered = 0
        self._stderr = -1

    def __enter__(self) -> None:
        with self._lock:
            if not self._entered:
                sys.stderr.flush()
                self._stderr = os.dup(2)
                with open(os.devnull, "w") as null:
                    os.dup2(null.fileno(), 2)
            self._entered += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entered -= 1
            if not self._entered:
                os.dup2(self._stderr, 2)
                os.close(self._stderr)


_SILENCE = _Silence()


def quiet() -> AbstractContextManager[None]:
    """Drop what native code writes to stderr. TensorFlow logs its banners before it reads its log level."""
    return _SILENCE


def collect_rarely() -> None:
    """For processes of our own. Walking TensorFlow's million objects takes half a second at start-up, and at exit."""
    gc.set_threshold(200_000, 2, 2)
    atexit.register(gc.freeze)


def start_tensorflow() -> None:
    """Import TensorFlow. A program that has imported it already keeps its own setup."""
    if "tensorflow" in sys.modules:
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # TensorFlow imports all of Keras for this one module, if it can. That is a third of its start-up, and only
    # training a network needs Keras.
    optimizers = "keras.src.optimizers"
    with quiet():
        sys.modules.setdefault(optimizers, None)  # type: ignore[arg-type]
        try:
            import tensorflow as tf
        finally:
            if sys.modules.get(optimizers, True) is None:
                del sys.modules[optimizers]

        tf.get_logger().setLevel("ERROR")
        tf.config.list_physical_devices()


def confine(threads: int, gpu: int | None) -> None:
    """Start TensorFlow on this many threads, and on one GPU or none. It must not have run an op yet."""
    start_tensorflow()
    import tensorflow as tf
    from threadpoolctl import threadpool_limits

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    gpus = tf.config.list_physical_devices("GPU")
    tf.config.set_visible_devices([] if gpu is None else gpus[gpu : gpu + 1], "GPU")
    importlib.import_module("scipy.linalg")  # It brings its own BLAS, which must be loaded to be limited.
    threadpool_limits(threads)


@contextmanager
def own_seeds(seed: int) -> Iterator[None]:
    """Let the Keras layers that are built in this block draw their seeds from a generator that nothing else uses.

    Keras draws them with `random.randint`, from the generator that all threads share. A Dask worker's heartbeat draws
    from that one too, at any moment, so seeding it would not decide a network's weights.
    """
    shared = random.randint
    random.randint = random.Random(seed).randint
    try:
        yield
    finally:
        random.randint = shared


def without_autograph(function: Callable[..., Any]) -> Callable[..., Any]:
    """AutoGraph slows tracing, and leaves a file in the temporary folder. Saving a graph runs it too."""
    import tensorflow as tf

    return tf.autograph.experimental.do_not_convert(function)


def count_gpus() -> int:
    import tensorflow as tf

    return len(tf.config.list_physical_devices("GPU"))


def accelerator() -> str | None:
    import tensorflow as tf

    return next((device.name for device in tf.config.list_logical_devices("GPU")), None)


def has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 itself. Only Linux tells."""
    processor = Path("/proc/cpuinfo")
    return processor.is_file() and "avx512_bf16" in processor.read_text().split()


def loadable(saved_model: Path) -> str:
    """A path from which TensorFlow can load this SavedModel.

    It takes the path of the variables for a pattern, which `run [1]` does not match, and it has no escape that both
    the matching and the reading accept. Such a folder is copied, for the life of the process.
    """
    if not re.search(r"[\[\]*?\\]", saved_model.as_posix()):
        return str(saved_model)
    scratch = tempfile.mkdtemp(prefix="tfasc-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return str(shutil.copytree(saved_model, Path(scratch, "model"), copy_function=shutil.copyfile))
