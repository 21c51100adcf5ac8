"""`checkpoint`: a call that reverse mode runs again, in place of saving its values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ... import ops
from ...dispatch import Function, Transparent
from ...frontend import Transformation
from ...frontend.control.joins.atoms import OUTCOME, Fork, Side
from ...frontend.control.joins.heaps import Join
from ...frontend.state import Raised, Trace
from ...frontend.values import Value
from ..options import function


@dataclass(frozen=True)
class Checkpoint(Transformation):
    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        if not cx.enclosing.derivative_depth:
            return cx.call(parts[0], *args, **kwargs)
        start, cx.heap = Fork(cx.heap, cx.frames), dict(cx.heap)
        try:
            with cx.b.inside() as scope:
                value = cx.call(parts[0], *args, **kwargs)
        except Raised:
            cx.b.scope.absorb(scope)
            raise
        if not ops.is_repeatable(scope.finish(())):
            cx.b.scope.absorb(scope)
            return value
        cx.heap[OUTCOME] = value
        join = Join(cx, start, [Side(cx.heap, scope)])
        cx.b.append(
            ops.CHECKPOINT, (), join.slots.variables, 0, (scope.finish(join.slots.side(0)),)
        )
        cx.heap = join.heap
        return cx.heap.pop(OUTCOME)


def checkpoint(f: Callable[..., Any]) -> Function:
    """`f`, except that reverse mode keeps only its inputs, and runs it again going backward."""
    return Transparent(Checkpoint(), (function(f),))
