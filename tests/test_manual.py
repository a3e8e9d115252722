"""The manual is true: its reference is fresh, its links resolve, and its examples work."""

import os
import re
import runpy
import shlex
import signal
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest
from typer.main import get_command

from pipeline.in_process import run_in_process
from sapri.chain import radar_chain, up_to
from sapri.cli import app
from sapri.config import Config, read_toml
from sapri.recording.settings import RecorderSettings
from sapri.simulator import Radar, Simulation, traffic_scene
from sapri.training import Recipe
from tests.namespace import hosts
from tests.sapri.command import SAPRI, sapri
from tests.sapri.test_datasets import draw_chip
from tests.sapri.test_scenes import write_scenes

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
NOT_RUN = {"service", "speed"}  # whole pages: one is for root, and the other runs the benchmarks
FENCE = re.compile(r"^(<!-- not run: .+? -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
HARMLESS = {"sapri", "echo", "for", "done", "jq", "mv"}


class Block(NamedTuple):
    page: Path
    language: str
    text: str
    runs: bool


BLOCKS = [
    Block(page, language, text, language in ("sh", "python") and not mark and page.stem not in NOT_RUN)
    for page in PAGES
    for mark, language, text in FENCE.findall(page.read_text())
]


def each_block(language):
    chosen = [block for block in BLOCKS if block.language == language]
    return pytest.mark.parametrize("block", chosen, ids=lambda block: block.page.stem)


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(script):
    """The words of each command, without what it is redirected to."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        for command in re.split(r" (?:\||&&) ", " ".join(word.replace(" ", "_") for word in words)):
            if command:
                yield command.partition(" > ")[0].split()


def test_the_reference_is_what_the_code_gives():
    for path, text in runpy.run_path(ROOT / "docs/write_reference.py")["pages"]().items():
        assert path.read_text() == text, "run `python docs/write_reference.py`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_anchors_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]+\.md)", prose(ROOT / "README.md")))
    assert linked == {str(page.relative_to(ROOT)) for page in PAGES if page.parent != ROOT}


@each_block("toml")
def test_toml_is_a_configuration_or_a_recipe(block, tmp_path):
    is_recipe = tomllib.loads(block.text).keys() <= {field.name for field in fields(Recipe)}
    kind = Recipe if is_recipe else Config
    (path := tmp_path / "block.toml").write_text(block.text.replace("TOKEN", "0123456789abcdef"))
    assert isinstance(read_toml(path, kind), kind)


@each_block("sh")
def test_commands_parse(block):
    known = get_command(app).commands
    for words in commands(block.text.replace("$seed", "1")):
        assert not block.runs or words[0] in HARMLESS, "mark the block `<!-- not run: REASON -->`"
        if words[0] in ("runuser", "sudo") and "--" in words:
            words = words[words.index("--") + 1 :]
        if Path(words[0]).name == "sapri" and words[1:] != ["--version"]:
            known[words[1]].make_context(words[1], words[2:]).close()


# Each command runs as it is printed, with options added that keep it short. The page's own win.
BRIEFLY = f"""
sapri() {{
    local name=$1 small=() last=(); shift
    case $name in
        simulate) small=(--spokes 1024 --cells 512 --cell-m 12 --turns 2) ;;
        train) small=(--members perceptron,gaussian_bayes) ;;
        evaluate) small=(--members perceptron,gaussian_bayes --repeats 1)
            if [[ $1 == chips/ ]]; then small+=(--only-recipe); fi ;;
        tap) small=(--turns 1) ;;
        replay) small=(--in-process) last=(--no-display) ;;
    esac
    {shlex.quote(SAPRI)} "$name" "${{small[@]}}" "$@" "${{last[@]}}"
}}
"""
TINY = "--spokes", "256", "--cells", "256", "--cell-m", "24"
TABLE = """
import numpy as np
vessels = np.arange(60) // 2
labels = np.array(["tug", "ferry"])[vessels % 2]
rows = new_rows = np.random.default_rng(0).normal(3 * (vessels % 2)[:, None], size=(60, 3))
"""


@pytest.fixture
def stand_ins(tmp_path, runtime):
    """A folder of the files that the pages name."""
    folder = tmp_path / "stand-ins"
    (folder / "archive").mkdir(parents=True)
    for name in "radar.pcap", "more.pcap", "archive/old.pcap":
        sapri("simulate", folder / name, "--turns", 2, *TINY)
    radar, config = Radar(1024, 512, cell_m=12), Config(recorder=RecorderSettings(folder / "recordings"))
    voyage = partial(Simulation, traffic_scene(0, radar), radar, 6)
    run_in_process(up_to(radar_chain(voyage, config), "recorder"))
    (folder / "voyage").symlink_to("recordings")
    for number in range(8):
        draw_chip(folder / f"chips/boat/{number}.png", 8 + number)
        draw_chip(folder / f"chips/ship/{number}.png", 28 + number)
    draw_chip(folder / "new_chips/0.png", 30)
    write_scenes(folder / "scenes", 12, seed=0)
    (folder / "new_scenes").symlink_to("scenes/images")
    return folder


def run_page(page, stand_ins, folder, host):
    folder.mkdir()
    for path in stand_ins.iterdir():
        (folder / path.name).symlink_to(path)
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    options = {"cwd": folder, "env": environment, "text": True, "start_new_session": True}
    with host.entered(), ExitStack() as stack:

        def start(*command):
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
            stack.enter_context(process)
            stack.callback(end, process)
            return process

        if page.stem == "taps":
            (folder / "live.toml").write_text('input.radar = "127.0.0.1:8600"')
            start("timeout", "200", SAPRI, "run", "live.toml", "--no-display")
            start(SAPRI, "simulate", "--send", "127.0.0.1:8600", "--speed", "8", "--turns", "1000", *TINY)
            sapri("tap", "tactical", "--wait", "--count", 1, timeout=100)
        for block in BLOCKS:
            if block.page == page and block.runs:
                if block.language == "sh":
                    assert all(words[0] in HARMLESS for words in commands(block.text))
                    process = start("bash", "-e", "-o", "pipefail", "-c", BRIEFLY + block.text)
                else:
                    process = start(sys.executable, "-c", TABLE + block.text)
                output, _ = process.communicate(timeout=200)
                assert process.returncode == 0, f"{page.name}:\n{block.text}\n{output[-2000:]}"


def end(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.peer
@pytest.mark.timeout(600)  # for a busy machine
def test_the_examples_run(stand_ins, tmp_path):
    """Each page in a folder of its own, two at a time, on a host that has only its loopback."""
    pages = sorted({block.page for block in BLOCKS if block.runs})
    pages.sort(key=lambda page: page.stem not in ("learning", "scenes"))  # the longest first
    with hosts(1) as (host,), ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(run_page, page, stand_ins, tmp_path / page.stem, host) for page in pages]
    failures = [str(run.exception()) for run in runs if run.exception()]
    assert not failures, "\n\n".join(failures)
