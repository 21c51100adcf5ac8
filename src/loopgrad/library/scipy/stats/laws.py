"""What SciPy's distributions have in common: checks, the support, location and scale.

Each function takes the distribution, whose own `_pdf`, `_cdf` and so on are compiled from their
source. SciPy's wrappers would compile too, but they copy and select at each step.
"""

from __future__ import annotations

import pkgutil
from typing import Any

import numpy as np

from ....frontend.registry import helper
from ....frontend.state import Trace
from ....frontend.values import Value, kind_of
from ...compile_time import with_slope_of
from ...elementwise import each_element
from .short_cuts import SHORT_CUTS

# Their methods are formulas, which broadcast and never raise, or else call `broadcast_arrays`.
_FORMULAS = """bernoulli beta betabinom binom burr burr12 cauchy chi chi2 expon exponweib f fisk
gamma geom genpareto gennorm gompertz gumbel_l gumbel_r halfcauchy halfnorm invgamma invweibull
laplace levy logistic lognorm lomax maxwell nakagami nbinom norm pareto poisson powerlaw rayleigh
reciprocal t uniform weibull_max weibull_min"""
_FORMULA_CLASSES = {f"{name}_gen" for name in _FORMULAS.split()}


@helper
def _short_cut(cx: Trace, law: Value, method: str) -> Any:
    """A subclass may have other formulas."""
    kind = kind_of(law)
    is_scipys = kind.__module__.startswith("scipy.")
    return SHORT_CUTS.get(kind.__name__, {}).get(method) if is_scipys else None


@helper
def _is_formula(cx: Trace, law: Value, method: str) -> bool:
    kind = kind_of(law)
    is_listed = kind.__module__.startswith("scipy.") and kind.__name__ in _FORMULA_CLASSES
    return is_listed and "broadcast_arrays" not in getattr(kind, method).__code__.co_names


@helper
def _is_discrete(cx: Trace, law: Value) -> bool:
    return hasattr(kind_of(law), "pmf")


def _selected(function: Any, is_wanted: Any, *operands: Any) -> Any:
    """As SciPy calls it: on vectors of the elements that are wanted, if there are any."""
    mask, *spread = np.broadcast_arrays(is_wanted, *operands)
    found, count = np.zeros(mask.shape), np.count_nonzero(mask)
    if count:
        # What depends only on numbers is then worked out once.
        given = [spread[i][mask] if x.ndim else np.full(count, x) for i, x in enumerate(operands)]
        found[mask] = function(*given)
    return found


def _standard(law: Any, method: Any, is_wanted: Any, x: Any, shapes: Any) -> Any:
    """At location 0 and scale 1. The elements that are not wanted may be anything."""
    if _short_cut(law, method) is not None:
        return _short_cut(law, method)(x, *[np.asarray(y, float) for y in shapes])
    if not _is_formula(law, method):
        return _selected(getattr(law, method), is_wanted, x, *shapes)
    if _is_discrete(law) or method in ("_ppf", "_isf"):  # Boost raises at the ends, but not at NaN
        x = np.where(is_wanted, x, np.nan)
    return getattr(law, method)(x, *shapes)


def _standardised(law: Any, x: Any, loc: Any, scale: Any) -> Any:
    x = np.asarray(x) - loc
    return np.asarray(x if _is_discrete(law) else x / scale, None if _is_discrete(law) else float)


def _is_valid(law: Any, shapes: Any, scale: Any) -> Any:
    return np.logical_and(law._argcheck(*shapes), scale > 0)


def _probability(law: Any, name: Any, p: Any) -> Any:
    """`np.clip` would halve the slope at 0 and at 1."""
    clipped = np.where(p < 0, 0.0, np.where(p > 1, 1.0, p))
    # Only rounding takes a formula out of range, so its slope need not wait for its value.
    return with_slope_of(p, clipped) if _is_formula(law, f"_{name}") else clipped


def _result(law: Any, is_valid: Any, found: Any) -> Any:
    return np.where(is_valid, np.asarray(found, float), law.badvalue)[()]


def density(law: Any, name: Any, shapes: Any, loc: Any, scale: Any, x: Any) -> Any:
    x, is_valid = _standardised(law, x, loc, scale), _is_valid(law, shapes, scale)
    is_inside = law._support_mask(x, *shapes)
    if _is_discrete(law):
        is_inside = is_inside & law._nonzero(x, *shapes)
    found = _standard(law, f"_{name}", is_valid & is_inside, x, shapes)
    if name in ("logpdf", "logpmf"):
        found = np.where(is_inside, found - np.log(scale), -np.inf)
    else:
        found = found / scale if name == "pdf" else _probability(law, name, found)
        found = np.where(is_inside, found, 0.0)
    return _result(law, is_valid & (x == x), found)


