"""One compiled version of a function: which calls it is right for, and how it is called."""

from __future__ import annotations

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import backends, ops, passes
from ..frontend import Leaves, Traced
from ..frontend.host import keeping_objects
from ..frontend.inputs import given
from ..frontend.signatures import Tag
from ..ir import CompileError, Program, reporting_faults

logger = logging.getLogger("loopgrad")

# The compiler recurses once for each level of nesting in the user's code, helpers included.
_RECURSION_LIMIT = 20_000
_lock = threading.RLock()


@contextmanager
def compiling() -> Iterator[None]:
    with _lock:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def optimised(program: Program) -> Program:
    body = passes.run(program.body, passes.expand_calls)
    return replace(program, body=passes.simplify(body))


class Version:
    def __init__(self, traced: Traced, backend: str) -> None:
        self.traced = traced
        with reporting_faults(traced.program.location):
            self.program = optimised(traced.program)
            self.executable = backends.compile_program(self.program, backend)
        self._calls_host = ops.calls_host(self.program.body)
        self._places = list(traced.params.values())
        self._written: list[Any] = [self._places[param] for param in self.program.writes.values()]
        self._shapes = [tuple(size.constant for size in shape) for shape in traced.shapes]
        self._is_symbolic = any(None in shape for shape in self._shapes)

    def accept(self, arguments: Leaves) -> Leaves | None:
        """The leaves of the arguments and of all that the code reads, if this version fits them."""
        traced = self.traced
        leaves = arguments.copy() if traced.reads else arguments
        for read in traced.reads:
            if not read.holds(leaves):
                return None
        if not (self._fits(leaves) if self._is_symbolic else leaves.shapes == self._shapes):
            return None
        for guard in traced.guards:
            if not guard.holds(partial(given, traced.params, leaves)):
                return None
        return leaves

    def _fits(self, leaves: Leaves) -> bool:
        for shape, actual in zip(self.traced.shapes, leaves.shapes, strict=True):
            if len(shape) != len(actual):
                return False
            for size, length in zip(shape, actual, strict=True):
                symbol = size.variable
                if symbol is None:
                    if length != size.offset:
                        return False
                elif length < symbol.low or length != given(self.traced.params, leaves, symbol):
                    return False
        return True

    def differences(self, arguments: Leaves) -> set[Any]:
        """What is a symbol here or differs in this call, as `Inputs` takes it."""
        leaves = arguments.copy()
        names = {read.name for read in self.traced.reads if not read.fixed}
        for read in self.traced.reads:
            if read.key[:2] == (Tag.STATIC, int) and type(value := read.value(leaves)) is int:
                names |= {read.name} if value != read.key[2] else set()
            elif not read.holds(leaves):
                return names
        return names | {
            (number, axis)
            for number, (shape, actual) in enumerate(zip(self._shapes, leaves.shapes, strict=True))
            if len(shape) == len(actual)
            for axis in range(len(shape))
            if shape[axis] != actual[axis]
        }

    def run(self, leaves: Leaves) -> Any:
        if not self._calls_host:
            return self._run(leaves)
        with keeping_objects():
            return self._run(leaves)

    def _run(self, leaves: Leaves) -> Any:
        values = leaves.values
        for leaf in self._written:
            self._refuse_overlap(values[leaf], values)
        inputs = [
            _clean(values[place]) if isinstance(place, int) else leaves.shapes[place[0]][place[1]]
            for place in self._places
        ]
        results = self.executable(inputs)
        for leaf, result in zip(self._written, self.program.writes, strict=True):
            if results[result] is not values[leaf]:
                values[leaf][...] = results[result]
        return self.traced.make_result(results, values)

    def _refuse_overlap(self, written: np.ndarray, values: list[Any]) -> None:
        listed = [x for leaf in self.traced.originals for x in values[leaf].items]
        others = (x for x in (*values, *listed) if isinstance(x, np.ndarray) and x is not written)
        is_listed = any(x is written for x in listed)
        if (
            is_listed
            or _overlaps_itself(written)
            or any(np.shares_memory(written, x) for x in others)
        ):
            raise CompileError(
                f"`{self.program.name}` writes to an array that shares memory with itself or"
                " with another of its arrays.",
                "Pass a copy of one of them, or pass their common base and slice it inside.",
                self.program.location(),
            )


def _clean(x: Any) -> Any:
    """An array as back ends take it."""
    if isinstance(x, np.ndarray):
        flags = x.flags
        if not (flags.c_contiguous and flags.aligned and x.dtype.isnative):
            return np.array(x, x.dtype.newbyteorder("="), order="C")
    return x


def _overlaps_itself(x: np.ndarray) -> bool:
    if x.flags.c_contiguous:
        return False
    reach = x.itemsize
    for stride, length in sorted(
        (abs(s), n) for s, n in zip(x.strides, x.shape, strict=True) if n > 1
    ):
        if stride < reach:
            return True
        reach += stride * (length - 1)
    return False
