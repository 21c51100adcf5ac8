"""Time the functions of docs/functions.md, small and large, against NumPy or SciPy.

    python sweep.py [--size small|large] [--grad] [--check] [--part I/N] [--json FILE] [WORD ...]

The calls are in sweep_calls.py, and each WORD picks those whose text has it. Small is a call on the
samples' own arguments. Large is the same on arrays grown to over 100,000 elements, or until the
plain call would take too long, so its scale may differ between machines. A lead under 1 is a line
that compiling slows down. `--grad` adds the gradient's time over the compiled value's. `--check`
only compiles and compares values, which also fills the disk cache for a timed run.
"""

import argparse
import copy
import json
import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

# A forced OpenBLAS kernel would slow NumPy down.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
from sweep_calls import Call, calls, documented, leaves

import loopgrad as lg

# Scales of the rows and columns: square, wide and tall. Each step makes the arrays 4 times as big.
LADDERS = [
    [(2**i, 2**i) for i in range(1, 8)],
    [(1, 4**i) for i in range(1, 9)],
    [(4**i, 1) for i in range(1, 9)],
]
LARGE, LARGEST, SMALLEST = 100_000, 2_000_000, 2_000  # in elements
SLOWEST, TIMING = 0.02, 0.008  # in seconds


def settle() -> None:
    """Waits until the last contender's idle threads have stopped spinning."""
    for _ in range(40):
        start = time.process_time()
        time.sleep(0.005)
        if time.process_time() - start < 0.001:
            return


def seconds(function: Callable, args: tuple, writes: bool) -> float:
    """The fastest of a few calls. A function that `writes` gets fresh arguments each time."""
    times: list[float] = []
    function(*copy.deepcopy(args))  # The second call of a compiled function builds its entry.
    deadline = time.perf_counter() + TIMING
    while len(times) < 3 or time.perf_counter() < deadline:
        given = copy.deepcopy(args) if writes else args
        start = time.perf_counter()
        function(*given)
        times.append(time.perf_counter() - start)
    return min(times)


def size_of(result: object) -> int:
    return sum(getattr(leaf, "size", 1) for leaf in leaves(result) if not isinstance(leaf, type))


def climb(call: Call, ladder: list[tuple[int, int]]) -> tuple[int, tuple[int, int]]:
    """The last scale that makes sense, and how many elements the call then reads or gives."""
    reached, before = (0, (1, 1)), np.inf
    for scale in ladder:
        args = call.arguments(*scale)
        try:
            start = time.thread_time()
            result = call.function(*args)
            took = time.thread_time() - start
            work = max(call.elements_read(args), size_of(result))
        except Exception:  # The shapes no longer fit.
            break
        if work == reached[0] and took < SLOWEST / 100:
            break
        growth = work / reached[0] if reached[0] else 1
        reached = work, scale
        if took * min(max(took / before, 4), 16) > SLOWEST:
            return LARGE, scale  # As large as there is time for.
        if work >= LARGE or max(work * growth, 4 * size_of(args)) > LARGEST:
            break
        before = max(took, 1e-6)
    return reached


def large_scale(call: Call) -> tuple[int, int] | None:
    best = (0, (1, 1))
    for ladder in LADDERS:
        best = max(best, climb(call, ladder), key=lambda reached: reached[0])
        if best[0] >= LARGE:
            break
    return best[1] if best[0] >= SMALLEST else None


def check(got: object, want: object) -> None:
    """Floats may differ by a share of the largest, as long sums that cancel do."""
    for ours, theirs in zip(leaves(got), leaves(want), strict=True):
        if np.asarray(theirs).dtype.kind in "fc":
            ours, theirs = np.ma.filled(ours, 0), np.ma.filled(theirs, 0)
            tolerance = np.finfo(theirs.dtype).eps ** 0.5
            largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=1e-3)
            assert ours.shape == theirs.shape, (ours.shape, theirs.shape)
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance * largest)
        else:
            np.testing.assert_array_equal(ours, theirs)


def gradient_of(call: Call, args: tuple, result: object) -> Callable | None:
    """That of a weighted sum of the results, by the first argument of floats."""
    function, several = call.function, isinstance(result, tuple | list)
    by = [i for i, x in enumerate(args) if getattr(x, "dtype", None) == "f8"]
    weights = [
        (i, np.cos(np.arange(np.size(x))).reshape(np.shape(x)))
        for i, x in enumerate(result if several else [result])
        if isinstance(x, np.ndarray | np.generic | float) and np.asarray(x).dtype.kind in "fc"
    ]

    def loss(*args):
        results = function(*args) if several else (function(*args),)
        return sum([np.sum(weight * results[i]).real for i, weight in weights])

    is_draw = "size=A.shape" in call.text
    return lg.grad(loss, by[0]) if call.smooth and by and weights and not is_draw else None


