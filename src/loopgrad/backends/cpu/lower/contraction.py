"""Lowers reductions and products: to a nest, or to BLAS."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from .... import ops
from ....ir import BOOL, INT, Op, Size, Type, Var, estimate
from ...loop_ir.expressions import LANE, Expr, Local, leaf, node, product, step, substitute
from ...loop_ir.statements import Assign, Axis, For, Gemm, If, Matrix, Nest, Output, Statement
from ..analysis import products
from ..analysis.vectorising import volume
from .elements import Position, axes_of
from .memory import Memory

_BLAS_LONGEST = 2**31 - 1
# In a reduction of fewer terms, zero times anything is made zero term by term.
_FEW_TERMS = 64
# A test for zero pays if it may spare so many.
_MANY_TERMS, _RUN = 8, 16
# A NaN among the arguments of these shows in their result.
_PASS_NAN = ("add", "subtract", "negative", "multiply", "multiply_add", "scale")


def lower(memory: Memory, op: Op) -> None:
    result = op.result
    kept, outer = axes_of(result.type.shape)
    summed, inner = axes_of(products.summed_shape(op))
    wants_blas = memory.may_call_blas and products.wants_blas(op, memory.is_threaded)
    if wants_blas:
        _store_factors(memory, op, kept + summed, outer, inner)
    buffer = memory.buffer_for(result) if outer else None
    target = buffer.at(outer) if buffer else Local(result.type.dtype).value
    combine = op.param[0] if op.primitive is ops.REDUCE else "add"
    exact = memory.elements.term(op, outer, inner)
    is_long = estimate(result.type.shape + products.summed_shape(op)) > _FEW_TERMS
    quick = _unscaled(exact) if combine == "add" and is_long else exact

    nest = Nest(kept + summed, [Output(target, quick, combine)])
    if buffer and _skips_zeros(memory, op, summed + kept, Output(target, exact), (outer, inner)):
        quick = exact
    elif wants_blas:
        _multiply_by_blas(memory, nest, list(memory.elements.factors(op, outer, inner)))
    else:
        memory.run(nest)
    if quick is not exact:
        has_nan = Local(BOOL).value
        search = Nest(kept, [Output(has_nan, target.not_equal(target), "maximum")])
        again = Nest(kept + summed, [Output(target, exact, combine)], is_cold=True)
        memory.body += [memory.located(search), If(has_nan, [memory.located(again)])]
    if buffer:
        memory.stored[result] = buffer
    else:
        memory.body.append(Assign([(leaf(result.atom), target)]))


def _skips_zeros(
    memory: Memory, op: Op, axes: list[Axis], term: Output, point: tuple[Position, Position]
) -> bool:
    """Lowers a product with a factor that is mostly zero, if each of its elements meets many."""
    is_scaling = op.primitive is ops.DOT and op.param.scaling
    pairs = zip(op.operands, memory.elements.factors(op, *point), strict=True) if is_scaling else ()
    factor = next((expr for x, expr in pairs if products.is_mostly_zero(x)), None)
    rest = [axis for axis in axes if factor and axis.var not in factor.variables]
    if (
        not (factor and len(rest) < len(axes))
        or volume(rest) < _MANY_TERMS
        or any(a.var not in term.target.variables for a in rest)
    ):
        return False
    kept = [axis for axis in axes if axis.var in term.target.variables]
    memory.run(Nest(kept, [Output(term.target, term.target.like(0))]))
    added = memory.located(Nest(rest, [Output(term.target, term.target + term.value)]))
    body: Statement = If(factor.not_equal(0), [added])
    *outer, last = [axis for axis in axes if axis not in rest]
    if (last.extent.static or 0) < _RUN:
        outer.append(last)
    else:  # A run of zeros takes one test. The last run ends where the axis does.
        start, tested = (Var(Type(INT), name) for name in ("start", "tested"))
        is_any = substitute(factor.not_equal(0), {last.var: tested.size + LANE.size})
        first, stop = leaf(start.size), leaf(start.size + _RUN).minimum(last.extent)
        run = If(
            node("across", BOOL, (is_any,), ("maximum", _RUN)),
            [For(last.var, first, stop, 1, [body])],
        )
        body = For(
            start, leaf(0), last.extent, _RUN, [Assign([(leaf(tested.size), stop - _RUN)]), run]
        )
    memory.body.append(_in_loops(memory, outer, body))
    return True


def _unscaled(term: Expr) -> Expr:
    """With plain products. Where that changes the sum, it makes it NaN, and the sum is redone."""
    done: dict[Expr, Expr] = {}

    def visit(expr: Expr) -> Expr:
        if expr.op in _PASS_NAN and expr not in done:
            name = "multiply" if expr.op == "scale" else expr.op
            done[expr] = expr.apply(name, *map(visit, expr.args))
        return done.get(expr, expr)

    return visit(term)


def _store_factors(
    memory: Memory, op: Op, axes: Sequence[Axis], outer: Position, inner: Position
) -> None:
    for operand, factor in zip(op.operands, memory.elements.factors(op, outer, inner), strict=True):
        own = axes[-3] if axes[-3].var in factor.variables else axes[-2]
        if isinstance(operand, Var) and _matrix(factor, own, axes[-1]) is None:
            memory.snapshot(operand)


def _matrix(load: Expr, rows: Axis, columns: Axis) -> Matrix | None:
    if load.op != "load":
        return None
    down, across = (step(load.offset, axis.var) for axis in (rows, columns))
    if not (down and across) or 1 not in (steps := (down.static, across.static)) or 0 in steps:
        return None
    start = substitute(load, {rows.var: Size(0), columns.var: Size(0)})
    return Matrix(start, False, down) if across.static == 1 else Matrix(start, True, across)


def _multiply_by_blas(memory: Memory, nest: Nest, factors: list[Expr]) -> None:
    *stack, rows, columns, depth = nest.axes
    first, second = factors if rows.var in factors[0].variables else factors[::-1]
    left, right = _matrix(first, rows, depth), _matrix(second, depth, columns)
    out = _matrix(nest.outputs[0].target, rows, columns)
    if not (left and right and out):
        memory.run(nest)
        return
    extents = rows.extent, columns.extent, depth.extent
    gemm = Gemm(*extents, left, right, out, memory.location)
    calls = [_in_loops(memory, stack, gemm)]
    if gemm.is_gram:
        lower_half, before = nest.outputs[0].target, Axis(columns.var, rows.index)
        upper_half = substitute(
            lower_half, {rows.var: columns.var.size, columns.var: rows.var.size}
        )
        mirror = memory.located(Nest([before], [Output(lower_half, upper_half)], is_copy=True))
        calls.append(_in_loops(memory, [*stack, rows], mirror))
    # Each is a pair of integers that must be in order. BLAS's own are 32 bits wide.
    needs = [(leaf(products.BLAS_WORK), product(extents))]
    for x, down, across in ((left, rows, depth), (right, depth, columns), (out, rows, columns)):
        needs.append(((down if x.is_transposed else across).extent, x.pitch))
        needs += [(n, leaf(_BLAS_LONGEST)) for n in (x.pitch, down.extent)]
    if any(x.static is not None and y.static is not None and x.static > y.static for x, y in needs):
        memory.run(nest)
        return
    tests = [x.less_equal(y) for x, y in needs if x.static is None or y.static is None]
    if not tests:
        memory.body += calls
        return
    with memory.diverted() as otherwise:
        memory.run(nest)
    memory.body.append(If(reduce(Expr.__and__, tests), calls, otherwise))


def _in_loops(memory: Memory, axes: Sequence[Axis], body: Statement) -> Statement:
    for axis in reversed(axes):
        body = For(axis.var, leaf(0), axis.extent, 1, [body], location=memory.location)
    return body
