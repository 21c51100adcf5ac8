"""Runs blocks of statements, and the ways out of them.

`break`, `continue` and `return` set the frame's `$exit` variable, and whatever follows one that may
have run is put under a test of it. Each statement reports the ways in which it may end.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TypeVar

from ... import ops
from ...ir import Atom, CompileError
from ..arrays.conversion import as_atom
from ..control.branches import branch
from ..control.catching import Caught
from ..state import Raised, setting
from ..state.context import Exceptions
from ..state.places import Variable
from ..state.trace import REPORTED, Reported
from ..values import Absent, Value
from .expressions import Evaluator

NEXT, CONTINUE, BREAK, RETURN = range(4)
Exits = set[int]
LoopNode = ast.For | ast.While


F = TypeVar("F", bound=Callable[..., Exits | None])

_RUNNERS: dict[type[ast.stmt], Callable[..., Exits | None]] = {}


def runs(*kinds: type[ast.stmt]) -> Callable[[F], F]:
    """Registers what runs these statements. It returns their exits, or None for only NEXT."""

    def register(run: F) -> F:
        _RUNNERS.update(dict.fromkeys(kinds, run))
        return run

    return register


class Flow:
    """The course of one call of a function."""

    # In a generator: runs a trip of the loop over it, and returns whether that loop goes on.
    consume: Callable[[Value], Atom]
    caught_outside: Exceptions = ()
    handling: Caught | None = None

    def __init__(self, evaluator: Evaluator) -> None:
        self.cx, self.frame, self.eval = evaluator.cx, evaluator.frame, evaluator
        self.loops: list[LoopNode] = []
        self._kept: frozenset[str] = frozenset()

    def run(self) -> Value:
        """Run the function's body, and return its result."""
        self.go_on()
        body = self.frame.definition.body
        if NEXT in (exits := self.block(body)):
            self.unless_exited(exits, lambda: self.leave(None), body[-1])
        return self.cx.usable(self.load("$return"))

    def load(self, name: str) -> Value:
        return self.cx.load(Variable(self.frame, name))

    def assign(self, name: str, value: Value) -> None:
        self.cx.heap[Variable(self.frame, name)] = value

    def go_on(self) -> None:
        """No way out has been taken."""
        self.assign("$exit", NEXT)
        self.assign("$return", Absent.IRRELEVANT)

    def exit_is(self, comparison: str, exit: int) -> Atom:
        return ops.apply(self.cx.b, comparison, as_atom(self.cx, self.load("$exit")), exit)

    def block(self, body: Sequence[ast.stmt]) -> Exits:
        for position, node in enumerate(body):
            self.eval.mark(node)
            rest = body[position + 1 :]
            is_guard = isinstance(node, ast.If) and (_ends(node.body) or _ends(node.orelse))
            if isinstance(node, ast.If) and is_guard and rest and not self.is_surveying:
                # The rest belongs to the arm that goes on, and needs no test of its own.
                arms = (arm if _ends(arm) else [*arm, *rest] for arm in (node.body, node.orelse))
                then, otherwise = (partial(self.block, arm) for arm in arms)
                return self.branch(self.eval.test(node.test), then, otherwise, rest[-1])
            exits = self._statement(node)
            if NEXT not in exits or not rest:
                return exits
            if exits != {NEXT}:
                return self.unless_exited(exits, partial(self.block, rest), rest[-1])
        return {NEXT}

    @property
    def is_surveying(self) -> bool:
        return self.eval.is_users and self.cx.strategy.blockers is not None

    def _statement(self, node: ast.stmt) -> Exits:
        run = _RUNNERS.get(type(node), lambda *_: self.eval.unsupported(node))
        if not self.is_surveying:
            return run(self, node) or {NEXT}
        before = dict(self.cx.heap)
        try:
            return run(self, node) or {NEXT}
        except CompileError as error:
            self.cx.strategy.report(error)
        except Reported:
            pass
        self.cx.heap = before
        return self._pass_over(node)

    def _pass_over(self, node: ast.stmt) -> Exits:
        """Go on past a blocker to look for others, with what it would have set unusable."""
        if isinstance(node, ast.Return):
            return self.leave(REPORTED)
        stored = (n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store))
        names = [n.id for n in stored if isinstance(n, ast.Name)] + [getattr(node, "name", "")]
        for name in names:
            if variable := self.eval.variable(name):
                self.cx.heap[variable] = REPORTED
        if isinstance(node, ast.If | ast.For | ast.While | ast.With):
            before = dict(self.cx.heap)
            for body in (node.body, getattr(node, "orelse", [])):
                loops = [*self.loops, node] if isinstance(node, LoopNode) else self.loops
                with setting(self, loops=loops), self.cx.b.inside(), suppress(Raised):
                    self.block(body)
                self.cx.heap = dict(before)
        return {NEXT}

    def branch(
        self,
        condition: Atom,
        then: Callable[[], Exits],
        otherwise: Callable[[], Exits],
        last: ast.stmt,
    ) -> Exits:
        """`last` is the statement after which the arms meet."""
        exits: Exits = set()

        def arm(run: Callable[[], Exits]) -> None:
            ended = run()
            self.forget_dead(ended, self.frame.definition.liveness.after[last])
            exits.update(ended)

        branch(self.cx, condition, partial(arm, then), partial(arm, otherwise))
        return exits

    def unless_exited(self, exits: Exits, run: Callable[[], Exits], last: ast.stmt) -> Exits:
        def going_on() -> Exits:
            self.go_on()
            return run()

        if exits == {NEXT}:
            return going_on()
        return self.branch(self.exit_is("equal", NEXT), going_on, lambda: exits - {NEXT}, last)

    def forget_dead(self, exits: Exits, on_next: frozenset[str]) -> None:
        definition = self.frame.definition
        live = definition.captured | self._kept | (on_next if NEXT in exits else set())
        if CONTINUE in exits:
            live |= definition.liveness.between[self.loops[-1]]
        if BREAK in exits:
            live |= definition.liveness.after[self.loops[-1]]
        for name in definition.locals - live:
            self.assign(name, Absent.IRRELEVANT)

    def leave(self, value: Value, is_stopped: bool = False) -> Exits:
        """A generator's result is whether the loop over it has stopped it."""
        self.assign("$return", is_stopped if self.frame.definition.is_generator else value)
        self.assign("$exit", RETURN)
        return {RETURN}

    def keeping(self, names: frozenset[str]) -> AbstractContextManager[None]:
        """Take these names as live throughout."""
        return setting(self, _kept=self._kept | names)


def _ends(body: Sequence[ast.stmt]) -> bool:
    """Whether control plainly cannot reach the end of these statements."""
    return bool(body) and isinstance(body[-1], ast.Return | ast.Raise | ast.Break | ast.Continue)
