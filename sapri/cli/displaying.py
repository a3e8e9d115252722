"""Sets up the browser display for a command that runs the chain."""

from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.errors import InputError
from pipeline.graph import Graph
from sapri.config import Config
from sapri.display.brief import Brief
from sapri.display.host import DisplayHost
from sapri.zone_store import ZoneStore


@dataclass(frozen=True)
class Bridge:
    """The settings, with the display's options and the drawn zones in them."""

    config: Config
    zones: ZoneStore
    live: bool

    @classmethod
    def of(
        cls, config: Config, owner: Path | None, display: bool | None, port: int | None, *, live: bool = False
    ) -> "Bridge":
        settings = config.display
        try:
            enabled = settings.enabled if display is None else display
            settings = replace(settings, enabled=enabled, port=settings.port if port is None else port)
        except ValueError as error:
            raise InputError(f"display: {error}") from None
        zones = ZoneStore(config, owner, live=live)
        return cls(replace(zones.added_to(config), display=settings), zones, live)

    def host(self, graph: Graph, title: str) -> DisplayHost:
        config, inputs = self.config, {node.name: node.inputs for node in graph.nodes}
        coastline, configured = config.plots.coastline, self.zones.configured
        return DisplayHost(
            Brief(title, self.live, config.display, inputs, config.segmentation, coastline, configured)
        )
