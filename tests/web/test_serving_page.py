import pytest
from playwright.sync_api import expect

import tfasc
from tests.inference.small_models import EVENTS, hums_and_whistles, wav_bytes
from tests.web.hosted import chromium
from tests.web.served import served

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


def open_page(browser, client):
    """The page, and a list of what it fetches from elsewhere and of what goes wrong in it."""
    page, faults = browser.new_page(), []
    own = (str(client.base_url), "blob:", "data:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.goto(str(client.base_url))
    return page, faults


def test_a_dropped_file_shows_its_answer_and_its_timeline_and_a_bad_one_its_reason(browser):
    content, model = wav_bytes(hums_and_whistles(3)), tfasc.load(EVENTS)
    with served(EVENTS) as client:
        page, faults = open_page(browser, client)
        page.evaluate(DROP, list(content))
        expect(page.locator("#label")).to_have_text("hum, whistle")
        expect(page.locator("#timeline i")).to_have_count(len(model.timeline(content)))
        expect(page.locator("#status")).to_have_text("<b>walk.wav, 0:03.0")
        expect(page.locator("#warnings")).to_be_empty()
        page.evaluate(DROP, list(wav_bytes(hums_and_whistles(0.11))))
        expect(page.locator("#warnings")).to_contain_text("under half as long")
        page.set_input_files("#file", {"name": "a.wav", "mimeType": "audio/wav", "buffer": b"words"})
        expect(page.get_by_role("alert")).to_contain_text("cannot be decoded")
        expect(page.locator("#result")).to_be_hidden()
    assert not faults


def test_the_microphone_is_answered_while_it_listens(browser):
    with served(EVENTS) as client:
        page, faults = open_page(browser, client)
        page.get_by_text("Use the microphone").click()
        expect(page.locator("#timeline .name")).to_have_text(["hum", "whistle"])
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#status")).to_contain_text("The microphone, ")
        expect(page.get_by_role("alert")).to_be_hidden()
    assert not faults
