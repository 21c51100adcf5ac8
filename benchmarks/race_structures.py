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


class Case(NamedTuple):
    function: Callable
    port: Callable
    inputs: Callable[[int], tuple]
    size: int


CASES = {
    "int_keys": Case(int_keys, int_keys_by_numba, lambda n: (n,), 1_000_000),
    "dijkstra": Case(dijkstra, dijkstra, graph, 100_000),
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
