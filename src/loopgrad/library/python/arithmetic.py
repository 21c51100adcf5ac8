"""`round`, `pow`, the `operator` module, and the methods of Python's numbers."""

from __future__ import annotations

import ast
import operator
from typing import Any

import numpy as np

from ...frontend import operators
from ...frontend.conversion import checked_integer
from ...frontend.registry import helper, intrinsic, written_in_numpy
from ...frontend.trace import Trace
from ...frontend.ufuncs import compute
from ...frontend.values import Value, scalar
from ..arguments import integer, method, vendor
from ..kernels import operation, unless_constant
from ..numpy.math.composite_ufuncs import magnitude
from .builtins.numbers import only_number

# Up to this one, the powers of ten are floats.
_EXACT_DECIMALS = 22


@helper
def _nearest_integer(cx: Trace, x: Value) -> Value:
    atom = only_number(cx, x)
    whole = compute(cx, "rint", atom) if atom.type.dtype.kind == "f" else atom
    return scalar(checked_integer(cx, whole), True)


@unless_constant(round)
def round_(number: Any, ndigits: Any = None) -> Any:
    if not isinstance(number, int | float | np.integer | np.floating):
        if not hasattr(number, "__round__"):
            raise TypeError("this type doesn't define __round__ method")
        return number.__round__() if ndigits is None else number.__round__(ndigits)
    if ndigits is None:
        return _nearest_integer(number)
    if isinstance(number, np.generic):
        return np.round(number, ndigits)
    if isinstance(number, float):
        return _round_float(operation("stop_gradient", number), integer(ndigits))
    unit = 10 ** max(-integer(ndigits), 0)
    count, rest = divmod(number, unit)
    return (count + (rest > unit - rest or (rest == unit - rest and count % 2 == 1))) * unit


def _round_float(x: Any, decimals: Any) -> Any:
    """Python rounds the exact value, which the rounded product with a power of ten is not."""
    if not 0 <= decimals <= _EXACT_DECIMALS:
        return vendor(_round_on_host, 0.0, x, decimals)
    scale = 10.0**decimals
    scaled = x * scale
    whole = np.rint(scaled)
    if abs(scaled - whole) == 0.5:
        (a, b), (c, d) = _halves(x), _halves(scale)
        error = a * c - scaled + a * d + b * c + b * d
        whole = np.copysign(np.rint(scaled + 0.5 * np.sign(error)), x)
    return float(whole / scale) if abs(scaled) < 2.0**53 else x


def _round_on_host(x: float, decimals: int) -> float:
    return round(float(x), int(decimals))


def _halves(x: Any) -> Any:
    """Dekker's split into two short floats, whose products are exact."""
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


@unless_constant(pow)
def pow_(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return base**exp
    if not (isinstance(base, int) and isinstance(exp, int) and isinstance(mod, int)):
        raise TypeError("pow() 3rd argument not allowed unless all arguments are integers")
    if mod == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    size = abs(mod)
    factor, power, exp = _inverse(base, size) if exp < 0 else base % size, 1 % size, abs(exp)
    while exp:
        if exp & 1:
            power = _modular_product(power, factor, size)
        factor, exp = _modular_product(factor, factor, size), exp >> 1
    return power % mod


def _modular_product(x: Any, y: Any, modulus: Any) -> Any:
    if modulus <= 2**31:
        return x * y % modulus
    product = 0
    while y:  # by doubling, so that nothing passes 64 bits
        if y & 1:
            product = (product - modulus + x) % modulus
        x, y = (x - modulus + x) % modulus, y >> 1
    return product


def _inverse(x: Any, modulus: Any) -> Any:
    """By the extended algorithm of Euclid."""
    rest, next_rest, weight, next_weight = modulus, x % modulus, 0, 1
    while next_rest:
        weight, next_weight = next_weight, weight - rest // next_rest * next_weight
        rest, next_rest = next_rest, rest % next_rest
    if rest != 1:
        raise ValueError("base is not invertible for the given modulus")
    return weight % modulus


@unless_constant(int.bit_length, (int, "bit_length"), (bool, "bit_length"))
def bit_length(n: Any, /) -> Any:
    bits = magnitude(np.int64(n))
    for shift in (1, 2, 4, 8, 16, 32):
        bits |= bits >> shift
    return int(np.bitwise_count(bits))


@unless_constant(int.bit_count, (int, "bit_count"), (bool, "bit_count"))
def bit_count(n: Any, /) -> Any:
    return int(np.bitwise_count(np.int64(n)))


@written_in_numpy((float, "is_integer"), (int, "is_integer"), method("is_integer"))
def is_integer(x: Any, /) -> Any:
    return bool(np.isfinite(x) & (np.floor(x) == x))


def _operator(kind: type[ast.AST], name: str, count: int) -> None:
    @intrinsic(getattr(operator, name))
    def run(cx: Trace, *operands: Value) -> Value:
        if len(operands) != count:
            cx.fail(TypeError, f"{name} expected {count} arguments, got {len(operands)}")
        return operators.operate(cx, kind, *operands)

    if in_place := getattr(operator, "i" + name.rstrip("_"), None):

        @intrinsic(in_place)
        def run_in_place(cx: Trace, a: Value, b: Value, /) -> Value:
            return operators.operate_in_place(cx, kind, a, b)


for _kind, (_function, _ufunc) in operators.OPERATORS.items():
    _operator(_kind, _function.__name__, _ufunc.nin)


@written_in_numpy(operator.not_)
def not_(a: Any, /) -> Any:
    return not a


@written_in_numpy(operator.truth)
def truth(a: Any, /) -> Any:
    return bool(a)


@written_in_numpy(operator.index)
def index(a: Any, /) -> Any:
    return integer(a)
