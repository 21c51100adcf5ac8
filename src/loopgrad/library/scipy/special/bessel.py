"""`scipy.special`: Bessel functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...compile_time import flag
from ...elementwise import operation, polynomial, ufunc_kernel
from .ufuncs import ufunc

# By order: the power series of I in `(x / 2)**2`, and the asymptotic one in `1 / x`.
_NEAR = tuple(
    tuple(1 / (math.factorial(k) * math.factorial(k + order)) for k in range(38))
    for order in (0, 1)
)
_FAR = tuple(
    tuple(
        math.prod(((2 * j - 1) ** 2 - 4 * order) / (8 * j) for j in range(1, k + 1))
        / math.sqrt(2 * math.pi)
        for k in range(26)
    )
    for order in (0, 1)
)
_FAR_FROM = 20


def _modified(order: Any, x: Any, is_scaled: Any = False) -> Any:
    size = np.abs(x)
    near = polynomial(0.25 * x * x, _NEAR[order])
    far = polynomial(1 / size, _FAR[order]) / np.sqrt(size)
    if order:
        near, far = 0.5 * x * near, np.sign(x) * far
    if is_scaled:
        return np.where(size < _FAR_FROM, near * np.exp(-size), far)
    return np.where(size < _FAR_FROM, near, far * np.exp(size))


def _first_kind(order: Any, x: Any) -> Any:
    """Near 0 the derivatives of the scalar operations divide by `x`, so the series serves there."""
    near = polynomial(-0.25 * x * x, _NEAR[order][:14])
    far = np.where(np.isinf(x), np.nan, operation("j1" if order else "j0", x))
    return np.where(np.abs(x) < 2, 0.5 * x * near if order else near, far)


def _register(name: str, function: Any, order: int) -> None:
    """Ours serve the derivatives of `j0` and `j1`, since SciPy's lose digits far from 0."""
    kernel = ufunc_kernel(f"scipy.special.{name}", widens=True, is_slower=name[0] == "j")
    kernel(lambda x: function(order, x))


for _order in (0, 1):
    _register(f"i{_order}", _modified, _order)
    _register(f"i{_order}e", lambda order, x: _modified(order, x, True), _order)
    _register(f"j{_order}", _first_kind, _order)


def _spherical(letter: Any, n: Any, z: Any, derivative: Any = False) -> Any:
    """SciPy's source would be run on both `z` and `-z`."""
    function = ufunc(f"_spherical_{letter}n_d" if flag(derivative) else f"_spherical_{letter}n")
    n, z = np.asarray(n, np.int64), np.asarray(z)
    if z.dtype.kind == "c":
        return function(n, z)
    found = function(n, np.where(z < 0, -z, z))
    is_odd = (n + int(flag(derivative)) + int(letter == "y")) % 2 == 1
    return np.where((z < 0) & is_odd, -found, found)[()]


for _letter in "jyi":
    written_in_numpy(f"scipy.special.spherical_{_letter}n")(
        lambda n, z, derivative=False, *, letter=_letter: _spherical(letter, n, z, derivative)
    )


@written_in_numpy("scipy.special.spherical_kn")
def spherical_kn(n: Any, z: Any, derivative: Any = False) -> Any:
    found, z = _spherical("k", n, z, derivative), np.asarray(z)
    if z.dtype.kind != "c" and np.any(z < 0):
        return np.where(z < 0, _spherical("k", n, z + 0j, derivative).real, found)[()]
    return found


@written_in_numpy(np.i0)
def numpy_i0(x: Any) -> Any:
    x = np.asarray(x)
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    return _modified(0, x.astype(float)).astype(x.dtype if x.dtype.kind == "f" else float)
