"""Series and frames as the arguments and results of transformations."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...frontend import containers
from ...frontend.containers import trees
from ...frontend.containers.trees import Tree
from ...frontend.state import Trace
from ...frontend.values import Instance, Value, kind_of
from ...ir import Atom
from .data.contents import loaded, numbers, tabled
from .data.opening import as_held, as_value, fields_for, has_own_rank, labels_from, opened
from .data.reading import fact
from .data.records import Early, Labelled, Real, Unsupported, is_pandas, pandas, series
from .labels.aligning import conformed
from .labels.moving import default_index, is_uniform
from .other_packages import Computed


def has_labels(x: Any) -> bool:
    return is_pandas(kind_of(x), "Series", "DataFrame") and not isinstance(x, Labelled)


def _loaded(cx: Trace, value: Value) -> Labelled:
    x = opened(cx, value)
    if not x.is_frame:
        return replace(x, data=loaded(cx, x.data))
    if is_uniform(cx, x):
        return Labelled(x.kind, numbers(cx, x), x.axes)
    try:
        x = tabled(cx, x)
    except Unsupported:
        cx.reject(
            "This frame's columns cannot be told apart by name.",
            "Convert it with `.astype(float)`.",
        )
    return replace(x, data=tuple(loaded(cx, column) for column in x.data))


def _with_numbers(cx: Trace, value: Value) -> Labelled:
    x = _loaded(cx, value)
    others = [c for c in (x.data if x.is_table else (x.data,)) if not isinstance(c, Atom)]
    if others and not (x.is_table and all(_is_only_labels(cx, c) for c in others)):
        cx.reject(
            f"This {x.kind.__name__} does not hold plain numbers.",
            "Convert it with `.astype(float)`.",
        )
    return x


def _has_labels_only(x: Any) -> bool:
    return pandas().api.types.infer_dtype(x) in (
        "string",
        "categorical",
        "datetime64",
        "timedelta64",
    )


def _is_only_labels(cx: Trace, column: Real) -> bool:
    """Whether nobody could mean to differentiate by it."""
    return isinstance(column.whole, Early) and fact(cx, _has_labels_only, column.whole)


def split(cx: Trace, value: Value) -> tuple[Tree, list[Value]] | None:
    """As `trees.split`, with all of its numbers among the leaves."""
    if not has_labels(value):
        return None
    x = _with_numbers(cx, value)
    fields = fields_for(cx, x)
    return Tree(x.kind, (trees.LEAF,) * 2, tuple(fields)), list(fields.values())


def by_lanes(cx: Trace, value: Value, axis: Value, is_argument: bool) -> tuple[Tree, Value]:
    """The tree of a lane's part of an argument of `vmap`, or of its result, and its one leaf."""
    if (axis := cx.constant(axis, "An axis")) != 0 and (is_argument or axis is not None):
        cx.reject("A series or a frame is mapped only along axis 0.", "Use its `.to_numpy()`.")
    try:
        data = numbers(cx, x := opened(cx, value))
        if not (is_argument or is_uniform(cx, x)):
            raise Unsupported
    except Unsupported:
        cx.reject(
            "Only a series or a frame of numbers can be mapped or stacked.", "Use `.astype(float)`."
        )
    part = series(data, x.axes[-1]) if is_argument else replace(x, data=data, names=())
    fields = fields_for(cx, part)
    tree = Tree(part.kind, (trees.LEAF, trees.static(fields["labels"])), tuple(fields))
    return trees.LEAF if is_argument and x.is_series else tree, fields["data"]


def restacked(cx: Trace, value: Value, has_labels_first: bool) -> Value:
    """After a transformation has given the arrays in this tree more axes.

    A series with one more is a frame. What has any others loses its labels.
    """

    def is_stale(x: Value) -> bool:
        return isinstance(x, Instance) and has_labels(x) and not has_own_rank(as_held(cx, x))

    def change(stale: Any) -> Value:
        x, data = as_held(cx, stale), containers.fields(cx, stale)["data"]
        if x.is_series and isinstance(x.data, Atom) and x.data.type.rank == 2:
            axes = x.axes[0], default_index(cx, x.data.type.shape[has_labels_first])
            return as_value(
                cx, Labelled(pandas().DataFrame, x.data, axes if has_labels_first else axes[::-1])
            )
        if x.is_series and has_labels(data) and (inner := opened(cx, data)).is_frame:
            return as_value(cx, replace(inner, axes=(x.axes[0], inner.axes[1])))
        return data

    return _with_each(cx, is_stale, change, value)


def _with_each(cx: Trace, test: Any, change: Any, value: Value) -> Value:
    """`map_leaves`, which makes new containers only if there is a leaf to change."""

    def has_any(x: Value) -> bool:
        node = not (test(x) or trees.is_packed(cx, x) or trees.holds_tables(cx, x)) and trees.split(
            cx, x
        )
        return any(map(has_any, node[1])) if node else test(x)

    return trees.map_leaves(cx, test, change, value) if has_any(value) else value


def all_opened(cx: Trace, value: Value) -> Value:
    """With all the numbers of each series or frame among its leaves, so that none is passed on."""

    def change(x: Any) -> Value:
        return as_value(cx, x.data if isinstance(x, Computed) else _with_numbers(cx, x))

    return _with_each(cx, lambda x: has_labels(x) or isinstance(x, Computed), change, value)


def labels_in(tree: Tree) -> tuple:
    """Its static parts that belong to a series or a frame, and None for each of the others."""
    return tuple(x if isinstance(x, Labelled) else None for x in tree.statics)


def with_labels(cx: Trace, tree: Tree, labels: tuple) -> Tree:
    """`labels_in` undone, perhaps in a later call."""
    pairs = zip(tree.statics, labels, strict=True)
    return tree.with_statics(old if new is None else labels_from(cx, new) for old, new in pairs)


def in_order_of(cx: Trace, tree: Tree, tangent: Value) -> Value:
    """The tangent, with the labels of each series or frame in the order that the tree has."""
    wanted = iter(x for x in tree.statics if isinstance(x, Labelled))

    def change(value: Value) -> Value:
        x, like = opened(cx, value), next(wanted, None)
        for axis, labels in enumerate(like.axes if like and like.kind is x.kind else ()):
            x = conformed(cx, x, labels, axis)
        return as_value(cx, _with_numbers(cx, x))

    return _with_each(cx, has_labels, change, tangent)
