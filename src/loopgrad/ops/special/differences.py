"""The derivative by an argument that has no closed form, such as the order of a Bessel function.

Seven values give a central difference of the sixth order, and an estimate of its error. The step
shrinks until that is small. If it never is, as at a jump or at the edge of the domain, the answer
is NaN. A higher derivative takes differences of these.

The search is written on Formulas, so that NumPy and machine code each only add the loop.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..scalars.formula import Formula
from ..scalars.table import SCALAR_RULES

OFFSETS = range(-3, 4)
MOST_ROUNDS = 14
# Of the argument's size. No multiple is a whole number, at which many functions change method.
_FIRST_STEP = 0.00437
# Estimated errors, relative to `|f'| + |f| / max(1, |a|)`: good enough to stop, and to answer.
# The estimate is that of the fourth order, so only rounding ever makes the error as large.
_WANTED, _TRUSTED = 2e-9, 1e-7
# How much more each further derivative may be off.
_LOSS = 30
# Below this, SciPy's functions lose their digits, or drop to zero.
_UNDERFLOW = 1e-290


class Search(NamedTuple):
    # NaN once it is over.
    step: Any
    # The best so far.
    slope: Any
    error: Any


def _larger(x: Any, y: Any) -> Any:
    return x.less(y).select(y, x)


def start(a: Any) -> Search:
    step = _larger(a.absolute(), a.like(1)) * _FIRST_STEP
    return Search((a + step) - a, a.like(math.nan), a.like(math.inf))


def advance(search: Search, a: Any, values: Sequence[Any], order: int) -> Search:
    """`values` are the function's at `a + k * search.step`, for each of the OFFSETS."""
    h, middle, size = search.step, values[3], a.absolute()
    wanted, trusted = (limit * _LOSS ** (order - 1) for limit in (_WANTED, _TRUSTED))
    odd = [values[3 + k] - values[3 - k] for k in (1, 2, 3)]
    even = [(values[3 + k] - middle) + (values[3 - k] - middle) for k in (1, 2, 3)]
    slope = (0.75 * odd[0] - 0.15 * odd[1] + odd[2] / 60) / h
    fifth, sixth = 5 * odd[0] - 4 * odd[1] + odd[2], 15 * even[0] - 6 * even[1] + even[2]
    error = ((fifth.absolute() + sixth.absolute()) / 60 + 2e-16 * middle.absolute()) / h
    error = error / (slope.absolute() + middle.absolute() / _larger(size, a.like(1)) + _UNDERFLOW)

    is_better = error.less(search.error)
    is_noise = ~is_better & search.error.less(trusted)
    is_over = error.less(wanted) | is_noise | ~middle.absolute().less(math.inf)
    shorter = h * _larger(a.like(1 / 30), 0.6 * (wanted / error).sqrt().sqrt())
    # Many functions end at 0, or are singular there.
    is_astride = a.like(0).less(size) & size.less(4 * h) & ~error.less(1e-4)
    shorter = is_astride.select(size * _FIRST_STEP, shorter)
    return Search(
        is_over.select(math.nan, (a + shorter) - a),
        (is_better & error.less(trusted)).select(slope, search.slope),
        is_better.select(error, search.error),
    )


class _Array(Formula):
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def apply(self, name: str, *operands: Any) -> _Array:
        values = (x.value if isinstance(x, _Array) else x for x in operands)
        return _Array(SCALAR_RULES[name].evaluate(*values))

    def like(self, value: float) -> _Array:
        return _Array(np.full(np.shape(self.value), value, float))


def slope(function: Callable[[Any], Any], a: np.ndarray, order: int) -> np.ndarray:
    """Under NumPy."""
    search = start(_Array(a))
    for _ in range(MOST_ROUNDS):
        if not np.any(goes_on := search.step.value > 0):
            break
        step = np.where(goes_on, search.step.value, 0)
        points = np.stack([np.where(goes_on, a + k * step, np.nan) for k in OFFSETS])
        search = advance(search, _Array(a), list(map(_Array, function(points))), order)
    return search.slope.value
