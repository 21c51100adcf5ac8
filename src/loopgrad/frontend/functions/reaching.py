"""Finds the part of the heap that a call can read or change, and the form of that."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

from ...ir import Atom
from ...passes import is_long
from ..containers.columns import Numbers
from ..state import Trace
from ..state.context import Heap
from ..state.places import FunctionAttribute, Variable, attribute_places
from ..syntax.source import Definition
from ..values import (
    Array,
    Cell,
    Closure,
    Container,
    External,
    Frame,
    Iterator_,
    Value,
    is_plain_number,
    kind_of,
    parts_of,
)


def reached_from(cx: Trace, frame: Frame, arguments: Value) -> Heap:
    """With all that the caller gave and that has changed, since a global may name any of it."""
    given = [place for place in cx.heap if place in cx.inputs.initial]
    found = _walk(
        cx, [arguments, *_outer_variables(frame.definition, frame.parent), *map(cx.load, given)]
    )
    if any(isinstance(x, Iterator_) for x in found):
        cx.refuse("What an iterator reads cannot be told.")
    return {place: cx.load(place) for place in (*given, *filter(_is_place, found))}


def form_of(cx: Trace, frame: Frame, arguments: Value) -> Hashable:
    """Equal for calls whose values can be joined without a change to any type."""

    def form(*roots: Any) -> tuple:
        return tuple(map(_form, _walk(cx, list(roots))))

    changed = (
        (place, now)
        for place, old in cx.inputs.initial.items()
        if place in cx.heap and (now := form(cx.heap[place])) != form(old)
    )
    return form(arguments, *_outer_variables(frame.definition, frame.parent)), *changed


def _is_place(x: Any) -> bool:
    return isinstance(x, Cell | Container | Variable | FunctionAttribute)


def _walk(cx: Trace, found: list[Any]) -> list[Any]:
    seen = set()
    for x in found:
        found += attribute_places(x)
        if isinstance(x, Closure):
            found += (x.defaults, *_outer_variables(x.definition, x.frame))
        elif not _is_place(x):
            found += [x.sample] if isinstance(x, Numbers) else parts_of(x)
        elif x not in seen:
            seen.add(x)
            found.append(cx.load(x))
    return found


def _form(x: Any) -> object:
    if is_plain_number(x):
        return kind_of(x)
    if isinstance(x, Array):
        # A short array may be kept in registers, if its shape stays fixed.
        return x.dtype, len(x.shape) if is_long(x.shape) else x.shape
    if isinstance(x, Atom):
        return x.type.dtype
    if isinstance(x, tuple | dict):
        return type(x), tuple(x) if isinstance(x, dict) else tuple.__len__(x)
    if isinstance(x, Container | Closure):
        return x.kind if isinstance(x, Container) else x.definition
    return x if isinstance(x, str | External) else type(x)


def _outer_variables(definition: Definition, frame: Frame | None) -> Iterator[Variable]:
    while frame:
        yield from (
            Variable(frame, x) for x in sorted(definition.outer_names & frame.definition.locals)
        )
        frame = frame.parent
