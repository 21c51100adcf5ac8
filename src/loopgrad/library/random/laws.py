"""Random numbers from the distributions of one variable."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...frontend.arrays.conversion import as_atom, dtype_of
from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import Value, is_static
from ...ir import FLOAT, INT, Failure
from ..compile_time import derivative_order, held, with_slope_of
from .shapes import MOVED, gamma
from .streams import (
    GENERATOR,
    LEGACY,
    drawn_like,
    draws,
    in_c,
    in_python,
    is_direct,
    is_legacy,
    require_c_order,
    state_of,
)

# The largest mean of a Poisson law that NumPy takes: ten deviations short of overflow.
_MOST_EVENTS = 2.0**63 - 10 * 2.0**31.5


def _positive(x: Any) -> Any:
    """NumPy lets a NaN pass, here and below."""
    return np.logical_not(x <= 0)


def _unsigned(x: Any) -> Any:
    return np.logical_not(np.signbit(x)) | (x != x)


# Each law's parameters, and whether NumPy takes these values of them.
_CONTINUOUS: dict[str, Callable[..., Any]] = {
    "beta": lambda a, b: _positive(a) & _positive(b),
    "chisquare": lambda df: _positive(df),
    "exponential": lambda scale=1.0: _unsigned(scale),
    "f": lambda dfnum, dfden: _positive(dfnum) & _positive(dfden),
    "gamma": lambda shape, scale=1.0: _unsigned(shape) & _unsigned(scale),
    "gumbel": lambda loc=0.0, scale=1.0: _unsigned(scale),
    "laplace": lambda loc=0.0, scale=1.0: _unsigned(scale),
    "logistic": lambda loc=0.0, scale=1.0: _unsigned(scale),
    "lognormal": lambda mean=0.0, sigma=1.0: _unsigned(sigma),
    "noncentral_chisquare": lambda df, nonc: _positive(df) & _unsigned(nonc),
    "noncentral_f": lambda dfnum, dfden, nonc: (
        _positive(dfnum) & _positive(dfden) & _unsigned(nonc)
    ),
    "normal": lambda loc=0.0, scale=1.0: _unsigned(scale),
    "pareto": lambda a: _positive(a),
    "power": lambda a: _positive(a),
    "rayleigh": lambda scale=1.0: _unsigned(scale),
    "standard_cauchy": lambda: True,
    "standard_t": lambda df: _positive(df),
    "triangular": lambda left, mode, right: ~((left > mode) | (mode > right) | (left == right)),
    "uniform": lambda low=0.0, high=1.0: _unsigned(high - low),
    "vonmises": lambda mu, kappa: _unsigned(kappa),
    "wald": lambda mean, scale: _positive(mean) & _positive(scale),
    "weibull": lambda a: _unsigned(a),
}
_DISCRETE: dict[str, Callable[..., Any]] = {
    "binomial": lambda n, p: (n >= 0) & (p >= 0) & (p <= 1),
    "geometric": lambda p: (p > 0) & (p <= 1),
    "hypergeometric": lambda ngood, nbad, nsample: False,
    "logseries": lambda p: (p >= 0) & (p < 1),
    "negative_binomial": lambda n, p: (
        (n > 0) & (p > 0) & (p <= 1) & ~((1 - p) / p * (n + 10 * np.sqrt(n)) > _MOST_EVENTS)
    ),
    "poisson": lambda lam=1.0: (lam >= 0) & (lam <= _MOST_EVENTS),
    "zipf": lambda a: a > 1,
}
# RandomState keeps older algorithms for the others, which NumPy does not export. We have a few.
_OWN_IN_LEGACY = ("exponential", "lognormal", "normal")
_SAME_IN_LEGACY = ("gumbel", "laplace", "logistic", "poisson", "triangular", "uniform")
# How a law's draws follow from those with its default parameters, for derivatives.
_FROM_STANDARD: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("gumbel", "laplace", "logistic", "normal"), lambda z, at, by: at + by * z),
    "exponential": lambda z, scale: scale * z,
    "rayleigh": lambda z, scale: scale * z,
    "gamma": lambda z, shape, scale: scale * z,
    "lognormal": lambda z, mean, sigma: np.exp(mean + sigma * z),
    "uniform": lambda z, low, high: low + (high - low) * z,
}


def _numpys_error(name: str, count: int, values: Sequence[Any]) -> tuple:
    try:
        getattr(np.random.default_rng(0), name)(*values[:count])
    except ValueError as error:
        return error.args
    return (f"invalid parameters for `{name}`",)


@helper
def _require(cx: Trace, name: str, is_taken: Value, *params: Value) -> None:
    failure = Failure(ValueError, partial(_numpys_error, name, len(params)))
    cx.check(as_atom(cx, is_taken), failure, *(as_atom(cx, x) for x in params))


def _check(rng: Any, name: Any, takes: Any, *params: Any) -> None:
    """Raises what NumPy would, without Python, so that any thread may draw."""
    if name == "uniform" and not np.all(np.isfinite(params[1] - params[0])):
        raise OverflowError("high - low range exceeds valid bounds")
    if name == "uniform" and is_legacy(rng):
        return
    if not any([p.ndim for p in params]):
        _require(name, takes(*params), *params)
    elif not np.all(takes(*params)):
        columns = [p.flatten() for p in np.broadcast_arrays(*params)]
        for i in range(len(columns[0])):
            _check(rng, name, takes, *[p[i] for p in columns])


def _all_in_c(name: Any, like: Any, dtype: Any, rng: Any, *params: Any) -> Any:
    state = state_of(rng)
    if name == "uniform":
        params = params[0], params[1] - params[0]
    elif name == "binomial":
        params = params[::-1]
    elif name in _OWN_IN_LEGACY and is_legacy(rng):
        name = "legacy_" + name
    if not isinstance(like, np.ndarray):
        return in_c(name, dtype, state, *params).item()
    if not any([p.ndim for p in params]):
        return in_c(name, dtype, state, *params, count=like.size).reshape(like.shape)
    columns = [np.broadcast_to(p, like.shape).flatten() if p.ndim else p for p in params]
    drawn = np.empty(like.size, dtype)
    for i in range(like.size):
        drawn[i] = in_c(name, dtype, state, *[p[i] if p.ndim else p for p in columns])
    return drawn.reshape(like.shape)


def _either_way(
    rng: Any, name: Any, takes: Any, like: Any, dtype: Any, size: Any, *params: Any
) -> Any:
    if not is_direct(like):
        return in_python(rng, name, like, *params, size)
    _check(rng, name, takes, *params)
    return _all_in_c(name, like, dtype, rng, *params)


def _reparametrised(rng: Any, name: Any, formula: Any, like: Any, *params: Any) -> Any:
    spread = params[1] - params[0] if name == "uniform" else params[-1]
    if name == "uniform" and not np.all(np.isfinite(spread)):
        raise OverflowError("Range exceeds valid bounds")
    if np.any(spread < 0) and (name != "uniform" or not is_legacy(rng)):
        raise ValueError("the scale of a distribution must not be negative")
    is_array = isinstance(like, np.ndarray)
    draw = getattr(rng, "normal" if name == "lognormal" else name)
    z = draw(*params[: int(name == "gamma")], size=like.shape if is_array else None)
    if is_array:
        return np.asarray(formula(z, *[np.broadcast_to(p, like.shape) for p in params]))
    return float(formula(z, *params))


def _moved(formula: Any, x: Any, *params: Any) -> Any:
    """See Note [Draws by shape]."""
    return with_slope_of(formula(np.float64(x), *params), x) if derivative_order() else x


def _law(name: str, takes: Callable[..., Any], dtype: np.dtype) -> None:
    own = inspect.signature(takes).parameters
    last = inspect.Parameter("size", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None)
    signature = inspect.Signature([*own.values(), last])

    def draw(cx: Trace, rng: Value, /, *args: Value, **kwargs: Value) -> Value:
        bound = cx.run_now(signature.bind, *args, **kwargs)
        has_scale = bound.arguments.keys() - {"size", "shape"}
        bound.apply_defaults()
        *given, size = bound.args
        like = cx.call(drawn_like, size, dtype, *given)
        types = [INT if (name, key) == ("binomial", "n") else FLOAT for key in own]
        if not all(np.can_cast(dtype_of(cx, x), to) for x, to in zip(given, types, strict=True)):
            return cx.call(in_python, rng, name, like, *given, size)
        params = [cx.call(to.type, x) for x, to in zip(given, types, strict=True)]
        if cx.enclosing.derivative_depth and has_scale and name in _FROM_STANDARD:
            return cx.call(_reparametrised, rng, name, _FROM_STANDARD[name], like, *params)
        moves = cx.enclosing.derivative_depth and name in MOVED and not is_static(tuple(given))
        constants = [cx.call(held, x) for x in params] if moves else params
        is_older = cx.call(is_legacy, rng) and name not in _SAME_IN_LEGACY + _OWN_IN_LEGACY
        if name == "hypergeometric" or is_older:
            x = cx.call(in_python, rng, name, like, *(constants if moves else given), size)
        else:
            x = cx.call(_either_way, rng, name, takes, like, dtype, size, *constants)
        return cx.call(_moved, MOVED[name], x, *params) if moves else x

    draws(name)(helper(draw, name))


for _laws, _dtype in ((_CONTINUOUS, FLOAT), (_DISCRETE, INT)):
    for _name, _takes in _laws.items():
        _law(_name, _takes, _dtype)


def _standard(
    rng: Any, name: Any, size: Any, dtype: Any, out: Any, *params: Any, **named: Any
) -> Any:
    """A law whose Generator method takes `dtype` and `out`."""
    dtype = np.dtype(dtype)
    if dtype.kind != "f" or (out is not None and out.dtype != dtype):
        raise TypeError("a draw needs float32 or float64, and `out` of that dtype")
    like = drawn_like(size if size is not None or out is None else out.shape, dtype, *params)
    size = like.shape if isinstance(like, np.ndarray) else None
    if is_legacy(rng) and name != "random":
        return getattr(rng, name.removeprefix("standard_"))(*params, size=size)
    if out is not None:
        require_c_order(out)
        if size != out.shape:
            raise ValueError("size must match out.shape when used together")
    if params or named or not (is_direct(like) or is_legacy(rng)):
        shapes = [np.float64(p) for p in params]
        drawn = in_python(rng, name, like, *[held(p) for p in shapes], size, dtype, **named)
        drawn = _moved(gamma, drawn, *shapes) if shapes else drawn
    else:
        symbol = "standard_uniform" if name == "random" else name
        drawn = _all_in_c(symbol + "_f" if dtype == np.float32 else symbol, like, dtype, rng)
    if out is None:
        return drawn
    out[...] = drawn
    return out


@draws("random", GENERATOR)
def random(rng: Any, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
    return _standard(rng, "random", size, dtype, out)


@draws("standard_normal")
def standard_normal(rng: Any, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
    return _standard(rng, "standard_normal", size, dtype, out)


@draws("standard_exponential")
def standard_exponential(
    rng: Any, size: Any = None, dtype: Any = np.float64, method: Any = "zig", out: Any = None
) -> Any:
    options = {} if method == "zig" else {"method": method}
    return _standard(rng, "standard_exponential", size, dtype, out, **options)


@draws("standard_gamma")
def standard_gamma(
    rng: Any, shape: Any, size: Any = None, dtype: Any = np.float64, out: Any = None
) -> Any:
    if out is None and np.dtype(dtype) == np.float64:
        return rng.gamma(shape, size=size)
    return _standard(rng, "standard_gamma", size, dtype, out, shape)


@draws("random", LEGACY)
@draws("random_sample", LEGACY)
@draws("ranf", LEGACY)
@draws("sample", LEGACY)
def random_sample(rng: Any, size: Any = None) -> Any:
    return _standard(rng, "random", size, np.float64, None)


@draws("rand", LEGACY)
def rand(rng: Any, *shape: Any) -> Any:
    return random_sample(rng, shape or None)


@draws("randn", LEGACY)
def randn(rng: Any, *shape: Any) -> Any:
    return standard_normal(rng, shape or None)
