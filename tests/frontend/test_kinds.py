"""Each operation on each kind of value, and a new kind, which needs no change elsewhere."""

import collections
import decimal
import enum
from dataclasses import dataclass

import numpy as np
import pytest
from oracle import agrees, define, wave

import loopgrad as lg
from loopgrad import ops
from loopgrad.frontend import registry
from loopgrad.frontend.arrays.conversion import as_atom
from loopgrad.frontend.state import Behaviour, behaviour_of
from loopgrad.frontend.state.recipes import Converted
from loopgrad.frontend.values import Staged
from loopgrad.ir import FLOAT, Atom, Fault


class Level(enum.IntEnum):
    LOW, HIGH = 0, 1


class Batch(collections.namedtuple("Batch", "a b")):
    __slots__ = ()

    def __len__(self):
        return 5

    def __getitem__(self, index):
        return 11

    def __call__(self):
        return 3


class Label(str):
    def __iter__(self):
        return iter((1, 2))


@dataclass
class Point:
    a: float


NAMES = {"Level": Level, "Batch": Batch, "Point": Point, "LABEL": Label("xy")}
KINDS = [
    *("x", "x[0]", "np.array(2.0)", "n", "complex(x[0], 1)", "None", "'ab'", "f'{n}'", "LABEL"),
    *("Level.HIGH", "Level.LOW if x[0] > 0 else Level.HIGH", "[x[0], x[1]] if x[0] > 0 else None"),
    *("(x[0], n)", "Batch(1, n)", "[Batch(y, n) for y in x if y > 0][0]", "Point(x[0])"),
    *("tuple(y for y in x if y > 0)", "[y for y in x if y > 0]", "{0: x[0], 'a': x}", "range(n)"),
]
USES = [
    *("v[0]", "v[n - 1]", "v[:1]", "v()", "1 if v else 2", "len(v)", "1 in v", "[y for y in v]"),
    *("v.a", "hasattr(v, 'a')", "np.asarray(v, float)"),
]


@pytest.mark.parametrize("kind", KINDS)
def test_an_operation_is_pythons_or_is_refused(kind):
    refused = 0
    for use in USES:
        start = f"def f(x, n):\n v = {kind}\n if x[1] > 0:\n  v = {kind}\n"
        f, errors = define(f"{start} return {use}", **NAMES), (Exception,)
        try:
            agrees(f, np.array([1.0, -2.0, 3.0]), 2, backend="reference", raises=errors)
        except (lg.CompileError, AssertionError):
            with pytest.raises(lg.CompileError) as error:
                lg.jit(f, backend="reference")(np.array([1.0, -2.0, 3.0]), 2)
            assert not isinstance(error.value, Fault), use
            refused += 1
    assert refused < len(USES)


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
    version = registry.helper(lambda cx, x: Decimal(as_atom(cx, x, FLOAT)))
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
    "use", [lambda d: d[0], lambda d: d + d, lambda d: list(d), lambda d: d.sqrt()]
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
