"""Failures that are told to the user in one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """A file, setting or option cannot be used. The message names it and the cause."""


class RunError(Exception):
    """A run failed through no fault of its input."""


@contextmanager
def blamed_on(stage: str) -> Iterator[None]:
    """Turn a fault in a stage's code into a RunError with the stage's name."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        raise RunError(f"stage {stage} failed: {error!r}") from error


@contextmanager
def file_faults(path: Path, action: str) -> Iterator[None]:
    """Turn an OSError into an InputError that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot {action}: {error.strerror}") from None
