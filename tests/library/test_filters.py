"""`scipy.signal` and `scipy.ndimage`."""

import numpy as np
import pytest
from oracle import agrees, cases, define, slope_agrees, wave
from scipy import ndimage, signal

import loopgrad as lg

# Each is the result of a function of a 4 by 5 array.
CALLS = """
signal.lfilter(A[0, :3], [2, A[1, 0]], A[2]), *signal.lfilter(A[0, :2], A[1, :3] + 2, A, 0, A[:2]),
    *signal.lfilter(A[0, :3], 2, A, zi=A[:, :2])
*signal.sosfilt([[1, A[0, 0], 2, 1, A[0, 1], 0.1], [1, 2, 3, 1, 0, 0.5]],
    A, 0, np.stack((A[:2], A[2:]))),
    np.abs(signal.hilbert(A)), signal.hilbert(A[0], 6).imag
signal.filtfilt(A[0, :2], [2, A[1, 0], 0.1], A, padlen=3)
signal.convolve(A, A[:2, :2], "same"), signal.correlate(A[0, :2], A[1], "same"),
    signal.correlate(A[:2, :2], A, "valid"), signal.convolve(A[0], A[1], method="fft")
signal.fftconvolve(A, A[:2, :3], "same"), signal.fftconvolve(A[:1], A[:, :2], "valid"),
    signal.fftconvolve(A[:1], A, "same", axes=1)
signal.convolve2d(A, A[:2, :3], "same", "symm"),
    signal.correlate2d(A, A[:2, :2], "same", fillvalue=2),
    signal.correlate2d(A[:2, :2], A, "valid"), signal.convolve2d(A, A[:2, :2], boundary="wrap")
ndimage.convolve(A, A[:2, :3], origin=(0, 1)),
    ndimage.correlate(A, A[:2, :2], mode="constant", cval=2),
    ndimage.convolve1d(A, A[0, :4], 0, mode="mirror")
ndimage.gaussian_filter(A, (1.3 + A[0, 0], 0)),
    ndimage.gaussian_filter1d(A[0], 0.8, order=3, mode="nearest"),
    ndimage.uniform_filter(A, (2, 1)), ndimage.laplace(A, mode="wrap")
ndimage.map_coordinates(A, 3 * A[:2] + 1, order=1, cval=2),
    ndimage.map_coordinates(A[0], [6 * A], order=1, mode="nearest"),
    ndimage.map_coordinates(A, 9 * A[:2], order=1, mode="grid-wrap")
"""


def function_of(line):
    return define(f"def f(A):\n    return {line}", signal=signal, ndimage=ndimage)


@pytest.mark.parametrize("line", cases(CALLS), ids=lambda line: line[:24])
def test_values(line):
    agrees(function_of(line), wave(4, 5), backend="reference")


def test_slopes():
    def loss(x):
        smooth = ndimage.gaussian_filter1d(signal.lfilter(x[:2], [2, x[2]], x), 1 + x[3] ** 2)
        return np.sum(ndimage.map_coordinates(smooth, [2 * x + 2], order=1))

    slope_agrees(loss, wave(6), backend="reference")


def test_other_dtypes_and_nan():
    def f(x, holed):
        single, whole = x.astype(np.float32), (9 * x).astype(int)
        typed = signal.convolve(whole, whole), ndimage.laplace(single), signal.hilbert(single)
        hidden = ndimage.correlate(holed, [1, 0, 1]), signal.lfilter([1, 2], 1, holed)
        return typed, hidden, signal.correlate(x, x[:2] + 1j)

    agrees(f, wave(6), np.array([1, np.nan, 2, 3, 4]), backend="reference")


def test_lengths_that_change():
    f = lg.jit(lambda x, taps: signal.convolve(x, taps, "same"), backend="reference")
    for m, n in ((5, 3), (4, 6), (300, 270)):
        agrees(f.__wrapped__, wave(m), wave(n), compiled=f)


@pytest.mark.parametrize(
    "line",
    [
        "signal.lfilter([1], [0, 1], A)",
        "signal.sosfilt(np.full(6, 2.0), A)",
        "signal.convolve(A, A.T, 'valid')",
        "ndimage.correlate1d(A, A[0], origin=3)",
    ],
)
def test_exceptions(line):
    with pytest.raises(ValueError):
        function_of(line)(wave(4, 5))
    agrees(function_of(line), wave(4, 5), backend="reference", raises=ValueError)
