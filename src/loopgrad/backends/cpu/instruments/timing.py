"""The back end of `profile`. A native thread looks again and again at which site is running."""

from __future__ import annotations

import ctypes
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .... import ops
from ....ir import Location, Program
from ... import Executable
from ...complex_pairs import on_pairs
from ...llvm.builder import Function, Place
from ...llvm.machine_code import engine_with, quick_object_code
from ...llvm.procedures import Pointer, exported
from ...loop_ir import target
from ..compiling import compile_plan, plan_for
from ..emit.frames import TALLIES
from . import REPORTS, for_another_run
from .sites import Sites, with_backward_sweeps_marked

# A call that has no effects is repeated for so many seconds, unless it takes longer than those.
DURATION, _LONG_CALL = 0.5, 3
_MICROSECONDS_APART = np.intc(500)


class Timing(NamedTuple):
    """For one call."""

    seconds: dict[Location | None, float]
    tape_bytes: list[tuple[Location | None, int]]
    host_calls: list[tuple[Location | None, ops.HostFunction, int]]
    # What the seconds rest on.
    samples: int
    runs: int


def compile_program(program: Program) -> Executable:
    return on_pairs(program, _Timed)


@exported
def _sample(f: Function, site: Pointer, counts: Pointer, has_ended: Pointer) -> None:
    with f.loop():
        f.do("usleep", _MICROSECONDS_APART)
        f.break_unless(f.load(Place(has_ended.name), "monotonic").equal(0))
        count = f.word(counts, f.load(Place(site.name), "monotonic"))
        f.store(count, f.load(count) + 1)


@cache
def _sampler() -> Any:
    return engine_with(quick_object_code("\n".join(_sample.address.symbols.values())))


class _Timed:
    def __init__(self, program: Program) -> None:
        self.program = program = replace(program, body=with_backward_sweeps_marked(program.body))
        self.sites = Sites()
        self.run = compile_plan(program, self.sites.tallying(plan_for(program, target.host())))
        words = ctypes.c_int64 * self.sites.tally_count
        self.tallies = np.ctypeslib.as_array(words.from_address(self.run.address_of(TALLIES)))

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        before, self.tallies[:] = for_another_run(self.program, arguments), 0
        with self._sampling() as (counts, elapsed):
            results, runs = self.run(arguments), 1
        sites, tallies = self.sites, self.tallies.tolist()
        # The first run also grows its workspace, and so counts only if it is long or the only one.
        if ops.is_repeatable(self.program.body) and elapsed[0] < _LONG_CALL:
            end, runs = time.perf_counter() + DURATION, 0
            with self._sampling() as (counts, elapsed):
                while not runs or time.perf_counter() < end:
                    self.run(for_another_run(self.program, before))
                    runs += 1
        seconds: dict[Location | None, float] = defaultdict(float)
        each = elapsed[0] / max(counts.sum(), 1) / runs
        for count, costs in zip(counts.tolist(), sites.costs, strict=True):
            for location, cost in costs.items():
                seconds[location] += float(count * each * cost / costs.total())
        tapes = [(location, tallies[number]) for number, location in sites.tapes.values()]
        calls = [(x.location, x.function, tallies[n]) for n, x in sites.calls if x.function]
        REPORTS.get().append(Timing(seconds, tapes, calls, int(counts[1:].sum()), runs))
        return results

    @contextmanager
    def _sampling(self) -> Iterator[tuple[np.ndarray, list[float]]]:
        """Gives how often each site is seen, and a list that will hold the seconds in all."""
        counts, has_ended = np.zeros(len(self.sites.costs), np.int64), np.zeros(1, np.int64)
        sample = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(
            _sampler().get_function_address(_sample.name)
        )
        arrays, elapsed = (self.tallies, counts, has_ended), list[float]()
        thread = threading.Thread(target=lambda: sample(*(x.ctypes.data for x in arrays)))
        try:
            thread.start()
            start = time.perf_counter()
            yield counts, elapsed
            elapsed.append(time.perf_counter() - start)
        finally:
            has_ended[0] = 1
        thread.join()
