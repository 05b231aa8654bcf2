"""What a threshold finds in held-out steps, and what else it lets through. From that, each class's threshold."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from tfasc.events.passages import Origin
from tfasc.events.takes import StepTable
from tfasc.scoring import decisions
from tfasc.scoring.decisions import Decisions
from tfasc.scoring.events import ALARM_SECONDS

THRESHOLDS = np.round(expit(np.linspace(-4.6, 4.6, 47)), 3)  # From 0.01 to 0.99.
USUAL_LEVELS_DB = (-5, 15)  # Recall is counted on the mixtures of these levels.
USUAL_ALARMS_PER_HOUR = 1.5  # Where they are estimated, which counts the surest false ones as real.
SURE_SHARE, LEAST_SURE = 0.75, 0.5  # An alarm is sure if it scores as this share of known events do, and at least that.
MOST_WEAK_PER_HOUR = 3  # Real events that are assumed among the alarms which are not sure.
REACH_SECONDS = 0.96


class StepRuns(NamedTuple):
    """Runs of consecutive steps within takes."""

    first: np.ndarray
    last: np.ndarray

    def highest(self, values: np.ndarray) -> np.ndarray:
        bounds = np.stack([self.first, self.last + 1], axis=1).ravel()
        return np.maximum.reduceat(np.append(values, values[-1:]), bounds)[::2] if len(bounds) else values[:0]


def runs(is_on: np.ndarray, take: np.ndarray) -> StepRuns:
    goes_on = is_on[1:] & is_on[:-1] & (take[1:] == take[:-1])
    is_first = is_on & ~np.append(False, goes_on)
    is_last = is_on & ~np.append(goes_on, False)
    return StepRuns(np.flatnonzero(is_first), np.flatnonzero(is_last))


class HeldOutClass:
    """One class on held-out steps. `values` are its smoothed probabilities there."""

    def __init__(self, table: StepTable, column: int, values: np.ndarray) -> None:
        self.table = table
        self.values = values
        self.truth = table.truth[:, column]
        self.is_marked = table.is_from(Origin.MARKED)
        self.is_unlabelled = table.is_from(Origin.UNLABELLED)
        self.events = runs(self.truth & self.is_marked, table.take)
        # A mixture is one event, however often its sound pauses.
        heard = np.flatnonzero(table.overlaid[:, column] & table.is_from(Origin.MIXTURE))
        of_takes = runs(np.ones(len(heard), bool), table.take[heard])
        self.mixtures = StepRuns(heard[of_takes.first], heard[of_takes.last])
        self.levels_db = table.level_db[self.mixtures.first]

    def usual_events(self) -> StepRuns:
        """The marked events, or where there are none, the mixtures at usual levels."""
        if len(self.events.first):
            return self.events
        low, high = USUAL_LEVELS_DB
        is_usual = (self.levels_db >= low) & (self.levels_db <= high)
        return StepRuns(self.mixtures.first[is_usual], self.mixtures.last[is_usual])

    def alarms(self, is_on: np.ndarray) -> StepRuns:
        """Those that touch no marked event."""
        raised = runs(is_on, self.table.take)
        is_stray = ~raised.highest(self.truth)
        return StepRuns(raised.first[is_stray], raised.last[is_stray])

    def count(self, is_on: np.ndarray) -> int:
        first, last = self.alarms(is_on)
        return int(np.ceil((self.table.end[last] - self.table.start[first]) / ALARM_SECONDS).sum())

    def hours(self, steps: np.ndarray) -> float:
        return float((self.table.end - self.table.start)[steps].sum() / 3600)

    def real_alarms(self, thresholds: np.ndarray) -> np.ndarray:
        """About this many of the unlabelled audio's alarms are real events, at each threshold.

        Those that score as most known events do are taken as real. Below that, real ones grow as recall does.
        """
        peaks = self.usual_events().highest(self.values)
        if not len(peaks):
            return np.zeros(len(thresholds))
        sure = max(np.quantile(peaks, 1 - SURE_SHARE), LEAST_SURE)
        growth = (peaks >= thresholds[:, None]).sum(axis=1) / max(np.sum(peaks >= sure), 1)
        sure_alarms = self.count(self.is_unlabelled & (self.values >= sure))
        weak = np.clip(sure_alarms * (growth - 1), 0, MOST_WEAK_PER_HOUR * self.hours(self.is_unlabelled))
        return np.where(thresholds < sure, sure_alarms + weak, np.inf)

    def curve(self) -> dict[str, list[float]]:
        """At each of THRESHOLDS."""
        peaks = self.usual_events().highest(self.values)
        hours = max(self.hours(self.is_marked | self.is_unlabelled), 1e-9)
        recall = (peaks >= THRESHOLDS[:, None]).sum(axis=1) / max(len(peaks), 1)
        marked = np.array([self.count(self.is_marked & (self.values >= each)) for each in THRESHOLDS])
        unlabelled = np.array([self.count(self.is_unlabelled & (self.values >= each)) for each in THRESHOLDS])
        false = marked + np.maximum(unlabelled - self.real_alarms(THRESHOLDS), 0)
        return {
            "recall": recall.tolist(),
            "alarms_per_hour": ((marked + unlabelled) / hours).tolist(),
            "false_alarms_per_hour": (false / hours).tolist(),
        }


def _lowest_allowed(is_too_low: np.ndarray) -> float:
    """Of THRESHOLDS."""
    lowest = np.flatnonzero(is_too_low).max(initial=-1) + 1
    return float(THRESHOLDS[min(lowest, len(THRESHOLDS) - 1)])


def _threshold(held_out: HeldOutClass, is_suspect: np.ndarray, alarms_per_hour: float) -> float:
    """The lowest that keeps the estimated false alarms within the rate.

    Where real events score below the examples, that estimate takes them as false. So if every alarm down to some lower
    threshold is one that screening suspected to be real, the two thresholds meet half way.
    """
    by_rate = _lowest_allowed(np.array(held_out.curve()["false_alarms_per_hour"]) > alarms_per_hour)
    is_real_audio = held_out.is_marked | held_out.is_unlabelled
    raised = (held_out.alarms(is_real_audio & (held_out.values >= each)) for each in THRESHOLDS)
    by_suspects = _lowest_allowed(np.array([not each.highest(is_suspect).all() for each in raised]))
    return min(by_rate, round(float(expit(logit([by_rate, by_suspects]).mean())), 3))


def smoothed(posteriors: np.ndarray, table: StepTable, rule: Decisions) -> np.ndarray:
    assert rule.reach_seconds and rule.hop_seconds
    weights = decisions.smoothing_weights(rule.reach_seconds, rule.hop_seconds)
    return decisions.smoothed(posteriors, weights, table.take)


def choose(
    table: StepTable, posteriors: np.ndarray, is_suspect: np.ndarray, step_seconds: float, alarms_per_hour: float | None
) -> Decisions:
    """From the steps that inner splits held out.

    Marked events tell how far to smooth their class. If all the audio is marked and no rate of alarms is asked for,
    they also give its threshold, by the best F1. Otherwise that is the lowest which keeps within the rate.
    """
    is_marked = table.is_from(Origin.MARKED)
    has_events = table.truth[is_marked].any(axis=0)
    classes = len(has_events)
    rule = Decisions([0.5] * classes, step_seconds, [max(REACH_SECONDS, step_seconds)] * classes)
    by_f1 = rule
    if has_events.any():
        # Copies count together as much as their originals, so that the choice holds for audio that is a little unlike.
        is_copy = table.is_from(Origin.COPY)
        rows = is_marked | is_copy
        weights = np.where(is_copy, is_marked.sum() / max(is_copy.sum(), 1), 1)[rows]
        by_f1 = decisions.choose_for_steps(posteriors[rows], table.truth[rows], weights, table.take[rows], step_seconds)
    assert by_f1.reach_seconds and rule.reach_seconds
    rule = rule._replace(reach_seconds=np.where(has_events, by_f1.reach_seconds, rule.reach_seconds).tolist())
    keeps_f1 = has_events & (alarms_per_hour is None) & ~table.is_from(Origin.UNLABELLED).any()
    values = smoothed(posteriors, table, rule)
    thresholds = list(by_f1.thresholds)
    for column in np.flatnonzero(~keeps_f1).tolist():
        held_out = HeldOutClass(table, column, values[:, column])
        thresholds[column] = _threshold(held_out, is_suspect, alarms_per_hour or USUAL_ALARMS_PER_HOUR)
    return rule._replace(thresholds=thresholds)
