"""Holds random programs to NumPy on every back end, and shrinks those that fail.

    python tests/fuzz.py FIRST_SEED COUNT [WORKERS]

Each runs in a worker with guard pages around its buffers, so a crash or a hang is a finding too.
"""

import itertools
import multiprocessing
import os
import random
import re
import sys
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from fuzzing import (
    aliases,
    checks,
    containers,
    costs,
    dtypes,
    guard_pages,
    linked,
    nests,
    pools,
    slices,
    tables,
    verdicts,
)
from fuzzing.shrinking import shrink
from fuzzing.verdicts import HARMLESS
from fuzzing.writing import Writer

import loopgrad as lg

DIALECTS = [
    x.DIALECT for x in (slices, nests, dtypes, containers, aliases, costs, pools, linked, tables)
]
# The checks that every program of a kind gets.
OWN = {"costs": checks.growth, "pools": checks.in_single_precision}
# Besides its values on `cpu` and `reference`, a program gets one of these, with these weights.
FURTHER = {
    (checks.slopes, "cpu"): 20,
    (checks.lanes, "cpu"): 20,
    (checks.lanes_of_slopes, "cpu"): 4,
    (checks.curvatures, "cpu"): 4,
    (checks.shards, "cpu"): 4,
    (checks.shards, "reference"): 4,
    (checks.slopes, "reference"): 4,
    (checks.lanes, "reference"): 4,
    (checks.values, "xla"): 4,
    (checks.slopes, "xla"): 1,
    (checks.lanes, "xla"): 1,
}
PATIENCE, JOBS_PER_PROCESS = 120, 3000


def case_of(source, seed, backend="cpu"):
    return checks.Case(DIALECTS[seed % len(DIALECTS)], seed, source, backend)


def program(seed):
    """The first of this seed's programs that NumPy can run."""
    for attempt in itertools.count():
        source = Writer(case_of("", seed).dialect, f"{seed} {attempt}").program()
        if verdicts.is_fit(case_of(source, seed)):
            return source


def trials(seed):
    is_smooth = case_of("", seed).dialect.is_smooth
    always = (checks.values, checks.lanes, checks.shards)
    options = [x for x in FURTHER if is_smooth or x[0] in always]
    further = random.Random(f"trial {seed}").choices(options, [FURTHER[x] for x in options])
    if own := OWN.get(case_of("", seed).dialect.name):
        further.append((own, "cpu"))
    return [(checks.values, "cpu"), (checks.values, "reference"), *further]


def verdict(source, seed, check, backend):
    return verdicts.verdict(case_of(source, seed, backend), check)


def serve(pipe):
    os.environ |= {"LOOPGRAD_CACHE_MB": "0", "LOOPGRAD_NUM_THREADS": "3"}
    warnings.simplefilter("ignore")
    # The way through Python would hide a fault in the library.
    warnings.simplefilter("error", lg.HostCallWarning)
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


def _gist(kind, message):
    return kind, re.sub(r"[^a-z]", "", message)[:12]


def _shrunk(worker, source, seed, trial, found):
    return shrink(source, lambda text: _gist(*worker.verdict(text, seed, *trial)) == _gist(*found))


def run(seeds, report=print):
    """How many programs had each outcome."""
    worker, tally = Worker(), Counter()
    for seed in seeds:
        source = program(seed)
        for trial in trials(seed):
            kind, message = found = worker.verdict(source, seed, *trial)
            if kind != "ok":
                break
        tally[kind] += 1
        if kind not in HARMLESS:
            small = source if kind == "hang" else _shrunk(worker, source, seed, trial, found)
            report(f"seed {seed}, {trial[0].__name__} on {trial[1]}: {kind}: {message}\n{small}")
        if tally.total() % 250 == 0:
            print(f"at seed {seed}, one worker has had {dict(tally)}", file=sys.stderr)
    worker.stop()
    return tally


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    first, count = map(int, sys.argv[1:3])
    workers = int(sys.argv[3]) if sys.argv[3:] else os.cpu_count()
    seeds = iter(range(first, first + count))
    with ThreadPoolExecutor(workers) as pool:
        tally = sum(pool.map(run, [seeds] * workers), Counter())
    for kind, number in tally.most_common():
        print(number, HARMLESS.get(kind, f"failed: {kind}"))
    sys.exit(bool(tally.keys() - HARMLESS.keys()))
