"""Library functions on what their samples lack: narrow integers, scalars, NaN, and odd layouts."""

import random

import numpy as np
import pytest
from oracle import agrees, assert_same, cases, define, slope_agrees, wave
from scipy import integrate, interpolate, linalg, ndimage, signal, special, stats
from scipy.spatial import distance

import loopgrad as lg
from loopgrad.library.compile_time import is_released

MODULES = (random, interpolate, linalg, ndimage, signal, special, stats, distance)
HOLED = np.array([1, 2, np.nan, 4, 5, np.inf, 7])
ARGS = (wave(4, 5), wave(5), wave(5, dtype=np.float32), HOLED, np.uint8([200, 100, 0, 3, 255]))

# Each is the result of a function of `A, v, single, holed, small`, in that order in ARGS.
CALLS = """
np.repeat(v, small), np.repeat(v, small[0]), np.diag(A, small[3]), np.diag(v, small[3])
np.gradient(v, small[0], edge_order=2), np.pad(v, 1, "mean", stat_length=small[1]),
    np.var(np.resize(A, 300), ddof=small[3]), np.histogram(v, small[4])
np.roll(A, (1,), (0, 1)), np.repeat(v[0], 2, 0), v[0].squeeze(), v[0].reshape(()),
    np.argmax(v[0], 0), np.add.reduceat(A, (0, 2)), np.nanquantile(v[v > 9], 0.5)
np.concatenate((single, 1.5), None), np.append(single, 1.5),
    np.concatenate((small.astype(np.uint64), [-1]), dtype=int),
    np.array_equal(np.float32(0.1), 0.1), np.array_equal(v, None), np.full(2, holed[2], int).shape
np.gradient(holed[:5], np.arange(5)), np.polynomial.chebyshev.chebval(holed, [1, 2]),
    np.polynomial.legendre.legval(small, single).dtype, np.fft.rfftn(A, axes=(1, 1))
distance.cdist([holed[:5]], A, "chebyshev"), interpolate.interp1d(np.arange(7), holed)([1, 4]),
    linalg.toeplitz(v > 0), np.linalg.multi_dot((A, A.T, A), out=A.copy())
signal.fftconvolve(np.stack((holed[:5], v)), [v[:2]])
signal.filtfilt([1, 1], [1, 0.5], small, padlen=2), ndimage.uniform_filter1d(holed, 2),
    1e17 * ndimage.correlate(v, 1e-17 * v), ndimage.laplace(v[:0])
random.Random(1).uniform(single[0], 3), random.Random(1).gauss(v[0], sigma=1),
    np.random.RandomState(1).random_integers(small[4]), special.logsumexp(0.1, b=single**2)
np.roll(v, (0.6, 1.7)), linalg.solve_continuous_lyapunov(v[0], 2.0),
    special.betaln(holed, 2), linalg.expm(np.diag(-holed[4:]))
1e20 * special.logsumexp([0, v[0] - 46], b=[1, 2]), special.logsumexp(A, 1, v, return_sign=True),
    special.logsumexp(holed[::-1], b=np.arange(7) // 5),
    special.logsumexp([0, 0, v[0]], b=[1, -1, -1], return_sign=True),
    special.logsumexp([-np.inf, v[0]], b=holed[2:4])
np.signbit(np.sort(0 * A, None, stable=True)), np.signbit(np.sort(0 * A, 0, "mergesort"))
np.nanvar(np.where(A > 0.5, np.nan, A), 0, out=v), np.angle(v > 0), np.nanmax([v[0], np.nan])
np.polynomial.chebyshev.chebval(small, single), np.polynomial.hermite.hermval(small, single)
"""
FAILING = """
np.fft.fftshift(v[0])
np.max(v, dtype=int)
np.zeros(3, size=2)
v.fill(v)
np.pad(v, 1, "edge", constant_values=0)
np.eye(3, k=1.5)
np.interp(v * 1j, v, v)
np.place(small, v > 0, v)
np.round(v, 0.5)
np.histogram([2.0**62, 2.0**62 + 1024], 3)
signal.filtfilt(v, [1, -1], A, padlen=1)
"""
IN_FORTRAN_ORDER = """
linalg.cholesky(A @ A.T)
linalg.qr(A)[0]
linalg.solve_triangular(A[:, :4], A)
"""

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def function_of(body):
    names = {module.__name__.rpartition(".")[2]: module for module in MODULES}
    return define(f"def f(A, v, single, holed, small):\n    {body}", **names)


