"""Nested tuples, lists, dicts and objects as a flat list of atoms, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from types import MethodType
from typing import Any

import numpy as np

from ... import ops
from ...ir import Atom
from ..arrays import memory
from ..arrays.conversion import as_atom, unmasked
from ..encoded import parts as encoded
from ..state import Trace
from ..values import (
    Array,
    Binding,
    Coded,
    Container,
    Dict,
    External,
    List,
    ListOrTuple,
    Maybe,
    NumberOrArray,
    OrDefault,
    Partial,
    Set,
    Structured,
    Value,
    is_number,
    is_python_number,
    kind_of,
    scalar,
)
from . import contents
from .columns import Column, Numbers
from .contents import list_items
from .outside_fields import attributes_of
from .tables.index import Tables


@dataclass(frozen=True)
class Tree:
    """A value without its leaves. `kind` is a container's class, or else "leaf" or "static".

    Among the arguments of a derivative, it may also be "same", for the earlier object with this
    `label`, or "integer", for the None that is the slope of one.
    """

    kind: Any
    children: tuple[Tree, ...] = ()
    keys: tuple[Any, ...] = ()
    # How a leaf was held, a static part's value, or a defaultdict's factory.
    detail: Any = field(default=None, compare=False)
    label: int | None = None

    def __str__(self) -> str:
        if isinstance(self.kind, str):
            return {"leaf": "*", "same": "<the same object>"}.get(self.kind, repr(self.detail))
        names = [f"{key}=" for key in self.keys] or [""] * len(self.children)
        inside = (f"{name}{child}" for name, child in zip(names, self.children, strict=True))
        return f"{self.kind.__name__}({', '.join(inside)})"

    @property
    def leaves(self) -> list[Any]:
        """How each was held."""
        return [x.detail for x in self.find("leaf")]

    @property
    def statics(self) -> list[Value]:
        """The parts that are no leaves, which stay in the tree as they are."""
        return [x.detail for x in self.find("static")]

    def find(self, kind: str | type) -> list[Tree]:
        below = [x for child in self.children for x in child.find(kind)]
        return [self] if self.kind == kind else below

    @property
    def is_divided(self) -> bool:
        """Whether it has a ShardedArray in it."""
        return hasattr(self.kind, "IS_DIVIDED") or any(x.is_divided for x in self.children)

    def with_statics(self, values: Iterator[Value]) -> Tree:
        if self.kind == "static":
            return replace(self, detail=next(values))
        return replace(self, children=tuple(child.with_statics(values) for child in self.children))

    def build(self, cx: Trace, atoms: Iterable[Atom], as_numpy: bool = False) -> Value:
        """`as_numpy` makes NumPy scalars of the leaves that were Python numbers."""
        return self._build(cx, iter(atoms), as_numpy, {})

    def unflatten(self, cx: Trace, values: Iterable[Value]) -> Value:
        """This tree with whole values for its leaves."""
        return self._build(cx, iter(values), None, {})

    def _build(self, cx: Trace, rest: Iterator[Any], as_numpy: bool | None, made: dict) -> Value:
        if self.kind in ("static", "integer"):
            return self.detail
        if self.kind == "same":
            return made[self.label]
        if self.kind == "leaf":
            return next(rest) if as_numpy is None else _leaf(cx, next(rest), self.detail, as_numpy)
        items = (child._build(cx, rest, as_numpy, made) for child in self.children)
        if self.kind is Coded:
            return encoded.from_codes(cx, self.keys[0], next(items), rounds=bool(as_numpy))
        if self.kind is Structured:
            return encoded.from_fields(cx, self.detail, list(items))
        if self.kind is MethodType:
            return Partial(next(items), tuple(items), Binding())
        if issubclass(self.kind, tuple):
            return tuple.__new__(self.kind, items)
        if self.kind is Tables:
            return _with_values(cx, next(items), *self.detail)
        if self.kind is list:
            return contents.new_list(cx, items)
        own = made[self.label] = contents.new(cx, self.kind, {}, self.detail)  # for its items
        return cx.put(own, dict(zip(self.keys, items, strict=True)))


LEAF = Tree("leaf")


def static(value: Value) -> Tree:
    return Tree("static", detail=value)


def flat_tuple(length: int) -> Tree:
    return Tree(tuple, (LEAF,) * length)


def _leaf(cx: Trace, atom: Atom, held_as: Any, as_numpy: bool) -> Value:
    if held_as in ("numbers", "NumPy numbers") and atom.type.rank == 1:
        return contents.new(cx, list, Numbers(atom, held_as == "numbers"))
    if held_as == "array" or atom.type.shape:
        return memory.new_array(cx, atom)
    return scalar(atom, held_as == "python" and not as_numpy and atom.type.dtype.char not in "fF")


def values_of(cx: Trace, value: Value) -> tuple[Tree, Sequence[Value]] | None:
    """`split`, for a hashed dict of numbers. The tree holds its keys, so it must stay in scope."""
    held = cx.load(value) if isinstance(value, Dict) else None
    if not (isinstance(value, Dict) and isinstance(held, Tables) and held.entries):
        return None
    if not isinstance(numbers := held.entries.columns[1], Numbers):
        return None
    return Tree(Tables, (LEAF,), detail=(value, held)), [contents.new(cx, list, numbers)]


def _with_values(cx: Trace, values: Value, like: Dict, held: Tables) -> Value:
    if not isinstance(numbers := cx.load(values) if isinstance(values, List) else None, Numbers):
        cx.refuse("This needs a dict whose keys are known at compile time.", "Use an array.")
    numbers = replace(numbers, atom=ops.relabel(cx.b, numbers.atom, (held.entry_count,)))
    entries = replace(held.entries, columns=(held.entries.columns[0], numbers))
    return contents.new(cx, like.kind, replace(held, entries=entries), like.factory)


def holds_tables(cx: Trace, value: Value) -> bool:
    """Whether it is or has a set or a hashed dict, which `flatten` cannot take apart."""
    if isinstance(value, Dict | Set) and not isinstance(contents.contents_of(cx, value), dict):
        return True
    is_plain = isinstance(value, tuple | Dict | List) and not is_packed(cx, value)
    node = split(cx, value) if is_plain else None
    return node is not None and any(holds_tables(cx, item) for item in node[1])


def returned(cx: Trace, result: Maybe) -> Value:
    problem = "A transformed function returns None where it may return numbers."
    cx.require(result.is_present, TypeError, problem)
    return result.value


def flatten(
    cx: Trace,
    value: Value,
    keep: Callable[[Atom], bool] = lambda atom: True,
    with_structure: bool = True,
    is_result: bool = False,
) -> tuple[Tree, list[Atom]]:
    """Leaves that `keep` rejects stay in the tree as they are.

    Unless `with_structure`, so do those that only describe others, such as a Ragged's offsets. A
    result that may be None fails only in a run where it is.
    """
    atoms: list[Atom] = []

    def leaf(value: Value, atom: Atom, held_as: str) -> Tree:
        if not keep(atom) or (held_as == "structure" and not with_structure):
            return static(value)
        atoms.append(atom)
        return Tree("leaf", detail=held_as)

    def visit(value: Value) -> Tree:
        value = encoded.lifted(unmasked(cx, cx.usable(value)))
        if isinstance(value, OrDefault):
            cx.refuse(
                "A container or a default crosses a transformation here.", "Use `list` of it."
            )
        if isinstance(value, Array):
            return leaf(value, memory.read(cx, value), "array")
        if is_number(value):
            return leaf(value, as_atom(cx, value), "python" if is_python_number(value) else "numpy")
        held = contents.contents_of(cx, value) if isinstance(value, Container) else None
        if isinstance(held, Numbers) and isinstance(value, List):
            return leaf(value, held.atom, "numbers" if held.is_python else "NumPy numbers")
        if is_packed(cx, value):
            cx.refuse(
                f"A long or growing {kind_of(value).__name__} crosses a transformation here.",
                "Stack its items into one array, or a `lg.Ragged`.",
            )
        if node := split(cx, value):
            tree, items = node
            structure = [tree.keys.index(key) for key in getattr(tree.kind, "STRUCTURE", ())]
            below = (
                leaf(x, as_atom(cx, x), "structure") if i in structure else visit(x)
                for i, x in enumerate(items)
            )
            return replace(tree, children=tuple(below))
        if isinstance(value, Maybe) and is_result:
            return visit(returned(cx, value))
        if isinstance(value, Maybe):
            cx.refuse(
                "A value that may be None crosses a transformation here.",
                "Give it a number on every path.",
            )
        if isinstance(value, NumberOrArray):
            as_atom(cx, value)  # which refuses
        return static(value)

    return visit(value), atoms


def flatten_numbers(cx: Trace, value: Value, what: str) -> tuple[Tree, list[Atom]]:
    """`flatten`, for what would take the codes of times or strings for numbers."""
    tree, atoms = flatten(cx, value)
    for part in tree.find(Coded):
        cx.refuse(f"{what} cannot take {part.keys[0]}.", "Convert it with `.astype`.")
    return tree, atoms


def is_packed(cx: Trace, value: Value) -> bool:
    """Whether `flatten` takes this container whole, or refuses it."""
    held = contents.contents_of(cx, value) if isinstance(value, Container) else None
    is_vector = isinstance(held, Numbers) and isinstance(value, List)
    return is_vector or (isinstance(held, Column) and not cx.strategy.avoids_packing)


def split(cx: Trace, value: Value) -> tuple[Tree, Sequence[Value]] | None:
    """A container's tree, with a leaf for each of its items, and those. Every walk is by this."""
    if isinstance(value, ListOrTuple):
        items = list_items(cx, value)
        return Tree(kind_of(value), (LEAF,) * len(items)), items
    if isinstance(value, Container) and not isinstance(value, Set):
        fields = contents.fields(cx, value)
        if isinstance(fields.get("$mask"), Maybe) and value.kind is np.ma.MaskedArray:
            fields = fields | {"$mask": cx.call(np.ma.getmaskarray, value)}
        tree = Tree(value.kind, (LEAF,) * len(fields), tuple(fields), value.factory)
        return tree, list(fields.values())
    if isinstance(value := encoded.lifted(value), Coded):
        return Tree(Coded, (LEAF,), (value.dtype,)), [value.codes]
    if isinstance(value, Structured):
        parts, form = encoded.fields(cx, value), (value.dtype, value.kind)
        return Tree(Structured, (LEAF,) * len(parts), value.names, form), parts
    return None


