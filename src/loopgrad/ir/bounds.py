"""Proofs about sizes, and estimates of them for cost models."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .nodes import Size, Var

Facts = Mapping[Var, tuple[Size, ...]]

# A proof is given up after this many goals, which bounds its compile time.
_PROOF_STEPS = 60
# What a length that has no useful bound is guessed to be.
_TYPICAL_LENGTH = 200


def never_negative(size: Size, assumed: Facts | None = None) -> bool:
    """Whether `size >= 0` can be proved. False means only that no proof was found.

    A fact is a size that is never negative, filed under its newest variable. Subtracting one
    removes that variable from the goal, so every chain of steps ends at a constant.
    """
    goals = [size]
    for _ in range(_PROOF_STEPS):
        if not goals:
            break
        goal = goals.pop()
        if goal.low >= 0:
            return True
        if not goal.terms or goal.high < 0:
            continue
        var, wanted = goal.terms[-1]
        if len(goal.terms) > 1:
            goals.append(
                Size(goal.offset + wanted * (var.low if wanted > 0 else var.high), goal.terms[:-1])
            )
        for fact in var.facts + (assumed.get(var, ()) if assumed else ()):
            given = fact.terms[-1][1]
            if given * wanted > 0:
                goals.append(goal * abs(given) - fact * abs(wanted))
    return False


def estimate(shape: Iterable[Size]) -> float:
    """About how many elements a shape holds. It steers choices of speed, never of meaning."""
    count = 1.0
    for size in shape:
        low, high = max(size.low, 0), max(size.high, 0)
        count *= (low + high) / 2 if high < 2**31 else max(low, _TYPICAL_LENGTH)
    return count
