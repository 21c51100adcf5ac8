"""Pures that make arrays or rearrange them whole."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir import INT, Atom, Builder, Op, Pure, Shape, Size, Type, as_shape, constant, made_by
from ..rules import Backward, Lanes, Linear, require


class Empty(Pure):
    """An array of dtype `param` whose elements mean nothing. The operands are its shape."""

    name = "empty"

    def infer(self, operands: Sequence[Atom], param: np.dtype) -> Type:
        return Type(param, as_shape(operands))

    def evaluate(self, values: Sequence[Any], param: np.dtype) -> Any:
        return np.zeros(tuple(values), param)


class Iota(Pure):
    """The integers from 0 up to the operand."""

    name = "iota"

    def infer(self, operands: Sequence[Atom], param: None) -> Type:
        return Type(INT, as_shape(operands))

    def evaluate(self, values: Sequence[Any], param: None) -> Any:
        return np.arange(values[0], dtype=INT)


class Broadcast(Linear):
    """`x, *shape`: axis `i` of `x` becomes axis `param[i]`, and `x` repeats along the others.

    With no others, this is a transposition.
    """

    name = "broadcast"

    def infer(self, operands: Sequence[Atom], param: tuple[int, ...]) -> Type:
        x, shape = operands[0], as_shape(operands[1:])
        require(x.type.shape == tuple(shape[axis] for axis in param), "lengths differ", operands)
        return Type(x.type.dtype, shape)

    def evaluate(self, values: Sequence[Any], param: tuple[int, ...]) -> Any:
        x, *shape = values
        new = tuple(axis for axis in range(len(shape)) if axis not in param)
        return np.broadcast_to(np.expand_dims(np.transpose(x, np.argsort(param)), new), shape)

    def simplify(self, b: Builder, operands: Sequence[Atom], param: tuple[int, ...]) -> Atom | None:
        x, *shape = operands
        if param == tuple(range(len(shape))):
            return x
        if inner := made_by(x, self):
            return b.emit(self, (inner.operands[0], *shape), tuple(param[i] for i in inner.param))
        return None

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        repeated = [axis for axis in range(op.result.type.rank) if axis not in op.param]
        total = backward.total(cotangent, repeated)
        order = [sorted(op.param).index(axis) for axis in op.param]
        backward.add(op.operands[0], transpose(backward.b, total, order))

    def batch(self, lanes: Lanes, op: Op) -> Atom:
        shape = lanes.batched(op.result).shape
        return broadcast(lanes.b, lanes.atom(op.operands[0]), shape, (*op.param, len(shape) - 1))


class Reshape(Linear):
    """`x, *shape`: the same elements, in C order. The counts are known to agree."""

    name = "reshape"

    def infer(self, operands: Sequence[Atom], param: None) -> Type:
        return Type(operands[0].type.dtype, as_shape(operands[1:]))

    def evaluate(self, values: Sequence[Any], param: None) -> Any:
        return np.reshape(values[0], values[1:])[()]

    def simplify(self, b: Builder, operands: Sequence[Atom], param: None) -> Atom | None:
        x, shape = operands[0], as_shape(operands[1:])
        if x.type.shape == shape:
            return x
        if (scalar := uniform(x) if x.type.shape else x) is not None:
            return fill(b, scalar, shape)
        if inner := made_by(x, self):
            return b.emit(self, (inner.operands[0], *shape))
        return None

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        x = op.operands[0]
        backward.add(x, backward.b.emit(self, (cotangent, *backward.shape(x))))

    def batch(self, lanes: Lanes, op: Op) -> Atom:
        return lanes.b.emit(self, (lanes.atom(op.operands[0]), *lanes.batched(op.result).shape))


class Relabel(Reshape):
    """`x, *shape`: `x` itself, under other sizes that are known to equal its own."""

    name = "relabel"

    def evaluate(self, values: Sequence[Any], param: None) -> Any:
        assert values[0].shape == tuple(values[1:]), "the shapes were said to be equal"
        return values[0]


class Strided(Pure):
    """`x, *steps`: the parameter `x`, whose elements lie so many apart along each axis.

    It is made after all transformations, and only a `strided_set` may use `x` too, later.
    """

    name = "strided"

    def infer(self, operands: Sequence[Atom], param: None) -> Type:
        require(len(operands) == 1 + operands[0].type.rank, "each axis needs a step", operands)
        return operands[0].type

    def evaluate(self, values: Sequence[Any], param: None) -> Any:
        return values[0]


class StridedSet(Pure):
    """`x, part, start, *steps`: such a parameter, with `part` stored in its memory.

    The part's elements lie `steps` apart from `start`, and nothing else is touched.
    """

    name = "strided_set"

    def infer(self, operands: Sequence[Atom], param: None) -> Type:
        require(len(operands) == 3 + operands[1].type.rank, "each axis needs a step", operands)
        return operands[0].type


EMPTY, IOTA, BROADCAST, RESHAPE, RELABEL = Empty(), Iota(), Broadcast(), Reshape(), Relabel()
STRIDED, STRIDED_SET = Strided(), StridedSet()


def empty(b: Builder, type: Type) -> Atom:
    return b.emit(EMPTY, type.shape, type.dtype) if type.shape else constant(0, type.dtype)


def zeros(b: Builder, type: Type) -> Atom:
    return fill(b, constant(0, type.dtype), type.shape)


def iota(b: Builder, length: Size) -> Atom:
    return b.emit(IOTA, (length,))


def broadcast(b: Builder, x: Atom, shape: Shape, axes: Sequence[int]) -> Atom:
    return b.emit(BROADCAST, (x, *shape), tuple(axes))


def fill(b: Builder, x: Atom, shape: Shape) -> Atom:
    """`x` if it is an array already, else an array full of it."""
    return x if x.type.shape or not shape else broadcast(b, x, shape, ())


def uniform(x: Atom) -> Atom | None:
    """The scalar that the array `x` is full of, if there is one."""
    op = made_by(x, BROADCAST)
    return op.operands[0] if op and not op.param else None


def transpose(b: Builder, x: Atom, order: Sequence[int]) -> Atom:
    shape = tuple(x.type.shape[axis] for axis in order)
    return broadcast(b, x, shape, [list(order).index(axis) for axis in range(len(order))])


def move_axis(b: Builder, x: Atom, source: int, target: int) -> Atom:
    """As `np.moveaxis`."""
    order = list(range(x.type.rank))
    order.insert(target % len(order), order.pop(source))
    return transpose(b, x, order)


def reshape(b: Builder, x: Atom, shape: Shape) -> Atom:
    return b.emit(RESHAPE, (x, *shape))


def relabel(b: Builder, x: Atom, shape: Shape) -> Atom:
    return b.emit(RELABEL, (x, *shape)) if shape else x
