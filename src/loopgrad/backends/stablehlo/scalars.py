"""The scalar operations, on tensors."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from ...ir import BOOL, constant, known
from ..math import arithmetic
from . import formulas, special
from .barriers import guarded, may_be, uniform
from .moves import broadcast
from .text import Kind, Tensor, Writer

_COMPARISONS = {"less": "LT", "less_equal": "LE", "equal": "EQ", "not_equal": "NE"}
_NATIVE = {
    **{name: name for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum")},
    **{name: name for name in ("sqrt", "log", "tan", "floor", "ceil")},
    **{"negative": "negate", "absolute": "abs", "rint": "round_nearest_even"},
    # Formulas reach XLA's own versions by these names.
    **{"own_exp": "exponential", "own_arctan2": "atan2", "own_power": "power", "own_cbrt": "cbrt"},
    **{"sin": "sine", "cos": "cosine", "fmod": "remainder", "select": "select"},
    **{"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor", "invert": "not"},
    **{"quotient": "divide", "rest": "remainder", "shift_up": "shift_left"},
}


class Elements(arithmetic.Number):
    """A tensor with arithmetic syntax. Operands have one shape, or are scalars."""

    __slots__ = ("tensor", "w")

    def __init__(self, w: Writer, tensor: Tensor) -> None:
        self.w, self.tensor = w, tensor

    @property
    def dtype(self) -> np.dtype:
        return self.tensor.dtype

    def like(self, value: Any) -> Elements:
        return Elements(self.w, self.w.constant(known(constant(value, self.dtype))))

    def cast(self, dtype: np.dtype) -> Elements:
        if dtype == self.dtype:
            return self
        if self.dtype == BOOL and dtype.kind == "f":  # XLA would make `nan * False` zero.
            return self.select(*(Elements(self.w, self.w.constant(k, dtype)) for k in (1, 0)))
        if "c" in (self.dtype.kind, dtype.kind):
            return self._native("convert", dtype, [self])
        if simpler := arithmetic.cast(self, dtype):
            return simpler
        converted = self._native("convert", dtype, [self])
        if self.dtype.kind == "f" and dtype.kind == "i":
            # XLA saturates. NumPy, on x86, gives the lowest integer for all that is out of range.
            lowest = np.iinfo(dtype).min
            return self.less(-float(lowest)).select(converted, lowest)
        return converted

    def bits_as(self, dtype: np.dtype) -> Elements:
        return self._native("bitcast_convert", dtype, [self])

    def apply(self, name: str, *operands: Any) -> Elements:
        last = next(x for x in reversed(operands) if isinstance(x, Elements))
        given = [x if isinstance(x, Elements) else last.like(x) for x in operands]
        dtype = last.dtype
        if rule := (_ON_FLOATS if dtype.kind == "f" else _ON_INTEGERS).get(name):
            return rule(*given)
        if name in _COMPARISONS:
            direction = f"#stablehlo<comparison_direction {_COMPARISONS[name]}>"
            return self._native("compare", BOOL, given, comparison_direction=direction)
        if name == "shift_down":
            how = "arithmetic" if dtype.kind == "i" else "logical"
            return self._native(f"shift_right_{how}", dtype, given)
        if name == "complex":
            return self._native(name, np.result_type(dtype, np.complex64), given)
        if name in ("real", "imag"):
            return self._native(name, np.finfo(dtype).dtype, given)
        return self._native(_NATIVE[name], dtype, given)

    def _native(
        self, op: str, dtype: np.dtype, operands: list[Elements], **attributes: str
    ) -> Elements:
        shape = max((x.tensor.shape for x in operands), key=len)
        tensors = [broadcast(self.w, x.tensor, shape, range(len(x.tensor.shape))) for x in operands]
        tensors = guarded(self.w, op, tensors)
        return Elements(self.w, self.w.op(op, tensors, Kind(dtype, shape), **attributes))


def apply(w: Writer, name: str, *operands: Any) -> Tensor:
    """A scalar operation of tensors. Python numbers take the dtype of the last tensor."""
    given = [Elements(w, x) if isinstance(x, Tensor) else x for x in operands]
    return next(x for x in given if isinstance(x, Elements)).apply(name, *given).tensor


def cast(w: Writer, x: Tensor, dtype: np.dtype) -> Tensor:
    return Elements(w, x).cast(dtype).tensor


def _multiply_overflows(x: Elements, y: Elements) -> Elements:
    lowest = np.iinfo(x.dtype).min
    is_undone = x.apply("quotient", x * y, x.equal(0).select(1, x)).equal(y)
    return (x.not_equal(0) & ~is_undone) | (x.equal(-1) & y.equal(lowest))


def _integer_power(x: Elements, y: Elements) -> Elements:
    """By squaring. XLA's own ignores the high bits of the exponent."""
    exponent, result = uniform(y.tensor), y * 0 + 1
    for bit in range(8 * y.dtype.itemsize if exponent is None else int(exponent).bit_length()):
        result, x = (y.right_shift(bit) & 1).equal(0).select(result, result * x), x * x
    return x * 0 + result


