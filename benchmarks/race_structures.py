"""Race loopgrad against plain Python and Numba on programs that are built on data structures.

    python race_structures.py [--scale 10] [CASE ...]

`--scale` multiplies the sizes, to show how time grows. Python gets lists in the place of vectors,
since it is faster on those. Numba gets a port, with its own containers.
"""

import argparse
import heapq
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from numba import types

import loopgrad as lg


def int_keys(n):
    totals = {}
    for i in range(2 * n):
        key = i % n * 2654435761 % 2**32
        totals[key] = totals.get(key, 0.0) + i
    return sum(totals.get(i * 3 * 2654435761 % 2**32, 1.0) for i in range(n))


def int_keys_by_numba(n):
    totals = numba.typed.Dict.empty(types.int64, types.float64)
    for i in range(2 * n):
        key = i % n * 2654435761 % 2**32
        totals[key] = totals.get(key, 0.0) + i
    found = 0.0
    for i in range(n):
        found += totals.get(i * 3 * 2654435761 % 2**32, 1.0)
    return found


def dijkstra(starts, ends, weights):
    best, queue, total = {0: 0.0}, [(0.0, 0)], 0.0
    while queue:
        distance, node = heapq.heappop(queue)
        if distance > best[node]:
            continue
        total += distance
        for edge in range(starts[node], starts[node + 1]):
            other, through = ends[edge], distance + weights[edge]
            if through < best.get(other, math.inf):
                best[other] = through
                heapq.heappush(queue, (through, other))
    return total


def graph(n):
    """Six edges from each node, to any others."""
    rng = np.random.default_rng(0)
    return np.arange(n + 1) * 6, rng.integers(0, n, 6 * n), rng.uniform(1, 9, 6 * n)


class Cell:
    def __init__(self, centre, size):
        self.centre, self.size = centre, size
        self.mass, self.moment = 0.0, np.zeros(2)
        self.body, self.children = None, None

    def insert(self, position):
        if self.mass == 0.0:
            self.body = position
        else:
            if self.children is None:
                corners = [np.array([i, j]) for i in (-1, 1) for j in (-1, 1)]
                half = self.size / 2
                self.children = [Cell(self.centre + c * half / 2, half) for c in corners]
                self.child_for(self.body).insert(self.body)
                self.body = None
            self.child_for(position).insert(position)
        self.mass += 1.0
        self.moment += position

    def child_for(self, position):
        east, north = position > self.centre
        return self.children[2 * int(east) + int(north)]

    def potential(self, position):
        if self.mass == 0.0:
            return 0.0
        distance = np.sqrt(np.sum((self.moment / self.mass - position) ** 2) + 1e-4)
        if self.children is None or self.size < 0.6 * distance:
            return -self.mass / distance
        return sum(child.potential(position) for child in self.children)


def barnes_hut(positions):
    root = Cell(np.zeros(2), 2.0)
    for position in positions:
        root.insert(position)
    return sum(root.potential(position) for position in positions) / len(positions)


CELL = np.dtype(
    [(name, float) for name in ("x", "y", "size", "mass", "mx", "my", "bx", "by")]
    + [("children", int)]
)


@numba.njit
def insert_by_numba(cells, count, number, x, y):
    """Returns how many cells there are. A cell's four children are next to each other."""
    cell = cells[number]
    if cell.mass == 0.0:
        cell.bx, cell.by = x, y
    else:
        if cell.children == 0:
            cell.children, quarter = count, cell["size"] / 4
            for i in (-1, 1):
                for j in (-1, 1):
                    child, count = cells[count], count + 1
                    child.x, child.y = cell.x + i * quarter, cell.y + j * quarter
                    child["size"] = 2 * quarter
            own = cell.children + 2 * (cell.bx > cell.x) + (cell.by > cell.y)
            count = insert_by_numba(cells, count, own, cell.bx, cell.by)
        count = insert_by_numba(cells, count, cell.children + 2 * (x > cell.x) + (y > cell.y), x, y)
    cell.mass, cell.mx, cell.my = cell.mass + 1.0, cell.mx + x, cell.my + y
    return count


