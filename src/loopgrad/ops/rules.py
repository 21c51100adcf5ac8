"""What a primitive's derivative and batching rules may ask of the transformation that runs them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from ..ir import Atom, Builder, Op, Pure, Shape, Size, Type, Var
from .arrays.spans import Index


class Sweep(Protocol):
    b: Builder

    def primal(self, atom: Atom) -> Atom:
        """The value that `atom` had. Ask only when it is needed: it may have to be saved."""

    def shape(self, atom: Atom) -> Shape: ...


class Forward(Sweep, Protocol):
    def tangent(self, atom: Atom) -> Atom | None:
        """None stands for zero."""

    def dense(self, atom: Atom) -> Atom:
        """The tangent, as real zeros if there is none."""


class Backward(Sweep, Protocol):
    def wants(self, atom: Atom) -> bool:
        """Whether `atom` needs a cotangent."""

    def add(self, atom: Atom, cotangent: Atom, index: Index | None = None) -> None:
        """Add to the cotangent of `atom`, or to the part of it that `index` selects."""

    def total(self, cotangent: Atom, axes: Sequence[int]) -> Atom:
        """The sum along these axes, for `broadcast`, on which the reductions are built."""


class Lanes(Protocol):
    """A value that varies from lane to lane has a last axis for the lanes."""

    b: Builder
    width: Size
    mask: Atom | None
    # The map's own parameter, if the lanes are 0, 1, 2 and so on.
    ordered_lane: Var | None

    def varies(self, *atoms: Atom) -> bool: ...

    def atom(self, atom: Atom) -> Atom: ...

    def dense(self, atom: Atom) -> Atom:
        """The value with an axis for the lanes, whether or not it varies."""

    def batched(self, atom: Atom) -> Type:
        """The type of `dense(atom)`."""

    def each_lane(self, scalars: Atom, like: Atom) -> Atom:
        """One scalar for each lane, in the shape of `like`."""


class Differentiable(Pure):
    """A primitive with one result, its derivative in each mode, and its batching rule."""

    def passes_derivative(self, position: int) -> bool:
        """Whether the result has a slope in this operand, if both are floating."""
        return True

    def push(self, forward: Forward, op: Op) -> Atom:
        """The result's tangent. At least one operand has one."""
        raise NotImplementedError(self.name)

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        """Hand the result's cotangent on to the operands."""
        raise NotImplementedError(self.name)

    def batch(self, lanes: Lanes, op: Op) -> Atom:
        """The result for all lanes. At least one operand varies, but no shape does."""
        return lanes.b.emit(self, [lanes.atom(x) for x in op.operands], op.param)


class Linear(Differentiable):
    """A primitive that is linear in its first operand, and has no other floating one."""

    def push(self, forward: Forward, op: Op) -> Atom:
        tangent, rest = forward.dense(op.operands[0]), map(forward.primal, op.operands[1:])
        return forward.b.emit(self, (tangent, *rest), op.param)


def require(condition: Any, problem: str, operands: Sequence[Atom] = ()) -> None:
    if not condition:
        raise TypeError(f"{problem}: {[operand.type for operand in operands]}")
