import io
import re
import threading

import av
import numpy as np
import pytest
from playwright.sync_api import expect

import tfasc
from tests.browsers import LAPTOP, PHONE, chromium, firefox
from tests.inference.small_models import EVENTS, SCENES, hums_and_whistles, wav_bytes
from tests.support import RATE
from tests.web.served import served
from tfasc.web.batching import Batcher

pytestmark = pytest.mark.slow
expect.set_options(timeout=120_000)
DROP = """bytes => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "<b>walk.wav"));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    spoken = tmp_path_factory.mktemp("microphone") / "spoken.wav"
    spoken.write_bytes(wav_bytes(hums_and_whistles(4, 48_000), 48_000))
    fakes = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    with chromium(*fakes, f"--use-file-for-fake-audio-capture={spoken}") as browser:
        yield browser


@pytest.fixture(scope="module")
def scenes():
    with served(SCENES) as client:
        yield client


@pytest.fixture(scope="module")
def events():
    with served(EVENTS) as client:
        yield client


@pytest.fixture
def opened(browser):
    """Opens a server's page. The test fails if the page fetches from elsewhere, or something goes wrong in it."""
    page, faults = browser.new_page(viewport=LAPTOP), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))

    def open_page(client):
        own = (str(client.base_url), "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(str(client.base_url))
        return page

    yield open_page
    page.close()
    assert not faults


def choose(page, content, name="a.wav"):
    page.set_input_files("#file", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def listed(page):
    return [row.locator("td").all_inner_texts() for row in page.locator("#spans tbody tr").all()]


def played_range(page):
    """From and to where the player has played, once it has stopped."""
    page.wait_for_function("audio => audio.played.length && audio.paused", arg=page.query_selector("audio"))
    return page.locator("audio").evaluate("audio => [audio.played.start(0), audio.played.end(0)]")


def test_a_dropped_file_shows_its_answer_and_lists_its_spans_and_a_bad_one_its_reason(opened, events):
    content = wav_bytes(hums_and_whistles(3))
    spans = tfasc.load(EVENTS).timeline(content)
    page = opened(events)
    page.evaluate(DROP, list(content))
    expect(page.locator("#label")).to_have_text(re.compile("^(hum, whistle|whistle, hum)$"))
    expect(page.locator("#timeline .span")).to_have_count(len(spans))
    assert [row[:3] for row in listed(page)] == [[s.label, f"0:{s.start:04.1f}", f"0:{s.end:04.1f}"] for s in spans]
    expect(page.locator("#status")).to_have_text("<b>walk.wav, 0:03.0")
    expect(page.locator("#warnings")).to_be_empty()
    page.evaluate(DROP, list(wav_bytes(hums_and_whistles(0.11))))
    expect(page.locator("#warnings")).to_contain_text("under half as long")
    choose(page, b"words")
    expect(page.get_by_role("alert")).to_contain_text("cannot be decoded")
    expect(page.locator("#result")).to_be_hidden()


@pytest.mark.parametrize("way", ["timeline", "list", "keyboard"])
def test_a_span_plays_from_its_start_to_its_end(opened, events, way):
    content = wav_bytes(hums_and_whistles(4))
    second_hum = [span for span in tfasc.load(EVENTS).timeline(content) if span.label == "hum"][1]
    page = opened(events)
    choose(page, content)
    if way == "keyboard":
        expect(page.locator("#result")).to_be_visible()
        page.focus("#listen")
        for key in ("Tab", "ArrowRight", "Enter"):
            page.keyboard.press(key)
    else:
        page.locator("#timeline" if way == "timeline" else "#spans").get_by_role("button", name="hum").nth(1).click()
    start, end = played_range(page)
    assert start == pytest.approx(second_hum.start, abs=0.01)
    assert second_hum.end <= end < 4


def test_unknown_has_no_bar_and_a_short_clip_is_told_its_length(opened, scenes):
    clicks = np.float32(np.arange(2 * RATE) % 200 == 0) / 2
    page = opened(scenes)
    choose(page, wav_bytes(clicks))
    expect(page.locator("#note")).to_contain_text("unlike the audio")
    assert (page.inner_text("#label"), page.inner_text("#bars")) == ("unknown", "")
    choose(page, wav_bytes(clicks[: RATE // 5]))
    expect(page.locator("#note")).to_contain_text("It is only 0.2 s long, and the model hears 0.5 s at a time.")
    assert "unlike" not in page.inner_text("#result")


def answer_with(page, answer, spans, **metadata):
    """For what the small models cannot give: they have only two classes."""
    timeline = [dict(zip(("start", "end", "label"), span), confidence=0.9, known=True) for span in spans]
    page.route("**/metadata", lambda route: route.fulfill(json={**route.fetch().json(), **metadata}))
    page.route("**/predict", lambda route: route.fulfill(json={"known": True, **answer}))
    headers = {"X-Audio-Seconds": str(spans[-1][1])}
    page.route("**/timeline", lambda route: route.fulfill(json={"timeline": timeline}, headers=headers))
    choose(page, wav_bytes(hums_and_whistles(1)))


@pytest.mark.parametrize(
    ("bus_seconds", "headline", "shares"),
    [(30, "home, bus, park", ["50%", "30%", "20%"]), (70, "mostly bus", ["70%", "20%", "10%"])],
)
def test_a_walk_is_headed_by_all_its_scenes_unless_one_holds_most_of_it(opened, scenes, bus_seconds, headline, shares):
    page = opened(scenes)
    answer = {"label": "bus", "probabilities": {"bus": 0.4, "park": 0.3, "home": 0.3}}
    answer_with(page, answer, [(0, bus_seconds, "bus"), (bus_seconds, 80, "home"), (80, 100, "park")])
    expect(page.locator("#label")).to_have_text(headline)
    assert page.locator("#bars .figure").all_inner_texts() == shares


def test_every_class_that_is_heard_has_a_bar_and_a_phone_shows_it_all(opened, events):
    heard = [f"a_rather_long_name_of_class_{number}" for number in range(7)]
    probabilities = {**dict.fromkeys(heard, 0.6), "unheard": 0.9}
    page = opened(events)
    page.set_viewport_size(PHONE)
    spans = [(number, number + 1, name) for number, name in enumerate(heard)]
    answer = {"labels": heard, "probabilities": probabilities}
    answer_with(page, answer, spans, thresholds={**dict.fromkeys(heard, 0.5), "unheard": 1})
    expect(page.locator("#label")).to_have_text(", ".join(heard))
    assert page.locator("#bars .name").all_inner_texts() == heard
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator("#listed").evaluate("list => list.scrollWidth == list.clientWidth")


def test_a_classifier_of_clips_answers_a_file_and_says_why_it_has_no_timeline(opened, scenes, monkeypatch):
    content = wav_bytes(hums_and_whistles(1))
    monkeypatch.setattr(scenes.versions.current.model, "_refuses_timelines", True)
    page = opened(scenes)
    choose(page, content)
    expect(page.locator("#no-timeline")).to_contain_text("trained on isolated clips")
    expect(page.locator("#label")).to_have_text(tfasc.load(SCENES).predict(content).label)
    expect(page.locator("audio")).to_be_visible()


def test_a_folder_and_an_empty_file_are_called_what_they_are(opened, scenes, tmp_path):
    page = opened(scenes)
    protocol = page.context.new_cdp_session(page)
    dragged = {"x": 100, "y": 100, "data": {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}}
    for kind in ("dragEnter", "dragOver", "drop"):
        protocol.send("Input.dispatchDragEvent", {"type": kind, **dragged})
    expect(page.get_by_role("alert")).to_contain_text("This is a folder.")
    choose(page, b"")
    expect(page.get_by_role("alert")).to_have_text("This file is empty.")


def alac_bytes(samples):
    file = io.BytesIO()
    with av.open(file, "w", format="ipod") as container:
        stream = container.add_stream("alac", rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


@pytest.mark.parametrize("encoded", [alac_bytes, lambda samples: wav_bytes(samples, form="AIFF")], ids=["alac", "aiff"])
def test_a_format_that_only_the_server_reads_is_answered_and_says_why_it_has_no_player(opened, events, encoded):
    page = opened(events)
    choose(page, encoded(hums_and_whistles(2)), "sound")
    expect(page.locator("#player")).to_contain_text("This browser cannot play the file's format")
    expect(page.locator("#label")).to_contain_text("whistle")
    assert (page.locator("audio").is_visible(), page.locator("#spans button").count()) == (False, 0)


def test_the_microphone_is_answered_while_it_listens_in_joined_spans(opened, events):
    page = opened(events)
    page.get_by_text("Use the microphone").click()
    expect(page.locator("#timeline .name")).to_have_text(["hum", "whistle"])
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#status")).to_contain_text("The microphone, ")
    expect(page.get_by_role("alert")).to_be_hidden()
    hums = [row for row in listed(page) if row[0] == "hum"]
    assert hums
    assert not {start for _, start, _, _ in hums} & {end for _, _, end, _ in hums}


@pytest.mark.parametrize("server", ["scenes", "events"])
def test_a_stalled_server_shows_as_no_answer_until_it_catches_up(opened, server, request, monkeypatch):
    is_running, answer = threading.Event(), Batcher.__call__
    is_running.set()
    monkeypatch.setattr(Batcher, "__call__", lambda *arguments: is_running.wait() and answer(*arguments))
    page = opened(request.getfixturevalue(server))
    page.get_by_text("Use the microphone").click()
    expect(page.locator("#timeline .span").first).to_be_visible()
    is_running.clear()
    try:
        expect(page.locator("#label")).to_have_text("no answer")
    finally:
        is_running.set()
    expect(page.locator("#label")).not_to_have_text("no answer")
    is_running.clear()
    try:
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("alert")).to_contain_text("did not answer the last of the audio")
    finally:
        is_running.set()


def test_firefox_classifies_a_file_plays_a_span_and_listens(events, tmp_path):
    (tmp_path / "walk.wav").write_bytes(wav_bytes(hums_and_whistles(3)))
    with firefox(str(events.base_url)) as page:
        page.find("#file").send_keys(str(tmp_path / "walk.wav"))
        page.wait_for_text("#label", "whistle")
        page.find("#timeline button[title^=whistle]").click()
        page.wait_for("(audio => audio.paused && audio.currentTime > 1.5)(document.querySelector('audio'))")
        page.find("#listen").click()
        page.wait_for_text("#status", "Listening: ")
        page.find("#timeline .axis")
        page.find("#listen").click()
        page.wait_for_text("#status", "The microphone, ")
        assert not page.find("#error").is_displayed()
