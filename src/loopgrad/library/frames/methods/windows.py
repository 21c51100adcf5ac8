"""`rolling`, `expanding` and `ewm`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ....frontend.arrays.conversion import is_integer
from ....frontend.state import Trace
from ....frontend.values import Value, is_number, scalar
from ..data import kernels
from ..data.building import computed
from ..data.contents import length_of, tabled
from ..data.early import leave_if_steady
from ..data.records import Deferred, Labelled, Unsupported, pandas
from ..data.table import Table, adds_to, attempt, method, option
from .reductions import by_columns

WINDOW_METHODS: Table = {}
_CLASSES = {"rolling": "Rolling", "expanding": "Expanding", "ewm": "ExponentialMovingWindow"}


@dataclass(frozen=True)
class Windowed(Deferred):
    owner: Labelled
    name: str
    args: tuple
    options: tuple[tuple[str, Value], ...]

    @property
    def python_class(self) -> type:
        return getattr(pandas().api.typing, _CLASSES[self.name])

    def real_call(self, cx: Trace) -> tuple:
        return _real_window, self.owner, self.name, self.args, self.options


def _real_window(x: Any, name: str, args: tuple, options: tuple) -> Any:
    return getattr(x, name)(*args, **dict(options))


@method(" ".join(_CLASSES), named=True)
def _window(name: str, cx: Trace, x: Labelled, /, *args: Value, **options: Value) -> Windowed:
    return Windowed(x, name, args, tuple(options.items()))


def _rolling(cx: Trace, x: Labelled, window: Value, min_periods: Value = None) -> tuple:
    if not is_integer(cx, window):
        raise Unsupported
    return window, window if min_periods is None else min_periods


def _expanding(cx: Trace, x: Labelled, min_periods: Value = 1) -> tuple:
    return cx.call(max, scalar(length_of(cx, x), True), min_periods, 1), min_periods


def _smoothing(com: Any, span: Any, halflife: Any, alpha: Any) -> Any:
    if com is not None:
        return 1 / (1 + com)
    if span is not None:
        return 2 / (span + 1)
    return alpha if halflife is None else 1 - 0.5 ** (1 / halflife)


def _decay(
    cx: Trace,
    com: Value = None,
    span: Value = None,
    halflife: Value = None,
    alpha: Value = None,
    min_periods: Value = 0,
    adjust: Value = True,
) -> tuple:
    if [is_number(x) for x in (com, span, halflife, alpha) if x is not None] != [True]:
        raise Unsupported
    return cx.call(_smoothing, com, span, halflife, alpha), bool(option(cx, adjust)), min_periods


@adds_to(WINDOW_METHODS, "sum mean min max var std", named=True)
def _over_windows(name: str, cx: Trace, w: Windowed) -> Labelled:
    x, options = tabled(cx, w.owner) if w.owner.is_frame else w.owner, dict(w.options)
    if w.name == "ewm":
        if name != "mean":
            raise Unsupported
        settings = attempt(_decay, cx, *w.args, **options)
        return by_columns(
            cx, x, lambda data: computed(cx, kernels.exponential_mean, data, *settings)
        )
    leave_if_steady(cx, w)
    settings = attempt(_rolling if w.name == "rolling" else _expanding, cx, x, *w.args, **options)
    return by_columns(cx, x, lambda data: computed(cx, kernels.rolling, name, data, *settings))
