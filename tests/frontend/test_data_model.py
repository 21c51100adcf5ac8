"""Corners of Python's data model, where a near miss would be a silent wrong answer."""

import collections
import copy
import dataclasses
import enum
import functools
import io
import itertools
import logging
import math
import operator
import sys
from collections import abc
from dataclasses import dataclass, field

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from oracle import agrees, define

import loopgrad as lg

Pair = collections.namedtuple("Pair", "a b")


class Box:
    def __init__(self, v=1.0):
        self.v = v

    def __repr__(self):
        return f"Box({self.v})"

    def __add__(self, other):
        return "add"

    def __iadd__(self, other):
        return NotImplemented

    def __lt__(self, other):
        return "lt"


class Model(Box):
    def __init__(self, v=1.0):
        self.size = 1
        if v > 0:
            v = v + 1
        super().__init__(v)

    def __call__(self, __scale=2):
        return self.v * __scale

    def __radd__(self, other):
        return "radd"

    def __gt__(self, other):
        return "gt"


class Two:
    def __index__(self):
        return 2

    def __float__(self):
        return 2.5

    def __round__(self):
        return 7

    def __divmod__(self, other):
        return 3

    def __iter__(self):
        return iter([1, 2])

    def __reversed__(self):
        return iter([9])

    def __eq__(self, other):
        return True


class Lazy:
    count = 0

    @property
    def ticket(self):
        self.count += 1
        return self.count

    @property
    def broken(self):
        return self.absent

    def __getattr__(self, name):
        if name != "broken":
            raise AttributeError(name)
        return 4


class Intercepting:
    def __getattribute__(self, name):
        return 5


class Checked(Pair):
    def __init__(self, a, b):
        assert a > 0

    def __bool__(self):
        return False


class Shuffled(Pair):
    def __iter__(self):
        return iter([5, 6])


@dataclass(order=True)
class Doubling:
    v: float
    w: float = field(init=False, default=1.0)

    def __setattr__(self, name, value):
        object.__setattr__(self, name, 2 * value)


class Coded(Exception):
    def __init__(self, code):
        self.code = code


class State(enum.IntEnum):
    OFF, ON = 0, 1

    def times(self, x):
        return self.value * x


@functools.cache
def table(step):
    return np.arange(3.0) * step


@functools.cache
def noisy(n):
    print(n)


SWAP, NAMES = operator.itemgetter(1, 0), np.array(["a", "b", "a"])


def positive(x):
    """A tuple of run-time length."""
    return tuple(v for v in x if v > 0)


def function_of(body):
    """In `body`, a `|` between spaces starts a line."""
    lines = "".join(f"    {line}\n" for line in body.split(" | "))
    given = {"box": Box(np.zeros(2)), "model": Model(), "text": io.StringIO("a\n")}
    given["logger"] = logging.getLogger(__name__)
    modules = {m.__name__: m for m in (copy, dataclasses, functools, itertools, math, scipy, sys)}
    return define(f"def f(x):\n{lines}", **globals() | modules | given | {"abc": abc})


