import shutil
import subprocess
import sys

import numpy as np
import pytest

import tfasc
from tests.support import ROOT, rows
from tfasc.recordings import GIVEN
from tfasc.runs.record import read


def test_the_record_agrees_with_the_manifest_and_with_predictions_csv(trained, corpus):
    record = read(trained.out)
    listed = {row["file"]: row for row in rows(corpus / "manifest.csv")}
    predicted = {row["file"]: row for row in rows(trained.out / "predictions.csv") if row["system"] == record.system}
    assert record.system == "calibrated"
    assert {entry.name for entry in record.recordings} == set(listed)
    np.testing.assert_allclose(
        record.posteriors.sum(axis=1), 1, atol=1e-5
    )  # The training side's are from inner splits.
    for entry, posteriors, answered in zip(record.recordings, record.posteriors, record.answered):
        row = listed[entry.name]
        assert (entry.file, entry.labels, entry.group) == (
            str(corpus / entry.name),
            (row["label"],),
            row["group"],
        )
        assert entry.group_origin == GIVEN
        assert bool(entry.folds) == answered.any() == (row["split"] == "test")
        if entry.folds:
            assert record.classes[answered.argmax()] == predicted[entry.name]["predicted"]
            assert posteriors.max() == pytest.approx(float(predicted[entry.name]["confidence"]), abs=1e-6)


def test_a_run_without_a_record_says_what_to_do(trained, tmp_path):
    with pytest.raises(tfasc.UserError, match=r"earlier tfasc\. Train it again"):
        read(ROOT / "tests/fixtures/run-format-1")
    with pytest.raises(tfasc.UserError, match="is not a run"):
        read(tmp_path)
    shutil.copy(trained.out / "run.json", tmp_path)
    with pytest.raises(tfasc.UserError, match="is damaged or missing"):
        read(tmp_path)


def test_opening_a_run_imports_no_numerical_library():
    script = "import sys, tfasc.runs; print(sorted({'numpy', 'scipy', 'sklearn', 'tensorflow'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
