"""Finds whether the trips of a loop need one another, from how they use what it carries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ... import ops
from ...ir import ONE, Atom, Block, Op, Size, Var, never_negative, variables


class Usage(NamedTuple):
    """That of one carried value, by a loop whose trips may run in any order but for their sums."""

    # Its successive values within a trip.
    versions: set[Var]
    # What reads or writes elements that belong to the trip, or reads those that none writes.
    own: list[Op]
    # What adds to elements that other trips add to too. None reads those.
    sums: list[Op]


def usages(loop: Op) -> dict[ops.Carry, Usage] | None:
    """None if a trip may need the result of another, or if the loop does more than compute."""
    (body,) = loop.regions
    carried = ops.carries(loop)
    if not ops.is_counted(loop) or any(x.param.type != x.initial.type for x in carried):
        return None
    users: dict[Atom, list[Op]] = defaultdict(list)
    inner = set(body.params)
    for op in body.walk():
        if ops.is_call(op) or isinstance(op.primitive, ops.Host) or op.primitive.is_collective:
            return None
        inner.update(op.results, *(region.params for region in op.regions))
        for var in dict.fromkeys(
            variables(*op.operands, *(x for y in op.regions for x in y.results))
        ):
            users[var].append(op)
    found = {}
    for carry in carried:
        if not (usage := _usage(carry, body, users, inner)):
            return None
        if not loop.param and any(_counts_time(op, inner) for op in usage.sums):
            return None
        found[carry] = usage
    return found


def _counts_time(op: Op, inner: set[Var]) -> bool:
    """`t += dt` keeps its order, since its last bit often decides a comparison."""
    return (
        op.result.type.dtype.kind in "fc"
        and sum(not inner.isdisjoint(variables(x)) for x in op.operands) < 2
    )


def _usage(
    carry: ops.Carry, body: Block, users: dict[Atom, list[Op]], inner: set[Var]
) -> Usage | None:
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
    roles = _own_and_sums(accesses, body.params[0], inner)
    return (
        Usage(versions, *roles) if roles and _is_one_history(body, carry.param, versions) else None
    )


def _takes(op: Op, version: Atom) -> bool:
    """Whether it reads a part of this value, or gives the next."""
    if op.primitive.name == "add":
        return op.result.type == version.type
    is_base = op.operands[0] is version and op.results and op.primitive.name in _ON_A_BASE
    return bool(is_base) and (op.primitive is ops.READ or op.result.type == version.type)


_ON_A_BASE = ("read", "set", "increase", "subtract")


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


def _own_and_sums(
    accesses: Sequence[Op], counter: Var, inner: set[Var]
) -> tuple[list[Op], list[Op]] | None:
    def is_sum(op: Op) -> bool:
        return op.primitive not in (ops.READ, ops.SET)

    def entry(op: Op, axis: int) -> Atom | ops.Span | None:
        return None if isinstance(op.primitive, ops.Elementwise) else ops.index_of(op)[axis]

    writes = [op for op in accesses if isinstance(op.primitive, ops.Update)]
    for axis, place in (x for op in writes[:4] for x in enumerate(ops.index_of(op))):
        if isinstance(place, Size) and inner.intersection(variables(place)) == {counter}:
            rest = [op for op in accesses if entry(op, axis) != place]
            is_apart = all(_never_at(entry(op, axis), place, inner) for op in rest)
            if is_apart and (all(map(is_sum, rest)) or all(x.primitive is ops.READ for x in rest)):
                sums = list(filter(is_sum, rest))
                return [op for op in accesses if op not in sums], sums
    return ([], list(accesses)) if all(map(is_sum, accesses)) else None


def _never_at(entry: Atom | ops.Span | None, place: Size, inner: set[Var]) -> bool:
    """Whether one trip's entry of an index selects no trip's place."""
    span = ops.Span(entry, ONE) if isinstance(entry, Size) else entry
    if not isinstance(span, ops.Span) or span.step != 1 or not inner.isdisjoint(variables(*span)):
        return False
    return never_negative(span.start - place - 1) or never_negative(
        place - span.start - span.length
    )
