"""Room for what has no bound.

Note [Guesses]
Where nothing bounds a loop's trips, or an integer that comes from data, a guess stands in for the
bound. A capacity names the guesses that it rests on, and is checked as the program runs.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace

from ...ir import Failure, Op, Var

# Each growth compiles again, so a tape that is shorter than this grows eightfold.
_CHEAP_TAPE = 2**20


@dataclass(frozen=True, slots=True)
class Overflow(Failure):
    """A length has outgrown a capacity that rests on guesses. The check's value is that length."""

    guesses: frozenset[Var] = frozenset()
    capacity: int = 0
    # Whether the length is sure to grow further.
    is_growing: bool = False


@dataclass(frozen=True)
class Guesser:
    """Guesses start small, for a program that can be compiled again. Each may be infinite."""

    # For an integer of either sign that has no bound, and for the length of one of many rows.
    first_size: float = 64
    # For a loop that may end before its limit, or has none.
    first_trips: float = 64
    # For what a loop adds up, such as a tape's length, if its bound is more than this. Bounds
    # multiply up through nested loops and branches, so a larger one may well be loose.
    first_total: float = 2**25
    # How many times each guess has doubled.
    doublings: Counter[Var] = field(default_factory=Counter)

    @staticmethod
    def fixed(max_trips: int | None) -> Guesser:
        """For an exported module, in which only the user may guess."""
        return Guesser(math.inf, math.inf if max_trips is None else max_trips, math.inf)

    def size(self, var: Var) -> float:
        return self.first_size * 2 ** self.doublings[var]

    def trips(self, loop: Op) -> float:
        return self.first_trips * 2 ** self.doublings[loop.results[0]]

    def total(self, var: Var) -> float:
        return self.first_total * 2 ** self.doublings[var]

    def after(self, overflow: Overflow, length: int) -> Guesser:
        least = 8 if overflow.is_growing and overflow.capacity < _CHEAP_TAPE else 2
        factor = max(length / max(overflow.capacity, 1), least) ** (1 / len(overflow.guesses))
        more = dict.fromkeys(overflow.guesses, math.ceil(math.log2(factor)))
        return replace(self, doublings=self.doublings + Counter(more))
