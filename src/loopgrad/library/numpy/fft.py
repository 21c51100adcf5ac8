"""Fourier transforms, from `np.fft` and `scipy.fft`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import ops
from ...frontend.arrays import memory
from ...frontend.arrays.conversion import as_array, as_atom, as_index
from ...frontend.registry import intrinsic, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Array, Value, scalar
from ...ir import Size
from ..arguments import axis_argument, require_default
from ..results import store
from ..signatures import arguments_of

# The power of the length by which a transform is divided, going forward.
_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}
# These transform conjugates, and count their direction the other way.
_HERMITIAN = {"hfft": "irfft", "ihfft": "rfft"}


def _resized(a: Any, length: Any, axis: Any) -> Any:
    lead, kept = (slice(None),) * axis, min(length, a.shape[axis])
    resized = np.zeros((*a.shape[:axis], length, *a.shape[axis + 1 :]), a.dtype)
    resized[(*lead, slice(kept))] = a[(*lead, slice(kept))]
    return resized


def _along(cx: Trace, kind: str, a: Array, n: Size | None, axis: int, power: float) -> Array:
    b, own = cx.b, a.shape[axis]
    if n is None:
        n = own + own - 2 if kind == "irfft" else own
    cx.require(ops.apply(b, "less", 0, n), ValueError, "Invalid number of FFT data points ({})", n)
    half = ops.size(b, "floor_divide", n, 2) + 1
    taken, length = half if kind == "irfft" else n, half if kind == "rfft" else n
    dtype = np.result_type(a.dtype, 1.0 if kind == "rfft" else 1j)
    x = as_atom(cx, a if taken == own else cx.call(_resized, a, scalar(taken, True), axis), dtype)
    result = memory.new_array(
        cx, b.emit(ops.FOURIER, (x, length), (axis, kind)), memory.has_c_order(a)
    )
    power = 1 - power if kind[0] == "i" else power
    if power:
        cx.call(_divide, result, scalar(n, True), power)
    return result


def _divide(a: Any, n: Any, power: Any) -> None:
    factor = 1 / n if power == 1 else n**-0.5
    a.real[...] *= factor
    if a.dtype.kind == "c":
        a.imag[...] *= factor


def _transform(cx: Trace, name: str, a: Array, steps: list[tuple[Any, int]], norm: Value) -> Value:
    """`steps` holds a length or None, and an axis. Only the last step is a real transform."""
    if not isinstance(norm, str | None) or norm not in _POWERS:
        cx.fail(ValueError, 'norm must be "backward", "ortho" or "forward"')
    kind, power = _HERMITIAN.get(name, name), _POWERS[norm]
    power = 1 - power if name in _HERMITIAN else power
    if kind == "rfft" and a.dtype.kind == "c":
        cx.fail(TypeError, f"{name} takes a real array")
    if not steps and "r" in kind:
        cx.fail(ValueError, "at least 1 axis must be transformed")
    kinds = [kind.replace("r", "")] * (len(steps) - 1) + [kind]
    passes = list(zip(kinds, steps, strict=False))
    a = as_array(cx, cx.call(np.conjugate, a)) if name == "hfft" else a
    for each, (n, axis) in passes if kind == "irfft" else reversed(passes):
        a = _along(cx, each, a, n, axis, power)
    return cx.call(np.conjugate, a) if name == "ihfft" else a


def _over_one(cx: Trace, name: str, a: Value, n: Value, axis: Value, norm: Value) -> Value:
    a = as_array(cx, a)
    step = (None if n is None else as_index(cx, n), axis_argument(cx, axis, len(a.shape)))
    return _transform(cx, name, a, [step], norm)


def _over_several(cx: Trace, name: str, a: Value, s: Value, axes: Value, norm: Value) -> Value:
    a = as_array(cx, a)
    rank, lengths = len(a.shape), None if s is None else cx.unpack(cx.call(_listed, s))
    if axes is None:
        axes = tuple(range(-len(a.shape if lengths is None else lengths), 0))
    chosen = [axis_argument(cx, axis, rank) for axis in cx.unpack(cx.call(_listed, axes))]
    if lengths is not None and len(lengths) != len(chosen):
        cx.fail(ValueError, "Shape and axes have different lengths.")
    steps: list[tuple[Any, int]] = []
    for given, axis in zip(lengths or [None] * len(chosen), chosen, strict=True):
        n = None if given is None else as_index(cx, given)
        # An axis that comes twice starts from its first length each time.
        is_last_of_real = name in ("irfft", "hfft") and len(steps) == len(chosen) - 1
        is_whole = not is_last_of_real if n is None else cx.settle(ops.apply(cx.b, "equal", n, -1))
        steps.append((a.shape[axis] if is_whole else n, axis))
    return _transform(cx, name, a, steps, norm)


def _listed(x: Any) -> Any:
    return (x,) if np.isscalar(x) else x


def _register(target: str, name: str, transform: Callable[..., Value]) -> None:
    @intrinsic(target)
    def run(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
        given = arguments_of(cx, target, args, kwargs)
        a, lengths, axes, norm, *_ = given.values()
        require_default(cx, "plan", given.get("plan"), None)
        return store(cx, transform(cx, name, a, lengths, axes, norm), given.get("out"), "same_kind")


for _name in ("fft", "ifft", "rfft", "irfft", *_HERMITIAN):
    for _module in ("numpy.fft", "scipy.fft"):
        _register(f"{_module}.{_name}", _name, _over_one)
        _register(f"{_module}.{_name}2", _name, _over_several)
        _register(f"{_module}.{_name}n", _name, _over_several)


def _spacing(n: Any, d: Any, device: Any) -> Any:
    if not isinstance(n, int | np.integer) or device not in (None, "cpu"):
        raise ValueError('n should be an integer, and the device "cpu"')
    return 1.0 / (n * d)


@written_in_numpy("numpy.fft.fftfreq", "scipy.fft.fftfreq")
def fftfreq(n: Any, d: Any = 1.0, device: Any = None) -> Any:
    spacing, k = _spacing(n, d, device), np.arange(len(np.empty(n)))
    return np.where(2 * k < n, k, k - n) * spacing


@written_in_numpy("numpy.fft.rfftfreq", "scipy.fft.rfftfreq")
def rfftfreq(n: Any, d: Any = 1.0, device: Any = None) -> Any:
    return _spacing(n, d, device) * np.arange(n // 2 + 1)


@written_in_numpy("scipy.fft.fftshift")
def fftshift(x: Any, axes: Any = None) -> Any:
    return np.fft.fftshift(x, axes)


@written_in_numpy("scipy.fft.ifftshift")
def ifftshift(x: Any, axes: Any = None) -> Any:
    return np.fft.ifftshift(x, axes)
