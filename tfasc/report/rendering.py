"""What the reports share: one frame, with its style and script inside it, and links to audio. No matplotlib."""

import base64
import hashlib
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from tfasc.audio import Excerpt

FOLDER = Path(__file__).parent
SHARED = FOLDER.parent / "web" / "shared"
STYLES = [SHARED / "style.css", FOLDER / "page.css"]
SCRIPTS = [SHARED / "text.js", SHARED / "player.js", SHARED / "timeline.js", FOLDER / "page.js"]


def _joined(files: list[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def link(excerpt: Excerpt, run: Path) -> str:
    """From the run's folder, with the range as a media fragment."""
    path, start, end, *_ = excerpt
    if path.anchor == run.anchor:
        address = quote(os.fsencode(Path(os.path.relpath(path, run)).as_posix()))
    else:
        address = path.as_uri()
    if end is not None:
        return f"{address}#t={start:.3f},{end:.3f}"
    return f"{address}#t={start:.3f}" if start else address


def html(template: str, title: str, folder: Path, **values: Any) -> str:
    """A page that will be written in `folder`."""
    script = re.sub(r"^import .*\n", "", _joined(SCRIPTS), flags=re.MULTILINE)  # They become one module.
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return environment.get_template(template).render(
        title=title,
        written_in=f"{folder.as_uri()}/",
        style=_joined(STYLES),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )
