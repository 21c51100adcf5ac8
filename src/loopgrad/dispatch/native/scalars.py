"""Code for a call's lengths and numbers, and for the guards on them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...frontend import Guard, Leaves, Traced
from ...frontend.inputs import given
from ...ir import BOOL, FLOAT, INT, Atom, Const, Var
from ...passes.evaluation import parameters
from .code import Value, integer
from .matching import Matcher

_ON_BOTH = {"equal": "icmp eq", "not_equal": "icmp ne", "bitwise_and": "and", "bitwise_or": "or"}
_ARITHMETIC = {"add": "add", "subtract": "sub", "multiply": "mul"}
_INSTRUCTIONS = {
    BOOL: _ON_BOTH,
    INT: _ON_BOTH | _ARITHMETIC | {"less": "icmp slt", "less_equal": "icmp sle"},
    FLOAT: {
        "equal": "fcmp oeq",
        "not_equal": "fcmp une",
        "less": "fcmp olt",
        "less_equal": "fcmp ole",
    },
}
_WINS = {"maximum": "icmp sgt", "minimum": "icmp slt"}


class _Unusual(Exception):
    pass


class Scalars:
    def __init__(self, matcher: Matcher, traced: Traced, samples: Leaves) -> None:
        self.code, self.matcher = matcher.code, matcher
        self.traced, self.samples = traced, samples
        self._values: dict[Var, Value] = {}

    def word(self, param: Var) -> Value:
        place = self.traced.params[param]
        if isinstance(place, int):
            return self.matcher.word(place)
        return self.matcher.arrays[place[0]].lengths[place[1]]

    def rename(self, params: Sequence[Var | None]) -> None:
        """Take these as other names for the parameters, as a back end has them."""
        for other, param in zip(params, self.traced.params, strict=True):
            if other and other.type.dtype == INT:
                self._values[other] = self.word(param)

    def check_shapes(self) -> None:
        code = self.code
        for shape, array in zip(self.traced.shapes, self.matcher.arrays, strict=True):
            for size, length in zip(shape, array.lengths, strict=True):
                code.require_same(length, self.value(size))
                if size.variable:
                    code.require(code.apply("icmp sge", length, integer(size.low)))

    def check(self, guard: Guard) -> None:
        try:
            self.code.require_same(self.value(guard.atom), self.value(Const(guard.expected)))
        except _Unusual:
            # It holds for the sample's numbers, so it holds whenever they come again.
            for param in parameters(guard.atom):
                sample = param.type.dtype.type(given(self.traced.params, self.samples, param))
                self.code.require_same(self.word(param), _word_of(sample))

    def value(self, atom: Atom) -> Value:
        """A bool is an i1, and an int or a float is its word."""
        if atom.type.dtype not in _INSTRUCTIONS:
            raise _Unusual
        if isinstance(atom, Const):
            return f"i1 {int(atom.value)}" if atom.type.dtype == BOOL else _word_of(atom.value)
        if isinstance(atom, Var):
            return self._variable(atom)
        total = integer(atom.offset)
        for var, factor in atom.terms:
            term = self.code.apply("mul", self._variable(var), integer(factor))
            total = self.code.apply("add", total, term)
        return total

    def _variable(self, var: Var) -> Value:
        if var not in self._values:
            self._values[var] = self._computed(var)
        return self._values[var]

    def _computed(self, var: Var) -> Value:
        code = self.code
        if var.op is None:
            word = self.word(var)
            return code.apply("icmp ne", word, integer(0)) if var.type.dtype == BOOL else word
        name, dtype = var.op.primitive.name, var.op.operands[-1].type.dtype
        operands = list(map(self.value, var.op.operands))
        if dtype == INT and name in _WINS:
            name, operands = "select", [code.apply(_WINS[name], *operands), *operands]
        if name == "select":
            return code.let(operands[1].partition(" ")[0], f"select {', '.join(operands)}")
        if name == "invert" and dtype == BOOL:
            return code.apply("xor", operands[0], "i1 1")
        if name not in _INSTRUCTIONS[dtype]:
            raise _Unusual
        if dtype == FLOAT:
            operands = [code.convert("bitcast", word, "double") for word in operands]
        return code.apply(_INSTRUCTIONS[dtype][name], *operands)


def _word_of(number: np.generic) -> Value:
    return integer(int(np.frombuffer(number.tobytes().ljust(8, b"\0"), np.int64)[0]))
