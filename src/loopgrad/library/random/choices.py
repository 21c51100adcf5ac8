"""Random integers, choices and permutations."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.arrays.conversion import dtype_of
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value, is_number
from ...ir import INT, INT_MAX, INT_MIN
from ..arguments import one_axis
from ..results import in_any_order, stored
from .streams import (
    GENERATOR,
    LEGACY,
    drawn_like,
    draws,
    in_c,
    in_python,
    is_direct,
    is_legacy,
    require_c_order,
    state_of,
)


@helper
def _is_int64(cx: Trace, x: Value) -> bool:
    if isinstance(x, int):
        return INT_MIN <= x <= INT_MAX
    return is_number(x) and np.can_cast(dtype_of(cx, x), INT)


def _between(rng: Any, state: Any, first: Any, last: Any) -> Any:
    if is_legacy(rng):
        return first + in_c("interval", np.int64, state, last - first)
    return in_c("bounded_uint64", np.int64, state, first, last - first, 0, 0)


def _integers(
    rng: Any, name: Any, low: Any, high: Any, size: Any, dtype: Any, *endpoint: Any
) -> Any:
    if high is None:
        low, high = 0, low
    like = drawn_like(size, dtype, low, high)
    if not isinstance(like, np.ndarray) and dtype is not int and dtype is not bool:
        like = np.dtype(dtype).type(0)
    is_plain = _is_int64(low) and _is_int64(high) and np.dtype(dtype) == np.int64
    if not (is_plain and is_direct(like) and low < high):
        return in_python(rng, name, like, low, high, size, dtype, *endpoint)
    state, first, last = state_of(rng), np.int64(low), np.int64(high) - (not any(endpoint))
    if not isinstance(like, np.ndarray):
        return type(like)(_between(rng, state, first, last))
    drawn = np.empty(like.size, np.int64)
    for i in range(like.size):
        drawn[i] = _between(rng, state, first, last)
    return drawn.reshape(like.shape)


@draws("integers", GENERATOR)
def integers(
    rng: Any,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = np.int64,
    endpoint: Any = False,
) -> Any:
    return _integers(rng, "integers", low, high, size, dtype, endpoint)


@draws("randint", LEGACY)
def randint(rng: Any, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
    return _integers(rng, "randint", low, high, size, dtype)


@draws("random_integers", LEGACY)
def random_integers(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
    first, last = (1, low) if high is None else (low, high)
    return randint(rng, first, int(last) + 1, size, np.int64)


@written_in_numpy((LEGACY, "tomaxint"))
def tomaxint(rng: Any, size: Any = None) -> Any:
    return in_python(rng, "tomaxint", drawn_like(size, np.int64), size)


def _are_chances(p: Any, count: Any) -> Any:
    return p.ndim == 1 and len(p) == count and bool(np.all(p >= 0) & (abs(p.sum() - 1) < 1e-8))


def _positions(rng: Any, count: Any, size: Any, replace: Any, p: Any, **options: Any) -> Any:
    like = drawn_like(size, np.int64)
    if replace and count > 0 and p is None:
        return _integers(rng, "randint" if is_legacy(rng) else "integers", 0, count, size, int)
    if replace and p is not None and _are_chances(np.asarray(p, float), count):
        totals = np.cumsum(np.asarray(p, float))
        found = np.searchsorted(totals / totals[-1], rng.random(size), "right")
        return int(found) if size is None else np.asarray(found)
    return in_python(rng, "choice", like, count, size, replace, p, **options)


@draws("choice")
def choice(
    rng: Any,
    a: Any,
    size: Any = None,
    replace: Any = True,
    p: Any = None,
    axis: Any = 0,
    shuffle: Any = True,
) -> Any:
    a, options = np.asarray(a), {} if shuffle else {"shuffle": False}
    if (a.ndim == 0 and a.dtype.kind not in "iu") or (a.ndim > 1 and is_legacy(rng)):
        raise ValueError("a must be 1-dimensional or an integer")
    found = _positions(rng, a.shape[axis] if a.ndim else int(a), size, replace, p, **options)
    if a.ndim == 0:
        return found
    chosen = np.take(a, found, axis)
    return chosen if size is None else np.asarray(chosen)


def _order(rng: Any, count: Any) -> Any:
    order = np.arange(count)
    if not is_direct(order):
        return in_python(rng, "permutation", order, count)
    state = state_of(rng)
    for i in range(len(order) - 1, 0, -1):
        j = in_c("interval", np.int64, state, i)
        order[i], order[j] = order[j], order[i]
    return order


@draws("permutation")
def permutation(rng: Any, x: Any, axis: Any = 0) -> Any:
    if isinstance(x, int | np.integer):
        return _order(rng, x)
    x = np.asarray(x)
    return in_any_order(np.take(x, _order(rng, x.shape[one_axis(axis, x.ndim)]), axis))


@draws("shuffle")
def shuffle(rng: Any, x: Any, axis: Any = 0) -> None:
    if not isinstance(x, np.ndarray):
        before = x.copy()
        for i, j in enumerate(_order(rng, len(x))):
            x[i] = before[j]
    elif x.size:
        x[...] = permutation(rng, x, axis)


@draws("permuted", GENERATOR)
def permuted(rng: Any, x: Any, *, axis: Any = None, out: Any = None) -> Any:
    x = np.asarray(x)
    if axis is None:
        require_c_order(x if out is None else out)
    places = np.arange(x.size).reshape(x.shape)
    moved = np.take(x, in_python(rng, "permuted", places, places, axis=axis))
    return stored(in_any_order(moved), out, "safe")
