"""Writes the pages in docs/reference from the code: `python docs/write_reference.py`.

A field's meaning is the comment on the line above it or, failing that, at the end of its own line.
"""

import ast
import inspect
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, Field, fields, is_dataclass
from ipaddress import IPv4Address
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from annotated_types import Interval
from typer.main import get_command

import sapri
from sapri.cli import app
from sapri.config import Config
from sapri.training import Recipe

FOLDER = Path(__file__).with_name("reference")
NOTICE = "<!-- Written from the code by docs/write_reference.py; change the code, and run that. -->"
TYPES = {bool: "boolean", int: "integer", float: "number", str: "text", Path: "path", IPv4Address: "address"}
ARRAYS = {
    "Floats": "float64[]",
    "Singles": "float32[]",
    "Integers": "int64[]",
    "Bytes": "uint8[]",
    "Flags": "bool[]",
    "Video": "uint[]",
}


def declarations(kind: type) -> dict[str, tuple[str, str]]:
    """Each field's annotation as it is written, and its comment."""
    source = inspect.getsource(kind)
    lines, found = source.splitlines(), {}
    (definition,) = ast.parse(source).body
    for node in definition.body:
        if isinstance(node, ast.AnnAssign):
            above = lines[node.lineno - 2].strip()
            comment = above[2:] if above.startswith("# ") else lines[node.lineno - 1].partition("  # ")[2]
            found[node.target.id] = (
                ast.unparse(node.annotation),
                comment[:1].upper() + comment[1:].rstrip("."),
            )
    return found


def table(heads: str, rows: Iterable[Iterable[str]]) -> str:
    names = heads.split(", ")
    lines = (
        " | ".join(cell.replace("|", "\\|") for cell in row) for row in (names, ["---"] * len(names), *rows)
    )
    return "\n".join(f"| {line} |" for line in lines)


def number(value: float) -> str:
    return f"{value:.12g}"


def span(low: float | None, high: float | None) -> str:
    if low is None:
        return "" if high is None else f"up to {number(high)}"
    return f"from {number(low)}" if high is None else f"{number(low)} to {number(high)}"


def type_and_range(hint: Any) -> tuple[str, str]:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        name, allowed = type_and_range(parts[0])
        if isinstance(bounds := parts[1], Interval):
            allowed = span(bounds.ge, bounds.le)
            allowed = allowed if bounds.gt is None else f"above {number(bounds.gt)}, {allowed}"
        return name, allowed
    if origin in (Union, UnionType):
        (only,) = set(parts) - {NoneType}
        return type_and_range(only)
    if origin is Literal:
        return "text", ", ".join(f"`{part}`" for part in parts)
    if origin is tuple:
        name, allowed = type_and_range(parts[0])
        plural = name if name == "text" else re.sub(r"^\w+", r"\g<0>s", name)
        return f"{'list' if parts[1] is ... else 'pair'} of {plural}", allowed
    return "table" if is_dataclass(hint) or origin is dict else TYPES[hint], ""


def default(field: Field[Any]) -> str:
    value = field.default
    if value is MISSING:
        return "needed" if field.default_factory is MISSING else ""
    if value is None or value in ((), "") or (isinstance(value, tuple) and is_dataclass(value[0])):
        return ""
    return f"`{number(value) if isinstance(value, float) else json.dumps(value, default=str)}`"


def settings(kind: type, prefix: str = "") -> Iterator[str]:
    """A table of the plain keys, then a section for each table within."""
    hints, declared = get_type_hints(kind, include_extras=True), declarations(kind)
    rows, sections = [], []
    for field in fields(kind):
        hint, key, meaning = hints[field.name], prefix + field.name, declared[field.name][1]
        if not meaning:
            raise ValueError(f"{kind.__name__}.{field.name} needs a comment that gives its meaning")
        inner = get_args(hint)[0] if get_origin(hint) is tuple else hint
        if is_dataclass(inner) and inner is not kind:
            title = f"[{key}]" if inner is hint else f"[[{key}]]"
            sections += [f"### `{title}`", f"{meaning}.", *settings(inner, f"{key}.")]
        else:
            name, allowed = type_and_range(hint)
            rows.append((f"`{field.name}`", name, default(field), allowed, meaning))
    if rows:
        yield table("Key, Type, Default, Range, Meaning", rows)
    yield from sections


def configuration() -> Iterator[str]:
    yield "# Configuration reference"
    yield "## Settings"
    yield (
        "`sapri run` and `--config` take a TOML file of up to 1 MiB. Every table is optional, and an\n"
        "unknown key is refused. Paths count from the file's folder. Options on the command line win.\n"
        "In a file with `[input]`, `replay` and `demo` use `[output]` only with `--outputs`.\n"
        "[Live input](../live.md#sensors) and [Outputs](../outputs.md#transports) explain the URLs."
    )
    yield from settings(Config)
    yield "## Recipes"
    yield "`--recipe` takes a TOML file that says which [ensemble](../ensembles.md) to train."
    yield from settings(Recipe)


def parameter_row(parameter: Any, hint: Any) -> tuple[str, ...]:
    kind, declared = get_args(hint)[:2]
    names = [*parameter.opts, *parameter.secondary_opts] if parameter.param_type_name == "option" else []
    usage = f"{', '.join(names)} {declared.metavar or ''}".strip() or parameter.name.upper()
    value = parameter.default
    shown = "" if value is None or kind is bool else number(value) if isinstance(value, float) else str(value)
    allowed = type_and_range(kind)[1] if get_origin(kind) is Literal else span(declared.min, declared.max)
    return f"`{usage}`", "needed" if parameter.required else shown, allowed, declared.help or ""


def commands() -> Iterator[str]:
    yield "# Command reference"
    yield "[Commands](../commands.md) gives the exit statuses, and the files that go in and come out."
    for name, command in get_command(app).commands.items():
        hints = get_type_hints(inspect.unwrap(command.callback), include_extras=True)
        rows = [parameter_row(each, hints[each.name]) for each in command.params if not each.hidden]
        yield f"## `sapri {name}`"
        yield command.help
        yield table("Argument, Default, Range, Meaning", rows)


def messages() -> Iterator[str]:
    yield "# Message reference"
    yield (
        "What travels along the [chain](../architecture.md), and what [taps](../taps.md) give.\n"
        "Each class is in `sapri`. Times are Unix seconds, angles are degrees clockwise, and an unknown\n"
        "number is NaN. A name ends in its unit. `[]` marks a read-only numpy array."
    )
    exported = [getattr(sapri, name) for name in sapri.__all__]
    kinds = [kind for kind in sapri.Message.kinds.values() if kind in exported]
    for title, travels_alone in ("Messages", True), ("Parts of messages", False):
        yield f"## {title}"
        for kind in kinds:
            if issubclass(kind, sapri.Message) == travels_alone:
                declared, rows = declarations(kind), []
                for field in fields(kind):
                    written, meaning = declared[field.name]
                    written = re.sub(r"\w+", lambda word: ARRAYS.get(word[0], word[0]), written)
                    rows.append((f"`{field.name}`", f"`{written}`", meaning))
                yield from (f"### {kind.__name__}", inspect.getdoc(kind), table("Field, Type, Meaning", rows))
    yield "## Constants"
    names = "STATUSES", "MEASURES"
    yield table("Name, Values", ((f"`{name}`", f"`{'`, `'.join(getattr(sapri, name))}`") for name in names))


def pages() -> dict[Path, str]:
    writers = configuration, commands, messages
    return {FOLDER / f"{write.__name__}.md": "\n\n".join((NOTICE, *write())) + "\n" for write in writers}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
