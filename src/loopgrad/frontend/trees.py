"""Nested tuples, lists, dicts and dataclasses as a flat list of atoms, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..ir import Atom
from . import containers, memory
from .conversion import as_atom, list_items
from .trace import Trace
from .values import (
    Array,
    Column,
    Container,
    Maybe,
    Numbers,
    Value,
    is_list_or_tuple,
    is_number,
    is_python_number,
    kind_of,
    scalar,
)


@dataclass(frozen=True)
class Tree:
    """A value without its numbers. `kind` is a container's class, or one of the words below."""

    kind: Any
    children: tuple[Tree, ...] = ()
    keys: tuple[Any, ...] = ()
    # For a leaf, how it was held; for "other", the value itself.
    detail: Any = field(default=None, compare=False)

    def __str__(self) -> str:
        if isinstance(self.kind, str):
            return "*" if self.kind == "leaf" else repr(self.detail)
        names = [f"{key}=" for key in self.keys] or [""] * len(self.children)
        inside = (f"{name}{child}" for name, child in zip(names, self.children, strict=True))
        return f"{self.kind.__name__}({', '.join(inside)})"

    def ends(self, kind: str) -> Iterator[Any]:
        """The detail of each leaf, or of each "other"."""
        if self.kind == kind:
            yield self.detail
        for child in self.children:
            yield from child.ends(kind)

    @property
    def is_divided(self) -> bool:
        """Whether it has a ShardedArray in it."""
        return hasattr(self.kind, "IS_DIVIDED") or any(x.is_divided for x in self.children)

    def with_others(self, values: Iterator[Value]) -> Tree:
        if self.kind == "other":
            return replace(self, detail=next(values))
        return replace(self, children=tuple(child.with_others(values) for child in self.children))

    def build(self, cx: Trace, atoms: Iterable[Atom], as_numpy: bool = False) -> Value:
        """`as_numpy` makes NumPy scalars of the leaves that were Python numbers."""
        return self._build(cx, iter(atoms), as_numpy)

    def graft(self, cx: Trace, values: Iterable[Value]) -> Value:
        """This tree with whole values for its leaves."""
        return self._build(cx, iter(values), None)

    def _build(self, cx: Trace, rest: Iterator[Any], as_numpy: bool | None) -> Value:
        if self.kind == "other":
            return self.detail
        if self.kind == "leaf":
            return next(rest) if as_numpy is None else _leaf(cx, next(rest), self.detail, as_numpy)
        items = [child._build(cx, rest, as_numpy) for child in self.children]
        if issubclass(self.kind, tuple):
            return tuple.__new__(self.kind, items)
        if self.kind is list:
            return containers.new_list(cx, items)
        return containers.new(cx, self.kind, dict(zip(self.keys, items, strict=True)))


def _leaf(cx: Trace, atom: Atom, held_as: Any, as_numpy: bool) -> Value:
    if held_as in ("numbers", "NumPy numbers") and atom.type.rank == 1:
        return containers.new(cx, list, Numbers(atom, held_as == "numbers"))
    if held_as == "array" or atom.type.shape:
        return memory.new_array(cx, atom)
    return scalar(atom, held_as == "python" and not as_numpy and atom.type.dtype.char not in "fF")


def flatten(
    cx: Trace, value: Value, keep: Any = lambda atom: True, with_structure: bool = True
) -> tuple[Tree, list[Atom]]:
    """Leaves that `keep` rejects stay in the tree as they are.

    Unless `with_structure`, so do those that only describe others, such as a Ragged's offsets.
    """
    atoms: list[Atom] = []

    def leaf(value: Value, atom: Atom, held_as: str) -> Tree:
        if not keep(atom) or (held_as == "structure" and not with_structure):
            return Tree("other", detail=value)
        atoms.append(atom)
        return Tree("leaf", detail=held_as)

    def visit(value: Value) -> Tree:
        value = cx.usable(value)
        if isinstance(value, Array):
            return leaf(value, memory.read(cx, value), "array")
        if is_number(value):
            return leaf(value, as_atom(cx, value), "python" if is_python_number(value) else "numpy")
        held = cx.contents(value) if isinstance(value, Container) else None
        if isinstance(held, Numbers) and value.kind is list:
            return leaf(value, held.atom, "numbers" if held.is_python else "NumPy numbers")
        if isinstance(held, Column) and not cx.strategy.avoids_packing:
            cx.refuse(
                f"A long or growing {value.kind.__name__} crosses a transformation here.",
                "Stack its items into one array, or a `lg.Ragged`.",
            )
        if tree := top_level(cx, value):
            parts = dict(
                zip(
                    tree.keys or range(len(tree.children)),
                    children(cx, tree, value) or (),
                    strict=True,
                )
            )
            structure = getattr(tree.kind, "STRUCTURE", ())
            below = (
                leaf(x, as_atom(cx, x), "structure") if k in structure else visit(x)
                for k, x in parts.items()
            )
            return replace(tree, children=tuple(below))
        if isinstance(value, Maybe):
            cx.refuse(
                "A value that may be None crosses a transformation here.",
                "Give it a number on every path.",
            )
        return Tree("other", detail=value)

    return visit(value), atoms


def top_level(cx: Trace, value: Value) -> Tree | None:
    """The form of a container, with a leaf for each of its items."""
    if is_list_or_tuple(value):
        return Tree(kind_of(value), (Tree("leaf"),) * len(list_items(cx, value)))
    if isinstance(value, Container):
        keys = tuple(containers.fields(cx, value))
        return Tree(value.kind, (Tree("leaf"),) * len(keys), keys)
    return None


def children(cx: Trace, tree: Tree, value: Value) -> Sequence[Value] | None:
    """The items of `value`, if it is a container like the top of `tree`."""
    if issubclass(tree.kind, tuple | list) and issubclass(kind_of(value), tuple | list):
        items = list_items(cx, value)
        return items if len(items) == len(tree.children) else None
    if kind_of(value) is tree.kind and set(containers.fields(cx, value)) == set(tree.keys):
        return [containers.fields(cx, value)[key] for key in tree.keys]
    return None


def map_arrays(cx: Trace, change: Callable[[Array], Value], value: Value) -> Value:
    is_vector = isinstance(value, Container) and isinstance(cx.load(value), Numbers)
    tree = None if is_vector else top_level(cx, value)
    if tree is None:
        return change(value) if isinstance(value, Array) else value
    return tree.graft(cx, [map_arrays(cx, change, x) for x in children(cx, tree, value) or ()])


def arrays(cx: Trace, value: Value) -> list[Array]:
    leaves = flatten(cx, value, lambda atom: False)[0].ends("other")
    return [leaf for leaf in leaves if isinstance(leaf, Array)]


def flatten_like(cx: Trace, tree: Tree, value: Value) -> list[Value] | None:
    """The parts of `value` that stand where the tree's leaves do, or None if it has another form.

    None stands for zeros. Lists and tuples are alike, and the order of keys does not matter.
    """
    value = cx.usable(value)
    if tree.kind == "leaf" and isinstance(value, Container) and not is_list_or_tuple(value):
        return None
    if isinstance(tree.kind, str):
        return [value] if tree.kind == "leaf" else []
    parts = [None] * len(tree.children) if value is None else children(cx, tree, value)
    if parts is None:
        return None
    found = [
        flatten_like(cx, child, part) for child, part in zip(tree.children, parts, strict=True)
    ]
    return None if None in found else [leaf for part in found for leaf in part or ()]
