"""What the formulas of `partials.py` compute with: terms of either kind, and their derivatives."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...ir import FLOAT, constant
from ..scalars.elementwise import Term, apply, cast, real_parts
from ..scalars.formula import Formula
from ..scalars.table import SCALAR_RULES

COMPLEX128 = np.dtype(complex)
_PARTS = ("real", "imag")


class Mixed(Term):
    """A real or a complex term. It also has the operations "real" and "imag"."""

    __slots__ = ()

    @property
    def is_complex(self) -> bool:
        return self.atom.type.dtype.kind == "c"

    def like(self, value: complex) -> Mixed:
        return Mixed(self.b, constant(value, COMPLEX128 if type(value) is complex else FLOAT))

    def apply(self, name: str, *operands: Any) -> Mixed:
        b, terms = self.b, [x if isinstance(x, Mixed) else self.like(x) for x in operands]
        if name in _PARTS:
            return Mixed(b, (*real_parts(b, self.atom), self.like(0).atom)[_PARTS.index(name)])
        atoms = [x.atom for x in terms]
        if any(x.is_complex for x in terms):
            atoms = [x if x.type.dtype.kind == "b" else cast(b, x, COMPLEX128) for x in atoms]
        return Mixed(b, apply(b, name, *atoms))


class Dual(Formula):
    """A value and its tangent, in which None is zero. Those may be Duals in turn."""

    __slots__ = ("tangent", "value")

    def __init__(self, value: Any, tangent: Any = None) -> None:
        self.value, self.tangent = value, tangent

    @property
    def is_complex(self) -> bool:
        return self.value.is_complex

    def like(self, value: complex) -> Dual:
        return Dual(self.value.like(value))

    def add_to_tangent(self, term: Any) -> None:
        self.tangent = term if self.tangent is None else self.tangent + term

    def apply(self, name: str, *operands: Any) -> Dual:
        duals = [x if isinstance(x, Dual) else self.like(x) for x in operands]
        values = [x.value for x in duals]
        result = Dual(values[0].apply(name, *values))
        if name in _PARTS:
            return Dual(result.value, self.tangent and self.tangent.apply(name, self.tangent))
        point = SimpleNamespace(**dict(zip("xy", values, strict=False)), out=result.value)
        for x, partial in zip(duals, SCALAR_RULES[name].partials, strict=False):
            if partial and x.tangent is not None:
                result.add_to_tangent(partial(x.tangent, point))
        return result


def derivative(function: Callable[..., tuple], position: int, *args: Any) -> tuple[Any, ...]:
    """Of each of its results."""
    duals = [Dual(x, x.like(1) if i == position else None) for i, x in enumerate(args)]
    return tuple(x.tangent or x.value.like(0) for x in function(*duals))
