"""The scalar operations, on tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ir import BOOL, constant, known
from ...ops import Formula
from .. import arithmetic, quantiles
from .moves import broadcast
from .text import Kind, Tensor, Writer

_COMPARISONS = {"less": "LT", "less_equal": "LE", "equal": "EQ", "not_equal": "NE"}
_NATIVE = {
    **{name: name for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum")},
    **{name: name for name in ("sqrt", "cbrt", "log", "tanh", "tan", "floor", "ceil", "power")},
    **{"negative": "negate", "absolute": "abs", "rint": "round_nearest_even", "arctan2": "atan2"},
    **{"exp": "exponential", "expm1": "exponential_minus_one", "log1p": "log_plus_one"},
    **{"sin": "sine", "cos": "cosine", "fmod": "remainder", "select": "select"},
    **{"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor", "invert": "not"},
    **{"quotient": "divide", "rest": "remainder", "shift_up": "shift_left"},
}


class Elements(Formula):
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
        return arithmetic.cast(self, dtype) or self._native("convert", dtype, [self])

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
        return Elements(self.w, self.w.op(op, tensors, Kind(dtype, shape), (), **attributes))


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


_ON_FLOATS: arithmetic.Rules = {
    **arithmetic.ON_FLOATS,
    "stop_gradient": lambda x: x,
    "trunc": lambda x: x.less(0).select(x.ceil(), x.floor()),
    "copysign": lambda x, y: y.signbit().select(-x.absolute(), x.absolute()),
    "erfinv": quantiles.erfinv,
    "ndtri": quantiles.ndtri,
}
_ON_INTEGERS: arithmetic.Rules = {
    **arithmetic.ON_INTEGERS,
    "negative": lambda x: 0 - x,
    "add_overflows": lambda x, y: ((x + y).bitwise_xor(x) & (x + y).bitwise_xor(y)).less(0),
    "subtract_overflows": lambda x, y: (x.bitwise_xor(y) & (x - y).bitwise_xor(x)).less(0),
    "multiply_overflows": _multiply_overflows,
}
