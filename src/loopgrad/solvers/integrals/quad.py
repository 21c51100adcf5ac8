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
    options = {"epsabs": epsabs, "epsrel": epsrel, "limit": limit}
    if points is None and weight is None and not is_complex and not flag(full_output):
        found = _plain_integral(f, a, b, options)
    else:
        options |= {"points": points, "weight": weight, "wvar": wvar, "wopts": wopts}
        options |= {"maxp1": maxp1, "limlst": limlst, "complex_func": is_complex}
        like = (kind(0), kind(0), some(tuple)) if flag(full_output) else (kind(0), kind(0))
        solver = _with_details if flag(full_output) else _in_scipy
        found = run_solver(solver, like, compiled(f, 0.0), a, b, options, name=NAME)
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

    return quad(f, a, b, **options)


def _with_details(f: Any, a: float, b: float, options: dict[str, Any]) -> Any:
    value, error, *details = _in_scipy(f, a, b, options | {"full_output": 1})
    return value, error, tuple(details)


@helper
def _opened(cx: Trace, details: Value) -> Value:
    """Only a run tells whether there is a message among them."""
    return fallback.call_on_host(cx, list, (details,), {})


def _plain_integral(f: Any, a: Any, b: Any, options: Any) -> Any:
    callback = compiled(f, 0.0)
    (value, error, _), is_done = tried(lambda x: (f(x), 0.0, 1), callback, a, b, options)
    if not is_done:
        value, error = run_solver(_in_scipy, (0.0, 0.0), callback, a, b, options, name=NAME)
    return value, error
