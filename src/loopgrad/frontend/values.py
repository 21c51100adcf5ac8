"""What a Python name can hold while its function is being compiled.

A value is either the Python object itself, when it is known now and cannot change, or one of these
records. Tuples and slices are real ones that hold values. What can be written to lives in the
trace's heap, under a Cell, a Container or a Variable.
"""

from __future__ import annotations

import ctypes
import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import ops
from ..ir import BOOL, COMPLEX, FLOAT, INT, Atom, CompileError, Shape, Size, constant, known

if TYPE_CHECKING:
    from .source import Definition
    from .trace import Trace
    from .views import Step

Value = Any

PYTHON_DTYPES: dict[type, np.dtype] = {bool: BOOL, int: INT, float: FLOAT, complex: COMPLEX}


def is_supported(dtype: np.dtype) -> bool:
    return dtype.kind in "biu" or dtype.char in "fdFD"


@dataclass(frozen=True)
class Scalar:
    """A number that only the running program knows: a Python one, or else a NumPy scalar."""

    atom: Atom
    is_python: bool = False

    @property
    def kind(self) -> type:
        dtype = self.atom.type.dtype
        return type(dtype.type(0).item()) if self.is_python else dtype.type


def scalar(atom: Atom, is_python: bool = False) -> Value:
    value = known(atom)
    if value is None:
        return Scalar(atom, is_python)
    return value.item() if is_python else value


_NUMBERS = (Scalar, int, float, complex, np.bool_, np.number)


def is_number(value: Value) -> bool:
    return isinstance(value, _NUMBERS)


def is_plain_number(value: Value) -> bool:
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
    WHOLE = 2


@dataclass(eq=False)
class Cell:
    """The memory of an array. The heap holds its current contents."""

    dtype: np.dtype
    shape: Shape
    # Cells are the same array exactly when these are equal at run time.
    identity: Size
    # In elements, which need not be whole in packed records. "C" is C order, and None is unknown.
    strides: tuple[Fraction, ...] | str | None = "C"
    # None if only the running program could tell, or if a write would not reach its owner.
    is_writeable: bool | None = True
    aliases: dict[Cell, Overlap] = field(default_factory=dict)
    # The branches and loops whose joins made it, as for a Conflict.
    causes: frozenset[Any] = frozenset()
    # Whether it has the elements of a packed list of arrays.
    holds_items: bool = False
    # Whether the caller holds it in the other byte order, which `dtype` does not show.
    is_swapped: bool = False


@dataclass(frozen=True)
class Array:
    cell: Cell
    view: tuple[Step, ...] = ()

    @property
    def dtype(self) -> np.dtype:
        dtype = self.cell.dtype
        is_part = dtype.kind == "c" and any(step.is_part for step in self.view)
        return ops.part_dtype(dtype) if is_part else dtype

    @property
    def shape(self) -> Shape:
        return self.view[-1].shape if self.view else self.cell.shape


@dataclass(frozen=True)
class Shadowed:
    """A cell's contents, unless it is the same array as one of `by`, which were written since."""

    own: Atom
    by: tuple[Cell, ...]


@dataclass(eq=False)
class Container:
    """A list, whose contents are a tuple or a Column; or a dict or other object, with a dict.

    A tuple whose length only the running program knows is one too, of kind `tuple`, with a Column.
    """

    kind: type
    # Like a cell's: containers are one object exactly when these are equal at run time.
    identity: Size
    # The containers that may be this one. A write to it leaves each of them a Conflict.
    aliases: dict[Container, None] = field(default_factory=dict)
    # Whether a packed list holds a copy of it, which a write would not reach.
    is_frozen: bool = False


@dataclass(frozen=True)
class Pool:
    """The heap's place for a packed list of the fields of objects, or of dicts' values."""

    kind: type
    keys: tuple[Any, ...]
    # The leaf of the caller's own objects, which come first, if it starts with any.
    originals: int | None = None

    @property
    def items(self) -> Pool:
        """For a pool of lists, the place of their items. See nested_lists.py."""
        return Pool(tuple, self.keys)


