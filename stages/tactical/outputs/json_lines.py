"""Plots, targets and alarms as JSON Lines."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from pipeline.errors import RunError
from pipeline.messages import Message
from pipeline.stage import Counters, Stage
from stages.messages import Alarm, Classified, Targets
from stages.tactical.outputs.line_file import LineFile, LiveLineFile
from stages.tactical.outputs.outbox import Health
from stages.tactical.outputs.rows import Rows, alarm_rows, json_line, plot_rows, target_rows

_ROWS: dict[type, Callable[[Any], Rows]] = {Classified: plot_rows, Targets: target_rows, Alarm: alarm_rows}


class JsonLines(Stage):
    """Passes every message on, and writes to the files that are given."""

    def __init__(
        self, plots: Path | None, targets: Path | None, alarms: Path | None = None, *, live: bool = False
    ) -> None:
        paths = {kind: path for kind, path in zip(_ROWS, (plots, targets, alarms), strict=True) if path}
        self._healths: list[Health] = []
        self._files: dict[type, LineFile | LiveLineFile] = {}
        self._started = False
        with ExitStack() as opened:
            for kind, path in paths.items():
                self._healths.append(Health(str(path)))
                self._files[kind] = LiveLineFile(path, self._healths[-1]) if live else LineFile(path)
                opened.enter_context(closing(self._files[kind]))
            self._opened = opened.pop_all()

    def process(self, message: Message) -> Iterable[Message]:
        try:
            self._start()
            if file := self._files.get(type(message)):
                file.write([json_line(row) for row in _ROWS[type(message)](message)])
        except RunError:
            self._opened.close()
            raise
        return [message]

    def finish(self) -> Iterable[Message]:
        with self._opened:
            self._start()
        return ()

    def resume(self, earlier: Counters) -> None:
        for file in self._files.values():
            file.keep()

    def counters(self) -> Counters:
        return {
            "unwritten": sum(health.dropped for health in self._healths),
            "failing_files": sum(health.is_failing for health in self._healths),
        }

    def _start(self) -> None:
        """Empties a replay's files, so that an earlier run's alarms are not taken for this one's."""
        if not self._started:
            self._started = True
            for file in self._files.values():
                file.write(())