def items_like(cx: Trace, tree: Tree, value: Value) -> Sequence[Value] | None:
    """The items of `value`, if it is a container like the top of `tree`."""
    if issubclass(tree.kind, tuple | list) and isinstance(value, ListOrTuple):
        items = list_items(cx, value)
        return items if len(items) == len(tree.children) else None
    if tree.kind in (Coded, Structured):
        if node := split(cx, value):
            return node[1] if (node[0].kind, node[0].keys) == (tree.kind, tree.keys) else None
        return [value] if tree.kind is Coded else None
    if not isinstance(value, Container | External) or kind_of(value) is not tree.kind:
        return None
    held = contents.fields(cx, value) if isinstance(value, Container) else attributes_of(cx, value)
    return [held[key] for key in tree.keys] if set(held) == set(tree.keys) else None


def map_leaves(
    cx: Trace, is_leaf: Callable[[Value], bool], change: Callable[[Value], Value], value: Value
) -> Value:
    """New containers, with these leaves changed."""
    if is_leaf(value):
        return change(value)
    node = split(cx, value)
    if node is None:
        return value
    return node[0].unflatten(cx, [map_leaves(cx, is_leaf, change, x) for x in node[1]])


def map_arrays(cx: Trace, change: Callable[[Array], Value], value: Value) -> Value:
    def is_leaf(x: Value) -> bool:
        return isinstance(cx.load(x), Numbers) if isinstance(x, Container) else isinstance(x, Array)

    return map_leaves(cx, is_leaf, lambda x: change(x) if isinstance(x, Array) else x, value)


