"""What a function starts from and what it leaves, in a form that fits all of its calls.

Its entry is the join of the heaps at its calls, and its exit that of the heaps at its ends. The
slots of these are its parameters and its results. An array or a container that differs from call
to call is a copy inside the function, so changes to it are copied back.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from ... import ops
from ...ir import Atom, Block, Scope, Var
from .. import containers
from ..arrays import arenas, memory
from ..arrays.placement import Placed
from ..control.joins import OUTCOME, Fork, Join, Side
from ..state import Raised, Trace, setting
from ..state.context import Heap
from ..state.places import Attribute, Pooled, Variable
from ..state.trace import NEXT_IDENTITY
from ..values import Absent, Array, Cell, Container, Frame, Overlap, Reference, Value

Arguments = dict[str, Value]


class Call(NamedTuple):
    operands: list[Atom]
    results: list[Var]
    # Brings the heap up to date once the results are defined, and gives the function's value.
    resume: Callable[[], Value]


class Summary:
    def __init__(
        self,
        cx: Trace,
        frame: Frame,
        fork: Fork,
        guess: Heap,
        given: Arguments,
        is_first: bool = True,
    ) -> None:
        """`fork` has what the function can reach, and `guess` what that may be at other calls.

        Unless this call `is_first` after the fork, its arguments may have been made since.
        """
        # The arguments are its variables, which leaves those of a running call alone.
        self.cx, self.holder, self.fork, self.names = cx, replace(frame), fork, list(given)
        fork.frames, fork.packs = (*fork.frames, self.holder), True
        heap = guess | self._bound(given)
        sides = [Side(dict(heap), Scope(cx.b.scope)) for _ in range(2 if is_first else 1)]
        self.entry = Join(cx, fork, sides)
        self.exit: Join | None = None
        # What the function changes: places, and the positions of copies among the entry's.
        self.changed: set[Any] = set()
        # Whether any of that has had to change. Its owner clears this.
        self.has_widened = False

    def _bound(self, arguments: Arguments) -> Heap:
        return {Variable(self.holder, name): value for name, value in arguments.items()}

    def _join(self, form: Heap, heap: Heap, scope: Scope) -> Join:
        sides = [Side(dict(form), Scope(self.cx.b.scope)), Side(heap, scope)]
        return Join(self.cx, self.fork, sides)

    def trace(self, run: Callable[[Arguments], Value], scope: Scope) -> Block:
        """The function's body. It is right unless the summary `has_widened` meanwhile."""
        cx, entry = self.cx, self.entry
        heap = dict(entry.heap)
        arguments = {name: heap.pop(Variable(self.holder, name)) for name in self.names}
        with (
            cx.at(scope, heap),
            setting(cx.b, location=cx.b.location),
            setting(cx.enclosing.calls, earlier={}),
        ):
            try:
                value = run(arguments)
            except Raised:
                slots = self.exit.slots.variables if self.exit else []
                return scope.finish(ops.blanks(cx.b, slots), entry.slots.variables)
            cx.write_backs.keep_alive()
            results = self._leave(entry, value) if len(entry.made) == len(self.entry.made) else []
        return scope.finish(results, entry.slots.variables)

    def _leave(self, entry: Join, value: Value) -> list[Atom]:
        cx = self.cx
        memory.resolve_all(cx)
        self._place_as_the_body_did(entry)
        changed: set[Any] = {i for i, x in enumerate(entry.made) if self._is_changed(entry, x)}
        for place, held in cx.heap.items():
            if self._is_outer(place) and held is not cx.load(place, entry.heap):
                changed.add(place)
        # A caller keeps its own values for the rest, so they need not be results.
        for place in entry.heap.keys() - changed - self.changed - {NEXT_IDENTITY}:
            if self._is_outer(place) and not isinstance(place, Cell | Container):
                before = cx.load(place, self.fork.heap)
                # An empty column would say that the rows lack the attribute.
                if not (isinstance(place, Attribute) and before == ()):
                    cx.heap[place] = before
        cx.heap[OUTCOME] = (
            value,
            tuple(
                x if i in changed | self.changed else _without_contents(cx, x)
                for i, x in enumerate(entry.made)
            ),
        )
        unjoined = dict(cx.heap)
        if self.exit is None:
            join = Join(cx, self.fork, [Side(cx.heap, cx.b.scope)])
        else:
            join = self._join(self.exit.heap, cx.heap, cx.b.scope)
        # The join itself may have moved an object to a row or a pool.
        changed |= {x for x in cx.heap if cx.heap[x] is not unjoined.get(x) and self._is_outer(x)}
        if self.exit is None or join.outline != self.exit.outline or changed - self.changed:
            self.exit, self.changed, self.has_widened = join, self.changed | changed, True
        return [sources[-1] for sources in join.slots.sources]

    def _place_as_the_body_did(self, entry: Join) -> None:
        """A copy cannot be copied back from an arena, so each caller must place the original."""
        cx = self.cx
        for copy, latest in zip(entry.made, self.entry.made, strict=True):
            if isinstance(latest, Array) and _has_moved(cx, entry, copy):
                with cx.at(Scope(cx.b.scope), self.entry.heap):
                    arenas.move(cx, latest.cell)
                self.has_widened = True

    def _is_outer(self, place: Any) -> bool:
        if isinstance(place, Variable) and place.frame in self.fork.frames:
            return place.frame is not self.holder
        return place == NEXT_IDENTITY or place in self.fork.heap or place in self.cx.inputs.initial

    def _is_changed(self, entry: Join, copy: Value) -> bool:
        if isinstance(copy, Array):
            return self._is_written(entry, copy.cell)
        return self.cx.load(copy) is not entry.heap[copy]

    def _is_written(self, entry: Join, cell: Cell) -> bool:
        """Also through what the body has chosen. Callers see to the aliases that they know of."""
        known = entry.heap, self.cx.inputs.initial
        chosen = (x for x in cell.aliases if not any(x in heap for heap in known))
        return any(x in self.cx.log.written_at for x in (cell, *chosen))

    def call(self, arguments: Arguments) -> Call:
        """Widens the summary if this call does not fit it."""
        cx = self.cx
        memory.resolve_all(cx)
        cx.heap.update(bound := self._bound(arguments))
        entry = self._join(self.entry.heap, cx.heap, cx.b.scope)
        for place in bound:
            del cx.heap[place]
        if entry.outline != self.entry.outline:
            if len(entry.made) != len(self.entry.made):
                self.exit, self.changed = None, set()
            self.entry, self.has_widened = entry, True
        if self.exit is None:
            return Call(entry.slots.side(1), [], _never)
        exit = self._join(self.exit.heap, dict(self.exit.heap), Scope(cx.b.scope))
        if exit.outline != self.exit.outline:
            self.exit, self.has_widened = self._join(exit.heap, dict(exit.heap), Scope()), True
        originals = [sides[1] for sides in entry.made.values()]
        return Call(
            entry.slots.side(1), exit.slots.variables, lambda: self._resume(exit, originals)
        )

    def _resume(self, exit: Join, originals: list[Any]) -> Value:
        cx, new = self.cx, {x.cell if isinstance(x, Array) else x for x in exit.made}
        value, copies = cx.usable(exit.heap[OUTCOME])
        after = {x: held for x, held in exit.heap.items() if x in self.changed or x in new}
        for place in after:
            if isinstance(place, Cell) and self._is_written(self.entry, place):
                memory.tell_aliases(cx, place)
            elif isinstance(place, Container) and place not in new:
                containers.tell_aliases(cx, place)
        cx.heap.update(after)
        for position, (copy, original) in enumerate(zip(copies, originals, strict=True)):
            if position in self.changed:
                _copy_back(cx, copy, original)
        for copy, original in zip(copies, originals, strict=True):
            _link(cx, copy, original, new)
        return value


