"""Derivatives and maps by objects, and by trees that hold integers beside their floats."""

import copy
import functools
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
from oracle import assert_same, wave

import loopgrad as lg


class Dense:
    __slots__ = ("__unset", "b", "w")

    def __init__(self, w, b):
        self.w, self.b = w, b

    def __call__(self, x):
        return np.tanh(self.w @ x + self.b)


class Mode:
    pass


TRAINING = Mode()


class Net:
    def __init__(self, tied=False):
        first = Dense(wave(3, 3), 0.5)
        self.layers = [first, first if tied else Dense(wave(3, 3).T.copy(), -0.25)]
        self.settings = SimpleNamespace(repeats=2, is_scaled=True, name="net", mask=None)
        self.order, self.mode, self.rng = np.array([2, 0, 1]), TRAINING, np.random.default_rng(0)
        self.scale = np.float64(1.5)
        self.forward = self._forward

    @functools.cached_property
    def gain(self):
        return self.scale**2

    def _forward(self, x):
        self.last_input = x
        for _ in range(self.settings.repeats):
            for layer in self.layers:
                x = layer(x)[self.order]
        return x * self.gain if self.settings.is_scaled and self.mode is TRAINING else x


def loss(net, x):
    return np.sum(net.forward(x) ** 2)


def difference(net, x, move, h=1e-6):
    def moved(step):
        other = copy.deepcopy(net, {id(TRAINING): TRAINING})
        vars(other).pop("gain", None)
        move(other, step)
        return loss(other, x)

    return (moved(h) - moved(-h)) / (2 * h)


def move_weight(net, step):
    net.layers[0].w[1, 2] += step


def move_scale(net, step):
    net.scale += step


@pytest.mark.parametrize("tied", [False, True])
def test_gradient_by_an_object(tied, backend):
    net, x = Net(tied), wave(3)
    want = loss(net, x)  # which fills the cached property
    compiled = lg.jit(lg.value_and_grad(loss), backend=backend)
    for _ in range(4):  # The last is through the native entry.
        value, g = compiled(net, x)
    assert np.isclose(value, want)
    assert type(g) is Net
    assert (g.layers[0] is g.layers[1]) == tied
    assert np.isclose(g.layers[0].w[1, 2], difference(net, x, move_weight))
    assert np.isclose(g.scale, difference(net, x, move_scale))
    assert g.order is None
    assert vars(g.settings) == {"repeats": None, "is_scaled": None, "name": "net", "mask": None}
    net.settings.repeats, net.extra = 1, 2.0
    g = compiled(net, x)[1]
    assert np.isclose(g.scale, difference(net, x, move_scale))
    assert g.extra == 0


def test_a_training_loop_in_compiled_code():
    def train(layer, x, gradient):
        for _ in range(20):
            g = gradient(layer, x)
            layer.w -= 0.1 * g.w
            layer.b = layer.b - 0.1 * g.b

    gradient = lg.grad(lambda layer, x: np.sum(layer(x) ** 2))
    ours, theirs = Dense(wave(2, 3), 0.5), Dense(wave(2, 3), 0.5)
    lg.jit(train)(ours, wave(3), gradient)
    train(theirs, wave(3), gradient)
    assert_same((ours.w, ours.b), (theirs.w, theirs.b), strict=False)


@dataclass
class Power:
    base: np.ndarray
    exponent: int


def powered(p):
    return p.base**p.exponent


@pytest.mark.parametrize("make", [Power, lambda *x: SimpleNamespace(base=x[0], exponent=x[1])])
def test_every_mode_with_an_integer_beside_the_floats(make):
    x, t = wave(3), wave(3)[::-1].copy()
    p, slope = make(x, 3), 3 * x**2
    for blank in (None, 3, 0.0):
        assert_same(lg.jvp(powered, (p,), (make(t, blank),))[1], slope * t)
    with pytest.raises(TypeError, match="an integer has no tangent"):
        lg.jvp(powered, (p,), (make(t, 1.0),))
    assert_same(lg.linearize(powered, p)[1](make(t, None)), slope * t)
    assert_same(vars(lg.vjp(powered, p)[1](t)[0]), {"base": slope * t, "exponent": None})
    for jacobian in (lg.jacfwd, lg.jacrev):
        assert_same(vars(jacobian(powered)(p)), {"base": np.diag(slope), "exponent": None})
    assert_same(lg.hessian(lambda p: powered(p).sum())(p).base.base, np.diag(6 * x))
    assert_same(lg.vmap(powered)(make(wave(2, 3), 3)), wave(2, 3) ** 3)
    lg.check_grads(powered, (p,), order=1)


def test_integers_alone_are_a_slip_only_where_they_could_be_left_out():
    assert lg.vjp(lambda x, n: x**n, 2.0, 3)[1](1.0) == (12.0, None)
    with pytest.raises(lg.CompileError, match="int64 values"):
        lg.grad(lambda x, n: x**n, (0, 1))(2.0, 3)


def test_one_object_as_two_arguments_has_two_gradients():
    p = SimpleNamespace(x=3.0)
    assert [g.x for g in lg.grad(lambda p, q: p.x * q.x**2, (0, 1))(p, p)] == [9.0, 18.0]


def test_lanes_share_or_divide_an_object():
    def f(layer, x):
        return layer(x).sum()

    W, b, X = wave(4, 2, 3), wave(4, 2), wave(4, 3)
    one = Dense(W[0], b[0])
    each = lg.vmap(lg.grad(f), (None, 0))(one, X)
    assert_same(each.w[3], lg.grad(f)(one, X[3]).w)
    assert_same(lg.vmap(f)(one, X), np.array([f(one, x) for x in X]))
    want = np.array([f(Dense(W[i], b[i]), X[i]) for i in range(4)])
    assert_same(lg.vmap(f, (0, 0))(Dense(W, b), X), want)
    want = np.array([f(Dense(w, b[0]), X[0]) for w in W])
    assert_same(lg.vmap(f, (Dense(0, None), None))(Dense(W, b[0]), X[0]), want)


def test_what_a_gradient_would_miss_is_refused():
    model = SimpleNamespace(w=2.0)
    model.apply = lambda x: model.w * x
    with pytest.raises(lg.CompileError, match="keeps the original SimpleNamespace"):
        lg.grad(lambda m: m.apply(1.0))(model)
    with pytest.raises(lg.CompileError, match="holds a csr_array"):
        lg.grad(lambda m: m.w)(SimpleNamespace(w=2.0, A=scipy.sparse.csr_array(np.eye(2))))


def test_a_link_back_to_the_owner():
    model = SimpleNamespace(gain=3.0, part=SimpleNamespace(w=2.0, seed=2**70))
    model.part.owner = model
    g = lg.grad(lambda m: m.part.w * m.part.owner.gain)(model)
    assert (g.gain, vars(g.part)) == (2.0, {"w": 3.0, "seed": None, "owner": None})
