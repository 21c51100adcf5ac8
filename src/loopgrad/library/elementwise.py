"""Elementwise functions that are not ufuncs."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import ops
from ..frontend import memory
from ..frontend.conversion import as_array, as_atom, broadcast_together, common_dtype, is_sequence
from ..frontend.registry import intrinsic, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.values import Value
from ..ir import BOOL
from .arguments import method


@intrinsic(np.where)
def where(cx: Trace, condition: Value, *choices: Value) -> Value:
    if not choices:
        return cx.call(np.nonzero, condition)
    if len(choices) != 2:
        cx.fail(ValueError, "either both or neither of x and y should be given")
    choices = tuple(as_array(cx, x) if is_sequence(x) else x for x in choices)
    dtype = common_dtype(cx, choices)
    # Unlike a ufunc, `where` lets a Python int wrap.
    atoms = [
        as_atom(cx, condition, BOOL),
        *(ops.cast(cx.b, as_atom(cx, x), dtype) for x in choices),
    ]
    chosen = ops.apply(cx.b, "select", *broadcast_together(cx, atoms))
    return memory.new_array(cx, chosen, all(map(memory.has_c_order, (condition, *choices))))


@written_in_numpy(np.clip, method("clip"))
def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = np.asarray(a)
    if a.dtype.kind in "iu":
        low, high = _unless_beyond(low, high, np.iinfo(a.dtype))
    a = np.array(a)[()] if low is None else np.maximum(a, low)
    a = a if high is None else np.minimum(a, high)
    return a if out is None else np.positive(a, out=out)


def _unless_beyond(low: Any, high: Any, limits: Any) -> Any:
    """A Python int outside an integer array's range, on its own side, clips nothing."""
    if type(low) is int:
        low = max(low, limits.min)
    if type(high) is int:
        high = min(high, min(limits.max, 2**63 - 1))
    return low, high


@written_in_numpy(np.round, np.around, method("round"))
def round_(a: Any, decimals: Any = 0) -> Any:
    a = np.array(a)[()]
    if a.dtype.kind == "b":
        return np.rint(a)
    if a.dtype.kind != "f" and decimals >= 0:
        return a
    scale = float(np.power(10.0, abs(decimals)))
    rounded = np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale
    return rounded.astype(a.dtype)


@written_in_numpy(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    b = np.multiply(b, 1.0) if isinstance(b, np.ndarray | list | tuple) else b * 1.0
    close = (np.abs(np.subtract(a, b)) <= atol + rtol * np.abs(b)) & np.isfinite(b) | np.equal(a, b)
    return close | np.isnan(a) & np.isnan(b) if equal_nan else close


@written_in_numpy(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    return bool(np.all(np.isclose(a, b, rtol, atol, equal_nan)))


@written_in_numpy(np.array_equal)
def array_equal(a1: Any, a2: Any) -> Any:
    return np.shape(a1) == np.shape(a2) and bool(np.all(np.equal(a1, a2)))
