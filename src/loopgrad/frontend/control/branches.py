"""Traces both ways of a run-time condition, and joins them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ... import ops
from ...ir import Atom, Block, Builder, CompileError, Fault, known
from .. import linked
from ..arrays import memory
from ..inputs.masked import UNUSABLE, NumberOrMasked
from ..state import Raised, Trace
from ..state.context import Heap
from ..values import (
    Choice,
    Dict,
    ListOrTuple,
    Maybe,
    Mixed,
    NumberOrArray,
    Reference,
    Value,
    kind_of,
    scalar,
)
from .joins.atoms import OUTCOME, Fork, Side
from .joins.heaps import Join


def truth_of(b: Builder, condition: Atom) -> bool | None:
    truth = b.scope.truths.get(condition, known(condition))
    return None if truth is None else bool(truth)


def branch(
    cx: Trace,
    condition: Atom,
    then: Callable[[], Value],
    otherwise: Callable[[], Value],
    fills: bool = False,
    splits_number: bool = False,
) -> Value:
    """The value of `then() if condition else otherwise()`."""
    b, location = cx.b, cx.b.location
    truth = truth_of(cx.b, condition)
    if truth is None and location in cx.strategy.decided:
        truth = cx.settle(condition)
    if truth is not None:
        ops.assume(b, condition, bool(truth))
        return then() if truth else otherwise()

    memory.resolve_all(cx)  # Else a write through a chosen name would reach into this choice.
    start = Fork(cx.heap, cx.frames)
    sides: list[Side] = []
    survivors = []
    for arm, taken in ((then, True), (otherwise, False)):
        cx.heap, b.location = dict(start.heap), location
        with b.inside() as scope:
            scope.is_conditional = True
            ops.assume(b, condition, taken)
            try:
                value = arm()
                cx.write_backs.keep_alive()
                cx.heap[OUTCOME] = value
                survivors.append(len(sides))
            except Raised:
                pass
        sides.append(Side(cx.heap, scope))
    b.location = location
    if len(survivors) == 2:
        start.causes = frozenset([location] if cx.evaluate(condition) is not None else [])
        start.fills, start.packs, start.is_branch = fills, not start.causes, True
        start.splits_number = splits_number
        join = Join(cx, start, sides)
        arms = [side.scope.finish(join.slots.side(i)) for i, side in enumerate(sides)]
        b.append(ops.IF, (condition,), join.slots.variables, None, arms)
        cx.heap = join.heap
    else:
        cx.heap = _continue_with_survivor(b, condition, sides, survivors)
    return cx.heap.pop(OUTCOME)


def _continue_with_survivor(
    b: Builder, condition: Atom, sides: list[Side], survivors: list[int]
) -> Heap:
    """An arm that raises stays in the `if`. The other goes after it, so nothing need be joined."""
    arms = [Block((), () if i in survivors else side.scope.ops, ()) for i, side in enumerate(sides)]
    b.append(ops.IF, (condition,), (), None, arms)
    if not survivors:
        raise Raised
    survivor = sides[survivors[0]]
    b.scope.absorb(survivor.scope)
    return survivor.heap


def each_case(cx: Trace, function: Callable[..., Value], *values: Any) -> Value:
    """`function(*values)`, traced apart for each thing that a Maybe or a Choice may be."""
    values = tuple(linked.opened(cx, x) for x in values)
    position = next((i for i, x in enumerate(values) if isinstance(x, Maybe | Choice)), None)
    if position is None:
        return function(*map(cx.usable, values))
    value = values[position]

    def given(case: Value) -> Value:
        return each_case(cx, function, *values[:position], case, *values[position + 1 :])

    if isinstance(value, NumberOrMasked):
        return _masked_or_not(cx, given, value)
    if isinstance(value, NumberOrArray):
        is_number = ops.apply(cx.b, "equal", value.index, 0)
        number, array = (partial(given, option) for option in value.options)
        return cx.usable(branch(cx, is_number, number, array, splits_number=True))
    if isinstance(value, Mixed) and linked.is_box(value):
        return _each_form(cx, given, value)
    if isinstance(value, Choice):
        return choose(cx, value.index, [partial(given, option) for option in value.options])
    return cx.usable(branch(cx, value.is_present, lambda: given(value.value), lambda: given(None)))


def _masked_or_not(cx: Trace, function: Callable[[Value], Value], element: Choice) -> Value:
    """It is an error to meet `masked` where that is refused, or makes another kind of array."""
    forms = set()

    def case(option: Value) -> Value:
        result = function(option)
        is_array = kind_of(result) in (np.ndarray, np.ma.MaskedArray)
        forms.add(is_array and (kind_of(result), cx.attribute(result, "dtype")))
        return result

    def if_masked() -> Value:
        try:
            result = case(element.options[1])
            if len(forms) == 1:
                return result
        except CompileError as error:
            if isinstance(error, Fault) or not forms:
                raise
        cx.fail(CompileError, UNUSABLE)

    is_number = ops.apply(cx.b, "equal", element.index, 0)
    return cx.usable(branch(cx, is_number, partial(case, element.options[0]), if_masked))


def _each_form(cx: Trace, function: Callable[[Value], Value], node: Mixed) -> Value:
    """A form that is refused is an error only if it is met, which the program may rule out."""
    refusals = []

    def case(box: Value) -> Value:
        try:
            return function(box)
        except CompileError as error:
            refusals.append(error)
            if isinstance(error, Fault) or len(refusals) == count:
                raise
            cx.fail(CompileError, f"{error.problem} {error.rewrite}")

    count = len(_possible(cx.b, node.index, len(node.options)))
    return choose(cx, node.index, [partial(case, box) for box in node.options])


def as_leaf(cx: Trace, value: Value) -> Value:
    """For arithmetic on what may be a number, which as a tuple would make ever more forms."""
    present = value.value if isinstance(value, Maybe) else value
    if not (isinstance(present, Mixed) and any(map(linked.holds_number, present.options))):
        return value

    def leaf(x: Value) -> Value:
        if isinstance(x, ListOrTuple | Dict):
            cx.refuse("This operator is not supported for a node of a tree.", "Use it on leaves.")
        return x

    return each_case(cx, leaf, value) if any(map(linked.holds_node, present.options)) else value


def narrowed(cx: Trace, value: Value) -> Value:
    """What a box holds, if the branches so far tell its class, or that it holds a number."""
    if isinstance(value, Maybe) and linked.is_box(value.value) and truth_of(cx.b, value.is_present):
        value = value.value
    if isinstance(value, Dict) and isinstance(held := cx.load(value), Reference | Mixed):
        value = held
    if isinstance(value, Mixed) and linked.is_box(value):
        first, *others = (
            value.options[n] for n in _possible(cx.b, value.index, len(value.options))
        )
        if all(map(linked.holds_number, (first, *others))):
            return each_case(cx, lambda number: number, value)
        value = value if others else first
    return linked.opened(cx, value)


def _possible(b: Builder, index: Atom, count: int) -> dict[int, Atom]:
    """What the index may be, each with the test for it."""
    tests = {number: ops.apply(b, "equal", index, number) for number in range(count)}
    sure = [number for number, test in tests.items() if truth_of(b, test)]
    possible = sure or [n for n, test in tests.items() if truth_of(b, test) is None] or [0]
    return {number: tests[number] for number in possible}


def choose(cx: Trace, index: Atom, cases: Sequence[Callable[[], Value]]) -> Value:
    """The value of `cases[index]()`, where the index is known to be in range.

    A question about the case, such as `isinstance`, is answered in terms of the index. So in a
    branch on the answer, the cases that it rules out are not traced.
    """
    b, answers = cx.b, {}
    tests = _possible(b, index, len(cases))

    def first_of(number: int, *rest: int) -> Value:
        def own() -> Value:
            answers[number] = cases[number]()
            return answers[number]

        return (
            cx.usable(branch(cx, tests[number], own, partial(first_of, *rest))) if rest else own()
        )

    value = first_of(*tests)
    if (
        cx.strategy.links.boxes
        and isinstance(value, Choice)
        and set(map(type, answers.values())) == {str}
    ):
        other = next(iter(answers.values()))  # The tags of tuples, as in `node[0] == "add"`.
        return Choice(index, tuple(answers.get(number, other) for number in range(len(cases))))
    if len(set(map(id, answers.values()))) < 2 or any(
        type(x) is not bool for x in answers.values()
    ):
        return value
    holds = reduce(partial(ops.apply, b, "bitwise_or"), (tests[n] for n in answers if answers[n]))
    return scalar(holds, True)
