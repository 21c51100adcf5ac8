"""Traces a large function once for several calls."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ... import ops, passes
from ...ir import (
    FALSE,
    ZERO,
    Block,
    Callers,
    CompileError,
    Failure,
    Op,
    Scope,
    Size,
    Trip,
    Type,
    Var,
)
from ...ops.scalars.table import POLYNOMIAL
from ...transforms.calls import link
from ..arrays.conversion import dtype_of
from ..control.joins import Fork
from ..state import Trace, setting
from ..state.context import Heap
from ..state.trace import NEXT_IDENTITY
from ..syntax.source import Definition
from ..values import (
    Array,
    Cell,
    Container,
    Frame,
    Scalar,
    Value,
    are_alike,
    is_plain_number,
    is_python_number,
    kind_of,
    retuple,
)
from .reaching import reached_from
from .summaries import Arguments, Summary

# A function is large from this weight on. Some operations take longer to compile than others.
_LARGE, _LOOP_WEIGHT, _ARRAY_WEIGHT, _POLYNOMIAL_WEIGHT = 60, 15, 4, 5
# One that grows by more than this without its constant arguments needed them.
_MOST_GROWTH = 1.5
# A length is counted in nodes of the syntax tree.
_MANY_CALLS, _LONG_SOURCE = 4, 120
_LIKELY_TO_VARY = (np.ndarray, float, np.floating)
_PASSES, _DEEPEST = 4, 4
_NEVER_RETURNS = Failure(CompileError, "This function never returns.")

# An argument's name, and then positions in tuples.
Path = tuple[Any, ...]


class Weight(NamedTuple):
    """About how long code takes to compile, and how many general powers it has."""

    total: float
    powers: int

    @staticmethod
    def of(code: Sequence[Op]) -> Weight:
        inside = list(Block((), code, ()).walk())
        return Weight(sum(map(_weight, inside)), sum(op.primitive.name == "power" for op in inside))

    @property
    def is_large(self) -> bool:
        return self.total >= _LARGE


def _weight(op: Op) -> int:
    if op.primitive is ops.LOOP:
        return _LOOP_WEIGHT
    if isinstance(op.primitive, ops.Elementwise) and op.primitive.rule.cost >= POLYNOMIAL:
        return _POLYNOMIAL_WEIGHT
    is_array = any(x.type.shape for x in op.results) and op.primitive not in ops.VIEWS
    return _ARRAY_WEIGHT if is_array else 1


class Finding(NamedTuple):
    """What the first two calls showed."""

    varied: set[Path]
    inlined: Weight


def foreseen(caller: Definition, callee: Definition, arguments: Arguments) -> Finding | None:
    """If the source shows that it is worth sharing, which spares tracing it inline first."""
    if caller.calls[callee.name] < _MANY_CALLS or callee.length < _LONG_SOURCE:
        return None
    inexact = (name for name, x in arguments.items() if issubclass(kind_of(x), _LIKELY_TO_VARY))
    return Finding({(name,) for name in inexact}, Weight(math.inf, 0))


def differences(first: Any, second: Any, path: Path) -> Iterator[Path]:
    if isinstance(first, tuple) and isinstance(second, tuple):
        for position, pair in enumerate(zip(first, second, strict=False)):
            yield from differences(*pair, (*path, position))
    elif not are_alike(first, second):
        yield path


class Shared:
    def __init__(self, cx: Trace, frame: Frame, arguments: Arguments, finding: Finding) -> None:
        """Only what was seen to vary is taken to, so the rest may steer the function's tracing."""
        fork, new, (varied, self.inlined) = Fork({}, ()), Heap(), finding
        guess = {name: _loosened(cx, x, (name,), varied, new) for name, x in arguments.items()}
        reached = reached_from(cx, frame, (*guess.values(), *new.values()))
        fork.heap = {place: held for place, held in reached.items() if place not in new}
        heap = fork.heap | new | {NEXT_IDENTITY: Var(ZERO.type).size}
        for place, held in fork.heap.items():
            if isinstance(place, Cell) and isinstance(held, Var):
                heap[place] = Var(held.type)
        self.cx, self.summary = cx, Summary(cx, frame, fork, heap, guess)
        self.body: Block | None = None
        self.callers = Callers()

    def can_be_called(self) -> bool:
        """Not if it reaches what was made in another arm of a branch."""
        return all(x in self.cx.heap or x in self.cx.inputs.initial for x in self.summary.fork.heap)

    def call(self, run: Callable[[Arguments], Value], arguments: Arguments) -> Value:
        cx, summary = self.cx, self.summary
        summary.has_widened = self.body is None
        for _ in range(_PASSES):
            call = summary.call(arguments)
            if self.body and not summary.has_widened:
                break
            summary.exit = None
            with setting(cx.b, location=None):
                body = link(summary.trace(run, Scope(cx.b.root)), cx.enclosing.decisions)
            self.body = _told_its_caller(body, self.callers)
            summary.has_widened = False
            if self._is_slower(self.body):
                cx.refuse("This function is faster inlined.")
        else:
            cx.refuse("The types that this function returns keep changing.")
        self.callers.append(cx.b.location)
        operands = (*call.operands, Size(len(self.callers) - 1))
        cx.b.append(ops.SHARED, operands, call.results, None, (self.body,))
        if summary.exit is None:
            ops.check(cx.b, FALSE, _NEVER_RETURNS)
        return cx.usable(call.resume())

    def _is_slower(self, body: Block) -> bool:
        """For want of its constants, or for copying an array to write to a little of it."""
        weight, inlined, summary = Weight.of(body.ops), self.inlined, self.summary
        written = (x for i, x in enumerate(summary.entry.made) if i in summary.changed)
        shapes = (x.shape for x in written if isinstance(x, Array))
        return (
            weight.powers > inlined.powers
            or weight.total > inlined.total * _MOST_GROWTH
            or not all(passes.outweighs_copy(body.ops, shape) for shape in shapes)
        )


