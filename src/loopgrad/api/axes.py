"""Named axes, and the trees such as `in_axes` that say what becomes of each array's axes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..frontend.arrays.conversion import as_array
from ..frontend.containers import trees
from ..frontend.containers.columns import Numbers
from ..frontend.containers.trees import Tree
from ..frontend.state import Trace, setting
from ..frontend.state.context import Transformations
from ..frontend.values import (
    Array,
    Container,
    List,
    Maybe,
    NumberOrArray,
    Structured,
    Value,
    is_divided,
    is_number,
    kind_of,
)
from ..ir import CompileError, Location, Size
from ..library.frames import trees as frames
from ..library.random.lanes import sample_in
from ..ops import NamedAxis
from ..ragged import Ragged
from .parameters import Parameters
from .static_leaves import has_rows, noun, split_object

_ONE_FOR_EACH = "Give one entry for each, or one for all."


class Binding(NamedTuple):
    """One of the axes that a name stands for, and this member's position along it."""

    axis: NamedAxis
    size: Size
    position: Size


def binding(
    enclosing: Transformations, names: dict[Any, tuple[Binding, ...]]
) -> AbstractContextManager[None]:
    """None is no name."""
    named = {name: x for name, x in names.items() if name is not None}
    return setting(enclosing, named_axes=enclosing.named_axes | named)


def unbound(name: Any, in_scope: Iterable[Any], location: Location | None) -> CompileError:
    known = ", ".join(map(repr, in_scope))
    return CompileError(
        f"The axis name {name!r} is not bound here. In scope: {known or 'no names'}.",
        "Bind it with `vmap(f, axis_name=...)`, `shard_map`, `pmap` or `xmap`.",
        location,
    )


def axes_for(
    cx: Trace,
    axes: Value,
    value: Value,
    what: str,
    skips: bool = True,
    gathers: bool = True,
    opens: Callable[[bool], bool] | None = None,
    takes_generators: bool = False,
) -> tuple[Tree, list[tuple[Value, int | None]]]:
    """`specs_for`, for ints and None. If it `gathers`, a mapped ShardedArray is whole."""
    tree, leaves = specs_for(
        cx,
        axes,
        value,
        what,
        lambda x: x is None or is_number(x),
        skips,
        opens=opens,
        takes_generators=takes_generators,
    )
    found = []
    for x, axis in leaves:
        if axis is not None and not issubclass(kind_of(axis), int | np.integer):
            cx.reject(f"`{what}` has {noun(axis)} for an axis.", "Give an int or None.")
        is_gathered = gathers and is_divided(x) and (axis is not None or not skips)
        found.append((as_array(cx, x) if is_gathered else x, cx.constant(axis, "An axis")))
    return tree, found


def specs_for(
    cx: Trace,
    specs: Value,
    value: Value,
    what: str,
    is_spec: Callable[[Value], bool],
    skips: bool,
    divides: Callable[[Value], bool] = lambda spec: spec is not None,
    opens: Callable[[bool], bool] | None = None,
    takes_generators: bool = False,
) -> tuple[Tree, list[tuple[Value, Value]]]:
    """The arrays and numbers of a tree, each with its spec. `specs` may stop short of the leaves.

    If `skips`, a container whose spec is None is left whole, and a list of numbers is one array if
    its spec `divides` it. `opens` says whether to take the arrays of an object from outside, given
    whether the object has a spec of its own. If it `takes_generators`, a list of those is a leaf.
    """
    found: list[tuple[Value, Value]] = []

    def visit(specs: Value, value: Value, is_own: bool = True) -> Tree:
        is_one = is_spec(specs)
        is_vector = skips and is_one and isinstance(value, List) and _is_numbers(cx, value)
        if takes_generators and is_one and divides(specs) and sample_in(cx, value):
            found.append((value, specs))
            return trees.LEAF
        if is_vector and not divides(specs):
            return trees.static(value)
        if isinstance(maybe := cx.usable(value), Maybe) and specs is not None:
            if not skips:
                return visit(specs, trees.returned(cx, maybe), is_own)
            problem = "A value that may be None cannot be stacked."
            cx.refuse(problem, "Give it a number on every path.")
        is_array = isinstance(value, Array) or is_divided(value) or kind_of(value) is Ragged
        if is_array or is_number(value) or is_vector or isinstance(value, NumberOrArray):
            if not is_one:
                problem = f"`{what}` has a {kind_of(specs).__name__} for one array."
                cx.reject(problem, f"Give it {'a `P`' if 'specs' in what else 'its axes'} or None.")
            found.append((as_array(cx, value) if is_vector else value, specs))
            return trees.LEAF
        if frames.has_labels(value) and is_one and not (specs is None and skips):
            tree, numbers = frames.by_lanes(cx, value, specs, is_argument=skips)
            found.append((numbers, specs))
            return tree
        if opens and specs is not None and opens(is_own) and split_object(cx, value):
            arrays = Parameters(cx, [value], True, lambda atom: bool(atom.type.shape))
            own = (
                [specs] * len(arrays.leaves)
                if is_one
                else trees.flatten_like(cx, arrays.given, specs)
            )
            if own is None:
                cx.reject(f"`{what}` does not have the form {arrays.given}.", _ONE_FOR_EACH)
            found.extend((x, spec) for (x, _), spec in zip(arrays.leaves, own, strict=True))
            if arrays.leaves:
                return arrays.given
        node = None if specs is None and skips else trees.split(cx, value)
        if node is None:
            if skips and is_one and divides(specs) and has_rows(value):
                problem = f"`{what}` can divide only NumPy arrays of numbers, not {noun(value)}."
                cx.reject(problem, "Pass it as arrays, or give it None to share it.")
            return trees.static(value)
        if isinstance(value, Structured) and is_number(specs) and cx.constant(specs, "An axis") < 0:
            cx.reject(f"`{what}` counts an axis of records from the end.", "Count from the start.")
        tree, parts = node
        below = [specs] * len(parts) if is_one else trees.items_like(cx, tree, specs)
        if below is None:
            cx.reject(f"`{what}` does not have the form {tree}.", _ONE_FOR_EACH)
        children = (visit(*pair, not is_one) for pair in zip(below, parts, strict=True))
        return replace(tree, children=tuple(children))

    return visit(specs, value), found


def _is_numbers(cx: Trace, value: Container) -> bool:
    held = cx.load(value)
    return isinstance(held, Numbers) or (
        isinstance(held, tuple) and bool(held) and all(map(is_number, held))
    )
