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
from tests.browsers import LAPTOP, PHONE, chromium, firefox
from tests.review.reviews import marks_in, opened, truly_in, walk, write
from tests.web.hosted import hosted
from tfasc.recordings import TaskKind
from tfasc.review import playback, scanning
from tfasc.review.items import asked
from tfasc.web.review import application

SMALL = {"width": 800, "height": 600}
MORE_CLASSES = ["frying-pan", "stove-fan", *(f"other-{number}" for number in range(12))]  # With the corpus's, 20.

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium("--autoplay-policy=no-user-gesture-required") as launched:
        yield launched


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page(viewport=LAPTOP) as opened_page:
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
        expect(page.locator("#player audio")).to_have_js_property("duration", 1)
        expect(page.locator("#timeline img")).to_have_js_property("naturalHeight", playback.BANDS)
        press(page, "1", "d", "Enter", "d", "u")
        decided = [f"{first['labels'][0]} → {first['predicted'][0]}", "✕ dropped", f"✓ {third['labels'][0]}"]
        before = listed(page, 10)
        assert before[:3] == decided
        page.reload()
        expect(page.locator("#tab-suspect")).to_contain_text("3 of 54")
        assert listed(page, 10) == before
    press(page, "d")
    expect(page.locator("#problem")).to_contain_text("Not saved")
    expect(page.locator("#saving")).to_have_text("Not saved")
    assert page.locator("#list li span").all_text_contents()[:10] == before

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
        page.route("**/decision?*", lambda route: held.append(route))
        press(page, "l")
        page.keyboard.type("<b>wren")
        press(page, "Enter", "6", "2")
        expect(page.locator("#tab-proposal")).to_contain_text("3 of 1000")
        assert not session.history
        page.unroute("**/decision?*")
        assert listed(page, 3) == ["✓ added as <b>wren"] * 2 + ["✓ added as high-quick"]
        assert [decision.item for decision in session.history] == session.proposals[:3]


@pytest.mark.slow
def test_with_several_labels_a_chosen_set_is_kept_on_moving_on_and_enter_saves_it(run, page):
    with opened(run) as session:
        session.source.task = TaskKind.MULTI_LABEL
        item = session.suspects[0]
        with hosted(application(session)) as address:
            page.goto(address)
            expect(page.locator("#label")).to_have_text(item.labels[0])
            press(page, "1", "ArrowDown")
            expect(page.locator("#saving")).to_have_text("1 not saved")
            press(page, "ArrowUp", "Enter")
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


@contextmanager
def shown(page, run, pool=None, detected=None, more_classes=()):
    with opened(run, pool, detected) as session, hosted(application(session)) as address:
        session.source.classes += more_classes
        page.goto(f"{address}/#proposal" if pool else address)
        wait_for_sound(page)
        yield session


def wait_for_sound(page):
    expect(page.locator("#timeline img[src^='blob:']")).to_be_visible()


def choice(page, name):
    return page.locator(f"#choices [title='{name}']")


def click_where_it_is(page, target, **options):
    """As a hand does: nothing is scrolled into view first."""
    expect(target).to_be_in_viewport(ratio=0.99)
    box = target.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, **options)


def drag(page, target, start_share, end_share):
    box = target.bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + start_share * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + end_share * box["width"], middle, steps=3)
    page.mouse.up()


def go_to(page, text):
    page.locator("#list li", has_text=text).first.click()
    wait_for_sound(page)


@pytest.mark.slow
def test_by_mouse_a_wrong_mark_is_replaced_its_edge_is_dragged_and_an_event_is_drawn(events_run, page):
    with shown(page, events_run) as session:
        go_to(page, "0.wav 0:24.3")
        expect(page.locator("#timeline .axis span")).to_have_text(["0:19.3", "0:24.7", "0:30.0"])
        expect(page.locator("#timeline .marked")).to_have_text(["dog", "dog"])
        choice(page, "cry").click()
        edge = page.locator("#timeline .edge.end")
        second = page.locator("#timeline .picture").bounding_box()["width"] / 10.7 / edge.bounding_box()["width"]
        drag(page, edge, 0.5, 0.5 - second)
        drag(page, page.locator("#timeline .picture"), 3 / 10.7, 4 / 10.7)
        choice(page, "dog").click()
        page.click("#accept")
        listed(page, 1)
        session.write_manifest()
        *_, kept, drawn, replaced = marks_in(session.folder.manifest, "0.wav")
        assert kept == (19.5, 21.5, "dog")
        assert drawn == (pytest.approx(22.3, abs=0.05), pytest.approx(23.3, abs=0.05), "dog")
        assert replaced == (24.3, pytest.approx(27.2, abs=0.1), "cry")
        go_to(page, "0.wav 0:19.5")
        expect(page.locator("#timeline .marked")).to_have_count(3)


@pytest.mark.slow
def test_keys_change_marks_and_no_event_is_entered_twice(events_run, page):
    with shown(page, events_run) as session:
        go_to(page, "1.wav 0:2")
        expect(page.locator("#timeline .name")).to_contain_text(["dog", "(heard)"])
        press(page, "m")
        go_to(page, "0.wav 0:24.3")
        press(page, "a")
        expect(page.locator("#timeline .marked")).to_have_count(3)
        press(page, "x")
        drag(page, page.locator("#timeline .picture"), 6 / 10.7, 7 / 10.7)
        press(page, "1", "e", "e", "1")
        press(page, "Tab", "Tab", "Tab")
        expect(page.locator("#timeline .edge.start")).to_be_focused()
        press(page, "ArrowLeft", "Enter")
        listed(page, 1)
        session.write_manifest()
        assert marks_in(session.folder.manifest, "0.wav")[2:] == [(19.5, 21.5, "dog"), (24.2, 28.2, "cry")]
        assert marks_in(session.folder.manifest, "1.wav")[-1] == (
            pytest.approx(24.3, abs=1),
            pytest.approx(28.2, abs=1),
            "cry",
        )


