"""The traffic report, from targets whose truth is known."""

import cmath
import json
import math

import pytest

from sapri.batch.page import page
from sapri.batch.survey import survey
from sapri.batch.traffic import Traffic

RUN = {"data_s": 200, "turns": 100, "plots": 100, "warnings": ["<i>"]}


def track(number, start, velocity, site=(50, 0), times=range(0, 201, 2), **fields):
    """Seen from an antenna at rest. North is real, and east is imaginary."""
    for time_s in times:
        at = start + velocity * time_s
        yield (
            {
                "id": number,
                "time": time_s,
                "status": "tracking",
                "range_m": abs(at),
                "bearing_deg": math.degrees(cmath.phase(at)),
                "bearing_ref": "true",
                "lat": site and site[0] + at.real / 111_200,
                "lon": site
                and (site[1] + at.imag / 111_200 / math.cos(math.radians(site[0])) + 180) % 360 - 180,
                "speed_mps": abs(velocity),
                "relative_speed_mps": abs(velocity),
                "relative_course_deg": math.degrees(cmath.phase(velocity)),
                "class": "small",
                "has_track": True,
                "coasting": False,
            }
            | dict.fromkeys(("length_m", "mmsi", "name", "ais"))
            | fields
        )


@pytest.fixture
def report(tmp_path):
    def of(*recordings):
        traffic, path = Traffic(500), tmp_path / "targets"
        for tracks in recordings:
            rows = sorted((row for each in tracks for row in each), key=lambda row: row["time"])
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
            traffic.add("<i>", ["file"], survey(path, 500) | RUN)
        return traffic.report([{"file": "<i>", "error": "<i>"}])

    return of


def test_counts_encounters_and_silent_vessels(report):
    found = report(
        [
            track(1, 3000 - 1010j, 10j, times=range(0, 50, 2), mmsi=7, name="<i>"),
            track(2, 3000 - 1010j, 10j, times=range(50, 201, 2), mmsi=7),
            track(3, 3040 + 1010j, -10j, ais="no_ais"),
            track(4, -300 - 500j, 5j, mmsi=8, has_track=False),
            track(5, 3100, 0, ais="no_ais", **{"class": "non_vessel"}),
            track(6, 3200, 0),
            track(7, 100, 5, status="acquiring"),
        ]
    )
    assert found["classes"] == {"small": {"matched": 1, "no_ais": 1, "undecided": 0}}
    assert [(each["ids"], each["distance_m"], each["time"]) for each in found["encounters"]] == [
        ((1, 3), 40, 101),
        ((None, 4), 300, 100),
    ]
    assert [each["id"] for each in found["without_ais"]] == [3]
    assert [found["totals"][key] for key in ("vessels", "under_way", "ais_only")] == [2, 2, 1]
    assert "<i>" not in page(found)
    assert "&lt;i&gt; (small)" in page(found)


def test_buoys_and_clutter_are_no_traffic(report):
    def seen(every, rows):
        return (row | {"coasting": not every(turn)} for turn, row in enumerate(rows))

    vessels = [
        list(seen(lambda turn: turn % 8, track(1, 3000 - 1000j, 10j, ais="no_ais"))),
        # At anchor for most of the time.
        [*track(2, 5000, 0, times=range(0, 170, 2)), *track(2, 4150, 5, times=range(170, 201, 2))],
        list(track(3, 2000, 0, mmsi=7)),
    ]
    others = [
        track(4, 3100, 0, ais="no_ais"),
        seen(lambda turn: turn % 2, track(5, 3000 + 1000j, -10j, ais="no_ais")),
        track(6, 100, 2, times=range(0, 10, 2), ais="no_ais"),
        track(7, 200, 2, ais="no_ais", **{"class": "non_vessel"}),
    ]
    found, clean = report(vessels + others), report(vessels)
    assert [found["totals"][key] for key in ("vessels", "still", "fleeting", "non_vessel")] == [3, 1, 2, 1]
    assert [each["id"] for each in found["without_ais"]] == [1]
    for part in ("classes", "encounters", "density"):
        assert found[part] == clean[part]


def test_distant_waters_get_a_map_each_and_longitude_180_splits_none(report):
    sites = (50, 0), (-17, 179.995), (-17, -179.99), None
    found = report(*([track(1, 1000, 10j, site)] for site in sites))
    pacific, channel, nowhere = found["density"]
    assert [sum(cell[2] for cell in each["cells"]) for each in found["density"]] == pytest.approx(
        [400, 200, 200]
    )
    assert (pacific["lat"], pacific["lon"]) == pytest.approx((-16.991, -179.988), abs=0.002)
    assert pacific["cell_m"] < 100
    assert (channel["lat"], channel["lon"]) == pytest.approx((50.009, 0.014), abs=0.002)
    assert nowhere["frame"] == "north_up"
    assert page(found).count("<svg") == 3
