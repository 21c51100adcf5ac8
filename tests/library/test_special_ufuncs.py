"""Every ufunc of `scipy.special`, as a call of SciPy's own machine code."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from oracle import agrees, cases, define
from scipy import special
from scipy.special import _ufuncs

import loopgrad as lg
from loopgrad.ops.special.partials import FLAT, PARTIALS

pytestmark = pytest.mark.filterwarnings("ignore:non-integer arg n is deprecated")

PUBLIC = sorted({x.__name__ for x in vars(special).values() if isinstance(x, np.ufunc)})
# Two points within the domain of most functions. The others have theirs below.
ORDINARY = [(0.35, 0.6, 0.45, 0.7, 0.2), (2.6, 1.3, 0.8, 0.4, 0.5)]
POINTS = {
    "bdtr bdtrc bdtri nbdtr nbdtrc nbdtri _binom_pmf _binom_cdf _binom_sf": [(2, 7, 0.3)],
    "_nbinom_pmf _nbinom_cdf _nbinom_sf": [(2, 3.5, 0.3), (0, 3.5, 0.9)],
    "kn yn expn pdtr pdtrc pdtri smirnov smirnovi": [(0, 0.4), (3, 0.7)],
    "eval_hermite eval_hermitenorm": [(0, 0.4), (1, 0.0), (5, -0.7)],
    "eval_legendre eval_chebyt eval_chebyu": [(0, 1.0), (1, -1.0), (-4, 0.3), (2.5, 0.3), (-1, 0.2)],
    "eval_laguerre eval_sh_legendre eval_chebys": [(0, 1.0), (1, 0.0), (6, 0.3), (2.5, 0.3)],
    "eval_gegenbauer eval_genlaguerre": [(0, 0.6, 1.0), (1, 0.6, 0.0), (6, 1.5, 0.3)],
    "eval_jacobi": [(0, 0.5, 1.5, -1.0), (1, 0.0, 0.0, 1.0), (6, 1.5, -0.5, 0.3)],
    "jv iv yv kv ive kve": [(0.0, 0.7), (2.0, 30.0), (-1.3, 2.0), (40.5, 3.0)],
    "gammainc gammaincc": [(0.05, 0.3), (3.0, 40.0), (40.0, 3.0), (900.0, 880.0)],
    "betainc betaincc": [(1.0, 1.0, 0.5), (40.0, 3.0, 0.1), (3.0, 60.0, 0.6)],
    "stdtr": [(3.0, 0.0), (0.7, -9.0), (200.0, 6.0)],
    "ellipk ellipe sici shichi fresnel dawsn erfi airy": [(0.3,), (-9.5,)],
    "spence": [(1.0,), (0.3,), (4.0,)],
    "boxcox boxcox1p inv_boxcox inv_boxcox1p": [(1.7, 0.0), (0.4, -0.8)],
    "voigt_profile": [(0.0, 1.0, 0.5), (3.0, 0.1, 0.4), (2.0, 1.0, 0.1)],
    "ndtri_exp": [(-0.2,), (-40.0,)],
    "_zeta": [(2.5, 0.7)],
    "lpmv": [(1, 3.0, 0.4)],
}
POINTS = {name: points for names, points in POINTS.items() for name in names.split()}
SPHERICAL = {name: [(0, 0.4), (3, 7.0)] for name in PARTIALS if "spherical" in name}


def points_of(name):
    return (POINTS | SPHERICAL).get(name) or [x[: getattr(_ufuncs, name).nin] for x in ORDINARY]


def calls_of(names):
    """One function that calls each ufunc, since a compilation costs more than many calls."""
    functions = tuple(getattr(_ufuncs, name) for name in names)
    return lambda *args: [function(*args[: function.nin]) for function in functions]


@pytest.mark.parametrize(
    "names", [PUBLIC[::12], *(pytest.param(PUBLIC[i::4], marks=pytest.mark.slow) for i in range(4))]
)
def test_values_without_python(names):
    columns = [np.array([1, 2, 0, 3, 2, 1, 4, 2, 1, 3, 5])]
    columns += [np.linspace(a, b, 11) for a, b in [(3, 0.5), (0.1, 0.9), (0.9, 0.2), (0.3, 0.6)]]
    columns[1][:3] = 3, 4, 2
    f = calls_of([x for x in names if x not in ("nbdtr", "nbdtrc", "nbdtri", "bdtr", "bdtrc", "bdtri")])
    agrees(f, *columns)
    assert "routine" not in str(lg.jit(f).lower(*columns))


def difference(f, x, h):
    return (45 * (f(x + h) - f(x - h)) - 9 * (f(x + 2 * h) - f(x - 2 * h)) + f(x + 3 * h) - f(x - 3 * h)) / (60 * h)


def check_slopes(name, point, backend):
    """Each first derivative against SciPy's values, and each second against the first."""
    ufunc = getattr(_ufuncs, name)
    moving = tuple(i for i, x in enumerate(point) if not isinstance(x, int))
    x = np.array([point[i] for i in moving])

    def f(x):
        found = ufunc(*[x[moving.index(i)] if i in moving else point[i] for i in range(len(point))])
        parts = np.array(found).ravel()
        return np.concatenate([parts.real, parts.imag])

    first = lg.jit(lg.jacrev(f), backend=backend)
    second = lg.jit(lg.jacfwd(lg.jacrev(f)), backend=backend)
    for function, slopes, tolerance in (f, first(x), 1e-8), (first, second(x), 3e-6):
        for i, unit in enumerate(np.eye(len(x))):
            want = difference(lambda t: function(x + t * unit), 0, 1e-3)  # noqa: B023
            floor = tolerance * 1e-2 * np.abs(function(x)).max() + 1e-12
            np.testing.assert_allclose(slopes[..., i], want, tolerance, floor, f"{point} by {i}")
