"""How real objects are made from a program's values. A native entry can read these records."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ...ir import Atom
from ..values import Value


class Run(NamedTuple):
    """The values of the atoms that were given slots, and the call's leaves if it is ending."""

    values: Sequence[Any]
    leaves: Sequence[Any]
    # The objects that have been made so far.
    made: dict[Any, Any]


Recipe = Callable[[Run], Any]


class RecipeWriter(Protocol):
    """A recipe outlives its trace, and may be stored: it must hold no value and no Trace."""

    def slot(self, atom: Atom) -> int: ...
    def text_slot(self, handles: Atom) -> int: ...
    def recipe(self, value: Value) -> Recipe: ...


@dataclass(eq=False)
class Fixed:
    value: Any

    def __call__(self, _: Run) -> Any:
        return self.value


@dataclass(eq=False)
class Leaf:
    leaf: int

    def __call__(self, run: Run) -> Any:
        return run.leaves[self.leaf]


@dataclass(eq=False)
class Converted:
    """`convert` is a class of number, or makes an array."""

    convert: Callable[[Any], Any]
    slot: int

    def __call__(self, run: Run) -> Any:
        return self.convert(run.values[self.slot])


@dataclass(eq=False)
class Tupled:
    kind: type[tuple]
    items: list[Recipe]

    def __call__(self, run: Run) -> Any:
        return tuple.__new__(self.kind, [item(run) for item in self.items])


@dataclass(eq=False)
class Applied:
    function: Callable[..., Any]
    arguments: Recipe

    def __call__(self, run: Run) -> Any:
        return self.function(*self.arguments(run))


@dataclass(eq=False)
class Once:
    """What is one object in compiled code must be one object for the caller."""

    number: int
    make: Recipe

    def __call__(self, run: Run) -> Any:
        if self.number not in run.made:
            run.made[self.number] = self.make(run)
        return run.made[self.number]


@dataclass(eq=False)
class Plan:
    """Changes the caller's objects, and then makes the result."""

    updates: list[Recipe]
    result: Recipe

    def __call__(self, values: Sequence[Any], leaves: Sequence[Any] = ()) -> Any:
        run = Run(values, leaves, {})
        for update in self.updates:
            update(run)
        return self.result(run)
