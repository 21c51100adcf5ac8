"""Finds what differs from lane to lane of a `map`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from .. import ops
from ..ir import Atom, Block, Op, Var, variables
from ..passes import reachable


class Divergence:
    def __init__(self, body: Block) -> None:
        self.body = body
        feeds: dict[Var, list[Var]] = defaultdict(list)

        def feed(sources: Iterable[Atom], *targets: Var) -> None:
            for var in (var for atom in sources for var in variables(atom)):
                feeds[var] += targets

        for op in body.walk():
            if op.primitive is ops.LOOP:
                feed(_deciders(op), *op.results, *op.regions[0].params[1:])
                for carry in ops.carries(op):
                    feed((carry.initial, carry.next), carry.param, carry.result)
            elif op.primitive is ops.IF:
                for result, *values in zip(
                    op.results, *(r.results for r in op.regions), strict=True
                ):
                    feed((*op.operands, *values), result)
            else:
                feed(op.uses, *op.results)
        self.varying: set[Var] = reachable(body.params, feeds)

    def varies(self, *atoms: Atom) -> bool:
        return any(var in self.varying for atom in atoms for var in variables(atom))

    def diverges(self, op: Op) -> bool:
        """Whether lanes may take different paths through this operation."""
        return op.primitive in (ops.IF, ops.LOOP) and self.varies(*_deciders(op))

    @property
    def is_rectangular(self) -> bool:
        """Whether every array has one shape in all lanes, and no call hides any."""
        return not any(
            (op.regions and op.primitive not in (ops.IF, ops.LOOP))
            or isinstance(op.primitive, ops.Host)
            or any(self.varies(*result.type.shape) for result in op.results)
            for op in self.body.walk()
        )


def _deciders(op: Op) -> tuple[Atom, ...]:
    return (*op.operands[:2], op.regions[0].results[0]) if op.primitive is ops.LOOP else op.operands
