import numpy as np
import pytest

import tfasc
from tests.support import rows


def test_evaluate_writes_every_recording_with_its_result_or_why_it_has_none(trained, corpus, tmp_path):
    out = tmp_path / "new/each.csv"
    scores = tfasc.evaluate(trained.out, corpus, quiet=True, conditions="phone", out=out)
    as_recorded, phone, left_out = (
        {row["file"]: row for row in rows(out) if row["condition"] == name} for name in ("as recorded", "phone", "")
    )
    tested = [row for row in rows(trained.out / "predictions.csv") if row["system"] == "calibrated"]
    assert {name: (row["label"], row["predicted"]) for name, row in as_recorded.items()} == {
        row["file"]: (row["label"], row["predicted"]) for row in tested
    }
    assert np.mean([row["correct"] == "true" for row in phone.values()]) == scores["conditions"]["phone"]["accuracy"]
    assert [row["left_out"] for row in left_out.values()] == ["trained_on"] * 54


@pytest.mark.parametrize(
    ("name", "message"), [("mine.csv", "exists"), ("each.txt", r"ends in \.csv"), ("mine.csv/a.csv", "cannot be")]
)
def test_a_file_that_cannot_be_written_is_refused_before_any_work(tmp_path, name, message):
    (tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(tfasc.UserError, match=message):
        tfasc.evaluate("no such model", "no such corpus", out=tmp_path / name)
    assert (tmp_path / "mine.csv").read_text() == "mine"
