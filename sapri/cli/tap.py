"""The command that watches a running stage."""

import json
import sys
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipeline.errors import InputError
from pipeline.text import printable

if TYPE_CHECKING:
    from pipeline.run_directory import RunDirectory


def tap(
    stage: Annotated[str, Argument(metavar="STAGE", help="Such as acquisition, features or tactical.")],
    count: Annotated[int | None, Option(min=1, metavar="N", help="End after N messages.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print each message as a line of JSON.")] = False,
    run: Annotated[str | None, Option(metavar="ID", help="Which chain, if several are running.")] = None,
) -> None:
    """Watch what a stage of a running chain puts out. It never slows the chain."""
    from pipeline.remote import Tap
    from sapri.describe import as_data, as_line

    with Tap(find_run(run), stage) as messages:
        for message in islice(messages, count):
            print(json.dumps(as_data(message)) if as_json else printable(as_line(message)), flush=True)
        if messages.missed:
            print(f"sapri: too slow to see {messages.missed} of the messages", file=sys.stderr)


def find_run(run_id: str | None) -> "RunDirectory":
    from pipeline.run_directory import no_chain, running

    runs = {directory.run_id: directory for directory in running()}
    if not runs:
        raise InputError(f"{no_chain()}; start one with `sapri demo` or `sapri replay --speed 1 INPUT`")
    if run_id is None and len(runs) == 1:
        return next(iter(runs.values()))
    if run_id not in runs:
        raise InputError(f"choose one of the running chains with --run: {', '.join(runs)}")
    return runs[run_id]