def _told_its_caller(body: Block, callers: Callers) -> Block:
    """With a last parameter for the number of the call, which its checks report."""
    number = Var(ZERO.type, "caller")

    def told(op: Op) -> Op:
        if op.primitive is ops.CHECK and not isinstance(op.param.message, Trip):
            failure = replace(op.param, callers=(callers, *op.param.callers))
            return replace(
                op, operands=(op.operands[0], number.size, *op.operands[1:]), param=failure
            )
        if not (op.regions and op.has_effects):
            return op
        return replace(
            op, regions=tuple(replace(x, ops=list(map(told, x.ops))) for x in op.regions)
        )

    return Block((*body.params, number), list(map(told, body.ops)), body.results)


def _loosened(cx: Trace, value: Value, path: Path, varied: set[Path], heap: Heap) -> Value:
    if isinstance(value, tuple):
        items = (_loosened(cx, x, (*path, i), varied, heap) for i, x in enumerate(tuple(value)))
        return retuple(value, items)
    if path in varied and is_plain_number(value):
        return Scalar(Var(Type(dtype_of(cx, value))).atom, is_python_number(value))
    if path in varied and isinstance(value, Array):
        cell = Cell(value.dtype, value.shape, Var(ZERO.type).size)
        heap[cell] = Var(Type(value.dtype, value.shape))
        return Array(cell)
    held = cx.load(value) if isinstance(value, Container) and path in varied else None
    if isinstance(value, Container) and isinstance(held, dict) and len(path) < _DEEPEST:
        every = varied | {(*path, key) for key in held}
        copy = Container.of(value.kind, Var(ZERO.type).size)
        heap[copy] = {key: _loosened(cx, x, (*path, key), every, heap) for key, x in held.items()}
        return copy
    return value
