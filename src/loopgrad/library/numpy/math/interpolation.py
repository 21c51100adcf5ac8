"""Linear interpolation between samples."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...elementwise import taken


def _interpolated(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    place = np.searchsorted(xp, x, "right")
    end = np.minimum(np.maximum(place, 1), len(xp) - 1)
    start = np.maximum(end - 1, 0)
    x0, x1, y0, y1 = taken(xp, start), taken(xp, end), taken(fp, start), taken(fp, end)
    slope = (y1 - y0) / (x1 - x0)
    left, right = y0 if left is None else left, y1 if right is None else right
    x0, y0 = np.where(place > end, x1, x0), np.where(place > end, y1, y0)
    y = slope * (x - x0) + y0
    # For an infinite sample, or a segment of no length.
    backward = slope * (x - x1) + y1
    is_flat = (backward != backward) & (y0 == y1) & ((x == x) | (len(xp) == 1))
    y = np.where(y == y, y, np.where((x == x0) | is_flat, y0, backward))
    return np.where(x < xp[0], left, np.where(x > xp[-1], right, y))[()]


@written_in_numpy("numpy._core.multiarray.interp", "numpy._core.multiarray.interp_complex")
def interp(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    """What `np.interp` calls, once it has dealt with a period."""
    if np.iscomplexobj(x) or np.iscomplexobj(xp):
        raise TypeError("x and xp must be real")
    number = np.complex128 if np.iscomplexobj(fp) else np.float64
    x, xp, fp = np.asarray(x, float), np.asarray(xp, float), np.asarray(fp, number)
    if xp.ndim != 1 or fp.ndim != 1 or len(xp) != len(fp) or len(xp) == 0:
        raise ValueError("xp and fp must be 1-D, of the same length, and not empty")
    left, right = [None if value is None else number(value) for value in (left, right)]
    return _interpolated(x, xp, fp, left, right)
