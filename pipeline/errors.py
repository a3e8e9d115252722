"""Failures that are told to the user in one line."""


class InputError(Exception):
    """A file, setting or option cannot be used. The message names it and the cause."""


class RunError(Exception):
    """A run failed through no fault of its input."""
