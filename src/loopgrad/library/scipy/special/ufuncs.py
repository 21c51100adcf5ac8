"""Each of SciPy's ufuncs that the other files here leave is a call of its own machine code."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .... import ops, passes
from ....frontend import registry
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.operators.ufuncs import call_ufunc
from ....frontend.registry import F
from ....frontend.state import Trace
from ....frontend.values import Value
from ....ir import Const, Op, Var, constant
from ....ops.special.loops import ufunc_named
from ....transforms.autodiff.forward import forward
from ...compile_time import derivative_order, held, marked, with_slope_of
from ...elementwise import operation, scipy_kernel, ufunc_kernel


@registry.helper
def ufunc(cx: Trace, name: str) -> np.ufunc:
    """For our own code, which is imported before SciPy is."""
    return ufunc_named(name)


@registry.helper
def by_scipy(cx: Trace, name: str, *operands: Value) -> Value:
    """The ufunc's own machine code, even if we have a version of it."""
    return _call(ufunc_named(name), cx, *operands)


@registry.helper
def can_call_scipy(cx: Trace) -> bool:
    return cx.backend.calls_python


@registry.helper
def _may_have_slopes(cx: Trace, positions: tuple[int, ...], operands: tuple[Value, ...]) -> bool:
    are_fixed = all(isinstance(as_atom(cx, operands[i]), Const) for i in positions)
    return bool(cx.enclosing.derivative_depth) and not are_fixed


class _Unchecked(passes.Copier):
    def op(self, op: Op) -> None:
        if op.primitive is not ops.CHECK:
            super().op(op)


@registry.helper
def _slope(cx: Trace, series: Value, position: int, *operands: Value) -> Value:
    """Of each element by one operand. Forward mode needs no tape, so threads can share it.

    A series cannot fail. With its checks gone, it is dropped if nothing moves that operand.
    """
    b, x = cx.b, as_atom(cx, operands[position])
    moved = Var(x.type)
    with b.inside() as scope:
        given = (*operands[:position], memory.result(cx, moved), *operands[position + 1 :])
        found = as_atom(cx, cx.call(series, *given))
    block = passes.rebuild(scope.finish([found], [moved]), _Unchecked)
    ones = ops.fill(b, constant(1, x.type.dtype), x.type.shape)
    (slope,) = forward(b, block, [x], {block.params[0]: ones})[1]
    assert slope
    return memory.result(cx, slope)


def series_for(name: str, shapes: tuple[int, ...], value: Any = None) -> Callable[[F], F]:
    """For a function that has no closed slopes by the operands `shapes`.

    A series gives those sooner than differences would. The value is SciPy's, or that of `value`.
    """

    def register(series: F) -> F:
        @ufunc_kernel(f"scipy.special._ufuncs.{name}", widens=True)
        def kernel(*operands: Any) -> Any:
            if not can_call_scipy():
                return series(*operands)
            plain = (lambda *given: by_scipy(name, *given)) if value is None else value
            if not _may_have_slopes(shapes, operands):
                return plain(*operands)
            if derivative_order() > 1:
                return with_slope_of(series(*operands), plain(*operands))
            found = plain(*[held(x) if i in shapes else x for i, x in enumerate(operands)])
            for i in shapes:
                slope = _slope(series, i, *[held(x) for x in operands])
                found = marked(ops.ADDING_SLOPE, found, operation("scale", operands[i], slope))
            return found

        return series

    return register


def _call(ufunc: np.ufunc, cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
    return call_ufunc(cx, ufunc, args, kwargs, partial(scipy_kernel, ufunc))


def _register(module: Any) -> None:
    for ufunc in vars(module).values():
        is_plain = (
            isinstance(ufunc, np.ufunc) and not ufunc.signature and ufunc.types[-1][-1] != "l"
        )
        if is_plain and registry.lookup(ufunc) is None:
            registry.intrinsic(ufunc)(partial(_call, ufunc))


registry._await("scipy.special._ufuncs", _register)
