"""Integrals: values against SciPy's, and derivatives against those of closed forms."""

import math
from itertools import product

import numpy as np
import pytest
from oracle import agrees, cases, define
from scipy import LowLevelCallable, integrate, interpolate, optimize, special, stats

import loopgrad as lg

NAMES = {
    **{name: getattr(np, name) for name in ["exp", "log", "sin", "cos", "sqrt", "pi", "inf"]},
    **{name: getattr(integrate, name) for name in ["quad", "quad_vec", "fixed_quad"]},
    **{name: getattr(integrate, name) for name in ["dblquad", "tplquad", "nquad"]},
    **{"math": math, "special": special, "stats": stats, "optimize": optimize},
}
POINT = np.array([0.7, 1.9])

# An integral in `a` and `b`, and its closed form.
INTEGRALS = cases("""
quad(lambda x, k: exp(-k * x), a, b, (a,))[0] == (exp(-a * a) - exp(-a * b)) / a
quad(lambda x: math.sin(a * x), b, 0)[0] == (cos(a * b) - 1) / a
quad(lambda x: cos(40 * a * x), 0, b, limit=200)[0] == sin(40 * a * b) / (40 * a)
quad(lambda x: exp(a * x), b, 1.9)[0] == (exp(a * 1.9) - exp(a * b)) / a
quad(lambda x: sin(30 * (a - 0.7) * x) * b, 0, 1)[0] == 15 * (a - 0.7) * b
quad(lambda x: exp(-a * x), b, inf)[0] == exp(-a * b) / a
quad(lambda x: exp(a * x), -inf, b)[0] == exp(a * b) / a
quad(lambda x: exp(-a * (x - b) ** 2), -inf, inf)[0] == sqrt(pi / a)
quad(lambda x: x**-b, a, inf)[0] == a ** (1 - b) / (b - 1)
quad(lambda x: x ** (a - 1) * exp(-b * x), 0, inf)[0] == special.gamma(a) / b**a
quad(lambda x: 1 / (1e-4 * b + (x - a) ** 2), -inf, inf)[0] == 100 * pi / sqrt(b)
quad(lambda x: 1 / math.sqrt(b * b - x * x), a, b)[0] == pi / 2 - np.arcsin(a / b)
quad(lambda x: sqrt(x - a), a, b)[0] == (b - a) ** 1.5 / 1.5
quad(lambda x: log(x * a), 0, b)[0] == b * log(a * b) - b
quad(lambda x: x**-a, 0, b)[0] == b ** (1 - a) / (1 - a)
quad(lambda x: b * x if x < a else 0.0, 0, 2)[0] == b * a * a / 2
quad(lambda x: b * x if x < a else 0.0, 0, 2, points=[a])[0] == b * a * a / 2
quad(lambda x: np.where(x * x < a, b, x), 0, 2)[0] == b * sqrt(a) + 2 - a / 2
quad(lambda x: abs(x - a), 0, b)[0] == (a * a + (b - a) ** 2) / 2
quad(lambda x: max(x - a, 0) * exp(-b * x), 0, inf)[0] == exp(-a * b) / b**2
quad(lambda x: math.floor(b * x), 0, 2, limit=200)[0] == 6 - 6 / b
quad(lambda x: np.interp(x, [0, a, 2], [0, a * b, 1]), 0, 2)[0] == a * b + 1 - a / 2
quad(lambda x: stats.norm.pdf(x, a, b), -inf, 1)[0] == special.ndtr((1 - a) / b)
quad(lambda x: exp(-a * x), 0, inf, weight="cos", wvar=b)[0] == a / (a * a + b * b)
quad(lambda x: a, 0, b, weight="sin", wvar=9 * a)[0] == (1 - cos(9 * a * b)) / 9
quad(lambda x: 1 / (a * a + x * x), 0, inf, weight="cos", wvar=b)[0] == pi / 2 / a * exp(-a * b)
quad(lambda x: x, 0, b, weight="cauchy", wvar=a)[0] == b + a * log((b - a) / a)
quad(lambda x: 1, 0, b, weight="alg", wvar=(-a, 1))[0] == b ** (2 - a) / (1 - a) / (2 - a)
quad(lambda x: a, 0, b, weight="alg-loga", wvar=(0, 0))[0] == a * (b * log(b) - b)
abs(quad(lambda x: exp(1j * a * x), 0, b, complex_func=True)[0]) == 2 * sin(a * b / 2) / a
quad(lambda x: exp(a * x), 0, b, full_output=1)[0] == (exp(a * b) - 1) / a
quad(lambda x: quad(lambda y: a * x * y, 0, x)[0], 0, b)[0] == a * b**4 / 8
quad(lambda x: optimize.brentq(lambda y: y * y - a * x, 0, 9), 1, b)[0]
    == sqrt(a) * (b**1.5 - 1) / 1.5
optimize.brentq(lambda t: quad(lambda x: exp(a * x), 0, t)[0] - b, 0, 5) == log(1 + a * b) / a
quad_vec(lambda x: x ** np.arange(3) * a, 0, b)[0].sum() == a * (b + b**2 / 2 + b**3 / 3)
quad_vec(lambda x, k: exp(-k * x), 0, inf, args=(np.array([[a], [b]]),))[0].prod() == 1 / (a * b)
quad_vec(lambda x: b * (x < a), 0, 1)[0] == a * b
fixed_quad(lambda x, k: k * x**5, a, b, (a,), n=3)[0] == a * (b**6 - a**6) / 6
dblquad(lambda y, x: a * x * y, 0, b, 0, lambda x: a * x)[0] == a**3 * b**4 / 8
dblquad(lambda y, x, k: exp(-k * x - b * y), 0, inf, 0, inf, (a,))[0] == 1 / (a * b)
dblquad(lambda y, x: b, -a, a, 0, lambda x: sqrt(a * a - x * x))[0] == b * pi * a * a / 2
tplquad(lambda z, y, x: a * z, 0, b, 0, lambda x: x, 0, lambda x, y: y)[0] == a * b**4 / 24
nquad(lambda x, y, k: k * x * y, [lambda y, k: (0, y), (0, b)], (a,))[0] == a * b**4 / 8
quad(lambda x: b * x**3 / (exp(x / a) - 1), 0, inf)[0] == b * (a * pi) ** 4 / 15
quad(lambda x: b * log(abs(x - a)), 0, 2)[0] == b * (a * log(a) + (2 - a) * log(2 - a) - 2)
quad(lambda x: b * np.array([x, a, 0]).max(), 0, 2)[0] == b * (a * a / 2 + 2)
quad(lambda x: b * (np.arctan2(x - a, -b) + np.arctan((x - a) / b)), 0, 2)[0]
    == 2 * pi * b * (1 - a)
""")


