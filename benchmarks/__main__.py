"""Runs the named benchmarks, or all: `python -m benchmarks [NAME...]`."""

import importlib
import sys

NAMES = (
    "decoding",
    "cat240",
    "segmentation",
    "detectors",
    "chain",
    "latency",
    "footprint",
    "display",
    "overload",
    "healing",
    "soak",
    "batch",
    "classifiers",
    "recognition",
    "unseen_types",
    "learning",
    "tracking",
    "scenes",
    "harvest",
)

for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n")
    importlib.import_module(f"benchmarks.{name}").main()
