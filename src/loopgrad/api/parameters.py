"""Takes apart the arguments of a derivative or a map, whatever objects hold their numbers."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from types import FunctionType, MethodType

from ..frontend import linked
from ..frontend.arrays import memory
from ..frontend.containers import trees
from ..frontend.containers.trees import Tree
from ..frontend.inputs import reads
from ..frontend.state import Trace
from ..frontend.state.places import Variable
from ..frontend.values import (
    Binding,
    Closure,
    External,
    Instance,
    Partial,
    Transformed,
    Value,
    is_divided,
    kind_of,
)
from ..ir import INT, Atom
from ..library.frames import trees as frames
from ..ragged import Ragged
from .staging import copies_of
from .static_leaves import split_object


class Parameters:
    """`leaves` are the parts whose atoms `vary`, and `given` is the arguments without them.

    `slopes` is the form of a gradient or a tangent, whose leaves are the `atoms`.

    An object that one argument reaches twice stays one object, with one gradient. Arrays, lists,
    dicts and dataclasses count once for each place that holds them.
    """

    def __init__(
        self, cx: Trace, arguments: Sequence[Value], is_one: bool, vary: Callable[[Atom], bool]
    ) -> None:
        self._cx, self._vary = cx, vary
        self.atoms: list[Atom] = []
        self.leaves: list[tuple[Value, Tree]] = []
        self._statics: list[Value] = []
        self._copied: list[Value] = []
        self._met: dict[Value, tuple[Tree, Tree]] = {}
        self._labels = 0
        pairs = list(map(self._visit_argument, arguments))
        both = (Tree(tuple, tuple(pair[side] for pair in pairs)) for side in (0, 1))
        self.given, self.slopes = pairs[0] if is_one else both
        self._refuse_kept_originals()

    def copies(self, atoms: Sequence[Atom]) -> Value:
        """What the function gets. A write to a copy is an error if the original is read too."""
        cx, rest = self._cx, iter(atoms)
        leaves = tuple(tree.build(cx, rest) for _, tree in self.leaves)
        for copy, original in copies_of(cx, tuple(x for x, _ in self.leaves), leaves).items():
            memory.overlap(copy, original)
        return self.given.unflatten(cx, leaves)

    def _visit_argument(self, x: Value) -> tuple[Tree, Tree]:
        self._met.clear()
        return self._visit(x)

    def _visit(self, x: Value) -> tuple[Tree, Tree]:
        cx, x = self._cx, self._cx.usable(x)
        if linked.is_structure(cx, x):
            self._statics.append(x)
            return trees.static(x), trees.static(x)
        if isinstance(x, External | Instance) and x in self._met:
            return self._met[x]
        if isinstance(x, Partial) and type(x.keywords) is Binding and x.arguments[0] in self._met:
            parts = trees.static(x.function), self._met[x.arguments[0]][0]
            return Tree(MethodType, parts), trees.static(x)
        if node := trees.values_of(cx, x):
            given, slopes = self._visit_items(*node)
            return (given, slopes) if slopes.leaves else (trees.static(x), slopes.children[0])
        is_leaf = kind_of(x) is Ragged or is_divided(x) or trees.is_packed(cx, x)
        if is_leaf or not (
            node := frames.split(cx, x) or trees.split(cx, x) or split_object(cx, x)
        ):
            return self._visit_leaf(x)
        if isinstance(x, External | Instance):
            return self._visit_object(x, *node)
        return self._visit_items(*node)

    def _visit_items(self, top: Tree, items: Sequence[Value]) -> tuple[Tree, Tree]:
        pairs = list(map(self._visit, items))
        given, slopes = (tuple(pair[side] for pair in pairs) for side in (0, 1))
        return replace(top, children=given), replace(top, children=slopes)

    def _visit_object(self, x: Value, top: Tree, items: Sequence[Value]) -> tuple[Tree, Tree]:
        kept = {
            k: v for k, v in zip(top.keys, items, strict=True) if not reads.is_cached(top.kind, k)
        }
        top, items = replace(top, keys=tuple(kept)), list(kept.values())
        self._labels += 1
        same = Tree("same", label=self._labels)
        self._met[x] = same, trees.static(None)  # A link back to it has no slope of its own.
        given, slopes = self._visit_items(replace(top, label=same.label), items)
        self._met[x] = same, same
        if given.leaves or given.find("same"):
            self._copied.append(x)
        elif not dataclasses.is_dataclass(top.kind):
            given = trees.static(x)  # It may be a marker, which the function tells by `is`.
            self._met[x] = given, same
        if dataclasses.is_dataclass(top.kind):
            del self._met[x]
        return given, slopes

    def _visit_leaf(self, x: Value) -> tuple[Tree, Tree]:
        if kind_of(x) is int:  # It may be too large for an atom.
            return trees.static(x), Tree("integer", keys=(INT,))
        tree, atoms = trees.flatten(self._cx, x, with_structure=False)
        if not all(map(self._vary, atoms)):
            return trees.static(x), Tree("integer", keys=(atoms[0].type.dtype,))
        self.atoms += atoms
        self._statics += tree.statics
        if not atoms:
            return tree, tree
        self.leaves.append((x, tree))
        return trees.LEAF, tree

    def _refuse_kept_originals(self) -> None:
        cx = self._cx
        held = (x for part in self._statics for x in _held_by(cx, part))
        for x in held if self._copied else ():
            if isinstance(x, External | Instance) and x in self._copied:
                cx.reject(
                    f"This argument holds a function that keeps the original {kind_of(x).__name__},"
                    " and so would not see the copy that is differentiated or mapped.",
                    "Make it a method, or pass the object to it.",
                )


def _held_by(cx: Trace, function: Value) -> Iterator[Value]:
    """What a function has bound or captured."""
    parts: Sequence[Value] = ()
    match function:
        case Partial():
            parts = (function.function, *function.arguments, *(x for _, x in function.keywords))
        case Transformed():
            parts = function.parts
        case Closure(frame=frame):
            yield from (cx.load(Variable(frame, name)) for name in frame.definition.captured)
        case External(sample=FunctionType(__code__=code)):
            yield from (cx.inputs.read(function, reads.closure_name, x) for x in code.co_freevars)
    for part in parts:
        yield part
        yield from _held_by(cx, part)
