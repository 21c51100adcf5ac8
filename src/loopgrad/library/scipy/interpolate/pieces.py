"""What the interpolators share: finding a point's piece, and laying out the results."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...compile_time import held, is_on_device
from ...results import in_any_order


def pieces(knots: Any, x: Any, side: Any = "right") -> Any:
    """The number of the interval that each point is in, or else is nearest to."""
    knots, x, last = held(knots), held(x), len(knots) - 2
    if np.ndim(x) == 0 or is_on_device():
        return np.clip(np.searchsorted(knots, x, side) - 1, 0, last)
    # All points bisect together, which takes vector instructions and no branch.
    found, count = np.zeros(x.shape, np.int64), last + 1
    while count > 1:
        middle = found + count // 2
        is_before = x < knots[middle] if side == "right" else x <= knots[middle]
        found, count = np.where(is_before, found, middle), count - count // 2
    return found


def against(x: Any, count: Any) -> Any:
    """With `count` more axes, to broadcast against the values at each point."""
    return np.asarray(x)[(..., *[None] * count)] if count else x


def placed(values: Any, rank: Any, axis: Any) -> Any:
    """With the first `rank` axes, those of the points, moved to `axis`."""
    values = np.asarray(values)
    axes = tuple(range(values.ndim))
    moved = values.transpose(axes[rank : rank + axis] + axes[:rank] + axes[rank + axis :])
    return in_any_order(moved) if axis else moved.copy()


def doubles(a: Any) -> Any:
    return np.asarray(a, complex if np.iscomplexobj(a) else float)


def wrapped(x: Any, start: Any, end: Any) -> Any:
    return start + (x - start) % (end - start)


def periodic_integral(integral: Any, a: Any, b: Any, start: Any, end: Any) -> Any:
    """From `integral(a, b)`, which holds only between `start` and `end`."""
    turns = (b - start) // (end - start) - (a - start) // (end - start)
    return turns * integral(start, end) + integral(wrapped(a, start, end), wrapped(b, start, end))


def solve_near_diagonal(first: Any, entries: Any, y: Any, reach: Any, is_cyclic: Any) -> Any:
    """Row `i` has `entries[m][i]` in column `first[i] + m`, within `reach` of the diagonal."""
    from scipy.linalg import solve_banded

    n = len(y)
    rows, right = np.arange(n), y.reshape(n, y.size // n)
    if is_cyclic:  # Taking unknowns from the two ends in turn brings the corners into the band.
        rows, reach = np.minimum(2 * rows, 2 * (n - rows) - 1), 2 * reach
        right, given = np.empty_like(right), right
        right[rows] = given
    bands = np.zeros((2 * reach + 1, n))
    for i in range(n):
        for m in tuple(range(len(entries))):
            column = rows[(first[i] + m) % n] if is_cyclic else first[i] + m
            if 0 <= column < n and abs(rows[i] - column) <= reach:
                bands[reach + rows[i] - column, column] += entries[m][i]
    x = solve_banded((reach, reach), bands, right, check_finite=False)
    return (x[rows] if is_cyclic else x).copy().reshape(y.shape)
