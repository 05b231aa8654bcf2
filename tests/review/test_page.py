import io
import subprocess
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
import soundfile
from matplotlib import image
from playwright.sync_api import expect

from tests import support
from tests.review.reviews import opened, walk, write
from tests.web.hosted import chromium, hosted
from tfasc.review import playback, scanning
from tfasc.review.items import asked
from tfasc.web.review import application

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium("--autoplay-policy=no-user-gesture-required") as launched:
        yield launched


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page() as opened_page:
        opened_page.on("pageerror", lambda error: errors.append(error))
        yield opened_page
    assert not errors


@contextmanager
def command(run):
    """The page's address. The server is killed at the end, with no chance to save anything."""
    with subprocess.Popen([support.COMMAND, "review", run], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(word for word in server.stdout.readline().split() if word.startswith("http://127.0.0.1:"))
        finally:
            server.kill()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def listed(page, count):
    expect(page.locator("#saving")).to_have_text("Saved")
    return page.locator("#list li span").all_text_contents()[:count]


@pytest.mark.slow
def test_nothing_is_lost_by_reloading_or_by_killing_the_server(run, page):
    with command(run) as address:
        first, second, third, *_ = httpx.get(f"{address}/state").json()["items"]
        page.goto(address)
        expect(page.locator("#label")).to_have_text(first["labels"][0])
        expect(page.locator("#player")).to_have_js_property("duration", 1)
        expect(page.locator("#picture")).to_have_js_property("naturalHeight", playback.BANDS)
        press(page, "1", "d", "Enter", "d", "u")
        decided = [f"{first['labels'][0]} → {first['predicted'][0]}", "✕ dropped", f"✓ {third['labels'][0]}"]
        before = listed(page, 10)
        assert before[:3] == decided
        page.reload()
        expect(page.locator("#tab-suspect")).to_contain_text("3 of 54")
        assert listed(page, 10) == before
    press(page, "d")
    expect(page.locator("#problem")).to_contain_text("Not saved")
    assert listed(page, 10) == before

    with command(run) as address:
        page.goto(address)
        expect(page.locator("#rows")).to_have_text("The manifest has 53 rows.")
        assert listed(page, 10) == before
        labels = {row["file"]: row["label"] for row in support.rows(run / "review/manifest.csv")}
        assert labels[first["file"]] == first["predicted"][0]
        assert second["file"] not in labels
        press(page, "u", "u")
        expect(page.locator("#rows")).to_have_text("The manifest has 54 rows.")


@pytest.mark.slow
def test_with_100000_segments_a_key_is_answered_before_the_server_is_and_names_stay_text(
    run, page, tmp_path, monkeypatch
):
    rng = np.random.default_rng(0)
    segments = np.zeros(100_000, scanning.SEGMENT)
    segments["start"] = np.arange(len(segments))
    segments["end"] = segments["start"] + 1
    segments["classes"] = np.arange(5)
    segments["predicted"][:, 0] = True
    segments["uncertainty"] = rng.random(len(segments))
    segments["position"][:, :4] = rng.standard_normal((len(segments), 4))
    file = walk(tmp_path / "pool/<img src=x>.wav", 0)
    monkeypatch.setattr(scanning, "scan", lambda *arguments: {str(file): segments})

    with opened(run, file.parent) as session, hosted(application(session)) as address:
        page.goto(f"{address}/#proposal")
        expect(page.locator("#name")).to_have_text(file.name)
        held = []
        page.route("**/decision", lambda route: held.append(route))
        press(page, "l")
        page.keyboard.type("<b>wren")
        press(page, "Enter", "6", "2")
        expect(page.locator("#tab-proposal")).to_contain_text("3 of 1000")
        assert not session.history
        page.unroute("**/decision")
        assert listed(page, 3) == ["✓ added as <b>wren"] * 2 + ["✓ added as high-quick"]
        assert [decision.item for decision in session.history] == session.proposals[:3]


@pytest.mark.slow
def test_with_several_labels_digits_change_the_set_and_enter_saves_it(run, page):
    with opened(run) as session:
        session.source.has_several_labels = True
        item = session.suspects[0]
        with hosted(application(session)) as address:
            page.goto(address)
            expect(page.locator("#label")).to_have_text(item.labels[0])
            press(page, "1", "Enter")
            listed(page, 1)
        assert session.history[0].labels == tuple(sorted([*item.labels, *item.predicted]))


@pytest.mark.slow
def test_another_site_can_neither_hear_nor_change_anything(run, page):
    with opened(run) as session, hosted(application(session)) as address:
        item = f"{address}/items/{session.suspects[0].id}"
        page.route("http://localhost:*/other", lambda route: route.fulfill(content_type="text/html", body="<p>"))
        page.goto(address.replace("127.0.0.1", "localhost") + "/other")
        attempts = """async ([address, item]) => {
            const loads = (made, url, event) => new Promise((resolve, reject) => {
                made.addEventListener(event, resolve);
                made.onerror = reject;
                made.src = url;
            });
            const results = await Promise.allSettled([
                fetch(`${address}/state`),
                fetch(`${item}/decision`, { method: "PUT", body: '{"labels": null}' }),
                loads(new Audio(), `${item}/sound.wav`, "loadedmetadata"),
                loads(new Image(), `${item}/picture.png`, "load"),
            ]);
            return results.map((result) => result.status);
        }"""
        assert page.evaluate(attempts, [address, item]) == ["rejected"] * 4
        other_site = {"Origin": "http://localhost:1"}
        assert httpx.put(f"{item}/decision", json={"labels": None}, headers=other_site).status_code == 403
        assert httpx.put(f"{item}/decision", json={"label": "bus"}).status_code == 400
        assert httpx.get(f"{address}/items/place0-0.wav/sound.wav").status_code == 404
        assert not session.history
        page.goto(address)
        assert page.evaluate(attempts, [address, item]) == ["fulfilled"] * 4


@pytest.mark.parametrize("suffix", [".flac", ".mp3", ".aiff"])
def test_only_the_range_is_played_and_drawn(tmp_path, suffix):
    times = np.arange(16_000) / 16_000
    tones = np.concatenate([0.1 * np.sin(2 * np.pi * hz * times) for hz in (300, 2000, 5000)])
    file = write(tmp_path / f"tones{suffix}", tones, 16_000)
    rendered = playback.render(asked(str(file), 1.25, 1.75, 0.5), 16_000)
    samples, rate = soundfile.read(io.BytesIO(rendered.wav))
    assert len(samples) / rate == 0.5
    assert np.abs(np.fft.rfft(samples)).argmax() / 0.5 == 2000
    brightest_from_top = image.imread(io.BytesIO(rendered.png)).sum(axis=(1, 2)).argmax()
    height = np.log1p(2000 / 700) / np.log1p(8000 / 700)
    assert 1 - brightest_from_top / playback.BANDS == pytest.approx(height, abs=0.02)
