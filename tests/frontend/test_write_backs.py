"""What a call has done to the caller's objects outlasts the exception that ends it."""

import dataclasses
import signal

import numpy as np
import pytest
from oracle import assert_same, wave

import loopgrad as lg


class Model:
    def __init__(self):
        self.history, self.steps, self.x, self.best, self.notes = [], 0, wave(700), None, {"a": 0.0}


@dataclasses.dataclass
class Point:
    at: float


def fit(model, data, stop):
    for step in range(100):
        loss, slope = lg.value_and_grad(lambda x: np.sum((x - data[0]) ** 2))(model.x)
        model.history.append(loss)
        if step == stop:
            raise FloatingPointError("diverged")
        model.x = model.x - 0.1 * slope
        model.steps += 1


def runs_off_the_end(model, data, stop):
    for i in range(100):
        model.notes["a"] = data[i // 2]
        model.history.append((i, data[:2] * i))
        model.steps += int(data[i] > 0)


def keeps_the_best(model, data, stop):
    x = model.x * 1j
    for i in range(100):
        x = x * np.cos(data[i])
        if data[i] > 0:
            model.best = x
            model.history.append(Point(data[i]))


def forgets_the_start(model, data, stop):
    x = model.best = model.x * 2
    for i in range(100):
        x = x + data[i]
    model.best = x


def fills_a_new_array(model, data, stop):
    model.best = np.zeros(100)
    for i in range(100):
        model.steps += 1
        model.best[i] = data[i]


def fails_at_once(model, data, stop):
    model.history += [1, "two"]
    model.notes["b"] = model.x[::2]
    raise KeyError("no")


def pops_and_fails_in_one_line(model, data, stop):
    for i in range(stop):
        model.history.append(i * 9)
    while model.history:
        model.steps += int(data[len(data) + 20 - model.history.pop()])


def fails_in_a_handler(model, data, stop):
    for i in range(100):
        try:
            model.history.append(data[2 * i])
        except IndexError:
            model.steps += 1
            assert i < 27


def complain(i):
    if i == 5:
        raise OSError("disk full")


def fails_on_the_host(model, data, stop):
    for i in range(stop * 2):
        model.history.append(data[i] * 2)
        lg.callback(complain, None, i)


FAILING = [
    *(fit, runs_off_the_end, keeps_the_best, forgets_the_start, fills_a_new_array),
    *(fails_at_once, pops_and_fails_in_one_line, fails_in_a_handler, fails_on_the_host),
]


@pytest.mark.parametrize("f", FAILING)
def test_changes_outlast_an_exception(f, backend, calls_python):
    plain, compiled = Model(), lg.jit(f, backend=backend)
    with pytest.raises(Exception) as wanted:
        f(plain, wave(40), 7)
    for _ in range(5):  # The last calls take the native entry.
        model = Model()
        with pytest.raises(wanted.type):
            compiled(model, wave(40), 7)
        assert_same(vars(model), vars(plain), strict=False)


calls = 0


def test_a_global_and_a_strided_argument_keep_their_changes():
    def f(x, n):
        global calls
        for i in range(n):
            calls += 1
            x[i] = i

    x = np.zeros(10)
    with pytest.raises(IndexError):
        lg.jit(f)(x[::2], 9)
    assert (calls, x[::2].tolist()) == (6, [0, 1, 2, 3, 4])


def with_arrays(model, n):
    for step in range(n):
        for _ in range(1000):
            model.x = np.cos(model.x)
        model.history.append(step)
        model.steps += 1


def with_numbers(model, n):
    while model.steps < n:
        model.steps += 1
        if model.steps % 100_000 == 0:
            model.history.append(len(model.history))


@pytest.mark.parametrize("f", [with_arrays, with_numbers])
def test_an_interrupted_fit_keeps_its_history(f):
    compiled = lg.jit(f)
    for steps in (1, 2):  # The second compiles it for any count, which the timer must not cut.
        compiled(Model(), steps)
    outer = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(4):
            model = Model()
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.15)
                compiled(model, 10**15)
            count = model.steps if f is with_arrays else model.steps // 100_000
            assert count and model.history == list(range(count))
    finally:
        signal.signal(signal.SIGALRM, outer)


def test_code_that_cannot_fail_has_no_write_back():
    def step(model):
        model.steps = 1
        model.x = model.x * 2
        model.x = np.sin(model.x)

    assert "write_back<" not in str(lg.jit(step).lower(Model()))
