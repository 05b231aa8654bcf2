"""What 0.2.0 stored: a run that was trained twice on /data/tones, and then reviewed."""

import json
import shlex
import shutil

import numpy as np
import pytest

import tfasc
from tests.support import ROOT, rows, stamps
from tfasc import runs
from tfasc.recordings import GIVEN
from tfasc.review.folder import Folder
from tfasc.review.journal import Journal
from tfasc.runs import record

RUN = ROOT / "tests/fixtures/run-with-record"


@pytest.fixture(autouse=True)
def nothing_is_rewritten():
    before = stamps(RUN, "**/*")
    yield
    assert stamps(RUN, "**/*") == before


def test_the_records_of_both_states_agree_with_their_predictions():
    (earlier,) = runs.earlier_states(RUN)
    for state in (earlier, RUN):
        opened = record.read(state)
        predicted = {row["file"]: row for row in rows(state / "predictions.csv")}
        assert len(opened.recordings) == len(predicted) == 12
        assert len({recording.group_number for recording in opened.recordings}) == 6
        for recording, posteriors in zip(opened.recordings, opened.posteriors):
            row = predicted[recording.name]
            assert (recording.file, recording.seconds) == (f"/data/tones/{recording.name}", 0.5)
            assert (recording.labels, recording.folds) == ((row["label"],), (row["fold"],))
            assert (recording.group, recording.group_origin) == (
                f"{row['label']}-room{int(row['file'][-5]) // 2}",
                GIVEN,
            )
            assert posteriors.max() == pytest.approx(float(row["confidence"]), abs=1e-6)


def test_it_is_compared_with_its_earlier_state_and_predicts():
    result = tfasc.compare(RUN)
    assert (result["recordings"], result["groups"], result["verdict"]) == (12, 6, "same")
    whistle = 0.3 * np.sin(2 * np.pi * 2000 * np.arange(4000) / 8000)
    assert tfasc.load(RUN).predict(whistle, 8000).probabilities["hum"] == pytest.approx(1.415e-6, rel=0.05)


def test_it_gets_a_task_and_its_notes_and_caveats_become_findings(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "run")
    index = json.loads((run / "run.json").read_text())
    index["deployed"]["corpus"]["notes"] = ["A column is not used.", "If it is one source, its accuracy is inflated."]
    index["deployed"]["caveats"] = ["Add a third group."]
    (run / "run.json").write_text(json.dumps(index))
    opened = runs.read_index(run)
    assert opened["task"] == Folder(run).source_settings()["task"] == "single-label"
    assert [each["severity"] for each in opened["deployed"]["findings"]] == ["note", "warning", "warning"]


def test_its_review_keeps_every_decision_and_can_undo(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "run")
    journal = Journal(run / "review")
    assert [(each.item.kind, each.item.file, each.item.labels, each.labels) for each in journal.history] == [
        ("suspect", "/data/tones/hum0.wav", ("hum",), ("hum",)),
        ("suspect", "/data/tones/hum1.wav", ("hum",), None),
        ("suspect", "/data/tones/whistle0.wav", ("whistle",), ("hum",)),
        ("proposal", "/data/pool/new.wav", (), ("whistle",)),
    ]
    stored = [json.loads(line)["item"] for line in journal.path.read_text().splitlines()[:4]]
    assert json.loads(json.dumps([each.item.as_dict() for each in journal.history])) == stored
    journal.undo(journal.history[-1].item.id)
    assert len(Journal(run / "review").history) == 3
    Folder(run).check("manifest.csv")
    assert Folder(run).source_settings()["corpus"] == "/data/tones"


def test_plugins_that_only_the_config_names_reach_the_command_for_the_next_round(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "run")
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("\n", " --plugin my kind.py --plugin b.py\n", 1))
    assert shlex.split(Folder(run).training_command())[-4:] == ["--plugin", "my kind.py", "--plugin", "b.py"]
