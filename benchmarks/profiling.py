"""Compare the sum of the lines that `profile` gives with the time of an ordinary call.

python benchmarks/profiling.py
"""

import time
import warnings
from statistics import geometric_mean

import programs
from cases import cases
from race import loss_of

import loopgrad as lg


def ratio(f, args: tuple) -> float:
    for _ in range(5):
        f(*args)
    lines, calls, start = lg.profile(f, *args).seconds, 0, time.perf_counter()
    while time.perf_counter() - start < 0.4:
        f(*args)
        calls += 1
    return lines * calls / (time.perf_counter() - start)


def main() -> None:
    warnings.simplefilter("ignore")
    print(f"{'':16}{'value':>10}{'gradient':>10}")
    found = []
    for case, (name, args) in cases().items():
        f = getattr(programs, name)
        found += ratio(lg.jit(f), args), ratio(lg.grad(loss_of(f, name, args)), args)
        print(f"{case:16}{found[-2]:10.2f}{found[-1]:10.2f}", flush=True)
    print(f"geometric mean {geometric_mean(found):.2f}, from {min(found):.2f} to {max(found):.2f}")


if __name__ == "__main__":
    main()
