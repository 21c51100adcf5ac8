"""Takes apart what a call is given: into a key that a compiled version must match, and leaves.

This runs at every call. A key is a tuple that starts with a Tag.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections import defaultdict, deque
from collections.abc import Callable
from collections.abc import Container as Holder
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..registry import STAND_INS, complete, has_stand_in, is_builtin_to_us
from ..values import Binding, ByValue, Transformed
from .array_likes import handed_over, is_array, stands_for_array
from .boxes import box_for, form_of_real, has_containers, nesting_of
from .codes import ELEMENTS
from .copies import COPIED, Copies
from .long_lists import Apart, Layout, fields_of_deque, table_apart, taken_apart
from .long_tables import TABLES, is_long, is_plain_key, spelling_of
from .masked import fields_of_masked
from .reads import ByIdentity, Missing
from .structures import MANY, objects_in

# A longer list of alike things is packed.
_LONG_LIST = 16
# One that is longer than this, and holds objects that are not alike, may hold linked ones.
_LONG_LIST_OF_OBJECTS = 32
# Where linking is in the way, a smaller tree is taken apart node by node.
_MOST_NODES = 300
# In the place of a Read's leaf, for one that is given all the leaves before it.
ALL_LEAVES = -1
NO_VALUE = np._NoValue
# Not a user's subclass of one, whose arithmetic may be its own.
_NUMPY_TYPES = set(np.sctypeDict.values()) - ELEMENTS
_NUMPY_NUMBERS = frozenset(x for x in _NUMPY_TYPES if issubclass(x, np.number | np.bool_))
_TEXT = (str, bytes)
_SURELY_MUTABLE = frozenset((np.ndarray, list, dict))
# A dict's keys of these classes are matched by `repr` too: (1,) equals (1.0,), and 0.0 equals -0.0.
SPELLED_KEYS = frozenset((tuple, float))


class Tag:
    """Plain strings, since an enum's members are slow to fetch and to hash."""

    STATIC = "static"  # type, value
    NUMBER = "number"  # type; one leaf
    UNSIGNED = "unsigned"  # ends the key of an int that needs all 64 bits
    ARRAY = "array"  # type, dtype, its `layout_of`, whether writeable; one leaf
    ELEMENT = "element"  # type, the key of a 0-d array that holds it
    ANY_LENGTH = "any length"  # ends the key of an array whose first length is always a symbol
    TEXT = "text"  # the leaf, after all of the arguments', that has the handle of a string
    SAME = "same"  # the leaf that this is again
    TUPLE = "tuple"  # type, *items
    LIST = "list"  # *items; one leaf before theirs
    PACKED = "packed"  # layout, *its leaves; one leaf before theirs
    FIELDS = "fields"  # type, names, *values; one leaf before theirs
    LINKED = "linked"  # type, the types of number to fix; one leaf, which Reads take apart
    SHUT = "shut"  # a dict, whose entries are read one by one; one leaf
    TREE = "tree"  # the class of its root's box; one leaf, which Reads take apart
    DEFAULTING = "defaulting"  # the key of a defaultdict's fields, that of its factory
    MEMBERS = "members"  # those of a short set, its `spelling_of`; one leaf
    PARTIAL = "partial"  # function, arguments, keywords
    TRANSFORMED = "transformed"  # transformation, parts
    HANDED_OVER = "handed over"  # type, the array's key; one leaf before that
    COPIED = "copied"  # type, its declared type, its copy's key; one leaf before that
    EXTERNAL = "external"  # type, the id of its `essence`; one leaf


Key = tuple


class _IsStructure(Exception):
    """A dataclass leads to many others that are inside one of their own class."""


@dataclasses.dataclass(frozen=True)
class TreeSize:
    """From which a tree of tuples, lists or dicts is one leaf. See `nesting_of`."""

    nodes: int
    depth: int


LARGE_TREES, ALL_TREES = TreeSize(16, 4), TreeSize(1, 2)


