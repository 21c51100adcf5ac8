"""Unique elements, and arrays as sets."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value

# With no more test elements than this, comparing with each is quicker than searching.
_FEW = 16


def _starts_run(ordered: Any, equal_nan: Any) -> Any:
    """Which of the sorted elements, or rows, differ from the one before."""
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim == 2:
        differs = differs.any(1)
    elif equal_nan:
        differs &= ordered[:-1] == ordered[:-1]
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = differs
    return is_first


@written_in_numpy(np.unique)
def unique(
    ar: Any,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    *,
    equal_nan: Any = True,
    sorted: Any = True,
) -> Any:
    ar = np.asarray(ar)
    items = ar.flatten() if axis is None else np.moveaxis(ar, axis, 0)
    if items.ndim > 1:
        rows = items.reshape(len(items), np.size(items, tuple(range(1, items.ndim))))
        order = np.lexsort(rows.T[::-1]) if rows.shape[1] else np.arange(len(rows))
        is_first = _starts_run(rows[order], False)
        values = np.moveaxis(items[order[is_first]], 0, axis)
    else:
        if return_index or return_inverse:
            order = np.argsort(items, stable=return_index)
            items = items[order]
        else:
            items = np.sort(items)
        is_first = _starts_run(items, equal_nan)
        values = items[is_first]
    found = [values]
    if return_index:
        found.append(order[is_first])
    if return_inverse:
        inverse = np.empty(len(order), np.int64)
        inverse[order] = np.cumsum(is_first) - 1
        found.append(inverse.reshape(ar.shape) if axis is None else inverse)
    if return_counts:
        found.append(np.diff(np.flatnonzero(is_first), append=len(is_first)))
    return tuple(found) if len(found) > 1 else values


@helper
def _named(cx: Trace, function: Value, fields: tuple) -> Value:
    """In the kind of named tuple that the function returns."""
    return type(function([0]))(*fields)


@written_in_numpy(np.unique_values)
def unique_values(x: Any) -> Any:
    return np.unique(x, equal_nan=False)


@written_in_numpy(np.unique_counts)
def unique_counts(x: Any) -> Any:
    return _named(np.unique_counts, np.unique(x, return_counts=True, equal_nan=False))


@written_in_numpy(np.unique_inverse)
def unique_inverse(x: Any) -> Any:
    return _named(np.unique_inverse, np.unique(x, return_inverse=True, equal_nan=False))


@written_in_numpy(np.unique_all)
def unique_all(x: Any) -> Any:
    return _named(np.unique_all, np.unique(x, True, True, True, equal_nan=False))


@written_in_numpy(np.isin)
def isin(
    element: Any,
    test_elements: Any,
    assume_unique: Any = False,
    invert: Any = False,
    *,
    kind: Any = None,
) -> Any:
    element, tests = np.asarray(element), np.asarray(test_elements).flatten()
    is_in = np.zeros(element.shape, bool)
    if len(tests) <= _FEW:
        for test in tests:
            is_in |= element == test
    else:
        tests = np.sort(tests)
        is_in[...] = element == tests[np.minimum(np.searchsorted(tests, element), len(tests) - 1)]
    is_in ^= bool(invert)
    return is_in


def _as_set(ar: Any, is_unique: Any) -> Any:
    return np.asarray(ar).flatten() if is_unique else np.unique(ar)


@written_in_numpy(np.union1d)
def union1d(ar1: Any, ar2: Any) -> Any:
    return np.unique(np.concatenate((ar1, ar2), None))


@written_in_numpy(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    ar1 = _as_set(ar1, assume_unique)
    return ar1[np.isin(ar1, ar2, invert=True)]


@written_in_numpy(np.setxor1d)
def setxor1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    both = np.sort(np.concatenate((_as_set(ar1, assume_unique), _as_set(ar2, assume_unique))))
    is_alone = _starts_run(both, False)
    is_alone[:-1] &= is_alone[1:]
    return both[is_alone]


@written_in_numpy(np.intersect1d)
def intersect1d(ar1: Any, ar2: Any, assume_unique: Any = False, return_indices: Any = False) -> Any:
    if not return_indices:
        both = np.sort(np.concatenate((_as_set(ar1, assume_unique), _as_set(ar2, assume_unique))))
        return both[:-1][both[:-1] == both[1:]]
    (ar1, places1), (ar2, places2) = np.unique(ar1, True), np.unique(ar2, True)
    both, places = np.concatenate((ar1, ar2)), np.concatenate((places1, places2))
    order = np.argsort(both, stable=True)
    twins = np.flatnonzero(both[order[:-1]] == both[order[1:]])
    return both[order[twins]], places[order[twins]], places[order[twins + 1]]
