"""Functions of SciPy's that packages lean on, many of them compiled from SciPy's own source."""

import numpy as np
import pytest
import scipy
from oracle import agrees, cases, define, slope_agrees, wave

import loopgrad as lg

NAMES = {name: getattr(scipy, name) for name in ("fft", "fftpack", "linalg", "ndimage", "signal")}
NAMES |= {"special": scipy.special, "stats": scipy.stats, "interpolate": scipy.interpolate}
NAMES["SOS"] = scipy.signal.butter(2, 0.2, output="sos")

# Each gives a tuple of real arrays, from a 4 by 5 array `A` and its elements `x`.
CALLS = """
ndimage.grey_opening(x, 4), ndimage.maximum_filter1d(A, 7, 0, mode="constant", cval=0.5, origin=-1)
ndimage.minimum_filter(A, (2, 3), mode="wrap"), ndimage.grey_dilation(A, structure=A[:2, :2])
ndimage.maximum_filter(A, footprint=np.eye(2), origin=(0, -1)), ndimage.median_filter(A, 2)
ndimage.percentile_filter(x, 20, 5, mode="nearest"), signal.medfilt(x, 3)
*signal.welch(x, 2.0, nperseg=8, detrend="linear"), *signal.periodogram(A, axis=0, nfft=5)
*signal.welch(x + 1j * x[::-1], window=x[:6], noverlap=1, scaling="spectrum", detrend=False),
signal.lfiltic(x[:2], x[2:5], x[5:7]), signal.detrend(x), signal.windows.hann(len(x)) * x
signal.sosfiltfilt(SOS, x), np.abs(signal.freqz(x[:3], x[3:6], 8)[1])
fft.dct(A, axis=0), fft.idct(x, n=7), fft.dct(A, 3, 6, norm="ortho"), fft.idct(A, 3, norm="ortho")
fftpack.idct(x), fftpack.fft(x, 8).imag, fftpack.ifft2(A).real
linalg.solveh_banded(A[:3] / 4 + [[0], [0], [2]], A.T),
    linalg.solveh_banded(A[:2] / 4 + [[2], [0]], x[:5], lower=True)
linalg.solve_discrete_are(A[:2, :2], A[2:, :1], A[:2] @ A[:2].T, 1 + x[9] ** 2),
linalg.solve_continuous_are(A[:2, :2], A[2:, :1], A[:2] @ A[:2].T, [[2.0]]),
np.sort(np.abs(linalg.eigvals(A[:3, :3]))), np.sort(np.abs(linalg.eig(A[:3, :3])[0])),
stats.skew(A), stats.kurtosis(x, bias=False), stats.zscore(A, 1), stats.gmean(A**2, None)
stats.sem(x), stats.variation(x), stats.median_abs_deviation(A), stats.circmean(x)
signal.savgol_filter(A, 3, 1, deriv=1, delta=0.5, axis=0), signal.savgol_filter(x, 6, 2)
interpolate.interp1d(np.arange(4.0) ** 2, A, "cubic", 0, bounds_error=False, fill_value=2)(9 * x),
np.linalg.svd(A[:3, :1])[0][:, 1:], np.linalg.svd(A[1:2, :3])[2][1:]
special.betainc(3 + x[0], 2 + x[1], x**2), special.stdtr(5 + x[0], 4 * x)
stats.t.sf(x - WAVE, 3), stats.f.cdf(x**2, 3, 4 + x[0]), stats.f.pdf(x**2, 3, 4),
    special.chdtrc(3, x**2)
"""


def function_of(line):
    return define(f"def f(A):\n x = A.ravel()\n return {line}", WAVE=wave(20), **NAMES)


@pytest.mark.parametrize("line", cases(CALLS), ids=lambda line: line[:24])
@pytest.mark.long_table
def test_values_and_slopes(line):
    function = function_of(line)
    agrees(function, wave(4, 5), backend="reference")

    def loss(A):
        return sum([np.sum(np.sin(y.ravel() + np.arange(y.size))) for y in function(A)])

    slope_agrees(loss, wave(4, 5), backend="reference")


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_a_statistic_of_a_filtered_array():
    agrees(lambda x: scipy.stats.gmean(x[x > 0]), wave(9), backend="reference")


def test_the_incomplete_beta_function_over_its_range():
    def f(a, b, x):
        tails = scipy.special.betainc(a, b, x), scipy.special.betaincc(a, b, x)
        return *tails, scipy.special.stdtr(a, 50 * (x - 0.5)), scipy.special.fdtrc(a, b, 9 * x)

    shapes = np.array([-1, 0, 1e-3, 0.5, 1, 7, 300, 1e5, np.nan])
    points = np.array([-1, 0, 1e-12, 0.01, 0.3, 0.499, 0.5, 0.9, 1, np.nan])
    given = shapes[:, None, None], shapes[:, None], points
    for ours, theirs in zip(lg.jit(f)(*given), f(*given), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-8, 1e-300)


def test_second_derivatives_of_a_square_root():
    def f(t):
        return np.trace(scipy.linalg.sqrtm(np.array([[4 + t, 1], [0, 9 * t]])))

    found = lg.jit(lg.grad(lg.grad(f)), backend="reference")(1.0)
    assert found == pytest.approx(-(5**-1.5) / 4 - 3 / 4)


def test_a_banded_matrix_that_is_not_positive_definite():
    function = function_of("linalg.solveh_banded(A[:2], x[:5])")
    agrees(function, wave(4, 5), backend="reference", raises=np.linalg.LinAlgError)


def test_slopes_of_a_regression_and_a_correlation():
    def loss(x):
        fit, (r, p) = scipy.stats.linregress(x, np.exp(x)), scipy.stats.pearsonr(x, x[::-1] ** 2)
        return fit.slope + fit[1] + fit.intercept_stderr + np.log(fit.pvalue) + r + p

    slope_agrees(loss, wave(7), backend="reference")


def test_polynomials_as_objects():
    given, fitted = np.poly1d([1, 0, 2]), np.polynomial.Polynomial([1, 2, 3], [0, 4])

    def loss(c):
        p = np.poly1d(c)
        parts = p(0.3), p.deriv()(c[1]), p.integ()(2.0), p[1], p.c[-1], p.deriv(4)(1.0)
        return sum(parts) + np.sum(given(c) * fitted(c))

    slope_agrees(loss, np.array([0.0, 0.5, -2.0]), backend="reference")
    agrees(lambda x: (given(x), fitted(x), fitted(x[0])), wave(3), backend="reference")
