"""Sorts and selections along the last axis, by foreign calls. Threads share the lines.

A `kind` is "stable", or "quick" for ties as NumPy leaves them, or "any".
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....frontend.registry import helper
from ....frontend.state import Trace
from ....ops.binaries import C_LIBRARY, SELECTIONS, SORTS
from ...compile_time import bound, is_native
from ...foreign import call_c, changed, read

# From this length, one line is halved three times, so that threads can share the pieces.
_LONG = 2**15
# More ranks than this are found sooner by a sort.
_MOST_RANKS = 17
# From this length, one line's order comes from a sort of keys that are packed with their positions.
_PACKED = 512
# One element in so many is looked at for a sign of ties.
_SAMPLED = 32


@helper
def _symbol(cx: Trace, dtype: np.dtype, *words: str) -> str:
    return ".".join((*words, dtype.name)).replace(".any.", ".quick.")


def as_matrix(rows: Any) -> Any:
    return rows.reshape(math.prod(rows.shape[:-1]), rows.shape[-1])


def _lines(rows: Any) -> Any:
    """How many there are, and where each starts. NumPy's functions take no empty one."""
    count = math.prod(rows.shape[:-1])
    return count * min(rows.shape[-1], 1), np.arange(count) * rows.shape[-1]


def _sort(keys: Any, kind: Any, count: Any, starts: Any, lengths: Any) -> Any:
    symbol = _symbol(keys.dtype, "sort", kind)
    return call_c(SORTS, symbol, changed(keys, starts), lengths, 0, trips=count)[0]


def _select(
    keys: Any, count: Any, starts: Any, lengths: Any, ranks: Any, step: Any, rank_count: Any
) -> Any:
    """The ranks of each trip start a step after those of the last."""
    given = (changed(keys, starts), lengths, read(ranks, np.arange(count) * step), rank_count)
    return call_c(SELECTIONS, _symbol(keys.dtype, "select"), *given, trips=count)[0]


def can_select(rows: Any, rank_count: Any) -> Any:
    is_fit = rows.dtype.kind in "iuf" and rows.dtype.itemsize >= 4
    return is_native() and is_fit and rank_count <= _MOST_RANKS


def ordered(rows: Any, kind: Any) -> Any:
    n = rows.shape[-1]
    if kind == "stable" and rows.dtype.kind in "iu" and rows.dtype.itemsize >= 4:
        kind = "any"  # Equal integers cannot be told apart.
    if rows.ndim > 1 or kind == "stable" or not can_select(rows, 1) or n < _LONG:
        count, starts = _lines(rows)
        return _sort(rows, kind, count, starts, n)
    for count in (1, 2, 4):
        starts, lengths = _pieces(n, count)
        rows = _select(rows, count, starts, lengths, _pieces(n, 2 * count)[1], 2, 1)
    return _sort(rows, kind, 8, *_pieces(n, 8))


def _pieces(n: Any, count: Any) -> Any:
    starts = np.arange(count) * n // count
    return starts, np.arange(1, count + 1) * n // count - starts


def partitioned(rows: Any, ranks: Any) -> Any:
    """`ranks` is a vector for all the lines, or has one for each. None is negative."""
    if not can_select(rows, bound(ranks.shape[-1])):
        return ordered(rows, "any")
    step = ranks.shape[-1] if ranks.ndim > 1 else 0
    count, starts = _lines(rows)
    return _select(rows, count, starts, rows.shape[-1], ranks, step, ranks.shape[-1])


def order(rows: Any, kind: Any) -> Any:
    is_fit = rows.ndim == 1 and can_select(rows, 1) and (kind != "quick" or rows.dtype == float)
    if not is_fit or bound(rows.shape[-1]) < _PACKED:
        return _order_by_numpy(rows, kind)
    is_packed: Any = len(rows) >= _PACKED
    if kind == "quick" and is_packed:
        sample = _sort(rows[::_SAMPLED], kind, 1, 0, len(rows[::_SAMPLED]))
        is_packed = np.all(sample[:-1] < sample[1:])
    found = np.empty(len(rows), np.int64)
    if is_packed:
        found[:], has_ties = _stable_order(rows, kind == "quick")
        is_packed = not has_ties
    if not is_packed:
        found[:] = _order_by_numpy(rows, kind)
    return found


def _order_by_numpy(rows: Any, kind: Any) -> Any:
    (count, starts), n = _lines(rows), rows.shape[-1]
    given = (read(rows, starts), changed(np.broadcast_to(np.arange(n), rows.shape), starts), n, 0)
    return call_c(SORTS, _symbol(rows.dtype, "argsort", kind), *given, trips=count)[0]


def _stable_order(x: Any, minds_ties: Any) -> Any:
    """And whether there are ties, if they matter.

    A vector sort of integers is several times as fast as an argsort. Each has a position in its low
    bits, and as much of the key as fits above that.
    """
    keys, n = _as_unsigned(x), len(x)
    least, bits = np.min(keys), _bit_length(n)
    dropped = np.uint64(max(_bit_length(np.max(keys) - least) + bits - 64, 0))
    packed = (keys - least) >> dropped << np.uint64(bits) | np.arange(n).astype(np.uint64)
    packed = ordered(packed, "any")
    found = (packed & np.uint64((1 << bits) - 1)).astype(np.int64)
    if not (dropped or minds_ties):
        return found, False
    # Each run of keys that are alike in what was kept is sorted again.
    is_alike = np.zeros(n + 1, bool)
    is_alike[1:n] = (packed[1:] ^ packed[:-1]) < np.uint64(1 << bits)
    runs = np.flatnonzero(is_alike[1:] != is_alike[:-1]).reshape(-1, 2)
    given = (read(x), changed(found, runs[:, 0]), runs[:, 1] - runs[:, 0] + 1, 0)
    (found,) = call_c(SORTS, _symbol(x.dtype, "argsort", "stable"), *given, trips=len(runs))
    has_ties = False
    for first, last in runs if minds_ties else ():
        for i in range(first, last):
            has_ties |= not x[found[i]] < x[found[i + 1]]
    return found, has_ties


def _as_unsigned(x: Any) -> Any:
    """Integers in the same order, which tie where the numbers do."""
    if x.dtype.kind == "u":
        return x.astype(np.uint64)
    if x.dtype.kind == "f":
        signed = np.int64 if x.dtype.itemsize == 8 else np.int32
        given = (changed(np.empty(len(x), signed)), read(x), x.nbytes)
        size = call_c(C_LIBRARY, "memcpy", *given)[0] & np.iinfo(signed).max
        x = np.where(x != x, np.iinfo(signed).max, np.where(x < 0, -size, size))
    return x.astype(np.int64).astype(np.uint64) ^ np.uint64(2**63)


def _bit_length(n: Any) -> Any:
    """Or one more, so that no rounding can make it one less."""
    return int(np.log2(np.float64(n) + 1) + 1.01)
