"""How compile time grows with a program's length, the depth of its loops, its calls and branches.

python benchmarks/long_programs.py
"""

import linecache
import os
import time
from collections.abc import Callable

import numpy as np

import loopgrad as lg
from loopgrad.backends.cpu import building

# Two of these are about as long as the longest function in apps.py.
STAGE = """
    for step in range(n):
        flux = np.where(x[1:] > x[:-1], x[1:], x[:-1]) * {rate}
        x[1:] -= 0.1 * flux
        x[:-1] += 0.1 * flux
        level = np.sum(x * x) / len(x)
        if level > 2.0:
            x /= np.sqrt(level)
        elif level < 1e-3:
            break
        for i in range(1, len(x)):
            w = np.exp(-abs(x[i] - x[i - 1]))
            if w > 0.5:
                x[i] += 0.01 * w * x[i - 1]
            total += w * A[i, :i] @ x[:i]
        while np.max(np.abs(x)) > 3.0:
            x = 0.9 * np.tanh(A @ x)
        total += np.log1p(level)
"""


def define(body: str, helper: str = "") -> Callable[..., float]:
    source = f"def f(x, A, n):\n    x, total = x.copy(), 0.0\n{body}\n    return total + x.sum()\n"
    source += helper
    file = f"<{hash(source)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    names = {"np": np}
    exec(compile(source, file, "exec"), names)
    return names["f"]


def long(stages: int) -> Callable[..., float]:
    return define("".join(STAGE.format(rate=1 + i / 100) for i in range(stages)))


def calling(calls: int) -> Callable[..., float]:
    stage = STAGE.format(rate="rate")
    helper = f"def stage(x, A, n, rate):\n    x, total = x.copy(), 0.0{stage}    return x + total\n"
    lines = (f"    x = stage(x, A, n, {1 + i / 100})\n" for i in range(calls))
    return define("".join(lines), helper)


def deep(depth: int) -> Callable[..., float]:
    lines = []
    for level in range(1, depth + 1):
        pad, i = "    " * level, f"i{level}"
        lines += [f"{pad}for {i} in range(n):", f"{pad}    s{level} = np.sin(x[{i}] + total)"]
        lines += [f"{pad}    if s{level} > 0.99:", f"{pad}        break"]
        lines += [
            f"{pad}    x[{i}:] += 0.01 * s{level} * A[{i}, {i}:]",
            f"{pad}    total += s{level}",
        ]
    return define("\n".join(lines))


def chain(arms: int) -> Callable[..., float]:
    arm = "\n        elif t < {0} / 200:\n            total += np.sin({0} * t) * x[1]"
    start = "    for t in x:\n        if t < 0:\n            return t"
    return define(start + "".join(map(arm.format, range(arms))))


def seconds(f: Callable[..., object]) -> float:
    building._recent.clear()  # Else a long program would reuse the loops of a short one.
    start = time.perf_counter()
    f(np.linspace(0, 1, 20), np.eye(20), 2)
    return time.perf_counter() - start


def main() -> None:
    os.environ["LOOPGRAD_CACHE_MB"] = "0"
    seconds(lg.grad(deep(1)))
    print(f"{'compile, s':16}{'value':>18}{'gradient':>18}")
    kinds = (long, (2, 20), "stages"), (deep, (2, 8), "loops deep"), (calling, (1, 12), "calls")
    for make, sizes, unit in (*kinds, (chain, (20, 200), "elifs")):
        rows = [[seconds(way(make(size))) for way in (lg.jit, lg.grad)] for size in sizes]
        for size, row in zip(sizes, rows, strict=True):
            cells = (
                f"{t:10.2f} ({t / first:4.1f}x)" for t, first in zip(row, rows[0], strict=True)
            )
            print(f"{f'{size} {unit}':16}{''.join(cells)}")


if __name__ == "__main__":
    main()
