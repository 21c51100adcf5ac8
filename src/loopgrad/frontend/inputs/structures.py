"""Takes apart the linked objects that a call is given. See Note [Given structures].

This runs at every call, so it leaves its loops to Python's built-ins where it can.
"""

from __future__ import annotations

import abc
import gc
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial, wraps
from itertools import chain, repeat
from operator import attrgetter, is_not, itemgetter
from types import MemberDescriptorType, SimpleNamespace
from typing import Any, Generic, Protocol
from weakref import WeakValueDictionary

import numpy as np

from ..registry import is_builtin_to_us, is_users
from .array_likes import stands_for_array
from .boxes import CONTENT, boxes_in, changeable_in, is_mixed
from .long_lists import Apart, Layout, table_apart, taken_apart
from .long_tables import TABLES
from .reads import Missing, own_attribute
from .snapshots import Snapshot

# So many objects of classes that lead to their own are a structure, and not a model with parts.
MANY = 8
_EMPTY_BASES = (object, SimpleNamespace, abc.ABC, Generic, Protocol)
_SEQUENCES = (list, tuple, deque)
_UNWATCHED = frozenset((np.ndarray, np.void, set))
_MUTABLE = frozenset((list, deque, *TABLES))


class AnyLength(tuple):
    """In a column, it stands for a tuple. Its one item is a list of that tuple's."""


def is_plain_class(kind: type) -> bool:
    """Whether a new instance with the same attributes is a copy of an old one."""
    is_native = any(not is_users(base) for base in kind.__mro__ if base not in _EMPTY_BASES)
    is_made_plainly = kind.__new__ in (object.__new__, SimpleNamespace.__new__)
    return is_made_plainly and not (is_native or hasattr(kind, "__del__"))


def is_linkable(kind: type) -> bool:
    return is_users(kind) and is_plain_class(kind) and not stands_for_array(kind)


def _opener(kind: type) -> Callable[[Any], Iterable[Any]] | None:
    """What gives the things that an instance holds, if a walk goes through it."""
    if kind in _SEQUENCES:
        return iter
    if is_linkable(kind):
        return _slots_and_attributes if _slots(kind) or not kind.__dictoffset__ else _attributes
    return gc.get_referents if kind in TABLES or issubclass(kind, tuple) else None


def _attributes(x: Any) -> Iterable[Any]:
    return x.__dict__.values()


def _slots_and_attributes(x: Any) -> Iterable[Any]:
    return gc.get_referents(x)


def objects_in(queue: list[Any]) -> Iterator[Any]:
    """The objects that these are or lead to, nearest first. What it goes through is appended."""
    openers = {kind: _opener(kind) for kind in set(map(type, queue))}
    seen = set(map(id, queue))
    for x in queue:
        opener: Any = openers[type(x)]
        if opener is _attributes or opener is _slots_and_attributes:
            yield x
        for part in opener(x):
            if (kind := type(part)) not in openers:
                openers[kind] = _opener(kind)
            if openers[kind] and id(part) not in seen:
                seen.add(id(part))
                queue.append(part)


def objects_after(x: Any) -> Iterator[Any]:
    """Those that it leads to, which may include itself."""
    return objects_in([gc.get_referents(x)])


def classes_to_link(x: Any) -> set[type]:
    """For a long list, or for a dataclass, which may only hold a structure and be no part of it."""
    if isinstance(x, list | dict):
        return set(map(type, objects_in([x])))
    others = set(map(type, objects_after(x)))
    is_part = type(x) in others or any(type(x).__base__ in other.__mro__[:-1] for other in others)
    return {type(x)} if is_part and is_linkable(type(x)) else set()


def structure_of(
    leaves: Sequence[Any], name: tuple[tuple[type, ...], tuple[int, ...], tuple[int, ...]]
) -> Structure:
    """`name` has the classes of the leaves to start from, and the numbers of lists and trees."""
    roots = [x for x in leaves if type(x) in name[0]]
    lists, trees = ([leaves[leaf] for leaf in numbers] for numbers in name[1:])
    if (latest := _latest.get(name)) is None or not latest.is_that_of([*roots, *lists, *trees]):
        if latest is not None:
            latest.itself = None
        latest = _latest[name] = Structure(roots, lists, trees)
        latest.itself = latest
    return latest