class Leaves:
    """The arrays, numbers and objects of one call, in the order in which they were met.

    If `is_flat`, each array is a leaf of its own, though it was met before or is in a long list.
    """

    __slots__ = (
        "_is_flat",
        "_nested",
        "_within",
        "memo",
        "nested_in",
        "seen",
        "shapes",
        "trees",
        "values",
    )

    def __init__(self, is_flat: bool = False, trees: TreeSize | None = None) -> None:
        self._is_flat, self.trees = is_flat, trees
        # What this and its copies have met that has containers in it, and if each is one leaf.
        self.nested_in: dict[int, tuple[Any, bool]] = {}
        # The classes of the dataclasses being added, and how many were inside their own so far.
        self._within: tuple[type, ...] = ()
        self._nested = 0
        # What Python has done for the call so far. Its copies share this too.
        self.memo: dict[Any, Any] = {}
        self.values: list[Any] = []
        # Each array's lengths, and then its steps: see `layout_of`.
        self.shapes: list[tuple[int, ...]] = []
        self.seen: dict[int, int] = {}

    def copy(self) -> Leaves:
        other = Leaves(trees=self.trees)
        other.nested_in, other.memo = self.nested_in, self.memo
        other.values, other.shapes, other.seen = self.values[:], self.shapes[:], self.seen.copy()
        return other

    def add(self, x: Any, fixed: tuple[type, ...] = ()) -> Key:
        """Numbers of the `fixed` types are matched by value, and the others are leaves."""
        kind = type(x)
        if kind is float or kind is int or kind is complex or kind in _NUMPY_NUMBERS:
            if isinstance(x, fixed) or (kind is int and not -(2**63) <= x < 2**64):
                return (Tag.STATIC, kind, x, repr(x))
            self.values.append(x)
            return (
                (Tag.NUMBER, kind, Tag.UNSIGNED)
                if kind is int and x >= 2**63
                else (Tag.NUMBER, kind)
            )
        # One with `n_fields`, such as `sys.float_info`, could not be put together again.
        if kind is tuple or (isinstance(x, tuple) and not hasattr(kind, "n_fields")):
            return self._tree(x, fixed) or self._tuple(x, fixed)
        if kind not in _SURELY_MUTABLE and (key := self._immutable(x, fixed)):
            return key
        if (earlier := self.seen.get(id(x))) is not None:
            return (Tag.SAME, earlier)
        if not (self._is_flat and is_array(x)):
            self.seen[id(x)] = len(self.values)
        self.values.append(x)
        if kind not in _SURELY_MUTABLE and (fields := fields_of_masked(x)):
            return self._fields(kind, fields, fixed)
        if x is np.ma.masked:
            return (Tag.EXTERNAL, kind, id(None))
        if isinstance(x, np.ndarray):
            layout, measures = layout_of(x)
            self.shapes.append(measures)
            return (Tag.ARRAY, kind, x.dtype, layout, x.flags.writeable)
        if kind not in _SURELY_MUTABLE and is_array(x):
            self.shapes.append(x.shape)
            return (Tag.ARRAY, kind, x.dtype, "C", False)
        return self._mutable(x, fixed)

    def _tuple(self, x: tuple, fixed: tuple[type, ...]) -> Key:
        return (Tag.TUPLE, type(x), *[self.add(item, fixed) for item in x])

    def _tree(self, x: Any, fixed: tuple[type, ...]) -> Key | None:
        """A list or a dict has its leaf already."""
        if not self.trees or object in fixed or not has_containers(x):
            return None
        is_tree = nesting_of(x, self.trees.nodes, self.trees.depth) >= self.trees.nodes
        self.nested_in[id(x)] = x, is_tree
        if is_tree and isinstance(x, tuple):
            if (earlier := self.seen.get(id(x))) is not None:
                return (Tag.SAME, earlier)
            self.seen[id(x)] = len(self.values)
            self.values.append(x)
        return (Tag.TREE, box_for(form_of_real(x))) if is_tree else None

    def _immutable(self, x: Any, fixed: tuple[type, ...]) -> Key | None:
        if (module := str(type(x).__module__)).startswith("numba."):
            complete()
        if make_copies := COPIED.get(module):
            return self._copied(x, make_copies, fixed)
        if isinstance(x, Transformed):
            return (Tag.TRANSFORMED, x.transformation, self.add(x.parts))
        if type(x) in ELEMENTS:
            return (Tag.ELEMENT, type(x), self.add(np.asarray(x)))
        if type(x) in (range, frozenset):  # equal ones may have other ends, or members' types
            return (Tag.STATIC, type(x), x, repr(x))
        if isinstance(x, _TEXT) and type(x).__dictoffset__ and not isinstance(x, enum.Enum):
            return (Tag.STATIC, type(x), x, ByIdentity(x))  # an equal one may have other attributes
        if isinstance(x, _BY_VALUE) or is_builtin_to_us(x):
            return (Tag.STATIC, type(x), x)
        if isinstance(x, slice):
            return (Tag.TUPLE, slice, *[self.add(end, (int,)) for end in (x.start, x.stop, x.step)])
        if parts := parts_of(x):
            fixed = () if isinstance(x, MethodType) else fixed
            return (
                Tag.PARTIAL,
                self.add(parts[0], fixed),
                *[self._tuple(x, fixed) for x in parts[1:]],
            )
        return None

    def _copied(self, x: Any, make_copies: Callable[[], Copies], fixed: tuple[type, ...]) -> Key:
        copies = self.memo.setdefault(make_copies, make_copies())
        self.values.append(copies)
        return (Tag.COPIED, type(x), copies.declared(x), self.add(copies.plain(x), fixed))

    def _mutable(self, x: Any, fixed: tuple[type, ...]) -> Key:
        kind: Any = type(x)
        if kind is FunctionType:
            return (Tag.EXTERNAL, kind, id(essence(x)))
        if kind is list:
            if len(x) > _LONG_LIST and not self._is_flat and (packed := taken_apart(x)):
                return (Tag.PACKED, packed[0], *[self.add(leaf) for leaf in packed[1]])
            if tree := self._tree(x, fixed):
                return tree
            if (
                len(x) > _LONG_LIST_OF_OBJECTS
                and not self._is_flat
                and any(map(type, objects_in([x])))
            ):
                return (Tag.LINKED, kind, fixed)
            return (Tag.LIST, *[self.add(item, fixed) for item in x])
        if kind is dict and fixed == (dict,):
            return (Tag.SHUT,)
        if kind is defaultdict:
            return (Tag.DEFAULTING, self._table(x, fixed), self.add(x.default_factory))
        if kind in TABLES:
            return self._table(x, fixed)
        if kind is deque:
            return self._fields(kind, fields_of_deque(list(x), x.maxlen), fixed)
        if dataclasses.is_dataclass(kind) and not isinstance(x, dict | list):
            return self._record(x, fixed)
        if has_stand_in(kind):
            return self._fields(kind, fields_of(x), fixed)
        if kind is Apart:
            return self._of_any_length(x.layout, x.parts)
        if stands_for_array(kind):
            return (Tag.HANDED_OVER, kind, self.add(handed_over(x)))
        return (Tag.EXTERNAL, kind, id(essence(x)))

    def _record(self, x: Any, fixed: tuple[type, ...]) -> Key:
        kind, outer, leaves, shapes = type(x), self._within, len(self.values), len(self.shapes)
        self._nested = self._nested + (kind in outer) if outer else 0
        if self._nested >= MANY - 1 and not self._is_flat:
            raise _IsStructure
        self._within = (*outer, kind)
        try:
            return self._fields(kind, fields_of(x), fixed)
        except _IsStructure:
            if outer:
                raise
            for part in self.values[leaves:]:
                self.seen.pop(id(part), None)
            del self.values[leaves:], self.shapes[shapes:]
            return (Tag.LINKED, kind, fixed)
        finally:
            self._within = outer

    def _fields(self, kind: type, fields: dict, fixed: tuple[type, ...]) -> Key:
        names = tuple((x, repr(x) if type(x) in SPELLED_KEYS else type(x)) for x in fields)
        keys = [self.add(item, fixed) for item in fields.values()]
        for name in getattr(kind, "ANY_LENGTH", ()):
            keys[list(fields).index(name)] += (Tag.ANY_LENGTH,)
        return (Tag.FIELDS, kind, names, *keys)

    def _table(self, x: Any, fixed: tuple[type, ...]) -> Key:
        kind = type(x)
        if is_long(x) and not self._is_flat:
            if packed := table_apart(x):
                return self._of_any_length(*packed)
            is_keyed = kind is not set and all(map(is_plain_key, x))
            if is_keyed and len(x) > _LONG_LIST_OF_OBJECTS and any(map(type, objects_in([x]))):
                return (Tag.LINKED, kind, fixed)
        if kind is not set:
            return (kind is dict and self._tree(x, fixed)) or self._fields(kind, x, fixed)
        is_plain = all(map(is_plain_key, x))
        return (
            (Tag.MEMBERS, tuple(x), spelling_of(x)) if is_plain else (Tag.EXTERNAL, set, id(None))
        )

    def _of_any_length(self, layout: Layout, parts: list[Any]) -> Key:
        keys = (self.add(part) for part in parts)
        loose = [(*key, Tag.ANY_LENGTH) if key[0] is Tag.ARRAY else key for key in keys]
        return (Tag.PACKED, layout, *loose)


