"""Each case of the race with ten times the work: time against NumPy's, and peak memory.

    python scaling.py [--grad] [CASE ...]

Memory is the most that calls add to what the process holds, at the race's size and at the larger
one. "Input" is how much larger the arguments are. Each figure has a process of its own, which loads
the program from the disk cache, so it does not count the compiler. It reads Linux's /proc.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import programs
from cases import cases
from memory import megabytes
from race import check_value, loss_of

import loopgrad as lg


def larger(case):
    """The arguments for ten times the arithmetic."""
    rng, (_, args) = np.random.default_rng(0), cases()[case]

    def grown(array, *factors):
        """With each leading axis longer by its factor, and values of the same spread."""
        shape = [round(n * k) for n, k in zip(array.shape, (*factors, 1, 1), strict=False)]
        return rng.choice(array.ravel(), shape)

    cubic, square = 10 ** (1 / 3), 10**0.5
    match case.split("_")[0]:
        case "qr" | "lu" | "jacobi":
            return (rng.standard_normal((round(len(args[0]) * cubic),) * 2),)
        case "cholesky":
            root = grown(cases()["qr_384"][1][0][:256, :256], cubic, cubic)
            return (root @ root.T + len(root) * np.eye(len(root)),)
        case "tridiagonal":
            return grown(args[0], 10), grown(args[1], 11)[:999_999], grown(args[2], 10)
        case "soft":
            return grown(args[0], square), grown(args[1], square)
        case "adaptive":
            return *args[:2], 10 * args[2]
        case "cg":
            return grown(args[0], 10), args[1]
        case "heat":
            return grown(args[0], square, square), args[1]
        case "n":
            return grown(args[0], square), grown(args[1], square), args[2]
        case "rnn":
            return *args[:2], grown(args[2], 1, 10)
        case "mlp":
            return *args[:2], grown(args[2], 10), np.tile(args[3], (10, 1))
    return *args[:2], grown(args[2], 10)


def measure(tool, case, is_large, grad):
    name, args = cases()[case]
    args = larger(case) if is_large else args
    function = getattr(programs, name)
    if tool == "loopgrad":
        function = lg.grad(loss_of(function, name, args)) if grad else lg.jit(function)
        lg.jit(programs.heat_2d)(np.ones((300, 300)), 1)  # loads LLVM, and starts the threads
    time.sleep(0.2)  # for BLAS's threads to stop spinning
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times = megabytes("VmRSS"), []
    while len(times) < 2 or sum(times) < 0.3:
        start = time.perf_counter()
        result = function(*args)
        times.append(time.perf_counter() - start)
    size = sum(np.asarray(arg).nbytes for arg in args)
    return min(times), megabytes("VmHWM") - before, size, np.asarray(result)


def apart(*task):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measure, task)


def report(case, grad):
    row = f"{case:15}"
    figures = []
    for is_large in (False, True):
        apart("loopgrad", case, is_large, grad)  # fills the cache
        figures.append(apart("loopgrad", case, is_large, grad))
    (brief, little, small, _), (long, much, large, result) = figures
    row += f"{long * 1e3:10.1f}{long / brief:7.1f}x{little:9.1f}{much:9.1f}{large / small:7.1f}x"
    if not grad:
        seconds, memory, _, expected = apart("numpy", case, True, False)
        check_value(result, expected)
        row += f"{seconds * 1e3:10.1f}{memory:10.1f}{seconds / long:8.2f}x"
    print(row, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="CASE")
    parser.add_argument("--grad", action="store_true", help="gradients, which NumPy lacks")
    options = parser.parse_args()
    for forced in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # as in race.py
        os.environ.pop(forced, None)
    ours = f"{'':15}{'ms':>10}{'slower':>8}{'MB, 1x':>9}{'MB, 10x':>9}{'input':>8}"
    print(ours if options.grad else f"{ours}{'NumPy ms':>10}{'NumPy MB':>10}{'lead':>9}")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LOOPGRAD_CACHE_DIR"] = cache
        for case in options.names or cases():
            report(case, options.grad)


if __name__ == "__main__":
    main()
