"""A Timestamp or a Timedelta that only the running program knows, as in a loop over rows."""

from __future__ import annotations

import datetime
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ....frontend.encoded.parts import lifted
from ....frontend.state import Trace
from ....frontend.state.behaviours import Merger
from ....frontend.values import Absent, Coded, Value, is_number, kind_of
from .early import if_early
from .leaving import by_package
from .reading import fact, read_only, seen
from .records import Deferred, Early, Unsupported, is_pandas, pandas
from .table import Table, adds_to

MOMENT_METHODS: Table = {}
MOMENT_PROPERTIES: Table = {}


@dataclass(frozen=True)
class Moment(Deferred):
    """It has no time zone, and is not NaT."""

    time: Coded

    @property
    def python_class(self) -> type:
        return pandas().Timestamp if self.time.dtype.kind == "M" else pandas().Timedelta

    def real_call(self, cx: Trace) -> tuple:
        return self.python_class, self.time


def _times_in(x: Any) -> np.ndarray | None:
    is_plain = isinstance(x.dtype, np.dtype) and x.dtype.kind in "mM" and not x.isna().any()
    return read_only(np.asarray(x)) if is_plain else None


def times_in(cx: Trace, column: Early) -> Value:
    """Or None, if they are not all times that a Moment can be."""
    return seen(cx, column, _times_in)


def _as_numpy(x: Any) -> Any:
    return (pandas().Timedelta if isinstance(x, datetime.timedelta) else pandas().Timestamp)(
        x
    ).to_numpy()


def _has_no_zone(x: Any) -> bool:
    return getattr(x, "tzinfo", None) is None


def as_moment(cx: Trace, x: Any) -> Moment:
    if isinstance(x, Moment):
        return x
    kind = kind_of(x)
    is_time = is_pandas(kind, "Timestamp", "Timedelta") or kind in (
        datetime.datetime,
        datetime.timedelta,
    )
    if not (is_time and if_early(cx, type, x) and fact(cx, _has_no_zone, x)):
        raise Unsupported
    return Moment(by_package(cx, _as_numpy, x))


def joined(sides: Sequence[Moment | None], merger: Merger) -> Value:
    time = merger.value([x.time if x else Absent.IRRELEVANT for x in sides])
    return Moment(time) if isinstance(time, Coded) else None


@adds_to(MOMENT_METHODS, "__add__ __radd__ __sub__ __rsub__ __truediv__ __rtruediv__", named=True)
@adds_to(MOMENT_METHODS, "__eq__ __ne__ __lt__ __le__ __gt__ __ge__", named=True)
def _operator(name: str, cx: Trace, x: Value, other: Value) -> Value:
    first, second = as_moment(cx, x).time, as_moment(cx, other).time
    if name.startswith("__r"):
        name, first, second = name.replace("r", "", 1), second, first
    if first.dtype.kind != second.dtype.kind and name not in ("__add__", "__sub__"):
        raise Unsupported
    if name == "__truediv__":
        cx.call(_require_length, second)
    found = cx.call(getattr(operator, name), first, second)
    return (
        cx.call(cx.attribute(found, "item"))
        if is_number(found)
        else Moment(cast(Coded, lifted(found)))
    )


def _require_length(span: Any) -> None:
    if not span:
        raise ZeroDivisionError("division by a Timedelta of zero")


def _count(time: Any, unit: str) -> int:
    return int(time.astype(unit).astype(np.int64))


_OF_TIMESTAMPS = {
    "year": lambda t: _count(t, "M8[Y]") + 1970,
    "month": lambda t: _count(t, "M8[M]") % 12 + 1,
    "day": lambda t: _count(t, "M8[D]") - _count(t.astype("M8[M]"), "M8[D]") + 1,
    "dayofyear": lambda t: _count(t, "M8[D]") - _count(t.astype("M8[Y]"), "M8[D]") + 1,
    "dayofweek": lambda t: (_count(t, "M8[D]") + 3) % 7,
    "hour": lambda t: _count(t, "M8[h]") % 24,
    "minute": lambda t: _count(t, "M8[m]") % 60,
}
_OF_TIMEDELTAS = {
    "days": lambda t: _count(t, "m8[D]"),
    "seconds": lambda t: _count(t, "m8[s]") % 86400,
}
_CALLED = {
    "weekday": _OF_TIMESTAMPS["dayofweek"],
    "total_seconds": lambda t: _count(t, "m8[us]") / 1e6,
}


@adds_to(MOMENT_PROPERTIES, " ".join(_OF_TIMESTAMPS | _OF_TIMEDELTAS), named=True)
@adds_to(MOMENT_METHODS, " ".join(_CALLED), named=True)
def _part(name: str, cx: Trace, x: Value) -> Value:
    return cx.call((_OF_TIMESTAMPS | _OF_TIMEDELTAS | _CALLED)[name], as_moment(cx, x).time)
