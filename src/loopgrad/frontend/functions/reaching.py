"""Finds the part of the heap that a call can read or change, and the form of that."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterator
from typing import Any

from ...ir import Atom, static_count
from ..containers.columns import Numbers
from ..state import Trace
from ..state.context import Heap
from ..state.places import Variable
from ..syntax.source import Definition
from ..values import (
    Array,
    Cell,
    Closure,
    Container,
    External,
    Frame,
    Iterator_,
    Scalar,
    Staged,
    Value,
    is_plain_number,
    kind_of,
)

# Arrays of no more elements than this may be kept in registers, if their shape is fixed.
_FEW_ELEMENTS = 64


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
    return isinstance(x, Cell | Container | Variable)


def _walk(cx: Trace, found: list[Any]) -> list[Any]:
    seen = set()
    for x in found:
        if isinstance(x, Closure):
            found += (x.defaults, *_outer_variables(x.definition, x.frame))
        elif not _is_place(x):
            found += _parts(x)
        elif x not in seen:
            seen.add(x)
            found.append(cx.load(x))
    return found


def _form(x: Any) -> object:
    if is_plain_number(x):
        return kind_of(x)
    if isinstance(x, Array):
        count = static_count(x.shape)
        return x.dtype, x.shape if count and count <= _FEW_ELEMENTS else len(x.shape)
    if isinstance(x, Atom):
        return x.type.dtype
    if isinstance(x, tuple | dict):
        return type(x), tuple(x) if isinstance(x, dict) else tuple.__len__(x)
    if isinstance(x, Container | Closure):
        return x.kind if isinstance(x, Container) else x.definition
    return x if isinstance(x, str | External) else type(x)


def _parts(x: Any) -> list[Any]:
    if isinstance(x, Array):
        return [x.cell]
    if isinstance(x, Numbers):
        return [x.sample]
    if isinstance(x, tuple | list | dict):
        return list(x.values() if isinstance(x, dict) else tuple(x))
    if isinstance(x, Atom | Scalar | Iterator_ | type):
        return []
    if dataclasses.is_dataclass(x):  # A field that is not compared holds a real object.
        return [getattr(x, field.name) for field in dataclasses.fields(x) if field.compare]
    return list(vars(x).values()) if isinstance(x, Staged) else []


def _outer_variables(definition: Definition, frame: Frame | None) -> Iterator[Variable]:
    while frame:
        yield from (
            Variable(frame, x) for x in sorted(definition.outer_names & frame.definition.locals)
        )
        frame = frame.parent
