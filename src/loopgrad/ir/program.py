"""Operations, the blocks that hold them, and whole programs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .errors import Location
from .values import Atom, Type, Var, variables

if TYPE_CHECKING:
    from .builder import Builder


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

    def infer(self, operands: Sequence[Atom], param: Any) -> Type:
        """The result's type. Raises TypeError if the operands do not fit."""
        raise NotImplementedError(self.name)

    def evaluate(self, values: Sequence[Any], param: Any) -> Any:
        """The result under NumPy. Never writes to `values`."""
        raise NotImplementedError(self.name)

    def simplify(self, b: Builder, operands: Sequence[Atom], param: Any) -> Atom | None:
        """An equal but simpler value, if there is one."""
        return None

    def bound(self, result: Var, operands: Sequence[Atom]) -> None:
        """Record what is known of an int64 scalar result."""

    def verify(self, op: Op) -> None:
        if (wanted := self.infer(op.operands, op.param)) != op.result.type:
            raise TypeError(f"the result is {op.result.type}, not {wanted}")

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
        yield self
        for region in self.regions:
            yield from region.walk()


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
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()


@dataclass(eq=False)
class Program:
    """A block without free variables. `writes` maps results to the parameters they overwrite."""

    name: str
    body: Block
    writes: dict[int, int] = field(default_factory=dict)

    def location(self) -> Location | None:
        """Where the program starts."""
        return next((op.location for op in self.body.ops if op.location), None)


def made_by(atom: Atom, *primitives: Primitive) -> Op | None:
    """The operation that defines `atom`, if it is of one of these kinds."""
    var = atom if isinstance(atom, Var) else getattr(atom, "variable", None)
    return var.op if var and var.op and var.op.primitive in primitives else None
