"""A self-contained HTML page: no script, no request, and all text escaped."""

import base64
import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from ..storage import write_text
from .formats import ReportTable

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2126; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dae0 }
p, ul, figcaption { max-width: 50rem }
figure { margin: 1.5rem 0; overflow-x: auto }
figcaption { color: #59636e; font-size: .9rem; margin-top: .4rem }
dl { display: flex; flex-wrap: wrap; gap: .6rem }
dl div { display: flex; flex-direction: column-reverse; padding: .5rem .9rem; background: #f1f4f7 }
dt { color: #59636e; font-size: .85rem }
dd { margin: 0; font-size: 1.4rem; font-weight: 600 }
img { max-width: 100% }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; text-align: right; border-bottom: 1px solid #e4e8ec }
th:first-child, td:first-child { text-align: left }
th { border-bottom: 2px solid #1c2126; vertical-align: bottom }
"""


class Page:
    """Collects blocks in order, then writes them as one file."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks = [_tag("h1", title)]

    def heading(self, text: str) -> None:
        self._blocks.append(_tag("h2", text))

    def text(self, text: str) -> None:
        self._blocks.append(_tag("p", text))

    def bullets(self, items: Iterable[str]) -> None:
        self._blocks.append(f"<ul>{_tags('li', items)}</ul>")

    def headline(self, figures: Mapping[str, str]) -> None:
        """A row of large figures, each over its name."""
        cells = (f"<div>{_tag('dt', k)}{_tag('dd', value)}</div>" for k, value in figures.items())
        self._blocks.append(f"<dl>{''.join(cells)}</dl>")

    def reading(self, lines: Sequence[str]) -> None:
        """A section on what was read, guessed and skipped, if anything was."""
        if lines:
            self.heading("What was read")
            self.bullets(lines)

    def table(self, table: ReportTable, caption: str = "") -> None:
        body = "".join(f"<tr>{_tags('td', row)}</tr>" for row in table.rows)
        head = f"<tr>{_tags('th', table.header)}</tr>"
        self._captioned(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>", caption)

    def figure(self, figure: Figure, caption: str) -> None:
        image = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(image, format="png", dpi=110)
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        self._captioned(f'<img src="{source}" alt="{escape(caption)}">', caption)

    def save(self, path: str | Path) -> None:
        head = (
            '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            f"{_tag('title', self._title)}<style>{_STYLE}</style>"
        )
        body = "\n".join(self._blocks)
        write_text(path, f'<!doctype html>\n<html lang="en">{head}\n{body}\n</html>\n')

    def _captioned(self, content: str, caption: str) -> None:
        self._blocks.append(f"<figure>{content}{_tag('figcaption', caption)}</figure>")


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _tags(name: str, texts: Iterable[object]) -> str:
    return "".join(_tag(name, text) for text in texts)
