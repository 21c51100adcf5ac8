"""Applies the updates of an elimination several at a time, in one pass over its matrix.

Note [Deferred updates]
LU, QR and their kin subtract an outer product from most of a matrix on every trip, so memory sets
their pace. The two vectors are set aside instead. Whatever reads a row or a column adds what is
still due to it, and when there is no more room one pass adds all of them. An element gets the same
terms in the same order, so it rounds as it did.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .... import ops, passes
from ....ir import ONE, ZERO, Atom, Block, Builder, Op, Size, Type, Var, as_size, made_by
from ....ops import Span, Term
from ....passes.histories import History, history, users_in

# The updates in one pass. Their numbers for one row stay in registers.
_DEPTH, _ALIGNED = 8, 8
# A smaller matrix stays in the first caches, or has rows that cost as much as its updates.
_LEAST_BYTES = 2**17


class _Outer(NamedTuple):
    column: Atom
    row: Atom
    # What multiplies it: each a scalar, or None for a change of sign.
    factors: tuple[Atom | None, ...] = ()


def _as_outer(x: Atom) -> _Outer | None:
    op = x.op if isinstance(x, Var) and x.type.rank == 2 else None
    name = op.primitive.name if op else ""
    if not op or name not in ("negative", "multiply", "scale", "broadcast"):
        return None
    arrays = [y for y in op.operands if y.type.shape]
    if len(arrays) == 2:
        spread = {y.param: y.operands[0] for y in (made_by(z, ops.BROADCAST) for z in arrays) if y}
        return _Outer(spread[0,], spread[1,]) if spread.keys() == {(0,), (1,)} else None
    if not (inner := _as_outer(arrays[0]) if arrays else None):
        return None
    if name == "broadcast":
        return inner._replace(column=inner.row, row=inner.column)
    factor = next((y for y in op.operands if not y.type.shape), None)
    return inner._replace(factors=(*inner.factors, factor))


def _is_box(op: Op) -> bool:
    return all(isinstance(x, Span) for x in ops.index_of(op))


def _can_defer(past: History, body: Block, users: dict[Atom, list[Op]]) -> bool:
    """Only outer products and products with vectors may pass over the matrix, in no inner loop."""
    inner = {
        x for op in body.walk() if op.primitive is not ops.IF for y in op.regions for x in y.walk()
    }
    updates = 0
    for op in past.accesses:
        if op in inner or isinstance(op.primitive, ops.Elementwise):
            return False
        index = ops.index_of(op)
        if any(isinstance(x, Span) and x.step != 1 for x in index):
            return False
        if listed := ops.listed_shape(index):
            if not (len(listed) == 1 and listed[0].high <= 2 and isinstance(index[1], Span)):
                return False
        elif _is_box(op) and op.primitive is ops.READ:
            if not all(
                x.primitive is ops.DOT
                and sorted(y.type.rank for y in x.operands) == [1, 2]
                and x.result.type.rank == 1
                and x not in inner
                for x in users[op.result]
            ):
                return False
        elif _is_box(op):
            if op.primitive is not ops.INCREASE or not _as_outer(op.operands[1]):
                return False
            updates += 1
    return updates == 1


def _matrix_of(loop: Op) -> tuple[ops.Carry, History] | None:
    (body,) = loop.regions
    for carry in ops.carries(loop) if as_size(loop.operands[0]).high > 2 * _DEPTH else ():
        type = carry.param.type
        is_large = (type.count or 0) * type.dtype.itemsize >= _LEAST_BYTES
        if (
            type.rank == 2
            and type.dtype.kind == "f"
            and is_large
            and min(n.offset for n in type.shape) > 4 * _DEPTH
        ):
            past = history(carry, body, users := users_in(body))
            if (
                past
                and _can_defer(past, body, users)
                and not any(
                    past.versions.intersection(op.uses) for op in body.walk() if ops.is_call(op)
                )
            ):
                return carry, past
    return None


def defer_updates(block: Block) -> Block:
    if not any(_matrix_of(op) for op in block.walk() if op.primitive is ops.LOOP):
        return block
    return passes.simplify(passes.rebuild(block, _Finder))


class _Finder(passes.Copier):
    def loop(self, op: Op) -> None:
        if found := _matrix_of(op):
            _Deferrer(self.b, self.copies, *found).run(op)
        else:
            super().loop(op)


class _Due(NamedTuple):
    """The updates that a matrix still lacks. Unused room holds zeros."""

    # A row of each for every update.
    columns: Atom
    rows: Atom
    number: Atom
    # The box that holds them all.
    top: Atom
    left: Atom
    bottom: Atom
    right: Atom


class _Deferrer(passes.Threader):
    def __init__(
        self, b: Builder, copies: dict[Var, Atom], carry: ops.Carry, past: History
    ) -> None:
        super().__init__(b, copies)
        self.carry, self.past, type = carry, past, carry.param.type
        stores = (ops.zeros(b, Type(type.dtype, (Size(_DEPTH), n))) for n in type.shape)
        self.nothing = _Due(*stores, ZERO, *type.shape, ZERO, ZERO)  # type: ignore[call-arg]
        self.variables = [Var(x.type) for x in self.nothing]
        # For each version of the matrix, and for each box that is read from one.
        self.lacks: dict[Atom, _Due] = {}

    @property
    def due(self) -> _Due:
        return _Due(*map(self.copy_of, self.variables))

    def run(self, loop: Op) -> None:
        self.bind(self.variables, self.nothing)
        self.loop(loop)
        self.copies[self.carry.result] = self._settled(self.copy_of(self.carry.result), self.due)

    def threaded(self, op: Op) -> list[Var]:
        changes = self.carry.result in op.results or not self.past.versions.isdisjoint(op.results)
        return self.variables if changes else []

    def op(self, op: Op) -> None:
        self.lacks.setdefault(self.carry.param, self.due)
        if op in self.past.accesses:
            self._access(op, self.atom(op.operands[0]), ops.map_index(ops.index_of(op), self.atom))
        elif op.primitive is ops.DOT and not self.lacks.keys().isdisjoint(op.operands):
            self._product(op)
        else:
            super().op(op)
        self.lacks |= dict.fromkeys(self.past.versions.intersection(op.results), self.due)

    def _access(self, op: Op, matrix: Atom, index: ops.Index) -> None:
        b, due = self.b, self.lacks[op.operands[0]]
        if op.primitive is ops.READ and _is_box(op):
            self.copies[op.result], self.lacks[op.result] = ops.read(b, matrix, index), due
        elif op.primitive is ops.READ:
            self.copies[op.result] = self._read(matrix, index, due)
        elif _is_box(op):
            self.copies[op.result] = self._put_off(op, matrix, index)
        else:
            # What it writes to is brought up to date first: a column, or else rows.
            axis = int(isinstance(index[0], Span))
            line, store = list(self._box(matrix, due)), due[axis]
            line[axis] = index[axis]
            matrix = ops.update(b, matrix, tuple(line), self._read(matrix, tuple(line), due))
            zero = ops.zeros(b, Type(store.type.dtype))
            self.copies[self.variables[axis]] = ops.update(
                b, store, ops.along(store, 1, index[axis]), zero
            )
            assert isinstance(op.primitive, ops.Update)
            self.copies[op.result] = ops.update(
                b, matrix, index, self.atom(op.operands[1]), op.primitive
            )

    def _read(self, matrix: Atom, index: ops.Index, due: _Due) -> Atom:
        b, total = self.b, ops.read(self.b, matrix, index)
        for turn in map(Size, range(_DEPTH)):
            column, row = (ops.read(b, x, (turn, i)) for x, i in zip(due, index, strict=False))
            if total.type.rank == 2:
                column, row = (
                    ops.broadcast(b, x, total.type.shape, [i]) for i, x in enumerate((column, row))
                )
            total = (Term(b, total) + Term(b, column) * row).atom
        return total

    def _box(self, matrix: Atom, due: _Due) -> ops.Index:
        """That of the updates. It starts on a multiple of a vector's length, as rows tend to."""
        b, spans = self.b, []
        for start, stop, n in zip(due[3:5], due[5:], matrix.type.shape, strict=True):
            start, stop = (
                ops.size(b, "minimum", ops.size(b, "maximum", x, 0), n) for x in (start, stop)
            )
            start = ops.size(b, "floor_divide", start, _ALIGNED) * _ALIGNED
            spans.append(Span(start, ops.size(b, "maximum", stop - start, 0)))
        return tuple(spans)

    def _settled(self, matrix: Atom, due: _Due) -> Atom:
        """The matrix with all that it lacks."""
        box = self._box(matrix, due)
        return ops.update(self.b, matrix, box, self._read(matrix, box, due))

    def _product(self, op: Op) -> None:
        """Of a box and a vector: that of the box as it is, and of each update's two vectors."""
        b, (left, right), form = self.b, op.operands, op.param
        box, vector, letters = (
            (left, right, form.left) if left in self.lacks else (right, left, form.right)
        )
        assert isinstance(box, Var) and box.op
        index, every = ops.map_index(ops.index_of(box.op), self.atom), Span(ZERO, Size(_DEPTH))
        stores = [ops.read(b, x, (every, i)) for x, i in zip(self.lacks[box], index, strict=False)]
        summed, kept = stores if letters[0] == form.summed else stores[::-1]
        weights = ops.dot(b, summed, self.atom(vector), ops.Contraction("pk", "k", "p", True))
        rest = ops.dot(b, weights, kept, ops.Contraction("p", "pj", "j", True))
        self.copies[op.result] = ops.apply(
            b, "add", b.emit(ops.DOT, self.atoms(op.operands), form), rest
        )

    def _put_off(self, op: Op, matrix: Atom, index: ops.Index) -> Atom:
        """An infinity is not put off, since the zeros around it would make NaN outside its box."""
        b, outer, due = self.b, _as_outer(op.operands[1]), self.due
        assert outer
        column, row = (Term(b, x) for x in self.atoms(outer[:2]))
        for factor in outer.factors:
            column = -column if factor is None else column * self.atom(factor)
        zeros = [Term(b, ops.reduce(b, "add", (x * 0).atom)) for x in (column, row)]
        is_finite = (zeros[0] + zeros[1]).equal(0)
        must_settle = Term(b, due.number).equal(_DEPTH) | ~is_finite
        with b.inside() as settling:
            settled = settling.finish([self._settled(matrix, due), *self.nothing])
        matrix, *rest = ops.branch(b, must_settle.atom, settled, Block((), (), (matrix, *due)))
        due = _Due(*rest)
        with b.inside() as usual:
            later = usual.finish([matrix, *self._with_another(due, (column.atom, row.atom), index)])
        with b.inside() as rare:
            part = self.atom(op.operands[1])
            at_once = rare.finish([ops.update(b, matrix, index, part, ops.INCREASE), *due])
        matrix, *rest = ops.branch(b, is_finite.atom, later, at_once)
        self.bind(self.variables, rest)
        return matrix

    def _with_another(self, due: _Due, vectors: Sequence[Atom], index: ops.Index) -> list[Atom]:
        b, spans = self.b, [x for x in index if isinstance(x, Span)]
        stores = zip(due, spans, vectors, strict=False)
        return [
            *(ops.update(b, store, (due.number, span), x) for store, span, x in stores),
            as_size(due.number) + ONE,
            *(ops.apply(b, "minimum", x, y.start) for x, y in zip(due[3:5], spans, strict=True)),
            *(
                ops.apply(b, "maximum", x, y.start + y.length)
                for x, y in zip(due[5:], spans, strict=True)
            ),
        ]
