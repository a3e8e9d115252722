"""The command that writes or sends a simulated sea."""

import json
import math
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from pipeline.errors import InputError
from pipeline.text import printable
from sapri.cli.options import AsJson
from sapri.cli.signals import exit_on_sigterm

if TYPE_CHECKING:
    from sapri.simulator import Radar, Scene
    from sapri.simulator.traffic import Traffic


class SceneName(StrEnum):
    DEMO = "demo"
    RANDOM = "random"
    TRAFFIC = "traffic"
    OPEN_SEA = "open_sea"
    COAST = "coast"
    CHANNEL = "channel"
    HARBOUR = "harbour"
    RAIN = "rain"
    SITE = "site"


class RadarName(StrEnum):
    DEMO = "demo"
    YACHT = "yacht"
    SHIP = "ship"


class StyleName(StrEnum):
    LINEAR = "linear"
    LOGARITHMIC = "logarithmic"
    THRESHOLDED = "thresholded"


def _between(low: float, high: float, metavar: str, text: str) -> Any:
    def refuse_nan(value: float | None) -> float | None:
        if value is not None and math.isnan(value):
            raise BadParameter("nan is not a number.")
        return value

    return Option(min=low, max=high, metavar=metavar, help=text, callback=refuse_nan)


def simulate(
    file: Annotated[Path | None, Argument(metavar="[FILE]", help="The same as --output.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A pcap; .ast gives bare video, and .gz compresses."),
    ] = None,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="The ground truth; by default FILE.truth.jsonl.")
    ] = None,
    send: Annotated[str | None, Option(metavar="HOST:PORT", help="Send the video here, over UDP.")] = None,
    nmea: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Send NMEA and AIS here; by default to port 10110.")
    ] = None,
    interface: Annotated[str | None, Option(metavar="NAME", help="For multicast: a name or address.")] = None,
    speed: Annotated[float | None, _between(0.001, 1000, "X", "Send at X times real time.")] = None,
    turns: Annotated[int, _between(1, 1_000_000, "N", "Turns of the antenna.")] = 24,
    seed: Annotated[int, Option(min=0, metavar="N", help="Another seed gives another sea.")] = 0,
    scene: Annotated[
        SceneName | None, Option(metavar="NAME", help=f"One of {', '.join(SceneName)}; by default the first.")
    ] = None,
    ais_log: Annotated[
        Path | None,
        Option("--traffic", metavar="FILE", help="Take the vessels from this CSV of AIS positions."),
    ] = None,
    land: Annotated[Path | None, Option(metavar="FILE", help="Take the land from this GeoJSON file.")] = None,
    own: Annotated[
        int | None, Option(metavar="MMSI", help="Put the radar aboard this vessel of the log.")
    ] = None,
    at: Annotated[str | None, Option(metavar="LAT,LON", help="Put the radar on a fixed site here.")] = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="TIME", help="Start so many seconds into the log, or at an ISO time."),
    ] = None,
    kind: Annotated[
        RadarName | None,
        Option("--radar", help="demo, yacht or ship; by default demo for the first three scenes, else ship."),
    ] = None,
    spokes: Annotated[int | None, _between(128, 8192, "N", "Spokes in a turn.")] = None,
    cells: Annotated[int | None, _between(64, 8192, "N", "Cells in a spoke.")] = None,
    cell_m: Annotated[float | None, _between(0.25, 200, "M", "The depth of a cell, in metres.")] = None,
    rpm: Annotated[float | None, _between(5, 120, "X", "Turns in a minute.")] = None,
    beam_deg: Annotated[float | None, _between(0.2, 10, "DEG", "The width of the beam.")] = None,
    bits: Annotated[int | None, Option(metavar="4|8", help="Bits in a cell.")] = None,
    style: Annotated[StyleName | None, Option(help="How power becomes video.")] = None,
    bearing_error_deg: Annotated[float, _between(-180, 180, "DEG", "Show echoes so far clockwise.")] = 0.0,
    as_json: AsJson = False,
) -> None:
    """Write or send a simulated sea, with its ground truth. It is CAT240 video, NMEA 0183 and AIS."""
    if [file, output, send].count(None) != 2:
        raise InputError("give one place for the simulation: a file, or --send HOST:PORT")
    if send is None and (nmea, interface, speed) != (None, None, None):
        raise InputError("--nmea, --interface and --speed need --send")
    if bits not in (None, 4, 8):
        raise InputError(f"--bits must be 4 or 8, not {bits}")
    real = any(option is not None for option in (ais_log, land, own, at, start))
    if real and scene is not None and (scene is not SceneName.SITE or at is None):
        raise InputError(
            "with --traffic, --land, --own, --at or --from, the only --scene is site, which needs --at"
        )

    from sapri.simulator import real_scene
    from sapri.simulator.traffic import Traffic

    plain = not real and scene in (None, SceneName.DEMO, SceneName.RANDOM, SceneName.TRAFFIC)
    radar = _radar(
        kind or (RadarName.DEMO if plain else RadarName.SHIP),
        seed,
        spokes=spokes,
        cells=cells,
        cell_m=cell_m,
        rpm=rpm,
        beam_deg=beam_deg,
        bits=bits,
        style=style and style.value,
        bearing_error_deg=bearing_error_deg,
    )
    if real:
        sea = real_scene(radar, ais_log, land, own=own, at=_place(at), start=start, seed=seed)
    else:
        sea = _scene(scene or SceneName.DEMO, seed, radar)
    traffic = Traffic(sea, radar, turns)
    with exit_on_sigterm():
        if path := file or output:
            report = _write(traffic, path, truth or Path(f"{path}.truth.jsonl"))
        else:
            report = _send(traffic, send or "", nmea, interface, speed or 1.0, truth)
    report |= {
        "turns": turns,
        "spokes": turns * radar.spokes,
        "data_s": traffic.duration_s,
        "vessels": len(sea.vessels),
        "lat": sea.lat,
        "lon": sea.lon,
        "start_s": sea.start_s,
        "blocks": traffic.counts["video"],
        "sentences": traffic.counts["nmea"],
    }
    print(json.dumps(report) if as_json else printable(_sentence(report)))


