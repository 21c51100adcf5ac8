"""Python's built-ins for numbers."""

from __future__ import annotations

import ast
from typing import Any

from ... import ops
from ...frontend import operators
from ...frontend.conversion import as_atom, checked_integer
from ...frontend.registry import intrinsic, written_in_numpy
from ...frontend.trace import Trace
from ...frontend.values import Array, Value, is_number, is_static, kind_of, scalar
from ...ir import FLOAT, Atom


def only_number(cx: Trace, x: Value) -> Atom:
    if not (is_number(x) or (isinstance(x, Array) and not x.shape)) or kind_of(x) is complex:
        cx.fail(
            TypeError,
            f"a real number or a 0-dimensional array is needed, not this {kind_of(x).__name__}",
        )
    return as_atom(cx, x)


@intrinsic(float)
def float_(cx: Trace, x: Value = 0.0, /) -> Value:
    return (
        cx.run_now(float, x)
        if is_static(x)
        else scalar(ops.cast(cx.b, only_number(cx, x), FLOAT), True)
    )


@intrinsic(int)
def int_(cx: Trace, x: Value = 0, /) -> Value:
    return (
        cx.run_now(int, x)
        if is_static(x)
        else scalar(checked_integer(cx, only_number(cx, x)), True)
    )


@intrinsic(bool)
def bool_(cx: Trace, x: Value = False, /) -> Value:
    return scalar(operators.truth(cx, x), True)


@intrinsic(abs)
def abs_(cx: Trace, x: Value, /) -> Value:
    return operators.operate(cx, ast.Call, x)


@written_in_numpy(divmod)
def divmod_(x: Any, y: Any, /) -> Any:
    return x // y, x % y


@written_in_numpy(sum)
def sum_(iterable: Any, /, start: Any = 0) -> Any:
    for item in iterable:
        start = start + item
    return start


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
