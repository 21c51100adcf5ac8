"""Decides whether objects that meet are linked, and makes references of them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, NoReturn

from ...ir import INT, Scope
from ..arrays.conversion import stack
from ..containers.columns import (
    Choices,
    Held,
    Links,
    References,
    Unlike,
    class_and_row,
    index_among,
    options_of,
)
from ..inputs.structures import MANY, is_linkable, objects_after
from ..state import Trace
from ..state.context import Heap
from ..state.places import Pooled
from ..values import Choice, Container, External, Instance, Mixed, Reference, Value, kind_of
from . import boxing, given, rows

# How many objects are looked through for another of an object's own class.
_FARTHEST = 200


def is_linked(cx: Trace, x: Any, is_awkward: bool) -> bool:
    """Of a value or a column that is about to meet others. It may start the trace again.

    The meeting `is_awkward` if it may fail without links: in a packed list, or between classes.
    """
    links = cx.strategy.links
    if isinstance(boxing.box_of(cx, rows.followed(cx, x)), Reference | Mixed | Links):
        return True
    if isinstance(x, Choice | Choices):
        return any(is_linked(cx, option, is_awkward) for option in x.options)
    if not isinstance(x, Instance | External) or not is_linkable(kind_of(x)):
        return False
    if kind_of(x) in links.made or (is_awkward and kind_of(x) in links.given):
        return True
    if links.is_allowed and (_leads_to_own_class(cx, x) or (links.is_eager and _has_parts(cx, x))):
        _link(cx, x)
    if isinstance(x, Instance) and x in rows.containers_in(cx, cx.load(x), set()):
        raise Unlike("an object that leads to itself")
    links.has_candidates = True
    return links.is_eager and (is_awkward or kind_of(x) in cx.strategy.decided)


def note_visit(cx: Trace, owner: External) -> None:
    """Code that goes through many of the caller's objects would be compiled once for each."""
    visited = cx.log.visited
    if owner not in visited and cx.strategy.links.is_allowed:
        visited[owner] = is_linkable(kind_of(owner)) and _leads_to_own_class(cx, owner)
        if visited[owner] and sum(visited.values()) >= MANY // 2:
            _link(cx, owner)


def link_cycle(cx: Trace, cycle: Sequence[Container]) -> NoReturn:
    """Only rows can be made into real objects that hold each other."""
    for x in cycle:
        if isinstance(x, Instance) and is_linkable(x.kind) and cx.strategy.links.is_allowed:
            _link(cx, x)
    cx.refuse("A list or a dict that holds itself cannot leave compiled code.", "Hold a copy.")


def _leads_to_own_class(cx: Trace, x: Instance | External) -> bool:
    if isinstance(x, External):
        classes = map(type, objects_after(x.sample))
    else:
        classes = map(kind_of, rows.containers_in(cx, cx.load(x), set()))
    return kind_of(x) in islice(classes, _FARTHEST)


def _has_parts(cx: Trace, x: Instance | External) -> bool:
    """One that has none may be a small vector, of which each sum should not take a row."""
    return isinstance(x, Instance) and any(rows.containers_in(cx, cx.load(x), set()))


def _link(cx: Trace, x: Any) -> NoReturn:
    if isinstance(x, External) or x in cx.inputs.leaf_of:
        given.take_in(cx, [kind_of(x)])
    held = cx.load(x) if isinstance(x, Instance) else x
    pool = held.pool if isinstance(held, Pooled | References) else None
    if pool and pool.originals is not None:
        given.take_in(cx, [pool.kind])
    rows.link(cx, pool.kind if pool else kind_of(x))


def as_reference(cx: Trace, x: Any) -> Any:
    """Of a value or a column that meets a linked object."""
    if isinstance(x, Reference | Mixed | Links):
        return x
    if cx.strategy.links.boxes and (boxing.form_of(cx, x) or boxing.box_of(cx, x) is not x):
        return boxing.boxed(cx, x)
    for one in x.options if isinstance(x, Choice | Choices) else (x,):
        if rows.can_move(one.pool.kind if isinstance(one, References) else kind_of(one)):
            held = cx.load(one) if isinstance(one, Instance) else None
            if isinstance(one, Instance) and not isinstance(held, Pooled):
                return rows.move(cx, one)
            _link(cx, one)
    raise Unlike("a linked object or something else")


def aligned(
    cx: Trace, lists: Sequence[Held], places: Sequence[tuple[Scope, Heap]]
) -> list[Links] | None:
    """As `packing.aligned`, if the lists hold linked objects."""

    def each(change: Any, lists: Sequence[Any]) -> list[Any]:
        found = []
        for held, place in zip(lists, places, strict=True):
            with cx.at(*place):
                found.append(change(held))
        return found

    def parts(held: Held) -> tuple:
        return held if isinstance(held, tuple) else (held,)

    def has_links(held: Held) -> bool:
        return any(is_linked(cx, x, True) for x in parts(held))

    def forms(held: Held) -> list[Any]:
        return [boxing.form_of(cx, x) for x in parts(held)]

    def references(held: Held) -> Any:
        if isinstance(held, tuple):
            return [class_and_row(as_reference(cx, x)) for x in held]
        return as_reference(cx, held)

    def column(held: Any) -> Links:
        if isinstance(held, Links):
            return Links(held.rows, Choices(kinds, index_among(cx.b, held.classes, kinds)))
        tags = stack(cx, [index_among(cx.b, kind, kinds) for kind, _ in held], INT, "")
        return Links(stack(cx, [row for _, row in held], INT, ""), Choices(kinds, tags))

    if not (any(each(has_links, lists)) or boxing.are_wanted(cx, [*chain(*each(forms, lists))])):
        return None
    apart = each(references, lists)
    kinds: tuple[Value, ...] = options_of(
        kind
        for held in apart
        for kind in ([held.classes] if isinstance(held, Links) else [kind for kind, _ in held])
    )
    return each(column, apart)
