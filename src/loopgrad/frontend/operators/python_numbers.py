"""Arithmetic on Python's own ints and floats, which never wrap and raise where NumPy's do not."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ... import ops
from ...ir import (
    BOOL,
    COMPLEX,
    FALSE,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    TRUE,
    Atom,
    CompileError,
    Size,
    as_size,
    known,
)
from ...ops import Term
from ...ops.scalars import integers
from ..arrays import wide_ints
from ..arrays.conversion import as_atom, dtype_of
from ..arrays.wide_ints import TOO_LARGE, UINT, VAST, Exact, Wide, Word, exact_of, word_at_hand
from ..state import Trace
from ..values import Value, scalar
from .ufuncs import compute

_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")
_ON_COMPLEX = (
    "add",
    "subtract",
    "multiply",
    "divide",
    "power",
    "negative",
    "positive",
    "absolute",
    "equal",
    "not_equal",
)
_NEGATIVE_SHIFT = ValueError, "negative shift count"
_NEGATIVE_POWER = (
    CompileError,
    "An int to a negative power is a float, but this power was compiled as an int."
    " Make the base a float, as in `2.0 ** k`.",
)
_COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")


def operate(cx: Trace, function: Callable[..., Any], ufunc: np.ufunc, *values: Value) -> Value:
    """What Python's operator `function` gives, where `ufunc` is the same one for NumPy."""
    name, dtypes = ufunc.__name__, {dtype_of(cx, value) for value in values}
    if COMPLEX in dtypes:
        return scalar(_complex(cx, name, *(as_atom(cx, x, COMPLEX) for x in values)), True)
    is_wide = any(isinstance(x, Wide) and x.exact.fits.atom != TRUE for x in values)
    if name in _COMPARISONS and is_wide and FLOAT not in dtypes:
        return scalar(_compare_wide(cx, function, name, *(exact_of(cx.b, x) for x in values)), True)
    if name in _COMPARISONS:
        return scalar(_compare(cx, name, *values), True)
    if FLOAT in dtypes and name in (*_BITWISE, "invert", "left_shift", "right_shift"):
        cx.fail(TypeError, "unsupported operand type for a bitwise operator: 'float'")
    is_float = (
        FLOAT in dtypes or name == "divide" or (name == "power" and _is_negative(cx, values[1]))
    )
    dtype = FLOAT if is_float else BOOL if dtypes == {BOOL} and name in _BITWISE else INT
    if dtype == INT and name in ("left_shift", "power") and _is_word_size(cx, function, *values):
        return function(values[0], cx.constant(values[1], "A number of bits"))
    if dtype == INT:
        return wide_ints.value_of(cx, _integer(cx, function, name, *values))
    if name == "divide" and is_wide and FLOAT not in dtypes:
        return scalar(_wide_quotient(cx, *(exact_of(cx.b, x) for x in values)), True)
    terms = [Term(cx.b, as_atom(cx, value, dtype)) for value in values]
    if name in ("divide", "floor_divide", "remainder"):
        _require_divisor(cx, terms[1].not_equal(0))
    if name == "power":
        return scalar(float_power(cx, *terms).atom, True)
    return scalar(compute(cx, name, *(term.atom for term in terms)), True)


def _is_word_size(cx: Trace, function: Callable[..., Any], base: Value, bits: Value) -> bool:
    """Whether the arguments make it 2**63 or 2**64, from which masks are made."""
    if type(base) is not int or function(base, 1) != 2:
        return False
    count = Term(cx.b, as_atom(cx, bits, INT))
    return bool(cx.settle((count.equal(63) | count.equal(64)).atom))


def _require_divisor(cx: Trace, is_nonzero: Term) -> None:
    cx.require(is_nonzero.atom, ZeroDivisionError, "division by zero")


def _is_nonzero(cx: Trace, x: Exact) -> Term:
    if x.constant is not None:
        return Term(cx.b, TRUE if x.constant else FALSE)
    if x.word:
        return x.word.low.not_equal(0) | x.word.is_negative
    narrow = Term(cx.b, x.size).not_equal(0).atom
    return Term(cx.b, wide_ints.worked_out(cx, x, bool, BOOL, narrow, is_everyday=True))


