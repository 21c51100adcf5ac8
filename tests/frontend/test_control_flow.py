"""Each program runs on several inputs under one compilation, so that every path is taken."""

import math

import numpy as np
import pytest
from oracle import agrees, define, wave

import loopgrad as lg
from loopgrad.frontend.operators import operators


def while_in_if_in_while(x, n):
    total, i = 0.0, 0
    while i < n:
        if x[i % len(x)] > 0:
            j = i
            while j > 0:
                total += x[j % len(x)] * i
                j //= 2
        else:
            total *= 0.5
        i += 1
    return total, i


def loop_else(x, n):
    for i in range(n):
        if x[i] < -0.9:
            break
    else:
        i = -1
    while n > 0:
        n -= 2
        if n == 1:
            break
    else:
        n = 100
    return i, n


def else_breaks_the_outer_loop(x, n):
    seen = 0
    for i in range(len(x)):
        for j in range(n):
            if x[j] > x[i]:
                break
        else:
            break
        seen += 1
    return seen


def return_from_depth(x, n):
    for i in range(n):
        for j in range(i):
            if x[i] + x[j] > 1.2:
                return i, x[j : i + 1]
            if x[j] < -0.5:
                continue
            x[j] *= 0.9
    return -1, x[:0]


def may_return_none(x, n):
    for i in range(n):
        if x[i] < -0.5:
            return x * i


def none_until_found(x, n):
    best, where = None, None
    for i in range(n):
        if best is None or x[i] > best:
            best, where = x[i], i
    return best, where


def array_or_none(x, n):
    previous = None
    for i in range(n):
        current = x * i
        if previous is not None:
            current += previous
        previous = current
    return previous


def unbound_on_one_path(x, n):
    if n > 2:
        y = x[n]
    return y


def values_of_short_circuits(x, n):
    return n and x[n], n > 2 or x[0] > 0, not n, 1 < n <= 5, (n or 7) + 1


def stepped_ranges(x, n):
    total = 0
    for i in range(n, -7, -3):
        total = 3 * total + i
    for i in range(-2, 9, n - 2):
        total -= i
    return total


def iterators(x, n):
    total = 0.0
    for i, (a, b) in enumerate(zip(x[n:], reversed(x), strict=False), start=2):
        total += i * a - b
    return total


def closures(x, n):
    count = 0

    def bump(by=1, *more, scale=2):
        nonlocal count
        count += scale * (by + len(more))
        return count

    def twice(f):
        return lambda y: f(f(y))

    for _ in range(n):
        bump(*(1, 2, 3), scale=n)
    return twice(lambda y: y * count + bump())(x)


def shrinking_view(x, n):
    rest = x
    while len(rest) > n:
        rest[0] += rest[-1]
        rest = rest[1:]
    return rest


def array_changes_length(x, n):
    y = x[:1].copy()
    for i in range(n):
        y = np.concatenate((y[::2], x[: i + 1] * 2))
    return y


def written_after_rebinding(x, n):
    for _ in range(n):
        x = np.sin(x)
    x[0] = 5.0
    return x.sum()


def arguments_trade_places(x, n):
    old, new = x, np.zeros_like(x)
    for _ in range(n):
        for i in range(1, len(x)):
            new[i] = old[i - 1] + 1
        old, new = new, old
    return old, new


def containers_in_a_loop(x, n):
    state = {"position": x.copy(), "moments": [0.0, 0.0]}
    for i in range(n):
        state["position"] = state["position"] * 0.5
        state["moments"][1] += x[i]
    return state


def layers_by_counter(x, n):
    layers = [np.eye(8), np.ones((8, 3)), np.ones((3, 2)) * n]
    for i in range(len(layers)):
        x = np.tanh(x @ layers[i])
    return x


def sieve(x, n):
    is_prime = np.ones(50 + n, bool)
    is_prime[:2] = False
    for i in range(2, int(math.sqrt(len(is_prime))) + 1):
        if is_prime[i]:
            is_prime[i * i :: i] = False
    return np.nonzero(is_prime)[0]


def asserts_and_raises(x, n):
    assert n != 1, "not one"
    for i in range(n):
        if x[i] < -0.9:
            raise ArithmeticError(f"too low at {i}")
    return n


