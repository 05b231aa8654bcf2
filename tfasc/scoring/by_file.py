"""Each recording's result in an evaluation, as the rows of a table."""

from collections.abc import Sequence

import numpy as np

from tfasc.corpora.corpus import Corpus
from tfasc.files import csv_text
from tfasc.recordings import Recording
from tfasc.scoring import events
from tfasc.scoring.decisions import JOINER
from tfasc.scoring.events import Timed
from tfasc.scoring.metrics import Predictions
from tfasc.scoring.multilabel import Detections
from tfasc.scoring.results import answer_cells, label_cell

Cells = dict[str, str]
AS_RECORDED = "as recorded"


def _word(is_true: np.bool_ | bool) -> str:
    return "true" if is_true else "false"


def classified(corpus: Corpus, predictions: Predictions | Detections, condition: str) -> list[Cells]:
    rows = [
        {
            "file": recording.id,
            "condition": condition,
            "label": label_cell(recording),
            "predicted": predicted,
            "confidence": confidence,
            "correct": _word(is_correct),
        }
        for recording, (predicted, confidence), is_correct in zip(
            corpus.recordings, answer_cells(corpus, predictions), predictions.correct
        )
    ]
    if isinstance(predictions, Predictions) and predictions.known is not None:
        return [{**row, "known": _word(is_known)} for row, is_known in zip(rows, predictions.known)]
    return rows


def timed(recording: Recording, spans: Sequence[Timed], condition: str) -> Cells:
    """Of a file that is labelled by time. It has no F1 if there is no event and none is answered."""
    truth = recording.events or ()
    scores = events.summarise([(truth, spans)])
    return {
        "file": recording.id,
        "condition": condition,
        "label": label_cell(recording),
        "predicted": JOINER.join(sorted({span.label for span in spans})),
        **{name: str(count) for name, count in events.alarms_in(truth, spans)._asdict().items()},
        **{f"{name}_f1": f"{each['f1']:.6f}" if truth or spans else "" for name, each in scores.items()},
    }


def left_out(recording: Recording, reason: str) -> Cells:
    return {"file": recording.id, "label": label_cell(recording), "left_out": reason}


def as_csv(rows: list[Cells]) -> str:
    columns = [*dict.fromkeys(column for row in rows for column in row if column != "left_out"), "left_out"]
    return csv_text([columns, *([row.get(column, "") for column in columns] for row in rows)])
