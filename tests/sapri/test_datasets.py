from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from pipeline.errors import InputError
from sapri.datasets import Data, sheet
from sapri.training import recipe_of, train_ensemble

CLEAN = "Len,Beam,len,Class\n1.5,20,3,tug\n2.25,10,-4,ferry\n7,30,5,tug\n8.5,15,6,ferry\n"
BARE = CLEAN.partition("\n")[2]
ROWS = [[1.5, 20, 3], [2.25, 10, -4], [7, 30, 5], [8.5, 15, 6]]
LABELS = ["tug", "ferry", "tug", "ferry"]


def each_line(change, text=CLEAN):
    return "".join(change(at, line) + "\n" for at, line in enumerate(text.splitlines()))


def without_class(text):
    return each_line(lambda _, line: line.rpartition(",")[0], text)


def class_first(text):
    return each_line(lambda _, line: ",".join(line.rsplit(",", 1)[::-1]), text)


@pytest.fixture
def table(tmp_path):
    def write(text, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8", newline="")
        return Data(tmp_path / "t.csv", **options)

    return write


def model_of(dataset):
    return SimpleNamespace(measures=dataset.measures, classes=tuple(set(dataset.labels)), unit="m", parts={})


SAVED = {
    "clean": CLEAN,
    "no header": BARE,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": BARE.replace(",", "  "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mark without header": "\ufeff" + BARE,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Echoes,2024\n\n" + CLEAN,
    "title without header": "Echoes of May,,,\n" + BARE,
    "padded": CLEAN.replace(",", " , "),
    "trailing column": CLEAN.replace("\n", ",\n"),
    "pandas index": each_line(lambda at, line: f"{at * 7 or ''},{line}"),
    "R row names": each_line(lambda at, line: f'"{at}",{line}' if at else line),
    "id column": each_line(lambda at, line: f"{at * 3 or 'ID'},{line}"),
    "counted rows": each_line(lambda at, line: f"{at},{line}", BARE),
    "counted columns": "0,1,2,3\n" + BARE,
    "header twice": CLEAN.replace("7,30", "Len,Beam,len,Class\n7,30"),
    "lower-case header": CLEAN.lower(),
    "label case": CLEAN.replace("5,tug", "5,TUG"),
    "class first": class_first(CLEAN),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_tables_as_people_save_them_read_like_clean_ones(table, text):
    dataset = table(text).labelled()
    assert dataset.rows.tolist() == ROWS
    assert dataset.labels.tolist() == LABELS
    assert table(text).to_classify(model_of(dataset)).rows.tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",10,", ",,"), "line 3, column 'Beam': the value is missing"),
        (CLEAN.replace(",10,", ",wide,"), "line 3, column 'Beam': 'wide' is not a plain number"),
        (BARE.replace("1.5,20", "?,?"), "line 1, column 1: '\\?' is not"),
        (CLEAN.replace("-4,ferry", "-4"), "line 3, column 'Class': the value is missing"),
        (CLEAN.replace("2.25", "2,25"), "line 3: 5 values for 4 columns"),
        (CLEAN.replace("2.25", "1e35"), "line 3, column 'Len': 1e35 is over the limit"),
        ('a,b,c\n5,"1,200",x\n6,900,y\n', "line 2, column 'b': '1,200' may hold a thousands"),
        ("1,5,g\n4,7,G\n", "one class or two"),
        ("a,label,kind\n5,1,x\n7,2,y\n", "'label' or 'kind'; choose with --class-column"),
        ("".join(f"{at % 3},{at / 7}\n" for at in range(30)), "column 2: 30 different values"),
        ("a,b,c\n", "no row of numbers"),
        ("", "empty"),
    ],
)
def test_a_fault_is_named(table, text, message):
    with pytest.raises(InputError, match=message):
        table(text).labelled()


def test_a_table_past_the_limit_is_refused(table, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="too large"):
        table(CLEAN).labelled()


def test_numbers_are_labels_and_columns_can_be_named(table):
    text = "kind,vessel,x\n1.0,A,5\n2,a,6\n1,B,9\n"
    dataset = table(text, class_column="KIND", group_column="2").labelled()
    assert dataset.labels.tolist() == ["1", "2", "1"]
    assert dataset.groups.tolist() == ["a", "a", "b"]
    assert (dataset.measures, dataset.rows.tolist()) == (("x",), [[5], [6], [9]])


@pytest.mark.parametrize("trained_on", [CLEAN, BARE, CLEAN.upper()])
@pytest.mark.parametrize("text", [CLEAN, BARE, without_class(CLEAN), without_class(BARE), CLEAN.upper()])
def test_a_table_to_classify_needs_no_class_or_header(table, trained_on, text):
    model = model_of(table(trained_on).labelled())
    assert table(text).to_classify(model).rows.tolist() == ROWS


