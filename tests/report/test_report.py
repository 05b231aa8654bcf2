import re
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect
from sklearn.metrics import precision_recall_fscore_support
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer

import tfasc
from tests.browsers import LAPTOP, PHONE, chromium, firefox
from tests.experiment.test_events import SPECTRUM, write_scapes
from tests.support import LDA, MEMBERS, ROOT, RULES, command, rows, write_rows
from tfasc.report import papers, tables
from tfasc.runs import record

WEAK = {"features": {**LDA["features"], "functionals": ["max"]}, "model": "lda"}
QUICK = {"members": {"weak": WEAK}, "deploy": "none", "simulate": False}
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
    with chromium() as browser:
        yield browser


def opened(browser, report, viewport=LAPTOP):
    page = browser.new_page(viewport=viewport)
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_each_confusion_is_a_whole_count_that_lists_its_files(train, corpus, browser, tmp_path):
    table = [{"file": corpus / row["file"], "label": row["label"]} for row in rows(corpus / "manifest.csv")]
    run = train(QUICK, tmp_path / "run", write_rows(tmp_path / "manifest.csv", table)).out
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
    run = train(QUICK, tmp_path / "run").out
    mistakes = Counter(
        f"{row['label']}, taken for {row['predicted']}"
        for row in rows(run / "predictions.csv")
        if row["label"] != row["predicted"]
    )
    listed = re.findall(r'<tr><td>([^<]*)</td><td><a href="#cell[^>]*>(\d+)', (run / "report.html").read_text())
    assert {title: int(count) for title, count in listed} == mistakes != {}


@pytest.mark.slow
def test_mistakes_and_dots_play_their_audio_even_from_a_moved_report(odd, browser, tmp_path):
    moved = tmp_path.joinpath(*"abcdefgh", "report.html")
    moved.parent.mkdir(parents=True)
    shutil.copy(odd.out / "report.html", moved)
    for report, selector in [(odd.out / "report.html", "figcaption a"), (moved, ".map g:last-of-type a:last-of-type")]:
        page = opened(browser, report)
        link = page.locator(selector).first
        assert played(page, link) == Path(link.get_attribute("data-name"))


@pytest.mark.slow
def test_the_members_rows_fold_away_under_the_fusions(trained, browser):
    page = opened(browser, trained.out / "report.html")
    shown = page.locator("table").first.locator("td:first-child").all_inner_texts()
    assert (shown[0], set(shown)) == ("calibrated", set(RULES))
    row = page.locator("details td:first-child", has_text="lstm").first
    assert not row.is_visible()
    page.get_by_text("The members (6)").click()
    assert row.is_visible()


def shown_rows(table):
    return [row.locator("td").all_inner_texts() for row in table.locator("tr:has(td)").all()]


@pytest.fixture(scope="module")
def several(train, corpus, tmp_path_factory):
    """A multi-label run, in five folds."""
    table = [
        {"file": corpus / row["file"], "labels": row["label"].replace("-", ";")}
        for row in rows(corpus / "manifest.csv")
    ]
    folder = tmp_path_factory.mktemp("several")
    return train(QUICK, folder / "run", write_rows(folder / "manifest.csv", table)).out


@pytest.fixture(scope="module")
def detector(train, tmp_path_factory):
    """Its test files mark every event as high, so low raises alarms."""
    folder = tmp_path_factory.mktemp("detector")
    config = {"members": {"lda": {"features": SPECTRUM, "model": "lda"}}, "inner_folds": 2, "deploy": "none"}
    return train(config, folder / "run", write_scapes(folder / "scapes", ("high", "high"))).out


@pytest.mark.slow
def test_with_several_labels_a_mistake_shows_the_probability_of_its_class_and_is_sorted_by_it(several, browser):
    run = record.read(several)
    by_file = {recording.file: (row, recording) for row, recording in enumerate(run.recordings)}
    page = opened(browser, several / "report.html")
    for title, is_true in {"Answered falsely": False, "Missed": True}.items():
        shown = []
        for file, _, name, probability in shown_rows(page.locator(f"h3:text-is('{title}') + table")):
            (row, recording), column = by_file[file], run.classes.index(name)
            assert (name in recording.all_labels, run.answered[row, column]) == (is_true, not is_true)
            shown.append(float(probability.rstrip("%")))
            assert shown[-1] == pytest.approx(100 * run.posteriors[row, column], abs=0.051)
        assert shown == sorted(shown, reverse=not is_true) != []

    link = page.locator("a[href^='#false-']").first
    name = run.classes[int(link.get_attribute("href").split("-")[1])]
    link.click()
    written = {
        row["file"]: dict(zip(row["predicted"].split(";"), row["confidence"].split(";")))
        for row in rows(several / "predictions.csv")
    }
    listed = shown_rows(page.locator(".list:visible"))
    assert [row[-1] for row in listed] == [f"{100 * float(written[row[0]][name]):.1f}%" for row in listed] != []


