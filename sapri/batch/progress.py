"""Shows how far a batch is, on stderr: a line for each recording, and a bar on a terminal."""

import sys
from collections.abc import Sequence

from rich.console import Console
from rich.progress import Progress

from pipeline.text import printable
from sapri.batch.finding import Files
from sapri.batch.run import size_of


class Bar:
    def __init__(self, recordings: Sequence[Files]) -> None:
        self._sizes = {files: size_of(files) for files in recordings}
        self._shares: dict[Files, float] = {}
        self._ended = 0
        self.shown = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
        self._task = self.shown.add_task("Replaying", total=sum(self._sizes.values()))

    def advance(self, files: Files, share: float) -> None:
        self.shown.advance(self._task, (share - self._shares.get(files, 0)) * self._sizes[files])
        self._shares[files] = share

    def end(self, files: Files, outcome: str, detail: str) -> None:
        self.advance(files, 1)
        self._ended += 1
        print(
            f"[{self._ended}/{len(self._sizes)}] {outcome}: {printable(detail)}", file=sys.stderr, flush=True
        )
