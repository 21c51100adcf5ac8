"""The ufuncs of times, written in NumPy on codes that are in the units which the ufunc takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....frontend.encoded.units import from_float, unless_missing
from ....frontend.inputs.codes import NOT_A_TIME


def _are_times(x: Any, y: Any) -> Any:
    return (x != NOT_A_TIME) & (y != NOT_A_TIME)


def _like_integers(ufunc: Any, *codes: Any) -> Any:
    return unless_missing(ufunc(*codes), *codes)


def _compared(ufunc: Any, x: Any, y: Any) -> Any:
    return np.where(_are_times(x, y), ufunc(x, y), ufunc is np.not_equal)


def _skipping(ufunc: Any, x: Any, y: Any) -> Any:
    return np.where(x == NOT_A_TIME, y, np.where(y == NOT_A_TIME, x, ufunc(x, y)))


def _is_missing(ufunc: Any, x: Any) -> Any:
    return (x == NOT_A_TIME) != (ufunc is np.isfinite)


def _scaled(ufunc: Any, x: Any, factor: Any) -> Any:
    """Toward zero, even for `//`."""
    if factor.dtype.kind == "f":
        return unless_missing(from_float(x * factor if ufunc is np.multiply else x / factor), x)
    if ufunc is np.multiply:
        return unless_missing(x * factor, x)
    quotient = (x - np.fmod(x, factor)) // factor
    return unless_missing(np.where(factor == 0, NOT_A_TIME, quotient), x)


def _scaled_from_left(ufunc: Any, factor: Any, x: Any) -> Any:
    return _scaled(ufunc, x, factor)


def _ratio(ufunc: Any, x: Any, y: Any) -> Any:
    if ufunc is np.divide:
        return np.where(_are_times(x, y), x / y, np.nan)
    is_defined = _are_times(x, y) & (y != 0)
    quotient, rest = np.where(is_defined, x // y, 0), np.where(is_defined, x % y, NOT_A_TIME)
    return (
        quotient
        if ufunc is np.floor_divide
        else rest
        if ufunc is np.remainder
        else (quotient, rest)
    )


_KERNELS: dict[Callable[..., Any], str] = {
    _like_integers: "add subtract negative positive absolute maximum minimum",
    _compared: "less less_equal greater greater_equal equal not_equal",
    _skipping: "fmax fmin",
    _is_missing: "isnat isnan isfinite",
    _ratio: "divide floor_divide remainder divmod",
}


def kernel_for(ufunc: np.ufunc, kinds: str) -> Callable[..., Any] | None:
    """`kinds` has that of each operand's dtype. The kernel takes the ufunc and their codes."""
    if set(kinds) & set("if") and ufunc in (np.multiply, np.divide, np.floor_divide):
        return _scaled if kinds[0] == "m" else _scaled_from_left
    return next((x for x, names in _KERNELS.items() if ufunc.__name__ in names.split()), None)
