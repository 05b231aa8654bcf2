import shutil

import pytest
from bs4 import BeautifulSoup

from tests.detection.seasons import Meter, record, two_sites


@pytest.fixture
def report(tmp_path):
    audio = two_sites(tmp_path / "audio #1")
    record(audio / "north/Data/20260413_055955.WAV", (1, 2, 0.9), (3, 4, 0.6), (7, 8, 0.7))
    Meter(["<b>dog", "cat"]).run("detect", audio, "--out", tmp_path / "found")
    return tmp_path / "found/report.html"


def test_it_counts_by_hour_and_tells_quiet_hours_from_those_without_audio(report):
    page = BeautifulSoup(report.read_text(), "html.parser")
    assert [heading.text for heading in page.select("h2")] == ["<b>dog", "cat"]
    assert [caption.text for caption in page.select("figcaption")] == ["north: 4", "south: 0", "north: 0", "south: 1"]
    cells = [(cell["y"], cell["x"], cell.text) for cell in page.select_one("figure").select("rect")]
    assert cells == [
        ("0", "5", "2026-04-12 05:00: 1 in 0.167 min"),
        ("1", "5", "2026-04-13 05:00: 2 in 0.0833 min"),
        ("1", "6", "2026-04-13 06:00: 1 in 0.0833 min"),
    ]
    assert page.select_one("#listened-2")["d"] == "M5 0h1v1h-1zM7 0h1v1h-1z"
    sureness = [[row.td.text for row in table.select("tr")[1:]] for table in page.select("table.words")]
    assert sureness[:2] == [["100.0%", "90.0%"], ["60.0%", "70.0%"]]


@pytest.mark.slow
def test_a_detection_plays_in_a_browser(report):
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        page = browser.new_page(bypass_csp=True)  # For our own expressions.
        page.goto(report.as_uri())
        page.click("a[data-name]")
        played = page.wait_for_function("document.querySelector('audio').played.length")
        assert played.json_value() == 1
        assert page.evaluate("document.querySelector('audio').played.start(0)") == pytest.approx(1.75, abs=0.1)