@pytest.mark.parametrize("k", np.uint8([0, 2, 200]))
def test_an_unsigned_diagonal_does_not_wrap_round(k):
    def triangles(A, k):
        return np.tril(A, k), np.triu(A, k), np.triu_indices(4, k)

    assert_same(lg.jit(triangles, backend="reference")(ARGS[0], k), triangles(ARGS[0], int(k)))


@pytest.mark.parametrize("line", cases(CALLS), ids=lambda line: line[:24])
def test_values(line):
    agrees(function_of(f"return {line}"), *ARGS, backend="reference")


@pytest.mark.parametrize(
    "call",
    [
        "stats.norm.pdf(v + 1j)",
        "signal.correlate(v > 0, v > 0)",
        "signal.correlate2d(A[:2, :2] + 1j, A, 'valid')",
    ],
)
def test_a_case_that_ours_lacks_goes_to_the_host(call):
    with pytest.warns(lg.HostCallWarning):
        agrees(function_of(f"return {call}"), *ARGS, backend="reference")


def test_a_fault_of_ours_is_not_hidden_by_a_host_call(monkeypatch):
    monkeypatch.setattr(lg.library.numpy.creation.conversion, "_converted", None)
    with pytest.raises(lg.CompileError, match="fault in loopgrad"):
        lg.jit(function_of("return np.array(v) + 17"))(*ARGS)


def test_agreeing_takes_more_than_failing_alike():
    with pytest.raises(NameError):
        agrees(function_of("return misspelt"), *ARGS)


def test_an_int_that_does_not_fit_wraps_or_raises_as_in_the_installed_numpy():
    agrees(
        function_of("return np.where(v > 0, small, -1)"),
        *ARGS,
        backend="reference",
        raises=OverflowError,
    )


@pytest.mark.skipif(not is_released("numpy", "2.4.0"), reason="NumPy takes no dict before 2.4")
def test_padding_by_a_dict():
    agrees(function_of("return np.pad(A, {-1: (1, 2), 0: 1}, 'edge')"), *ARGS, backend="reference")


@pytest.mark.parametrize("line", cases(FAILING))
def test_exceptions(line):
    with pytest.raises((ValueError, TypeError)) as raised:
        function_of(line)(*ARGS)
    agrees(function_of(line), *ARGS, backend="reference", raises=raised.type)


@pytest.mark.parametrize("line", cases(IN_FORTRAN_ORDER))
def test_a_result_in_fortran_order_is_not_written_through_its_ravel(line):
    function = function_of(f"x = {line}; x.ravel()[0] = 99; return x[0, 0]")
    with pytest.raises(lg.CompileError, match="share"):
        lg.jit(function)(*ARGS)
    fixed = function_of(f"x = {line}.copy(); x.ravel()[0] = 99; return x[0, 0]")
    assert lg.jit(fixed, backend="reference")(*ARGS) == fixed(*ARGS) == 99


def test_lengths_may_come_from_data():
    function = function_of(
        "B = A.T[v > -0.9]; return np.linalg.lstsq(B, B[:, 0])[0],"
        " linalg.pinv(B.T), np.linalg.matrix_rank(B), np.corrcoef(B),"
        " stats.multivariate_normal.logpdf(B, v[:4])"
    )
    compiled = lg.jit(function, backend="reference")
    assert_same(compiled(*ARGS), function(*ARGS))
    with pytest.raises(lg.CompileError, match="drops an axis of length 1"):
        compiled(ARGS[0], np.array([0.0, -1, -1, -1, -1]), *ARGS[2:])


def test_a_fit_to_chosen_points_has_a_derivative():
    slope_agrees(lambda y: np.polyfit(y[y > 0], y[y > 0] ** 2, 1)[0], wave(9), backend="reference")


def test_an_ode_gets_the_first_state_itself_and_numpy_times():
    def f(y0):
        def slope(t, y):
            y[0] = 0
            return np.float32(0.1) * t - y

        return integrate.solve_ivp(slope, (0, 1), y0).y

    agrees(f, wave(3), backend="reference")


def test_einsum_of_lengths_that_all_happen_to_be_one():
    def f(A, k):
        return np.einsum("ij,ji->i", A.T[:k, :k], A[k - 1 :: -1, len(A) - k :])

    compiled = lg.jit(f, backend="reference")
    for k in (1, 2, 1):
        agrees(f, wave(4, 4), k, compiled=compiled)


@pytest.mark.parametrize("function", [np.polyder, np.polyint])
def test_the_calculus_of_a_poly1d_gives_one_too(function):
    line = np.poly1d([1.0, 2.0])
    with pytest.warns(lg.HostCallWarning):
        agrees(lambda x: function(line)(x), wave(3), backend="reference")
