"""A score as one HTML page: the figures, then tracks and truth over the video, with each fault."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from sapri.pages import as_html, document, section, table
from sapri.reports.score import rows, words
from sapri.reports.score.assessment import Assessment
from sapri.reports.score.findings import Finding, spells
from sapri.reports.score.mosaic import PART_S, SIDE, Mosaic
from sapri.reports.score.overlap import DATED_S, clock, period
from sapri.reports.score.rows import Vectors
from sapri.reports.score.scans import States
from stages.messages import Flags
from stages.units import KNOT_MPS, NAUTICAL_MILE_M

MOST_PARTS, MOST_FAULTS = 12, 2000  # the latter in one part
KINDS = {
    "missed_alarm": "Missed alarms",
    "late_alarm": "Late alarms",
    "miss": "Misses",
    "switch": "Switches",
    "false_alarm": "False alarms",
    "false_track": "False tracks",
}
LAYERS = {"truth": "Truth", "unseen": "Out of view", "track": "Tracks", **KINDS}


class _Part(NamedTuple):
    start_s: float
    end_s: float
    mosaic: Mosaic | None


def page(title: str, figures: words.Figures, found: Assessment, mosaics: Sequence[Mosaic]) -> str:
    bound = ", at most" * (figures["truth"] == "ais")
    tiles = {
        "held": words.share(figures["held"]),
        "held with the right motion": words.share(figures["held_with_right_motion"]),
        "switches": words.number(figures["switches"]),
        f"false tracks an hour{bound}": words.number(figures["false_tracks_per_hour"]),
        "late or missed alarms": words.number(figures["late_alarms"]),
    }
    grids = words.holding(figures), [("Figure", ""), *words.faults(figures)], words.confusion(figures)
    holding, faults, classes = (_text_table(grid) if grid else "" for grid in grids)
    body = f"""<header><p>Sapri · {words.extent(figures)}</p><h1>{as_html(title)}</h1></header><main>
<div class="tiles">{"".join(f"<p><b>{value}</b>{name}</p>" for name, value in tiles.items())}</div>
{"".join(f'<p class="note">{as_html(note)}</p>' for note in words.notes(figures))}
{"".join(_parts(found, mosaics))}
<h2>All figures</h2>
<div class="row"><section>{faults}</section><section>{holding}<br>{classes}</section></div>
</main><script>{files(__package__).joinpath("page.js").read_text("utf-8")}</script>"""
    return document(as_html(f"Score: {title}"), body, "evaluation", "batch", "reports/score")


def _text_table(grid: list[tuple[str, ...]]) -> str:
    head, *body = ([as_html(cell).replace("  ", "&emsp;") for cell in row] for row in grid)
    return table(head, body)


def _parts(found: Assessment, mosaics: Sequence[Mosaic]) -> Iterator[str]:
    scans = found.scans
    starts: dict[float, Mosaic | None] = {mosaic.start_s: mosaic for mosaic in mosaics}
    if not starts:
        busy = np.unique(np.append(found.vessels.scan, found.tracks.scan) * scans.turn_s // PART_S)
        starts = dict.fromkeys((scans.start_s + PART_S * busy).tolist())
    times = sorted(starts)
    edges = np.array([-np.inf, *times[1:], np.inf])
    faults: dict[int, list[Finding]] = defaultdict(list)
    for finding in sorted((each for each in found.findings if each.kind in KINDS), key=_rank):
        ends_s = scans.time_s(_owner(found, finding).scan[finding.states[[0, -1]]])
        first, last = edges.searchsorted(ends_s, "right") - 1
        for index in range(first, last + 1):
            faults[index].append(finding)
    scored = [n for n in range(len(times)) if edges[n] <= scans.end_s and edges[n + 1] > scans.start_s]
    if len(scored) > MOST_PARTS:
        yield f"<p>Of the {len(scored):,} parts of the run, the {MOST_PARTS} with most faults follow.</p>"
    for n in sorted(sorted(scored, key=lambda n: -len(faults[n]))[:MOST_PARTS]):
        yield _part(found, _Part(edges[n], edges[n + 1], starts[times[n]]), faults[n])


def _rank(finding: Finding) -> tuple[int, int]:
    return list(KINDS).index(finding.kind), -len(finding.states)


def _owner(found: Assessment, finding: Finding) -> States:
    return found.tracks if finding.kind.startswith("false") else found.vessels


def _part(found: Assessment, part: _Part, faults: list[Finding]) -> str:
    scans, vessels, tracks = found.scans, found.vessels, found.tracks

    def during(scan: np.ndarray) -> Flags:
        return (scans.time_s(scan) >= part.start_s) & (scans.time_s(scan) < part.end_s)

    def lines(states: States, chosen: Flags, layer: str) -> Iterator[str]:
        for spell in spells(states, chosen, 1):
            yield _path(states.place[spell], f'class="{layer}"', _name(found, states, spell[0]))

    shown, tracked = during(vessels.scan), during(tracks.scan)
    marks, listed = [], defaultdict(list)
    for number, finding in enumerate(faults[:MOST_FAULTS]):
        states = _owner(found, finding)
        if len(here := finding.states[during(states.scan[finding.states])]):
            name, *cells = _describe(found, finding)
            here = here[-1:] if finding.kind == "switch" else here
            marks.append(_path(states.place[here], f'class="{finding.kind}" data-mark="{number}"', name))
            listed[finding.kind].append([f'<button data-mark="{number}">{name}</button>', *cells])
    own = (vessels.place - vessels.offset)[shown][np.unique(vessels.scan[shown], return_index=True)[1]]
    drawn = [
        *marks,
        *lines(vessels, shown & ~vessels.in_view, "unseen"),
        *lines(vessels, shown & vessels.in_view, "truth"),
        *lines(tracks, tracked & found.on_vessel, "track"),
        _path(own[np.isfinite(own)], 'class="own"', "Own ship"),
    ]
    view, video = _ground(found, part.mosaic, np.append(vessels.place[shown], tracks.place[tracked]))
    legend = "".join(
        f'<label class="{key}"><input type="checkbox" value="{key}" checked><i></i>{name}</label>'
        for key, name in LAYERS.items()
        if key in listed or key not in KINDS
    )
    headings = "", "From, UTC" if scans.start_s > DATED_S else "From", "For, s", "NM", "Bearing", "kn"
    lists = "".join(
        f"<h3>{KINDS[kind]}: {len(each):,}</h3>{table(headings, each)}" for kind, each in listed.items()
    )
    note = "North up. Drag and scroll to move, double-click to return, and choose a fault to go to it."
    if part.mosaic:
        note += " Lasting echoes are grey, or brown if they are too long for a ship; passing ones are blue."
    if len(faults) > MOST_FAULTS:
        note += f" These are the first {MOST_FAULTS:,} of {len(faults):,} faults."
    body = f"""<div class="legend">{legend}</div><div class="part">
