"""Evenly spaced numbers, and grids of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import memory
from ....frontend.registry import helper, intrinsic_property, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Scalar, Value
from ....ir import LONGEST, Size
from ...arguments import shape_argument
from ...compile_time import refuse
from ...signatures import with_signature_of


@helper
def counting(cx: Trace, count: Value) -> Value:
    """As `np.arange`, for a count that must not be negative."""
    (length,) = shape_argument(cx, (count,))
    return memory.new_array(cx, ops.iota(cx.b, length))


@helper
def _is_count(cx: Trace, stop: Value, step: Value) -> bool:
    """The usual case, which is worth a short cut in compiling."""
    size = Size(stop) if type(stop) is int else stop.atom if type(stop) is Scalar else None
    is_plain = type(step) is int and step == 1
    return is_plain and isinstance(size, Size) and size.high <= LONGEST and cx.b.proves(size)


def along(vector: Any, axis: Any, rank: Any) -> Any:
    """A view whose other axes have length 1."""
    return vector[(None,) * axis + (slice(None),) + (None,) * (rank - axis - 1)]


@written_in_numpy(np.arange)
def arange(
    start: Any = 0,
    stop: Any = None,
    step: Any = 1,
    dtype: Any = None,
    *,
    device: Any = None,
    like: Any = None,
) -> Any:
    if stop is None and dtype is None and _is_count(start, step):
        return counting(start)
    if stop is None:
        start, stop = 0, start
    if step is None:
        step = 1
    natural = np.result_type(np.int64, np.array(start), np.array(stop), np.array(step))
    if natural.kind == "c":
        refuse("`np.arange` of complex numbers is not supported.", "Use `np.linspace`.")
    dtype = natural if dtype is None else np.dtype(dtype)
    if natural.kind == "i":
        count = len(range(start, stop, step)) if step else 1 // 0
    else:
        count = max(int(np.ceil(float(stop - start) / float(step))), 0)
    first = dtype.type(start)
    if natural.kind == "i" and dtype.kind not in "fc":
        return (counting(count) * step + start).astype(dtype)
    return counting(count).astype(dtype) * (dtype.type(start + step) - first) + first


@with_signature_of("numpy.linspace")
def linspace(
    start: Any, stop: Any, num: Any, endpoint: Any, retstep: Any, dtype: Any, axis: Any
) -> Any:
    kind = np.result_type(start, stop, 1.0)
    start, stop = np.asarray(start, kind), np.asarray(stop, kind)
    gaps = int(num) - 1 if endpoint else int(num)
    step = (stop - start) / max(gaps, 1)
    points = along(counting(num).astype(kind), 0, step.ndim + 1) * step + start
    if endpoint and num > 1:
        points[-1] = stop
    if dtype is not None and np.issubdtype(dtype, np.integer):
        points = np.floor(points)
    points = np.asarray(np.moveaxis(points, 0, axis) if axis else points, dtype)
    return (points, step if gaps > 0 else np.nan) if retstep else points


@with_signature_of("numpy.logspace")
def logspace(
    start: Any, stop: Any, num: Any, endpoint: Any, base: Any, dtype: Any, axis: Any
) -> Any:
    if np.ndim(base):
        start, stop, base = np.broadcast_arrays(start, stop, base)
    powers = np.power(base, np.linspace(start, stop, num, endpoint))
    return np.asarray(np.moveaxis(powers, 0, axis) if axis else powers, dtype)


@written_in_numpy(np.meshgrid)
def meshgrid(*xi: Any, copy: Any = True, sparse: Any = False, indexing: Any = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    swaps = indexing == "xy" and len(xi) > 1
    grids: Any = [
        along(np.reshape(x, -1), 1 - axis if swaps and axis < 2 else axis, len(xi))
        for axis, x in enumerate(xi)
    ]
    if not sparse:
        grids = np.broadcast_arrays(*grids)
    return tuple([grid.copy() for grid in grids]) if copy else grids


@written_in_numpy(np.indices)
def indices(dimensions: Any, dtype: Any = int, sparse: Any = False) -> Any:
    lines = [counting(n).astype(dtype) for n in tuple(dimensions)]
    return _open(lines) if sparse else _dense(lines, dtype)


def _open(lines: Any) -> Any:
    return tuple([along(line, axis, len(lines)) for axis, line in enumerate(lines)])


def _dense(lines: Any, dtype: Any) -> Any:
    grid = np.empty((len(lines), *[len(line) for line in lines]), dtype)
    for axis, line in enumerate(_open(lines)):
        grid[axis] = line
    return grid


@written_in_numpy(np.fromfunction)
def fromfunction(
    function: Any, shape: Any, *, dtype: Any = float, like: Any = None, **kwargs: Any
) -> Any:
    return function(*np.indices(shape, dtype), **kwargs)


def _slice_attribute(name: str) -> None:
    intrinsic_property((slice, name))(lambda cx, part: getattr(part, name))


for _name in ("start", "stop", "step"):
    _slice_attribute(_name)


def _ends(part: Any) -> Any:
    return 0 if part.start is None else part.start, part.stop, 1 if part.step is None else part.step


def spaced(part: Any) -> Any:
    """What a slice stands for. An imaginary step is a count, and takes the stop in."""
    start, stop, step = _ends(part)
    if np.iscomplexobj(step):
        return np.linspace(start, stop, int(abs(step)))
    return np.arange(start, stop, step)


def _lines(parts: Any) -> Any:
    ends = [_ends(part) for part in parts]
    dtype = np.result_type(0, *[x for start, stop, step in ends for x in (start, stop, abs(step))])
    return [_line(start, stop, step, dtype) for start, stop, step in ends], dtype


def _line(start: Any, stop: Any, step: Any, dtype: Any) -> Any:
    if np.iscomplexobj(step):
        count = int(abs(step))
        step = (stop - start) / max(count - 1, 1)
    else:
        count = int(np.ceil((stop - start) / step))
    return counting(count).astype(dtype) * step + start


@written_in_numpy((type(np.mgrid), "__getitem__"))
def mgrid(_: Any, key: Any) -> Any:
    return _only_line(key) if isinstance(key, slice) else _dense(*_lines(key))


@written_in_numpy((type(np.ogrid), "__getitem__"))
def ogrid(_: Any, key: Any) -> Any:
    return _only_line(key) if isinstance(key, slice) else _open(_lines(key)[0])


def _only_line(part: Any) -> Any:
    return _lines((part,))[0][0] if np.iscomplexobj(_ends(part)[2]) else spaced(part)
