"""Sorting, for back ends on which the library's loops of comparisons would crawl."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir import INT, Atom, Builder, Type
from ..rules import Differentiable, require
from .reductions import identity


class Argsort(Differentiable):
    """The positions that sort real numbers along the axis `param`. NaN is last, and ties stay."""

    name = "argsort"

    def infer(self, operands: Sequence[Atom], param: int) -> Type:
        require(operands[0].type.dtype.kind != "c", "complex numbers have no order", operands)
        return Type(INT, operands[0].type.shape)

    def evaluate(self, values: Sequence[Any], param: int) -> Any:
        return np.argsort(values[0], param, stable=True)

    def passes_derivative(self, position: int) -> bool:
        return False


ARGSORT = Argsort()


def last_in_order(dtype: np.dtype) -> Any:
    """A value that nothing sorts after."""
    return dtype.type(np.nan) if dtype.kind == "f" else identity("minimum", dtype)


def argsort(b: Builder, x: Atom, axis: int) -> Atom:
    return b.emit(ARGSORT, (x,), axis)
