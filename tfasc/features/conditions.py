"""Named changes to test audio, under which accuracy is measured. Nothing is ever trained on them."""

import io
from collections.abc import Callable

import numpy as np
import soundfile
import soxr

MP3_RATES = (8_000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)


def _gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def _quiet(samples: np.ndarray, rate: int) -> np.ndarray:
    return samples * _gain(-12)


def _normalised(samples: np.ndarray, rate: int) -> np.ndarray:
    return samples * (0.9 / (np.abs(samples).max() or 1))


def _mp3(samples: np.ndarray, rate: int) -> np.ndarray:
    """At soundfile's default quality, and at the nearest rate above that MP3 has."""
    mp3_rate = next((each for each in MP3_RATES if each >= rate), MP3_RATES[-1])
    encoded = io.BytesIO()
    soundfile.write(encoded, soxr.resample(samples, rate, mp3_rate), mp3_rate, format="MP3")
    encoded.seek(0)
    decoded, _ = soundfile.read(encoded, dtype="float32")
    return np.resize(soxr.resample(decoded, mp3_rate, rate), len(samples))


def _phone(samples: np.ndarray, rate: int) -> np.ndarray:
    from scipy.signal import butter, sosfilt

    high_pass = butter(2, 150, "highpass", fs=rate, output="sos")
    low_pass = butter(4, min(8000, 0.45 * rate), "lowpass", fs=rate, output="sos")
    return sosfilt(np.vstack([high_pass, low_pass]), samples * _gain(12))


CONDITIONS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "quiet": _quiet,
    "normalised": _normalised,
    "mp3": _mp3,
    "phone": _phone,
}
