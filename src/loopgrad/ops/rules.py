"""What a primitive's derivative rules may ask of the transformation that runs them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

from ..ir import Atom, Builder, Op, Primitive, Shape

if TYPE_CHECKING:
    from .indexing import Index


class Sweep(Protocol):
    b: Builder

    def primal(self, atom: Atom) -> Atom:
        """The value that `atom` had. Ask only when it is needed: it may have to be saved."""

    def shape(self, atom: Atom) -> Shape: ...


class Forward(Sweep, Protocol):
    def tangent(self, atom: Atom) -> Atom | None:
        """None stands for zero."""


class Backward(Sweep, Protocol):
    def wants(self, atom: Atom) -> bool:
        """Whether `atom` needs a cotangent."""

    def add(self, atom: Atom, cotangent: Atom, index: Index | None = None) -> None:
        """Add to the cotangent of `atom`, or to the part of it that `index` selects."""


class Differentiable(Primitive):
    """A primitive with one result, and its derivative in each mode."""

    def passes_derivative(self, position: int) -> bool:
        """Whether the result has a slope in this operand, if both are floating."""
        return True

    def push(self, forward: Forward, op: Op) -> Atom:
        """The result's tangent. At least one operand has one."""
        raise NotImplementedError(self.name)

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        """Hand the result's cotangent on to the operands."""
        raise NotImplementedError(self.name)


class Linear(Differentiable):
    """A primitive that is linear in its first operand, and has no other floating one."""

    def push(self, forward: Forward, op: Op) -> Atom:
        tangent = forward.tangent(op.operands[0])
        assert tangent is not None
        rest = map(forward.primal, op.operands[1:])
        return forward.b.emit(self, (tangent, *rest), op.param)


def require(condition: Any, problem: str, operands: Sequence[Atom] = ()) -> None:
    if not condition:
        raise TypeError(f"{problem}: {[operand.type for operand in operands]}")
