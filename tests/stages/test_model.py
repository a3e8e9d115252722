import io
import json
import os
import zipfile

import numpy as np
import pytest

from pipeline.errors import InputError
from stages import model as model_file
from stages.model import Member, Model, Part


def small_model(weights=None):
    weights = np.arange(6, dtype=np.float32).reshape(2, 3).T if weights is None else weights
    ensemble = {"z/..": Member("mlp", {"weights": weights}), "a": Member("rbf", {"count": np.arange(3)})}
    return Model(("båt", "<b>"), ("length_m", "width_m"), ensemble, "px")


@pytest.fixture
def path(tmp_path):
    small_model().save(tmp_path / "ships.model")
    return tmp_path / "ships.model"


def rewrite(path, change):
    with np.load(path) as archive:
        entries = dict(archive)
    header = json.loads(entries["header"].tobytes()) | change
    with path.open("wb") as file:
        np.savez(file, **entries | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


def assert_refused(path, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Model.load(path)
    assert str(caught.value).startswith(str(path))
    assert "\n" not in str(caught.value)


def contents(model):
    arrays = [
        (member.method, name, array.dtype, array.tolist())
        for member in model.ensemble.values()
        for name, array in member.arrays.items()
    ]
    return model.classes, model.members, model.measures, model.unit, model.combiner, arrays


def test_a_saved_model_comes_back_and_saves_to_the_same_bytes(path):
    before = path.read_bytes()
    loaded = Model.load(path)
    assert contents(loaded) == contents(small_model())
    assert loaded.members == ("z/..", "a")
    loaded.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_structures_and_extras_come_back(path):
    member = Member("rbf", {"a": np.ones(2)}, ("fields",), (Member("mlp", {"a": np.zeros(1)}),), 0.9)
    extra = Part({"threshold": [2.5, "dB"]}, {"a": np.arange(3)})
    Model(("a", "b"), ("x",), {"m": member}, cell_m=(1, 3), parts={"detector": extra}).save(path)
    loaded = Model.load(path)
    assert (repr(loaded.ensemble["m"]), repr(loaded.parts["detector"])) == (repr(member), repr(extra))
    assert loaded.cell_m == (1, 3)


def test_nesting_is_limited(path):
    member = {"name": "m", "method": "mlp", "arrays": {}, "features": ["measures"], "sure": None, "after": []}
    for _ in range(model_file.MAX_NESTING):
        member = member | {"after": [member]}
    rewrite(path, {"members": [member]})
    assert_refused(path, "nested over")


def test_a_failed_save_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(ValueError, match="pickle"):
        small_model(np.array([print])).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
    with pytest.raises(InputError, match="cannot write"):
        small_model().save(path / "inside")


def test_missing_empty_and_foreign_files(tmp_path):
    path = tmp_path / "other.npz"
    assert_refused(path, "No such file")
    assert_refused(tmp_path, "not a regular file")
    os.mkfifo(tmp_path / "pipe")
    assert_refused(tmp_path / "pipe", "not a regular file")
    path.touch()
    assert_refused(path, "empty")
    path.write_text("length,width\n")
    assert_refused(path, "not a Sapri model")
    np.savez(path, weights=np.ones(3))
    assert_refused(path, "not a Sapri model")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2.*newer"),
        ({"format": "other"}, "not a Sapri model"),
        ({"classes": ["a", "a"]}, "damaged.*classes"),
        ({"members": []}, "damaged.*members"),
        ({"members": [3]}, "damaged"),
        ({"unit": "ft"}, "damaged.*unit"),
    ],
)
def test_bad_headers(path, change, cause):
    rewrite(path, change)
    assert_refused(path, cause)


def test_a_cut_or_changed_file_is_refused_or_unharmed(path):
    whole = path.read_bytes()
    for at in range(4, len(whole)):
        path.write_bytes(whole[:at])
        assert_refused(path, "damaged")
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            loaded = Model.load(path)
        except InputError:
            continue
        assert contents(loaded) == contents(small_model())


def test_weights_that_are_not_finite(path):
    small_model(np.array([np.nan])).save(path)
    assert_refused(path, "not finite")


@pytest.mark.parametrize(("dtype", "shape"), [("|O", (1,)), ("<f8", (2**50,))])
def test_pickles_and_false_sizes(path, dtype, shape):
    entry = io.BytesIO()
    np.lib.format.write_array_header_1_0(entry, {"descr": dtype, "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.npy", entry.getvalue() + bytes(8))
    assert_refused(path, "not an array of numbers")


def test_the_size_limit_counts_unpacked_bytes(path, monkeypatch):
    small_model(np.zeros(2**18)).save(path)
    assert path.stat().st_size < 2**20
    monkeypatch.setattr(model_file, "MAX_BYTES", 2**20)
    assert_refused(path, "too large")
    with pytest.raises(InputError, match="cannot write the model: it is over 1 MiB"):
        small_model(np.zeros(2**18)).save(path)