# A structure is often passed again unchanged. Each of these refers to itself, so that it lasts
# until Python next collects cycles of its age, and keeps the caller's objects alive no longer.
_latest: WeakValueDictionary[Any, Structure] = WeakValueDictionary()


class Structure:
    """All the objects that some of a call's leaves lead to, by class."""

    itself: Structure | None = None

    def __init__(self, roots: list[Any], lists: list[Any], trees: list[Any]) -> None:
        self._starts, self.lists = [*roots, *lists, *trees], lists
        found, walked = defaultdict(list), [*roots, *lists]
        for x in objects_in(walked):
            found[type(x)].append(x)
        self.objects: dict[type, list[Any]] = dict(found)
        self._dicts = {k: list(map(vars, own)) for k, own in found.items() if k.__dictoffset__}
        self.names = {
            kind: [*_slots(kind), *dict.fromkeys(chain.from_iterable(self._dicts.get(kind, ())))]
            for kind in found
        }
        self._pooled: dict[tuple[str, type], list] = {}
        # What has been read from it, and cannot change unless the snapshot does.
        self.columns: dict[Any, Any] = {}
        boxes = boxes_in(trees)
        changeable = changeable_in(boxes)
        self._snapshot = None if changeable is None else self._snapshot_of(walked + changeable)
        self.objects |= boxes
        self.names |= {kind: [CONTENT] for kind in boxes}

    def _snapshot_of(self, walked: list[Any]) -> Snapshot | None:
        for kind, own in self.objects.items():
            if not all(all(map(hasattr, own, repeat(name))) for name in _slots(kind)):
                return None
        containers = [x for x in walked if type(x) in _MUTABLE]
        objects = list(chain.from_iterable(self.objects.values()))
        return Snapshot(objects, [*containers, *chain.from_iterable(self._dicts.values())])

    def is_that_of(self, starts: list[Any]) -> bool:
        has_roots = list(map(id, starts)) == list(map(id, self._starts))
        return has_roots and self._snapshot is not None and self._snapshot.is_current()

    @cached_property
    def rows(self) -> dict[int, int]:
        pairs = (zip(map(id, own), range(len(own)), strict=True) for own in self.objects.values())
        return dict(chain.from_iterable(pairs))

    def values(self, kind: type, name: str) -> list[Any]:
        """With Missing for each object that lacks it."""
        if name == CONTENT:
            return self.objects[kind]
        is_slot = name in _slots(kind)
        holders = self.objects[kind] if is_slot else self._dicts[kind]
        try:
            return list(map(attrgetter(name) if is_slot else itemgetter(name), holders))
        except (AttributeError, KeyError):
            return list(map(own_attribute, self.objects[kind], repeat(name)))

    def pooled(self, name: str, kind: type) -> list:
        """The lists, or the tuples, that the attributes of this name hold."""
        if (name, kind) not in self._pooled:
            held = (self.values(owner, name) for owner, own in self.names.items() if name in own)
            found = {id(x): x for x in chain.from_iterable(held) if type(x) is kind}
            self._pooled[name, kind] = list(found.values())
        return self._pooled[name, kind]

    def taken_apart(
        self, items: Sequence[Any], name: str = "", pools_tuples: bool = False
    ) -> Apart | tuple | None:
        """An empty tuple if there are none, and None if they are not alike."""
        found = items and taken_apart(
            items, partial(self.linked, name=name, pools_tuples=pools_tuples)
        )
        return Apart(*found) if found else None if items else ()

    def linked(
        self, items: Any, kinds: set[type], name: str = "", pools_tuples: bool = False
    ) -> tuple[Layout, list] | None:
        if kinds <= self.objects.keys():
            return self._links(items, kinds, map(type, items))
        if name == CONTENT:
            return self._boxed(items, kinds)
        is_ragged = kinds == {tuple} and (
            pools_tuples or len(set(map(len, items))) > 1 or not items[0]
        )
        if name and (kinds == {list} or is_ragged):
            (kind,) = kinds
            places = {id(x): place for place, x in enumerate(self.pooled(name, kind))}
            if all(id(x) in places for x in items):
                layout = Layout(list, keys=(name, kind))
                layout = Layout(AnyLength, (layout,), (0,)) if is_ragged else layout
                return layout, [_looked_up(places, map(id, items))]
        if all(map(callable, items)) and all(map(is_builtin_to_us, items)):
            options = tuple(sorted(set(items), key=repr))
            return Layout(str, keys=options), [np.array(list(map(options.index, items)))]
        return None

    def _links(self, items: Any, kinds: set[type], own: Iterator[type]) -> tuple[Layout, list]:
        options, rows = tuple(sorted(kinds, key=repr)), _looked_up(self.rows, map(id, items))
        tags = {kind: tag for tag, kind in enumerate(options)}
        vector = _looked_up(tags, own) if len(tags) > 1 else np.zeros_like(rows)
        return Layout(object, keys=options), [rows, vector]

    @cached_property
    def _classes(self) -> dict[int, type]:
        return {id(x): kind for kind, own in self.objects.items() for x in own}

    def _boxed(self, items: Any, kinds: set[type]) -> tuple[Layout, list] | None:
        """For the children of nodes. The nodes themselves are what their boxes hold."""
        if any(items is own for own in self.objects.values()) or not is_mixed(items, kinds):
            return None
        own: list[Any] = list(map(self._classes.get, map(id, items)))
        return None if None in own else self._links(items, set(own), iter(own))