def measure(call: Call, size: str, grad: bool, timing: bool) -> dict:
    scale = large_scale(call) if size == "large" else (1, 1)
    if scale is None:
        return {}
    args, row = call.arguments(*scale), {"scale": scale}
    theirs, ours = copy.deepcopy(args), copy.deepcopy(args)
    try:
        result, contenders = call.function(*theirs), {"plain": call.function}
        compiled = lg.jit(call.function)
        check((compiled(*ours), ours), (result, theirs))
        contenders["jit"] = compiled
        if grad and (gradient := gradient_of(call, args, result)):
            try:
                gradient(*copy.deepcopy(args))
                contenders["grad"] = gradient
            except lg.CompileError as error:
                row["no gradient"] = " ".join(str(error).split())[:300]
    except Exception as error:  # a refusal or a wrong result is a line of the report
        return row | {"failed": f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"}
    writes = not all(map(np.array_equal, args, theirs))
    for name, function in contenders.items() if timing else ():
        if size == "large":
            settle()
        row[name] = seconds(function, args, writes)
    return row


def rank(rows: dict[str, dict], title: str, over: str, under: str, sign: int) -> list[float]:
    """Prints the ratio of two times for each row, the worst first."""
    both = {text: row for text, row in rows.items() if over in row and under in row}
    ratios = {text: row[over] / row[under] for text, row in both.items()}
    if ratios:
        print(f"\n{title:>7}{over + ', µs':>12}{under + ', µs':>12}{'scale':>10}")
    for text in sorted(ratios, key=lambda text: sign * ratios[text]):
        times = "".join(f"{both[text][name] * 1e6:12.1f}" for name in (over, under))
        scale = "x".join(map(str, both[text]["scale"]))
        print(f"{ratios[text]:7.2f}{times}{scale:>10}  {text[:100]}")
    return list(ratios.values())


def report(size: str, rows: dict[str, dict], chosen: list[Call]) -> None:
    print(f"\n== {size}")
    leads, ratios = rank(rows, "lead", "plain", "jit", 1), rank(rows, "ratio", "grad", "jit", -1)
    print()
    for text, row in rows.items():
        for problem in row.keys() & {"failed", "no gradient"}:
            print(f"{problem.capitalize()} at {row['scale']}: {text}\n    {row[problem]}")
    grown, stuck = set(), set()
    for call in chosen:
        (grown if rows[call.text] else stuck).update(call.functions())
    list_functions("No large form", lambda name: name in stuck - grown)
    failed, ran = sum("failed" in row for row in rows.values()), sum(map(bool, rows.values()))
    print(f"{size}: {ran} of {len(rows)} calls have this size, and {failed} failed")
    if leads:
        slower = sum(lead < 0.9 for lead in leads)
        print(f"{size}: lead {geometric_mean(leads):.2f}x; {slower} of {len(leads)} under 0.9x")
    if ratios:
        print(f"{size}: gradient over value {geometric_mean(ratios):.2f}x, of {len(ratios)}")


def list_functions(title: str, wanted: Callable[[str], bool]) -> None:
    for home, names in documented().items():
        if found := [name for name in names if wanted(f"{home}.{name}")]:
            print(f"{title} in {home}:", "all" if found == names else " ".join(found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--size", choices=["small", "large"], help="both, if not given")
    parser.add_argument("--grad", action="store_true")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--part", default="1/1", metavar="I/N", help="every Nth call from the Ith")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    part, parts = map(int, options.part.split("/"))
    every = calls()
    chosen = [call for call in every if any(word in call.text for word in options.words or [""])]
    chosen, results = chosen[part - 1 :: parts], {}
    if not options.words and part == 1:
        covered = set().union(*(call.functions() for call in every))
        list_functions("No sample", lambda name: name not in covered)
    for size in [options.size] if options.size else ["small", "large"]:
        results[size] = {
            call.text: measure(call, size, options.grad, not options.check) for call in chosen
        }
        if options.json:
            options.json.write_text(json.dumps(results, indent=1))
        report(size, results[size], chosen)


if __name__ == "__main__":
    main()
