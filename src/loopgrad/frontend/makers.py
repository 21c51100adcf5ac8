"""The commonest steps in making a call's result, as records that a native entry can read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

# Makes an object from the program's results, the call's leaves, and the objects made so far.
Maker = Callable[[list[Any], list[Any], dict[Any, Any]], Any]


@dataclass(eq=False)
class Fixed:
    value: Any

    def __call__(self, *_: Any) -> Any:
        return self.value


@dataclass(eq=False)
class Leaf:
    leaf: int

    def __call__(self, _: Any, leaves: list[Any], __: Any) -> Any:
        return leaves[self.leaf]


@dataclass(eq=False)
class PythonNumber:
    slot: int

    def __call__(self, results: list[Any], *_: Any) -> Any:
        return results[self.slot].item()


@dataclass(eq=False)
class NumPyNumber:
    slot: int

    def __call__(self, results: list[Any], *_: Any) -> Any:
        return results[self.slot]


@dataclass(eq=False)
class NewArray:
    slot: int

    def __call__(self, results: list[Any], *_: Any) -> Any:
        return np.asarray(results[self.slot])


@dataclass(eq=False)
class Tupled:
    like: tuple
    items: list[Maker]

    def __call__(self, *call: Any) -> Any:
        return tuple.__new__(type(self.like), [item(*call) for item in self.items])


@dataclass(eq=False)
class Once:
    """What is one object in compiled code must be one object for the caller."""

    number: int
    make: Maker

    def __call__(self, results: list[Any], leaves: list[Any], made: dict[Any, Any]) -> Any:
        if self.number not in made:
            made[self.number] = self.make(results, leaves, made)
        return made[self.number]


@dataclass(eq=False)
class Plan:
    """Changes the caller's objects, and then makes the result."""

    updates: list[Maker]
    result: Maker

    def __call__(self, results: list[Any], leaves: list[Any]) -> Any:
        made: dict[Any, Any] = {}
        for update in self.updates:
            update(results, leaves, made)
        return self.result(results, leaves, made)
