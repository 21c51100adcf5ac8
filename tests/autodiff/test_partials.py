"""The slope of each scalar function over its whole range, against mpmath."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import loopgrad as lg
from loopgrad.ops.scalars.table import SCALAR_RULES

SIZES = [1e-300, 1e-160, 1e-30, 1e-9, 1e-4, 0.03, 0.3, 0.7, 1 - 1e-6, 1 - 1e-15, 1 + 1e-15]
SIZES += [
    1 + 1e-6,
    1.7,
    3.3,
    8.6,
    19.5,
    26.3,
    37.4,
    170.6,
    350.2,
    709.3,
    1e4 + 0.3,
    1e9,
    1e160,
    1e300,
]
POINTS = [sign * size for size in SIZES for sign in (1, -1)]
PAIRS = list(itertools.product([x for x in POINTS if abs(x) in SIZES[::3] + SIZES[-2:]], repeat=2))


def normal_density(x):
    return mp.exp(-x * x / 2) / mp.sqrt(2 * mp.pi)


def inverted(f, x, start):
    """The root of `f(y) = x`, where both are positive."""
    return mp.findroot(lambda y: mp.log(f(y) / x), float(start))


def inverse_erfc(x):
    return (
        inverted(mp.erfc, x, special.erfcinv(float(x)))
        if x < 1
        else -inverted(mp.erfc, 2 - x, special.erfcinv(float(2 - x)))
    )


def erfinv_slope(y):
    return mp.exp(y * y) * mp.sqrt(mp.pi) / 2


# Each has its slope in closed form, or one for each of two operands.
TABLE = {
    "add": (lambda x, y: 1, lambda x, y: 1),
    "subtract": (lambda x, y: 1, lambda x, y: -1),
    "multiply": (lambda x, y: y, lambda x, y: x),
    "divide": (lambda x, y: 1 / y, lambda x, y: -x / y**2),
    "power": (lambda x, y: y * x ** (y - 1), lambda x, y: x**y * mp.log(x)),
    "remainder": (lambda x, y: 1, lambda x, y: -mp.floor(x / y)),
    "fmod": (lambda x, y: 1, lambda x, y: -mp.floor(abs(x / y)) * mp.sign(x / y)),
    "arctan2": (lambda x, y: y / (x * x + y * y), lambda x, y: -x / (x * x + y * y)),
    "hypot": (lambda x, y: x / mp.hypot(x, y), lambda x, y: y / mp.hypot(x, y)),
    "copysign": (lambda x, y: mp.sign(x * y), lambda x, y: 0),
    "maximum": (lambda x, y: (1 + mp.sign(x - y)) / 2, lambda x, y: (1 - mp.sign(x - y)) / 2),
    "minimum": (lambda x, y: (1 - mp.sign(x - y)) / 2, lambda x, y: (1 + mp.sign(x - y)) / 2),
    "nextafter": (lambda x, y: 1, lambda x, y: 0),
    "negative": lambda x: -1,
    "absolute": mp.sign,
    "sqrt": lambda x: 1 / (2 * mp.sqrt(x)),
    "cbrt": lambda x: 1 / (3 * mp.cbrt(x * x)),
    "exp": mp.exp,
    "exp2": lambda x: 2**x * mp.log(2),
    "expm1": mp.exp,
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / (x * mp.log(2)),
    "log10": lambda x: 1 / (x * mp.log(10)),
    "log1p": lambda x: 1 / (1 + x),
    "sin": mp.cos,
    "cos": lambda x: -mp.sin(x),
    "tan": lambda x: mp.sec(x) ** 2,
    "arcsin": lambda x: 1 / mp.sqrt(1 - x * x),
    "arccos": lambda x: -1 / mp.sqrt(1 - x * x),
    "arctan": lambda x: 1 / (1 + x * x),
    "sinh": mp.cosh,
    "cosh": mp.sinh,
    "tanh": lambda x: mp.sech(x) ** 2,
    "arcsinh": lambda x: 1 / mp.sqrt(1 + x * x),
    "arccosh": lambda x: 1 / mp.sqrt(x * x - 1),
    "arctanh": lambda x: 1 / (1 - x * x),
    "erf": lambda x: 2 * mp.exp(-x * x) / mp.sqrt(mp.pi),
    "erfc": lambda x: -2 * mp.exp(-x * x) / mp.sqrt(mp.pi),
    "erfinv": lambda x: erfinv_slope(mp.erfinv(x)),
    "ndtri": lambda x: 1 / normal_density(2**0.5 * inverse_erfc(2 * x)),
    "j0": lambda x: -mp.besselj(1, x),
    "j1": lambda x: mp.besselj(1, x, 1),
    "gamma": lambda x: mp.gamma(x) * mp.digamma(x),
    "lgamma": mp.digamma,
}
FUNCTIONS = {name: getattr(np, name, None) or getattr(special, name, None) for name in TABLE}
FUNCTIONS["lgamma"] = special.gammaln


def logistic(x):
    return 1 / (1 + mp.exp(-x))


def tail(x):
    """`erfcx`. mpmath's `erfc` overflows for a huge argument."""
    return mp.exp(x * x) * mp.erfc(x) if x < 1e5 else mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi)


