"""Real browsers, as Debian packages them: Chromium through Playwright, and Firefox through Marionette.

Playwright drives only its own build of Firefox.
"""

import shutil
import tempfile
from contextlib import contextmanager

import pytest

LAPTOP, PHONE = {"width": 1366, "height": 650}, {"width": 390, "height": 750}
PATIENCE_SECONDS = 120
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,  # Pages are opened by address, so Firefox can reach nothing else.
    "media.autoplay.default": 0,
    "media.cubeb.force_mock_context": True,  # Without a sound card, playing is an error.
    "media.navigator.streams.fake": True,  # A microphone that plays a tone.
    "media.navigator.permission.disabled": True,
}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on the PATH")


@contextmanager
def chromium(*flags):
    """Playwright's Browser."""
    from playwright.sync_api import sync_playwright

    program = _program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=flags) as browser:
        yield browser


class FirefoxPage:
    """Elements are named by CSS selectors, and are waited for."""

    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        """Marionette's element, with `click()`, `send_keys(text)` and `text`. A file input takes a path as its keys."""
        return self.driver.find_element("css selector", selector)

    def press(self, *keys):
        """Each is a character, or a name in Marionette's `Keys`, such as ENTER."""
        from marionette_driver.keys import Keys

        typing = self.driver.actions.sequence("key", "keyboard")
        typing.send_keys([getattr(Keys, key, key) for key in keys]).perform()

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def wait_for(self, expression):
        """Until the JavaScript is true."""
        from marionette_driver import Wait

        return Wait(self.driver, PATIENCE_SECONDS).until(lambda _: self.evaluate(expression), message=expression)

    def wait_for_text(self, selector, text):
        self.wait_for(f"document.querySelector({selector!r})?.innerText.includes({text!r})")


@contextmanager
def firefox(address):
    """A FirefoxPage that shows the address."""
    from marionette_driver.marionette import Marionette

    program = _program("firefox-esr", "firefox")
    with tempfile.TemporaryDirectory() as workspace:
        # Marionette deletes a file that is named as its log, so it is given a folder.
        driver = Marionette(
            bin=program, port=0, headless=True, prefs=FIREFOX_PREFERENCES, workspace=workspace, gecko_log=workspace
        )
        try:
            driver.start_session({"strictFileInteractability": False})
            driver.timeout.implicit = PATIENCE_SECONDS
            driver.set_window_rect(**LAPTOP)
            driver.navigate(address)
            yield FirefoxPage(driver)
        finally:
            profile = driver.instance.profile
            driver.cleanup()
            profile.cleanup()