AGREEING = [
    "positive(x).append(1.0)",
    "positive(x)[0] = 1.0",
    "t = positive(x); u = t; u += t[::-1] | return t, u, copy.copy(t), copy.deepcopy(t)",
    "t = positive(x); return hasattr(t, 'append'), type(t) is tuple, f'{t}', np.stack(t)",
    "d = {1: 2, 3: 4}; k = d.keys(); return list(reversed(d.items())), list(k), list(k), len(k)",
    "next({1: 2}.keys())",
    "return sorted([[x[0], x[1]], [x[1], x[2]], [x[1], x[1]]])",
    "return sorted([(1, (x[0], x[1])), (1, (x[1], x[2]))])",
    "a, b = [1.0] * 4, [2.0] * 4; a += x; b *= x; return a, b, [1] == None",
    "s = t = {1, 2}; s.add(3); s|={4}; s -= {1}; return sorted(t), t == {2, 3, 4}",
    "return isinstance({1}, set), isinstance(collections.Counter(), dict), callable(Model())",
    "return isinstance(zip(x), abc.Iterator), isinstance(None, int|None), type(Box()) == Box",
    "d = collections.deque([1]); copy.copy(d).append(2); d.extend(d); return list(d)",
    "c = copy.deepcopy([x if x[0] > 0 else None]); c[0][0] = 9; return c",
    "t = Two(); return float(t), round(t), x[t], [1, 2, 3][t], math.sqrt(t), divmod(t, 1)",
    "return list(reversed(Two())), Doubling(1.0) == Two()",
    "len(Box())",
    "b = Box(); b += 1; return b, Box() + Model(), Box() < Model(), Model(x[0])()",
    "z = Lazy(); return hasattr(z, 'q'), getattr(z, 'q', 3), getattr(z, 'ticket', 0), z.broken",
    "d = Doubling(x[0]); return d, dataclasses.replace(d, v=1.0), d < Doubling(x[1])",
    "return bool(Checked(1, 2)), Pair(1, x[0])._replace(a=x[1])",
    "Checked(x[1], 2)",
    "s = State.OFF if x[0] < 0 else State.ON; return s.name, x[s], s is State.ON, s.times(x)",
    "r = np.random.default_rng(0); return {r.random(): r.random() for _ in range(2)}",
    "try: x[9] | except Exception as e: return isinstance(e, IndexError), type(e).__name__",
    "try: x[9] | except IndexError as e: pass | return e",
    "try: |  try: lg.callback(math.sqrt, 0.0, x[1]) |  finally: x[0] = 0 | except ValueError: pass",
    "for v in x: |  z = v |  try: |   if v < 0: break |  finally: |   if v > -5: x[3] += 1"
    " |  z = x[0] | return z",
    "x[0] = None; return np.float32(0.1) in [0.1] * 30, sys.float_info.epsilon",
    "a = []; found = 2 in (a.append(v) or v for v in range(5)); return a",
    "a = [1]; a.extend(v + len(a) for v in (1, 0)); return a",
    "return list(itertools.accumulate([None, 1], lambda a, b: (a, b)))",
    "itertools.combinations(x, -1)",
    "return logger.isEnabledFor(50), text.write('a')",
    "m = None | for v in x: |  if v < 0: m = f'{v}' | return m",
    "def make(): |  n: float |  def put(v): nonlocal n; n = v |  return put, lambda: n"
    " | put, get = make() | if x[0] > 0: put(1.0) | return get()",
    "d = {1: 2, 3: 4} | for k in list(d): del d[k] | return d",
    "d = {v: v for v in positive(x)} | for k, v in d.items(): d[k] = v / 2 | return d",
    "t = positive(x); return t == (3.0, 2.0, 5.0), t != positive(-x), list(t) == [], t == list(t)",
    "try: np.random.default_rng(0).normal(0, x[1]) | except ValueError: return 1",
    "return np.sum(x, keepdims=np._NoValue), np.max(x, initial=np._NoValue)",
    "a = [] | if x[0] > 5: a[int(x[0])] -= 1",
    "s = {8, 0, 16, 24, 1, 33}; "
    "return list(s), [v for v in {8, 0, 16, 24, 1, 33}], list(s & {8, 0})",
    "s = {9, 1}; s.remove(9); s.add(3); t = s|{17}; t -= {3}; return list(s), list(t)",
    "return list(set(dict.fromkeys([8, 16, 0, 3, 32, 5]))), list({1.0, 2} & {1, 2, 3})",
    "return table(x[0]) + table(step=2.0)",
    "table(x)",
    "y = x + 1; a = [None] * 20 | for i in range(3, 20): a[i] = y | return a",
    "n = int(x[0]) * 2**61 + (2**61 - 1); big = float(x[0]) * 2**70"
    " | return n / 2**10, n < 2**63, n == float(n), big < 3 * 2**70 + 1, -(2**64) < n",
    "n = np.nan; return n in [n], n in list(x), [n, x[0]] == [n, x[0]], [1, n].index(n)",
    "f'{x[0]:d}'",
    "try: f'{x:.2f}' | except TypeError: return 1",
    "r = range(1, int(x[3]), 3); return r.stop, repr(r), str(range(int(x[1])))",
    "a = []; z = list(zip(map(lambda v: a.append(v) or v, x), x[1:])); return a, z",
    "try: list(next(iter(())) for v in x) | except StopIteration: return 1",
    "try: |  for v in (v for v in x): next(iter(())) | except StopIteration: return 1",
    "a = [np.broadcast_to(x * i, (4,)) for i in range(20)]; a[int(x[0])][0] = 1",
    "o = operator; return min(enumerate(x), key=o.itemgetter(1)), SWAP(x),"
    " o.attrgetter('v.real', 'size')(Model()), o.methodcaller('sum', axis=0)(x)",
    "return list(itertools.chain.from_iterable([x, (1, 2)])), dict.fromkeys('ab', x[0])",
    "d = dict.fromkeys(positive(x), 1); return d == {3: 1, 5: 1, 2: 1}, {1: x[0]} != {1: 3}",
    "return issubclass(Model, Box), issubclass(Box, (int, Model)), State(int(x[0] > 0)), State(0)",
    "State(int(x[3]))",
    "a = []; min((a.append(v) or v for v in x), key=lambda v: a.append(-v) or v); return a",
    "a = []; return list(itertools.islice((a.append(v) or v for v in x), 3, 1)), a",
    "s = set(); s.update(v for v in x if v + 1 not in s); return len(s)",
    "return list({x[0], x[1]})",
    "d = {'a': 1} | for k in NAMES: d[k] = 1 | return d",
    "d = {'a': 1, 'b': 2} | for k in NAMES: d[k] += 1 | return d, NAMES[0] in d",
    "d = {} | for v in x: d[int(v) % 2] = d.get(int(v) % 2, 0) + x * v | return d",
    "try: raise Coded(3) | except Coded as e: return e.code",
    "return Intercepting().v",
]

