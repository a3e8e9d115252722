import math
import subprocess
import sys
from functools import reduce
from itertools import pairwise
from operator import xor

import numpy as np
import pynmea2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.acquisition.datagrams import Datagrams
from stages.acquisition.sensors.nmea import MAX_LINE_BYTES, MAX_SENDERS, NmeaReader, NmeaSensor
from stages.acquisition.sensors.readings import HeadingReading, PositionReading
from tests.stages.acquisition import builders as build

KNOT = 1852 / 3600
NAN = math.nan


def sentence(body, start="$"):
    return f"{start}{body}*{reduce(xor, body.encode('latin-1'), 0):02X}\r\n".encode("latin-1")


def read(*pieces):
    reader = NmeaReader("test")
    return [message for piece in pieces for message in reader.feed(piece, 0.0)], reader.malformed


GOOD = {
    "HEHDT,359.9,T": [(359.9, False)],
    "APHDT,6.3,M": [(6.3, False)],
    "HETHS,12.5,A": [(12.5, False)],
    "IIHDM,001,M": [(1, True)],
    "HCHDG,1.0,2.5,W,3.0,W": [(-3,), (358.5, True)],
    "HCHDG,101.0,,,,": [(101, True)],
    "GPRMC,000001,A,3330.0,S,07015.0,W,10,,010120,,": [(NAN, 10 * KNOT), (-33.5, -70.25, 1, True)],
    "GPRMC,,A,0030.0,N,18000.0,E,,,,4.5,E,A": [(4.5,), (0.5, 180, NAN, False)],
    "BMGLL,5310.5,N,516.5,E,,A,D": [(53.175, 5.275, NAN, False)],
    "GPGGA,010203.5,0100.0,N,00200.0,E,2,8,1,,M,,M,,": [(1, 2, 3723.5, False)],
    "GNGNS,000000,0100.0,N,00200.0,W,NA,8,1,,,,": [(1, -2, 0, False)],
    "GPVTG,90.0,T,,M,,N,36,K": [(90, 10)],
}


@pytest.mark.parametrize(("body", "expected"), GOOD.items())
def test_sentences_give_their_values(body, expected):
    messages, malformed = read(sentence(body))
    assert malformed == 0
    assert [tuple(vars(message).values())[2:] for message in messages] == [
        pytest.approx(values, nan_ok=True) for values in expected
    ]


@pytest.mark.parametrize(
    "body",
    [
        "HEHDT,,T",
        "HETHS,12.5,V",
        "GPRMC,000001,V,3330.0,S,07015.0,W,10,20,010120,,",
        "GPRMC,000001,A,3330.0,S,07015.0,W,10,20,010120,,,N",
        "GPRMC,000001,A,,,,,,,,,",
        "GPGGA,010203,0100.0,N,00200.0,E,0,0,,,M,,M,,",
        "GPGLL,5310.5,N,516.5,E,,V",
        "GNGNS,000000,0100.0,N,00200.0,W,NN,0,,,,,",
        "GPVTG,,T,,M,,N,,K",
        "GPXYZ,1",
        "PGRME,15.0,M",
    ],
)
def test_void_empty_and_foreign_sentences_give_nothing(body):
    assert read(sentence(body)) == ([], 0)


@pytest.mark.parametrize(
    "line",
    [
        b"$HEHDT,10.0,T*00\r\n",
        b"$HEHDT,10\r\n",
        b"\xfe\x80\x81\r\n",
        sentence("HEHDT,nan,T"),
        sentence("HEHDT,361,T"),
        sentence("GPGLL,5375.0,N,516.5,E,,A"),
        sentence("GPGLL,5310.0,,516.5,E,,A"),
        sentence("HEHDT,1,T" + "," * MAX_LINE_BYTES),
    ],
    ids=lambda line: repr(line[:24]),
)
def test_a_malformed_line_is_counted_and_the_next_is_read(line):
    messages, malformed = read(line + sentence("HEHDT,7,T"))
    assert ([message.degrees for message in messages], malformed) == ([7], 1)


def test_only_a_talker_that_never_sent_a_checksum_may_omit_it():
    messages, malformed = read(b"$HEHDT,1,T\r\n", sentence("HEHDT,2,T"), b"$HEHDT,3,T\r\n")
    assert ([message.degrees for message in messages], malformed) == ([1, 2], 1)