def tail(law: Any, name: Any, shapes: Any, loc: Any, scale: Any, x: Any) -> Any:
    x, is_valid = _standardised(law, x, loc, scale), _is_valid(law, shapes, scale)
    low, high = law._get_support(*shapes)
    none, whole = (0.0, 1.0) if name in ("cdf", "sf") else (-np.inf, 0.0)
    below, above = (none, whole) if name in ("cdf", "logcdf") else (whole, none)
    is_inside = (x >= low if _is_discrete(law) else x > low) & (x < high)
    if _is_discrete(law) and name in ("cdf", "sf"):
        is_inside = is_inside & np.isfinite(x)
    found = _standard(law, f"_{name}", is_valid & is_inside, x, shapes)
    if _is_discrete(law) and name in ("cdf", "sf"):
        found = _probability(law, name, found)
    found = np.where(is_inside, found, np.where(x >= high, above, below))
    if _is_discrete(law) and name == "logcdf":  # SciPy's is 0 there, whatever the shapes are
        is_valid = is_valid | (x >= high)
        found = np.where(x >= high, 0.0, found)
    return _result(law, is_valid & (x == x), found)


def quantile(law: Any, name: Any, shapes: Any, loc: Any, scale: Any, q: Any) -> Any:
    q, is_valid = np.asarray(q), _is_valid(law, shapes, scale) & (loc == loc)
    (low, high), is_inside = law._get_support(*shapes), (q > 0) & (q < 1)
    end = np.where(q == (0 if name == "ppf" else 1), low - 1 if _is_discrete(law) else low, high)
    found = np.where(is_inside, _standard(law, f"_{name}", is_valid & is_inside, q, shapes), end)
    return _result(law, is_valid & (q >= 0) & (q <= 1), found * scale + loc)


def _moment(law: Any, letter: Any, shapes: Any) -> Any:
    options = {"moments": letter} if _takes_moments(law) else {}
    mean, variance, _, _ = law._stats(*shapes, **options)
    if letter == "v" and variance is not None:
        return variance
    mean = law._munp(1, *shapes) if mean is None else mean
    if letter == "m":
        return mean
    return np.where(np.isinf(mean), np.inf, law._munp(2, *shapes) - mean**2)


@helper
def _takes_moments(cx: Trace, law: Value) -> bool:
    return "moments" in kind_of(law)._stats.__code__.co_varnames  # type: ignore[attr-defined]


def summary(law: Any, name: Any, shapes: Any, loc: Any, scale: Any) -> Any:
    if name == "median":
        return quantile(law, "ppf", shapes, loc, scale, 0.5)
    is_valid = _is_valid(law, shapes, scale) & (loc == loc)
    found = _selected(
        lambda *own: _moment(law, "m" if name == "mean" else "v", own), is_valid, *shapes
    )
    found = _result(law, is_valid, found * scale + loc if name == "mean" else found * scale * scale)
    return np.sqrt(found) if name == "std" else found


def interval(law: Any, name: Any, shapes: Any, loc: Any, scale: Any, confidence: Any) -> Any:
    mass = np.asarray(confidence)
    if np.any((mass > 1) | (mass < 0)):
        raise ValueError("alpha must be between 0 and 1 inclusive")
    return tuple([quantile(law, "ppf", shapes, loc, scale, (1.0 + x) / 2) for x in (-mass, mass)])


# For what a distribution leaves to its base class.


def _log_tail(near: Any, far: Any, x: Any, shapes: Any) -> Any:
    """SciPy compares `x` with the median, which it may have to search for."""
    mass = near(x, *shapes)
    rest = far(np.where(mass > 0.9, x, np.nan), *shapes)  # NaN takes no time
    return np.where(mass > 0.9, np.log1p(-rest), np.log(mass))


def logcdf(law: Any, x: Any, *shapes: Any) -> Any:
    return _log_tail(law._cdf, law._sf, x, shapes)


def logsf(law: Any, x: Any, *shapes: Any) -> Any:
    return _log_tail(law._sf, law._cdf, x, shapes)


def _for_each(function: Any, x: Any, shapes: Any) -> Any:
    """In the place of `np.vectorize`."""
    return each_element(lambda *own: function(own[-1], *own[:-1]), *shapes, np.asarray(x, float))


def integrated(law: Any, x: Any, *shapes: Any) -> Any:
    return _for_each(law._cdf_single, x, shapes)


def summed(law: Any, x: Any, *shapes: Any) -> Any:
    return _for_each(
        lambda k, *own: law._cdf_single(k, *own) if np.isfinite(k) else 0.0, np.floor(x), shapes
    )


def inverted(law: Any, q: Any, *shapes: Any) -> Any:
    return _for_each(law._ppf_single, q, shapes)


def bisected(law: Any, q: Any, *shapes: Any) -> Any:
    return _for_each(lambda *own: np.float64(_bisection(law, *own)), q, shapes)


@helper
def _bisection(cx: Trace, *args: Value) -> Value:
    return cx.call(pkgutil.resolve_name("scipy.stats._distn_infrastructure._drv2_ppfsingle"), *args)
