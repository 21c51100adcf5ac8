"""Runs code up to its end or to a check that a `try` catches, and joins those paths.

Note [Exceptions]
An exception is only its class and its arguments until a check fails, and Python then makes it. So
a handler gets an Opaque. If the code turns out to use an exception's attributes, it is traced again
with exceptions made as other objects are, and a handler gets the very Instance that was raised.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...ir import FLOAT, Atom, Block, Builder, Failure, Op, Scope
from ...transforms.unwinding import emit_unwound
from .. import host
from ..arrays.conversion import as_atom
from ..host import journal
from ..host.handles import kept
from ..state import Raised, Trace, setting
from ..state.context import Exceptions
from ..values import Absent, Instance, Opaque, Value
from .joins import OUTCOME, Fork, Join, Side

# The heap's entry, at a check, for the Instance that it raises.
RAISED = "raised"
# A class of exception, and whether this one is an Instance.
_Case = tuple[type[BaseException], bool]


class Caught(NamedTuple):
    error: Opaque | Instance
    # The classes that it may have, by the values of `number`.
    kinds: dict[int, type[BaseException]]
    number: Atom


def attempt(
    cx: Trace, body: Callable[[], Value], own: Exceptions, keeps_instances: bool = True
) -> tuple[Value, list[Caught]]:
    """Its value, or IRRELEVANT if it never ends, and what it may raise.

    Those have one `number`, which is -1 if it has raised nothing. The checks that an outer `try`
    catches end here too, to be raised again afterwards.
    """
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
        return value, []
    caught = [op for op in checks if op in cx.handlers.heaps_at]
    for op in () if keeps_instances else caught:
        cx.handlers.heaps_at[op].pop(RAISED, None)
    cases = list(dict.fromkeys(_case_of(cx, op) for op in caught))
    sides = [_side_of(cx, op, cases) for op in caught]
    if ends or not caught:
        cx.heap[OUTCOME] = value, -1, *[Absent.IRRELEVANT] * (1 + len(cases))
        sides.append(Side(cx.heap, scope))
    b.location = location
    join = Join(cx, start, sides)
    blocks = [side.scope.finish(join.slots.side(i)) for i, side in enumerate(sides)]
    whole = blocks[-1] if len(sides) > len(caught) else _never_ending(b, scope, join)
    emit_unwound(b, whole, dict(zip(caught, blocks, strict=False)), join.slots.variables, is_caught)
    cx.heap, b.location = join.heap, location
    if not (ends or cases):
        raise Raised
    value, number, hosted, *instances = cx.usable(cx.heap.pop(OUTCOME))
    which = as_atom(cx, number)
    found = [Caught(instances[i], {i: kind}, which) for i, (kind, made) in enumerate(cases) if made]
    kinds = {i: kind for i, (kind, made) in enumerate(cases) if not made}
    return value, [*found, Caught(hosted, kinds, which)] if kinds else found


def _never_ending(b: Builder, scope: Scope, join: Join) -> Block:
    with b.inside(scope):
        return scope.finish(ops.blanks(b, join.slots.variables))


def _once(failure: Failure, values: Sequence[np.generic]) -> list[Any]:
    return journal.once("a failure", partial(failure.make_last_calls, values))


def _case_of(cx: Trace, check: Op) -> _Case:
    return check.param.kind, RAISED in cx.handlers.heaps_at[check]


def _side_of(cx: Trace, check: Op, cases: list[_Case]) -> Side:
    """Where the program is if this check fails."""
    heap, failure = dict(cx.handlers.heaps_at[check]), replace(check.param, last_calls=())
    number = cases.index(_case_of(cx, check))
    errors: list[Value] = [Absent.IRRELEVANT] * (1 + len(cases))

    def make(values: Sequence[np.generic]) -> list[np.float64]:
        return [kept(failure.exception([x.item() for x in values], None))]

    # It has no parent, whose later values would look as if they were at hand.
    with cx.b.inside(Scope()) as scope:
        if check.param.last_calls:
            last = partial(_once, check.param)
            ops.call_host(cx.b, ops.HOST, "a failure", last, check.operands[1:], [])
        if RAISED in heap:
            errors[1 + number] = heap.pop(RAISED)
        else:
            (handle,) = ops.call_host(
                cx.b, ops.ROUTINE, "an exception", make, check.operands[1:], [(FLOAT, ())]
            )
            errors[0] = Opaque(handle, host.SOME_ERROR)
    heap[OUTCOME] = Absent.IRRELEVANT, number, *errors
    return Side(heap, scope)
