import json

import numpy as np
import pytest
from typer.testing import CliRunner

from pipeline.errors import InputError
from sapri.cli import app
from tests.sapri.command import refusal
from tests.sapri.test_datasets import draw_chip

QUICK = ("--members", "gaussian_bayes,knn")
RED = "\x1b[31m[bold]tug"


def run(*arguments):
    """In this process, which spares the imports."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def samples(*arguments):
    return json.loads(run("classify", *arguments, "--json"))["samples"]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "boats.csv"
    noise = np.random.default_rng(0).normal(size=(60, 2))
    rows = (f"{20 + 40 * (at % 2) + a},{8 + b},{(RED, 'ferry')[at % 2]}\n" for at, (a, b) in enumerate(noise))
    path.write_text("length,beam,kind\n" + "".join(rows))
    return path


@pytest.fixture(scope="module")
def model(table):
    path = table.with_name("boats.npz")
    assert "100.0% accuracy" in run("train", table, "-o", path, *QUICK)
    return path


def test_a_trained_model_classifies_rows_without_labels(model, tmp_path):
    (tmp_path / "new.csv").write_text("Beam;Length\n8;60,1\n8,1;20\n900;60\n")
    found = samples(model, tmp_path / "new.csv")
    assert [(s["source"], s["class"]) for s in found] == [
        ("line 2", "ferry"),
        ("line 3", RED),
        ("line 4", "unknown"),
    ]
    assert (found[2]["best"], found[2]["reason"]) == ("ferry", "unlike the training data")
    assert found[0]["votes"]["knn"]["ferry"] > 0.9
    assert r"\x1b[31m[bold]tug" in run("classify", model, tmp_path / "new.csv")


def test_a_seed_repeats_a_model(table, model, tmp_path):
    for _ in range(2):
        report = json.loads(run("train", table, "-o", tmp_path / "m", *QUICK, "--json"))
    assert report["data"]["classes"] == {RED: 30, "ferry": 30}
    assert (tmp_path / "m").read_bytes() == model.read_bytes()


def test_no_other_file_is_overwritten(table, tmp_path):
    before = table.read_bytes()
    np.savez(tmp_path / "arrays.npz", header=np.zeros(3))
    assert "not a Sapri model" in refusal("train", table, "-o", table)
    with pytest.raises(InputError, match="not a Sapri model"):
        run("train", table, "-o", tmp_path / "arrays.npz")
    with pytest.raises(InputError, match="cannot write"):
        run("train", table, "-o", tmp_path / "nowhere/m")
    with pytest.raises(InputError, match="not an HTML page"):
        run("evaluate", table, "--report", table)
    assert table.read_bytes() == before


def test_a_failed_run_leaves_the_model_whole(table, model, tmp_path):
    before = model.read_bytes()
    (tmp_path / "rare.csv").write_text(table.read_text() + "1,2,raft\n")
    with pytest.raises(InputError, match="class 'raft'"):
        run("train", tmp_path / "rare.csv", "-o", model)
    assert model.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--members", "svm"), "no method 'svm'"),
        (("--features", "pixels"), "need chips"),
        (("--reject-high", "nan"), "from 0 to 1"),
        (("--pixel-m", "10"), "for a folder of chips"),
    ],
)
def test_options_that_do_not_fit_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        run("evaluate", table, "--repeats", 1, *options)


def test_chips_are_evaluated_trained_on_and_classified(tmp_path):
    chips, model, page = tmp_path / "chips", tmp_path / "m", tmp_path / "report.html"
    for at in range(12):
        draw_chip(chips / f"short/{at:02}.png", 8 + at % 5, sea=5 + at)
        draw_chip(chips / f"long/{at:02}.png", 26 + at, side=64, sea=5 + at)
    options = (*QUICK, "--only-recipe", "--repeats", 1)
    report = json.loads(run("evaluate", chips, *options, "--json", "--report", page))
    assert report["methods"]["max_sum"]["balanced_accuracy"] == 100
    assert report["shortcuts"]["chip_size"]["accuracy"] == 100
    assert "chip size alone" in page.read_text()
    assert "refitted" in run("evaluate", chips, *options)

    assert "--pixel-m 10" in run("train", chips, "-o", model, *QUICK, "--pixel-m", 10)
    assert [s["best"] for s in samples(model, chips, "--pixel-m", 10)] == ["long"] * 12 + ["short"] * 12
    in_pixels = samples(model, chips / "long")[0]
    assert (in_pixels["class"], in_pixels["confidence"]) == ("unknown", None)
    assert "--pixel-m" in in_pixels["reason"]
