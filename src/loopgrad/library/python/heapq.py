"""`heapq`. Its own `_siftup` and `_siftdown` compile too, but sort floats about 5% slower."""

from __future__ import annotations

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


@written_in_numpy(heapq.heapreplace)
def heapreplace(heap: Any, item: Any, /) -> Any:
    least, heap[0] = heap[0], item
    _sink(heap, 0)
    return least


@written_in_numpy(heapq.heappushpop)
def heappushpop(heap: Any, item: Any, /) -> Any:
    return heapreplace(heap, item) if heap and heap[0] < item else item


@written_in_numpy(heapq.nsmallest)
def nsmallest(n: Any, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[: max(n, 0)]


@written_in_numpy(heapq.nlargest)
def nlargest(n: Any, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]