def recursion(x, n):
    def power(y, k):
        return 1 if k == 0 else y * power(y, k - 1)

    return power(x, 4) + n


def becomes_an_array(x, n):
    total = 0
    for i in range(n):
        total = total + np.sum(total + 1) * x[i] * x
    return total


def generators(x, n):
    total = sum(x[i] * x[j] for i in range(n) if x[i] > 0 for j in range(i))
    return total, any(x[i] > 0.9 for i in range(8 + n)), all(v < n for v in x)


def view_chosen_by_direction(x, n):
    y = x if x[n] > 0 else x[::-1]
    y[:n] = 0
    return y


def state_is_rebuilt(x, n):
    state = first = {"x": x, "history": [0.0]}
    for _ in range(n):
        state = {"x": state["x"] * 2, "history": [state["x"][0]]}
    is_first = state is first
    state["x"] = state["x"] + 1
    return state, is_first


def starts_as_a_view(x, n):
    path = np.zeros((n + 1, len(x)))
    state = path[0]
    for t in range(n):
        path[t + 1] = state + x
        state = np.cos(state) + path[t + 1]
    return state, path


def becomes_a_view(x, n):
    rows, previous = np.outer(x, x), np.ones(len(x))
    for t in range(n):
        rows[t] += previous
        previous = rows[t]
    previous *= 2
    return previous, rows


def view_or_new_by_an_argument(x, n):
    if n < 2:
        return x[:2]
    return x[:3] * n


def lists_of_numbers_grow(x, n):
    errors, kept, y = [1.0], [], float(n)
    while y > 0.1:
        y *= 0.6
        errors.append(y * x[n])
        if errors[-1] > errors[-2] / 2:
            kept += [len(errors), n]
    if kept:
        kept[0] = -1
    return errors, kept, np.diff(errors), max(errors), errors[1::2], sum(e * e for e in errors)


def a_view_is_overwritten_before_it_is_replaced(x, n):
    y = x * 2
    grown = y[1:]
    for _ in range(n):
        for j in range(len(y)):
            y[j] += 1
        grown = np.append(grown, x[0])
    return grown.copy()


PROGRAMS = [f for f in list(vars().values()) if getattr(f, "__module__", "") == __name__]


@pytest.mark.parametrize("program", PROGRAMS)
def test_matches_python(program, backend):
    compiled = lg.jit(program, backend=backend)
    for x in (wave(8), -wave(8), np.abs(wave(8))):
        for n in (5, 0, 1, 2, 7):
            agrees(
                program,
                x,
                n,
                compiled=compiled,
                strict=False,
                raises=(ArithmeticError, AssertionError, UnboundLocalError, ValueError),
            )


def test_nested_loops_are_traced_a_polynomial_number_of_times(monkeypatch):
    heads = [f"{'    ' * (i + 1)}for i{i} in range(n):" for i in range(10)]
    f = define(
        "\n".join(
            ["def f(x, n):", "    s = 0.0", *heads, f"{'    ' * 11}s += x[i9]", "    return s"]
        )
    )
    traced, original = [], operators.operate_in_place
    monkeypatch.setattr(operators, "operate_in_place", lambda *a: traced.append(1) or original(*a))
    agrees(f, wave(3), 2)
    assert len(traced) < 40


@pytest.mark.parametrize(
    "head",
    [
        "for i in (2, 0)",
        "for i in range(3)",
        "for i in range(n)",
        "for i in (j for j in (2, 0))",
        "for i in (j for j in (2, 0) if j < n)",
        "for i in either(n)",
        "while (i := n)",
    ],
)
def test_the_else_of_a_loop_that_always_breaks_or_returns(head):
    f = define(f"""def f(x, n):
        def either(n):
            if n:
                yield 2
            else:
                yield 0
        for_else, s = x * 2, 0.25
        {head}:
            if x[i] > 0:
                return x[1]
            break
        else:
            s = for_else.sum()
        return s * x[0]
    """)
    compiled = lg.jit(f)
    for x in (wave(4), -wave(4)):
        for n in (2, 0):
            agrees(f, x, n, compiled=compiled)
