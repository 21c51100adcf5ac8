"""Turns a derivative's `scale` into a plain product, where a NaN would show that that was wrong.

Note [Plain products]
Zero times anything is zero in a derivative, which takes five instructions where a multiply-add
takes one. The two differ only where the plain product is NaN. So a program is first compiled with
plain products wherever their NaN is sure to reach a result, and it tests its results. If one is
NaN, the call starts again with a version that provides for the rare case ZERO_TIMES_INFINITY.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

import numpy as np

from .... import ops, passes
from ....frontend.inputs.parameters import DEGENERATE
from ....ir import Atom, Block, Builder, Const, Failure, Op, as_size, estimate, variables
from ..analysis.products import is_mostly_zero
from .block_sizes import points, with_runs

# These give NaN if they are given one, or else would have ignored whatever stood in its place.
_PASS_NAN = {
    *("add", "subtract", "negative", "multiply", "scale", "divide", "select", "sqrt", "absolute"),
    *("reduce", "dot", "set", "increase", "append", "barrier", "stop_gradient"),
    *(view.name for view in ops.VIEWS),
}
_SINGULAR = ("divide", "log", "power")
# The test of the results is worth it for so many products to each of their elements.
_PRODUCTS_PER_TEST = 6
# Fewer save too little to risk a second compilation.
_FEWEST_PRODUCTS = 2000


def with_plain_products(block: Block, failure: Failure) -> Block:
    products = [op for op in block.walk() if _is_scaling(op)]
    if not products:
        return block
    roots, needs = passes.dependences(block)
    tests = [op for op in roots if isinstance(op, Op) and _is_limits_test(op)]
    live = passes.reachable(set(roots).difference(tests), needs)
    hiding = [op for op in block.walk() if op in live and not _passes_nan(op)]
    exact = passes.reachable(hiding, _sources(block)) | _meeting_infinities(block)
    plain = {op for op in products if op not in exact and not any(map(is_mostly_zero, op.operands))}
    reached = _reached_by(plain, needs)
    results = [x for x in dict.fromkeys(block.results) if x in reached and x.type.dtype.kind == "f"]
    runs = dict(with_runs(block.ops))
    for op in block.walk():
        if op.primitive is ops.MAP:
            runs.update(with_runs(op.regions[0].ops, estimate([as_size(op.operands[0])])))
    count = sum(runs.get(op, 1) * estimate(points(op)) for op in plain)
    tested = sum(estimate(x.type.shape) for x in results)
    if count < max(_FEWEST_PRODUCTS, _PRODUCTS_PER_TEST * tested):
        return block

    def rule(copier: passes.Copier, op: Op) -> Op | Atom:
        if op in tests and op in reached:  # It may fail for a NaN of ours.
            return replace(op, param=failure, operands=op.operands[:1])
        if op not in plain:
            return op
        if op.primitive is ops.DOT:
            return copier.b.emit(
                ops.DOT, copier.atoms(op.operands), replace(op.param, scaling=False)
            )
        return ops.apply(copier.b, "multiply", *copier.atoms(op.operands))

    rewritten, b = passes.rewrite(block, rule), Builder()
    for x in (
        new for old, new in zip(block.results, rewritten.results, strict=True) if old in results
    ):
        ops.check(b, ops.reduce(b, "minimum", ops.apply(b, "equal", x, x)), failure)
    return replace(rewritten, ops=[*rewritten.ops, *b.scope.ops])


def _is_scaling(op: Op) -> bool:
    return op.primitive.name == "scale" or (op.primitive is ops.DOT and op.param.scaling)


def _is_limits_test(op: Op) -> bool:
    """That a derivative is finite. See Note [Degenerate points]."""
    return op.primitive is ops.CHECK and op.param.message == DEGENERATE


def _passes_nan(op: Op) -> bool:
    is_widening = op.primitive is ops.CAST and op.result.type.dtype.kind == "f"
    return (
        op.primitive in (ops.IF, ops.LOOP, ops.MAP) or is_widening or op.primitive.name in _PASS_NAN
    )


def _sources(block: Block) -> dict[object, list[object]]:
    """What each operation and each value is made from."""
    sources: dict[object, list[object]] = defaultdict(list)
    for op in block.walk():
        sources[op] += variables(*op.operands)
        for var, *values in ops.phis(op):
            sources[var] += variables(*values)
        for result in () if op.primitive in (ops.IF, ops.LOOP) else op.results:
            sources[result] += [op, *variables(*(x for y in op.regions for x in y.results))]
    return sources


def _reached_by(plain: set[Op], needs: dict) -> set[object]:
    users = defaultdict(list)
    for user, needed in needs.items():
        for x in needed:
            users[x].append(user)
    return passes.reachable(plain, users)


def _is_undefined(x: Atom) -> bool:
    return isinstance(x, Const) and not np.isfinite(x.value)


def _masks(op: Op) -> bool:
    """Whether it zeroes some elements of an array, as the slope of `np.where` does."""
    is_choice = op.primitive.name == "select" and bool(op.result.type.shape)
    has_zero = is_choice and any(isinstance(x, Const) and x.value == 0 for x in op.operands)
    return has_zero and not any(map(_is_undefined, op.operands))


def _meeting_infinities(block: Block) -> set[Op]:
    """What uses infinite constants, or quotients that may have been masked out.

    With plain products there, the call would often have to start again.
    """
    found, suspects = set[Op](), set[Atom]()
    singular = _SINGULAR if any(map(_masks, block.walk())) else ()
    for op in block.walk():
        is_met = any(x in suspects or _is_undefined(x) for x in op.operands)
        found.update([op] if is_met else ())
        is_passed = isinstance(op.primitive, ops.Elementwise) or op.primitive in ops.VIEWS
        if op.primitive.name in singular or (is_met and is_passed and not _is_scaling(op)):
            suspects.update(x for x in op.results if x.type.dtype.kind == "f")
    return found
