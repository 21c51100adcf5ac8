"""The scalar operations on complex numbers, in terms of those on real ones.

Branch cuts and the inverse functions follow Kahan, "Branch cuts for complex elementary functions".
Each formula is smooth wherever its function is, so that its derivatives are right too.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...ir import Atom, known
from .formula import Formula

# NumPy multiplies out the integer powers below this.
_MULTIPLIED_OUT = 100
# How many derivatives of a power by a run-time exponent are right at 0.
_ORDERS_AT_ZERO = 4


class Real(Formula):
    """One part of a complex number."""

    __slots__ = ()
    atom: Atom


class Pair(NamedTuple):
    x: Real
    y: Real

    def times_i(self) -> Pair:
        return Pair(-self.y, self.x)

    def over_i(self) -> Pair:
        return Pair(self.y, -self.x)

    def like(self, value: float) -> Pair:
        return Pair(self.x.like(value), self.x.like(0))


def _choose(condition: Real, z: Pair, w: Pair) -> Pair:
    return Pair(condition.select(z.x, w.x), condition.select(z.y, w.y))


def _multiply(z: Pair, w: Pair) -> Pair:
    return Pair(z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x)


def _divide(z: Pair, w: Pair) -> Pair:
    """By Smith's method, which does not overflow."""
    is_flat = w.y.absolute().less_equal(w.x.absolute())
    (large, small), (u, v) = (_choose(is_flat, p, Pair(p.y, p.x)) for p in (w, z))
    ratio = large.equal(0).select(large.like(0), small / large)
    scale = 1 / (large + small * ratio)
    crossed = is_flat.select(v - u * ratio, u * ratio - v)
    by_zero = Pair(z.x * math.inf, z.y * math.inf)
    return _choose(_is_zero(w), by_zero, Pair((u + v * ratio) * scale, crossed * scale))


def _is_zero(z: Pair) -> Real:
    return z.x.equal(0) & z.y.equal(0)


def _is_nan(z: Pair) -> Real:
    return z.x.not_equal(z.x) | z.y.not_equal(z.y)


def _ordered(name: str) -> Callable[[Pair, Pair], Real]:
    """By the real parts, and then by the imaginary ones."""
    return lambda z, w: (
        z.x.less(w.x) & z.y.equal(z.y) & w.y.equal(w.y) | z.x.equal(w.x) & z.y.apply(name, z.y, w.y)
    )


def _is_infinite(x: Real) -> Real:
    return x.absolute().equal(math.inf)


def _at_infinity(z: Pair, limit: Pair, elsewhere: Pair) -> Pair:
    return _choose(_is_infinite(z.x) | _is_infinite(z.y), limit, elsewhere)


def _sign(z: Pair) -> Pair:
    length = z.x.hypot(z.y)
    unit = _choose(length.equal(0), z.like(0), Pair(z.x / length, z.y / length))
    limit = Pair(*(_is_infinite(part).select(part.sign(), 0) for part in z))
    is_corner = _is_infinite(z.x) & _is_infinite(z.y)
    return _choose(is_corner, unit, _at_infinity(z, limit, unit))


def _sqrt(z: Pair) -> Pair:
    x, y = z
    is_left, side = x.less(0), y.like(1).copysign(y)
    larger = (0.5 * is_left.select(-x, x) + (0.5 * x).hypot(0.5 * y)).sqrt()
    smaller = larger.equal(0).select(y, 0.5 * y / larger)
    root = _choose(is_left, Pair(smaller * side, larger * side), Pair(larger, smaller))
    return _choose(y.absolute().equal(math.inf), Pair(y.like(math.inf), y), root)


