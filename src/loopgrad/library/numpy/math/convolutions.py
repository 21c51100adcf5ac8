"""NumPy's convolution and correlation, of vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy


def _operands(a: Any, v: Any) -> Any:
    a, v = np.atleast_1d(a), np.atleast_1d(v)
    if a.ndim > 1 or v.ndim > 1:
        raise ValueError("object too deep for desired array")
    if len(a) == 0 or len(v) == 0:
        raise ValueError("the arrays cannot be empty")
    dtype = np.result_type(a, v)
    return np.asarray(a, dtype), np.asarray(v, dtype)


def _add_shifted_copies(out: Any, start: Any, signal: Any, taps: Any) -> None:
    for j in range(len(taps)):
        low, high = max(start, j), min(start + len(out), j + len(signal))
        out[low - start : high - start] += taps[j] * signal[low - j : high - j]


def _convolved(a: Any, v: Any, mode: Any, leans_right: Any) -> Any:
    """The outer loop is over the shortest of the three arrays, and the inner one is vector code."""
    short, long = min(len(a), len(v)), max(len(a), len(v))
    if mode in ("full", 2):
        start, count = 0, long + short - 1
    elif mode in ("same", 1):
        start, count = (short - 1 + leans_right) // 2, long
    elif mode in ("valid", 0):
        start, count = short - 1, long - short + 1
    else:
        raise ValueError("mode must be one of 'valid', 'same', or 'full'")
    out = np.zeros(count, a.dtype)
    if mode in ("valid", 0) and count < short:
        for i in range(count):
            j, k = (i, 0) if len(a) >= len(v) else (0, i)
            out[i] = a[j : j + short] @ v[k : k + short][::-1]
    elif len(v) <= len(a):
        _add_shifted_copies(out, start, a, v)
    else:
        _add_shifted_copies(out, start, v, a)
    return out


@written_in_numpy(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    a, v = _operands(a, v)
    return _convolved(a, v, mode, False)


@written_in_numpy(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    if np.ndim(a) == 0 or np.ndim(v) == 0:
        raise ValueError("object of too small depth for desired array")
    a, v = _operands(a, v)
    return _convolved(a, v[::-1].conjugate(), mode, len(a) < len(v))
