"""`heapq`. Its public functions are C, but it keeps the Python of the steps that they take."""

from __future__ import annotations

import heapq
from heapq import _siftdown, _siftup  # type: ignore[attr-defined]
from typing import Any

from ...frontend.registry import from_source, written_in_numpy

from_source(_siftdown, _siftup)


@written_in_numpy(heapq.heappush)
def heappush(heap: Any, item: Any, /) -> None:
    heap.append(item)
    _siftdown(heap, 0, len(heap) - 1)


@written_in_numpy(heapq.heappop)
def heappop(heap: Any, /) -> Any:
    least, last = heap[0], heap.pop()
    if heap:
        heap[0] = last
        _siftup(heap, 0)
    return least


@written_in_numpy(heapq.heapify)
def heapify(heap: Any, /) -> None:
    for top in reversed(range(len(heap) // 2)):
        _siftup(heap, top)
