"""Makes the caller's linked objects the first rows of their classes.

Note [Given structures]
One walk must find all of the caller's objects of the linked classes, or one of them might get two
rows. So it starts from every leaf of those classes, once the reads that gave such leaves in the
trace before this one have been made again. The leaves get the first rows, in their own order. Each
column is then a Read of its own, so an attribute that the code does not use costs nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from ... import ops
from ...ir import CompileError
from ..arrays import arenas
from ..arrays.conversion import as_index
from ..containers.columns import Arrays, Column, Held
from ..containers.packing import placed_given
from ..containers.tables.given import taken_one_by_one
from ..inputs import structures
from ..inputs.boxes import Box
from ..inputs.long_lists import first_identity
from ..inputs.signatures import ALL_LEAVES, Leaves, Tag, fields_of
from ..state import Retrace, Trace
from ..state.places import Attribute, AttributeLists, Instances, Pool
from ..values import Conflict, Container, Dict, External, List, parts_of, sample_of

# Where linking is in the way, no more objects than this are taken apart one by one.
_MOST_LEAVES = 4000


def take_in(cx: Trace, kinds: Iterable[type]) -> NoReturn:
    """Trace again, with the caller's objects of these classes in rows."""
    links, inputs = cx.strategy.links, cx.inputs
    reads = [
        (None if read.leaf is None else inputs.leaves.values[read.leaf], read)
        for read in inputs.reads
        if read.key[0] not in (Tag.STATIC, Tag.NUMBER, Tag.ARRAY) and read.leaf != ALL_LEAVES
    ]
    attempt = frozenset((*links.given, *kinds)), len(inputs.leaves.values)
    if attempt in links.attempts:
        cx.refuse(
            "A linked object is reached through something that is made anew at each call.",
            "Pass the object as an argument.",
        )
    links.attempts.add(attempt)
    links.given, links.reads = attempt[0], reads
    raise Retrace


def open_structure(cx: Trace) -> None:
    """Call once the arguments have their values."""
    inputs, links = cx.inputs, cx.strategy.links
    if not links.given:
        return
    for sample, read in links.reads:
        leaf = inputs.leaves.seen.get(id(sample))
        if read.leaf is None or (leaf is not None and type(sample) not in links.given):
            owner = None if read.leaf is None or leaf is None else inputs.external(leaf)
            inputs.read(owner, read.getter, read.name, read.fixed)
    roots = tuple(inputs.leaf_of[x] for x in inputs.unopened)
    name = tuple(sorted(links.given, key=repr)), roots, tuple(inputs.trees)
    structure = inputs.read(External(ALL_LEAVES, inputs.leaves), _structure_of, name)
    if not links.given.issuperset(structure.sample.objects):
        take_in(cx, structure.sample.objects)
    for kind, count, names in inputs.read(structure, structures.rosters, ""):
        inputs.initial[Instances(sample_of(kind))] = as_index(cx, count), tuple(names.split())
    waiting, inputs.unopened[:], inputs.structure = inputs.unopened[:], [], structure
    inputs.roots.clear()
    for position, container in enumerate(waiting):
        problem = "A long list that holds linked objects has items that are not alike."
        error = CompileError(problem, "Put only objects in it, or tuples of one form.")
        inputs.initial[container] = _column(cx, structures.items_of, position, error)
    for place in sorted((x for x in cx.strategy.decided if isinstance(x, Attribute)), key=repr):
        _open_in_arena(cx, place)


def settle(cx: Trace) -> None:
    """Deal with the leaves that a read or the arguments have just given."""
    inputs, links = cx.inputs, cx.strategy.links
    if not links.given.issuperset(inputs.trees.values()):
        if not links.is_allowed:
            cx.refuse("A large tree of tuples, lists or dicts must be linked.", "Use arrays.")
        links.boxes = cx.strategy.pools_lists = True
        take_in(cx, inputs.trees.values())
    while inputs.undecided:
        container, fixed = inputs.undecided.pop()
        whole = inputs.external(inputs.leaf_of[container])
        kinds = structures.classes_to_link(whole.sample) if links.is_allowed else set()
        if not kinds <= links.given:
            take_in(cx, kinds)
        if kinds:
            inputs.unopened.append(container)
        elif len(inputs.leaves.values) > _MOST_LEAVES:
            cx.refuse(f"This call has more than {_MOST_LEAVES} parts.", "Put them in arrays.")
        elif isinstance(container, List):
            inputs.initial[container] = inputs.read(whole, _items, "", fixed)
        elif isinstance(container, Dict):
            inputs.initial[container] = taken_one_by_one(cx, container, whole)
        else:
            inputs.initial[container] = inputs.initial[inputs.read(whole, _fields, "", fixed)]
    if inputs.structure and (inputs.roots or inputs.unopened):
        take_in(cx, ())


