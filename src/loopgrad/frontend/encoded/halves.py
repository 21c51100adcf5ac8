"""Rounds to float16 with arithmetic alone, which every back end has."""

from __future__ import annotations

import math

import numpy as np

from ... import ops
from ...ir import FLOAT, FLOAT32, Atom, Builder, constant, known

_LIMITS = np.finfo(np.float16)
_STEP, _LEAST_NORMAL = float(_LIMITS.smallest_subnormal), float(_LIMITS.smallest_normal)
# Halfway from the greatest float16 to the next power of two.
_OVERFLOW = 65520.0


def rounded(b: Builder, atom: Atom) -> Atom:
    """The nearest float16, as a float32. Its slope is 1, as that of any cast between floats is."""
    if (value := known(atom)) is not None:
        with np.errstate(over="ignore"):
            return constant(np.float16(value.real), FLOAT32)
    dtype = FLOAT32 if np.can_cast(atom.type.dtype, FLOAT32) else FLOAT
    atom = ops.cast(b, atom, dtype)
    x = ops.Term(b, atom).stop_gradient()
    # Veltkamp's splitting. The product is exact, so it does not matter whether it is fused.
    spread = x * 2.0 ** (np.finfo(dtype).nmant - _LIMITS.nmant) + x
    nearest = (
        x.absolute()
        .less(_LEAST_NORMAL)
        .select((x * (1 / _STEP)).rint() * _STEP, spread - (spread - x))
    )
    nearest = x.absolute().less(_OVERFLOW).select(nearest, x * math.inf)
    return ops.cast(b, b.emit(ops.WITH_SLOPE, (nearest.atom, atom)), FLOAT32)
