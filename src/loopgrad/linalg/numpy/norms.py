"""`np.linalg`'s norms and condition numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import from_source, written_in_numpy
from ...library.arguments import inexact, some_axes
from ...library.compile_time import fixed, has_release
from .. import spectral
from ..kernels.basics import squared
from ..matrices import matrices, square
from ..systems import inverse
from .functions import double, rounded, svd


@written_in_numpy(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    """NumPy's own ravels `x`, which needs its layout, and would compile an SVD for any `ord`."""
    x = inexact(x)
    axes = some_axes(axis, x.ndim)
    if len(axes) not in (1, 2) and not (ord is None and axis is None):
        raise ValueError("Improper number of dimensions to norm.")
    if ord is None or (len(axes) == 2 and ord in ("fro", "f")):
        return np.sqrt(np.sum(squared(x), axes, keepdims=keepdims))
    if len(axes) == 1:
        return _of_vectors(x, ord, axes, keepdims)
    found = _of_matrices(np.moveaxis(x, axes, (-2, -1)), fixed(ord))
    return np.expand_dims(found, axes) if keepdims else found


def _of_vectors(x: Any, ord: Any, axes: Any, keepdims: Any) -> Any:
    if isinstance(ord, str):
        raise ValueError("Invalid norm order for vectors")
    if ord == 2:
        return np.sqrt(np.sum(squared(x), axes, keepdims=keepdims))
    sizes = np.abs(x)
    if ord == 1:
        return np.sum(sizes, axes, keepdims=keepdims)
    if ord == 0 or (ord == np.inf and x.size == 0):
        return np.sum(x != 0, axes, sizes.dtype, keepdims=keepdims)
    if ord == np.inf:
        return np.max(sizes, axes, keepdims=keepdims)
    if ord == -np.inf:
        return np.min(sizes, axes, keepdims=keepdims)
    power = sizes.dtype.type(ord)
    return np.sum(sizes**power, axes, keepdims=keepdims) ** (1 / power)


def _of_matrices(x: Any, ord: Any) -> Any:
    """Each is the largest, the least or the sum of some sizes."""
    if ord in (2, -2, "nuc"):
        sizes = svd(x, compute_uv=False)
    elif ord in (1, -1, np.inf, -np.inf):
        sizes = np.sum(np.abs(x), -2 if abs(ord) == 1 else -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    return _of_vectors(sizes, 1 if ord == "nuc" else ord * np.inf, -1, False)


from_source(np.linalg.matrix_norm)


@written_in_numpy(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    x = inexact(x)
    return _of_vectors(x, 2 if ord is None else ord, some_axes(axis, x.ndim), keepdims)


def _values_or_nan(x: Any) -> Any:
    if not has_release("numpy", "2.5.4"):
        return svd(x, compute_uv=False)
    return rounded(spectral.svd(double(x), False, False, None)[1], x)


@written_in_numpy(np.linalg.cond)
def cond(x: Any, p: Any = None) -> Any:
    x, p = np.asarray(x), fixed(p)
    if 0 in x.shape[-2:]:
        raise np.linalg.LinAlgError("cond is not defined on empty arrays")
    if p is None or p in (2, -2):
        s = _values_or_nan(matrices(x))
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    elif p == "nuc":
        x = square(x)
        sums = [np.sum(_values_or_nan(y), -1) for y in (x, inverse(double(x))[0])]
        ratio = rounded(sums[0] * sums[1], x)
    else:
        x = square(x)
        ratio = rounded(norm(x, p, (-2, -1)) * norm(inverse(double(x))[0], p, (-2, -1)), x)
    return np.where(np.isnan(ratio) & ~np.any(np.isnan(x), (-2, -1)), np.inf, ratio)[()]