@pytest.mark.parametrize(("name", "broken"), [("gps", 0), ("nais400-merrimac", 0), ("gofree-merrimac", 142)])
def test_real_logs_give_the_positions_that_pynmea2_computes(data, name, broken):
    log = (data / "nmea" / f"{name}.log").read_bytes()
    fixes = [pynmea2.parse(line) for line in log.decode().split() if line[3:6] in ("RMC", "GGA", "GLL")]
    messages, malformed = read(log)
    places = [(each.lat, each.lon) for each in messages if isinstance(each, PositionReading)]
    np.testing.assert_allclose(places, [(fix.latitude, fix.longitude) for fix in fixes], rtol=0, atol=1e-9)
    assert malformed == broken == log.count(b"\n$SDVLW,$SDVLW")


@given(st.lists(st.tuples(st.integers(0, 700), st.binary(max_size=3))), st.lists(st.integers(0, 2000)))
def test_a_damaged_stream_reads_the_same_however_it_is_split(damage, cuts):
    stream = bytearray(
        b"".join(map(sentence, GOOD)) + b"x" * 1100 + b"\\s:A1*00\\" + sentence("HEHDT,7,T") * 2
    )
    for place, junk in damage:
        stream[place : place + 1] = junk
    pieces = [bytes(stream[start:stop]) for start, stop in pairwise([0, *sorted(cuts), None])]
    assert repr(read(*pieces)) == repr(read(bytes(stream)))
    assert read(*pieces)[0][-1].degrees == 7


@given(st.sampled_from(list(GOOD)), st.integers(0, 12), st.text("0123456789.-+eEWNSinf,_ \xb2", max_size=8))
def test_a_damaged_field_with_a_good_checksum_gives_no_impossible_value(body, index, junk):
    fields = body.split(",")
    fields[index % len(fields)] = junk
    for message in read(sentence(",".join(fields)))[0]:
        limits = {"lat": 90, "lon": 180, "degrees": 360}
        assert all(abs(getattr(message, name, 0)) <= limit for name, limit in limits.items())


def sense(*payloads, senders=("10.0.0.2",)):
    sensor = NmeaSensor()
    rows = [build.datagram(n, each, sender) for n, each in enumerate(payloads) for sender in senders]
    assert sensor.recognises(Datagrams.of(rows)).all()
    messages = [message for row in rows for message in sensor.decode(row)]
    assert sensor.malformed == 0
    return messages


def test_sentences_span_datagrams_from_several_senders():
    line = sentence("HEHDT,7,T").rstrip()
    for cut in range(1, len(line)):
        messages = sense(line[:cut], line[cut:], senders=["10.0.0.2", "10.0.0.3"])
        assert len({message.talker for message in messages if message.degrees == 7}) == 2


def test_a_sentence_with_neither_checksum_nor_line_end_keeps_its_time():
    assert [(each.time_s, each.degrees) for each in sense(b"$HEHDT,1,T", b"$HEHDT,2,T")] == [(0, 1)]


def test_tag_blocks_tell_devices_behind_one_gateway_apart():
    tagged = [b"UdPbC\0\\s:HE000%d,n:5*11\\" % n + sentence("HEHDT,7,T") for n in (1, 2)]
    first, second = sense(*tagged)
    assert isinstance(first, HeadingReading)
    assert first.talker != second.talker


def test_other_traffic_is_left_alone():
    assert sense(b'{"Name": "a $5 plotter!"}\n') == []
    binary = [build.datagram(0, payload) for payload in (b"", b"$\x01\0\0", build.navico_payload([]))]
    assert not NmeaSensor.recognises(Datagrams.of(binary)).any()


def test_the_stalest_of_too_many_senders_is_forgotten():
    sensor, senders = NmeaSensor(), [f"10.0.1.{n}" for n in range(MAX_SENDERS + 1)]
    for sender in senders:
        sensor.decode(build.datagram(0, b"$HEHDT,7", sender))
    assert [len(sensor.decode(build.datagram(0, b",T\n", sender))) for sender in senders[:2]] == [0, 1]


def test_libraries_load_only_when_needed():
    code = (
        "import sys, stages.acquisition.stage, stages.acquisition.sensors.nmea as nmea; nmea.NmeaReader('x');"
        "sys.exit(any(name in sys.modules for name in ('pyais', 'pynmea2', 'pyproj')))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
