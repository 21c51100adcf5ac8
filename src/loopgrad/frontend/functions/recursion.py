"""Traces a recursive function once, by finding a summary that fits its own calls."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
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
from ..state.places import Variable
from ..values import Absent, Choice, Container, Frame, Maybe, Value
from .summaries import Arguments, Call, Summary

_PASSES, _DEEPEST, _MOST_DEPTHS = 20, 9, 3
_NEVER_RETURNS = Failure(CompileError, "This recursion never returns.")


@dataclass
class _Member:
    function: ops.HostFunction
    summary: Summary
    run: Callable[[Arguments], Value]
    # How deep its result and its arguments have been in each pass. A tree's size would multiply.
    depths: set[int] = field(default_factory=set)
    given_depths: set[int] = field(default_factory=set)


class Recursion:
    """A function, and any others that both call it and call themselves, by their keys."""

    def __init__(self, cx: Trace) -> None:
        memory.resolve_all(cx)
        self.cx, self.fork = cx, Fork(dict(cx.heap), cx.frames)
        self.members: dict[Any, _Member] = {}
        self.depth = ops.length_variable("depth")
        # What a `try` around any of its calls catches. A function gives that back as a value.
        self.caught = cx.handlers.caught
        self._has_grown = False

    def add(
        self, key: Any, frame: Frame, arguments: Arguments, run: Callable[[Arguments], Value]
    ) -> None:
        memory.resolve_all(self.cx)
        summary = Summary(
            self.cx, frame, replace(self.fork), self.cx.heap, arguments, not self.members
        )
        function = ops.HostFunction(frame.definition.name, _is_never_run)
        self.members[key], self._has_grown = _Member(function, summary, run), True

    def outermost_call(self, key: Any, arguments: Arguments) -> Value:
        cx, first = self.cx, self.members[key]
        for _ in range(_PASSES):
            self._has_grown, bodies = False, {}
            for member in self.members.values():
                member.summary.has_widened = False
            for member in list(self.members.values()):
                bodies[member.function] = self._traced(member)
            if self._is_settled():
                call = first.summary.call(arguments)
                if self._is_settled():
                    break
        else:
            cx.refuse(
                f"The types that `{first.function}` takes or returns keep changing.",
                "Give each argument one type at every depth, and the result one too.",
            )
        op = Op(ops.RECURSE, tuple(call.operands), tuple(ops.like(call.results)), first.function)
        with cx.b.inside() as scope:
            values = emit_recursion(cx.b, op, bodies, self.depth, cx.enclosing.decisions)
        ops.define(cx.b, call.results, Block((), scope.ops, tuple(values)))
        return self._resume(first, call)

    def inner_call(self, key: Any, arguments: Arguments) -> Value:
        cx, member = self.cx, self.members[key]
        if more := tuple(kind for kind in cx.handlers.caught if kind not in self.caught):
            self.caught, self._has_grown = more + self.caught, True
        call = member.summary.call(arguments)
        cx.write_backs.keep_alive()
        cx.b.append(ops.RECURSE, call.operands, call.results, member.function)
        return self._resume(member, call)

    def _is_settled(self) -> bool:
        return not (self._has_grown or any(x.summary.has_widened for x in self.members.values()))

    def _traced(self, member: _Member) -> Block:
        cx, summary = self.cx, member.summary
        body = summary.trace(partial(self._run, member.run), Scope(cx.b.scope))
        if summary.exit:
            member.depths.add(_depth(summary.exit.heap, summary.exit.heap[OUTCOME]))
        heap = summary.entry.heap
        given = (heap[Variable(summary.holder, name)] for name in summary.names)
        member.given_depths.add(max((_depth(heap, x) for x in given), default=0))
        if max(len(member.depths), len(member.given_depths)) > _MOST_DEPTHS:
            cx.strategy.links.has_trees = True
            cx.refuse(
                f"`{member.function}` makes ever deeper tuples, lists or dicts.",
                "Make them instances of a class.",
            )
        return body

    def _run(self, run: Callable[[Arguments], Value], arguments: Arguments) -> Value:
        """The function's exception or None, and its value. A string at the start would be a tag."""
        cx = self.cx

        def checked() -> Value:
            limit = as_atom(cx, cx.inputs.read(None, _recursion_limit, "recursion limit"))
            is_shallow = ops.apply(cx.b, "less", self.depth.size, limit)
            cx.write_backs.renew()
            cx.require(is_shallow, RecursionError, "maximum recursion depth exceeded")
            return run(arguments)

        with setting(cx.handlers, caught=self.caught):
            value, cases = attempt(cx, checked, (), keeps_instances=False)
        if not cases:
            return None, value
        error, kinds, number = cases[0].error, tuple(cases[0].kinds.values()), cases[0].number
        failure = Choice(number, kinds) if len(kinds) > 1 else kinds[0], error
        return Maybe(ops.apply(cx.b, "less_equal", 0, number), failure, None), value

    def _resume(self, member: _Member, call: Call) -> Value:
        cx = self.cx
        if member.summary.exit is None:
            ops.check(cx.b, FALSE, _NEVER_RETURNS)
        failure, value = cx.unpack(call.resume())

        def throw(error: Any, kind: Any) -> None:
            cx.write_backs.renew()
            cx.check(FALSE, raising(kind), error.handle)

        each_case(cx, lambda x: x and each_case(cx, partial(throw, x[1]), x[0]), failure)
        if value is Absent.IRRELEVANT:  # So far, it has only been seen to raise.
            cx.check(FALSE, _NEVER_RETURNS)
        return cx.usable(value)


def _depth(heap: Heap, value: Any, most: int = _DEEPEST) -> int:
    """To which it has containers inside each other. They may be in a cycle."""
    value = value.value if isinstance(value, Maybe) else value
    held = heap.get(value) if isinstance(value, Container) else value
    items = held.values() if isinstance(held, dict) else held if isinstance(held, tuple) else ()
    return most and max((1 + _depth(heap, item, most - 1) for item in items), default=0)


def _recursion_limit(*_: Any) -> np.int64:
    return np.int64(sys.getrecursionlimit())


def _is_never_run(_: Any) -> Any:
    raise AssertionError("a recursive call was left in the program")
