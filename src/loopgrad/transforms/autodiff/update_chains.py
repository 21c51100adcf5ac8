"""Follows an array through the updates that a loop makes to it."""

from __future__ import annotations

from dataclasses import dataclass, field

from ... import ops
from ...ir import Atom, Block, Op, Var


@dataclass(eq=False)
class UpdateChain:
    """The versions of an array that a loop changes only by updating parts of it.

    Going backward, each version can be had from the next, given what the update destroyed.
    """

    final: Var
    # The version that each update, branch or loop started from, by the version that it gave.
    before: dict[Atom, Var] = field(default_factory=dict)
    versions: set[Var] = field(default_factory=set)

    def updates(self) -> list[Op]:
        return [v.op for v in self.before if isinstance(v, Var) and v.op and not v.op.regions]


def update_chains(block: Block) -> list[UpdateChain]:
    """Each in the outermost loop that it spans."""
    found: list[UpdateChain] = []
    for op in block.walk():
        for carry in ops.carries(op) if op.primitive is ops.LOOP else ():
            if carry.param.type.shape and not any(carry.result in f.versions for f in found):
                chain = UpdateChain(carry.result)
                if _origin(carry.next, op.regions[0], chain) is carry.param:
                    chain.versions |= {carry.param, carry.result}
                    found.append(chain)
    return found


def _origin(atom: Atom, block: Block, chain: UpdateChain) -> Atom | None:
    """The version from outside the block's operations that `atom` is an update of, if any."""
    while isinstance(atom, Var) and (op := atom.op) and op in block.ops:
        earlier: Atom | None = None
        if op.primitive in (ops.SET, ops.INCREASE):
            earlier = op.operands[0]
        elif op.primitive is ops.IF:
            position = op.results.index(atom)
            first, second = (_origin(arm.results[position], arm, chain) for arm in op.regions)
            earlier = first if first is second else None
        elif op.primitive is ops.LOOP:
            carry = ops.carries(op)[op.results.index(atom) - 1]
            if _origin(carry.next, op.regions[0], chain) is carry.param:
                earlier = carry.initial
                chain.versions.add(carry.param)
        if not isinstance(earlier, Var):
            return None
        chain.before[atom] = earlier
        chain.versions.add(atom)
        atom = earlier
    return atom
