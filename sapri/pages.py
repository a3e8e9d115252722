"""What the HTML reports have in common. Each is one page that needs no other file."""

from html import escape
from importlib.resources import files

from pipeline.text import printable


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
