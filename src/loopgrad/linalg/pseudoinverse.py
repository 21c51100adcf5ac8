"""Pseudo-inverses and least squares, from a singular value decomposition."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..library.compile_time import derivative_order, with_slope_of
from .kernels.basics import adjoint, squared
from .slopes import with_slope

# Singular values within this many roundings of zero are zero, as far as a derivative can tell.
_NOISE = 16


def spectral_norm(s: Any) -> Any:
    """The first singular value, or 0 for none. Unlike a slice of unknown length, it broadcasts."""
    return np.sum(s[..., :1], -1, keepdims=True)


def _reciprocals(s: Any, is_kept: Any) -> Any:
    return np.where(is_kept, 1 / s, 0)


def pseudoinverse(a: Any, u: Any, s: Any, vh: Any, is_kept: Any) -> Any:
    """That of `a`, whose reduced decomposition this is, with only some singular values kept."""
    p = adjoint(vh) @ (_reciprocals(s, is_kept)[..., None] * adjoint(u))
    return with_slope(_pseudoinverse_slope, (a, u, s, vh, is_kept), p)


def _pseudoinverse_slope(given: Any, tangents: Any, p: Any) -> Any:
    """Golub and Pereyra's formula. Unlike the singular vectors, it is smooth at repeated values."""
    (a, u, s, vh, is_kept), da = given, tangents[0]
    is_cut = ~is_kept & (s > _NOISE * np.finfo(s.dtype).eps * spectral_norm(s))
    if np.any(is_cut):
        da = da + _leak(da, u, s, vh, is_kept[..., :, None] & is_cut[..., None, :])
    if a.shape[-2] >= a.shape[-1]:
        return _tall_slope(a, p, da)
    return adjoint(_tall_slope(adjoint(a), adjoint(p), adjoint(da))).copy()


def _tall_slope(a: Any, p: Any, da: Any) -> Any:
    """For `a` that is not wide, the products are so ordered that none is larger than it."""
    moved = p @ da
    left, right = p @ adjoint(p) @ adjoint(da), adjoint(moved)
    return left + (right - p @ a @ right - left @ a - moved) @ p


def _leak(da: Any, u: Any, s: Any, vh: Any, crosses: Any) -> Any:
    """What singular values that are cut off, but are not zero, add to the kept part's tangent."""
    seen = adjoint(u) @ da @ adjoint(vh)
    ratios = np.where(crosses, s[..., None, :] / s[..., :, None], 0)
    ratios = ratios + ratios.mT
    return u @ ((seen * ratios + adjoint(seen)) * (ratios / (1 - ratios * ratios))) @ vh


def least_squares(a: Any, b: Any, u: Any, s: Any, vh: Any, rcond: Any) -> Any:
    """The shortest solution, its squared residuals or none, and the rank, for one matrix."""
    # LAPACK takes a cut-off that makes no sense to mean the unit roundoff.
    rcond = np.where((rcond > 0) & (rcond < 1), rcond, np.finfo(s.dtype).eps / 2)
    is_kept = s > rcond * spectral_norm(s)
    # Multiplying by the pseudo-inverse would leave residuals as large as its rounding errors.
    x = adjoint(vh) @ (_reciprocals(s, is_kept)[:, None] * (adjoint(u) @ b))
    if derivative_order():
        x = with_slope_of(pseudoinverse(a, u, s, vh, is_kept) @ b, x)
    rank, (m, n) = np.sum(is_kept), a.shape
    count = b.shape[1] if m > n and rank == n else 0
    return x, np.sum(squared(b - a @ x), 0)[:count].copy(), rank
