"""How a draw moves with the shape of its law.

Note [Draws by shape]
NumPy finds these draws by rejection, whose steps have no unbiased derivative. So a draw is taken to
keep its quantile as the parameters move (Figurnov, Mohamed and Mnih's implicit reparametrisation).
The slope is then minus that of the distribution function over the density. The two share a factor
that may underflow, and what is left when it cancels is a continued fraction.

The functions here get a draw that is a constant. They give a formula for it, for its slopes alone.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..compile_time import derivative_order, held
from ..scipy.special.gamma import betaln, digamma, gammaln
from ..scipy.special.ufuncs import by_scipy

# The count grows as the cube root of the parameters. This is enough for about 1e15.
_MOST_TERMS = 1_000_000


def _next(last: Any, before: Any, term: Any) -> Any:
    """`last + term * before`. Each is a value and its two slopes."""
    x, d = before[0], term[0]
    return (
        last[0] + d * x,
        last[1] + (d * before[1] + term[1] * x),
        last[2] + (d * before[2] + term[2] * x),
    )


def _fraction(terms: Any, *params: Any) -> Any:
    """`1 / (1 + d1 / (1 + d2 / ...))` and its two slopes. `terms` gives two `d` at a time."""
    tops: Any = (0.0, 0.0, 0.0), (1.0, 0.0, 0.0)
    bottoms: Any = (1.0, 0.0, 0.0), (1.0, 0.0, 0.0)
    m, change = 0.0, 1.0
    while change > 1e-15 * abs(tops[1][0] * bottoms[0][0]) and m < _MOST_TERMS:
        # Any common factor keeps the numbers in range.
        scale = 1 / (abs(tops[1][0]) + abs(bottoms[1][0]))
        tops, bottoms = [[[x * scale for x in y] for y in z] for z in (tops, bottoms)]
        change *= scale * scale
        for d in terms(m, *params):
            tops, bottoms = [(x[1], _next(x[1], x[0], d)) for x in (tops, bottoms)]
            # A term of zero ends the fraction, but not its slopes.
            change *= abs(d[0]) + abs(d[1]) + abs(d[2])
        m += 1
    top, bottom = tops[1], bottoms[1]
    back = np.float64(1 if m < _MOST_TERMS else np.nan) / bottom[0]
    value = top[0] * back
    return value, (top[1] - value * bottom[1]) * back, (top[2] - value * bottom[2]) * back


def _left_terms(m: Any, a: Any, rate: Any, share: Any) -> Any:
    """Of a beta law, with `rate = b * x` and `share = x`. Gamma's is the limit of a large `b`."""
    n = a + 2 * m
    back = 1 / (n * (n + 1) * (n + 2))
    first, second = (n + 2) * back, n * back
    odd = -(a + m) * (rate + (a + m) * share) * first
    even = (m + 1) * (rate - (m + 1) * share) * second
    by_a = -(rate + 2 * (a + m) * share + odd * (2 * n + 1)) * first
    return (
        (odd, by_a, -(a + m) * share * first),
        (even, -even * (2 * n + 3) * second, (m + 1) * share * second),
    )


def _right_terms(m: Any, a: Any, back: Any) -> Any:
    return ((m + 1 - a) * back, -back, 0.0), ((m + 1) * back, 0.0, 0.0)


def _gamma_fraction(is_left: Any, a: Any, z: Any) -> Any:
    return _fraction(_left_terms, a, z, 0.0) if is_left else _fraction(_right_terms, a, 1 / z)


def _for_each(function: Any, *operands: Any) -> Any:
    """A function of numbers that gives three."""
    if np.ndim(operands[-1]) == 0:
        return function(*[x[()] for x in operands])
    shape = operands[-1].shape
    lines = tuple([np.broadcast_to(x, shape).flatten() for x in operands])
    found = tuple([np.empty(len(lines[0])) for _ in (0, 1, 2)])
    for i in range(len(lines[0])):
        found[0][i], found[1][i], found[2][i] = function(*[x[i] for x in lines])
    return [x.reshape(shape) for x in found]


def _gamma_slopes(z: Any, a: Any) -> Any:
    """Of the logarithm of a draw."""
    # The other fraction is slow for a small draw.
    is_left = z < a + 4
    value, by_a, _ = _for_each(_gamma_fraction, is_left, a, z)
    gap = np.log(z) - digamma(a + 1)
    return (np.where(is_left, -(value * gap + by_a) / a, (value * (gap + 1 / a) + by_a) / z),)


