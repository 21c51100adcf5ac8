"""Between a whole array and the blocks of it that the members of a mesh hold."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import ops
from ...ir import ZERO, Atom, Builder, Size
from ...ops import MeshAxis, Over, Span

# For each axis of an array, the mesh's axes that divide it, slowest first.
Layout = tuple[tuple[MeshAxis, ...], ...]


def member_count(axes: Sequence[MeshAxis]) -> int:
    return math.prod(axis.size for axis in axes)


def position(b: Builder, axes: Sequence[MeshAxis]) -> Size:
    """Which of the blocks is this member's."""
    total = ZERO
    for axis in axes:
        total = total * axis.size + ops.member(b, axis)
    return total


def own_block(b: Builder, x: Atom, layout: Layout) -> Atom:
    """The lengths must divide."""
    spans = []
    for length, axes in zip(x.type.shape, layout, strict=True):
        part = ops.size(b, "floor_divide", length, member_count(axes)) if axes else length
        spans.append(Span(ops.times(b, position(b, axes), part), part))
    return ops.read(b, x, tuple(spans))


def all_blocks(b: Builder, x: Atom, layout: Layout, why: str) -> Atom:
    for along, axes in enumerate(layout):
        for axis in reversed(axes):
            shape = x.type.shape
            stack = b.emit(ops.ALL_GATHER, (x, Size(axis.size)), Over(axis, why))
            joined = (*shape[:along], shape[along] * axis.size, *shape[along + 1 :])
            x = ops.reshape(b, ops.move_axis(b, stack, 0, along), joined)
    return x


def moved(b: Builder, x: Atom, old: Layout, new: Layout, why: str) -> Atom:
    """A block of one layout, as the block of another."""
    pairs = [((), ()) if was == now else (was, now) for was, now in zip(old, new, strict=True)]
    whole = all_blocks(b, x, tuple(was for was, _ in pairs), why)
    return own_block(b, whole, tuple(now for _, now in pairs))
