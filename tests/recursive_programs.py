"""Recursions whose depth the data decide. Each case is a function and its arguments."""

import math

import numpy as np
from oracle import wave


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def ackermann(m, n):
    if m == 0:
        return n + 1
    return ackermann(m - 1, 1 if n == 0 else ackermann(m, n - 1))


def queens(n):
    def place(columns):
        if len(columns) == n:
            return 1
        free = [
            c
            for c in range(n)
            if all(abs(c - d) not in (0, len(columns) - i) for i, d in enumerate(columns))
        ]
        return sum(place([*columns, c]) for c in free)

    return place([])


def hanoi(n, source, goal, spare, moves):
    if n:
        hanoi(n - 1, source, spare, goal, moves)
        moves.append((source, goal))
        hanoi(n - 1, spare, goal, source, moves)


def power(x, n):
    if n == 0:
        return 1.0
    half = power(x, n // 2)
    return half * half * (x if n % 2 else 1.0)


def simpson(p):
    def f(t):
        return math.exp(-p[0] * t) * math.cos(p[1] * t * t)

    def refine(a, b, fa, fm, fb, whole, tolerance):
        m = (a + b) / 2
        fl, fr = f((a + m) / 2), f((m + b) / 2)
        left, right = (m - a) * (fa + 4 * fl + fm) / 6, (b - m) * (fm + 4 * fr + fb) / 6
        if abs(left + right - whole) <= 15 * tolerance:
            return left + right + (left + right - whole) / 15
        first = refine(a, m, fa, fl, fm, left, tolerance / 2)
        return first + refine(m, b, fm, fr, fb, right, tolerance / 2)

    fa, fm, fb = f(0.0), f(2.0), f(4.0)
    return refine(0.0, 4.0, fa, fm, fb, 4 * (fa + 4 * fm + fb) / 6, 1e-9)


def quicksort(a):
    if len(a) > 1:
        pivot, i = a[-1], 0
        for j in range(len(a) - 1):
            if a[j] < pivot:
                a[i], a[j] = a[j], a[i]
                i += 1
        a[i], a[-1] = a[-1], a[i]
        quicksort(a[:i])
        quicksort(a[i + 1 :])


def sorted_in_place(x):
    y = 2 * x
    quicksort(y)
    return y @ np.arange(len(y))


def fft(x):
    n = len(x)
    if n == 1:
        return x + 0j
    even, odd = fft(x[::2]), fft(x[1::2]) * np.exp(-2j * np.pi * np.arange(n // 2) / n)
    return np.concatenate([even + odd, even - odd])


def spectrum(x):
    return np.sum(np.abs(fft(x)) ** 3)


def search(weights, neighbours):
    seen, order, total = np.zeros(len(weights), bool), [], 0.0

    def visit(i, scale):
        nonlocal total
        seen[i] = True
        order.append(i)
        total += scale * np.sin(weights[i])
        for j in neighbours[i]:
            if not seen[j]:
                visit(j, scale * weights[j])
        total *= 0.99

    visit(0, 1.0)
    return total + len(order) + order[-1]


def even(x, n):
    return x if n == 0 else odd(np.sin(x), n - 1)


def odd(x, n):
    return -x if n == 0 else even(x * x, n - 1)


def mutual(x, n):
    return even(x, n).sum()


def v_cycle(u, f):
    n = len(u)
    u[1:-1] = 0.5 * (u[:-2] + u[2:] + f[1:-1])
    if n > 3:
        residual, error = np.zeros(n), np.zeros(n // 2 + 1)
        residual[1:-1] = f[1:-1] + u[:-2] + u[2:] - 2 * u[1:-1]
        v_cycle(error, 4 * residual[::2])
        u[::2] += error
        u[1::2] += 0.5 * (error[1:] + error[:-1])


def multigrid(f, levels):
    u = np.zeros(2**levels + 1)
    v_cycle(u, f[: len(u)])
    return u @ u


def subset_sums(x):
    sums = []

    def extend(i, path):
        if i == len(x):
            sums.append(sum(path))
            return
        extend(i + 1, path)
        path.append(x[i])
        extend(i + 1, path)
        path.pop()

    extend(0, [])
    return np.sum(np.array(sums) ** 2)


def doubling(x, i):
    if x[i] > 0.9:
        raise ValueError("too large")
    x[i] *= 2
    return x[i] + doubling(x, i + 1)


def caught_outside(x):
    x = x.copy()
    try:
        return doubling(x, 0)
    except ValueError:
        return np.sum(x**2)
    except IndexError:
        return -np.sum(x**3)


def caught_inside(x, i):
    try:
        return x[i] * caught_inside(x, i + 1) + 1
    except IndexError:
        return 0.5


def in_order(x, low, high):
    if low < high:
        middle = (low + high) // 2
        yield from in_order(x, low, middle)
        yield x[middle]
        for item in in_order(x, middle + 1, high):  # noqa: UP028
            yield item


def walked(x, n):
    total = 0.0
    for i, item in enumerate(in_order(x, 0, n)):
        if i > 4 and item > 0.9:
            break
        total = total / 2 + item * sum(in_order(x, 0, i))
    return total


def partitions(n, most):
    if n == 0:
        yield []
    for first in range(min(n, most), 0, -1):
        for rest in partitions(n - first, first):
            yield [first, *rest]


def lengths_of_partitions(n):
    return [len(parts) * parts[0] for parts in partitions(n, n)]


def knapsack(values, weights, room, i=0, memo=None):
    if memo is None:
        memo = {}
    if i == len(values):
        return 0.0
    if (i, room) not in memo:
        best = knapsack(values, weights, room, i + 1, memo)
        if weights[i] <= room:
            best = max(best, values[i] + knapsack(values, weights, room - weights[i], i + 1, memo))
        memo[i, room] = best
    return memo[i, room]


def midpoints(f, a, b, tolerance):
    m = (a + b) / 2
    coarse, fine = (b - a) * f(m), (b - a) * (f((a + m) / 2) + f((m + b) / 2)) / 2
    if abs(fine - coarse) < tolerance:
        return fine
    return midpoints(f, a, m, tolerance / 2) + midpoints(f, m, b, tolerance / 2)


def double_integral(p):
    return midpoints(lambda x: midpoints(lambda y: np.exp(-p * x * y), 0, 1, 1e-3), 0, 1, 1e-3)


def island(heights):
    seen = np.zeros(heights.shape, bool)

    def fill(i, j):
        if not (0 <= i < 8 and 0 <= j < 9) or seen[i, j] or heights[i, j] < -0.5:
            return 0.0
        seen[i, j] = True
        return heights[i, j] + sum(
            fill(i + a, j + b) for a, b in ((0, 1), (1, 0), (0, -1), (-1, 0))
        )

    return fill(0, 0) ** 2


def parsed(x, tokens):
    """By recursive descent. Each rule calls itself, and the others."""
    at = 0

    def takes(symbol):
        nonlocal at
        is_there = at < len(tokens) and tokens[at] == symbol
        at += is_there
        return is_there

    def atom():
        if takes("("):
            return total() * takes(")")
        return -atom() if takes("-") else x[0] if takes("a") else x[1] * takes("b")

    def product():
        first = atom()
        return first * product() if takes("*") else first

    def total():
        first = product()
        return first + total() if takes("+") else first - total() if takes("~") else first

    return total()


def halved(x):
    return x.sum() if x.max() < 1 else halved(x / 2) + 1


DISCRETE = [
    (halved, np.arange(40)),
    (lengths_of_partitions, 7),
    (fibonacci, 15),
    (ackermann, 2, 3),
    (queens, 6),
    (hanoi, 4, "A", "B", "C", []),
    (quicksort, wave(40)),
]
SMOOTH = [
    (parsed, wave(2), list("(a+b*(a+--b))*a~((b*b)+a*-(a+b))")),
    (knapsack, wave(40) ** 2, np.arange(40) % 7 + 1, 30),
    (double_integral, 3.0),
    (island, wave(8, 9)),
    (walked, wave(20), 20),
    (power, 1.01, 77),
    (simpson, np.array([0.4, 1.3])),
    (sorted_in_place, wave(40)),
    (spectrum, wave(64)),
    (search, wave(30), np.random.default_rng(0).integers(0, 30, (30, 3))),
    (mutual, wave(4), 7),
    (multigrid, wave(65), 5),
    (subset_sums, wave(8)),
    (caught_outside, wave(30)[1:]),
    (caught_outside, wave(30) / 2),
    (caught_inside, wave(9), 0),
]