def program(expression):
    return define(f"def f(p):\n a, b = p\n return {expression}", **NAMES)


def assert_near(got, want, tolerance=1e-7):
    np.testing.assert_allclose(got, want, tolerance, tolerance * np.abs(want).max(), False)


def rows(*quick):
    return [
        pytest.param(
            *map(program, row.split(" == ")), id=row, marks=[pytest.mark.slow][i in quick :]
        )
        for i, row in enumerate(INTEGRALS)
    ]


@pytest.mark.parametrize(("f", "exact"), rows(0, 23, 34, 37))
def test_the_value_is_scipys(f, exact):
    ours, theirs = lg.jit(f)(POINT), f(POINT)
    assert ours == pytest.approx(theirs, 1e-11, 1e-14)


@pytest.mark.parametrize(("f", "exact"), rows(19))
def test_the_gradient(f, exact):
    assert_near(lg.grad(f)(POINT), lg.grad(exact)(POINT))


@pytest.mark.parametrize(("f", "exact"), [x for x in rows() if "tplquad" not in x.id])
def test_the_hessian(f, exact):
    """That of a triple integral takes minutes to compile."""
    assert_near(lg.hessian(f)(POINT), lg.hessian(exact)(POINT), 1e-6)


def awkward(x, kind, p):
    if kind == 0:
        return np.abs(x) ** p * np.exp(-x * x)
    if kind == 1:
        return np.log(np.abs(x)) * np.cos(9 * p * x) / (1 + x**4)
    return (1.0 if x < p else -1.0) / (1e-3 + (x - 0.3) ** 2)


def test_the_compiled_steps_are_quadpacks(recwarn):
    def f(kind, p, a, b, limit):
        options = {"limit": limit, "epsabs": 1e-9}
        return integrate.nquad(awkward, [(a, b)], (kind, p), options, full_output=True)

    compiled, same = lg.jit(f), []
    ranges = (0.0, 2.0), (3.0, -1.1), (0.0, np.inf), (-np.inf, 0.0), (-np.inf, np.inf), (1.0, 1.0)
    for kind, p, (a, b), limit in product(range(3), (-0.6, 0.45, 2.0), ranges, (9, 50, 200)):
        ours, theirs = (g(kind, p, a, b, limit) for g in (compiled, f))
        assert ours[0] == pytest.approx(theirs[0], 1e-10, 1e-12)
        assert ours[1] == pytest.approx(theirs[1], 0.1, 1e-10)
        same.append(ours[2] == theirs[2])
    assert np.mean(same) > 0.95  # Rounding may decide a step.


