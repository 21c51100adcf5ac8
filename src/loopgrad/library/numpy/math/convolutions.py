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


def _fill(out: Any, start: Any, signal: Any, taps: Any) -> None:
    """Where all the taps meet the signal, it is a sum of shifted copies. The rest are products."""
    short, long = len(taps), len(signal)
    first, inside = short - 1 - start, long - short + 1
    if inside > short:
        total = np.zeros(inside, out.dtype)
        for j in range(short):
            total += taps[j] * signal[short - 1 - j : long - j]
        out[first : first + inside] = total
    else:
        inside = 0
    for turn in range(len(out) - inside):
        i = turn if turn < first else turn + inside
        low, high = max(start + i - short + 1, 0), min(start + i + 1, long)
        out[i] = signal[low:high] @ taps[start + i + 1 - high : start + i + 1 - low][::-1]


def _convolved(a: Any, v: Any, mode: Any, leans_right: Any) -> Any:
    short, long = min(len(a), len(v)), max(len(a), len(v))
    if mode in ("full", 2):
        start, count = 0, long + short - 1
    elif mode in ("same", 1):
        start, count = (short - 1 + leans_right) // 2, long
    elif mode in ("valid", 0):
        start, count = short - 1, long - short + 1
    else:
        raise ValueError("mode must be one of 'valid', 'same', or 'full'")
    out = np.empty(count, a.dtype)
    if len(v) <= len(a):
        _fill(out, start, a, v)
    else:
        _fill(out, start, v, a)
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
