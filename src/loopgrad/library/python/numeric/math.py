"""`math`. It takes and gives Python floats, and raises where NumPy gives NaN or infinity."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays.conversion import as_index, checked_integer, converted
from ....frontend.arrays.wide_ints import VAST, Exact, exact_of, value_of
from ....frontend.operators.ufuncs import compute
from ....frontend.registry import helper, intrinsic
from ....frontend.state import Trace
from ....frontend.values import Value, is_python_number, is_static, scalar
from ....ir import FLOAT, INT_MAX
from ....ops import Term
from ...arguments import integer
from ...elementwise import operation, unless_constant
from ...numpy.math.composite_ufuncs import magnitude
from ..builtins.numbers import only_number

_SAME_NAME = "sqrt cbrt exp exp2 expm1 log2 log10 log1p sin cos tan sinh cosh erf erfc gamma lgamma"
_NEVER_FAIL = "copysign degrees radians isnan isinf isfinite fabs nextafter tanh"
_INVERTED = "sin cos tan tan2 sinh cosh tanh"
_UFUNCS = {name: name for name in f"{_SAME_NAME} {_NEVER_FAIL} fmod".split()} | {"pow": "power"}
_UFUNCS |= {f"a{name}": f"arc{name}" for name in _INVERTED.split()}
_BINARY = ("copysign", "fmod", "arctan2", "power", "nextafter")
# For these an infinite result is an overflow, except at 0. For the others it is a pole.
_OVERFLOWING = ("exp", "exp2", "expm1", "sinh", "cosh", "power", "gamma", "lgamma")
# One for each bit that a float can have set.
_MOST_PARTS = 2100
# Where each function of one argument raises ValueError, if that is quicker to tell than from its
# result. NaN is outside no domain.
_OUTSIDE: dict[str, Callable[[Term], Term]] = {
    "sqrt": lambda x: x.less(0),
    "log1p": lambda x: x.less_equal(-1),
    "arccosh": lambda x: x.less(1),
    "arctanh": lambda x: x.like(1).less_equal(x.absolute()),
    **dict.fromkeys(("log2", "log10"), lambda x: x.less_equal(0)),
    **dict.fromkeys(("arcsin", "arccos"), lambda x: x.like(1).less(x.absolute())),
    **dict.fromkeys(("sin", "cos", "tan"), lambda x: x.absolute().equal(math.inf)),
}
_DEFINED_EVERYWHERE = "exp exp2 expm1 sinh cosh cbrt erf erfc arctan arctan2 arcsinh"


def _function(original: Callable[..., Any], name: str) -> Callable[..., Any]:
    def run(cx: Trace, *args: Value) -> Value:
        if is_static(args):
            return cx.run_now(original, *args)
        if len(args) != (2 if name in _BINARY else 1):
            cx.refuse(f"`math.{original.__name__}` is not supported with {len(args)} arguments.")
        b = cx.b
        atoms = [only_number(cx, x, dtype=FLOAT) for x in args]
        result = Term(b, compute(cx, name, *atoms))
        if name in _OUTSIDE:
            cx.require((~_OUTSIDE[name](Term(b, atoms[0]))).atom, ValueError, "math domain error")
        elif name not in _NEVER_FAIL.split():
            x, y = Term(b, atoms[0]), Term(b, atoms[-1])
            is_finite = x.absolute().less(math.inf) & y.absolute().less(math.inf)
            blew_up = result.absolute().equal(math.inf) & is_finite
            has_pole = x.less_equal(0) if name == "lgamma" else x.equal(0)
            is_pole = blew_up & has_pole if name in _OVERFLOWING else blew_up
            is_undefined = result.not_equal(result) & x.equal(x) & y.equal(y)
            if name not in _DEFINED_EVERYWHERE.split():
                cx.require((~(is_undefined | is_pole)).atom, ValueError, "math domain error")
            if name in _OVERFLOWING:
                cx.require((~blew_up).atom, OverflowError, "math range error")
        return scalar(result.atom, True)

    return run


def _rounding(original: Callable[..., Any]) -> None:
    @intrinsic(original)
    def run(cx: Trace, x: Value, /) -> Value:
        if is_static(x):
            return cx.run_now(original, x)
        name = original.__name__
        if (own := converted(cx, x, f"__{name}__")) is not x:
            return own
        atom = only_number(cx, x)
        if not is_python_number(x):  # NumPy's integers go through `__float__`
            atom = ops.cast(cx.b, atom, FLOAT)
        return scalar(checked_integer(cx, compute(cx, name, atom)), True)


for _name, _ufunc in _UFUNCS.items():
    intrinsic(getattr(math, _name))(_function(getattr(math, _name), _ufunc))
for _original in (math.floor, math.ceil, math.trunc):
    _rounding(_original)
_natural_log = helper(_function(math.log, "log"))


@unless_constant(math.log)
def log(x: Any, base: Any = None, /) -> Any:
    return _natural_log(x) if base is None else _natural_log(x) / _natural_log(base)


def _length(vector: Any) -> Any:
    """`hypot` is only for the extremes: it is slow, and has a kink where its operands are 0."""
    square = np.sum(vector * vector)
    return float(np.sqrt(square) if 1e-280 < square < 1e280 else np.hypot.reduce(vector))


@unless_constant(math.hypot)
def hypot(*coordinates: Any) -> Any:
    return _length(np.array([float(x) for x in coordinates]))


@unless_constant(math.dist)
def dist(p: Any, q: Any, /) -> Any:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    if np.ndim(p) != 1 or np.ndim(q) != 1:
        raise TypeError("the coordinates must be real numbers")
    return _length(np.asarray(p, float) - np.asarray(q, float))


def is_close(a: Any, b: Any, rel_tol: Any, abs_tol: Any) -> Any:
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    gap = np.abs(a - b)
    is_near = (gap <= rel_tol * np.abs(a)) | (gap <= rel_tol * np.abs(b)) | (gap <= abs_tol)
    return bool((a == b) | is_near & ~np.isinf(a) & ~np.isinf(b))


@unless_constant(math.isclose)
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    return is_close(float(a), float(b), rel_tol, abs_tol)


@unless_constant(math.modf)
def modf(x: Any, /) -> Any:
    fraction, whole = np.modf(float(x))
    return float(fraction), float(whole)


@unless_constant(math.frexp)
def frexp(x: Any, /) -> Any:
    fraction, exponent = np.frexp(float(x))
    return float(fraction), int(exponent)


@unless_constant(math.ldexp)
def ldexp(x: Any, i: Any, /) -> Any:
    if not isinstance(i, int):
        raise TypeError("Expected an int as second argument to ldexp.")
    result = float(np.ldexp(float(x), np.int64(i)))
    if math.isinf(result) and math.isfinite(x):
        raise OverflowError("math range error")
    return result


@unless_constant(math.ulp)
def ulp(x: Any, /) -> Any:
    size = abs(float(x))
    # The largest float has no neighbour above it. Halving that far up is exact.
    step = 2 * np.spacing(size / 2) if size > 1 else np.spacing(size)
    return size if math.isinf(size) else float(step)


@unless_constant(math.remainder)
def remainder(x: Any, y: Any, /) -> Any:
    rest, size = math.fmod(x, y), abs(float(y))
    is_odd = abs(np.fmod(float(x), 2 * size)) >= size
    if abs(rest) > size - abs(rest) or (abs(rest) == size - abs(rest) and is_odd):
        return rest - math.copysign(size, rest)
    return rest


@unless_constant(math.prod)
def prod(iterable: Any, /, *, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


@unless_constant(math.fsum)
def fsum(seq: Any, /) -> Any:
    """By Shewchuk's method: the exact total is a sum of floats whose bits do not overlap."""
    parts, count, plain, infinite, has_nan = np.empty(_MOST_PARTS), 0, 0.0, 0.0, False
    for item in seq:
        x = float(item)
        plain, has_nan = plain + x, has_nan or math.isnan(x)
        infinite += x if math.isinf(x) else 0.0
        count = _grow(parts, count, operation("stop_gradient", x)) if math.isfinite(x) else 0
    if math.isnan(infinite):
        raise ValueError("-inf + inf in fsum")
    if has_nan or infinite:
        return math.nan if has_nan else infinite
    # The second term is zero, and carries the derivative.
    total = _rounded_total(parts, count)
    return total + (plain - operation("stop_gradient", plain)) if math.isfinite(plain) else total


