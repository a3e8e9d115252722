"""Follows the guard zones through a run, so that a replay can begin anywhere with the right ones."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from pipeline.messages import Command, Message
from sapri.recording.description import Description, public
from stages.tactical.alarms.settings import MOST_ZONES, Zone


class KeptZones(Message):
    """A message, so that a restarted recorder can inherit it."""

    by_name: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, description: Description | None) -> "KeptZones":
        with suppress(LookupError, TypeError):
            if description:
                return cls({zone["name"]: zone for zone in description.settings["alarms"]["zones"]})
        return cls({})

    def put_in(self, description: Description) -> Description:
        alarms = description.settings["alarms"] | {"zones": list(self.by_name.values())}
        return replace(description, settings=description.settings | {"alarms": alarms})

    def after(self, message: Message) -> "KeptZones":
        """A command that the alarms refuse changes nothing."""
        match message:
            case Command(name="remove_zone", arguments={"name": str(name)}):
                return KeptZones({key: zone for key, zone in self.by_name.items() if key != name})
            case Command(name="zone"):
                with suppress(TypeError, ValueError):
                    zone = Zone(**message.arguments)
                    if len(zones := self.by_name | {zone.name: public(asdict(zone))}) <= MOST_ZONES:
                        return KeptZones(zones)
        return self

    def commands_to(self, wanted: "KeptZones") -> Iterator[Command]:
        for name in self.by_name:
            if name not in wanted.by_name:
                yield Command("remove_zone", {"name": name})
        for name, zone in wanted.by_name.items():
            if zone != self.by_name.get(name):
                yield Command("zone", zone)
