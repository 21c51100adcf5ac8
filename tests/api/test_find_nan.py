"""`find_nan`, on faults that are planted in the programs of the races."""

import inspect
import linecache
import math

import numpy as np
import programs
import pytest
from oracle import define, wave

import loopgrad as lg


def line_of(origin):
    return linecache.getline(origin.file, origin.line).strip()


def roots(x):
    total = 0.0
    for i in range(1, len(x)):
        for j in range(i + 1, len(x), 2):
            unused = np.log(-x[i])  # noqa: F841
            total += np.sqrt(x[j] - x[i])
    return total


def test_it_gives_the_counters_and_the_operands():
    x = np.arange(9.0)
    x[7] = 3.5
    found = lg.find_nan(roots, x)
    assert line_of(found) == "total += np.sqrt(x[j] - x[i])"
    assert (found.counters, found.operation, found.operands) == ({"i": 4, "j": 7}, "sqrt", (-0.5,))
    assert math.isnan(found.value) and not found.is_derivative and found.nan is None
    assert "sqrt(-0.5) gives nan, at i = 4, j = 7" in str(found)


@pytest.mark.parametrize("way", [lg.grad, lg.jacfwd, lambda f: lg.grad(lg.checkpoint(f))])
def test_a_derivative_has_the_counters_of_its_value(way):
    x = np.arange(9.0)
    x[5] = x[4]
    assert lg.find_nan(roots, x) is None
    found = lg.find_nan(way(roots), x)
    assert line_of(found) == "total += np.sqrt(x[j] - x[i])"
    assert found.is_derivative
    assert found.counters.items() >= {"i": 4, "j": 5}.items()


def test_only_what_reaches_the_result_counts():
    def f(A):
        logs = np.log(A)
        ratios = A / (A - 3)
        return np.where(A > 0, logs, 0)[0].sum() + ratios[1:].sum(0) @ np.ones(3)

    found = lg.find_nan(f, np.array([[-1.0, 3, 1], [2, 2, 3], [3, 1, 1]]))
    assert (line_of(found), found.index) == ("ratios = A / (A - 3)", (1, 2))
    assert (found.operands, found.value) == ((3.0, 0.0), math.inf)


def softmax(x):
    weights = np.exp(x)
    return weights / weights.sum()


def test_an_overflow_is_shown_before_the_nan_that_it_becomes():
    found = lg.find_nan(lambda x: softmax(x), np.array([1, 200, 3], np.float32))
    assert (line_of(found), found.index, found.operands) == ("weights = np.exp(x)", (1,), (200,))
    assert line_of(found.nan) == "return weights / weights.sum()"
    assert "in <lambda>" in str(found) and "It becomes NaN" in str(found)


def test_a_harmless_infinity_does_not_hide_a_nan():
    def f(p, x):
        logs = np.log(p)
        return np.exp(logs + np.sqrt(x)).sum()

    found = lg.find_nan(f, np.array([0.0, 1.0]), np.array([-1.0, 1.0]))
    assert found.operation == "sqrt"


def test_a_nan_in_an_argument_is_named():
    data = np.asfortranarray(wave(4, 5))
    data[0, 1] = data[2, 3] = np.nan
    found = lg.find_nan(lambda w, data: w * data[1:].sum(), 2.0, data)
    assert (found.operation, found.index) == ("`data`", (2, 3))


def test_lanes_and_while_loops_are_counted():
    def descend(x):
        while x > -1:
            x = np.log(x) + x
        return x

    found = lg.find_nan(lg.vmap(descend), np.array([0.1, 0.5]))
    assert list(found.counters.values()) == [1, 1] and "lane" in found.counters


def test_the_effects_are_those_of_one_call(capsys):
    def f(x, rng, log):
        print("once")
        for i in range(len(x)):
            x[i] += np.log(rng.normal())
            log.append(i)
        return x

    ours, theirs = ([np.ones(20), np.random.default_rng(1), []] for _ in range(2))
    found = lg.find_nan(f, *ours)
    assert capsys.readouterr().out == "once\n"
    first = int(np.argmax(np.isnan(f(*theirs))))
    assert found.counters == {"i": first} and ours[2] == theirs[2]
    np.testing.assert_allclose(ours[0], theirs[0])
    assert ours[1].random() == theirs[1].random()


