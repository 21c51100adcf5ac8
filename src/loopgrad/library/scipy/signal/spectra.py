"""`scipy.signal`: spectral densities, as means over segments."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....frontend.registry import from_source
from ...compile_time import flag, refuse, vendor
from ...results import in_any_order
from ...signatures import with_signature_of


def _window_by_scipy(window: Any, length: int) -> Any:
    from scipy.signal import get_window

    return get_window(window, length)


def _taper(window: Any, nperseg: Any, n: Any) -> Any:
    if isinstance(window, str | tuple):
        length = 256 if nperseg is None else int(nperseg)
        if length < 1:
            raise ValueError("nperseg must be a positive integer")
        if length > n:
            warnings.warn("nperseg is greater than the signal's length", stacklevel=2)
        length = min(length, n)
        return vendor(_window_by_scipy, np.empty(length), window, length)
    taper = np.asarray(window)
    if taper.dtype.kind == "c":
        refuse("A complex window is not supported.", "Use a real one.")
    if taper.ndim != 1 or len(taper) > n or (nperseg is not None and nperseg != len(taper)):
        raise ValueError("the window must be a vector of length nperseg, which the signal can fill")
    return taper


def _detrended(segments: Any, detrend: Any) -> Any:
    if detrend is False or detrend is None:
        return segments
    if detrend not in ("constant", "linear"):
        refuse("Only 'constant' and 'linear' trends are supported.", "Remove the trend first.")
    segments, n = segments - segments.mean(-1, keepdims=True), segments.shape[-1]
    if detrend == "constant" or n == 1:
        return segments
    ramp = np.arange(n) - (n - 1) / 2
    return segments - (segments @ ramp)[..., None] * (ramp / (ramp @ ramp))


def _densities(
    signals: Any, fs: Any, taper: Any, noverlap: Any, nfft: Any, detrend: Any, *options: Any
) -> Any:
    """Of one signal, or of the first with the second. Time is their last axis."""
    is_onesided, scaling, axis = options
    length, dtype = len(taper), np.result_type(*signals, np.complex64)
    nfft = length if nfft is None else int(nfft)
    overlap = length // 2 if noverlap is None else int(noverlap)
    if nfft < length or overlap >= length or scaling not in ("density", "spectrum"):
        raise ValueError("nfft, noverlap or scaling is not valid")
    is_onesided = flag(is_onesided) and dtype.kind == "c" and np.result_type(*signals).kind != "c"
    spectra = []
    for x in signals:
        segments = sliding_window_view(x, length, -1)[..., :: length - overlap, :]
        tapered = _detrended(segments, detrend) * taper
        spectra.append(np.fft.rfft(tapered, nfft) if is_onesided else np.fft.fft(tapered, nfft))
    scale = fs * np.sum(taper * taper) if scaling == "density" else np.sum(taper) ** 2
    power = (np.conj(spectra[0]) * spectra[-1]).mean(-2) / scale
    if is_onesided:
        power[..., 1 : (nfft + 1) // 2] *= 2
    power = np.moveaxis(power.astype(dtype), -1, axis)
    frequencies = np.fft.rfftfreq(nfft, 1 / fs) if is_onesided else np.fft.fftfreq(nfft, 1 / fs)
    return frequencies, in_any_order(power if len(signals) == 2 else power.real)


def _in_time(x: Any, axis: Any) -> Any:
    x = np.asarray(x)
    if x.size == 0 or x.dtype.kind not in "fc":
        refuse("Only signals of floats that are not empty are supported.", "Convert it.")
    return np.moveaxis(x, axis, -1)


@with_signature_of("scipy.signal.welch")
def welch(
    x: Any,
    fs: Any,
    window: Any,
    nperseg: Any,
    noverlap: Any,
    nfft: Any,
    detrend: Any,
    return_onesided: Any,
    scaling: Any,
    axis: Any,
) -> Any:
    x = _in_time(x, axis)
    taper = _taper(window, nperseg, x.shape[-1])
    return _densities((x,), fs, taper, noverlap, nfft, detrend, return_onesided, scaling, axis)


from_source("scipy.signal.periodogram")
