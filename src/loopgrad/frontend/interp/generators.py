"""Generators. One is not suspended: its body is inlined, and runs the body of the loop over it at
each `yield`, so its own loops stay rolled.

A recursion that only passes its items on, as `yield from` does, has that one loop's body in it. Any
other is run to its end first, into a list, if nothing could tell.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from ... import ops
from ...ir import TRUE, Atom, Block
from .. import containers
from ..functions.reaching import reached_from
from ..functions.summaries import Arguments
from ..objects import iteration
from ..outputs.results import changed_places
from ..state import Trace, setting
from ..state.context import Exceptions
from ..state.places import Pool
from ..values import Items, Value
from .flow import Flow


@dataclass
class Consumer:
    """Runs a trip of the loop over a generator, and returns whether that loop goes on."""

    cx: Trace
    trip: Callable[[Value], Atom]
    outside_generator: Exceptions | None
    # Whether what the trip raises is raised at the `yield`. See Note [Context managers].
    throws: bool = False

    def __call__(self, item: Value) -> Atom:
        with setting(self.cx.handlers, outside_generator=self.outside_generator):
            return self.trip(item)


@dataclass(eq=False)
class Generator:
    flow: Flow
    arguments: Arguments
    body: Callable[[Arguments], Value]
    # Makes the call, given what traces its body and the consumer.
    run: Callable[..., Value]

    def __call__(self, trip: Callable[[Value], Atom]) -> Value:
        """Returns whether the loop over it has stopped it."""
        cx, flow = self.flow.cx, self.flow
        if flow.frame.definition in cx.strategy.eager:
            return self._all_at_once(trip)
        outer = cx.handlers.outside_generator
        flow.consume = trip if isinstance(trip, Consumer) else Consumer(cx, trip, outer)
        return self._called(self.body, flow.consume)

    def _called(self, body: Callable[[Arguments], Value], consumer: object) -> Value:
        handlers, flow = self.flow.cx.handlers, self.flow
        flow.caught_outside = handlers.caught
        is_plain = flow.eval.is_users and not getattr(consumer, "throws", False)
        own = handlers.caught if is_plain else handlers.outside_generator
        with setting(handlers, outside_generator=own):
            return self.run(body, consumer)

    def _collected(self, arguments: Arguments) -> Value:
        cx = self.flow.cx
        items = containers.new_list(cx, ())

        def keep(item: Value) -> Atom:
            cx.call(cx.attribute(items, "append"), item)
            return TRUE

        self.flow.consume = keep
        self.body(arguments)
        return items

    def _all_at_once(self, trip: Callable[[Value], Atom]) -> Value:
        cx, frame = self.flow.cx, self.flow.frame
        before, start = dict(cx.heap), len(cx.b.scope.ops)
        items = self._called(self._collected, None)
        changed = changed_places(cx.inputs, cx.heap, before)
        has_effects = not ops.is_repeatable(Block((), cx.b.scope.ops[start:], ()))
        if has_effects or cx.handlers.caught or not all(isinstance(x, Pool) for x in changed):
            _refuse(cx, "has an effect, or is inside a `try`")
        read, before = reached_from(cx, frame, tuple(self.arguments.values())), dict(cx.heap)

        def whole_trip(item: Value) -> Atom:
            if trip(item) != TRUE:
                _refuse(cx, "may be left before its end")
            return TRUE

        source = iteration.source_of(cx, cx.call(_each, items))
        assert not isinstance(source, Items)
        source(whole_trip)
        changed = changed_places(cx.inputs, cx.heap, before)
        if any(x in read or x in cx.inputs.initial for x in changed if not isinstance(x, Pool)):
            _refuse(cx, "may read what the loop over it changes")
        return False


def _each(items: Any) -> Any:
    yield from items


def _refuse(cx: Trace, why: str) -> NoReturn:
    cx.refuse(
        f"A recursive generator that works on its own items {why}.",
        "Have it return a list, or pass its items on with `yield from`.",
    )
