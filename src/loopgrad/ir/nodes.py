"""The IR's data, whose parts all refer to each other.

First the atoms (variables, constants and affine sizes) and their types, then the operations that
take and give them, the blocks that hold those, and whole programs.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from .errors import Failure, Location

BOOL = np.dtype(np.bool_)
INT = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)
FLOAT = np.dtype(np.float64)
COMPLEX = np.dtype(np.complex128)

INT_MIN, INT_MAX = -(2**63), 2**63 - 1
# Longer than any array that fits in memory, and short enough that sums of lengths cannot overflow.
LONGEST = 2**56

_serials = itertools.count()


# Never changed, but a frozen class takes three times as long to make.
@dataclass(slots=True, unsafe_hash=True)
class Type:
    """An array's element type and shape. A scalar has the empty shape."""

    dtype: np.dtype
    shape: Shape = ()

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> int | None:
        """The number of elements, if it is known at compile time."""
        return static_count(self.shape)

    def substitute(self, replace: Callable[[Var], Any]) -> Type:
        if not self.shape:
            return self
        return Type(self.dtype, tuple([size.substitute(replace) for size in self.shape]))


class Var:
    """A value defined once: by the operation `op`, or as a parameter of a block.

    An int64 scalar lies in `low..high`, and each of its `facts` is a size that is never negative.
    """

    __slots__ = ("facts", "high", "low", "name", "op", "serial", "type")

    def __init__(self, type: Type, name: str = "") -> None:
        self.type = type
        self.name = name
        self.serial = next(_serials)
        self.op: Op | None = None
        self.low, self.high = INT_MIN, INT_MAX
        self.facts: tuple[Size, ...] = ()

    @property
    def atom(self) -> Atom:
        """This variable as an operand: int64 scalars always appear as sizes."""
        return self if self.type.shape or self.type.dtype != INT else Size(0, ((self, 1),))

    @property
    def size(self) -> Size:
        return Size(0, ((self, 1),))

    def __repr__(self) -> str:
        return f"%{self.name}{self.serial}"


class Const:
    """A scalar known at compile time. Constants are equal when their bits are."""

    __slots__ = ("_bits", "type", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.type = Type(value.dtype)
        self._bits = (value.dtype.char, value.tobytes())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and self._bits == other._bits

    def __hash__(self) -> int:
        return hash(self._bits)

    def __repr__(self) -> str:
        return str(self.value)


class Size:
    """An int64 scalar, as a constant plus multiples of variables, oldest variable first.

    The form is canonical, so `(n - j) + j` equals `n`. Whoever uses a size as an operand has made
    sure that its exact value fits in 64 bits.
    """

    __slots__ = ("offset", "terms")
    type = Type(INT)

    def __init__(self, offset: int, terms: tuple[tuple[Var, int], ...] = ()) -> None:
        self.offset = offset
        self.terms = terms

    @property
    def constant(self) -> int | None:
        return None if self.terms else self.offset

    @property
    def variable(self) -> Var | None:
        """The variable, if this size is nothing more than one."""
        if self.offset == 0 and len(self.terms) == 1 and self.terms[0][1] == 1:
            return self.terms[0][0]
        return None

    @property
    def low(self) -> int:
        total = self.offset
        for var, c in self.terms:
            total += c * (var.low if c > 0 else var.high)
        return total

    @property
    def high(self) -> int:
        total = self.offset
        for var, c in self.terms:
            total += c * (var.high if c > 0 else var.low)
        return total

    def coefficient(self, var: Var) -> int:
        return next((c for other, c in self.terms if other is var), 0)

    def substitute(self, replace: Callable[[Var], Any]) -> Size:
        if not self.terms:
            return self
        total = Size(self.offset)
        for var, c in self.terms:
            total += replace(var) * c
        return total

    def __add__(self, other: Size | int) -> Size:
        if isinstance(other, int):
            return Size(self.offset + other, self.terms)
        if not (self.terms and other.terms):
            return Size(self.offset + other.offset, self.terms or other.terms)
        merged = dict(self.terms)
        for var, c in other.terms:
            merged[var] = merged.get(var, 0) + c
        terms = sorted(((v, c) for v, c in merged.items() if c), key=lambda term: term[0].serial)
        return Size(self.offset + other.offset, tuple(terms))

    def __mul__(self, factor: int) -> Size:
        if factor == 1:
            return self
        terms = tuple((var, c * factor) for var, c in self.terms) if factor else ()
        return Size(self.offset * factor, terms)

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size | int) -> Size:
        return self + -other

    def __rsub__(self, other: int) -> Size:
        return -self + other

    __radd__ = __add__

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Size):
            return self.offset == other.offset and self.terms == other.terms
        return not self.terms and isinstance(other, int) and self.offset == other

    def __hash__(self) -> int:
        return hash((self.offset, self.terms)) if self.terms else hash(self.offset)

    def spell(self, name: Callable[[Var], str]) -> str:
        parts = [(c, name(v) if abs(c) == 1 else f"{abs(c)}*{name(v)}") for v, c in self.terms]
        if self.offset or not parts:
            parts.append((self.offset, str(abs(self.offset))))
        parts.sort(key=lambda part: part[0] < 0)
        text = "".join(f" {'-' if sign < 0 else '+'} {part}" for sign, part in parts)
        return ("-" if text[1] == "-" else "") + text[3:]

    def __repr__(self) -> str:
        return self.spell(repr)


