"""Whether a loop may read what it has already overwritten."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ...ir import Size, Var, never_negative
from .expressions import Expr, loads
from .statements import Axis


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
