"""Eigenvalues, singular values and the polar decomposition, with their derivatives.

The vectors of a repeated value have no derivative. Their tangents are divided by zero, which does
no harm unless they are used.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ..derivatives import stop_gradient
from ..library.compile_time import derivative_order
from .kernels import routines
from .kernels.basics import adjoint, hermitian
from .matrices import diagonal, is_diagonal
from .slopes import with_slope
from .systems import inverse

# Values that differ by this many roundings of the largest cannot be told from repeated ones.
_TIE = 16


def _inverse_gaps(values: Any) -> Any:
    """`1 / (values[j] - values[i])` at `[i, j]`: 0 on the diagonal, and NaN for a tie.

    Dividing by a gap that is only rounding error would give a finite number that means nothing.
    """
    gaps = values[..., None, :] - values[..., :, None]
    if gaps.size == 0:
        return gaps
    noise = _TIE * np.finfo(values.dtype).eps * np.max(np.abs(values), -1)[..., None, None]
    return np.where(is_diagonal(gaps), 0, np.where(np.abs(gaps) <= noise, np.nan, 1 / gaps))


def _paired(left: Any, right: Any) -> Any:
    """The diagonal of `left* @ right`."""
    return np.sum(np.conj(left) * right, -2)


def eigh(a: Any, with_vectors: Any, method: Any) -> Any:
    found = routines.eigh(stop_gradient(a), with_vectors or derivative_order() > 0, method)
    w, v = with_slope(_eigh_slope, a, found)
    return w, v if with_vectors else None


def _eigh_slope(a: Any, da: Any, found: Any) -> Any:
    w, v = found
    moved = hermitian(da) @ v
    return _paired(v, moved).real, v @ (adjoint(v) @ moved * _inverse_gaps(w))


def eig(a: Any, with_vectors: Any) -> Any:
    found = routines.eig(stop_gradient(a), with_vectors or derivative_order() > 0)
    w, v = with_slope(_eig_slope, a, found)
    return w, v if with_vectors else None


def _eig_slope(a: Any, da: Any, found: Any) -> Any:
    w, v = found
    seen = inverse(v)[0] @ da @ v
    dv = v @ (seen * _inverse_gaps(w))
    # Each vector keeps its unit length, and its largest entry stays real.
    is_largest = np.argmax(np.abs(v), -2)[..., None, :] == np.arange(v.shape[-1])[:, None]
    turn = np.sum(np.where(is_largest, dv / v, 0), -2).imag
    return diagonal(seen), dv - v * (_paired(v, dv).real + 1j * turn)[..., None, :]


def svd(a: Any, full_matrices: Any, with_vectors: Any, method: Any) -> Any:
    full = full_matrices and with_vectors
    found = routines.svd(stop_gradient(a), full, with_vectors or derivative_order() > 0, method)
    u, s, vh = with_slope(partial(_svd_slope, full), a, found)
    return (u, s, vh) if with_vectors else (None, s, None)


def _svd_slope(full: Any, a: Any, da: Any, found: Any) -> Any:
    whole_u, s, whole_vh = found
    k = s.shape[-1]
    u, v = whole_u[..., :k], adjoint(whole_vh[..., :k, :])
    moved = da @ v
    seen = adjoint(u) @ moved
    inverse_sums = 1 / (s[..., None, :] + s[..., :, None])
    if a.dtype.kind != "c":
        inverse_sums = np.where(is_diagonal(seen), 0, inverse_sums)
    together = (seen + adjoint(seen)) / 2 * _inverse_gaps(s)
    apart = (seen - adjoint(seen)) / 2 * inverse_sums
    du, dv = u @ (together + apart), v @ (together - apart)
    if a.shape[-2] > k:
        du += (moved - u @ seen) / s[..., None, :]
    if a.shape[-1] > k:
        dv += (adjoint(da) @ u - v @ adjoint(seen)) / s[..., None, :]
    if full:
        du, dv = _completed(whole_u, du), _completed(adjoint(whole_vh), dv)
    return du, _paired(u, moved).real, adjoint(dv)


def _completed(basis: Any, slope: Any) -> Any:
    """The tangent of a basis, from that of its first columns. The rest move as little as can be."""
    k = slope.shape[-1]
    whole = np.zeros_like(basis)
    whole[..., :k] = slope
    if basis.shape[-1] > k:
        whole[..., k:] = -basis[..., :k] @ (adjoint(slope) @ basis[..., k:])
    return whole


def polar(a: Any, method: Any) -> Any:
    return with_slope(_polar_slope, a, routines.polar(stop_gradient(a), method))


def _polar_slope(a: Any, da: Any, found: Any) -> Any:
    u, h = found
    if a.shape[-2] < a.shape[-1]:
        du = adjoint(_unitary_slope(adjoint(u), a @ adjoint(u), adjoint(da))).copy()
    else:
        du = _unitary_slope(u, h, da)
    half = (adjoint(du) @ a + adjoint(u) @ da) / 2
    return du, half + adjoint(half)


def _unitary_slope(u: Any, h: Any, da: Any) -> Any:
    seen = adjoint(u) @ da
    du = u @ _skew_solution(h, seen - adjoint(seen))
    if u.shape[-2] > u.shape[-1]:
        du += (da - u @ seen) @ inverse(h)[0]
    return du


def _skew_solution(h: Any, c: Any) -> Any:
    """Solve `h @ x + x @ h = c`, where `c` is skew.

    This is smooth at repeated eigenvalues, but the eigenvectors are not. So they are constants,
    and each step of refinement, which changes no value, makes one more derivative exact.
    """
    fixed = stop_gradient(h)
    w, v = eigh(fixed, True, None)
    weights = 1 / (w[..., None, :] + w[..., :, None])
    if h.dtype.kind != "c":
        weights = np.where(is_diagonal(h), 0, weights)

    def solved(c: Any) -> Any:
        return v @ (adjoint(v) @ c @ v * weights) @ adjoint(v)

    x = solved(c)
    for _ in tuple(range(derivative_order())):
        x = solved(c - (h - fixed) @ x - x @ (h - fixed))
    return x
