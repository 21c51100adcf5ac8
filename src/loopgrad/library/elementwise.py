"""What the elementwise functions of the library are written with."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import ops
from ..frontend.arrays import memory
from ..frontend.arrays.broadcasting import broadcast_together
from ..frontend.arrays.conversion import as_atom, common_dtype
from ..frontend.operators.ufuncs import call_ufunc
from ..frontend.registry import F, helper, intrinsic
from ..frontend.state import Trace
from ..frontend.values import Value, is_python_number, is_static, scalar
from ..ir import FLOAT, FLOAT32, Atom
from ..ops.scalars import series
from ..ops.special.partials import PARTIALS


def scipy_kernel(ufunc: np.ufunc, cx: Trace, atoms: Sequence[Atom]) -> list[Atom]:
    """The machine code of one of `scipy.special`'s."""
    if not cx.backend.calls_python:
        problem = f"`{ufunc.__name__}` is SciPy's machine code, which StableHLO cannot call."
        cx.refuse(problem, "Use the `cpu` back end.")
    return ops.call_special(cx.b, ufunc.__name__, atoms)


def ufunc_kernel(
    *names: str, kinds: str = "biuf", widens: bool = False, is_slower: bool = False
) -> Callable[[F], F]:
    """Stand in for these ufuncs, which then take `out`, `where`, `dtype` and `casting`.

    The function is written in NumPy. Its operands have the dtypes that the ufunc resolves to, which
    must be of these `kinds`. With `widens`, float32 is worked out in float64. SciPy's own code
    serves for other kinds. If the function `is_slower`, it serves only the back ends that cannot
    call SciPy, and the derivatives that ops/special/partials.py has no formulas for.
    """

    def register(function: F) -> F:
        def kernel(name: str, cx: Trace, atoms: Sequence[Atom]) -> list[Atom]:
            is_other = any(x.type.dtype.kind not in kinds for x in atoms)
            has_slopes = name.rpartition(".")[2] in PARTIALS or not cx.enclosing.derivative_depth
            is_spare = is_slower and has_slopes and cx.backend.calls_python
            if name.startswith("scipy.") and (is_other or is_spare):
                return scipy_kernel(pkgutil.resolve_name(name), cx, atoms)
            if widens:
                atoms = [ops.cast(cx.b, x, FLOAT) if x.type.dtype == FLOAT32 else x for x in atoms]
            found = cx.call(function, *(memory.result(cx, x) for x in atoms))
            return [as_atom(cx, x) for x in (found if isinstance(found, tuple) else (found,))]

        def stand_in_for(name: str) -> None:
            # NumPy's are registered at once, since operators and other versions look for them.
            @intrinsic(pkgutil.resolve_name(name) if name.startswith("numpy.") else name)
            def run(cx: Trace, *args: Value, **kwargs: Value) -> Value:
                ufunc = pkgutil.resolve_name(name)
                return call_ufunc(cx, ufunc, args, kwargs, partial(kernel, name))

        for name in names:
            stand_in_for(name)
        return function

    return register


def unless_constant(target: Any, *methods: tuple[type, str]) -> Callable[[F], F]:
    """As `written_in_numpy`, but the original itself runs on arguments that are known now."""

    def register(function: F) -> F:
        def run(cx: Trace, *args: Value, **kwargs: Value) -> Value:
            if is_static((*args, *kwargs.values())):
                return cx.run_now(target, *args, **kwargs)
            return cx.call(function, *args, **kwargs)

        intrinsic(*methods or (target,))(run)
        return function

    return register


@helper
def operation(cx: Trace, name: str, *operands: Value) -> Value:
    """One of the scalar operations in ops/scalars/table.py."""
    dtype = common_dtype(cx, operands)
    atoms = broadcast_together(cx, [as_atom(cx, x, dtype) for x in operands])
    atom = ops.apply(cx.b, name, *atoms)
    if all(map(is_python_number, operands)):
        return scalar(atom, True)
    return memory.result(cx, atom, *operands)


@helper
def formula(cx: Trace, name: str, x: Value, *constants: Any) -> Value:
    """One of the functions in ops/scalars/series.py."""
    term = getattr(series, name)(ops.Term(cx.b, as_atom(cx, x)), *constants)
    return memory.result(cx, term.atom, x)


@helper
def taken(cx: Trace, vector: Value, places: Value) -> Value:
    """`vector[places]` with no check, where they are known to be from 0 to its last."""
    return memory.result(cx, ops.read(cx.b, as_atom(cx, vector), (as_atom(cx, places),)))


def polynomial(x: Any, coefficients: Any) -> Any:
    return formula("polynomial", x, coefficients)


def each_element(function: Any, *operands: Any) -> Any:
    """A function of scalars, which may loop, on arrays. Its results have the last one's dtype."""
    if all([np.ndim(x) == 0 for x in operands]):
        return function(*[x[()] for x in operands])
    shape = np.broadcast_shapes(*[np.shape(x) for x in operands])
    lines = tuple([np.broadcast_to(x, shape).flatten() for x in operands])
    for i in range(len(lines[-1])):
        lines[-1][i] = function(*[x[i] for x in lines])
    return lines[-1].reshape(shape)


def halvings(count: int) -> int:
    """How many bring it to zero. The limit says nothing new, but it bounds a loop."""
    return min(count.bit_length(), 62)
