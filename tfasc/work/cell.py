"""A progress bar in a notebook's cell. It is plain HTML that is replaced in place, so it needs no widgets."""

import html
import time

from tfasc.errors import printable

REFRESH_SECONDS = 0.5


class CellBar:
    def __init__(self) -> None:
        from IPython.display import DisplayHandle  # A notebook has it, and tfasc does not depend on it.

        self._handle = DisplayHandle()
        self._handle.display({"text/plain": ""}, raw=True)
        self._drawn_at = 0.0
        self._stage = ""

    def draw(self, text: str, share: float) -> None:
        stage = text.partition(" ")[0]
        now = time.monotonic()
        if stage == self._stage and now - self._drawn_at < REFRESH_SECONDS:
            return
        self._stage, self._drawn_at = stage, now
        bar = f'<progress value="{share:.3f}"></progress> {html.escape(printable(text))}'
        self._handle.update({"text/html": bar, "text/plain": printable(text)}, raw=True)

    def close(self) -> None:
        self._handle.update({"text/plain": ""}, raw=True)
