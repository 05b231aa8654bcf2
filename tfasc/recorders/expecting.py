"""The accuracy to expect on a recorder: each fold's system, on recordings that it held out, heard through that."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc import audio
from tfasc.config.features import AudioFormat
from tfasc.experiment import spectra
from tfasc.features import hearings
from tfasc.features.hearings import Hearing, SegmentId
from tfasc.recorders import folds
from tfasc.recordings import Recording
from tfasc.runs.record import Record
from tfasc.scoring.targets import OneLabel, SeveralLabels
from tfasc.work.progress import Progress

MOST_SECONDS = 1500
MOST_RECORDINGS = 300


class Trial(NamedTuple):
    run: Path  # Whose folds answer.
    hearing: Hearing


class Expected(NamedTuple):
    measure: str
    before: float
    after: float
    recordings: int


def _sample(trained: Record, audio_format: AudioFormat) -> list[Recording]:
    tested = [recording for recording in trained.recordings if recording.folds]
    most = min(MOST_RECORDINGS, max(int(MOST_SECONDS / audio_format.seconds), 1))
    return [tested[number] for number in spectra.evenly_spaced(len(tested), most)]


def _excerpt(recording: Recording, most_seconds: float) -> audio.Excerpt:
    digest = "" if recording.source else recording.digest
    whole = audio.Excerpt(Path(recording.file), recording.start, recording.end, digest, recording.channel)
    return spectra.beginning(whole, recording.seconds, most_seconds)


def _figure(trained: Record, recordings: Sequence[Recording], posteriors: np.ndarray) -> float:
    truth = np.array([[name in recording.all_labels for name in trained.classes] for recording in recordings])
    if trained.has_several_labels:
        return SeveralLabels(truth).merit(posteriors, balance=False)
    return float(OneLabel(truth.argmax(axis=1), len(trained.classes)).correct(posteriors).mean())


def simulate(trained: Record, audio_format: AudioFormat, before: Trial, after: Trial, shown: Progress) -> Expected:
    """On at most MOST_SECONDS of the corpus."""
    sample = _sample(trained, audio_format)
    seconds_each = max(MOST_SECONDS // (len(sample) * audio_format.seconds), 1) * audio_format.seconds
    rate = audio_format.sample_rate
    by_fold = defaultdict(list)
    for recording in sample:
        by_fold[recording.folds[0]].append(recording)
    shown.expect(len(sample))
    posteriors: dict[Trial, list[np.ndarray]] = {before: [], after: []}
    for fold, recordings in by_fold.items():
        scorers = {run: folds.scorer(folds.blueprint_of(run, fold)) for run in {before.run, after.run}}
        excerpts = [_excerpt(recording, seconds_each) for recording in recordings]
        for recording, blocks in zip(recordings, audio.read_each(excerpts, rate)):
            segments = [samples for _, samples in audio.segments(blocks, audio_format.segment_samples)]
            places = [SegmentId(recording.digest, number) for number in range(len(segments))]
            for trial, rows in posteriors.items():
                heard = [hearings.heard(trial.hearing, samples, rate, at) for samples, at in zip(segments, places)]
                rows.append(scorers[trial.run](np.stack(heard))["probabilities"].mean(axis=0))
            shown.done += 1
            shown.show("Simulating")
    in_order = [recording for recordings in by_fold.values() for recording in recordings]
    return Expected(
        measure="mean average precision" if trained.has_several_labels else "accuracy",
        before=_figure(trained, in_order, np.array(posteriors[before])),
        after=_figure(trained, in_order, np.array(posteriors[after])),
        recordings=len(sample),
    )
