"""Seeded random programs: loops, exits, views, overlapping writes, lists, dtypes and helpers."""

import random

VECTORS, MATRICES, SCALARS = ("a", "b", "c"), ("M", "N"), ("s", "t")
# What a helper is given besides. `q` holds int32, `m` bools and `h` float32.
OTHERS = "k, n, ramp, order, q, m, h"


class Writer:
    """`x` is a view, `kept` a list of numbers and `rows` a list of arrays."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.counters = []
        self.depth = 0
        self.helpers = []

    def index(self):
        return self.pick([*self.counters, *self.counters, "0", "-1", "1", "k", "q[k] % 3"])

    def windows(self):
        """Slices that all have one length."""
        i = self.pick([*self.counters, "k", "1", "m[:3].sum()"])
        return self.pick(
            [
                [":", "::-1"],
                [f"{i}::2"],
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
                self.pick(self.rare_scalars(x, y, u, self.pick(VECTORS))),
            ]
        )

    def rare_scalars(self, x, y, u, v):
        return [
            f"np.sin(np.sum({v}[{v} > 0.234]))",
            f"np.cos(np.sum({v}[m] * h[m]))",
            f"{v}[np.argmax({v} + ramp)]",
            f"np.sin(np.prod(np.cos({u})))",
            f"min(np.sin({x}), np.cos({y}) / 3)",
            f"np.sin({x} * q[{self.index()}] / 9)",
            "np.sin(sum(kept))",
            "np.sin(kept[-1] + len(kept))",
            f"np.sin(rows[{self.pick(['0', '-1'])}].sum())",
            "np.sin(x.sum())",
        ]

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
                self.pick(
                    [
                        f"np.sin(np.cumsum({u}) / n)",
                        f"np.sin(np.sort({u} + ramp[{windows[0]}]))",
                        f"np.where(m[{windows[0]}], {u}, h[{windows[-1]}])",
                        f"np.sin({u} + q[{windows[-1]}] / 5)",
                        f"np.roll({u}, {self.index()})",
                        f"np.clip({u}, -0.345, 0.456)",
                    ]
                ),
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
                self.pick(self.rare_statements(u, windows)),
                self.pick(self.rare_statements(u, windows)),
                *(self.call(name) for name in self.helpers),
            ]
        )

    def rare_statements(self, u, windows):
        """Nothing that has a derivative flows into float32, whose rounding would hide the slope."""
        i, first, second = self.index(), self.pick(windows), self.pick(windows)
        return [
            f"q[{first}] += q[{second}] // 2 - m[{first}]",
            f"q[{i}] = np.int8(q[0] % 100) * np.int8(3)",
            f"q[:] = (q * 7 + np.argsort({u} + ramp)) % 11",
            f"m[{first}] = {self.vector(windows, 1)} > 0.012",
            f"m[{first}] ^= q[{second}] % 2 == 0",
            f"h[{first}] -= h[{second}] / 4",
            f"h[{i}] = q[{self.index()}] / 64",
            f"{u}[m] = {self.scalar(1)}",
            f"np.add.at({u}, q % n, np.sin({self.vector([':'], 1)}) / n)",
            f"x[{self.pick([':', '::2', '1:', '0'])}] {self.pick(['=', '-='])} {self.scalar(1)}",
            f"kept.append({self.scalar()})",
            f"rows.append(np.sin({self.vector(windows, 1)}))",
        ]

    def call(self, name):
        vectors, scalars = self.random.sample(VECTORS, 3), self.random.sample(SCALARS, 2)
        matrices = self.pick(["M, N", "N, M", "N.T, M"])
        views = [vectors[0] + self.pick(["", "[::-1]"]), *vectors[1:]]
        return f"{scalars[0]} = {name}({matrices}, {', '.join(views + scalars)}, {OTHERS})"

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

    def locals(self):
        view = self.line(self.pick([[":", "::-1"], ["1:", "::2"]]))
        return [f"    x, kept, rows = {view}, [s], [np.sin(a)]"]

    def helper(self):
        name, self.result = f"helper{len(self.helpers)}", "np.sin(s + t)"
        lines = [
            f"def {name}(M, N, a, b, c, s, t, {OTHERS}):",
            *self.locals(),
            *self.body(False, 2),
        ]
        self.helpers.append(name)
        return [*lines, f"    return {self.result}"]

    def program(self, result):
        helpers = [line for _ in range(self.pick([0, 0, 1, 2])) for line in self.helper()]
        self.result = result
        lines = [
            *helpers,
            "def f(M, a, b, k):",
            "    n = len(a)",
            "    ramp, order = np.arange(n) / 7, (np.arange(n) * 2) % n",
            "    N, c, s, t = np.cos(M), np.sin(a + M[0]), M[1, 0], a[1]",
            "    q, m, h = order.astype(np.int32), a > 0.1, (order / 64).astype(np.float32)",
            *self.locals(),
            *self.body(False, 4),
            *(f"    {line}" for line in self.loop()),
            *self.body(False, 2),
            f"    return {result}",
        ]
        return "\n".join(lines) + "\n"
