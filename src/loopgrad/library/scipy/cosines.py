"""The cosine transforms of types 2 and 3, by Fourier's, and the old names of `scipy.fftpack`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arguments import inexact
from ..compile_time import fixed, refuse
from ..results import in_any_order
from ..signatures import with_signature_of


def _cosines(x: Any, kind: Any, n: Any, axis: Any, norm: Any, is_scaled: Any) -> Any:
    """With `is_scaled`, it undoes the other type."""
    x = np.moveaxis(inexact(x), axis, -1)
    if kind not in (2, 3) or x.dtype.kind == "c" or norm not in (None, "backward", "ortho"):
        refuse("Only real cosine transforms of types 2 and 3 are supported.", "Use `rfft`.")
    n = x.shape[-1] if n is None else n
    kept = min(n, x.shape[-1])
    turns = np.exp(-0.5j * np.pi / n * np.arange(n))
    scales = np.full(n, np.sqrt(0.5 / n) if norm == "ortho" else 0.5 / n if is_scaled else 1.0)
    if kind == 2:
        scales[0] *= np.sqrt(0.5) if norm == "ortho" else 1.0
        y = 2 * scales * (np.fft.rfft(x[..., :kept], 2 * n)[..., :n] * turns).real
    else:
        scales[0] *= np.sqrt(2.0) if norm == "ortho" else 1.0
        terms = x[..., :kept] * (scales * turns.conj())[:kept]
        y = np.fft.irfft(terms, 2 * n, norm="forward")[..., :n]
    return in_any_order(np.moveaxis(y.astype(x.dtype), -1, axis))


def _register(name: str, is_inverse: bool, is_scaled: bool) -> None:
    @with_signature_of(name)
    def transform(x: Any, type: Any, n: Any, axis: Any, norm: Any) -> Any:
        return _cosines(x, 5 - fixed(type) if is_inverse else fixed(type), n, axis, norm, is_scaled)


_register("scipy.fft.dct", False, False)
_register("scipy.fft.idct", True, True)
_register("scipy.fftpack.dct", False, False)
_register("scipy.fftpack.idct", True, False)


@with_signature_of("scipy.fftpack.fft")
def old_fft(x: Any, n: Any, axis: Any) -> Any:
    return np.fft.fft(x, n, axis)


@with_signature_of("scipy.fftpack.ifft")
def old_ifft(x: Any, n: Any, axis: Any) -> Any:
    return np.fft.ifft(x, n, axis)


@with_signature_of("scipy.fftpack.fft2")
def old_fft2(x: Any, shape: Any, axes: Any) -> Any:
    return np.fft.fft2(x, shape, axes)


@with_signature_of("scipy.fftpack.ifft2")
def old_ifft2(x: Any, shape: Any, axes: Any) -> Any:
    return np.fft.ifft2(x, shape, axes)
