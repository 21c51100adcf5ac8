"""NumPy's scalar operations in terms of those that machines have, with no undefined case."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from ...ir import BOOL, INT
from ...ops import Formula


class Number(Formula):
    """A back end's scalar or vector, which has the machine's own operations too.

    Those are "quotient" and "rest", which truncate, and "shift_up" and "shift_down", for counts
    below the width.
    """

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def dtype(self) -> np.dtype: ...
        def like(self, value: Any) -> Self: ...
        def cast(self, dtype: np.dtype) -> Self: ...
        def bits_as(self, dtype: np.dtype) -> Self: ...


N = TypeVar("N", bound=Number)
Rules = dict[str, Callable[..., Any]]


def _scale(x: Number, y: Number) -> Number:
    return (x.equal(0) | y.equal(0)).select(x.like(0), x * y)


def _sign(x: Number) -> Number:
    if x.dtype.kind == "u":
        return x.not_equal(0).cast(x.dtype)
    return x.like(0).less(x).select(x.like(1), x.less(0).select(x.like(-1), x.absolute()))


def float_divmod(x: N, y: N) -> tuple[N, N]:
    """As Python rounds them, but without raising."""
    rest = x.fmod(y)
    is_off = rest.not_equal(0) & y.less(0).bitwise_xor(rest.less(0))
    quotient = (x - rest) / y - is_off.cast(x.dtype)
    floor = quotient.floor()
    floor = floor + x.like(0.5).less(quotient - floor).cast(x.dtype)
    floor = y.equal(0).select(x / y, quotient.equal(0).select(x.like(0).copysign(x / y), floor))
    return floor, is_off.select(rest + y, rest).copysign(y)


def _nextafter(x: Number, y: Number) -> Number:
    word = x.bits_as(np.dtype(f"u{x.dtype.itemsize}"))
    moved = x.less(y).bitwise_xor(x.signbit()).select(word + 1, word - 1).bits_as(x.dtype)
    moved = x.equal(0).select(x.like(np.finfo(x.dtype).smallest_subnormal).copysign(y), moved)
    return (x.less(y) | y.less(x)).select(moved, x.equal(x).select(y, x))


def _truncated_divmod(x: N, y: N) -> tuple[N, N]:
    """Division by 0 gives 0, and the lowest integer over -1 wraps. Both would trap."""
    flips = y.equal(-1) if y.dtype.kind == "i" else y.not_equal(y)
    safe = (y.equal(0) | flips).select(y.like(1), y)
    quotient = y.equal(0).select(x.like(0), flips.select(-x, x.apply("quotient", x, safe)))
    return quotient, x.apply("rest", x, safe)


def integer_divmod(x: N, y: N) -> tuple[N, N]:
    quotient, rest = _truncated_divmod(x, y)
    is_off = rest.not_equal(0) & y.less(0).bitwise_xor(rest.less(0))
    return quotient - is_off.cast(x.dtype), is_off.select(rest + y, rest)


def _shift(x: Number, y: Number, direction: str) -> Number:
    """A count of the width or more, or a negative one, shifts everything out."""
    width = 8 * x.dtype.itemsize
    in_range = y.cast(np.dtype(f"u{x.dtype.itemsize}")).less(width)
    shifted = x.apply(direction, x, y & (width - 1))
    keeps_sign = direction == "shift_down" and x.dtype.kind == "i"
    return in_range.select(shifted, x.apply(direction, x, width - 1) if keeps_sign else x.like(0))


def cast(x: N, dtype: np.dtype) -> N | None:
    """In simpler steps, or None if the machine's own conversion will do."""
    if dtype == BOOL:
        return x.not_equal(0)
    if x.dtype.kind != "f" or dtype.kind == "f" or dtype in (INT, np.int32):
        return None
    # As C compilers do it, so that values out of range wrap as they do under NumPy.
    if dtype != np.uint64:
        return x.cast(INT if dtype == np.uint32 else np.dtype(np.int32)).cast(dtype)
    high = (x - 2.0**63).cast(INT).cast(dtype).bitwise_xor(2**63)
    return x.less(2.0**63).select(x.cast(INT).cast(dtype), high)


ON_FLOATS: Rules = {
    "scale": _scale,
    "sign": _sign,
    "nextafter": _nextafter,
    "signbit": lambda x: x.bits_as(np.dtype(f"i{x.dtype.itemsize}")).less(0),
    # XLA's own lose a NaN when a library takes over a large reduction.
    "maximum": lambda x, y: x.not_equal(x).select(x, y.less(x).select(x, y)),
    "minimum": lambda x, y: x.not_equal(x).select(x, x.less(y).select(x, y)),
    "first_maximum": lambda x, y: x.less(y).select(y, x),
    "first_minimum": lambda x, y: y.less(x).select(y, x),
    "floor_divide": lambda x, y: float_divmod(x, y)[0],
    "remainder": lambda x, y: float_divmod(x, y)[1],
}
ON_INTEGERS: Rules = {
    "stop_gradient": lambda x: x,
    "absolute": lambda x: x.less(0).select(-x, x),
    "sign": _sign,
    "floor_divide": lambda x, y: integer_divmod(x, y)[0],
    "remainder": lambda x, y: integer_divmod(x, y)[1],
    "fmod": lambda x, y: _truncated_divmod(x, y)[1],
    "left_shift": lambda x, y: _shift(x, y, "shift_up"),
    "right_shift": lambda x, y: _shift(x, y, "shift_down"),
}
