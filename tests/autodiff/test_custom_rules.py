"""`custom_jvp`, `custom_vjp` and checkpoints."""

from functools import partial

import numpy as np
import pytest
from oracle import assert_same, wave

import loopgrad as lg
from loopgrad import ops


def newton_root(a):
    x = a.copy()
    while np.max(np.abs(x * x - a)) > 1e-14:
        x = 0.5 * (x + a / x)
    return x


by_jvp, by_vjp = lg.custom_jvp(newton_root), lg.custom_vjp(newton_root)


@by_jvp.defjvp
def _(primals, tangents):
    x = by_jvp(*primals)
    return x, tangents[0] / (2 * x)


def root_forward(a):
    x = by_vjp(a)
    return x, {"root": x}


by_vjp.defvjp(root_forward, lambda saved, g: (g / (2 * saved["root"]),))


def in_a_loop(root, a):
    for i in range(3):
        if a[i] > 1.5:
            a = root(a * a[i] + 1)
    return np.sum(a)


@pytest.mark.parametrize("root", [by_jvp, by_vjp])
def test_rules_in_loops_and_under_other_transformations(root, backend):
    a, exact = 2.5 + wave(3), partial(in_a_loop, np.sqrt)
    for transform in (lg.jit, lg.grad, lg.jacfwd, lg.hessian, lambda f: lg.jacrev(lg.jacfwd(f))):
        found = lg.jit(transform(partial(in_a_loop, root)), backend=backend)(a)
        assert_same(found, transform(exact)(a))


@pytest.mark.parametrize("root", [by_jvp, by_vjp])
def test_a_solver_with_a_rule_is_not_taped(root):
    body = lg.grad(lambda a: root(a).sum()).lower(np.ones(3)).program.body
    assert [op.primitive for op in body.walk()].count(ops.LOOP) == 1
    assert ops.APPEND not in [op.primitive for op in body.walk()]


@partial(lg.custom_vjp, nondiff_argnums=(0,))
def clipped(limit, x, count=2):
    return x * count


clipped.defvjp(
    lambda limit, x, count: (x * count, None), lambda limit, _, g: (np.clip(g, -limit, limit), None)
)


def test_the_rule_is_what_runs():
    assert clipped(1.0, 3.0) == 6.0
    assert_same(
        lg.grad(lambda x: np.sum(clipped(0.5, x=x) * x))(wave(4)),
        2 * wave(4) + wave(4).clip(-0.5, 0.5),
    )
    assert lg.grad(lambda x: lg.checkpoint(clipped)(0.5, x) * 9, checkpoint=True)(1.0) == 0.5
    assert lg.grad(lambda x: lg.jacfwd(lambda y: y * clipped(0.25, x))(1.0))(1.0) == 0.25


def test_defjvps_and_a_rule_defined_in_compiled_code():
    product = lg.custom_jvp(lambda x, y: x * y)
    product.defjvps(lambda t, result, x, y: 10 * t, None)

    def f(x):
        @lg.custom_jvp
        def steep(y):
            return y

        steep.defjvp(lambda primals, tangents: (primals[0], 3 * tangents[0]))
        return steep(product(x, x))

    assert lg.grad(f)(2.0) == 30.0


def test_residuals_of_data_dependent_length():
    positives = lg.custom_vjp(lambda x: np.sum(x[x > 0]))

    def backward(saved, g):
        x, places = saved
        gradient = np.zeros_like(x)
        gradient[places] = 7 * g
        return (gradient,)

    positives.defvjp(lambda x: (positives(x), (x, np.flatnonzero(x > 0))), backward)

    def f(x):
        return sum(positives(x + shift) for shift in (0.0, 5.0))

    assert_same(lg.grad(f)(wave(6)), 7.0 + 7 * (wave(6) > 0))


def test_check_grads_catches_a_wrong_rule():
    wrong = lg.custom_jvp(np.sin)
    wrong.defjvp(lambda primals, tangents: (np.sin(primals[0]), tangents[0]))
    for mode in ("fwd", "rev"):
        with pytest.raises(AssertionError, match=mode):
            lg.check_grads(wrong, (wave(3),), 1, modes=[mode])


def closes_over(x):
    scaled = lg.custom_jvp(lambda y: x * y)
    scaled.defjvp(lambda primals, tangents: (x * primals[0], x * tangents[0]))
    return scaled(x)


squared_tangent = lg.custom_jvp(np.sin)
squared_tangent.defjvp(lambda primals, tangents: (np.sin(primals[0]), tangents[0] * tangents[0]))


def overwrite(x):
    x[0] = 1.0
    return x.sum()


@pytest.mark.parametrize(
    ("f", "x", "cause"),
    [
        (closes_over, 1.0, "not one of its arguments"),
        (squared_tangent, 1.0, "must be linear"),
        (lg.custom_vjp(np.sin), 1.0, "has not been defined"),
    ],
)
def test_misuse_is_refused(f, x, cause):
    with pytest.raises(lg.CompileError, match=cause):
        lg.grad(f)(x)


def test_a_function_with_a_rule_may_not_write_to_its_argument():
    f = lg.custom_jvp(overwrite)
    f.defjvp(lambda primals, tangents: (0.0, 0.0))
    with pytest.raises(lg.CompileError, match="writes to an array"):
        lg.grad(f)(wave(2))


def step(u, rate):
    u[1:] += rate * np.sin(u[:-1])
    return np.sum(u * u)