Atom = Var | Const | Size
Shape = tuple[Size, ...]

ZERO, ONE = Size(0), Size(1)
TRUE, FALSE = Const(np.True_), Const(np.False_)


def constant(value: Any, dtype: np.dtype) -> Atom:
    if dtype == INT:
        return Size(int(value))
    if type(value) is dtype.type:
        return Const(value)
    with np.errstate(over="ignore"):
        return Const(dtype.type(value))


def known(atom: Atom) -> Any:
    """The atom's value as a NumPy scalar, or None if only the running program knows it."""
    if isinstance(atom, Const):
        return atom.value
    if isinstance(atom, Size) and not atom.terms:
        return _wrapped(atom.offset)
    return None


def value_of(atom: Atom, variable: Callable[[Var], Any]) -> Any:
    """The atom's value under NumPy, given those of its variables."""
    if isinstance(atom, Size):
        return _wrapped(atom.offset + sum(c * int(variable(var)) for var, c in atom.terms))
    return atom.value if isinstance(atom, Const) else variable(atom)


def _wrapped(exact: int) -> np.int64:
    """A size past 64 bits is left only behind a check that fails."""
    return np.int64((exact - INT_MIN) % 2**64 + INT_MIN)


def as_size(atom: Atom) -> Size:
    assert isinstance(atom, Size), f"{atom} is no int64 scalar"
    return atom


def as_shape(lengths: Iterable[Any]) -> Shape:
    return tuple(Size(n) if isinstance(n, int) else as_size(n) for n in lengths)


def static_count(shape: Iterable[Size]) -> int | None:
    count = 1
    for size in shape:
        if size.terms:
            return None
        count *= size.offset
    return count


def variables(*atoms: Atom) -> list[Var]:
    """The variables that operands depend on, those in their shapes included."""
    found = []
    for atom in atoms:
        if isinstance(atom, Var):
            found.append(atom)
        for size in (atom,) if isinstance(atom, Size) else atom.type.shape:
            for var, _ in size.terms:
                found.append(var)
    return found


def substitute(atom: Atom, replace: Callable[[Var], Atom]) -> Atom:
    if isinstance(atom, Var):
        return replace(atom)
    return atom.substitute(replace) if isinstance(atom, Size) else atom


T = TypeVar("T")


