"""What the HTML reports have in common. Each is one page that needs no other file."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from pipeline.text import printable

UNFOLDED_ROWS = 15


def as_html(text: str) -> str:
    return escape(printable(text))


def document(title: str, body: str, *styled_by: str) -> str:
    """The title and body are HTML. Each subpackage that it is `styled_by` has a page.css."""
    style = "".join(files("sapri").joinpath(name, "page.css").read_text("utf-8") for name in styled_by)
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><style>{style}</style></head>
<body>{body}</body></html>
"""


def section(title: str, note: str, body: str) -> str:
    return f'<section><h2>{title}</h2><p class="note">{note}</p>{body or "<p>None.</p>"}</section>\n'


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> str:
    """The cells are HTML. The first few columns hold `words`, and the others figures."""

    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(
            f"<{tag}{' class=words' * (n < words)}>{c}</{tag}>" for n, c in enumerate(cells)
        )

    def whole(lines: list[str]) -> str:
        return f'<table class="figures"><thead>{line(headings, "th")}<tbody>{"".join(lines)}</table>'

    lines = [line(row, "td") for row in rows]
    first, rest = lines[:UNFOLDED_ROWS], lines[UNFOLDED_ROWS:]
    more = f"<details><summary>{len(rest):,} more</summary>{whole(rest)}</details>" if rest else ""
    return whole(first) + more if first else ""
