"""Finds where an integrand jumps or has a kink, from the decisions that it makes.

A *switch* is an operation whose outcome changes where some smooth *gap* passes a fixed level, as
`x < c` does where `x - c` passes 0. So the place moves as a root of the gap does.
"""

from __future__ import annotations

import math
from contextvars import ContextVar
from typing import Any

import numpy as np

from ... import ops, passes
from ...frontend.arrays import memory
from ...frontend.arrays.conversion import as_atom
from ...frontend.inputs.parameters import DEGENERATE
from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import Value
from ...ir import FLOAT, Block, Builder, Op, Type, Var, variables
from ...library.compile_time import derivative_order, held, marked
from ...library.elementwise import operation
from ...ops import Term
from ...transforms.autodiff.activity import slope_graphs
from ...transforms.autodiff.recording import Tape, Taping
from ..implicit import at_each_root
from .integrands import leniently

_COMPARING = ("less", "less_equal", "maximum", "minimum", "first_maximum", "first_minimum")
_ROUNDING = ("floor", "ceil", "trunc", "rint")
_DIVIDING = ("floor_divide", "remainder", "fmod")
_SIGNED = ("absolute", "sign", "signbit", "copysign")
_NAMES = (*_COMPARING, *_ROUNDING, *_DIVIDING, *_SIGNED, "arctan2")
_CONTINUOUS = ("maximum", "minimum", "first_maximum", "first_minimum", "absolute")
_is_listing = ContextVar("is_listing", default=False)


@helper
def is_listing_switches(cx: Trace) -> bool:
    """Then an inner integral need only make the decisions of its integrand at one point."""
    return _is_listing.get()


def _switches_in(block: Block, order: int) -> set[Op]:
    varying = passes.reachable(block.params, slope_graphs(block)[0])
    # The decisions of a solver, whose result has slopes from elsewhere, change nothing.
    needs = passes.dependences(block)[1]
    for op in block.walk():
        if op.primitive is ops.WITH_SLOPE or op.primitive.name == "stop_gradient":
            needs[op] = needs[op.result] = [*variables(*op.operands[1:])]
    needed = passes.reachable(variables(*block.results), needs)

    def visit(block: Block) -> Any:
        for op in block.ops:
            for region in op.regions if op.primitive in (ops.IF, ops.LOOP) else ():
                yield from visit(region)
            is_cast = op.primitive is ops.CAST and op.param.kind in "iu"
            is_extremum = op.primitive is ops.REDUCE and op.param[0] != "add" and order > 0
            is_switch = is_cast or is_extremum or op.primitive.name in _NAMES
            is_switch &= order > 0 or op.primitive.name not in _CONTINUOUS
            if is_switch and op.result in needed and not varying.isdisjoint(op.operands):
                yield op

    return set(visit(block))


class _Lister(Taping):
    def __init__(self, b: Builder, switches: set[Op]) -> None:
        super().__init__(b)
        self.switches, self.tapes = switches, [Tape.of(Var(Type(FLOAT))) for _ in range(2)]
        for tape in self.tapes:
            self.start(tape)

    def tapes_within(self, op: Op) -> list[Tape]:
        return [] if self.switches.isdisjoint(op.walk()) else self.tapes

    def op(self, op: Op) -> None:
        super().op(op)
        if op in self.switches:
            for tape, x in zip(self.tapes, self._outcome_and_gap(op), strict=True):
                self.append(tape, x.cast(FLOAT).atom)

    def _outcome_and_gap(self, op: Op) -> tuple[Term, Term]:
        b, name = self.b, op.primitive.name
        x, y, result = (
            Term(b, self.atom(v)) for v in (op.operands[0], op.operands[-1], op.result.atom)
        )
        if op.primitive is ops.REDUCE:
            kept = [axis for axis in range(x.atom.type.rank) if axis not in op.param[1]]
            gap = x - ops.broadcast(b, result.atom, x.atom.type.shape, kept)
            return gap.equal(0), gap
        if name in _COMPARING:
            return result if name.startswith("less") else x.less(y), x - y
        if name == "arctan2":
            return x.less(0), x
        if name in _DIVIDING:
            return (x / y).floor(), x / y
        return (y.less(0), y) if name in _SIGNED else (result, x)


