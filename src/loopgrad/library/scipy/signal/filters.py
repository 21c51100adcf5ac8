"""`scipy.signal`: recursive filters, `savgol_filter` and `hilbert`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.arrays import memory
from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value
from ...arguments import inexact, one_axis
from ...results import in_any_order
from ...signatures import with_signature_of
from ..ndimage import correlate1d
from .convolutions import in_one_dtype, windowed


def _filtered(b: Any, a: Any, x: Any, state: Any) -> Any:
    """Transposed direct form II along the first axis. `state` has a last row of zeros."""
    y = np.empty_like(x)
    for t in range(len(x)):
        y[t] = out = b[0] * x[t] + state[0]
        for k in range(1, len(b)):
            state[k - 1] = state[k] + b[k] * x[t] - a[k] * out
    return y


@written_in_numpy("scipy.signal.lfilter")
def lfilter(b: Any, a: Any, x: Any, axis: Any = -1, zi: Any = None) -> Any:
    b, a, x, start = in_one_dtype("fc", np.atleast_1d(b), np.atleast_1d(a), x, _or(zi, x))
    if b.ndim > 1 or a.ndim > 1 or len(b) == 0 or len(a) == 0:
        raise ValueError("`b` and `a` must be 1-D and not empty")
    if len(a) > 1 and a[0] == 0:
        raise ValueError("the first coefficient of `a` must not be 0")
    x, n = np.moveaxis(x, axis, 0), max(len(a), len(b))
    both, state = np.zeros((2, n), x.dtype), np.zeros((n, *x.shape[1:]), x.dtype)
    both[0, : len(b)], both[1, : len(a)] = b / a[0], a / a[0]
    if zi is not None:
        if start.ndim != x.ndim or start.shape[axis] != n - 1:
            raise ValueError("Unexpected shape for zi")
        state[:-1] = np.moveaxis(start, axis, 0)
    if len(a) == 1:
        # With no feedback, a NaN in the signal must not outlast the taps.
        y = windowed(x, both[0][(..., *[None] * (x.ndim - 1))], "full")
        y[: n - 1] += state[:-1]
        y, state[:-1] = y[: len(x)].copy(), y[len(x) :]
    else:
        y = _filtered(both[0], both[1], x, state)
    y = np.moveaxis(y, 0, axis).copy()
    return y if zi is None else (y, np.moveaxis(state[:-1], 0, axis).copy())


def _or(given: Any, default: Any) -> Any:
    return default if given is None else given


@with_signature_of("scipy.signal.filtfilt")
def filtfilt(b: Any, a: Any, x: Any, axis: Any, padlen: Any) -> Any:
    b, a, _ = in_one_dtype("fc", np.atleast_1d(b), np.atleast_1d(a), x)
    x, n = np.moveaxis(x, axis, 0), max(len(a), len(b))
    edge = 3 * n if padlen is None else max(padlen, 0)
    if len(x) <= edge:
        raise ValueError("The length of the input vector x must be greater than padlen.")
    # The state that an input of ones holds steady.
    if a.sum() == 0:
        raise np.linalg.LinAlgError("Singular matrix")
    excess = np.zeros(n, b.dtype)
    excess[: len(b)] = b / a[0]
    excess[: len(a)] -= b.sum() / a.sum() * a / a[0]
    steady = np.cumsum(excess[:0:-1])[::-1][(..., *[None] * (x.ndim - 1))]
    # As in SciPy, the margins are worked out in the signal's own dtype, where they may wrap.
    parts = (2 * x[0] - x[edge:0:-1], x, 2 * x[-1] - x[::-1][1 : edge + 1])
    y = np.concatenate(parts, dtype=b.dtype)
    for _ in range(2):
        y[::-1] = lfilter(b, a, y, 0, steady * y[0])[0]
    return in_any_order(np.moveaxis(y[edge : edge + len(x)], 0, axis))


@written_in_numpy("scipy.signal.sosfilt")
def sosfilt(sos: Any, x: Any, axis: Any = -1, zi: Any = None) -> Any:
    sos, x, start = in_one_dtype("fc", np.atleast_2d(sos), x, _or(zi, x))
    if sos.ndim != 2 or sos.shape[1] != 6 or np.any(sos[:, 3] != 1):
        raise ValueError("sos must have the shape (n_sections, 6), and sos[:, 3] must be all ones")
    axis = one_axis(axis, x.ndim)
    y = np.moveaxis(x, axis, 0).copy()
    states = np.zeros((len(sos), 3, *y.shape[1:]), y.dtype)
    if zi is not None:
        if start.shape != (len(sos), *x.shape[:axis], 2, *x.shape[axis + 1 :]):
            raise ValueError("Invalid zi shape")
        states[:, :2] = np.moveaxis(start, axis + 1, 1)
    for i in range(len(sos)):
        y[...] = _filtered(sos[i, :3], sos[i, 3:], y, states[i])
    y = in_any_order(np.moveaxis(y, 0, axis))
    return y if zi is None else (y, np.moveaxis(states[:, :2], 1, axis + 1).copy())


@helper
def _fitting_weights(cx: Trace, length: Value, degree: Value, order: Value) -> Value:
    """Those for the middle of a window, and a row for each place in it."""
    from scipy.signal import savgol_coeffs

    options = cx.constant((length, degree, order), "An option of `savgol_filter`")
    middle = cx.run_now(savgol_coeffs, *options)
    rows = [savgol_coeffs(*options, pos=place, use="dot") for place in range(len(middle))]
    return tuple(memory.new_array(cx, cx.inputs.table(x)) for x in (middle, np.array(rows)))


@with_signature_of("scipy.signal.savgol_filter")
def savgol_filter(
    x: Any,
    window_length: Any,
    polyorder: Any,
    deriv: Any,
    delta: Any,
    axis: Any,
    mode: Any,
    cval: Any,
) -> Any:
    if mode not in ("mirror", "constant", "nearest", "interp", "wrap"):
        raise ValueError("mode must be 'mirror', 'constant', 'nearest' 'wrap' or 'interp'.")
    middle, rows = _fitting_weights(window_length, polyorder, deriv)
    x, n, scale = inexact(x), len(middle), delta**deriv
    way = "constant" if mode == "interp" else mode
    y = correlate1d(x, middle[::-1] / scale, axis, way, cval, n % 2 - 1)
    if mode == "interp":
        given, line = np.moveaxis(x, axis, -1), np.moveaxis(y, axis, -1)
        if n > given.shape[-1]:
            raise ValueError("If mode is 'interp', window_length must not exceed the size of x.")
        line[..., : n // 2] = given[..., :n] @ rows[: n // 2].T / scale
        line[..., line.shape[-1] - n // 2 :] = given[..., -n:] @ rows[n - n // 2 :].T / scale
    return y


@written_in_numpy("scipy.signal.hilbert")
def hilbert(x: Any, N: Any = None, axis: Any = -1) -> Any:
    if np.iscomplexobj(x):
        raise ValueError("x must be real.")
    spectrum = np.fft.fft(inexact(x), N, axis)
    line = np.moveaxis(spectrum, axis, 0)
    line[1 : (len(line) + 1) // 2] *= 2
    line[len(line) // 2 + 1 :] = 0
    return np.fft.ifft(spectrum, axis=axis)
