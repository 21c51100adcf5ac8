"""The last rewrites of the IR, into the operations that this back end does best.

Multiply-adds are fused here, and not as code is emitted, so that a value is rounded in the same
way in every loop that computes it. The gradient of a maximum, for one, relies on that.
"""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Callable
from typing import Any

from .... import ops, passes
from ....ir import (
    FLOAT,
    FLOAT32,
    Atom,
    Block,
    Builder,
    Failure,
    Op,
    Var,
    known,
    made_by,
    static_count,
)
from ....ops import SCALAR_OPS, Term
from ...loop_ir.target import Target
from ..analysis.products import is_matrix_product
from ..analysis.stencils import is_broad
from .outer_products import batch_outer_products
from .plain_products import with_plain_products

# Longer float32 products are summed in float64. BLAS's blocks keep one accurate for far longer.
_SHORT_DOT, _SHORT_MATRIX_PRODUCT = 8192, 2**17
# Whole powers up to this are multiplied out.
_HIGHEST_POWER = 32
_ROUNDINGS = ("floor", "ceil", "trunc", "floor_divide")
_ARITHMETIC = ("add", "subtract", "multiply", "divide", "negative")


def prepare(block: Block, target: Target, if_undefined: Failure | None = None) -> Block:
    def prepared(block: Block) -> Block:
        return passes.rebuild(block, lambda b: _Preparer(b, block, target))

    def plain(block: Block) -> Block:
        return with_plain_products(block, if_undefined) if if_undefined else block

    return passes.run(block, batch_outer_products, plain, prepared, passes.remove_dead_code)


def _leading_to_whole_numbers(block: Block) -> set[Op]:
    """Arithmetic whose last bit may decide a count, as in `np.arange(0, n * dt + dt, dt)`."""
    found: set[Op] = set()
    waiting = [
        x
        for op in block.walk()
        if op.primitive.name in _ROUNDINGS
        or (op.primitive is ops.CAST and op.result.type.dtype.kind in "iu")
        for x in op.operands
    ]
    while waiting:
        op = made_by(waiting.pop(), *(SCALAR_OPS[name] for name in _ARITHMETIC))
        if op and op not in found:
            found.add(op)
            waiting += op.operands
    return found


