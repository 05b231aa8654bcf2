"""The pictures."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tfasc.config.member import value_text
from tfasc.errors import printable
from tfasc.inference.timelines import Span

BLUE = "#1f66a8"
TEXT: dict[str, Any] = {"parse_math": False}  # A name with two dollar signs is not a formula.


def _axes(title: str, x: str, y: str, size: tuple[float, float] = (4.4, 3.0)) -> tuple[Figure, Axes]:
    figure = Figure(size, layout="tight")
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    axes.set_title(printable(title), fontsize=10, loc="left", **TEXT)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def render(figure: Figure, form: str) -> bytes:
    out = io.BytesIO()
    with warnings.catch_warnings(), mpl.rc_context({"svg.hashsalt": "tfasc"}):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(out, format=form, dpi=110, metadata={"Date": None} if form == "svg" else None)
    return out.getvalue()


def picture(figure: Figure, form: str = "svg") -> str:
    """As an address that holds it, for a page."""
    kind = {"svg": "svg+xml", "jpg": "jpeg"}[form]
    return f"data:image/{kind};base64,{base64.b64encode(render(figure, form)).decode()}"


def learning_curve(points: Sequence[dict[str, Any]], measure: str) -> Figure:
    figure, axes = _axes("", "training groups", f"the quick model's {measure}, %", (4.6, 2.9))
    groups = [point["groups"] for point in points]
    lows, highs = 100 * np.array([point["interval"] for point in points]).T
    axes.fill_between(groups, lows, highs, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(groups, [100 * point["score"] for point in points], "o-", color=BLUE)
    axes.set_xlim(left=0)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return figure


def training_loss(name: str, histories: Sequence[list[dict[str, float]]]) -> Figure:
    figure, axes = _axes(name, "epoch", "training loss", (3.4, 2.4))
    for history in histories:
        losses = [epoch["loss"] for epoch in history]
        axes.plot(range(1, len(losses) + 1), losses, color=BLUE, alpha=0.6, marker="." if len(losses) < 4 else "")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return figure


def calibration(bins: list[dict[str, float]]) -> Figure:
    figure, axes = _axes("", "confidence", "accuracy", (3.8, 3.4))
    x, y, count = (np.array([b[key] for b in bins]) for key in ("confidence", "accuracy", "count"))
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(x, y, color=BLUE, linewidth=1)
    axes.scatter(x, y, s=10 + 150 * count / count.max(), color=BLUE)
    return figure


def recall_against_alarms(by_class: dict[str, dict[str, Any]]) -> Figure:
    figure, axes = _axes("", "alarms an hour, real or false", "recall, %", (5, 3.4))
    lines = []
    for figures in by_class.values():
        curve = figures["curve"]
        lines += axes.plot(curve["alarms_per_hour"], 100 * np.array(curve["recall"]))
        axes.plot(figures["alarms_per_hour"], 100 * figures["recall"], "o", color=lines[-1].get_color())
    axes.set_xscale("symlog", linthresh=10)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlim=(0, None), ylim=(0, 102))
    legend = axes.legend(lines, [printable(name) for name in by_class], loc="lower right", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


class SweepPoint(NamedTuple):
    value: str
    accuracy: float
    low: float
    high: float


def sweep(name: str, key: str, measure: str, points: list[SweepPoint]) -> Figure:
    figure, axes = _axes(name, key, f"{measure}, %", (5.2, 3.2))
    places = range(len(points))
    lows = [100 * point.low for point in points]
    highs = [100 * point.high for point in points]
    axes.vlines(places, lows, highs, color=BLUE, alpha=0.35, linewidth=5)
    axes.plot([100 * point.accuracy for point in points], "o-", color=BLUE)
    values = [point.value for point in points]
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, values)) > 40 else {}
    axes.set_xticks(places, values, **slant, **TEXT)
    return figure


def trials(name: str, key: str, tried: list[dict[str, Any]]) -> Figure:
    figure, axes = _axes(name, key, "inner accuracy, %", (3.6, 2.6))
    values = [trial["values"][key] for trial in tried]
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        axes.set_xscale("log" if 0 < 10 * min(values) <= max(values) else "linear")
    else:
        names = sorted(set(map(value_text, values)))
        axes.set_xticks(range(len(names)), names, **TEXT)
        values = [names.index(value_text(value)) for value in values]
    axes.scatter(values, [100 * trial["accuracy"] for trial in tried], color=BLUE, alpha=0.5, s=18)
    return figure


def spectrogram(logmel: np.ndarray, seconds: float) -> Figure:
    figure, axes = _axes("", "seconds", "mel band", (3.4, 2.1))
    axes.imshow(logmel.T, origin="lower", aspect="auto", cmap="magma", extent=(0, seconds, 0, logmel.shape[1]))
    return figure


def timeline(name: str, spans: Sequence[Span], seconds: float) -> Figure:
    labels = sorted({span.label for span in spans})
    unit, unit_seconds = ("minutes", 60) if seconds > 300 else ("seconds", 1)
    figure, axes = _axes(f"{name} (darker is more confident)", unit, "", (10, 1.4 + 0.3 * len(labels)))
    for row, label in enumerate(labels):
        lane = [span for span in spans if span.label == label]
        bars = [(span.start / unit_seconds, (span.end - span.start) / unit_seconds) for span in lane]
        colours = [(BLUE, min(0.15 + 0.85 * span.confidence, 1)) for span in lane]
        axes.broken_barh(bars, (row - 0.4, 0.8), facecolors=colours)
    axes.set_yticks(range(len(labels)), map(printable, labels), **TEXT)
    axes.set(xlim=(0, seconds / unit_seconds), ylim=(max(len(labels), 1) - 0.5, -0.5))
    return figure
