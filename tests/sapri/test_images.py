import io
import json
import struct
import zlib

import imagecodecs
import numpy as np
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pipeline.errors import InputError
from stages.acquisition.images import read_image
from tests.sapri.command import read_lines, refusal, sapri

BOXES = [[40, 30, 60, 36], [150, 100, 158, 130]]
SEA = np.random.default_rng(0).rayleigh(10, (160, 240)).astype(np.uint8)
for x0, y0, x1, y1 in BOXES:
    SEA[y0:y1, x0:x1] = 200

WRITERS = {
    "grey.png": lambda path: Image.fromarray(SEA).save(path),
    "rgba.png": lambda path: Image.fromarray(SEA).convert("RGBA").save(path),
    "palette.png": lambda path: Image.fromarray(SEA).convert("P").save(path),
    "wide.png": lambda path: Image.fromarray(SEA.astype(np.uint16) * 16).save(path),
    "photo.jpg": lambda path: Image.fromarray(SEA).convert("RGB").save(path, quality=95),
    "wide.tif": lambda path: tifffile.imwrite(path, SEA.astype(">u2") * 257, compression="lzw"),
    "rgba.tif": lambda path: Image.fromarray(SEA).convert("RGBA").save(path),
    "float.tif": lambda path: tifffile.imwrite(path, np.where(SEA > 0, SEA / 255, np.nan).astype("f4")),
    "double.tif": lambda path: tifffile.imwrite(path, SEA / 1e4 - 5),
    "planes.tif": lambda path: tifffile.imwrite(path, [SEA, SEA], planarconfig="separate", tile=(64, 64)),
    "no data.tif": lambda path: tifffile.imwrite(path, np.where(SEA > 0, SEA, np.float32(-9999))),
    "tagged.tif": lambda path: tifffile.imwrite(
        path, np.where(SEA > 0, SEA, np.uint16(65535)), extratags=[(42113, "s", 0, "65535")]
    ),
    "wide rgb.png": lambda path: imagecodecs.imwrite(path, np.dstack([SEA.astype(np.uint16)] * 3)),
    "no suffix": lambda path: Image.fromarray(SEA).save(path, "png"),
}


def test_every_kind_of_image_gives_the_same_boxes(tmp_path):
    for name, write in WRITERS.items():
        write(tmp_path / name)
    done = sapri("replay", *WRITERS, "--plots", "plots", "--json", cwd=tmp_path)
    plots = read_lines(tmp_path / "plots")
    for name in WRITERS:
        np.testing.assert_allclose([plot["box"] for plot in plots if plot["source"] == name], BOXES, atol=1)
    assert json.loads(done.stdout)["plots"] == len(plots)
    assert {(plot["class"], plot["confidence"]) for plot in plots} == {("unknown", None)}
    assert done.stderr.count("--pixel-m") == 1


def test_with_a_pixel_size_the_model_takes_the_unit(tmp_path):
    WRITERS["grey.png"](tmp_path / "a.png")
    done = sapri("replay", "a.png", "--pixel-m", 10, "--plots", "plots", "--in-process", cwd=tmp_path)
    assert [len(plot["votes"]) for plot in read_lines(tmp_path / "plots")] == [3, 3]
    assert "--pixel-m" not in done.stderr


def test_a_cut_image_gives_what_it_holds(tmp_path):
    WRITERS["grey.png"](path := tmp_path / "a.png")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = sapri("replay", path, "--plots", tmp_path / "plots", "--in-process", "--json")
    assert "cut short" in done.stderr
    assert json.loads(done.stdout)["images"] == 1
    np.testing.assert_allclose(read_lines(tmp_path / "plots")[0]["box"], BOXES[0], atol=1)


def test_too_many_pixels_are_refused_before_they_are_read(tmp_path):
    WRITERS["grey.png"](path := tmp_path / "a.png")
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 10**5, 10**5) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    assert "a.png: an image of 100000 x 100000" in refusal("replay", path)


def test_images_and_plots_do_not_play_together(tmp_path):
    WRITERS["grey.png"](tmp_path / "a.png")
    (tmp_path / "b.csv").write_text("time,range_m,bearing_deg\n1,2,3\n")
    assert "different kinds" in refusal("replay", tmp_path / "a.png", tmp_path / "b.csv")


@given(st.sampled_from(["png", "jpeg", "tiff"]), st.dictionaries(st.integers(4, 200), st.integers(0, 255)))
def test_a_damaged_image_is_read_or_refused_by_name(tmp_path_factory, kind, damage):
    Image.fromarray(SEA[:20, :20]).save(buffer := io.BytesIO(), kind)
    content = bytearray(buffer.getvalue())
    for place, value in damage.items():
        content[place] = value
    (path := tmp_path_factory.getbasetemp() / "damaged").write_bytes(content)
    try:
        pixels = read_image(path)
    except InputError as error:
        assert str(path) in str(error)  # noqa: PT017
    else:
        assert pixels.ndim == 2
        assert (pixels >= 0).all()


def test_a_model_of_chips_answers_the_same_on_the_chain(tmp_path):
    rng = np.random.default_rng(1)
    for number in range(24):
        chip = rng.rayleigh(10, (32, 32))
        chip[14:18, 6 : 12 + 12 * (number % 2) + number % 5] += 120
        (tmp_path / "chips" / f"c{number % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(chip.astype(np.uint8)).save(tmp_path / "chips" / f"c{number % 2}" / f"{number}.png")
    sapri("train", "chips", "-o", "model", "--members", "gaussian_bayes", cwd=tmp_path)
    samples = json.loads(sapri("classify", "model", "chips", "--json", cwd=tmp_path).stdout)["samples"]
    files = [sample["source"] for sample in samples]
    sapri("replay", *files, "--model", "model", "--plots", "plots", "--in-process", cwd=tmp_path)
    assert [plot["class"] for plot in read_lines(tmp_path / "plots")] == [
        sample["class"] for sample in samples
    ]
