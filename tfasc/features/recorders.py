"""Random recorders: a microphone's response, its housing, its own noise, and a codec."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

Random = np.random.Generator
RESPONSE_SECONDS = 0.15
FLOOR_DB = -100.0
NOISE_SECONDS = 1.4  # It repeats after about this long.
CODEC_SECONDS, CODEC_BANDS = 0.01, 32
# The share of recorders that have each part.
HIGH_PASS, LOW_PASS, REFLECTIONS, NOISE, CODEC = 0.75, 0.65, 0.5, 0.4, 0.3


def random_gain(rng: Random, low_db: float, high_db: float) -> float:
    return 10 ** (rng.uniform(low_db, high_db) / 20)


def log_uniform(rng: Random, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _power_of_two_above(samples: float) -> int:
    return 1 << int(samples).bit_length()


def _curve_db(hz: np.ndarray, rng: Random, knots: int, deviation_db: float) -> np.ndarray:
    """Straight lines between random levels, at even steps in octaves."""
    octaves = np.log2(hz)
    return np.interp(octaves, np.linspace(np.log2(20), octaves[-1], knots), rng.normal(0, deviation_db, knots))


def _response_db(hz: np.ndarray, rng: Random) -> np.ndarray:
    top_hz = hz[-1]
    strength = rng.uniform(0.2, 1.5)
    decibels = _curve_db(hz, rng, knots=10, deviation_db=4 * strength)
    decibels += _curve_db(hz, rng, knots=60, deviation_db=1.5 * strength) * (hz / top_hz) ** 0.25
    for _ in range(rng.integers(6)):  # Resonances and notches.
        octaves_away = np.log2(hz / log_uniform(rng, top_hz / 300, top_hz))
        width = log_uniform(rng, 0.05, 0.7)
        decibels += rng.normal(0, 7 * strength) / (1 + (octaves_away / width) ** 2)
    if rng.random() < HIGH_PASS:
        corner_hz = log_uniform(rng, 20, 500) * min(top_hz / 4000, 1)
        order = rng.choice([1, 2, 2, 3, 4])
        decibels -= 10 * np.log10(1 + (corner_hz / hz) ** (2 * order))
    if rng.random() < LOW_PASS:
        corner_hz = log_uniform(rng, min(3400, top_hz / 2), top_hz)
        order = rng.choice([1, 2, 3, 4, 6, 30])  # A microphone's slope, or the wall of a codec or a lower rate.
        decibels -= 10 * np.log10(1 + (hz / corner_hz) ** (2 * order))
    return np.maximum(decibels - decibels.max(), FLOOR_DB)


def _with_minimum_phase(magnitudes: np.ndarray) -> np.ndarray:
    """As an analogue device has it, by folding the cepstrum."""
    cepstrum = fft.irfft(np.log(magnitudes))
    middle = len(cepstrum) // 2
    cepstrum[1:middle] *= 2
    cepstrum[middle + 1 :] = 0
    return np.exp(fft.rfft(cepstrum))


def _faded(spectrum: np.ndarray) -> np.ndarray:
    response = fft.irfft(spectrum)
    fade = np.hanning(2 * len(response))[len(response) :]
    return (response * fade).astype(np.float32)


def shaped_response(hz: np.ndarray, decibels: np.ndarray, rate: int) -> np.ndarray:
    """The impulse response with these gains, and straight lines between them over octaves."""
    size = _power_of_two_above(2 * RESPONSE_SECONDS * rate)
    bins_hz = np.maximum(fft.rfftfreq(size, 1 / rate), 1)
    magnitudes = 10 ** (np.interp(np.log(bins_hz), np.log(hz), decibels) / 20)
    return _faded(_with_minimum_phase(magnitudes))


def impulse_response(rate: int, rng: Random) -> np.ndarray:
    size = _power_of_two_above(RESPONSE_SECONDS * rate)
    hz = np.maximum(fft.rfftfreq(size, 1 / rate), 1)
    spectrum = _with_minimum_phase(10 ** (_response_db(hz, rng) / 20))
    if rng.random() < REFLECTIONS:  # From a housing, or a small room.
        decay_samples = rate * log_uniform(rng, 0.0005, 0.02)
        tail = rng.standard_normal(size) * np.exp(-np.arange(size) / decay_samples)
        spectrum *= 1 + fft.rfft(tail) * random_gain(rng, -20, -3) / np.linalg.norm(tail)
    return _faded(spectrum)


def filtered(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    """As long as `samples`. The sound is mirrored before its start, so that the filter does not ring there.

    This is overlap-save. SciPy's oaconvolve takes nearly twice as long, and most of a second to import.
    """
    overlap = len(response) - 1
    size = fft.next_fast_len(min(4 * len(response), overlap + len(samples)), real=True)
    hop = size - overlap
    mirrored = np.pad(samples, (overlap, 0), "reflect")
    blocks = sliding_window_view(np.pad(mirrored, (0, -len(samples) % hop)), size)[::hop]
    spectra = fft.rfft(blocks)
    spectra *= fft.rfft(response, size)
    return fft.irfft(spectra, size)[:, overlap:].ravel()[: len(samples)]


def noise(samples: int, rate: int, rng: Random) -> np.ndarray:
    """Between white and pink, with an RMS of 1."""
    hz = fft.rfftfreq(_power_of_two_above(NOISE_SECONDS * rate), 1 / rate).astype(np.float32)
    white = rng.standard_normal(2 * len(hz), np.float32).view(np.complex64)
    noise = fft.irfft(white * np.maximum(hz, 20) ** -rng.uniform(0, 0.6))
    return np.resize(noise / noise.std(), samples)


def _coded(samples: np.ndarray, rate: int, rng: Random) -> np.ndarray:
    """What a codec does: above some frequency, it drops each band whenever that is weak."""
    hop = max(_power_of_two_above(CODEC_SECONDS * rate), 2 * CODEC_BANDS)
    window = np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))
    padded = np.pad(samples, (hop, hop + -len(samples) % hop))
    spectra = fft.rfft(sliding_window_view(padded, 2 * hop)[::hop] * window)[:, :hop]
    bands = spectra.reshape(len(spectra), CODEC_BANDS, -1)
    levels = np.abs(bands).mean(axis=2)

    first_band = rng.uniform(0.25, 0.75) * CODEC_BANDS
    ramp_bands = rng.uniform(0.05, 0.4) * CODEC_BANDS
    severity = np.sqrt(np.maximum(np.arange(CODEC_BANDS) - first_band, 0) / ramp_bands)
    is_kept = levels >= severity * np.median(levels, axis=0)

    frames = fft.irfft((bands * is_kept[..., None]).reshape(spectra.shape), 2 * hop) * window
    overlapped = frames[:-1, hop:] + frames[1:, :hop]
    return overlapped.ravel()[: len(samples)]


def record(samples: np.ndarray, rate: int, rng: Random, response: np.ndarray | None = None) -> np.ndarray:
    """The samples as a random recorder hears them, at any level. A `response` takes the place of its microphone."""
    heard = filtered(samples, impulse_response(rate, rng) if response is None else response)
    if rng.random() < NOISE:
        heard += noise(len(heard), rate, rng) * (heard.std() * random_gain(rng, -60, -25))
    if rng.random() < CODEC:
        heard = _coded(heard, rate, rng)
    return heard
