"""Convolution, windows, calculus on samples, and polynomials."""

import numpy as np
import scipy

from samples import complex_values, failing, smooth, values


@smooth
def convolutions(A, v, S, ints, k):
    return (
        np.convolve(A[0], v[:2]),
        np.convolve(v[:k], A[1], "same"),
        np.convolve(A[0, :4], v, "valid"),
        np.correlate(A[0, :2], A[1], "same"),
        np.correlate(A[2], v[: k + 2]),
        np.correlate(A[0], [1, 2], "full"),
    )


@smooth
def gradients(A, v, S, ints, k):
    return (
        *np.gradient(A),
        np.gradient(A, v.cumsum(), axis=1, edge_order=2),
        np.gradient(v, A[0]),
        np.gradient(A[0], A[1, 1], edge_order=2),
        np.kaiser(5, 4 * A[0, 0]),
    )


@smooth
def simpson(A, v, S, ints, k):
    return (
        scipy.integrate.simpson(A),
        scipy.integrate.simpson(A, A[:, 0], axis=0),
        scipy.integrate.simpson(v[: k + 1], v[: k + 1] ** 3),
        scipy.integrate.simpson(v[:2], dx=A[0, 0]),
        scipy.integrate.simpson(v[:4], [0, 1, 1, 3]),
    )


@smooth
def trapezoids_and_polynomials(A, v, S, ints, k):
    return (
        np.trapezoid(A),
        np.trapezoid(A, A[:, 0], axis=0),
        np.trapezoid(v, dx=A[0, 0]),
        scipy.integrate.trapezoid(A, A * A),
        scipy.integrate.cumulative_trapezoid(A, v, initial=0),
        np.polyval(A[0], A),
        np.polyder(A[0], 2),
        np.polyint(A[1], 2, v),
    )


@smooth
def interpolation(A, v, S, ints, k):
    return (
        np.interp(3 * A[:2], np.cumsum(A[2] ** 2) - 1, A[3], right=A[0, 0]),
        np.interp(A[0, 0], v, A[1], period=1.5),
    )


@values
def other_dtypes(A, v, S, ints, k):
    return (
        np.convolve(ints, ints[:4], "same"),
        np.correlate(ints, ints[:4], "same"),
        np.convolve(v > 0, v < 0),
        np.convolve(k, v),
        np.gradient(ints, 2),
        np.gradient(v.astype(np.float32)),
        np.trapezoid(ints),
        scipy.integrate.simpson(ints, ints.cumsum()),
        scipy.integrate.simpson(ints[:4].astype(np.float32)),
        np.polyval([1, 2], k),
        np.polyint(ints),
    )


@values
def windows_and_interpolation_corners(A, v, S, ints, k):
    return (
        np.hanning(k + 3),
        np.hamming(4),
        np.blackman(6),
        np.bartlett(5),
        np.hanning(1),
        np.hamming(0),
        np.kaiser(1, 3),
        np.interp([0, 0.5, 1, 1.5, 2, 3, np.nan], [0, 1, 2, 3], [1, np.inf, np.inf, 2]),
        np.interp([0, 1, 2], [1], [5], -1),
    )


@complex_values
def complex_signals(A, v, S, ints, k):
    return (
        np.convolve(A[0], v[:3]),
        np.correlate(v[:2], A[0], "full"),
        np.correlate(A[0], v),
        np.gradient(A),
        np.trapezoid(A, v),
        np.interp(A.real, [-1, 0, 1], v[:3]),
        np.polyval(v, A),
    )


failing(
    "np.convolve(v, v[k:2])",
    'np.convolve(v, v, "most")',
    "np.gradient(v[:k], edge_order=2)",
    "np.interp(0.5, v, v[:k])",
)
