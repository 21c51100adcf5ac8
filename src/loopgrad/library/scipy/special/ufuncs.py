"""Each of SciPy's ufuncs that the other files here leave is a call of its own machine code."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ....frontend import registry
from ....frontend.arrays.conversion import as_atom
from ....frontend.operators.ufuncs import call_ufunc
from ....frontend.registry import F
from ....frontend.state import Trace
from ....frontend.values import Value
from ....ir import Const
from ....ops.special.loops import ufunc_named
from ...compile_time import with_slope_of
from ...elementwise import scipy_kernel, ufunc_kernel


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


def series_for(name: str, shapes: tuple[int, ...], value: Any = None) -> Callable[[F], F]:
    """For a function that has no closed slopes by the operands `shapes`.

    A series gives those sooner than differences would. The value is SciPy's, or that of `value`.
    """

    def register(series: F) -> F:
        @ufunc_kernel(f"scipy.special._ufuncs.{name}", widens=True)
        def kernel(*operands: Any) -> Any:
            if not can_call_scipy():
                return series(*operands)
            found = by_scipy(name, *operands) if value is None else value(*operands)
            is_needed = _may_have_slopes(shapes, operands)
            return with_slope_of(series(*operands), found) if is_needed else found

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
