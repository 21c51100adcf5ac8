"""`quad_vec` and `fixed_quad`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value
from ...library.compile_time import derivative_order, fixed, flag, held
from ..calling import compiled, run_solver, some
from ..optimize.running import as_args
from .integrands import blank_result
from .slopes import with_slopes
from .switches import is_listing_switches, sampled
from .weights import knots_of


@written_in_numpy("scipy.integrate.quad_vec")
def quad_vec(
    f: Any,
    a: Any,
    b: Any,
    epsabs: Any = 1e-200,
    epsrel: Any = 1e-8,
    norm: Any = "2",
    cache_size: Any = 100e6,
    limit: Any = 10000,
    workers: Any = 1,
    points: Any = None,
    quadrature: Any = None,
    full_output: Any = False,
    *,
    args: Any = (),
) -> Any:
    """`workers` only chooses where the same integrand is run."""
    args, a, b = as_args(args), float(a), float(b)

    def integrand(x: Any) -> Any:
        return f(x, *args) * 1.0

    if is_listing_switches():
        return sampled(integrand, a, b), 0.0
    options = {"epsabs": epsabs, "epsrel": epsrel, "norm": norm, "cache_size": cache_size}
    options |= {"limit": limit, "points": points, "quadrature": quadrature}
    like = (blank_result(integrand), 0.0, *((some(object),) if flag(full_output) else ()))
    options["full_output"] = flag(full_output)
    found = run_solver(_in_scipy, like, compiled(integrand, 0.0), a, b, options, name=_NAME)
    value = found[0]
    if derivative_order():
        value = with_slopes(integrand, knots_of(a, b, points), value, found[1], epsabs, epsrel)
    return value, held(found[1]), *found[2:]


_NAME = "scipy.integrate.quad_vec"


def _in_scipy(f: Any, a: float, b: float, options: dict[str, Any]) -> Any:
    from scipy.integrate import quad_vec

    return quad_vec(f, a, b, **options)


@written_in_numpy("scipy.integrate.fixed_quad")
def fixed_quad(func: Any, a: Any, b: Any, args: Any = (), n: Any = 5) -> Any:
    nodes, weights = _legendre(fixed(n, "The order of `fixed_quad`"))
    if np.isinf(a) or np.isinf(b):
        raise ValueError("Gaussian quadrature is only available for finite limits.")
    heights = func(a + (b - a) * (nodes + 1) / 2, *args)
    return (b - a) / 2 * np.sum(weights * heights, -1), None


@helper
def _legendre(cx: Trace, n: int) -> Value:
    from scipy.special import roots_legendre

    return tuple(cx.call(np.array, tuple(x.tolist())) for x in cx.run_now(roots_legendre, n))