LIBRARY = {
    np.logaddexp: (lambda x, y: logistic(x - y), lambda x, y: logistic(y - x)),
    np.logaddexp2: (lambda x, y: 1 / (1 + 2 ** (y - x)), lambda x, y: 1 / (1 + 2 ** (x - y))),
    np.reciprocal: lambda x: -1 / x**2,
    # Far out, NumPy's own value is that for a rounded multiple of pi.
    np.sinc: lambda x: (mp.cospi(x) - mp.sincpi(x)) / x if abs(x) < 1e3 else mp.nan,
    special.expit: lambda x: logistic(x) * logistic(-x),
    special.log_expit: lambda x: logistic(-x),
    special.logit: lambda x: 1 / (x * (1 - x)),
    special.exprel: lambda x: (mp.exp(x) * x - mp.expm1(x)) / x**2,
    special.entr: lambda x: -1 - mp.log(x),
    special.xlogy: (lambda x, y: mp.log(y), lambda x, y: x / y),
    special.xlog1py: (lambda x, y: mp.log1p(y), lambda x, y: x / (1 + y)),
    special.ndtr: normal_density,
    special.log_ndtr: lambda x: mp.sqrt(2 / mp.pi) / tail(-x / mp.sqrt(2)) if x < 40 else 0,
    special.erfcx: lambda x: 2 * x * tail(x) - 2 / mp.sqrt(mp.pi),
    special.erfcinv: lambda x: -erfinv_slope(inverse_erfc(x)),
    special.psi: lambda x: mp.psi(1, x) if x > 0 else (mp.pi / mp.sinpi(x)) ** 2 - mp.psi(1, 1 - x),
    special.rgamma: lambda x: -mp.rgamma(x) * mp.digamma(x),
    special.i0: lambda x: mp.besseli(1, x),
    special.i1: lambda x: mp.besseli(1, x, 1),
    special.i0e: lambda x: mp.exp(-abs(x)) * (mp.besseli(1, x) - mp.sign(x) * mp.besseli(0, x)),
    special.i1e: lambda x: mp.exp(-abs(x)) * (mp.besseli(1, x, 1) - mp.sign(x) * mp.besseli(1, x)),
}
CASES = {FUNCTIONS[name]: slopes for name, slopes in TABLE.items()} | LIBRARY


def test_every_partial_is_tried():
    # These are `multiply`, `maximum` and `minimum` by other names, and `where`.
    others = {"scale", "first_maximum", "first_minimum", "select"}
    others.add("tanh_slope")  # which only the second derivative of `tanh` reaches
    assert {name for name, rule in SCALAR_RULES.items() if rule.partials} == {*TABLE, *others}


def exact(slope, point):
    """None where the slope is not a finite real number."""
    with mp.workdps(40 + 2 * int(max(abs(math.log10(abs(x))) for x in point))):
        try:
            found = mp.mpmathify(slope(*map(mp.mpf, point)))
        except (ValueError, ZeroDivisionError):
            return None
    return float(found) if isinstance(found, mp.mpf) and math.isfinite(found) else None


# Only the sign of `copysign`'s second argument counts.
@pytest.mark.filterwarnings("ignore::loopgrad.ZeroDerivativeWarning")
@pytest.mark.parametrize("f", CASES, ids=lambda f: f.__name__)
@pytest.mark.long_table
def test_a_slope_has_twelve_digits(f):
    slopes = CASES[f] if isinstance(CASES[f], tuple) else (CASES[f],)
    points = np.array(PAIRS if len(slopes) == 2 else POINTS).reshape(-1, len(slopes))
    with np.errstate(all="ignore"):
        points = points[np.isfinite(f(*points.T))]
    found = lg.vmap(lg.grad(lambda p: f(p[0], p[1]) if len(p) == 2 else f(p[0])))(points)
    wrong = []
    for point, row in zip(points, found, strict=True):
        for slope, got in zip(slopes, row, strict=True):
            want = exact(slope, point)
            if want is not None and got != pytest.approx(want, 1e-12, 1e-306):
                wrong.append((*point.tolist(), float(got), want))
    assert not wrong


def test_a_saturated_tanh_in_each_dtype_and_order():
    x = np.array([-30, 1e-20, 9, 800.0])
    first = np.array([float(mp.sech(y) ** 2) for y in x])
    slope = lg.grad(np.tanh)
    np.testing.assert_allclose(lg.vmap(slope)(x.astype(np.float32)), first, 1e-6)
    np.testing.assert_allclose(lg.vmap(lg.grad(slope))(x), -2 * np.tanh(x) * first, 1e-12)
    for z in (9 + 1j, 18 - 2j, -30 + 0.5j):
        found = lg.jvp(np.tanh, (z,), (1 + 0j,))[1]
        assert found == pytest.approx(complex(mp.sech(z) ** 2), 1e-12, 0)
