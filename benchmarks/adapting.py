"""`tfasc adapt` on each fold of `default`: python -m benchmarks.adapting RUN MICROPHONES [EVERY]

Thirty of a fold's training clips are heard through the recorder, and compared with its other groups' spectra. All the
fold's test recordings are then heard through that recorder, with and without the correction. Nothing is trained again.
"""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import tfasc
from benchmarks.common import Row, Setup, in_turns
from tfasc import audio, runs
from tfasc.experiment import spectra
from tfasc.exporting.blueprint import Blueprint
from tfasc.features import hearings
from tfasc.features.hearings import Hearing, SegmentId
from tfasc.recorders import likeness, response
from tfasc.runs import record
from tfasc.runtime import confine
from tfasc.scoring import posteriors, unknown

ADAPTING_CLIPS = 30
BATCH = 8
# The most errors, in percent.
TARGETS = {"the training recorder": 15, "phone": 18, "microphones": 16}


def _with_unknown(system: Blueprint) -> Blueprint:
    assert system.fusion
    by_member = [posteriors.read_array(part.folder, posteriors.HELD_OUT_NOVELTY) for part in system.parts]
    held_out = posteriors.Posteriors.read(system.fusion, posteriors.HELD_OUT).values
    return system._replace(unknown=unknown.choose([1] * len(by_member), by_member, held_out, share=0.03))


class Fold:
    def __init__(self, run: Path, name: str, trained: record.Record, clips: np.ndarray, decibels: np.ndarray) -> None:
        from tfasc.recorders import folds

        system = _with_unknown(folds.blueprint_of(run, name))
        self.audio_format = system.audio_format
        self.score = folds.scorer(system)
        self.clips = clips
        is_tested = np.array([name in recording.folds for recording in trained.recordings])
        groups = np.array([recording.group_number for recording in trained.recordings])
        self.test = np.flatnonzero(is_tested)
        labels = np.array([trained.classes.index(recording.label) for recording in trained.recordings])
        self.labels = labels[self.test]
        self.adapting = np.random.default_rng(0).choice(np.flatnonzero(~is_tested), ADAPTING_CLIPS, replace=False)
        is_compared = ~is_tested & ~np.isin(groups, groups[self.adapting])
        self.training = spectra.Spectra(decibels[is_compared], groups[is_compared], labels[is_compared])

    def _heard(self, rows: np.ndarray, recorder: Hearing | None) -> np.ndarray:
        rate = self.audio_format.sample_rate
        return np.stack([hearings.heard(recorder, self.clips[row], rate, SegmentId("0", 0)) for row in rows])

    def figures(self, recorder: Hearing | None) -> list[float]:
        """In percent: errors before and after, unknown before and after, and whether it is refused, or trains."""
        from tfasc.features import correction

        rate = self.audio_format.sample_rate
        heard = np.array([spectra.measure(clip, self.audio_format) for clip in self._heard(self.adapting, recorder)])
        found = response.estimate(heard, self.training, self.audio_format)
        taps = None if found.is_training_recorder else correction.design(found.hz, found.correction_db, rate)
        before, after = [], []
        for start in range(0, len(self.test), BATCH):
            segments = self._heard(self.test[start : start + BATCH], recorder)
            before.append(self.score(segments))
            after.append(self.score(correction.applied(taps, segments)) if taps else before[-1])
        errors, unknowns = [], []
        for answers in (before, after):
            decisions = np.concatenate([answer["probabilities"] for answer in answers]).argmax(axis=1)
            errors.append(np.mean(decisions != self.labels))
            unknowns.append(np.mean(np.concatenate([answer["novelty"] for answer in answers]) > 0))
        is_refused = likeness.Scatter.of(self.training).are_of_several_recorders(heard)
        return [100 * float(share) for share in (*errors, *unknowns, is_refused, found.has_lost_much)]