@pytest.mark.slow
def test_the_compiled_steps_with_points_are_quadpacks(recwarn):
    def f(kind, p, a, points, limit):
        return integrate.quad(awkward, a, 2.0, (kind, p), points=points, limit=limit)

    compiled = lg.jit(f)
    points = map(np.array, ([0.0, 0.45], [1.0, 0.0, 1.0, 7.0], [0.0, 0.3, -0.6, 1.5], [0.0, 9.0]))
    for given in product(range(3), (-0.6, 0.45, 2.0), (-1.1, 0.0, 3.0), points, (9, 50)):
        (value, error), want = compiled(*given), f(*given)
        assert value == pytest.approx(want[0], 1e-10, 1e-12)
        assert error == pytest.approx(want[1], 0.1, 1e-10)


@pytest.mark.slow
def test_an_integral_that_goes_well_makes_no_call_of_python(monkeypatch):
    f = lg.jit(program("quad(lambda x: x ** (a - 1) * exp(-b * x), 0, inf)[0]"))
    want = f(POINT)
    monkeypatch.setattr(integrate._quadpack, "_qagie", None)
    assert f(POINT) == want


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    cases("""
quad(lambda x: b / x, 0, a)[0]
quad(lambda x: sin(200 * a * x), 0, b, limit=3)[0]
dblquad(lambda y, x: b / y, 0, a, 0, 1)[0]
"""),
)
def test_a_failure_warns_and_has_no_slope(source):
    f = program(source)
    with pytest.warns(integrate.IntegrationWarning):
        want = f(POINT)
    with pytest.warns(integrate.IntegrationWarning):
        value, slope = lg.value_and_grad(f)(POINT)
    assert value == pytest.approx(want)
    assert np.isnan(slope).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    cases("""
quad(lambda x: 1 / x, -float(a), a)
quad(lambda x: math.log(x - a), 0, b)
quad(lambda x: x, a, b, epsabs=0, epsrel=0)
quad(lambda x: x, a, b, limit=0)
quad(lambda x: x, a, inf, points=[1])
quad(lambda x: x, a, b, weight="tan", wvar=1)
quad(lambda x: 1j * x, a, b)
quad(lambda x: p * x, a, b)
quad(lambda x, k: x, a, b)
fixed_quad(lambda x: x, a, inf)
"""),
)
def test_errors_are_scipys(source):
    f, kinds = program(source), (ZeroDivisionError, ValueError, TypeError)
    with pytest.raises(kinds):
        f(POINT)
    agrees(f, POINT, raises=kinds)


def guarded(a):
    try:
        return integrate.quad(lambda x: math.sqrt(x - a), 0, 1)[0]
    except ValueError:
        return -1.0


def counted(a):
    points = []
    value = integrate.quad(lambda x: points.append(x) or np.sqrt(a * x), 0, 1)[0]
    return value, len(points)


def detailed(a):
    value, _, details = integrate.quad(np.sin, 0, a, full_output=True)
    return value, details["neval"]


def turning(a):
    def f(x):
        return np.exp(1j * x) * np.sqrt(x)

    options = {"weight": "cos", "wvar": 2, "complex_func": True}
    return integrate.quad(f, a, 0.2, complex_func=True)[0], integrate.quad(f, a, 1, **options)[0]


def of_a_spline(a):
    spline = interpolate.CubicSpline([0, 1, 2, 3], [0, a, 1, 0])
    return integrate.quad(spline, 0, 3)[0]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
@pytest.mark.parametrize("f", [guarded, counted, detailed, turning, of_a_spline])
def test_programs(f):
    compiled = lg.jit(f)
    for a in (0.5, 0.0):
        agrees(f, a, compiled=compiled, strict=False)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_an_integrand_without_source():
    square = LowLevelCallable(lg.cfunc(lambda x: x * x, "double(double)"))
    assert lg.grad(lambda a: a * integrate.quad(square, 0, 3)[0])(2.0) == pytest.approx(9)
    with pytest.raises(lg.CompileError, match="A derivative passes through"):
        lg.grad(lambda a: integrate.quad(square, 0, a)[0])(2.0)


@pytest.mark.slow
def test_effects_are_not_repeated_for_a_derivative(capsys):
    def f(a):
        return integrate.quad(lambda x: print("call") or a * x, 0, 2)[0]

    assert lg.grad(f)(3.0) == pytest.approx(2)
    assert capsys.readouterr().out == "call\n" * 21


@pytest.mark.slow
@pytest.mark.parametrize("row", [5, 15, 23, 34, 38])
def test_batches_in_forward_mode(row):
    def slopes(f):
        return lg.vmap(lambda p: lg.jvp(f, (p,), (POINT,)))(POINT + np.linspace(0, 0.1, 9)[:, None])

    assert_near(*(slopes(program(x)) for x in INTEGRALS[row].split(" == ")))