<figure><svg viewBox="{view}">{video}{"".join(drawn)}</svg><figcaption></figcaption></figure>
<div class="list">{lists or "<p>No faults.</p>"}</div></div>"""
    return section(period(max(part.start_s, scans.start_s), min(part.end_s, scans.end_s)), note, body)


def _ground(found: Assessment, mosaic: Mosaic | None, places: Vectors) -> tuple[str, str]:
    """The view, and the picture under it. A view without video fits the places."""
    centres = found.plane.places(rows.table([vars(mosaic.centre) if mosaic else {}], rows.TARGET))
    if not (mosaic and np.isfinite(centre := centres[0])):
        north, east = (places.real, places.imag) if len(places) else np.zeros((2, 1))
        middle = complex(north.min() + north.max(), east.min() + east.max()) / 2
        return _view(middle, 1.1 * max(np.ptp(north), np.ptp(east), 200)), ""
    side_m, turn_deg = SIDE * mosaic.pixel_m, np.angle(found.plane.north(centres)[0], deg=True)
    picture = (
        f'<image transform="translate({centre.imag:.0f} {-centre.real:.0f}) rotate({turn_deg:.2f}) '
        f'scale({side_m:.0f})" x="-.5" y="-.5" width="1" height="1" '
        f'href="data:image/jpeg;base64,{base64.b64encode(mosaic.jpeg).decode()}"/>'
    )
    return _view(centre, side_m), picture


def _view(centre: complex, side_m: float) -> str:
    return f"{centre.imag - side_m / 2:.0f} {-centre.real - side_m / 2:.0f} {side_m:.0f} {side_m:.0f}"


def _path(places: Vectors, attributes: str, title: str) -> str:
    """One of no length is drawn as a dot."""
    points = " ".join(f"{place.imag:.0f},{-place.real:.0f}" for place in places.tolist())
    return points and f'<path {attributes} d="M{points}h0"><title>{title}</title></path>'


def _name(found: Assessment, states: States, state: int) -> str:
    row = states.rows[states.row[state : state + 1]]
    if states is found.tracks:
        return as_html(f"track {row['id'][0]}"[:40])
    return as_html(str(row["name"][0] or f"vessel {rows.identities(row)[0]}")[:40])


def _describe(found: Assessment, finding: Finding) -> list[str]:
    """Who, when, for how long, where and how fast."""
    states, first = _owner(found, finding), finding.states[0]
    name, lasted = _name(found, states, first), f"{len(finding.states) * found.scans.turn_s:,.0f}"
    if finding.kind == "switch":
        old, new = (_name(found, found.tracks, track) for track in found.matched[finding.states])
        name, lasted, first = f"{name}: {old} to {new}", "", finding.states[1]
    offset, speeds = states.offset[first], abs(states.velocity[finding.states])
    speed_mps = np.nanmedian(speeds) if np.isfinite(speeds).any() else np.nan
    when = clock(float(found.scans.time_s(states.scan[first]))).removesuffix(" UTC")[-8:]
    figures = f"{abs(offset) / NAUTICAL_MILE_M:.2f}", f"{np.angle(offset, deg=True) % 360:03.0f}"
    return [
        name,
        when,
        lasted,
        *("-" if "nan" in each else each for each in (*figures, f"{speed_mps / KNOT_MPS:.1f}")),
    ]
