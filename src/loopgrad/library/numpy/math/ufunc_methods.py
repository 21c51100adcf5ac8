"""The methods of ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import indexing, masks, memory
from ....frontend.arrays.broadcasting import broadcast_into
from ....frontend.arrays.conversion import as_atom, common_dtype, dtype_of, supported
from ....frontend.encoded import casts
from ....frontend.inputs.codes import is_coded
from ....frontend.operators.ufuncs import as_mask, compute, masked
from ....frontend.registry import helper, intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Value
from ....ir import BOOL, ONE, TRUE, Atom, constant
from ....ops.arrays.reductions import identity
from ...arguments import as_indices, axes_argument, dtype_argument
from ...compile_time import is_on_device
from ...elementwise import halvings
from ...results import store, stored

# The ufuncs that the IR's own reductions serve. The others loop, in order.
_COMBINES: dict[Any, str] = {np.add: "add"}
_COMBINES |= dict.fromkeys((np.maximum, np.fmax, np.logical_or), "maximum")
_COMBINES |= dict.fromkeys((np.minimum, np.fmin, np.logical_and), "minimum")


def _running_dtype(cx: Trace, ufunc: np.ufunc, a: Value, dtype: Value, out: Value) -> np.dtype:
    """The dtype in which `ufunc` combines the elements of `a`."""
    out = out[0] if isinstance(out, tuple) and out else out
    own = casts.dtype_for(cx, a) if casts.holds_encoded(cx, a) else dtype_of(cx, a)
    given = (out.dtype if isinstance(out, Array) else None, own, None)
    if (ufunc.nin, ufunc.nout) != (2, 1):
        cx.fail(ValueError, "only functions of two arguments and one result can combine elements")
    fixed = (dtype_argument(cx, dtype), None, None)
    found = cx.run_now(
        ufunc.resolve_dtypes, given, signature=fixed, casting="unsafe", reduction=True
    )
    return found[0] if is_coded(own) and is_coded(found[0]) else supported(cx, found[0])


running_dtype = helper(_running_dtype)


@intrinsic((np.ufunc, "reduce"))
def reduce(
    cx: Trace,
    ufunc: np.ufunc,
    /,
    array: Value,
    axis: Value = 0,
    dtype: Value = None,
    out: Value = None,
    keepdims: Value = False,
    initial: Value = None,
    where: Value = True,
) -> Value:
    b, dtype = cx.b, _running_dtype(cx, ufunc, array, dtype, out)
    x = as_atom(cx, array, dtype)
    shape, mask = x.type.shape, as_mask(cx, where)
    # NumPy lets a scalar be reduced along the axis that it lacks.
    axes = axes_argument(cx, None if not shape and axis in (0, -1) else axis, len(shape))
    mask = broadcast_into(cx, mask, shape) if mask.type.shape else mask
    start = None if initial is None else as_atom(cx, initial, dtype)
    if start is not None and start.type.shape:
        cx.fail(ValueError, "setting an array element with a sequence.")
    if start is None and ufunc.identity is None:
        problem = f"reduction operation {ufunc.__name__} which has no identity"
        if where is not True:
            cx.fail(ValueError, f"'where' needs 'initial' in the {problem}")
        for i in axes:
            cx.require(
                ops.apply(b, "less", 0, shape[i]), ValueError, f"zero-size array to {problem}"
            )
    if ufunc in _COMBINES and (ufunc is np.add or dtype.kind != "c"):
        reduced = _at_once(cx, ufunc, x, axes, start, mask)
    else:
        reduced = _in_order(cx, ufunc, x, axes, start, mask)
    if cx.constant(keepdims, "`keepdims`"):
        kept = [i for i in range(len(shape)) if i not in axes]
        lengths = tuple(n if i in kept else ONE for i, n in enumerate(shape))
        reduced = ops.broadcast(b, reduced, lengths, kept)
    return store(cx, memory.result(cx, reduced, array), out)


def _at_once(
    cx: Trace, ufunc: np.ufunc, x: Atom, axes: tuple[int, ...], start: Atom | None, mask: Atom
) -> Atom:
    b, dtype = cx.b, x.type.dtype
    combine = "maximum" if ufunc is np.add and dtype == BOOL else _COMBINES[ufunc]
    skips_nan = ufunc in (np.fmax, np.fmin) and dtype.kind == "f"
    if skips_nan:
        mask = ops.apply(b, "bitwise_and", mask, ops.apply(b, "equal", x, x))
    total = masks.reduced(
        cx, combine, masked(cx, mask, x, constant(identity(combine, dtype), dtype)), axes
    )
    if skips_nan:
        has_number = ops.reduce(b, "maximum", ops.fill(b, mask, x.type.shape), axes)
        total = ops.apply(b, "select", has_number, total, math.nan)
    return total if start is None else compute(cx, ufunc.__name__, start, total)


def _in_order(
    cx: Trace, ufunc: np.ufunc, x: Atom, axes: tuple[int, ...], start: Atom | None, mask: Atom
) -> Atom:
    """Products go this way too, so their derivatives are exact however many factors are zero."""
    b, shape, dtype = cx.b, x.type.shape, x.type.dtype
    if len(axes) > 1:  # NumPy says whether the order matters, which it then refuses
        cx.run_now(ufunc.reduce, np.ones((1, 1), dtype), None, dtype)
    if start is None and ufunc.identity is not None:
        start = constant(np.array(ufunc.identity).astype(dtype)[()], dtype)
    kept = [i for i in range(len(shape)) if i not in axes]
    lengths = (ops.times(b, *(shape[i] for i in axes)), *(shape[i] for i in kept))

    def slabs(x: Atom) -> Array:
        moved = ops.transpose(b, ops.fill(b, x, shape), [*sorted(axes), *kept])
        return memory.new_array(cx, moved if len(axes) == 1 else ops.reshape(b, moved, lengths))

    first = None if start is None else memory.result(cx, ops.fill(b, start, lengths[1:]))
    return as_atom(
        cx, cx.call(_fold, ufunc, slabs(x), first, None if mask == TRUE else slabs(mask))
    )


def _fold(ufunc: Any, slabs: Any, first: Any, wheres: Any) -> Any:
    total = slabs[0].copy() if first is None else first
    for i in range(1 if first is None else 0, len(slabs)):
        combined = ufunc(total, slabs[i])
        total = combined if wheres is None else np.where(wheres[i], combined, total)[()]
    return total


@written_in_numpy((np.ufunc, "accumulate"))
def accumulate(ufunc: Any, /, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    terms = np.asarray(array, running_dtype(ufunc, array, dtype, out))
    totals = np.empty_like(terms)
    if totals.ndim == 0:
        raise TypeError("cannot accumulate on a scalar")
    if axis is None and totals.ndim > 1:
        raise ValueError("accumulate does not allow multiple axes")
    terms, slabs = [np.moveaxis(x, 0 if axis is None else axis, 0) for x in (terms, totals)]
    if is_on_device() and _is_regrouped(ufunc):
        slabs[...] = terms
        _by_doubling(ufunc, slabs)
    else:
        slabs[:1] = terms[:1]
        for i in range(1, len(slabs)):
            slabs[i] = ufunc(slabs[i - 1], terms[i])
    return stored(totals, out)


@helper
def _is_regrouped(cx: Trace, ufunc: np.ufunc) -> bool:
    """Not products, of which a part may overflow where no running total does."""
    return ufunc in _COMBINES


def _by_doubling(ufunc: Any, slabs: Any) -> None:
    """Running totals in a logarithmic number of trips.

    Each trip doubles how far back they reach.
    """
    for trip in range(halvings(len(slabs))):
        sources = np.arange(len(slabs)) - (1 << trip)
        has_source = (sources >= 0)[(..., *[None] * (slabs.ndim - 1))]
        slabs[...] = np.where(has_source, ufunc(slabs[np.maximum(sources, 0)], slabs), slabs)


@written_in_numpy((np.ufunc, "reduceat"))
def reduceat(
    ufunc: Any, /, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> Any:
    array = np.asarray(array, running_dtype(ufunc, array, dtype, out))
    starts, slabs = as_indices(indices), np.moveaxis(array, axis, 0)
    if starts.ndim != 1:
        raise ValueError("the indices must have one dimension")
    if np.any(starts < 0):
        raise IndexError("negative index in reduceat")
    totals = np.moveaxis(slabs[starts], 0, axis).copy()
    parts = np.moveaxis(totals, axis, 0)
    for i in range(len(starts)):
        stop = int(starts[i + 1]) if i + 1 < len(starts) else len(slabs)
        start = int(starts[i])
        if stop > start + 1:
            parts[i] = ufunc.reduce(slabs[start:stop], 0, array.dtype)
    return stored(totals, out)


@written_in_numpy((np.ufunc, "outer"))
def outer(ufunc: Any, a: Any, b: Any, /, **options: Any) -> Any:
    return ufunc(np.asarray(a)[(..., *[None] * np.ndim(b))], np.asarray(b), **options)


@intrinsic((np.ufunc, "at"))
def at(cx: Trace, ufunc: np.ufunc, a: Value, indices: Value, b: Value = None, /) -> None:
    if not isinstance(a, Array):
        cx.fail(TypeError, "first operand must be array")
    if ufunc.nout != 1 or ufunc.nin != (1 if b is None else 2):
        cx.fail(ValueError, "a second operand is needed exactly when the ufunc takes two")
    is_sum = ufunc in (np.add, np.subtract) and a.dtype != BOOL
    if is_sum and common_dtype(cx, (a, b)).kind == a.dtype.kind:
        part = ops.cast(cx.b, as_atom(cx, b), a.dtype)
        part = part if ufunc is np.add else ops.apply(cx.b, "negative", part)
        indexing.scatter(cx, indexing.select(cx, a, indices), part, ops.INCREASE)
    else:
        cx.call(one_at_a_time, ufunc, a, indices, b)


def one_at_a_time(ufunc: Any, a: Any, indices: Any, b: Any) -> None:
    grids = np.indices(a.shape, sparse=True)
    places = [np.broadcast_to(grid, a.shape)[indices].flatten() for grid in grids]
    shape = np.shape(a[indices])
    others = () if b is None else (np.broadcast_to(b, shape).flatten(),)
    for i in range(np.size(a[indices])):
        place = tuple([along[i] for along in places])
        a[place] = ufunc(a[place], *[other[i] for other in others]).astype(a.dtype)
