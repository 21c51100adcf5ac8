"""Turns a branch on data into selects, so that one pattern serves for both of its arms."""

from __future__ import annotations

from itertools import zip_longest

from ... import ops, passes
from ...ir import BOOL, Atom, Block, Builder, Op, Size, Var, made_by
from ..autodiff import is_floating

# A larger array may be in a rare arm, which is better left out of the pattern until it is taken.
_MOST_SELECTED = 64


def without_data_branches(block: Block) -> Block:
    return passes.simplify(passes.rebuild(block, _IfConverter))


def is_decided_by_data(condition: Atom) -> bool:
    """Rather than by positions alone, as the edge of a grid is."""
    pending, seen = [condition], set()
    while pending:
        x = pending.pop()
        if isinstance(x, Var) and x not in seen:
            seen.add(x)
            if is_floating(x) or (x.type.dtype == BOOL and (x.op is None or x.op.regions)):
                return True
            pending += x.op.operands if x.op else ()
    return False


class _IfConverter(passes.Copier):
    def branch(self, op: Op) -> None:
        b, start = self.b, len(self.b.scope.ops)
        super().branch(op)  # Inner branches come first.
        copy = b.scope.ops[-1]
        is_hidden = made_by(copy.operands[0], ops.UNMOVED)
        if is_hidden or not (is_decided_by_data(copy.operands[0]) and _is_convertible(b, copy)):
            return
        assert len(b.scope.ops) == start + 1
        b.scope.ops.pop()
        copier = passes.Copier(b)
        for inner in (x for arm in copy.regions for x in arm.ops if not _is_update(x)):
            copier.op(inner)
        copier.bind(copy.results, [_merged(copier, copy, *phi[1:]) for phi in ops.phis(copy)])
        self.bind(op.results, copier.atoms(self.atoms(x.atom for x in op.results)))


def _is_update(op: Op) -> bool:
    return isinstance(op.primitive, ops.Update)


def _updates(x: Atom, arm: Block) -> tuple[Atom, list[Op]]:
    """The array that the arm updates to get `x`, and how."""
    found: list[Op] = []
    while (op := made_by(x, ops.SET, ops.INCREASE)) and op in arm.ops:
        x, found = op.operands[0], [op, *found]
    return x, found


def _is_convertible(b: Builder, branch: Op) -> bool:
    for arm in branch.regions:
        updated = {op.result for op in arm.ops if _is_update(op)}
        for op in arm.ops:
            read = op.operands[1:] if _is_update(op) else op.operands
            if not (_is_safe(b, op) and updated.isdisjoint(read)):
                return False
    for result, *values in ops.phis(branch):
        (first, _), (second, _) = map(_updates, values, branch.regions)
        is_small = (result.type.count or _MOST_SELECTED + 1) <= _MOST_SELECTED
        is_plain = [first, second] == values and is_small
        if not (is_floating(result) and (first == second or is_plain)):
            return False
    return True


def _is_safe(b: Builder, op: Op) -> bool:
    """Outside of its arm, with only what is known there."""
    if op.primitive is not ops.READ and not _is_update(op):
        return passes.is_safe_anywhere(op)
    for entry, length in zip(ops.index_of(op), op.operands[0].type.shape, strict=True):
        start, count, step = entry if isinstance(entry, ops.Span) else ops.Span(entry, Size(1))  # type: ignore[arg-type]
        if not (isinstance(start, Size) and step == 1):
            return False
        if not all(map(b.proves, (start, count, length - start - count))):
            return False
    return True


def _merged(copier: passes.Copier, branch: Op, *values: Atom) -> Atom:
    b, condition = copier.b, branch.operands[0]
    (first, ours), (second, theirs) = map(_updates, values, branch.regions)
    x = copier.atom(first)
    if first != second:
        return ops.apply(b, "select", condition, x, copier.atom(second))

    def update(x: Atom, *pair: Op | None) -> Atom:
        op = next(filter(None, pair))
        index = ops.map_index(ops.index_of(op), copier.atom)
        kept = ops.read(b, x, index) if op.primitive is ops.SET else 0
        parts = (copier.atom(side.operands[1]) if side else kept for side in pair)
        return ops.update(b, x, index, ops.apply(b, "select", condition, *parts), op.primitive)  # type: ignore[arg-type]

    for one, other in zip_longest(ours, theirs):
        places = [(op.primitive, ops.index_of(op)) for op in (one, other) if op]
        is_alike = places[0] == places[-1]
        x = update(x, one, other) if is_alike else update(update(x, one, None), None, other)
    return x
