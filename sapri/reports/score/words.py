"""A score in words, for the terminal and the page."""

from typing import Any

Figures = dict[str, Any]

ALIGNED_DEG, ALIGNED_M = 1.0, 50.0
SHORT_SCANS, FEW_HELD = 20, 0.25
ALIGN = "Given AIS, `sapri align` finds the corrections of bearing and range."
AIS_NOTE = (
    "Of {ais_vessels:,} AIS vessels, {ais_vessels_in_reach:,} came within reach and {vessels:,} into view. "
    "One on or behind what the video shows as land is out of view; one too small to give an echo counts as "
    "missed. Buoys and boats without AIS count as false tracks, so false tracks, false alarms and GOSPA are "
    "upper bounds."
)


def share(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}%"


def number(value: float | None, form: str = ",.0f") -> str:
    return "-" if value is None else format(value, form)


def extent(figures: Figures) -> str:
    seconds, count = figures["duration_s"], figures["vessels"]
    span = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.1f} min"
    return f"{span}, {figures['scans']:,} scans, {count:,} vessel{'s' * (count != 1)} in view"


def holding(figures: Figures) -> list[tuple[str, ...]]:
    groups = {
        "In view": figures,
        "  under way": figures["under_way"],
        "  at rest": figures["at_rest"],
        "Out of view": figures["out_of_view"],
    }
    rows = [
        (name, share(each["held"]), share(each["held_with_right_motion"]), number(each["vessel_scans"]))
        for name, each in groups.items()
    ]
    return [("Vessels", "Held", "With right motion", "Vessel-scans"), *rows]


def faults(figures: Figures) -> list[tuple[str, ...]]:
    bound = ", at most" * (figures["truth"] == "ais")
    return [
        ("Switches", number(figures["switches"])),
        (f"False tracks an hour{bound}", number(figures["false_tracks_per_hour"])),
        ("  under way", number(figures["false_tracks_under_way_per_hour"])),
        ("Tracks on no vessel, a scan", number(figures["unmatched_tracks_per_scan"], ",.1f")),
        (f"GOSPA{bound}, m", number(figures["gospa_m"])),
        ("Dangers", number(figures["dangers"])),
        ("  alarm late or missed", number(figures["late_alarms"])),
        ("  alarm missed", number(figures["missed_alarms"])),
        (f"False alarms{bound}", number(figures["false_alarms"])),
        ("  on known vessels", number(figures["false_alarms_on_vessels"])),
        ("Class right", share(figures["class_right"])),
        ("Bearing offset, degrees", number(figures["bearing_offset_deg"], "+z.1f")),
        ("Range offset, m", number(figures["range_offset_m"], "+z.0f")),
    ]


def confusion(figures: Figures) -> list[tuple[str, ...]]:
    """Empty if no class is known."""
    counts = figures["class_confusion"] or {}
    given = sorted({name for row in counts.values() for name in row})
    rows = [(true, *(number(row.get(name, 0)) for name in given)) for true, row in counts.items()]
    return rows and [("True class, called", *given), *rows]


def notes(figures: Figures) -> list[str]:
    said = [AIS_NOTE.format(**figures)] if figures["truth"] == "ais" else []
    offsets = (figures["bearing_offset_deg"] or 0) / ALIGNED_DEG, (figures["range_offset_m"] or 0) / ALIGNED_M
    if figures["scans"] < SHORT_SCANS:
        said.append(
            "The run is too short to judge by: a track takes some turns to start and to find its motion."
        )
    elif figures["held"] is not None and figures["held"] < FEW_HELD:
        said.append(f"Few vessels are held. Check the clocks, the heading and the position. {ALIGN}")
    elif max(map(abs, offsets)) > 1:
        said.append(
            f"The tracks are offset, probably by more than is shown: the worst match nothing. {ALIGN}"
        )
    return said
