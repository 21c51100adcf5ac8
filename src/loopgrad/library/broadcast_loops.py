"""Loops that apply a user's function as a ufunc, or as a generalised one."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..frontend.registry import helper
from ..frontend.state import Trace
from ..frontend.values import Value
from ..transforms.independent import Licence, free_trips


def may_rewrite_loops(cx: Trace) -> bool:
    """A derivative and a handler each go by the very operations that were traced."""
    return cx.backend.is_native and not (cx.enclosing.derivative_depth or cx.handlers.caught)


def for_each(shape: Any, visit: Any, index: Any = ()) -> None:
    """Calls `visit` with each index, in C order."""
    if len(index) == len(shape):
        visit(index)
    elif len(index) + 1 == len(shape):
        _in_lanes(_along_axis, shape, visit, index)
    else:
        _along_axis(shape, visit, index)


def _along_axis(shape: Any, visit: Any, index: Any) -> None:
    for i in range(shape[len(index)]):
        for_each(shape, visit, (*index, i))


@helper
def _in_lanes(cx: Trace, loop: Value, *args: Value) -> None:
    start = len(cx.b.scope.ops)
    cx.call(loop, *args)
    if may_rewrite_loops(cx):
        free_trips(cx.b, start, Licence.STORES)


def mapped(function: Any, dtypes: Any, *operands: Any) -> Any:
    """An array of each dtype. `function` takes scalars, and returns a tuple for several."""
    arrays = np.broadcast_arrays(*operands)
    outs = tuple([np.empty(arrays[0].shape, dtype) for dtype in dtypes])

    def visit(index: Any) -> None:
        store_each(outs, index, function(*[a[index] for a in arrays]))

    for_each(arrays[0].shape, visit)
    return outs


def store_each(outs: Any, index: Any, results: Any) -> None:
    results = results if len(outs) > 1 else (results,)
    if len(results) != len(outs):
        raise ValueError("the function returned the wrong number of outputs")
    for i in tuple(range(len(outs))):
        outs[i][index] = results[i]


def with_cores(arrays: Any, cores: Any) -> Any:
    """The shape of the loop, the length of each named axis, and the arrays, broadcast to the loop.

    `cores` has the names of each array's last axes.
    """
    lengths: dict[str, Any] = {}
    loops: Any = ()
    for i in tuple(range(len(arrays))):
        split = arrays[i].ndim - len(cores[i])
        if split < 0:
            raise ValueError("an operand does not have enough dimensions for its core")
        note_lengths(lengths, cores[i], arrays[i].shape[split:])
        loops += (arrays[i].shape[:split],)
    loop = np.broadcast_shapes(*loops)
    spread = [
        np.broadcast_arrays(arrays[i], np.empty(shape_for(loop, cores[i], lengths), bool))[0]
        for i in range(len(arrays))
    ]
    return loop, lengths, tuple(spread)


def note_lengths(lengths: Any, names: Any, shape: Any) -> None:
    if len(names) != len(shape):
        raise ValueError("a result does not have the dimensions of its core")
    for i in tuple(range(len(names))):
        if lengths.setdefault(names[i], shape[i]) != shape[i]:
            raise ValueError("inconsistent size for a core dimension")


def shape_for(loop: Any, names: Any, lengths: Any) -> Any:
    if not all([name in lengths for name in names]):
        raise ValueError("no operand gives the length of a core dimension of an output")
    return (*loop, *[lengths[name] for name in names])


def reduced(function: Any, array: Any, axis: Any, initial: Any = None) -> Any:
    """`function` combines two slabs."""
    slabs = np.ravel(array) if axis is None else np.moveaxis(array, axis, 0)
    if initial is None and len(slabs) == 0:
        raise ValueError("zero-size array to reduction operation which has no identity")
    total = slabs[0] if initial is None else np.full(slabs.shape[1:], initial, slabs.dtype)[()]
    for i in range(1 if initial is None else 0, len(slabs)):
        total = function(total, slabs[i])
    return total.copy()


def accumulated(function: Any, array: Any, axis: Any) -> Any:
    totals = np.array(array)
    slabs = np.moveaxis(totals, axis, 0)
    for i in range(1, len(slabs)):
        slabs[i] = function(slabs[i - 1], slabs[i])
    return totals


def crossed(function: Any, a: Any, b: Any, /, **options: Any) -> Any:
    """As a ufunc's `outer`."""
    return function(np.asarray(a)[(..., *[None] * np.ndim(b))], np.asarray(b), **options)
