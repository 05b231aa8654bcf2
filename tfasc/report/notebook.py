"""Results that a notebook shows as tables, and that stay plain text or a plain dict everywhere else."""

import html
from collections.abc import Callable, Sequence
from typing import Any, Self

from tfasc.errors import printable
from tfasc.report.tables import Table

# Jupyter and Colab would otherwise read the text between two dollar signs as a formula.
NO_FORMULAS = "tex2jax_ignore mathjax_ignore"


def _text(text: str) -> str:
    return html.escape(printable(text))


def _row(cells: list[str], tag: str) -> str:
    sides = ["left"] + ["right"] * (len(cells) - 1)
    tagged = [f'<{tag} style="text-align: {side}">{_text(cell)}</{tag}>' for cell, side in zip(cells, sides)]
    return f"<tr>{''.join(tagged)}</tr>"


def _table(table: Table) -> str:
    header, *rows = table
    body = "\n".join(_row(row, "td") for row in rows)
    return f"<table>\n<thead>{_row(header, 'th')}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"


def paragraph(line: str) -> str:
    return f'<p class="{NO_FORMULAS}">{_text(line)}</p>'


class Page(str):
    """Text for a terminal, which keeps what it was made from: the lines that lead, the tables, and the last lines."""

    lead: Sequence[str]
    tables: Sequence[Table]
    lines: Sequence[str]

    def __new__(
        cls, text: str, tables: Sequence[Table] = (), lines: Sequence[str] = (), lead: Sequence[str] = ()
    ) -> Self:
        page = super().__new__(cls, text)
        page.lead = lead
        page.tables = tables
        page.lines = lines
        return page

    def _repr_html_(self) -> str:
        parts = [*map(paragraph, self.lead), *map(_table, self.tables), *map(paragraph, self.lines)]
        return "\n".join([f'<div class="{NO_FORMULAS}">', *parts, "</div>"])


class Scores(dict[str, Any]):
    """A dict that shows as the page that `describe` makes of it."""

    def __init__(self, scores: dict[str, Any], describe: Callable[[dict[str, Any]], Page]) -> None:
        super().__init__(scores)
        self._describe = describe

    def _repr_html_(self) -> str:
        return self._describe(self)._repr_html_()
