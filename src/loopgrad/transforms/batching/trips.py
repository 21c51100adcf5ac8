"""Finds whether the trips of a loop need one another, from how they use what it carries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ... import ops
from ...ir import ONE, Atom, Op, Size, Var, made_by, never_negative, variables
from ...passes.histories import history, users_in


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
    inner = set(body.params)
    for op in body.walk():
        if ops.is_call(op) or isinstance(op.primitive, ops.Host) or op.primitive.is_collective:
            return None
        inner.update(op.results, *(region.params for region in op.regions))
    found, users = {}, users_in(body)
    for carry in carried:
        past = history(carry, body, users)
        roles = past and _own_and_sums(past.accesses, body.params[0], inner)
        if not (past and roles) or (
            not loop.param and any(_keeps_order(x, inner) for x in roles[1])
        ):
            return None
        found[carry] = Usage(past.versions, *roles)
    return found


def _keeps_order(op: Op, inner: set[Var]) -> bool:
    """A user's `t += dt` does, and a plain sum of stored numbers, whose last bit people test."""
    terms = [x for x in op.operands[:2] if not inner.isdisjoint(variables(x))]
    is_plain = any(made_by(x, ops.READ) and not x.type.shape for x in terms)
    return op.result.type.dtype.kind in "fc" and (len(terms) < 2 or is_plain)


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