@helper
def switches_of(cx: Trace, f: Value, order: int) -> Value:
    """None, or a function: the outcomes and the gaps of the switches that `f(x)` meets, in turn.

    At an `order` of 0, those that can make only a kink are left out.
    """
    token = _is_listing.set(True)
    try:
        block = passes.expand_maps(leniently(cx, f).block)
    finally:
        _is_listing.reset(token)
    if not (switches := _switches_in(block, order)):
        return None

    def listed(cx: Trace, x: Value) -> Value:
        lister = _Lister(cx.b, switches)
        lister.inline(block, [as_atom(cx, x, FLOAT)])
        return tuple(memory.new_array(cx, lister.copies[tape.array]) for tape in lister.tapes)

    return helper(listed, "switches")


def sampled(f: Any, a: Any, b: Any) -> Any:
    """In place of an inner integral, when switches are listed. It changes its form where a switch
    of its integrand enters its range.
    """
    low, high = min(a, b), max(a, b)
    middle = min(max(0.0, low + 1), high - 1) if math.isinf(high - low) else (low + high) / 2
    points = np.array([middle if math.isinf(x) else x + (middle - x) * 1e-11 for x in (a, b)])
    return np.sum([f(float(x)) for x in np.append(points, middle)], 0)


def _first_change(left: Any, right: Any) -> Any:
    for i in range(min(len(left), len(right))):
        if left[i] < right[i] or left[i] > right[i]:
            return i
    return -1


def has_switch_between(switches: Any, left: Any, right: Any) -> Any:
    return _first_change(held(switches(left)[0]), held(switches(right)[0])) >= 0


def switch_between(switches: Any, left: Any, right: Any, blur: Any = 0.0) -> Any:
    """A place where an outcome changes, with that place's slopes, or else NaN.

    If there are many, it is near the middle. Others within `blur` of it are taken to be at it.
    """
    near, far, which = _between(left, right), left, -1
    first, x = np.zeros(0), near
    # The integrand is run in this one place, so that it is compiled once.
    for trip in range(200):
        outcomes = held(switches(x)[0])
        if trip == 0:
            first, x = outcomes, left
            continue
        if (change := _first_change(first, outcomes)) >= 0:
            far, which = x, change
        elif which >= 0:
            near = x
        elif trip == 1:
            x = right
            continue
        x = _between(near, far)
        if which < 0 or x in (near, far):
            break
    if which < 0:
        return np.float64(np.nan)
    place = np.float64(0 if abs(near) < 1e-50 else max(near, far))
    return _moving(switches, which, place, max(blur, 1e-13 * abs(place)))


def _moving(switches: Any, which: Any, place: Any, blur: Any) -> Any:
    """Two switches that are at one place, and do not move together, are a degenerate point."""
    found = at_each_root(lambda x: switches(x)[1][which], place, np.inf)
    before = low = after = high = np.zeros(0)
    for x in np.array([place - blur, place + blur]):  # One loop, so that it is compiled once.
        (before, low), (after, high) = (after, high), switches(float(x))
    count, spread, is_parting = min(len(before), len(after)), np.float64(0), False
    # A gap that itself jumps there has changed its outcome only because of the first.
    is_met = (before[:count] != after[:count]) & (np.abs(high[:count] - low[:count]) < 1e6 * blur)
    is_met = held(is_met)
    if np.count_nonzero(is_met) > 1:
        lags = (low[:count] / held(high[:count] - low[:count]))[is_met] * blur
        spread = lags @ np.sqrt(np.arange(1.0, len(lags) + 1))
        for level in tuple(range(derivative_order(), 0, -1)):
            speeds = held(marked(ops.PROBE, lags, param=(level, False)))
            is_parting |= bool(np.ptp(speeds) > 0.01 * np.max(np.abs(speeds)))
    if not _may_part(not is_parting):
        return found
    poison = operation("scale", spread, marked(ops.POISON, np.float64(not is_parting)))
    return marked(ops.POISON_IF_USED, found, poison)


@helper
def _may_part(cx: Trace, is_whole: Value) -> bool:
    return cx.provides_for(DEGENERATE, as_atom(cx, is_whole))


def _between(a: Any, b: Any) -> Any:
    return 0.0 if a * b < 0 else (a + b) / 2
