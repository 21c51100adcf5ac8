"""Python's built-ins for numbers."""

from __future__ import annotations

import ast
import math
import sys
from typing import Any

from ....frontend import objects, operators
from ....frontend.conversion import as_atom, checked_integer, converted, dtype_of
from ....frontend.registry import helper, intrinsic, written_in_numpy
from ....frontend.trace import Trace
from ....frontend.values import (
    Array,
    Container,
    External,
    Message,
    Opaque,
    Value,
    is_number,
    is_static,
    kind_of,
    scalar,
)
from ....frontend.wide_ints import UINT
from ....ir import FLOAT, Atom
from ...kernels import operation

# Whether the built-in `sum` of Python's floats makes up for its rounding errors.
COMPENSATES = sys.version_info >= (3, 12)


def only_number(cx: Trace, x: Value, method: str = "__float__", dtype: Any = None) -> Atom:
    """`method` is the one that Python would ask an object for."""
    x = converted(cx, x, method)
    kind = kind_of(x)
    is_foreign = isinstance(x, Container | External | Opaque | Message)
    if is_foreign and (kind is str or hasattr(kind, "__index__") or hasattr(kind, "__float__")):
        cx.refuse(f"Making a number of this {kind.__name__} is not supported.", "Do it outside.")
    if not (is_number(x) or (isinstance(x, Array) and not x.shape)) or kind_of(x) is complex:
        cx.fail(
            TypeError,
            f"a real number or a 0-dimensional array is needed, not this {kind_of(x).__name__}",
        )
    return as_atom(cx, x, dtype)


@intrinsic(float)
def float_(cx: Trace, x: Value = 0.0, /) -> Value:
    return cx.run_now(float, x) if is_static(x) else scalar(only_number(cx, x, dtype=FLOAT), True)


@intrinsic(int)
def int_(cx: Trace, x: Value = 0, /) -> Value:
    if kind_of(x) is int:
        return x
    if is_number(x) and dtype_of(cx, x) == UINT and not is_static(x):
        return cx.inputs.unsigned(as_atom(cx, x))
    return (
        cx.run_now(int, x)
        if is_static(x)
        else scalar(checked_integer(cx, only_number(cx, x, "__int__")), True)
    )


@intrinsic(bool)
def bool_(cx: Trace, x: Value = False, /) -> Value:
    return scalar(operators.truth(cx, x), True)


@intrinsic(abs)
def abs_(cx: Trace, x: Value, /) -> Value:
    return operators.operate(cx, ast.Call, x)


_is_object = helper(lambda cx, value: objects.is_object(value))


@written_in_numpy(divmod)
def divmod_(x: Any, y: Any, /) -> Any:
    if _is_object(x) or _is_object(y):
        return x.__divmod__(y) if _is_object(x) else y.__rdivmod__(x)
    return x // y, x % y


_is_compensated = helper(lambda cx, x: COMPENSATES and kind_of(x) is float)


@written_in_numpy(sum)
def sum_(iterable: Any, /, start: Any = 0) -> Any:
    lost = 0.0
    for item in iterable:
        if _is_compensated(start) and _is_compensated(item):
            lost += _rounding_of_sum(start, item)
        elif _is_compensated(start) and not isinstance(item, int):
            start, lost = _restored(start, lost), 0.0
        start = start + item
    return _restored(start, lost) if _is_compensated(start) else start


def _rounding_of_sum(x: Any, y: Any) -> Any:
    """By Knuth's sum of two, which needs no comparison."""
    x, y = operation("stop_gradient", x), operation("stop_gradient", y)
    from_y = x + y - x
    return (x - (x + y - from_y)) + (y - from_y)


def _restored(total: Any, lost: Any) -> Any:
    return total + lost if lost and abs(lost) < math.inf else total


@written_in_numpy(any)
def any_(iterable: Any, /) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@written_in_numpy(all)
def all_(iterable: Any, /) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True
