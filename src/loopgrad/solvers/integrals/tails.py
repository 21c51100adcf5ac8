"""Sums a series whose terms tend to a sum of geometric ones, as those near a singular end do."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

_MOST_MODES = 8
# No fit is trusted to leave a smaller error than this, and none may leave a larger one.
_LOOSEST = 1e-6


def weights_for_limit(
    rows: Sequence[np.ndarray], scales: np.ndarray, tolerance: float
) -> np.ndarray:
    """Weights for the terms so far, which give the sum of the whole series. NaN if there are none.

    Each column of each array is one series, of about the array's scale. The weights serve for all
    of them, and so for every derivative that they are combinations of.
    """
    units = scales + 1e-6 * scales[0] + 1e-300
    terms = np.hstack([x / unit for x, unit in zip(rows, units, strict=True)])
    terms = np.nan_to_num(np.hstack((terms.real, terms.imag)), posinf=0, neginf=0)
    best, weights = max(_LOOSEST, tolerance), np.full(len(terms), np.nan)
    # The last terms have the largest rounding errors, so earlier ones are tried first.
    for count in range(6, len(terms) + 1):
        sizes = np.abs(terms[:count])
        if np.any(sizes[-1] > 0.999 * sizes[-4:-1].max(0) + tolerance):
            continue
        for modes in range(1, min(_MOST_MODES, count - 4) + 1):
            error, tail = _fitted(terms[:count], modes)
            if error < best:
                best, weights = error, np.zeros(len(terms))
                weights[:count] = 1
                weights[count - modes : count] += tail
        if best <= tolerance:
            break
    return weights


def _fitted(terms: np.ndarray, modes: int) -> tuple[float, np.ndarray]:
    """The combination of the last terms that equals the rest of the series, and its error.

    If it is right, the sum that it gives is the same when it is moved back by a term.
    """
    count, steps = len(terms), np.diff(terms, axis=0)
    ends = range(max(count - modes - 2, modes), count)
    matrix = np.vstack([steps[end - modes : end].T for end in ends])
    target = -np.hstack([terms[end] for end in ends])
    tail = np.linalg.lstsq(matrix, target)[0]
    return np.abs(matrix @ tail - target).max() * (1 + abs(tail.sum())), tail
