"""What a name can hold while its function is being compiled.

Tuples and slices are real ones that hold values. What can be written to lives in the trace's heap,
under a Cell, a Container, or one of the places in `state/places.py`.

These records are only data: what Python's operations do to each is in `kinds/`. A kind's record is
here only if the layers beneath `kinds/` must tell it apart.
"""

from __future__ import annotations

import ctypes
import enum
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from fractions import Fraction
from types import EllipsisType, FunctionType, ModuleType
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from .. import ops
from ..ir import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    ZERO,
    Atom,
    Builder,
    CompileError,
    Failure,
    Shape,
    Size,
    Var,
    known,
)
from .syntax.source import Definition

PYTHON_DTYPES: dict[type, np.dtype] = {bool: BOOL, int: INT, float: FLOAT, complex: COMPLEX}
DICTS = frozenset((dict, defaultdict, Counter, OrderedDict))


class Staged:
    """Stands for an object that only the running program has."""

    @property
    def python_class(self) -> type:
        return type(self)


class ByValue:
    """The base of our own immutable objects, which compiled code takes as constants."""

    __slots__ = ()


# An object that is known now and cannot change stands for itself.
Constant: TypeAlias = (
    complex
    | float
    | int
    | np.generic
    | str
    | bytes
    | range
    | frozenset
    | enum.Enum
    | np.dtype
    | ModuleType
    | ByValue
    | Callable[..., Any]
    | EllipsisType
    | None
)
Value: TypeAlias = Staged | Constant | tuple["Value", ...] | slice


def is_supported(dtype: np.dtype) -> bool:
    return dtype.kind in "biu" or dtype.char in "fdFD"


@dataclass(frozen=True)
class Scalar(Staged):
    """A number that only the running program knows: a Python one, or else a NumPy scalar."""

    atom: Atom
    is_python: bool = False

    @property
    def python_class(self) -> type:
        dtype = self.atom.type.dtype
        return type(dtype.type(0).item()) if self.is_python else dtype.type


class IntOrInfinity(Scalar):
    """A Python float that was an int unless it is infinite, as the least of some counts is."""


Number: TypeAlias = Scalar | int | float | complex | np.bool_ | np.number


def scalar(atom: Atom, is_python: bool = False) -> Number:
    value = known(atom)
    if value is None:
        return Scalar(atom, is_python)
    return value.item() if is_python else value


def is_number(value: object) -> TypeGuard[Number]:
    return isinstance(value, Number)


def is_plain_number(value: object) -> bool:
    """Whether it may become a Scalar. A member of an IntEnum would lose its class."""
    return is_number(value) and not isinstance(value, enum.Enum)


def is_python_number(value: Value) -> bool:
    if isinstance(value, Scalar):
        return value.is_python
    return isinstance(value, int | float | complex) and not isinstance(value, np.generic)


class Overlap(enum.IntEnum):
    """How two cells may share memory. The least of the ways in which they came to is what holds."""

    PART = 0
    # One holds the elements of a packed list, and the other may be a whole item of it.
    ITEM = 1
    # One is an arena, in which the other may be placed.
    PLACED = 2
    WHOLE = 3


@dataclass(eq=False)
class Cell:
    """The memory of an array. The heap holds its current contents."""

    dtype: np.dtype
    shape: Shape
    # Cells are the same array exactly when these are equal at run time.
    identity: Size
    # In elements, which need not be whole in packed records. "C" is C order, and None is unknown.
    strides: tuple[Size | Fraction, ...] | str | None = "C"
    # None if only the running program could tell, or if a write would not reach its owner.
    is_writeable: bool | None = True
    aliases: dict[Cell, Overlap] = field(default_factory=dict)
    # The branches and loops whose joins made it, as for a Conflict.
    causes: frozenset[Any] = frozenset()
    # Whether it has the elements of a packed list of arrays.
    holds_items: bool = False
    # Whether other cells are placed in it. Its length is then that of its contents.
    is_arena: bool = False
    # Whether the caller holds it in the other byte order, which `dtype` does not show.
    is_swapped: bool = False


Replace = Callable[[Size, bool], Any]


