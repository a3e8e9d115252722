"""The report as one HTML page that needs no other file."""

import base64
import io
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, Final

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sapri.evaluation.tables import Table, data_sentence, headline, protocol_sentence, tables
from sapri.evaluation.tallies import REJECTED_PERCENT, Figures
from sapri.pages import as_html, document

MOST_LINES: Final = 8
LEAST_IN_BIN: Final = 5  # samples in all splits; a share of fewer is noise
_PLOT_STYLE: Final[dict[Any, Any]] = {
    "svg.hashsalt": "sapri",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e3e8ee",
    "text.parse_math": False,
}


def page(report: Figures) -> str:
    results, *others = map(_table, tables(report))
    shown = [report["combiner"], *report["members"]][:MOST_LINES]
    methods = {name: report["methods"][name] for name in shown}
    with matplotlib.rc_context(_PLOT_STYLE):
        pictures = [_calibration(methods, report["repeats"]), _error_against_reject(methods)]
        if report["feature_ranking"]:
            pictures.append(_ranking(report["feature_ranking"]))
    matrices = {name: _matrix(name, report) for name, r in report["methods"].items() if "confusion" in r}
    title = as_html(f"Recognition of {PurePath(report['data']['name']).name or report['data']['name']}")
    body = f"""<header><p>Sapri · {data_sentence(report)}</p><h1>{title}</h1>
<p>{as_html(headline(report))}</p>
</header><main><p class="note">{protocol_sentence(report)}</p>
<section><h2>Confidence</h2><div class="row">{"".join(pictures[:2])}</div></section>
{results}
<section><h2>Confusion on test data</h2>
<p class="note">A row is the true class and a column the forced choice, in percent of the row.</p>
<div class="row">{"".join(matrices.pop(name) for name in shown)}</div>
<details><summary>The other methods</summary><div class="row">{"".join(matrices.values())}</div></details>
</section>
{"".join(others)}{"".join(pictures[2:])}</main>"""
    return document(title, body, "evaluation")


def _table(table: Table) -> str:
    def row(cells: tuple[str, ...]) -> str:
        values = "".join(f"<td>{as_html(cell)}</td>" for cell in cells[1:])
        return f"<tr{' class=marked' * (cells[0] == table.marked)}><th>{as_html(cells[0])}</th>{values}</tr>"

    headings = "".join(f"<th>{as_html(heading)}</th>" for heading in table.headings)
    bodies = "".join(f"<tbody>{''.join(map(row, rows))}</tbody>" for rows in table.sections)
    return (
        f'<section><h2>{table.title}</h2><p class="note">{as_html(table.note)}</p>'
        f'<table class="figures"><thead><tr>{headings}</tr></thead>{bodies}</table></section>\n'
    )


def _matrix(name: str, report: Figures) -> str:
    """A table rather than a picture, so that the browser draws class names in any script."""
    classes = list(map(as_html, report["data"]["classes"]))
    counts = np.array(report["methods"][name]["confusion"])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-9)

    def cells(row: int) -> Iterator[str]:
        for share in shares[row]:
            style = f"background:rgb(18 96 160/{share:.2f})" + ";color:#fff" * bool(share > 0.6)
            yield f'<td style="{style}">{100 * share:.0f}</td>' if share else "<td></td>"

    head = "".join(f"<th><span>{label}</span></th>" for label in classes)
    body = "".join(f"<tr><th>{label}</th>{''.join(cells(row))}</tr>" for row, label in enumerate(classes))
    return (
        f'<table class="matrix"><caption>{as_html(name)}</caption>'
        f"<thead><tr><th></th>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _axes(x_label: str, y_label: str) -> Axes:
    return Figure((5.2, 3.9), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)


def _picture(axes: Axes, names: list[str], caption: str) -> str:
    """The first lines are those of `names`. The legend is HTML, since the names are outside text."""
    legend = "".join(
        f'<span><i style="background:{matplotlib.colors.to_hex(line.get_color())}"></i>{as_html(name)}</span>'
        for name, line in zip(names, axes.lines, strict=False)
    )
    svg = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return (
        f'<figure><img alt="{axes.get_ylabel()} against {axes.get_xlabel()}" src="{source}">'
        f'<div class="legend">{legend}</div><figcaption>{caption}</figcaption></figure>'
    )


def _width(place: int) -> float:
    return 1.2 if place else 2.6


def _calibration(methods: Figures, repeats: int) -> str:
    axes = _axes("confidence, %", "right, %")
    for place, result in enumerate(methods.values()):
        bins = {key: np.array(values) for key, values in result["calibration"].items()}
        full = bins["samples"] * repeats >= LEAST_IN_BIN
        stated, found = (100 * bins[key][full] / bins["samples"][full] for key in ("confidence_sum", "right"))
        axes.plot(stated, found, marker="o", markersize=4, linewidth=_width(place), zorder=3 - bool(place))
    axes.plot([0, 100], [0, 100], color="grey", linestyle=":", linewidth=1)
    return _picture(axes, list(methods), "Calibration. An honest confidence lies on the dotted line.")


def _error_against_reject(methods: Figures) -> str:
    axes = _axes("rejected, %", "wrong among the rest, %")
    for place, result in enumerate(methods.values()):
        errors = result["error_by_rejected"]
        axes.plot(REJECTED_PERCENT, errors, linewidth=_width(place), zorder=3 - bool(place))
    axes.set_ylim(bottom=0)
    return _picture(axes, list(methods), "Error against reject. The least confident answers go first.")


def _ranking(groups: list[Figures]) -> str:
    axes = _axes("threshold units", "balanced accuracy, %")
    for group in groups[:MOST_LINES]:
        axes.plot(group["rate_by_units"], marker="o", markersize=3)
    names = [group["group"] for group in groups[:MOST_LINES]]
    return _picture(axes, names, "The best feature groups on the validation part, as the tree grows.")
