"""`for`, `while` and `yield`.

A generator is not suspended. Its body is inlined, and runs the body of the loop over it at each
`yield`, so its own loops stay rolled.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import ops
from ..ir import FALSE, TRUE, Atom, CompileError, Size
from . import containers, iteration
from .branches import branch
from .conversion import as_atom
from .desugaring import COMPREHENSION
from .flow import BREAK, NEXT, RETURN, Exits, Flow, LoopNode
from .loops import UNROLL_LIMIT, Loop, run_loop
from .trace import Retrace
from .values import Absent, Items, Value, Variable, kind_of, scalar

# A comprehension of no more items than this is unrolled, which keeps each a value of its own.
_FEW = 8
# An unrolled loop that would make more values than this is rolled, if its items can be packed.
_COSTLY = 1500
_RESIZED = "A container changes its length inside a loop over it."


def _as_it_changes(items: Any) -> Any:
    position = 0
    while position < len(items):
        yield items[position]
        position += 1


class Looper(Flow):
    # In a generator: runs a trip of the loop over it, and returns whether that loop goes on.
    consume: Callable[[Value], Atom]
    caught_outside: tuple[type[BaseException], ...] = ()

    def _trip(self, node: LoopNode, exits: Exits, start: Callable[[], None]) -> Atom:
        """Run the body once, and return whether the loop may go on.

        Adds its ways out to `exits`.
        """
        self._set("$exit", NEXT)
        self._set("$return", Absent.IRRELEVANT)
        self.loops.append(node)
        try:
            self.mark(node)
            start()
            ended = self.block(node.body)
            self.mark(node)
            leaving = ended & {BREAK, RETURN}
            self._forget_dead(ended, self.frame.definition.liveness.between[node])
        finally:
            self.loops.pop()
        exits |= leaving
        if not leaving:
            self._set("$exit", NEXT)
            return TRUE
        return FALSE if ended == leaving else self._exit_is("less", BREAK)

    def _yield(self, node: ast.stmt, value: Value) -> Exits:
        cx, location = self.cx, self.cx.b.location
        if cx.caught != self.caught_outside:
            cx.refuse("`yield` inside `try` is not supported.", "Yield after the `try` block.")
        goes_on = self.consume(value)
        cx.b.location = location
        return self._branch(goes_on, lambda: {NEXT}, lambda: self._leave(None), node)

    def _For(self, node: ast.For) -> Exits:
        cx, exits = self.cx, {NEXT}
        site = (node, cx.b.location)
        cx.is_rolling = site in cx.strategy.rolled
        try:
            iterable = self.only_read(node.iter)
            if is_chasing := site in cx.strategy.chasing and kind_of(iterable) is list:
                iterable = cx.call(_as_it_changes, iterable)
            first = len(cx.iterated)
            source = iteration.source_of(cx, iterable)
        finally:
            cx.is_rolling = False
        self.mark(node)
        lengths = {watched: containers.count(cx, watched) for watched in cx.iterated[first:]}
        self._forget_dead({NEXT}, self.frame.definition.liveness.between[node])
        # Stays a constant only if every path has a trip that leaves. The `else` is then dead code,
        # and the variables that it reads are forgotten.
        has_left = Variable(self.frame, f"$left{len(self.loops)}")
        if node.orelse:
            cx.heap[has_left] = False

        def trip(item: Callable[[], Value]) -> Atom:
            goes_on = self._trip(node, exits, lambda: self.assign(node.target, item()))
            if node.orelse and goes_on == FALSE:
                cx.heap[has_left] = True
            for watched, length in lengths.items():
                if (now := containers.count(cx, watched)) == length:
                    continue
                if kind_of(iterable) is list and not is_chasing:
                    cx.strategy.chasing.add(site)
                    raise Retrace
                is_fine = (~ops.Term(cx.b, goes_on) | ops.Term(cx.b, now).equal(length)).atom
                if is_fine == FALSE:
                    cx.refuse(_RESIZED, "Loop over a copy.")
                cx.require(is_fine, CompileError, f"{_RESIZED} Loop over a copy.")
            return goes_on

        if isinstance(source, Items):
            self._count_through(node, source, lambda number: trip(partial(source.at, number)))
        else:
            source(lambda item: trip(lambda: item))
            self.mark(node)
        if node.orelse and cx.heap.pop(has_left) is True:
            exits.remove(NEXT)
        return self._after_loop(node, exits)

    def _count_through(self, node: ast.For, items: Items, trip: Callable[[Size], Atom]) -> None:
        cx, site = self.cx, (node, self.cx.b.location)
        length = cx.evaluate(items.length)
        can_unroll = length is not None and length <= UNROLL_LIMIT
        collects = self.frame.definition.name == COMPREHENSION
        is_few = not items.length.terms and length <= _FEW and site not in cx.strategy.rolled
        prefers_unrolling = collects and (is_few or (can_unroll and cx.strategy.avoids_packing))
        # A loop that was short enough to unroll on one trip of an outer loop may not be on all.
        needs_unrolling = site in cx.strategy.unrolled and (
            can_unroll or bool(cx.deciding_loops(items.length))
        )
        if items.can_roll and not needs_unrolling and not prefers_unrolling:
            name = node.target.id if isinstance(node.target, ast.Name) else ""
            try:
                run_loop(cx, Loop(site, items.length, trip, name, can_unroll, collects))
            except CompileError:
                if (
                    not (self.is_users and can_unroll and length <= containers.SHORT)
                    or self._is_surveying
                ):
                    raise
                cx.strategy.unrolled.add(site)  # what failed may only have needed a constant
                raise Retrace from None
        else:
            self._unroll(site, items, trip)

    def _unroll(self, site: Any, items: Items, trip: Callable[[Size], Atom]) -> None:
        cx, strategy = self.cx, self.cx.strategy
        count, before = iteration.unrolled_length(cx, items), cx.size()
        # A generator of the library's, such as `product`, runs the user's code at each `yield`.
        may_roll = (self.is_users or self.frame.definition.is_generator) and not (
            strategy.avoids_packing or site in strategy.rolled | strategy.unrolled
        )

        def run(number: int) -> Value:
            return scalar(trip(Size(number)))

        go: Atom = TRUE
        with cx.unrolling(count) as begin:
            for number in range(count):
                if number and may_roll and (cx.size() - before) * (count - 2) > _COSTLY * number:
                    strategy.rolled.add(site)
                    strategy.has_packed = True
                    raise Retrace
                begin(number)
                go = as_atom(cx, branch(cx, go, partial(run, number), lambda: np.False_))

    def _While(self, node: ast.While) -> Exits:
        cx, exits = self.cx, set[int]()
        self._forget_dead({NEXT}, self.frame.definition.liveness.between[node])

        def test() -> Value:
            holds = self.test(node.test)
            if holds != TRUE:
                exits.add(NEXT)
            return scalar(holds)

        def trip(_: Size) -> Atom:
            may_go_on = self._trip(node, exits, lambda: None)
            return as_atom(cx, branch(cx, may_go_on, test, lambda: np.False_))

        go = as_atom(cx, test())
        run_loop(cx, Loop((node, cx.b.location), ops.UNBOUNDED, trip), go)
        if not exits:
            # Only an exception gets out. If none can, the loop is dead code, and this is reached.
            cx.fail(CompileError, "This loop never ends.")
        return self._after_loop(node, exits)

    def _after_loop(self, node: LoopNode, exits: Exits) -> Exits:
        def finished() -> Exits:
            self._set("$exit", NEXT)
            self._set("$return", Absent.IRRELEVANT)
            return self.block(node.orelse)

        def left() -> Exits:
            if RETURN not in exits:
                self._set("$exit", NEXT)
            elif BREAK in exits:
                code = ops.apply(
                    self.cx.b, "select", self._exit_is("equal", RETURN), Size(RETURN), NEXT
                )
                self._set("$exit", scalar(code, True))
            return {NEXT if exit == BREAK else exit for exit in exits - {NEXT}}

        if exits == {NEXT}:
            return finished()
        if NEXT not in exits:
            return left()
        return self._branch(self._exit_is("less", BREAK), finished, left, node)
