"""One kind of features over a whole recording of any length, a piece at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import numpy as np
import tensorflow as tf

from tfasc.config.features import Features, Framed, Windowed
from tfasc.errors import UserError
from tfasc.features import extractors, functionals, views
from tfasc.files import fingerprint

PIECE_SECONDS = 600  # The longest segment.
MAX_JOINED_SAMPLES = 3600 * 48_000  # For features that need all of the audio at once.
MAX_GRAPHS = 32


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _pieces(blocks: Iterable[np.ndarray], window: int, hop: int, piece_size: int) -> Iterator[np.ndarray]:
    """Regroup blocks along their first axis, so that each window lies whole in exactly one piece."""
    windows = max(piece_size // hop, 1)
    length = (windows - 1) * hop + window
    advance = windows * hop
    pending: list[np.ndarray] = []
    held = 0
    is_first = True
    for block in blocks:
        pending.append(block)
        held += len(block)
        while held >= max(length, advance):
            joined = _joined(pending)
            yield joined[:length]
            pending = [joined[advance:]]
            held -= advance
            is_first = False
    if is_first or held >= window:
        yield _joined(pending)


def _all_at_once(blocks: Iterable[np.ndarray], rate: int, settings: Features) -> np.ndarray:
    kept = []
    held = 0
    for block in blocks:
        kept.append(block)
        held += len(block)
        if held > MAX_JOINED_SAMPLES:
            raise UserError(
                f"The {settings.view} of {settings.kind} needs all of the audio in memory, and the limit at this rate "
                f"is {MAX_JOINED_SAMPLES / rate / 60:.0f} minutes. Cut the recording."
            )
    return _joined(kept)


@lru_cache(MAX_GRAPHS)
def _built(settings: Features, rate: int, xla: bool, identity: str) -> Callable:
    """`identity` keeps an edited plugin from being served its earlier graph."""
    (group,) = extractors.build([settings], rate, xla)
    if not extractors.of(settings).in_graph:
        return group.compute
    return tf.function(group.compute, input_signature=[tf.TensorSpec([1, None])], autograph=False)


def _describe(waveform: np.ndarray, rate: int, settings: Features, xla: bool) -> np.ndarray:
    """What the kind's own code gives: frames, or outside the graph the finished view."""
    compute = _built(settings, rate, xla, fingerprint(extractors.identity(settings)))
    return np.asarray(compute(waveform[None])[0])[0]


def _at_least(blocks: Iterable[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    """The same blocks, except that audio shorter than `samples` is repeated to that length."""
    blocks = iter(blocks)
    first = []
    for block in blocks:
        first.append(block)
        if sum(map(len, first)) >= samples:
            yield from first
            yield from blocks
            return
    yield np.resize(_joined(first), samples)


def _windowed(blocks: Iterable[np.ndarray], rate: int, settings: Windowed, xla: bool) -> Iterator[np.ndarray]:
    frame, hop = settings.framing(rate)
    waveforms = _pieces(blocks, frame, hop, PIECE_SECONDS * rate)
    frames = (_describe(waveform, rate, settings, xla) for waveform in waveforms)
    if settings.view == "frames":
        yield from frames
    elif settings.view == "summary":
        yield functionals.summarise(tf.constant(_joined(list(frames))[None]), settings.functionals).numpy()
    else:
        size, stride = views.episode_framing(settings, rate, frame, hop)
        for piece in _pieces(frames, size, stride, PIECE_SECONDS * rate // hop):
            yield views.episodes(tf.constant(piece[None]), size, stride, settings)[0].numpy()


def stream(blocks: Iterable[np.ndarray], rate: int, settings: Features, xla: bool) -> Iterator[np.ndarray]:
    """Runs of [steps, dims] that together cover the audio. Audio too short for a single step is repeated."""
    extractors.of(settings).require(settings)
    blocks = _at_least(blocks, settings.samples_for(1, rate))
    if isinstance(settings, Windowed):
        yield from _windowed(blocks, rate, settings, xla)
    elif isinstance(settings, Framed):  # A user's own, whose framing is unknown.
        waveform = _all_at_once(blocks, rate, settings)
        frames = tf.constant(_describe(waveform, rate, settings, xla))
        yield views.view(frames[None], len(waveform), rate, settings)[0].numpy()
    elif settings.view == "episodes":
        episode, hop = round(settings.episode_seconds * rate), round(settings.episode_hop_seconds * rate)
        for waveform in _pieces(blocks, episode, hop, PIECE_SECONDS * rate):
            yield _describe(waveform, rate, settings, xla)
    else:
        yield _describe(_all_at_once(blocks, rate, settings), rate, settings, xla)


def features(blocks: Iterable[np.ndarray], rate: int, settings: Features, xla: bool) -> np.ndarray:
    return _joined(list(stream(blocks, rate, settings, xla)))


def names(settings: Features, rate: int) -> list[str]:
    """Of the dimensions of `features`."""
    descriptors = extractors.of(settings).code().names(settings)
    if descriptors is None:
        silence = np.zeros(max(rate, settings.samples_for(1, rate)), np.float32)
        count = _describe(silence, rate, settings, xla=False).shape[1]
        descriptors = [f"{settings.kind}{number}" for number in range(count)]
    if isinstance(settings, Framed) and settings.view != "frames":
        return functionals.names(descriptors, settings.functionals)
    return descriptors
