"""The functions of Python's and NumPy's that mean something else under Numba."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.arrays.conversion import dtype_of
from ...frontend.state import Trace
from ...frontend.values import Value, is_number, is_static, is_supported, kind_of
from ...ir import FLOAT, INT
from . import arithmetic
from .types import UINT, as_dtype


def _sum(items: Any, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None) -> Any:
    out = np.empty_like(a) if out is None else out
    above = a if a_min is None else np.maximum(a, a_min)
    out[...] = above if a_max is None else np.minimum(above, a_max)
    return out


def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0) -> Any:
    steps = dx if x is None else np.diff(x)
    return np.sum(steps * ((y[..., 1:] + y[..., :-1]) / 2.0), -1)


# These are compiled in Numba's dialect.
IN_DIALECT: dict[Any, Any] = {sum: _sum, np.clip: _clip, np.trapezoid: _trapezoid}


def call(cx: Trace, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
    """Or NotImplemented."""
    if function is hash:
        cx.refuse("Numba's `hash` is not supported.", "Use a dict or a set.")
    if function is isinstance and args and kind_of(args[0]) is np.int64:
        return cx.call(isinstance, 0, *args[1:]) or cx.call(isinstance, *args)
    if function is np.linspace or function is np.histogram:
        return cx.call(function, *(_in_double(cx, x) for x in args), **kwargs)
    if kwargs or not (args and is_static(function) and all(map(is_number, args))):
        return NotImplemented
    dtypes = [dtype_of(cx, x) for x in args]
    if function in arithmetic.MATH:
        return arithmetic.of_numbers(cx, function, *args)
    if function is range:
        takes = _kind_of_counter(*dtypes)
        numbers = cx.call(range, *(as_dtype(cx, x, INT) for x in args)) if takes else NotImplemented
        return cx.call(map, np.uint64, numbers) if takes == "u" else numbers
    if len(args) > 1:
        return cx.call(function, *unified(cx, args)) if function in (min, max) else NotImplemented
    if function in (int, float) and dtypes[0].kind != "c":
        is_kept = dtypes[0].kind in ("iu" if function is int else "f")
        return args[0] if is_kept else as_dtype(cx, args[0], INT if function is int else FLOAT)
    if isinstance(function, type) and issubclass(function, np.number | np.bool_):
        dtype = np.dtype(function)
        return as_dtype(cx, args[0], dtype) if is_supported(dtype) else NotImplemented
    return NotImplemented


def _in_double(cx: Trace, x: Value) -> Value:
    is_single = arithmetic.are_numeric([x]) and dtype_of(cx, x) == np.float32
    return as_dtype(cx, x, FLOAT) if is_single else x


def unified(cx: Trace, numbers: tuple) -> tuple:
    common = np.result_type(*(dtype_of(cx, x) for x in numbers))
    return tuple(as_dtype(cx, x, common) for x in numbers)


def _kind_of_counter(*dtypes: np.dtype) -> str:
    """Of a range. Narrower ints fit an int64, and widen before any arithmetic."""
    kinds = {dtype.kind for dtype in dtypes}
    return "u" if kinds == {"u"} and UINT in dtypes else "i" if kinds <= set("biu") else ""