class _Preparer(passes.Copier):
    def __init__(self, b: Builder, block: Block, target: Target) -> None:
        super().__init__(b)
        self.target = target
        self.discriminants = _discriminants(block)
        self.counted = _leading_to_whole_numbers(block)
        self.uses: Counter[Atom] = Counter(block.results)
        self.block_of: dict[Op | None, Block] = dict.fromkeys(block.ops, block)
        for op in block.walk():
            self.uses.update(op.operands)
            for region in op.regions:
                self.uses.update(region.results)
                self.block_of |= dict.fromkeys(region.ops, region)

    def op(self, op: Op) -> None:
        is_float = len(op.results) == 1 and op.result.type.dtype.kind == "f" and not op.regions
        rewrite = getattr(self, f"_{op.primitive.name}", None) if is_float else None
        if rewrite and (better := rewrite(op)) is not None:
            self.copies[op.result] = better
        else:
            super().op(op)

    def _only_for(self, user: Op, atom: Atom, *names: str) -> Op | None:
        """The operation that makes `atom`, if it is one of these and serves only this user."""
        op = made_by(atom, *(SCALAR_OPS[name] for name in names))
        is_private = op and self.uses[atom] == 1 and self.block_of[op] is self.block_of[user]
        return op if is_private else None

    def _set(self, op: Op) -> Atom | None:
        """What is read back from a stencil's array need not be stored beside it too."""
        part, readers = op.operands[1], self.uses[op.result]
        if not (isinstance(part, Var) and self.uses[part] > 1 and readers > 1 and is_broad(op)):
            return None
        super().op(op)
        updated, again = self.atom(op.result), Var(self.atom(part).type)
        if made_by(updated, ops.SET) and self.block_of.get(part.op) is self.block_of[op]:
            # Past the builder, which would give the part itself.
            self.b.append(ops.READ, (updated, *self.atoms(op.operands[2:])), (again,), op.param)
            self.copies[part] = again
        return updated

    def _barrier(self, op: Op) -> Atom:
        # Past the builder, which would drop it and merge the recomputation after all.
        result = Var(op.result.type.substitute(self.copy_of))
        self.b.append(ops.RELABEL, (self.atom(op.operands[0]), *result.type.shape), (result,))
        return result

    def _stop_gradient(self, op: Op) -> Atom:
        return self.atom(op.operands[0])

    def _add(self, op: Op) -> Atom | None:
        may_fuse = self.target.has_fma and op not in self.counted and op not in self.discriminants
        for position in (1, 0) if may_fuse else ():
            factor = self._only_for(op, op.operands[position], "multiply")
            if factor and factor.result.type == op.result.type:
                atoms = self.atoms((*factor.operands, op.operands[1 - position]))
                x, y, z = (Term(self.b, atom) for atom in atoms)
                if op.primitive.name == "subtract" and position == 0:
                    z = -z
                elif op.primitive.name == "subtract":
                    x, y = (x, -y) if x.atom.type.shape else (-x, y)
                return x.multiply_add(y, z).atom
        return None

    _subtract = _add

    def _power(self, op: Op) -> Atom | None:
        base, exponent = self.atoms(op.operands)
        x, k = Term(self.b, base), known(exponent)
        if k is None or not 0 < abs(k) <= _HIGHEST_POWER or k % 1:
            return None
        if -2 <= k <= 5:  # Even the worst roundings add up to no more than 4 ulp.
            return _by_squaring(x if k > 0 else 1 / x, abs(int(k)), Term.__mul__).atom
        return _compensated_power(x, int(k)).atom if self.target.has_fma else None

    def _reduce(self, op: Op) -> Atom | None:
        b, (x,), (combine, axes) = self.b, op.operands, op.param
        count = static_count(x.type.shape[axis] for axis in axes)
        if combine != "add":
            return None
        if x.type.dtype == FLOAT32 and (count is None or count > ops.SHORT_SUM):
            total = ops.reduce(b, "add", ops.cast(b, self.atom(x), FLOAT), axes)
            return ops.cast(b, total, FLOAT32)
        terms = self._only_for(op, x, "multiply", "scale")
        if terms is None or not all(operand.type.shape for operand in terms.operands):
            return None
        letters = string.ascii_letters[: x.type.rank]
        kept = "".join(letter for axis, letter in enumerate(letters) if axis not in axes)
        left, right = self.atoms(terms.operands)
        is_scaling = terms.primitive.name == "scale"
        return ops.dot(b, left, right, ops.Contraction(letters, letters, kept, is_scaling))

    def _dot(self, op: Op) -> Atom | None:
        if op.result.type.dtype != FLOAT32 or not _is_long(op):
            return None
        left, right = (ops.cast(self.b, x, FLOAT) for x in self.atoms(op.operands))
        return ops.cast(self.b, ops.dot(self.b, left, right, op.param), FLOAT32)


def _is_long(dot: Op) -> bool:
    """A user's own product of matrices is left as accurate as NumPy's."""
    letters = dot.param
    lengths = letters.lengths(dot.operands[0].type, dot.operands[1].type)
    count = static_count(lengths[letter] for letter in letters.summed)
    if len(letters.out) > 1 and not letters.scaling:
        return False
    if is_matrix_product(letters):
        return count is not None and count > _SHORT_MATRIX_PRODUCT
    return count is None or count > _SHORT_DOT


def _by_squaring(x: Any, k: int, times: Callable[[Any, Any], Any]) -> Any:
    if k == 1:
        return x
    half = _by_squaring(x, k // 2, times)
    return times(times(half, half), x) if k % 2 else times(half, half)


def _discriminants(block: Block) -> set[Op]:
    """Differences of two products whose sign matters. With one rounded, a 0 could turn negative."""
    signed = [SCALAR_OPS[name] for name in ("sqrt", "less", "less_equal")]
    operands = (x for op in block.walk() if op.primitive in signed for x in op.operands)
    differences = (made_by(x, SCALAR_OPS["subtract"]) for x in operands)
    product = SCALAR_OPS["multiply"]
    return {op for op in differences if op and all(made_by(x, product) for x in op.operands)}


def _compensated_power(x: Term, k: int) -> Term:
    """Each factor carries its rounding error, which a fused multiply-add finds exactly."""

    def times(left: tuple[Term, Term], right: tuple[Term, Term]) -> tuple[Term, Term]:
        (p, p_error), (q, q_error) = left, right
        rounding = p.multiply_add(q, -(p * q))
        return p * q, p.multiply_add(q_error, q.multiply_add(p_error, rounding))

    base = (x, x.like(0)) if k > 0 else (1 / x, (1 / x) * (-x).multiply_add(1 / x, 1))
    power, error = _by_squaring(base, abs(k), times)
    # Zeros keep their signs, and the error of an infinity is NaN.
    return error.absolute().less(power.absolute()).select(power + error, power)
