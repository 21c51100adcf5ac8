"""Lets a solver see its own derivative's error, so that it can control that too.

A `probe` of a value is its tangent along one irregular direction of the arguments. Whatever mode
then differentiates the solver, its steps suit the tangents in almost every direction.
"""

from __future__ import annotations

from contextlib import suppress
from functools import reduce

from ... import ops
from ...ir import Atom, Block, Builder, Op, TransformationError
from ...ops import Term
from ...ops.scalars.markers import Marker
from ...ops.scalars.table import same
from .activity import active_values, floating
from .forward import ForwardSweep
from .reverse import prepare

# The first operand. To the probes, its tangent is the second.
WITH_PROBE = Marker("with_probe", same, None)


def with_probes(block: Block, level: int) -> Block:
    """The block, with a value for each probe of the derivative that is nested this deep."""
    # Arguments of very different sizes hide each other in any one direction.
    wanted = [param for param in ((level, False), (level, True)) if _probed(block, param)]
    return reduce(_resolved, wanted, prepare(block)) if wanted else block


def _probed(block: Block, param: tuple[int, bool]) -> list[Atom]:
    return [
        op.operands[0] for op in block.walk() if op.primitive is ops.PROBE and op.param == param
    ]


def _resolved(block: Block, param: tuple[int, bool]) -> Block:
    b = Builder()
    seeds = [op.result for op in block.walk() if op.primitive is WITH_PROBE and op.param == param]
    prober = _Prober(b, active_values(block, (*block.params, *seeds), _probed(block, param)), param)
    for seed, x in enumerate(block.params):
        parts: list[Atom] = []
        for part in ops.real_parts(b, x):
            size = Term(b, ops.apply(b, "stop_gradient", part)).absolute()
            size = size.equal(0).select(size.like(1), size) if param[1] else size.like(1)
            parts.append((size * ops.irregular(b, part.type, 2 * seed + len(parts))).atom)
        prober.bind([prober.shadow(x)], [ops.join(b, *parts) if parts[1:] else parts[0]])
    return b.scope.finish(prober.inline(block, [x.atom for x in block.params]), block.params)


class _Prober(ForwardSweep):
    def __init__(self, b: Builder, active: set, param: tuple[int, bool]) -> None:
        super().__init__(b, active)
        self.param = param

    def op(self, op: Op) -> None:
        if op.primitive is ops.PROBE and op.param == self.param:
            self.copies[op.result] = self.dense(op.operands[0])
        elif op.primitive is WITH_PROBE and op.param == self.param:
            self.bind([op.result, self.shadow(op.result)], self.atoms(op.operands))
        else:
            super().op(op)

    def call(self, op: Op) -> None:
        """A rule must stay in its place, for the derivative that is still to be taken."""
        if op.primitive is ops.CHECKPOINT and _probed(op.regions[0], self.param):
            (body,) = op.regions
            self.bind(op.results, self.inline(body, self.atoms(op.operands)))
            tangents = map(self.dense, floating(body.results))
            self.bind(map(self.shadow, floating(op.results)), tangents)
            return
        if not self.active.isdisjoint(op.results):
            with suppress(TransformationError):  # A rule that is not linear has no tangents.
                super().call(op)
        self.plain().call(op)
