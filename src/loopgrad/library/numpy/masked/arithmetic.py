"""Operators, the ufuncs of `numpy.ma`, and NumPy's own ufuncs when they are given masked arrays.

The three differ in what they mask, and in what they leave beneath the mask.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.ma import MaskedArray

from ....frontend.registry import helper, intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Partial, Value, is_object, kind_of
from .parts import (
    as_fill,
    data_of,
    element,
    fill_number,
    fill_of,
    flags_of,
    has_mask,
    if_any,
    is_masked_array,
    mask_more,
    mask_of,
    new,
    replace_mask,
    result,
    spread,
)


def _overflows(a: Any, b: Any) -> Any:
    """Whether `a / b` is past 2**1022. Scaling `a` down would make slow, subnormal numbers."""
    return np.absolute(b) * np.float64(2.0**1022) <= np.absolute(a)


def _beyond(x: Any, limit: Any) -> Any:
    return (x > limit) | (x < -limit)


# What tells that the operands are outside a ufunc's domain, and what NumPy's own then gives.
_DOMAINS: dict[np.ufunc, tuple[Any, Any]] = {
    np.sqrt: (lambda x: x < 0.0, 0.0),
    np.tan: (lambda x: np.absolute(np.cos(x)) < 1e-35, 0.0),
    np.arccosh: (lambda x: x < 1.0, 1.0),
    np.arctanh: (lambda x: _beyond(x, 1.0 - 1e-15), 0.0),
    **dict.fromkeys((np.log, np.log2, np.log10), (lambda x: x <= 0.0, 1.0)),
    **dict.fromkeys((np.arcsin, np.arccos), (lambda x: _beyond(x, 1.0), 0.0)),
    **dict.fromkeys((np.divide, np.floor_divide, np.remainder, np.fmod), (_overflows, 1)),
}
_domain_of = helper(lambda cx, ufunc: _DOMAINS.get(ufunc, (None, None)), "domain")


def _beneath(flags: Any, data: Any, values: Any, casting: Any) -> Any:
    """The values, with the data where they are masked, if those can be cast."""
    if not np.can_cast(data.dtype, values.dtype, casting):
        return values
    return np.where(flags, data.astype(values.dtype), values)


def _unary(ufunc: Any, a: Any, *args: Any) -> Any:
    data, is_outside = data_of(a), _domain_of(ufunc)[0]
    values, flags = ufunc(data, *args), flags_of(a)
    if is_outside is not None:
        flags = flags | ~np.isfinite(values) | is_outside(data)
    if not data.ndim:
        return element(values, flags)
    mask = mask_of(a) if is_outside is None else flags
    return new(_beneath(flags, data, values, "same_kind"), mask, fill_of(a))


def _binary(ufunc: Any, a: Any, b: Any) -> Any:
    x, y, flags = data_of(a), data_of(b), flags_of(a) | flags_of(b)
    values, has = ufunc(x, y), has_mask(a) | has_mask(b)
    if _domain_of(ufunc)[0] is None:
        return result(_beneath(flags, x, values, "unsafe"), flags, has, fill_of(a, b))
    flags = flags | ~np.isfinite(values) | _overflows(x, y)
    kept = x if np.can_cast(x.dtype, values.dtype) else np.zeros((), values.dtype)
    return result(_beneath(flags, kept, values, "safe"), flags, True, fill_of(a, b))


def castable_fill(fill: Any, dtype: Any) -> Any:
    return np.asarray(fill_number(fill, dtype)).astype(dtype, casting="same_kind")


@written_in_numpy(np.ma.power)
def power(a: Any, b: Any) -> Any:
    flags = flags_of(a) | flags_of(b)
    values = np.where(flags, data_of(a), np.power(data_of(a), data_of(b)))
    is_invalid = ~np.isfinite(values)
    if values.dtype.kind in "fc":
        values = np.where(is_invalid, castable_fill(fill_of(a), values.dtype), values)
    flags = flags | is_invalid
    return result(values, flags, np.any(flags), fill_of(a))


def _compared(compare: Any, a: Any, b: Any) -> Any:
    flags, values = flags_of(a) | flags_of(b), compare(data_of(a), data_of(b))
    if compare is operator.eq or compare is operator.ne:
        values = np.where(flags, compare(flags_of(a), flags_of(b)), values)
    return result(values, flags, np.any(flags), as_fill(fill_of(a), np.dtype(bool)))


def wrapped(ufunc: Any, values: Any, out: Any, *operands: Any) -> Any:
    """The result of one of NumPy's own ufuncs, from the values that it gives for the data."""
    flags, (is_outside, otherwise) = flags_of(operands[0]), _domain_of(ufunc)
    for x in operands[1:]:
        flags = flags | flags_of(x)
    if is_outside is not None:
        outside = is_outside(*[data_of(x) for x in operands])
        outside = outside | flags if len(operands) == 1 else outside
        values, flags = np.where(outside, values.dtype.type(otherwise), values), flags | outside
        if out is not None:
            data_of(out)[...] = values
    if out is None and not np.ndim(values):
        return element(values, flags)
    if len(operands) > 1:
        mask = if_any(spread(flags, values))
    else:
        mask = np.ma.getmaskarray(operands[0]) if is_outside is None else flags
    if out is None:
        return new(values, mask, fill_of(*operands))
    replace_mask(out, mask)
    return out


