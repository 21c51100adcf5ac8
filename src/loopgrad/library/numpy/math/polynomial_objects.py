"""`np.poly1d` and `np.polynomial.Polynomial`.

Those from outside can be called anywhere. A `poly1d` has a stand-in only under a derivative,
since elsewhere Python can make the real object, which may be returned.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...compile_time import derivative_order, refuse
from ...stand_ins import is_opaque, leave_to_scipy, on_host, stand_in, with_methods

_SERIES = "numpy.polynomial.polynomial.Polynomial"
_OPERATORS = " ".join(
    f"__{side}{name}__" for name in ("add", "sub", "mul", "truediv") for side in ("", "r")
)


@with_methods
class _Poly1d:
    STANDS_FOR, POSES_AS = "poly1d", np.poly1d
    # With any leading zeros, which have slopes too.
    terms: Any

    def __call__(self, val: Any) -> Any:
        return np.polyval(self.terms, val)

    @property
    def coeffs(self) -> Any:
        return self.terms[np.argmax(self.terms != 0) if np.any(self.terms) else -1 :]

    c = coef = coefficients = coeffs

    @property
    def order(self) -> Any:
        return len(self.coeffs) - 1

    @property
    def roots(self) -> Any:
        return np.roots(self.terms)

    r = roots

    def __getitem__(self, power: Any) -> Any:
        return self.terms[-1 - power] if 0 <= power < len(self.terms) else self.terms.dtype.type(0)

    def deriv(self, m: Any = 1) -> Any:
        return poly1d(np.polyder(np.concatenate((np.zeros(m, self.terms.dtype), self.terms)), m))

    def integ(self, m: Any = 1, k: Any = 0) -> Any:
        return poly1d(np.polyint(self.terms, m, k))


@written_in_numpy(np.poly1d)
def poly1d(c_or_r: Any) -> Any:
    if not derivative_order():
        refuse("`np.poly1d` is compiled only under a derivative.", "Use `np.polyval`.")
    if isinstance(c_or_r, np.poly1d) or np.ndim(c_or_r) > 1 or np.size(c_or_r) == 0:
        refuse("`np.poly1d` needs a vector of coefficients here.", "Pass those.")
    return stand_in(_Poly1d, terms=np.atleast_1d(c_or_r))


leave_to_scipy(_Poly1d, f"{_OPERATORS} __neg__ __pow__", lambda p: on_host(np, "poly1d", p.terms))


@written_in_numpy((np.poly1d, "__call__"))
def call_poly1d(self: Any, val: Any) -> Any:
    if is_opaque(self) or isinstance(val, np.poly1d):
        return on_host(self, "__call__", val)
    return np.polyval(self.coeffs, val)


@written_in_numpy((_SERIES, "__call__"))
def call_series(self: Any, arg: Any) -> Any:
    if is_opaque(self) or not isinstance(arg, np.ndarray | np.number | float | int | list):
        return on_host(self, "__call__", arg)
    (start, end), (low, high) = self.domain, self.window
    offset, scale = (end * low - start * high) / (end - start), (high - low) / (end - start)
    return np.polyval(self.coef[::-1], offset + scale * np.asarray(arg))
