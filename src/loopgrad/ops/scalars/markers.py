"""Scalar operations that speak to derivatives, and are gone before any back end runs.

Note [Degenerate points] in transforms/autodiff/kinks.py says what they are for.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir import FLOAT, Atom, Builder, Type, constant
from ..arrays import movement
from .elementwise import Elementwise, Term, cast, times
from .table import Partial, ScalarRule, same


class Marker(Elementwise):
    """Never folded, since a later pass may yet give it another meaning."""

    def __init__(self, name: str, *partials: Partial | None) -> None:
        super().__init__(name, ScalarRule(lambda x, *_: x, partials))

    def simplify(self, b: Builder, operands: Sequence[Atom], param: Any) -> Atom | None:
        return None

    def resolved(self, b: Builder, operands: Sequence[Atom]) -> Atom:
        """What it means once every derivative has been taken."""
        return operands[0]


class Poison(Marker):
    def resolved(self, b: Builder, operands: Sequence[Atom]) -> Atom:
        distance, b.location = Term(b, operands[0]), b.location and b.location.derivative
        return distance.equal(0).select(distance.like(np.nan), 0).atom


class Zero(Marker):
    def resolved(self, b: Builder, operands: Sequence[Atom]) -> Atom:
        return movement.zeros(b, operands[0].type)


# NaN where its operand is 0, and elsewhere 0.
POISON = Poison("poison")
# The first operand, with the slopes of both.
ADDING_SLOPE = Marker("adding_slope", same, same)
# The operand. No pattern of sparsity has what passes through it, or through its derivatives.
ASIDE: Marker = Marker("aside", lambda t, p: Term(t.b, t.b.emit(ASIDE, (t.atom,))))
# The first operand, with the slope of the second.
WITH_SLOPE = Marker("with_slope", None, same)
# The first operand. The second has poison for each element, which counts if that is used.
POISON_IF_USED = Marker("poison_if_used", same, None)
# Zero. In a moved run, a little of the first operand, or in the boldest ones of the second.
NUDGE = Zero("nudge")
# The operand. In a moved run, it is kept above 0.
POSITIVE = Marker("positive", same)
# The operand, a bool. In a moved run, it is False.
UNMOVED = Marker("unmoved")
# A tangent of the operand, or zero if no derivative is taken. See transforms/autodiff/probing.py.
PROBE = Zero("probe")


def irregular(b: Builder, type: Type, seed: int) -> Atom:
    """Numbers from 0.5 to 1.5, in no pattern that a program is likely to share."""
    places = constant(0, FLOAT)
    if type.shape:
        places = movement.reshape(b, movement.iota(b, times(b, *type.shape)), type.shape)
    turns = (Term(b, cast(b, places, FLOAT)) + 1) * 0.6180339887498949 + seed * 0.7548776662466927
    mixed = (turns - turns.floor()) * (turns - turns.floor()) * 1009
    return cast(b, (mixed - mixed.floor() + 0.5).atom, type.dtype)
