"""The shapes of reductions and products, and which products go to BLAS."""

from __future__ import annotations

import math
from collections.abc import Hashable

from .... import ops
from ....ir import Atom, Op, Shape, Var, estimate, made_by

# Multiply-adds in a matrix product, from which BLAS's packing and threads pay for themselves.
# On one of our own threads, they have less to gain.
BLAS_WORK, _BLAS_WORK_ON_A_THREAD = 2**20, 2**22
# Our own register tiles match BLAS on one thread while the second factor is smaller than this, and
# stays in the cache. A product is thin if it sums no more than BATCH terms.
OWN_BYTES, _OWN_BYTES_IF_THIN = 2**17, 2**19
# A loop's outer products are added up so many at a time: see outer_products.py.
BATCH = 32
_LONG_AXIS = 16
# The `param` of a loop over blocks of rows. Its products are small, and it has threads of its own.
BLOCKS = "blocks"


def summed_shape(op: Op) -> Shape:
    if op.primitive is ops.REDUCE:
        return tuple(op.operands[0].type.shape[axis] for axis in op.param[1])
    lengths = op.param.lengths(op.operands[0].type, op.operands[1].type)
    return tuple(lengths[letter] for letter in op.param.summed)


def is_matrix_product(letters: ops.Contraction) -> bool:
    is_shared = any(x in letters.left and x in letters.right for x in letters.out[-2:])
    return len(letters.out) >= 2 and len(letters.summed) == 1 and not is_shared


def wants_blas(op: Op, is_threaded: bool) -> bool:
    """Whether this is a large product of matrices, or a stack of them."""
    if op.primitive is not ops.DOT or op.result.type.dtype.kind != "f":
        return False
    if not is_matrix_product(op.param):
        return False
    left, out, summed = op.param.left, op.param.out, op.param.summed
    lengths = op.param.lengths(op.operands[0].type, op.operands[1].type)
    most = [lengths[letter].high for letter in out[-2:] + summed]
    second = most[1] * most[2] * op.result.type.dtype.itemsize
    if second < (_OWN_BYTES_IF_THIN if most[2] <= BATCH else OWN_BYTES):
        return False
    return (
        (out[-2] in left) != (out[-1] in left)
        and min(most) > 1
        and most[0] * most[1] * most[2] >= (_BLAS_WORK_ON_A_THREAD if is_threaded else BLAS_WORK)
    )


def shares_a_large_matrix(op: Op, letter: Hashable) -> bool:
    """Whether it is a product for BLAS, whose blocks along this letter would each pass over one."""
    if not wants_blas(op, is_threaded=False):
        return False
    count = math.prod(n.high for n in op.result.type.shape[-2:])
    return letter in op.param.out or count * op.result.type.dtype.itemsize >= OWN_BYTES


def is_mostly_zero(x: Atom, steps: int = 8) -> bool:
    """Whether it is a multiple of the shares of an extremum along a long axis, as its slope is."""
    op = x.op if isinstance(x, Var) and x.type.shape else None
    name = op.primitive.name if op else ""
    if op and name == "equal":
        spread = (made_by(y, ops.BROADCAST) for y in op.operands)
        found = (made_by(y.operands[0], ops.REDUCE) for y in spread if y)
        return any(
            y.param[0] != "add" and estimate(summed_shape(y)) >= _LONG_AXIS for y in found if y
        )
    is_multiple = name in ("multiply", "scale", "negative", "cast", "broadcast")
    return bool(
        op and is_multiple and steps and any(is_mostly_zero(y, steps - 1) for y in op.operands)
    )