def _in_place(ufunc: Any, neutral: Any, a: Any, b: Any) -> Any:
    if a is np.ma.masked:
        return a
    x, y = data_of(a), data_of(b)
    if ufunc is np.divide or ufunc is np.floor_divide:
        mask_more(a, flags_of(b) | _overflows(x, y))
    elif ufunc is not np.power and isinstance(b, MaskedArray):
        mask_more(a, flags_of(b))
    ufunc(x, np.where(flags_of(a), y.dtype.type(neutral), y), out=x)
    if ufunc is np.power:
        is_invalid = ~np.isfinite(x)
        x[...] = np.where(is_invalid, castable_fill(fill_of(a), x.dtype), x)
        mask_more(a, is_invalid)
        replace_mask(a, if_any(spread(flags_of(a) | flags_of(b), x)))
    return a


def _operator(name: str, function: Any, for_scalars: Any = None) -> None:
    """With `for_scalars`, it is reflected. NumPy's scalars call that ufunc, and do not give way."""

    @intrinsic((MaskedArray, f"__{name}__"))
    def operate(cx: Trace, a: Value, /, *others: Value) -> Value:
        for x in others:
            if x is None or (is_object(x) and not (is_masked_array(x) or isinstance(x, tuple))):
                cx.refuse("This operand is not supported for a masked array.", "Use an array.")
        if for_scalars is None:
            return cx.call(function, a, *others)
        is_scalar = issubclass(kind_of(others[0]), np.generic)
        return cx.call(for_scalars if is_scalar else function, *others, a)


def _into_first(ufunc: Any, a: Any, b: Any) -> Any:
    return ufunc(a, b, out=a)


def _with_first(version: Any, first: Any, target: Any) -> None:
    @intrinsic(target)
    def call(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
        return cx.call(version, first, *args, **kwargs)


_ufunc: Any
_UNARY = """absolute angle arccos arccosh arcsin arcsinh arctan arctanh around ceil conjugate cos
cosh exp fabs floor log log10 log2 logical_not negative sin sinh sqrt tan tanh"""
_BINARY = """add arctan2 bitwise_and bitwise_or bitwise_xor divide equal floor_divide fmod greater
greater_equal hypot less less_equal logical_and logical_or logical_xor multiply not_equal remainder
subtract"""
for _version, _names in ((_unary, _UNARY), (_binary, _BINARY)):
    for _name in _names.split():
        _with_first(_version, getattr(np, _name), getattr(np.ma, _name))

for _name, _ufunc, _neutral in (
    ("add", np.add, 0),
    ("sub", np.subtract, 0),
    ("mul", np.multiply, 1),
    ("truediv", np.divide, 1),
    ("floordiv", np.floor_divide, 1),
    ("pow", np.power, 1),
):
    _operator(_name, getattr(np.ma, _ufunc.__name__))
    _operator(f"r{_name}", getattr(np.ma, _ufunc.__name__), _ufunc)
    _operator(f"i{_name}", Partial(_in_place, (_ufunc, _neutral)))
for _name, _ufunc in (
    ("mod", np.remainder),
    ("and", np.bitwise_and),
    ("or", np.bitwise_or),
    ("xor", np.bitwise_xor),
    ("lshift", np.left_shift),
    ("rshift", np.right_shift),
    ("matmul", np.matmul),
):
    _operator(_name, _ufunc)
    _operator(f"r{_name}", _ufunc, _ufunc)
    _operator(f"i{_name}", Partial(_into_first, (_ufunc,)))
for _name, _ufunc in (("neg", np.negative), ("pos", np.positive), ("abs", np.absolute)):
    _operator(_name, _ufunc)
_operator("invert", np.invert)
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    _operator(_name, Partial(_compared, (getattr(operator, _name),)))