def _exponential(z: Pair, by_cos: str, by_sin: str) -> Pair:
    """A large function of `x` is taken in two factors, since only its products need be finite."""
    step = math.floor(math.log(np.finfo(z.x.atom.type.dtype).max) / 2) - 1
    is_large = z.x.like(2 * step).less(z.x if by_cos == "exp" else z.x.absolute())
    x = is_large.select(z.x - z.x.like(step).copysign(z.x), z.x)
    rest = is_large.select(z.x.like(math.exp(step)), 1)
    return Pair(
        x.apply(by_cos, x).scale(z.y.cos()) * rest, x.apply(by_sin, x).scale(z.y.sin()) * rest
    )


def _exp(z: Pair) -> Pair:
    return _exponential(z, "exp", "exp")


def _expm1(z: Pair) -> Pair:
    half = (0.5 * z.y).sin()
    return Pair(z.x.expm1() * z.y.cos() - 2 * half * half, z.x.exp().scale(z.y.sin()))


def _log(z: Pair) -> Pair:
    length = z.x.hypot(z.y)
    large, small = _choose(z.y.absolute().less(z.x.absolute()), z, Pair(z.y, z.x))
    near_one = 0.5 * ((large - 1) * (large + 1) + small * small).log1p()
    is_near = length.like(0.7).less(length) & length.less(1.5)
    return Pair(is_near.select(near_one, length.log()), z.y.arctan2(z.x))


def _scaled(z: Pair, factor: float) -> Pair:
    return Pair(z.x * factor, z.y * factor)


def _power(z: Pair, w: Pair) -> Pair:
    exponent = known(w.x.atom) if known(w.y.atom) == 0 else None
    if exponent == 0.5:
        return _sqrt(z)
    if exponent is not None and abs(exponent) < _MULTIPLIED_OUT and exponent % 1 == 0:
        result = _whole_power(z, abs(int(exponent)))
        return _divide(z.like(1), result) if exponent < 0 else result
    undefined = Pair(w.x.like(math.nan), w.x.like(math.nan))
    of_zero = _choose(w.x.like(0).less(w.x), _power_at_zero(z, w), undefined)
    power = _choose(_is_zero(z), of_zero, _exp(_multiply(w, _log(z))))
    return _choose(_is_zero(w) & _is_nan(power), z.like(1), power)


def _power_at_zero(z: Pair, w: Pair) -> Pair:
    """Zero, but with the derivatives of a small whole power, which the logarithm cannot give.

    Those of a higher order are NaN, and so are left to be found as limits.
    """
    power = Pair(z.x.scale(math.nan), z.y.scale(math.nan))
    for exponent in range(_ORDERS_AT_ZERO, 0, -1):
        is_reached = w.x.equal(exponent) & w.y.equal(0)
        power = _multiply(z, _choose(is_reached, z.like(1), power))
    return Pair(power.x + 0.0, power.y + 0.0)  # which are never -0.0


