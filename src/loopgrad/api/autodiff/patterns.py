"""What Python does for a sparse Jacobian while the program runs: it keeps the patterns."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...frontend.host.handles import kept
from ...frontend.values import object_at
from ...ir import INT, Size
from .colouring import colours_of, compiled, dense_rows, pattern_of

INDEX = np.dtype(np.int32)
# How many patterns are kept, for a function that is called on several meshes in turn.
_KEPT = 4
# NumPy gathers fewer entries than this about as fast as compiled code.
_FEW_ENTRIES = 20_000


class _Pattern(NamedTuple):
    digest: np.int64
    # For the linear map and for its transpose: the number of colours, and that of each column.
    counts: Sequence[Any]
    colours: Sequence[np.ndarray]
    # Of each entry, among the results of both for each of their colours in turn.
    places: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    # A matrix with those arrays. To copy it is much quicker than to make another.
    matrix: Any = None


class Patterns:
    """Those that one place in a program has met. A key starts with the lengths of the map's ends.

    The map's columns are the Jacobian's rows if `by_rows`. An answer has a pattern's fields, or if
    the matrix `is_leaving` its address in the place of the last three arrays.
    """

    def __init__(self, by_rows: bool, can_transpose: bool, is_leaving: bool) -> None:
        self._by_rows, self._can_transpose, self._is_leaving = by_rows, can_transpose, is_leaving
        self._kept: list[tuple[list[Any], _Pattern]] = []

    def promises(self, lengths: Sequence[Size]) -> list[ops.Promise]:
        layout: list[ops.Promise] = [(INT, ())] if self._is_leaving else [(INDEX, (None,))] * 3
        return [*[(INT, ())] * 3, *((INDEX, (n,)) for n in lengths), *layout]

    def _answer(self, x: _Pattern) -> list[Any]:
        layout = [np.int64(kept(x))] if self._is_leaving else [x.places, x.indices, x.indptr]
        return [x.digest, *x.counts, *x.colours, *layout]

    def known(self, key: Sequence[Any]) -> list[Any]:
        """The digest is negative if it is not."""
        for own, pattern in self._kept:
            if all(map(_is_same, own, key)):
                return self._answer(pattern)
        none, colours = np.empty(0, INDEX), [np.empty(n, INDEX) for n in key[:2]]
        return self._answer(
            _Pattern(np.int64(-1), list(np.zeros(2, INT)), colours, none, none, none)
        )

    def learn(self, given: Sequence[Any]) -> list[Any]:
        results, heads, tails, last, *key = given
        _require_short(last, len(heads))
        pattern = self._coloured(pattern_of(results, heads, tails, last, int(key[0])))
        self._kept = [([x.copy() for x in key], pattern), *self._kept][:_KEPT]
        return self._answer(pattern)

    def _coloured(self, pattern: Any) -> _Pattern:
        height, width = pattern.shape
        is_dense = dense_rows(np.diff(pattern.indptr)) & self._can_transpose
        colours = colours_of(pattern[~is_dense]), np.full(height, -1)
        colours[1][is_dense] = colours_of(pattern[is_dense].T.tocsr())
        counts = [np.int64(x.max(initial=-1)) + 1 for x in colours]
        _require_short(counts[0] * height + counts[1] * width)
        matrix = pattern.T.tocsr() if self._by_rows else pattern.sorted_indices()
        rows, columns = matrix.tocoo().coords[:: -1 if self._by_rows else 1]
        places = np.where(
            is_dense[rows],
            counts[0] * height + colours[1][rows] * width + columns,
            colours[0][columns] * height + rows,
        )
        arrays = [x.astype(INDEX) for x in (*colours, places, matrix.indices, matrix.indptr)]
        digest = hashlib.sha1(arrays[3].tobytes() + arrays[4].tobytes(), usedforsecurity=False)
        short = np.int64(int.from_bytes(digest.digest()[:7]))
        matrix.indices, matrix.indptr, matrix.has_canonical_format = *arrays[3:], True
        return _Pattern(short, counts, arrays[:2], arrays[2], arrays[3], arrays[4], matrix)


def _is_same(x: Any, y: Any) -> bool:
    return bool(np.array_equal(x, y) if x.ndim else x == y)


def _require_short(*lengths: Any) -> None:
    if max(lengths) >= 2**31:
        raise MemoryError("a sparse Jacobian has too many entries, or its function too many steps")


def empty_matrix(dtype: np.dtype) -> Any:
    from scipy.sparse import csr_array

    return csr_array((1, 1), dtype=dtype)


def unpacked(address: int, found: np.ndarray) -> Any:
    """The matrix. Its caller may change it, so it shares nothing with the pattern."""
    x = object_at(address)
    matrix, places = copy.copy(x.matrix), x.places.view(np.uint32)
    matrix.data = (
        found[places] if len(places) < _FEW_ENTRIES else compiled(_gathered)(found, places)
    )
    matrix.indices, matrix.indptr = x.indices.copy(), x.indptr.copy()
    return matrix


def _gathered(found: Any, places: Any) -> Any:
    """With one pass, and no negative places to wrap, it is twice as fast as `found[places]`."""
    entries = np.empty(len(places), found.dtype)
    for i in range(len(places)):
        entries[i] = found[places[i]]
    return entries
