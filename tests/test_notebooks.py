import json
import pickle
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml
from nbclient import NotebookClient

import tfasc
from tests.support import LDA, ROOT, rows
from tfasc.api.training import Searched
from tfasc.corpora.readers import frames, layouts
from tfasc.report import terminal
from tfasc.scoring.results import Outcome

EXAMPLE = ROOT / "examples/folder_to_tflite.ipynb"
CONFIG = {"members": {"lda": LDA}, "simulate": False}


def cells_of(html):
    """The first table's rows."""
    table = ElementTree.fromstring(f"<body>{html}</body>").find(".//table")
    return [[cell.text for cell in row] for row in table.iter("tr")]


@pytest.mark.slow
def test_the_example_goes_from_a_folder_to_a_tflite_file_with_progress_and_its_accuracy(tmp_path, monkeypatch):
    notebook = nbformat.read(EXAMPLE, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for variable in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Each worker would start TensorFlow and compile the features.
    updates = []

    class Watching(NotebookClient):
        def process_message(self, msg, cell, cell_index):
            if msg["msg_type"] == "update_display_data":
                updates.append(msg["content"]["data"].get("text/html", ""))
            return super().process_message(msg, cell, cell_index)

    Watching(notebook, timeout=900, startup_timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    assert any("<progress" in update and "Training" in update for update in updates)
    assert updates[-1] == ""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    streams = [output for output in outputs if output.output_type == "stream"]
    assert not [stream.text for stream in streams if stream.name == "stderr" or "\x1b" in stream.text]
    results = next(output for output in outputs if output.output_type == "execute_result")
    metrics = json.loads((tmp_path / "runs/scenes/metrics.json").read_text())
    accuracy = metrics["systems"][metrics["deploy"]]["accuracy"]
    assert f">It labels {100 * accuracy:.1f}% of the recordings correctly" in results.data["text/html"]
    assert tfasc.load(tmp_path / "scenes.tflite").predict(tmp_path / "my_sounds/low-slow/place0-0.wav").probabilities


def test_a_dataframe_trains_as_its_manifest_does_and_the_run_repeats_without_it(train, corpus, tmp_path, monkeypatch):
    from_manifest = train(CONFIG, tmp_path / "first")
    monkeypatch.chdir(corpus)
    frame = pd.read_csv("manifest.csv")
    result = train(CONFIG, tmp_path / "second", data=frame)
    assert result.metrics["systems"]["lda"]["log_loss"] == pytest.approx(
        from_manifest.metrics["systems"]["lda"]["log_loss"], abs=1e-4
    )
    header, row = cells_of(result._repr_html_())
    assert float(row[header.index("accuracy")]) == pytest.approx(100 * result.accuracy, abs=0.06)
    scores = tfasc.evaluate(result.out, frame, quiet=True)
    assert scores["accuracy"] == pytest.approx(result.accuracy)
    assert cells_of(pickle.loads(pickle.dumps(scores))._repr_html_())[0] == ["class", "accuracy"]

    monkeypatch.chdir(tmp_path)
    assert train(result.out / "config.yaml", tmp_path / "third", data=None).accuracy == result.accuracy


def test_a_dataframes_cells_are_read_by_their_types(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(
        {
            "Labels": [["dog", "bus"], np.array([7]), []],
            "group": [1, 1, None],
            "end": pd.to_timedelta(["1.5s", None, None]),
            "waveform": [np.zeros(9)] * 3,
        },
        index=pd.Index([Path("a.wav"), "/b.wav", 'c,"d".wav'], name="file"),
    )
    manifest = frames.save(frame, tmp_path / "tables")
    assert [list(row.values())[:4] for row in rows(manifest)] == [
        [f"{tmp_path}/a.wav", "bus;dog", "1", "1.5"],
        ["/b.wav", "7", "1", ""],
        [f'{tmp_path}/c,"d".wav', "", "", ""],
    ]
    assert {recording.label for recording in layouts.read(manifest).recordings} == {"bus", "dog", "7", ""}
    assert frames.save(frame[:2], tmp_path / "tables") != manifest


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame(), "is empty"),
        (pd.DataFrame({"file": [np.zeros(9)], "label": ["a"]}), "use tfasc.Classifier"),
        (pd.DataFrame({"file": ["a.wav"], "label": [["a", "b"]]}), "name it labels"),
        (pd.DataFrame({"file": ["a.wav"], "labels": [["a;b"]]}), "separates labels"),
        (pd.DataFrame({"name": ["a.wav"], "kind": ["a"]}), "columns file and label"),
        (pd.DataFrame({"file": ["a.wav", "b.wav"], "label": ["a", None]}), "line 3, has no label"),
        ({"file": ["a.wav"]}, "data is a dict"),
    ],
)
def test_a_dataframe_that_is_no_corpus_is_refused(data, message, train, tmp_path):
    with pytest.raises(tfasc.UserError, match=message):
        train(CONFIG, tmp_path / "run", data=data)


def test_a_search_shows_its_trials_and_still_unpacks():
    trial = {"values": {"model.ridge": 2}, "epochs": None, "accuracy": 0.5, "log_loss": 1.0}
    searched = Searched(Path("best.yaml"), {"mine": Outcome(trials=[trial], best=trial)})
    assert cells_of(searched._repr_html_())[1] == ["1 (best)", "2", "50.0", "1.000"]
    best, _ = searched
    assert best.name == "best.yaml"


def test_names_stay_text_in_a_notebooks_table():
    page = terminal.page([[["class"], ["<script>&amp;"]]], ["<b>a line"])
    assert cells_of(page._repr_html_()) == [["class"], ["<script>&amp;"]]
    assert "<b>" not in page._repr_html_()


def test_the_citation_is_of_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == tfasc.__version__
