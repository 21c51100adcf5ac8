"""Operators, ufuncs and functions of numbers, with the types and the edge cases that Numba has."""

from __future__ import annotations

import ast
import cmath
import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ... import ops
from ...frontend.arrays.conversion import as_atom, dtype_of
from ...frontend.operators.operators import OPERATORS
from ...frontend.operators.ufuncs import apply_ufunc
from ...frontend.state import Trace
from ...frontend.values import Array, Value, is_number
from ...ir import BOOL
from ..elementwise import operation
from .types import as_dtype, dtype_for, for_dtype, signature_for

_DIVISIONS = (np.divide, np.floor_divide, np.remainder)
_SAME_NAMES = "sqrt exp expm1 exp2 log log1p log2 log10 sin cos tan sinh cosh tanh hypot"
_OTHER_NAMES = {f"a{x}": f"arc{x}" for x in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")}
_OTHER_NAMES |= {"pow": "power"}
# These never raise under Numba. With each is a ufunc, or the name of one of our own operations.
MATH: dict[Any, Any] = {
    getattr(module, name): getattr(np, _OTHER_NAMES.get(name, name))
    for module in (math, cmath)
    for name in (*_SAME_NAMES.split(), *_OTHER_NAMES)
    if hasattr(module, name)
}
MATH |= {math.floor: np.floor, math.ceil: np.ceil, math.trunc: np.trunc, round: np.rint}
MATH |= {math.fabs: np.fabs, math.copysign: np.copysign, math.fmod: np.fmod}
MATH |= {math.degrees: np.degrees, math.radians: np.radians}
MATH |= {math.erf: "erf", math.erfc: "erfc", math.lgamma: "lgamma", math.gamma: "gamma"}


def are_numeric(values: Sequence[Value]) -> bool:
    return all(is_number(x) or isinstance(x, Array) for x in values)


def on_numbers(cx: Trace, kind: type[ast.AST], operands: Sequence[Value], raises: bool) -> Value:
    """By the rules for scalars, or NotImplemented. `raises` is whether a division by zero does."""
    function, ufunc = OPERATORS[kind]
    dtypes = signature_for(function, *(dtype_of(cx, x) for x in operands))
    if dtypes is None:
        return NotImplemented
    *takes, gives = dtypes
    is_own_type = gives == BOOL or function in (abs, operator.invert, operator.neg)
    inner = np.result_type(*takes) if is_own_type else gives
    x, *rest = (as_dtype(cx, operand, inner) for operand in operands)
    if raises and ufunc in _DIVISIONS:
        _require_nonzero(cx, rest[0])
    if ufunc is np.power and raises and takes[1].kind == "i":
        cx.call(_require_finite_power, x, operands[1])
    if ufunc is np.power and inner.kind == "f" and _is_small_whole(operands[1]):
        return cx.call(_multiplied_out, x, operands[1].item())  # type: ignore[union-attr]
    if ufunc is np.power and inner.kind == "i":
        return cx.call(_integer_power, x, rest[0])
    return as_dtype(cx, apply_ufunc(cx, ufunc, (x, *rest)), gives)


def _require_nonzero(cx: Trace, divisor: Value) -> None:
    is_nonzero = ops.apply(cx.b, "not_equal", as_atom(cx, divisor), 0)
    cx.require(is_nonzero, ZeroDivisionError, "division by zero")


def _require_finite_power(x: Any, y: Any) -> None:
    if y < 0 and x == 0:
        raise ZeroDivisionError("0 cannot be raised to a negative power")


def _is_small_whole(exponent: Value) -> bool:
    return isinstance(exponent, np.integer) and 0 < abs(int(exponent)) <= 64


def _multiplied_out(x: Any, n: int) -> Any:
    if n < 0:
        return 1 / _multiplied_out(x, -n)
    if n == 1:
        return x
    even = _multiplied_out(x * x, n // 2)
    return even * x if n % 2 else even


def _integer_power(x: Any, y: Any) -> Any:
    """A negative power is truncated."""
    return np.where((y < 0) & (np.abs(x) != 1), x - x, x ** np.abs(y))[()]


@lru_cache(maxsize=1024)
def loop_for(ufunc: Any, *dtypes: np.dtype) -> tuple[Any, ...] | None:
    """The dtypes of the operands and the results of the loop that Numba would choose."""
    from numba.np.numpy_support import ufunc_find_matching_loop

    loop = ufunc_find_matching_loop(ufunc, tuple(map(for_dtype, dtypes)))
    return loop and tuple(map(dtype_for, (*loop.inputs, *loop.outputs)))


def by_ufunc(cx: Trace, ufunc: np.ufunc, operands: Sequence[Value]) -> Value:
    dtypes = loop_for(ufunc, *(dtype_of(cx, x) for x in operands))
    if dtypes is None:
        return cx.call(ufunc, *operands)
    given = [as_dtype(cx, x, dtype) for x, dtype in zip(operands, dtypes, strict=False)]
    if ufunc is np.power and dtypes[-1].kind == "i":
        return cx.call(_integer_power, *given)
    return cx.call(ufunc, *given)


def of_numbers(cx: Trace, function: Any, *args: Value) -> Value:
    """One of MATH, or NotImplemented."""
    dtypes = all(map(is_number, args)) and signature_for(function, *(dtype_of(cx, x) for x in args))
    own = MATH[function]
    if not dtypes or len(args) != getattr(own, "nin", 1):
        return NotImplemented
    gives = dtypes[-1]
    if gives.kind in "iu":
        is_whole = dtype_of(cx, args[0]).kind != "f"
        return as_dtype(cx, args[0] if is_whole else cx.call(own, args[0]), gives)
    given = [as_dtype(cx, x, gives) for x in args]
    return cx.call(operation, own, *given) if isinstance(own, str) else cx.call(own, *given)
