"""The partial derivatives of SciPy's ufuncs.

A row has an entry for each argument: a formula `(s, *arguments)` for the slope, or for a tuple of
them if there are several results. `s.out` is the result, and `s.jv` and so on are the ufuncs. The
formulas are differentiated in turn, so they have to be right near a point too.

An argument whose entry is None, or whose function has no row, is left to `differences.py`.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..scalars.series import digamma
from . import formulas as f
from .formulas import ROOT_PI, ROOT_TAU

Row = tuple[Any, ...]

# For an argument that is rounded, or a result that is.
FLAT = object()
NOT_HOLOMORPHIC = ("jve", "yve", "ive", "airye")


@dataclass(frozen=True)
class Tail:
    """Differences of a probability. Near 1 those of its complement have more digits."""

    position: int
    complement: str
    # The complement's arguments, from the function's own.
    arguments: Callable[..., tuple] = lambda *args: args

    def __call__(self, s: Any, *args: Any) -> Any:
        def slope(name: str, is_wanted: Any, given: tuple) -> Any:
            """NaN ends the search at once."""
            i = self.position
            return s.differences(
                name, i, *given[:i], is_wanted.select(given[i], math.nan), *given[i + 1 :]
            )

        is_small = s.out.less(0.99)
        other = slope(self.complement, ~is_small, self.arguments(*args))
        return is_small.select(slope(s.loop.name, is_small, args), -other)


def _tails(lower: str, upper: str, shapes: int, density: Any) -> dict[str, Row]:
    """Two functions of some shapes and then a point, whose sum is 1."""
    return {
        lower: (*(Tail(i, upper) for i in range(shapes)), density),
        upper: (*(Tail(i, lower) for i in range(shapes)), lambda *given: -density(*given)),
    }


def _like(formula: Callable[..., Any]) -> Row:
    """The partials of a formula that differs from the function by a constant at most."""

    def slope(position: int, s: Any, *args: Any) -> Any:
        return s.slope_of(formula, position, *args)

    return tuple(partial(slope, i) for i in range(len(inspect.signature(formula).parameters) - 1))


def _inverse(own: str, name: str, theirs: str) -> Row:
    """With a letter for each argument: it finds the `x` at which the function `name` is `y`."""

    def slope(letter: str, s: Any, *args: Any) -> Any:
        given = [s.out if each == "x" else args[own.index(each)] for each in theirs]
        rate = 1 / s.slope(name, theirs.index("x"), *given)
        return rate if letter == "y" else -s.slope(name, theirs.index(letter), *given).scale(rate)

    return tuple(partial(slope, letter) for letter in own)


def _cylinder(name: str, below: float, above: float, own: Any = None) -> Row:
    """From the neighbouring orders. `own` is the slope of the logarithm of its scaling."""

    def slope(s: Any, v: Any, x: Any) -> Any:
        plain = below * getattr(s, name)(v - 1, x) + above * getattr(s, name)(v + 1, x)
        return plain + own(x) * s.out if own else plain

    return None, slope


def _macdonald(name: str, own: float) -> Row:
    """One neighbour is enough, since it is singular at 0 anyway."""

    def slope(s: Any, v: Any, x: Any) -> Any:
        v = f.size_of(v)
        return (own - v.scale(1 / x)).scale(s.out) - getattr(s, name)(v - 1, x)

    return None, slope


def _spherical(name: str, below: int, above: int) -> dict[str, Row]:
    def slope(s: Any, n: Any, x: Any) -> Any:
        own = getattr(s, name)
        return ((below * n).scale(own(n - 1, x)) + above * (n + 1) * own(n + 1, x)) / (2 * n + 1)

    return {name: (FLAT, slope), f"{name}_d": _like(slope)}


def _airy(s: Any, x: Any, rate: Any = None) -> Row:
    ai, aip, bi, bip = s.out
    if rate is None:
        return aip, x * ai, bip, x * bi
    return aip + rate * ai, x * ai + rate * aip, bip - rate * bi, x * bi - rate * bip


def _jacobi(s: Any, u: Any, m: Any) -> Row:
    sn, cn, dn, _ = s.out
    return cn * dn, -sn * dn, -m * sn * cn, dn


def _carlson(slope: Callable[..., Any]) -> Row:
    """For a symmetric function, from its slope by the last argument."""
    return lambda s, x, y, z: slope(s, y, z, x), lambda s, x, y, z: slope(s, z, x, y), slope


def _second_kind(s: Any, n: Any, x: Any) -> Any:
    slope = 2 * s.eval_gegenbauer((n + 1).absolute() - 2, 2, x)
    return n.equal(-1).select(0, (n + 1).sign() * slope)


def _digamma(s: Any, z: Any) -> Any:
    return s.psi(z) if z.is_complex else digamma(z)


def _polynomial(parameters: int, slope: Callable[..., Any]) -> Row:
    """The formula's degree is one less, which may be NaN for a constant."""

    def guarded(s: Any, n: Any, *rest: Any) -> Any:
        found = slope(s, n, *rest)
        return (n.equal(0) & found.not_equal(found)).select(0, found)

    return *[None] * parameters, guarded


