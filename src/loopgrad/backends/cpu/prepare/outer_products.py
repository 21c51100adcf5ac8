"""Adds up the outer products of many trips as one matrix product.

The gradient of `A @ x` in a loop adds an outer product to a matrix on every trip, which passes over
all of it. So does that of a product with a few rows, as in a recurrent network.
The two factors are set aside instead, and a batch of them is multiplied in registers.
"""

from __future__ import annotations

from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from .... import ops, passes
from ....ir import (
    Atom,
    Block,
    Builder,
    Op,
    Size,
    Type,
    Var,
    as_size,
    estimate,
    made_by,
    static_count,
)
from ....ops import SCALAR_OPS
from ..analysis.products import BATCH, is_matrix_product, summed_shape

# With fewer trips or a smaller matrix, setting the factors aside costs more than it saves.
_FEWEST_TRIPS, _SHORTEST_FACTOR = 8, 24
_SHORTEST_PERIOD = 4


class _Factor(NamedTuple):
    # A vector, or a matrix whose rows are such vectors, or its transpose.
    array: Atom
    is_transposed: bool

    @property
    def rows(self) -> int:
        return self.array.type.shape[self.is_transposed].offset if self.array.type.rank > 1 else 1


class _Sum(NamedTuple):
    """A carried matrix that the loop only adds outer products to."""

    carry: ops.Carry
    # Each addition, in order, with its columns and its rows.
    terms: dict[Op, tuple[_Factor, _Factor]]

    @property
    def rows(self) -> int:
        """Those that one trip sets aside."""
        return sum(factor.rows for factor, _ in self.terms.values())

    @property
    def period(self) -> int:
        """The trips in a batch."""
        return max(BATCH // self.rows, _SHORTEST_PERIOD)


def batch_outer_products(block: Block) -> Block:
    loops = (op for op in block.walk() if op.primitive is ops.LOOP)
    return passes.rebuild(block, _Batcher) if any(map(_sums_of, loops)) else block


def _factors(atom: Atom) -> tuple[_Factor, _Factor] | None:
    """Only derivatives scale, so no sum that the user wrote changes its order."""
    atom = widened.operands[0] if (widened := made_by(atom, ops.CAST)) else atom
    if (dot := made_by(atom, ops.DOT)) and dot.param.scaling and is_matrix_product(dot.param):
        sides = zip(dot.operands, (dot.param.left, dot.param.right), strict=True)
        by_letter = {
            own.replace(dot.param.summed, ""): _Factor(x, own[0] != dot.param.summed)
            for x, own in sides
        }
        rows = static_count(summed_shape(dot))
        is_thin = rows is not None and 0 < rows <= BATCH and len(dot.param.out) == 2
        return (by_letter[dot.param.out[0]], by_letter[dot.param.out[1]]) if is_thin else None
    product = made_by(atom, SCALAR_OPS["scale"])
    spread = (made_by(x, ops.BROADCAST) for x in (product.operands if product else ()))
    by_axis = {tuple(op.param): _Factor(op.operands[0], False) for op in spread if op}
    return (by_axis[0,], by_axis[1,]) if by_axis.keys() == {(0,), (1,)} else None


def _sums_of(loop: Op) -> list[_Sum]:
    (body,) = loop.regions
    matrices = [
        carry
        for carry in ops.carries(loop)
        if carry.param.type.rank == 2
        and carry.param.type == carry.initial.type
        and min(estimate([length]) for length in carry.param.type.shape) >= _SHORTEST_FACTOR
    ]
    if not (matrices and ops.is_counted(loop)) or as_size(loop.operands[0]).high < _FEWEST_TRIPS:
        return []
    uses = Counter[Atom](body.results)
    for op in body.ops:
        uses.update(op.uses.keys() if op.regions else op.operands)
    found = []
    for carry in matrices:
        total, terms = carry.next, dict[Op, tuple[_Factor, _Factor]]()
        while uses[total] == 1 and (addition := made_by(total, SCALAR_OPS["add"])) in body.ops:
            assert addition
            total, term = addition.operands
            if not (factors := _factors(term)):
                break
            terms = {addition: factors} | terms
            if total is carry.param and uses[total] == 1 and _Sum(carry, terms).rows <= BATCH:
                found.append(_Sum(carry, terms))
    return found


class _Batch(NamedTuple):
    sum: _Sum
    # The columns and the rows that are set aside, each as a row of a matrix.
    stores: list[ops.Carry]
    loop: Op


class _Batcher(passes.Copier):
    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        self.batches: dict[Op, _Batch] = {}

    def loop(self, op: Op) -> None:
        carried = ops.carries(op)
        for found in _sums_of(op):
            matrix, stores = found.carry.param.type, []
            for length in matrix.shape:
                dtype = next(iter(found.terms.values()))[0].array.type.dtype
                type = Type(dtype, (Size(found.rows * found.period), length))
                blank = ops.empty(self.b, type.substitute(self.copy_of))
                stores.append(ops.Carry(blank, Var(type), Var(type), Var(type)))
            carried += stores
            self.batches |= dict.fromkeys(found.terms, _Batch(found, stores, op))
        self.copy_loop(op, carried)

    def op(self, op: Op) -> None:
        if op not in self.batches:
            super().op(op)
            return
        b, (found, stores, loop) = self.b, self.batches[op]
        counter, limit = map(as_size, self.atoms((loop.regions[0].params[0], loop.operands[0])))
        (carry, terms), period = found, found.period
        earlier = sum(terms[x][0].rows for x in takewhile(lambda x: x is not op, terms))
        turn = ops.size(b, "remainder", counter, Size(period))
        for store, factor in zip(stores, terms[op], strict=True):
            before, part = self.atoms((store.next if earlier else store.param, factor.array))
            part = ops.transpose(b, part, (1, 0)) if factor.is_transposed else part
            first = turn * found.rows + earlier
            index = ops.along(
                before, 0, ops.Span(first, Size(factor.rows)) if part.type.rank > 1 else first
            )
            assert isinstance(store.next, Var)
            self.copies[store.next] = ops.update(b, before, index, part)
        if op.result is not carry.next:
            return
        total, filled = self.atom(carry.param), ops.Span(Size(0), (turn + 1) * found.rows)
        with b.inside() as due:
            columns, rows = (
                ops.read(b, x, (filled, *ops.whole(x.type.shape[1:])))
                for x in self.atoms(store.next for store in stores)
            )
            products = ops.dot(b, columns, rows, ops.Contraction("ki", "kj", "ij", scaling=True))
            products = ops.cast(b, products, total.type.dtype)
            added = due.finish([ops.apply(b, "add", total, products)])
        with b.inside() as early:
            unchanged = early.finish([total])
        is_full = ops.apply(b, "equal", turn, Size(period - 1))
        is_due = ops.apply(b, "bitwise_or", is_full, ops.apply(b, "equal", counter, limit - 1))
        (self.copies[op.result],) = ops.branch(b, is_due, added, unchanged)
