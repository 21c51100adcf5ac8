"""Every ufunc of `scipy.special`, as a call of SciPy's own machine code."""

import subprocess
import sys

import numpy as np
import pytest
from loop_code import statements
from oracle import agrees, cases, define, slope_agrees
from scipy import special
from scipy.special import _ufuncs

import loopgrad as lg
from loopgrad.backends.loop_ir.expressions import walk
from loopgrad.backends.loop_ir.statements import Parallel, Scheduled
from loopgrad.ops.special.partials import PARTIALS

pytestmark = pytest.mark.filterwarnings("ignore:non-integer arg n is deprecated")

PUBLIC = sorted({x.__name__ for x in vars(special).values() if isinstance(x, np.ufunc)})
# Two points within the domain of most functions. The others have theirs below.
# Only Python's floats are differentiated.
ORDINARY = [(0.35, 0.6, 0.45, 0.7, 0.2), (2.6, 1.3, 0.8, 0.4, 0.5)]
POINTS = {
    "bdtr bdtrc bdtri nbdtr nbdtrc nbdtri _binom_pmf _binom_cdf _binom_sf": [(2, 7, 0.3)],
    "_nbinom_pmf _nbinom_cdf _nbinom_sf": [(2, 3.5, 0.3), (0, 3.5, 0.9)],
    "kn yn expn pdtr pdtrc pdtri smirnov smirnovi": [(0, 0.4), (3, 0.7)],
    "eval_hermite eval_hermitenorm": [(0, 0.4), (1, 0.0), (5, -0.7)],
    "eval_legendre eval_chebyt eval_chebyu": [
        (0, 1.0),
        (1, -1.0),
        (-4, 0.3),
        (2.5, 0.3),
        (-1, 0.2),
    ],
    "eval_laguerre eval_sh_legendre eval_chebys": [(0, 1.0), (1, 0.0), (6, 0.3), (2.5, 0.3)],
    "eval_gegenbauer eval_genlaguerre": [(0, 0.6, 1.0), (1, 0.6, 0.0), (6, 1.5, 0.3)],
    "eval_jacobi": [(0, 0.5, 1.5, -1.0), (1, 0.0, 0.0, 1.0), (6, 1.5, -0.5, 0.3)],
    "jv iv yv kv ive kve": [(0.0, 0.7), (2.0, 30.0), (-1.3, 2.0), (40.5, 3.0)],
    "gammainc gammaincc": [(0.05, 0.3), (3.0, 40.0), (40.0, 3.0), (900.0, 880.0)],
    "betainc betaincc": [(1.0, 1.0, 0.5), (40.0, 3.0, 0.1), (3.0, 60.0, 0.6)],
    "stdtr": [(3.0, 0.0), (0.7, -9.0), (200.0, 6.0)],
    "ellipk ellipe": [(0.0,), (0.199,), (0.7,), (-9.5,)],
    "sici shichi fresnel dawsn erfi airy": [(0.3,), (-9.5,)],
    "spence": [(1.0,), (0.3,), (4.0,)],
    "boxcox boxcox1p inv_boxcox inv_boxcox1p": [(1.7, 0.0), (0.4, -0.8)],
    "voigt_profile": [(0.0, 1.0, 0.5), (3.0, 0.1, 0.4), (2.0, 1.0, 0.1)],
    "ndtri_exp": [(-0.2,), (-40.0,)],
    "_zeta": [(2.5, 0.7)],
    "ellipj ellipkinc ellipeinc": [(0.35, 0.6), (7.0, 0.9)],
    "_lambertw": [(0.35, 0, np.float64(1e-12)), (-0.2, -1, np.float64(1e-12))],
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
    f = calls_of(
        [x for x in names if x not in ("nbdtr", "nbdtrc", "nbdtri", "bdtr", "bdtrc", "bdtri")]
    )
    agrees(f, *columns)
    assert "routine" not in str(lg.jit(f).lower(*columns))


def difference(f, x, h):
    return (
        45 * (f(x + h) - f(x - h)) - 9 * (f(x + 2 * h) - f(x - 2 * h)) + f(x + 3 * h) - f(x - 3 * h)
    ) / (60 * h)


def check_slopes(name, point, backend):
    """Each first derivative against SciPy's values, and each second against the first."""
    ufunc = getattr(_ufuncs, name)
    moving = tuple(i for i, x in enumerate(point) if type(x) is float)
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


COMMON = ["kv", "gammaincinv", "ellipj"]


@pytest.mark.parametrize(
    "name", [x if x in COMMON else pytest.param(x, marks=pytest.mark.slow) for x in PARTIALS]
)
def test_two_derivatives_by_each_argument(name):
    points = [x for x in points_of(name) if not np.isnan(getattr(_ufuncs, name)(*x)).any()]
    assert points
    for point in points[:1] if name in COMMON else points:
        check_slopes(name, point, "cpu" if name in COMMON else "reference")


CALLS = """
special.airy(x)[1] * special.sici(x)[0], special.wofz(x + 0.5j).imag, special.erf(x * 1j).imag
special.spherical_jn([[0], [3]], x - 1), special.spherical_yn(1, -x, True), special.zeta(2, x)
special.spherical_kn(1, x - 1), special.kv(0.3, x + 1j).real, special.loggamma(x + 1j).imag
special.jvp(1, x), special.struve(x[0], x), special.legendre(3)(x), special.hankel1(x, 2.0).imag
"""


@pytest.mark.parametrize("call", cases(CALLS))
@pytest.mark.long_table
def test_complex_numbers_and_wrappers(call):
    f = define(f"def f(x): return sum([np.sum(y) for y in ({call})])", special=special)
    agrees(f, np.array([0.3, 1.2, 2.5]), backend="reference")
    slope_agrees(f, np.array([0.3, 1.2, 2.5]), backend="reference")


def test_dtypes_outputs_and_loops():
    def f(x, n, out):
        total = 0.0
        for i in range(len(x)):
            total += special.ellipk(x[i]) * special.eval_legendre(i, x[i])
        special.fresnel(x, out=(out[0], out[1]))
        special.kv(n, x, out=out[2], where=n > 1)
        small = x.astype(np.float32)
        return (
            total,
            special.expn(n, small),
            special.dawsn(small),
            special.kelvin(small),
            special.exp1(n),
        )

    agrees(f, np.linspace(0.1, 0.9, 11), np.arange(11), np.zeros((3, 11)))


def test_a_value_and_its_slope_share_one_call():
    f = lg.value_and_grad(lambda a, x: np.sum(special.lambertw(a * x).real))
    nests = [s.nest for s in statements(f, 2.0, np.ones(64)) if isinstance(s, Scheduled)]
    hot = [nest.expressions for nest in nests if not nest.is_cold]
    assert sum(any(x.op == "special" for x in walk(roots)) for roots in hot) == 1


def test_on_threads_and_in_lanes():
    x = np.linspace(0.1, 9, 20_003)
    agrees(lambda x: special.gammainc(x[::-1], x), x)
    slopes = lg.vmap(lg.grad(lambda v: special.iv(v, 2.0)))(x)
    np.testing.assert_allclose(slopes, difference(lambda v: special.iv(v, 2.0), x, 1e-3), 1e-9)


def test_differences_keep_their_digits_in_both_tails():
    """Against the series, which serves `gammainc` but not `gdtr`."""
    a, x = np.meshgrid(np.geomspace(1e-6, 300, 12), np.geomspace(1e-4, 500, 12))
    found, exact = (
        lg.jit(lg.grad(lambda a, f=f: np.sum(f(a, x))), backend="reference")(a)
        for f in (lambda a, x: special.gdtr(1.0, a, x), special.gammainc)
    )
    np.testing.assert_allclose(found, exact, 1e-9, 1e-280)


def test_the_upper_incomplete_beta_function_everywhere():
    shapes, x = (
        np.array([-1, 0, 1e-9, 0.4, 7, 280, 1e7, np.inf, np.nan]),
        np.geomspace(1e-20, 1, 41),
    )
    args = shapes[:, None, None], shapes[:, None], np.array([-1, 0, *x, 0.9, 1 - 1e-12, 2])
    found = lg.jit(lambda *args: special.betaincc(*args), backend="reference")(*args)
    np.testing.assert_allclose(found, special.betaincc(*args), 1e-12, 1e-290)


def test_differences_that_cannot_be_trusted_are_nan():
    def slopes(p):
        return lg.grad(lambda p: special.ellipj(0.5, p[0])[0] + special.hyp1f1(1, p[1], 0.5))(p)

    for backend in "cpu", "reference":  # at the edge of the domain, and at a pole
        assert np.isnan(lg.jit(slopes, backend=backend)(np.array([1.0, -2.0]))).all()


def test_only_the_argument_that_lacks_a_derivative_is_refused():
    def f(v, x):
        return special.ive(v, x + 1j).real

    slope_agrees(f, 0.5, 2.0, backend="reference")
    with pytest.raises(lg.CompileError, match="by a complex argument"):
        lg.grad(f, 1)(0.5, 2.0)


def test_scipys_exceptions_are_raised():
    f = lg.jit(lambda x: special.ellipk(x))
    for _ in range(200):  # until the call itself is native
        with special.errstate(singular="raise"), pytest.raises(special.SpecialFunctionError):
            f(1.0)
        assert f(1.0) == np.inf


def test_no_helper_thread_runs_what_may_raise():
    def is_shared(f):
        return any(isinstance(s, Parallel) for s in statements(f, np.ones(100_000)))

    def in_a_loop(x):
        for i in range(len(x)):
            x[i] = _ufuncs._ncx2_pdf(x[i], 2.0, 3.0)

    assert is_shared(lambda x: special.kv(2.0, x))
    assert not is_shared(lambda x: _ufuncs._ncx2_pdf(x, 2.0, 3.0).sum())
    assert not is_shared(in_a_loop)


@pytest.mark.slow
def test_a_stored_program_is_linked_anew(tmp_path, monkeypatch):
    program = tmp_path / "program.py"
    program.write_text(
        "import loopgrad as lg\nfrom scipy.special import kv\n"
        "def f(v): return kv(v, 2.0)\nprint(lg.jit(lg.grad(f))(0.5))"
    )
    monkeypatch.setenv("LOOPGRAD_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("LOOPGRAD_CACHE_MB", "10")
    first, second = (subprocess.check_output([sys.executable, program]) for _ in range(2))
    assert first == second
    assert list((tmp_path / "cache").iterdir())
