"""A recorder's response, from the spectra of its audio beside those of the training audio (after Kośmider, 2019)."""

from typing import NamedTuple

import numpy as np

from tfasc.config.features import AudioFormat
from tfasc.experiment.spectra import Spectra, band_hz
from tfasc.recorders.likeness import Scatter, expected_mean

MOST_GAIN_DB = 40  # A band that is further down than this is lost.
PASSBAND_QUANTILE = 0.75
WALL_DB = 30  # Lost within two bands, as above a codec's or a lower sample rate's limit.
# A band holds only the recorder's own noise if it is this weak, and steady while the rest of the sound moves.
FLOOR_DB, STEADY_DB, MOVING_DB = -10, 1, 2
SAME_LEVEL_DEVIATIONS = 1.0
# Past these, so much is lost that the model is trained again.
TRAINS_BELOW_SHARE, TRAINS_ABOVE_HZ = 0.45, 100


class Response(NamedTuple):
    """Beside the training recorder's. The arrays have a value for each band."""

    hz: np.ndarray
    decibels: np.ndarray  # 0 in the passband.
    level_db: float  # Of the passband. It is 0 for a model that takes the level out.
    first: int  # The first band that it hears.
    last: int
    is_cut_off: bool  # Whether nothing of the sound is left above the last.
    is_training_recorder: bool  # As far as its audio can tell.

    def _edge_above(self, band: int) -> float:
        return float(np.sqrt(self.hz[band] * self.hz[band + 1]))

    @property
    def lowest_hz(self) -> float | None:
        return self._edge_above(self.first - 1) if self.first else None

    @property
    def highest_hz(self) -> float | None:
        return self._edge_above(self.last) if self.last < len(self.hz) - 1 else None

    @property
    def has_lost_much(self) -> bool:
        lacks_top = self.hz[self.last] < TRAINS_BELOW_SHARE * self.hz[-1]
        return bool(lacks_top or (self.lowest_hz or 0) > TRAINS_ABOVE_HZ)

    @property
    def correction_db(self) -> np.ndarray:
        """Past a cut-off there is nothing to raise, so the gain stays as it was before the fall."""
        gains = np.clip(-self.decibels, -MOST_GAIN_DB, MOST_GAIN_DB)
        if self.is_cut_off:
            before_fall = max(self.last - 1, 0)
            gains[before_fall:] = gains[before_fall]
        return gains - self.level_db


def _movement(decibels: np.ndarray) -> np.ndarray:
    """Each band's interquartile range."""
    low, high = np.quantile(decibels, [0.25, 0.75], axis=0)
    return high - low


def _is_own_noise(heard: np.ndarray, training: np.ndarray, response_db: np.ndarray) -> np.ndarray:
    movement = _movement(heard)
    should_move = (_movement(training) > MOVING_DB) & (np.quantile(movement, PASSBAND_QUANTILE) > MOVING_DB)
    return (movement < STEADY_DB) & should_move & (response_db < FLOOR_DB)


def estimate(heard: np.ndarray, training: Spectra, audio_format: AudioFormat) -> Response:
    """`heard` is [segments, bands], of one recorder."""
    hz = band_hz(audio_format)
    training_mean = training.decibels.mean(axis=0)
    difference = heard.mean(axis=0) - training_mean
    is_same_level = abs(difference.mean()) < SAME_LEVEL_DEVIATIONS * training.decibels.mean(axis=1).std()
    if Scatter.of(training).could_be_its_own(heard, training_mean) and (audio_format.levelled or is_same_level):
        return Response(hz, np.zeros(len(hz)), 0.0, 0, len(hz) - 1, is_cut_off=False, is_training_recorder=True)

    rough_db = difference - np.quantile(difference, PASSBAND_QUANTILE)
    is_own_noise = _is_own_noise(heard, training.decibels, rough_db)
    alive = np.flatnonzero((rough_db > -MOST_GAIN_DB) & ~is_own_noise)
    difference = heard.mean(axis=0) - expected_mean(heard, training, alive)
    passband_db = float(np.quantile(difference, PASSBAND_QUANTILE))
    decibels = difference - passband_db
    first, last = int(alive[0]), int(alive[-1])
    has_wall = last < len(hz) - 1 and decibels[max(last - 1, 0)] - decibels[last + 1] > WALL_DB
    return Response(
        hz=hz,
        decibels=decibels,
        level_db=0.0 if audio_format.levelled else passband_db,
        first=first,
        last=last,
        is_cut_off=bool(has_wall or is_own_noise[last + 1 :].any()),
        is_training_recorder=False,
    )
