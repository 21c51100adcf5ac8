"""The expression for one element of an array, through everything that is not stored."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

from .... import ops
from ....ir import Atom, Op, Shape, Size, Var, constant
from ...loop_ir.expressions import Buffer, Expr, accumulate, flat_index, leaf, node, patched
from ...loop_ir.statements import Axis
from ..analysis.products import summed_shape
from ..analysis.stencils import bounds_of

Position = tuple[Expr, ...]


def axes_of(shape: Shape) -> tuple[list[Axis], Position]:
    axes = [Axis.of(length) for length in shape]
    return axes, tuple(axis.index for axis in axes)


class Elements:
    """Good for as long as `stored` does not change."""

    def __init__(self, stored: Mapping[Var, Buffer]) -> None:
        self.stored = stored
        self._found: dict[tuple, Expr] = {}

    def at(self, atom: Atom, position: Position) -> Expr:
        if not isinstance(atom, Var) or not atom.type.shape:
            return leaf(atom)
        if atom in self.stored:
            return self.stored[atom].at(position)
        if (atom, position) not in self._found:
            assert atom.op is not None
            self._found[atom, position] = self.computed(atom.op, position)
        return self._found[atom, position]

    def computed(self, op: Op, position: Position) -> Expr:
        primitive, dtype = op.primitive, op.result.type.dtype
        if isinstance(primitive, ops.Elementwise):
            args = [self.at(operand, position) for operand in op.operands]
            if primitive is ops.CAST:
                return args[0].cast(dtype)
            if primitive is ops.SPECIAL:
                return node(primitive.name, dtype, tuple(args), op.param)
            return args[0].apply(primitive.name, *args)
        if primitive is ops.BROADCAST:
            return self.at(op.operands[0], tuple(position[axis] for axis in op.param))
        if primitive is ops.READ:
            return self.at(op.operands[0], self.place(ops.index_of(op), position))
        if primitive in (ops.SET, ops.INCREASE):
            return self._patched(op, position)
        if primitive is ops.RELABEL:
            return self.at(op.operands[0], position)
        if primitive is ops.STRIDED:
            return self.strided(op.operands[0], Size(0), op.operands[1:], position)
        if primitive is ops.RESHAPE:
            return self._reshaped(op.operands[0], op.result.type.shape, position)
        if primitive is ops.IOTA:
            return position[0]
        if primitive is ops.EMPTY:
            return leaf(constant(0, dtype))
        combine = op.param[0] if primitive is ops.REDUCE else "add"
        inner = itertools.product(*(map(leaf, range(n.offset)) for n in summed_shape(op)))
        terms = [self.term(op, position, point) for point in inner]
        if not terms:
            return leaf(constant(ops.identity(combine, dtype), dtype))
        if primitive is ops.DOT:
            return reduce(lambda total, term: accumulate("add", total, term), terms)
        return reduce(lambda total, term: total.apply(combine, total, term), terms)

    def term(self, op: Op, outer: Position, inner: Position) -> Expr:
        """One of the terms of an element of a `reduce` or a `dot`."""
        if op.primitive is ops.REDUCE:
            (x,), parts = op.operands, (iter(outer), iter(inner))
            return self.at(x, tuple(next(parts[i in op.param[1]]) for i in range(x.type.rank)))
        left, right = self.factors(op, outer, inner)
        return left.scale(right) if op.param.scaling else left * right

    def factors(self, op: Op, outer: Position, inner: Position) -> Iterator[Expr]:
        named = dict(zip(op.param.out + op.param.summed, outer + inner, strict=True))
        for operand, letters in zip(op.operands, (op.param.left, op.param.right), strict=True):
            yield self.at(operand, tuple(named[letter] for letter in letters))

    def place(self, index: ops.Index, position: Position) -> Position:
        """Where an element of the part that `index` selects lies in the whole."""
        count = len(ops.listed_shape(index))
        rest = iter(position[count:])
        return tuple(
            leaf(x.start) + leaf(x.step) * next(rest)
            if isinstance(x, ops.Span)
            else self.at(x, position[:count])
            for x in index
        )

    def strided(self, x: Atom, start: Atom, steps: Sequence[Atom], position: Position) -> Expr:
        assert isinstance(x, Var)
        moves = (i * leaf(step) for i, step in zip(position, steps, strict=True))
        return self.stored[x].flat(sum(moves, leaf(start)))

    def _patched(self, op: Op, position: Position) -> Expr:
        pairs = zip(position, ops.index_of(op), strict=True)
        within = tuple(i - leaf(x.start) for i, x in pairs if isinstance(x, ops.Span))
        old, value = self.at(op.operands[0], position), self.at(op.operands[1], within)
        value = accumulate("add", old, value) if op.primitive is ops.INCREASE else value
        for axis, sign, edge, is_usual in reversed(bounds_of(op) or ()):
            value = patched((position[axis] - leaf(edge)) * sign, value, old, is_usual)
        return value

    def _reshaped(self, source: Atom, shape: Shape, position: Position) -> Expr:
        old = source.type.shape
        if _long_axes(old) == _long_axes(shape):
            rest = (i for i, length in zip(position, shape, strict=True) if length != 1)
            return self.at(source, tuple(leaf(0) if length == 1 else next(rest) for length in old))
        offset = flat_index(position, shape)
        if len(_long_axes(old)) <= 1:
            return self.at(source, tuple(leaf(0) if length == 1 else offset for length in old))
        start = self.contiguous_start(source)
        assert start is not None
        return start.param.flat(start.offset + offset)

    def can_reshape(self, source: Atom, shape: Shape) -> bool:
        """Whether that needs no copy of `source`."""
        old = _long_axes(source.type.shape)
        return len(old) <= 1 or old == _long_axes(shape) or self._is_contiguous(source)

    def contiguous_start(self, atom: Atom) -> Expr | None:
        """The load of the first element, if all of them lie in C order in one buffer."""
        return self.at(atom, (leaf(0),) * atom.type.rank) if self._is_contiguous(atom) else None

    def _is_contiguous(self, atom: Atom) -> bool:
        op = atom.op if isinstance(atom, Var) else None
        if atom in self.stored or op is None:
            return atom in self.stored
        if op.primitive is ops.READ:
            index, shape = ops.index_of(op), op.operands[0].type.shape
            first = next((i for i, x in enumerate(index) if not isinstance(x, Size)), len(index))
            span = index[first] if first < len(index) else None
            is_run = isinstance(span, ops.Span) and span.step == 1
            if not is_run or index[first + 1 :] != ops.whole(shape[first + 1 :]):
                return False
        elif op.primitive not in (ops.RESHAPE, ops.RELABEL):
            return False
        return self._is_contiguous(op.operands[0])


def _long_axes(shape: Shape) -> list[Size]:
    return [length for length in shape if length != 1]
