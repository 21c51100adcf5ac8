"""`scipy.special` over the whole real line, and its derivatives."""

import subprocess
import sys

import numpy as np
import pytest
from oracle import agrees, define
from scipy import special

import loopgrad as lg

SIZES = np.concatenate(
    [
        10.0 ** np.linspace(-300, 300, 31),
        np.geomspace(1e-6, 700, 150),
        np.arange(0, 25, 0.5),
        1 - np.geomspace(1e-16, 0.5, 20),
        [np.inf, np.nan],
    ]
)
LINE = np.concatenate([SIZES, -SIZES])
FEW = np.array(
    [0, 1e-3, 0.3, 1, 2, 2.5, 7, 12.25, 40, 169.5, 400, 1000, -0.4, -1, -3, -6.7, np.nan]
)

# Each family is compiled as one function. The points are where its derivatives are checked.
UNARY = {
    "expit log_expit expm1 exprel erf erfc erfcx ndtr log_ndtr": [-12.0, -1, 0, 0.5, 1.7, 8],
    "logit log1p entr erfinv erfcinv ndtri": [0.05, 0.25, 0.5, 0.9],
    "gamma gammaln gammasgn digamma": [-2.5, -0.3, 0.4, 1, 2, 17],
    "rgamma i0 j0 j1": [-3.0, 0, 0.5, 2, 20, 23],
    "i1 i0e i1e": [-3.0, 0.5, 20, 23],
}
BINARY = {
    "xlogy xlog1py rel_entr kl_div": [(0.5, 0.7), (3.0, 0.4), (2.0, 2.0)],
    "beta betaln": [(0.5, 0.7), (3.0, 3.0), (200.0, 1.5), (-0.3, 12.0)],
    "binom": [(7.0, 2.0), (3.0, 5.0), (200.0, 3.0)],
    "gammainc gammaincc": [(0.5, 0.7), (2.0, 5.0), (30.0, 31.0)],
}


def family(names):
    functions = tuple(getattr(special, name) for name in names.split())
    return lambda *args: np.stack([function(*args) for function in functions])


def assert_close(names, got, want, rtol, atol):
    for name, ours, theirs in zip(names.split(), got, want, strict=True):
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, rtol, atol, err_msg=name)


@pytest.mark.parametrize("names", UNARY)
def test_functions_of_one_argument(names, backend):
    # Near a root, only the absolute error is small. Far out, SciPy's `j0` loses its phase.
    has_roots = "j0" in names or "digamma" in names
    x = LINE[~(np.abs(LINE) > 1e3) | np.isinf(LINE)] if "j0" in names else LINE
    # SciPy's `digamma` is inaccurate beside its pole at -1.
    x = x[~((x > -1) & (x < -0.99))] if "digamma" in names else x
    got = lg.jit(family(names), backend=backend)(x)
    assert_close(names, got, family(names)(x), 2e-13, 4e-15 if has_roots else 1e-300)


def test_single_precision():
    names, x = " ".join(UNARY), np.linspace(-3.3, 9, 42, dtype=np.float32)
    assert_close(names, lg.jit(family(names))(x), family(names)(x), 2e-6, 1e-7)


@pytest.mark.parametrize("names", BINARY)
def test_functions_of_two_arguments(names):
    got = lg.jit(family(names))(FEW[:, None], FEW)
    atol = 1e-300 if names.startswith("binom") else 1e-14
    want = family(names)(FEW[:, None], FEW)
    if names.startswith("beta"):  # A pole has no sign, and SciPy's depends on the arguments' order.
        got[0, np.isinf(got[0])] = want[0, np.isinf(want[0])] = np.inf
    assert_close(names, got, want, 1e-11, atol)


def test_polygamma():
    orders, x = np.array([0, 1, 2, 3, 8, 30])[:, None], np.array([*FEW, 1e30, np.inf])
    got = lg.jit(lambda n, x: special.polygamma(n, x))(orders, x)
    np.testing.assert_allclose(got, special.polygamma(orders, x), 1e-13)


def test_counts_are_scipys():
    n = np.arange(-1, 45)
    combs, factorials = lg.jit(lambda n: (special.comb(n[:, None], n), special.factorial(n[:23])))(
        n
    )
    assert combs.tolist() == special.comb(n[:, None], n).tolist()
    assert factorials.tolist() == [special.factorial(k, exact=True) for k in n[:23]]


def with_slope(f):
    """The function's values and derivatives so far, and one more."""

    def more(t, points):
        values, slopes = lg.jvp(lambda t: f(t, points), (t,), (1.0,))
        return (*values, slopes[-1])

    return more


@pytest.mark.parametrize(("names", "points"), [*UNARY.items(), *BINARY.items()])
@pytest.mark.long_table
def test_each_derivative_is_the_slope_of_the_last(names, points):
    functions, points = family(names), np.array(points).T

    def f(t, points):
        return (
            functions(points + t)
            if points.ndim == 1
            else functions(points[0] + t, points[1] - 2 * t),
        )

    # Long series and loops are slow to differentiate, so those stop at the second.
    for _ in range(3 if "expit" in names or "ndtri" in names or "digamma" in names else 2):
        f = with_slope(f)
    compiled, h = lg.jit(f, backend="reference"), 2.0**-13
    at = [np.array(compiled(k * h, points)) for k in (-2, -1, 0, 1, 2)]
    differences = (8 * (at[3] - at[1]) - (at[4] - at[0])) / (12 * h)
    np.testing.assert_allclose(at[2][1:], differences[:-1], 1e-6, 1e-7)


def test_logsumexp_keeps_small_terms_and_ignores_impossible_ones():
    f = lg.jit(lg.value_and_grad(lambda x: special.logsumexp(x)))
    value, slope = f(np.array([0.0, -50.0, -np.inf]))
    np.testing.assert_allclose([value, *slope], [np.exp(-50), 1, np.exp(-50), 0], 1e-14)
    hessian = lg.hessian(lambda x: special.logsumexp(x))(np.array([900.0, 900.0]))
    np.testing.assert_allclose(hessian, [[0.25, -0.25], [-0.25, 0.25]])


def test_importing_loopgrad_leaves_scipy_alone():
    check = "import loopgrad, sys; sys.exit('scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    "call",
    ["jv(2.5, x)", "iv([[0.5], [3]], x)", "yv(1, x)", "kv(5 / 6, x)", "kn(2, x)", "k0(x)", "y1(x)"],
)
def test_bessel_functions_of_any_order_have_derivatives_by_x(call):
    f = define(f"def f(x): return special.{call}", special=special)
    x = np.array([0.3, 2.0, 7.5])
    for given in x, x.astype(np.float32), 1.5:
        agrees(f, given, backend="reference")
    lg.check_grads(lg.jit(f, backend="reference"), (x,), 2, ["rev"])


def test_first_slopes_of_an_incomplete_function_keep_no_tape():
    x = np.linspace(0.1, 9, 1000)
    by_shape, by_point = (lg.grad(lambda a, x: special.gammainc(a, x).sum(), i) for i in (0, 1))
    assert "append" not in str(lg.jit(by_shape).lower(2.5, x))
    assert "= loop" not in str(lg.jit(by_point).lower(2.5, x))