def _sum_and_error(x: Any, y: Any) -> Any:
    large, small = (x, y) if abs(x) > abs(y) else (y, x)
    return x + y, small - (x + y - large)


def _grow(parts: Any, count: Any, x: Any) -> Any:
    """Add `x` to the parts, which rise in size. Gives their new count."""
    kept = 0
    for i in range(count):
        x, error = _sum_and_error(x, float(parts[i]))
        if not math.isfinite(x):
            raise OverflowError("intermediate overflow in fsum")
        if error:
            parts[kept] = error
            kept += 1
    parts[kept] = x
    return kept + (x != 0)


def _rounded_total(parts: Any, count: Any) -> Any:
    total, error = 0.0, 0.0
    while count and not error:
        count -= 1
        total, error = _sum_and_error(total, float(parts[count]))
    # If that last rounding was a tie, the parts that remain break it.
    if count and (error < 0) == (parts[count - 1] < 0) and total + 2 * error - total == 2 * error:
        return total + 2 * error
    return total


# Divisors and counting.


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


@helper
def _counted(cx: Trace, function: Callable[..., int], count: Value, *operands: Value) -> Value:
    """`function` of the operands, which is `count` unless that is negative."""
    size = Term(cx.b, as_index(cx, count))
    parts = [exact_of(cx.b, x) for x in operands]
    exact = Exact(as_index(cx, count), size.like(0).less_equal(size), VAST, function, parts)
    return value_of(cx, exact)


def _times(count: Any, factor: Any) -> Any:
    """Or -1, if that is too large."""
    return count * factor if count <= INT_MAX // factor else -1


@unless_constant(math.perm)
def perm(n: Any, k: Any = None, /) -> Any:
    n, k = _natural(n), _natural(n if k is None else k)
    count = int(k <= n)
    for i in range(k * count):
        if (count := _times(count, n - i)) < 0:
            break
    return _counted(math.perm, count, n, k)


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
        if (count := _times(count // shared, (n - i) // ((i + 1) // shared))) < 0:
            break
    return _counted(math.comb, count, n, k)