def _shift(name: str, direction: str, x: Elements, y: Elements) -> Elements:
    count = uniform(y.tensor)
    if count is not None and 0 <= count < 8 * x.dtype.itemsize:
        return x.apply(direction, x, y)
    return arithmetic.ON_INTEGERS[name](x, y)


def _divide(x: Elements, y: Elements) -> Elements:
    """A power of two has an exact reciprocal, and a product with it needs no barrier."""
    divisor = uniform(y.tensor)
    fraction, exponent = (0, 0) if divisor is None else math.frexp(divisor)
    if abs(fraction) == 0.5 and abs(exponent) < 100 and len(x.tensor.shape) >= len(y.tensor.shape):
        return x * math.ldexp(1 / fraction, -exponent)
    return x.apply("quotient", x, y)


def _arctan2(y: Elements, x: Elements) -> Elements:
    """Where `x` is the constant 1, XLA has a routine that errs by over 5 ulp."""
    if may_be(x.tensor, 1):
        y, x = x.equal(1).select(y + y, y), x.equal(1).select(2, x)
    return y.apply("own_arctan2", _flushed(y), _flushed(x))


def _cbrt(x: Elements) -> Elements:
    """In a loop that is one kernel, XLA takes a power of a rounded third. Newton mends that."""
    root = x.apply("own_cbrt", _flushed(x))
    excess = (root - x / (root * root)) * (1 / 3)
    return excess.equal(excess).select(root - excess, root)


def _flushed(x: Elements) -> Elements:
    """XLA has the processor read subnormals as zero, and then the C library mistakes them."""
    return x.absolute().less(np.finfo(x.dtype).tiny).select(x * 0, x)


_ON_FLOATS: arithmetic.Rules = {
    **arithmetic.ON_FLOATS,
    **formulas.RULES,
    **special.RULES,
    "stop_gradient": lambda x: x,
    "trunc": lambda x: x.less(0).select(x.ceil(), x.floor()),
    "copysign": lambda x, y: y.signbit().select(-x.absolute(), x.absolute()),
    "divide": _divide,
    "arctan2": _arctan2,
    "power": lambda x, y: x.apply("own_power", _flushed(x), y),
    "cbrt": _cbrt,
    "multiply_add": lambda x, y, z: x * y + z,
}
_ON_INTEGERS: arithmetic.Rules = {
    **arithmetic.ON_INTEGERS,
    "negative": lambda x: 0 - x,
    "power": _integer_power,
    "left_shift": partial(_shift, "left_shift", "shift_up"),
    "right_shift": partial(_shift, "right_shift", "shift_down"),
    "add_overflows": lambda x, y: ((x + y).bitwise_xor(x) & (x + y).bitwise_xor(y)).less(0),
    "subtract_overflows": lambda x, y: (x.bitwise_xor(y) & (x - y).bitwise_xor(x)).less(0),
    "multiply_overflows": _multiply_overflows,
}
