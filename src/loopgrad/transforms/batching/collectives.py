"""Removes the collectives of a `map`, by running its lanes side by side until the last of them.

What cannot be pushed inward, such as a host call or a row of a ragged batch, runs in maps of its
own between the collectives. An array whose shape depends on the lane is computed again in each.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from ... import ops, passes
from ...ir import ZERO, Atom, Block, Builder, CompileError, Op, Size, Var, variables
from ...passes import Copier
from ..sharding.replication import resolve_replication
from .divergence import Divergence
from .inward import Batcher, lanes_first


def batch_collectives(b: Builder, body: Block, axis: ops.LaneAxis, count: Size) -> Block:
    """Emit the body up to its last collective. Returns the rest, as the body of a map."""
    body = resolve_replication(body, axis)

    class Expander(passes.MapExpander):
        def call(self, op: Op) -> None:
            if _has_collective(op, axis):
                super().call(op)
            else:
                self.plain().call(op)

    body = passes.remove_dead_code(passes.rebuild(body, Expander))
    end = max((i for i, op in enumerate(body.ops, 1) if _has_collective(op, axis)), default=0)
    lanes = ops.iota(b, count)
    batcher = _CollectiveBatcher(Copier(b), Divergence(body, axis), lanes, True)
    rest = Block((), body.ops[end:], body.results)
    batcher.bind(body.params, [lanes])
    batcher.run(body.ops[:end], rest)
    return batcher.one_lane(rest)


def _has_collective(op: Op, axis: ops.NamedAxis | None) -> bool:
    return any(ops.is_over(inner, axis) for inner in op.walk())


class _CollectiveBatcher(Batcher):
    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        self.bind(block.params, arguments)
        self.run(block.ops, Block((), (), block.results))
        if any(self._is_ragged(x) for x in block.results):
            raise CompileError(
                "An array whose length depends on the lane is carried past a collective.",
                "Pad it to one size, or finish with it before the collective.",
                self.b.location,
            )
        return self.atoms(block.results)

    def _is_ragged(self, x: Atom) -> bool:
        return self.varies(*x.type.shape)

    def _is_irregular(self, op: Op) -> bool:
        is_regular = all(map(self.divergence.is_regular, op.walk()))
        is_shared = not self.varies(*op.uses) and ops.is_repeatable(op)
        return any(map(self._is_ragged, op.uses)) or not (is_regular or is_shared)

    def run(self, operations: Sequence[Op], after: Block) -> None:
        axis, done, outer = self.divergence.axis, 0, self.b.location
        for has_any, group in groupby(operations, lambda op: _has_collective(op, axis)):
            stretch = list(group)
            apart = [i for i, op in enumerate(stretch) if not has_any and self._is_irregular(op)]
            first, last = (apart[0], apart[-1] + 1) if apart else (0, 0)
            self._batch(stretch[:first])
            later = Block((), [*operations[done + last :], *after.ops], after.results)
            self._lane_by_lane(stretch[first:last], later)
            self._batch(stretch[last:])
            done += len(stretch)
        self.b.location = outer

    def _batch(self, operations: Sequence[Op]) -> None:
        axis = self.divergence.axis
        for op in operations:
            self.b.location = op.location
            if ops.is_over(op, axis):
                self.copies[op.result] = self._collective(op)
            elif op.regions and not _has_collective(op, axis) and not self.varies(*op.uses):
                self.plain().op(op)
            else:
                self.op(op)

    def _collective(self, op: Op) -> Atom:
        b, x = self.b, self.dense(op.operands[0])
        last = x.type.rank - 1
        if op.primitive in _COMBINES:
            return ops.reduce(b, _COMBINES[op.primitive], x, [last])
        if op.primitive is ops.ALL_GATHER:
            return lanes_first(b, x)
        if op.primitive is ops.SCATTER_SUM:
            return ops.move_axis(b, ops.reduce(b, "add", x, [last]), 0, -1)
        if op.primitive is ops.ALL_TO_ALL:
            return ops.transpose(b, x, [last, *range(1, last), 0])
        source = ops.Term(b, self.dense(op.operands[1]))
        taken = ops.read(b, x, (*ops.whole(x.type.shape[:-1]), source.maximum(0).atom))
        taken = ops.move_axis(b, taken, 0, -1)
        return ops.apply(b, "select", self.each_lane(source.less(0).atom, taken), 0, taken)

    def call(self, op: Op) -> None:
        """A checkpoint or a custom rule with a collective in it. All its values get lanes."""
        b, regions = self.b, []
        inner = {var for region in op.regions for var in region.defined()}
        lengths = (n for region in op.regions for x in region.results for n in x.type.shape)
        if not inner.isdisjoint(variables(*lengths)):
            name = op.primitive.name
            problem = f"A {name} function with a collective has results of unknown length."
            raise CompileError(problem, "Pad them to one size.", op.location)
        for region in op.regions:
            params = [Var(self.batched(param)) for param in region.params]
            with b.inside() as scope:
                self.inline(region, list(map(self._from_lanes, region.params, params)))
                regions.append(scope.finish(list(map(self.dense, region.results)), params))
        results = ops.call(b, op.primitive, list(map(self.dense, op.operands)), *regions)  # type: ignore[arg-type]
        self.bind(op.results, map(self._from_lanes, op.results, results))

    def _from_lanes(self, var: Var, dense: Atom) -> Atom:
        if var in self.divergence.varying:
            return dense
        return ops.read(self.b, dense, (*ops.whole(dense.type.shape[:-1]), ZERO))

    def one_lane(self, block: Block) -> Block:
        """The block as the body of a map, which takes its lane's part of what has been batched."""
        b, lane = self.b, ops.counter(self.width, "lane")
        copier = Copier(b, {self.divergence.body.params[0]: lane.atom})

        def provide(var: Var) -> None:
            if var in copier.copies:
                return
            if not self._is_ragged(var):
                x = self.copy_of(var)
                column = (*ops.whole(x.type.shape[:-1]), lane.atom)
                copier.copies[var] = ops.read(b, x, column) if var in self.divergence.varying else x
                return
            if var.op is None or not ops.is_repeatable(var.op):
                raise CompileError(
                    "An array of unknown length from a host call or a loop outlives a collective.",
                    "Give `lg.callback` its shape, or pad the array to one size.",
                    b.location,
                )
            for used in var.op.uses:
                provide(used)
            copier.inline(Block((), [var.op], ()))

        with b.inside() as scope:
            # An array's lengths must be those of the same run.
            for var in sorted(block.free, key=lambda var: not self._is_ragged(var)):
                provide(var)
            return scope.finish(copier.inline(block), [lane])

    def _lane_by_lane(self, operations: Sequence[Op], later: Block) -> None:
        if not operations:
            return
        b = self.b
        made = [var for op in operations for var in op.results if not self._is_ragged(var)]
        needed = set(later.free)
        for op in reversed(operations):
            if any(self._is_ragged(var) and var in needed for var in op.results):
                needed.update(op.uses)
        kept = sorted((var for var in made if var in needed), key=lambda var: var.type.rank > 0)
        scalars = sum(not var.type.rank for var in kept)
        body = self.one_lane(Block((), operations, tuple(var.atom for var in kept)))
        # Arrays come back flat, since their lengths may be among the scalars.
        stacks = ops.map_lanes(b, self.width, body, len(kept) - scalars)
        for var, stack in zip(kept, stacks, strict=True):
            rows = ops.reshape(b, stack, (self.width, *self.shape(var)))
            self.copies[var] = self._from_lanes(var, ops.move_axis(b, rows, 0, -1))


_COMBINES = {ops.PSUM: "add", ops.PMAX: "maximum", ops.PMIN: "minimum"}
