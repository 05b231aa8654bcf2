"""Notes on files that give a model much less to hear than it was tested on."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tfasc import audio
from tfasc.errors import UserError
from tfasc.inference.model import Model

# Of a model's sample rate and of its segment. Below these, accuracy on scenes falls by several points.
LOW_RATE_SHARE, SHORT_SHARE = 0.6, 0.5
WARNING = "Expect more mistakes and `unknown` answers there than training printed, or train with --set"


def _subject(files: list[str]) -> str:
    return f"{files[0]} is" if len(files) == 1 else f"{len(files):,} files, such as {files[0]}, are"


def notes(model: Model, files: list[str]) -> Iterator[str]:
    """For files that have been classified."""
    segment_seconds = model.segment_samples / model.sample_rate
    low_rates = {}
    short = []
    for file in files:
        with suppress(UserError), audio.open_sound(Path(file)) as sound:  # It may be gone by now.
            if sound.sample_rate < LOW_RATE_SHARE * model.sample_rate:
                low_rates[file] = sound.sample_rate
            if sound.stated_samples and sound.stated_samples / sound.sample_rate < SHORT_SHARE * segment_seconds:
                short.append(file)
    if low_rates:
        yield (
            f"note: {_subject(list(low_rates))} sampled far below the model's {model.sample_rate:,} Hz. "
            f"{WARNING} sample_rate={min(low_rates.values())}."
        )
    if short:
        yield (
            f"note: {_subject(short)} under half as long as the model's segments of {segment_seconds:.3g} s. "
            f"{WARNING} segment_seconds=SECONDS."
        )
