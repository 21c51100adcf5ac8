"""Instances of the user's classes, made inside compiled code or given to it."""

import abc
import copy
import enum
import functools
from dataclasses import InitVar, dataclass, field
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from oracle import agrees, assert_same, slope_agrees, wave

import loopgrad as lg


class Filter(abc.ABC):
    gain = 0.5

    def __init__(self, size):
        self.state, self.__steps, self.total = np.zeros(size), 0, 0

    @abc.abstractmethod
    def update(self, x): ...

    @property
    def steps(self):
        return self.__steps

    @steps.setter
    def steps(self, count):
        self.__steps = count

    @functools.cached_property
    def weights(self):
        return np.arange(len(self.state)) + 1.0

    @staticmethod
    def squash(x):
        return np.tanh(x)

    @classmethod
    def like(cls, x):
        return cls(len(x), leak=0.8)

    def __call__(self, x):
        self.steps += 1
        self.update(x)
        self.total = self.total + self.state
        if x[0] > 0:
            self.last_positive = x[0]
        return self.state @ self.weights


class Leaky(Filter):
    def __init__(self, size, *, leak=0.9):
        super().__init__(size)
        self.leak = leak

    def update(self, x):
        self.state *= self.leak
        self.state += self.gain * self.squash(x)


def filtered(xs):
    model = Leaky.like(xs[0])
    outputs = [model(x) for x in xs]
    return sum(outputs) + model.steps + model.total.sum() + getattr(model, "last_positive", 7.0)


def test_an_object_made_inside(backend):
    agrees(filtered, wave(20, 3), backend=backend)
    agrees(filtered, -abs(wave(20, 3)), backend=backend)


def test_the_gradient_through_an_object():
    slope_agrees(filtered, wave(20, 3))


def test_an_object_from_outside_is_changed_and_compiles_once():
    def run(model, xs):
        for x in xs:
            model(x)
        return model

    ours, theirs, compiled = Leaky(3), Leaky(3), lg.jit(run)
    for _ in range(5):
        assert compiled(ours, wave(20, 3)) is ours
        run(theirs, wave(20, 3))
        assert_same(
            dict(sorted(vars(ours).items())), dict(sorted(vars(theirs).items())), strict=False
        )
    assert compiled.compilations == 2  # `total` has become an array


def test_an_int_attribute_that_changes_is_a_constant_only_at_first():
    clock = SimpleNamespace(tick=0)
    f = lg.jit(lambda: clock.tick * 2)
    for clock.tick in range(6):
        assert f() == clock.tick * 2
    assert f.compilations == 2


def test_an_object_is_returned():
    def make(x):
        model = Leaky(len(x))
        model(x)
        return model

    made = lg.jit(make)(wave(3))
    assert type(made) is Leaky
    assert_same(vars(made), vars(make(wave(3))), strict=False)


def test_a_derivative_keeps_what_the_function_records():
    log = SimpleNamespace(calls=0, losses=[])

    def loss(x):
        log.calls += 1
        log.losses.append(x @ x)
        return log.losses[-1]

    def descend(x):
        for _ in range(20):
            x = x - 0.1 * lg.grad(loss)(x)

    lg.jit(descend)(np.ones(2))
    lg.hessian(loss)(np.ones(2))
    assert log.calls == 21
    np.testing.assert_allclose(log.losses, [*(2 * 0.64 ** np.arange(20)), 2])


CALLS = 0


def test_a_global_is_written():
    def count(n):
        global CALLS
        for _ in range(n):
            CALLS += 1
        return peek()

    def peek():
        return CALLS

    f = lg.jit(count)
    assert [f(3), f(4), CALLS, f.compilations] == [3, 7, 7, 1]


class Vector:
    __slots__ = ("x", "y")

    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return (
            Vector(self.x + other.x, self.y + other.y)
            if isinstance(other, Vector)
            else NotImplemented
        )

    def __rmul__(self, k):
        return Vector(k * self.x, k * self.y)

    def __neg__(self):
        return -1 * self

    def __abs__(self):
        return np.hypot(self.x, self.y)

    def __lt__(self, other):
        return abs(self) < abs(other)

    def __len__(self):
        return 2

    def __getitem__(self, i):
        return (self.x, self.y)[i]

    def __iter__(self):
        yield self.x
        yield self.y


def test_special_methods():
    def f(t):
        v = Vector(t, 1.0)
        while v < Vector(30, 40):
            v += 0.5 * v
        x, y = -v
        return x, y, v[1], len(v), bool(v), Vector(1, 1) > v, v != v

    agrees(f, 2.0, strict=False)
    agrees(lambda t: Vector(t, t) + 1, 2.0, raises=TypeError)
    agrees(lambda t: setattr(Vector(t, t), "z", 1), 2.0, raises=AttributeError)
    agrees(lambda t: Filter(2), 2.0, raises=TypeError)


class Mode(enum.Enum):
    FAST = 1
    SAFE = 2


class Point(NamedTuple):
    x: float
    y: float = 2.0

    def norm(self):
        return abs(self.x) + abs(self.y)


@dataclass
class Base:
    rate: float
    scale: InitVar[float] = 2.0
    history: list = field(default_factory=list)
    doubled: float = field(init=False)

    def __post_init__(self, scale):
        self.doubled = self.rate * scale


@dataclass(frozen=True)
class Frozen:
    a: float
    mode: Mode = Mode.SAFE

    def __post_init__(self):
        object.__setattr__(self, "a", self.a + 1)


def test_records():
    def f(t):
        base, space = Base(t, scale=3.0), SimpleNamespace(t=t)
        twin = copy.deepcopy(base)
        twin.history.append(t)
        space.u = Point(t).norm()
        mode = Mode.FAST if t > 0 else Mode.SAFE
        match mode:
            case Mode.SAFE | None:
                word = "safe"
            case other:
                word = other.name.lower()
        return base, twin, vars_of(space), Frozen(t), Frozen(t) == Frozen(1.0), word, mode

    def vars_of(space):
        return space.t, space.u, hasattr(space, "v")

    for t in (1.0, -1.0):
        agrees(f, t)
    agrees(lambda t: setattr(Frozen(t), "a", 1), 2.0, raises=AttributeError)


def test_decorated_functions_and_methods():
    def doubled(f):
        @functools.wraps(f)
        def wrapper(*args, **kwargs):
            return 2 * f(*args, **kwargs)

        return wrapper

    @functools.cache
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    class Model:
        k = 3

        @lg.jit
        @doubled
        def energy(self, x):
            return self.k * x * fibonacci(60)

    assert Model().energy(1.0) == 6 * fibonacci(60)
    assert lg.grad(Model().energy)(1.0) == 6 * fibonacci(60)


def test_a_write_to_a_variable_that_may_be_none_is_not_lost_in_a_lane():
    def f(xs):
        seen = 1.0 if xs[0] > 0 else None

        def lane(x):
            nonlocal seen
            seen = x
            return x

        return lg.vmap(lane)(xs), seen

    with pytest.raises(lg.CompileError, match="all lanes share"):
        lg.jit(f)(wave(3))


def test_an_in_place_operator_calls_the_setter():
    class Body:
        @property
        def metres(self):
            return self.feet * 0.3048

        @metres.setter
        def metres(self, value):
            self.feet = value / 0.3048

    def f(x):
        body = Body()
        body.feet = x
        body.metres += 1
        return body.feet

    agrees(f, wave(3))