def test_columns_are_matched_by_name(table):
    model = model_of(table(CLEAN).labelled())
    assert table("note,len,BEAM,Len\nfine,3,20,1.5\n").to_classify(model).rows.tolist() == ROWS[:1]
    with pytest.raises(InputError, match="column 'Beam'"):
        table("Len,Width,len\n1,5,3\n").to_classify(model)
    with pytest.raises(InputError, match="takes 3 measures, and the table has 2 columns"):
        table("1,5\n").to_classify(model)


def test_a_numeric_class_in_front_is_not_taken_for_a_measure(table):
    text = class_first(BARE).replace("tug", "1").replace("ferry", "2")
    model = model_of(table(text, class_column="1").labelled())
    assert table(text, class_column="1").to_classify(model).rows.tolist() == ROWS
    with pytest.raises(InputError, match="--class-column"):
        table(text).to_classify(model)


def draw_chip(path, length, side=48, sea=10):
    pixels = np.full((side, side), sea, np.uint8)
    pixels[side // 2 - 2 : side // 2 + 2, (side - length) // 2 : (side + length) // 2] = 200
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, "PNG")


@pytest.fixture
def chips(tmp_path):
    for name, length in {"short/b.png": 10, "short/a.PNG": 12, "long/c.png": 30, ".old/d.png": 9}.items():
        draw_chip(tmp_path / name, length)
    (tmp_path / "short/._a.png").write_text("not a picture")
    (tmp_path / "short/Thumbs.db").write_text("not a picture")
    return tmp_path


def test_chips_are_read_by_name_and_measured_in_their_unit(chips):
    pixels, metres = Data(chips).labelled(), Data(chips, pixel_m=10).labelled()
    assert pixels.sources.tolist() == [f"{chips}/{n}" for n in ("long/c.png", "short/a.PNG", "short/b.png")]
    assert pixels.labels.tolist() == ["long", "short", "short"]
    assert (pixels.unit, metres.unit, pixels.groups) == ("px", "m", None)
    assert np.exp(metres.rows[:, 0]) == pytest.approx([300, 120, 100], rel=0.25)
    assert Data(chips / "short").to_classify(None).rows.tolist() == pixels.rows[1:].tolist()
    shortcuts = {name: values.tolist() for name, values in Data(chips).shortcuts().items()}
    assert shortcuts == {"median_brightness": [10] * 3, "chip_size": [48] * 3}


def test_the_index_gives_groups_and_must_list_every_chip(chips):
    index = "Chips\nFile;Group\nshort\\a.PNG;7\nmoved/c.png;8\n"
    (chips / "index.csv").write_text(index + "b.png;7\n")
    assert Data(chips).labelled().groups.tolist() == ["8", "7", "7"]
    (chips / "index.csv").write_text(index)
    with pytest.raises(InputError, match=r"does not list short/b\.png"):
        Data(chips).labelled()


def test_an_index_whose_groups_have_another_name_is_not_ignored(chips):
    (chips / "index.csv").write_text("file,ship\na.PNG,7\nb.png,7\nc.png,8\n")
    with pytest.raises(InputError, match="--group-column file"):
        Data(chips).labelled()
    assert Data(chips, group_column="ship").labelled().groups.tolist() == ["8", "7", "7"]
    assert len(set(Data(chips, group_column="file").labelled().groups)) == 3


def test_a_chip_needs_a_class_to_train_on(chips):
    with pytest.raises(InputError, match="has no class"):
        Data(chips / "short").labelled()


def test_the_real_data_is_read_whole(data):
    assert Data(data / "tables/vehicle.csv").labelled().rows.shape == (846, 18)
    assert Data(data / "tables/ionosphere.csv").labelled().rows.shape == (351, 34)
    chips = Data(data / "ship_chips").labelled()
    assert np.unique(chips.labels, return_counts=True)[1].tolist() == [194, 39, 112]
    assert len(chips.groups) == 345


def test_numeric_classes_are_not_taken_for_a_missing_measure(table):
    rows = [(at % 7, 10 * (at % 2) + at / 9, 1 + at % 2) for at in range(40)]
    whole = "".join(f"{first},{last},{label}\n" for first, last, label in rows)
    model = train_ensemble(table(whole).labelled(), recipe_of(["gaussian_bayes"]))
    assert len(table(without_class(whole)).to_classify(model)) == 40
    with pytest.raises(InputError, match="one measure is missing"):
        table("".join(f"{first},{label}\n" for first, _, label in rows)).to_classify(model)
