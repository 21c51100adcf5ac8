"""Trees of tuples, lists and dicts, whose nodes are linked by putting each in a box.

Note [Boxes]
A box is a linked object with one attribute, and each form of value has its own class of boxes. What
it holds is packed as an item of a list is: a tuple field by field, and a dict or a list in a pool.
So a child that is a number, a pair or a dict, as the data decide, is a reference of mixed classes.

Values are boxed where they meet, if a node meets something of another form, or holds a node of its
own form that may be None. That is tried only if the function cannot be traced without it. No code
sees a box: it is opened as soon as its class is known. The heap remembers the box that a value came
from or went to, so a node that is passed on takes no new row.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ... import ops
from ...ir import INT, Type
from ..containers import packing, texts
from ..containers.columns import (
    Arrays,
    Choices,
    Column,
    Links,
    Numbers,
    Optional,
    Records,
    References,
    Texts,
    Unlike,
)
from ..inputs.boxes import CONTENT, Box, Form, box_for, is_node, tuple_form
from ..inputs.reads import ByIdentity
from ..state import Retrace, Trace
from ..state.places import Attribute, Instances, Pooled, TablePool
from ..values import (
    Array,
    Choice,
    Container,
    Dict,
    Maybe,
    Mixed,
    Reference,
    Value,
    is_plain_number,
    is_static,
    kind_of,
    retuple,
)
from . import rows


def form_of(cx: Trace, x: Any) -> Form | None:
    """Of a value, or of a column's items. None if they cannot be boxed."""
    held = cx.load(x) if isinstance(x, Container) else x
    match held:
        case Pooled(pool) | References(pool) if pool.kind is dict:
            return (dict,) if isinstance(pool, TablePool) else (dict, *pool.keys)
        case dict() if kind_of(x) is dict and all(type(key) is str for key in held):
            return dict, *held
        case _ if kind_of(x) in (list, dict):
            return (kind_of(x),)
        case _ if isinstance(x, Container):
            return None
        case tuple():
            return tuple_form(x)
        case Choices((tuple() as only,)):
            return tuple_form(only)
        case Records(kind, (Choices(first), *_)) if kind is tuple and len(first) == 1:
            return tuple_form(first * len(x.columns))
        case Records(kind, columns):
            return (list,) if kind is list else (kind, len(columns), None)
        case References(pool):
            return (list,) if pool.kind is list else None
        case Array():
            return np.ndarray, x.dtype, len(x.shape)
        case Arrays():
            return (np.ndarray, x.elements.dtype, len(x.shape)) if x.lists_of is None else (list,)
        case Numbers():
            return (kind_of(x.sample),)
    if is_plain_number(x):
        return (kind_of(x),)
    options = x.options if isinstance(x, Choice | Choices) else (x,)
    return (str,) if isinstance(x, Texts) or all(map(texts.is_text, options)) else None


def is_box(x: Any) -> bool:
    """Or may be one."""
    options = x.options if isinstance(x, Mixed) else (x,)
    return any(isinstance(one, Reference) and issubclass(one.kind, Box) for one in options)


def holds_node(x: Any) -> bool:
    return not issubclass(x.kind, Box) or is_node(x.kind.form)


def holds_number(x: Any) -> bool:
    return issubclass(x.kind, Box) and issubclass(x.kind.form[0], numbers.Number)


def box_of(cx: Trace, x: Any) -> Any:
    """The box that a node is known to be in, or else the value itself."""
    if isinstance(x, Dict) and isinstance(held := cx.load(x), Reference | Mixed):
        return held
    is_known = isinstance(x, Container | tuple) and not is_static(x)
    return cx.heap.get(ByIdentity(x), x) if is_known else x


def are_wanted(cx: Trace, forms: Sequence[Form | None], are_merged: bool = False) -> bool:
    """Whether things of these forms, which are about to meet, must be boxed and may be.

    Those that `are_merged` would be copied, so that a write to the copy would miss them.
    """
    distinct = {form for form in forms if form}
    if None in forms or not any(map(is_node, distinct)):
        return False
    if not are_merged:  # A column of strings can hold the tags.
        distinct = {form[:2] if form[0] is tuple else form for form in distinct}
    if (dict,) in distinct:  # The other dicts are hashed too.
        distinct = {form[:1] if form[0] is dict else form for form in distinct}
    if len(distinct) > 1:
        return _may_box(cx)
    (form,), strategy = distinct, cx.strategy
    is_record = form[0] is dict and len(form) > 1
    return strategy.links.boxes and are_merged and (is_record or form in strategy.decided)