@dataclass(frozen=True)
class Pooled:
    """The contents of a dict or an object that has moved to a pool."""

    pool: Pool
    index: Size


class Column:
    """The contents of a list of alike things, in vectors. See Note [Packed lists] in columns.py."""

    @property
    def length(self) -> Size:
        raise NotImplementedError

    def item(self, cx: Trace, position: Size) -> Value:
        """The position is known to be in range."""
        raise NotImplementedError

    def with_vectors(self, change: Callable[[Atom], Atom], length: Size) -> Column:
        """With each vector that has an element for each item changed to one of this length."""
        raise NotImplementedError

    def stacked(self, cx: Trace) -> Atom:
        """The contents of `np.array` of the list."""
        cx.refuse("This list cannot be made an array.", "Put only numbers or arrays in it.")


@dataclass(frozen=True)
class Numbers(Column):
    atom: Atom
    is_python: bool = True

    @property
    def length(self) -> Size:
        return self.atom.type.shape[0]

    def item(self, cx: Trace, position: Size) -> Value:
        return scalar(ops.read(cx.b, self.atom, (position,)), self.is_python)

    def with_vectors(self, change: Callable[[Atom], Atom], length: Size) -> Numbers:
        return Numbers(change(self.atom), self.is_python)

    def stacked(self, cx: Trace) -> Atom:
        return self.atom

    @property
    def sample(self) -> Scalar:
        """An item, for asking about its type."""
        return Scalar(constant(0, self.atom.type.dtype), self.is_python)


@dataclass(eq=False)
class Frame:
    """One call of a function. `function` is the outermost Python function around its source."""

    definition: Definition
    function: Value
    parent: Frame | None = None


class Variable(NamedTuple):
    frame: Frame
    name: str


@dataclass(frozen=True)
class Closure:
    """A function made by the compiled code itself."""

    definition: Definition
    frame: Frame
    defaults: tuple[tuple[str, Value], ...]


@dataclass(frozen=True)
class External:
    """A function or other object from outside. What is read from it is read again at each call."""

    leaf: int
    sample: Any = field(compare=False)


@dataclass(frozen=True)
class Field:
    """The heap's place for an External's attribute, or for a global of an External function."""

    # The id of the object or the namespace that holds it.
    home: int
    name: str
    owner: External = field(compare=False)
    is_global: bool = field(compare=False)


@dataclass(frozen=True)
class Super:
    """What `super()` gives in a method of the class `after`."""

    after: type
    instance: Value


@dataclass(frozen=True)
class Opaque:
    """An object that only host calls can use. See Note [Handles] in parcels.py."""

    handle: Atom
    # An object like it, on which its methods can be tried at compile time.
    sample: Any = field(compare=False)
    # Where this very object keeps its C state, if that has been asked for. A join must drop it.
    state: Atom | None = None
    # Stands for the arrays that it keeps without a copy. It is a PART alias of each, so a write to
    # one of them, or by the object, leaves the other side unusable.
    kept: Array | None = None


def object_at(handle: Any) -> Any:
    return ctypes.cast(int(handle), ctypes.py_object).value


@dataclass(frozen=True)
class Partial:
    """A function with its first arguments filled in, as a bound method is."""

    function: Value
    arguments: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...] = ()


class Binding(tuple):
    """The keywords of a Partial that stands for a real bound method. There are none."""

    __slots__ = ()


def real_partial(function: Any, arguments: tuple, keywords: tuple) -> Any:
    if isinstance(keywords, Binding):
        return MethodType(function, *arguments)
    return partial(function, *arguments, **dict(keywords))


@dataclass(frozen=True)
class Range:
    start: Size
    length: Size
    step: Size
    # As it was given. That of a slice of a range is not kept.
    stop: Size | None = None


