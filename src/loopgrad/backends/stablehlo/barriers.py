"""Stops the algebra that XLA would apply to floats.

Note [Barriers]
XLA rewrites `(x + a) + b`, `x / c`, `sqrt(x * x)` and more in ways that change their values, and
no option in a module turns that off. It does not look through an `optimization_barrier`. On a CPU
that costs nothing, but on a GPU nothing fuses across one. There a barrier hides only a constant,
such as a zero, and an operand that a rewrite may match is hidden by subtracting that zero.

XLA matches after it has folded constants and removed moves. So each tensor has a set of forms that
it may have by then: the names of operations, and those below.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ...ir import INT
from . import moves
from .text import Tensor, Writer

CONSTANT, BROADCAST = "constant", "broadcast_in_dim"
# A sum with a constant, a product with one, and a product with a power of two.
SHIFTED, SCALED, DOUBLED = "shifted", "scaled", "doubled"
# A float that was rounded from a wider one.
NARROWED = "narrowed"

# These may turn out to be their first operand, or a part of it.
_TRANSPARENT = {BROADCAST, "reshape", "transpose", "reverse", "slice", "dynamic_slice", "gather"}
_TRANSPARENT |= {"reduce", "negate", "abs"}
# A slice of these may turn out to be a slice of any operand.
_JOINS = {"concatenate", "pad", "dynamic_update_slice", "complex"}
_CUTS = {"slice", "dynamic_slice", "real", "imag"}
# XLA cannot fold these, or what they give does not follow from their operands.
_OPAQUE = {"", "optimization_barrier", "while", "if"}
# XLA may take these to be at least zero, even where they are NaN.
_UNSIGNED = {"abs", "exponential", "multiply", "power", "select"}

_FORMS: WeakKeyDictionary[Tensor, frozenset[str]] = WeakKeyDictionary()


def guarded(w: Writer, op: str, operands: Sequence[Tensor]) -> list[Tensor]:
    """The operands for `stablehlo.<op>`, which XLA then computes as it is written."""
    x, y = operands[0], operands[-1]
    if op == "if":  # XLA would inline an arm.
        return [barrier(w, x) if CONSTANT in _forms(x) else x]
    if op == "compare" and x.dtype == INT and not x.op and not x.shape and may_be(y, 0, 1):
        return [x, barrier(w, y)]  # It may be the test of a loop, which XLA would inline.
    if x.dtype.kind != "f":
        return list(operands)
    if op == "divide":
        return [_hidden(w, x) if "divide" in _forms(x) else x, _divisor(w, y, x)]
    if len(operands) == 1 or op == "reduce":
        return [_hidden(w, x) if _forms(x) & _UNDONE.get(op, set()) else x, *operands[1:]]
    if _is_rewritten(op, y, x, is_first=False):
        y = _hidden(w, y)
    return [_hidden(w, x) if _is_rewritten(op, x, y, is_first=True) else x, y]


# What each operation of one array would be merged with.
_UNDONE = {
    "log": {"exponential", "power", "sqrt"},
    "sqrt": {"multiply"},
    "convert": {NARROWED},
    "reduce": {"negate"},
}


def _is_rewritten(op: str, x: Tensor, other: Tensor, is_first: bool) -> bool:
    """Whether this operand must be hidden. An identity such as `x * 1` would expose the other."""
    own, others = _forms(x), _forms(other)
    match op:
        case "add" | "subtract":
            is_merged = own & {"scatter", "dynamic_update_slice"} or DOUBLED in own & others
            is_folded = CONSTANT in own and SHIFTED in others
            return may_be(x, 0) or is_folded or (op == "add" and bool(is_merged))
        case "multiply":
            is_folded = SCALED in own and bool(others & {CONSTANT, BROADCAST, SCALED})
            return may_be(x, 1) or is_folded or bool(own & others & {"sqrt", "exponential"})
        case "power":
            return "exponential" in own if is_first else may_be(x, 0, 1)
        case "compare":
            return may_be(x, 0) and bool(others & _UNSIGNED)
    return False


def barrier(w: Writer, x: Tensor) -> Tensor:
    return w.op("optimization_barrier", [x], x.kind)


def _secret(w: Writer, number: np.ndarray, shape: Sequence[int]) -> Tensor:
    return moves.broadcast(w, barrier(w, w.constant(number)), shape)


def _hidden(w: Writer, x: Tensor) -> Tensor:
    """The same values. They may still be seen to be a broadcast."""
    if (number := uniform(x)) is not None:
        return _secret(w, number, x.shape)
    if w.is_for_cpu:
        return barrier(w, x)
    return w.op("subtract", [x, _secret(w, np.zeros((), x.dtype), x.shape)], x.kind)


def _divisor(w: Writer, y: Tensor, dividend: Tensor) -> Tensor:
    """XLA would multiply by the reciprocal of a broadcast, so one is mixed with the dividend."""
    if not _forms(y) & {CONSTANT, BROADCAST}:
        return _hidden(w, y) if _forms(y) & {"divide", "sqrt", "exponential", "power"} else y
    if w.is_for_cpu or not y.shape or _forms(dividend) & {CONSTANT, BROADCAST}:
        return barrier(w, y)
    return w.op("select", [_secret(w, np.array(True), y.shape), y, dividend], y.kind)


def uniform(x: Tensor) -> np.ndarray | None:
    """The number that `x` is a broadcast of, if it is known."""
    while x.op in (BROADCAST, "reshape"):
        x = x.operands[0]
    return None if x.shape else x.value


def may_be(x: Tensor, *numbers: float) -> bool:
    """Whether XLA may find `x` to be one of these constants."""
    number = uniform(x)
    return CONSTANT in _forms(x) and (number is None or number in numbers)


def _forms(x: Tensor) -> frozenset[str]:
    pending = [x]  # Chains are too long for recursion.
    while pending:
        last = pending.pop()
        if last in _FORMS:
            continue
        if missing := [operand for operand in last.operands if operand not in _FORMS]:
            pending += [last, *missing]
        else:
            _FORMS[last] = frozenset(_find_forms(last))
    return _FORMS[x]


def _find_forms(x: Tensor) -> set[str]:
    if x.op in _OPAQUE:
        return set()
    given, forms = [_FORMS[operand] for operand in x.operands], {x.op}
    if all(CONSTANT in own for own in given):
        forms.add(CONSTANT)
    if x.shape and all(own & {CONSTANT, BROADCAST} for own in given):
        forms.add(BROADCAST)
    if x.op in _TRANSPARENT:
        forms |= given[0]
    if x.op in _CUTS:
        forms.update(*map(_FORMS.__getitem__, _parts(x.operands[0])))
    constants = [operand for operand in x.operands if CONSTANT in _FORMS[operand]]
    match x.op:
        case "select" if CONSTANT in given[0] or x.operands[1] is x.operands[2]:
            forms |= given[1] | given[2]
        case "convert" if x.dtype.kind == x.operands[0].dtype.kind == "f":
            forms |= given[0] - {NARROWED}
            forms.update([NARROWED] * (x.dtype.itemsize < x.operands[0].dtype.itemsize))
        case "add" | "subtract" if constants:
            forms.add(SHIFTED)
        case "multiply" if constants and x.dtype.kind == "f":
            numbers = map(uniform, constants)
            is_doubled = any(n is None or abs(math.frexp(n)[0]) == 0.5 for n in numbers)
            forms |= {SCALED, DOUBLED} if is_doubled else {SCALED}
        case "power" if CONSTANT in given[1]:
            forms |= {"multiply", "divide", "sqrt"}
        case "dot_general":
            forms |= {"multiply", SCALED} if constants else {"multiply"}
        case "reduce" if BROADCAST in given[0]:
            forms |= {SCALED, DOUBLED}
        case "gather" if math.prod(x.operands[0].shape) == 1:
            forms.add(BROADCAST)
    return forms if x.shape else forms - {BROADCAST}


def _parts(x: Tensor) -> set[Tensor]:
    """The floats that were moved or joined to make `x`."""
    found, pending = {x}, [x]
    while pending:
        if (last := pending.pop()).op in _JOINS or last.op in _TRANSPARENT:
            new = {part for part in last.operands if part.dtype.kind in "fc"} - found
            found |= new
            pending += new
    return found
