"""Makes loops fewer and longer: joins a nest's contiguous axes, and neighbouring nests."""

from __future__ import annotations

from dataclasses import replace

from ....ir import Size
from ...loop_ir.expressions import Expr, Local, cost, loads, step, substitute, walk
from ...loop_ir.statements import Assign, Axis, Nest, Output, Reserve, Statement
from ..analysis.vectorising import reduced_axes

# Past this, a joined loop runs out of registers.
_MOST_COST = 40
_FARTHEST = 12


def join_axes(nest: Nest) -> Nest:
    """Drops axes of length 1, and makes one axis of two that run through memory as one would."""
    ones = {axis.var: Size(0) for axis in nest.axes if axis.extent.static == 1}
    sequential = sum(axis.var not in ones for axis in nest.axes[: nest.sequential])
    nest = nest.changed(lambda expr: substitute(expr, ones)) if ones else nest
    nest = replace(
        nest, axes=[axis for axis in nest.axes if axis.var not in ones], sequential=sequential
    )
    for position in range(len(nest.axes) - 1, sequential, -1):
        outer, inner = nest.axes[position - 1 : position + 1]
        if _run_as_one(nest, outer, inner):
            nest = nest.changed(lambda expr: substitute(expr, {outer.var: Size(0)}))  # noqa: B023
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


def join_exchanges(body: list[Statement]) -> list[Statement]:
    """Join the nests that make rows of an array from each other, as a swap or a rotation does.

    This must come before `join_axes`, after which an index may run on into the next row.
    """
    return _join(body, is_exchange=True)


def join_nests(body: list[Statement]) -> list[Statement]:
    """Each nest joins an earlier one of the same extents, where that changes no result."""
    return _join(body, is_exchange=False)


def _join(body: list[Statement], is_exchange: bool) -> list[Statement]:
    done: list[Statement] = []
    for statement in body:
        if not (isinstance(statement, Nest) and _joined(done, statement, is_exchange)):
            done.append(statement)
    return done


def _joined(done: list[Statement], nest: Nest, is_exchange: bool) -> bool:
    """Join `nest` to the latest nest in `done`.

    What lies between them goes before or after both.
    """
    start = next(
        (i for i in reversed(range(len(done))) if not isinstance(done[i], Assign | Reserve)), None
    )
    earlier = None if start is None else done[start]
    if start is None or not isinstance(earlier, Nest) or len(done) - start > _FARTHEST:
        return False
    both = _combined(earlier, nest, is_exchange)
    if both is None:
        return False
    before: list[Statement] = []
    after: list[Statement] = []
    for statement in done[start + 1 :]:
        is_stuck = any(_conflict(statement, other) for other in (earlier, *after))
        (after if is_stuck else before).append(statement)
    if any(_conflict(statement, nest) for statement in after):
        return False
    done[start:] = [*before, both, *after]
    return True


def _combined(first: Nest, second: Nest, is_exchange: bool) -> Nest | None:
    def is_plain(nest: Nest) -> bool:
        return (
            bool(nest.axes)
            and not (nest.sequential or nest.is_cold)
            and reduced_axes(nest) in ([], nest.axes)
        )

    if not (is_plain(first) and is_plain(second)):
        return None
    if [axis.extent for axis in first.axes] != [axis.extent for axis in second.axes]:
        return None
    renamed = {
        theirs.var: ours.var.size for ours, theirs in zip(first.axes, second.axes, strict=True)
    }
    second = second.changed(lambda expr: substitute(expr, renamed))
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
        locations=tuple(dict.fromkeys(first.locations + second.locations)),
        is_copy=first.is_copy and second.is_copy,
    )
    shares_data = {x.storage for x in loads(*first.expressions)} & {
        x.storage for x in loads(*second.expressions)
    }
    return (
        both
        if (shares_data or len(both.axes) == 1) and cost(both.expressions) <= _MOST_COST
        else None
    )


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


def _effects(statement: Statement) -> tuple[set[object], set[object]]:
    """What it reads, and what it writes: storages, locals and variables."""
    targets: list[Expr] = []
    if isinstance(statement, Reserve):
        values, written = list(statement.lengths), {statement.storage}
    elif isinstance(statement, Assign):
        targets, values, written = (
            [t for t, _ in statement.pairs],
            [v for _, v in statement.pairs],
            set(),
        )
    else:
        assert isinstance(statement, Nest)
        targets = [output.target for output in statement.outputs]
        values, written = [*statement.expressions, *(axis.extent for axis in statement.axes)], set()

    def names(expr: Expr) -> set[object]:
        return (
            {expr.storage}
            if expr.op == "load"
            else {expr.param}
            if isinstance(expr.param, Local)
            else set()
        )

    read = {name for expr in walk(values + targets) for name in (*names(expr), *expr.variables)}
    return read, {*written, *(name for t in targets for name in names(t) or t.variables)}


def _conflict(first: Statement, second: Statement) -> bool:
    (reads, writes), (other_reads, other_writes) = _effects(first), _effects(second)
    return bool(writes & (other_reads | other_writes) or other_writes & reads)
