"""Medians and quantiles."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....frontend.registry import helper
from ....frontend.state import Trace
from ....frontend.values import Value
from ...arguments import inexact, some_axes
from ...compile_time import bound, derivative_order, held, with_slope_of
from ...results import stored
from ...signatures import with_signature_of
from ..ordering import lines
from ..ordering.sorting import is_sorted_by_numpy


def _rows(a: Any, axis: Any) -> Any:
    """The array with these axes merged into a last one."""
    axes = some_axes(axis, a.ndim)
    kept = [i for i in range(a.ndim) if i not in axes]
    count = np.size(a, axes)
    return np.transpose(a, (*kept, *axes)).reshape(*[a.shape[i] for i in kept], count)


def _nan_if_empty(rows: Any) -> Any:
    if rows.shape[-1] == 0:
        rows = np.full((*rows.shape[:-1], 1), np.nan, rows.dtype)
    return rows


def _last_rank(rows: Any, skips_nan: Any) -> Any:
    if skips_nan:
        return np.maximum(np.sum(rows == rows, -1) - 1, 0)
    return rows.shape[-1] - 1


def _at_rank(rows: Any, rank: Any) -> Any:
    """`rank` broadcasts against the rows, and may have axes of its own before theirs."""
    return rows[(*np.indices(rows.shape[:-1], sparse=True), rank)]


def _at_ranks(rows: Any, *ranks: Any) -> Any:
    """What the sorted rows would have last, and then at each of these ranks, of one shape."""
    lead = rows.shape[:-1]
    own = np.shape(ranks[0])[: max(np.ndim(ranks[0]) - len(lead), 0)]
    count = len(ranks) * math.prod(own)
    if not (is_sorted_by_numpy(rows) and lines.can_select(rows, bound(count) + 1)):
        ordered = np.sort(rows)
        return ordered[..., -1], *[_at_rank(ordered, rank) for rank in ranks]
    listed = np.full((*lead, count + 1), rows.shape[-1] - 1)
    for i, rank in tuple(enumerate(ranks)):
        each = np.broadcast_to(rank, (*own, *lead)).reshape(math.prod(own), *lead)
        listed[..., i : count : len(ranks)] = np.moveaxis(each, 0, -1)
    placed = lines.partitioned(held(rows), listed)
    return placed[..., -1], *[_with_slope(rows, _at_rank(placed, rank)) for rank in ranks]


def _with_slope(rows: Any, found: Any) -> Any:
    """The elements that equal what was found share its slope."""
    if not (derivative_order() and rows.dtype.kind == "f"):
        return found
    is_it = rows == np.expand_dims(found, -1)
    count = np.maximum(np.sum(is_it, -1), 1).astype(rows.dtype)
    return with_slope_of(np.sum(np.where(is_it, rows, 0), -1) / count, found)


def _finished(
    found: Any, largest: Any, a: Any, axis: Any, keepdims: Any, out: Any, skips_nan: Any
) -> Any:
    if a.dtype.kind in "fc" and not skips_nan:
        found = np.where(np.isnan(largest), largest, found)[()]
    if keepdims and a.ndim:
        found = np.expand_dims(found, tuple([i - a.ndim for i in some_axes(axis, a.ndim)]))
    return stored(found, out, "same_kind")


def _median(a: Any, axis: Any, out: Any, keepdims: Any, skips_nan: Any) -> Any:
    a = np.asarray(a)
    rows = _nan_if_empty(_rows(inexact(a), axis))
    last = _last_rank(rows, skips_nan)
    largest, below, above = _at_ranks(rows, last // 2, (last + 1) // 2)
    middle = np.where(last % 2 == 0, below, (below + above) / 2)[()]
    return _finished(middle, largest, a, axis, keepdims, out, skips_nan)


@with_signature_of("numpy.median")
def median(a: Any, axis: Any, out: Any, keepdims: Any) -> Any:
    return _median(a, axis, out, keepdims, False)


@with_signature_of("numpy.nanmedian")
def nanmedian(a: Any, axis: Any, out: Any, keepdims: Any = False) -> Any:
    return _median(a, axis, out, keepdims, True)


# Where each method puts the quantile `q` among `n` sorted values, counting from zero.
_RANKS = {
    "linear": lambda q, n: (n - 1) * q,
    "hazen": lambda q, n: n * q - 0.5,
    "weibull": lambda q, n: (n + 1) * q - 1,
    "interpolated_inverted_cdf": lambda q, n: n * q - 1,
    "median_unbiased": lambda q, n: (n + 1 / 3) * q - 2 / 3,
    "normal_unbiased": lambda q, n: (n + 1 / 4) * q - 5 / 8,
    "midpoint": lambda q, n: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda q, n: (np.floor(n * q) + np.ceil(n * q) - 1) / 2,
}
# These pick one value, and keep its dtype.
_WHOLE_RANKS = {
    "lower": lambda q, n: np.floor((n - 1) * q),
    "higher": lambda q, n: np.ceil((n - 1) * q),
    "nearest": lambda q, n: np.rint((n - 1) * q),
    "inverted_cdf": lambda q, n: np.ceil(n * q - 1),
    "closest_observation": lambda q, n: np.rint(n * q) - 1,
}


@helper
def _method(cx: Trace, name: Value) -> Value:
    if not isinstance(name, str) or name not in _RANKS | _WHOLE_RANKS:
        cx.fail(ValueError, f"{name!r} is not a valid method")
    return (_RANKS | _WHOLE_RANKS)[name], name in _WHOLE_RANKS


def _quantile(a: Any, q: Any, whole: Any, axis: Any, method: Any, skips_nan: Any) -> Any:
    """The quantiles, and the last of each sorted row."""
    if a.dtype.kind == "c":
        raise TypeError("a must be an array of real numbers")
    dtype = np.result_type(a, 1.0, q if type(q) in (int, float) else np.asarray(q))
    is_end = whole == 1 and method == "linear" and np.asarray(q).dtype.kind in "biu"
    q, rows = np.asarray(q) / whole, _rows(a, axis)
    if not np.all((q >= 0) & (q <= 1)):
        raise ValueError(f"q must be in the range [0, {whole}]")
    if skips_nan and a.dtype.kind == "f" and q.ndim == 0:
        rows = _nan_if_empty(rows)
    last, (place, picks_one) = _last_rank(rows, skips_nan), _method(method)
    rank = place(q[(..., *[None] * (rows.ndim - 1))], last + 1)
    rank = np.where(rank < 0, 0, np.where(rank > last, last, rank))[()]
    lower = np.floor(rank).astype(np.int64)
    if picks_one or is_end:
        return _at_ranks(rows, lower)[::-1]
    largest, below, above = _at_ranks(rows, lower, np.minimum(lower + 1, last))
    gap, part = above - below, (rank - lower).astype(dtype)
    return np.where(part < 0.5, below + gap * part, above - gap * (1 - part))[()], largest


def _register_quantile(name: str, whole: int, skips_nan: bool) -> None:
    @with_signature_of(f"numpy.{name}")
    def quantile(a: Any, q: Any, axis: Any, out: Any, method: Any, keepdims: Any = False) -> Any:
        a = np.asarray(a)
        found, largest = _quantile(a, q, whole, axis, method, skips_nan)
        return _finished(found, largest, a, axis, keepdims, out, skips_nan)


_register_quantile("quantile", 1, False)
_register_quantile("percentile", 100, False)
_register_quantile("nanquantile", 1, True)
_register_quantile("nanpercentile", 100, True)