def test_complex_numbers_scatters_and_library_calls_are_followed():
    def f(x, places):
        sums = np.zeros(4)
        np.add.at(sums, places, np.log(x))
        return np.sort(np.abs(np.fft.fft(sums * 1j)))

    found = lg.find_nan(f, np.array([1.0, -1, 2, 3]), np.array([0, 1, 1, 2]))
    assert (found.operation, found.index) == ("log", (1,))


def with_a_one(x):
    x.flat[5] = 1
    return x


SMALL = {
    "householder_qr": (wave(6, 6),),
    "cholesky": (wave(6, 6) @ wave(6, 6).T + np.eye(6),),
    "soft_dtw": (with_a_one(2 + wave(9)), np.ones(12)),
    "kalman_loglik": (0.3 * wave(3, 3), wave(2, 3), wave(9, 2)),
    "adaptive_ode": (np.array([1.5, 1.0, 1.0, 3.0]), np.ones(2), 0.3),
    "conjugate_gradient": (wave(20), 0.1),
    "heat_2d": (with_a_one(wave(7, 8)), 3),
    "n_body": (with_a_one(wave(5, 3)), np.ones(5), 2),
    "mixture_loglik": (wave(3, 2), 0.1 * wave(3, 2), wave(9, 2)),
    "mlp_loss": (with_a_one(wave(3, 4)), wave(4, 2), 1 + wave(5, 3), np.ones((5, 2))),
}
# A program, what is replaced in it and by what, and whether only the derivative is spoiled.
FAULTS = [
    ("householder_qr", "np.sum(v * v))\n        if", "np.sum(v * v) - j)\n        if", False),
    ("cholesky", "A[j, j] - L", "A[j, j] - 9 * L", False),
    ("kalman_loglik", "np.linalg.det(S)", "-np.linalg.det(S)", False),
    ("conjugate_gradient", "rr / (p @ Ap)", "rr / (p @ Ap * (_ != 3))", False),
    ("mixture_loglik", "np.exp(scores - top)", "np.exp(scores - 900 * top)", False),
    ("soft_dtw", "(x[i - 1] - y[j - 1]) ** 2", "np.sqrt(x[i - 1] - y[j - 1] * (j == 4))", True),
    ("adaptive_ode", "prey * predators", "prey * predators + np.sqrt(rates[1] - 1)", True),
    ("heat_2d", "u = u0.copy()", "u = np.arccos(u0)", True),
    ("n_body", "velocity = np.zeros_like(position)", "velocity = np.cbrt(position - 1)", True),
    ("mlp_loss", "np.maximum(x @ W1, 0) @", "np.maximum(x @ (1 - W1) ** 0.3, 0) @", True),
]


@pytest.mark.long_table
@pytest.mark.parametrize(
    ("name", "old", "new", "is_derivative"), FAULTS, ids=[x[0] for x in FAULTS]
)
def test_a_planted_fault_is_found(name, old, new, is_derivative):
    source = inspect.getsource(programs)
    assert source.count(old) == 1
    model = define(f"{source.replace(old, new)}\nf = {name}\n")

    def loss(*args):
        return np.sum(model(*args) ** 2)

    assert np.isfinite(loss(*SMALL[name])) == is_derivative
    found = lg.find_nan(lg.value_and_grad(loss), *SMALL[name])
    line = source[: source.index(old)].count("\n") + 1
    assert (found.line, found.is_derivative) == (line, is_derivative)


def test_a_degenerate_point_that_has_a_limit_is_not_blamed():
    def f(x):
        distance = np.linalg.norm(x[:2]) ** 2
        return distance + np.sqrt(x[2])

    assert lg.find_nan(lg.grad(f), np.array([0.0, 0.0, 1.0])) is None


@pytest.mark.parametrize("way", [lg.grad, lg.jacfwd])
def test_an_infinite_slope_is_shown_with_its_index(way):
    found = lg.find_nan(way(lambda x: np.sum(np.sqrt(x))), np.array([0.5, 0.0]))
    assert (found.is_derivative, found.index[-1], found.value) == (True, 1, np.inf)
