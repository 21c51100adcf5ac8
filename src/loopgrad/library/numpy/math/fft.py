"""Fourier transforms, from `np.fft` and `scipy.fft`."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_array, as_atom, as_index
from ....frontend.registry import intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value, scalar
from ....ir import Size
from ...arguments import axis_argument, some_axes
from ...results import store

# The power of the length by which a transform is divided, going forward.
_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}
# These transform conjugates, and count their direction the other way.
_HERMITIAN = {"hfft": "irfft", "ihfft": "rfft"}


def _resized(a: Any, length: Any, axis: Any) -> Any:
    lead, kept = (slice(None),) * axis, min(length, a.shape[axis])
    resized = np.zeros((*a.shape[:axis], length, *a.shape[axis + 1 :]), a.dtype)
    resized[(*lead, slice(kept))] = a[(*lead, slice(kept))]
    return resized


def _along(cx: Trace, kind: str, a: Value, n: Size | None, axis: int, power: float) -> Value:
    b, own = cx.b, a.shape[axis]
    if n is None:
        n = own + own - 2 if kind == "irfft" else own
    cx.require(ops.apply(b, "less", 0, n), ValueError, "Invalid number of FFT data points ({})", n)
    half = ops.size(b, "floor_divide", n, 2) + 1
    taken, length = half if kind == "irfft" else n, half if kind == "rfft" else n
    dtype = np.result_type(a.dtype, 1.0 if kind == "rfft" else 1j)
    x = as_atom(cx, a if taken == own else cx.call(_resized, a, scalar(taken, True), axis), dtype)
    result = memory.result(cx, b.emit(ops.FOURIER, (x, length), (axis, kind)), a)
    power = 1 - power if kind[0] == "i" else power
    return cx.call(_divided, result, scalar(n, True), power) if power else result


def _divided(a: Any, n: Any, power: Any) -> Any:
    factor = 1 / n if power == 1 else n**-0.5
    a.real[...] *= factor
    if a.dtype.kind == "c":
        a.imag[...] *= factor
    return a


def _transform(cx: Trace, name: str, a: Value, steps: list[tuple[Any, int]], norm: Value) -> Value:
    """`steps` holds a length or None, and an axis. Only the last step is a real transform."""
    if norm not in _POWERS:
        cx.fail(ValueError, 'norm must be "backward", "ortho" or "forward"')
    kind, power = _HERMITIAN.get(name, name), _POWERS[norm]
    power = 1 - power if name in _HERMITIAN else power
    if kind == "rfft" and a.dtype.kind == "c":
        cx.fail(TypeError, f"{name} takes a real array")
    if not steps and "r" in kind:
        cx.fail(ValueError, "at least 1 axis must be transformed")
    kinds = [kind.replace("r", "")] * (len(steps) - 1) + [kind]
    passes = list(zip(kinds, steps, strict=False))
    a = cx.call(np.conjugate, a) if name == "hfft" else a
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
    axes = [axis_argument(cx, axis, rank) for axis in cx.unpack(cx.call(_listed, axes))]
    if lengths is not None and len(lengths) != len(axes):
        cx.fail(ValueError, "Shape and axes have different lengths.")
    steps: list[tuple[Any, int]] = []
    for given, axis in zip(lengths or [None] * len(axes), axes, strict=True):
        n = None if given is None else as_index(cx, given)
        # An axis that comes twice starts from its first length each time.
        is_last_of_real = name in ("irfft", "hfft") and len(steps) == len(axes) - 1
        is_whole = not is_last_of_real if n is None else cx.settle(ops.apply(cx.b, "equal", n, -1))
        steps.append((a.shape[axis] if is_whole else n, axis))
    return _transform(cx, name, a, steps, norm)


def _listed(x: Any) -> Any:
    return (x,) if np.isscalar(x) else x


def _register_one_axis(name: str) -> None:
    @intrinsic(f"numpy.fft.{name}")
    def numpys(
        cx: Trace,
        a: Value,
        n: Value = None,
        axis: Value = -1,
        norm: Value = None,
        out: Value = None,
    ) -> Value:
        return store(cx, _over_one(cx, name, a, n, axis, norm), out, "same_kind")

    @intrinsic(f"scipy.fft.{name}")
    def scipys(
        cx: Trace,
        x: Value,
        n: Value = None,
        axis: Value = -1,
        norm: Value = None,
        overwrite_x: Value = False,
        workers: Value = None,
    ) -> Value:
        return _over_one(cx, name, x, n, axis, norm)

    numpys.__name__ = scipys.__name__ = name


def _register_several_axes(name: str, suffix: str, default: Value) -> None:
    def numpys(
        cx: Trace,
        a: Value,
        s: Value = None,
        axes: Value = default,
        norm: Value = None,
        out: Value = None,
    ) -> Value:
        return store(cx, _over_several(cx, name, a, s, axes, norm), out, "same_kind")

    @intrinsic(f"scipy.fft.{name}{suffix}")
    def scipys(
        cx: Trace,
        x: Value,
        s: Value = None,
        axes: Value = default,
        norm: Value = None,
        overwrite_x: Value = False,
        workers: Value = None,
    ) -> Value:
        return _over_several(cx, name, x, s, axes, norm)

    numpys.__name__ = scipys.__name__ = name + suffix
    if name not in _HERMITIAN:
        intrinsic(f"numpy.fft.{name}{suffix}")(numpys)


for _name in ("fft", "ifft", "rfft", "irfft", *_HERMITIAN):
    _register_one_axis(_name)
    _register_several_axes(_name, "2", (-2, -1))
    _register_several_axes(_name, "n", None)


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


def _shifted(x: Any, axes: Any, sign: Any) -> Any:
    x = np.asarray(x)
    for axis in some_axes(axes, x.ndim):
        x = np.roll(x, sign * (x.shape[axis] // 2), axis)
    return x


@written_in_numpy("numpy.fft.fftshift", "scipy.fft.fftshift")
def fftshift(x: Any, axes: Any = None) -> Any:
    return _shifted(x, axes, 1)


@written_in_numpy("numpy.fft.ifftshift", "scipy.fft.ifftshift")
def ifftshift(x: Any, axes: Any = None) -> Any:
    return _shifted(x, axes, -1)
