"""Traces a recursive function once, by finding a summary that fits its own calls."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...ir import FALSE, Block, CompileError, Failure, Op, Scope
from ...transforms.calls import emit_recursion
from ..arrays import memory
from ..arrays.conversion import as_atom
from ..control.branches import each_case
from ..control.catching import attempt
from ..control.joins import OUTCOME, Fork
from ..host.handles import raising
from ..state import Trace, setting
from ..state.context import Heap
from ..values import Choice, Container, Frame, Maybe, Value
from .summaries import Arguments, Call, Summary

_PASSES, _DEEPEST = 20, 7
_NEVER_RETURNS = Failure(CompileError, "This recursion never returns.")


class Recursion:
    def __init__(self, cx: Trace, frame: Frame, arguments: Arguments) -> None:
        memory.resolve_all(cx)
        fork = Fork(dict(cx.heap), cx.frames)
        self.cx, self.summary = cx, Summary(cx, frame, fork, cx.heap, arguments)
        self.function = ops.HostFunction(frame.definition.name, _is_never_run)
        self.depth = ops.length_variable("depth")
        # What a `try` around any of its calls catches. The function gives that back as a value.
        self.caught = cx.handlers.caught

    def outermost_call(self, run: Callable[[Arguments], Value], arguments: Arguments) -> Value:
        cx, summary = self.cx, self.summary
        for _ in range(_PASSES):
            body = summary.trace(partial(self._run, run), Scope(cx.b.scope))
            if not summary.has_widened:
                call = summary.call(arguments)
                if not summary.has_widened:
                    break
            if summary.exit and _nests(summary.exit.heap, summary.exit.heap[OUTCOME], _DEEPEST):
                cx.refuse(
                    f"`{self.function}` makes a tree of tuples, lists or dicts.",
                    "Make its nodes instances of a class.",
                )
        else:
            cx.refuse(
                f"The types that `{self.function}` takes or returns keep changing.",
                "Give each argument one type at every depth, and the result one too.",
            )
        op = Op(ops.RECURSE, tuple(call.operands), tuple(ops.like(call.results)), self.function)
        with cx.b.inside() as scope:
            values = emit_recursion(cx.b, op, body, self.depth, cx.enclosing.decisions)
        ops.define(cx.b, call.results, Block((), scope.ops, tuple(values)))
        return self._resume(call)

    def inner_call(self, arguments: Arguments) -> Value:
        cx, summary = self.cx, self.summary
        if more := tuple(kind for kind in cx.handlers.caught if kind not in self.caught):
            self.caught, summary.has_widened = more + self.caught, True
        call = summary.call(arguments)
        cx.write_backs.keep_alive()
        cx.b.append(ops.RECURSE, call.operands, call.results, self.function)
        return self._resume(call)

    def _run(self, run: Callable[[Arguments], Value], arguments: Arguments) -> Value:
        """The function's value, and its exception or None."""
        cx = self.cx

        def checked() -> Value:
            limit = as_atom(cx, cx.inputs.read(None, _recursion_limit, "recursion limit"))
            is_shallow = ops.apply(cx.b, "less", self.depth.size, limit)
            cx.write_backs.renew()
            cx.require(is_shallow, RecursionError, "maximum recursion depth exceeded")
            return run(arguments)

        with setting(cx.handlers, caught=self.caught):
            value, kinds, which, error = attempt(cx, checked, ())
        if not kinds:
            return value, None
        number = as_atom(cx, which)
        failure = Choice(number, kinds) if len(kinds) > 1 else kinds[0], error
        return value, Maybe(ops.apply(cx.b, "less_equal", 0, number), failure, None)

    def _resume(self, call: Call) -> Value:
        cx = self.cx
        if self.summary.exit is None:
            ops.check(cx.b, FALSE, _NEVER_RETURNS)
        value, failure = cx.unpack(call.resume())

        def throw(error: Any, kind: Any) -> None:
            cx.check(FALSE, raising(kind), error.handle)

        each_case(cx, lambda x: x and each_case(cx, partial(throw, x[1]), x[0]), failure)
        return cx.usable(value)


def _nests(heap: Heap, value: Any, depth: int) -> bool:
    """Whether it has containers inside each other to this depth."""
    value = value.value if isinstance(value, Maybe) else value
    held = heap.get(value) if isinstance(value, Container) else value
    items = held.values() if isinstance(held, dict) else held if isinstance(held, tuple) else ()
    return depth == 0 or any(_nests(heap, item, depth - 1) for item in items)


def _recursion_limit(*_: Any) -> np.int64:
    return np.int64(sys.getrecursionlimit())


def _is_never_run(_: Any) -> Any:
    raise AssertionError("a recursive call was left in the program")
