"""The traffic report as one HTML page that needs no other file."""

import math
from datetime import datetime, timedelta

import numpy as np

from sapri.batch.density import Grid
from sapri.batch.traffic import FINDINGS, OTHER_KINDS, Row
from sapri.pages import as_html, document, section, table
from stages.units import NAUTICAL_MILE_M

MOST_MAPS = 24
_RAMP = np.array([(158, 202, 225), (49, 130, 189), (84, 39, 143), (215, 48, 39)])
_COLOURS = ("#1260a0", "#e08214", "#b9c4cf")
_FRAMES = {
    "north_up": "No position: around the antenna, north up",
    "bow_up": "No position or heading: bow up",
}


def page(report: Row) -> str:
    totals = report["totals"]
    tiles = {
        "vessels tracked": totals["vessels"],
        "of them under way": totals["under_way"],
        "of them without AIS": totals["without_ais"],
        "known only from AIS": totals["ais_only"],
        "close encounters": totals["encounters"],
    }
    faults = "".join(f"<li>{as_html(each['error'])}</li>" for each in report["failed"])
    body = f"""<header><p>Sapri · {_counted(len(report["recordings"]), "recording")} ·
{_span(totals["data_s"])} of radar data</p><h1>Traffic report</h1></header><main>
<div class="tiles">{"".join(f"<p><b>{count:,}</b>{what}</p>" for what, count in tiles.items())}</div>
{faults and f'<section class="faults"><h2>Left out</h2><ul>{faults}</ul></section>'}
{_classes(report["classes"], totals)}{_maps(report["density"])}{_encounters(report)}{_silent(report)}
{_recordings(report["recordings"])}</main>"""
    return document("Traffic report", body, "evaluation", "batch")


def _classes(classes: Row, totals: Row) -> str:
    most = max((sum(counts.values()) for counts in classes.values()), default=1)

    def row(name: str, counts: Row) -> list[str]:
        parts = zip((counts[key] for key in FINDINGS), _COLOURS, strict=True)
        bar = "".join(
            f'<i style="width:{100 * n / most:.2f}%;background:{colour}"></i>' for n, colour in parts
        )
        figures = [sum(counts.values()), *(counts[key] for key in FINDINGS)]
        return [as_html(name), f'<div class="bar">{bar}</div>', *(f"{n:,}" for n in figures)]

    keys = zip(("With AIS", "Without AIS", "Undecided"), _COLOURS, strict=True)
    headings = ["Class", "", "Vessels", *(f'<span style="color:{c}">■</span> {name}' for name, c in keys)]
    note = (
        "Radar tracks that AIS names, or that were seen steadily under way. One without an MMSI counts again "
        "if its track breaks. Undecided: AIS was not heard for long enough to tell. "
        "Not counted as traffic: {still:,} still (buoys, shore, or at anchor without AIS), "
        "{fleeting:,} too faint or brief to judge, and {non_vessel:,} classed as no vessel."
    ).format(**totals)
    return section("Counts by class", note, table(headings, (row(*item) for item in classes.items())))


def _maps(stored: list[Row]) -> str:
    note = "The time that radar-tracked vessels spent in each cell. Waters far apart get a map each."
    if len(stored) > MOST_MAPS:
        note += f" These are the busiest {MOST_MAPS} of {len(stored):,}; the JSON report has all."
    maps = "".join(_map(Grid.read(each)) for each in stored[:MOST_MAPS])
    return section("Density", note, maps and f'<div class="maps">{maps}</div>')


