"""Unique elements, and arrays as sets."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...signatures import with_signature_of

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


@with_signature_of("numpy.unique")
def unique(
    ar: Any, return_index: Any, return_inverse: Any, return_counts: Any, axis: Any, equal_nan: Any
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


@with_signature_of("numpy.isin")
def isin(element: Any, test_elements: Any, invert: Any, kind: Any) -> Any:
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


@written_in_numpy(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Any:
    ar1 = np.asarray(ar1).flatten() if assume_unique else np.unique(ar1)
    return ar1[np.isin(ar1, ar2, invert=True)]