def _whole_power(z: Pair, exponent: int) -> Pair:
    if exponent < 2:
        return z if exponent else z.like(1)
    half = _whole_power(_multiply(z, z), exponent // 2)
    return _multiply(half, z) if exponent % 2 else half


def _sinh(z: Pair) -> Pair:
    return _exponential(z, "sinh", "cosh")


def _cosh(z: Pair) -> Pair:
    return _exponential(z, "cosh", "sinh")


def _tanh(z: Pair) -> Pair:
    s, c = z.x.sinh(), z.y.cos()
    below = s * s + c * c
    near = Pair(s * z.x.cosh() / below, z.y.sin() * c / below)
    # Written as a distance from 1, so that the slope survives where the value has rounded to that.
    e, cosine = (-2 * z.x.absolute()).exp(), c * c - z.y.sin() * z.y.sin()
    gap = (2 * e).scale(1 / (1 + e * (2 * cosine + e)))
    far = Pair(z.x.sign() * (1 - gap.scale(cosine + e)), gap.scale(2 * z.y.sin() * c))
    return _choose(z.x.like(1).less(z.x.absolute()), far, near)


def _arcsin(z: Pair) -> Pair:
    p, q = _sqrt(Pair(1 - z.x, -z.y)), _sqrt(Pair(1 + z.x, z.y))
    angle = Pair(z.x.arctan2(p.x * q.x - p.y * q.y), (p.x * q.y - p.y * q.x).arcsinh())
    limit = Pair(z.x.arctan2(z.y.absolute()), z.y.like(math.inf).copysign(z.y))
    return _at_infinity(z, limit, angle)


def _arccos(z: Pair) -> Pair:
    p, q = _sqrt(Pair(1 - z.x, -z.y)), _sqrt(Pair(1 + z.x, z.y))
    angle = Pair(2 * p.x.arctan2(q.x), (q.x * p.y - q.y * p.x).arcsinh())
    limit = Pair(z.y.absolute().arctan2(z.x), z.y.like(math.inf).copysign(-z.y))
    return _at_infinity(z, limit, angle)


def _arccosh(z: Pair) -> Pair:
    p, q = _sqrt(Pair(z.x - 1, z.y)), _sqrt(Pair(z.x + 1, z.y))
    angle = Pair((p.x * q.x + p.y * q.y).arcsinh(), 2 * p.y.arctan2(q.x))
    return _at_infinity(z, Pair(z.x.like(math.inf), z.y.arctan2(z.x)), angle)


def _arctanh(z: Pair) -> Pair:
    side = z.x.like(1).copysign(z.x)
    x, y = z.x * side, z.y
    gap = (1 - x).hypot(y)
    near_pole = 0.5 * ((1 + x).hypot(y).log() - gap.log())
    real = side * gap.less(0.5).select(near_pole, 0.25 * (4 * (x / gap) / gap).log1p())
    angle = Pair(real, 0.5 * (2 * y).arctan2((1 - x) * (1 + x) - y * y))
    return _at_infinity(z, Pair(side * 0, y.like(math.pi / 2).copysign(y)), angle)


def _by_part(name: str) -> Callable[..., Pair]:
    return lambda *pairs: Pair(
        *(parts[0].apply(name, *parts) for parts in zip(*pairs, strict=True))
    )


def _turned(rule: Callable[[Pair], Pair]) -> Callable[[Pair], Pair]:
    """`sin` from `sinh`, and the like."""
    return lambda z: rule(z.times_i()).over_i()


COMPLEX_RULES: dict[str, Callable[..., Pair | Real]] = {
    **{name: _by_part(name) for name in ("add", "subtract", "negative", "rint", "stop_gradient")},
    "select": _choose,
    "multiply": _multiply,
    "scale": lambda z, w: Pair(z.x.scale(w.x) - z.y.scale(w.y), z.x.scale(w.y) + z.y.scale(w.x)),
    "divide": _divide,
    "power": _power,
    "absolute": lambda z: z.x.hypot(z.y),
    "sign": _sign,
    "equal": lambda z, w: z.x.equal(w.x) & z.y.equal(w.y),
    "not_equal": lambda z, w: z.x.not_equal(w.x) | z.y.not_equal(w.y),
    "less": _ordered("less"),
    "less_equal": _ordered("less_equal"),
    "maximum": lambda z, w: _choose(_is_nan(z) | _ordered("less_equal")(w, z), z, w),
    "minimum": lambda z, w: _choose(_is_nan(z) | _ordered("less_equal")(z, w), z, w),
    "sqrt": _sqrt,
    "exp": _exp,
    "exp2": lambda z: _exp(_scaled(z, math.log(2))),
    "expm1": _expm1,
    "log": _log,
    "log2": lambda z: _scaled(_log(z), math.log2(math.e)),
    "log10": lambda z: _scaled(_log(z), math.log10(math.e)),
    "log1p": lambda z: _log(Pair(z.x + 1, z.y)),
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "sin": _turned(_sinh),
    "cos": lambda z: _cosh(z.times_i()),
    "tan": _turned(_tanh),
    "arcsin": _arcsin,
    "arccos": _arccos,
    "arctan": _turned(_arctanh),
    "arcsinh": _turned(_arcsin),
    "arccosh": _arccosh,
    "arctanh": _arctanh,
}
