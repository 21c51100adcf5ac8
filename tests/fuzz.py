"""Holds random programs to NumPy on every back end, and shrinks those that fail.

    python tests/fuzz.py FIRST_SEED COUNT [WORKERS]

Each runs in a worker with guard pages around its buffers, so a crash or a hang is a finding too.
"""

import ast
import multiprocessing
import os
import random
import re
import sys
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from fuzzing import checks, containers, dtypes, guard_pages, nests, settings, slices
from fuzzing.shrinking import shrink
from fuzzing.writing import Writer
from oracle import assert_same

import loopgrad as lg

DIALECTS = [slices.DIALECT, nests.DIALECT, dtypes.DIALECT, containers.DIALECT]
# Besides its values on `cpu` and `reference`, a program gets one of these, as often as it is listed.
FURTHER = {
    (checks.slopes, "cpu"): 5,
    (checks.lanes, "cpu"): 5,
    (checks.lanes_of_slopes, "cpu"): 1,
    (checks.curvatures, "cpu"): 1,
    (checks.shards, "cpu"): 1,
    (checks.shards, "reference"): 1,
    (checks.slopes, "reference"): 1,
    (checks.lanes, "reference"): 1,
    (checks.values, "xla"): 1,
    (checks.slopes, "xla"): 0.25,
    (checks.lanes, "xla"): 0.25,
}
# Not findings: the compiler may refuse some programs, and others cannot be judged.
HARMLESS = {"ok", "refused", "departs", "unfit"}
PATIENCE, JOBS_PER_PROCESS = 120, 3000


def program(seed):
    return Writer(DIALECTS[seed % len(DIALECTS)], seed).program()


def trials(seed):
    is_smooth = DIALECTS[seed % len(DIALECTS)].is_smooth
    options = [
        x for x in FURTHER if is_smooth or x[0] in (checks.values, checks.lanes, checks.shards)
    ]
    further = random.Random(f"trial {seed}").choices(options, [FURTHER[x] for x in options])
    return [(checks.values, "cpu"), (checks.values, "reference"), *further]


def _differ(case, other, nudge=1.0):
    """Whether NumPy gives another answer for the other case, or for slightly other inputs."""
    for f, g in ((case.values(), other.values()), (case.loss(), other.loss())):
        for M, *rest in (*case.inputs(), *case.inputs(2), *case.lanes()):
            ours, theirs = checks.outcome(f, (M, *rest)), checks.outcome(g, (M * nudge, *rest))
            try:
                assert_same(
                    *(repr(x) if isinstance(x, Exception) else x for x in (ours, theirs)), 1e-8
                )
            except (AssertionError, ValueError):
                return True
    return False


def _has_kink(case, h=1e-6):
    f = case.loss()
    for M, *rest in (*case.inputs(), *case.inputs(2), *case.lanes()):
        if isinstance(checks.outcome(f, (M, *rest)), Exception):
            continue
        step = h * np.random.default_rng(0).standard_normal(M.shape)
        low, middle, high = (checks.outcome(f, (M + i * step, *rest)) for i in (-1, 0, 1))
        if not np.isclose(middle - low, high - middle, 1e-3, 1e-4 * h):
            return True
    return False


class _CopyingFirst(ast.NodeTransformer):
    def visit_Assign(self, node):
        if isinstance(node.targets[0], ast.Subscript):
            node.value = (
                ast.parse(f"__import__('copy').copy({ast.unparse(node.value)})").body[0].value
            )
        return node