def simulate(u, steps, step=step):
    energy, i = 0.0, 0
    while i < steps and energy < 900:
        energy += step(u, 0.02 * u[0])
        i += 1
    for j in range(steps):
        u = np.concatenate((np.sin(u), u[: j % 2]))
    return energy + u.sum()


@pytest.mark.parametrize("steps", [0, 1, 3, 47])
def test_checkpoints_change_no_gradient(steps, backend):
    u, plain = wave(5), lg.grad(simulate)
    for gradient in (
        lg.grad(simulate, checkpoint=True),
        lg.grad(partial(simulate, step=lg.checkpoint(step))),
    ):
        assert_same(lg.jit(gradient, backend=backend)(u, steps), plain(u, steps))


@pytest.mark.parametrize("outer", [lg.jacfwd, lg.jacrev])
def test_checkpoints_under_a_second_derivative(outer):
    u, expected = wave(3), lg.hessian(simulate)(wave(3), 20)
    assert_same(outer(lg.grad(simulate, checkpoint=True))(u, 20), expected, 1e-8)
    assert_same(
        lg.jacrev(outer(partial(simulate, step=lg.checkpoint(step))))(u, 20), expected, 1e-8
    )


def workspace_bytes(function, *args):
    function(*args)
    (version,) = (version for versions in function._versions.values() for version in versions)
    return version.executable.workspaces[0].table[0]


def test_checkpoints_keep_about_the_root_of_the_states():
    def relax(u, steps):
        while steps:
            u, steps = u + 0.01 * np.sin(u), steps - 1
        return u.sum()

    u, steps = wave(100), 10_000
    assert workspace_bytes(lg.grad(relax), u, steps) > steps * u.nbytes
    assert workspace_bytes(lg.grad(relax, checkpoint=True), u, steps) < 5 * steps**0.5 * u.nbytes


def test_a_checkpointed_function_saves_only_its_input():
    def block(u):
        for _ in range(50):
            u = np.sin(u)
        return u

    def chain(u, block):
        for _ in range(50):
            u = block(u)
        return u.sum()

    assert (
        workspace_bytes(lg.grad(chain), wave(100), lg.checkpoint(block)) < 4 * 50 * wave(100).nbytes
    )


limited = lg.custom_vjp(lambda x: x)
limited.defvjp(lambda x: (x, None), lambda _, g: (np.clip(g, -1, 1),))
stopped = lg.custom_jvp(lambda x: x)
stopped.defjvp(lambda primals, tangents: (primals[0], lg.stop_gradient(tangents[0])))
popped = lg.custom_jvp(lambda items: items.pop())
popped.defjvp(lambda primals, tangents: (primals[0][-1], tangents[0][-1]))


def writes_through_a_result(x):
    y = np.full(2, x)
    limited(y)[0] = 0.0
    return y.sum()


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lg.jacfwd(limited), "linear in its cotangents"),
        (lambda x: lg.linearize(limited, x)[1](5.0), "linear in its cotangents"),
        (lg.grad(lg.grad(lambda x: stopped(x) ** 2)), "their `stop_gradient`"),
        (lg.grad(lambda x: popped([x])), "changes a list"),
        (lg.grad(writes_through_a_result), "may also change another array"),
    ],
)
def test_a_rule_changes_no_value_and_is_transposed_only_if_linear(f, cause):
    with pytest.raises(lg.CompileError, match=cause):
        lg.jit(f, backend="reference")(2.0)


def test_pullbacks_as_residuals_and_other_forms_of_definition():
    def f(x):
        doubled = lg.custom_vjp(lambda y, n: np.sin(y), nondiff_argnums=(-1,))
        doubled.defvjp(lambda y, n: lg.vjp(np.sin, y), lambda n, pullback, g: pullback(n * g))
        tripled = lg.custom_jvp(np.sin)
        tripled.defjvps(lambda t, _, y: 3 * t * np.cos(y))
        for _ in range(2):
            x = doubled(x, 2)
        return tripled(x)

    found = lg.jit(lg.grad(f), backend="reference")(1.0)
    assert np.isclose(found, 12 * np.prod(np.cos([1, np.sin(1), np.sin(np.sin(1))])))


def test_a_pullback_is_differentiated_as_its_rule_is_written():
    def backward(_, g):
        return (g * lg.stop_gradient(g) + 5 * limited(g),)

    f = lg.custom_vjp(lambda x: x)
    f.defvjp(lambda x: (x, None), backward)

    def slope_of_pullback(x):
        pullback = lg.vjp(f, x)[1]
        return lg.grad(lambda g: 7 * pullback(g)[0])(3.0)

    assert lg.jit(slope_of_pullback, backend="reference")(2.0) == 7 * 3 + 1


@pytest.mark.parametrize("mode", [lg.grad, lg.jacfwd])
def test_a_function_may_close_over_what_has_no_slope(mode):
    def scaled(x, hold):
        f = lg.custom_jvp(lambda y: y * np.linalg.det(hold(x * np.eye(2))))
        f.defjvp(lambda primals, tangents: (f(*primals), tangents[0] * x))
        return f(x)

    slope = lg.jit(mode(scaled), backend="reference")
    assert slope(3.0, lg.stop_gradient) == 3.0
    with pytest.raises(lg.CompileError, match="not one of its arguments"):
        slope(3.0, np.copy)
