"""Race loopgrad against NumPy on whole programs, which no other peer compiles unchanged.

python race_apps.py [CASE ...]
"""

import sys
import time
from collections.abc import Callable
from statistics import geometric_mean, median

import apps
import numpy as np

import loopgrad as lg


def timed(function: Callable, args: tuple) -> tuple[object, float, float]:
    """The result, the median seconds of a call, and what the first call took beyond that."""
    times: list[float] = []
    while len(times) < 4 or (sum(times[1:]) < 0.4 and len(times) < 300):
        start = time.perf_counter()
        result = function(*args)
        times.append(time.perf_counter() - start)
    return result, median(times[1:]), max(times[0] - median(times[1:]), 0.0)


def main() -> None:
    cases, leads = apps.cases(), []
    print("| Case | NumPy | loopgrad | Lead | Compile | Gradient | Its compile |")
    print("|---" + "|--:" * 6 + "|")
    for name in sys.argv[1:] or cases:
        function, args = cases[name]
        want, theirs, _ = timed(function, args)
        got, ours, compiling = timed(lg.jit(function), args)
        np.testing.assert_allclose(got, want, 1e-8)
        _, gradient, differentiating = timed(lg.grad(function), args)
        leads.append(theirs / ours)
        print(
            f"| `{name}` | {theirs * 1e3:.2f} | {ours * 1e3:.2f} | {leads[-1]:.1f}x |"
            f" {compiling * 1e3:.0f} | {gradient * 1e3:.2f} | {differentiating * 1e3:.0f} |",
            flush=True,
        )
    print(f"\nIn ms. Lead: geometric mean {geometric_mean(leads):.1f}x, worst {min(leads):.1f}x.")


if __name__ == "__main__":
    main()