def _kind_of(error, case, check):
    if isinstance(error, lg.CompileError):
        allowed = case.dialect.refusals + ("max_trips", "bound") * (case.backend == "xla")
        is_allowed = "loopgrad failed" not in str(error) and any(x in str(error) for x in allowed)
        return "refused" if is_allowed else "CompileError"
    if "when it happens to be 1" in str(error) or "64 bits" in str(error):
        return "departs"
    if _differ(
        case, replace(case, source=ast.unparse(_CopyingFirst().visit(ast.parse(case.source))))
    ):
        return "departs"
    if case.dialect.is_smooth and _differ(case, case, 1 + 1e-12):
        return "unfit"
    if check in (
        checks.slopes,
        checks.curvatures,
        checks.lanes_of_slopes,
        checks.shards,
    ) and _has_kink(case):
        return "unfit"
    return type(error).__name__


def verdict(source, seed, check, backend):
    """The kind of outcome, and a message."""
    case = checks.Case(DIALECTS[seed % len(DIALECTS)], seed, source, backend)
    try:
        outcomes = [checks.outcome(case.loss(), args) for args in case.inputs()]
    except SyntaxError:
        return "unfit", ""
    returned = [x for x in outcomes if not isinstance(x, Exception)]
    if (
        not returned
        or not all(np.isscalar(x) and abs(x) < 1e7 for x in returned)
        or any(isinstance(x, NameError) for x in outcomes)
    ):
        return "unfit", ""
    try:
        with settings.drawn(seed):
            check(case)
    except (Exception, pytest.fail.Exception) as error:
        return _kind_of(error, case, check), " ".join(str(error).split())[:300]
    return "ok", ""


def serve(pipe):
    os.environ |= {"LOOPGRAD_CACHE_MB": "0", "LOOPGRAD_NUM_THREADS": "3"}
    warnings.simplefilter("ignore")
    lg.passes.VERIFYING = True
    guard_pages.install()
    while True:
        pipe.send(verdict(*pipe.recv()))


class Worker:
    def __init__(self):
        self.process = None

    def verdict(self, *job):
        if not self.process:
            context = multiprocessing.get_context("spawn")
            self.pipe, theirs = context.Pipe()
            self.process, self.jobs = context.Process(target=serve, args=(theirs,), daemon=True), 0
            self.process.start()
            theirs.close()
        self.pipe.send(job)
        self.jobs += 1
        try:
            found = self.pipe.recv() if self.pipe.poll(PATIENCE) else ("hang", f"for {PATIENCE} s")
        except EOFError:
            self.process.join()
            found = "crash", f"exit {self.process.exitcode}"
        # Compiled code is kept for reuse, and guard pages multiply its mappings.
        if found[0] in ("hang", "crash") or self.jobs == JOBS_PER_PROCESS:
            self.stop()
        return found

    def stop(self):
        if self.process:
            self.process.kill()
        self.process = None


def run(seeds, report=print):
    """How many programs had each outcome."""
    worker, tally, seen = Worker(), Counter(), set()
    for seed in seeds:
        source = program(seed)
        for trial in trials(seed):
            kind, message = worker.verdict(source, seed, *trial)
            if kind != "ok":
                break
        tally[kind] += 1
        if tally.total() % 500 == 0:
            report(f"up to seed {seed}: {dict(tally)}")
        if kind not in HARMLESS:

            def still_fails(text, seed=seed, trial=trial, like=(kind, message)):
                return _alike(worker.verdict(text, seed, *trial), like)

            is_known = kind == "CompileError" and message[:50] in seen
            small = "" if is_known else source if kind == "hang" else shrink(source, still_fails)
            seen.add(message[:50])
            report(f"seed {seed}, {trial[0].__name__} on {trial[1]}: {kind}: {message}\n{small}")
    worker.stop()
    return tally


def _alike(first, second):
    return (
        len({(kind, re.sub(r"[^a-z]", "", message)[:12]) for kind, message in (first, second)}) == 1
    )


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    workers = int(sys.argv[3]) if sys.argv[3:] else os.cpu_count()
    seeds = iter(range(first, first + count))
    with ThreadPoolExecutor(workers) as pool:
        tally = sum(pool.map(run, [seeds] * workers), Counter())
    print(dict(tally))
    sys.exit(bool(tally.keys() - HARMLESS))
