"""Traces a loop once for all of its trips, by finding what it carries from one to the next."""

from __future__ import annotations

from collections.abc import Callable, Iterable, ValuesView
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from numbers import Number
from typing import Any

from ... import ops
from ...ir import FALSE, TRUE, ZERO, Atom, Builder, Op, Scope, Size, Type, Var, as_size
from ..arrays import memory
from ..arrays.conversion import dtype_of
from ..arrays.promotion import promoted
from ..containers.columns import Column
from ..containers.contents import SHORT
from ..state import Raised, Retrace, Trace
from ..state.context import Heap
from ..state.places import Field, Variable
from ..state.trace import NEXT_IDENTITY
from ..values import Array, Container, Scalar, is_number
from .branches import branch, truth_of
from .joins.atoms import Fork, Side
from .joins.heaps import Join

# One that is unrolled to grow a list may have no more operations in all than this.
_MOST_OPERATIONS = 4000
_PASSES = 12


@dataclass
class Loop:
    # Identifies the loop in the source.
    site: Any
    limit: Size
    # Traces the trip with this number, and returns whether another may follow.
    trip: Callable[[Size], Atom]
    name: str = ""
    can_unroll: bool = False
    # Whether it is known to grow a list, which is then packed however short the loop is.
    collects: bool = False


class _ChangesType(Exception):
    pass


def run_loop(cx: Trace, loop: Loop, go: Atom = TRUE) -> None:
    """Trace trips for as long as `go`, and then each trip, says so."""
    b = cx.b
    enters = ops.apply(b, "bitwise_and", go, ops.apply(b, "less", ZERO, loop.limit))
    if truth_of(cx.b, enters) is False:
        return
    cx.write_backs.renew()
    entry, location = cx.heap, b.location
    if loop.site not in cx.strategy.decided:
        with suppress(_ChangesType):
            _roll(cx, loop, go, 0)
            return
    cx.heap, b.location = entry, location

    def peeled() -> None:
        again = loop.trip(ZERO)
        b.location = location
        if again != FALSE:
            _roll(cx, loop, again, 1)

    branch(cx, enters, peeled, lambda: None, fills=cx.evaluate(enters) is None)


def _roll(cx: Trace, loop: Loop, go: Atom, first: int) -> None:
    memory.resolve_all(cx)  # Else every trip would keep up an alias that nothing names any more.
    b, location, start = cx.b, cx.b.location, Fork(cx.heap, cx.frames)
    start.causes, start.is_loop = frozenset([loop.site]), True
    is_short = loop.can_unroll and (
        cx.strategy.avoids_packing
        or (cx.evaluate(loop.limit) <= SHORT and not cx.inputs.changes(loop.limit))
    )
    start.packs = loop.collects or not is_short
    limit = loop.limit if loop.limit == ops.UNBOUNDED else loop.limit - first

    def join_with(side: Side) -> Join:
        b.location = location
        return Join(cx, start, [Side(dict(start.heap), b.scope), side])

    with b.inside() as scratch:
        guess = Side(_guess(cx, start, cx.loops.changes.get(loop.site, ())), scratch)
    # What was guessed to change, and no pass has changed. The last pass alone would not tell,
    # since a write leaves alone what an earlier pass found to be a Conflict.
    idle = [place for place, held in guess.heap.items() if held is not start.heap.get(place)]
    header = join_with(guess)
    passes, fewest = 0, 0
    while passes < _PASSES:
        # Along a delay line each pass finds that one more thing changes, which cannot go on.
        steady = _constants_in(header.heap.values())
        steady += sum(header.heap.get(place) is held for place, held in start.heap.items())
        passes, fewest = passes + (steady >= fewest), steady if not passes else min(steady, fewest)
        counter = ops.counter(limit, loop.name)
        cx.heap = dict(header.heap)
        cx.loops.unrollable[counter] = [loop.site] if loop.can_unroll else cx.deciding_loops(limit)
        with b.inside() as scope:
            b.learn(limit - 1)
            try:
                cx.write_backs.renew()
                again = loop.trip(counter.size + first)
                cx.write_backs.keep_alive()
            except Raised:
                cx.heap, again = dict(header.heap), FALSE
            finally:
                cx.loops.unrollable.pop(counter, None)
        last = cx.heap
        join = join_with(Side(last, scope))
        idle = [place for place in idle if last.get(place) is header.heap[place]]
        if join.outline == header.outline:
            break
        changed = [place for place in join.conflicts if place not in header.conflicts]
        most = _MOST_OPERATIONS * (10 if cx.strategy.avoids_packing else 1)
        is_cheap = loop.can_unroll and _count(scope) * cx.evaluate(loop.limit) <= most
        is_cheap &= cx.strategy.avoids_packing or loop.site not in cx.strategy.rolled
        if is_cheap and any(isinstance(p, Container) or first for p in changed):
            cx.strategy.unrolled.add(loop.site)
            raise Retrace(loop.site)
        if not start.packs and any(isinstance(place, Container) for place in changed):
            start.packs = True
            header = join_with(guess)
            continue
        if not first and any(isinstance(place, Variable | Container | Field) for place in changed):
            raise _ChangesType
        header = join
    else:
        cx.refuse(
            "The types of the variables in this loop keep changing from trip to trip.",
            "Give each variable its final type before the loop.",
        )
    for place in idle:
        join.heap[place] = cx.load(place, start.heap)
    cx.loops.changes[loop.site] = _changes(cx, start, join.heap)
    body = scope.finish((again, *join.slots.side(1)), (counter, *header.slots.variables))
    ops.loop(b, limit, go, join.slots.side(0), body, join.slots.variables)
    cx.heap = join.heap
    _count_items(b, cx.heap, b.scope.ops[-1])


