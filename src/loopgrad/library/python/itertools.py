"""`itertools`, and the iterators of NumPy's that are made with it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...frontend.arrays.conversion import as_index
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value
from ..compile_time import refuse


def _reusable(iterable: Any) -> Any:
    return iterable if isinstance(iterable, range | tuple) else list(iterable)


@helper
def _count(cx: Trace, value: Value) -> int:
    count = cx.constant(as_index(cx, value), "The length of the tuples that `itertools` makes")
    return count if count >= 0 else cx.fail(ValueError, "the count must be non-negative")


def _tuples(count: int, following: Any, is_distinct: bool = False) -> Iterator[Any]:
    """Each tuple of `count` items. `following(start)` gives those that may come after `start`."""
    if count == 0:
        yield ()
        return
    for start in _tuples(count - 1, following, is_distinct):
        for last in following(start):
            if not (is_distinct and last in start):
                yield (*start, last)


@written_in_numpy(itertools.product)
def product(*iterables: Any, repeat: Any = 1) -> Any:
    pools = tuple([_reusable(iterable) for iterable in iterables]) * _count(repeat)
    return _tuples(len(pools), lambda start: pools[len(start)])


def _picked(pool: Any, choices: Any) -> Iterator[Any]:
    for places in choices:
        yield tuple([pool[place] for place in places])


def _rising(pool: Any, r: Any, gap: int) -> Any:
    """Each choice of `r` items, in which each is at least `gap` places past the one before."""
    n = len(pool)
    return _picked(pool, _tuples(r, lambda start: range(start[-1] + gap if start else 0, n)))


@written_in_numpy(itertools.combinations)
def combinations(iterable: Any, r: Any) -> Any:
    return _rising(_reusable(iterable), _count(r), 1)


@written_in_numpy(itertools.combinations_with_replacement)
def combinations_with_replacement(iterable: Any, r: Any) -> Any:
    return _rising(_reusable(iterable), _count(r), 0)


@written_in_numpy(itertools.permutations)
def permutations(iterable: Any, r: Any = None) -> Any:
    places = range(len(pool := _reusable(iterable)))
    return _picked(pool, _tuples(_count(len(pool) if r is None else r), lambda _: places, True))


@written_in_numpy(itertools.chain)
def chain(*iterables: Any) -> Any:
    return from_iterable(itertools.chain, iterables)


@written_in_numpy((itertools.chain, "from_iterable"))
def from_iterable(_: Any, iterables: Any, /) -> Iterator[Any]:
    for iterable in iterables:
        yield from iterable


@written_in_numpy(itertools.count)
def count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        yield start
        start = start + step


@written_in_numpy(itertools.repeat)
def repeat(object: Any, times: Any = None) -> Any:
    return map(lambda _: object, range(2**62 if times is None else times))


@written_in_numpy(itertools.islice)
def islice(iterable: Any, *ends: Any) -> Iterator[Any]:
    start, stop, step = (0, ends[0], 1) if len(ends) == 1 else (*ends, 1)[:3]
    start, step = start or 0, 1 if step is None else step
    if start < 0 or step < 1 or (stop is not None and stop < 0):
        raise ValueError(
            "the bounds of islice() must not be negative, and its step must be positive"
        )
    # What comes before the start is always used up.
    stop = stop if stop is None else max(start, stop)
    if stop is None or stop > 0:
        for position, item in enumerate(iterable):
            if position >= start and (position - start) % step == 0:
                yield item
            if stop is not None and position + 1 >= stop:
                return


@written_in_numpy(itertools.takewhile)
def takewhile(predicate: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if not predicate(item):
            return
        yield item


@written_in_numpy(itertools.dropwhile)
def dropwhile(predicate: Any, iterable: Any, /) -> Iterator[Any]:
    is_dropping = True
    for item in iterable:
        is_dropping = is_dropping and bool(predicate(item))
        if not is_dropping:
            yield item


@written_in_numpy(itertools.filterfalse)
def filterfalse(predicate: Any, iterable: Any, /) -> Any:
    return filter(lambda item: not (item if predicate is None else predicate(item)), iterable)


@written_in_numpy(itertools.compress)
def compress(data: Any, selectors: Any) -> Any:
    return (item for item, is_kept in zip(data, selectors, strict=False) if is_kept)


@written_in_numpy(itertools.cycle)
def cycle(iterable: Any, /) -> Any:
    pool = _stored(iterable)
    return map(lambda i: pool[i % len(pool)], range(2**62 if len(pool) else 0))


@written_in_numpy(itertools.tee)
def tee(iterable: Any, n: Any = 2, /) -> Any:
    pool = _stored(iterable)
    return tuple([iter(pool) for _ in tuple(range(_count(n)))])


@written_in_numpy(itertools.zip_longest)
def zip_longest(*iterables: Any, fillvalue: Any = None) -> Any:
    pools = tuple([_stored(iterable) for iterable in iterables])
    longest = max([0, *[len(pool) for pool in pools]])
    return map(lambda i: tuple([x[i] if i < len(x) else fillvalue for x in pools]), range(longest))


def _stored(iterable: Any) -> Any:
    """For what takes items only as they are asked for, so that a generator cannot be run ahead."""
    if not isinstance(iterable, np.ndarray | list | tuple | range | str):
        refuse("This function of `itertools` needs a sequence.", "Give it a list.")
    return iterable


@written_in_numpy(itertools.starmap)
def starmap(function: Any, iterable: Any, /) -> Any:
    return map(lambda row: function(*row), iterable)


@written_in_numpy(itertools.pairwise)
def pairwise(iterable: Any, /) -> Iterator[Any]:
    previous = None
    for item in iterable:
        if previous is not None:
            yield previous[0], item
        previous = (item,)


@written_in_numpy(itertools.accumulate)
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    state = None if initial is None else (initial,)
    if initial is not None:
        yield initial
    for item in iterable:
        total = item if state is None else state[0] + item if func is None else func(state[0], item)
        state = (total,)
        yield total


@written_in_numpy(np.ndindex)
def ndindex(*shape: Any) -> Any:
    lengths = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    return product(*[range(length) for length in lengths])


@written_in_numpy(np.ndenumerate)
def ndenumerate(arr: Any) -> Iterator[Any]:
    arr = np.asarray(arr)
    for index in np.ndindex(arr.shape):
        yield index, arr[index]
