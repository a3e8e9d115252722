"""Log lines, on stderr: stdout is for results."""

import logging
import os
import sys
from collections.abc import Callable
from types import SimpleNamespace

import structlog
from structlog.typing import EventDict

from pipeline.text import printable

_PRIORITIES = {"debug": "<7>", "info": "<6>", "warning": "<4>", "error": "<3>", "critical": "<2>"}
_writers: list[Callable[[str], None]] = []


def write_log_line(line: str) -> None:
    # Looked up each time, since a progress bar replaces sys.stderr to keep its own place.
    print(line, file=sys.stderr, flush=True)


def explain_wait(text: str) -> None:
    """For a person at the terminal, whatever the level of logging. A library's caller is told nothing."""
    for write in _writers:
        write(text)


def configure_logs(write: Callable[[str], None] = write_log_line, *, level: str = "info") -> None:
    _writers[:] = [write]
    logger = SimpleNamespace(debug=write, info=write, warning=write, error=write, critical=write)
    structlog.configure(
        processors=[structlog.contextvars.merge_contextvars, structlog.processors.format_exc_info, _render],
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[level.upper()]),
        logger_factory=lambda *_: logger,
    )


def is_journal(descriptor: int) -> bool:
    # The variable is inherited, so it counts only if it names this very stream.
    stream = os.fstat(descriptor)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def _render(_: object, level: str, event: EventDict) -> str:
    trace = event.pop("exception", "")
    words = [f"{level}:", str(event.pop("event")), *(f"{key}={value}" for key, value in event.items())]
    priority = _PRIORITIES[level] if is_journal(2) else ""
    return f"{priority}{printable(' '.join(words))}\n{trace}".rstrip()
