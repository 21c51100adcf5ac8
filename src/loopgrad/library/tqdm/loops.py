"""`for` and `with`, each of which closes its bar."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ... import ops
from ...frontend import containers
from ...frontend.arrays.conversion import as_index
from ...frontend.containers.contents import set_field
from ...frontend.objects import iteration
from ...frontend.registry import helper, intrinsic
from ...frontend.state import Trace
from ...frontend.values import Generate, Instance, Items, Value, scalar
from ...ir import Atom
from .counting import (
    BASE,
    NEW_TIMER,
    Bar,
    Block,
    flush,
    get_field,
    set_fields,
    state_of,
    sum_of_counts,
    tick,
)
from .methods import at_once


@intrinsic((Bar, "__with__"), (BASE, "__with__"))
def with_bar(cx: Trace, bar: Value) -> Value:
    return _closing(cx, state_of(cx, bar), lambda body: scalar(body(bar)))


def _closing(cx: Trace, state: Instance, run: Generate) -> Value:
    def generate(body: Callable[[Value], Atom]) -> Value:
        outer = containers.fields(cx, state)["block"]
        set_field(cx, state, "block", Block(cx.handlers.caught))
        is_stopped = run(body)
        set_field(cx, state, "block", outer)
        at_once(cx, "close", state)
        return is_stopped

    return iteration.new_iterator(cx, generate)


@intrinsic((Bar, "__iter__"))
def iterate(cx: Trace, bar: Instance) -> Value:
    state = state_of(cx, bar)
    source = iteration.source_of(cx, containers.fields(cx, bar)["iterable"])
    if containers.fields(cx, state)["is_off"]:
        return iteration.new_iterator(cx, source)
    known = isinstance(source, Items) and not source.length.terms
    if (
        isinstance(source, Items)
        and source.can_roll
        and not (known and source.length.offset <= containers.SHORT)
    ):
        items = cx.call(
            _in_chunks, state, scalar(source.length, True), helper(partial(_item, source), "item")
        )
    else:
        items = cx.call(_one_by_one, state, iteration.new_iterator(cx, source))

    return _closing(cx, state, iteration.source_of(cx, items))  # type: ignore[arg-type]


def _one_by_one(state: Any, items: Any) -> Iterator[Any]:
    for item in items:
        yield item
        tick(state, 1, "update timer")


def _in_chunks(state: Any, length: Any, item: Any) -> Iterator[Any]:
    first, start, timer = sum_of_counts(state), 0, NEW_TIMER
    while start < length:
        for offset in range(size := _chunk(start, timer[1], length)):
            set_fields(
                state, pending=first + start + offset - get_field(state, "handed"), is_behind=True
            )
            yield item(start + offset)
        start += size
        set_fields(state, pending=first + start - get_field(state, "handed"))
        timer = flush(state, timer)


@helper
def _chunk(cx: Trace, start: Value, step: Value, length: Value) -> Value:
    """Its size, with what is known of it, so that the loop's indices need no more checks."""
    b, first = cx.b, as_index(cx, start)
    rest = as_index(cx, length) - first
    size = ops.size(b, "maximum", ops.size(b, "minimum", as_index(cx, step), rest), 1)
    for fact in (first, rest - size):
        b.learn(fact)
    return scalar(size, True)


def _item(items: Items, cx: Trace, position: Value) -> Value:
    return items.at(as_index(cx, position))
