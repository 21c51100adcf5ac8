"""Makes loops fewer and longer: joins a nest's contiguous axes, and neighbouring nests."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from ....ir import Size
from ....ops import SPECIAL
from ...loop_ir.dependence import conflict
from ...loop_ir.expressions import Expr, computed, cost, loads, step, walk
from ...loop_ir.statements import Assign, Axis, Nest, Output, Reserve, Statement

# Past this, a joined loop runs out of registers.
_MOST_COST = 40
# Nests with more statements between them are left apart, which bounds the pairs to compare.
_FARTHEST = 12


def join_axes(nest: Nest) -> Nest:
    """Drops axes of length 1, and makes one axis of two that run through memory as one would."""
    ones = {axis.var: Size(0) for axis in nest.axes if axis.extent.static == 1}
    sequential = sum(axis.var not in ones for axis in nest.axes[: nest.sequential])
    nest = nest.substitute(ones) if ones else nest
    nest = replace(nest, axes=[a for a in nest.axes if a.var not in ones], sequential=sequential)
    for position in range(len(nest.axes) - 1, sequential, -1):
        outer, inner = nest.axes[position - 1 : position + 1]
        if _run_as_one(nest, outer, inner):
            nest = nest.substitute({outer.var: Size(0)})
            joined = Axis(inner.var, outer.extent * inner.extent)
            nest.axes = [*nest.axes[: position - 1], joined, *nest.axes[position + 1 :]]
    return nest


def _run_as_one(nest: Nest, outer: Axis, inner: Axis) -> bool:
    for expr in walk(nest.expressions, into_loads=False):
        if expr.op == "load" or expr.size:
            index = expr.offset if expr.op == "load" else expr
            long, short = step(index, outer.var), step(index, inner.var)
            if short is None or long not in (short * inner.extent, inner.extent * short):
                return False
    return True


def join_nests(body: list[Statement], is_exchange: bool = False) -> list[Statement]:
    """Each nest joins an earlier one of the same extents, where that changes no result.

    The nests of an exchange make rows of an array from each other, as a swap or a rotation does.
    Those must be joined before `join_axes`, after which an index may run on into the next row.
    """
    done: list[Statement] = []
    for statement in body:
        if not (isinstance(statement, Nest) and _joined(done, statement, is_exchange)):
            done.append(statement)
    return done


def _joined(done: list[Statement], nest: Nest, is_exchange: bool) -> bool:
    """Join `nest` to the latest nest in `done`.

    What lies between them goes before or after both.
    """
    start = len(done) - 1
    while start >= 0 and isinstance(done[start], Assign | Reserve):
        start -= 1
    if start < 0 or not isinstance(earlier := done[start], Nest) or len(done) - start > _FARTHEST:
        return False
    both = _combined(earlier, nest, is_exchange)
    if both is None:
        return False
    before: list[Statement] = []
    after: list[Statement] = []
    for statement in done[start + 1 :]:
        is_stuck = any(conflict(statement, other) for other in (earlier, *after))
        (after if is_stuck else before).append(statement)
    if any(conflict(statement, nest) for statement in after):
        return False
    done[start:] = [*before, both, *after]
    return True


def _combined(first: Nest, second: Nest, is_exchange: bool) -> Nest | None:
    for nest in (first, second):
        is_ordered = nest.sequential or nest.reduced not in ([], nest.axes)
        if is_ordered or nest.is_cold or not nest.axes:
            return None
    if [axis.extent for axis in first.axes] != [axis.extent for axis in second.axes]:
        return None
    renamed = {b.var: a.var.size for a, b in zip(first.axes, second.axes, strict=True)}
    second = second.substitute(renamed)
    meetings = [
        (output, touched)
        for writer, other in ((first, second), (second, first))
        for output in writer.outputs
        for touched in _touched_elsewhere(output, other)
    ]
    if bool(meetings) != is_exchange or not all(_are_rows(*x, first.axes) for x in meetings):
        return None
    both = Nest(
        first.axes,
        first.outputs + second.outputs,
        locations=Counter(first.locations) + Counter(second.locations),
        is_copy=first.is_copy and second.is_copy,
    )
    ours, theirs = ({x.storage for x in loads(*nest.expressions)} for nest in (first, second))
    is_useful = ours & theirs or len(both.axes) == 1
    # A ufunc's time is spent in its own code, which needs none of this loop's registers.
    calls = sum(x.op == "special" for x in computed(both.expressions))
    is_light = is_useful and cost(both.expressions) - calls * SPECIAL.rule.cost <= _MOST_COST
    return both if is_light or _ufunc_calls(first) & _ufunc_calls(second) else None


def _ufunc_calls(nest: Nest) -> set[tuple]:
    """One call gives all of a ufunc's results, if they are wanted in one loop."""
    return {(x.param.name, x.args) for x in walk(nest.expressions) if x.op == "special"}


def _touched_elsewhere(output: Output, other: Nest) -> list[Expr]:
    """Where `other` touches what `output` writes, except for one element at the same point."""
    target = output.target
    if target.op != "load":
        return [target] if target in walk(other.expressions) else []
    same = [load for load in loads(*other.expressions) if load.storage is target.storage]
    return [load for load in same if output.combine or load.offset is not target.offset]


def _are_rows(output: Output, touched: Expr, axes: list[Axis]) -> bool:
    """Whether the two differ only in fixed indices, and so meet at the same point or not at all."""
    target, moving = output.target, {axis.var for axis in axes}
    if output.combine or target.op != "load" or target.param != touched.param:
        return False
    return all(
        ours is theirs or moving.isdisjoint(ours.variables | theirs.variables)
        for ours, theirs in zip(target.args, touched.args, strict=True)
    )