class _Cached(Generic[T]):
    """`functools.cached_property` without the lock that makes it slow before Python 3.12."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        value = self._compute(instance)
        setattr(instance, self._compute.__name__, value)
        return value


class Primitive:
    """A kind of operation. The records in `ops/` fill in these rules."""

    name: str
    # See Note [Effects] below.
    is_effect = False
    is_collective = False

    def evaluate(self, values: Sequence[Any], param: Any) -> Any:
        """The result under NumPy. Never writes to `values`."""
        raise NotImplementedError(self.name)

    def verify(self, op: Op) -> None:
        """Raises TypeError if the operation is malformed."""

    def spell(self, op: Op, name: Callable[[Atom], str]) -> str:
        param = "" if op.param is None else f"<{op.param}>"
        return f"{self.name}{param} {', '.join(map(name, op.operands))}".rstrip()

    def __repr__(self) -> str:
        return self.name


# Note [Effects]
# Effects happen in the order in which they stand in their block. No pass drops, merges, repeats or
# moves one, nor an operation whose regions hold one. An operation may rely on the checks before it
# (a `read` does not test its index), so it moves earlier only if it is safe on any operands.


@dataclass(eq=False)
class Op:
    primitive: Primitive
    operands: tuple[Atom, ...]
    results: tuple[Var, ...]
    param: Any = None
    regions: tuple[Block, ...] = ()
    location: Location | None = None

    def __post_init__(self) -> None:
        for result in self.results:
            result.op = self

    @property
    def result(self) -> Var:
        (only,) = self.results
        return only

    @_Cached
    def uses(self) -> dict[Var, None]:
        """Every outer variable that the operation or its regions read, as an ordered set."""
        found = dict.fromkeys(variables(*self.operands))
        for region in self.regions:
            found.update(region.free)
        return found

    @_Cached
    def has_effects(self) -> bool:
        if self.primitive.is_effect or not self.regions:
            return self.primitive.is_effect
        return any(op.has_effects for region in self.regions for op in region.ops)

    def walk(self) -> Iterator[Op]:
        """This operation, and then every one inside it."""
        return itertools.chain((self,), *[region.every_op for region in self.regions])


@dataclass(eq=False)
class Block:
    """A sequence of operations, never changed once made. It may use any value that encloses it."""

    params: tuple[Var, ...]
    ops: Sequence[Op]
    results: tuple[Atom, ...]

    @_Cached
    def free(self) -> dict[Var, None]:
        """The outer variables that the block reads, as an ordered set."""
        found = dict.fromkeys(variables(*self.params))
        for op in self.ops:
            found.update(op.uses)
        found.update(dict.fromkeys(variables(*self.results)))
        for var in self.defined():
            found.pop(var, None)
        return found

    def closed(self) -> Block:
        """This block, with its free variables as its first parameters."""
        return Block((*self.free, *self.params), self.ops, self.results)

    def defined(self) -> Iterator[Var]:
        """The variables of this block itself, in order."""
        yield from self.params
        for op in self.ops:
            yield from op.results

    def walk(self) -> Iterator[Op]:
        """Every operation at any depth, in order."""
        return iter(self.every_op)

    @_Cached
    def every_op(self) -> list[Op]:
        found = []
        for op in self.ops:
            found.append(op)
            for region in op.regions:
                found += region.every_op
        return found


@dataclass(eq=False)
class Program:
    """A block without free variables. `writes` maps results to the parameters they overwrite."""

    name: str
    body: Block
    writes: dict[int, int] = field(default_factory=dict)
    # How it may fail sooner than let appending take a large share of the free memory.
    if_too_large: Failure | None = None
    # If it is given, zero times an infinity may fail so, in place of giving zero.
    if_undefined: Failure | None = None

    def location(self) -> Location | None:
        """Where the program starts."""
        return next((op.location for op in self.body.ops if op.location), None)


def made_by(atom: Atom, *primitives: Primitive) -> Op | None:
    """The operation that defines `atom`, if it is of one of these kinds."""
    var = atom if isinstance(atom, Var) else getattr(atom, "variable", None)
    return var.op if var and var.op and var.op.primitive in primitives else None
