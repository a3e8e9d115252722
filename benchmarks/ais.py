"""Radar with AIS, on simulated video: `python -m benchmarks ais`. SEED chooses the scenes."""

import os
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from pipeline.in_process import outputs_of, run_in_process
from sapri.chain import radar_chain, up_to
from sapri.config import Config
from sapri.harvest.alignment import alignment
from sapri.harvest.settings import HarvestSettings
from sapri.harvest.store import read_store
from sapri.simulator import Radar, Simulation, Truth, traffic_scene
from stages.geometry import earth
from stages.messages import LOST, AisReport, OwnShip, Targets

RADAR = Radar(1024, 512, cell_m=10, beam_deg=1.2, pulse_m=20)
SCENES, TURNS, SETTLED_S, LIE_M = 4, 40, 50, 400


def moved(message, bearing_deg, distance_m):
    lon, lat, _ = earth().fwd(message.lon, message.lat, bearing_deg, distance_m)
    return replace(message, lat=lat, lon=lon)


class Installed(Simulation):
    """Each AIS antenna is somewhere along its hull, and own radar is `forward_m` ahead of own GPS."""

    def __init__(self, scene, radar, turns, forward_m=0.0, lies=None):
        super().__init__(scene, radar, turns)
        self._forward_m, self._lies = forward_m, lies or {}

    def __iter__(self):
        for message in super().__iter__():
            if isinstance(message, OwnShip):
                message = moved(message, message.course_deg, -self._forward_m)
            elif isinstance(message, AisReport):
                share = np.random.default_rng(message.mmsi).uniform(-0.45, 0.45)
                message = moved(message, message.course_deg, share * message.length_m)
                message = self._lies.get(message.mmsi, lambda honest: honest)(message)
            yield message


def aligned(scene, radar, turns, forward_m):
    with tempfile.TemporaryDirectory() as folder:
        config = Config(harvest=HarvestSettings(Path(folder, "harvest.db")))
        source = partial(Installed, scene, radar, turns, forward_m)
        run_in_process(up_to(radar_chain(source, config), "harvester"))
        return alignment(read_store(config.harvest.store))


def watch(seed, error_deg, error_m):
    """One 250 m ship says that she is 20 m long, and another ship that she is LIE_M from where she is."""
    radar = replace(RADAR, bearing_error_deg=error_deg, range_error_m=error_m)
    scene = traffic_scene(seed, radar, 30, silent=1 / 3)
    ships = [each for each in scene.vessels if each.transmits and each.type != "buoy" and each.speed_mps > 0]
    *_, away, short = sorted(ships, key=lambda each: each.length_m)
    scene = replace(
        scene, vessels=tuple(replace(v, length_m=250) if v is short else v for v in scene.vessels)
    )
    lies = {
        short.mmsi: partial(replace, length_m=20.0),
        away.mmsi: lambda report: moved(report, seed * 137 % 360, LIE_M),
    }
    truth, index = Truth(scene), {each.mmsi: n for n, each in enumerate(scene.vessels)}
    counts, misses = Counter(), []
    for _, out in outputs_of(
        radar_chain(partial(Installed, scene, radar, TURNS, 0, lies), Config()), ["tactical"]
    ):
        if not isinstance(out, Targets):
            continue
        for row in np.flatnonzero(
            (out.mmsi > 0) & (out.status != LOST) & (out.time_s > scene.start_s + SETTLED_S)
        ):
            mmsi, state = out.mmsi[row], truth.state(index[out.mmsi[row]], out.time_s[row])
            kind = {short.mmsi: "size", away.mmsi: "place"}.get(mmsi, "honest")
            counts[kind] += 1
            counts[kind, "flagged"] += out.ais[row] not in ("matched", "")
            if kind == "honest" and out.has_track[row]:
                _, _, miss_m = earth().inv(out.lon[row], out.lat[row], state.lon, state.lat)
                counts["named"] += 1
                counts["astray"] += miss_m > 100 + scene.vessels[index[mmsi]].length_m / 2
                misses.append(miss_m)
    return counts, misses


def main():
    first = int(os.environ.get("SEED", 0)) % 90_000
    seeds = range(first, first + SCENES)
    print(
        "| Radar's error | Honest rows | On a track | Astray | Median miss | Flagged | False place | False size |"
    )
    print("|---" * 8 + "|")
    for error_deg, error_m in ((0, 0), (3, 0), (-10, 60)):
        runs = [watch(seed, error_deg, error_m) for seed in seeds]
        n, miss_m = (
            sum((each for each, _ in runs), Counter()),
            np.median([m for _, each in runs for m in each]),
        )
        flagged = " | ".join(f"{n[kind, 'flagged'] / n[kind]:.1%}" for kind in ("honest", "place", "size"))
        print(
            f"| {error_deg}°, {error_m} m | {n['honest']:,} | {n['named'] / n['honest']:.0%} |",
            f"{n['astray'] / n['named']:.1%} | {miss_m:.0f} m | {flagged} |",
        )
    print("\n| Antenna forward | Range error | Called misplaced | Forward found | Range correction found |")
    print("|---" * 5 + "|")
    for forward_m, error_m in product((0, 40), (0, 40)):
        radar = replace(RADAR, bearing_error_deg=3, range_error_m=error_m)
        found = [aligned(traffic_scene(seed, radar, silent=1 / 3), radar, 12, forward_m) for seed in seeds]
        spans = ([each.antenna_m[0].value for each in found], [each.range_m.value for each in found])
        print(
            f"| {forward_m} m | {error_m} m | {sum(each.is_misplaced for each in found)} of {SCENES} |",
            " | ".join(f"{min(span):z.0f} to {max(span):z.0f} m" for span in spans),
            "|",
        )


if __name__ == "__main__":
    main()