def layout_of(x: np.ndarray) -> tuple[str | tuple[int, ...], tuple[int, ...]]:
    """What a key says of an array's strides, and its lengths followed by any steps.

    That is "C", or a sign for each axis, which then has a step, or else the strides themselves.
    See Note [Strided arguments] in dispatch/in_place.py.
    """
    flags = x.flags
    if flags.c_contiguous:
        return "C", x.shape
    strides, size = x.strides, x.itemsize
    if not (size and flags.aligned) or any(n % size for n in strides):
        return strides, x.shape
    signs = "".join(["+-"[n < 0] for n in strides])
    return signs, (*x.shape, *[abs(n) // size for n in strides])


def measure(x: Any, axis: int) -> int:
    """A length, or past the last axis a step."""
    return x.shape[axis] if axis < len(x.shape) else layout_of(x)[1][axis]


def other_tree_sizes(failed: Leaves) -> list[TreeSize | None]:
    """The ways to take a call's trees that may compile, now that this one has not."""
    met = failed.nested_in.values()
    others: list[TreeSize | None] = []
    if any(not is_leaf and nesting_of(x, ALL_TREES.nodes, ALL_TREES.depth) for x, is_leaf in met):
        others.append(ALL_TREES)
    sizes = [nesting_of(x, _MOST_NODES, 1) for x, is_leaf in met if is_leaf]
    if sizes and max(sizes) < _MOST_NODES:
        others += [LARGE_TREES, None]
    return [size for size in others if size != failed.trees]


def parts_of(x: Any) -> tuple[Any, tuple, tuple] | None:
    """The function, arguments and keywords of a bound method or a `partial`."""
    if isinstance(x, MethodType):
        return x.__func__, (x.__self__,), Binding()
    return (x.func, x.args, tuple(x.keywords.items())) if type(x) is functools.partial else None


def fields_of(record: Any) -> dict[str, Any]:
    if stand_in := STAND_INS.get(type(record)):
        return stand_in[1](record)
    if isinstance(record, np.ndarray):
        return fields_of_masked(record) or {}
    declared = {f.name: getattr(record, f.name, Missing) for f in dataclasses.fields(record)}
    present = {name: value for name, value in declared.items() if value is not Missing}
    return present | getattr(record, "__dict__", {})


def describe_call(
    function: Any,
    args: tuple,
    kwargs: dict[str, Any],
    static_positions: Holder[int],
    static_names: Holder[str],
    trees: TreeSize | None = LARGE_TREES,
) -> tuple[Key, Leaves]:
    leaves = Leaves(trees=trees)
    add = leaves.add
    callee = add(function)
    given = [add(x, (object,) if i in static_positions else ()) for i, x in enumerate(args)]
    named = [
        (name, add(x, (object,) if name in static_names else ())) for name, x in kwargs.items()
    ]
    return (callee, tuple(given), tuple(named)), leaves


_BY_VALUE = (
    ByValue,
    type(None),
    bool,
    str,
    bytes,
    np.dtype,
    np.ufunc,
    enum.Enum,
    type(...),
    type(NotImplemented),
    type(NO_VALUE),
    frozenset,
)


def essence(x: Any) -> Any:
    """What of an External must stay the same object. A compiled version keeps it alive."""
    if type(x) is FunctionType:
        return x.__code__
    return x if isinstance(x, type | ModuleType) else None


class Read(NamedTuple):
    """Something that the compiled code read from an External, and the key that it had."""

    leaf: int | None
    getter: Callable[[Any, Any], Any]
    name: Any
    key: Key
    # The types of number that are matched by value.
    fixed: tuple[type, ...]

    def value(self, leaves: Leaves) -> Any:
        if self.leaf == ALL_LEAVES:
            return self.getter(leaves, self.name)
        return self.getter(None if self.leaf is None else leaves.values[self.leaf], self.name)

    def holds(self, leaves: Leaves) -> bool:
        value, key = self.value(leaves), self.key
        return (key[0] is Tag.STATIC and value is key[2]) or leaves.add(value, self.fixed) == key