@pytest.mark.slow
def test_a_recording_that_two_folds_test_is_listed_once_and_the_counts_say_so(train, corpus, browser, tmp_path):
    scenes = shutil.copytree(corpus, tmp_path / "scenes", ignore=shutil.ignore_patterns("manifest.csv"))
    table = rows(corpus / "manifest.csv")
    (scenes / "meta.txt").write_text("".join(f"{row['file']}\t{row['label']}\n" for row in table))
    (scenes / "evaluation_setup").mkdir()
    for fold, places in {1: "03", 2: "13"}.items():
        for side, is_tested in {"train": False, "evaluate": True}.items():
            lines = [f"{row['file']}\t{row['label']}\n" for row in table if (row["group"][-1] in places) == is_tested]
            (scenes / f"evaluation_setup/fold{fold}_{side}.txt").write_text("".join(lines))
    run = train(QUICK, tmp_path / "run", scenes).out
    expected = defaultdict(Counter)
    for row in rows(run / "predictions.csv"):
        expected[f"{row['label']} as {row['predicted']}"][row["file"]] += 1
    page = opened(browser, run / "report.html")
    assert "18 recording(s) are tested in more than one fold" in page.inner_text("body")
    assert any(2 in tests.values() for tests in expected.values())
    for title, tests in expected.items():
        count = page.locator(f".grid td[title='{title}'] a")
        count.dispatch_event("click")
        names = [row[0] for row in shown_rows(page.locator(".list:visible"))]
        assert sorted(names) == sorted(f"{file} in 2 folds" if folds > 1 else file for file, folds in tests.items())
        assert count.inner_text() == str(tests.total())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["odd", "several", "detector"])
def test_on_a_phone_the_figures_are_in_view_and_the_player_is_small_and_closes(browser, name, request):
    run = request.getfixturevalue(name)
    page = opened(browser, getattr(run, "out", run) / "report.html", PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for table in page.locator("table:not(.grid):visible").all():
        box = table.bounding_box()
        assert box["x"] + box["width"] <= PHONE["width"], table.inner_text()
    link = page.locator("table a[data-name]").first
    played(page, link)
    assert page.locator("#player").bounding_box()["height"] < PHONE["height"] / 5
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#player")).to_be_hidden()
    assert page.locator("audio").evaluate("audio => audio.paused")
    link.evaluate("link => Object.assign(link, {href: 'gone.wav'}).dataset.name = 'long/'.repeat(100)")
    link.click()
    expect(page.locator("#player")).to_contain_text("Cannot be played", timeout=120_000)
    assert page.locator("#player").bounding_box()["height"] < PHONE["height"] / 5


@pytest.mark.slow
def test_by_keyboard_a_list_opens_and_plays_and_escape_closes_it_and_then_the_player(odd, browser):
    page = opened(browser, odd.out / "report.html")
    count = page.locator(".grid a").first
    count.press("Enter")
    expect(page.locator(".list:visible")).to_have_count(1)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".list:visible a.playing")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.locator(".list:visible")).to_have_count(0)
    expect(count).to_be_focused()
    expect(page.locator("#player")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#player")).to_be_hidden()


@pytest.mark.slow
def test_firefox_plays_a_listed_recording_and_an_alarm(odd, detector):
    has_played = "document.querySelector('audio').played.length"
    with firefox((odd.out / "report.html").as_uri()) as page:
        page.find(".grid a").click()
        page.find(".list:target a[data-name]").click()
        page.wait_for(has_played)
        page.press("ESCAPE")
        page.wait_for("!document.querySelector('.list:target')")
        page.driver.navigate((detector / "report.html").as_uri())
        link = page.find("a[data-name]")
        link.click()
        page.wait_for(has_played)
        start = float(re.search(r"#t=([\d.]+)", link.get_attribute("href"))[1])
        assert page.evaluate("document.querySelector('audio').played.start(0)") == pytest.approx(start, abs=0.05)


def test_the_frame_is_rendered_without_matplotlib():
    program = "import sys, tfasc.report.rendering; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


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
