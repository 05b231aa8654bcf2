"""An app on a port of loopback, and a browser to open it in."""

import shutil
import threading
from contextlib import contextmanager

import pytest

from tfasc.web import hosting


@contextmanager
def hosted(app, names=()):
    """The app's address. It runs in a thread of this process, behind the guards that users have."""
    with hosting.listen() as listener:
        server = hosting.server(app, listener, names)
        thread = threading.Thread(target=server.run, args=([listener],))
        address = hosting.address(listener)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium(*flags):
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=flags) as browser:
        yield browser
