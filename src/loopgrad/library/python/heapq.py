"""`heapq` and `bisect`."""

from __future__ import annotations

import bisect
import heapq
from typing import Any

from ...frontend.registry import written_in_numpy


def _rise(heap: Any, place: Any, top: Any) -> None:
    item = heap[place]
    while place > top and item < heap[(place - 1) // 2]:
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place] = item


def _sink(heap: Any, top: Any) -> None:
    """To a leaf and back up, which leaves the list as `heapq` leaves it."""
    item, place = heap[top], top
    while (child := 2 * place + 1) < len(heap):
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[place], place = heap[child], child
    heap[place] = item
    _rise(heap, place, top)


@written_in_numpy(heapq.heappush)
def heappush(heap: Any, item: Any, /) -> None:
    heap.append(item)
    _rise(heap, len(heap) - 1, 0)


@written_in_numpy(heapq.heappop)
def heappop(heap: Any, /) -> Any:
    least, last = heap[0], heap.pop()
    if heap:
        heap[0] = last
        _sink(heap, 0)
    return least


@written_in_numpy(heapq.heapify)
def heapify(heap: Any, /) -> None:
    for top in reversed(range(len(heap) // 2)):
        _sink(heap, top)


def _bisect(a: Any, x: Any, lo: Any, hi: Any, is_right: bool) -> Any:
    if lo < 0:
        raise ValueError("lo must be non-negative")
    hi = len(a) if hi is None else hi
    while lo < hi:
        middle = (lo + hi) // 2
        if not x < a[middle] if is_right else a[middle] < x:
            lo = middle + 1
        else:
            hi = middle
    return lo


@written_in_numpy(bisect.bisect_left)
def bisect_left(a: Any, x: Any, lo: Any = 0, hi: Any = None) -> Any:
    return _bisect(a, x, lo, hi, False)


@written_in_numpy(bisect.bisect_right)
def bisect_right(a: Any, x: Any, lo: Any = 0, hi: Any = None) -> Any:
    return _bisect(a, x, lo, hi, True)


@written_in_numpy(bisect.insort_right)
def insort_right(a: Any, x: Any) -> None:
    a.insert(_bisect(a, x, 0, None, True), x)
