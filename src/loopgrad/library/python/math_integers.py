"""`math`: divisors and counting."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..arguments import integer
from ..kernels import unless_constant
from ..numerics.composite_ufuncs import magnitude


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


@unless_constant(math.perm)
def perm(n: Any, k: Any = None, /) -> Any:
    n, k = _natural(n), _natural(n if k is None else k)
    count = int(k <= n)
    for i in range(k * count):
        count *= n - i
    return count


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
        count = count // shared * ((n - i) // ((i + 1) // shared))
    return count
