"""Eigenvalues, singular values and the polar decomposition, with their derivatives.

The vectors of a repeated value have no derivative, though what is made of them may have. Values
that are close get poison: see Note [Degenerate points] in transforms/autodiff/kinks.py.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from .. import ops
from ..api.autodiff.derivatives import stop_gradient
from ..library.compile_time import derivative_order, is_settled, marked
from ..library.elementwise import operation
from .factors import completion_slope
from .kernels import routines
from .kernels.basics import adjoint, hermitian, hermitian_part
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
    # Zeros that outlast a move are those of a rank that no argument raises.
    is_idle = (np.abs(values[..., None]) <= noise) & (marked(ops.NUDGE, noise + 1, noise) != 0)
    tied = np.where(is_idle, 0, noise * np.nan)
    return np.where(is_diagonal(gaps), 0, np.where(np.abs(gaps) <= noise, tied, 1 / gaps))


def _watched(
    a: Any, values: Any, way: Any, precision: Any, with_vectors: Any, zero_counts: Any
) -> Any:
    """The values, which a moved run parts in this direction, and their poison if they need any.

    A derivative of order `k` divides rounding errors by a gap `k` times, and must keep half of its
    digits. A function of the values may have a scale of 1 however small they are, as `exp` has.
    """
    order = derivative_order()
    if order < (1 if with_vectors else 2):
        return values, None
    largest = np.max(np.abs(values), -1, keepdims=True, initial=0)
    least = np.finfo(precision).eps ** (0.5 / order) * np.maximum(largest, 1)
    gaps = np.abs(values[..., None, :] - values[..., :, None])
    gaps = np.where(
        is_diagonal(gaps), np.where(zero_counts, np.abs(values), np.inf)[..., None], gaps
    )
    # The second derivative of any one vector involves all the others.
    gaps = np.min(gaps, -1 if order == 1 else (-2, -1), initial=np.inf)
    ranks = np.arange(1, values.shape[-1] + 1)[::way].astype(largest.dtype)
    ranks /= max(len(ranks), 1)
    nudges = marked(ops.NUDGE, np.abs(values) * ranks, np.maximum(largest, 1) * ranks)
    is_close = (gaps if order == 1 else gaps[..., None]) <= least
    moves = np.sum(a.real + a.imag if a.dtype.kind == "c" else a, (-2, -1))[..., None]
    distances = np.where(is_close, marked(ops.NUDGE, np.abs(values) + 1, np.abs(values)), 1)
    return values + nudges, operation("scale", moves, marked(ops.POISON, distances))


def _poison_if_used(poison: Any, values: Any, *vectors: Any) -> Any:
    """These, which bring their poison if they are used. Each vector is a column, or None."""
    if poison is None:
        return values, *vectors
    found = [marked(ops.POISON_IF_USED, values, poison) if derivative_order() > 1 else values]
    for x in vectors:
        if x is not None:
            # The extra columns of a full basis depend on all the others.
            own = np.zeros(x.shape, poison.dtype) + np.sum(poison, -1)[..., None, None]
            own[..., : poison.shape[-1]] = poison[..., None, :]
            x = marked(ops.POISON_IF_USED, x, own)
        found.append(x)
    return tuple(found)


def _paired(left: Any, right: Any) -> Any:
    """The diagonal of `left* @ right`."""
    return np.sum(np.conj(left) * right, -2)


def eigh(a: Any, with_vectors: Any, method: Any, precision: Any = None) -> Any:
    """`precision` is the dtype in which the caller goes on, if that is not the matrix's."""
    w, v = routines.eigh(stop_gradient(a), with_vectors or derivative_order() > 0, method)
    return known_eigh(a, w, v, with_vectors, precision or a.dtype)


def known_eigh(a: Any, w: Any, v: Any, with_vectors: Any, precision: Any) -> Any:
    """These constant values and vectors, with the slopes that they have as the matrix's."""
    w, poison = _watched(a, w, 1, precision, with_vectors, False)
    w, v = with_slope(_eigh_slope, a, (w, v))
    return _poison_if_used(poison, w, v if with_vectors else None)


def _eigh_slope(a: Any, da: Any, found: Any) -> Any:
    w, v = found
    moved = hermitian(da) @ v
    # Made symmetric to the last bit, so that a small gap magnifies no error but in its own plane.
    return _paired(v, moved).real, v @ (hermitian_part(adjoint(v) @ moved) * _inverse_gaps(w))


def eig(a: Any, with_vectors: Any, precision: Any) -> Any:
    w, v = routines.eig(stop_gradient(a), with_vectors or derivative_order() > 0)
    w, poison = _watched(a, w, 1, precision, with_vectors, False)
    w, v = with_slope(_eig_slope, a, (w, v))
    return _poison_if_used(poison, w, v if with_vectors else None)


def _eig_slope(a: Any, da: Any, found: Any) -> Any:
    w, v = found
    seen = inverse(v)[0] @ da @ v
    dv = v @ (seen * _inverse_gaps(w))
    # Each vector keeps its unit length, and its largest entry stays real.
    is_largest = np.argmax(np.abs(v), -2)[..., None, :] == np.arange(v.shape[-1])[:, None]
    turn = np.sum(np.where(is_largest, dv / v, 0), -2).imag
    return diagonal(seen), dv - v * (_paired(v, dv).real + 1j * turn)[..., None, :]


def svd(a: Any, full_matrices: Any, with_vectors: Any, method: Any, precision: Any = None) -> Any:
    full = full_matrices and with_vectors
    u, s, vh = routines.svd(stop_gradient(a), full, with_vectors or derivative_order() > 0, method)
    # Only for a real square matrix is one singular value of 0 as smooth as any other.
    zero_counts = a.dtype.kind == "c" or a.shape[-2] != a.shape[-1]
    s, poison = _watched(a, s, -1, precision or a.dtype, with_vectors, zero_counts)
    u, s, vh = with_slope(partial(_svd_slope, full), a, (u, s, vh))
    if not with_vectors:
        return None, _poison_if_used(poison, s)[0], None
    if poison is not None:
        s, u, v = _poison_if_used(poison, s, u, vh.mT)
        vh = v.mT.copy()
    return u, s, vh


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
        if is_settled(k == 1) and basis.dtype.kind != "c":
            # LAPACK completes one vector by a reflection, and programs build frames from that.
            sign = np.where(basis[..., :1, :1] > 0, -1, 1).astype(basis.dtype)
            mirror = np.concatenate((sign * basis[..., :1], basis[..., 1:]), -1)
            is_reflection = np.all(np.abs(mirror - mirror.mT) < 1e-6, (-2, -1), keepdims=True)
            turned = completion_slope(mirror[..., :1], sign * slope)
            whole[..., 1:] = np.where(is_reflection, turned, whole[..., 1:])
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
