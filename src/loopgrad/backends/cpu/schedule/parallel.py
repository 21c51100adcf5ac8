"""Chooses the loops that threads share, and cuts long reductions into blocks for them.

Note [Threads change no result]
A shared loop does the arithmetic that one thread would. The blocks of a reduction depend on its
lengths alone, and their totals are combined in order.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ....ir import INT, Location, Size, Type, Var
from ....ops.special.loops import Loop
from ...loop_ir.dependence import independent_over
from ...loop_ir.expressions import Buffer, Expr, Kind, Storage, cost, leaf, loads, product, walk
from ...loop_ir.statements import (
    Assign,
    Axis,
    For,
    Gemm,
    HostCall,
    Nest,
    Output,
    Parallel,
    Reserve,
    Statement,
    WriteBack,
    bodies,
    expressions_in,
    walk_statements,
)
from ...loop_ir.target import Target
from ..analysis.vectorising import extent_of, full_width, vector_axis, volume

# The least work that is shared, in nanoseconds. Handing it out takes about one microsecond.
LEAST = 8_000
# One of the user's loops must take so many times as long, since its trips' cost is not known ahead.
_USERS_FACTOR = 4
# BLAS's own threads spin for a long while after each call, so cores are seldom free beside it.
_LEAST_BESIDE_BLAS = 500_000
# The scalar table's costs are cycles.
_NANOSECONDS_PER_COST = 0.5
# What a pass over memory costs at least. So cheap loops over the same arrays are all shared or none
# is, and the arrays do not travel between caches.
_PASS_COST = 4.0
# Inside this many of the user's loops, a nest of unknown size is taken to be of a typical one.
_DEEPEST = 2
# An outermost loop of unknown length is timed only once a call, so it may be of this many times the
# typical length.
_OPEN_LENGTH = 1000
# What a random draw takes, in nanoseconds: less if it is uniform, and more for most laws.
_DRAW = 5.0
# As many as the pool may have threads.
_MOST_BLOCKS = 64
# A block covers whole register tiles, and has far more terms than totals to combine.
_BLOCK_MULTIPLE = 32
# A ufunc gains nothing from lanes, but the cheapest take no longer than if it did from so many.
_UFUNC_LANES = 4


def _ufunc_loops(roots: Iterable[Expr]) -> list[Loop]:
    return [x.param for x in walk(roots) if x.op == "special"]


def _may_raise(roots: Iterable[Expr]) -> bool:
    """A Python exception that is set on a helper thread would be lost."""
    return any(loop.may_raise for loop in _ufunc_loops(roots))


@dataclass(frozen=True)
class Parallelism:
    """The policy at one place in a program."""

    target: Target
    least: int
    depth: int = 0

    @staticmethod
    def for_program(body: list[Statement], target: Target) -> Parallelism:
        calls_blas = any(
            isinstance(s, Gemm) or (isinstance(s, HostCall) and s.is_routine)
            for s in walk_statements(body)
        )
        return Parallelism(target, max(LEAST, _LEAST_BESIDE_BLAS * calls_blas) if LEAST else 0)

    def within(self, statement: Statement) -> Parallelism | None:
        if isinstance(statement, Parallel | WriteBack):
            return None
        return replace(self, depth=self.depth + isinstance(statement, For))

    # How long work takes.

    def _per_point(self, nest: Nest) -> float:
        lanes = full_width(nest, self.target) if vector_axis(nest, self.target) else 1
        lanes = _UFUNC_LANES if _ufunc_loops(nest.expressions) else lanes
        work = cost(nest.expressions)
        is_product = len(nest.axes) > 2 and len(nest.reduced) == 1 and work < _PASS_COST
        return _NANOSECONDS_PER_COST * (work / 4 if is_product else max(work, _PASS_COST)) / lanes

    def nanoseconds(self, nest: Nest) -> Expr | None:
        """About how long the nest takes, unless it can never be worth sharing."""
        if nest.is_cold or nest.sequential or _may_raise(nest.expressions):
            return None
        most = math.prod(float(a.extent.size.high if a.extent.size else 2**63) for a in nest.axes)
        if most * max(cost(nest.expressions), _PASS_COST) * _NANOSECONDS_PER_COST < self.least:
            return None
        each = self._per_point(nest)
        if (most if self.depth < _DEEPEST else volume(nest.axes)) * each < self.least:
            return None
        points = product(axis.extent for axis in nest.axes)
        scaled = points * max(round(each * 64), 1)
        return leaf(scaled.static >> 6) if scaled.static is not None else scaled.right_shift(6)

    def _typical(self, statement: Statement) -> float:
        if isinstance(statement, Nest):
            return volume(statement.axes) * self._per_point(statement)
        if isinstance(statement, Assign):
            return _NANOSECONDS_PER_COST * (1 + cost(value for _, value in statement.pairs))
        if isinstance(statement, HostCall) and statement.is_draw:
            return _DRAW
        total = sum(self._typical(inner) for body in bodies(statement) for inner in body)
        if not isinstance(statement, For):
            return total
        return total * extent_of(Axis(statement.var, statement.stop))

    # The three kinds of shared loop.

    def users_loop(self, loop: For) -> Parallel | None:
        """It is timed as it runs, since its trips may be of any length."""
        if loop.lasting is None or loop.stop.static in range(2 if loop.is_blocks else 4):
            return None
        is_open = loop.stop.static is None and self.depth == 0
        least = self.least * (1 if loop.is_blocks else _USERS_FACTOR)
        if self._typical(loop) * (_OPEN_LENGTH if is_open else 1) < least:
            return None
        if (shared := independent_over(loop)) is None or _may_raise(expressions_in(loop.body)):
            return None
        return Parallel(loop.var, loop.stop, loop.body, shared, loop.location, least, is_users=True)

    def tiles(self, loop: For, nanoseconds: Expr) -> Parallel:
        """The outermost loop of a scheduled nest, which starts at zero and ends on a whole step."""
        tile = Var(Type(INT), "tile")
        body = [Assign([(leaf(loop.var.size), leaf(tile.size * loop.step))]), *loop.body]
        count = loop.stop.right_shift(loop.step.bit_length() - 1)
        count = count if loop.stop.static is None else leaf(loop.stop.static // loop.step)
        return self._shared(tile, count, body, loop.location, nanoseconds)

    def _block_length(self, extent: Expr, nanoseconds: Expr) -> Expr:
        """For 1, 2, 8 or 64 blocks."""
        last = (extent - 1).maximum(0)
        length = last
        for halvings, times in ((1, 1), (3, 16), (_MOST_BLOCKS.bit_length() - 1, 128)):
            length = nanoseconds.less(times * self.least).select(length, last.right_shift(halvings))
        return (length + _BLOCK_MULTIPLE) & -_BLOCK_MULTIPLE

    def in_blocks(self, nest: Nest, axis: Axis, nanoseconds: Expr) -> list[Statement] | None:
        """A reduction as one for each block of an axis, and one over their totals."""
        kept = nest.kept
        lengths = [a.extent.size for a in kept if a.extent.size]
        extent = axis.extent
        if len(lengths) < len(kept) or (extent.size and extent.size.high <= _BLOCK_MULTIPLE):
            return None
        length, count, start, own = (Var(Type(INT), name) for name in ("length", "n", "at", "own"))
        block = Axis(Var(Type(INT), "block"), leaf(count.size))
        own.low, own.high = 1, max(extent.size.high, 1) if extent.size else own.high
        count.low, count.high = 0, _MOST_BLOCKS
        padded = extent + leaf(length.size - 1)
        before: list[Statement] = [
            Assign([(leaf(length.size), self._block_length(extent, nanoseconds))]),
            Assign([(block.extent, extent.apply("quotient", padded, leaf(length.size)))]),
        ]
        moved = nest.substitute({axis.var: axis.var.size + start.size})
        shape, outputs, totals = (count.size, *lengths) if kept else (Size(_MOST_BLOCKS),), [], []
        for output, whole in zip(moved.outputs, nest.outputs, strict=True):
            if output.combine:
                type = Type(output.value.dtype, shape)
                storage = Storage(Kind.SLOT if kept else Kind.STACK, type)
                if kept:
                    before.append(Reserve(storage, list(map(leaf, type.shape)), nest.location))
                partial = Buffer(storage, type.shape).at([a.index for a in (block, *kept)])
                totals.append(Output(whole.target, partial, output.combine))
                output = replace(output, target=partial)
            outputs.append(output)
        axes = [Axis(a.var, leaf(own.size)) if a is axis else a for a in nest.axes]
        body: list[Statement] = [
            Assign([(leaf(start.size), block.index * leaf(length.size))]),
            Assign([(leaf(own.size), (extent - leaf(start.size)).minimum(leaf(length.size)))]),
            replace(nest, axes=axes, outputs=outputs),
        ]
        blocks = self._shared(block.var, block.extent, body, nest.location, nanoseconds)
        last = replace(nest, axes=[*kept, block], outputs=totals, sequential=int(not kept))
        return [*before, blocks, replace(last, is_cold=True)]

    def _shared(
        self, var: Var, count: Expr, body: list[Statement], where: Location | None, time: Expr
    ) -> Parallel:
        storages = {load.storage for load in loads(*expressions_in(body))}
        return Parallel(var, count, body, storages, where, self.least, time)
