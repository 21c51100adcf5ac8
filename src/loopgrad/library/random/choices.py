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
from ..compile_time import derivative_order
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


def _between(rng: Any, first: Any, last: Any, count: Any = None) -> Any:
    if is_legacy(rng):
        return first + in_c("interval", np.int64, state_of(rng), last - first, count=count)
    return in_c("bounded_uint64", np.int64, state_of(rng), first, last - first, 0, 0, count=count)


def _require_range(low: Any, high: Any, endpoint: Any) -> None:
    if low > high and endpoint:
        raise ValueError("low > high" if low else "high < 0")
    if low >= high and not endpoint:
        raise ValueError("low >= high" if low else "high <= 0")


def _integers(
    rng: Any, name: Any, low: Any, high: Any, size: Any, dtype: Any, *endpoint: Any
) -> Any:
    if high is None:
        low, high = 0, low
    like = drawn_like(size, dtype, low, high)
    if not isinstance(like, np.ndarray) and dtype is not int and dtype is not bool:
        like = np.dtype(dtype).type(0)
    is_plain = _is_int64(low) and _is_int64(high) and np.dtype(dtype) == np.int64
    if not (is_plain and is_direct(like)):
        return in_python(rng, name, like, low, high, size, dtype, *endpoint)
    if np.size(like):
        _require_range(low, high, any(endpoint))
    first, last = np.int64(low), np.int64(high) - (not any(endpoint))
    if not isinstance(like, np.ndarray):
        return type(like)(_between(rng, first, last))
    return _between(rng, first, last, like.size).reshape(like.shape)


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


def _chances(p: Any, count: Any) -> Any:
    precision = p.dtype if isinstance(p, np.ndarray) and p.dtype.kind == "f" else float
    p = np.asarray(p, float)
    if p.ndim != 1:
        raise ValueError("p must be 1-dimensional")
    if len(p) != count:
        raise ValueError("a and p must have same size")
    total = p.sum()
    if np.isnan(total):
        raise ValueError("Probabilities contain NaN")
    if np.any(p < 0):
        raise ValueError("Probabilities are not non-negative")
    if abs(total - 1) > np.sqrt(np.finfo(precision).eps):
        raise ValueError("Probabilities do not sum to 1")
    return p


def _shuffle_tail(rng: Any, x: Any, first: Any) -> None:
    """As `Generator.choice` does it, which is not as `shuffle` does."""
    for i in range(len(x) - 1, max(first, 1) - 1, -1):
        j = _between(rng, 0, i)
        x[i], x[j] = x[j], x[i]


def _by_floyd(rng: Any, count: Any, wanted: Any) -> Any:
    """Each draw is from one more position than the last, which it takes if its own is taken."""
    found, taken = np.empty(wanted, np.int64), np.full(2 * wanted + 1, -1)
    for i in range(wanted):
        newest = count - wanted + i
        for position in (_between(rng, 0, newest), np.int64(newest)):
            slot = position % len(taken)
            while taken[slot] >= 0 and taken[slot] != position:
                slot = slot + 1 if slot + 1 < len(taken) else np.int64(0)
            if taken[slot] < 0:
                taken[slot] = found[i] = position
                break
    return found


def _distinct(rng: Any, count: Any, wanted: Any, shuffle: Any) -> Any:
    if wanted > count:
        raise ValueError("Cannot take a larger sample than population when replace is False")
    if is_legacy(rng):
        return _order(rng, count)[:wanted].copy()
    is_much = count > 10_000 and wanted > count // (50 if shuffle else 20)
    found = np.arange(count) if is_much else _by_floyd(rng, count, wanted)
    if is_much or shuffle:
        _shuffle_tail(rng, found, len(found) - wanted)
    return found[len(found) - wanted :].copy()


def _positions(rng: Any, count: Any, size: Any, replace: Any, p: Any, shuffle: Any) -> Any:
    like = drawn_like(size, np.int64)
    if not (replace or (p is None and is_direct(np.asarray(like)))):
        options = {} if shuffle else {"shuffle": False}
        return in_python(rng, "choice", like, count, size, replace, p, **options)
    if count <= 0 and np.size(like):
        raise ValueError("a must be a positive integer unless no samples are taken")
    if p is not None:
        totals = np.cumsum(_chances(p, count))
        found = np.searchsorted(totals / totals[-1], rng.random(size), "right")
        return int(found) if size is None else np.asarray(found)
    if replace:
        return _integers(rng, "randint" if is_legacy(rng) else "integers", 0, count, size, int)
    found = _distinct(rng, count, np.size(like), shuffle)
    return int(found[0]) if size is None else found.reshape(np.shape(like))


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
    a = np.asarray(a)
    if (a.ndim == 0 and a.dtype.kind not in "iu") or (a.ndim > 1 and is_legacy(rng)):
        raise ValueError("a must be 1-dimensional or an integer")
    found = _positions(rng, a.shape[axis] if a.ndim else int(a), size, replace, p, shuffle)
    if a.ndim == 0:
        return found
    chosen = np.take(a, found, axis)
    return chosen if size is None else np.asarray(chosen)


def _swap_all(rng: Any, vector: Any) -> Any:
    partners = in_c("partners", np.int64, state_of(rng), count=len(vector))
    for i in range(len(vector) - 1, 0, -1):
        j = partners[i]
        vector[i], vector[j] = vector[j], vector[i]
    return vector


def _order(rng: Any, count: Any) -> Any:
    order = np.arange(count)
    return (
        _swap_all(rng, order) if is_direct(order) else in_python(rng, "permutation", order, count)
    )


@draws("permutation")
def permutation(rng: Any, x: Any, axis: Any = 0) -> Any:
    if isinstance(x, int | np.integer):
        return _order(rng, x)
    x = np.asarray(x)
    count = x.shape[one_axis(axis, x.ndim)]
    # A derivative of the swaps would cost more than that of one `take`.
    if x.ndim == 1 and x.dtype.kind in "biuf" and is_direct(x) and not derivative_order():
        return _swap_all(rng, x.copy())
    return in_any_order(np.take(x, _order(rng, count), axis))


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
