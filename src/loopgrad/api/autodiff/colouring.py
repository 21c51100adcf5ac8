"""From the graph of a linear map's dependence to its pattern, and colours for its columns."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..jit import jit

# A kernel with fewer steps than this takes less time in Python than it would to compile.
_FEW_STEPS = 50_000
# A node that many others use keeps its own list of columns, if that is no longer than this.
_SHORT_LIST = 32
_FEW_DIAGONALS = 128

compiled = functools.cache(jit)


def _run(kernel: Callable[..., Any], steps: Any, *args: Any) -> Any:
    return (kernel if steps + len(args[0]) < _FEW_STEPS else compiled(kernel))(*args)


def pattern_of(results: Any, heads: Any, tails: Any, last: Any, width: int) -> Any:
    """A sparse array of bools. The arguments are those that `dependence_graph` gives."""
    from scipy.sparse import csr_array

    indices, indptr = _run(_reached, len(heads), results, heads, tails, int(last) + 1, width)
    return csr_array((np.ones(len(indices), bool), indices, indptr), (len(results), width))


def _reached(results: Any, heads: Any, tails: Any, count: Any, width: Any) -> Any:
    """The columns that each result's node leads to, in the form of `indices` and `indptr`."""
    first, following = np.full(count, -1, np.int32), np.empty(len(heads), np.int32)
    users = np.zeros(count, np.int32)
    for edge in range(len(heads)):
        following[edge], first[heads[edge]] = first[heads[edge]], edge
        users[tails[edge]] += 1
    for node in results:
        users[node] += 1
    shared = np.flatnonzero(users[width + 1 :] > 1) + (width + 1)
    # The list of a shared node is `lists[starts[node] + 1 :]`, whose length comes before it.
    lists, starts = [0], np.zeros(count, np.int64)
    indices, indptr = [0][:0], np.zeros(len(results) + 1, np.int64)
    seen, pending = np.full(count, -1), np.empty(count, np.int32)
    found = np.empty(width, np.int32)
    for turn in range(len(shared) + len(results)):
        row = turn - len(shared)
        root = int(shared[turn]) if row < 0 else int(results[row])
        pending[0], seen[root], left, length = root, turn, 1, 0
        while left and (row >= 0 or length <= _SHORT_LIST):
            left -= 1
            node = int(pending[left])
            start = int(starts[node])
            if 0 < node <= width:
                found[length] = node
                length += 1
            elif start < 0 and row < 0:
                length = _SHORT_LIST + 1
            elif start > 0:
                for k in range(start + 1, start + 1 + lists[start]):
                    if seen[lists[k]] != turn:
                        seen[lists[k]], found[length] = turn, lists[k]
                        length += 1
            else:
                edge = int(first[node])
                while edge >= 0:
                    if seen[tails[edge]] != turn:
                        seen[tails[edge]], pending[left] = turn, tails[edge]
                        left += 1
                    edge = int(following[edge])
        if row >= 0:
            for k in range(length):
                indices.append(int(found[k]) - 1)
            indptr[row + 1] = len(indices)
        elif length > _SHORT_LIST:
            starts[root] = -1
        else:
            starts[root] = len(lists)
            lists.append(length)
            for k in range(length):
                lists.append(int(found[k]))
    return np.array(indices, np.int32), indptr


def dense_rows(lengths: np.ndarray) -> np.ndarray:
    """Those that are better found one by one, by the transpose, if that saves most of the runs."""
    ordered = np.append(np.sort(lengths)[::-1], 0)
    runs = ordered + 2 * np.arange(len(ordered))
    best = int(np.argmin(runs))
    return lengths > ordered[best if 2 * runs[best] + 32 < runs[0] else 0]


def colours_of(pattern: Any) -> np.ndarray:
    """For each column, one that no other of its rows has. An empty column has -1."""
    lengths, by_columns = np.diff(pattern.indptr).astype(int), pattern.tocsc()
    is_used = np.diff(by_columns.indptr) > 0
    if 2 * lengths.max(initial=0) >= is_used.sum():
        return np.where(is_used, np.cumsum(is_used) - 1, -1)
    arrays = by_columns.indptr, by_columns.indices, pattern.indptr, pattern.indices
    period = _period(pattern.indices - np.repeat(np.arange(len(lengths)), lengths))
    repeating = np.where(is_used, np.arange(len(is_used)) % period, -1)
    if period == lengths.max():
        return repeating
    greedy = _run(_greedily, lengths @ lengths, *(x.astype(np.int32) for x in arrays))
    return repeating if period <= greedy.max() else greedy


def _period(offsets: np.ndarray) -> int:
    """The fewest colours that serve if they simply repeat, as they often can for a stencil."""
    diagonals = np.flatnonzero(np.bincount(offsets - offsets.min()))
    tried = range(len(diagonals), 2 * len(diagonals)) if len(diagonals) <= _FEW_DIAGONALS else ()
    return next((n for n in tried if len(set(diagonals % n)) == len(diagonals)), 2**31)


def _greedily(column_starts: Any, rows: Any, row_starts: Any, columns: Any) -> Any:
    colours = np.full(len(column_starts) - 1, -1)
    taken_for = np.full(len(colours) + 1, -1)
    for column in range(len(colours)):
        for k in range(column_starts[column], column_starts[column + 1]):
            for place in range(row_starts[rows[k]], row_starts[rows[k] + 1]):
                taken_for[colours[columns[place]] + 1] = column
        if column_starts[column] < column_starts[column + 1]:
            colour = 0
            while taken_for[colour + 1] == column:
                colour += 1
            colours[column] = colour
    return colours