def _constants_in(values: Iterable[Any]) -> int:
    held = (x.values() if isinstance(x, dict) else x for x in values)
    return sum(
        _constants_in(x)
        if isinstance(x, tuple | ValuesView)
        else x is None or isinstance(x, str | Number)
        for x in held
    )


def _count_items(b: Builder, heap: Heap, loop: Op) -> None:
    """A list that grows by as much on every trip has a length that is known beforehand."""
    if not ops.is_counted(loop):
        return
    growth = {
        carry.result.size: (carry.initial, step.offset)
        for carry in ops.carries(loop)
        if isinstance(carry.next, Size) and not (step := carry.next - carry.param.size).terms
    }
    for place, held in list(heap.items()):
        if isinstance(held, Column) and held.length in growth:
            initial, each = growth[held.length]
            length = as_size(initial) + ops.size(b, "maximum", loop.operands[0], 0) * each
            heap[place] = held.with_vectors(partial(ops.relabel, b, shape=(length,)))


def _count(scope: Scope) -> int:
    return sum(1 for _ in scope.finish(()).walk())


# Without a guess, each loop needs a pass to find what it carries and another to confirm it, which
# doubles the work at each level of nesting. A wrong guess costs only a pass or an idle carry.


def _changes(cx: Trace, start: Fork, after: Heap) -> list[tuple[int, str, bool]]:
    """The variables whose numbers changed (False), and those whose arrays were written to (True).

    Each is given by its frame's depth and its name.
    """
    found = []
    for place, value in start.heap.items():
        if isinstance(place, Variable) and place.frame in cx.frames:
            name = (cx.frames.index(place.frame), place.name)
            if is_number(value) and isinstance(after[place], Scalar) and after[place] != value:
                found.append((*name, False))
            elif isinstance(value, Array) and cx.load(value.cell, after) is not cx.load(
                value.cell, start.heap
            ):
                found.append((*name, True))
    return found


def _guess(cx: Trace, start: Fork, changes: Any) -> Heap:
    heap = dict(start.heap)
    if changes:
        heap[NEXT_IDENTITY] = Var(ZERO.type).size
    for depth, name, is_written in changes:
        place = Variable(cx.frames[min(depth, len(cx.frames) - 1)], name)
        value = heap.get(place)
        if is_written and isinstance(value, Array) and isinstance(cx.load(value.cell, heap), Var):
            heap[value.cell] = Var(Type(value.dtype, value.cell.shape))
        elif not is_written and is_number(value):
            heap[place] = promoted(Var(Type(dtype_of(cx, value))).atom, [value])
    return heap
