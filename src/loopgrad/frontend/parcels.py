"""Makes real Python objects of values, while the program runs.

Note [Handles]
An object that the compiler cannot look into travels through the program as its address. That is
held in a float, so that a derivative which passes through the object is seen, and refused. Objects
that host calls make are kept alive until the compiled call ends.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from ..ir import Atom, Failure
from . import containers, locks, memory, wide_ints
from .registry import Intrinsic
from .trace import Trace
from .unpacking import items_maker, refuse_stand_in
from .values import (
    Array,
    Choice,
    Column,
    Container,
    External,
    Field,
    Maybe,
    Message,
    Opaque,
    Partial,
    Range,
    Scalar,
    Value,
    is_static,
    kind_of,
    object_at,
    real_partial,
    retuple,
    scalar,
)

# Makes a Python object from the run-time values of some atoms.
Recipe = Callable[[Sequence[Any]], Any]

_alive: ContextVar[list[Any]] = ContextVar("alive")


@contextmanager
def keeping_objects() -> Iterator[None]:
    """For the length of a call that calls Python, or draws."""
    token, outer = _alive.set([]), locks.OF_CALL.set(own := locks.Locks())
    try:
        yield
    finally:
        own.release()
        locks.OF_CALL.reset(outer)
        _alive.reset(token)


def kept(x: Any) -> np.float64:
    """The handle of an object that a host call made."""
    _alive.get().append(x)
    return np.float64(id(x))


def raising(kind: type[BaseException]) -> Failure:
    """For a check whose value is the handle of the exception to raise."""
    return Failure(kind, lambda values: object_at(values[0]))


def address_of(owner: Any, _: str) -> np.float64:
    return np.float64(id(owner))


class Parcel:
    """Values on their way to the host, as they are now. `atoms` holds their run-time parts."""

    def __init__(self, cx: Trace, copies: bool = True) -> None:
        """Without `copies`, arrays are lent for the length of the call."""
        self.cx, self.copies = cx, copies
        self.atoms: list[Atom] = []
        # What the slots for objects and for arrays stand for.
        self.objects: dict[int, External | Opaque] = {}
        self.arrays: dict[int, Array] = {}

    def slot(self, atom: Atom) -> int:
        self.atoms.append(atom)
        return len(self.atoms) - 1

    def add(self, value: Value) -> Recipe:
        cx, value = self.cx, self.cx.usable(value)
        if isinstance(value, Intrinsic):
            cx.refuse(
                "A method of a list, dict or array in compiled code cannot be given to Python.",
                "Call it directly.",
            )
        if is_static(value):
            return lambda _: value
        if isinstance(value, wide_ints.Wide):
            return wide_ints.recipe(value.exact, self.slot)
        if isinstance(value, Scalar):
            slot, number = self.slot(value.atom), value.kind
            return lambda values: number(values[slot])
        if isinstance(value, Array):
            slot, convert = (
                self.slot(memory.read(cx, value)),
                np.array if self.copies else np.asarray,
            )
            self.arrays[slot] = value
            return lambda values: convert(values[slot])
        if isinstance(value, External | Opaque):
            if isinstance(value, External) and _holds_changes(cx, value.sample):
                cx.refuse(
                    "Python cannot see what compiled code has changed in this"
                    f" {kind_of(value).__name__}.",
                    "Pass the attributes themselves.",
                )
            if isinstance(value, Opaque) and value.kept:
                memory.read(cx, value.kept)  # which refuses if it has been written to since
            slot = self.slot(handle_of(cx, value))
            self.objects[slot] = value
            return lambda values: object_at(values[slot])
        if isinstance(value, Message):
            start, text = len(self.atoms), value.recipe
            self.atoms += value.atoms
            return lambda values: text(values[start:])
        if isinstance(value, Maybe):
            slot, present = self.slot(value.is_present), self.add(value.value)
            absent = value.otherwise
            return lambda values: present(values) if values[slot] else absent
        if isinstance(value, Choice):
            slot, options = self.slot(value.index), list(map(self.add, value.options))
            return lambda values: options[values[slot]](values)
        if isinstance(value, Container):
            return self._container(value)
        make, parts = self._taken_apart(value)
        recipes = [self.add(part) for part in parts]
        return lambda values: make(*[recipe(values) for recipe in recipes])

    def _taken_apart(self, value: Value) -> tuple[Callable[..., Any], Sequence[Value]]:
        if isinstance(value, tuple):
            like = retuple(value, ())
            return lambda *items: retuple(like, items), value
        if isinstance(value, slice):
            return slice, (value.start, value.stop, value.step)
        if isinstance(value, Range):
            if value.stop is None:
                self.cx.refuse("A slice of a range cannot be given to Python.", "Make it a list.")
            return range, [scalar(end, True) for end in (value.start, value.stop, value.step)]
        if isinstance(value, Partial):
            return real_partial, (value.function, value.arguments, value.keywords)
        self.cx.refuse(
            f"A {kind_of(value).__name__} made in compiled code cannot be given to Python.",
            "Define it outside the compiled function, and pass it what it needs as arguments.",
        )

    def _container(self, container: Container) -> Recipe:
        held, kind = containers.contents_of(self.cx, container), cast(Any, container.kind)
        refuse_stand_in(self.cx, kind)
        if isinstance(held, Column):
            items = items_maker(self.cx, held, self.slot, self.add)
        else:
            items = self.add(tuple(held.items()) if isinstance(held, dict) else held)
        if kind is tuple:
            return lambda values: tuple(items(values))
        is_mapping = kind is not list
        return lambda values: containers.refill(
            kind.__new__(kind), dict(items(values)) if is_mapping else items(values)
        )


def _holds_changes(cx: Trace, root: Any) -> bool:
    """Whether it leads to something whose real object is brought up to date only after the call."""
    inputs, changed = cx.inputs, set()
    for place, initial in inputs.initial.items():
        if cx.load(place) is not initial:
            leaf = place.owner.leaf if isinstance(place, Field) else inputs.leaf_of.get(place)
            if leaf is not None and not getattr(place, "is_global", False):
                changed.add(id(inputs.leaves.values[leaf]))
    return bool(changed) and any(id(x) in changed for x in parts_of(root))


def parts_of(root: Any) -> Iterator[Any]:
    """A real object and all the data that it holds, short of functions, classes and modules."""
    reached, seen = [root], set()
    for x in reached:
        yield x
        is_data = isinstance(x, dict | list | tuple | SimpleNamespace) or (
            type(x).__module__.partition(".")[0] not in sys.stdlib_module_names
        )
        if is_data and id(x) not in seen:
            seen.add(id(x))
            reached += gc.get_referents(x)


def handle_of(cx: Trace, value: External | Opaque) -> Atom:
    return value.handle if isinstance(value, Opaque) else cx.inputs.read(value, address_of, "").atom
