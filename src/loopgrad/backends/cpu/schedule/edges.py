"""Finds where in a nest its patches take their usual sides. See Note [Patches]."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import reduce
from typing import NamedTuple

from ....ir import INT, Size, Type, Var
from ...loop_ir.expressions import Expr, computed, leaf, rewrite, usual_side
from ...loop_ir.statements import Assign, Axis, Statement


def margins(roots: Iterable[Expr]) -> dict[Expr, Size]:
    """For each patch, a size that is negative just where it does not take its usual side."""
    patches = (x for x in computed(roots) if x.op == "patch")
    return {x: n if x.param else -n - 1 for x in patches if (n := x.args[0].size)}


def settled(root: Expr, patches: Collection[Expr]) -> Expr:
    """With the usual sides in the place of these patches."""
    done: dict[Expr, Expr] = {}

    def change(expr: Expr) -> Expr | None:
        if expr in patches and expr not in done:
            done[expr] = rewrite(usual_side(expr), change)
        return done.get(expr)

    return rewrite(root, change) if patches else root


class Inside(NamedTuple):
    """The stretch of an axis on which some margins hold."""

    start: Size
    length: Expr
    # These work out the variables in the others.
    preamble: list[Statement]


def inside(axis: Axis, sizes: Collection[Size]) -> Inside:
    """Each size grows or shrinks by one with each step along the axis."""
    step = axis.var.size
    starts = [Size(0), *(step - n for n in sizes if n.coefficient(axis.var) > 0)]
    stops = [step + n + 1 for n in sizes if n.coefficient(axis.var) < 0]
    start = _extreme(map(leaf, starts), max)
    stop = _extreme([axis.extent, *map(leaf, stops)], min)
    length = _extreme([stop - start, leaf(0)], max)
    if start.size:
        return Inside(start.size, length, [])
    first = Var(Type(INT), "first").size
    return Inside(first, length, [Assign([(leaf(first), start)])])


def _extreme(values: Iterable[Expr], pick: Callable[..., int]) -> Expr:
    """Sizes that differ by constants are compared now."""
    offsets: dict[tuple, list[int]] = {}
    others = []
    for value in values:
        if value.size:
            offsets.setdefault(value.size.terms, []).append(value.size.offset)
        else:
            others.append(value)
    others += (leaf(Size(pick(x), terms)) for terms, x in offsets.items())
    return reduce(lambda x, y: x.maximum(y) if pick is max else x.minimum(y), others)
