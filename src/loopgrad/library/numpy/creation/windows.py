"""The window functions whose own source is slower, or under `vmap` has no one length."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy


def _across(M: Any) -> Any:
    """`M` even steps from -1 to 1. A single point is at the centre."""
    return np.arange(1.0 - M, M, 2) / max(M - 1, 1)


@written_in_numpy(np.blackman)
def blackman(M: Any) -> Any:
    angle = np.pi * _across(M)
    return 0.42 + 0.5 * np.cos(angle) + 0.08 * np.cos(2 * angle)


def _bessel_series(quarter_square: Any) -> Any:
    """I0(x) from x**2 / 4, in which it is smooth at the window's ends."""
    total, term, k = 1.0 + quarter_square, quarter_square, 2
    while term > 1e-17 * total:
        term = term * quarter_square / (k * k)
        total, k = total + term, k + 1
    return total


@written_in_numpy(np.kaiser)
def kaiser(M: Any, beta: Any) -> Any:
    peak = np.float64(beta) ** 2 / 4
    window = peak * (1 - _across(M) ** 2)
    for i in range(len(window)):
        window[i] = _bessel_series(window[i])
    return window / _bessel_series(peak)
