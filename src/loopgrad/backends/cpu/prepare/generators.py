"""Puts on the stack each seeded generator that is only drawn from, and not in Python."""

from __future__ import annotations

from dataclasses import replace

from .... import ops, passes
from ....frontend.host.locks import DRAWS
from ....ir import Block, Op, Var, variables


def stack_generators(block: Block) -> Block:
    calls = [op.param for op in block.walk() if isinstance(op.primitive, ops.Host)]
    # Versions that share a journal must make the same calls of Python. See Note [Learning].
    is_learning = any(getattr(call, "is_guess", False) for call in calls)
    if is_learning or not any(isinstance(call, ops.Seeding) for call in calls):
        return block
    escaping = _escaping(block)

    def stacked(_: passes.Copier, op: Op) -> Op:
        if not isinstance(op.param, ops.Seeding) or op.result in escaping:
            return op
        function = replace(op.param, native=(DRAWS, "seed"), is_harmless=True)
        return replace(op, operands=op.operands[: function.WORDS], param=function)

    return passes.rewrite(block, stacked)


def _escaping(block: Block) -> set[Var]:
    """What is used for anything but to find the state that a draw is from."""
    found, casts = set(variables(*block.results)), []
    for op in block.walk():
        if op.primitive is ops.CAST:
            casts.append(op)
        else:
            found.update(variables(*op.operands[ops.is_native_draw(op) :]))
        found.update(variables(*(x for region in op.regions for x in region.results)))
    for op in reversed(casts):
        if op.result in found:
            found.update(variables(*op.operands))
    return found
