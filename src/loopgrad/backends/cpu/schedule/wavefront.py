"""Runs a recurrence over a grid on SIMD lanes, one row to a lane.

In dynamic programming and in Gauss-Seidel sweeps, each cell waits for the one on its left. But a
row that lags a little behind the row above needs nothing that is not done, so several rows advance
together. Each cell's arithmetic is unchanged.
"""

from __future__ import annotations

from dataclasses import replace
from typing import cast

from ....ir import INT, Size, Type, Var
from ...loop_ir.dependence import defined_in, targets_of
from ...loop_ir.expressions import LANE, Expr, Local, leaf, loads, rewrite, substitute, walk
from ...loop_ir.statements import Assign, For, If, Statement, bodies, expressions_in

# A band has rows enough to hide a cell's latency. More would only lengthen its triangles.
_ROWS = 8
# The triangles of single cells at a band's ends grow with the lag.
_LONGEST_LAG = 3


def as_wavefront(outer: For) -> For | None:
    others = [s for s in outer.body if not isinstance(s, Assign)]
    inner = others[0] if len(others) == 1 else None
    if not isinstance(inner, For) or outer.lasting is None or inner.lasting is None:
        return None
    cell = _without_branches(inner.body)
    outer = replace(outer, body=[replace(s, body=cell) if s is inner else s for s in outer.body])
    inner = next(s for s in outer.body if isinstance(s, For))
    rows = _ROWS
    lag = _lag(outer, inner)
    if lag is None or any(
        x.stop.size is None or x.stop.size.high < least
        for x, least in ((outer, rows), (inner, 2 * lag * rows))
    ):
        return None
    return _skewed(outer, inner, rows, lag)


def _without_branches(body: list[Statement]) -> list[Statement]:
    """A branch that only computes numbers becomes a choice between them."""
    done: list[Statement] = []
    for statement in body:
        arms = (
            [_without_branches(arm) for arm in bodies(statement)]
            if isinstance(statement, If)
            else []
        )
        steps = [s for arm in arms for s in arm]
        if not (
            isinstance(statement, If) and all(arms) and all(isinstance(s, Assign) for s in steps)
        ) or loads(*expressions_in(steps)):
            done.append(statement)
            continue
        first, second = (cast(Assign, arm.pop()).pairs for arm in arms)
        chosen = {
            x: statement.condition.select(a, b)
            for (x, a), (_, b) in zip(first, second, strict=True)
        }
        done += [*arms[0], *arms[1], Assign(list(chosen.items()))]
    return _without_locals(done)


def _without_locals(body: list[Statement]) -> list[Statement]:
    """The locals that took a branch's results, in the statement after it."""
    done: list[Statement] = []
    for statement in body:
        last = done[-1] if done else None
        if isinstance(statement, Assign) and isinstance(last, Assign) and last.pairs:
            values = dict(last.pairs)
            if [x for _, x in statement.pairs] == list(values) and all(
                x.op == "local" for x in values
            ):
                done[-1] = replace(
                    statement, pairs=[(x, values[local]) for x, local in statement.pairs]
                )
                continue
        done.append(statement)
    return done


