"""Holds random programs to NumPy on every back end, and shrinks those that fail.

    python tests/fuzz.py FIRST_SEED COUNT [WORKERS]

Each runs in a worker, so that a crash or a hang is a finding too. Workers have guard pages around
their buffers. Seeds take turns among the host's vectors, other widths with no AVX-512, and masks.
"""

import multiprocessing
import os
import re
import sys
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import guard_pages
import numpy as np
from oracle import agrees, assert_same, define, slope_agrees, wave
from random_programs import Writer
from traps import fresh

import loopgrad as lg
from loopgrad.backends.cpu import target

LOSS = "np.sum(np.sin(M + N)) / n + np.sum(a * np.cos(b + c)) + s * t + np.sin(sum(kept))"
RESULTS = ("s, t, a, c, N, q, m, h", "a, M, np.array(kept)", "t, b + c, q, rows[-1] + 0")
PATIENCE = 120


def arguments(seed):
    n = (3, 5, 11, 67, 19)[seed % 5]
    return wave(n, n), wave(2, n)[1].copy(), np.cos(wave(n) * 5), seed % 3


def with_result(source, result):
    return define(source.replace("RESULT", result))


def values(source, seed, backend):
    f = with_result(source, RESULTS[seed // 3 % 3])
    agrees(f, *arguments(seed), backend=backend, rtol=1e-7, strict=False)


def derivatives(source, seed, backend):
    """`grad` against `jvp` and against differences."""
    f, args = with_result(source, LOSS), arguments(seed)
    gradient, tangent = slope_agrees(f, *args, backend=backend), np.cos(args[0] * 9)
    pushed = lg.jit(
        lambda M, *rest: lg.jvp(lambda X: f(X, *rest), (M,), (tangent,)), backend=backend
    )
    assert_same(pushed(*args)[1], np.sum(gradient * tangent), rtol=1e-6)


def lanes(source, seed, backend):
    f, (M, *rest) = with_result(source, LOSS), arguments(seed)
    stack = np.array([M * (1 - 0.13 * i) for i in range(6)])
    mapped = lg.vmap(lambda M, a, b, k: f(M.copy(), a.copy(), b.copy(), k), (0, None, None, None))
    found = lg.jit(mapped, backend=backend)(stack, *rest)
    assert_same(found, np.array([f(*fresh((M, *rest))) for M in stack]), rtol=1e-7)


def trials(seed):
    """The values, and one more thing in turn."""
    extras = [
        (check, backend)
        for backend in ("cpu", "reference", "cpu")
        for check in (derivatives, lanes)
    ]
    extras += [(values, "xla"), ((derivatives, lanes)[seed // 8 % 2], "xla")]
    return [(values, "cpu"), (values, "reference"), extras[seed % 8]]


def verdict(source, seed, check, backend):
    """None if all is well, or else what kind of thing went wrong, and its message."""
    try:
        with_result(source, LOSS)(*fresh(arguments(seed)))
    except Exception as error:
        return "invalid", repr(error)
    try:
        check(source, seed, backend)
    except lg.CompileError as error:
        # Some patterns of aliasing are refused by design.
        return "refused" if "memory" in error.problem else "CompileError", error.problem
    except Exception as error:
        return type(error).__name__, " ".join(str(error).split())[:200]
    return None


def processors(host):
    narrow = replace(host, features=host.features.replace("+avx512", "-avx512"), has_masks=False)
    masked = replace(host, vector_bytes=64, has_masks=True)
    return host, replace(narrow, vector_bytes=32), masked, replace(narrow, vector_bytes=16)


def serve(pipe):
    os.environ["LOOPGRAD_CACHE_MB"] = "0"
    warnings.simplefilter("ignore")
    lg.passes.VERIFYING = True
    guard_pages.install()
    choices = processors(target.host())
    while True:
        source, seed, *trial = pipe.recv()
        target.host = lambda seed=seed: choices[seed // 7 % len(choices)]
        guard_pages.at_end = seed % 11 < 8
        pipe.send(verdict(source, seed, *trial))


class Worker:
    def __init__(self):
        self.process = None

    def verdict(self, *job):
        if not self.process:
            context = multiprocessing.get_context("spawn")
            self.pipe, theirs = context.Pipe()
            self.process = context.Process(target=serve, args=(theirs,), daemon=True)
            self.process.start()
            theirs.close()
        self.pipe.send(job)
        try:
            if self.pipe.poll(PATIENCE):
                return self.pipe.recv()
            found = "hang", f"no answer in {PATIENCE} s"
        except EOFError:
            self.process.join()
            found = "crash", f"exit {self.process.exitcode}"
        self.stop()
        return found

    def stop(self):
        if self.process:
            self.process.kill()
        self.process = None


def simpler(lines):
    """The program without each statement in turn, or with only the body of each. It still ends."""

    def depth(line):
        return len(line) - len(line.lstrip())

    for start in reversed(range(len(lines))):
        below = (i for i in range(start + 1, len(lines)) if depth(lines[i]) <= depth(lines[start]))
        end = next(below, len(lines))
        if not re.fullmatch(r" *i\d \+= 1|    return RESULT", lines[start]):
            yield start, lines[:start] + lines[end:]
        if end > start + 1 and depth(lines[start]):
            yield start, lines[:start] + [line[4:] for line in lines[start + 1 : end]] + lines[end:]


def shrink(source, still_fails):
    lines, tried_from = source.splitlines(), None
    while True:
        candidates = ((i, x) for i, x in simpler(lines) if tried_from is None or i < tried_from)
        found = next(((i, x) for i, x in candidates if still_fails("\n".join(x) + "\n")), None)
        if not found:
            return "\n".join(lines) + "\n"
        tried_from, lines = found


def run(seeds, report=print):
    """How many programs had each outcome."""
    worker, tally = Worker(), Counter()
    for seed in seeds:
        source, kind = Writer(seed).program("RESULT"), "ok"
        for trial in trials(seed):
            if found := worker.verdict(source, seed, *trial):
                kind = found[0]
                break
        tally[kind] += 1
        if kind not in ("ok", "refused"):

            def still_fails(text, seed=seed, trial=trial, kind=kind):
                return (worker.verdict(text, seed, *trial) or [""])[0] == kind

            small = source if kind in ("hang", "invalid") else shrink(source, still_fails)
            report(f"seed {seed}, {trial[0].__name__} on {trial[1]}: {kind}: {found[1]}\n{small}")
    worker.stop()
    return tally


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    workers = int(sys.argv[3]) if sys.argv[3:] else os.cpu_count()
    seeds = iter(range(first, first + count))
    with ThreadPoolExecutor(workers) as pool:
        tally = sum(pool.map(run, [seeds] * workers), Counter())
    print(dict(tally))
    sys.exit(bool(tally.keys() - {"ok", "refused"}))
