"""Splits long loops into checkpointed stretches, so that reverse mode keeps few of their states."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ops
from ...ir import BOOL, TRUE, ZERO, Atom, Block, Builder, Op, Type, Var, as_size
from ...passes import Copier, rebuild, simplify
from . import rerunning

# A loop with no more trips than this is left whole, and the loops inside it are split.
# Splitting it would run it twice to spare only a few states.
_SHORT = 16


def checkpoint_loops(b: Builder, block: Block, arguments: Sequence[Atom]) -> Block:
    """What to run on these arguments in the block's place.

    Stretch `k` has `k + 1` trips. A loop of `n` trips then keeps about `sqrt(2 n)` states between
    stretches and as many within one, without `n` being known in advance. A loop with effects cannot
    run twice, so a first run has those, and the block that is returned reads what they gave.
    """
    block = simplify(block)
    with_effects = [op for op in block.walk() if op.regions and not ops.is_repeatable(op)]
    if (
        any(op.primitive is ops.LOOP and _is_long(op) for op in with_effects)
        and not any(map(ops.is_call, with_effects))  # A rule's effects come in the backward sweep.
        and rerunning.can_rerun(block, Block((), (), ()))
    ):
        block = rerunning.replaying(block, rerunning.recorded(b, block, arguments)[1])
    return rebuild(block, _Splitter)


def _is_long(loop: Op) -> bool:
    return as_size(loop.operands[0]).high > _SHORT


class _Splitter(Copier):
    def loop(self, op: Op) -> None:
        b, (body,) = self.b, op.regions
        limit, go, *initial = self.atoms(op.operands)
        if not (_is_long(op) and ops.is_repeatable(body)):
            super().loop(op)
            return
        stretch, done = ops.counter(ops.UNBOUNDED), ops.length_variable("done")
        going = Var(Type(BOOL))
        stretch.high = 2**32
        params = ops.like(body.params[1:], self.copy_of)
        with b.inside() as outer:
            length = ops.size(b, "minimum", stretch.size + 1, as_size(limit) - done.size)
            counter, inner_params = ops.counter(length), ops.like(params)
            with b.inside() as recomputed:
                with b.inside() as inner:
                    arguments = [done.size + counter.size, *(param.atom for param in inner_params)]
                    still, *carried = self.plain().inline(body, arguments)
                region = inner.finish((still, still, *carried), (counter, going, *inner_params))
                finals = ops.loop(b, length, TRUE, [TRUE, *(p.atom for p in params)], region)
            trips, still, *carried = ops.call(b, ops.CHECKPOINT, (), recomputed.finish(finals))
            carried = ops.fitted(b, params, carried)
            total = done.size + as_size(trips)
            again = ops.apply(b, "bitwise_and", still, ops.apply(b, "less", total, limit))
        first = ops.apply(b, "bitwise_and", go, ops.apply(b, "less", ZERO, limit))
        region = outer.finish((again, total, *carried), (stretch, done, *params))
        self.bind(op.results, ops.loop(b, ops.UNBOUNDED, first, [ZERO, *initial], region)[1:])
