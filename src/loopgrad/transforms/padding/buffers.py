"""The buffer that each array of a block has in its padded copy, and the room that it is given."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import ops
from ...ir import Atom, Builder, CompileError, Size, Var, as_size
from ...passes import Copier
from . import layout
from .capacities import Capacities
from .guessing import Overflow
from .layout import Axis, Padded


class Buffers(Copier):
    """Atoms and sizes that are given are those of the original block.

    A buffer may have more room than its lengths' capacities, or less, but holds its elements.
    """

    def __init__(self, b: Builder, capacities: Capacities, kept_at_end: set[Size]) -> None:
        super().__init__(b)
        self.capacities, self.kept_at_end = capacities, kept_at_end

    def padded(self, atom: Atom) -> Padded:
        buffer = self.atom(atom)
        capacities = (n.offset for n in buffer.type.shape)
        return Padded(buffer, tuple(map(self._axis, atom.type.shape, capacities)))

    def _axis(self, size: Size, capacity: int) -> Axis:
        return Axis(as_size(self.atom(size)), capacity, size in self.kept_at_end)

    def capacity(self, size: Size) -> int:
        most, guesses = self.capacities.of(size)
        if most == math.inf:
            raise self._unbounded(sorted(guesses, key=lambda var: var.serial))
        return max(int(most), 1 if size.terms else 0)

    def _unbounded(self, causes: list[Var]) -> CompileError:
        for var in causes:
            if var.op and var.op.primitive is ops.LOOP and var is var.op.results[0]:
                problem = "Nothing bounds the trips of this loop, in which a list or a tape grows."
                return CompileError(problem, "Give `max_trips=`.", var.op.location)
        return CompileError(
            "An array's length depends on a value that nothing bounds.",
            "Bound it, as in `min(n, 1000)`, or slice an array of a fixed size.",
            self.b.location,
        )

    def new_axis(self, size: Size, at_most: float = math.inf) -> Axis:
        """`at_most` is room that is known to be enough."""
        if size.terms and self.capacities.of(size).most >= at_most and at_most < math.inf:
            return self._axis(size, max(int(at_most), 1))
        axis = self._axis(size, self.capacity(size))
        self.require_room(size, axis.capacity)
        return axis

    def require_room(
        self, size: Size, capacity: int, *sources: Size, is_growing: bool = False
    ) -> None:
        """`sources` are the other sizes whose bounds the capacity comes from."""
        if guesses := frozenset().union(*(self.capacities.of(n).guesses for n in (size, *sources))):
            message = f"a length of {{}} does not fit in {capacity}"
            failure = Overflow(MemoryError, message, 0, guesses, capacity, is_growing)
            length = self.atom(size)
            ops.check(self.b, ops.apply(self.b, "less_equal", length, capacity), failure, length)

    def define(self, var: Var, x: Padded) -> None:
        axes = map(self._axis, var.type.shape, (axis.capacity for axis in x.axes))
        self.copies[var] = layout.fit(self.b, x, list(axes))

    def common(self, atoms: Sequence[Atom]) -> list[Padded]:
        """In layouts that agree wherever the lengths do."""
        held = list(map(self.padded, atoms))
        least: dict[Size, int] = {}
        for atom, x in zip(atoms, held, strict=True):
            for size, axis in zip(atom.type.shape, x.axes, strict=True):
                least[size] = min(least.get(size, axis.capacity), axis.capacity)
        layouts = [tuple(self._axis(n, least[n]) for n in atom.type.shape) for atom in atoms]
        pairs = zip(held, layouts, strict=True)
        return [Padded(layout.fit(self.b, x, axes), axes) for x, axes in pairs]

    def flat(self, atom: Atom) -> Padded:
        return layout.flatten(self.b, self.padded(atom), ops.times(self.b, *self.shape(atom)))
