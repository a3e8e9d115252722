import re
from dataclasses import replace
from pathlib import Path

import pytest

from pipeline.errors import InputError
from sapri.config import Config, load_config
from stages.settings import AcquisitionSettings

EXAMPLES = Path(__file__).parents[2] / "config"


def load(tmp_path, content):
    (tmp_path / "sapri.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(tmp_path / "sapri.toml")


def test_the_example_shows_the_defaults():
    assert load_config(EXAMPLES / "replay.toml") == Config()


def test_the_examples_commented_settings_are_valid(tmp_path):
    config = load(tmp_path, re.sub(r"(?m)^# (\w+ = )", r"\1", (EXAMPLES / "replay.toml").read_text()))
    assert config.output.plots == tmp_path / "plots.jsonl"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff[acquisition]\r\nsector_deg = 30\r\n",
        "[Acquisition]\n\n  SECTOR_DEG=30.0",
        "acquisition.sector_deg='30'",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert load(tmp_path, text) == replace(Config(), acquisition=AcquisitionSettings(sector_deg=30))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "[acquisition]\nsector_dg = 3",
            "unknown key acquisition.sector_dg .did you mean acquisition.sector_deg",
        ),
        ("sector_deg = 3", "did you mean acquisition.sector_deg"),
        ("[acquisition]\nsector_deg = 0", "acquisition.sector_deg: .* greater than 0"),
        ("[acquisition]\nsector_deg = nan", "acquisition.sector_deg"),
        ("[acquisition]\nsector_deg = 22,5", "line 2"),
        ("[tracker]\n[Tracker]", "twice"),
        ("[tracker]".encode("utf-16"), "UTF-8"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 2**21, "too large"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"sapri\.toml: .*{cause}"):
        load(tmp_path, content)
