"""Solutions as functions of time, with a polynomial for each step."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np


class Piece(NamedTuple):
    """A polynomial in `(t - origin) / width`, with a row for each power from 0."""

    origin: Any
    width: Any
    coefficients: Any


class Curve(NamedTuple):
    way: Any
    # Where each piece ends, times `way`, so that they ascend.
    ends: Any
    # One `Piece` whose parts are stacks.
    pieces: Any
    # Which piece a time between two belongs to, as for `np.searchsorted`.
    side: Any = "left"


def within(piece: Any, t: Any) -> Any:
    x, rows = (t - piece.origin) / np.float64(piece.width), piece.coefficients
    total = rows[-1].copy()
    for power in tuple(range(len(rows) - 2, -1, -1)):
        total = total * x + rows[power]
    return total


def along(curve: Any, t: Any) -> Any:
    """The state at a time, or a column for each time of a vector."""
    origins, widths, coefficients = curve.pieces
    if np.ndim(t):
        states = np.empty((len(t), coefficients.shape[2]), coefficients.dtype)
        for i in range(len(t)):
            states[i] = along(curve, t[i])
        return states.T
    k = min(int(np.searchsorted(curve.ends, curve.way * t, curve.side)), len(origins) - 1)
    return within(Piece(origins[k], widths[k], coefficients[k]), t)
