"""The training recorder's audio, as the recorder whose response was found would have heard it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from tfasc.experiment.spectra import Spectra
from tfasc.features import correction, hearings, recorders
from tfasc.features.hearings import Hearing, SegmentId
from tfasc.recorders.response import Response

VERSION = 1  # Raise it when the same response would sound different.
ABSENT_DB = 120  # How far down a band is put, to leave it out.


@dataclass(frozen=True)
class Simulated:
    """Above a cut-off, the sound gives way to the recorder's own noise."""

    hz: tuple[float, ...]
    gains_db: tuple[float, ...]
    noise_db: tuple[float, ...] | None
    rate: int

    @classmethod
    def of(cls, response: Response, training: Spectra, rate: int) -> Self:
        gains_db = response.decibels + response.level_db
        noise_db = None
        if response.is_cut_off:
            is_gone = np.arange(len(response.hz)) > response.last
            floor_db = training.decibels.mean(axis=0) + gains_db
            noise_db = tuple(np.where(is_gone, floor_db, floor_db[is_gone].min()).tolist())
            gains_db = np.where(is_gone, response.level_db - ABSENT_DB, gains_db)
        return cls(tuple(response.hz.tolist()), tuple(gains_db.tolist()), noise_db, rate)

    @cached_property
    def _impulse_responses(self) -> list[np.ndarray]:
        curves = [curve for curve in (self.gains_db, self.noise_db) if curve]
        return [recorders.shaped_response(np.array(self.hz), np.array(curve), self.rate) for curve in curves]

    def identity(self) -> Any:
        return {"version": VERSION, "hz": self.hz, "gains": self.gains_db, "noise": self.noise_db}

    def hear(self, samples: np.ndarray, rate: int, place: SegmentId) -> np.ndarray:
        heard = recorders.filtered(samples, self._impulse_responses[0])
        if self.noise_db:
            rng = np.random.default_rng([int(place.digest, 16), place.segment])
            heard += recorders.filtered(rng.standard_normal(len(samples), np.float32), self._impulse_responses[1])
        return heard


@dataclass(frozen=True)
class Corrected:
    """What an adapted model's features are given: a recording or a copy, through the recorder and its correction."""

    before: Hearing | None
    recorder: Simulated
    taps: tuple[tuple[float, ...], ...]

    def identity(self) -> Any:
        return {"before": self.before and self.before.identity(), "by": self.recorder.identity(), "taps": self.taps}

    def hear(self, samples: np.ndarray, rate: int, place: SegmentId) -> np.ndarray:
        recorded = self.recorder.hear(hearings.heard(self.before, samples, rate, place), rate, place)
        return correction.applied(self.taps, recorded[None])[0]
