"""The steps from a call to a program that a back end can take, and the lock that they run under."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import FunctionType

from .. import passes
from ..backends.loop_ir import expressions
from ..frontend import Key, Leaves, Symbolic, Traced, registry, trace_call
from ..frontend.outputs.results import Wrap
from ..ir import (
    Backend,
    CompileError,
    Fault,
    Location,
    Program,
    TransformationError,
    reporting_faults,
)
from .pinning import pinned

# The compiler recurses once for each level of nesting in the user's code, helpers included.
_RECURSION_LIMIT = 20_000
lock, _depth = threading.RLock(), [0]
# A child would else inherit a lock that no thread of its own holds, and half-built tables.
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


@contextmanager
def compiling() -> Iterator[None]:
    with lock:
        is_outermost, _depth[0] = not _depth[0], _depth[0] + 1
        limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        # The compiler makes many objects that stay alive, which the collector would scan in vain.
        gc.disable()
        try:
            yield
        finally:
            _depth[0] -= 1
            if is_outermost:
                expressions.forget()
            sys.setrecursionlimit(limit)
            if was_collecting:
                gc.enable()


def trace(
    name: str, key: Key, arguments: Leaves, symbolic: Symbolic, backend: Backend, wrap: Wrap
) -> Traced:
    """`trace_call`, with the lengths pinned if the back end needs that."""
    registry.complete()
    numbers = {x: label for x, label in symbolic.items() if not isinstance(x, tuple)}
    if backend.has_static_shapes:
        symbolic = numbers
    has_open_lengths = symbolic != numbers  # Tracing may add to it.
    try:
        traced = trace_call(name, key, arguments, symbolic, backend, wrap)
    except CompileError as first:
        if has_open_lengths and not isinstance(first, Fault):
            # The shapes of earlier calls must not decide whether this one compiles.
            return trace(name, key, arguments, numbers, backend, wrap)
        # What is refused outside all of the user's code is put at the start of their function.
        code = next((x.__code__ for x in arguments.values if type(x) is FunctionType), None)
        for error in (first, *first.others):
            if code and isinstance(error, TransformationError) and not error.location:
                error.location = Location(code.co_filename, code.co_firstlineno, code.co_name)
        raise
    with reporting_faults(traced.program.location):
        return pinned(traced, arguments, symbolic) if backend.has_static_shapes else traced


def optimised(program: Program) -> Program:
    body = passes.run(program.body, passes.expand_calls, passes.resolve_markers)
    return replace(program, body=passes.run(passes.simplify(body), passes.shorten_write_backs))
