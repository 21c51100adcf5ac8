"""Which loads and stores may touch the same element, and so must keep their order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ...ir import INT_MAX, Size, Var, never_negative
from .expressions import Expr, Kind, Local, Storage, loads, walk
from .statements import (
    Assign,
    Axis,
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


def clashing(
    target: Expr, value: Expr, axes: Sequence[Axis], is_one_to_one: bool = True
) -> list[Expr]:
    """The loads in `value` that stores to `target` could reach, other than at the same point."""
    return [
        load
        for load in loads(value, *target.args)
        if load.storage is target.storage
        and not (is_one_to_one and load.offset is target.offset)
        and not are_apart(load, target, axes)
    ]


def are_apart(first: Expr, second: Expr, axes: Iterable[Axis]) -> bool:
    """Whether two loads of one storage meet at no points of the axes."""
    if first.param != second.param:
        return False
    last = {axis.var: axis.extent.size - 1 for axis in axes if axis.extent.size}

    def end(index: Size, sign: int) -> Size:
        def extreme(var: Var) -> Size:
            if var not in last:
                return var.size
            return last[var] if index.coefficient(var) * sign > 0 else Size(0)

        return index.substitute(extreme)

    pairs = [
        (x.size, y.size) for x, y in zip(first.args, second.args, strict=True) if x.size and y.size
    ]
    return any(
        never_negative(end(y, -1) - end(x, 1) - 1) for pair in pairs for x, y in (pair, pair[::-1])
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
        if isinstance(statement, HostCall):
            found.update(v for x in statement.received if isinstance(x, Expr) for v in x.variables)
        elif isinstance(statement, For):
            found.add(statement.var)
        elif isinstance(statement, Nest):
            found.update(axis.var for axis in statement.axes)
    return found


def _is_own(call: HostCall, lasting: set[Storage]) -> bool:
    """Whether it concerns only its trip. A loop whose trips share a generator has no `lasting`."""
    storages = [x.storage for x in call.received if not isinstance(x, Expr)]
    is_local = not any(x in lasting or x.kind in (Kind.INPUT, Kind.OUTPUT) for x in storages)
    return (call.is_harmless or call.is_draw or bool(call.spans)) and is_local


def independent_over(loop: For) -> set[Storage] | None:
    """The storages that the trips share, if no trip touches an element that another writes."""
    if loop.lasting is None:
        return None
    inside = list(walk_statements(loop.body))
    for statement in inside:
        if (
            isinstance(statement, Gemm | Parallel)
            or (isinstance(statement, HostCall) and not _is_own(statement, loop.lasting))
            or (isinstance(statement, Reserve) and statement.storage in loop.lasting)
            or (isinstance(statement, Swap) and {statement.first, statement.second} & loop.lasting)
        ):
            return None
    touched: dict[Storage, list[Expr]] = defaultdict(list)
    for load in loads(*expressions_in(loop.body)):
        if load.storage in loop.lasting or load.storage.kind in (Kind.INPUT, Kind.OUTPUT):
            touched[load.storage].append(load)
    varying = {var: (var.low, var.high) for var in defined_in(inside)}
    for axis in (axis for nest in inside if isinstance(nest, Nest) for axis in nest.axes):
        varying[axis.var] = 0, axis.extent.size.high - 1 if axis.extent.size else INT_MAX
    written = {x for statement in inside for x in targets_of(statement) if x.op == "load"}
    # A foreign call may touch any element of its arrays.
    spans = [span for x in inside if isinstance(x, HostCall) for span in x.spans]
    stores = {x.storage for x in written}
    if any(x in touched and (is_changed or x in stores) for x, is_changed in spans):
        return None
    are_apart = all(
        _differ_between_trips(target, other, loop.var, varying)
        for target in written
        for other in touched.get(target.storage, ())
    )
    return set(touched) if are_apart else None


def _differ_between_trips(
    target: Expr, other: Expr, counter: Var, varying: Mapping[Var, tuple[int, int]]
) -> bool:
    """Along some axis, the target moves with the counter; the other with it, or never meets it."""
    if target.param != other.param:
        return False
    for x, y in zip(target.args, other.args, strict=True):
        if not (x.size and y.size and (pace := x.size.coefficient(counter))):
            continue
        (ours, low, high), (theirs, bottom, top) = (_reach(i, varying) for i in (x.size, y.size))
        if ours == theirs and max(high, top) - min(low, bottom) < abs(pace):
            return True
        gaps = (ours + low - theirs - top, theirs + bottom - ours - high)
        if not theirs.coefficient(counter) and any(never_negative(gap - 1) for gap in gaps):
            return True
    return False


def _reach(index: Size, varying: Mapping[Var, tuple[int, int]]) -> tuple[Size, int, int]:
    """Its terms that stay the same during a trip, and the least and the most that the rest add."""
    ends = [sorted(c * end for end in varying[var]) for var, c in index.terms if var in varying]
    low, high = (index.offset + sum(pair[side] for pair in ends) for side in (0, 1))
    return Size(0, tuple((var, c) for var, c in index.terms if var not in varying)), low, high


def conflict(first: Statement, second: Statement) -> bool:
    """Whether one writes a storage, a local or a variable that the other touches.

    Each is an Assign, a Nest or a Reserve.
    """
    (touched, written), (other_touched, other_written) = _effects(first), _effects(second)
    return bool(written & other_touched or other_written & touched)


def _effects(statement: Statement) -> tuple[set[object], set[object]]:
    def names(expr: Expr) -> set[object]:
        if expr.op == "load":
            return {expr.storage}
        return {expr.param} if isinstance(expr.param, Local) else set()

    written = {name for x in targets_of(statement) for name in names(x) or x.variables}
    written |= {statement.storage} if isinstance(statement, Reserve) else set()
    found = walk(expressions_in([statement]))
    return written | {name for x in found for name in (*names(x), *x.variables)}, written
