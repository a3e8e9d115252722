"""The models that come with Sapri, all trained on its simulator."""

from pathlib import Path

DEFAULT_MODEL = Path(__file__).with_name("sizes.npz")
TYPES_MODEL = Path(__file__).with_name("types.npz")
