"""The report's words and tables, which the terminal and the page both show."""

from collections.abc import Iterator
from typing import NamedTuple

from sapri.evaluation.tallies import Figures

OUTCOMES = ("right", "wrong", "unknown")
PARTS = ("training", "validation", "test")
SHORTCUTS = {"median_brightness": "median brightness alone", "chip_size": "chip size alone"}


class Table(NamedTuple):
    title: str
    note: str
    headings: tuple[str, ...]
    sections: list[list[tuple[str, ...]]]
    marked: str | None = None  # the first cell of the row that matters most


def data_sentence(report: Figures) -> str:
    data = report["data"]
    groups = f", {data['groups']:,} groups" if data["groups"] else ""
    return f"{data['samples']:,} samples, {data['measures']} measures, {len(data['classes'])} classes{groups}"


def protocol_sentence(report: Figures) -> str:
    splits = f"Means of {report['repeats']} splits" if report["repeats"] > 1 else "One split"
    return (
        f"{splits} (seed {report['seed']}) into 50% training, 25% validation and 25% test, stratified"
        f"{' and by group' if report['data']['groups'] else ''}. Members are tuned by cross-validation on, "
        "and refitted on, training plus validation. Nothing is chosen on the test part."
    )


def headline(report: Figures) -> str:
    result = report["methods"][report["combiner"]]
    sentence = (
        f"{report['combiner']} of {', '.join(report['members'])}: {_spread(result, 'accuracy')}% accuracy "
        f"and {_spread(result, 'balanced_accuracy')}% balanced, on test data."
    )
    shortcuts = (f"{SHORTCUTS[n]} {r['balanced_accuracy']:.1f}%" for n, r in report["shortcuts"].items())
    return sentence + f" Balanced, by {', by '.join(shortcuts)}." * bool(report["shortcuts"])


def tables(report: Figures) -> Iterator[Table]:
    methods, scores = report["methods"], (*OUTCOMES, "accuracy", "balanced")
    high, low = report["reject"]["high"], report["reject"]["low"]
    kinds = [
        {name: result for name, result in methods.items() if result["kind"] == kind}
        for kind in ("member", "combiner", "bound")
    ]
    yield Table(
        "Test data, percent",
        f"Combiners and bounds join {', '.join(report['members'])}. The reject rule answers unknown unless "
        f"one score is at least {high:g} and the rest at most {low:g}; max_sum "
        "never rejects. Accuracy is by forced choice, ± its standard deviation from split to split; "
        "balanced counts each class the same. Time is per sample, in a batch; "
        "a combiner's includes its members and the gate.",
        ("method", *scores, "µs"),
        [[(name, *_scores(r), _number(r["us_per_sample"])) for name, r in kind.items()] for kind in kinds],
        report["combiner"],
    )
    yield Table(
        "Right / wrong / unknown in each part, percent",
        "Training samples have been seen. Validation samples are answered out of fold, but helped in tuning.",
        ("method", *PARTS),
        [[(name, *(_outcomes(r["parts"][p]) for p in PARTS)) for name, r in kind.items()] for kind in kinds],
        report["combiner"],
    )
    if report["ensembles"]:
        yield Table(
            "Ensembles by size",
            f"In each split, the members that did best out of fold, joined by {report['combiner']}.",
            ("members", *scores),
            [[(size, *_scores(result)) for size, result in report["ensembles"].items()]],
        )
    yield Table(
        "The gate",
        "On the chain and in sapri classify, what is unlike the training data or too doubtful is unknown.",
        (report["combiner"], *OUTCOMES, "right if answered"),
        [[_gate_row("without the gate", methods[report["combiner"]]), _gate_row("with it", report["gate"])]],
    )
    if report["shortcuts"]:
        yield Table(
            "Shortcuts",
            "What the cutting of the chips gives away. A result near these says little about the echoes.",
            ("method", *scores),
            [[(SHORTCUTS[name], *_scores(result)) for name, result in report["shortcuts"].items()]],
        )
    if report["feature_ranking"]:
        yield Table(
            "Feature groups, the most informative first",
            "The best balanced accuracy of a threshold-unit tree on the validation part, and its size.",
            ("group", "balanced", "units"),
            [[(g["group"], _number(g["rate"]), str(g["units"])) for g in report["feature_ranking"]]],
        )


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def _spread(result: Figures, key: str) -> str:
    deviation = result[f"{key}_sd"]
    return _number(result[key]) + ("" if deviation is None else f" ±{deviation:.1f}")


def _scores(result: Figures) -> tuple[str, ...]:
    outcomes = (_number(result[key]) for key in OUTCOMES)
    return (*outcomes, _spread(result, "accuracy"), _spread(result, "balanced_accuracy"))


def _outcomes(result: Figures) -> str:
    return "{right:5.1f} / {wrong:4.1f} / {unknown:4.1f}".format_map(result)


def _gate_row(name: str, result: Figures) -> tuple[str, ...]:
    answered = result["right"] + result["wrong"]
    share = 100 * result["right"] / answered if answered else None
    return (name, *(_number(result[key]) for key in OUTCOMES), _number(share))
