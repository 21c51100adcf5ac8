"""`set`, as a stand-in that holds a list, and `frozenset`.

The order of a set's members depends on every step that made it. So while they are all constants,
each step is also kept, to be taken on a real set. Otherwise the set may be searched and sorted, but
not looped over.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.containers.contents import contents_of
from ....frontend.objects.iteration import in_order
from ....frontend.registry import helper, intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Container, External, ListOrTuple, Value, is_static, kind_of
from ...compile_time import refuse
from ...stand_ins import stand_in, with_methods
from ..collections import Holder
from .containers import take_over


@with_methods
class Members(Holder):
    STANDS_FOR, REAL_CLASS = "set", set

    def add(self, item: Any) -> None:
        history = _after(self, "add", (item,))
        _include(self.data, item)
        _keep(self, history)

    def update(self, items: Any) -> None:
        is_stored = isinstance(items, (set, frozenset, dict, tuple, list, range))
        if not is_stored:
            for item in items:  # a generator may read the set
                self.add(item)
            return
        history = _after(self, "update", (items,))
        for item in items.data[:] if is_stand_in_set(items) else items:
            _include(self.data, item)
        _keep(self, history)

    def remove(self, item: Any) -> None:
        if item not in self.data:
            raise KeyError(item)
        self.discard(item)

    def discard(self, item: Any) -> None:
        history = _after(self, "discard", (item,))
        if item in self.data:
            self.data.remove(item)
        _keep(self, history)

    def __or__(self, other: Any) -> Any:
        return _keep(set_(self.data + _members(other)), _after(self, "__or__", (other,)))

    def __and__(self, other: Any) -> Any:
        # Of two equal members, Python takes the smaller set's.
        ours, theirs = self.data, _members(other)
        both = _common(ours, theirs) if len(ours) < len(theirs) else _common(theirs, ours)
        return _keep(stand_in(Members, data=both), _after(self, "__and__", (other,)))

    def __sub__(self, other: Any) -> Any:
        others = _members(other)
        rest = [item for item in self.data if item not in others]
        return _keep(stand_in(Members, data=rest), _after(self, "__sub__", (other,)))

    def __ior__(self, other: Any) -> Any:
        return _become(self, self | other, _after(self, "__ior__", (other,)))

    def __isub__(self, other: Any) -> Any:
        return _become(self, self - other, _after(self, "__isub__", (other,)))

    def __iand__(self, other: Any) -> Any:
        return _become(self, self & other, _after(self, "__iand__", (other,)))

    def __le__(self, other: Any) -> Any:
        return len(self - other) == 0

    def __eq__(self, other: Any) -> Any:
        return isinstance(other, (set, frozenset)) and len(self) == len(other) and self <= other

    def __ne__(self, other: Any) -> Any:
        return not self == other

    def __iter__(self) -> Any:
        return iter(_in_pythons_order(self))


@written_in_numpy(set)
def set_(iterable: Any = (), /) -> Any:
    made = stand_in(Members, data=[])
    _keep(made, _NEW).update(iterable)
    return made


@intrinsic(frozenset)
def frozenset_(cx: Trace, iterable: Value = (), /) -> Value:
    """Its members are known at compile time."""
    if isinstance(iterable, External) and isinstance(iterable.sample, set):
        return cx.inputs.read(iterable, _frozen, "")
    if kind_of(iterable) is frozenset:
        return iterable
    if isinstance(iterable, Container) and iterable.kind is Members:
        return frozenset(_real_set(cx, iterable))
    members = [containers.key(cx, item) for item in cx.unpack(iterable)]
    return frozenset(dict.fromkeys(members) if kind_of(iterable) is dict else members)


def _frozen(members: set, _: str) -> frozenset:
    return frozenset(members)


@helper
def is_stand_in_set(cx: Trace, value: Value) -> bool:
    return kind_of(value) is Members


def _members(other: Any) -> Any:
    if not isinstance(other, (set, frozenset)):
        refuse("This operator is not supported for a set and another thing.", "Make it a set.")
    return other.data[:] if is_stand_in_set(other) else list(frozenset(other))


def _include(data: Any, item: Any) -> None:
    if isinstance(item, (list, dict, set, np.ndarray)):
        raise TypeError("a set's members must be hashable")
    if item not in data:
        data.append(item)


def _common(items: Any, others: Any) -> Any:
    return [item for item in items if item in others]


def _become(target: Any, source: Any, history: Any) -> Any:
    take_over(target.data, source.data)
    return _keep(target, history)


# Following Python's order.


class _History:
    """The methods that were called on a new set, each with how to make its argument."""

    def __init__(self, steps: tuple[tuple[str, Callable[[], Any]], ...]) -> None:
        self.steps = steps

    def replayed(self) -> set:
        real: set = set()
        for method, argument in self.steps:
            result = getattr(real, method)(argument())
            real = real if result is None else result
        return real


_NEW = _History(())


class _Followed(tuple):
    """The contents of a set's list. Any change to them, or a join, leaves the history behind."""

    history: _History | None


def _history_of(cx: Trace, members: Container) -> _History | None:
    return getattr(cx.load(containers.fields(cx, members)["data"]), "history", None)


def _real(cx: Trace, value: Value) -> Callable[[], Any] | None:
    """How to make an argument of a set's method, if it holds only constants."""
    if isinstance(value, Container) and value.kind is Members:
        history = _history_of(cx, value)
        return history.replayed if history else None
    if isinstance(value, Container) and (isinstance(value, ListOrTuple) or value.kind is dict):
        value = contents_of(cx, value)
        if not isinstance(value, tuple | dict):
            return None
    return (lambda: value) if is_static(value) else None


@helper
def _after(cx: Trace, members: Container, method: str, arguments: tuple) -> _History | None:
    """The history with this step. The argument is in a tuple, so that its cases are not split."""
    history, argument = _history_of(cx, members), _real(cx, arguments[0])
    return _History((*history.steps, (method, argument))) if history and argument else None


@helper
def _keep(cx: Trace, members: Container, history: _History | None) -> Container:
    data = containers.fields(cx, members)["data"]
    if isinstance(held := cx.load(data), tuple) and (history or isinstance(held, _Followed)):
        cx.heap[data] = held = _Followed(held)
        held.history = history
    return members


def _real_set(cx: Trace, members: Container) -> set:
    if history := _history_of(cx, members):
        return history.replayed()
    held = cx.load(containers.fields(cx, members)["data"])
    if not (isinstance(held, tuple) and len(held) < 2 and is_static(held)):
        cx.refuse(
            "The order of a set's members cannot be followed here.",
            "Go through `sorted(...)` of it.",
        )
    return set(held)


@helper
def _in_pythons_order(cx: Trace, members: Container) -> tuple:
    return in_order(cx.inputs, _real_set(cx, members))
