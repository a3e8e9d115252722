import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.acquisition.sensors.signalk import MAX_MESSAGE_CHARS, SUBSCRIPTION, SignalKReader
from stages.messages import AisReport, Frame, OwnShip
from tests.stages.acquisition.test_own_ship import acquire, only, spokes

SELF = "vessels.urn:mrn:imo:mmsi:230000001"
OTHER = "vessels.urn:mrn:imo:mmsi:244000002"
NOW = "2024-05-01T12:00:00.000Z"
HELLO = json.dumps({"version": "1.0.4", "timestamp": NOW, "self": SELF, "roles": ["master", "main"]})
VALUES = {
    "navigation.magneticVariation": math.radians(-4),
    "navigation.headingMagnetic": math.radians(2),
    "navigation.speedOverGround": 5.5,
    "navigation.courseOverGroundTrue": math.pi,
    "navigation.position": {"latitude": 60.1, "longitude": 24.9},
}
PARTICULARS = {
    "": {"name": "MARIA"},
    "design.length": {"overall": 90},
    "design.beam": 12,
    "design.aisShipType": {"id": 70, "name": "Cargo ship"},
    "navigation.state": "moored",
    "sensors.ais.class": "B",
}


def deltas(context, values, timestamp=NOW):
    """A delta for each value, as a server sends them to a subscriber."""
    updates = [
        {"$source": "n2k.3", "timestamp": timestamp, "values": [{"path": path, "value": value}]}
        for path, value in values.items()
    ]
    return [json.dumps({"context": context, "updates": [update]}) for update in updates]


def read(texts, time_s=0.0, reader=None):
    reader = reader or SignalKReader("test")
    return [message for text in texts for message in reader.feed(text, time_s)]


@pytest.mark.parametrize("context", [SELF, "vessels.self", None])
def test_own_ship(context):
    messages = list(acquire([*read([HELLO, *deltas(context, VALUES)]), spokes([0.1])]))
    (fix,), (frame,) = only(OwnShip, messages), only(Frame, messages)
    assert (fix.lat, fix.lon, fix.course_deg, fix.speed_mps) == (60.1, 24.9, 180, 5.5)
    assert frame.heading_deg == pytest.approx([358])
    assert not only(AisReport, messages)


@pytest.mark.parametrize("order", [list, reversed])
def test_a_vessel_is_put_together_from_its_deltas(order):
    report = read([HELLO, *order(deltas(OTHER, VALUES | PARTICULARS))])[-1]
    expected = AisReport(
        0.0, 244000002, True, 60.1, 24.9, 180.0, 5.5, math.nan, True, "MARIA", 70, 90.0, 12.0
    )
    assert repr(report) == repr(expected)


def test_later_particulars_do_not_make_an_old_position_new():
    reader = SignalKReader("test")
    read(deltas(OTHER, VALUES), 0, reader)
    assert all(math.isnan(report.lat) for report in read(deltas(OTHER, PARTICULARS), 60, reader))


def test_old_cached_motion_is_not_taken_for_the_present():
    old = "2024-05-01T11:00:00Z"
    texts = [HELLO, *deltas(SELF, VALUES, old), *deltas(OTHER, VALUES | PARTICULARS, old)]
    reports = list(acquire(read(texts)))
    assert all(math.isnan(report.lat) for report in reports)
    assert reports[-1].name == "MARIA"


def test_the_subscription_covers_what_is_read():
    assert {row["path"] for row in json.loads(SUBSCRIPTION)["subscribe"]} >= {*VALUES, *PARTICULARS}


@pytest.mark.parametrize(
    "text", ["", "[]", "7", '{"updates": [1]}', "[" * 10**5, "{}" + " " * MAX_MESSAGE_CHARS], ids=len
)
def test_a_malformed_message_is_counted(text):
    reader = SignalKReader("test")
    assert (read([text], reader=reader), reader.malformed) == ([], 1)


KEYS = st.sampled_from(["latitude", "longitude", "overall", "id", "name", "mmsi"])
JUNK = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=4,
)


@given(st.sampled_from([SELF, OTHER]) | JUNK, JUNK)
def test_any_value_gives_nothing_impossible_and_spoils_nothing_later(context, junk):
    reader = SignalKReader("test")
    for message in read([HELLO, *deltas(context, dict.fromkeys(VALUES | PARTICULARS, junk))], 0, reader):
        limits = {"lat": 90, "lon": 180, "degrees": 360, "speed_mps": 100}
        assert not any(abs(getattr(message, name, 0)) > limit for name, limit in limits.items())
    assert read(deltas(SELF, VALUES), 1, reader)[-1].lat == 60.1
