"""Runs blocks of statements, and the ways out of them.

`break`, `continue` and `return` set the frame's `$exit` variable, and whatever follows one that may
have run is put under a test of it. Each statement reports the ways in which it may end.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from .. import ops
from ..ir import Atom, CompileError, Location
from .branches import branch
from .conversion import as_atom
from .expressions import Evaluator
from .trace import REPORTED, Raised, Reported, Trace
from .values import Absent, Frame, Value, Variable

NEXT, CONTINUE, BREAK, RETURN = range(4)
Exits = set[int]
LoopNode = ast.For | ast.While


class Flow(Evaluator):
    def __init__(self, cx: Trace, frame: Frame, caller: Location | None) -> None:
        super().__init__(cx, frame, caller)
        self.loops: list[LoopNode] = []
        self._kept: frozenset[str] = frozenset()

    def run(self) -> Value:
        """Run the function's body, and return its result."""
        self._set("$exit", NEXT)
        self._set("$return", Absent.IRRELEVANT)
        body = self.frame.definition.body
        if NEXT in (exits := self.block(body)):
            self._unless_exited(exits, lambda: self._leave(None), body[-1])
        return self.cx.usable(self._get("$return"))

    def _get(self, name: str) -> Value:
        return self.cx.load(Variable(self.frame, name))

    def _set(self, name: str, value: Value) -> None:
        self.cx.heap[Variable(self.frame, name)] = value

    def _exit_is(self, comparison: str, exit: int) -> Atom:
        return ops.apply(self.cx.b, comparison, as_atom(self.cx, self._get("$exit")), exit)

    def block(self, body: Sequence[ast.stmt]) -> Exits:
        for position, node in enumerate(body):
            self.mark(node)
            rest = body[position + 1 :]
            is_guard = isinstance(node, ast.If) and (_ends(node.body) or _ends(node.orelse))
            if isinstance(node, ast.If) and is_guard and rest and not self._is_surveying:
                # The rest belongs to the arm that goes on, and needs no test of its own.
                arms = (arm if _ends(arm) else [*arm, *rest] for arm in (node.body, node.orelse))
                then, otherwise = (partial(self.block, arm) for arm in arms)
                return self._branch(self.test(node.test), then, otherwise, rest[-1])
            exits = self._statement(node)
            if NEXT not in exits or not rest:
                return exits
            if exits != {NEXT}:
                return self._unless_exited(exits, partial(self.block, rest), rest[-1])
        return {NEXT}

    @property
    def _is_surveying(self) -> bool:
        return self.is_users and self.cx.strategy.blockers is not None

    def _statement(self, node: ast.stmt) -> Exits:
        run = getattr(self, f"_{type(node).__name__}", self.unsupported)
        if not self._is_surveying:
            return run(node) or {NEXT}
        before = dict(self.cx.heap)
        try:
            return run(node) or {NEXT}
        except CompileError as error:
            self.cx.strategy.report(error)
        except Reported:
            pass
        self.cx.heap = before
        return self._pass_over(node)

    def _pass_over(self, node: ast.stmt) -> Exits:
        """Go on past a blocker to look for others, with what it would have set unusable."""
        if isinstance(node, ast.Return):
            return self._leave(REPORTED)
        stored = (n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store))
        names = [n.id for n in stored if isinstance(n, ast.Name)] + [getattr(node, "name", "")]
        for name in names:
            if variable := self.variable(name):
                self.cx.heap[variable] = REPORTED
        if isinstance(node, ast.If | ast.For | ast.While | ast.With):
            before = dict(self.cx.heap)
            for body in (node.body, getattr(node, "orelse", [])):
                self.loops += [node] if isinstance(node, LoopNode) else []
                with self.cx.b.inside(), suppress(Raised):
                    self.block(body)
                self.loops = [loop for loop in self.loops if loop is not node]
                self.cx.heap = dict(before)
        return {NEXT}

    def _branch(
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
            self._forget_dead(ended, self.frame.definition.liveness.after[last])
            exits.update(ended)

        branch(self.cx, condition, partial(arm, then), partial(arm, otherwise))
        return exits

    def _unless_exited(self, exits: Exits, run: Callable[[], Exits], last: ast.stmt) -> Exits:
        def going_on() -> Exits:
            self._set("$exit", NEXT)
            self._set("$return", Absent.IRRELEVANT)
            return run()

        if exits == {NEXT}:
            return going_on()
        return self._branch(self._exit_is("equal", NEXT), going_on, lambda: exits - {NEXT}, last)

    def _forget_dead(self, exits: Exits, on_next: frozenset[str]) -> None:
        definition = self.frame.definition
        live = definition.captured | self._kept | (on_next if NEXT in exits else set())
        if CONTINUE in exits:
            live |= definition.liveness.between[self.loops[-1]]
        if BREAK in exits:
            live |= definition.liveness.after[self.loops[-1]]
        for name in definition.locals - live:
            self._set(name, Absent.IRRELEVANT)

    @contextmanager
    def keeping(self, names: frozenset[str]) -> Iterator[None]:
        """Take these names as live throughout."""
        outer, self._kept = self._kept, self._kept | names
        try:
            yield
        finally:
            self._kept = outer

    def _leave(self, value: Value) -> Exits:
        self._set("$return", value)
        self._set("$exit", RETURN)
        return {RETURN}

    def _Return(self, node: ast.Return) -> Exits:
        return self._leave(self.value(node.value) if node.value else None)

    def _Break(self, node: ast.Break) -> Exits:
        self._set("$exit", BREAK)
        return {BREAK}

    def _Continue(self, node: ast.Continue) -> Exits:
        self._set("$exit", CONTINUE)
        return {CONTINUE}

    def _If(self, node: ast.If) -> Exits:
        then, otherwise = partial(self.block, node.body), partial(self.block, node.orelse)
        return self._branch(self.test(node.test), then, otherwise, node)


def _ends(body: Sequence[ast.stmt]) -> bool:
    """Whether control plainly cannot reach the end of these statements."""
    return bool(body) and isinstance(body[-1], ast.Return | ast.Raise | ast.Break | ast.Continue)