class Step:
    """One step of a view. The kinds of step are in arrays/views.py."""

    shape: Shape
    is_writeable = True
    is_part = False

    def read(self, b: Builder, x: Atom) -> Atom:
        raise NotImplementedError

    def write(self, b: Builder, x: Atom, part: Atom) -> Atom:
        """`x`, with `part` in the place of what this step reads."""
        raise NotImplementedError

    def with_sizes(self, replace: Replace) -> Step:
        """This step with each size replaced. `replace` is also told whether it is a length."""
        raise NotImplementedError

    def on_numpy(self, x: np.ndarray) -> np.ndarray:
        """The same view of a real array, once the sizes are plain integers."""
        raise NotImplementedError

    def sizes(self) -> list[tuple[Size, bool]]:
        found: list[tuple[Size, bool]] = []
        self.with_sizes(lambda size, is_length: found.append((size, is_length)))
        return found

    def structure(self) -> Step:
        return self.with_sizes(lambda size, is_length: ZERO)


@dataclass(frozen=True)
class Array(Staged):
    cell: Cell
    view: tuple[Step, ...] = ()
    python_class = np.ndarray

    @property
    def dtype(self) -> np.dtype:
        dtype = self.cell.dtype
        is_part = dtype.kind == "c" and any(step.is_part for step in self.view)
        return ops.part_dtype(dtype) if is_part else dtype

    @property
    def shape(self) -> Shape:
        return self.view[-1].shape if self.view else self.cell.shape


@dataclass(frozen=True)
class Coded(Staged):
    """An array or a scalar of a dtype that the IR lacks. See Note [Encoded arrays]."""

    dtype: np.dtype
    codes: Array | Number

    @property
    def python_class(self) -> type:
        return np.ndarray if isinstance(self.codes, Array) else self.dtype.type


@dataclass(frozen=True)
class Structured(Staged):
    """An array of records, or one of its records, which is a view too."""

    frame: Array
    # Each field for the whole of the frame's cell, or the caller's array, which has them.
    columns: tuple[Value, ...] | External
    # `ndarray` or `void`, or else `recarray` or `record`, whose fields are attributes too.
    kind: type

    @property
    def python_class(self) -> type:
        return self.kind

    @property
    def dtype(self) -> np.dtype:
        return self.frame.cell.dtype

    @property
    def names(self) -> tuple[str, ...]:
        return self.dtype.names or ()

    @property
    def is_scalar(self) -> bool:
        return issubclass(self.kind, np.void)

    @property
    def has_attributes(self) -> bool:
        return self.kind in (np.recarray, np.record)

    def has_attribute(self, name: str) -> bool:
        return self.has_attributes and name in self.names and not hasattr(self.kind, name)


Encoded: TypeAlias = Coded | Structured


@dataclass(eq=False)
class Container(Staged):
    """What holds other values. The heap has its contents."""

    kind: type
    # Like a cell's: containers are one object exactly when these are equal at run time.
    identity: Size
    # The containers that may be this one. A write to it leaves each of them a Conflict.
    aliases: dict[Container, None] = field(default_factory=dict)
    # Whether a packed list holds a copy of it, which a write would not reach.
    is_frozen: bool = False
    # That of a defaultdict.
    factory: Value = None
    # If it stands for a container of another class, such as Numba's typed list: that one's type,
    # whose `made_from` turns a real list or dict into one.
    declared: Any = None

    @staticmethod
    def of(kind: type, identity: Size, factory: Value = None) -> Container:
        if kind in DICTS:
            return Dict(kind, identity, factory=factory)
        records: dict[type, type[Container]] = {list: List, tuple: PackedTuple, set: Set}
        return records.get(kind, Instance)(kind, identity)

    @property
    def python_class(self) -> type:
        return self.kind


class List(Container):
    """Its contents are a tuple of values, or a Column."""


class PackedTuple(Container):
    """A tuple whose length only the running program knows. Its contents are a Column."""


class Dict(Container):
    """Its contents are a dict of values, or Tables if its keys depend on data."""


class Set(Container):
    """Its contents are Members, or Tables if they depend on data."""


class Memo(Dict):
    """The results of a function under `functools.cache`, which no program can see as a dict."""


class Instance(Container):
    """An object that compiled code made, or a dataclass. Its contents are a dict of attributes."""


class Scratch(Instance):
    """One that is there from the start of the call, but that the caller does not have."""


class Deferring:
    """The base of stand-ins that owe Python a call. See Note [Progress bars] in library/tqdm/."""

    @staticmethod
    def at_return(cx: Any, own: Container) -> None:
        """At the end of each of the user's functions during which it was made."""

    @staticmethod
    def at_failure(
        cx: Any, own: Container, failure: Failure, values: tuple
    ) -> tuple[Failure, tuple]:
        """A check's failure and values, with any of its `last_calls` added."""
        return failure, values


