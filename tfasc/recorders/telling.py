"""What adapting found, in words and in a picture."""

import numpy as np
from matplotlib.figure import Figure

from tfasc.features import correction
from tfasc.recorders.expecting import Expected
from tfasc.recorders.response import Response
from tfasc.report.plots import BLUE
from tfasc.report.tables import percent

NOTABLE_DB = 6
LOWEST_SHOWN_DB = -70


def _frequency(hz: float) -> str:
    """No more exactly than a band tells it."""
    if hz >= 5000:
        return f"{hz / 1000:.0f} kHz"
    return f"{hz / 1000:.1f} kHz" if hz >= 1000 else f"{float(f'{hz:.2g}'):.0f} Hz"


def _notable_stretch(hz: np.ndarray, excess_db: np.ndarray, word: str) -> list[str]:
    """The neighbouring bands that together lie furthest past NOTABLE_DB."""
    bands = np.flatnonzero(excess_db >= NOTABLE_DB)
    if not len(bands):
        return []
    stretch = max(np.split(bands, np.flatnonzero(np.diff(bands) > 1) + 1), key=lambda each: excess_db[each].sum())
    low, high = _frequency(hz[stretch[0]]), _frequency(hz[stretch[-1]])
    where = f"around {low}" if low == high else f"from {low} to {high}"
    return [f"It is up to {excess_db[stretch].max():.0f} dB {word} {where}."]


def of_response(response: Response) -> list[str]:
    if response.is_training_recorder:
        return ["This audio sounds like the training recorder's, so the model is left as it is."]
    sentences = []
    if response.highest_hz:
        sentences.append(f"This recorder hears nothing above {_frequency(response.highest_hz)}.")
    if response.lowest_hz:
        sentences.append(f"This recorder hears nothing below {_frequency(response.lowest_hz)}.")
    heard = slice(response.first, response.last + 1)
    hz, decibels = response.hz[heard], response.decibels[heard]
    sentences.append(f"Beside the training recorder's, its response varies by {np.ptp(decibels):.0f} dB.")
    sentences += _notable_stretch(hz, -decibels, "weaker") + _notable_stretch(hz, decibels, "stronger")
    if abs(response.level_db) >= 1:
        sentences.append(
            f"Its level is {abs(response.level_db):.0f} dB {'higher' if response.level_db > 0 else 'lower'}."
        )
    return sentences


def of_expected(expected: Expected) -> str:
    return (
        f"Simulated on {expected.recordings:,} held-out recordings, the {expected.measure} is "
        f"{percent(expected.before)}% before and {percent(expected.after)}% after. That takes the response for exact: "
        "with labelled audio from the device, tfasc evaluate gives the real figure."
    )


def picture(response: Response, taps: correction.Taps | None, rate: int) -> Figure:
    figure = Figure((7, 3.4), layout="tight")
    axes = figure.add_subplot(xlabel="Hz", ylabel="dB, beside the training recorder", xscale="log")
    axes.spines[["top", "right"]].set_visible(False)
    axes.axhline(0, color="grey", linewidth=0.5)
    hz, decibels = response.hz, response.decibels + response.level_db
    axes.plot(hz, decibels, color=BLUE, label="this recorder")
    if taps:
        corrected = decibels + 20 * np.log10(np.abs(correction.gains(taps, hz, rate)))
        axes.plot(hz, corrected, "--", color="black", linewidth=1, label="corrected")
    if response.highest_hz:
        axes.axvspan(response.highest_hz, hz[-1], color="grey", alpha=0.15, linewidth=0)
    if response.lowest_hz:
        axes.axvspan(hz[0], response.lowest_hz, color="grey", alpha=0.15, linewidth=0)
    axes.set(xlim=(hz[0], hz[-1]), ylim=(max(min(decibels.min(), 0), LOWEST_SHOWN_DB) - 5, max(decibels.max(), 0) + 5))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(frameon=False)
    return figure