def _complex(cx: Trace, name: str, *atoms: Atom) -> Atom:
    if name not in _ON_COMPLEX:
        cx.fail(TypeError, f"unsupported operand type for {name}: 'complex'")
    z, w = Term(cx.b, atoms[0]), Term(cx.b, atoms[-1])
    if name == "divide":
        cx.require(w.not_equal(0).atom, ZeroDivisionError, "complex division by zero")
    if name == "power":
        x, y = (Term(cx.b, part) for part in ops.split(cx.b, w.atom))
        is_defined = z.not_equal(0) | y.equal(0) & ~x.less(0)
        cx.require(is_defined.atom, ZeroDivisionError, "zero to a negative or complex power")
    return compute(cx, name, *atoms)


def exact(cx: Trace, name: str, x: Atom, y: Atom) -> Size:
    """A sum, difference or product of int64 scalars, checked for overflow."""
    size, fits = _unchecked(name, Term(cx.b, x), Term(cx.b, y))
    cx.require(fits.atom, OverflowError, TOO_LARGE)
    return size


def _unchecked(name: str, x: Term, y: Term) -> tuple[Size, Term]:
    size = integers.affine(name, (as_size(x.atom), as_size(y.atom)))
    if size is None or any(abs(n) > 2**63 for n in (size.offset, *(c for _, c in size.terms))):
        size = ops.size(x.b, name, x.atom, y.atom)
    return size, ~x.apply(f"{name}_overflows", x, y)


def _integer(cx: Trace, function: Callable[..., Any], name: str, *values: Value) -> Exact:
    """See Note [Wide ints] in wide_ints.py."""
    if name.endswith(("shift", "power")):
        count = Term(cx.b, as_atom(cx, values[1], INT))
        is_natural = count.like(0).less_equal(count).atom
        cx.require(is_natural, *(_NEGATIVE_POWER if name == "power" else _NEGATIVE_SHIFT))
        values = values[0], scalar(count.atom, True)
    operands = [exact_of(cx.b, value) for value in values]
    x, y = operands[0], operands[-1]
    if name in ("floor_divide", "remainder"):
        _require_divisor(cx, _is_nonzero(cx, y))
    all_fit, is_large = x.fits & y.fits, x.is_large or y.is_large
    if all_fit.atom != TRUE and (direct := _without_python(cx, name, x, y)):
        return direct
    size, fits = _on_machine(name, *(Term(cx.b, operand.size) for operand in operands))
    result = Exact(size, fits & all_fit, _bound(name, x, y), function, operands, is_large=is_large)
    if all_fit.atom == TRUE or name not in (
        "floor_divide",
        "remainder",
        "right_shift",
        "bitwise_and",
    ):
        return result
    if name == "right_shift" and wide_ints.is_expected(cx.strategy, x):
        size, fits = wide_ints.shifted(cx, x, y.constant or 0) or (size, result.fits)
        result = replace(result, size=size, fits=fits)
    # The result may well fit where an operand does not.
    found = wide_ints.worked_out(cx, result, _clipped, INT, size, name == "floor_divide")
    if found is size:
        return exact_of(cx.b, scalar(size, True))
    is_inside = Term(cx.b, found).not_equal(INT_MIN) & Term(cx.b, found).not_equal(INT_MAX)
    return replace(result, size=as_size(found), fits=result.fits | is_inside)


def _clipped(n: int) -> int:
    return min(max(n, INT_MIN), INT_MAX)


