"""`Ragged`: rows of unequal length."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .frontend import containers
from .frontend.arrays.conversion import as_array
from .frontend.inputs.array_likes import plain_array
from .frontend.registry import intrinsic, written_in_numpy
from .frontend.state import Trace
from .frontend.values import Value


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row `i` is `values[offsets[i]:offsets[i + 1]]`. Rows may be empty, and may have more axes."""

    values: np.ndarray
    offsets: np.ndarray

    # For the frontend: the fields whose first length is never a reason to compile again, and those
    # that describe the others, which a derivative passes on as they are.
    ANY_LENGTH: ClassVar = ("values",)
    STRUCTURE: ClassVar = ("offsets",)

    def __post_init__(self) -> None:
        values, offsets = plain_array(self.values), plain_array(self.offsets)
        if not (values.ndim and offsets.ndim == 1 and offsets.size and offsets.dtype.kind in "iu"):
            raise ValueError("a Ragged needs an array of values, and a vector of integer offsets")
        offsets = offsets.astype(np.int64)
        _require_valid(values, offsets)
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "offsets", offsets)

    @staticmethod
    def from_list(rows: Iterable[Any]) -> Ragged:
        """The rows' dtype and other axes are taken from those that are not an empty list."""
        given = list(rows)
        arrays = [plain_array(row) for row in given]
        typed = [x for x, row in zip(arrays, given, strict=True) if x is row or x.shape != (0,)]
        typed = [x for x in typed if x.size] or typed or [np.zeros(0)]
        if not all(x.ndim for x in arrays):
            raise ValueError("each row of a Ragged needs at least one axis")
        filled = [x for x in arrays if len(x)] or [typed[0][:0]]
        return Ragged(np.concatenate(filled), np.cumsum([0, *map(len, arrays)]))

    def to_list(self) -> list[np.ndarray]:
        """The rows, as views of `values`."""
        return [self[i] for i in range(len(self))]

    def to_padded(self, fill: Any = 0) -> np.ndarray:
        """An array whose rows are as long as the longest, filled up at their ends."""
        longest = np.max(np.diff(self.offsets)) if len(self) else 0
        shape = (len(self), longest, *self.values.shape[1:])
        padded = np.full(shape, fill, np.result_type(self.values, fill))
        for i in range(len(self)):
            padded[i, : len(self[i])] = self[i]
        return padded

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        row = operator.index(row)
        return self.values[int(self.offsets[:-1][row]) : int(self.offsets[1:][row])]


for _name in ("to_list", "to_padded", "__len__", "__getitem__"):
    written_in_numpy((Ragged, _name))(getattr(Ragged, _name))


def _require_valid(values: Any, offsets: Any) -> None:
    if offsets[0] != 0 or offsets[-1] != len(values) or np.any(np.diff(offsets) < 0):
        raise ValueError(f"offsets must rise from 0 to the number of values, {len(values)}")


@intrinsic(Ragged)
def _ragged(cx: Trace, values: Value, offsets: Value) -> Value:
    fields = {"values": as_array(cx, values), "offsets": cx.call(np.array, offsets, np.int64)}
    cx.call(_require_valid, *fields.values())
    return containers.new(cx, Ragged, fields)


@intrinsic(Ragged.from_list)
def _from_list(cx: Trace, rows: Value) -> Value:
    cx.refuse(
        "`Ragged.from_list` is not supported in compiled code.",
        "Call it outside, or give `Ragged` the joined rows and their offsets.",
    )
