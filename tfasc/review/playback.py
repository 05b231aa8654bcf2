"""A recording's audio as a WAV file, which every browser plays, and as a picture."""

import io
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from matplotlib import image
from scipy import fft, signal

from tfasc import audio
from tfasc.recordings import Recording

MAX_SECONDS = 120  # Of a longer recording, only the start is played.
MIN_RATE, MAX_RATE = 44_100, 192_000
PEAK = 0.7
MAX_GAIN = 30.0
COLUMNS, BANDS = 1000, 256
FRAME_SECONDS = 0.032
KNEE_HZ = 700  # Of the mel scale.
RANGE_DB = 75


class Playback(NamedTuple):
    wav: bytes
    png: bytes


def _spectrogram(samples: np.ndarray, rate: int, high_hz: float) -> np.ndarray:
    """[BANDS, columns] in dB, on the mel scale. Each column has the peak of its frames, so no click is lost."""
    length = fft.next_fast_len(round(FRAME_SECONDS * rate))
    hop = int(np.clip(len(samples) // COLUMNS, 1, length // 2))
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, length // 2), length)[::hop]
    window = signal.get_window("hann", length).astype(np.float32)
    edges_hz = KNEE_HZ * np.expm1(np.linspace(0, np.log1p(high_hz / KNEE_HZ), BANDS + 1))
    *first_bins, last_bin = np.round(edges_hz * length / rate).astype(int)
    columns = []
    for of_column in np.array_split(frames, min(COLUMNS, len(frames))):
        magnitudes = np.abs(fft.rfft(of_column * window)).max(axis=0)
        columns.append(np.maximum.reduceat(magnitudes[: last_bin + 1], first_bins))
    return 20 * np.log10(np.transpose(columns) + 1e-6)


def read(recording: Recording, rate: int, most_seconds: float = np.inf) -> np.ndarray:
    """Its samples, on its channel or mixed down. A range may end after its file does."""
    wanted = np.round(min(recording.until - recording.start, most_seconds) * rate)
    excerpt = audio.Excerpt(Path(recording.file), recording.start, channel=recording.channel)
    blocks = []
    count = 0
    for block in itertools.chain.from_iterable(audio.read_each([excerpt], rate)):
        blocks.append(block)
        count += len(block)
        if count >= wanted:
            break
    return np.concatenate(blocks)[: int(min(count, wanted))]


def render(recording: Recording, model_rate: int) -> Playback:
    """On the model's channel or mixed down, and brought to one level. The picture shows the model's frequencies."""
    rate = int(np.clip(model_rate, MIN_RATE, MAX_RATE))
    samples = read(recording, rate, MAX_SECONDS)
    samples *= PEAK / max(np.abs(samples).max(), PEAK / MAX_GAIN)
    wav = io.BytesIO()
    soundfile.write(wav, samples, rate, "PCM_16", format="WAV")

    levels = _spectrogram(samples, rate, min(model_rate, rate) / 2)
    top = max(levels.max(), 0)
    png = io.BytesIO()
    image.imsave(png, levels, vmin=top - RANGE_DB, vmax=top, cmap="magma", origin="lower", format="png")
    return Playback(wav.getvalue(), png.getvalue())
