"""Seeded random programs of loops, exits, views and overlapping writes.

Run this file with a first seed and a count to try more of them than the test suite does.
"""

import random
import sys

import numpy as np
from oracle import agrees, assert_same, define, slope_agrees, wave
from traps import fresh

import loopgrad as lg

VECTORS, MATRICES, SCALARS = ("a", "b", "c"), ("M", "N"), ("s", "t")


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.counters = []
        self.depth = 0

    def index(self):
        return self.pick([*self.counters, *self.counters, "0", "-1", "1", "k"])

    def windows(self):
        """Slices that all have one length."""
        i = self.pick([*self.counters, "k", "1"])
        return self.pick(
            [
                [":", "::-1"],
                ["1:", ":-1", ":0:-1"],
                [f"{i}:", f":n - {i}"],
                [f":{i}", f"n - {i}:"],
                [":-1:2", "1::2"],
                ["2:", "1:-1", ":-2"],
            ]
        )

    def line(self, windows):
        """A view of one axis, through one of these slices."""
        window, matrix, i = self.pick(windows), self.pick(MATRICES), self.index()
        vector = f"{self.pick(VECTORS)}[{window}]"
        return self.pick([vector, vector, f"{matrix}[{i}, {window}]", f"{matrix}[{window}, {i}]"])

    def scalar(self, depth=2):
        if depth == 0 or self.random.random() < 0.3:
            element = f"{self.pick(MATRICES)}[{self.index()}, {self.index()}]"
            return self.pick([*SCALARS, f"{self.pick(VECTORS)}[{self.index()}]", element])
        x, y, windows = self.scalar(depth - 1), self.scalar(depth - 1), self.windows()
        u, v = self.vector(windows, depth - 1), self.vector(windows, depth - 1)
        return self.pick(
            [
                f"np.sin({x} + {y})",
                f"({x} * np.tanh({y}))",
                f"({x} if {self.test()} else {y})",
                f"np.cos(np.sum({u}))",
                f"np.sin({u} @ {v} / n)",
                f"np.max({self.vector([':'], depth - 1)} + ramp)",
            ]
        )

    def vector(self, windows, depth=2):
        if depth == 0 or self.random.random() < 0.3:
            return self.line(windows)
        u, v = self.vector(windows, depth - 1), self.vector(windows, depth - 1)
        return self.pick(
            [
                f"(0.6 * {u} - 0.5 * {v})",
                f"({u} * np.cos({v}))",
                f"({u} * np.sin({self.scalar(depth - 1)}))",
                f"np.tanh({self.matrix(windows, depth - 1)} @ {u} / n)",
                f"np.sin({self.matrix(windows, depth - 1)}.sum(axis={self.pick('01')}) / n)",
                f"np.where({u} > 0.123, {u}, {v})",
                f"{u}.copy()",
            ]
        )

    def block(self, windows):
        matrix = self.pick(MATRICES) + self.pick(["", "", ".T"])
        return f"{matrix}[{self.pick(windows)}, {self.pick(windows)}]"

    def matrix(self, windows, depth=2):
        if depth == 0 or self.random.random() < 0.3:
            return self.block(windows)
        x, y = self.matrix(windows, depth - 1), self.matrix(windows, depth - 1)
        u, v = self.vector(windows, depth - 1), self.vector(windows, depth - 1)
        choices = [f"(0.5 * {x} + 0.4 * {y})", f"np.outer({u}, np.cos({v}))", f"np.sin({x} + {u})"]
        return self.pick([*choices, f"np.tanh({x} @ {y} / n)"])

    def test(self):
        on_data = f"{self.scalar(0)} > {self.random.uniform(-0.4, 0.4):.3f}"
        on_counter = f"{self.index()} % 2 == 0"
        return self.pick([on_data, on_data, on_counter, f"{on_counter} and {on_data}"])

    def simple(self):
        windows, sign = self.windows(), self.pick(["=", "=", "+=", "-="])
        u, v = self.random.sample(VECTORS, 2)
        matrix, order = self.pick(MATRICES), self.pick(["order", "order[::-1] // 2"])
        return self.pick(
            [
                f"{self.pick(SCALARS)} {sign} {self.scalar()}",
                f"{u}[{self.index()}] {sign} {self.scalar()}",
                f"{matrix}[{self.index()}, {self.index()}] {sign} {self.scalar()}",
                f"{self.line(windows)} {sign} {self.vector(windows)}",
                f"{self.line(windows)} {sign} {self.vector(windows)}",
                f"{self.block(windows)} {sign} {self.matrix(windows)}",
                f"{u} {sign} 0.9 * {self.vector([':', '::-1'])}",
                f"{matrix} {sign} 0.9 * {self.matrix([':', '::-1'])}",
                f"{u} = {self.vector([':'])}.copy()",
                f"{u}[{order}] {sign} {v}[order]",
                f"{matrix}.reshape(-1)[{self.index()}] {sign} {self.scalar()}",
                self.pick([f"{u}, {v} = {v}, {u}", "M, N = N, M", f"{u} = {v}"]),
            ]
        )

    def statement(self, in_loop):
        roll = self.random.random() if self.depth < 3 else 1.0
        if roll < 0.14:
            lines = [f"if {self.test()}:", *self.body(in_loop)]
            return lines + (["else:", *self.body(in_loop)] if roll < 0.07 else [])
        if roll < 0.3:
            return self.loop()
        if roll < 0.36 and self.depth:
            exits = ["break", "continue"] * 2 * in_loop + [f"return {self.result}"]
            return [f"if {self.test()}:", f"    {self.pick(exits)}"]
        return [self.simple()]

    def loop(self):
        name, outer = f"i{len(self.counters)}", self.pick([*self.counters, "k"])
        counted = (
            f"for {name} in range({self.pick(['3', 'k', outer, f'{outer}, 3', '2, -1, -1'])}):"
        )
        head = self.pick(
            [
                [counted],
                [counted],
                [f"{name} = -1", f"while {name} < 2 and {self.test()}:", f"    {name} += 1"],
            ]
        )
        self.counters.append(name)
        body = self.body(True)
        self.counters.pop()
        return (
            head + body + (["else:", f"    {self.simple()}"] if self.random.random() < 0.1 else [])
        )

    def body(self, in_loop, most=3):
        self.depth += 1
        lines = [x for _ in range(self.random.randint(1, most)) for x in self.statement(in_loop)]
        self.depth -= 1
        return [f"    {line}" for line in lines]

    def program(self, result):
        self.result = result
        lines = [
            "def f(M, a, b, k):",
            "    n = len(a)",
            "    ramp, order = np.arange(n) / 7, (np.arange(n) * 2) % n",
            "    N, c, s, t = np.cos(M), np.sin(a + M[0]), M[1, 0], a[1]",
            *self.body(False, 4),
            *(f"    {line}" for line in self.loop()),
            *self.body(False, 2),
            f"    return {result}",
        ]
        return "\n".join(lines) + "\n"


