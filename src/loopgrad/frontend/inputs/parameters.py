"""Turns a call's arguments, and whatever its code reads from outside, into values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from ... import ops
from ...ir import FLOAT, INT_MAX, Atom, Block, CompileError, Shape, Size, Type, Var
from ...passes.evaluation import parameters
from ..registry import STAND_INS
from ..values import (
    PYTHON_DTYPES,
    Array,
    Cell,
    Coded,
    Conflict,
    Container,
    External,
    Message,
    Partial,
    Reference,
    Scalar,
    Structured,
    Transformed,
    Value,
    is_number,
    is_supported,
    object_at,
)
from .array_likes import is_subclassed
from .codes import code_dtype, encoded, is_coded, is_encoded, is_label
from .constant_sets import Members
from .labels import NOT_ALL_STRINGS, holds_only_strings
from .long_lists import Layout
from .reads import ByIdentity, held, some_hash
from .signatures import Key, Leaves, Read, Tag

# Symbolic lengths leave room to multiply two of them by small numbers without an overflow check.
LONGEST_SYMBOL = 2**48


# What has changed from call to call: a length by its array's number and its axis, a number by its
# leaf, and an int that is read from outside by its name. Lengths that are equal share a symbol if
# they have the same label here.
Symbolic = dict[Any, int | None]
# Among them, once a call has met one, are the rare cases.
DEGENERATE = "A derivative was not finite, and may have a limit."
LENGTH_OF_ONE = "A length that was found as the program ran was 1, and may broadcast."
WIDE_INT = "An int passed 64 bits on its way to something smaller."
NO_MASK = "The mask of an array with nothing masked was `nomask`."
FLOAT_ERROR = "A floating-point error raised where a handler would catch it."
COMPLEX_RESULT = "A function of a real matrix was complex."
OTHER_FORMAT = "A sparse matrix was full enough for SciPy to hold it in blocks."
SHORT_SOLVE = "A solve ended before the last of `t_eval`."
LONG_TAPE = "What a gradient saved took too much of the free memory, so it needs checkpoints."
ZERO_TIMES_INFINITY = "A derivative was NaN, which may have come from zero times an infinity."
RARE_CASES = frozenset(
    (
        DEGENERATE,
        LENGTH_OF_ONE,
        WIDE_INT,
        NO_MASK,
        FLOAT_ERROR,
        COMPLEX_RESULT,
        OTHER_FORMAT,
        SHORT_SOLVE,
    )
)
# What a version may provide for. A program that cannot start again does so for all rare cases.
PROVISIONS = RARE_CASES | {LONG_TAPE, ZERO_TIMES_INFINITY}
# What the frame of an array of records holds.
NO_CONTENTS = Conflict(CompileError("Whole records are not supported here.", "Use their fields."))
# Taking a longer dict apart at each call costs more than another trace does once.
_SHORT_DICT = 8


class Shut(Conflict):
    """The contents of a long dict from outside, such as a table of constants or `sys.modules`.

    Each constant string that is looked up in it is a Read. Any other use has it taken apart.
    """


class Inputs:
    def __init__(self, leaves: Leaves, symbolic: Symbolic, linked: frozenset[type]) -> None:
        """The leaves of the `linked` classes are rows. See Note [Given structures]."""
        self.leaves, self.symbolic, self._linked = leaves, symbolic, linked
        # Where each parameter comes from: a leaf, or an array's number and one of its axes.
        self.params: dict[Var, int | tuple[int, int]] = {}
        self.scalars: set[Var] = set()
        self.shapes: list[tuple[Size, ...]] = []
        # The strides, in elements, of the leaves that machine code could read where they lie.
        self.steps: dict[int, Shape] = {}
        self.reads: list[Read] = []
        # The contents of each cell and container at the start of the call.
        self.initial: dict[Any, Any] = {}
        self.leaf_of: dict[Cell | Container, int] = {}
        # The object that handed over each array, which keeps its own attributes.
        self.givers: dict[Value, External] = {}
        # The leaves that have the plain copies of other objects. See copies.py.
        self.copies: list[int] = []
        # The arrays that their objects would make again each time that they are asked.
        self.made_on_request: set[Array] = set()
        # The packed lists that have no contents yet, with their layouts and leaves.
        self.packed: list[tuple[Container, Layout, list[Any]]] = []
        # The leaves that hold the arrays of lists that stay packed, each with that of their copy.
        self.originals: dict[int, int] = {}
        # What may hold linked objects and has no contents yet: before that is known, and after.
        self.undecided: list[tuple[Container, tuple[type, ...]]] = []
        self.unopened: list[Container] = []
        # The leaves that are linked objects, until `structure` has all that they lead to.
        self.roots: list[type] = []
        # Those that are trees of tuples, lists or dicts, with the classes of their boxes.
        self.trees: dict[int, type] = {}
        self.structure: External | None = None
        # The leaves that are parts of those, and that the code can reach only through them.
        self.hidden: set[int] = set()
        # The columns and pools in which something has been set, and not only added.
        self.rewritten: set[Any] = set()
        # Gives containers their contents.
        self.settle: Callable[[], None] = lambda: None
        # The handles of strings that the key leaves open. See dispatch/texts.py.
        self.texts: set[Var] = set()
        # For each vector of the handles of strings from outside, what holds those strings.
        self.strings: dict[Atom, External] = {}
        # Makes a Python int of a uint64.
        self.unsigned: Callable[[Atom], Value]
        # Arrays that were put in the outermost scope when an inner one first needed them.
        self.outermost: set[Var] = set()
        # Whether `is` compares an array of a long list that the caller gave with another of its.
        self.compares_given_items = False
        # See Note [Arenas] in arrays/arenas.py.
        self.arenas: dict[np.dtype, Cell] = {}
        self._tables: dict[tuple, np.ndarray] = {}
        self._values: list[Value] = []
        self._symbols: dict[tuple[int, int | None], Var] = {}
        self._read: dict[tuple, Value] = {}
        # Reads only add to these, so cutting them short takes reads back.
        own = (x for x in vars(self).values() if isinstance(x, list | dict) and x is not symbolic)
        self.growing = [*own, leaves.values, leaves.shapes, leaves.seen]
        # Has the causes of the Shuts that earlier attempts needed whole.
        self.opened: set[Any] = set()

    def end_arguments(self) -> None:
        self._values += [None] * len(self.texts)
        self.settle()

    @property
    def values_read(self) -> list[Value]:
        return list(self._read.values())

    def drop_unused_labels(self, body: Block, written: Collection[int]) -> None:
        """Interning them would take time at each call."""
        for var, leaf in list(self.params.items()):
            if not (isinstance(leaf, int) and var.type.shape) or leaf in written:
                continue
            if is_label(self.leaves.values[leaf].dtype) and var not in body.free:
                del self.params[var]

    def given(self, var: Var) -> Any:
        return given(self.params, self.leaves, var)

    def external(self, leaf: int) -> External:
        return External(leaf, self.leaves.values[leaf])

    def changes(self, size: Size) -> bool:
        """Whether it has had other values in earlier calls, so that it is unwise to fix it."""
        return any(self.params.get(var) in self.symbolic for var in parameters(size))

    def constant(self, target: Any) -> Any:
        """An object that the call's key already fixes, such as an argument's class, as a value."""
        return self.read(None, held, ByIdentity(target))

    def table(self, values: np.ndarray) -> Atom:
        """An array that is known at compile time."""
        values = self._tables.setdefault((values.dtype, values.tobytes()), values)
        return self.initial[self.constant(values).cell]

    def depend_on_hashes(self, members: Iterable[Any]) -> None:
        """Only numbers have the same hashes in another process, which may load this version."""
        if not all(map(is_number, members)):
            self.read(None, some_hash, "")

    def read(
        self,
        owner: External | None,
        getter: Callable[[Any, Any], Any],
        name: Any,
        fixed: tuple[type, ...] = (int, np.bool_),
    ) -> Any:
        """The value of `getter(owner, name)`, which later calls must match."""
        place = (owner.leaf if owner else None, getter, name)
        if place not in self._read:
            found = getter(owner and owner.sample, name)
            fixed = () if name in self.symbolic else fixed
            is_long = type(found) is dict and len(found) > _SHORT_DICT and isinstance(name, str)
            if is_long and (Tag.SHUT, name) not in self.opened:
                fixed = (dict,)
            key = self.leaves.add(found, fixed)
            self.reads.append(Read(*place, key, fixed))
            self._read[place] = self.value(key, name if isinstance(name, str) else "")
            self.settle()
        return self._read[place]

    def received(self, array: Value, is_made_on_request: bool) -> Value:
        if is_made_on_request and isinstance(array, Array):
            self.made_on_request.add(array)
        return array

    def value(self, key: Key, name: str = "") -> Any:
        """The value for the next key. Keys must come in the order in which they were made."""
        match key:
            case (Tag.STATIC, _, value, *_):
                return value
            case (Tag.SAME, leaf, *_):
                if leaf in self.hidden and not isinstance(self._values[leaf], Reference):
                    self.hidden.clear()
                return self._values[leaf]
            case (Tag.TEXT, leaf):
                self.params[handle := Var(Type(FLOAT), name)] = leaf
                self.texts.add(handle)
                return Message(lambda values: object_at(values[0]), (handle,))
            case (Tag.TUPLE, kind, *items):
                values = [self.value(item, name) for item in items]
                return slice(*values) if kind is slice else as_record(kind, values)
            case (Tag.PARTIAL, *parts):
                return Partial(*(self.value(part, name) for part in parts))
            case (Tag.TRANSFORMED, transformation, parts):
                return Transformed(transformation, self.value(parts, name))
            case (Tag.FIELDS | Tag.LINKED | Tag.EXTERNAL, kind, *_) if kind in self._linked:
                return self._root(kind, key[3:])
            case (Tag.TREE, kind):
                self.trees[len(self._values)] = kind
                return self._root(kind, ())
            case (Tag.LIST | Tag.PACKED | Tag.FIELDS | Tag.LINKED | Tag.MEMBERS | Tag.SHUT, *_):
                return self._container(key, name)
            case (Tag.ELEMENT, kind, inner):
                return self._element(self.value(inner, name), kind)
            case (Tag.DEFAULTING, entries, factory):
                mapping = self._container(entries, name)
                mapping.factory = self.value(factory)
                return mapping
            case (Tag.COPIED, _, declared, inner):
                self.copies.append(len(self._values))
                self._values.append(None)
                if isinstance(copy := self.value(inner, name), Container):
                    copy.declared = declared
                return copy
            case (Tag.HANDED_OVER, _, inner):
                leaf = len(self._values)
                self._values.append(None)
                self._values[leaf] = array = self.received(*self.value(inner, name))
                self.givers[array] = self.external(leaf)
                return array
        leaf = len(self._values)
        sample = self.leaves.values[leaf]
        if key[0] is Tag.ARRAY:
            value = self._array(leaf, sample, name, key)
        elif key[0] is Tag.NUMBER:
            value = self._number(leaf, sample, name)
        else:
            value = External(leaf, sample)
        self._values.append(value)
        return value

    def _root(self, kind: type, fields: tuple[Key, ...]) -> Reference:
        root, first = Reference(kind, Size(self.roots.count(kind))), len(self._values)
        self.roots.append(kind)
        self._values.append(root)
        for key in fields:
            self.value(key)
        self.hidden.update(range(first + 1, len(self._values)))
        return root

    def _container(self, key: Key, name: str) -> Container:
        leaf = len(self._values)
        kind = type(self.leaves.values[leaf])
        container = Container.of(STAND_INS[kind][0] if kind in STAND_INS else kind, Size(-1 - leaf))
        self._values.append(container)
        self.leaf_of[container] = leaf
        contents: Any
        if key[0] is Tag.PACKED:
            parts = [self.value(part, name) for part in key[2:]]
            if not key[1].has_any(self._linked):
                self.packed.append((container, key[1], parts))
            else:
                self.unopened.append(container)
                self.hidden.update(range(leaf + 1, len(self._values)))
            return container
        if key[0] is Tag.LINKED:
            self.undecided.append((container, key[2]))
            return container
        if key[0] is Tag.SHUT:
            contents = Shut(CompileError(f"`{name}` is not open."), frozenset([(Tag.SHUT, name)]))
        elif key[0] is Tag.MEMBERS:
            contents = Members(self.leaves.values[leaf])
        elif key[0] is Tag.LIST:
            contents = tuple(self.value(item, name) for item in key[1:])
        else:
            fields = zip(key[2], key[3:], strict=True)
            contents = {field: self.value(item, name) for (field, _), item in fields}
        self.initial[container] = contents
        return container

    def _element(self, array: Value, kind: type) -> Value:
        if isinstance(array, Coded) and isinstance(array.codes, Array):
            return Coded(array.dtype, Scalar(self.initial[array.codes.cell]))
        return (
            replace(array, kind=kind) if isinstance(array, Structured) else _unsupported("a void")
        )

    def _number(self, leaf: int, sample: Any, name: str) -> Value:
        is_python = type(sample) in PYTHON_DTYPES
        dtype = PYTHON_DTYPES[type(sample)] if is_python else np.dtype(sample.dtype.str)
        is_unsigned = type(sample) is int and sample > INT_MAX
        dtype = np.dtype(np.uint64) if is_unsigned else dtype
        if not is_supported(dtype):
            return _unsupported(f"a {dtype} scalar", name)
        var = Var(Type(dtype), name)
        self.params[var] = leaf
        self.scalars.add(var)
        return self.unsigned(var) if is_unsigned else Scalar(var.atom, is_python)

    def _array(self, leaf: int, sample: np.ndarray, name: str, key: Key) -> Value:
        number, layout, any_length = len(self.shapes), key[3], key[-1] is Tag.ANY_LENGTH
        measures = tuple(
            self._symbol((number, 0), 0).size
            if any_length and not axis
            else self._length(n, (number, axis))
            for axis, n in enumerate(self.leaves.shapes[number])
        )
        self.shapes.append(measures)
        shape, sizes = measures[: len(sample.shape)], measures[len(sample.shape) :]
        is_numpy = isinstance(sample, np.ndarray)
        if is_subclassed(sample) and not (type(sample) is np.recarray and sample.dtype.names):
            return _unsupported(
                f"a {type(sample).__name__}, whose operations are not ndarray's", name
            )
        own = sample.dtype
        if not own.itemsize or (own.kind == "V" and not own.names):
            return External(leaf, sample)  # for host calls
        if not (is_supported(own) or (is_numpy and is_encoded(own) and holds_only_strings(sample))):
            if own.kind == "O":
                return Conflict(CompileError(*NOT_ALL_STRINGS))
            return _unsupported(f"an array of {own}", name)
        strides: Any = "C"
        if sizes:
            strides = tuple(-n if s == "-" else n for n, s in zip(sizes, layout, strict=True))
            if own.isnative and is_supported(own):
                self.steps[leaf] = strides
        elif layout != "C":
            size = own.itemsize
            strides = tuple(Fraction(n, size) if n % size else Size(n // size) for n in layout)
        dtype = own if own.names else np.dtype(code_dtype(own).newbyteorder("=").str)
        cell = Cell(dtype, shape, Size(-1 - leaf), strides, is_numpy and sample.flags.writeable)
        self.leaf_of[cell], cell.is_swapped = leaf, not own.isnative
        if own.names:
            self.initial[cell] = NO_CONTENTS
            kind = np.recarray if type(sample) is np.recarray else np.ndarray
            return Structured(Array(cell), External(leaf, sample), kind)
        self.params[var := Var(Type(dtype, shape), name)] = leaf
        self.initial[cell] = var.atom
        return Coded(own.newbyteorder("="), Array(cell)) if is_coded(own) else Array(cell)

    def _length(self, length: int, place: tuple[int, int]) -> Size:
        """Lengths of 0 and 1 are always fixed. Those that change together share a symbol."""
        is_table = any(self.leaves.values[len(self._values)] is x for x in self._tables.values())
        if length < 2 or place not in self.symbolic or is_table:
            return Size(length)
        if (history := (length, self.symbolic[place])) not in self._symbols:
            self._symbols[history] = self._symbol(place, 2)
        return self._symbols[history].size

    def _symbol(self, place: tuple[int, int], lowest: int) -> Var:
        symbol = ops.length_variable("n")
        symbol.low, symbol.high = lowest, LONGEST_SYMBOL
        self.params[symbol] = place
        self.scalars.add(symbol)
        return symbol


def given(params: dict[Var, int | tuple[int, int]], leaves: Leaves, var: Var) -> Any:
    place = params.get(var)
    if isinstance(place, tuple):
        return leaves.shapes[place[0]][place[1]]
    x = None if place is None else leaves.values[place]
    return encoded(x) if isinstance(x, np.ndarray) and is_coded(x.dtype) else x


def as_record(kind: Any, items: list[Value]) -> Value:
    """A tuple of this class, unless a loop over it would not see these items."""
    if kind.__iter__ is tuple.__iter__:
        return tuple.__new__(kind, items)
    problem = f"`{kind.__name__}` is a tuple with an `__iter__` of its own, which is not supported."
    return Conflict(CompileError(problem, "Make it a class that holds a tuple."))


def _unsupported(what: str, name: str = "") -> Conflict:
    return Conflict(
        CompileError(
            f"{f'`{name}`' if name else 'An argument'} is {what}, which loopgrad does not support.",
            "Convert it to a plain array of numbers of at most double precision.",
        )
    )
