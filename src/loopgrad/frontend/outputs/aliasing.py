"""Refuses a call that reaches one of the caller's objects in two ways that it cannot connect."""

from __future__ import annotations

from collections import Counter
from types import FunctionType
from typing import Any

from ...ir import CompileError
from ..arrays import shape_setting
from ..inputs.parameters import Inputs
from ..state import Trace
from ..state.places import AttributeLists, Field, GivenLists, Pool, TablePool
from ..state.recipes import Recipe, Run
from ..values import Container, External, List, kind_of


def checks(cx: Trace, changed: list[Any]) -> list[Recipe | None]:
    """What to test at the end of each call. `changed` has the caller's places that it writes."""
    _refuse_stale_objects(cx, changed)
    shape_setting.refuse_stale_reads(cx)
    tests = (_stale_container_check, _namespace_check, _shared_list_check)
    return [*(test(cx.inputs, changed) for test in tests), _identity_check(cx.inputs)]


def _refuse_stale_objects(cx: Trace, changed: list[Any]) -> None:
    """An object in a long list that the caller gave may be known in another way too."""
    inputs = cx.inputs
    places = [*inputs.initial, *(External(0, x) for x in inputs.leaves.values)]
    for pool in (x for x in inputs.initial if type(x) is Pool and x.originals is not None):
        if _is_checked(inputs, pool):
            continue
        others = [
            x
            for x in places
            if x != pool and _class_of(x) is pool.kind and getattr(x, "originals", 0) is not None
        ]
        if any(x in changed for x in others) or (others and pool in changed):
            cx.refuse(
                f"A {pool.kind.__name__} is changed, and may be both in a long list and"
                " outside it.",
                "Reach it only through the list.",
            )


def _is_checked(inputs: Inputs, place: Any) -> bool:
    """Whether it is a pool that each call compares with the others. A tree's dicts have several."""
    is_of_tree = type(place) is Pool and place.kind is dict and bool(inputs.trees)
    return is_of_tree or isinstance(place, GivenLists | TablePool)


def _stale_container_check(inputs: Inputs, changed: list[Any]) -> Recipe | None:
    """A list, dict or set that is changed must not also be in a long container, or in two."""
    values = inputs.leaves.values
    pools = [x for x in inputs.initial if _is_checked(inputs, x) and x.originals]
    groups: list[Any] = [*inputs.originals, *dict.fromkeys(pool.originals for pool in pools)]
    kinds = {leaf: type(values[leaf].items[0]) for leaf in groups}
    kinds |= {leaf: x.kind for x, leaf in inputs.leaf_of.items() if isinstance(x, Container)}
    written = {x.originals if isinstance(x, Pool) else inputs.leaf_of.get(x) for x in changed}
    pairs = [
        (group, other, other in groups)
        for group in groups
        for other, kind in kinds.items()
        if other != group and kind is kinds[group] and {group, other} & written
    ]

    def check(run: Run) -> None:
        ids = {group: set(map(id, run.leaves[group].items)) for group in {x[0] for x in pairs}}
        for group, other, is_group in pairs:
            if ids[group] & (ids[other] if is_group else {id(run.leaves[other])}):
                raise CompileError(
                    "A list, dict or set is changed, and is both in a long list and outside it,"
                    " or in a long dict and outside that.",
                    "Reach it only through the long list or dict.",
                )

    return check if pairs else None


def _shared_list_check(inputs: Inputs, changed: list[Any]) -> Recipe | None:
    """A list that is changed must not be in two pools, or in one and a leaf too."""
    if not inputs.structure:
        return None
    structure, names = inputs.structure.leaf, {x.keys for x in changed if type(x) is AttributeLists}
    pools = {
        x.keys: x.keys in names
        for x in inputs.initial
        if type(x) is AttributeLists and x.keys[1] is list
    }
    lists = {
        leaf: x in changed
        for x, leaf in inputs.leaf_of.items()
        if isinstance(x, List) and leaf not in inputs.hidden
    }

    def check(run: Run) -> None:
        groups = [(run.leaves[structure].pooled(*name), pools[name]) for name in pools]
        groups += [([run.leaves[leaf]], lists[leaf]) for leaf in lists]
        counts = Counter(id(x) for group, _ in groups for x in group)
        if any(counts[id(x)] > 1 for group, is_changed in groups if is_changed for x in group):
            raise CompileError(
                "A list is changed, and is both in a linked object and outside it.",
                "Reach it only through one attribute.",
            )

    return check if pools and any((*pools.values(), *lists.values())) else None


def _namespace_check(inputs: Inputs, changed: list[Any]) -> Recipe | None:
    """If a dict is the `__dict__` of an object, or holds globals, neither may be changed."""
    written = {x.owner.leaf if isinstance(x, Field) else inputs.leaf_of.get(x) for x in changed}
    dicts = [leaf for leaf, x in enumerate(inputs.leaves.values) if type(x) is dict]
    owners = [
        (leaf, "__globals__" if type(x) is FunctionType else "__dict__")
        for leaf, x in enumerate(inputs.leaves.values)
        if dicts and hasattr(x, "__dict__")
    ]
    pairs = [(own, *owner) for own in dicts for owner in owners if {own, owner[0]} & written]

    def check(run: Run) -> None:
        leaves = run.leaves
        if any(getattr(leaves[owner], name) is leaves[own] for own, owner, name in pairs):
            raise CompileError(
                "An object and its own `__dict__` are both used, and one is changed.",
                "Pass only one of them, or a copy of the dict.",
            )

    return check if pairs else None


def _identity_check(inputs: Inputs) -> Recipe | None:
    lists = inputs.originals

    def check(run: Run) -> None:
        leaves = run.leaves
        seen = set(map(id, leaves))
        for own in (set(map(id, leaves[leaf].items)) for leaf in lists):
            if seen & own:
                raise CompileError(
                    "`is` compares arrays, and one is both in a long list and outside it.",
                    "Compare positions in the list.",
                )
            seen |= own

    return check if inputs.compares_given_items else None


def _class_of(place: Any) -> type:
    return (
        place.kind
        if isinstance(place, Pool)
        else kind_of(place.owner if isinstance(place, Field) else place)
    )
