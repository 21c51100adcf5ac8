"""`quad`. The value is by QUADPACK's steps, compiled, or else by its binary."""

from __future__ import annotations

from typing import Any

from ...frontend.host import fallback
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value
from ...library.compile_time import derivative_order, fixed, flag, held, refuse
from ..calling import compiled, run_solver, some
from ..optimize.running import as_args
from .quadpack import tried
from .slopes import with_slopes
from .switches import is_listing_switches, sampled
from .weights import weighted

TOLERANCE, NAME = 1.49e-8, "scipy.integrate.quad"


@written_in_numpy("scipy.integrate.quad")
def quad(
    func: Any,
    a: Any,
    b: Any,
    args: Any = (),
    full_output: Any = 0,
    epsabs: Any = TOLERANCE,
    epsrel: Any = TOLERANCE,
    limit: Any = 50,
    points: Any = None,
    weight: Any = None,
    wvar: Any = None,
    wopts: Any = None,
    maxp1: Any = 50,
    limlst: Any = 50,
    complex_func: Any = False,
) -> Any:
    require_source(func)
    args, weight, is_complex = as_args(args), fixed(weight), flag(complex_func)
    kind = complex if is_complex else float
    a, b = float(a), float(b)

    def f(x: Any) -> Any:
        return kind(func(x, *args))

    if is_listing_switches():
        return sampled(f, a, b), 0.0
    callback = compiled((lambda x: _parts(f(x))) if is_complex else f, 0.0)
    usual = {"epsabs": epsabs, "epsrel": epsrel, "limit": limit}
    options = usual | {"points": points, "complex_func": is_complex}
    if weight is not None:
        options |= {"weight": weight, "wvar": wvar, "wopts": wopts, "maxp1": maxp1}
        options["limlst"] = limlst
    found: Any = (kind(0), kind(0))
    if flag(full_output):
        found = run_solver(_with_details, (*found, some(tuple)), callback, a, b, options, name=NAME)
    else:
        is_done = False
        if weight is None:
            attempt = _tried_by_parts if is_complex else _tried
            found, is_done = attempt(f, callback, a, b, usual, points)
        if not is_done:
            found = run_solver(_in_scipy, found, callback, a, b, options, name=NAME)
    value = found[0]
    if derivative_order():
        integrand, knots = weighted(f, a, b, points, weight, wvar)
        value = with_slopes(integrand, knots, value, abs(found[1]), epsabs, epsrel)
    return value, held(found[1]), *(_opened(found[2]) if flag(full_output) else ())


def require_source(func: Any) -> None:
    if not callable(func):
        refuse("A `LowLevelCallable` has no source.", "Give the Python function itself.")


def _in_scipy(f: Any, a: float, b: float, options: dict[str, Any]) -> Any:
    from scipy.integrate import quad

    return quad((lambda x: complex(*f(x))) if options["complex_func"] else f, a, b, **options)


def _with_details(f: Any, a: float, b: float, options: dict[str, Any]) -> Any:
    value, error, *details = _in_scipy(f, a, b, options | {"full_output": 1})
    return value, error, tuple(details)


@helper
def _opened(cx: Trace, details: Value) -> Value:
    """Only a run tells whether there is a message among them."""
    return fallback.call_on_host(cx, list, (details,), {})


def _parts(y: Any) -> Any:
    """A compiled function that returns real numbers is much quicker to call."""
    return y.real, y.imag


def _tried(f: Any, *given: Any) -> Any:
    found, is_done = tried(lambda x: (f(x), 0.0, 1), *given)
    return found[:2], is_done


def _tried_by_parts(f: Any, callback: Any, a: Any, b: Any, *given: Any) -> Any:
    """Limits in reverse are left to SciPy, which drops their sign for a complex integrand."""
    real, has_real = _tried(lambda x: f(x).real, callback, a, b, *given)
    imaginary, has_imaginary = _tried(lambda x: f(x).imag, callback, a, b, *given)
    found = complex(real[0], imaginary[0]), complex(real[1], imaginary[1])
    return found, has_real and has_imaginary and a < b
