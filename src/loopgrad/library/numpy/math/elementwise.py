"""Elementwise functions that are not ufuncs."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import memory
from ....frontend.arrays.broadcasting import broadcast_together
from ....frontend.arrays.conversion import as_array, as_atom, common_dtype, is_sequence
from ....frontend.registry import intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value
from ....ir import BOOL
from ....ops.scalars.series import SINC
from ...arguments import integer, method
from ...compile_time import is_released
from ...elementwise import polynomial
from ...results import stored
from ...signatures import with_signature_of


@intrinsic(np.where)
def where(cx: Trace, condition: Value, *choices: Value) -> Value:
    if not choices:
        return cx.call(np.nonzero, condition)
    if len(choices) != 2:
        cx.fail(ValueError, "either both or neither of x and y should be given")
    choices = tuple(as_array(cx, x) if is_sequence(x) else x for x in choices)
    dtype = common_dtype(cx, choices)
    # Unlike a ufunc, an older NumPy's `where` lets a Python int wrap.
    checked = dtype if is_released("numpy", "2.5.0") else None
    atoms = [
        as_atom(cx, condition, BOOL),
        *(ops.cast(cx.b, as_atom(cx, x, checked), dtype) for x in choices),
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
    **options: Any,
) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = np.asarray(a)
    if a.dtype.kind in "iu":
        low, high = _unless_beyond(low, high, np.iinfo(a.dtype))
    if high is None:
        return np.maximum(a, a if low is None else low, out, **options)
    if low is not None:
        a = np.maximum(np.where(True, a, high), low)  # in the dtype of all three
    return np.minimum(a, high, out, **options)


def _unless_beyond(low: Any, high: Any, limits: Any) -> Any:
    """A Python int outside an integer array's range, on its own side, clips nothing."""
    if type(low) is int:
        low = max(low, limits.min)
    if type(high) is int:
        high = min(high, min(limits.max, 2**63 - 1))
    return low, high


@written_in_numpy(np.round, np.around, method("round"))
def round_(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    a, decimals = np.array(a)[()], integer(decimals)
    if a.dtype.kind == "c":
        return stored(_joined(np.round(a.real, decimals), np.round(a.imag, decimals), a), out)
    if a.dtype.kind == "b":
        return np.rint(a, out)
    if a.dtype.kind != "f" and decimals >= 0:
        return stored(a, out)
    scale = float(np.power(10.0, abs(decimals)))
    rounded = np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale
    return stored(rounded.astype(a.dtype), out, "same_kind")


def _joined(real: Any, imag: Any, like: Any) -> Any:
    z = np.empty_like(like)
    z.real[...], z.imag[...] = real, imag
    return z[()]


@written_in_numpy(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    return np.trunc(x, out=out)


@written_in_numpy(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    b = np.multiply(b, 1.0) if isinstance(b, np.ndarray | list | tuple) else b * 1.0
    close = (np.abs(np.subtract(a, b)) <= atol + rtol * np.abs(b)) & np.isfinite(b) | np.equal(a, b)
    return close | np.isnan(a) & np.isnan(b) if equal_nan else close


@written_in_numpy(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> Any:
    if a1 is None or a2 is None:
        return a1 is a2
    a1, a2 = np.asarray(a1), np.asarray(a2)
    if a1.shape != a2.shape:
        return False
    same = np.equal(a1, a2)
    return bool(np.all(same | np.isnan(a1) & np.isnan(a2) if equal_nan else same))


@written_in_numpy(np.array_equiv)
def array_equiv(a1: Any, a2: Any) -> Any:
    for m, n in zip(np.shape(a1)[::-1], np.shape(a2)[::-1], strict=False):
        if m != n and m != 1 and n != 1:
            return False
    return bool(np.all(np.asarray(a1) == np.asarray(a2)))


@with_signature_of("numpy.nan_to_num")
def nan_to_num(x: Any, copy: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    x = np.array(x) if copy else np.asarray(x)
    if x.dtype.kind in "fc":
        largest = np.finfo(x.dtype).max
        for part in (x.real, x.imag) if x.dtype.kind == "c" else (x,):
            tamed = np.where(part == np.inf, largest if posinf is None else posinf, part)
            tamed = np.where(part == -np.inf, -largest if neginf is None else neginf, tamed)
            part[...] = np.where(np.isnan(part), nan, tamed)
    return x if x.ndim else x[()]


@written_in_numpy(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    is_weak = type(src) in (int, float, complex)
    src = np.asarray(src, np.result_type(dst, src) if is_weak else None)
    if not isinstance(dst, np.ndarray) or not np.can_cast(src.dtype, dst.dtype, casting):
        raise TypeError("copyto needs an array that the values can be cast to under `casting`")
    if isinstance(where, np.ndarray) and where.dtype != bool:
        raise TypeError("`where` must hold booleans")
    dst[...] = src if where is True else np.where(where, src.astype(dst.dtype), dst)


@written_in_numpy(np.sinc)
def sinc(x: Any) -> Any:
    angle = np.pi * np.asarray(x)
    # Near 0 the quotient has the right value, but its derivatives cancel.
    near = polynomial(angle * angle, SINC)
    return np.where(np.abs(angle) < 1, near, np.sin(angle) / angle)[()]
