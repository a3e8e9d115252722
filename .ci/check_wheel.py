"""Builds the wheel, installs it outside the checkout, and uses it as one who can write nowhere but /tmp.

Usage: check_wheel.py UV. Under root, the user is `nobody`.
"""

import asyncio
import json
import os
import pwd
import re
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiohttp

SOURCE = Path(__file__).resolve().parents[1]
PACKAGES = ("pipeline", "stages", "sapri")
NOBODY = pwd.getpwnam("nobody")
USER = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
PATIENCE_S = 300
STARTED_S = time.monotonic()


def passed(what: str) -> None:
    print(f"{time.monotonic() - STARTED_S:4.0f} s  {what}", flush=True)


def tracked(*paths: str) -> set[str]:
    return set(subprocess.check_output(["git", "ls-files", *paths], cwd=SOURCE, text=True).splitlines())


def build(uv: str, folder: Path) -> Path:
    """The wheel is made from the sdist, so both are tried."""
    subprocess.run([uv, "build", "--quiet", "--python", sys.executable, "-o", folder, SOURCE], check=True)
    (sdist,), (wheel,) = folder.glob("*.tar.gz"), folder.glob("*.whl")
    with tarfile.open(sdist) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()} - {"PKG-INFO"}
    due = tracked(*PACKAGES, "config", "systemd", "docs", "CHANGELOG.md", "README.md", "pyproject.toml")
    assert held == due | {".gitignore"}, f"the sdist and git differ in {held ^ due}"
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == tracked(*PACKAGES), f"the wheel and git differ in {held ^ tracked(*PACKAGES)}"
    passed("the sdist and the wheel hold their files, and no others")
    return wheel


def install(uv: str, wheel: Path, prefix: Path) -> None:
    python = sys.executable
    try:
        subprocess.run([python, "-c", ""], check=True, **USER)
    except PermissionError:  # it is in root's home
        python = "/usr/bin/python3"
    subprocess.run([uv, "venv", "--quiet", "--python", python, prefix], check=True)
    options = ["--quiet", "--link-mode=copy", "--compile-bytecode", "--python", prefix]
    subprocess.run([uv, "pip", "install", *options, wheel], check=True)
    passed("installed")


class User:
    """Works in the read-only install, with a temporary folder like /tmp and nothing else."""

    def __init__(self, prefix: Path, temporary: Path, home: Path) -> None:
        self._program = prefix / "bin" / "sapri"
        environment = {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(temporary)}
        self._options = {"cwd": prefix, "env": environment, "text": True, **USER}

    def start(self, *arguments: object) -> subprocess.Popen:
        command = [self._program, *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **self._options)

    def run(self, *arguments: object) -> subprocess.CompletedProcess:
        command = [self._program, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, timeout=PATIENCE_S, **self._options)
        assert done.returncode == 0, done.stderr
        return done

    def run_twice(self, *arguments: object) -> str:
        """The first run compiles, and the second does not."""
        first, second = self.run(*arguments), self.run(*arguments)
        assert "Only the first run" in first.stderr, first.stderr
        assert "Compiling" not in second.stderr, second.stderr
        return second.stdout


def check_examples(user: User, prefix: Path, scratch: Path) -> None:
    for file in SOURCE.glob("config/*.toml"):
        (scratch / file.name).write_text(user.run("example", file.stem).stdout)
        assert (scratch / file.name).read_text() == file.read_text()
    user.run("check", scratch / "boat.toml")
    assert f"\nExecStart={prefix}/bin/python" in user.run("example", "service").stdout
    passed("prints the examples, and a unit for this install")


def check_demo(user: User) -> None:
    with user.start("demo", "--port", 0, "--turns", 200) as demo, ThreadPoolExecutor() as reader:
        try:
            said = ""
            while not (address := re.search(r"http://127\.0\.0\.1:\d+", said)):
                line = demo.stdout.readline()
                assert line, said
                said += line
            rest = reader.submit(demo.stdout.read)  # a full pipe would stop the demo
            asyncio.run(asyncio.wait_for(watch(address[0]), PATIENCE_S))
        finally:
            demo.terminate()
    assert demo.returncode == 0, said + rest.result()
    passed("the demo serves its page, its files and its targets")


async def watch(address: str) -> None:
    static = SOURCE / "sapri/display/static"
    files = {"/": static / "index.html"} | {f"/static/{file.name}": file for file in static.iterdir()}
    async with aiohttp.ClientSession(address, raise_for_status=True) as browser:
        for path, response in zip(files, await asyncio.gather(*map(browser.get, files)), strict=True):
            assert await response.read() == files[path].read_bytes(), path
        async with browser.ws_connect("/feed") as feed:
            has_video = has_targets = False
            async for message in feed:
                has_video |= message.type is aiohttp.WSMsgType.BINARY
                has_targets |= message.type is aiohttp.WSMsgType.TEXT and '"tracking"' in message.data
                if has_video and has_targets:
                    return
    raise AssertionError(f"the feed ended; video: {has_video}, targets: {has_targets}")


def check_training(user: User, scratch: Path) -> None:
    table, model = scratch / "ships.csv", scratch / "ships.npz"
    sizes = {"yacht": 10, "tanker": 200}
    rows = [f"{size + n / 7},{size / 5 + n % 7},{kind}" for kind, size in sizes.items() for n in range(30)]
    table.write_text("\n".join(["length,beam,class", *rows]))
    user.run("train", table, "-o", model)
    answers = user.run("classify", model, table).stdout
    assert min(answers.count(kind) for kind in sizes) >= 25, answers
    passed("trains a model, and classifies with it")


def check_use(prefix: Path, scratch: Path) -> None:
    scratch.mkdir()
    scratch.chmod(0o1777)
    (scratch / "shut").mkdir(mode=0)  # as another user's home is
    homeless, sea = User(prefix, scratch, scratch / "shut"), scratch / "sea.pcap"
    check_examples(homeless, prefix, scratch)
    homeless.run("simulate", sea, "--turns", 6, "--spokes", 512, "--cells", 256, "--cell-m", 24)
    assert json.loads(homeless.run_twice("replay", sea, "--json"))["targets"] > 0
    (cache,) = scratch.glob("sapri-compiled-*")
    assert cache.stat().st_mode & 0o777 == 0o700
    passed("replays without a home, and compiles only once")
    check_demo(homeless)
    check_training(homeless, scratch)

    User(prefix, scratch, scratch / "home").run_twice("inspect", sea)
    assert list(scratch.glob("home/.cache/sapri/*/*.nbi"))
    passed("with a home, keeps the compiled code there")


def main(uv: str) -> None:
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="wheel-", dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        prefix = folder / "install"
        install(uv, build(uv, folder / "dist"), prefix)
        subprocess.run(["chmod", "-R", "a-w", prefix], check=True)
        check_use(prefix, folder / "tmp")


if __name__ == "__main__":
    main(*sys.argv[1:])
