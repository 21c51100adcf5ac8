"""`cmath`. It gives Python's complex numbers, and raises where NumPy gives NaN or infinity."""

from __future__ import annotations

import cmath
import math
from typing import Any

import numpy as np

from ....frontend.registry import intrinsic
from ....frontend.state import Trace
from ....frontend.values import Value, is_static
from ...elementwise import operation, unless_constant
from .math import is_close


def _growing(ufunc: Any, z: Any) -> Any:
    """A function that is periodic along one axis, where it has no value at infinity."""
    result = complex(ufunc(z))
    is_periodic_in_real = ufunc in (np.sin, np.cos, np.tan)
    along, across = (z.real, z.imag) if is_periodic_in_real else (z.imag, z.real)
    if math.isinf(along) and not math.isnan(across) and cmath.isnan(result):
        raise ValueError("math domain error")
    if cmath.isinf(result) and cmath.isfinite(z):
        raise OverflowError("math range error")
    return result


def _inverse(ufunc: Any, z: Any) -> Any:
    result = complex(ufunc(z))
    if cmath.isinf(result) and cmath.isfinite(z):
        raise ValueError("math domain error")
    return result


def _test(ufunc: Any, z: Any) -> Any:
    return bool(ufunc(z))


def _register(name: str, how: Any) -> None:
    original = getattr(cmath, name)
    ufunc = getattr(np, "arc" + name[1:] if name.startswith("a") else name)

    @intrinsic(original)
    def run(cx: Trace, z: Value, /) -> Value:
        return cx.run_now(original, z) if is_static(z) else cx.call(how, ufunc, cx.call(complex, z))


for _how, _names in (
    (_growing, "exp sin cos tan sinh cosh tanh"),
    (_inverse, "sqrt log10 asin acos atan asinh acosh atanh"),
    (_test, "isnan isinf isfinite"),
):
    for _name in _names.split():
        _register(_name, _how)


@unless_constant(cmath.log)
def log(z: Any, base: Any = None, /) -> Any:
    natural = _inverse(np.log, complex(z))
    if base is None:
        return natural
    if base == 1:
        raise ValueError("math domain error")
    return natural / _inverse(np.log, complex(base))


@unless_constant(cmath.phase)
def phase(z: Any, /) -> Any:
    return math.atan2(complex(z).imag, complex(z).real)


@unless_constant(cmath.polar)
def polar(z: Any, /) -> Any:
    return abs(complex(z)), cmath.phase(z)


@unless_constant(cmath.rect)
def rect(r: Any, phi: Any, /) -> Any:
    if math.isinf(phi) and r != 0 and not math.isnan(r):
        raise ValueError("math domain error")
    r, phi = float(r), float(phi)
    return complex(operation("scale", r, np.cos(phi)), operation("scale", r, np.sin(phi)))


@unless_constant(cmath.isclose)
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    return is_close(complex(a), complex(b), rel_tol, abs_tol)
