"""`dblquad`, `tplquad` and `nquad`: one `quad` inside another."""

from __future__ import annotations

from typing import Any

from ...frontend.registry import written_in_numpy
from ...library.compile_time import derivative_order, flag, held
from ..calling import compiled, run_solver
from .integrands import lenient
from .quad import TOLERANCE, require_source
from .quadpack import tried
from .slopes import rule_for, with_slopes
from .switches import is_listing_switches, sampled
from .weights import weighted

_NAME = "scipy.integrate.nquad"


def _at(given: Any, *args: Any) -> Any:
    return given(*args) if callable(given) else given


@written_in_numpy("scipy.integrate.dblquad")
def dblquad(
    func: Any,
    a: Any,
    b: Any,
    gfun: Any,
    hfun: Any,
    args: Any = (),
    epsabs: Any = TOLERANCE,
    epsrel: Any = TOLERANCE,
) -> Any:
    ranges = (lambda x, *_: (_at(gfun, x), _at(hfun, x)), (a, b))
    return nquad(func, ranges, args, {"epsabs": epsabs, "epsrel": epsrel})


@written_in_numpy("scipy.integrate.tplquad")
def tplquad(
    func: Any,
    a: Any,
    b: Any,
    gfun: Any,
    hfun: Any,
    qfun: Any,
    rfun: Any,
    args: Any = (),
    epsabs: Any = TOLERANCE,
    epsrel: Any = TOLERANCE,
) -> Any:
    ranges = (
        lambda y, x, *_: (_at(qfun, x, y), _at(rfun, x, y)),
        lambda x, *_: (_at(gfun, x), _at(hfun, x)),
        (a, b),
    )
    return nquad(func, ranges, args, {"epsabs": epsabs, "epsrel": epsrel})


@written_in_numpy("scipy.integrate.nquad")
def nquad(
    func: Any, ranges: Any, args: Any = None, opts: Any = None, full_output: Any = False
) -> Any:
    require_source(func)
    args, opts = () if args is None else tuple(args), {} if opts is None else opts
    levels = tuple(zip(ranges, [opts] * len(ranges) if isinstance(opts, dict) else opts))  # noqa: B905
    if is_listing_switches():
        return _own(func, levels, args), 0.0
    value, error, count = _found(func, levels, args, flag(full_output))
    if derivative_order():
        f, knots, options = _integrand(func, levels, args)
        value = with_slopes(f, knots, value, error, options["epsabs"], options["epsrel"])
    return (value, held(error), {"neval": count}) if flag(full_output) else (value, held(error))


def _outermost(levels: Any, args: Any) -> Any:
    """Its limits and its options."""
    a, b = _at(levels[-1][0], *args)
    options = {"epsabs": TOLERANCE, "epsrel": TOLERANCE, "limit": 50}
    return float(a), float(b), options | _at(levels[-1][1], *args)


def _found(func: Any, levels: Any, args: Any, is_full: Any) -> Any:
    """SciPy's value, the greatest error of all the integrals, and the number of calls of `func`."""
    if not levels:
        return float(func(*args)), 0.0, 1
    a, b, options = _outermost(levels, args)

    def inner(x: Any) -> Any:
        return _found(func, levels[:-1], (x, *args), is_full)

    callback = compiled(inner, 0.0)
    found, is_done = tried(inner, callback, a, b, options)
    if not is_done:
        found = run_solver(_in_scipy, found, callback, a, b, options, is_full, name=_NAME)
    return found


def _in_scipy(inner: Any, a: float, b: float, options: dict[str, Any], is_full: bool) -> Any:
    from scipy.integrate import quad

    errors, counts = [0.0], []

    def f(x: float) -> float:
        value, error, count = inner(x)
        errors.append(error)
        counts.append(count)
        return value

    if "points" in options:
        options = options | {"points": [x for x in options["points"] if a <= x <= b]}
    value, error, *_ = quad(f, a, b, full_output=is_full, **options)
    return value, max(*errors, error), sum(counts)


def _integrand(func: Any, levels: Any, args: Any) -> Any:
    a, b, options = _outermost(levels, args)
    chosen = [options.get(name) for name in ("points", "weight", "wvar")]
    return *weighted(lambda x: _own(func, levels[:-1], (x, *args)), a, b, *chosen), options


def _own(func: Any, levels: Any, args: Any) -> Any:
    """By the rule for derivatives alone. The outermost integral compares the whole with SciPy's."""
    if not levels:
        return float(func(*args))
    f, knots, options = _integrand(func, levels, args)
    if is_listing_switches():
        return sampled(f, knots[0], knots[-1])
    return rule_for(lenient(f), f, 0.0, options["epsabs"], options["epsrel"])(knots)[0]
