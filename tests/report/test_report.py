import os
import re
import shutil
import subprocess

import pytest
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer

import tfasc
from tests.support import LDA, MEMBERS, RULES, command, rows, write_rows
from tfasc.report import papers, tables

LABELS = ["=1+1", "<b>bold</b><script>document.title='ran'</script>", "[red]", "../x", "$a$ & 100%", "café\x1b[2J"]


@pytest.fixture(scope="module")
def odd(train, corpus, tmp_path_factory):
    """A run whose class names would be code somewhere."""
    folder = tmp_path_factory.mktemp("odd")
    table = rows(corpus / "manifest.csv")
    names = dict(zip(sorted({row["label"] for row in table}), LABELS))
    changed = [{**r, "file": corpus / r["file"], "label": names[r["label"]], "device": "<i>"} for r in table]
    weak = {"features": {**LDA["features"], "functionals": ["max"]}, "model": "lda"}
    return train({"members": {"lda": LDA, "weak": weak}}, folder / "run", write_rows(folder / "manifest.csv", changed))


def test_chromium_shows_the_answer_first_and_names_as_text(odd, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    arguments = [*(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    page = (odd.out / "report.html").as_uri()
    dom = subprocess.run([chromium, *arguments, page], capture_output=True, text=True, timeout=120).stdout
    assert f"<h1>weak (deployed): {100 * odd.accuracy:.1f}% accuracy" in dom
    assert "on the given split" in dom
    assert "&lt;b&gt;bold&lt;/b&gt;" in dom
    assert not re.search("<script|<b>bold|<title>ran", re.sub(r'title="[^"]*"', "", dom))
    assert {source[:11] for source in re.findall(r'(?:src|href)="([^"]*)', dom)} == {"data:image/"}
    for heading in ("Confusions", "Accuracy by class", "Calibration", "err together", "Spectrogram", "By device"):
        assert heading in dom


def test_names_stay_text_in_spreadsheets_terminals_and_paths(odd, corpus):
    assert {row["label"] for row in rows(odd.out / "predictions.csv")} == {"'=1+1", *LABELS[1:]}
    assert not list(odd.out.parent.rglob("x"))
    assert sorted(tfasc.load(odd.out).classes) == sorted(LABELS)
    table = command("predict", odd.out, corpus).stdout
    assert "[red]" in table
    assert "\x1b" not in table


def test_names_stay_text_in_latex_and_markdown():
    table = [["a", "b"], [r"[\input{x}] 5% & _", "<b>|*"]]
    assert r"{[}\textbackslash{}input\{x\}{]} 5\% \& \_ & \textless{}b" in tables.latex(table)
    assert tables.markdown(table).splitlines()[2].endswith(r"| \<b\>\|\* |")


def test_the_papers_figures_are_shown_only_for_the_papers_corpus():
    corpus = {"layout": "TUT Acoustic Scenes", "recordings": 4680}
    metrics = {"corpus": corpus, "systems": {"wef": {"accuracy": 0.5}}, "repeats": {}}
    assert papers.comparison("wavelets-svm", metrics)[1:] == [["wef", "50.0", "77.8"]]
    assert papers.comparison("wavelets-svm", {**metrics, "corpus": {**corpus, "recordings": 477}}) is None


def test_tensorboards_own_reader_finds_curves_and_confusion_images(trained):
    board = EventMultiplexer(size_guidance={"tensors": 0}).AddRunsFromDirectory(str(trained.out / "tensorboard"))
    board.Reload()
    curves = sorted(board.PluginRunToTagToContent("scalars"))
    assert [run.rsplit("-", 1)[0] for run in curves] == [
        f"{name}/fold-1" for name in sorted(MEMBERS) if "epochs" in MEMBERS[name]["model"]
    ]
    assert [event.step for event in board.Tensors(curves[0], "loss")] == [1, 2]
    assert set(board.PluginRunToTagToContent("images")["results"]) == {f"confusion/{n}" for n in (*MEMBERS, *RULES)}