def _without_python(cx: Trace, name: str, x: Exact, y: Exact) -> Exact | None:
    """Where an operand may not fit."""
    b, modulus = cx.b, y.constant or 0
    if name == "remainder" and 0 < modulus <= 2**64 and modulus.bit_count() == 1:
        if modulus > INT_MAX:
            return _without_python(cx, "bitwise_and", x, exact_of(cx.b, modulus - 1))
        small: Atom | None = ops.cast(b, wide_ints.low_word(cx, x).atom, INT)
    else:
        is_reduced = name == "remainder" and y.fits.atom == TRUE
        small = wide_ints.reduced(cx, x, y.size) if is_reduced else None
    if small:
        return exact_of(cx.b, scalar(Term(b, small).remainder(y.size).atom, True))
    ours, theirs = word_at_hand(cx.b, x), word_at_hand(cx.b, y)
    if name == "bitwise_and":
        masks = [
            z for z, word in ((x, ours), (y, theirs)) if word and word.is_negative.atom == FALSE
        ]
        if masks or (bool(ours) != bool(theirs) and _is_natural(cx, x if ours else y)):
            low = wide_ints.low_word(cx, x) & wide_ints.low_word(cx, y)
            bound = min(z.bound for z in masks) if masks else INT_MAX
            return wide_ints.from_word(Word(low, Term(b, FALSE)), bound)
    if not (ours and theirs):
        return None
    if name in _BITWISE or name == "invert":
        pairs = zip(*([ours] if name == "invert" else [ours, theirs]), strict=True)
        return wide_ints.from_word(Word(*(ours.low.apply(name, *pair) for pair in pairs)))
    if name == "floor_divide" and y.fits.atom == TRUE and b.proves(y.size - 1):
        (low, is_negative), divisor = ours, theirs.low
        quotient = is_negative.select(~(~low).floor_divide(divisor), low.floor_divide(divisor))
        return wide_ints.from_word(Word(quotient, is_negative), x.bound // max(y.size.low, 1) + 1)
    if name == "right_shift":
        (low, is_negative), count = ours, ops.cast(b, y.size, UINT)
        shifted = is_negative.select(~(~low).right_shift(count), low.right_shift(count))
        bound = INT_MAX if b.proves(y.size - 1) else x.bound
        return wide_ints.from_word(Word(shifted, is_negative), bound)
    return None


def _is_natural(cx: Trace, mask: Exact) -> bool:
    """Whether the arguments make it so. A mask seldom changes its sign from call to call."""
    is_natural = ops.apply(cx.b, "less_equal", 0, mask.size)
    return mask.fits.atom == TRUE and bool(cx.settle(is_natural))


def _on_machine(name: str, x: Term, y: Term | None = None) -> tuple[Size, Term]:
    """The result in 64 bits, and whether it is right."""
    always = Term(x.b, TRUE)
    if y is None:
        if name in ("invert", "positive"):
            return -as_size(x.atom) - 1 if name == "invert" else as_size(x.atom), always
        negated, fits = _unchecked("subtract", x.like(0), x)
        return as_size(x.maximum(negated).atom) if name == "absolute" else negated, fits
    if name == "power" and known(y.atom) == 2:
        name, y = "multiply", x
    if name in ("add", "subtract", "multiply"):
        return _unchecked(name, x, y)
    result, fits = x.apply(name, x, y), always
    if name == "floor_divide":
        fits = y.not_equal(-1) | x.not_equal(INT_MIN)
    elif name == "left_shift":
        fits = result.right_shift(y).equal(x)
    elif name == "power":
        base, exponent, rounded = (Term(x.b, ops.cast(x.b, z.atom, FLOAT)) for z in (x, y, result))
        # A result that wrapped is off by at least 2**64.
        fits = (rounded - base.power(exponent)).absolute().less(2.0**62)
    return as_size(result.atom), fits


def _bound(name: str, x: Exact, y: Exact) -> int:
    match name:
        case "multiply":
            return min(x.bound * y.bound, VAST)
        case "left_shift":
            return min(x.bound << min(y.bound, 200), VAST)
        case "power":
            return min(x.bound ** min(y.bound, 200), VAST)
        case "remainder":
            return y.bound
        case "floor_divide" | "right_shift" | "negative" | "positive" | "absolute":
            return x.bound
    return 2 * max(x.bound, y.bound) + 1 if name in _BITWISE else x.bound + y.bound


def _compare_wide(cx: Trace, function: Callable[..., Any], name: str, x: Exact, y: Exact) -> Atom:
    if (ours := word_at_hand(cx.b, x)) and (theirs := word_at_hand(cx.b, y)):
        by_sign = compute(cx, name, theirs.is_negative.atom, ours.is_negative.atom)
        by_size = compute(cx, name, ours.low.atom, theirs.low.atom)
        return ours.is_negative.equal(theirs.is_negative).select(by_size, by_sign).atom
    narrow = compute(cx, name, x.size, y.size)
    return wide_ints.worked_out(cx, _applied(function, x, y), bool, BOOL, narrow, is_everyday=True)


def _wide_quotient(cx: Trace, x: Exact, y: Exact) -> Atom:
    _require_divisor(cx, _is_nonzero(cx, y))
    if all(z.word or not z.function for z in (x, y)) and max(x.bound, y.bound) < VAST:
        return compute(cx, "divide", wide_ints.as_float(cx, x), wide_ints.as_float(cx, y))
    narrow = compute(cx, "divide", *(ops.cast(cx.b, z.size, FLOAT) for z in (x, y)))
    return wide_ints.worked_out(cx, _applied(operator.truediv, x, y), float, FLOAT, narrow)


def _applied(function: Callable[..., Any], x: Exact, y: Exact) -> Exact:
    return Exact(Size(0), x.fits & y.fits, 0, function, (x, y), is_large=x.is_large or y.is_large)


def _is_negative(cx: Trace, exponent: Value) -> bool:
    """Whether an int's power is a float. An exponent that data decides must not be negative."""
    return bool(cx.settle(ops.apply(cx.b, "less", as_atom(cx, exponent, INT), 0)))


def float_power(cx: Trace, x: Term, y: Term) -> Term:
    is_finite = x.absolute().less(math.inf) & y.absolute().less(math.inf)
    by_zero = y.less(0) & x.equal(0) & is_finite
    cx.require((~by_zero).atom, ZeroDivisionError, "0.0 cannot be raised to a negative power")
    cx.require(
        (~(y.floor().not_equal(y) & x.less(0) & is_finite)).atom,
        CompileError,
        "A negative float to a fractional power is complex, but this power was compiled as a float."
        " Make the base complex with `+ 0j`, or use `np.power`, which gives NaN.",
    )
    result = Term(cx.b, compute(cx, "power", x.atom, y.atom))
    overflows = result.absolute().equal(math.inf) & is_finite
    cx.require((~overflows).atom, OverflowError, "Numerical result out of range")
    return result


def _compare(cx: Trace, name: str, left: Any, right: Any) -> Atom:
    """Python compares exactly. Only a tie after rounding needs the integers themselves."""
    b, dtypes = cx.b, [dtype_of(cx, left), dtype_of(cx, right)]
    is_huge = [type(x) is int and not -(2**63) <= x < 2**63 for x in (left, right)]

    def decided(ints: list[int]) -> Atom:
        return TRUE if getattr(np, name)(ints[0] > ints[1], ints[0] < ints[1]) else FALSE

    if FLOAT not in dtypes:
        if any(is_huge):
            return decided([left, 0] if is_huge[0] else [0, right])
        return compute(cx, name, as_atom(cx, left, INT), as_atom(cx, right, INT))
    x, y = as_atom(cx, left, FLOAT), as_atom(cx, right, FLOAT)
    rounded = compute(cx, name, x, y)
    if INT not in dtypes:
        return rounded
    place = dtypes.index(INT)
    if any(is_huge):
        if_tied = decided([left, int(float(left))] if is_huge[0] else [int(float(right)), right])
        return Term(b, x).equal(y).select(if_tied, rounded).atom
    whole = as_size(as_atom(cx, (left, right)[place], INT))
    if max(-whole.low, whole.high) <= 2**53:
        return rounded
    pair = [whole if i == place else ops.cast(b, z, INT) for i, z in enumerate((x, y))]
    exactly = Term(b, x).less(2.0**63).select(compute(cx, name, *pair), decided([place, 1 - place]))
    return Term(b, x).equal(y).select(exactly.atom, rounded).atom