REFUSED = {
    "d = {1: 2, 2: 3} | for k in d: d[k + 2] = d.pop(k)": "keys change",
    "a = [Box(v) for v in range(20)]; return copy.deepcopy([a[3], a[3]])": "may be one",
    "t = table(x[0]); t[0] = 5": "may be read-only",
    "noisy(x[0])": "has an effect",
    "v = x[0] * np.nan; return v in [v]": "compared with a NaN",
    "v = x[0] * np.nan; return v in [v] * 20": "compared with a NaN",
    "return lg.grad(lambda t: t[0])(positive(x))": "crosses a transformation",
    "return sorted([3.0, x[0] * np.nan, 1.0])": "is NaN",
    "return sorted(x, key=lambda v: v * 1j)": "complex numbers",
    "return copy.deepcopy(model)": "Copying this Model",
    "return copy.copy(iter(x))": "Copying this",
    "return type(zip(x))": "one kind of iterator",
    "box.v[0] = 2.0; print(box)": "Python cannot see",
    "return (x * 2).flat": "flatiter cannot leave",
    "return Shuffled(1, 2)": "`__iter__` of its own",
    "p = functools.partial; return (p(max, 0) if x[0] < 0 else p(max, 0.0))(-1)": "are equal but",
    "d = {v: v for v in positive(x)} | for k in d: d[k + 0.5] = k": "changes its length",
    "a, b = itertools.count()": "never ends",
    "p = np.poly1d(x); x[0] = 9; return p(1.0)": "may also change another",
    "scipy.sparse.bsr_array(x.reshape(2, 2)).data[0] = 9": "belongs to an object",
    "r = scipy.linalg.schur(x.reshape(2, 2))[0]; r.ravel()[0] = 9; return r": "may also change",
}
X = np.array([3.0, -1.0, 2.0, 5.0])
pytestmark = pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")


@pytest.mark.parametrize("body", AGREEING)
def test_it_does_what_python_does(body):
    agrees(
        function_of(body),
        X,
        backend="reference",
        raises=(
            AssertionError,
            AttributeError,
            RuntimeError,
            TypeError,
            UnboundLocalError,
            ValueError,
        ),
    )


@pytest.mark.parametrize("body", REFUSED)
def test_it_is_refused(body):
    with pytest.raises(lg.CompileError, match=REFUSED[body]):
        lg.jit(function_of(body), backend="reference")(X.copy())


def test_a_position_that_an_argument_decides_may_be_out_of_range():
    for k in (1, 2, -3):
        agrees(lambda x, k: [x[:1], x[1:]][k], X, k, backend="reference", raises=IndexError)


def test_text_is_made_before_its_object_changes():
    def f(box):
        text = f"{box}"
        box.v = 2.0
        return text

    assert lg.jit(f, backend="reference")(Box()) == "Box(1.0)"


def test_a_member_that_a_class_gains_is_seen(backend):
    class Base:
        k = 1

    class Derived(Base):
        pass

    f = lg.jit(lambda o: (o.k, getattr(o, "z", 0), bool(o)), backend=backend)
    seen = [f(Derived())]
    for kind, name, value in [
        (Derived, "k", 2),
        (Base, "z", 3),
        (Base, "__bool__", lambda _: False),
    ]:
        setattr(kind, name, value)
        seen.append(f(Derived()))
    assert seen == [(1, 0, True), (2, 0, True), (2, 3, True), (2, 3, False)]


