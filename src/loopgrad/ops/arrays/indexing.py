"""Primitives that read and replace parts of arrays.

Indices are in range and never negative: whoever makes these operations has checked.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...ir import INT, ZERO, Atom, Builder, Op, Shape, Size, Type, constant, made_by
from ..rules import Backward, Differentiable, Forward, Lanes, Linear, Sweep, require
from ..scalars.elementwise import SCALAR_OPS, apply, times
from . import movement
from .lane_indexing import index_for_lanes
from .spans import (
    Index,
    Span,
    Spans,
    as_slice,
    flatten_index,
    listed_shape,
    map_index,
    selected_shape,
    unflatten_index,
    whole,
)


def index_of(op: Op) -> Index:
    """The index of a `read` or an `update`."""
    return unflatten_index(op.operands[1 if op.primitive is READ else 2 :], op.param)


def _primal_index(sweep: Sweep, op: Op) -> Index:
    return map_index(index_of(op), sweep.primal)


def _numpy_index(x: np.ndarray, values: Sequence[Any], spans: Spans) -> tuple[np.ndarray, tuple]:
    """A view of `x`, and the NumPy index into it that selects what ours does."""
    listed, slices = {}, {}
    entry: Any
    for axis, entry in enumerate(unflatten_index(values, spans)):
        if isinstance(entry, Span):
            slices[axis] = as_slice(*entry)
            assert len(range(x.shape[axis])[slices[axis]]) == entry.length, "a span is out of range"
        else:
            assert np.all(entry >= 0), "an index is negative"
            listed[axis] = entry
    return x.transpose([*listed, *slices]), (*listed.values(), *slices.values())


def _check_index(x: Atom, index: Index, operands: Sequence[Atom]) -> None:
    require(len(index) == x.type.rank, "one entry for each axis is needed", operands)
    atoms, _ = flatten_index(index)
    require(all(atom.type.dtype == INT for atom in atoms), "indices are int64", operands)
    require(len({atom.type.shape for atom in atoms} - {()}) <= 1, "index shapes differ", operands)


def _spell_index(op: Op, name: Callable[[Atom], str]) -> str:
    def entry(x: Atom | Span) -> str:
        if not isinstance(x, Span):
            return name(x)
        if x.step == 1:
            return f"{name(x.start)}:{name(x.start + x.length)}"
        return f"{name(x.length)} from {name(x.start)} by {name(x.step)}"

    return f"{name(op.operands[0])}[{', '.join(map(entry, index_of(op)))}]"


class Read(Linear):
    """`x, *index`: the selected part of `x`."""

    name = "read"

    def infer(self, operands: Sequence[Atom], param: Spans) -> Type:
        index = unflatten_index(operands[1:], param)
        _check_index(operands[0], index, operands)
        return Type(operands[0].type.dtype, selected_shape(index))

    def evaluate(self, values: Sequence[Any], param: Spans) -> Any:
        view, index = _numpy_index(values[0], values[1:], param)
        return view[index]

    def simplify(self, b: Builder, operands: Sequence[Atom], param: Spans) -> Atom | None:
        x, index = operands[0], unflatten_index(operands[1:], param)
        if index == whole(x.type.shape):
            return x
        if (scalar := movement.uniform(x)) is not None:
            return movement.fill(b, scalar, selected_shape(index))
        if (inner := made_by(x, movement.BROADCAST)) and not listed_shape(index):
            full = whole(x.type.shape)
            if all(index[axis] == full[axis] for axis in inner.param):
                kept = [axis for axis, entry in enumerate(index) if isinstance(entry, Span)]
                axes = [kept.index(axis) for axis in inner.param]
                return movement.broadcast(b, inner.operands[0], selected_shape(index), axes)
        # A read of a read stays as it is: merged, it could keep an overwritten array alive.
        if (inner := made_by(x, SET)) and index_of(inner) == index and not listed_shape(index):
            return inner.operands[1]
        return None

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        backward.add(op.operands[0], cotangent, _primal_index(backward, op))

    def batch(self, lanes: Lanes, op: Op) -> Atom:
        x = op.operands[0]
        index, order = index_for_lanes(lanes, x, index_of(op), lanes.varies(x))
        return movement.transpose(lanes.b, read(lanes.b, lanes.atom(x), index), order)

    def spell(self, op: Op, name: Callable[[Atom], str]) -> str:
        return f"read {_spell_index(op, name)}"


class Update(Differentiable):
    """`x, part, *index`: `x` with the selected part set to `part`, or increased by it.

    Of several elements set at one place, the last in C order stays.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def infer(self, operands: Sequence[Atom], param: Spans) -> Type:
        x, part, index = operands[0], operands[1], unflatten_index(operands[2:], param)
        _check_index(x, index, operands)
        require(part.type == Type(x.type.dtype, selected_shape(index)), "misfit part", operands)
        return x.type

    def evaluate(self, values: Sequence[Any], param: Spans) -> Any:
        result = np.array(values[0])
        view, index = _numpy_index(result, values[2:], param)
        if self is SET:
            view[index] = values[1]
        else:
            np.add.at(view, index, values[1])
        return result

    def simplify(self, b: Builder, operands: Sequence[Atom], param: Spans) -> Atom | None:
        x, part, index = operands[0], operands[1], unflatten_index(operands[2:], param)
        if index == whole(x.type.shape):
            return part if self is SET else apply(b, "add", x, part)
        if part.type.count == 0:
            return x
        if self is INCREASE:
            return None

        def is_old_part(atom: Atom) -> bool:
            old = made_by(atom, READ)
            return old is not None and old.operands[0] is x and index_of(old) == index

        if is_old_part(part):
            return x
        # As an increase, `x[i] += y` has an adjoint that only reads.
        change = made_by(part, SCALAR_OPS["add"], SCALAR_OPS["subtract"])
        if change and is_old_part(change.operands[0]) and not listed_shape(index):
            by = change.operands[1]
            by = by if change.primitive.name == "add" else apply(b, "negative", by)
            return update(b, x, index, by, INCREASE)
        return None

    def push(self, forward: Forward, op: Op) -> Atom:
        b, (x, part) = forward.b, map(forward.dense, op.operands[:2])
        if self is INCREASE and forward.tangent(op.operands[1]) is None:
            return x
        return update(b, x, _primal_index(forward, op), part, self)

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        b, (x, part) = backward.b, op.operands[:2]
        index = _primal_index(backward, op)
        zero = constant(0, x.type.dtype)
        if backward.wants(part):
            share = read(b, cotangent, index)
            if self is SET and listed_shape(index):
                share = apply(b, "select", _stays(b, cotangent.type.shape, index), share, zero)
            backward.add(part, share)
        if backward.wants(x):
            backward.add(x, update(b, cotangent, index, zero) if self is SET else cotangent)

    def batch(self, lanes: Lanes, op: Op) -> Atom:
        x, part = op.operands[:2]
        index, order = index_for_lanes(lanes, x, index_of(op), True)
        undone = [order.index(axis) for axis in range(len(order))]
        part = movement.transpose(lanes.b, lanes.dense(part), undone)
        return update(lanes.b, lanes.dense(x), index, part, self)

    def spell(self, op: Op, name: Callable[[Atom], str]) -> str:
        sign = "=" if self is SET else "+="
        return f"update {_spell_index(op, name)} {sign} {name(op.operands[1])}"