def check_seed(seed, backend="cpu"):
    """Returns False if the program is refused, which some patterns of aliasing may be."""
    n = (3, 5, 11, 67)[seed % 4]
    args = (wave(n, n), wave(2, n)[1].copy(), np.cos(wave(n) * 5), seed % 3)
    values = Writer(seed).program(("s, t, a, c, N", "a, M", "t, b + c")[seed % 5 % 3])
    loss = Writer(seed).program("np.sum(np.sin(M + N)) / n + np.sum(a * np.cos(b + c)) + s * t")
    try:
        agrees(define(values), *args, backend=backend, rtol=1e-8)
        f = define(loss)
        gradient = slope_agrees(f, *args, backend=backend)
        if seed % 2:
            tangent = np.cos(args[0] * 9)
            pushed = define(
                "def f(M, T, *rest):\n  return lg.jvp(lambda X: g(X, *rest), (M,), (T,))[1]", g=f
            )
            slope = lg.jit(pushed, backend=backend)(args[0], tangent, *args[1:])
            assert_same(slope, np.sum(gradient * tangent), rtol=1e-7)
        if seed % 4 == 0:
            lanes = [args[0] * (1 - 0.13 * i) for i in range(11)]
            mapped = lg.vmap(
                lambda M, a, b, k: f(M.copy(), a.copy(), b.copy(), k), (0, None, None, None)
            )
            found = lg.jit(mapped, backend=backend)(np.array(lanes), *args[1:])
            assert_same(found, np.array([f(*fresh((M, *args[1:]))) for M in lanes]), rtol=1e-8)
    except lg.CompileError as error:
        if "memory" not in error.problem:
            raise
        return False
    return True


if __name__ == "__main__":
    lg.passes.VERIFYING = True
    first, count = map(int, sys.argv[1:3])
    refused = 0
    for seed in range(first, first + count):
        try:
            refused += not check_seed(seed, *sys.argv[3:])
        except Exception as error:
            print(
                f"seed {seed}: {type(error).__name__}: {' '.join(str(error).split())[:200]}",
                flush=True,
            )
    print(f"{count} programs, {refused} refused")
