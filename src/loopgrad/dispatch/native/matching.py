"""Code that does what `Leaves.add` and `Read.holds` do, for one known key.

It may miss a call that has the key. It never lets through one for which the version is wrong.
"""

from __future__ import annotations

import builtins
from collections import defaultdict, deque
from collections.abc import Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ...backends.cpu.runtime import c_api
from ...backends.llvm.builder import C_INT, POINTER, VOID, Value
from ...frontend import Key, Leaves, Read, Transformed
from ...frontend.host import locks
from ...frontend.inputs import reads, signatures
from ...frontend.inputs.long_lists import Layout, taken_apart
from ...frontend.inputs.long_tables import spelling_of
from ...frontend.inputs.reads import Missing
from ...frontend.inputs.signatures import Tag
from ...frontend.registry import is_of_builtin_kind, is_users
from ...frontend.values import DICTS
from ...ir import FLOAT, INT
from .code import Code, NotCovered

# Each pair of alike leaves is compared, so an entry grows with the square of their number.
# A call with more leaves than this, or more pairs, stays in Python.
_MOST_LEAVES, _MOST_PAIRS = 400, 4600
# NumPy's flags.
C_CONTIGUOUS, ALIGNED, _WRITEABLE, _WARNS_ON_WRITE = 0x1, 0x100, 0x400, -(2**31)


class Matched(NamedTuple):
    """An array, by the number of its leaf."""

    leaf: int
    # And then its steps, as in `Leaves.shapes`.
    lengths: list[Value]
    # In bytes. An array in C order has none here.
    strides: list[Value]


def _vectors_of(items: list, layout: Layout) -> tuple | None:
    packed = items and taken_apart(items)
    return tuple(packed[1]) if packed and packed[0] == layout else None


