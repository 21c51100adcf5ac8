"""Traces a function into a block of its own, for a transformation to work on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .. import ops, passes
from ..frontend import containers
from ..frontend.arrays import arenas, memory, views
from ..frontend.arrays.broadcasting import conform, spell_shapes
from ..frontend.arrays.conversion import as_atom, dtype_of
from ..frontend.containers import trees
from ..frontend.containers.contents import list_items
from ..frontend.containers.settings import is_setting
from ..frontend.containers.trees import Tree
from ..frontend.control.joins.atoms import Fork, Side
from ..frontend.control.joins.heaps import Join
from ..frontend.outputs.results import changed_places
from ..frontend.state import Raised, Trace, setting
from ..frontend.state.context import Calls, Heap
from ..frontend.values import Cell, Conflict, Container, ListOrTuple, Value, is_static
from ..ir import ZERO, Atom, Block, Builder, Type, Var
from ..library.frames.trees import in_order_of
from ..transforms.calls import link
from .static_leaves import EscapeCheck


@dataclass
class TracedBlock:
    block: Block
    # The form of the function's result. Its leaves are the block's results.
    result: Tree
    # The heap afterwards, if the function changed it, in terms of the block's last results.
    changes: Join | None = None
    # Whether it wrote to outer arrays. Those writes are dropped.
    wrote_arrays: bool = False

    def apply_changes(self, b: Builder, heap: Heap, results: Sequence[Atom]) -> None:
        if self.changes:
            slots = self.changes.slots.variables
            ops.define(b, slots, Block((), (), tuple(results[len(results) - len(slots) :])))
            heap.update(self.changes.heap)


@contextmanager
def writing_nothing_shared(cx: Trace, problem: str, rewrite: str) -> Iterator[None]:
    """For the code of one lane or member, which may change only what is made inside."""
    memory.resolve_all(cx)
    before, cx.heap = cx.heap, dict(cx.heap)
    with (
        setting(cx.enclosing, is_staged=True, calls=Calls()),
        arenas.own_arrays_only(cx, f"{problem} {rewrite}"),
    ):
        yield
    for place in changed_places(cx.inputs, cx.heap, before):
        is_lost = isinstance(place, Cell) and isinstance(cx.heap[place], Conflict)
        if is_setting(place) and is_static(cx.heap[place]):  # Every lane makes the same change.
            before[place] = cx.heap[place]
        elif not (is_lost or arenas.has_only_moved(place, cx.heap[place])):
            cx.b.location = cx.log.written_at.get(place, cx.b.location)
            cx.reject(problem, rewrite)
    cx.heap = before


def stage(
    cx: Trace,
    run: Callable[[list[Atom]], Value],
    arguments: Sequence[Atom],
    params: Sequence[Var] = (),
    keeps_records: bool = False,
) -> TracedBlock:
    """Trace `run` on stand-ins for `arguments`. Its writes to outer arrays are dropped.

    With `keeps_records`, what it puts in outer lists, objects and variables is in its results.
    """
    escapes, start, cx.heap = EscapeCheck(cx), Fork(cx.heap, cx.frames), dict(cx.heap)
    # Made after the fork, so that the join sees that they are not in scope beyond it.
    params = params or [Var(argument.type) for argument in arguments]
    try:
        with (
            setting(cx.enclosing, is_staged=True, calls=Calls()),
            arenas.own_arrays_only(cx, None),
            cx.b.inside() as scope,
        ):
            tree, results = trees.flatten(cx, run([x.atom for x in params]), is_result=True)
            escapes.refuse(tree.statics)
            places = changed_places(cx.inputs, cx.heap, start.heap)
    except Raised:
        # The check that raises must be in the program, whether or not there are values for it.
        passes.inline(cx.b, scope.finish((), params), arguments or _zeros_for(cx.b, params))
        raise
    finally:
        after, cx.heap = cx.heap, start.heap
    records = [place for place in places if not isinstance(place, Cell)]
    if records and not keeps_records:
        problem = "A function with a custom rule changes a list, dict or variable outside itself."
        cx.refuse(problem, "Return the value instead.")
    join = None
    cells = [place for place in places if isinstance(place, Cell)]
    written = [x for x in cells if not (x.is_arena or isinstance(after[x], Conflict))]
    cx.log.scratch.update(written)
    if records:
        # The records may hold arrays that were placed inside, and that have gone with the writes.
        lost = memory.overwritten(cx.b, "array")
        for cell in cells:
            has_grown = cell.is_arena and _type_of(after[cell]) != _type_of(cx.load(cell))
            after[cell] = lost if has_grown else cx.load(cell)
        join = Join(cx, start, [Side(after, scope)])
        results += join.slots.side(0)
    block = link(scope.finish(results, params), cx.enclosing.decisions)
    return TracedBlock(block, tree, join, bool(written))


def _type_of(held: Atom | Conflict) -> Type | None:
    return None if isinstance(held, Conflict) else held.type


def _zeros_for(b: Builder, params: Sequence[Var]) -> list[Atom]:
    lengths = {var: ZERO for var in params if var.type == ZERO.type}
    types = (var.type.substitute(lambda v: lengths.get(v, v.atom)) for var in params)
    return [ops.zeros(b, type) for type in types]


def copies_of(cx: Trace, original: Value, copy: Value) -> dict[Cell, Cell]:
    """Lays out the new arrays of `copy` like those of `original`. Returns the cell behind each.

    The layout decides whether `ravel` gives a view, and what `order="K"` means.
    """
    sources = {}
    for new, old in zip(trees.arrays(cx, copy), trees.arrays(cx, original), strict=True):
        if new is old:
            continue
        sources[new.cell], new.cell.is_swapped = old.cell, old.cell.is_swapped
        if not old.view:
            new.cell.strides = old.cell.strides
        elif len(old.shape) > 1 and not views.is_c_contiguous(old):
            new.cell.strides = None
    return sources


def split_arguments(cx: Trace, both: Value) -> tuple[list[Value], dict[str, Value]]:
    """Those by position and those by name, from a tuple and a dict in a pair."""
    args, kwargs = cx.unpack(both)
    assert isinstance(kwargs, Container)
    return cx.unpack(args), containers.fields(cx, kwargs)


def call_on_copies(
    cx: Trace, f: Value, tree: Tree, leaves: Sequence[Value], kwargs: dict[str, Value] | None
) -> Value:
    """The arguments are the tree with these leaves. Without `kwargs`, it is `(args, kwargs)`.

    Its containers are new, so `f` may not change them.
    """
    older = set(cx.heap)
    own = tree.unflatten(cx, leaves)
    args, kwargs = split_arguments(cx, own) if kwargs is None else (cx.unpack(own), kwargs)
    problem = "A mapped function changes a list, dict or dataclass that is mapped."
    with leaving_copies_alone(cx, older, problem):
        return cx.call(f, *args, **kwargs)


@contextmanager
def leaving_copies_alone(cx: Trace, older: Iterable[Any], problem: str) -> Iterator[None]:
    """Refuses a change to the containers made since `older`, which the caller would not see."""
    copies = {x: cx.heap[x] for x in cx.heap.keys() - older if isinstance(x, Container)}
    yield
    if any(cx.heap[place] != held for place, held in copies.items()):
        cx.reject(problem, "Return the new values.")


def as_pair(cx: Trace, value: Value, problem: str, rewrite: str) -> tuple[Value, ...]:
    if not isinstance(value, ListOrTuple) or len(list_items(cx, value)) != 2:
        cx.reject(problem, rewrite)
    return list_items(cx, value)


def matching(
    cx: Trace, value: Value, tree: Tree, types: Sequence[Type], what: str, exact: bool = False
) -> list[Atom]:
    """The leaves of a tangent or cotangent, in the types of the values that they belong to.

    Those of integers are zero, unless `exact`.
    """
    value = in_order_of(cx, tree, value)
    parts = trees.flatten_like(cx, tree, value)
    if parts is None:
        found = trees.flatten(cx, value)[0]
        problem = f"The {what} has the form {found}, but needs the form {tree}."
        cx.reject(problem, "Give one array for each `*`.")
    atoms = []
    for part, type in zip(parts, types, strict=True):
        if part is None or (type.dtype.kind not in "fc" and not exact):
            atoms.append(ops.zeros(cx.b, type))
            continue
        if type.dtype.kind != "c" and dtype_of(cx, part).kind == "c":
            problem = f"The {what} is complex, but belongs to a real value."
            cx.reject(problem, "Give its `.real`, or make the value complex too.")
        atom = as_atom(cx, part, type.dtype)
        (given, wanted), sizes = spell_shapes(atom.type.shape, type.shape)
        message = f"the {what} has shape {given}, not {wanted}"
        atoms.append(conform(cx, atom, type.shape, message, *sizes))
    return atoms
