"""Scalar operations on the xla back end: their accuracy, their edges, and no algebra on them."""

import math

import numpy as np
import pytest
from oracle import define
from scalar_inputs import BINARY, UNARY, arguments, assert_identical, edges, errors_in_ulp, pairs
from scipy import special

import loopgrad as lg
from loopgrad.backends.stablehlo import device

each_float = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def on_xla(f, *args):
    return lg.jit(f, backend="xla")(*args)


def is_subnormal(x):
    return (x != 0) & (abs(x) < np.finfo(x.dtype).tiny)


def flushed(x):
    return np.where(is_subnormal(x), x * 0, x)


def sample(x):
    """Of those that the CPU back end is tested on. Their edge cases come last."""
    return flushed(np.concatenate([x[:: len(x) // 8000], x[-1024:]]))


def grid(values, count):
    return [side.flatten() for side in np.meshgrid(*[values] * count)]


def assert_all_identical(sources, **arrays):
    """Each expression has its own copy of the arrays, as some rewrites need a value used once."""
    lines = [f"def f({', '.join(name + 's' for name in arrays)}):", "    found = []"]
    for i, source in enumerate(sources):
        lines += [f"    {name} = {name}s[{i}]" for name in arrays]
        lines.append(f"    found.append({source})")
    f = define("\n".join([*lines, "    return found"]), np=np)
    args = [np.stack([x] * len(sources)) for x in arrays.values()]
    for source, got, want in zip(sources, on_xla(f, *args), f(*args), strict=True):
        assert got.dtype == want.dtype, source
        assert repr(got.tolist()) == repr(want.tolist()), source


@each_float
def test_elementary_functions_are_within_4_ulp(dtype):
    x, y, z = (sample(side) for side in (arguments(dtype, 0), *pairs(dtype)))

    def everything(x, y, z):
        return [f(x) for f in UNARY] + [f(y, z) for f in BINARY]

    for function, got in zip(UNARY + BINARY, on_xla(everything, x, y, z), strict=True):
        args = (x, y, z)[function.nin - 1 :][: function.nin]
        want = function(*args)
        kept = (abs(want) > np.finfo(dtype).tiny) | (want == 0) | np.isnan(want)
        assert errors_in_ulp(function, got[kept], *(a[kept] for a in args)).max() <= 4, function


def test_round_answers_are_exact():
    n = np.arange(23.0)

    def f(n, tens):
        return np.log10(tens), np.log2(np.exp2(n)), np.hypot(3 * n, 4 * n), special.gamma(n + 1)

    factorials = [float(math.factorial(k)) for k in range(23)]
    for got, want in zip(on_xla(f, n, 10**n), (n, n, 5 * n, factorials), strict=True):
        assert_identical(got, want)


def test_special_functions():
    sizes = np.concatenate([np.geomspace(1e-300, 1e-3, 20), np.geomspace(1e-3, 170, 900)])
    sizes = np.concatenate([sizes, np.arange(0, 30, 0.5), [np.inf, np.nan]])
    x = np.concatenate([sizes, -sizes])
    # Near a root, only the absolute error is small.
    floors = {"erfc": 1e-300, "gamma": 0, "gammaln": 1e-14, "j0": 4e-15, "j1": 4e-15}
    functions = [getattr(special, name) for name in floors]
    found = on_xla(lambda x: [f(x) for f in functions], x)
    for (name, floor), function, got in zip(floors.items(), functions, found, strict=True):
        np.testing.assert_allclose(got, function(x), 1e-13, floor, err_msg=name)


@each_float
def test_floats_at_their_edges(dtype):
    x, y = grid(flushed(edges(np.dtype(dtype))), 2)
    sources = ["x // y", "x % y", "np.fmod(x, y)", "np.nextafter(x, y)", "np.copysign(x, y)"]
    sources += ["np.sign(x)", "np.trunc(x)", "np.rint(x)", "np.maximum(x, y) + 0"]
    assert_all_identical(sources, x=x, y=y)


def test_large_reductions_keep_a_nan():
    x = np.ones((4, 2000))
    x[1, 700] = np.nan
    found = on_xla(lambda x: (x.max(), x.min(1)[1], x.max(0)[700], np.maximum(x, 0).sum()), x)
    assert np.isnan(found).all()


def test_subnormals_count_as_zero():
    x = np.full(3, 1e-40, np.float32)
    root, power, angle = on_xla(lambda x: (np.cbrt(x), x**0.3, np.arctan2(x, x)), x)
    assert not (root.any() or power.any() or angle.any())


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_integers_at_their_edges(dtype):
    x, y = grid(edges(np.dtype(dtype)), 2)
    sources = ["x // y", "x % y", "np.fmod(x, y)", "x << y", "x >> y", "x >> 3", "abs(x)"]
    assert_all_identical([*sources, "x ** np.maximum(y, 0)", "x ** 70"], x=x, y=y)


def test_casts_out_of_range_are_the_cpus():
    def casts(x):
        return [x.astype(code) for code in ("?", "i1", "u1", "i2", "i4", "u4", "i8", "u8")]

    x = np.array([-2.7, 300.5, 7e4, -7e4, 3e9, -3e9, 1e19, -1e19, np.inf, -np.inf, np.nan])
    if np.array(np.nan).astype(np.int32) == 0:
        pytest.skip("this processor's conversions saturate")
    for got, want in zip(on_xla(casts, x), lg.jit(casts)(x), strict=True):
        np.testing.assert_array_equal(got, want)


ALGEBRA = [
    *("x + 0", "x - -0.0", "(x + 0.1) - 0.1", "(0.3 - x) + 1e10", "(x * 0.1) * 0.7"),
    *("(x * 0.1) * y[0]", "x * 0.5 + y * 0.5", "x / 2 + y / 2", "x * (y > 0)", "x / 3", "x / y[0]"),
    *("(x > 0) / y[0]", "(x / y) / (y / x)", "x / (y / 3)", "x / np.sqrt(y)", "np.sqrt(x * x)"),
    *("np.sqrt(abs(x)) * np.sqrt(abs(x))", "abs(x) >= 0", "x * x >= 0"),
    *("x.astype(np.float32).astype(float)", "np.isfinite(np.log(np.exp(x)))"),
    *("np.isnan(np.exp(x) * np.exp(y))", "np.isnan(np.log(x ** y))"),
    # XLA sees through moves, and folds constants.
    *("(x + 0.1)[::-1][::-1] - 0.1", "(x + 0.1)[0] - 0.1", "x[:3] / np.array([3.0, 7, 11])"),
    *("x[:9].reshape(3, 3) / y[:3, None]", "np.concatenate([x / 3, y])[:len(x)] / 7"),
    "x / np.where(np.arange(len(x)) < 0, y, 3.0)",
]


@pytest.fixture(params=["cpu", "gpu"])
def each_way_of_hiding(request, monkeypatch):
    """Any device can run a module that was written for another."""
    monkeypatch.setattr(device, "is_cpu", lambda: request.param == "cpu")


def test_no_algebra_is_applied(each_way_of_hiding):
    ordinary = np.random.default_rng(0).normal(size=(2, 60))
    extreme = grid([0.0, -0.0, 1, -1, 800, -800, 1e200, np.inf, -np.inf, np.nan], 2)
    x, y = np.hstack([ordinary, extreme, [[1e308], [1e308]]])
    assert_all_identical(ALGEBRA, x=x, y=y)


def test_no_algebra_crosses_a_loop_of_one_trip():
    def f(x):
        y = x + 0.1
        for _ in range(1):
            y = y - 0.1
        return y

    x = np.geomspace(1e-20, 1, 30)
    assert_identical(on_xla(f, x), f(x))
