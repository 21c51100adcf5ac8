"""Keeps in a register what one trip of a recurrence stores and the next one loads.

LLVM does that itself, but not past a check.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from ....ir import never_negative
from ...loop_ir.dependence import defined_in, targets_of
from ...loop_ir.expressions import Expr, Local, leaf, rewrite, substitute
from ...loop_ir.statements import Assign, Check, For, If, Statement, walk_statements


def forwarded(loop: For) -> list[Statement]:
    inside = list(walk_statements(loop.body))
    is_scalar = all(isinstance(s, Assign | Check | If) for s in inside)
    if not (loop.is_users and is_scalar and any(isinstance(s, Check) for s in inside)):
        return [loop]
    stores = Counter(x.storage for s in inside for x in targets_of(s) if x.op == "load")
    varying, body, first = defined_in(inside), list(loop.body), list[tuple[Expr, Expr]]()
    for position, statement in enumerate(loop.body):
        for target in (x for x in targets_of(statement) if x.op == "load"):
            last = substitute(target, {loop.var: loop.var.size - 1})
            is_plain = stores[target.storage] == 1 and varying.isdisjoint(target.variables)
            if not (is_plain and last is not target and _is_in_range(last)):
                continue
            kept = Local(target.dtype).value
            earlier = [_replacing(s, last, kept) for s in body[: position + 1]]
            if earlier != body[: position + 1]:
                first.append((kept, substitute(last, {loop.var: loop.start.param})))
                body[: position + 1] = earlier
                body.append(Assign([(kept, target)]))
    has_trips = loop.start.less(loop.stop)
    return [If(has_trips, [Assign(first)]), replace(loop, body=body)] if first else [loop]


def _is_in_range(load: Expr) -> bool:
    gaps = ((x, leaf(n - 1) - x) for x, n in zip(load.args, load.param.shape, strict=True))
    return all(x.size and never_negative(x.size) for pair in gaps for x in pair)


def _replacing(statement: Statement, old: Expr, new: Expr) -> Statement:
    if not isinstance(statement, Assign):
        return statement
    return replace(statement, pairs=[(x, rewrite(y, {old: new}.get)) for x, y in statement.pairs])