@dataclass(frozen=True)
class Reference(Staged):
    """An object that may refer to others of its kind. See Note [Linked objects] in linked/."""

    kind: type
    row: Size

    @property
    def python_class(self) -> type:
        return self.kind


@dataclass(eq=False)
class Frame:
    """One call of a function. `function` is the outermost Python function around its source."""

    definition: Definition
    function: External | FunctionType
    parent: Frame | None = None
    # What makes its evaluator, unless its source means what it does to Python.
    dialect: Any = None


class Attributes:
    """Names the heap's places for what is set on a function that compiled code has made.

    Functions that have none are alike if they do the same.
    """

    def __init__(self) -> None:
        # Tells the branches and loops that the function is older than.
        self.marker, self.names = Var(ZERO.type), list[str]()

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Attributes) and not self.names + other.names)

    def __hash__(self) -> int:
        return hash(None)

    def __repr__(self) -> str:
        return f"Attributes({self.names})"


@dataclass(frozen=True)
class Closure(Staged):
    """A function made by the compiled code itself."""

    definition: Definition
    frame: Frame
    defaults: tuple[tuple[str, Value], ...]
    attributes: Attributes | None = None
    python_class = FunctionType


@dataclass(frozen=True)
class External(Staged):
    """A function or other object from outside. What is read from it is read again at each call."""

    leaf: int
    sample: Any = field(compare=False)

    @property
    def python_class(self) -> type:
        return type(self.sample)


@dataclass(frozen=True)
class Super(Staged):
    """What `super()` gives in a method of the class `after`."""

    after: type
    instance: Value


@dataclass(frozen=True)
class Opaque(Staged):
    """An object that only host calls can use. See Note [Handles] in host/handles.py."""

    handle: Atom
    # An object like it, on which its methods can be tried at compile time.
    sample: Any = field(compare=False)
    # Stands for the arrays that it keeps without a copy. It is a PART alias of each, so a write to
    # one of them, or by the object, leaves the other side unusable.
    kept: Array | None = None

    @property
    def python_class(self) -> type:
        return type(self.sample)


def object_at(handle: Any) -> Any:
    return ctypes.cast(int(handle), ctypes.py_object).value


@dataclass(frozen=True)
class Partial(Staged):
    """A function with its first arguments filled in, as a bound method is."""

    function: Value
    arguments: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...] = ()
    # Only a real `functools.partial` has them.
    attributes: Attributes | None = None


class Binding(tuple):
    """The keywords of a Partial that stands for a real bound method. There are none."""

    __slots__ = ()


@dataclass(frozen=True)
class Items:
    """What a loop runs over. A rolled loop can ask for the item at a position known at run time."""

    length: Size
    at: Callable[[Size], Value]
    can_roll: bool
    # Whether getting an item calls a function of the user's.
    runs_code: bool = False


# Traces a generator. It is given what to do with each item, which returns whether to go on.
# It returns whether that has stopped it.
Generate = Callable[[Callable[[Value], Atom]], Value]


@dataclass(eq=False)
class Iterator_(Staged):
    """A generator, or the result of `zip` and its kin.

    The heap holds how many items `next` has taken, or USED once a loop has had it.
    """

    source: Items | Generate
    # The containers that it goes through, and their lengths when its own was fixed.
    watched: dict[Container, Size] = field(default_factory=dict)
    # For `keys()`, `values()` or `items()` of a dict, its class. No loop uses it up.
    view: type | None = None

    @property
    def python_class(self) -> type:
        return self.view or Iterator_


USED = "used"


@dataclass(frozen=True)
class Message(Staged):
    """A string that `make` makes from the run-time values of `atoms`."""

    make: Callable[[Sequence[Any]], str]
    atoms: tuple[Atom, ...]
    python_class = str


@dataclass(frozen=True)
class Text(Staged):
    """A string that the run decides, as a number. See Note [Texts] in containers/texts.py."""

    handle: Size
    # Whether it is a `np.str_`, which compiled code otherwise takes for a `str`.
    is_numpy: bool = False
    python_class = str


@dataclass(frozen=True)
class Exception_(Staged):
    """One that Python makes when it is needed. See Note [Exceptions] in control/catching.py."""

    kind: type[BaseException]
    arguments: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...] = ()
    # What follows `from`, if anything does.
    cause: tuple[Value, ...] = ()

    @property
    def python_class(self) -> type:
        return self.kind


