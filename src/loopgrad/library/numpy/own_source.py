"""The functions that compile from NumPy's own Python, and the few helpers that it needs for that.

A function belongs here if, on each supported release of NumPy, it compiles for lengths that only
the run knows, under `vmap` and on `xla`, and is not compiled again for each length.
Many do not: `np.r_` packs its items, `np.diff` may return its argument, and `np.pad` makes arrays
of its widths.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import from_source, written_in_numpy
from ..arguments import some_axes

_NAMES = """
    astype copy geomspace ix_ diag_indices mask_indices tril tril_indices_from triu_indices_from
    bartlett hamming hanning
    atleast_1d atleast_2d atleast_3d flip fliplr flipud matrix_transpose
    dsplit hsplit vsplit unstack
    argwhere extract put select
    intersect1d setxor1d union1d unique_all unique_counts unique_inverse unique_values
    allclose angle interp iscomplex isneginf isposinf isreal isrealobj polyval
    average corrcoef cov
    nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmin nanprod nanstd nansum nanvar
"""
from_source(*(getattr(np, name) for name in _NAMES.split()))
from_source("numpy.fft.fftshift", "numpy.fft.ifftshift")
from_source("numpy.lib._nanfunctions_impl._divide_by_count")


@written_in_numpy("numpy.lib._function_base_impl._weights_are_valid")
def aligned_weights(weights: Any, a: Any, axis: Any) -> Any:
    """For `np.average`, whose own helper sorts the axes at run time.

    Weights have the array's shape, or else its lengths along `axis`, and are set along those axes.
    """
    weights, axes = np.asarray(weights), some_axes(axis, a.ndim)
    if axis is None and weights.shape != a.shape:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    if weights.ndim == a.ndim and weights.shape == a.shape:
        return weights
    if weights.shape != tuple([a.shape[i] for i in axes]):
        raise ValueError("Shape of weights must match the shape of a along the specified axis.")
    padded = weights[(..., *[None] * (a.ndim - len(axes)))]
    return np.moveaxis(padded, tuple(range(len(axes))), axes)
