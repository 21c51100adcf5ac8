"""What every kind of merge needs: the sides, the fork that they left, and slots for their atoms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .... import ops
from ....ir import ZERO, Atom, CompileError, Scope, Type, Var, as_size
from ...state import Trace
from ...state.context import Heap
from ...state.places import FunctionAttribute, Variable
from ...values import Absent, Array, Conflict, Encoded, Frame, NumberOrArray, Value, kind_of

# The heap's entry for the value of a branch, while its arms are being joined.
OUTCOME = "outcome"


@dataclass
class Side:
    heap: Heap
    scope: Scope


@dataclass
class Fork:
    """The moment at which the paths parted."""

    heap: Heap
    frames: Sequence[Frame]
    # Variables made since then have later serials than this one.
    marker: Var = field(default_factory=lambda: Var(ZERO.type))
    # The branch or loop, if it could be traced in a way that needs no join.
    causes: frozenset[Any] = frozenset()
    # Whether a number may be broadcast to meet an array.
    fills: bool = False
    # Whether any number may meet an array as a NumberOrArray, and not only a Python one.
    splits_number: bool = False
    # Whether lists of numbers of unequal lengths become vectors, or else a Conflict.
    packs: bool = False
    is_branch: bool = False
    is_loop: bool = False
    # What earlier joins from here have made. Two sides may share one, though it is not older.
    joined: dict[int, Value] = field(default_factory=dict)


class AtomMerger:
    """Among atoms, None stands for a side on which the value does not matter."""

    def __init__(self, cx: Trace, fork: Fork, sides: Sequence[Side]) -> None:
        self.cx, self.fork, self.sides = cx, fork, sides
        self.slots = ops.Slots()
        self.outline: list[Any] = []
        self.conflicts: list[Any] = []
        self.heap: Heap = {}
        self.name = ""

    def outlives(self, place: Any) -> bool:
        if isinstance(place, Variable) and place.frame in self.fork.frames:
            return True
        if isinstance(place, FunctionAttribute):
            return place.owner.marker.serial < self.fork.marker.serial
        return place is OUTCOME or place in self.fork.heap or place in self.cx.inputs.initial

    def is_older(self, atom: Atom) -> bool:
        return self.cx.predates(self.fork.marker, atom)

    def each(self, values: Sequence[Any], change: Callable[[Any], Any]) -> list[Any]:
        """Each value that matters, changed at the end of its own side."""
        changed = []
        for value, side in zip(values, self.sides, strict=True):
            with self.cx.at(side.scope, side.heap):
                changed.append(value if value is Absent.IRRELEVANT else change(value))
        return changed

    def atom(self, atoms: Sequence[Any], is_length: bool = False) -> Atom:
        present = [atom for atom in atoms if atom is not None]
        first = present[0]
        if all(atom == first for atom in present) and self.is_older(first):
            self.outline.append(first)
            return first
        columns = [
            [atom and atom.type.shape[axis] for atom in atoms] for axis in range(first.type.rank)
        ]
        shape = tuple(as_size(self.atom(column, True)) for column in columns)
        blank = Type(first.type.dtype, tuple(n if self.is_older(n) else ZERO for n in shape))
        sources = []
        for atom, side in zip(atoms, self.sides, strict=True):
            with self.cx.b.inside(side.scope):
                sources.append(atom or ops.empty(self.cx.b, blank))
        slot = self.slots.slot(tuple(sources), Type(first.type.dtype, shape), self.name.strip("$"))
        if is_length:
            self.slots.length(tuple(map(as_size, sources)))
        fixed = tuple(size if self.is_older(size) else None for size in shape)
        self.outline.append((self.slots.variables.index(slot), first.type.dtype, fixed, is_length))
        return slot.atom

    def conflict(self, unlike: str) -> Conflict:
        subject = f"`{self.name}`" if self.name.isidentifier() else "A value"
        line = self.cx.b.location.line if self.cx.b.location else "?"
        problem = f"{subject} is {unlike}, depending on the branch or loop at line {line}."
        rewrite = (
            "Make an array of the final size first, and fill it in."
            if "list of" in unlike
            else "Give it one type and one number of axes on every path."
        )
        return Conflict(CompileError(problem, rewrite), self.fork.causes)


def describe(value: Value) -> str:
    if isinstance(value, Array):
        return f"a {len(value.shape)}-d array of {value.dtype}"
    if isinstance(value, NumberOrArray):
        return " or ".join(map(describe, value.options))
    if isinstance(value, Encoded):
        return f"{'an array' if kind_of(value) is np.ndarray else 'a value'} of {value.dtype}"
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    if isinstance(value, str):
        return repr(value)
    return f"a value of type {kind_of(value).__name__}"


def first_conflict(values: Sequence[Any]) -> Conflict | None:
    return next((value for value in values if isinstance(value, Conflict)), None)
