"""Transposes a matrix once before a loop whose products would read it across its grain.

`h @ W.T`, and the gradient of `h @ W`, would else pack `W` on every trip, which can take longer
than the product.
"""

from __future__ import annotations

from typing import NamedTuple

from .... import ops
from ....ir import Atom, Builder, Op, Type, Var, estimate, made_by
from ....ops.arrays.spans import flatten_index
from ..analysis.products import OWN_BYTES
from ..analysis.vectorising import PACKING_REPEATS

# A smaller matrix is cheap to pack on every trip.
_FEWEST_ELEMENTS = 256


class Factor(NamedTuple):
    # Which operand of the product it is, or is the transpose of.
    position: int
    # Its last axis is the summed one, and its first is the result's last.
    matrix: Atom


def _is_worth_storing(matrix: Type) -> bool:
    """A larger one, or one of unknown size, may go to BLAS, which reads either layout."""
    count = matrix.count or 0
    return count >= _FEWEST_ELEMENTS and count * matrix.dtype.itemsize < OWN_BYTES


def crosswise_factors(loop: Op) -> dict[Op, Factor]:
    """The loop's products that have such a factor, and the same one on every trip."""
    (body,), found = loop.regions, {}
    for op in body.ops:
        if op.primitive is not ops.DOT or op.result.type.dtype.kind != "f":
            continue
        if estimate(op.result.type.shape[:-1]) < PACKING_REPEATS or len(op.param.summed) != 1:
            continue
        for position, letters in enumerate((op.param.left, op.param.right)):
            operand = matrix = op.operands[position]
            view = made_by(operand, ops.BROADCAST)
            if view and tuple(view.param) == (1, 0) and operand.type.rank == 2:
                matrix, letters = view.operands[0], letters[::-1]
            if (
                letters == op.param.out[-1] + op.param.summed
                and (operand in body.free or matrix in body.free)
                and _is_worth_storing(matrix.type)
            ):
                found[op] = Factor(position, matrix)
    return found


def stored_transpose(b: Builder, matrix: Atom) -> Var:
    view = ops.transpose(b, matrix, (1, 0))
    bounds, spans = flatten_index(ops.whole(view.type.shape))
    stored = Var(view.type)
    # Past the builder, which would make a write of the whole array a view again.
    b.append(ops.SET, (ops.empty(b, view.type), view, *bounds), (stored,), spans)
    return stored
