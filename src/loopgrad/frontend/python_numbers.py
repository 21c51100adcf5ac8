"""Arithmetic on Python's own ints and floats, which never wrap and raise where NumPy's do not."""

from __future__ import annotations

import math

import numpy as np

from .. import ops
from ..ir import BOOL, COMPLEX, FALSE, FLOAT, INT, TRUE, Atom, CompileError, Size, as_size, known
from ..ops import Term, integers
from .conversion import TOO_LARGE, as_atom, dtype_of
from .trace import Trace
from .ufuncs import compute
from .values import Value, scalar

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
_COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")


def operate(cx: Trace, ufunc: np.ufunc, *values: Value) -> Value:
    """What Python's operator gives, where `ufunc` is the same operator for NumPy."""
    name, dtypes = ufunc.__name__, {dtype_of(cx, value) for value in values}
    if COMPLEX in dtypes:
        return scalar(_complex(cx, name, *(as_atom(cx, x, COMPLEX) for x in values)), True)
    if name in _COMPARISONS:
        return scalar(_compare(cx, name, *values), True)
    if FLOAT in dtypes and name in (*_BITWISE, "invert", "left_shift", "right_shift"):
        cx.fail(TypeError, "unsupported operand type for a bitwise operator: 'float'")
    is_float = (
        FLOAT in dtypes or name == "divide" or (name == "power" and _is_negative(cx, values[1]))
    )
    dtype = FLOAT if is_float else BOOL if dtypes == {BOOL} and name in _BITWISE else INT
    terms = [Term(cx.b, as_atom(cx, value, dtype)) for value in values]
    if name in ("divide", "floor_divide", "remainder"):
        cx.require(terms[1].not_equal(0).atom, ZeroDivisionError, "division by zero")
    if name == "power":
        return scalar((float_power if is_float else _integer_power)(cx, *terms).atom, True)
    atoms = [term.atom for term in terms]
    return scalar(_integer(cx, name, *terms) if dtype == INT else compute(cx, name, *atoms), True)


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
    overflows = ops.apply(cx.b, f"{name}_overflows", x, y)
    cx.require(ops.apply(cx.b, "invert", overflows), OverflowError, TOO_LARGE)
    size = integers.affine(name, (as_size(x), as_size(y)))
    return ops.size(cx.b, name, x, y) if size is None else size


def _integer(cx: Trace, name: str, x: Term, y: Term | None = None) -> Atom:
    if y is None:
        if name == "invert":
            return -as_size(x.atom) - 1
        negated = x.atom if name == "positive" else exact(cx, "subtract", Size(0), x.atom)
        return x.maximum(negated).atom if name == "absolute" else negated
    if name in ("add", "subtract", "multiply"):
        return exact(cx, name, x.atom, y.atom)
    result = x.apply(name, x, y)
    if name == "floor_divide":
        cx.require((y.not_equal(-1) | x.not_equal(-(2**63))).atom, OverflowError, TOO_LARGE)
    if name.endswith("shift"):
        cx.require(y.like(0).less_equal(y).atom, ValueError, "negative shift count")
    if name == "left_shift":
        cx.require(result.right_shift(y).equal(x).atom, OverflowError, TOO_LARGE)
    return result.atom


def _is_negative(cx: Trace, exponent: Value) -> bool:
    """Whether an int's power is a float. An exponent that data decides must not be negative."""
    return bool(cx.settle(ops.apply(cx.b, "less", as_atom(cx, exponent, INT), 0)))


def _integer_power(cx: Trace, x: Term, y: Term) -> Term:
    if known(y.atom) == 2:
        return Term(cx.b, exact(cx, "multiply", x.atom, x.atom))
    cx.require(
        y.like(0).less_equal(y).atom,
        CompileError,
        "An int to a negative power is a float, but this power was compiled as an int."
        " Make the base a float, as in `2.0 ** k`.",
    )
    base, exponent = (Term(cx.b, ops.cast(cx.b, term.atom, FLOAT)) for term in (x, y))
    rough, result = base.power(exponent), x.power(y)
    # A result that wrapped is off by at least 2**64.
    error = (Term(cx.b, ops.cast(cx.b, result.atom, FLOAT)) - rough).absolute()
    cx.require(error.less(2.0**62).atom, OverflowError, TOO_LARGE)
    return result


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


def _compare(cx: Trace, name: str, left: Value, right: Value) -> Atom:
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
