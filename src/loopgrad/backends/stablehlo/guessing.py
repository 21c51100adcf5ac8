"""The guesses for what has no bound: see Note [Guesses]."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field

from ...ir import Op, Var
from ...transforms.padding import Overflow

_FIRST_GUESS = 64
# Bounds multiply up through nested loops and branches, so a larger one may well be loose.
_FIRST_TOTAL = 2**25
# Each growth compiles again, so a tape that is shorter than this grows eightfold.
_CHEAP_TAPE = 2**20


@dataclass(frozen=True)
class Growing:
    """Guesses that start small, for a program that can be compiled again."""

    # How many times each guess has doubled.
    doublings: Counter[Var] = field(default_factory=Counter)

    def size(self, var: Var) -> int:
        return _FIRST_GUESS << self.doublings[var]

    row = size

    def total(self, var: Var) -> int:
        return _FIRST_TOTAL << self.doublings[var]

    def trips(self, loop: Op) -> int:
        return self.size(loop.results[0])

    def after(self, overflow: Overflow, length: int) -> Growing:
        least = 8 if overflow.is_growing and overflow.capacity < _CHEAP_TAPE else 2
        factor = max(length / max(overflow.capacity, 1), least) ** (1 / len(overflow.guesses))
        more = dict.fromkeys(overflow.guesses, math.ceil(math.log2(factor)))
        return Growing(self.doublings + Counter(more))


@dataclass(frozen=True)
class Fixed:
    """For an exported module, in which only the user may guess."""

    max_trips: int | None

    def size(self, var: Var) -> float:
        return math.inf

    row = total = size

    def trips(self, loop: Op) -> float:
        return math.inf if self.max_trips is None else self.max_trips
