"""The scalar operations: what each computes, what it costs, and its partial derivatives.

A partial is written as the map `(t, p) -> t times the slope`. That one map serves both modes:
`t` is a tangent going forward and a cotangent going back. `t.scale(y)` is `t * y`, except that zero
times anything is zero. `p.x`, `p.y` and `p.out` are the operands and the result.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .series import digamma

Partial = Callable[[Any, Any], Any]

# Rough cycles per element, for deciding between keeping a value and computing it again.
# Everything that costs less than a CALL to the C library runs in vectors.
CHEAP, DIVISION, POLYNOMIAL, ROUTINE, CALL = 0.5, 4.0, 12.0, 16.0, 40.0


@dataclass(frozen=True)
class ScalarRule:
    evaluate: Callable[..., Any]
    partials: tuple[Partial | None, ...] = ()
    cost: float = CHEAP
    gives_bool: bool = False


def _scale(x: Any, y: Any) -> Any:
    product = x * y
    return np.where(np.isnan(product) & ((x == 0) | (y == 0)), product.dtype.type(0), product)


def _overflows(exact: Callable[[int, int], int]) -> ScalarRule:
    def overflows(x: Any, y: Any) -> bool:
        return not -(2**63) <= exact(int(x), int(y)) < 2**63

    return ScalarRule(np.vectorize(overflows, [bool]), gives_bool=True)


def same(t: Any, p: Any) -> Any:
    return t


def _share(wins: Any, ties: Any, t: Any) -> Any:
    return wins.select(t, ties.select(t * 0.5, t.like(0)))


def _ufunc(name: str, *partials: Partial | None, cost: float = CHEAP) -> tuple[str, ScalarRule]:
    return name, ScalarRule(getattr(np, name), partials, cost)


def _slope(name: str, slope: Callable[[Any], Any], cost: float) -> tuple[str, ScalarRule]:
    return _ufunc(name, lambda t, p: t.scale(slope(p)), cost=cost)


def _special(name: str, slope: Callable[[Any], Any], cost: float = CALL) -> tuple[str, ScalarRule]:
    def evaluate(x: Any) -> Any:
        import scipy.special

        if name == "lgamma":  # SciPy's keeps the sign of an infinity, where C's does not.
            return scipy.special.gammaln(np.where(np.isinf(x), np.abs(x), x))
        return getattr(scipy.special, name)(x)

    return name, ScalarRule(evaluate, (lambda t, p: t.scale(slope(p)),), cost)


_ERF_SLOPE, _ROOT_TAU = 2 / math.sqrt(math.pi), math.sqrt(math.tau)
_PRODUCT_RULE = (lambda t, p: t.scale(p.y), lambda t, p: t.scale(p.x))
_MAXIMUM = (
    lambda t, p: _share(~(p.x.less_equal(p.y)), p.x.equal(p.y), t),
    lambda t, p: _share(p.x.less(p.y), p.x.equal(p.y), t),
)
_MINIMUM = (
    lambda t, p: _share(~(p.y.less_equal(p.x)), p.x.equal(p.y), t),
    lambda t, p: _share(p.y.less(p.x), p.x.equal(p.y), t),
)
_PREDICATES = ("less", "less_equal", "equal", "not_equal", "signbit")
_FLAT = ("sign", "floor", "ceil", "trunc", "rint")
_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift")

SCALAR_RULES: dict[str, ScalarRule] = dict(
    [
        _ufunc("add", same, same),
        _ufunc("subtract", same, lambda t, p: -t),
        _ufunc("negative", lambda t, p: -t),
        _ufunc("multiply", *_PRODUCT_RULE),
        ("scale", ScalarRule(_scale, _PRODUCT_RULE)),
        _ufunc(
            "divide",
            lambda t, p: t.scale(1 / p.y),
            lambda t, p: -t.scale(1 / p.y).scale(p.x / p.y),
            cost=DIVISION,
        ),
        _ufunc("floor_divide", cost=ROUTINE),
        _ufunc("remainder", same, lambda t, p: -t.scale(p.x.floor_divide(p.y)), cost=ROUTINE),
        _ufunc("fmod", same, lambda t, p: -t.scale(((p.x - p.out) / p.y).rint()), cost=ROUTINE),
        _ufunc(
            "power",
            lambda t, p: t.scale(p.y.scale(p.x.power(p.y - 1))),
            lambda t, p: t.scale(p.out.scale(p.x.log())),
            cost=2 * ROUTINE,
        ),
        _slope("absolute", lambda p: p.x.sign(), CHEAP),
        _ufunc("copysign", lambda t, p: t.scale(p.x.sign() * p.y.like(1).copysign(p.y)), None),
        _ufunc("maximum", *_MAXIMUM),
        _ufunc("minimum", *_MINIMUM),
        # Python's `max` and `min`, which keep their first argument unless the second beats it.
        ("first_maximum", ScalarRule(lambda x, y: np.where(y > x, y, x), _MAXIMUM)),
        ("first_minimum", ScalarRule(lambda x, y: np.where(y < x, y, x), _MINIMUM)),
        (
            "select",
            ScalarRule(
                np.where,
                (
                    None,
                    lambda t, p: p.x.select(t, t.like(0)),
                    lambda t, p: p.x.select(t.like(0), t),
                ),
            ),
        ),
        _slope("sqrt", lambda p: 0.5 / p.out, DIVISION),
        _slope("cbrt", lambda p: 1 / (3 * p.out * p.out), ROUTINE),
        _slope("exp", lambda p: p.out, POLYNOMIAL),
        _slope("exp2", lambda p: p.out * math.log(2), POLYNOMIAL),
        _slope("expm1", lambda p: p.x.exp(), ROUTINE),
        _slope("log", lambda p: 1 / p.x, POLYNOMIAL),
        _slope("log2", lambda p: math.log2(math.e) / p.x, POLYNOMIAL),
        _slope("log10", lambda p: math.log10(math.e) / p.x, ROUTINE),
        _slope("log1p", lambda p: 1 / (1 + p.x), ROUTINE),
        _slope("sin", lambda p: p.x.cos(), ROUTINE),
        _slope("cos", lambda p: -p.x.sin(), ROUTINE),
        _slope("tan", lambda p: 1 + p.out * p.out, ROUTINE),
        _slope("arcsin", lambda p: 1 / ((1 - p.x) * (1 + p.x)).sqrt(), POLYNOMIAL),
        _slope("arccos", lambda p: -1 / ((1 - p.x) * (1 + p.x)).sqrt(), POLYNOMIAL),
        _slope("arctan", lambda p: 1 / (1 + p.x * p.x), ROUTINE),
        _slope("sinh", lambda p: p.x.cosh(), ROUTINE),
        _slope("cosh", lambda p: p.x.sinh(), ROUTINE),
        _slope("tanh", lambda p: p.x.tanh_slope(), POLYNOMIAL),
        # `1 - tanh(x)**2`, which as it stands would lose its digits far from 0.
        (
            "tanh_slope",
            ScalarRule(
                lambda x: np.square(1 / np.cosh(x)),
                (lambda t, p: t.scale(-2 * p.out * p.x.tanh()),),
                POLYNOMIAL,
            ),
        ),
        _slope("arcsinh", lambda p: 1 / p.x.hypot(1), 2 * POLYNOMIAL),
        _slope("arccosh", lambda p: 1 / ((p.x - 1).sqrt() * (p.x + 1).sqrt()), 2 * POLYNOMIAL),
        _slope("arctanh", lambda p: 1 / ((1 - p.x) * (1 + p.x)), ROUTINE),
        _ufunc(
            "arctan2",
            lambda t, p: t.scale(p.y.scale(1 / p.x.hypot(p.y))).scale(1 / p.x.hypot(p.y)),
            lambda t, p: -t.scale(p.x.scale(1 / p.x.hypot(p.y))).scale(1 / p.x.hypot(p.y)),
            cost=ROUTINE,
        ),
        _ufunc(
            "hypot",
            lambda t, p: t.scale(p.x.scale(1 / p.out)),
            lambda t, p: t.scale(p.y.scale(1 / p.out)),
            cost=POLYNOMIAL,
        ),
        _ufunc("nextafter", same, None, cost=DIVISION),
        _special("erf", lambda p: _ERF_SLOPE * (-p.x * p.x).exp(), ROUTINE),
        _special("erfc", lambda p: -_ERF_SLOPE * (-p.x * p.x).exp(), 3 * POLYNOMIAL),
        _special("erfinv", lambda p: (p.out * p.out).exp() / _ERF_SLOPE, 3 * POLYNOMIAL),
        _special("ndtri", lambda p: (0.5 * p.out * p.out).exp() * _ROOT_TAU, 3 * POLYNOMIAL),
        _special("j0", lambda p: -p.x.j1()),
        _special("j1", lambda p: p.x.j0() - p.out / p.x),  # The library keeps these away from 0.
        _special("gamma", lambda p: p.out * digamma(p.x)),
        _special("lgamma", lambda p: digamma(p.x), 2 * ROUTINE),
        *(_ufunc(name) for name in _FLAT + _BITWISE),
        *((name, ScalarRule(getattr(np, name), gives_bool=True)) for name in _PREDICATES),
        ("stop_gradient", ScalarRule(lambda x: x)),
        # Made only by back ends, after every derivative has been taken.
        ("multiply_add", ScalarRule(lambda x, y, z: x * y + z)),
        # Python's integers never wrap, so the frontend asks these of int64 scalars.
        ("add_overflows", _overflows(int.__add__)),
        ("subtract_overflows", _overflows(int.__sub__)),
        ("multiply_overflows", _overflows(int.__mul__)),
    ]
)
