"""Whether the trips of one of the user's loops may run in any order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ...ir import Var, never_negative
from .expressions import Expr, Kind, Storage, loads
from .statements import (
    Assign,
    For,
    Gemm,
    HostCall,
    Nest,
    Parallel,
    Reserve,
    Statement,
    Swap,
    expressions_in,
    walk_statements,
)


def targets_of(statement: Statement) -> list[Expr]:
    if isinstance(statement, Assign):
        return [target for target, _ in statement.pairs]
    return [output.target for output in statement.outputs] if isinstance(statement, Nest) else []


def defined_in(statements: Sequence[Statement]) -> set[Var]:
    """The variables that these statements set, those in their bodies aside."""
    found: set[Var] = set()
    for statement in statements:
        found.update(v for x in targets_of(statement) if x.op == "atom" for v in x.variables)
        if isinstance(statement, For):
            found.add(statement.var)
        elif isinstance(statement, Nest):
            found.update(axis.var for axis in statement.axes)
    return found


def independent_over(loop: For) -> set[Storage] | None:
    """The storages that the trips share, if no trip touches an element that another writes."""
    if loop.lasting is None:
        return None
    inside = list(walk_statements(loop.body))
    for statement in inside:
        if (
            isinstance(statement, Gemm | Parallel)
            or (isinstance(statement, HostCall) and not statement.is_harmless)
            or (isinstance(statement, Reserve) and statement.storage in loop.lasting)
            or (isinstance(statement, Swap) and {statement.first, statement.second} & loop.lasting)
        ):
            return None
    touched: dict[Storage, list[Expr]] = defaultdict(list)
    for load in loads(*expressions_in(loop.body)):
        if load.storage in loop.lasting or load.storage.kind in (Kind.INPUT, Kind.OUTPUT):
            touched[load.storage].append(load)
    varying = defined_in(inside)
    written = {x for statement in inside for x in targets_of(statement) if x.op == "load"}
    are_apart = all(
        _differ_between_trips(target, other, loop.var, varying)
        for target in written
        for other in touched.get(target.storage, ())
    )
    return set(touched) if are_apart else None


def _differ_between_trips(target: Expr, other: Expr, counter: Var, varying: set[Var]) -> bool:
    """Along some axis, the target moves with the counter; the other with it, or never meets it."""
    if target.param != other.param:
        return False
    for x, y in zip(target.args, other.args, strict=True):
        if x.size and y.size and counter in x.variables and varying.isdisjoint(x.variables):
            is_fixed = counter not in y.variables and varying.isdisjoint(y.variables)
            gaps = (x.size - y.size, y.size - x.size)
            if x is y or (is_fixed and any(never_negative(gap - 1) for gap in gaps)):
                return True
    return False
