"""`scipy.signal`: convolution over any number of axes.

Each mode is a window on the full result: a start and a length for each axis.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ....ir import CompileError
from ...arguments import inexact, some_axes
from ...compile_time import is_settled, refuse
from ...numpy.manipulation.padding import with_margins
from ...signatures import with_signature_of

# Above this many elements in both operands, a convolution is quicker through the FFT.
_DIRECT_LIMIT = 256


def in_one_dtype(kinds: Any, *given: Any) -> Any:
    arrays = [np.asarray(x) for x in given]
    dtype = np.result_type(*arrays)
    if dtype.kind not in kinds:
        refuse(f"Filtering {dtype} is not supported.", "Convert it to floats.")
    return [np.asarray(x, dtype) for x in arrays]


def _span(m: Any, n: Any, mode: Any, leans_right: Any = False) -> Any:
    if mode == "full":
        return 0, m + n - 1
    if mode == "same":
        return (n - 1 + leans_right) // 2, m
    if mode == "valid":
        return min(m, n) - 1, abs(m - n) + 1
    raise ValueError("acceptable mode flags are 'valid', 'same', or 'full'")


def _require_nested(lengths: Any, mode: Any, ignored: Any = -1) -> None:
    if mode == "valid" and lengths:
        excess = np.array([(m - n) * (m != ignored) * (n != ignored) for m, n in lengths])
        if excess.min() < 0 < excess.max():
            raise ValueError("For 'valid' mode, one must be as large as the other on every axis")


def _add_shifted_copies(out: Any, starts: Any, signal: Any, taps: Any) -> None:
    for place in np.ndindex(taps.shape):
        target, source = [], []
        for j, start, count, n in zip(place, starts, out.shape, signal.shape, strict=True):
            low = max(start, j)
            length = max(min(start + count, j + n) - low, 0)
            target.append(slice(low - start, low - start + length))
            source.append(slice(low - j, low - j + length))
        out[tuple(target)] += taps[place] * signal[tuple(source)]


def windowed(a: Any, v: Any, mode: Any) -> Any:
    spans = [_span(m, n, mode) for m, n in zip(a.shape, v.shape, strict=True)]
    out, starts = np.zeros([span[1] for span in spans], a.dtype), [span[0] for span in spans]
    if v.size <= a.size:
        _add_shifted_copies(out, starts, a, v)
    else:
        _add_shifted_copies(out, starts, v, a)
    return out


def _operands(in1: Any, in2: Any) -> Any:
    a, v = in_one_dtype("iufc", in1, in2)
    if a.ndim != v.ndim:
        raise ValueError("in1 and in2 should have the same dimensionality")
    if a.ndim == 0:
        refuse("A convolution of two numbers is not supported.", "Multiply them.")
    return a, v


def _quick_length(n: Any) -> Any:
    """At least `n`, with no prime factor above 7."""
    step = 1 << max(n.bit_length() - 3, 0)
    return -(-n // step) * step


def _has_one(a: Any, v: Any, axis: Any) -> Any:
    return is_settled(a.shape[axis] == 1) or is_settled(v.shape[axis] == 1)


@written_in_numpy("scipy.signal.fftconvolve")
def fftconvolve(in1: Any, in2: Any, mode: Any = "full", axes: Any = None) -> Any:
    a, v = _operands(inexact(in1), inexact(in2))
    if a.size == 0 or v.size == 0:
        raise CompileError("`fftconvolve` of an empty array is not supported. Test for it first.")
    if axes is not None and np.size(axes) == 0:
        raise ValueError("when provided, axes cannot be empty")
    # Along an axis of length 1 it is a product, which keeps a NaN to its own line.
    axes = [i for i in some_axes(axes, a.ndim) if not _has_one(a, v, i)]
    lengths = [(a.shape[i], v.shape[i]) for i in axes]
    _require_nested(lengths, mode, 1)
    size = [_quick_length(m + n - 1) for m, n in lengths]
    full: Any
    if not axes:
        full = np.asarray(in1) * np.asarray(in2)
    elif np.iscomplexobj(a):
        full = np.fft.ifftn(np.fft.fftn(a, size, axes) * np.fft.fftn(v, size, axes), size, axes)
    else:
        full = np.fft.irfftn(np.fft.rfftn(a, size, axes) * np.fft.rfftn(v, size, axes), size, axes)
    window = []
    for i in tuple(range(a.ndim)):
        # Along an axis that is only broadcast, "same" too keeps the middle.
        n = v.shape[i] if i in axes else full.shape[i] - a.shape[i] + 1
        start, count = _span(a.shape[i], n, mode if i in axes or mode == "same" else "full")
        window.append(slice(start, start + count))
    return full[tuple(window)].copy()


@written_in_numpy("scipy.signal.convolve")
def convolve(in1: Any, in2: Any, mode: Any = "full", method: Any = "auto") -> Any:
    a, v = _operands(in1, in2)
    if method not in ("auto", "direct", "fft"):
        raise ValueError("Acceptable method flags are 'auto', 'direct', or 'fft'.")
    if a.size == 0 or v.size == 0:
        raise ValueError("the arrays cannot be empty")
    _require_nested(list(zip(a.shape, v.shape, strict=True)), mode)
    is_long = method == "auto" and min(a.size, v.size) > _DIRECT_LIMIT
    if a.dtype.kind in "fc" and (method == "fft" or (is_long and np.isfinite(a.sum() + v.sum()))):
        return fftconvolve(a, v, mode)
    return windowed(a, v, mode)


@written_in_numpy("scipy.signal.correlate")
def correlate(in1: Any, in2: Any, mode: Any = "full", method: Any = "auto") -> Any:
    return convolve(in1, np.flip(in2).conj(), mode, method)


def _convolved_2d(in1: Any, in2: Any, mode: Any, boundary: Any, fill: Any, leans_right: Any) -> Any:
    a, v = _operands(in1, in2)
    if a.ndim != 2:
        raise ValueError("the inputs must both be 2-D arrays")
    if boundary not in ("fill", "wrap", "symm"):
        refuse("This `boundary` is not supported.", "Use 'fill', 'wrap' or 'symm'.")
    lengths = list(zip(a.shape, v.shape, strict=True))
    _require_nested(lengths, mode)
    if mode == "valid":
        return windowed(a, v, mode)
    starts = [_span(m, n, mode, leans_right)[0] for m, n in lengths]
    margins = [
        (n - 1 - start, n - 1 if mode == "full" else start)
        for n, start in zip(v.shape, starts, strict=True)
    ]
    way = {"fill": "constant", "wrap": "wrap", "symm": "symmetric"}[boundary]
    return windowed(with_margins(a, margins, way, fill), v, "valid")


@with_signature_of("scipy.signal.convolve2d")
def convolve2d(in1: Any, in2: Any, mode: Any, boundary: Any, fillvalue: Any) -> Any:
    return _convolved_2d(in1, in2, mode, boundary, fillvalue, False)


@with_signature_of("scipy.signal.correlate2d")
def correlate2d(in1: Any, in2: Any, mode: Any, boundary: Any, fillvalue: Any) -> Any:
    is_complex = np.iscomplexobj(in1) or np.iscomplexobj(in2)
    if is_complex and mode == "valid" and not is_settled(np.size(in1) >= np.size(in2)):
        # SciPy swaps the two, and so conjugates the wrong one.
        refuse(
            "A complex `in2` that is larger than `in1` is not supported.",
            "Swap them, and reverse both axes of the result.",
        )
    return _convolved_2d(in1, np.flip(in2).conj(), mode, boundary, fillvalue, True)