def _looked_up(table: dict[Any, int], keys: Iterator[Any]) -> np.ndarray:
    return np.fromiter(map(table.__getitem__, keys), np.int64)


def _slots(kind: type) -> list[str]:
    members = (pair for base in kind.__mro__ for pair in vars(base).items())
    return [name for name, member in members if type(member) is MemberDescriptorType]


# The ways in which compiled code reads from a Structure.


def _remembered(getter: Callable[[Structure, Any], Any]) -> Callable[[Structure, Any], Any]:
    """Unless it holds copies of what a snapshot does not look into, such as arrays."""

    @wraps(getter)
    def remembering(structure: Structure, name: Any) -> Any:
        found = structure.columns.get((getter, name)) or getter(structure, name)
        if isinstance(found, Apart) and not found.layout.has_any(_UNWATCHED):
            structure.columns[getter, name] = found
        return found

    return remembering


def rosters(structure: Structure, _: str) -> tuple:
    """Each class, with how many objects it has and the names of their attributes."""
    return tuple(
        (kind, np.int64(len(structure.objects[kind])), " ".join(structure.names[kind]))
        for kind in sorted(structure.objects, key=repr)
    )


@_remembered
def items_of(structure: Structure, position: int) -> Any:
    if isinstance(whole := structure.lists[position], list):
        return structure.taken_apart(whole)
    found = table_apart(whole, structure.linked)
    return found and Apart(*found)


@_remembered
def attribute_of(structure: Structure, place: tuple[type, str, bool]) -> Any:
    """As `linked.rows.column_of` gives it."""
    values = structure.values(*place[:2])
    is_bound = list(map(is_not, values, repeat(Missing)))
    if not all(is_bound):
        filler = next((x for x in values if x is not Missing), None)
        values = [filler if x is Missing else x for x in values]
    if not isinstance(found := structure.taken_apart(values, *place[1:]), Apart):
        return found
    layout = Layout(tuple, (found.layout,), (0,))
    if all(is_bound):
        return Apart(layout, found.parts)
    return Apart(Layout(type(None), (layout,)), [np.array(is_bound), *found.parts])


@_remembered
def extents_of(structure: Structure, name: tuple[str, type]) -> Any:
    """The start, the length and the room of each list, as `containers/nested_lists.py` has them."""
    lengths = np.fromiter(map(len, structure.pooled(*name)), np.int64)
    layout = Layout(tuple, (Layout(int),) * 3, (0, 1, 2))
    parts = [lengths.cumsum() - lengths, lengths, lengths.copy()]
    return Apart(layout, parts) if len(lengths) else ()


@_remembered
def listed_in(structure: Structure, name: tuple[str, type]) -> Any:
    return structure.taken_apart(list(chain.from_iterable(structure.pooled(*name))))
