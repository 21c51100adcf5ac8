"""Executes statements in one frame.

`break`, `continue` and `return` set the frame's `$exit` variable, and whatever follows one that may
have run is put under a test of it. Each statement reports the ways in which it may end.
"""

from __future__ import annotations

import ast
import importlib
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from .. import ops
from ..ir import FALSE, TRUE, Atom, Failure, Size
from . import containers, host, iteration, operators
from .branches import branch
from .conversion import as_atom
from .expressions import Evaluator, get_item, set_item
from .loops import UNROLL_LIMIT, Loop, run_loop
from .registry import is_trusted
from .trace import Raised
from .values import Absent, Array, Exception_, Items, Value, Variable, scalar

NEXT, CONTINUE, BREAK, RETURN = range(4)
Exits = set[int]
LoopNode = ast.For | ast.While


class Executor(Evaluator):
    def run(self) -> Value:
        """Run the function's body, and return its result."""
        self.loops: list[LoopNode] = []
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
            if isinstance(node, ast.If) and rest and (_ends(node.body) or _ends(node.orelse)):
                # The rest belongs to the arm that goes on, and needs no test of its own.
                arms = (arm if _ends(arm) else [*arm, *rest] for arm in (node.body, node.orelse))
                then, otherwise = (partial(self.block, arm) for arm in arms)
                return self._branch(self.test(node.test), then, otherwise, rest[-1])
            exits = getattr(self, f"_{type(node).__name__}", self.unsupported)(node) or {NEXT}
            if NEXT not in exits or not rest:
                return exits
            if exits != {NEXT}:
                return self._unless_exited(exits, partial(self.block, rest), rest[-1])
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
        live = definition.captured | (on_next if NEXT in exits else set())
        if CONTINUE in exits:
            live |= definition.liveness.between[self.loops[-1]]
        if BREAK in exits:
            live |= definition.liveness.after[self.loops[-1]]
        for name in definition.locals - live:
            self._set(name, Absent.IRRELEVANT)

    # Simple statements.

    def _Pass(self, node: ast.stmt) -> None:
        pass

    _Global = _Nonlocal = _Pass

    def _Expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.mark(target)
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        cx, target = self.cx, node.target
        store: Callable[[Value], None]
        if isinstance(target, ast.Subscript):
            owner, index = self.value(target.value), self.value(target.slice)
            old, store = get_item(cx, owner, index), partial(set_item, cx, owner, index)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            old, store = (
                cx.attribute(owner, target.attr),
                partial(cx.call, setattr, owner, target.attr),
            )
        else:
            old, store = self.value(target), partial(self.assign, target)
        operand = self.value(node.value)
        self.mark(node)
        new = operators.operate_in_place(cx, type(node.op), cx.usable(old), operand)
        # Storing an array back where it came from changes nothing, unless it is a gathered copy.
        is_same_view = (
            isinstance(new, Array)
            and isinstance(target, ast.Subscript)
            and new.cell is getattr(owner, "cell", None)
        )
        is_same_attribute = (
            new is old and isinstance(new, Array) and isinstance(target, ast.Attribute)
        )
        if not (is_same_view or is_same_attribute):
            store(new)

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if not isinstance(target, ast.Name):
                self.unsupported(node)
            self._Name(target)
            self.assign(target, Absent.UNBOUND)

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        decorators = self.values(node.decorator_list)
        function = self._Lambda(node)
        for decorator in reversed(decorators):
            function = self.cx.call(decorator, function)
        self.assign(ast.Name(node.name), function)

    def _Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            path = node.module or "" if isinstance(node, ast.ImportFrom) else alias.name
            if getattr(node, "level", 0) or not is_trusted(path):
                self.cx.refuse(
                    f"`{path}` cannot be imported in compiled code.",
                    "Import it at the top of the file.",
                )
            found = self.cx.run_now(importlib.import_module, path)
            if isinstance(node, ast.ImportFrom):
                found = self.cx.attribute(found, alias.name)
            elif not alias.asname:
                found = importlib.import_module(path.partition(".")[0])
            self.assign(ast.Name(alias.asname or alias.name.partition(".")[0]), found)

    _ImportFrom = _Import

    def _With(self, node: ast.With) -> Exits:
        for item in node.items:
            call = item.context_expr
            if (
                item.optional_vars
                or not isinstance(call, ast.Call)
                or self.value(call.func) is not np.errstate
            ):
                self.unsupported(node)
            # Compiled code gives no floating-point warnings, so there are none to turn off.
            if any(
                self.value(setting.value) not in ("ignore", "warn") for setting in call.keywords
            ):
                self.cx.refuse(
                    "Floating-point errors cannot be made to raise.", "Test with `np.isfinite`."
                )
        return self.block(node.body)

    # Exceptions.

    def _Assert(self, node: ast.Assert) -> None:
        def fail() -> None:
            self._raise(
                AssertionError, (self.value(node.msg) if node.msg else ast.unparse(node.test),)
            )

        if __debug__:
            branch(self.cx, self.test(node.test), lambda: None, fail)

    def _Raise(self, node: ast.Raise) -> None:
        error = self.value(node.exc) if node.exc else None
        self.mark(node)
        if not isinstance(error, Exception_ | type(None)):
            error = self.cx.call(error)
        if not isinstance(error, Exception_):
            self.cx.refuse(
                "Only a new exception can be raised.", "Write `raise ValueError(...)` or the like."
            )
        self._raise(error.kind, error.arguments)

    def _raise(self, kind: type[BaseException], arguments: tuple[Value, ...]) -> None:
        cx, parcel = self.cx, host.Parcel(self.cx)
        recipe = parcel.add(arguments)
        if any(atom.type.shape or atom.type.dtype.kind == "c" for atom in parcel.atoms):
            host.call(cx, _throw, (kind, *arguments), {}, host.NOTHING, name="raise")
            cx.fail(kind, "unreachable")
        cx.check(FALSE, Failure(kind, recipe), *parcel.atoms)

    # Control flow.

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

    def _For(self, node: ast.For) -> Exits:
        cx, exits = self.cx, {NEXT}
        first = len(cx.iterated)
        items = iteration.items_of(cx, self.value(node.iter))
        lengths = {source: containers.count(cx, source) for source in cx.iterated[first:]}
        self._forget_dead({NEXT}, self.frame.definition.liveness.between[node])
        site = (node, cx.b.location)

        def trip(number: Size) -> Atom:
            goes_on = self._trip(node, exits, lambda: self.assign(node.target, items.at(number)))
            if any(containers.count(cx, source) != length for source, length in lengths.items()):
                cx.refuse(
                    "A list or dict changes its length inside a loop over it.", "Loop over a copy."
                )
            return goes_on

        if items.can_roll and site not in cx.strategy.unrolled:
            length = cx.foresee(items.length)
            name = node.target.id if isinstance(node.target, ast.Name) else ""
            run_loop(
                cx,
                Loop(site, items.length, trip, name, length is not None and length <= UNROLL_LIMIT),
            )
        else:
            self._unroll(items, trip)
        return self._after_loop(node, exits)

    def _unroll(self, items: Items, trip: Callable[[Size], Atom]) -> None:
        def run(number: int) -> Value:
            return scalar(trip(Size(number)))

        go: Atom = TRUE
        for number in range(iteration.unrolled_length(self.cx, items)):
            go = as_atom(self.cx, branch(self.cx, go, partial(run, number), lambda: np.False_))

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
            raise Raised  # it never ends, or ends only by an exception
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


def _throw(kind: type[BaseException], *arguments: object) -> None:
    raise kind(*arguments)


def _ends(body: Sequence[ast.stmt]) -> bool:
    """Whether control plainly cannot reach the end of these statements."""
    return bool(body) and isinstance(body[-1], ast.Return | ast.Raise | ast.Break | ast.Continue)
