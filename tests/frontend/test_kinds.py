"""Each operation on each kind of value, and a new kind, which needs no change elsewhere."""

import collections
import enum
from dataclasses import dataclass

import numpy as np
import pytest
from oracle import agrees, define, wave

import loopgrad as lg
from loopgrad import ops
from loopgrad.frontend.arrays.conversion import as_atom
from loopgrad.frontend.inputs import reads
from loopgrad.frontend.registry import intrinsic, intrinsic_property
from loopgrad.frontend.state import Behaviour, behaviour_of
from loopgrad.frontend.state.recipes import Converted
from loopgrad.frontend.values import External, Staged, scalar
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
    *("v.a", "hasattr(v, 'a')", "np.asarray(v, float)", "np.isscalar(v)", "float(v)"),
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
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


# A whole kind. In loopgrad itself it would be one file in frontend/kinds/.


class Metres:
    """The real class."""

    def __init__(self, number):
        self.number = float(number)

    def __add__(self, other):
        return Metres(self.number + other.number)

    def __bool__(self):
        return self.number != 0

    def __float__(self):
        return self.number

    def __eq__(self, other):
        return self.number == other.number


@dataclass(frozen=True)
class StagedMetres(Staged):
    number: Atom
    python_class = Metres


@behaviour_of(StagedMetres)
class MetresBehaviour(Behaviour):
    def truth(self):
        return ops.apply(self.cx.b, "not_equal", self.value.number, 0)

    def recipe(self, writer):
        return Converted(Metres, writer.slot(self.value.number))

    def join(self, sides, merger):
        return StagedMetres(merger.atom([side and side.number for side in sides]))


@intrinsic(Metres)
def new(cx, number):
    return StagedMetres(as_atom(cx, number, FLOAT))


@intrinsic_property((Metres, "number"))
def number(cx, metres):
    if isinstance(metres, External):  # a real one, from outside the call
        return cx.inputs.read(metres, reads.attribute, "number")
    return scalar(metres.number, is_python=True)


@intrinsic((Metres, "__add__"))
def add(cx, metres, other):
    ours, theirs = (as_atom(cx, number(cx, x)) for x in (metres, other))
    return StagedMetres(ops.apply(cx.b, "add", ours, theirs))


def test_a_new_kind_crosses_loops_and_branches_and_is_returned(backend):
    step = Metres(0.5)

    def walked(x):
        total = Metres(0.0)
        for length in x:
            if length > 0:
                total += Metres(length) + step
        return total, total, total.number, 1 if total else 2, isinstance(total, Metres)

    for x in (np.arange(30.0), -np.ones(30)):
        agrees(walked, x, backend=backend)
    first, second, *_ = lg.jit(walked, backend=backend)(x)
    assert first is second


@pytest.mark.parametrize("use", ["m[0]", "m * m", "list(m)", "float(m)", "m is Metres(x)"])
def test_what_a_new_kind_leaves_out_is_refused(use):
    with pytest.raises(lg.CompileError) as error:
        lg.jit(define(f"def f(x):\n m = Metres(x)\n return {use}", Metres=Metres))(1.0)
    assert not isinstance(error.value, Fault)


def test_a_name_that_a_join_lost_can_be_deleted():
    def f(x):
        scratch = x
        if x[0] > 0:
            scratch = (1, 2)
        del scratch
        return x

    agrees(f, wave(3))
