import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pipeline.codec import Envelope, WireError, decode, encode
from pipeline.messages import Command, Tick
from tests.pipeline.toys import Block


def over_the_wire(message):
    return decode([bytes(frame) for frame in encode(Envelope("run", 7, message))])


@given(arrays(st.sampled_from(["u1", ">i2", "f4", "f8", "?"]), array_shapes(min_side=0, max_side=40)))
def test_arrays_arrive_as_sent(values):
    received = over_the_wire(Block(1, values)).message.values
    np.testing.assert_array_equal(received, values, strict=True)


@pytest.mark.parametrize("side", [3, 300])
def test_a_transposed_array_is_not_scrambled(side):
    values = np.arange(side * (side + 1)).reshape(side, -1).T
    np.testing.assert_array_equal(over_the_wire(Block(1, values)).message.values, values)


def test_nested_records_and_the_envelope_arrive():
    run_id, sequence, message, _ = over_the_wire(Command("at", {"when": Tick(np.float32(1.5))}))
    assert (run_id, sequence, message.name, message.arguments["when"].time_s) == ("run", 7, "at", 1.5)


def test_a_sent_array_cannot_be_changed():
    values = np.zeros(3)
    Block(1, values)
    with pytest.raises(ValueError, match="read-only"):
        values[0] = 1


def test_another_format_version_is_refused():
    with pytest.raises(WireError, match="format 99"):
        decode([msgpack.packb((99, "run", 0, {"$kind": "End"}))])


@given(st.binary(max_size=3))
def test_foreign_bytes_are_refused(junk):
    with pytest.raises(WireError):
        decode([junk])
