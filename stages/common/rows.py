"""Typed rows of numpy tables, which compiled loops read and write by field name."""

from typing import Annotated, Any, ClassVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

Table = NDArray[Any]


class Row:
    """A subclass's annotations are its `dtype`. An array is written `Annotated[Floats, *shape]`."""

    dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        cls.dtype = np.dtype([(name, *_format(kind)) for name, kind in cls.__annotations__.items()], True)


def _format(kind: Any) -> tuple[Any, ...]:
    if get_origin(kind) is Annotated:
        return np.float64, get_args(kind)[1:]
    return (kind.dtype if issubclass(kind, Row) else kind,)


def joined(tables: list[Table]) -> Table:
    """Concatenate as bytes: numpy would compare the fields one by one, at many times the cost."""
    return np.concatenate([table.view(np.uint8) for table in tables]).view(tables[0].dtype)
