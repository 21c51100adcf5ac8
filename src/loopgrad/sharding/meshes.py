"""`Mesh`, and `P`, which says how an array is divided over one."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..frontend import containers
from ..frontend.registry import intrinsic
from ..frontend.state import Trace
from ..frontend.values import ByValue, Container, Value
from ..ops import MeshAxis
from ..transforms.sharding.blocks import Layout, member_count


class P(ByValue):
    """For each axis of an array: the name of the mesh's axis that divides it, several, or None.

    Axes that are left out are not divided. The array is replicated on the mesh's other axes.
    """

    __slots__ = ("_entries",)

    def __init__(self, *entries: Any) -> None:
        self._entries = tuple(tuple(x) if isinstance(x, list) else x for x in entries)
        names = [name for group in self.groups for name in group]
        if len(set(names)) < len(names):
            raise ValueError(f"{self} uses an axis of the mesh twice")

    @property
    def groups(self) -> tuple[tuple[Any, ...], ...]:
        found = [() if x is None else x if isinstance(x, tuple) else (x,) for x in self._entries]
        while found and not found[-1]:
            found.pop()
        return tuple(found)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._entries)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, P) and self.groups == other.groups

    def __hash__(self) -> int:
        return hash(self.groups)

    def __repr__(self) -> str:
        return f"P({', '.join(map(repr, self._entries))})"


class Mesh(ByValue):
    """A grid of members with named axes: threads, or with `comm`, an mpi4py communicator's ranks.

    Ranks fill it in C order. Every rank of `comm` must make the mesh.
    """

    __slots__ = ("_axes", "_comm")

    def __init__(self, shape: Mapping[Any, int], comm: Any = None) -> None:
        if not isinstance(shape, Mapping):
            raise TypeError(
                f'a mesh takes its axes\' sizes by name, as in {{"x": 2}}, not {shape!r}'
            )
        sizes = tuple(map(operator.index, shape.values()))
        if min(sizes, default=1) < 1:
            raise ValueError(f"each axis of a mesh needs at least one member, unlike {dict(shape)}")
        lines: Sequence[Any] = [None] * len(sizes)
        if comm is not None:
            from ..backends.meshes.ranks import divide

            if comm.size != math.prod(sizes):
                raise ValueError(
                    f"the mesh {dict(shape)} has {math.prod(sizes)} members, but its communicator"
                    f" has {comm.size} ranks: start it with `mpiexec -n {math.prod(sizes)}`"
                )
            lines = divide(comm, sizes)
        self._axes, self._comm = tuple(map(MeshAxis, shape, sizes, lines)), comm

    @property
    def axes(self) -> tuple[MeshAxis, ...]:
        return self._axes

    @property
    def comm(self) -> Any:
        return self._comm

    @property
    def axis_names(self) -> tuple[Any, ...]:
        return tuple(axis.name for axis in self._axes)

    @property
    def shape(self) -> dict[Any, int]:
        return {axis.name: axis.size for axis in self._axes}

    @property
    def size(self) -> int:
        return member_count(self._axes)

    def layout(self, spec: P, rank: int) -> Layout:
        """The axes that divide each axis of an array of this rank."""
        if not isinstance(spec, P):
            raise TypeError(f"a spec is a `P`, such as P('x'), not {spec!r}")
        named = {axis.name: axis for axis in self._axes}
        if unknown := [name for group in spec.groups for name in group if name not in named]:
            raise ValueError(f"{spec} names {unknown[0]!r}, which is no axis of {self}")
        if len(spec.groups) > rank:
            found = f"a {rank}-d array" if rank else "a value that has no axes to divide"
            raise ValueError(f"{spec} divides axis {len(spec.groups) - 1}, but is given {found}")
        groups = (*spec.groups, *[()] * (rank - len(spec.groups)))
        return tuple(tuple(named[name] for name in group) for group in groups)

    def local_index(self, shape: Sequence[int], spec: P) -> tuple[slice, ...]:
        """This process's part of an array of this shape: one block for a rank, or else all."""
        index, layout = [], self.layout(spec, len(shape))
        for along, (length, axes) in enumerate(zip(shape, layout, strict=True)):
            if length % member_count(axes):
                raise ValueError(indivisible(along, axes).format(length))
            start, count = 0, length
            for axis in axes if self._comm is not None else ():
                count //= axis.size
                start += axis.ranks.comm.rank * count
            index.append(slice(start, start + count))
        return tuple(index)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mesh) and self._axes == other._axes

    def __hash__(self) -> int:
        return hash(self._axes)

    def __repr__(self) -> str:
        return f"Mesh({self.shape}{', comm=...' * (self._comm is not None)})"


def indivisible(along: int, axes: Sequence[MeshAxis]) -> str:
    """A template for the length."""
    names = " and ".join(map(str, axes)).replace("{", "{{").replace("}", "}}")
    return (
        f"axis {along} has length {{}}, which the {member_count(axes)} members along {names} do not"
        " divide. Pad or trim it to a multiple"
    )


def spec_of(layout: Layout) -> P:
    groups = (tuple(axis.name for axis in axes) for axes in layout)
    return P(*(group[0] if len(group) == 1 else group or None for group in groups))


@intrinsic(P)
def _spec(cx: Trace, *entries: Value) -> Value:
    return cx.run_now(P, *cx.constant(entries, "An axis's name"))


@intrinsic(Mesh)
def _mesh(cx: Trace, shape: Value, comm: Value = None) -> Value:
    if comm is not None:
        cx.refuse("A mesh of ranks cannot be made in compiled code.", "Make it outside.")
    if not isinstance(shape, Container):
        return cx.run_now(Mesh, shape)  # which says what it takes
    sizes = {k: cx.constant(n, "A mesh's size") for k, n in containers.fields(cx, shape).items()}
    return cx.run_now(Mesh, sizes)
