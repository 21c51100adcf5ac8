"""`scipy.linalg`'s functions of whole matrices.

Whether a real matrix has a real root or logarithm depends on its eigenvalues. The result is taken
to be real until a call shows otherwise.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.arrays.conversion import as_atom
from ...frontend.control.branches import branch
from ...frontend.inputs.parameters import COMPLEX_RESULT
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Retrace, Trace
from ...frontend.values import Value
from ...library.arguments import inexact
from ...library.compile_time import (
    derivative_order,
    fixed,
    held,
    is_on_device,
    is_settled,
    refuse,
    vendor,
    with_slope_of,
)
from ...library.signatures import with_signature_of
from .. import exponential
from ..kernels.basics import length
from ..kernels.stacks import each_matrix
from ..logarithm import logarithm, square_root, with_slopes_of_root
from ..matrices import square
from ..numpy.norms import norm as numpy_norm
from .systems import checked, in_scipy

# Up to this order, iterating finds a square root sooner than SciPy does.
_LARGEST_ROOT = 16


def _with_root_in_scipy(name: str, wants_root: bool, a: Any, *args: Any) -> Any:
    """Its result and a square root on the same branch, as complex arrays, and if it was real."""
    x = root = in_scipy(name, a, *args)
    if wants_root and name != "sqrtm":
        root = in_scipy("expm", (x if name == "logm" else in_scipy("logm", a)) / 2)
    return x.astype(complex), root.astype(complex), x.dtype.kind != "c"


@helper
def _real_or_complex(cx: Trace, is_real: Value, real: Value, otherwise: Value) -> Value:
    """The result of one of two functions. What uses it is traced for both, if it must be."""
    if not cx.provides_for(COMPLEX_RESULT, condition := as_atom(cx, is_real)):
        return cx.call(real)
    if not cx.strategy.defers_conflicts:
        cx.strategy.defers_conflicts = True
        raise Retrace
    return branch(
        cx, condition, lambda: cx.call(real), lambda: cx.call(otherwise), splits_number=True
    )


def _by_root(name: Any, from_root: Any, iterates: Any, a: Any, *args: Any) -> Any:
    """A function that `from_root` gives for one matrix. SciPy takes over if `iterates` fails."""
    dtype, a = a.dtype, np.asarray(a, np.result_type(a.dtype, float))
    root, is_found = np.zeros_like(a), False
    if iterates or is_on_device():
        root, are_found = each_matrix(square_root, held(a))
        is_found = bool(np.all(are_found))
    value, is_real = np.zeros(a.shape, complex), np.True_
    whole_root = root.astype(complex)
    if is_on_device():
        root, is_found = np.where(is_found, root, np.nan), True
    elif not is_found:
        given = name, derivative_order() > 0, held(a), *[held(x) for x in args]
        value, whole_root, is_real = vendor(_with_root_in_scipy, (value, value, np.True_), *given)
        root = whole_root if dtype.kind == "c" else whole_root.real.copy()

    def formula(a: Any, root: Any) -> Any:
        return each_matrix(lambda a, x: (from_root(with_slopes_of_root(a, x)),), a, root)[0]

    def finished(a: Any, root: Any, value: Any) -> Any:
        if not derivative_order():
            return formula(a, root) if is_found else value.copy()
        x = formula(a, root)
        return with_slope_of(x, np.where(is_found, held(x), value))

    if dtype.kind == "c":
        return finished(a, root, value).astype(dtype)
    return _real_or_complex(
        is_real,
        lambda: finished(a, root, value.real).astype(dtype),
        lambda: finished(a + 0j, whole_root, value).astype(np.result_type(dtype, np.complex64)),
    )


def _operand(A: Any, error: Any, needs_double: Any) -> Any:
    A = inexact(A)
    if A.ndim < 2 or is_settled(A.size == 0) or (needs_double and A.real.dtype != np.float64):
        refuse("This needs a matrix of double precision.", "Use `np.atleast_2d` and `.astype`.")
    return square(A, error)


@with_signature_of("scipy.linalg.sqrtm")
def sqrtm(A: Any) -> Any:
    A = _operand(A, np.linalg.LinAlgError, False)
    return _by_root("sqrtm", lambda x: x, is_settled(A.shape[-1] <= _LARGEST_ROOT), A)


@with_signature_of("scipy.linalg.logm")
def logm(A: Any) -> Any:
    return _by_root("logm", lambda x: 2 * logarithm(x), True, _operand(A, ValueError, True))


@written_in_numpy("scipy.linalg.fractional_matrix_power")
def fractional_matrix_power(A: Any, t: Any) -> Any:
    if isinstance(t, int | np.integer):
        return np.linalg.matrix_power(square(A, ValueError), t)

    def power(root: Any) -> Any:
        return exponential.expm(2 * t * logarithm(root))

    # SciPy's result is complex if any eigenvalue is, so it must be asked.
    return _by_root("fractional_matrix_power", power, False, _operand(A, ValueError, True), t)


@written_in_numpy("scipy.linalg.expm")
def expm(A: Any) -> Any:
    return exponential.expm(square(inexact(np.atleast_2d(A))))


@with_signature_of("scipy.linalg.norm")
def norm(a: Any, ord: Any, axis: Any, keepdims: Any, check_finite: Any) -> Any:
    a, ord = np.asarray(a), fixed(ord)
    checked(a, check_finite)
    found = numpy_norm(a, ord, axis, keepdims)
    if a.dtype.kind in "fc" and axis is None and not keepdims:
        # These are BLAS's and LAPACK's, which return a Python float and square nothing.
        if a.ndim == 1 and ord in (None, 2):
            is_safe = np.finfo(a.dtype).tiny ** 0.25 < found < np.inf
            return float(found if is_safe or not np.all(np.isfinite(a)) else length(a))
        if a.ndim == 2 and ord in (1, np.inf):
            return float(found)
    return found
