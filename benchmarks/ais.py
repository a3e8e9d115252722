"""Radar with AIS, on real and simulated video: `python -m benchmarks ais`. SEED chooses the scenes."""

import os
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import SHARED, heading, row, sapri
from pipeline.in_process import outputs_of, run_in_process
from sapri.chain import radar_chain, up_to
from sapri.config import Config
from sapri.harvest.alignment import alignment
from sapri.harvest.settings import HarvestSettings
from sapri.harvest.store import read_store
from sapri.inputs import playlist
from sapri.simulator import Radar, Simulation, Truth, traffic_scene
from stages.geometry import earth
from stages.messages import LOST, AisReport, OwnShip, Targets

RADAR = Radar(1024, 512, cell_m=10, beam_deg=1.2, pulse_m=20)
SCENES, TURNS, SETTLED_S, LIE_M = 4, 40, 50, 400
LARGE_M, DIFFERING = 70, ("position_differs", "size_differs")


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
        for at in np.flatnonzero(
            (out.mmsi > 0) & (out.status != LOST) & (out.time_s > scene.start_s + SETTLED_S)
        ):
            mmsi, state = out.mmsi[at], truth.state(index[out.mmsi[at]], out.time_s[at])
            kind = {short.mmsi: "size", away.mmsi: "place"}.get(mmsi, "honest")
            counts[kind] += 1
            counts[kind, "flagged"] += out.ais[at] not in ("matched", "")
            if kind == "honest" and out.has_track[at]:
                _, _, miss_m = earth().inv(out.lon[at], out.lat[at], state.lon, state.lat)
                counts["named"] += 1
                counts["astray"] += miss_m > 100 + scene.vessels[index[mmsi]].length_m / 2
                misses.append(miss_m)
    return counts, misses


def large_ships(capture):
    """Counts of the rows of ships over LARGE_M, all of which are taken to be honest."""
    counts, large = Counter(), set()
    for _, out in outputs_of(radar_chain(playlist([capture], None).open, Config()), ["tactical"]):
        if isinstance(out, AisReport) and out.length_m > LARGE_M:
            large.add(out.mmsi)
        elif isinstance(out, Targets):
            for at in np.flatnonzero(np.isin(out.mmsi, list(large)) & (out.status != LOST)):
                counts["tracked"] += out.has_track[at]
                counts["differing"] += out.ais[at] in DIFFERING
                counts["no_echo"] += out.ais[at] == "no_echo"
    return counts


def real():
    heading(
        "Run", f"Rows of ships over {LARGE_M} m on a track", "Said to differ", "`no_echo` rows", "`align`"
    )
    for run in ("spithead", "calshot"):
        capture = SHARED / "data" / "solent" / f"{run}-ais.pcap.gz"
        n, found = large_ships(capture), sapri("align", capture)
        bearing = "{value:+.1f}° ± {margin:.1f}".format_map(found["bearing_correction_deg"])
        differing = f"{n['differing'] / n['tracked']:.1%}"
        row(
            f"`{run}-ais`", n["tracked"], differing, n["no_echo"], f"{bearing}, by {found['vessels']} vessels"
        )


def matching(seeds):
    flags = "Honest flagged", "False place flagged", "False size flagged"
    heading("Radar's error", "Honest rows", "On a track", "Astray", "Median miss", *flags)
    for error_deg, error_m in ((0, 0), (3, 0), (-10, 60)):
        counts, misses = zip(*(watch(seed, error_deg, error_m) for seed in seeds), strict=True)
        n = sum(counts, Counter())
        row(
            f"{error_deg}°, {error_m} m",
            f"{n['honest']:,}",
            f"{n['named'] / n['honest']:.0%}",
            f"{n['astray'] / n['named']:.1%}",
            f"{np.median(np.concatenate(misses)):.0f} m",
            *(f"{n[kind, 'flagged'] / n[kind]:.1%}" for kind in ("honest", "place", "size")),
        )


def aligning(seeds):
    heading("Antenna forward", "Range error", "Called misplaced", "Forward found", "Range correction found")
    for forward_m, error_m in product((0, 40), (0, 40)):
        radar = replace(RADAR, bearing_error_deg=3, range_error_m=error_m)
        found = [aligned(traffic_scene(seed, radar, silent=1 / 3), radar, 12, forward_m) for seed in seeds]
        spans = ([each.antenna_m[0].value for each in found], [each.range_m.value for each in found])
        row(
            f"{forward_m} m",
            f"{error_m} m",
            f"{sum(each.is_misplaced for each in found)} of {SCENES}",
            *(f"{min(span):z.0f} to {max(span):z.0f} m" for span in spans),
        )


def main():
    first = int(os.environ.get("SEED", 0)) % 90_000
    real()
    for table in (matching, aligning):
        print()
        table(range(first, first + SCENES))


if __name__ == "__main__":
    main()
