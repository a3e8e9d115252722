"""Runs the named benchmarks, or all, and writes their figures into the manual.

A page takes the second paragraph or table that NAME prints between the lines
`<!-- benchmarks NAME 2 -->` and `<!-- end -->`.
"""

import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
DOORS = ("commands", "training", "formats", "methods")
NAMES = (
    *("targets", *DOORS),
    *("detectors", "latency", "footprint", "display", "overload", "healing", "soak", "batch"),
    *("recognition", "unseen_types", "learning", "tracking", "picture", "scenes", "harvest", "ais"),
)


def renewed(page: str, name: str, output: str) -> str:
    """Raises IndexError if the page wants more than the benchmark printed."""
    blocks = [block.strip() for block in output.split("\n\n") if block.strip()]
    marked = re.compile(rf"(<!-- benchmarks {name} (\d+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return marked.sub(lambda found: f"{found[1]}\n{blocks[int(found[2]) - 1]}\n\n{found[3]}", page)


def renew(name: str, environment: dict[str, str]) -> bool:
    """In a process of its own, so that no benchmark inherits another's memory or failure."""
    command, output = [sys.executable, "-uc", f"from benchmarks.{name} import main; main()"], ""
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            output += line
    if process.returncode:
        return False
    try:
        pages = {path: renewed(path.read_text(), name, output) for path in ROOT.glob("docs/*.md")}
    except IndexError:
        print(f"{name} printed less than the manual takes from it", file=sys.stderr)
        return False
    for path, page in pages.items():
        if f"<!-- benchmarks {name} " in page:
            path.write_text(page)
    return True


def main(names: list[str]) -> None:
    names = [each for name in names for each in (DOORS if name == "doors" else [name])]
    if unknown := set(names) - set(NAMES):
        sys.exit(f"no benchmark is called {min(unknown)}; choose from {', '.join(NAMES)}")
    failed = []
    with TemporaryDirectory() as scratch:
        private = dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR", "XDG_STATE_HOME"), scratch)
        environment = {"SEED": str(random.randrange(10**6)), **os.environ, **private, "RUNTIME_DIRECTORY": ""}
        for name in names or NAMES:
            print(f"\n## {name}\n", flush=True)
            start_s = time.monotonic()
            if not renew(name, environment):
                failed.append(name)
            print(f"\n{name} took {time.monotonic() - start_s:.0f} s.")
    if failed:
        sys.exit(f"failed, and kept their old figures: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
