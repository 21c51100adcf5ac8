"""Code for a call's lengths and numbers, and for the guards on them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...backends.cpu.lower.elements import Elements
from ...backends.llvm.builder import Value
from ...backends.loop_ir.expressions import leaf
from ...frontend import Leaves, Traced
from ...frontend.inputs.parameters import given
from ...ir import BOOL, FLOAT, INT, Atom, Var, variables
from ...passes.evaluation import Guard, parameters
from .matching import Matcher

_EXACT_ON_FLOATS = ("equal", "not_equal", "less", "less_equal", "select")


class _Unusual(Exception):
    """Machine code might not give the very bits that NumPy does."""


class Scalars:
    def __init__(self, matcher: Matcher, traced: Traced, samples: Leaves) -> None:
        self.code, self.matcher = matcher.code, matcher
        self.traced, self.samples = traced, samples

    def word(self, param: Var) -> Value:
        place = self.traced.params[param]
        if isinstance(place, int):
            return self.matcher.word(place)
        return self.matcher.arrays[place[0]].lengths[place[1]]

    def rename(self, params: Sequence[Var | None]) -> None:
        """Take these as other names for the parameters, as a back end has them."""
        for other, param in zip(params, self.traced.params, strict=True):
            if other and other.type.dtype == INT:
                self.code.variables[other] = self.word(param)

    def check_shapes(self) -> None:
        code = self.code
        for shape, array in zip(self.traced.shapes, self.matcher.arrays, strict=True):
            for size, length in zip(shape, array.lengths, strict=True):
                code.require_same(length, self.value(size))
                if size.variable:
                    code.require(length >= size.low)

    def check(self, guard: Guard) -> None:
        try:
            found = self.value(guard.atom)
        except _Unusual:
            # It holds for the sample's numbers, so it holds whenever they come again.
            for param in parameters(guard.atom):
                sample = param.type.dtype.type(given(self.traced.params, self.samples, param))
                self.code.require_same(self.word(param), _word_of(sample))
        else:
            bits = found.bits_as(INT) if found.dtype == FLOAT else found
            self.code.require_same(bits, _word_of(guard.expected))

    def value(self, atom: Atom) -> Value:
        if atom.type.dtype.kind not in "biu" and atom.type.dtype != FLOAT:
            raise _Unusual
        for var in variables(atom):
            if var not in self.code.variables:
                self.code.variables[var] = self._computed(var)
        return self.code.scalar(leaf(atom))

    def _computed(self, var: Var) -> Value:
        op, dtype = var.op, var.type.dtype
        if op is None:
            return from_word(self.word(var), dtype)
        dtypes = [dtype, *(self.value(operand).dtype for operand in op.operands)]
        name = op.primitive.name
        # NumPy refuses a negative power of an integer.
        if name == "power" or (FLOAT in dtypes and name not in _EXACT_ON_FLOATS):
            raise _Unusual
        return self.code.scalar(Elements({}).computed(op, ()))


def from_word(word: Value, dtype: np.dtype) -> Value:
    """The number whose bytes are at its start."""
    if dtype == FLOAT:
        return word.bits_as(FLOAT)
    return (word & 0xFF).truth if dtype == BOOL else word.cast(dtype)


def _word_of(number: np.generic) -> int:
    return int.from_bytes(number.tobytes(), "little")
