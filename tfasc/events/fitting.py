"""One split's systems, as a worker trains them: from the bundles to their thresholds and their answers."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfasc.config.member import Member
from tfasc.data.readers import Chunk, SegmentReader, order
from tfasc.data.training import Training
from tfasc.events import alarms, screening, takes
from tfasc.events.jobs import DECISIONS, SplitJob
from tfasc.events.passages import ALWAYS_TRAINS, Origin
from tfasc.events.takes import StepTable
from tfasc.experiment.jobs import DETAILS
from tfasc.files import is_whole, remove, sealed, write_json
from tfasc.models import fusion, members, novelty
from tfasc.models.calibration import Examples
from tfasc.runtime import without_autograph
from tfasc.scoring import posteriors
from tfasc.scoring.targets import SeveralLabels


class _StepReader(SegmentReader):
    """The chosen steps of the bundles. To a member, each is a recording of one segment."""

    def __init__(self, job: SplitJob, features: int, chosen: np.ndarray) -> None:
        self.arrays = [np.load(takes.features_file(folder, features), mmap_mode="r") for folder in job.bundles]
        _, steps, dims = self.arrays[0].shape
        super().__init__(steps, dims, job.memory_bytes)
        firsts = np.cumsum([0, *map(len, self.arrays)])
        position_of = np.cumsum(chosen) - 1
        self.pieces = []
        for array, first in zip(self.arrays, firsts):
            rows = np.flatnonzero(chosen[first : first + len(array)])
            for start in range(0, len(rows), self.chunk_segments):
                some = rows[start : start + self.chunk_segments]
                self.pieces.append((array, some, position_of[first + some]))

    def chunks(self, seed: np.ndarray | None = None) -> Iterator[Chunk]:
        for number in order(len(self.pieces), seed):
            array, rows, positions = self.pieces[number]
            yield Chunk(np.asarray(array[rows]), positions)


class _Sides(NamedTuple):
    """The masks are over all steps. The rest is of the training side."""

    trains: np.ndarray
    is_tested: np.ndarray
    table: StepTable
    weights: np.ndarray
    parts: np.ndarray

    @property
    def is_held_out(self) -> np.ndarray:
        return self.parts != ALWAYS_TRAINS


class _Answers(NamedTuple):
    held_out: np.ndarray  # [steps, classes], from the inner splits of the training side.
    tested: np.ndarray


def _inner_parts(table: StepTable, inner_folds: int) -> np.ndarray:
    """Each step's own part. But an inner split must have every class to train on, so one part's class is spread."""
    parts = table.part.copy()
    can_be_held_out = parts != ALWAYS_TRAINS
    present = np.unique(parts[can_be_held_out])
    if len(present) < 2:
        return np.where(can_be_held_out, table.take % inner_folds, parts)
    for has_class in table.truth.T:
        if len(np.unique(parts[has_class])) == 1:
            is_spread = np.isin(table.take, table.take[has_class])
            parts[is_spread] = present[table.take[is_spread] % len(present)]
    return parts


def _sides(job: SplitJob, table: StepTable) -> _Sides:
    is_over_tested_audio = np.isin(table.audio_part, job.split.test)
    trains = np.isin(table.part, [*job.split.train, ALWAYS_TRAINS]) & ~is_over_tested_audio
    training = table.rows(trains)
    numbers = sorted({features for _, features in job.members.values()})
    readers: list[SegmentReader] = [_StepReader(job, features, trains) for features in numbers]
    weights = screening.weights(training, readers, job.stepping.step_seconds)
    weights[training.is_from(Origin.COPY)] /= max(job.copies, 1)
    is_tested = np.isin(table.part, job.split.test) & ~table.is_from(Origin.COPY)
    return _Sides(trains, is_tested, training, weights, _inner_parts(training, job.inner_folds))


def _training(job: SplitJob, member: Member, features: int, sides: _Sides, rows: np.ndarray) -> Training:
    """`rows` are of the training side."""
    return Training(
        _StepReader(job, features, _among_all(sides, rows)),
        SeveralLabels(sides.table.truth[rows]),
        sides.parts[rows],
        balance=member.balance,
        one_scale=member.standardise == "together",
        trust=sides.weights[rows],
    )


def _among_all(sides: _Sides, rows: np.ndarray) -> np.ndarray:
    chosen = sides.trains.copy()
    chosen[sides.trains] = rows
    return chosen


def _scored(score: members.Score, job: SplitJob, features: int, chosen: np.ndarray, classes: int) -> np.ndarray:
    if not chosen.any():
        return np.zeros((0, classes), np.float32)
    return members.posteriors(score, _StepReader(job, features, chosen)).values


def _from_inner_networks(job: SplitJob, name: str, sides: _Sides) -> np.ndarray:
    member, features = job.members[name]
    values = np.zeros_like(sides.table.truth, np.float32)
    for part in np.unique(sides.parts[sides.is_held_out]).tolist():
        in_part = sides.parts == part
        checkpoint = job.scratch / f"{job.system_folder(name)}-{part}.npz"
        fitted = members.fit(member, _training(job, member, features, sides, ~in_part), checkpoint)
        values[in_part] = _scored(fitted.score, job, features, _among_all(sides, in_part), values.shape[1])
    return values[sides.is_held_out]


def _member(job: SplitJob, name: str, sides: _Sides, folder: Path) -> _Answers:
    member, features = job.members[name]
    data = _training(job, member, features, sides, np.ones(len(sides.parts), bool))
    fitted = members.fit(member, data, job.scratch / f"{job.system_folder(name)}.npz")
    details = {"member": member.as_dict(), "shape": [data.reader.steps, data.reader.dims], **fitted.details}
    write_json(folder / job.details_file(name), details)
    score = fitted.score
    if job.saves_models:
        with sealed(folder / job.system_folder(name)) as saved:
            novelty.Space(*data.scale).save(saved)
            without_autograph(fitted.save)(saved)
            write_json(saved / DETAILS, details)
        score = members.load(folder / job.system_folder(name)).score
    tested = _scored(score, job, features, sides.is_tested, data.classes)
    return _Answers(fitted.held_out.values if fitted.held_out else _from_inner_networks(job, name, sides), tested)


def _fusion(job: SplitJob, name: str, by_system: dict[str, _Answers], sides: _Sides, folder: Path) -> _Answers:
    rule, parts = job.fusions[name]
    held_out = np.stack([by_system[part].held_out for part in parts], axis=1)
    tested = np.stack([by_system[part].tested for part in parts], axis=1)
    targets = SeveralLabels(sides.table.truth[sides.is_held_out])
    weights = fusion.unfitted(len(parts), targets)
    if rule not in fusion.RULES:
        weights = fusion.fit(rule, Examples(held_out, targets, sides.weights[sides.is_held_out]), len(targets))
    with sealed(folder / job.system_folder(name)) as saved:
        posteriors.write(saved, {"weights": weights})
    return _Answers(
        held_out=fusion.fuse(rule, tf.constant(held_out), weights).numpy(),
        tested=fusion.fuse(rule, tf.constant(tested), weights).numpy(),
    )


def fit(job: SplitJob) -> None:
    if is_whole(job.folder):
        return
    table = StepTable.load(job.bundles)
    sides = _sides(job, table)
    held_out, tested = sides.table.rows(sides.is_held_out), table.rows(sides.is_tested)
    is_suspect = held_out.is_from(Origin.UNLABELLED) & (sides.weights[sides.is_held_out] < 1)
    # With one given split, a review also needs answers for the labels that train.
    is_kept = held_out.is_from(Origin.MARKED, Origin.EXAMPLE) & job.saves_models & bool(job.split.test)
    with sealed(job.folder) as folder:
        by_system = {name: _member(job, name, sides, folder) for name in job.members}
        for name in job.fusions:
            by_system[name] = _fusion(job, name, by_system, sides, folder)
        rules, arrays = {}, {}
        for name, answers in by_system.items():
            rule = alarms.choose(held_out, answers.held_out, is_suspect, job.stepping.step_seconds, job.alarms_per_hour)
            rules[name] = rule._replace(steps=job.stepping.steps, by_peak=True)._asdict()
            inner = alarms.smoothed(answers.held_out, held_out, rule)[is_kept]
            outer = alarms.smoothed(answers.tested, tested, rule)
            arrays[job.system_folder(name)] = np.concatenate([outer, inner]).astype(np.float32)
        write_json(folder / DECISIONS, rules)
        posteriors.write(folder, arrays)
        StepTable.joined([tested, held_out.rows(is_kept)]).save(folder)
    remove(job.scratch)
