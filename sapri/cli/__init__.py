"""The `sapri` command. Commands import what they need when called, so that help is quick."""

import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from pipeline.errors import InputError, RunError
from pipeline.text import printable
from sapri.cli import (
    align,
    batch,
    classify,
    example,
    inspect,
    learning,
    orders,
    play,
    recognition,
    run,
    score,
    simulate,
    status,
    tap,
)

app = typer.Typer(
    help="Finds, classifies and tracks vessels in marine radar video. An advisory aid only.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: list[Callable[..., None]] = [
    play.demo,
    run.run,
    play.replay,
    batch.batch,
    status.status,
    status.check,
    example.example,
    tap.tap,
    orders.acknowledge,
    orders.acquire,
    orders.cancel,
    inspect.inspect,
    align.align,
    score.score,
    simulate.simulate,
    recognition.train,
    recognition.evaluate,
    classify.classify,
    learning.promote,
    learning.review,
]
for command in COMMANDS:
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"sapri {version('sapri')}")
        raise typer.Exit


@app.callback()
def _before_each_command(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    from pipeline.logs import configure_logs

    configure_logs(level="warning")  # structlog would write to stdout


def main() -> None:
    try:
        app(prog_name="sapri")
    except (InputError, RunError) as error:
        print(f"sapri: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:  # such as a full disk behind stdout
        print(f"sapri: {printable(str(error))}", file=sys.stderr, flush=True)
        os._exit(1)  # an ordinary exit would fail again, flushing stdout