class Matcher:
    def __init__(self, code: Code, samples: Leaves) -> None:
        """`samples` are the leaves of a call that matches."""
        if len(samples.values) > _MOST_LEAVES:
            raise NotCovered
        self.code, self.samples = code, samples.values
        self.leaves: list[Value] = []
        self.arrays: list[Matched] = []
        self._alike: dict[Any, list[Value]] = defaultdict(list)
        self._pairs = 0
        # The random generators whose locks the entry takes, unless it leaves that to the program.
        self.generators: list[Value] | None = None
        self._words: dict[int, Value] = {}

    def call(self, key: Key, function: Value, args: Value, kwargs: Value) -> None:
        callee, given, named = key
        self.match(function, callee)
        self._items(args, given)
        self._entries(kwargs, [name for name, _ in named], [item for _, item in named])

    def match(self, x: Value, key: Key) -> None:
        code = self.code
        match key:
            case (Tag.STATIC, *_):
                self._static(x, key)
            case (Tag.NUMBER, kind):
                self._number(x, kind)
            case (Tag.SAME, leaf, *_):
                code.require_same(x, self.leaves[leaf])
            case (Tag.TUPLE, kind, *items):
                code.require_type(x, kind)
                if kind is slice:
                    x = code.sequence(
                        tuple, [code.attribute(x, n) for n in ("start", "stop", "step")]
                    )
                self._items(x, items)
            case (Tag.TRANSFORMED, transformation, parts):
                args = code.type_of(x), code.constant(Transformed)
                code.require(code.api("PyType_IsSubtype", *args, result=C_INT))
                code.require_equal(code.attribute(x, "transformation"), transformation)
                self.match(code.attribute(x, "parts"), parts)
            case (Tag.PARTIAL, *parts):
                self.match(code.invoke(signatures.parts_of, x), (Tag.TUPLE, tuple, *parts))
            case (Tag.ARRAY, kind, dtype, layout, is_writeable, *_) if issubclass(kind, np.ndarray):
                self._array(x, kind, dtype, layout, is_writeable)
            case (Tag.ELEMENT, kind, inner):
                code.require_type(x, kind)
                self.match(code.invoke(np.asarray, x), inner)
            case (Tag.LIST, *items):
                self._object(x, list)
                self._items(code.new("PyList_AsTuple", x), items)
            case (Tag.PACKED, layout, *parts) if self._is_list_of_numbers(parts):
                self._object(x, list)
                vectors = code.invoke(_vectors_of, x, code.constant(layout))
                self.match(vectors, (Tag.TUPLE, tuple, *parts))
            case (Tag.MEMBERS, members, spelling):
                self._object(x, set)
                code.require_equal(code.new("PySequence_Tuple", x), members)
                code.require_equal(code.invoke(spelling_of, x), spelling)
            case (Tag.FIELDS, kind, names, *items) if kind is dict or kind not in (deque, *DICTS):
                self._object(x, kind)
                fields = x if kind is dict else code.invoke(signatures.fields_of, x)
                self._entries(fields, [name for name, _ in names], items)
            case (Tag.LINKED, kind, _):
                self._object(x, kind)
            case (Tag.SHUT,):
                self._object(x, dict)
            case (Tag.EXTERNAL, kind, _):
                self._external(x, kind)
            case _:
                raise NotCovered

    def _is_list_of_numbers(self, parts: Sequence[Key]) -> bool:
        """Of the next leaf. Its items may also be tuples of numbers."""
        return type(self.samples[len(self.leaves)]) is list and all(
            x[0] is Tag.ARRAY for x in parts
        )

    def word(self, leaf: int) -> Value:
        """The bytes of a number or a 0-d array, at the start of a word."""
        if leaf not in self._words:
            code, x, sample = self.code, self.leaves[leaf], self.samples[leaf]
            if np.iscomplexobj(sample):
                raise NotCovered
            if type(sample) is float:
                word = code.api("PyFloat_AsDouble", x, result=FLOAT).bits_as(INT)
            else:
                place = code.variable(0)
                if isinstance(sample, np.ndarray):
                    data = code.load(code.field(x, c_api.ARRAY.data, POINTER))
                    code.api("memmove", place, data, sample.itemsize)
                else:
                    code.api("PyArray_ScalarAsCtype", x, place, result=VOID)
                word = code.load(place)
            self._words[leaf] = word
        return self._words[leaf]

    def _static(self, x: Value, key: Key) -> None:
        code, (kind, value) = self.code, key[1:3]
        if kind in (type(None), bool) or signatures.is_builtin_to_us(value):
            code.require_same(x, code.constant(value))
            return
        code.require_type(x, kind)
        if kind is int or len(key) == 3:
            code.require_equal(x, value)
        else:
            code.require_equal(code.new("PyObject_Repr", x), key[3])
            code.require_equal(x, value)

    def _number(self, x: Value, kind: type) -> None:
        code = self.code
        code.require_type(x, kind)
        if kind is int:
            overflow = code.alloca(C_INT)
            word = code.api("PyLong_AsLongLongAndOverflow", x, overflow, result=INT)
            code.require_same(code.load(overflow), 0)
            self._words[len(self.leaves)] = word
        self.leaves.append(x)

    def _items(self, x: Value, keys: Sequence[Key]) -> None:
        code = self.code
        code.require_same(code.api("PyTuple_Size", x, result=INT), len(keys))
        for position, key in enumerate(keys):
            self.match(code.api("PyTuple_GetItem", x, position), key)

    def _entries(self, x: Value, names: Sequence[Any], keys: Sequence[Key]) -> None:
        code = self.code
        code.require_same(code.api("PyDict_Size", x, result=INT), len(keys))
        places = [code.variable(start) for start in (0, None, None)] if keys else []
        for name, key in zip(names, keys, strict=True):
            code.require(code.api("PyDict_Next", x, *places, result=C_INT))
            found, value = (code.hold(code.load(place)) for place in places[1:])
            code.require_type(found, type(name))
            code.require_equal(found, name)
            if type(name) in signatures.SPELLED_KEYS:
                code.require_equal(code.new("PyObject_Repr", found), repr(name))
            self.match(value, key)

    def _object(self, x: Value, kind: type, family: Any = None) -> None:
        """A leaf that is none of the earlier ones. Only one of its `family` could be."""
        self.code.require_type(x, kind)
        self._pairs += len(self._alike[kind, family])
        if self._pairs > _MOST_PAIRS:
            raise NotCovered
        for other in self._alike[kind, family]:
            self.code.require(x.not_equal(other))
        self._alike[kind, family].append(x)
        self.leaves.append(x)

    def _external(self, x: Value, kind: type) -> None:
        code, sample = self.code, self.samples[len(self.leaves)]
        essence = signatures.essence(sample)
        self._object(x, kind, id(essence))
        if kind is FunctionType:
            code.require_same(code.api("PyFunction_GetCode", x), code.constant(essence))
        elif essence is not None:
            code.require_same(x, code.constant(essence))
        elif callable(sample) and not is_users(kind) and is_of_builtin_kind(sample):
            code.require_same(code.invoke(signatures.is_builtin_to_us, x), code.constant(False))

    def _array(self, x: Value, kind: type, dtype: np.dtype, layout: Any, writeable: bool) -> None:
        code, leaf = self.code, len(self.leaves)
        rank = self.samples[leaf].ndim
        if not dtype.isnative or not self.samples[leaf].flags.aligned:
            raise NotCovered

        def field(offset: int, dtype: np.dtype = POINTER) -> Value:
            return code.load(code.field(x, offset, dtype))

        def words(offset: int) -> list[Value]:
            start = field(offset)
            return [code.load(code.word(start, axis)) for axis in range(rank)]

        self._object(x, kind, (dtype, rank))
        code.require_same(field(c_api.ARRAY.nd, C_INT), rank)
        code.require_equal(field(c_api.ARRAY.descr), dtype)
        mask = C_CONTIGUOUS | ALIGNED | _WRITEABLE | _WARNS_ON_WRITE
        flags = C_CONTIGUOUS * (layout == "C") | ALIGNED | _WRITEABLE * writeable
        code.require_same(field(c_api.ARRAY.flags, C_INT) & mask, flags)
        lengths = words(c_api.ARRAY.dimensions)
        strides = [] if layout == "C" else words(c_api.ARRAY.strides)
        for stride, expected in zip(strides, layout, strict=False):
            if isinstance(expected, str):  # With the wrong sign, the step fits no size.
                unit = -dtype.itemsize if expected == "-" else dtype.itemsize
                lengths.append(stride // unit)
                code.require_same(stride, lengths[-1] * unit)
            else:
                code.require_same(stride, expected)
        self.arrays.append(Matched(leaf, lengths, strides))

    # What is read from outside.

    def read(self, read: Read) -> None:
        code, getter, name = self.code, read.getter, read.name
        if read.leaf == signatures.ALL_LEAVES and callable(name):  # which takes their values
            return self.match(code.invoke(name, code.sequence(tuple, self.leaves)), read.key)
        if read.leaf == signatures.ALL_LEAVES:
            raise NotCovered
        owner = code.constant(None) if read.leaf is None else self.leaves[read.leaf]
        if read.leaf is not None and getattr(getter, "is_lasting", False):
            # It gives a constant that never changes for one object.
            with code.when(owner.not_equal(code.constant(self.samples[read.leaf]))):
                return self.match(code.invoke(getter, owner, code.constant(name)), read.key)
        if variable := getattr(getter, "kept_in", None):
            with code.when(code.invoke(variable.get).not_equal(code.constant(variable.get()))):
                return self.match(code.invoke(getter, owner, code.constant(name)), read.key)
        if getter is locks.is_held and self.generators is not None:
            self.generators.append(owner)
            value = code.constant(np.int64(1))
        elif getter is reads.address_of:
            address = code.on_stack([owner.cast(INT).cast(FLOAT)])
            value = code.new("PyArray_Scalar", address, code.constant(FLOAT), None)
        elif getter is reads.held:
            value = code.constant(name.target)
        elif getter is reads.attribute:
            value = code.invoke(getattr, owner, code.constant(name), code.constant(Missing))
        elif (found := self._look_up(read, owner)) is not None:
            value = code.hold(code.require(found))
        else:
            value = code.invoke(getter, owner, code.constant(name))
        self.match(value, read.key)

    def _look_up(self, read: Read, owner: Value) -> Value | None:
        """A borrowed reference or NULL, from where the sample has it, if that needs no Python."""
        code, getter, name = self.code, read.getter, read.name

        def item(mapping: Value) -> Value:
            return code.api("PyDict_GetItem", mapping, code.constant(name))

        def part(what: str) -> Value:
            return code.require(code.api(f"PyFunction_Get{what}", owner))

        if read.leaf is None or read.key[:3] == (Tag.STATIC, type, Missing):
            return None
        sample = self.samples[read.leaf]
        if getter is reads.global_name:
            found = item(part("Globals"))
            if name in sample.__globals__:
                return found
            code.require_same(found, 0)
            return item(code.constant(vars(builtins)))
        if getter is reads.closure_name:
            position = sample.__code__.co_freevars.index(name)
            cell = code.api("PyTuple_GetItem", part("Closure"), position)
            return code.own(code.require(code.api("PyCell_Get", cell)))
        if getter is reads.default_of:
            if name in (sample.__kwdefaults__ or ()):
                return item(part("KwDefaults"))
            defaults, count = part("Defaults"), len(sample.__defaults__)
            code.require_same(code.api("PyTuple_Size", defaults, result=INT), count)
            first = sample.__code__.co_argcount - count
            position = sample.__code__.co_varnames.index(name) - first
            return code.api("PyTuple_GetItem", defaults, position)
        is_member = getter in (reads.own_attribute, reads.class_attribute)
        if (
            is_member
            and type(sample).__dictoffset__
            and vars(sample).get(name, Missing) is getter(sample, name)
        ):
            return item(code.new("PyObject_GenericGetDict", owner, None))
        return None