def _without_contents(cx: Trace, copy: Value) -> Value:
    """It still tells what may share its memory, and need not be kept while inner calls run."""
    if not isinstance(copy, Array) or isinstance(cx.load(copy.cell), Placed):
        return copy
    cell = replace(copy.cell, aliases=copy.cell.aliases | {copy.cell: Overlap.WHOLE})
    return Array(cx.put(cell, memory.overwritten(cx.b, "array")))


def _has_moved(cx: Trace, entry: Join, copy: Value) -> bool:
    if not isinstance(copy, Array) or isinstance(entry.heap[copy.cell], Placed):
        return False
    return isinstance(cx.load(copy.cell), Placed)


def _never() -> Value:
    raise Raised


def _copy_back(cx: Trace, copy: Any, original: Value) -> None:
    if isinstance(original, Array):
        # A write to one that is read-only has failed inside.
        if original.cell.is_writeable is not False and all(x.is_writeable for x in original.view):
            memory.write(cx, original, ops.relabel(cx.b, memory.read(cx, copy), original.shape))
    elif isinstance(original, Container) and isinstance(cx.load(copy), Pooled | Reference):
        cx.heap[original] = cx.load(copy)
    elif isinstance(original, Container):
        containers.store(cx, original, cx.load(copy))


def _link(cx: Trace, copy: Any, original: Value, new: set[Any]) -> None:
    """What the function leaves may be, or overlap, what it was given."""
    if isinstance(original, Array) and not isinstance(cx.load(copy.cell), Placed):
        own = Overlap.PART if original.view else Overlap.WHOLE
        ours = original.cell.aliases | {original.cell: Overlap.WHOLE}
        for left, first in (copy.cell.aliases | {copy.cell: Overlap.WHOLE}).items():
            for given, second in ours.items():
                if left in new and given not in new and cx.load(given) is not Absent.UNBOUND:
                    memory.link(left, given, min(first, own, second))
    elif isinstance(original, Container):
        original.is_frozen |= copy.is_frozen
        for theirs in new.intersection((copy, *copy.aliases)):
            for other in {original, *original.aliases} - new:
                theirs.aliases[other] = other.aliases[theirs] = None
