"""Matches a tree of axes, such as `in_axes`, to the tree of values that it describes."""

from __future__ import annotations

from dataclasses import replace

from .frontend import trees
from .frontend.conversion import as_array
from .frontend.trace import Trace
from .frontend.trees import Tree
from .frontend.values import Array, Container, Maybe, Numbers, Value, is_number, kind_of
from .ragged import Ragged
from .staging import reject


def axes_for(
    cx: Trace, f: Value, axes: Value, value: Value, what: str, skips: bool = True
) -> tuple[Tree, list[tuple[Value, int | None]]]:
    """The arrays and numbers of a tree, each with its axis. `axes` may stop short of the leaves.

    If `skips`, a container whose axis is None is left whole.
    """
    found: list[tuple[Value, int | None]] = []

    def visit(axes: Value, value: Value) -> Tree:
        is_axis = axes is None or is_number(axes)
        is_vector = skips and kind_of(value) is list and is_number(axes) and _is_numbers(cx, value)
        if isinstance(cx.usable(value), Maybe) and axes is not None:
            cx.refuse(
                "A value that may be None cannot be stacked.", "Give it a number on every path."
            )
        if isinstance(value, Array) or is_number(value) or kind_of(value) is Ragged or is_vector:
            if not is_axis:
                reject(
                    cx,
                    f,
                    f"`{what}` has a {kind_of(axes).__name__} for one array.",
                    "Give it an int or None.",
                )
            found.append(
                (as_array(cx, value) if is_vector else value, cx.constant(axes, "An axis"))
            )
            return Tree("leaf")
        tree = None if axes is None and skips else trees.top_level(cx, value)
        if tree is None:
            return Tree("other", detail=value)
        parts = trees.children(cx, tree, value)
        below = [axes] * len(tree.children) if is_axis else trees.children(cx, tree, axes)
        if parts is None or below is None:
            reject(
                cx,
                f,
                f"`{what}` does not have the form {tree}.",
                "Give one entry for each, or one int.",
            )
        return replace(tree, children=tuple(map(visit, below, parts)))

    return visit(axes, value), found


def _is_numbers(cx: Trace, value: Container) -> bool:
    held = cx.load(value)
    return isinstance(held, Numbers) or (bool(held) and all(map(is_number, held)))
