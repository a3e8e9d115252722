"""What `train`, `evaluate` and `classify` write, to the terminal and to files."""

import sys
import tempfile
import textwrap
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from pipeline.errors import file_faults
from pipeline.files import check_replaceable, head_of, write_whole
from pipeline.text import printable
from stages.model import FORMAT

WIDTH = 80


def check_model_path(path: Path) -> None:
    _check_writable(path, "a Sapri model", _is_model)


def check_page_path(path: Path) -> None:
    _check_writable(path, "an HTML page", _is_page)


def write_page(report: dict[str, Any], path: Path) -> None:
    from sapri.evaluation.page import page

    write_html(page(report), path)


def write_html(page: str, path: Path) -> None:
    """Whole, or not at all."""
    with file_faults(path, "write"), write_whole(path) as file:
        file.write(page.encode())


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """A bar on stderr, if that is a terminal. Gives what advances it."""
    console = Console(stderr=True)
    columns = TextColumn(title), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    with bar if console.is_terminal else nullcontext():
        yield partial(bar.advance, bar.add_task(title, total=total))


def say(*lines: str, aside: bool = False) -> None:
    """Outside text is shown, never obeyed."""
    stream = sys.stderr if aside else sys.stdout
    for line in lines:
        print(
            printable(line).encode(stream.encoding, "backslashreplace").decode(stream.encoding), file=stream
        )


def print_report(report: dict[str, Any]) -> None:
    from sapri.evaluation.tables import data_sentence, headline, protocol_sentence, tables

    say(
        f"{report['data']['name']}: {data_sentence(report)}", *textwrap.wrap(protocol_sentence(report), WIDTH)
    )
    for table in tables(report):
        head, *body = aligned([table.headings, *(row for rows in table.sections for row in rows)], words=1)
        say("", table.title.upper(), head)
        for rows in table.sections:
            say("-" * cell_len(head), *body[: len(rows)])
            del body[: len(rows)]
        say(*textwrap.wrap(table.note, WIDTH))
    say("", *textwrap.wrap(headline(report), WIDTH))


def print_samples(samples: list[dict[str, Any]]) -> None:
    rows = [
        (
            s["source"],
            s["class"],
            s["best"] or "-",
            "-" if s["confidence"] is None else f"{s['confidence']:.2f}",
        )
        for s in samples
    ]
    table: list[tuple[str, ...]] = [("source", "class", "best", "confidence"), *rows]
    if samples and "length_m" in samples[0]:
        lengths = ("length_m", *(str(s["length_m"] or "-") for s in samples))
        table = [(*row, length) for row, length in zip(table, lengths, strict=True)]
    say(*aligned(table, words=3))


def aligned(rows: Sequence[Sequence[str]], words: int) -> list[str]:
    """The first columns hold words and go to the left; the rest go to the right."""
    columns = []
    for at, column in enumerate(zip(*rows, strict=True)):
        cells = list(map(printable, column))
        width = max(map(cell_len, cells))
        gaps = ((cell, " " * (width - cell_len(cell))) for cell in cells)
        columns.append([cell + gap if at < words else gap + cell for cell, gap in gaps])
    return list(map("  ".join, zip(*columns, strict=True)))


def _check_writable(path: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """Before the long work."""
    check_replaceable(path, kind, is_of_kind)
    with file_faults(path, "write"):
        tempfile.TemporaryFile(dir=path.resolve().parent).close()


def _is_model(path: Path) -> bool:
    """Of any format version."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("header.npy") as header:
            return FORMAT.encode() in header.read(4096)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError):
        return False


def _is_page(path: Path) -> bool:
    return head_of(path, 14).lower() == b"<!doctype html"
