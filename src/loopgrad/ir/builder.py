"""The one way to make operations. It types, simplifies and shares them as they arrive."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .bounds import never_negative
from .errors import Location
from .nodes import Atom, Block, Op, Primitive, Size, Type, Var, variables


class Pure(Primitive):
    """A primitive with one result, no effect and no regions: the kind that `emit` makes."""

    def infer(self, operands: Sequence[Atom], param: Any) -> Type:
        """The result's type. Raises TypeError if the operands do not fit."""
        raise NotImplementedError(self.name)

    def simplify(self, b: Builder, operands: Sequence[Atom], param: Any) -> Atom | None:
        """An equal but simpler value, if there is one."""
        return None

    def bound(self, result: Var, operands: Sequence[Atom]) -> None:
        """Record what is known of an int64 scalar result."""

    def verify(self, op: Op) -> None:
        if (wanted := self.infer(op.operands, op.param)) != op.result.type:
            raise TypeError(f"the result is {op.result.type}, not {wanted}")


class Scope:
    """A block under construction, with what is known at its end."""

    def __init__(self, parent: Scope | None = None) -> None:
        self.parent = parent
        # Whether the members of a mesh run it, which then share no collective with what is outside.
        self.is_mesh_region = False
        # Whether it is in an arm of a branch.
        self.is_conditional: bool = parent is not None and parent.is_conditional
        self.ops: list[Op] = []
        self.computed: dict[tuple, Atom] = {}
        self.facts: dict[Var, tuple[Size, ...]] = dict(parent.facts) if parent else {}
        self.truths: dict[Atom, bool] = dict(parent.truths) if parent else {}

    def absorb(self, inner: Scope) -> None:
        """Make an inner scope's operations, and what it knows, this scope's own."""
        self.ops += inner.ops
        self.computed |= inner.computed
        self.facts, self.truths = inner.facts, inner.truths

    def finish(self, results: Sequence[Atom], params: Sequence[Var] = ()) -> Block:
        return Block(tuple(params), self.ops, tuple(results))


class Builder:
    def __init__(self) -> None:
        self.scope = self.root = Scope()
        # Scalars that are known on entry. What is computed from them alone goes in the outermost
        # scope, so that a length such as `n * m` is the same value inside a region and outside it.
        self.early: set[Var] = set()
        self.location: Location | None = None

    @contextmanager
    def inside(self, scope: Scope | None = None) -> Iterator[Scope]:
        """Build at the end of `scope`, by default a new one within the current scope."""
        outer, self.scope = self.scope, scope or Scope(self.scope)
        try:
            yield self.scope
        finally:
            self.scope = outer

    def emit(self, primitive: Primitive, operands: Sequence[Atom], param: Any = None) -> Atom:
        """The result of a pure operation, or an equal value that is simpler or already there."""
        assert isinstance(primitive, Pure)
        simpler = primitive.simplify(self, operands, param)
        if simpler is not None:
            return simpler
        key = (primitive, param, *operands)
        scope: Scope | None = self.scope
        while scope:
            if (found := scope.computed.get(key)) is not None:
                return found
            scope = None if scope.is_mesh_region and primitive.is_collective else scope.parent
        result, home = Var(result_type := primitive.infer(operands, param)), self.scope
        is_scalar = self.early and not result_type.shape and not primitive.is_collective
        if is_scalar and self.early.issuperset(variables(*operands)):
            home = self.root
            self.early.add(result)
        home.ops.append(Op(primitive, tuple(operands), (result,), param, (), self.location))
        atom = home.computed[key] = result.atom
        if isinstance(atom, Size):
            primitive.bound(result, operands)
        return atom

    def append(
        self,
        primitive: Primitive,
        operands: Sequence[Atom],
        results: Sequence[Var],
        param: Any = None,
        regions: Sequence[Block] = (),
    ) -> None:
        op = Op(primitive, tuple(operands), tuple(results), param, tuple(regions), self.location)
        self.scope.ops.append(op)

    def proves(self, size: Size) -> bool:
        """Whether `size >= 0` is certain here."""
        return never_negative(size, self.scope.facts)

    def simplest(self, size: Size) -> Size:
        """The constant that it is known to equal here, if there is one. Else itself."""
        for fact in self.scope.facts.get(size.terms[-1][0], ()) if size.terms else ():
            if not (lowest := size - fact).terms and self.proves(lowest - size):
                return lowest
        return size

    def learn(self, size: Size) -> None:
        """Take `size >= 0` as given for the rest of this scope."""
        if size.terms and size.low < 0:
            newest = size.terms[-1][0]
            self.scope.facts[newest] = (*self.scope.facts.get(newest, ()), size)
