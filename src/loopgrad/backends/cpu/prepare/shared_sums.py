"""Lets threads share a loop whose trips need one another only because they add to the same sums.

Stretches of trips keep sums of their own, which are then added up in order.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from .... import ops, passes
from ....ir import Atom, Block, Op, Size, Type, as_size, constant, estimate, variables
from ....transforms.batching.trips import usages
from ..analysis.products import BLOCKS, wants_blas
from .block_sizes import points, with_runs, work
from .row_blocks import part_of, parts

# On the scale of the scalar table's costs: of a loop that is worth sharing, and of a stretch.
_LEAST_WORK, _STRETCH_WORK = 400_000, 200
# A stretch has at least so much work for each element of its sums.
_WORK_PER_ELEMENT = 30
# An outermost loop of unknown length may be so many times the typical one.
_OPEN_LENGTH = 100
# So many stretches run at once.
_STRETCHES = 32


def share_sums(block: Block) -> Block:
    loops = (op for op in block.walk() if op.primitive is ops.LOOP)
    if not any(map(_plan, loops)):
        return block
    return passes.simplify(passes.rebuild(block, _Sharer))


def _plan(loop: Op, is_repeated: bool = False) -> tuple[list[ops.Carry], int, int] | None:
    """The sums, the trips in a stretch, and how many stretches run at once."""
    (body,), limit = loop.regions, as_size(loop.operands[0])
    carried = usages(loop) if limit.high > 1 and loop.param != BLOCKS else None
    sums = {carry: usage for carry, usage in (carried or {}).items() if usage.sums}
    is_only_summing = sums and not any(x.own for x in sums.values())
    if not is_only_summing or any(wants_blas(x, False) for x in body.walk()):
        return None
    each, trips = sum(work(op) * runs for op, runs in with_runs(body.ops)), estimate([limit])
    headroom = _OPEN_LENGTH if limit.terms and not is_repeated else 1
    if each * trips * headroom < _LEAST_WORK or not _outgrows(body, list(sums)):
        return None
    elements = sum(estimate(carry.param.type.shape) for carry in sums)
    least = math.ceil(max(_WORK_PER_ELEMENT * elements, _STRETCH_WORK) / each)
    if limit.terms:
        return list(sums), max(least, math.ceil(_LEAST_WORK / _STRETCHES / each)), _STRETCHES
    count = min(limit.offset // least, _STRETCHES)
    if count <= 1:
        return None
    return list(sums), math.ceil(limit.offset / 2 ** int(math.log2(count))), count


def _outgrows(body: Block, sums: Sequence[ops.Carry]) -> bool:
    """Whether the work of one trip has each length of the sums that is not known."""

    def extents(code: Sequence[Op], outer: tuple[Atom, ...]) -> Iterator[Counter]:
        for op in code:
            if op.primitive is ops.LOOP:
                yield from extents(op.regions[0].ops, (*outer, op.operands[0]))
            elif op.results and not op.regions and work(op):
                yield Counter(variables(*outer, *points(op)))

    found = list(extents(body.ops, ()))
    needed = (Counter(variables(*carry.param.type.shape)) for carry in sums)
    return all(not own or any(own <= x for x in found) for own in needed)


class _Sharer(passes.Copier):
    is_repeated = False

    def call(self, op: Op) -> None:
        self.plain().call(op)

    def loop(self, op: Op) -> None:
        if not (plan := _plan(op, self.is_repeated)):
            # Threads share an independent loop as it is.
            is_shared = op.param == BLOCKS or (as_size(op.operands[0]).high > 3 and usages(op))
            outer, self.is_repeated = self.is_repeated, True
            (self.plain() if is_shared else self).copy_loop(op, ops.carries(op))
            self.is_repeated = outer
            return
        b, (sums, each, at_once), carried = self.b, plan, ops.carries(op)
        trips = ops.size(b, "maximum", self.atom(op.operands[0]), 0)
        count = ops.size(b, "floor_divide", trips - 1, each) + 1
        is_sum = [carry in sums for carry in carried]

        def stretch(number: Size, values: Sequence[Atom], first: Size) -> Iterator[Atom]:
            """For a sum, the value is the stack of all the stretches' own."""
            span = part_of(b, trips, first + number, each)
            starts = [
                ops.fill(b, constant(-0.0, x.type.dtype), x.type.shape[1:]) if flag else x
                for x, flag in zip(values, is_sum, strict=True)
            ]

            def trip(i: Size, state: Sequence[Atom]) -> list[Atom]:
                return self.plain().inline(op.regions[0], [span.start + i, *state])[1:]

            ends = ops.repeat(b, span.length, starts, trip) if each > 1 else trip(Size(0), starts)
            for old, new, flag in zip(values, ends, is_sum, strict=True):
                yield ops.update(b, old, ops.along(old, 0, number), new) if flag else new

        def round_(number: Size, values: Sequence[Atom]) -> Iterator[Atom]:
            span = part_of(b, count, number, at_once)
            stacks = [
                ops.empty(b, Type(x.type.dtype, (span.length, *x.type.shape))) if flag else x
                for x, flag in zip(values, is_sum, strict=True)
            ]
            ends = ops.repeat(b, span.length, stacks, partial(stretch, first=span.start), BLOCKS)
            for old, new, flag in zip(values, ends, is_sum, strict=True):
                yield self._added(old, new) if flag else new

        finals = ops.repeat(b, parts(b, count, at_once), self.atoms(op.operands[2:]), round_)
        self.bind(op.results, [trips, *finals])

    def _added(self, total: Atom, stack: Atom) -> Atom:
        def step(i: Size, state: Sequence[Atom]) -> list[Atom]:
            term = ops.read(self.b, stack, ops.along(stack, 0, i))
            return [ops.apply(self.b, "add", state[0], term)]

        return ops.repeat(self.b, stack.type.shape[0], [total], step)[0]