def leaves(cx: Trace, value: Value) -> list[Value]:
    """Its arrays and numbers, as they are."""
    parts = flatten(cx, value, lambda atom: False)[0].statics
    return [x for x in parts if isinstance(x, Array) or is_number(x)]


def arrays(cx: Trace, value: Value) -> list[Array]:
    return [leaf for leaf in leaves(cx, value) if isinstance(leaf, Array)]


def flatten_like(cx: Trace, tree: Tree, value: Value) -> list[Value] | None:
    """The parts of `value` that stand where the tree's leaves do, or None if it has another form.

    None stands for zeros. Lists and tuples are alike, and the order of keys does not matter.
    """
    objects: dict[int | None, Value] = {}

    def visit(tree: Tree, value: Value) -> list[Value] | None:
        value = cx.usable(value)
        if tree.kind == "leaf":
            is_record = isinstance(value, Container) and not isinstance(value, ListOrTuple)
            return None if is_record else [value]
        if tree.kind == "same":
            return [] if value in (None, objects[tree.label]) else None
        if tree.kind == "integer":
            _require_no_slope(cx, value)
        if isinstance(tree.kind, str):
            return []
        objects[tree.label] = value
        parts = [None] * len(tree.children) if value is None else items_like(cx, tree, value)
        if parts is None:
            return None
        found = []
        for pair in zip(tree.children, parts, strict=True):
            if (own := visit(*pair)) is None:
                return None
            found += own
        return found

    return visit(tree, value)


def _require_no_slope(cx: Trace, tangent: Value) -> None:
    """A copy of the integer itself may stand there, but a float was meant to count."""
    for atom in (x for x in flatten(cx, tangent)[1] if x.type.dtype.kind in "fc"):
        is_zero = ops.reduce(cx.b, "minimum", ops.apply(cx.b, "equal", atom, 0))
        cx.require(is_zero, TypeError, "an integer has no tangent: give None, or make it a float")
