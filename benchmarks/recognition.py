"""Accuracy on public data, beside the published figures."""

from typing import Any

from benchmarks.common import SHARED, heading, row, sapri

VEHICLE = SHARED / "data/tables/vehicle.csv"
IONOSPHERE = SHARED / "data/tables/ionosphere.csv"
CHIPS = SHARED / "data/ship_chips"

# Percent right on Statlog Vehicle, from Prampero (1998): three shuffles, with a reject rule not stated.
PUBLISHED = {
    "cascade_correlation": 70.28,
    "rbf": 79.40,
    "mlp": 88.05,
    "vote": 71.38,
    "mean": 68.08,
    "weighted_mean": 53.14,
    "mlp_judge": 89.15,
    "rbf_judge": 86.48,
    "max_sum": 90.25,
}


def main(repeats: int = 10) -> None:
    default = sapri("evaluate", VEHICLE, "--repeats", repeats)
    own = ("--repeats", repeats, "--only-recipe")
    preset = sapri("evaluate", VEHICLE, *own, "--recipe", "published")
    heading(
        "Statlog Vehicle, %",
        "Prampero (1998): right",
        "`published`: right",
        "`published`: forced choice",
        "`default`: right",
        "`default`: forced choice",
    )
    for name, theirs in PUBLISHED.items():
        results = (report["methods"][name] for report in (preset, default))
        cells = (
            cell for result in results for cell in (f"{result['right']:.1f}", _spread(result, "accuracy"))
        )
        row(f"`{name}`", f"{theirs:.2f}", *cells)

    ionosphere, chips = sapri("evaluate", IONOSPHERE, *own), sapri("evaluate", CHIPS, *own)
    print()
    heading("Forced choice, %", "Ionosphere: accuracy", "Ship chips: accuracy", "Ship chips: balanced")
    for name in (*chips["members"], "max_sum", "oracle"):
        row(f"`{name}`", _spread(ionosphere["methods"][name], "accuracy"), *_both(chips["methods"][name]))
    for name, result in chips["shortcuts"].items():
        row(f"Shortcut: {name.replace('_', ' ')} alone", "", *_both(result))


def _spread(result: dict[str, Any], key: str) -> str:
    return f"{result[key]:.1f} ± {result[f'{key}_sd']:.1f}"


def _both(result: dict[str, Any]) -> tuple[str, str]:
    return _spread(result, "accuracy"), _spread(result, "balanced_accuracy")
