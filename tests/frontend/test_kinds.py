"""A new kind of value needs a record and a Behaviour, and no change elsewhere."""

import decimal
from dataclasses import dataclass

import numpy as np
import pytest
from oracle import agrees, wave

import loopgrad as lg
from loopgrad import ops
from loopgrad.frontend import registry
from loopgrad.frontend.arrays.conversion import as_atom
from loopgrad.frontend.state import Behaviour, behaviour_of
from loopgrad.frontend.state.recipes import Converted
from loopgrad.frontend.values import Staged
from loopgrad.ir import FLOAT, Atom


@dataclass(frozen=True)
class Decimal(Staged):
    number: Atom
    python_class = decimal.Decimal


@behaviour_of(Decimal)
class Decimals(Behaviour):
    def truth(self):
        return ops.apply(self.cx.b, "not_equal", self.value.number, 0)

    def recipe(self, writer):
        return Converted(decimal.Decimal, writer.slot(self.value.number))

    def join(self, sides, merger):
        return Decimal(merger.atom([side and side.number for side in sides]))


@pytest.fixture(autouse=True)
def constructor(monkeypatch):
    version = registry.Intrinsic(lambda cx, x: Decimal(as_atom(cx, x, FLOAT)))
    monkeypatch.setitem(registry._functions, id(decimal.Decimal), (decimal.Decimal, version))


def test_it_crosses_loops_and_branches_and_is_returned(backend):
    def last_positive(x):
        found = decimal.Decimal(x[0] - x[0])
        for number in x:
            if number > 0:
                found = decimal.Decimal(number)
        return found, 1 if found else 2, isinstance(found, decimal.Decimal)

    for x in (wave(30), -np.ones(30)):
        agrees(last_positive, x, backend=backend)


@pytest.mark.parametrize(
    "use", [lambda d: d[0], lambda d: d + d, lambda d: list(d), lambda d: d.sqrt(), lambda d: d()]
)
def test_what_it_leaves_out_is_refused(use):
    with pytest.raises(lg.CompileError):
        lg.jit(lambda x: use(decimal.Decimal(x)))(1.0)


def test_a_name_that_a_join_lost_can_be_deleted():
    def f(x):
        scratch = x
        if x[0] > 0:
            scratch = (1, 2)
        del scratch
        return x

    agrees(f, wave(3))
