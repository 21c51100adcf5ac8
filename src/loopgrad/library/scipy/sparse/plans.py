"""Has SciPy find the pattern of a result, and where each entry comes from. This runs on the host.

An entry's *tag* is one more than its position, so that a zero in a result comes from no entry.
Each function gives a real result, whose entries mean nothing, and then arrays of positions.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .patterns import LAYOUTS, Pattern, format_of

Operation = Callable[[Sequence[Any]], Any]


def _tags(pattern: Pattern, first: int = 0) -> np.ndarray:
    return np.arange(first + 1.0, first + 1 + math.prod(pattern.extent))


def _ones(pattern: Pattern) -> np.ndarray:
    return np.ones(math.prod(pattern.extent))


def _entries(result: Any, layout: str) -> np.ndarray:
    return np.ravel(np.asarray(result) if layout == "dense" else result.asformat(layout).data)


def _triplets(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, the column and the position of each entry of a matrix of tags."""
    found = matrix.tocoo()
    is_tag = found.data > 0
    return found.row[is_tag], found.col[is_tag], found.data[is_tag].astype(np.intp) - 1


def _looked_up(table: Any, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The positions of these entries in a matrix of tags."""
    table = table.tocsr().sorted_indices()
    return np.ravel(np.asarray(table[rows, columns] if len(rows) else rows, np.intp)) - 1


def _leaders(pattern: Pattern) -> np.ndarray | None:
    """For each entry, the first that has its row and column. None if each is its own."""
    if pattern.kind is np.ndarray or LAYOUTS[format_of(pattern.kind)] == "dia" or pattern.guise[0]:
        return None
    tags = _tags(pattern)
    matrix = pattern.filled(tags)
    matrix = matrix.reshape(1, -1) if matrix.ndim == 1 else matrix
    groups = matrix.tocsr(copy=True)
    groups.sum_duplicates()
    if groups.nnz == matrix.nnz:
        return None
    rows, columns, positions = _triplets(matrix)
    groups.data = np.arange(1.0, groups.nnz + 1)
    group, first = _looked_up(groups, rows, columns), np.empty(groups.nnz, np.intp)
    first[group[::-1]] = positions[::-1]
    leaders = np.arange(len(tags))
    leaders[positions] = first[group]
    return leaders


def _only(leaders: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    """With zeros for the duplicates, so that summing them changes nothing."""
    return values if leaders is None else values * (leaders == np.arange(len(values)))


def _routes(found: np.ndarray, count: int, leaders: np.ndarray | None) -> np.ndarray:
    """The targets and the sources, for the tags up to `count`. Duplicates go with their leader."""
    targets = np.flatnonzero((found > 0) & (found <= count))
    sources = found[targets].astype(np.intp) - 1
    if leaders is None:
        return np.stack([targets, sources])
    which, members = _matches(leaders, sources, count)
    return np.stack([targets[members], which])


def _matches(wanted: np.ndarray, keys: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Every `i` and `j` for which `wanted[i] == keys[j]`. All are less than the limit."""
    from scipy.sparse import csr_array

    places = np.arange(len(keys))
    found = csr_array((places, (keys, places)), shape=(limit, len(keys)))[wanted]
    return np.repeat(np.arange(len(wanted)), np.diff(found.indptr)), found.indices


def moves(operation: Operation, layout: str, patterns: Sequence[Pattern]) -> tuple:
    """Each entry of the result is one of an operand's, or the sum of its duplicates."""

    def run(entries: Any) -> Any:
        return operation([x.filled(own) for x, own in zip(patterns, entries, strict=True)])

    leaders, counts = list(map(_leaders, patterns)), [math.prod(x.extent) for x in patterns]
    has_duplicates = any(x is not None for x in leaders)
    if has_duplicates and _entries(run(map(_ones, patterns)), layout).max(initial=0) <= 1:
        leaders = [None] * len(patterns)
    firsts = np.cumsum([0, *counts])
    result = run(map(_only, leaders, map(_tags, patterns, firsts)))
    found = _entries(result, layout)
    return result, *map(_routes, (found - x for x in firsts), counts, leaders)


def pairs(neutral: complex, operation: Operation, layout: str, both: Sequence[Pattern]) -> tuple:
    """Each comes of one entry from each operand. `neutral` leaves the real part of a tag alone."""
    leaders, routes = list(map(_leaders, both)), []
    for own, pattern in enumerate(both):
        entries = [neutral * _ones(x) for x in both]
        entries[own] = _tags(pattern).astype(entries[own].dtype)
        result = operation(list(map(Pattern.filled, both, map(_only, leaders, entries))))
        found = _entries(result, layout).real
        routes.append(_routes(found, math.prod(pattern.extent), leaders[own]))
    return result, *routes


def products(operation: Operation, layout: str, both: Sequence[Pattern]) -> tuple:
    """The matrix product. For each of its terms: the target, and the source in each factor."""
    result = operation([x.filled(_ones(x)) for x in both])
    (rows, inner, left), (middle, columns, right) = (_triplets(x.filled(_tags(x))) for x in both)
    i, j = _matches(inner, middle, both[1].shape[0])
    table = result.asformat(layout, copy=True)
    table.data = np.arange(1.0, table.data.size + 1).reshape(table.data.shape)
    return result, np.stack([_looked_up(table, rows[i], columns[j]), left[i], right[j]])
