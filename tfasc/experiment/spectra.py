"""The spectra of segments. A run keeps those of its training audio, which another recorder's are compared with."""

from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfasc import audio, runs
from tfasc.config.features import AudioFormat
from tfasc.corpora.corpus import Corpus
from tfasc.files import fingerprint, is_whole, sealed

VERSION = 2  # Raise it when the same audio would give other spectra.
FILE = "spectra.npz"
FRAME_SECONDS = 0.15  # At least, unless a segment is shorter.
BANDS_PER_OCTAVE = 6
RANGE = 1e-13  # Of a frame's strongest band. Below it there is only rounding.
SILENT_SHARE = 1e-6  # A frame this far under its segment's loudest is padding.
MOST_SEGMENTS = 500


def _frame_samples(audio_format: AudioFormat) -> int:
    wanted = 1 << int(FRAME_SECONDS * audio_format.sample_rate).bit_length()
    return min(wanted, audio_format.segment_samples)


@cache
def _edges(frame_samples: int) -> np.ndarray:
    """The first bin of each band, and the end of the last."""
    end = frame_samples // 2
    count = round(BANDS_PER_OCTAVE * np.log2(end / 2))
    return np.unique(np.geomspace(2, end, count + 1).round().astype(int))


def band_hz(audio_format: AudioFormat) -> np.ndarray:
    """The middle of each band."""
    size = _frame_samples(audio_format)
    edges = _edges(size)
    return np.sqrt(edges[:-1] * (edges[1:] - 1)) * audio_format.sample_rate / size


def measure(segment: np.ndarray, audio_format: AudioFormat) -> np.ndarray | None:
    """[bands]: the mean over frames of the power in a bin, in decibels, where white noise of RMS 1 has 0.

    None for digital silence.
    """
    from scipy import fft

    size = _frame_samples(audio_format)
    edges = _edges(size)
    window = np.hanning(size).astype(np.float32)
    frames = sliding_window_view(segment, size)[::size]
    frames = frames[np.ptp(frames, axis=1) > 0]
    if not len(frames):
        return None
    centred = frames - frames.mean(axis=1, keepdims=True)
    power = np.square(np.abs(fft.rfft(centred * (window / np.linalg.norm(window)))), dtype=np.float64)
    bands = np.add.reduceat(power[:, : edges[-1]], edges[:-1], axis=1) / np.diff(edges)
    peaks = bands.max(axis=1, keepdims=True)
    is_sounding = peaks[:, 0] > SILENT_SHARE * peaks.max()
    return 10 * np.log10((bands + RANGE * peaks)[is_sounding]).mean(axis=0) if is_sounding.any() else None


class Spectra(NamedTuple):
    decibels: np.ndarray  # [segments, bands]
    groups: np.ndarray  # [segments]
    labels: np.ndarray  # [segments]. With several, the one by which it is dealt into folds.

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / FILE) as stored:
            return cls(**stored)


class SpectraJob(NamedTuple):
    excerpts: list[audio.Excerpt]
    groups: np.ndarray
    labels: np.ndarray
    audio_format: AudioFormat
    folder: Path


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """At most that many of the numbers below `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def beginning(excerpt: audio.Excerpt, seconds: float, most_seconds: float) -> audio.Excerpt:
    """Of an excerpt that lasts `seconds`. A part of one cannot be held to its digest."""
    if seconds <= most_seconds:
        return excerpt
    return excerpt._replace(end=excerpt.start + most_seconds, digest="")


def job_for(corpus: Corpus, train: np.ndarray, audio_format: AudioFormat, run: Path) -> SpectraJob:
    """The start of some of these recordings, up to MOST_SEGMENTS in all."""
    chosen = train[evenly_spaced(len(train), MOST_SEGMENTS)].tolist()
    seconds = MOST_SEGMENTS // len(chosen) * audio_format.seconds
    excerpts = [beginning(corpus.excerpts[index], corpus.infos[index].seconds, seconds) for index in chosen]
    groups, labels = corpus.groups[chosen], corpus.labels[chosen]
    digests = [corpus.digests[index] for index in chosen]
    key = fingerprint(VERSION, digests, groups.tolist(), labels.tolist(), audio_format)
    return SpectraJob(excerpts, groups, labels, audio_format, folder=run / runs.RECORDS / f"spectra-{key}")


def write(job: SpectraJob) -> None:
    if is_whole(job.folder):
        return
    rows, places = [], []
    for place, blocks in enumerate(audio.read_each(job.excerpts, job.audio_format.sample_rate)):
        for _, segment in audio.segments(blocks, job.audio_format.segment_samples):
            if (decibels := measure(segment, job.audio_format)) is not None:
                rows.append(decibels)
                places.append(place)
    measured = Spectra(np.array(rows, np.float32), job.groups[places], job.labels[places])
    with sealed(job.folder) as folder:
        np.savez(folder / FILE, allow_pickle=False, **measured._asdict())
