"""`scan`: a loop that indexes its axis directly, so no rule need assume which axis leads."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import ops
from ..frontend.arrays import memory
from ..frontend.arrays.broadcasting import conform, spell_shapes
from ..frontend.arrays.conversion import as_array, as_atom, as_index, common_dtype, weak_dtype
from ..frontend.containers import trees
from ..frontend.objects import iteration
from ..frontend.objects.subscripts import set_item
from ..frontend.registry import helper
from ..frontend.state import Raised, Trace
from ..frontend.values import Array, Value, are_alike, is_number, scalar
from ..ir import ZERO, Type, Var
from ..library.arguments import axis_argument
from ..library.frames import trees as frames
from .axes import axes_for
from .control import compiled, copied
from .static_leaves import EscapeCheck


@compiled
def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: Any = None,
    reverse: Any = False,
    *,
    axis: Any = 0,
    out_axis: Any = 0,
    unroll: Any = 1,
) -> Any:
    """`carry, y = f(carry, x)` for each slice `x` of `xs`. Returns the last carry and the `y`s.

    `xs` is sliced along `axis`, and the `y`s are stacked along `out_axis`; each is an int or a tree
    of ints. With `reverse`, the slices are taken last first, and each `y` stays at its `x`'s place.
    """
    inputs, count = _leading(xs, axis, length)
    carry = copied(_opened(init))
    ys, outputs = _stacks(f, carry, inputs, count, out_axis)
    for step in range(count):
        place = count - 1 - step if reverse else step
        following, y = f(carry, _row(inputs, place))
        carry = _same_form(following, carry)
        _store(outputs, place, y)
    return carry, _restacked(ys, False)


_opened, _restacked = helper(frames.all_opened), helper(frames.restacked)


@helper
def _leading(cx: Trace, xs: Value, axis: Value, length: Value) -> Value:
    """Views of `xs` with the scanned axis first, and its length."""
    tree, leaves = axes_for(cx, axis, xs, "axis")
    views = [as_array(cx, cx.call(np.moveaxis, x, axis, 0)) for x, axis in leaves]
    counts = [view.shape[0] for view in views] + ([] if length is None else [as_index(cx, length)])
    if not counts:
        cx.reject("`scan` has nothing to scan over.", "Give it `xs` or a `length`.")
    for count in counts:
        same = ops.apply(cx.b, "equal", counts[0], count)
        message = "scan got different lengths to scan over: {} and {}"
        cx.require(same, ValueError, message, counts[0], count)
    return tree.unflatten(cx, views), scalar(counts[0], True)


@helper
def _row(cx: Trace, inputs: Value, place: Value) -> Value:
    return trees.map_arrays(cx, lambda x: iteration.row(cx, x, as_index(cx, place)), inputs)


@helper
def _stacks(
    cx: Trace, f: Value, carry: Value, inputs: Value, count: Value, out_axis: Value
) -> Value:
    """Empty arrays for the `y`s, and views of them with the scanned axis first.

    Their types come from trial steps, which go on until the carry's types stop changing.
    """
    escapes = EscapeCheck(cx)
    before, cx.heap, marker = cx.heap, dict(cx.heap), Var(ZERO.type)
    try:
        with cx.b.inside():
            x = cx.call(_row, inputs, scalar(ops.counter(as_index(cx, count)).size, True))
            tried: list[list[str]] = []
            steps: list[list[Value]] = []
            while (kinds := _kinds(cx, carry)) not in tried:
                tried.append(kinds)
                following, y = iteration.unpack(cx, cx.call(f, carry, x), 2)
                carry = cx.call(_same_form, following, carry)
                steps.append(trees.leaves(cx, y := frames.all_opened(cx, y)))
            if trees.flatten(cx, y, lambda atom: False)[0].is_divided:
                cx.reject("`scan` cannot stack ShardedArrays.", "Gather with `np.asarray`.")
            tree, leaves = axes_for(cx, out_axis, y, "out_axis", skips=False)
            escapes.refuse(tree.statics)
            columns = zip(*steps, strict=True)
            types = [
                Type(common_dtype(cx, column), as_atom(cx, column[-1]).type.shape)
                for column in columns
            ]
    except Raised:  # the first real step raises too
        tree, leaves, types = trees.static(None), [], []
    cx.heap = before
    stacks, views = [], []
    for type, (_, axis) in zip(types, leaves, strict=True):
        if not all(cx.predates(marker, size) for size in type.shape):
            problem = "The shape of `scan`'s output changes from step to step."
            cx.reject(problem, "Pad it to one size.")
        shape: list[Value] = [scalar(size, True) for size in type.shape]
        shape.insert(axis := axis_argument(cx, axis, type.rank + 1), count)
        stacks.append(cx.call(np.empty, tuple(shape), type.dtype))
        views.append(cx.call(np.moveaxis, stacks[-1], axis, 0))
    return tree.unflatten(cx, stacks), tuple(views)


def _kinds(cx: Trace, carry: Value) -> list[str]:
    return [str(weak_dtype(cx, leaf)) for leaf in trees.leaves(cx, carry)]


@helper
def _store(cx: Trace, outputs: tuple[Array, ...], place: Value, y: Value) -> None:
    for stack, leaf in zip(outputs, trees.leaves(cx, frames.all_opened(cx, y)), strict=False):
        if common_dtype(cx, (stack, leaf)) != stack.dtype:
            problem = "The dtype of `scan`'s output changes from step to step."
            cx.refuse(problem, "Give `init` its final dtypes.")
        set_item(cx, stack, place, leaf)


@helper
def _same_form(cx: Trace, new: Value, old: Value) -> Value:
    """A copy of the new carry, which must have the form and shapes of the old."""
    new = frames.all_opened(cx, new)
    (tree, atoms), (new_tree, new_atoms) = trees.flatten(cx, old), trees.flatten(cx, new)
    parts = trees.flatten_like(cx, tree, new)
    if parts is None or len(new_atoms) != len(atoms):
        problem = f"`scan`'s carry changes its form from {tree} to {new_tree}."
        cx.reject(problem, "Return a carry of the same form as `init`.")
    if not are_alike(tuple(tree.statics), tuple(new_tree.statics)):
        problem = "`scan`'s carry changes a string or another part that is no array or number."
        cx.reject(problem, "Carry a number for it, or write a `for` loop.")
    conformed = []
    for atom, part in zip(atoms, parts, strict=True):
        before, after = atom.type.shape, (found := as_atom(cx, part)).type.shape
        if len(before) != len(after) or any(
            m != n and not (m - n).terms for m, n in zip(before, after, strict=True)
        ):
            problem = f"`scan`'s carry changes its shape from {before} to {after}."
            cx.reject(problem, "Give `init` the shape that the function returns.")
        (first, second), sizes = spell_shapes(before, after)
        message = f"scan's carry changes its shape from {first} to {second}"
        found = conform(cx, found, before, message, *sizes)
        conformed.append(part if is_number(part) else memory.new_array(cx, found))
    return tree.unflatten(cx, conformed)