def _root(phi: Any, m: Any) -> Any:
    return (phi.cos() * phi.cos() + (1 - m) * phi.sin() * phi.sin()).sqrt()


_DEGREE = math.pi / 180

PARTIALS: dict[str, Row] = {
    # Bessel functions
    **{
        name: _cylinder(name, 0.5, -0.5)
        for name in ("jv", "yv", "jve", "yve", "hankel1", "hankel2")
    },
    "iv": _cylinder("iv", 0.5, 0.5),
    "ive": _cylinder("ive", 0.5, 0.5, lambda x: x.less(0).select(1, -1)),
    "hankel1e": _cylinder("hankel1e", 0.5, -0.5, lambda x: -1j),
    "hankel2e": _cylinder("hankel2e", 0.5, -0.5, lambda x: 1j),
    "kv": _macdonald("kv", 0),
    "kve": _macdonald("kve", 1),
    "kn": _like(lambda s, n, x: s.kv(n.trunc(), x)),
    "yn": _like(lambda s, n, x: s.yv(n.trunc(), x)),
    "y0": (lambda s, x: -s.y1(x),),
    "y1": (lambda s, x: s.y0(x) - s.out / x,),
    "k0": (lambda s, x: -s.k1(x),),
    "k1": (lambda s, x: -s.k0(x) - s.out / x,),
    "k0e": (lambda s, x: s.out - s.k1e(x),),
    "k1e": (lambda s, x: s.out - s.k0e(x) - s.out / x,),
    **_spherical("_spherical_jn", 1, -1),
    **_spherical("_spherical_yn", 1, -1),
    **_spherical("_spherical_in", 1, 1),
    **_spherical("_spherical_kn", -1, -1),
    "airy": (_airy,),
    "airye": (lambda s, x: _airy(s, x, x.less(0).select(0, x.sqrt())),),
    # The gamma function and its kin
    "gamma": (lambda s, z: s.out * _digamma(s, z),),
    "loggamma": (_digamma,),
    "betaln": _like(lambda s, a, b: a.lgamma() + b.lgamma() - (a + b).lgamma()),
    "poch": (
        lambda s, a, m: s.out * (digamma(a + m) - digamma(a)),
        lambda s, a, m: s.out * digamma(a + m),
    ),
    "_zeta": (None, lambda s, x, q: -x * s._zeta(x + 1, q)),
    **_tails("gammainc", "gammaincc", 1, f.gamma_density),
    **_tails("betainc", "betaincc", 2, f.beta_density),
    "gammaincinv": _inverse("ay", "gammainc", "ax"),
    "gammainccinv": _inverse("ay", "gammaincc", "ax"),
    "betaincinv": _inverse("aby", "betainc", "abx"),
    "betainccinv": _inverse("aby", "betaincc", "abx"),
    # Error functions
    "erf": (lambda s, z: 2 / ROOT_PI * (-z * z).exp(),),
    "erfc": (lambda s, z: -2 / ROOT_PI * (-z * z).exp(),),
    "erfi": (lambda s, z: 2 / ROOT_PI * (z * z).exp(),),
    "dawsn": (f.dawson_slope,),
    "wofz": (f.faddeeva_slope,),
    "voigt_profile": _like(f.voigt),
    "ndtri_exp": (lambda s, y: ROOT_TAU * (y + s.out * s.out / 2).exp(),),
    "owens_t": (
        lambda s, h, a: (-h * h / 2).exp() * (a * h * math.sqrt(0.5)).erf() / (-2 * ROOT_TAU),
        lambda s, h, a: (-h * h * (1 + a * a) / 2).exp() / (math.tau * (1 + a * a)),
    ),
    # Integrals of elementary functions
    "exp1": (lambda s, x: -(-x).exp() / x,),
    "expi": (lambda s, x: x.exp() / x,),
    "expn": (
        FLAT,
        lambda s, n, x: -n.less(1).select(s.out * (1 + 1 / x), s.expn(n.maximum(1) - 1, x)),
    ),
    "sici": (lambda s, x: (f.sinc(x), x.cos() / x),),
    "shichi": (lambda s, x: (f.sinhc(x), x.cosh() / x),),
    "fresnel": (lambda s, x: ((math.pi / 2 * x * x).sin(), (math.pi / 2 * x * x).cos()),),
    "spence": (lambda s, x: -f.log_ratio(x),),
    # Elliptic functions
    "ellipk": (f.first_kind_slope,),
    "ellipkm1": _like(lambda s, p: s.elliprf(0, p, 1)),
    "ellipe": (f.second_kind_slope,),
    "ellipkinc": (lambda s, phi, m: 1 / _root(phi, m), None),
    "ellipeinc": (lambda s, phi, m: _root(phi, m), None),
    "ellipj": (_jacobi, None),
    "elliprf": _carlson(lambda s, x, y, z: s.elliprd(x, y, z) / -6),
    "elliprg": _carlson(lambda s, x, y, z: s.elliprf(x, y, z) / 4 - z * s.elliprd(x, y, z) / 12),
    # Hypergeometric functions
    "hyp0f1": (None, lambda s, b, z: s.hyp0f1(b + 1, z) / b),
    "hyp1f1": (None, None, lambda s, a, b, z: a / b * s.hyp1f1(a + 1, b + 1, z)),
    "hyp2f1": (*[None] * 3, lambda s, a, b, c, z: a * b / c * s.hyp2f1(a + 1, b + 1, c + 1, z)),
    "hyperu": (None, None, lambda s, a, b, z: -a * s.hyperu(a + 1, b + 1, z)),
    # Orthogonal polynomials
    "eval_legendre": _polynomial(
        1, lambda s, n, x: s.eval_gegenbauer(f.size_of(n + 0.5) - 1.5, 1.5, x)
    ),
    "eval_gegenbauer": _polynomial(
        2, lambda s, n, a, x: 2 * a * s.eval_gegenbauer(n - 1, a + 1, x)
    ),
    "eval_jacobi": _polynomial(
        3, lambda s, n, a, b, x: (n + a + b + 1) / 2 * s.eval_jacobi(n - 1, a + 1, b + 1, x)
    ),
    "eval_chebyt": (None, lambda s, n, x: n * s.eval_chebyu(n - 1, x)),
    "eval_chebyu": (None, _second_kind),
    "eval_laguerre": (None, lambda s, n, x: -s.eval_genlaguerre(n - 1, 1, x)),
    "eval_genlaguerre": (None, None, lambda s, n, a, x: -s.eval_genlaguerre(n - 1, a + 1, x)),
    "eval_hermite": _polynomial(1, lambda s, n, x: 2 * n * s.eval_hermite(n - 1, x)),
    "eval_hermitenorm": _polynomial(1, lambda s, n, x: n * s.eval_hermitenorm(n - 1, x)),
    "eval_chebyc": _like(lambda s, n, x: 2 * s.eval_chebyt(n, x / 2)),
    "eval_chebys": _like(lambda s, n, x: s.eval_chebyu(n, x / 2)),
    "eval_sh_chebyt": _like(lambda s, n, x: s.eval_chebyt(n, 2 * x - 1)),
    "eval_sh_chebyu": _like(lambda s, n, x: s.eval_chebyu(n, 2 * x - 1)),
    "eval_sh_legendre": _like(lambda s, n, x: s.eval_legendre(n, 2 * x - 1)),
    # Elementary functions and their inverses
    "_lambertw": (lambda s, z, k, tol: (-s.out).exp() / (1 + s.out), FLAT, FLAT),
    "wrightomega": (lambda s, z: s.out / (1 + s.out),),
    "boxcox": (
        lambda s, x, power: x.power(power - 1),
        _like(lambda s, x, power: x.log() * f.exprel(power * x.log()))[1],
    ),
    "boxcox1p": _like(lambda s, x, power: x.log1p() * f.exprel(power * x.log1p())),
    "inv_boxcox": _inverse("ya", "boxcox", "xa"),
    "inv_boxcox1p": _inverse("ya", "boxcox1p", "xa"),
    "huber": _like(
        lambda s, d, r: r.absolute().less_equal(d).select(r * r / 2, d * (r.absolute() - d / 2))
    ),
    "pseudo_huber": _like(lambda s, d, r: r * r / (1 + (r / d).hypot(1))),
    "powm1": _like(lambda s, x, y: x.power(y)),
    "cbrt": _like(lambda s, x: x.cbrt()),
    "exp2": (lambda s, x: math.log(2) * s.out,),
    "exp10": (lambda s, x: math.log(10) * s.out,),
    "cosm1": (lambda s, x: -x.sin(),),
    "sindg": (lambda s, x: _DEGREE * s.cosdg(x),),
    "cosdg": (lambda s, x: -_DEGREE * s.sindg(x),),
    "tandg": (lambda s, x: _DEGREE * (1 + s.out * s.out),),
    "round": (FLAT,),
    # Distributions
    "chdtr": _like(lambda s, df, x: s.gammainc(df / 2, x / 2)),
    "chdtrc": _like(lambda s, df, x: s.gammaincc(df / 2, x / 2)),
    "chdtri": _inverse("ay", "chdtrc", "ax"),
    "gdtr": _like(lambda s, rate, a, x: s.gammainc(a, rate * x)),
    "gdtrc": _like(lambda s, rate, a, x: s.gammaincc(a, rate * x)),
    "gdtrix": _inverse("aby", "gdtr", "abx"),
    "pdtr": _like(lambda s, k, mean: s.gammaincc(k.floor() + 1, mean)),
    "pdtrc": _like(lambda s, k, mean: s.gammainc(k.floor() + 1, mean)),
    "pdtri": _inverse("ay", "pdtr", "ax"),
    "bdtr": _like(lambda s, k, n, p: s._binom_cdf(k.floor(), n.trunc(), p)),
    "bdtrc": _like(lambda s, k, n, p: s._binom_sf(k.floor(), n.trunc(), p)),
    "bdtri": _inverse("aby", "bdtr", "abx"),
    "nbdtr": _like(lambda s, k, n, p: s._nbinom_cdf(k.trunc(), n.trunc(), p)),
    "nbdtrc": _like(lambda s, k, n, p: s._nbinom_sf(k.trunc(), n.trunc(), p)),
    "nbdtri": _inverse("aby", "nbdtr", "abx"),
    **_tails("fdtr", "fdtrc", 2, f.fisher_density),
    "fdtri": _inverse("aby", "fdtr", "abx"),
    "stdtr": (Tail(0, "stdtr", lambda df, t: (df, -t)), f.student_density),
    "stdtrit": _inverse("ay", "stdtr", "ax"),
    "chndtr": (
        lambda s, x, df, nc: s._ncx2_pdf(x, df, nc),
        Tail(1, "_ncx2_sf"),
        lambda s, x, df, nc: -s._ncx2_pdf(x, df + 2, nc),
    ),
    "chndtrix": _inverse("yab", "chndtr", "xab"),
    "_ncx2_pdf": (None, None, lambda s, x, df, nc: (s._ncx2_pdf(x, df + 2, nc) - s.out) / 2),
    "_beta_pdf": _like(lambda s, x, a, b: f.beta_density(s, a, b, x)),
    "_beta_ppf": _inverse("yab", "betainc", "abx"),
    "_binom_pmf": _like(lambda s, k, n, p: f.beta_density(s, k + 1, n - k + 1, p) / (n + 1)),
    "_binom_cdf": _like(lambda s, k, n, p: s.betaincc(k + 1, n - k, p)),
    "_binom_sf": _like(lambda s, k, n, p: s.betainc(k + 1, n - k, p)),
    "_nbinom_pmf": _like(lambda s, k, n, p: f.beta_density(s, n, k + 1, p) * p / (n + k)),
    "_nbinom_cdf": _like(lambda s, k, n, p: s.betainc(n, k + 1, p)),
    "_nbinom_sf": _like(lambda s, k, n, p: s.betaincc(n, k + 1, p)),
    "_cauchy_ppf": _like(lambda s, q, loc, scale: loc - scale * s._cospi(q) / s._sinpi(q)),
    "_cauchy_isf": _like(lambda s, q, loc, scale: loc + scale * s._cospi(q) / s._sinpi(q)),
    "_cospi": (lambda s, x: -math.pi * s._sinpi(x),),
    "_sinpi": (lambda s, x: math.pi * s._cospi(x),),
    **dict.fromkeys(("_binom_ppf", "_binom_isf", "_nbinom_ppf", "_nbinom_isf"), (FLAT,) * 3),
}
