"""Arithmetic on dates in rows that the program picks. Elsewhere pandas does it, early."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ....frontend.arrays.conversion import as_atom
from ....frontend.inputs.codes import NOT_A_TIME
from ....frontend.state import Trace
from ....frontend.values import Coded
from ....ir import CompileError
from ..data import kernels
from ..data.building import as_argument, called, item_at
from ..data.moments import Moment, as_moment
from ..data.opening import is_labelled, opened
from ..data.reading import read_only, seen
from ..data.records import Labelled, Real, Unsupported
from ..data.table import Table, adds_to
from ..labels.row_by_row import whole_column

TIME_METHODS: Table = {}
_of_times = partial(adds_to, TIME_METHODS)


def _plain_times(x: Any) -> np.ndarray | None:
    return (
        read_only(np.asarray(x)) if isinstance(x.dtype, np.dtype) and x.dtype.kind in "mM" else None
    )


def _times(cx: Trace, x: Any) -> Any:
    """Those of a series or a Moment, as NumPy has them."""
    if not is_labelled(x):
        return as_moment(cx, x).time
    data = opened(cx, x).data
    if isinstance(data, Real) and isinstance(data.whole, np.dtype):
        return Coded(data.whole, as_argument(cx, data.rows))
    if (times := seen(cx, whole_column(opened(cx, x)), _plain_times)) is None:
        raise Unsupported
    return times if data.rows is None else called(cx, item_at, times, data.rows)


def _like(cx: Trace, x: Labelled, found: Any) -> Labelled:
    data = (
        Real(found.dtype, as_atom(cx, found.codes))
        if isinstance(found, Coded)
        else as_atom(cx, found)
    )
    return replace(x, data=data)


@_of_times(
    "__add__ __radd__ __sub__ __rsub__ __truediv__ __eq__ __ne__ __lt__ __le__ __gt__ __ge__",
    named=True,
)
def _operator(name: str, cx: Trace, x: Labelled, other: Any) -> Labelled:
    if is_labelled(other):
        if (own := opened(cx, other)).axes != x.axes:
            raise Unsupported
        x = replace(x, name=x.name if x.name == own.name else None)
    first, second = _times(cx, x), _times(cx, other)
    if name.startswith("__r"):
        name, first, second = name.replace("r", "", 1), second, first
    if first.dtype.kind != second.dtype.kind and name not in ("__add__", "__sub__"):
        raise Unsupported
    return _like(cx, x, cx.call(getattr(operator, name), first, second))


def _extreme(times: Any, is_latest: bool) -> Any:
    present = times[~np.isnat(times)]
    if not len(present):
        raise CompileError(
            "The result would be NaT, which is not supported here.", "Drop such rows first."
        )
    return present.max() if is_latest else present.min()


@_of_times("min max", named=True)
def _end(name: str, cx: Trace, x: Labelled) -> Moment:
    return Moment(called(cx, _extreme, _times(cx, x), name == "max"))


@_of_times("shift diff", named=True)
def _shift(name: str, cx: Trace, x: Labelled, periods: Any = 1) -> Labelled:
    times = _times(cx, x)
    before = Coded(times.dtype, called(cx, kernels.shifted, times.codes, periods, int(NOT_A_TIME)))
    return _like(cx, x, before if name == "shift" else cx.call(operator.sub, times, before))


def _in_seconds(spans: Any) -> Any:
    return spans / np.timedelta64(1, "s")


def _in_days(spans: Any) -> Any:
    return np.where(np.isnat(spans), np.nan, spans.astype("m8[D]").astype(np.int64))


def measured(cx: Trace, x: Labelled, name: str) -> Labelled:
    """`x.dt.days` or `x.dt.total_seconds()`. Either is a float, since there may be a NaT."""
    if name not in ("days", "total_seconds") or (spans := _times(cx, x)).dtype.kind != "m":
        raise Unsupported
    return _like(cx, x, cx.call(_in_days if name == "days" else _in_seconds, spans))
