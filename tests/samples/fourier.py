"""Fourier transforms."""

import numpy as np
import scipy

from samples import complex_values, failing, smooth, values


@smooth
def along_one_axis(A, v, S, ints, k):
    return (
        np.fft.fft(A).imag,
        np.fft.ifft(A, k + 4, 0).imag,
        np.fft.rfft(A).imag,
        np.fft.rfft(A, k + 2, 0, "ortho").real,
        np.fft.irfft(A + 1j * A * A),
        np.fft.irfft(A * 1j + 1, 2 * k + 3, 0, "forward"),
        np.fft.hfft(A * 1j),
        np.fft.ihfft(A).imag,
    )


@smooth
def along_two_axes_and_frequencies(A, v, S, ints, k):
    return (
        np.fft.irfft2(np.fft.rfft2(A) ** 2, A.shape),
        np.fft.ifft2(np.fft.fft2(A) * v).imag,
        np.fft.fftshift(A),
        np.fft.ifftshift(A, 1),
        np.fft.fftfreq(5, A[0, 0]),
        np.fft.rfftfreq(k + 2, A[0, 0]),
    )


@values
def along_many_axes_and_in_other_dtypes(A, v, S, ints, k):
    return (
        np.fft.fftn(S),
        np.fft.ifftn(S, (k, -1), (2, 0), "ortho"),
        np.fft.rfftn(S, axes=[1, 0]),
        np.fft.irfftn(S),
        np.fft.fft(ints),
        np.fft.rfft(v.astype(np.float32), norm="forward"),
        np.fft.irfft(A.astype(np.complex64)),
        np.fft.fft([1, k], out=np.zeros(2, complex)),
        np.fft.fft(A[:0]),
        np.fft.fftfreq(k + 2),
    )


@values
def scipy_transforms(A, v, S, ints, k):
    return (
        scipy.fft.fft(A, workers=2),
        scipy.fft.ifft(v),
        scipy.fft.rfft(ints),
        scipy.fft.irfft(v, 9),
        scipy.fft.hfft(v),
        scipy.fft.ihfft(v),
        scipy.fft.fft2(S),
        scipy.fft.ifft2(A),
        scipy.fft.rfft2(A),
        scipy.fft.irfft2(A),
        scipy.fft.hfft2(A * 1j),
        scipy.fft.ihfft2(A),
        scipy.fft.fftn(S, (3,)),
        scipy.fft.ifftn(A, axes=0),
        scipy.fft.rfftn(A),
        scipy.fft.irfftn(A),
        scipy.fft.hfftn(S),
        scipy.fft.ihfftn(A, norm="forward"),
        scipy.fft.fftfreq(3),
        scipy.fft.rfftfreq(3),
        scipy.fft.fftshift(v),
        scipy.fft.ifftshift(v),
    )


@complex_values
def transforms_of_complex_input(A, v, S, ints, k):
    return np.fft.fft(A), np.fft.ifft(A, 3), np.fft.irfft(A), np.fft.hfft(A, 9), np.fft.fft2(A.T)


failing(
    "np.fft.fft(v, k - 2)", "np.fft.rfft(v + 0j)", 'np.fft.fft(v, norm="none")', "np.fft.fft2(v)"
)
