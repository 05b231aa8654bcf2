"""An app on a port of loopback, and a browser to open it in."""

import threading
from contextlib import contextmanager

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
