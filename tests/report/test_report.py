import re
import shutil
import time
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import sync_playwright
from sklearn.metrics import precision_recall_fscore_support
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer

import tfasc
from tests.support import LDA, MEMBERS, RULES, command, rows, write_rows
from tfasc.report import papers, tables

WEAK = {"features": {**LDA["features"], "functionals": ["max"]}, "model": "lda"}
LABELS = ["=1+1", "<b>bold</b><script>document.title='ran'</script>", "[red]", "../x", "$a$ & 100%", "café\x1b[2J"]


@pytest.fixture(scope="module")
def odd(train, corpus, tmp_path_factory):
    """A run whose class names would be code somewhere."""
    folder = tmp_path_factory.mktemp("odd")
    table = rows(corpus / "manifest.csv")
    names = dict(zip(sorted({row["label"] for row in table}), LABELS))
    changed = [{**r, "file": corpus / r["file"], "label": names[r["label"]], "device": "<i>"} for r in table]
    return train({"members": {"lda": LDA, "weak": WEAK}}, folder / "run", write_rows(folder / "manifest.csv", changed))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, report):
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.goto(report.as_uri())
    return page


def played(page, link):
    """The file that starts to play when the link is clicked."""
    link.click(force=True)
    player = page.locator("audio")
    deadline = time.monotonic() + 60
    while not player.evaluate("audio => audio.currentTime"):
        assert time.monotonic() < deadline, page.inner_text("#player")
        page.wait_for_timeout(50)
    return Path(unquote(urlparse(player.evaluate("audio => audio.currentSrc")).path))


def test_chromium_shows_the_answer_first_and_names_as_text(odd, browser):
    page = opened(browser, odd.out / "report.html")
    text = page.inner_text("body")
    assert page.inner_text("h1").startswith(f"weak (deployed): {100 * odd.accuracy:.1f}% accuracy")
    assert "on the given split" in text
    assert LABELS[1] in text
    assert (page.locator("script").count(), page.locator("b", has_text=re.compile("^bold$")).count()) == (1, 0)
    assert page.title() != "ran"
    assert {source[:11] for source in re.findall(r' src="([^"]*)', page.content())} == {"data:image/"}
    for heading in ("Confusions", "By class", "Calibration", "err together", "more data", "similarity", "By device"):
        assert heading in text


def test_each_confusion_is_a_whole_count_that_lists_its_files(train, corpus, browser, tmp_path):
    table = [{"file": corpus / row["file"], "label": row["label"]} for row in rows(corpus / "manifest.csv")]
    config = {"members": {"weak": WEAK}, "deploy": "none", "simulate": False}
    run = train(config, tmp_path / "run", write_rows(tmp_path / "manifest.csv", table)).out
    expected = defaultdict(set)
    for row in rows(run / "predictions.csv"):
        expected[f"{row['label']} as {row['predicted']}"].add(row["file"])
    page = opened(browser, run / "report.html")
    listed = {}
    for cell in page.locator(".grid td:has(a)").all():
        cell.locator("a").dispatch_event("click")
        names = page.locator(".list:visible a[data-name]").all_inner_texts()
        assert cell.inner_text() == str(len(names))
        listed[cell.get_attribute("title")] = set(names)
    assert listed == expected


def test_with_too_many_classes_for_a_matrix_the_commonest_mistakes_are_listed(train, tmp_path, monkeypatch):
    monkeypatch.setattr("tfasc.report.page.MAX_CELLS", 30)
    run = train({"members": {"weak": WEAK}, "deploy": "none", "simulate": False}, tmp_path / "run").out
    mistakes = Counter(
        f"{row['label']}, taken for {row['predicted']}"
        for row in rows(run / "predictions.csv")
        if row["label"] != row["predicted"]
    )
    listed = re.findall(r'<tr><td>([^<]*)</td><td><a href="#cell[^>]*>(\d+)', (run / "report.html").read_text())
    assert {title: int(count) for title, count in listed} == mistakes != {}


def test_mistakes_and_dots_play_their_audio_even_from_a_moved_report(odd, browser, tmp_path):
    moved = tmp_path.joinpath(*"abcdefgh", "report.html")
    moved.parent.mkdir(parents=True)
    shutil.copy(odd.out / "report.html", moved)
    for report, selector in [(odd.out / "report.html", "figcaption a"), (moved, ".map g:last-of-type a:last-of-type")]:
        page = opened(browser, report)
        link = page.locator(selector).first
        assert played(page, link) == Path(link.get_attribute("data-name"))


def test_the_members_rows_fold_away_under_the_fusions(trained, browser):
    page = opened(browser, trained.out / "report.html")
    shown = page.locator("table").first.locator("td:first-child").all_inner_texts()
    assert (shown[0], set(shown)) == ("calibrated", set(RULES))
    row = page.locator("details td:first-child", has_text="lstm").first
    assert not row.is_visible()
    page.get_by_text("The members (6)").click()
    assert row.is_visible()


def test_precision_recall_and_f1_by_class_are_scikit_learns(odd):
    table = [row for row in rows(odd.out / "predictions.csv") if row["system"] == "weak"]
    truth, answers = ([row[key].lstrip("'") for row in table] for key in ("label", "predicted"))
    expected = precision_recall_fscore_support(truth, answers, labels=LABELS, zero_division=0)
    by_class = odd.metrics["systems"]["weak"]["by_class"]
    for key, values in zip(("precision", "recall", "f1", "count"), expected):
        assert [by_class[name][key] for name in LABELS] == pytest.approx(values)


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
