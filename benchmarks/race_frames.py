"""Race likelihoods over data frames against the same functions under plain pandas.

    python race_frames.py [--rows 100 1000000] [--fresh] [CASE ...]

pandas has no gradient, so the last column is against one evaluation of the plain function.
`--fresh` gives each call a new copy of the frame, so that nothing is kept between calls.
"""

import argparse
import time
import warnings
from collections.abc import Callable

import numpy as np
from likelihoods import CASES, patients

import loopgrad as lg

# pandas takes minutes to loop over a million rows, so these get no more than this many.
LOOPS = """random_intercepts gaussian_process_by_subject garch hawkes reinforcement_learning tobit
    frailty pharmacokinetics"""
MOST_ROWS = {"cox_by_risk_sets": 2_000} | dict.fromkeys(LOOPS.split(), 10_000)


def best(function: Callable, args: tuple, runs: int, is_fresh: bool) -> float:
    """In microseconds."""
    times = []
    for _ in range(runs):
        given = [x.copy() for x in args] if is_fresh else args
        start = time.perf_counter()
        function(*given)
        times.append(time.perf_counter() - start)
    return 1e6 * min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="CASE")
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 1_000_000])
    parser.add_argument("--fresh", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", lg.ZeroDerivativeWarning)
    for rows in options.rows:
        print("| Case | Rows | pandas | `jit` | Over pandas | `value_and_grad` | Over pandas |")
        print("|---" + "|--:" * 6 + "|")
        leads = []
        for name in options.names or CASES:
            function, theta = CASES[name]
            args = theta, patients(count := min(rows, MOST_ROWS.get(name, rows)))
            compiled, runs = lg.jit(function), 50 if count < 1000 else 8
            np.testing.assert_allclose(compiled(*args), function(*args), 1e-8)
            plain = best(function, args, runs // 4, options.fresh)
            both = compiled, lg.value_and_grad(function)
            ours = [best(f, args, runs, options.fresh) for f in both]
            leads.append([plain / x for x in ours])
            cells = " | ".join(f"{x:,.0f} | {plain / x:.1f}x" for x in ours)
            print(f"| `{name}` | {count:,} | {plain:,.0f} | {cells} |", flush=True)
        value, gradient = np.exp(np.log(leads).mean(0))
        print(f"\nIn µs. Geometric means: {value:.1f}x and {gradient:.1f}x.\n")


if __name__ == "__main__":
    main()
