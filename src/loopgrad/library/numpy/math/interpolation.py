"""Linear interpolation between samples."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy


def _sample_below(x: Any, xp: Any, guess: Any) -> Any:
    """Points often come in order, so the last one's segment is tried first."""
    if guess + 1 < len(xp) and xp[guess] <= x < xp[guess + 1]:
        return guess
    return max(int(np.searchsorted(xp, x, "right")) - 1, 0)


def _interpolated(x: Any, xp: Any, fp: Any, below: Any, left: Any, right: Any) -> Any:
    if x < xp[0]:
        return left
    if x > xp[-1]:
        return right
    end = min(below + 1, len(xp) - 1)
    slope = (fp[end] - fp[end - 1]) / (xp[end] - xp[end - 1])
    y = slope * (x - xp[below]) + fp[below]
    if y != y:
        # An infinite sample, or a segment of no length.
        y = slope * (x - xp[end]) + fp[end]
        if x == xp[below] or (y != y and fp[below] == fp[end] and (x == x or len(xp) == 1)):
            y = fp[below]
    return y


@written_in_numpy("numpy._core.multiarray.interp", "numpy._core.multiarray.interp_complex")
def interp(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    """What `np.interp` calls, once it has dealt with a period."""
    if np.iscomplexobj(x) or np.iscomplexobj(xp):
        raise TypeError("x and xp must be real")
    number = np.complex128 if np.iscomplexobj(fp) else np.float64
    x, xp, fp = np.asarray(x, float), np.asarray(xp, float), np.asarray(fp, number)
    if xp.ndim != 1 or fp.ndim != 1 or len(xp) != len(fp) or len(xp) == 0:
        raise ValueError("xp and fp must be 1-D, of the same length, and not empty")
    left = fp[0] if left is None else number(left)
    right = fp[-1] if right is None else number(right)
    if x.ndim == 0:
        return _interpolated(x[()], xp, fp, _sample_below(x[()], xp, len(xp)), left, right)
    values, below = np.empty(x.size, number), 0
    for i, point in enumerate(x.flatten()):
        below = _sample_below(point, xp, below)
        values[i] = _interpolated(point, xp, fp, below, left, right)
    return values.reshape(x.shape)
