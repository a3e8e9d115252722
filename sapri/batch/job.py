"""The work on one recording, and all that decides its result."""

import hashlib
import json
import stat
from dataclasses import dataclass, replace
from importlib.metadata import version

from pipeline.errors import InputError, file_faults
from sapri.batch.finding import Files
from sapri.config import Config
from sapri.inputs import replay_settings
from sapri.models import DEFAULT_MODEL
from sapri.recording.description import REPLAYED_TABLES, describe

PLOTS, TARGETS, TRAFFIC, HARVEST = "plots.jsonl", "targets.jsonl", "traffic.json", "harvest"
RESULTS = (PLOTS, TARGETS, TRAFFIC)
RELEASE = version("sapri")
TRAFFIC_VERSION = 2


@dataclass(frozen=True)
class Job:
    files: Files
    config: Config
    close_m: float
    harvest: bool

    @classmethod
    def of(cls, files: Files, config: Config, close_m: float, *, recorded: bool, harvest: bool) -> "Job":
        """With a replay's settings, but no link or token: an archive must not reach the bridge."""
        stamps(files)
        config = replay_settings(files, config, recorded=recorded)
        model, coastline = config.recognition.model or DEFAULT_MODEL, config.plots.coastline
        config = replace(
            Config(**{name: getattr(config, name) for name in REPLAYED_TABLES}),
            recognition=replace(config.recognition, model=model.absolute()),
            harvest=replace(config.harvest, store=None),
            plots=replace(config.plots, coastline=coastline and coastline.absolute()),
        )
        return cls(files, config, close_m, harvest)

    def key(self) -> str:
        """Differs whenever the result may."""
        description, coastline = describe(self.config), self.config.plots.coastline
        description.settings["recognition"]["model"] = description.model_sha256
        description.settings["plots"]["coastline"] = coastline and stamps((coastline,))
        facts = [RELEASE, TRAFFIC_VERSION, stamps(self.files), description.settings, self.close_m]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def stamps(files: Files) -> list[tuple[int, int, int]]:
    """The time of the last change of status catches a tool that puts the modification time back."""
    found = []
    for path in files:
        with file_faults(path, "read"):
            status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: not a regular file, or a folder that can be read")
        found.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return found
