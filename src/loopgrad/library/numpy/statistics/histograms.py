"""Counting in bins."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import integer
from ...compile_time import refuse
from ...signatures import with_signature_of


@written_in_numpy(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    is_list, x = not isinstance(x, np.ndarray), np.asarray(x)
    if x.ndim != 1 or minlength < 0 or (weights is not None and np.shape(weights) != x.shape):
        raise ValueError("bincount needs a vector, as many weights, and a minlength of 0 or more")
    if (x.dtype.kind not in "biu" and (len(x) or not is_list)) or np.iscomplexobj(
        0 if weights is None else weights
    ):
        raise TypeError("bincount needs integers, and real weights")
    x, length = x.astype(np.int64), integer(minlength)
    if len(x):
        if x.min() < 0:
            raise ValueError("'list' argument must have no negative elements")
        length = max(length, int(x.max()) + 1)
    totals = np.zeros(length, np.int64 if weights is None else float)
    np.add.at(totals, x, 1 if weights is None else np.asarray(weights, float))
    return totals


@written_in_numpy(np.digitize)
def digitize(x: Any, bins: Any, right: Any = False) -> Any:
    side: Any = "left" if right else "right"
    bins = np.asarray(bins)
    if np.iscomplexobj(x):
        raise TypeError("x may not be complex")
    if not np.any(bins[1:] < bins[:-1]):
        return np.searchsorted(bins, x, side)
    if np.any(bins[1:] > bins[:-1]):
        raise ValueError("bins must be monotonically increasing or decreasing")
    return len(bins) - np.searchsorted(bins[::-1], x, side)


def _edges(x: Any, bins: Any, limits: Any) -> Any:
    if isinstance(bins, str):
        refuse(
            "Choosing bins by a named rule is not supported.", "Give their number or their edges."
        )
    if x.dtype.kind == "c":
        refuse("A histogram of complex numbers is not supported.", "Take their real parts.")
    if np.ndim(bins):
        edges = np.asarray(bins)
        if edges.ndim != 1 or np.any(edges[:-1] > edges[1:]):
            raise ValueError("`bins` must be 1d and increase monotonically, when an array")
        return edges
    low, high = (0.0, 1.0) if limits is None else limits
    dtype = np.result_type(x, low, high, 1.0)
    ends = np.array([low, high], dtype if limits is None else np.result_type(low, high, 1.0))
    if limits is None and len(x):
        ends[0], ends[1] = x.min(), x.max()
    bins = integer(bins)
    if bins < 1 or not (np.all(np.isfinite(ends)) and ends[0] <= ends[1]):
        raise ValueError("a histogram needs at least one bin, and a finite, rising range")
    margin = ends.dtype.type(0.5 if ends[0] == ends[1] else 0)
    first, last = ends[0] - margin, ends[1] + margin
    # Rounded step by step, as NumPy's are, since a sample on an edge must fall on the same side.
    edges = np.arange(bins + 1, dtype=ends.dtype)
    for i in range(bins):
        edges[i] *= (last - first) / bins
    edges += first
    edges[-1] = last
    return edges.astype(dtype)


def _counted(samples: Any, edges: Any, weights: Any, dtype: Any) -> Any:
    """`samples` and `edges` have a vector for each axis of the result."""
    # With a bin more at each end, for what lies outside. The last true one holds its upper edge.
    counts = np.zeros([len(each) + 1 for each in edges], dtype)
    if min(counts.shape) > 2:
        pairs = zip(samples, edges, strict=True)
        bins = [np.searchsorted(each, x, "right") - (x == each[-1]) for x, each in pairs]
        np.add.at(counts, tuple(bins), 1 if weights is None else weights)
    return counts[(slice(1, -1),) * len(edges)].copy()


def _flat_weights(weights: Any, shape: Any) -> Any:
    if weights is not None and np.shape(weights) != shape:
        raise ValueError("weights should have the same shape as the samples")
    return None if weights is None else np.ravel(weights)


@written_in_numpy(np.histogram_bin_edges)
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    edges = _edges(np.ravel(a), bins, range)
    if np.ndim(bins) == 0 and np.any(edges[:-1] >= edges[1:]):
        raise ValueError("Too many bins for data range.")
    return edges


@with_signature_of("numpy.histogram")
def histogram(a: Any, bins: Any, range: Any, density: Any, weights: Any) -> Any:
    x, weights = np.ravel(a), _flat_weights(weights, np.shape(a))
    edges = np.histogram_bin_edges(x, bins, range)
    counts = _counted((x,), (edges,), weights, np.int64 if weights is None else weights.dtype)
    return (counts / np.diff(edges).astype(float) / counts.sum() if density else counts), edges


@with_signature_of("numpy.histogram2d")
def histogram2d(x: Any, y: Any, bins: Any, range: Any, density: Any, weights: Any) -> Any:
    x, y = np.asarray(x), np.asarray(y)
    if x.ndim != 1 or x.shape != y.shape:
        raise ValueError("x and y must be vectors of the same length")
    dtype, is_pair = np.result_type(x, y), not np.isscalar(bins) and len(bins) == 2
    x, y, limits = x.astype(dtype), y.astype(dtype), (None, None) if range is None else range
    across = _edges(
        x if limits[0] is None else x.astype(float), bins[0] if is_pair else bins, limits[0]
    )
    down = _edges(
        y if limits[1] is None else y.astype(float), bins[1] if is_pair else bins, limits[1]
    )
    counts = _counted((x, y), (across, down), _flat_weights(weights, x.shape), float)
    if density:
        counts = counts / np.diff(across)[:, None] / np.diff(down) / counts.sum()
    return counts, across, down