@numba.njit
def potential_by_numba(cells, number, x, y):
    cell = cells[number]
    if cell.mass == 0.0:
        return 0.0
    distance = np.sqrt((cell.mx / cell.mass - x) ** 2 + (cell.my / cell.mass - y) ** 2 + 1e-4)
    if cell.children == 0 or cell["size"] < 0.6 * distance:
        return -cell.mass / distance
    total = 0.0
    for child in range(cell.children, cell.children + 4):
        total += potential_by_numba(cells, child, x, y)
    return total


def barnes_hut_by_numba(positions):
    cells, count, root, total = np.zeros(4 * len(positions), CELL), np.int64(1), np.int64(0), 0.0
    cells[root]["size"] = 2.0
    for x, y in positions:
        count = insert_by_numba(cells, count, root, x, y)
    for x, y in positions:
        total += potential_by_numba(cells, root, x, y)
    return total / len(positions)


def bodies(n):
    return (np.random.default_rng(0).uniform(-1, 1, (n, 2)),)


def quadrature(p, tolerance):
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
    return refine(0.0, 4.0, fa, fm, fb, 4 * (fa + 4 * fm + fb) / 6, tolerance)


@numba.njit
def chirp_by_numba(p, t):
    return math.exp(-p[0] * t) * math.cos(p[1] * t * t)


@numba.njit
def refine_by_numba(p, a, b, fa, fm, fb, whole, tolerance):
    m = (a + b) / 2
    fl, fr = chirp_by_numba(p, (a + m) / 2), chirp_by_numba(p, (m + b) / 2)
    left, right = (m - a) * (fa + 4 * fl + fm) / 6, (b - m) * (fm + 4 * fr + fb) / 6
    if abs(left + right - whole) <= 15 * tolerance:
        return left + right + (left + right - whole) / 15
    first = refine_by_numba(p, a, m, fa, fl, fm, left, tolerance / 2)
    return first + refine_by_numba(p, m, b, fm, fr, fb, right, tolerance / 2)


def quadrature_by_numba(p, tolerance):
    fa, fm, fb = chirp_by_numba(p, 0.0), chirp_by_numba(p, 2.0), chirp_by_numba(p, 4.0)
    return refine_by_numba(p, 0.0, 4.0, fa, fm, fb, 4 * (fa + 4 * fm + fb) / 6, tolerance)


def chirp(n):
    """It swings about n times, and the calls grow in proportion."""
    return np.array([0.4, n * np.pi / 8]), 1e-8


class Case(NamedTuple):
    function: Callable
    port: Callable
    inputs: Callable[[int], tuple]
    size: int


CASES = {
    "int_keys": Case(int_keys, int_keys_by_numba, lambda n: (n,), 1_000_000),
    "dijkstra": Case(dijkstra, dijkstra, graph, 100_000),
    "barnes_hut": Case(barnes_hut, barnes_hut_by_numba, bodies, 20_000),
    "quadrature": Case(quadrature, quadrature_by_numba, chirp, 1_000),
}


def timed(function: Callable, args: tuple, runs: int) -> tuple[object, float]:
    """The best of several runs, in processor time."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        result = function(*args)
        times.append(time.process_time() - start)
    return result, min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="CASE")
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    print("| Case | Size | Python | Numba | loopgrad | Over Python | Over Numba |")
    print("|---" + "|--:" * 6 + "|")
    for name in options.names or CASES:
        case = CASES[name]
        args = case.inputs(size := round(case.size * options.scale))
        listed = tuple(x.tolist() if np.ndim(x) == 1 else x for x in args)
        want, plain = timed(case.function, listed, 2)
        times = [plain]
        for compiled in (numba.njit(case.port), lg.jit(case.function)):
            got, seconds = timed(compiled, args, 6)
            np.testing.assert_allclose(got, want, 1e-8)
            times.append(seconds)
        cells = " | ".join(f"{seconds * 1e3:.1f}" for seconds in times)
        leads = " | ".join(f"{seconds / times[-1]:.1f}x" for seconds in times[:-1])
        print(f"| `{name}` | {size:,} | {cells} | {leads} |", flush=True)
    print("\nIn ms.")


if __name__ == "__main__":
    main()