def by_recorder(run: Path, microphones: Path, every: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each one's `Fold.figures`, as their mean over the folds. The run's recordings are one segment each."""
    confine(threads=1, gpu=None)
    from tfasc.exporting import blueprint

    trained = record.read(run)
    audio_format = blueprint.load(runs.deployed_model(run)).audio_format
    clips = np.zeros((len(trained.recordings), audio_format.segment_samples), np.float32)
    for row, recording in enumerate(trained.recordings):
        blocks = audio.file_blocks(Path(recording.file), audio_format.sample_rate)
        ((_, clips[row]),) = audio.segments(blocks, audio_format.segment_samples)
    decibels = np.array([spectra.measure(clip, audio_format) for clip in clips])
    names = sorted({name for recording in trained.recordings for name in recording.folds})
    folds = [Fold(run, name, trained, clips, decibels) for name in names]
    recorders: dict[str, Hearing | None] = {"the training recorder": None, "phone": hearings.Named("phone")}
    for sound in hearings.read_responses(str(microphones), "microphones")[::every]:
        recorders[sound.path.stem] = hearings.Convolved((sound,))
    for name, recorder in recorders.items():
        yield name, np.mean([fold.figures(recorder) for fold in folds], axis=0)


def _accuracy_rows(figures: dict[str, np.ndarray]) -> list[Row]:
    microphones = np.mean([values for name, values in figures.items() if name not in TARGETS], axis=0)
    by_target = {**figures, "microphones": microphones}
    rows = []
    for name, most_errors in TARGETS.items():
        before, after, _, unknown_after, *_ = by_target[name]
        rows.append(Row(f"{name}: error, not adapted", before, unit="%"))
        rows.append(Row(f"{name}: error, adapted", after, target=most_errors, unit="%"))
        rows.append(Row(f"{name}: called unknown, adapted", unknown_after, target=4, unit="%"))
    return rows


def time_rows(run: Path, adapted: Path) -> list[Row]:
    """What the correction adds to one segment, in each form of the model."""
    rows = []
    for form in ("", ".tflite"):
        models = [
            tfasc.load(tfasc.export(each, each.with_suffix(form), force=True) if form else each)
            for each in (run, adapted)
        ]
        samples = np.random.default_rng(0).normal(0, 0.05, models[0].segment_samples)
        plain, corrected = in_turns(*(partial(each.predict, samples, each.sample_rate) for each in models), rounds=100)
        rows.append(
            Row(f"{form or 'SavedModel'}: time that it adds", 100 * (corrected / plain - 1), target=10, unit="%")
        )
    return rows


def run(setup: Setup) -> list[Row]:
    """The microphones lie beside the corpus. Without --full, every fourth is taken."""
    settings = {"feature_store": setup.scratch / "store", "simulate": False}
    trained = tfasc.run("default", setup.data, setup.scratch / "default", overrides=settings, quiet=True).out
    figures = dict(by_recorder(trained, setup.data.parent / "microphones", every=1 if setup.full else 4))
    device = setup.scratch / "phone"
    device.mkdir()
    files = audio.find(setup.data)
    for number in spectra.evenly_spaced(len(files), ADAPTING_CLIPS):
        samples, rate = soundfile.read(files[number])
        heard = hearings.Named("phone").hear(samples, rate, SegmentId("0", 0))
        soundfile.write(device / f"{number}.wav", heard, rate, "FLOAT")
    adapted = tfasc.adapt(trained, device, setup.scratch / "adapted", train=False, quiet=True).out
    os.sched_setaffinity(0, {0})
    return _accuracy_rows(figures) + time_rows(trained, adapted)


if __name__ == "__main__":
    print("recorder: error before, after; unknown before, after; folds refused; folds that would train again")
    for recorder_name, values in by_recorder(Path(sys.argv[1]), Path(sys.argv[2]), int([*sys.argv, "1"][3])):
        print(recorder_name, *values.round(1), flush=True)
