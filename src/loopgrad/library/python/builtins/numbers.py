"""Python's built-ins for numbers."""

from __future__ import annotations

import ast
import math
import sys
from typing import Any

import numpy as np

from ....frontend import host
from ....frontend.arrays.conversion import as_atom, checked_integer, converted, dtype_of
from ....frontend.arrays.wide_ints import UINT
from ....frontend.kinds.strings import answer
from ....frontend.objects.classes import on_host
from ....frontend.operators import operators
from ....frontend.operators.ufuncs import compute
from ....frontend.registry import helper, intrinsic, is_users, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import (
    Array,
    External,
    Message,
    Opaque,
    Scalar,
    Staged,
    Text,
    Value,
    is_number,
    is_object,
    is_static,
    kind_of,
    scalar,
)
from ....ir import FLOAT, INT, Atom
from ...arguments import integer, method
from ...compile_time import vendor
from ...elementwise import operation, unless_constant
from ...numpy.math.composite_ufuncs import magnitude

# Whether the built-in `sum` of Python's floats makes up for its rounding errors.
COMPENSATES = sys.version_info >= (3, 12)
# Up to this one, the powers of ten are floats.
_EXACT_DECIMALS = 22


def only_number(cx: Trace, x: Value, special: str = "__float__", dtype: Any = None) -> Atom:
    """`special` is the method that Python would ask an object for."""
    x = converted(cx, x, special)
    kind = kind_of(x)
    is_foreign = isinstance(x, Staged) and not isinstance(x, Scalar | Array)
    if is_foreign and (kind is str or hasattr(kind, "__index__") or hasattr(kind, "__float__")):
        cx.refuse(f"Making a number of this {kind.__name__} is not supported.", "Do it outside.")
    if not (is_number(x) or (isinstance(x, Array) and not x.shape)) or kind is complex:
        needed = "a real number or a 0-dimensional array is needed"
        cx.fail(TypeError, f"{needed}, not this {kind.__name__}")
    return as_atom(cx, x, dtype)


@intrinsic(float)
def float_(cx: Trace, x: Value = 0.0, /) -> Value:
    if isinstance(x, Text):
        return answer(cx, host.returning(float, FLOAT), x, float)
    if isinstance(x, Message | Opaque | External) and not is_users(kind_of(x)):
        return on_host(cx, float, x)
    return cx.run_now(float, x) if is_static(x) else scalar(only_number(cx, x, dtype=FLOAT), True)


@intrinsic(int)
def int_(cx: Trace, x: Value = 0, /) -> Value:
    if kind_of(x) is int:
        return x
    if is_static(x):
        return cx.run_now(int, x)
    if isinstance(x, Text):
        return answer(cx, host.returning(int, INT), x, _parsed)
    if isinstance(x, Message | Opaque | External) and not is_users(kind_of(x)):
        return on_host(cx, int, x)
    if is_number(x) and dtype_of(cx, x) == UINT:
        return cx.inputs.unsigned(as_atom(cx, x))
    return scalar(checked_integer(cx, only_number(cx, x, "__int__")), True)


def _parsed(text: str) -> int:
    return int(np.int64(int(text)))  # One that is too large raises.


@intrinsic(bool)
def bool_(cx: Trace, x: Value = False, /) -> Value:
    return scalar(operators.truth(cx, x), True)


@intrinsic(abs)
def abs_(cx: Trace, x: Value, /) -> Value:
    return operators.operate(cx, ast.Call, x)


_is_object = helper(lambda cx, value: is_object(value))


@written_in_numpy(divmod)
def divmod_(x: Any, y: Any, /) -> Any:
    if _is_object(x) or _is_object(y):
        return x.__divmod__(y) if _is_object(x) else y.__rdivmod__(x)
    return x // y, x % y


_is_compensated = helper(lambda cx, x: COMPENSATES and kind_of(x) is float)


@written_in_numpy(sum)
def sum_(iterable: Any, /, start: Any = 0) -> Any:
    lost = 0.0
    for item in iterable:
        if _is_compensated(start) and _is_compensated(item):
            lost += _rounding_of_sum(start, item)
        elif _is_compensated(start) and not isinstance(item, int):
            start, lost = _restored(start, lost), 0.0
        start = start + item
    return _restored(start, lost) if _is_compensated(start) else start


def _rounding_of_sum(x: Any, y: Any) -> Any:
    """By Knuth's sum of two, which needs no comparison."""
    x, y = operation("stop_gradient", x), operation("stop_gradient", y)
    from_y = x + y - x
    return (x - (x + y - from_y)) + (y - from_y)


def _restored(total: Any, lost: Any) -> Any:
    return total + lost if lost and abs(lost) < math.inf else total


@written_in_numpy(any)
def any_(iterable: Any, /) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@written_in_numpy(all)
def all_(iterable: Any, /) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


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
