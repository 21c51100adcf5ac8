"""Rewrites the products that XLA lacks, or is slow at."""

from __future__ import annotations

import math
from dataclasses import replace

from ... import ops, passes
from ...ir import BOOL, INT, TRUE, Atom, Block, Builder, Op, Var
from ...ops import Contraction

# With no more multiplications than this, a sum that fuses with its neighbours beats a library call.
_SMALL = 512


def simplify_products(block: Block) -> Block:
    return passes.rebuild(block, _Rewriter)


class _Rewriter(passes.Copier):
    def op(self, op: Op) -> None:
        if op.primitive is not ops.DOT:
            super().op(op)
            return
        (left, right), form = self.atoms(op.operands), op.param
        work = math.prod(n.offset for n in form.lengths(left.type, right.type).values())
        is_thin = work in (left.type.count, right.type.count)
        if work <= _SMALL or left.type.dtype.kind != "f" or (form.scaling and is_thin):
            self.copies[op.result] = _sum_of_products(self.b, left, right, form)
        elif form.scaling:
            self.copies[op.result] = _redone_if_nan(self.b, left, right, form)
        else:
            super().op(op)


def _sum_of_products(b: Builder, left: Atom, right: Atom, form: Contraction) -> Atom:
    longer = form.left if left.type.count >= right.type.count else form.right  # type: ignore[operator]
    letters = "".join(x for x in form.out if x not in longer) + longer
    if left.type.dtype == BOOL:
        left, right = (ops.cast(b, x, INT) for x in (left, right))
        return ops.cast(b, _sum_of_products(b, left, right, form), BOOL)
    products = ops.dot(b, left, right, replace(form, out=letters))
    total = ops.reduce(b, "add", products, map(letters.index, form.summed))
    kept = [x for x in letters if x in form.out]
    return ops.transpose(b, total, [kept.index(x) for x in form.out])


def _redone_if_nan(b: Builder, left: Atom, right: Atom, form: Contraction) -> Atom:
    """The second way is a loop, so that it needs no memory that the first does not."""
    plain = ops.dot(b, left, right, replace(form, scaling=False))
    lengths = form.lengths(left.type, right.type)
    letter = max(form.summed, key=lambda x: lengths[x].offset)
    rest = replace(form, left=form.left.replace(letter, ""), right=form.right.replace(letter, ""))
    k, total = ops.counter(lengths[letter]), Var(plain.type)

    def slab(x: Atom, letters: str) -> Atom:
        pairs = zip(letters, ops.whole(x.type.shape), strict=True)
        return ops.read(b, x, tuple(k.size if own == letter else span for own, span in pairs))

    with b.inside() as again:
        with b.inside() as trip:
            term = _sum_of_products(b, slab(left, form.left), slab(right, form.right), rest)
            body = trip.finish((TRUE, ops.apply(b, "add", total, term)), (k, total))
        exact = ops.loop(b, lengths[letter], TRUE, [ops.zeros(b, plain.type)], body)[1]
    has_nan = ops.reduce(b, "maximum", ops.apply(b, "not_equal", plain, plain))
    return ops.branch(b, has_nan, again.finish([exact]), Block((), (), (plain,)))[0]