@dataclass(frozen=True)
class Items:
    """What a loop runs over. A rolled loop can ask for the item at a position known at run time."""

    length: Size
    at: Callable[[Size], Value]
    can_roll: bool
    # Whether getting an item calls a function of the user's.
    runs_code: bool = False


# Traces a generator. It is given what to do with each item, which returns whether to go on.
Generate = Callable[[Callable[[Value], Atom]], None]


@dataclass(eq=False)
class Iterator_:
    """A generator, or the result of `zip` and its kin.

    The heap holds how many items `next` has taken, or USED once a loop has had it.
    """

    source: Items | Generate
    # The containers that it goes through, and their lengths when its own was fixed.
    watched: dict[Container, Size] = field(default_factory=dict)
    # For `keys()`, `values()` or `items()` of a dict, its class. No loop uses it up.
    view: type | None = None


USED = "used"


@dataclass(frozen=True)
class Message:
    """A string that `recipe` makes from the run-time values of `atoms`."""

    recipe: Callable[[Sequence[Any]], str]
    atoms: tuple[Atom, ...]


@dataclass(frozen=True)
class Exception_:
    kind: type[BaseException]
    arguments: tuple[Value, ...]


class Absent(enum.Enum):
    UNBOUND = "a variable that has no value"
    IRRELEVANT = "a value that nothing will read"


@dataclass(frozen=True)
class Maybe:
    """`value` if `is_present` holds at run time; else `otherwise`, which is None or UNBOUND."""

    is_present: Atom
    value: Value
    otherwise: Absent | None


@dataclass(frozen=True)
class Choice:
    """One of several strings, functions or other fixed things. `index` says which, at run time."""

    index: Atom
    options: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Conflict:
    """Stands for what cannot be represented. It is an error only if the program reads it."""

    error: CompileError
    # The branches and loops behind it that could be traced otherwise. See `Strategy.decided`.
    causes: frozenset[Any] = frozenset()


class Transformation:
    """What `jit`, `grad` and the rest do to their parts. Equal ones must do the same."""

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        raise NotImplementedError


class Transformed:
    """A function such as `grad(f)`. Inside compiled code its parts are values."""

    def __init__(self, transformation: Transformation, parts: tuple) -> None:
        self.transformation, self.parts = transformation, parts


def kind_of(value: Value) -> type:
    """What `type(value)` would be under Python."""
    if isinstance(value, Scalar | Container | Exception_):
        return value.kind
    if isinstance(value, External | Opaque):
        return type(value.sample)
    if isinstance(value, Iterator_) and value.view:
        return value.view
    return _KINDS.get(type(value), type(value))


def is_divided(value: Value) -> bool:
    """Whether it is a ShardedArray, whose field holds only a part of what it stands for."""
    return isinstance(value, Container) and getattr(value.kind, "IS_DIVIDED", False)


def is_caught(value: Value) -> bool:
    """Whether it is an exception that was caught. Only the running program knows its class."""
    return isinstance(value, Opaque) and isinstance(value.sample, BaseException)


def is_list_or_tuple(value: Value) -> bool:
    """Whether `containers.held_by` gives its items."""
    return value.kind in (list, tuple) if isinstance(value, Container) else isinstance(value, tuple)


_KINDS: dict[type, type] = {Array: np.ndarray, Range: range, Message: str, Closure: type(kind_of)}
_RECORDS = (
    *(Scalar, Array, Container, Closure, External, Partial, Range, Iterator_),
    *(Message, Exception_, Maybe, Conflict, Transformed, Opaque, Choice, Super),
)


def is_static(value: Value) -> bool:
    """Whether this is the Python object itself, all the way down."""
    if isinstance(value, tuple):
        return all(map(is_static, value))
    if isinstance(value, slice):
        return is_static((value.start, value.stop, value.step))
    return not isinstance(value, _RECORDS)


def are_alike(first: Value, second: Value) -> bool:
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
