"""Sorts, selections, transforms and LAPACK, which machine code calls with no Python between."""

import numpy as np
import pytest
import scipy.linalg
from loop_code import statements
from numpy.testing import assert_allclose, assert_array_equal

import loopgrad as lg
from loopgrad.backends.loop_ir.statements import HostCall, Parallel, walk_statements
from loopgrad.ops import binaries


def hard_lines(n, dtype):
    rng = np.random.default_rng(n)
    found = [rng.integers(0, 3, n), rng.permutation(n), np.arange(n), np.zeros(n)]
    if np.dtype(dtype).kind in "iu":
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        found.append(rng.integers(least, most, n, dtype, endpoint=True))
        found.append(rng.choice(np.array([least, most - 1, most], dtype), n))
    else:
        x = rng.standard_normal(n)
        found += [x, np.where(x < 0.5, np.nan, x), np.full(n, -np.nan)]
        found.append(rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0], n))
        # These differ only in the bits that make room for their positions.
        found.append(np.where(np.arange(n), 1 + rng.integers(0, 50 * n, n) * 2.0**-52, -1e30))
    return [x.astype(dtype) for x in found]


def orderings(x, k):
    exact = np.sort(x), np.argsort(x), np.argsort(x, stable=True)
    exact += (np.percentile(x, [0, 5, 50.5], method="lower"),)
    return exact, np.partition(x, k), np.argpartition(x, k)


SLOW = [pytest.param(x, marks=pytest.mark.slow) for x in ("f4", "i8", "u8", "i4", "u4", "i1")]


@pytest.mark.parametrize("dtype", ["f8", *SLOW])
def test_orders_are_numpys(dtype):
    compiled = lg.jit(orderings)
    for n in (40_001, 70, 1, 65, 513, 1600, 140_000):
        for i, x in enumerate(hard_lines(n, dtype)):
            k, ordered = (n - 1) * i // 8, np.sort(x)
            exact, values, order = compiled(x, k)
            for ours, theirs in zip(exact, orderings(x, k)[0], strict=True):
                assert_array_equal(ours, theirs)
            assert_array_equal(np.sort(order), np.arange(n))
            for y in (values, x[order]):
                assert_array_equal(np.append(np.sort(y[:k]), y[k]), ordered[: k + 1])
                assert_array_equal(np.sort(y), ordered)


def test_each_row_has_its_own_ranks_and_slopes():
    def middles(a):
        return np.median(a[:2], 1), np.nanquantile(a, [0.1, 0.5], 1), np.nanmedian(a.T, 0)

    a = np.random.default_rng(0).standard_normal((5, 200))
    a[1, 7], a[3, ::2] = np.nan, np.nan
    for ours, theirs in zip(lg.jit(middles)(a), middles(a), strict=True):
        assert_allclose(ours, theirs)
    gradient = lg.grad(lambda x: np.median(x))
    assert "argsort" not in str(gradient.lower(a[0]))
    assert_array_equal(gradient(a[0]), np.isin(np.arange(200), np.argsort(a[0])[99:101]) / 2)
    assert_array_equal(gradient(np.arange(200.0) % 5), (np.arange(200) % 5 == 2) / 40)


@pytest.mark.parametrize("shape", [(5, 70, 131), pytest.param((301, 130), marks=pytest.mark.slow)])
def test_transforms_along_every_axis(shape):
    def transforms(x):
        z = np.fft.rfftn(x)
        return z, np.fft.ifft(z, axis=1), np.fft.irfft(z, axis=0), np.fft.rfft(x, axis=1)

    x = np.random.default_rng(0).standard_normal(shape)
    for ours, theirs in zip(lg.jit(transforms)(x), transforms(x), strict=True):
        assert_allclose(ours, theirs, atol=1e-10)


def sort_each(a):
    out = np.empty_like(a)
    for i in range(len(a)):
        out[i] = np.sort(a[i])
    return out


def order_each_last(a):
    for i in range(1, len(a)):
        a[i] = np.argsort(a[i - 1])


@pytest.mark.parametrize(
    ("function", "shape", "is_shared"),
    [
        (lambda a: np.sort(a, 1), (400, 400), True),
        (lambda a: np.median(a, 0), (400, 400), True),
        (lambda x: np.argsort(x, stable=True), (10**6,), True),
        (lambda a: np.fft.fft2(a), (400, 400), True),
        (lambda a: np.linalg.eigvalsh(a), (50, 40, 40), True),
        (lambda a: np.linalg.eigvalsh(a), (2, 400, 400), False),
        (lg.vmap(lambda x: np.sort(x)), (400, 400), True),
        (lg.vmap(lambda x: np.fft.rfft(x)), (400, 400), True),
        (sort_each, (400, 400), True),
        (order_each_last, (400, 400), False),
    ],
)
def test_threads_share_the_calls(function, shape, is_shared):
    body = statements(function, np.zeros(shape))
    calls = [x for x in body if isinstance(x, HostCall)]
    assert calls and all(x.function.native for x in calls)
    shared = [x for loop in body if isinstance(loop, Parallel) for x in walk_statements(loop.body)]
    assert any(isinstance(x, HostCall) for x in shared) == is_shared


def test_scipys_lapack_serves_where_numpy_has_none_of_its_own(monkeypatch):
    def factors(a):
        return lg.linalg.lu(a, method="lapack"), lg.linalg.eigh(a, method="lapack")[0]

    a = np.random.default_rng(0).standard_normal((7, 7))
    monkeypatch.setattr(binaries, "_in_blas", binaries.in_scipy)
    (p, lower, upper), w = lg.jit(factors)(a)
    assert_allclose(p @ lower @ upper, a)
    assert_allclose(w, np.linalg.eigvalsh(a))


def through_factors(a):
    factor = np.linalg.cholesky(a @ a.conj().T + 4 * np.eye(len(a)))
    return np.sum(np.sin(np.abs(scipy.linalg.solve_triangular(factor, a, lower=True) + factor)))


@pytest.mark.parametrize(
    ("function", "scale"),
    [
        (through_factors, 0.1),
        pytest.param(through_factors, 0.1 + 0.05j, marks=pytest.mark.slow),
        pytest.param(lambda a: np.sum(np.sin(scipy.linalg.expm(a))), 0.008, marks=pytest.mark.slow),
        pytest.param(lambda a: np.sum(np.sin(scipy.linalg.expm(a))), 0.1, marks=pytest.mark.slow),
    ],
)
def test_tangents_pass_through_blas(function, scale):
    a, way = np.random.default_rng(0).standard_normal((2, 110, 110)) * scale
    value, gradient = lg.value_and_grad(function)(a)
    assert "trsm" in str(lg.grad(function).lower(a))
    assert_allclose(value, function(a), rtol=1e-12)
    slope = (function(a + 1e-6 * way) - function(a - 1e-6 * way)) / 2e-6
    assert_allclose(np.sum(gradient * way).real, slope, rtol=1e-5)
    assert_allclose(lg.jvp(function, (a,), (way,))[1], slope, rtol=1e-5)


@pytest.mark.parametrize("dtype", [float, pytest.param(complex, marks=pytest.mark.slow)])
def test_a_large_matrix_has_its_eigenvalues_in_numpys_order(dtype):
    A = np.random.default_rng(0).normal(size=(256, 256)).astype(dtype)
    assert_allclose(lg.jit(lambda A: np.linalg.eigvals(A))(A), np.linalg.eigvals(A), 1e-9)