def test_a_property_that_comes_to_hide_an_attribute_is_seen():
    class Plain:
        pass

    f, plain = lg.jit(lambda o: o.k, backend="reference"), Plain()
    plain.k = 3
    assert f(plain) == 3
    Plain.k = property(lambda _: 9)
    assert f(plain) == 9


def test_an_object_that_is_a_key_is_read_again():
    f, box = lg.jit(lambda d: [key.v for key in d], backend="reference"), Box()
    assert f({box: 0}) == [1.0]
    box.v = 4.0
    assert f({box: 0}) == [4.0]


def test_equal_arguments_that_differ_are_told_apart():
    f = lg.jit(lambda x: f"{x}", backend="reference")
    given = [range(0, 5, 2), range(0, 6, 2), frozenset([1]), frozenset([1.0])]
    given += [{(1,): 0}, {(1.0,): 0}, {0.0: 0}, {-0.0: 0}]
    assert list(map(f, given)) == list(map(str, given))


def test_a_field_that_was_never_set_stays_so():
    @dataclass
    class Partly:
        v: float
        w: float = field(init=False)

    lg.jit(lambda p: setattr(p, "v", 2.0), backend="reference")(partly := Partly(1.0))
    assert vars(partly) == {"v": 2.0}


def test_a_row_of_a_long_list_is_not_changed_behind_its_back():
    def f(rows, row):
        row[0] = 9
        return rows[0][0]

    rows, f = [[i, 1] for i in range(30)], lg.jit(f, backend="reference")
    assert f(rows, [0, 1]) == 0
    with pytest.raises(lg.CompileError, match="both in a long list and outside"):
        f(rows, rows[0])


@pytest.mark.parametrize(
    "body",
    ["a = [0]; grow(a); return a", "return np.asarray(x) is x", "return {x[0]: 1}", "'%s' % x"],
)
def test_a_function_without_source_is_refused_where_stand_ins_would_mislead(body):
    names = {"np": np, "grow": lambda items: items.append(1)}
    exec(f"def f(x): {body}", names)
    with pytest.raises(lg.CompileError, match="source"):
        lg.jit(names["f"], backend="reference")(X)


def test_a_long_int_is_not_rounded_in_silence():
    with pytest.raises(OverflowError, match="no exact"):
        lg.jit(lambda n: sorted([n, float(n)]), backend="reference")(3 * 2**60 + 1)


def test_a_list_that_a_long_list_holds_twice_comes_back_as_one():
    def f(x):
        row = [0.0, x[0]]
        rows = [row if i % 2 else [x[1], 1.0] for i in range(int(x[0]) * 9)]
        return row, rows

    row, rows = lg.jit(f, backend="reference")(X)
    assert row is rows[1] is rows[3]
    assert rows[0] == rows[2]
    assert rows[0] is not rows[2]


def test_a_bound_method_comes_back_as_one():
    box = Box()
    found = lg.jit(lambda box, given: (box.__add__, given), backend="reference")(box, box.__lt__)
    assert found == (box.__add__, box.__lt__)


def test_an_object_is_not_changed_behind_its_dict():
    def f(box, fields):
        box.v = 2.0
        return fields["v"]

    box, f = Box(), lg.jit(f, backend="reference")
    assert f(Box(), vars(box)) == 1.0
    with pytest.raises(lg.CompileError, match="its own `__dict__`"):
        f(box, vars(box))


def test_equal_strings_keep_their_own_attributes():
    class Label(str):
        pass

    first, second, f = Label("a"), Label("a"), lg.jit(lambda s: s.size, backend="reference")
    first.size, second.size = 1, 2
    assert (f(first), f(second)) == (1, 2)


def test_an_item_of_a_long_list_is_known_outside_it():
    def others(boxes, one, copies):
        return [box.v for box in boxes if box is not one], boxes.index(copies[2]), Box() in boxes

    boxes, f = [Box(float(i)) for i in range(20)], lg.jit(others, backend="reference")
    for one in (boxes[0], boxes[19], Box()):
        assert f(boxes, one, boxes[1:]) == others(boxes, one, boxes[1:])

    rows, f = [X, X + 1] * 10, lg.jit(lambda a, x: (a[0] is a[2], a[0] is x), backend="reference")
    assert f(rows, X + 2) == (True, False)
    with pytest.raises(lg.CompileError, match="both in a long list and outside"):
        f(rows, X)
