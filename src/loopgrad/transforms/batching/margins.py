"""Finds the first and last trips of a loop that differ from the rest, as at a grid's boundary.

Without them, `(i + 1) % n`, `max(i - 1, 0)` and `if i == 0` simplify away.
"""

from __future__ import annotations

from collections.abc import Iterator

from ... import ops
from ...ir import Op, Size, as_size
from .trips import usages

# No more trips than this are set apart at each end, and only from so many times as many.
_WIDEST, _LEAST_RATIO = 4, 4
_TESTS = ("less", "less_equal", "equal", "not_equal", "minimum", "maximum")


def margins(loop: Op) -> tuple[int, int] | None:
    """How many at each end, if the trips may run in any order."""
    (body,), limit = loop.regions, as_size(loop.operands[0])
    counter, head, tail = body.params[0], 0, 0
    for gap in _gaps(loop):
        if abs(step := gap.coefficient(counter)) == 1:
            turn = counter.size - gap * step  # The trip at which the gap is 0.
            if -_WIDEST <= turn.low <= turn.high < _WIDEST:
                head = max(head, turn.high + 1)
            elif -_WIDEST <= (limit - turn).low <= (limit - turn).high <= _WIDEST:
                tail = max(tail, (limit - turn).high)
    is_worth_it = 0 < _LEAST_RATIO * (head + tail) <= limit.high
    return (head, tail) if is_worth_it and usages(loop) else None


def _gaps(loop: Op) -> Iterator[Size]:
    """The sizes whose signs decide something in it."""
    for op in loop.regions[0].walk():
        name, sizes = op.primitive.name, [x for x in op.operands if isinstance(x, Size)]
        if len(sizes) == 2 and name in _TESTS:
            yield sizes[0] - sizes[1]
        elif len(sizes) == 2 and name == "remainder":
            yield from (sizes[0], sizes[0] - sizes[1])
        elif op.primitive is ops.LOOP and as_size(op.operands[0]).high > 2 * _WIDEST:
            return