def _radar(name: RadarName, seed: int, **options: Any) -> "Radar":
    import numpy as np

    from sapri.simulator import DEMO_RADAR, ship_radar, yacht_radar

    draw = {RadarName.YACHT: yacht_radar, RadarName.SHIP: ship_radar}.get(name)
    usual = draw(np.random.default_rng(seed)) if draw else DEMO_RADAR
    radar = replace(usual, **{key: value for key, value in options.items() if value is not None})
    return replace(
        radar,
        pulse_m=radar.cell_m * usual.pulse_m / usual.cell_m,
        swept_gain_m=usual.swept_gain_m and usual.swept_gain_m * radar.range_m / usual.range_m,
        saturation=usual.saturation if radar.bits == usual.bits else None,
    )


def _place(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        raise InputError(
            f"--at takes latitude and longitude in degrees, such as 50.77,-1.11, not {text!r}"
        ) from None
    return lat, lon


def _scene(name: SceneName, seed: int, radar: "Radar") -> "Scene":
    import numpy as np

    from sapri.simulator import demo_scene, random_scene, site_scene, traffic_scene, water_scene

    match name:
        case SceneName.DEMO:
            return demo_scene(seed)
        case SceneName.RANDOM:
            return random_scene(np.random.default_rng(seed), radar)
        case SceneName.TRAFFIC:
            return traffic_scene(seed, radar, vessels=70, silent=1 / 3, wrong_type=0.05)
        case SceneName.SITE:
            return site_scene(radar, seed)
    return water_scene(name.value, radar, seed)


def _write(traffic: "Traffic", path: Path, truth: Path) -> dict[str, Any]:
    from sapri.simulator.files import is_raw, recording, truth_lines, write_files

    if path.resolve() == truth.resolve():
        raise InputError(f"{path}: cannot hold both the recording and its truth")
    write_files({path: recording(traffic, path), truth: truth_lines(traffic)})
    form = "ast" if is_raw(path) else "pcap"
    return {"output": str(path), "format": form, "bytes": path.stat().st_size, "truth": str(truth)}


def _send(
    traffic: "Traffic", video: str, nmea: str | None, interface: str | None, speed: float, truth: Path | None
) -> dict[str, Any]:
    from sapri.simulator.files import truth_lines, write_files
    from sapri.simulator.sending import NMEA_PORT, open_socket, resolve, send

    video_to = resolve(video)
    nmea_to = (video_to[0], NMEA_PORT) if nmea is None else resolve(nmea)
    with open_socket(interface) as link:
        if truth:
            write_files({truth: truth_lines(traffic)})
        send(traffic.datagrams(), link, {"video": video_to, "nmea": nmea_to}, speed)
    return {
        "send": "{}:{}".format(*video_to),
        "nmea": "{}:{}".format(*nmea_to),
        "truth": truth and str(truth),
    }


def _sentence(report: dict[str, Any]) -> str:
    what = "{spokes:,} spokes and {sentences:,} sentences ({data_s:.1f} s, {vessels} vessels and buoys)"
    sentence = (
        f"Wrote {what} to {{output}}." if "output" in report else f"Sent {what} to {{send}} and {{nmea}}."
    )
    return (sentence + " The truth is in {truth}." * bool(report["truth"])).format_map(report)
