"""The sample rate of a run: one at which the files' own rates do not give their classes away."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tfasc.corpora.checked import Corpus
from tfasc.corpora.groups import linking
from tfasc.findings import Finding, note, warning

MAX_DEFAULT_RATE = 48_000
MAX_ULTRASONIC_RATE = 384_000
MIN_ULTRASONIC_SHARE = 0.25  # Of some class's recordings.
STRAY_SHARE = 0.1  # So few of a class, or a single file, may lie under the run's rate.
CLEAN_SHARE = 0.8  # Of a file's band. Above it, resamplers and converters roll off, each in its own way.
MAX_SHARE_GAP = 1 / 3  # Between classes, in how many of their recordings roll off within the run's band.


class ChosenRate(NamedTuple):
    rate: int
    findings: list[Finding]  # Such as the reasons for an unusual one.


def _reached(rates: np.ndarray) -> int:
    """The highest rate that a class's recordings reach, but for strays."""
    strays = max(1, int(STRAY_SHARE * len(rates))) if len(rates) > 2 else 0
    return int(np.sort(rates)[strays])


def _edge_tells_class(by_class: list[np.ndarray], rate: int) -> bool:
    """Whether the classes differ in how many of their files have a rate whose own edge shows at `rate`."""
    for own_rate in np.unique(np.concatenate(by_class)):
        if CLEAN_SHARE * own_rate >= rate:
            continue
        counts = np.array([np.count_nonzero(rates == own_rate) for rates in by_class])
        shares = counts / [len(rates) for rates in by_class]
        is_stray = counts.sum() == 1 and shares.max() < 1
        if np.ptp(shares) > MAX_SHARE_GAP and not is_stray:
            return True
    return False


def _has_ultrasound(corpus: Corpus) -> bool:
    ultrasonic = np.array([info.ultrasonic for info in corpus.infos])
    shares = np.bincount(corpus.labels, ultrasonic) / np.bincount(corpus.labels)
    return bool(shares.max() >= MIN_ULTRASONIC_SHARE)


def choose(corpus: Corpus, wanted: int | None) -> ChosenRate:
    """`wanted` is the config's `sample_rate`."""
    rates = np.array([info.sample_rate for info in corpus.infos])
    by_class = [rates[of_class] for of_class in linking.members(corpus.labels)]
    reached = [_reached(of_class) for of_class in by_class]
    lowest = min(reached)
    lowest_class = corpus.strata[reached.index(lowest)]
    counts = Counter(rates.tolist())
    commonest = max(counts, key=lambda rate: (counts[rate], rate))
    cap = MAX_ULTRASONIC_RATE if _has_ultrasound(corpus) else MAX_DEFAULT_RATE
    usual = min(commonest, cap)
    safe = min(usual, lowest)
    if _edge_tells_class(by_class, safe):
        safe = min(safe, round(CLEAN_SHARE * lowest))

    rate = wanted or safe
    notes, warnings = [], []
    if wanted and wanted > safe and (lowest < min(wanted, max(reached)) or _edge_tells_class(by_class, wanted)):
        warnings.append(
            f"sample_rate is {wanted:,}, but the classes differ in rate: {lowest_class} reaches only {lowest:,} Hz. "
            f"A model can tell them apart by that alone, which inflates the accuracy. Set sample_rate={safe}."
        )
    elif wanted and lowest < wanted:
        notes.append(f"sample_rate is {wanted:,}, but the recordings reach only {lowest:,} Hz.")
    elif not wanted and safe < usual:
        notes.append(
            f"The files differ in rate, and {lowest_class} reaches only {lowest:,} Hz. "
            f"The run uses {safe:,} Hz, so that a file's rate does not give its class away."
        )
    elif not wanted and safe > MAX_DEFAULT_RATE:
        notes.append(f"The recordings hold sound above 24 kHz, so the run keeps {safe:,} Hz.")
    if cap == MAX_ULTRASONIC_RATE and rate <= MAX_DEFAULT_RATE:
        notes.append(f"The recordings hold sound above 24 kHz, which a run at {rate:,} Hz does not hear.")
    strays = np.flatnonzero(rates < min(rate, lowest))
    if len(strays):
        notes.append(
            f"{len(strays):,} recording(s), such as {corpus.recordings[strays[0]].id}, "
            f"lie under the run's {rate:,} Hz and lack its upper band."
        )
    return ChosenRate(rate, [*map(note, notes), *map(warning, warnings)])