def _lag(outer: For, inner: For) -> int | None:
    """How many cells a row must stay behind the one above, if the loops are such a recurrence."""
    around = [s for s in outer.body if s is not inner]
    if not all(isinstance(s, Assign) for s in inner.body):
        return None
    varying = defined_in(around) | defined_in(inner.body)
    found = expressions_in(outer.body)
    stores = [x for s in inner.body for x in targets_of(s) if x.op == "load"]
    written = {x.storage for x in stores}
    if (
        not inner.stop.variables.isdisjoint({outer.var, *varying})
        or any(not x.variables.isdisjoint(varying) for x in loads(*found))
        or any(x.op in ("local", "patch") for x in walk(expressions_in(inner.body)))
        or any(x.storage in written for x in loads(*expressions_in(around)))
        or any(x.op == "load" for s in around for x in targets_of(s))
    ):
        return None
    lag, waits = 1, False
    for store in stores:
        for other in (x for x in loads(*found) if x.storage is store.storage):
            distance = _distance(store, other, outer.var, inner.var)
            if distance is None:
                return None
            down, across = max(distance, (-distance[0], -distance[1]))
            lag = max(lag, -across // down + 1) if down else lag
            waits |= distance == (0, 1) and store.dtype.kind == "f"
    return lag if waits and lag <= _LONGEST_LAG else None


def _distance(store: Expr, other: Expr, row: Var, column: Var) -> tuple[int, int] | None:
    """By how many trips of each loop `other` comes later to an element, if it does at all."""
    if store.param != other.param:
        return None
    found: dict[Var, int] = {}
    for x, y in zip(store.args, other.args, strict=True):
        if x.size and y.size and (gap := (x.size - y.size).constant) is not None:
            for var, still in ((row, column), (column, row)):
                if abs(pace := x.size.coefficient(var)) == 1 and still not in x.variables:
                    found[var] = gap * pace
    return (found[row], found[column]) if len(found) == 2 else None


def _skewed(outer: For, inner: For, rows: int, lag: int) -> For:
    """Each band of rows is a triangle of single cells, the wavefront, and another triangle."""
    top, side, row, front = (Var(Type(INT), name) for name in ("top", "side", "row", "front"))
    height, width = (outer.stop - leaf(top.size)).minimum(rows), inner.stop
    is_full = height.equal(rows) & leaf(lag * rows).less(width)
    is_first, behind = leaf(side.size).equal(0), leaf(row.size * lag)
    start = is_first.select(leaf(0), is_full.select(width - behind, width))
    stop = (is_first & is_full).select(leaf(lag * (rows - 1)) - behind, width)
    cells = replace(inner, start=start, stop=stop, is_users=False, lasting=None)
    one_row = [
        Assign([(leaf(outer.var.size), leaf(top.size + row.size))]),
        *(cells if s is inner else s for s in outer.body),
    ]
    counters = {outer.var: top.size + LANE.size, inner.var: front.size - LANE.size * lag}
    lanes, position = _OnLanes(counters, rows), [s is inner for s in outer.body].index(True)
    before, cell = lanes.statements(outer.body[:position]), lanes.statements(inner.body)
    sweep = For(front, leaf(lag * (rows - 1)), width, 1, cell, location=inner.location)
    triangle = For(row, leaf(0), height, 1, one_row)
    band = For(side, leaf(0), leaf(2), 1, [triangle, If(is_first & is_full, [*before, sweep])])
    return For(top, leaf(0), outer.stop, rows, [band], location=outer.location)


class _OnLanes:
    """Turns scalar statements into vector ones, whose variables are locals."""

    def __init__(self, counters: dict[Var, Size], width: int) -> None:
        self.counters, self.width = counters, width
        self.locals: dict[Var, Expr] = {}

    def statements(self, body: list[Statement]) -> list[Statement]:
        done: list[Statement] = []
        for statement in body:
            assert isinstance(statement, Assign)
            pairs = [(x, self._widened(value)) for x, value in statement.pairs if x.op != "local"]
            for target in (x for x, _ in pairs if x.op == "atom"):
                (var,) = target.variables
                self.locals[var] = Local(target.dtype, self.width).value
            pairs = [(self._widened(x), value) for x, value in pairs]
            done.append(replace(statement, pairs=pairs, width=self.width))
        return done

    def _widened(self, root: Expr) -> Expr:
        return rewrite(substitute(root, self.counters), self._local)

    def _local(self, expr: Expr) -> Expr | None:
        if expr.variables.isdisjoint(self.locals):
            return expr
        if not expr.size:
            return self.locals[expr.param] if expr.op == "atom" else None
        terms = (self.locals.get(var, leaf(var.size)) * factor for var, factor in expr.size.terms)
        return sum(terms, leaf(expr.size.offset))