@pytest.mark.slow
@pytest.mark.parametrize("size", [LAPTOP, SMALL, PHONE], ids=["laptop", "small", "phone"])
def test_a_mouse_reaches_20_classes_and_the_buttons_stay_in_view_and_in_place(run, page, size):
    page.set_viewport_size(size)
    with shown(page, run, more_classes=MORE_CLASSES) as session:

        def places():
            return [button.bounding_box() for button in page.locator("#actions button").all()]

        first_places = places()
        for name in session.source.classes:
            choice(page, name).click()
            assert places() == first_places
        expect(page.locator("#notes")).to_contain_text(f"All of the class {MORE_CLASSES[-1]} ")
        page.click("#typed")
        page.keyboard.type("wren")
        page.click("#matches button")
        expect(page.locator("#notes li").first).to_contain_text("All of the class wren is from one file")
        for part in ("#notes li", "#command", "#accept", "#agree", "#drop", "#undo"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=0.95)
        assert places() == first_places
        assert [decision.labels for decision in session.history] == [(name,) for name in session.classes]
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]


@pytest.mark.slow
def test_a_double_click_or_a_held_key_decides_one_item(run, page):
    with shown(page, run) as session:
        click_where_it_is(page, page.locator("#drop"), click_count=2)
        click_where_it_is(page, choice(page, "low-slow"), click_count=2)
        page.focus("#drop")
        press(page, "Space")
        for _ in range(4):
            page.keyboard.down("Enter")
        page.keyboard.up("Enter")
        press(page, "Space", "Space")
        listed(page, 1)
        assert [decision.labels for decision in session.history] == [None, ("low-slow",), None]


@pytest.mark.slow
def test_enter_in_the_class_box_takes_what_was_typed(run, page):
    with shown(page, run, more_classes=MORE_CLASSES) as session:
        press(page, "l", "Enter", *"fan")
        expect(page.locator("#matches button")).to_have_text(["New class: fan", "stove-fan"])
        press(page, "Enter", "l", *"Frying pan", "Enter", "l", *"stove", "ArrowDown", "Enter")
        listed(page, 1)
        assert [decision.labels for decision in session.history] == [("fan",), ("frying-pan",), ("stove-fan",)]


@pytest.mark.slow
def test_a_second_tab_overwrites_nothing_unseen(run, page, browser):
    with shown(page, run) as session, browser.new_page() as other:
        other.goto(page.url)
        wait_for_sound(other)
        press(page, "d")
        listed(page, 1)
        press(other, "Enter")
        expect(other.locator("#problem")).to_contain_text("Not saved. Another tab")
        expect(other.locator("#outcome")).to_have_text("✕ dropped")
        assert [decision.labels for decision in session.history] == [None]
        press(other, "Enter")
        assert listed(other, 1) == [f"✓ {session.suspects[0].labels[0]}"]


@pytest.mark.slow
def test_an_addition_whose_file_is_gone_is_not_counted(run, page, tmp_path):
    file = walk(tmp_path / "pool/monday.wav", 0)
    with shown(page, run, file.parent) as session:
        press(page, "Enter")
        expect(page.locator("#rows")).to_have_text("The manifest has 55 rows.")
        file.unlink()
        page.reload()
        expect(page.locator("#list li").first).to_contain_text("not applied")
        expect(page.locator("#tab-proposal")).to_contain_text("0 of 8")
        page.locator("#list li").last.click()
        expect(page.locator("#player .error")).to_contain_text("monday.wav")
        assert session.tally() == {"not applied": 1}


@pytest.mark.slow
def test_detections_take_one_key_each_and_the_page_offers_a_threshold(detector, field, page):
    with shown(page, detector, detected=field / "found") as session:
        expect(page.locator("#by-class")).to_contain_text("Answer 5 more")
        expected = []
        for item in session.detections:
            expected.append(tuple(truly_in(item)))
            keys = {item.labels: "y", (): "n"}
            press(page, keys.get(expected[-1]) or str(session.classes.index(*expected[-1]) + 1))
        listed(page, 1)
        assert [decision.labels for decision in session.history] == expected
        expect(page.locator("#by-class td:nth-child(4)")).to_have_text(["8", "8"])
        page.select_option("#wanted", "80")
        expect(page.locator("#thresholds")).to_contain_text("--threshold cry=")
        expect(page.locator("#command")).to_contain_text("review/manifest.csv")


@pytest.mark.slow
def test_firefox_checks_a_detection_and_replaces_a_mark(events_run, field):
    with (
        opened(events_run, detected=field / "found") as session,
        hosted(application(session)) as address,
        firefox(address) as page,
    ):
        page.wait_for("document.querySelector('#player audio')?.duration > 1")
        page.press("y", "n", "t")
        page.wait_for("document.querySelector('#timeline img[src^=blob]') && location.hash === '#suspect'")
        place = next(number for number, item in enumerate(session.suspects, 1) if item.recording.start == 24.3)
        page.find(f"#list li:nth-child({place})").click()
        page.find("#choices [title=cry]").click()
        page.press("ENTER")
        page.wait_for_text("#saving", "Saved")
        assert session.tally() == {"real": 1, "false": 1, "relabelled": 1}
        assert marks_in(session.folder.manifest, "tracks/0.wav")[-1] == (24.3, 28.2, "cry")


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
