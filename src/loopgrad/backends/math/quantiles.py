"""The inverses of the normal distribution and of the error function, which the C library lacks.

The rational approximations are from Wichura, "Algorithm AS 241", Applied Statistics 37 (1988).
"""

from __future__ import annotations

import math

from ...ir import FLOAT
from .arithmetic import Number
from .elementary import polynomial

# Each is a numerator and a denominator, from the constant term up.
_CENTRE = (
    (
        *(3.3871328727963665, 133.14166789178438, 1971.5909503065513, 13731.69376550946),
        *(45921.95393154987, 67265.7709270087, 33430.57558358813, 2509.0809287301227),
    ),
    (
        *(1.0, 42.31333070160091, 687.1870074920579, 5394.196021424751),
        *(21213.794301586597, 39307.89580009271, 28729.085735721943, 5226.495278852854),
    ),
)
_TAIL = (
    (
        *(1.4234371107496835, 4.630337846156546, 5.769497221460691, 3.6478483247632045),
        *(1.2704582524523684, 0.2417807251774506, 0.022723844989269184, 0.0007745450142783414),
    ),
    (
        *(1.0, 2.053191626637759, 1.6763848301838038, 0.6897673349851),
        *(0.14810397642748008, 0.015198666563616457, 0.0005475938084995345, 1.0507500716444169e-09),
    ),
)
_FAR_TAIL = (
    (
        *(6.657904643501103, 5.463784911164114, 1.7848265399172913, 0.29656057182850487),
        *(
            0.026532189526576124,
            0.0012426609473880784,
            2.7115555687434876e-05,
            2.0103343992922881e-07,
        ),
    ),
    (
        *(1.0, 0.599832206555888, 0.1369298809227358, 0.014875361290850615),
        *(
            0.0007868691311456133,
            1.8463183175100548e-05,
            1.421511758316446e-07,
            2.0442631033899397e-15,
        ),
    ),
)


def _quantile(offset: Number, tail: Number) -> Number:
    """At the probability `offset` from a half, which is `tail` from the nearer of 0 and 1."""
    depth = (-tail.log()).sqrt()
    is_inner, is_near = offset.absolute().less_equal(0.425), depth.less_equal(5)
    square = (-offset).multiply_add(offset, 0.180625)
    above, below = (
        is_inner.select(
            polynomial(square, inner),
            is_near.select(polynomial(depth - 1.6, near), polynomial(depth - 5, far)),
        )
        for inner, near, far in zip(_CENTRE, _TAIL, _FAR_TAIL, strict=True)
    )
    size = tail.equal(0).select(math.inf, above / below)
    return size * is_inner.select(offset, offset.like(1).copysign(offset))


def ndtri(x: Number) -> Number:
    p = x.cast(FLOAT)
    return _quantile(p - 0.5, p.first_minimum(1 - p)).cast(x.dtype)


def erfinv(x: Number) -> Number:
    half = 0.5 * x.cast(FLOAT)
    return (_quantile(half, 0.5 - half.absolute()) * math.sqrt(0.5)).cast(x.dtype)
