"""Runs a routine for one matrix on a stack, and keeps non-finite matrices away from it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...api.vmap import vmap
from .basics import hermitian


def each_matrix(routine: Any, *stacks: Any) -> Any:
    """The routine's tuple of results, each with the stacks' leading axes."""
    leading = stacks[0].shape[:-2]
    if not leading:
        return routine(*stacks)
    results = vmap(routine)(*[x.reshape((math.prod(x.shape[:-2]), *x.shape[-2:])) for x in stacks])
    return tuple([x.reshape((*leading, *x.shape[1:])) for x in results])


def is_finite(a: Any) -> Any:
    """For each matrix. Zero times anything else is NaN, and a sum runs at the speed of memory."""
    return np.sum(a * 0, (-2, -1)) == 0


def each_finite(routine: Any, stack: Any, is_hermitian: bool = False) -> Any:
    """As `each_matrix`, with NaN for the results of a matrix that is not finite.

    If `is_hermitian`, only the lower triangles are read.
    """

    def guarded(a: Any) -> Any:
        a = hermitian(a) if is_hermitian else a
        is_good = is_finite(a)
        results = routine(np.where(is_good, a, 0))
        return tuple([np.where(is_good, x, np.nan) for x in results])

    return each_matrix(guarded, stack)
