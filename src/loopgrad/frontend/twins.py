"""Refuses a call that reaches one of the caller's objects in two ways that it cannot connect."""

from __future__ import annotations

from types import FunctionType
from typing import Any

from ..ir import CompileError
from .makers import Maker
from .parcels import address_of
from .signatures import Tag, length
from .trace import Trace
from .values import Container, External, Field, Pool, kind_of


def checks(cx: Trace, changed: list[Any]) -> list[Maker | None]:
    """What to test at the end of each call. `changed` has the caller's places that it writes."""
    _refuse_stale_objects(cx, changed)
    _refuse_stale_reads(cx)
    return [_stale_list_check(cx, changed), _namespace_check(cx, changed), _identity_check(cx)]


def _refuse_stale_reads(cx: Trace) -> None:
    """What compiled code reads from an object, it reads before the call begins."""
    for read in cx.inputs.reads if cx.changed_on_host else ():
        is_data = read.getter not in (address_of, length) and read.key[0] is not Tag.EXTERNAL
        if is_data and read.leaf in cx.changed_on_host:
            name, location = cx.changed_on_host[read.leaf]
            problem = f"`{name}` may change an object that compiled code reads too."
            raise CompileError(problem, "Change it outside the compiled function.", location)


def _refuse_stale_objects(cx: Trace, changed: list[Any]) -> None:
    """An object in a long list that the caller gave may be known in another way too."""
    inputs = cx.inputs
    places = [*inputs.initial, *(External(0, x) for x in inputs.leaves.values)]
    for pool in (x for x in inputs.initial if isinstance(x, Pool) and x.originals is not None):
        twins = [
            x
            for x in places
            if x != pool and _class_of(x) is pool.kind and getattr(x, "originals", 0) is not None
        ]
        if any(x in changed for x in twins) or (twins and pool in changed):
            cx.refuse(
                f"A {pool.kind.__name__} is changed, and may be both in a long list and"
                " outside it.",
                "Reach it only through the list.",
            )


def _stale_list_check(cx: Trace, changed: list[Any]) -> Maker | None:
    """A list that is changed must not be one of those that a long list had a copy of."""
    inputs = cx.inputs
    own = [inputs.leaf_of[x] for x in changed if isinstance(x, Container) and x.kind is list]
    rows = [x for x in inputs.originals if type(inputs.leaves.values[x].items[0]) is list]

    def check(_: Any, leaves: list[Any], __: Any) -> None:
        copied = {id(row) for leaf in rows for row in leaves[leaf].items}
        if any(id(leaves[leaf]) in copied for leaf in own):
            raise CompileError(
                "A list is changed, and is both in a long list and outside it.",
                "Reach it only through the list.",
            )

    return check if own and rows else None


def _namespace_check(cx: Trace, changed: list[Any]) -> Maker | None:
    """If a dict is the `__dict__` of an object, or holds globals, neither may be changed."""
    inputs = cx.inputs
    written = {x.owner.leaf if isinstance(x, Field) else inputs.leaf_of.get(x) for x in changed}
    dicts = [leaf for leaf, x in enumerate(inputs.leaves.values) if type(x) is dict]
    owners = [
        (leaf, "__globals__" if type(x) is FunctionType else "__dict__")
        for leaf, x in enumerate(inputs.leaves.values)
        if dicts and hasattr(x, "__dict__")
    ]
    pairs = [(own, *owner) for own in dicts for owner in owners if {own, owner[0]} & written]

    def check(_: Any, leaves: list[Any], __: Any) -> None:
        if any(getattr(leaves[owner], name) is leaves[own] for own, owner, name in pairs):
            raise CompileError(
                "An object and its own `__dict__` are both used, and one is changed.",
                "Pass only one of them, or a copy of the dict.",
            )

    return check if pairs else None


def _identity_check(cx: Trace) -> Maker | None:
    lists = cx.inputs.originals

    def check(_: Any, leaves: list[Any], __: Any) -> None:
        seen = set(map(id, leaves))
        for own in (set(map(id, leaves[leaf].items)) for leaf in lists):
            if seen & own:
                raise CompileError(
                    "`is` compares arrays, and one is both in a long list and outside it.",
                    "Compare positions in the list.",
                )
            seen |= own

    return check if cx.compares_given_items else None


def _class_of(place: Any) -> type:
    return (
        place.kind
        if isinstance(place, Pool)
        else kind_of(place.owner if isinstance(place, Field) else place)
    )