def holds_own_form(cx: Trace, x: Value) -> bool:
    """Whether it is a node that must be boxed for that reason, and may be."""
    form = form_of(cx, x)
    children = _optional_children(cx, x) if form and is_node(form) else ()
    return any(form_of(cx, child) == form for child in children) and _may_box(cx)


def note_nesting(cx: Trace, x: Container) -> None:
    """Once a list is seen to be a node, lists are boxed wherever they meet, as dicts are."""
    if holds_own_form(cx, x) and x.kind is list and (list,) not in cx.strategy.decided:
        cx.strategy.decided.add((list,))
        raise Retrace


def _may_box(cx: Trace) -> bool:
    cx.strategy.links.has_trees = True
    return cx.strategy.links.boxes


def _optional_children(cx: Trace, x: Value) -> Iterator[Value]:
    held = cx.load(x) if isinstance(x, Container) else x
    for part in (
        held.values() if isinstance(held, dict) else held if isinstance(held, tuple) else ()
    ):
        if isinstance(part, Maybe):
            yield part.value
        elif isinstance(part, tuple):
            yield from _optional_children(cx, part)


def boxed(cx: Trace, x: Any) -> Any:
    """A reference for a value, or links for a column."""
    if isinstance(x := box_of(cx, x), Reference | Mixed | Links):
        return x
    if (form := form_of(cx, x)) is None:
        raise Unlike("a node of a tree or something else")
    if ByIdentity(x) in cx.heap:
        return cx.heap[ByIdentity(x)]
    kind, content = box_for(form), _with_boxed_children(cx, x, form)
    place = Attribute(kind, CONTENT)
    new = Records(tuple, (content,)) if isinstance(x, Column) else ((content,),)
    if not (both := packing.beside(cx, lambda: cx.usable(rows.column_of(cx, place)), new)):
        raise Unlike(f"a {form[0].__name__} that is unlike the others of its tree")
    first, count = rows.roster_of(cx, kind).rows, both[1].length
    cx.heap[place] = rows.blamed(packing.concatenated(cx, *both), place)
    cx.heap[Instances(kind)] = rows.Roster(first + count, (CONTENT,))
    cx.log.moves += 1
    box: Any = Reference(kind, first)
    if isinstance(x, Column):
        tags = Choices((kind,), ops.zeros(cx.b, Type(INT, (count,))))
        box = Links(ops.apply(cx.b, "add", ops.iota(cx.b, count), first), tags)
    cx.heap[ByIdentity(x)] = box
    return box


def _with_boxed_children(cx: Trace, x: Any, form: Form) -> Any:
    """Tuples inside a tuple would make its column ever deeper. A point's numbers may stay."""

    def child(part: Any) -> Any:
        if isinstance(part, Maybe):
            return replace(part, value=child(part.value))
        if isinstance(part, Optional):
            return replace(part, column=child(part.column))
        if not (parts := _fields(part)):
            return part
        is_point = all(is_plain_number(y) or isinstance(y, Numbers) for y in parts)
        return part if is_point and form_of(cx, part) != form else boxed(cx, part)

    if not (fields := tuple(map(child, _fields(x)))):
        return x
    return replace(x, columns=fields) if isinstance(x, Records) else retuple(x, fields)


def _fields(x: Any) -> tuple:
    if isinstance(x, Records) and x.kind is not list:
        return x.columns
    return tuple(x) if isinstance(x, tuple) else ()


def opened(cx: Trace, x: Value) -> Value:
    """What a box holds. Any other value is left as it is."""
    if not (isinstance(x, Reference) and issubclass(x.kind, Box)):
        return x
    content = cx.usable(rows.attribute_of(cx, x, CONTENT))
    if isinstance(content, Container | tuple) and not is_static(content):
        cx.heap[ByIdentity(content)] = x
    return content
