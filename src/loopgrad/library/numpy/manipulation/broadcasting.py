"""Views in which elements repeat."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import memory, views
from ....frontend.arrays.broadcasting import broadcast_into, broadcast_together, is_one, may_stretch
from ....frontend.arrays.conversion import as_array, is_sequence
from ....frontend.registry import intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Value, scalar
from ....ir import BOOL, Shape, Type
from ...arguments import axis_argument, indices_argument, shape_argument
from ...signatures import with_signature_of
from ...stand_ins import stand_in, with_methods
from .shapes import moveaxis


@intrinsic(np.broadcast_to)
def broadcast_to(cx: Trace, array: Value, shape: Value, subok: Value = False) -> Value:
    a, lengths = as_array(cx, array), shape_argument(cx, shape)
    extra = len(lengths) - len(a.shape)
    if extra < 0:
        cx.fail(ValueError, "input operand has more dimensions than allowed by the axis remapping")
    whole = broadcast_into(cx, memory.read(cx, a), lengths)
    kept = [i for i, n in enumerate(a.shape) if n == lengths[extra + i] or not is_one(cx, n)]
    if any(may_stretch(cx, a.shape[i], lengths[extra + i]) for i in kept):
        copy = memory.overlapping_copy(cx, a, whole)
        copy.cell.is_writeable = False
        return copy
    order = [i for i in range(len(lengths)) if i - extra not in kept] + [extra + i for i in kept]
    new = tuple(lengths[i] for i in order[: len(order) - len(kept)])
    core = views.arranged(cx.b, a, kept)
    repeated = views.extend(cx.b, core, views.Repeated(new + core.shape))
    return views.arranged(cx.b, repeated, [order.index(i) for i in range(len(order))])


def _common_shape(cx: Trace, shapes: Sequence[Shape]) -> tuple[Value, ...]:
    models = [ops.zeros(cx.b, Type(BOOL, shape)) for shape in shapes]
    common = max((x.type.shape for x in broadcast_together(cx, models)), key=len, default=())
    return tuple(scalar(length, True) for length in common)


@intrinsic(np.broadcast_shapes)
def broadcast_shapes(cx: Trace, *args: Value) -> Value:
    return _common_shape(cx, [shape_argument(cx, shape) for shape in args])


@intrinsic(np.broadcast_arrays)
def broadcast_arrays(cx: Trace, *args: Value, subok: Value = False) -> Value:
    arrays = [as_array(cx, x) for x in args]
    shape = _common_shape(cx, [a.shape for a in arrays])
    lengths = tuple(indices_argument(cx, shape))
    return tuple(a if a.shape == lengths else broadcast_to(cx, a, shape) for a in arrays)


@with_methods
class _Broadcast:
    STANDS_FOR = "np.broadcast"
    arrays: Any

    def __iter__(self) -> Any:
        return zip(*[x.flat for x in self.arrays], strict=False)


@written_in_numpy(np.broadcast)
def broadcast(*args: Any) -> Any:
    arrays = np.broadcast_arrays(*args)
    shape, ndim, size = arrays[0].shape, arrays[0].ndim, arrays[0].size
    return stand_in(
        _Broadcast, arrays=arrays, shape=shape, ndim=ndim, nd=ndim, size=size, numiter=len(args)
    )


@with_signature_of("numpy.lib.stride_tricks.sliding_window_view")
def sliding_window_view(cx: Trace, x: Value, window_shape: Value, axis: Value) -> Array:
    b, a, widths = cx.b, as_array(cx, x), shape_argument(cx, window_shape)
    given = (
        range(len(a.shape)) if axis is None else cx.unpack(axis) if is_sequence(axis) else [axis]
    )
    axes = [axis_argument(cx, i, len(a.shape)) for i in given]
    if len(axes) != len(widths):
        cx.fail(ValueError, "`window_shape` must have one length for each axis")
    for i, width in zip(axes, widths, strict=True):
        fits = ops.apply(b, "less_equal", width, a.shape[i])
        cx.require(fits, ValueError, "window shape cannot be larger than input array shape")
        a = moveaxis(cx, a, i, 0)
        count = ops.size(b, "maximum", a.shape[0] - width + 1, 1)
        a = views.extend(b, a, views.Sliding((count, width, *a.shape[1:])))
        a = moveaxis(cx, a, (0, 1), (i, -1))
    return a
