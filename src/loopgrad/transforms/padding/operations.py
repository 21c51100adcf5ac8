"""Each primitive that has no regions, on padded arrays."""

from __future__ import annotations

import math
from collections.abc import Callable

from ... import ops
from ...ir import CompileError, Op, Size, Type, as_size
from ...ops import Span
from . import layout
from .buffers import Buffers
from .layout import Axis, Padded, room
from .windows import Selection

Rule = Callable[[Buffers, Op], Padded]


def rule_for(op: Op) -> Rule | None:
    """None if the operation can be copied as it is."""
    return _elementwise if isinstance(op.primitive, ops.Elementwise) else _RULES.get(op.primitive)


def _elementwise(p: Buffers, op: Op) -> Padded:
    operands = p.common(op.operands)
    result = p.b.emit(op.primitive, [x.buffer for x in operands], op.param)
    return Padded(result, max((x.axes for x in operands), key=len))


def _empty(p: Buffers, op: Op) -> Padded:
    axes = tuple(map(p.new_axis, op.result.type.shape))
    return Padded(ops.empty(p.b, Type(op.param, room(axes))), axes)


def _iota(p: Buffers, op: Op) -> Padded:
    axis = p.new_axis(op.result.type.shape[0])
    return Padded(layout.positions(p.b, axis).atom, (axis,))


def _broadcast(p: Buffers, op: Op) -> Padded:
    x, shape = p.padded(op.operands[0]), op.result.type.shape
    kept = dict(zip(op.param, x.axes, strict=True))
    axes = tuple(kept.get(number) or p.new_axis(n) for number, n in enumerate(shape))
    return Padded(ops.broadcast(p.b, x.buffer, room(axes), op.param), axes)


def _relabel(p: Buffers, op: Op) -> Padded:
    x = p.padded(op.operands[0])
    axes = tuple(
        old if size.terms else p.new_axis(size)
        for old, size in zip(x.axes, op.result.type.shape, strict=True)
    )
    return Padded(layout.fit(p.b, x, axes), axes)


def _reshape(p: Buffers, op: Op) -> Padded:
    x, shape = p.padded(op.operands[0]), op.result.type.shape
    old = [(n, axis) for n, axis in zip(op.operands[0].type.shape, x.axes, strict=True) if n != 1]
    if [n for n, _ in old] == [n for n in shape if n != 1]:
        rest = (axis for _, axis in old)
        axes = tuple(p.new_axis(n) if n == 1 else next(rest) for n in shape)
        return Padded(ops.reshape(p.b, x.buffer, room(axes)), axes)
    vector = p.flat(op.operands[0])
    others = math.prod(n.offset for n in shape if not n.terms)
    is_alone = sum(bool(n.terms) for n in shape) == 1 and others > 0
    enough = vector.axes[0].capacity // others if is_alone else math.inf
    axes = tuple(p.new_axis(n, enough) for n in shape)
    return Padded(layout.unflatten(p.b, vector, axes), axes)


def _selection(p: Buffers, op: Op, part: Padded | None = None) -> Selection:
    x, index = p.padded(op.operands[0]), ops.index_of(op)
    arrays = [e for e in index if not isinstance(e, Span) and e.type.shape]
    listed = dict(zip(arrays, p.common(arrays), strict=True))
    entries = [listed.get(e) or ops.map_index((e,), p.atom)[0] for e in index]  # type: ignore[arg-type]
    if part:
        return Selection(p.b, x, entries, part.axes)
    spans = (
        p.new_axis(entry.length, axis.capacity)
        for entry, axis in zip(index, x.axes, strict=True)
        if isinstance(entry, Span)
    )
    axes = listed[arrays[0]].axes if arrays else ()
    return Selection(p.b, x, entries, (*axes, *spans))


def _read(p: Buffers, op: Op) -> Padded:
    return _selection(p, op).read()


def _update(p: Buffers, op: Op) -> Padded:
    part = p.padded(op.operands[1])
    assert isinstance(op.primitive, ops.Update)
    updated = _selection(p, op, part).update(part, op.primitive)
    return p.padded(op.operands[0])._replace(buffer=updated)


def _append(p: Buffers, op: Op) -> Padded:
    """The part's padding is written too, where later elements will replace it."""
    b, (x, part, count) = p.b, op.operands
    (size,), held, flat = x.type.shape, p.padded(x), p.flat(part)
    added = p.new_axis(as_size(count), flat.axes[0].capacity).at_start
    capacity = max(held.axes[0].capacity, p.capacity(size) + added.capacity)
    p.require_room(size, capacity - added.capacity, is_growing=True)
    axis = Axis(held.axes[0].length, capacity)
    span = Span(axis.length, Size(added.capacity))
    grown = ops.update(b, layout.fit(b, held, [axis]), (span,), layout.fit(b, flat, [added]))
    return Padded(grown, (Axis(p.shape(op.result)[0], capacity),))


def _reduce(p: Buffers, op: Op) -> Padded:
    x, (combine, axes) = p.padded(op.operands[0]), op.param
    buffer = layout.filled(p.b, x, ops.identity(combine, op.result.type.dtype), axes)
    kept = tuple(axis for number, axis in enumerate(x.axes) if number not in axes)
    return Padded(ops.reduce(p.b, combine, buffer, axes), kept)


def _dot(p: Buffers, op: Op) -> Padded:
    operands, form = p.common(op.operands), op.param
    # A NaN anywhere sends a product in which zero times anything is zero the slow way.
    cleared = form.left + form.right if form.scaling else form.summed
    left, right = (
        layout.filled(p.b, x, 0, [i for i, letter in enumerate(own) if letter in cleared])
        for x, own in zip(operands, (form.left, form.right), strict=True)
    )
    axes = dict(zip(form.left + form.right, operands[0].axes + operands[1].axes, strict=True))
    return Padded(ops.dot(p.b, left, right, form), tuple(axes[x] for x in form.out))


def _argsort(p: Buffers, op: Op) -> Padded:
    x = p.padded(op.operands[0])
    axes = tuple(axis.at_start if i == op.param else axis for i, axis in enumerate(x.axes))
    last = ops.last_in_order(x.buffer.type.dtype)
    keys = layout.filled(p.b, Padded(layout.fit(p.b, x, axes), axes), last, [op.param])
    return Padded(ops.argsort(p.b, keys, op.param), axes)


def _fourier(p: Buffers, op: Op) -> Padded:
    x, (along, _), length = p.padded(op.operands[0]), op.param, as_size(op.operands[1])
    if length.terms or op.operands[0].type.shape[along].terms:
        problem = "A Fourier transform's length must be fixed on this back end."
        raise CompileError(problem, "Give it `n=`, or a slice of a fixed size.", op.location)
    axes = (*x.axes[:along], p.new_axis(length), *x.axes[along + 1 :])
    return Padded(p.b.emit(ops.FOURIER, (x.buffer, length), op.param), axes)


_RULES: dict[object, Rule] = {
    ops.EMPTY: _empty,
    ops.IOTA: _iota,
    ops.BROADCAST: _broadcast,
    ops.RELABEL: _relabel,
    ops.RESHAPE: _reshape,
    ops.READ: _read,
    ops.SET: _update,
    ops.INCREASE: _update,
    ops.APPEND: _append,
    ops.REDUCE: _reduce,
    ops.DOT: _dot,
    ops.ARGSORT: _argsort,
    ops.FOURIER: _fourier,
    ops.BARRIER: _elementwise,
}
