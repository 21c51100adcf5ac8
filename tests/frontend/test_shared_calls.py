"""A large function that is called several times is compiled once."""

from dataclasses import dataclass

import numpy as np
import pytest
from oracle import agrees, define, slope_agrees, wave

import loopgrad as lg
from loopgrad.frontend.functions import sharing


def smooth(d, k):
    """An implicit step of diffusion, and a nonlinear one."""
    n = len(d)
    c, y = np.zeros(n), np.zeros(n)
    c[0], y[0] = -k / (1 + 2 * k), d[0] / (1 + 2 * k)
    for i in range(1, n):
        pivot = 1 + 2 * k + k * c[i - 1]
        c[i], y[i] = -k / pivot, (d[i] + k * y[i - 1]) / pivot
    for i in range(n - 2, -1, -1):
        y[i] -= c[i] * y[i + 1]
    return y - 0.1 * np.tanh(y)


def smooth_in_place(d, k):
    d[:] = smooth(d, k)
    return d


@dataclass
class Rod:
    heat: np.ndarray
    steps: int = 0

    def step(self, k):
        self.heat = smooth(self.heat, k)
        self.steps += 1


def function_of(body):
    lines = "".join(f"    {line}\n" for line in body.split(" | "))
    return define(f"def f(x):\n{lines}", smooth=smooth, in_place=smooth_in_place, Rod=Rod)


def copies_of_helper(f, x):
    return str(lg.jit(f).lower(x)).count("tanh")


@pytest.mark.parametrize(
    "body",
    [
        "return np.sum(smooth(smooth(x, 0.5) + 1, 0.7) * smooth(-x, float(x[0]) ** 2))",
        "a = smooth(x, 1.0) | if a[0] > 0: a = smooth(a, 2.0) | return a @ smooth(a * a, 3.0)",
        "y = x.copy() | in_place(y, 0.5) | y[3] += y[4] | in_place(y, 0.6) | return y @ x",
        "a, b = x * 2, x + 1 | c = in_place(a, 0.5) | in_place(b, 0.6) | c += b | return a @ b",
        "a, b = Rod(x * 2), Rod(x + 1) | a.step(1.0) | b.step(2.0) | a.step(3.0) | "
        "return a.heat @ b.heat * a.steps",
        "out = np.zeros(len(x)) | for i in range(3): | "
        "    out[i] = smooth(x, i + 1.0)[i] | "
        "    out[i + 1] -= smooth(out, 0.5)[i] | return out @ x",
    ],
)
def test_one_copy_gives_the_values_and_slopes_of_many(body):
    f, x = function_of(body), wave(100)
    assert copies_of_helper(f, x) == 1
    agrees(f, x)
    slope_agrees(f, x)


def test_a_program_grows_little_with_its_calls():
    def lines(count):
        calls = " | ".join(f"x = smooth(x, {k + 1.0})" for k in range(count))
        return str(lg.jit(lg.grad(function_of(f"{calls} | return x @ x"))).lower(wave(100)))

    assert lines(12).count(" loop ") == lines(1).count(" loop ") + 2


def test_lanes_and_second_order():
    f, xs = function_of("return np.sum(smooth(smooth(x, 0.5), 0.7) ** 3)"), wave(3, 5)
    np.testing.assert_allclose(lg.vmap(f)(xs), list(map(f, xs)))
    slope_agrees(lambda x: lg.grad(f)(x) @ x, xs[0])


def test_arrays_of_other_lengths_or_types():
    calls = "smooth(x, 0.5), smooth(x[3:], 0.5), smooth(x[5:], 1), smooth(x.astype(np.float32), 2)"
    agrees(function_of(f"return {calls}"), wave(100), rtol=1e-5)


def test_no_argument_is_promoted_to_fit_another_call():
    def scaled(x, k):
        return smooth(x, 0.5), k * 2

    agrees(lambda x: [scaled(x, 0.5), scaled(x, x[0]), scaled(x, 3), scaled(x, 1.5)], wave(100))


def test_a_constant_that_makes_a_function_faster_stays_one():
    def powered(x, p):
        return smooth(x**p, 0.5)

    assert "power" not in str(lg.jit(lambda x: powered(x, 2) + powered(x, 1)).lower(wave(100)))


def test_a_long_array_is_not_copied_for_a_call_that_reads_little_of_it():
    def near(table, i):
        total = 0.0
        for j in range(3):
            for k in range(3):
                total += np.sin(table[i + j]) * np.cos(table[i + k]) * np.exp(table[i]) + np.tanh(j)
        return total

    def f(x):
        a, b = x * 2, x + 1
        return sum(near(a, i) * near(b, i) for i in range(len(x) - 3))

    assert copies_of_helper(f, wave(1000)) == 2


def test_a_row_is_not_copied_for_a_call_that_writes_little_of_it():
    def nudge(row, i):
        for j in range(3):
            for k in range(3):
                row[i + j] += np.sin(row[i + k]) * np.cos(row[i]) * np.exp(row[k]) + np.tanh(j)

    def f(a):
        for i in range(50):
            nudge(a[0], i)
            nudge(a[1], i)

    assert "copied" not in str(lg.explain(f, wave(2, 1000)))


def test_a_failure_in_a_later_call_keeps_what_the_earlier_ones_logged():
    def logged(x, k, log):
        log[0], log[-1] = x * 2, x + k
        return smooth(x, 1 / (2 - k))

    def f(x, log):
        return logged(logged(logged(x, 0, log), 1, log), 2, log)

    agrees(f, wave(100), [wave(100) for _ in range(4)], raises=ZeroDivisionError, strict=False)


def test_a_failure_names_the_functions_line_and_no_other_call():
    f = function_of("a = smooth(x, 0.5) | return smooth(a, -0.5)")
    with pytest.raises(ZeroDivisionError, match="in smooth") as raised:
        lg.jit(f)(wave(100))
    assert "smooth(x, 0.5)" not in str(raised.value)


@pytest.mark.parametrize("chosen", ["y if y[3] > 0 else z", "y[1:] if y[3] > 0 else z[1:]"])
def test_a_write_through_a_choice_of_arguments_reaches_the_caller(chosen, monkeypatch):
    monkeypatch.setattr(sharing, "_LARGE", 0)
    f = define(
        f"def either(y, z):\n    d = {chosen}\n    d[2] += 1\n"
        "def f(x):\n    y, z, w = x + 0, x * 2, x * 3\n"
        "    either(z, z), either(y, z), either(w, y)\n    return y, z, w\n"
    )
    for sign in (1, -1):
        agrees(f, sign * wave(6))
