"""Which loops look for interrupts, and how often. runtime/interrupts.py says how."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from ....ir import INT, LONGEST, Type, Var
from ...loop_ir.expressions import leaf
from ...loop_ir.statements import For, Gemm, HostCall, Parallel, Statement, WriteBack, bodies

# So many trips of straight-line code take well under a second.
_BRIEF = 2**20
# A loop along an array's axis polls only if one trip may have this many, and all have that many.
_NOTICEABLE, _VAST = 2**12, 2**30
# A limit whose bound is between this and LONGEST is an array's length, so memory bounds its time.
_A_SYMBOL = 2**47


def most_trips(body: Sequence[Statement]) -> float:
    """Of innermost loops, in all."""
    total = 0.0
    for statement in (x for x in body if not isinstance(x, WriteBack)):
        inner = sum(map(most_trips, bodies(statement)))
        if isinstance(statement, For | Parallel):
            inner = _most(statement) * max(inner, 1)
        calls_out = isinstance(statement, HostCall) and not statement.is_harmless
        total += math.inf if calls_out or isinstance(statement, Gemm) else inner
    return total


def _most(loop: For | Parallel) -> float:
    """A stop that is no size is a length that has been rounded or clipped."""
    stop = loop.stop if isinstance(loop, For) else loop.count
    highs = [stop.size.high] if stop.size else [var.high for var in stop.variables]
    return max(*highs, 0) if highs else math.inf


def polls(loop: For) -> bool:
    """On every trip. That would keep LLVM from vectorising a counted loop of scalar code."""
    inner = most_trips(loop.body)
    if loop.is_users:
        return bool(loop.go or inner) and most_trips([loop]) > _BRIEF
    return inner >= _NOTICEABLE and most_trips([loop]) > _VAST


def in_stretches(loop: For) -> tuple[For, For] | None:
    """For a loop that might take for ever, and does not poll: one over stretches, and a stretch."""
    is_over_an_array = loop.stop.static is None and _A_SYMBOL <= _most(loop) <= 2 * LONGEST
    is_long = _most(loop) > _BRIEF and not is_over_an_array
    if not (loop.is_users and loop.step == 1 and is_long) or polls(loop):
        return None
    first = Var(Type(INT))
    start = leaf(first.size)
    stretch = replace(loop, start=start, stop=start + (loop.stop - start).minimum(_BRIEF))
    return For(first, loop.start, loop.stop, _BRIEF, [stretch], location=loop.location), stretch
