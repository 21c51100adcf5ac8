"""Eigenvalues, singular values and the polar decomposition, with their derivatives.

The vectors of a repeated value have no derivative. Their tangents are divided by zero, which does
no harm unless they are used. See Note [Rules] in `systems.py` too.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..custom import custom_jvp
from ..derivatives import stop_gradient
from .kernels import routines
from .kernels.basics import adjoint, hermitian
from .matrices import derivative_order, diagonal, is_diagonal
from .systems import inverse

# Values that differ by this many roundings of the largest cannot be told from repeated ones.
_TIE = 16

eigh = custom_jvp(routines.eigh, (1, 2))
eig = custom_jvp(routines.eig, (1,))
svd = custom_jvp(routines.svd, (1, 2, 3))
polar = custom_jvp(routines.polar, (1,))


def largest_of(values: Any) -> Any:
    """The largest magnitude along the last axis, which is kept. It is 0 if there are none."""
    padded = np.concatenate((np.zeros((*values.shape[:-1], 1), values.dtype), values), -1)
    return np.max(np.abs(padded), -1, keepdims=True)


def _inverse_gaps(values: Any) -> Any:
    """`1 / (values[j] - values[i])` at `[i, j]`: 0 on the diagonal, and NaN for a tie.

    Dividing by a gap that is only rounding error would give a finite number that means nothing.
    """
    gaps = values[..., None, :] - values[..., :, None]
    noise = _TIE * np.finfo(values.dtype).eps * largest_of(values)[..., None]
    return np.where(is_diagonal(gaps), 0, np.where(np.abs(gaps) <= noise, np.nan, 1 / gaps))


def _paired(left: Any, right: Any) -> Any:
    """The diagonal of `left* @ right`."""
    return np.sum(np.conj(left) * right, -2)


@eigh.defjvp
def _eigh_jvp(with_vectors: Any, method: Any, primals: Any, tangents: Any) -> Any:
    w, v = eigh(*primals, True, method)
    moved = hermitian(tangents[0]) @ v
    dw = _paired(v, moved).real
    if not with_vectors:
        return (w, None), (dw, None)
    return (w, v), (dw, v @ (adjoint(v) @ moved * _inverse_gaps(w)))


@eig.defjvp
def _eig_jvp(with_vectors: Any, primals: Any, tangents: Any) -> Any:
    w, v = eig(*primals, True)
    seen = inverse(v)[0] @ tangents[0] @ v
    if not with_vectors:
        return (w, None), (diagonal(seen), None)
    dv = v @ (seen * _inverse_gaps(w))
    # Each vector keeps its unit length, and its largest entry stays real.
    is_largest = np.argmax(np.abs(v), -2)[..., None, :] == np.arange(v.shape[-1])[:, None]
    turn = np.sum(np.where(is_largest, dv / v, 0), -2).imag
    return (w, v), (diagonal(seen), dv - v * (_paired(v, dv).real + 1j * turn)[..., None, :])


@svd.defjvp
def _svd_jvp(full: Any, with_vectors: Any, method: Any, primals: Any, tangents: Any) -> Any:
    (a,), (da,) = primals, tangents
    whole_u, s, whole_vh = svd(a, full and with_vectors, True, method)
    k = s.shape[-1]
    u, v = whole_u[..., :k], adjoint(whole_vh[..., :k, :])
    moved = da @ v
    ds = _paired(u, moved).real
    if not with_vectors:
        return (None, s, None), (None, ds, None)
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
    return (whole_u, s, whole_vh), (du, ds, adjoint(dv))


def _completed(basis: Any, slope: Any) -> Any:
    """The tangent of a basis, from that of its first columns. The rest move as little as can be."""
    k = slope.shape[-1]
    whole = np.zeros_like(basis)
    whole[..., :k] = slope
    if basis.shape[-1] > k:
        whole[..., k:] = -basis[..., :k] @ (adjoint(slope) @ basis[..., k:])
    return whole


@polar.defjvp
def _polar_jvp(method: Any, primals: Any, tangents: Any) -> Any:
    (a,), (da,) = primals, tangents
    u, h = polar(a, method)
    if a.shape[-2] < a.shape[-1]:
        du = adjoint(_unitary_slope(adjoint(u), a @ adjoint(u), adjoint(da))).copy()
    else:
        du = _unitary_slope(u, h, da)
    half = (adjoint(du) @ a + adjoint(u) @ da) / 2
    return (u, h), (du, half + adjoint(half))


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