class Absent(enum.Enum):
    UNBOUND = "a variable that has no value"
    IRRELEVANT = "a value that nothing will read"


@dataclass(frozen=True)
class Maybe(Staged):
    """`value` if `is_present` holds at run time; else `otherwise`, which is None or UNBOUND."""

    is_present: Atom
    value: Value
    otherwise: Absent | None


@dataclass(frozen=True)
class Choice(Staged):
    """One of several strings, functions or other fixed things. `index` says which, at run time."""

    index: Atom
    options: tuple[Value, ...]


class Mixed(Choice):
    """Its options are references of several classes, which all have one row number."""


class NumberOrArray(Choice):
    """Its options are a number and then an array, as for a sum that may still be its first 0.

    They may also be two arrays that differ in dtype, in number of axes or in having a mask.
    """


class OrDefault(Choice):
    """What `get` gives from a dict of containers. The options are one of those, and the default.

    They need not be alike, and to make them so would copy the default into the dict's pool.
    """


@dataclass(frozen=True, eq=False)
class Conflict(Staged):
    """Stands for what cannot be represented. It is an error only if the program reads it."""

    error: CompileError
    # The branches and loops behind it that could be traced otherwise. See `Strategy.decided`.
    causes: frozenset[Any] = frozenset()


class Transformation:
    """What `jit`, `grad` and the rest do to their parts. Equal ones must do the same."""

    def stage(self, cx: Any, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        """Trace a call. `cx` is the Trace, whose module is above this one."""
        raise NotImplementedError


class Transformed(Staged):
    """A function such as `grad(f)`. Inside compiled code its parts are values."""

    def __init__(self, transformation: Transformation, parts: tuple) -> None:
        self.transformation, self.parts = transformation, parts


def kind_of(value: Value) -> type:
    """What `type(value)` would be under Python."""
    return value.python_class if isinstance(value, Staged) else type(value)


def sample_of(value: Value) -> Any:
    """The real object behind an External, one like an Opaque's, or else the value itself."""
    return value.sample if isinstance(value, External | Opaque) else value


def is_static(value: object) -> bool:
    """Whether this is the Python object itself, all the way down."""
    if isinstance(value, tuple):
        return all(map(is_static, value))
    if isinstance(value, slice):
        return is_static((value.start, value.stop, value.step))
    return not isinstance(value, Staged)


def is_object(value: Value) -> bool:
    """Whether its class, and not the interpreter, says what operators do to it."""
    if isinstance(value, External | Opaque):
        return not isinstance(value.sample, type)
    is_record = isinstance(value, tuple) and type(value) is not tuple
    return is_record or isinstance(value, Instance | Reference)


ListOrTuple: TypeAlias = List | PackedTuple | tuple


def is_divided(value: Value) -> bool:
    """Whether it is a ShardedArray, whose field holds only a part of what it stands for."""
    return isinstance(value, Container) and getattr(value.kind, "IS_DIVIDED", False)


def is_caught(value: Value) -> bool:
    """Whether it is an exception that was caught. Only the running program knows its class."""
    return isinstance(value, Opaque) and isinstance(value.sample, BaseException)


def parts_of(x: Any) -> list[Any]:
    """What a value, or the contents of a place, hold directly."""
    if isinstance(x, Array):
        return [x.cell]
    if isinstance(x, tuple | list | dict):
        return list(x.values() if isinstance(x, dict) else tuple(x))
    if isinstance(x, Atom | Scalar | Iterator_ | type):
        return []
    if is_dataclass(x):  # A field that is not compared holds a real object.
        return [getattr(x, field.name) for field in fields(x) if field.compare]
    return list(vars(x).values()) if isinstance(x, Staged) else []


def are_alike(first: Any, second: Any) -> bool:
    """Stricter than `==`, by which 0.0 is -0.0 and (1,) is (True,)."""
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, Partial | Closure):
        return are_alike(tuple(vars(first).values()), tuple(vars(second).values()))
    if isinstance(first, tuple):
        return len(first) == len(second) and all(map(are_alike, first, second))
    return first == second and (not is_static(first) or repr(first) == repr(second))


def retuple(like: tuple, items: Any) -> tuple:
    """A tuple of the same class, named or not."""
    return tuple.__new__(type(like), items)