def _map(grid: Grid) -> str:
    west, south, east, north = grid.bounds
    if grid.frame != "earth":
        west, south, east, north = min(west, 0), min(south, 0), max(east, 0), max(north, 0)
    across = 1.25 * max(east - west, north - south, 24)
    left, top, scale = (west + east - across) / 2, (south + north + across) / 2, 400 / across
    least, most = min(grid.cells.values()), max(grid.cells.values())
    drawn = []
    if grid.frame == "earth":
        for at in (80, 200, 320):
            lat, lon = grid.place(left + at / scale, top - at / scale)
            drawn.append(
                f'<path d="M{at} 0V400M0 {at}H400"/><text x="4" y="{at - 3}">{_degrees(lat, "NS")}</text>'
                f'<text x="{at + 3}" y="12">{_degrees(lon, "EW")}</text>'
            )
        title = _place(*grid.place(*grid.middle))
    else:
        x, y = -left * scale, top * scale
        drawn.append(f'<path d="M{x:.1f} 0V400M0 {y:.1f}H400"/>')
        title = _FRAMES[grid.frame]
    for (column, row), time_ms in sorted(grid.cells.items()):
        colour = _colour(math.log(time_ms / least) / (math.log(most / least) or 1))
        drawn.append(
            f'<rect x="{(column - left) * scale:.1f}" y="{(top - row - 1) * scale:.1f}" '
            f'width="{scale + 0.1:.1f}" height="{scale + 0.1:.1f}" fill="{colour}"/>'
        )
    if grid.frame != "earth":
        drawn.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4"/>')
    bar_nm = float(f"{across * grid.cell_m / 5 / NAUTICAL_MILE_M:.0e}")
    bar = bar_nm * NAUTICAL_MILE_M / grid.cell_m * scale
    drawn.append(f'<path class="scale" d="M10 386v5h{bar:.1f}v-5"/><text x="14" y="385">{bar_nm:g} NM</text>')
    ramp = ",".join(_colour(step / 3) for step in range(4))
    return (
        f'<figure><b>{title}</b><svg viewBox="0 0 400 400" role="img" aria-label="Density: {title}">'
        f"{''.join(drawn)}</svg><figcaption>{_span(least / 1000)} "
        f'<i style="background:linear-gradient(90deg,{ramp})"></i> {_span(most / 1000)} · '
        f"cells of {grid.cell_m:,.0f} m · {_counted(grid.recordings, 'recording')}"
        "</figcaption></figure>"
    )


def _encounters(report: Row) -> str:
    rows = (
        [
            *map(_called, each["vessels"]),
            as_html(each["recording"]),
            _time(each["time"]),
            _place(each["lat"], each["lon"]),
            f"{each['distance_m']:,.0f} m",
        ]
        for each in report["encounters"]
    )
    note = f"Vessels under way that came within {report['close_m']:g} m of each other or of own ship."
    note += _cut(len(report["encounters"]), report["totals"]["encounters"])
    headings = ("Vessel", "And", "Recording", "UTC", "Position", "Distance")
    return section("Close encounters", note, table(headings, rows, words=3))


def _silent(report: Row) -> str:
    rows = (
        [
            _called(each),
            as_html(each["recording"]),
            _time(each["first_time"]),
            _place(each["lat"], each["lon"]),
            f"{each['length_m']:,.0f} m" if each["length_m"] else "",
            _span(each["last_time"] - each["first_time"]),
        ]
        for each in report["without_ais"]
    )
    note = "Vessels under way that no AIS report matched, although AIS was being heard."
    note += _cut(len(report["without_ais"]), report["totals"]["without_ais"])
    headings = ("Vessel", "Recording", "First seen, UTC", "Last position", "Length", "Tracked")
    return section("Vessels without AIS", note, table(headings, rows, words=2))


def _recordings(recordings: list[Row]) -> str:
    rows = (
        [
            as_html(each["name"])
            + f" ({len(each['files']):,} files)" * (len(each["files"]) > 1)
            + "".join(f"<small>{as_html(warning)}</small>" for warning in each["warnings"]),
            _span(each["data_s"]),
            *(f"{each[key]:,}" for key in ("plots", "vessels", "without_ais", "encounters")),
            f"{sum(each[kind] for kind in OTHER_KINDS):,}",
        ]
        for each in recordings
    )
    headings = ("Name", "Data", "Plots", "Vessels", "Without AIS", "Encounters", "Other tracks")
    return section("Recordings", "Each has files of its plots, targets and traffic.", table(headings, rows))


def _cut(listed: int, total: int) -> str:
    return f" {listed} of {total:,} are listed; the recordings' traffic files have all." * (listed < total)


def _called(vessel: Row | None) -> str:
    if not vessel:
        return "Own ship"
    name = vessel["name"] or (f"MMSI {vessel['mmsi']:09d}" if vessel["mmsi"] else f"Track {vessel['id']}")
    return as_html(f"{name} ({vessel['class'] or 'AIS only'})")


def _colour(share: float) -> str:
    return "#" + "".join(f"{round(np.interp(3 * share, range(4), channel)):02x}" for channel in _RAMP.T)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _span(time_s: float) -> str:
    if time_s < 120:
        return f"{time_s:.0f} s"
    return f"{time_s / 60:.0f} min" if time_s < 7200 else f"{time_s / 3600:,.1f} h"


def _time(time_s: float) -> str:
    return f"{datetime(1970, 1, 1) + timedelta(seconds=min(max(time_s, -1e10), 1e11)):%Y-%m-%d %H:%M:%S}"


def _degrees(angle: float, signs: str) -> str:
    return f"{abs(angle):.3f}°{signs[angle < 0]}"


def _place(lat: float | None, lon: float | None) -> str:
    return "" if lat is None or lon is None else f"{_degrees(lat, 'NS')} {_degrees(lon, 'EW')}"
