"""Makes real series and frames of their parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.state import Trace
from ....ir import Atom
from .records import pandas


def as_argument(cx: Trace, x: Any) -> Any:
    """With arrays and numbers for its atoms."""
    if type(x) is tuple:
        return tuple(as_argument(cx, item) for item in x)
    return memory.result(cx, x) if isinstance(x, Atom) else x


def called(cx: Trace, function: Callable[..., Any], *args: Any) -> Any:
    """A compiled call, whose arguments may be atoms."""
    return cx.call(function, *as_argument(cx, args))


def computed(cx: Trace, function: Callable[..., Any], *args: Any) -> Atom:
    return as_atom(cx, called(cx, function, *args))


def item_at(owner: Any, key: Any) -> Any:
    return owner[key]


def _values_of(column: Any) -> Any:
    return column if isinstance(column, np.ndarray) else column._values


def built(data: Any, axes: tuple, name: Any) -> Any:
    """A new object, which shares no memory with what is kept between calls."""
    pd = pandas()
    if not axes:
        return pd.Index(data, name=name) if isinstance(data, np.ndarray) else data.copy()
    index = axes[0].view()
    if len(axes) == 1:
        values = _values_of(data)
        return pd.Series(values, index, values.dtype, name, copy=True)
    if type(data) is tuple:
        columns = map(_values_of, data)  # pandas would look for a better dtype than `object`.
        kept = (pd.Series(x, dtype=object) if x.dtype == object else x for x in columns)
        frame = pd.DataFrame(dict(enumerate(kept)), pd.RangeIndex(len(index)), copy=True)
    else:
        frame = pd.DataFrame(data, copy=True)
    frame.index, frame.columns = index, axes[1].view()
    return frame


def apply_changes(target: Any, new: Any) -> None:
    """Give the caller's series or frame the contents of another, or these columns by name."""
    if isinstance(new, tuple):
        for name, data in new:
            is_plain = isinstance(data, np.ndarray)
            target[name] = data if is_plain else built(data, (target.index,), None)
    elif new is None:
        return
    elif target.ndim == 1 and target.index.identical(new.index) and target.dtype == new.dtype:
        target.iloc[:], target.name = new.array, new.name
    else:
        target._update_inplace(new)
        if target.ndim == 1:
            target.name = new.name


def index_of(labels: np.ndarray) -> Any:
    is_default = np.array_equal(labels, np.arange(len(labels)))
    return pandas().RangeIndex(len(labels)) if is_default else pandas().Index(labels)


def row_of(frame: Any, position: int) -> Any:
    return frame.iloc[int(position)]


def taken(whole: Any, rows: np.ndarray) -> Any:
    """One position gives the label there."""
    if isinstance(whole, np.dtype):
        return pandas().Series(rows.view(whole))
    if not np.ndim(rows):
        return int(rows) if whole is None else whole[int(rows)]
    return index_of(rows) if whole is None else whole.take(rows)
