"""What the reports share: one frame, one player, pictures inside the page, and links to audio."""

import base64
import hashlib
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from matplotlib.figure import Figure

from tfasc.audio import Excerpt
from tfasc.report import plots
from tfasc.report.tables import percent

FOLDER = Path(__file__).parent


def picture(figure: Figure, form: str = "svg") -> str:
    kind = {"svg": "svg+xml", "jpg": "jpeg"}[form]
    return f"data:image/{kind};base64,{base64.b64encode(plots.render(figure, form)).decode()}"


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
    script = (FOLDER / "page.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["percent"] = percent
    return environment.get_template(template).render(
        title=title,
        written_in=f"{folder.as_uri()}/",
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )
