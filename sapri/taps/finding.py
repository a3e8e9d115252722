"""Finds a running chain."""

from threading import Event

from pipeline.errors import InputError
from pipeline.run_directory import RunDirectory, no_chain, running

LOOK_EVERY_S = 0.02


def find_run(run_id: str | None) -> RunDirectory:
    runs = {directory.run_id: directory for directory in running()}
    if not runs:
        raise InputError(f"{no_chain()}; start one with `sapri demo` or `sapri replay --speed 1 INPUT`")
    if run_id is None and len(runs) == 1:
        return next(iter(runs.values()))
    if run_id not in runs:
        raise InputError(f"choose one of the running chains with --run: {', '.join(runs)}")
    return runs[run_id]


def await_run(stop: Event) -> None:
    while not running() and not stop.wait(LOOK_EVERY_S):
        pass
