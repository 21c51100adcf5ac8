"""Takes a stretch of a grid's rows through several steps of time while it is in the cache.

Note [Tiles in time]
Each statement of a step needs only rows near its own. So a tile can run many steps alone, if it
gives up that many rows at each side after each statement: a trapezium, in rows and time. The gaps
between those are filled afterwards. The tiles of either phase are independent, so threads meet
twice in many steps, and not after every statement. Each element's arithmetic is unchanged.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

from ....ir import INT, Size, Type, Var, estimate
from ...loop_ir.dependence import defined_in, targets_of
from ...loop_ir.expressions import Expr, Storage, leaf, loads, product
from ...loop_ir.statements import (
    Assign,
    Axis,
    Check,
    For,
    If,
    Nest,
    Parallel,
    Reserve,
    Statement,
    Swap,
    expressions_in,
)

# A tile's arrays should fit a core's second cache. A small grid is one tile.
_TILE_BYTES, _SMALL_GRID = 2**18, 2**17
# There are about so many tiles for threads, unless they would be too thin for so many steps.
_TILES, _FEWEST_STEPS = 8, 4
_MOST_STEPS, _FARTHEST = 32, 4
# A guess, for the threads' sake.
_BYTES_IN_A_NANOSECOND = 64


class _Step(NamedTuple):
    statement: Statement
    # The row that it writes, in terms of its axis if it has one for the rows.
    row: Size | None = None
    axis: Axis | None = None
    # How many rows away it reads.
    reach: int = 0


def _step(statement: Statement, written: set[Storage]) -> _Step | None:
    found = [x for x in loads(*expressions_in([statement])) if x.storage in written]
    if not found:
        return _Step(statement) if isinstance(statement, Assign | Check | Swap) else None
    targets = targets_of(statement)
    is_nest = isinstance(statement, Nest) and not (statement.sequential or statement.reduced)
    if not (is_nest or isinstance(statement, Assign)) or any(x.op != "load" for x in targets):
        return None
    row = targets[0].args[0].size
    if not row or any(x.param.shape != x.storage.type.shape or not x.args[0].size for x in found):
        return None
    gaps = [(x.args[0].param - row).constant for x in found]
    axes = [a for a in getattr(statement, "axes", ()) if row.coefficient(a.var)]
    if None in gaps or len(axes) > 1 or any(row.coefficient(a.var) != 1 for a in axes):
        return None
    return _Step(statement, row, next(iter(axes), None), max(map(abs, gaps)))


def in_time_tiles(loop: For, least: int) -> list[Statement] | None:
    """Their nests are still to be scheduled. `least` is the time that threads would share."""
    if (
        loop.lasting is None
        or loop.is_blocks
        or (loop.stop.static or _FEWEST_STEPS) < _FEWEST_STEPS
    ):
        return None
    reserves = [s for s in loop.body if isinstance(s, Reserve)]
    body = [s for s in loop.body if not isinstance(s, Reserve)]
    swaps = [s for s in body if isinstance(s, Swap)]
    written = {x.storage for s in body for x in targets_of(s) if x.op == "load"}
    written.update(x for s in swaps for x in (s.first, s.second))
    steps = [step for s in body if (step := _step(s, written))]
    grids = {
        x.storage for step in steps if step.axis for x in loads(*expressions_in([step.statement]))
    }
    if len(steps) < len(body) or not 0 < max((x.reach for x in steps), default=0) <= _FARTHEST:
        return None
    varying = {loop.var, *defined_in(body)}
    shapes = [x.type.shape for x in written]
    if (
        not written <= grids
        or any(not varying.isdisjoint(leaf(n).variables) for shape in shapes for n in shape)
        or any(
            s.keeps_contents or list(s.lengths) != list(map(leaf, s.storage.type.shape))
            for s in reserves
        )
        or any(s.first.type != s.second.type for s in swaps)
        or sum(estimate(x.type.shape) * x.type.dtype.itemsize for x in written) < _SMALL_GRID
    ):
        return None
    return [*reserves, *_Tiler(loop, steps, written, least).statements(swaps)]


class _Tiler:
    def __init__(
        self, loop: For, steps: Sequence[_Step], written: set[Storage], least: int
    ) -> None:
        self.loop, self.steps, self.least = loop, steps, least
        self.code: list[Statement] = []
        # What a tile gives up before each statement: it may overwrite what the one before it read.
        reaches = [step.reach for step in steps if step.row]
        shifts = map(max, reaches, [reaches[-1], *reaches])
        self.lags, self.slope = iter(lags := list(accumulate(shifts))), lags[-1]
        grids = sorted(written, key=lambda x: str(x.type))
        self.rows = self.named(
            reduce(lambda x, y: x.maximum(y), dict.fromkeys(leaf(x.type.shape[0]) for x in grids))
        )
        self.row_bytes = self.named(
            sum(
                (product(map(leaf, x.type.shape[1:])) * x.type.dtype.itemsize for x in grids),
                leaf(1),
            )
        )

    def named(self, value: Expr) -> Expr:
        self.code.append(Assign([(name := leaf(Var(Type(INT)).size), value)]))
        return name

    def statements(self, swaps: list[Swap]) -> list[Statement]:
        loop, rows, named = self.loop, self.rows, self.named

        def over(x: Expr, y: Expr | int) -> Expr:
            return x.apply("quotient", x, y)

        is_small = (rows * self.row_bytes).less(_SMALL_GRID)
        fitting = over(leaf(_TILE_BYTES), self.row_bytes).minimum(over(rows, _TILES))
        height = named(
            is_small.select(
                rows + 4 * _MOST_STEPS * self.slope, fitting.maximum(2 * _FEWEST_STEPS * self.slope)
            )
        )
        most = named(over(height, 2 * self.slope).minimum(_MOST_STEPS))
        margin = named(most * self.slope)
        tiles = named(over(rows + margin * 2 + height - 1, height))
        batches = named(over(loop.stop.maximum(1) - 1, most) + 1)
        batch, phase, tile, turn = (Var(Type(INT), x) for x in ("batch", "phase", "tile", "turn"))
        before, self.code = self.code, []
        first = named(leaf(batch.size) * most)
        count = named((loop.stop - first).minimum(most))
        start, self.code = self.code, []
        edge = named(leaf(tile.size + phase.size) * height - margin)

        def repeated(body: Sequence[Statement]) -> For:
            return For(Var(Type(INT)), leaf(0), count, 1, list(body))

        opening, self.code = self.code, [Assign([(leaf(loop.var.size), first + leaf(turn.size))])]
        for step in self.steps:
            if step.row:
                lag, is_gap = (
                    leaf(turn.size * self.slope + next(self.lags)),
                    leaf(phase.size).equal(1),
                )
                self._between(
                    step,
                    is_gap.select(edge - lag, edge + lag),
                    is_gap.select(edge + lag, edge + height - lag),
                )
            else:
                self.code.append(step.statement)
        # A tile trades its own pointers, and then trades them back.
        body = [
            *opening,
            For(turn, leaf(0), count, 1, self.code, location=loop.location),
            repeated(swaps[::-1]),
        ]
        shared = {x.storage for x in loads(*expressions_in(body))}
        time = over(rows * self.row_bytes * count, _BYTES_IN_A_NANOSECOND)
        both = [
            Parallel(tile, tiles - leaf(phase.size), body, shared, loop.location, self.least, time)
        ]
        steps = [*start, For(phase, leaf(0), leaf(2), 1, list(both)), repeated(swaps)]
        return [
            *before,
            For(batch, leaf(0), batches, 1, steps, is_users=True, location=loop.location),
        ]

    def _between(self, step: _Step, low: Expr, high: Expr) -> None:
        """Runs the statement on those of its rows that lie in this range."""
        statement, row, axis, _ = step
        assert row
        if not (axis and isinstance(statement, Nest)):
            self.code.append(If(low.less_equal(leaf(row)) & leaf(row).less(high), [statement]))
            return
        offset = leaf(row - axis.var.size)
        start = self.named((low - offset).maximum(0))
        length = self.named(((high - offset).minimum(axis.extent) - start).maximum(0))
        (var,) = length.variables
        var.low, var.high = 0, axis.extent.size.high if axis.extent.size else var.high
        moved = statement.substitute({axis.var: axis.var.size + start.param})
        self.code.append(
            replace(moved, axes=[Axis(a.var, length) if a is axis else a for a in moved.axes])
        )
