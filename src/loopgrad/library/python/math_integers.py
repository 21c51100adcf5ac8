"""`math`: divisors and counting."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import ops
from ...frontend.conversion import as_index
from ...frontend.registry import helper
from ...frontend.trace import Trace
from ...frontend.values import Value
from ...frontend.wide_ints import VAST, Exact, exact_of, value_of
from ...ir import INT_MAX
from ..arguments import integer
from ..kernels import unless_constant
from ..numpy.math.composite_ufuncs import magnitude


def _natural(n: Any) -> Any:
    if integer(n) < 0:
        raise ValueError("the argument must be a non-negative integer")
    return integer(n)


@unless_constant(math.gcd)
def gcd(*integers: Any) -> Any:
    divisor = np.uint64(0)
    for n in integers:
        divisor = np.gcd(divisor, magnitude(np.int64(integer(n))))
    return int(divisor)


@unless_constant(math.lcm)
def lcm(*integers: Any) -> Any:
    multiple = 1
    for n in integers:
        multiple = multiple // max(math.gcd(multiple, n), 1) * abs(integer(n))
    return multiple


@unless_constant(math.isqrt)
def isqrt(n: Any, /) -> Any:
    # Rounding can make the float's root too large, by one at most.
    root = int(math.sqrt(_natural(n)))
    return root - (root * root > integer(n))


@helper
def _counted(cx: Trace, function: Value, count: Value, *operands: Value) -> Value:
    """`function` of the operands, which is `count` unless that is negative."""
    size = ops.Term(cx.b, as_index(cx, count))
    parts = [exact_of(cx, x) for x in operands]
    exact = Exact(as_index(cx, count), size.like(0).less_equal(size), VAST, function, parts)
    return value_of(cx, exact)


def _times(count: Any, factor: Any) -> Any:
    """Or -1, if that is too large."""
    return count * factor if count <= INT_MAX // factor else -1


@unless_constant(math.perm)
def perm(n: Any, k: Any = None, /) -> Any:
    n, k = _natural(n), _natural(n if k is None else k)
    count = int(k <= n)
    for i in range(k * count):
        if (count := _times(count, n - i)) < 0:
            break
    return _counted(math.perm, count, n, k)


@unless_constant(math.factorial)
def factorial(n: Any, /) -> Any:
    return math.perm(n)


@unless_constant(math.comb)
def comb(n: Any, k: Any, /) -> Any:
    n, k = _natural(n), _natural(k)
    count = int(k <= n)
    for i in range(min(k, n - k)):
        # Divided first, so that nothing overflows unless the result does.
        shared = math.gcd(count, i + 1)
        if (count := _times(count // shared, (n - i) // ((i + 1) // shared))) < 0:
            break
    return _counted(math.comb, count, n, k)