def _beta_slopes(odds: Any, a: Any, b: Any) -> Any:
    """Of the logarithm of a draw's odds."""
    is_left = odds * (b + 1) < a + 1
    both, of_a, of_b = [digamma(x) for x in (a + b, a + 1, b + 1)]
    odds, near, far, of_near, of_far = [
        np.where(is_left, x, y)
        for x, y in ((odds, 1 / odds), (a, b), (b, a), (of_a, of_b), (of_b, of_a))
    ]
    x = odds / (1 + odds)
    value, by_near, by_far = _for_each(lambda *p: _fraction(_left_terms, *p), near, far * x, x)
    by_near = (value * (np.log(x) - of_near + both) + by_near) / near
    by_far = (value * (1 / far - np.log1p(odds) - of_far + both) + by_far) / near
    return np.where(is_left, -by_near, by_far), np.where(is_left, -by_far, by_near)


def _gamma_step(z: Any, a: Any) -> Any:
    """In the logarithm of a draw, back to its quantile."""
    quantile = np.where(z < a, by_scipy("gammainc", a, z), -by_scipy("gammaincc", a, z))
    return (held(quantile) - quantile) * held(np.exp(z - a * np.log(z) + gammaln(a)))


def _beta_step(odds: Any, a: Any, b: Any) -> Any:
    sign = np.where(odds * (b + 1) < a + 1, 1.0, -1.0)
    odds, a, b = [np.where(sign > 0, x, y) for x, y in ((odds, 1 / odds), (a, b), (b, a))]
    quantile = by_scipy("betainc", a, b, odds / (1 + odds))
    log_density = a * np.log(odds) - (a + b) * np.log1p(odds) - betaln(a, b)
    return sign * (held(quantile) - quantile) * held(np.exp(-log_density))


_GAMMA, _BETA = (_gamma_slopes, _gamma_step), (_beta_slopes, _beta_step)


def _growth(law: Any, x: Any, *params: Any) -> Any:
    """1, with the slopes of `x` relative to itself. A draw that has underflowed stays there."""
    (slopes, step), is_inside = law, (x > 1e-300) & (x < 1e300)
    x, params = (
        np.where(is_inside, x, 1.0)[()],
        tuple([np.where(p > 0, p, 1.0)[()] for p in params]),
    )
    pairs = zip(slopes(x, *[held(p) for p in params]), params, strict=True)
    shift = sum([slope * (p - held(p)) for slope, p in pairs])
    # Each step makes one more order right. Derivatives of the fraction's loop compile slowly.
    for _ in tuple(range(1, derivative_order())):
        shift = shift + step(x * np.exp(shift), *params)
    return np.exp(np.where(is_inside, shift, 0.0))


def _relative(x: Any) -> Any:
    return x / held(x)


def _share_growths(x: Any, rest: Any, a: Any, b: Any) -> Any:
    """Those of `x / (x + rest)`, which is a beta draw, and of what it leaves of 1."""
    total = np.where(x + rest > 0, x + rest, 1.0)
    x, rest = x / total, np.where(x > 0, rest / total, 1.0)
    growth = _growth(_BETA, x / rest, a, b)
    return 1 / (x + rest / growth), 1 / (x * growth + rest)


def dirichlet(x: Any, alpha: Any) -> Any:
    """Each part takes a beta draw's share of what those before it have left."""
    rest, later = [np.cumsum(v[..., :0:-1], -1)[..., ::-1] for v in (x, alpha)]
    taken, left = _share_growths(x[..., :-1], rest, alpha[:-1], later)
    moved = x.copy()
    moved[..., :-1] *= taken
    moved[..., 1:] *= np.cumprod(left, -1)
    return moved


def gamma(x: Any, shape: Any, scale: Any = 1.0) -> Any:
    """A scale is applied afterwards, as those of the other laws are."""
    return x * _growth(_GAMMA, x, shape)


def _f_growth(x: Any, dfnum: Any, dfden: Any) -> Any:
    odds = x * held(dfnum / dfden)
    return _growth(_BETA, odds, dfnum / 2, dfden / 2) * _relative(dfden / dfnum)


def _triangular(x: Any, left: Any, mode: Any, right: Any) -> Any:
    end = np.where(x < held(mode), left, right)
    return end + (x - held(end)) * np.sqrt(_relative((right - left) * (mode - end)))


MOVED: dict[str, Callable[..., Any]] = {
    "beta": lambda x, a, b: x * _share_growths(x, 1 - x, a, b)[0],
    "chisquare": lambda x, df: x * _growth(_GAMMA, x / 2, df / 2),
    "f": lambda x, dfnum, dfden: x * _f_growth(x, dfnum, dfden),
    "gamma": gamma,
    "pareto": lambda x, a: np.expm1(np.log1p(x) / _relative(a)),
    "standard_t": lambda x, df: x * np.sqrt(_f_growth(x * x, 1.0, df)),
    "triangular": _triangular,
    **dict.fromkeys(("power", "weibull"), lambda x, a: x ** (1 / _relative(a))),
}
