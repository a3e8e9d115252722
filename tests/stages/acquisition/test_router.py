from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from pipeline.errors import InputError
from pipeline.messages import Tick
from stages.acquisition.datagrams import Datagrams
from stages.acquisition.decoder import Decoder, Sensor
from stages.acquisition.router import Router
from stages.messages import Frame
from tests.stages.acquisition import builders as build

OTHER = "236.6.7.13:6657"


def play(router, datagrams, cuts=()):
    batch = Datagrams.of(sorted(datagrams))
    edges = [0, *sorted(cuts), len(batch)]
    messages = [m for start, stop in pairwise(edges) for m in router.feed(batch[start:stop])]
    return [*messages, *router.finish()]


def ranges_m(messages):
    return (build.spokes(messages).cell_m[::32] * 1024).tolist()


QUIET = build.navico_stream(2, 0, to=OTHER, range_m=500)
BUSY = build.navico_stream(3, 0.01)


def test_the_busiest_stream_is_taken_and_named():
    with capture_logs() as logs:
        assert ranges_m(play(Router(), QUIET + BUSY)) == [1000] * 3
    assert [(log["stream"], log["others"]) for log in logs] == [
        (f"{build.VIDEO}@{build.RADAR}", [f"{OTHER}@{build.RADAR}"])
    ]


def test_a_stream_can_be_chosen_by_destination_and_sender():
    twin = build.navico_stream(1, 0, sender="10.0.0.2", range_m=250)
    assert ranges_m(play(Router(OTHER), QUIET + BUSY + twin)) == [500] * 2
    assert ranges_m(play(Router(f"{build.VIDEO}@10.0.0.2"), QUIET + BUSY + twin)) == [250]


@pytest.mark.parametrize("text", ["", "6678", "236.6.7:1", "236.6.7.8:70000", "236.6.7.8:1@x"])
def test_a_misspelt_stream_is_refused(text):
    with pytest.raises(InputError, match="address and port"):
        Router(text)


def test_a_stream_is_kept_until_it_falls_silent():
    first = build.navico_stream(3, 0, period_s=4)
    second = build.navico_stream(10, 5, period_s=2, to=OTHER, range_m=500)
    assert ranges_m(play(Router(), first + second)) == [1000] * 3 + [500] * 3


def test_time_alone_ends_a_survey():
    router = Router()
    assert [*router.feed(Datagrams.of(BUSY)), *router.advance(1)] == []
    assert ranges_m(router.advance(4)) == [1000] * 3


class Toy(Decoder):
    """A make whose cell size comes in reports."""

    name = "toy"
    cell_m = np.nan

    @staticmethod
    def is_video(datagrams):
        return datagrams.field(0, "u1") == ord("V")

    @staticmethod
    def is_report(datagrams):
        return datagrams.field(0, "u1") == ord("R")

    def report(self, datagram):
        self.cell_m = datagram.payload[1]

    def decode(self, datagrams):
        zeros = np.zeros(len(datagrams))
        yield Frame(np.zeros((len(zeros), 1), np.uint8), 1, 0, self.cell_m, datagrams.time_s, zeros, zeros)


class Bell(Sensor):
    @staticmethod
    def recognises(datagrams):
        return datagrams.field(0, "u1") == ord("$")

    def decode(self, datagram):
        yield Tick(datagram.time_s)


@given(st.lists(st.integers(0, 10)))
def test_reports_and_sensors_keep_their_place_however_batches_fall(cuts):
    traffic = [
        build.datagram(0, b"R\x05", to=OTHER),
        build.datagram(1, b"V"),
        build.datagram(2, b"R\x09", sender="10.0.0.2", to=OTHER),
        build.datagram(3, b"V"),
        build.datagram(4, b"$", sender="10.0.0.3", to=OTHER),
        build.datagram(5, b"V"),
        build.datagram(6, b"?"),
        build.datagram(7, b"R\x07", to=OTHER),
        build.datagram(8, b"V"),
        build.datagram(9, b"?", to=OTHER),
    ]
    router, events = Router(decoders=[Toy], sensors=[Bell()]), []
    for message in play(router, traffic, cuts):
        events += [(time_s, getattr(message, "cell_m", "bell")) for time_s in np.atleast_1d(message.time_s)]
    assert events == [(1, 5), (3, 5), (4, "bell"), (5, 5), (8, 7)]
    assert router.malformed == 1
