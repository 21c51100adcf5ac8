"""`bisect`."""

from __future__ import annotations

import bisect
from typing import Any

from ...frontend.registry import written_in_numpy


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
