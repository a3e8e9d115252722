"""The commands that a watchkeeper gives to a running chain."""

import time
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from pipeline.errors import InputError, RunError
from sapri.cli.options import RunId
from sapri.taps.finding import find_run
from stages.units import NAUTICAL_MILE_M

if TYPE_CHECKING:
    from pipeline.messages import Message

PATIENCE_S = 10.0
POLL_S = 0.005


def acknowledge(
    key: Annotated[str, Argument(metavar="KEY", help="As the list of alarms shows it, such as cpa.17.")],
    run: RunId = None,
) -> None:
    """Acknowledge one alarm of a running chain."""
    from stages.messages import Alarm

    changes = [each for each in _order(run, "acknowledge", key=key) if isinstance(each, Alarm)]
    if not any(each.key == key and each.state == "acknowledged" for each in changes):
        raise InputError(f"no alarm with the key {key!r} is waiting to be acknowledged")
    print(f"Acknowledged {key}.")


def acquire(
    range_nm: Annotated[float, Argument(metavar="RANGE_NM")],
    bearing: Annotated[float, Argument(metavar="BEARING", help="True; from the bow if there is no heading.")],
    run: RunId = None,
) -> None:
    """Track the echo at this range and bearing."""
    if not (0 < range_nm <= 100 and 0 <= bearing <= 360):
        raise InputError("give a range above 0 and up to 100 NM, and a bearing from 0 to 360")
    _order(run, "acquire", range_m=range_nm * NAUTICAL_MILE_M, bearing_deg=bearing % 360)
    print(f"Looking for an echo at {range_nm:g} NM, bearing {bearing:g}.")


def cancel(
    number: Annotated[int, Argument(metavar="ID", min=1, max=2**53, help="The target's id.")],
    run: RunId = None,
) -> None:
    """Stop tracking one target."""
    _order(run, "cancel", id=number)
    print(f"Told the tracker to drop target {number}.")


def _order(run_id: str | None, name: str, **arguments: Any) -> "list[Message]":
    """Send a command, and return what leaves the chain until the command itself does."""
    import stages.messages  # noqa: F401  (the tap can decode only the kinds that are loaded)
    from pipeline.messages import Command
    from pipeline.remote import Tap, send_command

    directory, command = find_run(run_id), Command(name, arguments)
    seen: list[Message] = []
    give_up_s = time.monotonic() + PATIENCE_S
    with Tap(directory, "tactical") as tap:
        while time.monotonic() < give_up_s and directory.is_running():
            for message in tap.waiting():
                if not seen:  # only a first message shows that the tap is open
                    send_command(directory, command)
                elif isinstance(message, Command) and vars(message) == vars(command):
                    return seen
                seen.append(message)
            time.sleep(POLL_S)
    outcome = "did not confirm" if seen else "is not moving, so it was not sent"
    raise RunError(f"the chain {outcome} the command {name}")
