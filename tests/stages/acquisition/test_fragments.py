import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.acquisition.capture.fragments import MAX_PENDING_FRAGMENTS, Reassembler
from tests.stages.acquisition import builders as build

STREAM = build.navico_stream(3)


def reassemble(packets):
    reassembler, payloads = Reassembler(), []
    for time_s, packet in packets:
        key = tuple(int.from_bytes(field) for field in (packet[12:16], packet[16:20], packet[4:6]))
        flags = int.from_bytes(packet[6:8])
        if whole := reassembler.add(time_s, key, (flags & 0x1FFF) * 8, flags >= 0x2000, packet[20:]):
            payloads.append(whole[8:])
    reassembler.finish()
    return payloads, reassembler.incomplete


@given(st.permutations(range(72)))
def test_any_order_with_copies_gives_each_datagram_once(order):
    packets = build.packets(STREAM) * 2
    payloads, incomplete = reassemble(packets[index] for index in order)
    assert sorted(payloads) == sorted(item.payload for item in STREAM)
    assert incomplete == 0


@pytest.mark.parametrize("checksum", [True, False])
@pytest.mark.parametrize("lost", range(12))
def test_a_reused_id_never_fills_the_hole_in_an_older_datagram(lost, checksum):
    packets = [(item.time_s, part) for item in STREAM for part in build.fragments(item, 7, checksum=checksum)]
    del packets[lost]
    assert reassemble(packets) == ([item.payload for item in STREAM[1:]], 1)


def test_pending_fragments_are_limited():
    reassembler = Reassembler()
    for ip_id in range(MAX_PENDING_FRAGMENTS + 100):
        reassembler.add(0.0, (1, 2, ip_id), 0, True, bytes(8))
    assert reassembler.incomplete == 100
