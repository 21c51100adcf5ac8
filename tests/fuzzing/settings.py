"""Ways to compile a program that must not change its answer, which each seed draws from."""

import importlib
import random
import re
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

from loopgrad.backends.cpu import building
from loopgrad.backends.llvm import machine_code
from loopgrad.backends.loop_ir import target
from loopgrad.dispatch import functions

from . import guard_pages, stack_checks

# With these, a small program takes the paths that are meant for large ones, or the reverse.
THRESHOLDS = {
    "backends.cpu.analysis.products": [
        dict(BLAS_WORK=0, _BLAS_WORK_ON_A_THREAD=0, OWN_BYTES=0, _OWN_BYTES_IF_THIN=0)
    ],
    "backends.cpu.analysis.fusion": [dict(SMALL_BYTES=0), dict(_CACHE_BYTES=0)],
    "backends.cpu.emit.outlining": [
        dict(_LONG=0, _SLOW_PIECE=0, _RUN=run, _RUN_IN_LOOP=run, _SLOW=0) for run in (40, 300)
    ],
    "backends.cpu.prepare.block_sizes": [
        dict(LEAST_GAIN=0, _BLOCK_BYTES=bytes, _OVERHEAD=0, _COPIES=0, _FEWEST_ROWS=2)
        for bytes in (8, 200)
    ],
    "backends.cpu.prepare.deferring": [dict(_DEPTH=1, _LEAST_BYTES=8)],
    "backends.cpu.prepare.layouts": [dict(_LONG_AXIS=1, _MANY_ELEMENTS=0)],
    "backends.cpu.prepare.shared_sums": [
        dict(_LEAST_WORK=0, _STRETCH_WORK=1e-9, _WORK_PER_ELEMENT=0, _STRETCHES=3)
    ],
    "transforms.batching.raising": [dict(_FEW_TRIPS=2, _STRIP=n) for n in (3, 99)],
    "backends.cpu.prepare.lanes": [dict(_TINY_LANE=0, _SMALL_LANE=0), dict(_TINY_LANE=400)],
    "backends.cpu.prepare.outer_products": [dict(_FEWEST_TRIPS=2, _SHORTEST_FACTOR=2, BATCH=4)],
    "backends.cpu.prepare.preparation": [dict(_SHORT_DOT=8, _SHORT_MATRIX_PRODUCT=8)],
    "frontend.functions.choosing": [dict(_CHEAP=0, _CHEAP_UNDER_BRANCHES=0)],
    "frontend.functions.sharing": [
        dict(_LARGE=0, _MOST_GROWTH=99),
        dict(_MANY_CALLS=1, _LONG_SOURCE=0),
    ],
    "transforms.calls.machine": [dict(_MOST_COPIED=0)],
    "library.numpy.ordering.sorting": [dict(_SHORT_LINE=0, _FEW=0)],
    "library.numpy.ordering.lines": [dict(_LONG=8, _PACKED=2)],
    "ops": [dict(SHORT_SUM=8)],
    "passes.work": [dict(_FEW_ELEMENTS=1)],
    "backends.cpu.schedule.parallel": [dict(LEAST=0), dict(LEAST=20, _LEAST_BESIDE_BLAS=20)],
    "backends.cpu.schedule.time_tiles": [dict(_SMALL_GRID=0, _TILES=3, _FEWEST_STEPS=1)],
    "backends.cpu.analysis.stencils": [dict(_MANY_ELEMENTS=0, _BORDER_SHARE=0.4)],
    "transforms.batching.inward": [dict(_LARGE_MATRIX=0), dict(_CHEAP_MERGE=0)],
    "transforms.autodiff.checkpointing": [dict(_SHORT=1)],
    "transforms.autodiff.recording": [dict(_DEEP=1)],
    "transforms.autodiff.saving": [dict(_TAPE_COST=0.0), dict(_TAPE_COST=500.0)],
}


def _processors(host):
    narrow = replace(host, features=host.features.replace("+avx512", "-avx512"), has_masks=False)
    masked = replace(host, vector_bytes=64, has_masks=True)
    return host, replace(narrow, vector_bytes=32), masked, replace(narrow, vector_bytes=16)


def _all_lengths(own, shared, arguments):
    """As after calls with other shapes."""
    shapes = enumerate(arguments.shapes)
    return {(i, axis): n for i, shape in shapes for axis, n in enumerate(shape)}


def _unoptimised(unit, processor):
    """In a seventh of the time. Only what LLVM may assume of our code goes untested."""
    machine = machine_code._machine(processor, 0)
    # Or else LLVM may widen the load, as `quick_object_code` says, and touch a guard page.
    text = re.sub(
        r"= load (double|float),", r"= load volatile \1,", stack_checks.checked(unit.text)
    )
    return machine.emit_object(machine_code._parsed(text, machine))


def has_symbols(seed):
    return random.Random(f"symbols {seed}").random() < 0.4


def drawn(seed, is_optimised, moves_thresholds):
    """A context in which this seed's settings hold."""
    draw, stack = random.Random(f"settings {seed}"), ExitStack()
    processor = draw.choice(_processors(target.host()))
    stack.enter_context(patch.object(target, "host", lambda: processor))
    stack.enter_context(patch.object(guard_pages, "at_end", draw.random() < 0.75))
    if draw.random() < 0.7 and not is_optimised:
        stack.enter_context(patch.object(machine_code, "object_code", _unoptimised))
        stack.enter_context(patch.object(building, "_recent", {}))
    if has_symbols(seed):
        stack.enter_context(patch.object(functions, "_symbols", _all_lengths))
    for module, choices in THRESHOLDS.items():
        if draw.random() < 0.4 and moves_thresholds:
            home = importlib.import_module(f"loopgrad.{module}")
            stack.enter_context(patch.multiple(home, **draw.choice(choices)))
    return stack
