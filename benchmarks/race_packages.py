"""Hold loopgrad to calls of other people's packages: their values, their slopes and their speed.

python race_packages.py [--plain | --time] [PACKAGE | PACKAGE.CASE ...]

Each file in packages/ has `CASES`, a dict of `name: (function, *arguments)`. A function returns
numbers and arrays, in any tuples, lists and dicts, and its gradient is taken by its first argument.
A file's `WITH_NUMBA` names the cases that the package itself runs under Numba.
"""

import argparse
import copy
import importlib
import multiprocessing
import os
import re
import signal
import sys
import sysconfig
import time
import traceback
import warnings
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import loopgrad as lg
from loopgrad.frontend.host.fallback import calling

calling.WARNS_OUTSIDE_LOOPS = True
# Each case runs in a fork, which Numba's other pools of threads do not survive.
os.environ.setdefault("NUMBA_THREADING_LAYER", "workqueue")
FOLDER = Path(__file__).parent / "packages"
# A long step can cross a kink, and a short one drown in rounding.
STEPS = (1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
LEAST_TRIPS = 10


@dataclass
class Outcome:
    failures: list[str] = field(default_factory=list)
    host_calls: set[str] = field(default_factory=set)
    kind: str = "whole arrays"
    lead: float | None = None
    timings: str = ""


def call(function, args):
    return function(*copy.deepcopy(args))


def assert_same(got, want):
    if isinstance(want, dict):
        assert list(got) == list(want), "the keys differ"
        assert_same(tuple(got.values()), tuple(want.values()))
    elif isinstance(want, tuple | list):
        assert type(got) is type(want), f"{type(got)} for {type(want)}"
        for ours, theirs in zip(got, want, strict=True):
            assert_same(ours, theirs)
    elif np.asarray(want).dtype.kind in "fc":
        single = np.asarray(want).dtype.char in "fF"
        tolerance = 1e-4 if single else 1e-7
        np.testing.assert_allclose(got, want, tolerance, size_of(want) * tolerance, strict=True)
    elif type(want) is int:  # It is promoted if another path gives a float.
        assert got == want, f"{got} for {want}"
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def size_of(values):
    values = np.asarray(values)
    return np.max(np.abs(values), where=np.isfinite(values), initial=0.0) or 1.0


def weights_for(result, rng):
    """Random weights that give each float array of the result a like share in `weighted`."""
    if isinstance(result, dict):
        return {key: weights_for(item, rng) for key, item in result.items()}
    if isinstance(result, tuple) or (isinstance(result, list) and not is_array_like(result)):
        return tuple(weights_for(item, rng) for item in result)
    values = np.asarray(result)
    if values.dtype.kind not in "fc":
        return None
    weights = rng.uniform(0.5, 1.5, values.shape) * np.isfinite(values) / size_of(values)
    return np.asarray(weights * (1 + 0.5j) if values.dtype.kind == "c" else weights)


def is_array_like(items):
    numbers = np.ndarray | np.number | int | float | complex
    return all(isinstance(x, numbers) for x in items) and len({np.shape(x) for x in items}) == 1


def weighted(result, weights):
    if weights is None:
        return 0.0
    if isinstance(weights, dict):
        return sum([weighted(result[key], part) for key, part in weights.items()], 0.0)
    if isinstance(weights, tuple):
        return sum([weighted(result[i], part) for i, part in enumerate(weights)], 0.0)
    return np.sum(np.real(np.where(weights != 0, np.asarray(result), 0.0) * weights))


def differences(scalar, args):
    """For two directions, each with its central differences at several steps."""
    x, *rest = args
    sizes = np.where(np.asarray(x) != 0, np.abs(x), size_of(x))
    for direction in np.random.default_rng(1).standard_normal((2, *np.shape(x))) * sizes:
        ends = [[call(scalar, (x + s * direction, *rest)) for s in (h, -h)] for h in STEPS]
        yield direction, np.subtract(*np.transpose(ends)) / STEPS / 2


def assert_smooth(scalar, args):
    for _, slopes in differences(scalar, args):
        assert np.isclose(slopes[:-1], slopes[1:], 1e-4, 1e-6).any(), f"not smooth: {slopes}"


def assert_slope(scalar, args):
    gradient = call(lg.jit(lg.grad(scalar)), args)
    for direction, slopes in differences(scalar, args):
        slope = np.sum(gradient * direction)
        assert np.isclose(slope, slopes, 1e-4, 1e-6).any(), f"{slope} for {slopes}"


def loops_in_python(function, args):
    """Whether one call runs a line again and again, outside NumPy, SciPy and Python's library."""
    theirs = (*np.__path__, *importlib.import_module("scipy").__path__)
    runs, library = Counter(), sysconfig.get_path("stdlib")

    def on_line(frame, event, _):
        runs[frame, frame.f_lineno] += event == "line"
        return on_line

    def on_call(frame, *_):
        file = frame.f_code.co_filename
        is_standard = file.startswith((library, "<")) and "site-packages" not in file
        return None if is_standard or file.startswith(theirs) else on_line

    args = copy.deepcopy(args)
    sys.settrace(on_call)
    try:
        function(*args)
    finally:
        sys.settrace(None)
    return max(runs.values(), default=0) >= LEAST_TRIPS


def best_seconds(function, args):
    times, end = [], time.perf_counter() + 0.3
    while len(times) < 3 or time.perf_counter() < end:
        given = copy.deepcopy(args)
        start = time.perf_counter()
        function(*given)
        times.append(time.perf_counter() - start)
    return min(times)


def in_brief(error):
    """With only the innermost frame of each blocker."""
    return re.sub(r"(?:  File .*\n    .*\n)+(?=  File )|\n(?=\n)", "", str(error))[:800]


def try_case(function, args, with_numba, options):
    outcome, want, compiled = Outcome(), call(function, args), lg.jit(function)
    weights = weights_for(want, np.random.default_rng(0))

    def scalar(*args):
        return weighted(function(*args), weights)

    def attempt(part, check):
        """The processor's time for the check, if it passes."""
        start = sum(os.times()[:4])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", lg.HostCallWarning)
            try:
                check()
            except Exception as error:
                text = traceback.format_exc() if options.verbose else in_brief(error)
                outcome.failures.append(f"{part}: {type(error).__name__}: {text}")
                return None
        outcome.host_calls |= {f"{x.message}" for x in caught if x.category is lg.HostCallWarning}
        return sum(os.times()[:4]) - start

    if options.plain:
        attempt("repeat", lambda: assert_same(call(function, args), want))
        attempt("differences", lambda: assert_smooth(scalar, args))
        return outcome
    first = attempt("value", lambda: assert_same(call(compiled, args), want))
    if first is None:
        return outcome
    first_gradient = attempt("gradient", lambda: assert_slope(scalar, args))
    if options.time:
        if with_numba or loops_in_python(function, args):
            outcome.kind = "Numba" if with_numba else "loops"
        plain, ours = best_seconds(function, args), best_seconds(compiled, args)
        outcome.lead = plain / ours
        outcome.timings = (
            f"{plain * 1e3:9.3f} {ours * 1e3:9.3f} ms {outcome.lead:7.1f}x  {outcome.kind:12}"
            f" first calls {first:.1f} s, {first_gradient or np.nan:.1f} s"
        )
    return outcome


def apart(function, *args, seconds=0):
    """Call it in a fork, so that a crash, a hang or an import affects nothing else."""
    reader, writer = multiprocessing.Pipe(duplex=False)

    def work():
        signal.alarm(seconds)
        writer.send(function(*args))

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    writer.close()
    try:
        return reader.recv()
    except EOFError:
        return None
    finally:
        process.join()


def try_package(name, options):
    package, _, only = name.partition(".")
    module, outcomes = importlib.import_module(f"packages.{package}"), {}
    warnings.simplefilter("ignore")
    for case in [only] if only else module.CASES:
        function, *args = module.CASES[case]
        with_numba = case in getattr(module, "WITH_NUMBA", ())
        outcome = apart(try_case, function, args, with_numba, options, seconds=options.limit)
        outcome = outcomes[f"{package}.{case}"] = outcome or Outcome(["crashed, or out of time"])
        print(f"{'FAIL' if outcome.failures else 'ok':4} {package}.{case:28} {outcome.timings}")
        for text in (*outcome.failures, *(f"host call: {x}" for x in outcome.host_calls)):
            print("       " + text.strip().replace("\n", "\n         "))
        sys.stdout.flush()
    print(f"{name}: {sum(not x.failures for x in outcomes.values())} of {len(outcomes)} pass\n")
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(x.stem for x in FOLDER.glob("*.py")))
    parser.add_argument("--plain", action="store_true", help="check the cases, without loopgrad")
    parser.add_argument("--time", action="store_true", help="time plain and compiled calls")
    parser.add_argument("--limit", type=int, default=300, help="seconds for each case")
    parser.add_argument("--verbose", action="store_true", help="print tracebacks")
    options, outcomes = parser.parse_args(), {}
    for name in options.names:
        outcomes |= apart(try_package, name, options) or {name: Outcome(["cannot be imported"])}
    for kind in ("loops", "whole arrays", "Numba"):
        leads = {name: x.lead for name, x in outcomes.items() if x.kind == kind and x.lead}
        if leads:
            worst = min(leads, key=leads.get)
            print(
                f"Lead for {len(leads)} with {kind}: geometric mean"
                f" {geometric_mean(leads.values()):.1f}x, worst {leads[worst]:.2f}x ({worst})"
            )
    failed = [name for name, outcome in outcomes.items() if outcome.failures]
    print(f"{len(outcomes) - len(failed)} of {len(outcomes)} pass")
    sys.exit(f"Failed: {' '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