def _structure_of(leaves: Leaves, name: Any) -> structures.Structure:
    return structures.structure_of(leaves.values, name)


def _items(items: list, _: str) -> tuple:
    return tuple(items)


def _fields(record: Any, _: str) -> dict[str, Any]:
    return fields_of(record)


def _column(cx: Trace, getter: Any, name: Any, error: CompileError) -> Held | Conflict:
    found = cx.inputs.read(cx.inputs.structure, getter, name)
    if found is None:
        return Conflict(error)
    return cx.inputs.initial[found] if isinstance(found, Container) else ()


def unlike(place: Attribute) -> CompileError:
    if issubclass(place.kind, Box):
        problem = f"A tree holds a {place.kind.form[0].__name__} that is unlike its others."
        return CompileError(problem, "Put only nodes, None, numbers, strings and arrays in it.")
    return CompileError(
        f"`{place.kind.__name__}.{place.name}` differs in type from one linked object to another,"
        " or holds something that such an object cannot.",
        "Give it one type in all of them, or None. Store a copy of a list that was passed in.",
    )


def open_attribute(cx: Trace, place: Attribute) -> None:
    """Give it what it holds at the start of the call."""
    initial = cx.inputs.initial
    if place in initial:
        return
    initial[place] = ()
    if (roster := initial.get(Instances(place.kind))) and place.name in roster[1]:
        name = place.kind, place.name, cx.strategy.links.tuples.get(place, False)
        initial[place] = _column(cx, structures.attribute_of, name, unlike(place))
        for pool in _pools_in(initial[place]):
            pool_of(cx, *pool.keys)


def _pools_in(x: Any) -> Iterator[AttributeLists]:
    """The pools that a column refers to."""
    for part in parts_of(x) if isinstance(x, Column | tuple) else ():
        yield from [part] if isinstance(part, AttributeLists) else _pools_in(part)


def pool_of(cx: Trace, name: str, kind: type) -> Pool:
    """Of the lists, or the tuples, that the attributes of this name hold."""
    pool, initial = AttributeLists(list, (name, kind)), cx.inputs.initial
    if pool not in initial:
        problem = f"What linked objects hold as `{name}` has items that are not alike."
        error = CompileError(problem, "Give all of the items one type.")
        for place, getter in ((pool, structures.extents_of), (pool.items, structures.listed_in)):
            initial[place] = _column(cx, getter, pool.keys, error) if cx.inputs.structure else ()
    return pool


def _open_in_arena(cx: Trace, place: Attribute) -> None:
    """For one that is written in place. An arena cannot gain arrays at its start once in use."""
    open_attribute(cx, place)
    inputs = cx.inputs
    if (held := inputs.initial[place]) != () and not isinstance(held, Conflict):
        before = len(cx.b.root.ops)
        inputs.initial[place] = held.combined((), lambda vector: vector, partial(_placed, cx))
        inputs.outermost.update(var for op in cx.b.root.ops[before:] for var in op.results)


def _placed(cx: Trace, column: Arrays) -> Arrays:
    if column.lists_of is not None:
        return column
    home, (identities, starts, *lengths) = column.elements.cell, column.vectors
    leaf = next(x for x, copy in cx.inputs.originals.items() if copy == cx.inputs.leaf_of[home])
    # An array that is there twice must be written in one place.
    firsts = ops.apply(cx.b, "subtract", first_identity(leaf), identities)
    column = replace(column, vectors=(identities, ops.read(cx.b, starts, (firsts,)), *lengths))
    return placed_given(cx, column, arenas.move(cx, home))
