"""Follows a value that a loop carries through the operations of one trip."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from .. import ops
from ..ir import Atom, Block, Op, Size, Var, variables

_ON_A_BASE = ("read", "set", "increase", "subtract")


class History(NamedTuple):
    # Its successive values.
    versions: set[Var]
    # What reads a part of one, or makes the next.
    accesses: list[Op]


def users_in(body: Block) -> dict[Atom, list[Op]]:
    users: dict[Atom, list[Op]] = defaultdict(list)
    for op in body.walk():
        given = (*op.operands, *(x for region in op.regions for x in region.results))
        for var in dict.fromkeys(variables(*given)):
            users[var].append(op)
    return users


def history(carry: ops.Carry, body: Block, users: dict[Atom, list[Op]]) -> History | None:
    """None unless the loop only reads parts of it, writes parts of it, and adds to it."""
    if isinstance(carry.param.atom, Size):
        return None
    versions, pending = set[Var](), [carry.param]
    accesses: list[Op] = []
    joins: list[tuple[Var, Atom, Atom]] = []
    while pending:
        if (version := pending.pop()) in versions:
            continue
        versions.add(version)
        for op in users[version]:
            if op.regions:
                joins += (chosen := [x for x in ops.phis(op) if version in x[1:]])
                pending += (x[0] for x in chosen)
                if not chosen or version in ops.conditions(op):
                    return None
            elif _takes(op, version):
                accesses.append(op)
                pending += () if op.primitive is ops.READ else op.results
            else:
                return None
    is_alone = [x for x in body.results if x in versions] == [carry.next]
    is_twice = any(sum(x in versions for x in op.operands) > 1 for op in accesses)
    if is_twice or not (is_alone and all(versions.issuperset(x) for x in joins)):
        return None
    return History(versions, accesses) if _is_one_history(body, carry.param, versions) else None


def _takes(op: Op, version: Atom) -> bool:
    """Whether it reads a part of this value, or gives the next."""
    if op.primitive.name == "add":
        return op.result.type == version.type
    is_base = op.operands[0] is version and op.results and op.primitive.name in _ON_A_BASE
    return bool(is_base) and (op.primitive is ops.READ or op.result.type == version.type)


def _is_one_history(block: Block, latest: Atom, versions: set[Var]) -> bool:
    """Whether each version is made from the one before, and the block gives the last."""
    for op in block.ops:
        if made := [x for x in op.results if x in versions]:
            if len(made) > 1 or (op.primitive is not ops.IF and latest not in op.operands):
                return False
            for region in op.regions:
                start = next((x for x in region.params if x in versions), latest)
                if not _is_one_history(region, start, versions):
                    return False
            latest = made[0]
    return latest in block.results
