"""`math`. It takes and gives Python floats, and raises where NumPy gives NaN or infinity."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .. import ops
from ..frontend.conversion import checked_integer
from ..frontend.registry import helper, intrinsic, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.ufuncs import compute
from ..frontend.values import Value, is_static, scalar
from ..ir import FLOAT
from ..ops import Term
from .arguments import integer
from .builtin_numbers import only_number

_SAME_NAME = "sqrt cbrt exp exp2 expm1 log2 log10 log1p sin cos tan sinh cosh tanh fabs hypot"
_NEVER_FAIL = (
    "copysign",
    "degrees",
    "radians",
    "isnan",
    "isinf",
    "isfinite",
    "fabs",
    "hypot",
    "tanh",
)
_UFUNCS = {name: name for name in (*_SAME_NAME.split(), *_NEVER_FAIL, "fmod")}
_UFUNCS |= {
    f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
}
_UFUNCS["pow"] = "power"
# For these an infinite result is an overflow. For the others it is a pole.
_OVERFLOWING = ("exp", "exp2", "expm1", "sinh", "cosh", "power")


def _function(original: Callable[..., Any], name: str) -> Callable[..., Any]:
    def run(cx: Trace, *args: Value) -> Value:
        if is_static(args):
            return cx.run_now(original, *args)
        if len(args) != (2 if name in ("hypot", "copysign", "fmod", "arctan2", "power") else 1):
            cx.refuse(f"`math.{original.__name__}` is not supported with {len(args)} arguments.")
        b = cx.b
        atoms = [ops.cast(b, only_number(cx, x), FLOAT) for x in args]
        result = Term(b, compute(cx, name, *atoms))
        if name not in _NEVER_FAIL:
            x, y = Term(b, atoms[0]), Term(b, atoms[-1])
            is_finite = x.absolute().less(math.inf) & y.absolute().less(math.inf)
            blew_up = result.absolute().equal(math.inf) & is_finite
            is_pole = blew_up & x.equal(0) if name in _OVERFLOWING else blew_up
            is_undefined = result.not_equal(result) & x.equal(x) & y.equal(y)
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
        return scalar(checked_integer(cx, compute(cx, original.__name__, only_number(cx, x))), True)


for _name, _ufunc in _UFUNCS.items():
    intrinsic(getattr(math, _name))(_function(getattr(math, _name), _ufunc))
for _original in (math.floor, math.ceil, math.trunc):
    _rounding(_original)
_natural_log = helper(_function(math.log, "log"))


@written_in_numpy(math.log)
def log(x: Any, base: Any = None, /) -> Any:
    return _natural_log(x) if base is None else _natural_log(x) / _natural_log(base)


@written_in_numpy(math.gcd)
def gcd(x: Any, y: Any, /) -> Any:
    x, y = abs(integer(x)), abs(integer(y))
    while y:
        x, y = y, x % y
    return x