def _stays(b: Builder, shape: Shape, index: Index) -> Atom:
    """For each element that is set through `index`, whether no later one lands on it."""
    listed = listed_shape(index)
    turns = movement.reshape(b, movement.iota(b, times(b, *listed)), listed)
    axes = [axis for axis, entry in enumerate(index) if not isinstance(entry, Span)]
    places = tuple(index[axis] for axis in axes)
    board = movement.empty(b, Type(INT, tuple(shape[axis] for axis in axes)))
    stays = apply(b, "equal", read(b, update(b, board, places, turns), places), turns)
    return movement.broadcast(b, stays, selected_shape(index), range(len(listed)))


class Append(Differentiable):
    """`x, part, count`: the vector `x`, followed by the `count` elements of `part` in C order.

    `param` may say what the vector is for. It changes no result.
    """

    name = "append"

    def infer(self, operands: Sequence[Atom], param: str | None) -> Type:
        x, part, count = operands
        require(x.type.rank == 1 and x.type.dtype == part.type.dtype, "misfit part", operands)
        assert isinstance(count, Size)
        return Type(x.type.dtype, (x.type.shape[0] + count,))

    def evaluate(self, values: Sequence[Any], param: str | None) -> Any:
        return np.append(values[0], values[1])

    def simplify(self, b: Builder, operands: Sequence[Atom], param: str | None) -> Atom | None:
        inner = made_by(operands[1], movement.RESHAPE)
        return b.emit(self, (operands[0], inner.operands[0], operands[2]), param) if inner else None

    def push(self, forward: Forward, op: Op) -> Atom:
        b, (x, part) = forward.b, map(forward.dense, op.operands[:2])
        return b.emit(self, (x, part, forward.primal(op.operands[2])), op.param)

    def pull(self, backward: Backward, op: Op, cotangent: Atom) -> None:
        b, (x, part, _) = backward.b, op.operands
        (before,), (after,) = backward.shape(x), cotangent.type.shape
        if backward.wants(part):
            tail = read(b, cotangent, (Span(before, after - before),))
            backward.add(part, movement.reshape(b, tail, backward.shape(part)))
        if backward.wants(x):
            backward.add(x, read(b, cotangent, (Span(ZERO, before),)))

    def batch(self, lanes: Lanes, op: Op) -> Atom:
        b, (x, part) = lanes.b, map(lanes.dense, op.operands[:2])
        flat = movement.reshape(b, x, (times(b, *x.type.shape),))
        return movement.reshape(b, append(b, flat, part, op.param), lanes.batched(op.result).shape)


READ, SET, INCREASE, APPEND = Read(), Update("set"), Update("increase"), Append()


def read(b: Builder, x: Atom, index: Index) -> Atom:
    atoms, spans = flatten_index(index)
    return b.emit(READ, (x, *atoms), spans)


def read_flat(b: Builder, vector: Atom, start: Size, shape: Shape) -> Atom:
    """What was appended to the vector at this place."""
    if not shape:
        return read(b, vector, (start,))
    return movement.reshape(b, read(b, vector, (Span(start, times(b, *shape)),)), shape)


def update(b: Builder, x: Atom, index: Index, part: Atom, how: Update = SET) -> Atom:
    atoms, spans = flatten_index(index)
    return b.emit(how, (x, movement.fill(b, part, selected_shape(index)), *atoms), spans)


def append(b: Builder, x: Atom, part: Atom, purpose: str | None = None) -> Atom:
    return b.emit(APPEND, (x, part, times(b, *part.type.shape)), purpose)


def within(b: Builder, span: Span, entry: Atom | Span) -> Atom | Span:
    """An entry of an index into `span`, as an entry for the axis that `span` is part of."""
    if isinstance(entry, Span):
        start = span.start + times(b, span.step, entry.start)
        return Span(start, entry.length, times(b, span.step, entry.step))
    if isinstance(entry, Size):
        return span.start + times(b, span.step, entry)
    scaled = apply(b, "multiply", entry, span.step)
    return scaled if span.start == 0 else apply(b, "add", scaled, span.start)
