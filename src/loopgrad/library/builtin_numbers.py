"""Python's built-ins for numbers."""

from __future__ import annotations

import ast
from typing import Any

from .. import ops
from ..frontend import operators
from ..frontend.conversion import as_atom, checked_integer
from ..frontend.promotion import meeting_dtype, promote
from ..frontend.registry import helper, intrinsic, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.values import Array, Value, is_number, is_python_number, is_static, kind_of, scalar
from ..ir import FLOAT, Atom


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


@helper
def _better(cx: Trace, which: str, best: Value, other: Value) -> Value:
    """Numbers of unlike types meet here as they do after a branch."""
    if is_static((best, other)):
        return cx.run_now(max if which == "maximum" else min, best, other)
    if not (is_number(best) and is_number(other)):
        cx.refuse("`min` and `max` compare only numbers here.", "Use `np.minimum` or `np.maximum`.")
    dtype = meeting_dtype(cx, (best, other))
    x, y = promote(cx, best, dtype), promote(cx, other, dtype)
    chosen = ops.apply(cx.b, f"first_{which}" if dtype.kind == "f" else which, x, y)
    return scalar(chosen, is_python_number(best) and is_python_number(other))


@helper
def _is_differentiated(cx: Trace, x: Value) -> bool:
    return bool(cx.derivative_depth) and as_atom(cx, x).type.dtype.kind == "f"


def _extremum(which: str, values: Any) -> Any:
    items = values[0] if len(values) == 1 else values
    if len(items) == 0:
        raise ValueError("min() or max() of an empty sequence")
    best, ties = items[0], 1
    for item in items[1:]:
        better = _better(which, best, item)
        if len(items) > 2 and _is_differentiated(better):
            # The same value, but one whose slope all of the tied items share equally.
            ties = ties + 1 if item == best else ties if better == best else 1
            if ties > 2 and item - best == 0:
                better = best - (best - item) / ties
        best = better
    return best


@written_in_numpy(min)
def min_(*values: Any) -> Any:
    return _extremum("minimum", values)


@written_in_numpy(max)
def max_(*values: Any) -> Any:
    return _extremum("maximum", values)
