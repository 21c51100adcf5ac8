"""The public transformations: modes, nesting, trees, awkward points and errors."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
import pytest
import scipy
from oracle import assert_same, define, slope_agrees, wave

import loopgrad as lg


def shrinking(x):
    """Writes to shrinking slices in a loop whose length depends on the data."""
    y, j = x.copy(), 0
    while j < len(y) - 1 and y[j] > -5.0:
        y[j + 1 :] += np.sin(y[j + 1 :] * y[j])
        j += 1
    return y


def total(x):
    return np.sum(shrinking(x) ** 2)


def test_third_order_through_a_while_that_writes():
    lg.check_grads(shrinking, (wave(4),), order=3)


def test_repeated_grad_of_a_loop(backend):
    def power(x):
        y = np.ones(2)
        while y[1] < 5:
            y[0] *= x
            y[1] += 1
        return y[0]

    derivative, expected = power, 2.0**4
    for exponent in (4, 3, 2):
        derivative, expected = lg.grad(derivative), expected * exponent / 2.0
        assert lg.jit(derivative, backend=backend)(2.0) == pytest.approx(expected)


def test_jacobians_and_hessians_agree(backend):
    x, steps = wave(4), 1e-6 * np.eye(4)
    columns = np.array([shrinking(x + h) - shrinking(x - h) for h in steps]).T / 2e-6
    for jacobian in (lg.jacfwd, lg.jacrev):
        assert_same(lg.jit(jacobian(shrinking), backend=backend)(x), columns, 1e-6)
    gradient = lg.grad(total)
    second = np.array([gradient(x + h) - gradient(x - h) for h in steps]) / 2e-6
    for hessian in (lg.hessian(total), lg.jacrev(lg.jacrev(total)), lg.jacrev(lg.jacfwd(total))):
        assert_same(lg.jit(hessian, backend=backend)(x), second, 1e-6)


def test_a_jacobian_is_one_program_of_any_size():
    lengths = {len(str(lg.jacfwd(shrinking).lower(np.zeros(n))).splitlines()) for n in (9, 500)}
    assert len(lengths) == 1


def test_jacobian_of_trees():
    def f(p, s):
        return {"scaled": p["w"] * s, "total": p["w"].sum() * p["b"]}, "aux"

    w = wave(2, 3)
    for jacobian in (lg.jacfwd, lg.jacrev):
        found, aux = jacobian(f, (0, 1), has_aux=True)({"w": w, "b": 2.0}, 3.0)
        assert aux == "aux"
        assert_same(found["scaled"], ({"w": 3 * np.eye(6).reshape(2, 3, 2, 3), "b": 0 * w}, w))
        assert_same(found["total"], ({"w": 2 + 0 * w, "b": w.sum()}, np.float64(0)))


def test_perturbations_are_not_confused():
    def by_reverse(x):
        return x * lg.grad(lambda y: x + y)(1.0) + lg.grad(lambda y: x * y * y)(x)

    def by_forward(x):
        return (
            x * lg.jvp(lambda y: x + y, (1.0,), (1.0,))[1]
            + lg.jvp(lambda y: x * y * y, (x,), (1.0,))[1]
        )

    for f in (by_reverse, by_forward):
        assert lg.grad(f)(3.0) == lg.jvp(f, (3.0,), (1.0,))[1] == 13.0


def test_gradient_steps_inside_a_compiled_loop():
    def descend(x, rate):
        for _ in range(3):
            x = x - rate * lg.grad(total)(x)
        return np.sum(x * x)

    assert_same(lg.jit(descend)(wave(4), 0.01), descend(wave(4), 0.01))
    slope_agrees(descend, wave(4), 0.01)


def test_pullbacks_and_linearisations_can_be_called_again(backend):
    x, f = wave(5), lg.jit(shrinking, backend=backend)
    jacobian, u, v = lg.jacfwd(f)(x), wave(2, 5)[1], np.cos(x)
    (value, pullback), (_, push) = lg.vjp(f, x), lg.linearize(f, x)
    assert_same(value, shrinking(x))
    x[:] = 0  # they hold what they need
    for w in (u, v, u):
        assert_same(pullback(w), (w @ jacobian,))
        assert_same(push(w), jacobian @ w)
    assert_same(lg.grad(lambda w: pullback(w)[0] @ v)(u), jacobian @ v)


def test_pullbacks_with_tapes_of_many_lengths():
    def halve(x):
        while x[0] > 1:
            x = x * 0.5 + 0 * np.sin(x)
        return x

    for trips in (3, 0, 1, 7, 9):
        pullback = lg.vjp(halve, np.full(2, 2.0**trips))[1]
        assert_same(pullback(np.ones(2)), (np.full(2, 0.5**trips),))


class Point(NamedTuple):
    x: float
    y: np.ndarray


@dataclasses.dataclass
class Model:
    origin: Point
    weights: list
    name: str = "model"

    def score(self):
        return self.origin.x * np.sum(self.origin.y) + self.weights[0] * self.weights[1]


def test_trees_in_and_out():
    def loss(model, extra):
        return model.score() * extra["gain"], Point(1, model.origin.y * 2)

    model = Model(Point(2.0, np.ones(3, np.float32)), [3.0, 4.0])
    (value, aux), (by_model, by_extra) = lg.value_and_grad(loss, (0, -1), has_aux=True)(
        model, {"gain": 0.5}
    )
    assert (value, by_extra) == (9.0, {"gain": 18.0})
    assert_same(aux, Point(1, np.full(3, 2, np.float32)))
    assert_same(by_model, Model(Point(1.5, np.ones(3, np.float32)), [2.0, 1.5]), strict=False)
    lg.check_grads(Model.score, (model,), order=2)


def test_gradient_by_a_long_list():
    x = wave(40).tolist()
    assert_same(
        lg.grad(lambda x: np.sum(np.sin(x)) + x[0])(x), (np.cos(x) + np.eye(40)[0]).tolist()
    )


def test_no_derivative_writes_to_the_callers_arrays():
    def f(x, scratch):
        scratch[:] = x
        x *= scratch
        return x.sum()

    x, scratch = wave(3), np.zeros(3)
    x.flags.writeable = False
    assert_same(lg.grad(f)(x, scratch), 2 * x)
    assert lg.jvp(f, (x, scratch), (x, scratch))[1] == pytest.approx(2 * x @ x)
    assert not scratch.any()


def test_stop_gradient():
    def f(x):
        return np.sum(x * lg.stop_gradient({"x": np.sin(x)})["x"])

    assert_same(lg.grad(f)(wave(3)), np.sin(wave(3)))
    assert_same(lg.hessian(f)(wave(3)), np.zeros((3, 3)))


@pytest.mark.parametrize(
    ("source", "x", "expected"),
    [
        ("np.where(x > 0, np.log(x), x)", [0, -1, 2], [1, 1, 0.5]),
        ("np.linalg.norm(x)", [0, 0], [0, 0]),
        ("np.hypot(x[0], x[1])", [0, 0], [0, 0]),
        ("x**0 + x**1 + x**2.5", [0], [1]),
        ("x[0] ** x[1]", [0, 2], [0, 0]),
        ("x ** np.arange(3)", [0, 0, 0], [0, 1, 0]),
        ("np.abs(x)", [0, -2], [0, -1]),
        ("np.maximum(x, 1)", [1, 0, 2], [0.5, 0, 1]),
        ("max(x[0], x[1])", [1, 1], [0.5, 0.5]),
        ("min(x)", [1, 1, 0, 3, 0, 0, 0], [0, 0, 0.25, 0, 0.25, 0.25, 0.25]),
        ("x.min()", [1, 1, 2, 1, 1], [0.25, 0.25, 0, 0.25, 0.25]),
        ("np.prod(x)", [2, 0, 3], [0, 6, 0]),
        ("x[[0, 0, 1]]", [1, 1], [2, 1]),
        ("np.logaddexp(x[0], x[1])", [3, 3], [0.5, 0.5]),
        ("float(x[0]) ** 2 + math.exp(x[1]) + x[2].item()", [3, 0, 1], [6, 1, 1]),
        ("np.where(x[0] > 0, np.full((9, 9), np.inf) @ np.tile(x, 9), x)", [-1], [9]),
        (
            "np.where(x[0] > 0, np.full((150, 150), np.nan) @ np.full((150, 150), x[0]), 1)",
            [-1],
            [0],
        ),
        ("np.linalg.det(np.diag(x))", [0, 2, 3], [6, 0, 0]),
    ],
)
def test_awkward_points(source, x, expected, backend):
    f, x = define(f"def f(x): return np.sum({source})", math=math), np.array(x, float)
    for derivative in (lg.grad(f), lg.jacfwd(f)):
        assert_same(lg.jit(derivative, backend=backend)(x), np.array(expected, float))


@pytest.mark.parametrize("outer", [lg.jacfwd, lg.jacrev])
def test_second_derivatives_where_a_cotangent_is_zero(outer):
    assert outer(lg.grad(lambda x: np.sin(x) ** 2))(0.0) == 2.0
    A, x = np.round(4 * wave(12, 9)), np.arange(9.0)
    assert_same(outer(lg.grad(lambda w: np.sum((A @ w - A @ x) ** 2)))(x), 2 * A.T @ A)
    assert outer(lg.grad(np.linalg.det))(np.zeros((2, 2)))[0, 1, 1, 0] == -1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: lg.grad(shrinking)(wave(3)), r"scalar result.*shape \(3,\).*return y"),
        (lambda: lg.grad(total)(np.arange(3)), "int64 values.*def total"),
        (lambda: lg.grad(total, 1)(wave(3)), "argnums=1.*def total"),
        (lambda: lg.grad(total, has_aux=True)(wave(3)), "must return a pair.*return np.sum"),
        (lambda: lg.grad(lambda x: np.argmax(x))(wave(3)), "integers.*argmax"),
        (lambda: lg.jvp(total, (wave(3),), ({},)), "tangent has the form"),
        (lambda: lg.jvp(total, wave(3), wave(3)), "as tuples"),
    ],
)
def test_errors_name_the_cause_and_the_line(call, cause):
    with pytest.raises(lg.CompileError, match=f"(?s){cause}") as raised:
        call()
    assert isinstance(raised.value, TypeError)
    assert "test_derivatives.py" in str(raised.value)


def test_a_tangent_of_the_wrong_shape():
    with pytest.raises(ValueError, match=r"tangent has shape \(2,\), not \(3,\)"):
        lg.jvp(total, (wave(3),), (wave(2),))


def test_an_unknown_function_is_no_silent_zero():
    with pytest.raises(lg.CompileError, match=r"(?s)lmbda.*test_derivatives.py"):
        lg.grad(lambda x: scipy.special.lmbda(1, x)[0][1])(2.0)


def test_a_write_that_another_argument_would_see_is_refused():
    def f(x, y):
        x *= 2
        return np.sum(y * y)

    x = np.ones(3)
    with pytest.raises(lg.CompileError, match="share memory"):
        lg.value_and_grad(f)(x, x)


def test_through_a_list_that_grows():
    def f(x):
        values = []
        for i in range(300):
            if np.sin(x[0] * i) > 0.3:
                values.append(np.tanh(x[1] * i / 100) * (values[-1] if values else x[0]))
                values[-1] += 1
        return np.mean(values)

    slope_agrees(f, wave(2))


def on_reference(f):
    return lg.jit(f, backend="reference")


class Layer:
    def __init__(self):
        self.weight = 2.0

    def __call__(self, x):
        return self.weight * x


def stopped_after_a_write(x, model):
    model.weight = x
    return lg.stop_gradient(model).weight


@pytest.mark.parametrize(
    ("f", "args", "cause"),
    [
        (lg.grad(lambda model: model(1.0)), [Layer().__call__], "holds a function"),
        (lg.grad(lambda x: sum(lg.stop_gradient(x * i for i in (1, 2)))), [1.0], "a generator"),
        (lg.grad(lambda x: lg.stop_gradient(lambda: x)()), [1.0], "a function"),
        (lg.grad(stopped_after_a_write), [1.0, Layer()], "a Layer"),
        (lg.grad(lambda x: (x, f"{x}"), has_aux=True), [1.0], "run-time values"),
        (lg.grad(lambda x: (x, lambda: x), has_aux=True), [1.0], "run-time values"),
        (lambda x: lg.jvp(np.sin, (x,), (1j,)), [1.0], "tangent is complex"),
        (lg.jacrev(lambda rows: rows.values), [lg.Ragged.from_list([[1.0]])], "by a Ragged"),
    ],
)
def test_numbers_that_a_derivative_cannot_reach_are_refused(f, args, cause):
    with pytest.raises(lg.CompileError, match=cause):
        on_reference(f)(*args)


def test_a_jacobians_form_does_not_depend_on_a_lists_length():
    by_list = on_reference(lg.jacrev(lambda xs: np.array([xs[0], 2 * xs[1]])))([1.0] * 17)
    assert_same(by_list[:2], [np.array([1.0, 0.0]), np.array([0.0, 2.0])])
    of_list = on_reference(lg.jacfwd(lambda a, b: [a * i + b for i in range(17)], (0, 1)))(1.0, 1.0)
    assert of_list == [(i, 1) for i in range(17)]


def test_the_copy_of_an_argument_has_its_layout():
    def f(a):
        a.ravel()[0] = 9.0  # which is a copy, in Fortran order
        return a[0, 0] + a.ravel("K")[1]

    assert on_reference(lg.value_and_grad(f))(wave(2, 3).T)[0] == f(wave(2, 3).T)


def test_a_function_may_log_its_argument():
    log = []
    assert on_reference(lg.grad(lambda x: log.append(x) or x * x))(3.0) == 6
    assert log == [3.0]


def test_options_are_checked_at_once():
    assert on_reference(lg.grad(np.multiply, np.int64(1)))(2.0, 3.0) == 2
    for transformation in (lg.jit, lg.grad, lg.hessian, lg.vmap, lg.checkpoint, lg.custom_vjp):
        with pytest.raises(TypeError, match="takes a function, not float"):
            transformation(1.0)
    with pytest.raises(TypeError, match="argnums must be"):
        lg.grad(np.sin, "x")
