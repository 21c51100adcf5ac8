"""Runs code up to its end or to a check that a `try` catches, and joins those paths."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import ops
from ...ir import FLOAT, Block, Builder, Failure, Op, Scope
from ...transforms.unwinding import emit_unwound
from .. import host
from ..host.handles import kept
from ..state import Raised, Trace, setting
from ..state.context import Exceptions
from ..values import Absent, Opaque, Value
from .joins import OUTCOME, Fork, Join, Side


class Outcome(NamedTuple):
    # IRRELEVANT if the code never gets to its end.
    value: Value
    # The classes of exception that it may raise. `number` says which it did, or is -1.
    kinds: Exceptions = ()
    number: Value = -1
    error: Value = Absent.IRRELEVANT


def attempt(cx: Trace, body: Callable[[], Value], own: Exceptions) -> Outcome:
    """The checks that an outer `try` catches end here too, to be raised again afterwards."""
    b, start = cx.b, Fork(cx.heap, cx.frames)
    value: Value = Absent.IRRELEVANT
    location, cx.heap, start.packs = b.location, dict(cx.heap), True
    is_caught = partial(Failure.is_caught_by, kinds=own + cx.handlers.caught)
    with (
        setting(cx.handlers, caught=own + cx.handlers.caught),
        b.inside() as scope,
        suppress(Raised),
    ):
        value = body()
    ends = value is not Absent.IRRELEVANT
    checks = [op for op in scope.finish(()).walk() if op.primitive is ops.CHECK]
    if not any(is_caught(op.param) for op in checks):
        b.scope.absorb(scope)
        if not ends:
            raise Raised
        return Outcome(value)
    caught = [op for op in checks if op in cx.handlers.heaps_at]
    kinds = tuple(dict.fromkeys(op.param.kind for op in caught))
    sides = [_side_of(cx, op, kinds) for op in caught]
    if ends or not caught:
        cx.heap[OUTCOME] = value, -1, Absent.IRRELEVANT
        sides.append(Side(cx.heap, scope))
    b.location = location
    join = Join(cx, start, sides)
    blocks = [side.scope.finish(join.slots.side(i)) for i, side in enumerate(sides)]
    whole = blocks[-1] if len(sides) > len(caught) else _never_ending(b, scope, join)
    emit_unwound(b, whole, dict(zip(caught, blocks, strict=False)), join.slots.variables, is_caught)
    cx.heap, b.location = join.heap, location
    if not (ends or kinds):
        raise Raised
    value, number, error = cx.usable(cx.heap.pop(OUTCOME))
    return Outcome(value, kinds, number, error)


def _never_ending(b: Builder, scope: Scope, join: Join) -> Block:
    with b.inside(scope):
        return scope.finish(ops.blanks(b, join.slots.variables))


def _side_of(cx: Trace, check: Op, kinds: Exceptions) -> Side:
    """Where the program is if this check fails."""
    heap, failure = dict(cx.handlers.heaps_at[check]), check.param

    def make(values: Sequence[np.generic]) -> list[np.float64]:
        return [kept(failure.exception([x.item() for x in values], None))]

    # It has no parent, whose later values would look as if they were at hand.
    with cx.b.inside(Scope()) as scope:
        (handle,) = ops.call_host(
            cx.b, ops.ROUTINE, "an exception", make, check.operands[1:], [(FLOAT, ())]
        )
    heap[OUTCOME] = Absent.IRRELEVANT, kinds.index(failure.kind), Opaque(handle, host.SOME_ERROR)
    return Side(heap, scope)
