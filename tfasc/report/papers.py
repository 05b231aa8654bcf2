"""The papers' accuracies, by recording, for the corpora that they used."""

from typing import Any

from tfasc.report.tables import Table, percent

_WAVELET_ROWS = ("compare", "wpte", "wef", "compare+wpte", "compare+wef", "wpte+wef", "compare+wpte+wef")
_LSTM_ROWS = ("lstm", "random/length=128", "lstm-sa", "random/length=64", "const", "not-concatenated")
TUT, LITIS = "TUT Acoustic Scenes", "LITIS Rouen"

# By the config's `paper`, the corpus's layout and its count of recordings.
FIGURES = {
    ("wavelets-svm", TUT, 4680): dict(zip(_WAVELET_ROWS, (77.9, 75.7, 77.8, 82.1, 82.9, 79.1, 83.2))),
    ("wavelets-gru", TUT, 4680): dict(zip(_WAVELET_ROWS, (78.0, 72.6, 76.0, 81.5, 82.6, 76.9, 82.6))),
    ("sequence-augmentation", TUT, 1170): dict(zip(_LSTM_ROWS, (72.6, 72.6, 74.3, 74.3, 73.8, 73.4))),
    ("sequence-augmentation", LITIS, 3026): dict(zip(_LSTM_ROWS, (97.46, 97.46, 97.92, 97.92, 97.64, 97.73))),
}


def comparison(paper: str | None, metrics: dict[str, Any]) -> Table | None:
    figures = FIGURES.get((paper or "", metrics["corpus"]["layout"], metrics["corpus"]["recordings"]), {})
    measured = metrics["systems"] | metrics["repeats"]
    rows = [[name, percent(measured[name]["accuracy"]), str(figures[name])] for name in figures if name in measured]
    return [["system", "here", "in the paper"], *rows] if rows else None
