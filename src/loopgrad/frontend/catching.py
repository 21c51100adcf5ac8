"""`raise`, `assert`, `try` and `with`."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn

import numpy as np

from .. import ops
from ..ir import FALSE, FLOAT, Atom, Block, Failure, Op, Scope
from ..transforms.unwinding import emit_unwound
from . import host
from .branches import branch, fork
from .conversion import as_atom
from .flow import NEXT, Exits
from .joins import Join, Side
from .looping import Looper
from .parcels import Parcel, kept, raising
from .trace import Raised
from .values import Absent, Exception_, External, Opaque, Value, Variable

Kinds = tuple[type[BaseException], ...]


class Catcher(Looper):
    # The classes that the exception being handled may have, its class's number, and itself.
    handling: tuple[Kinds, Atom, Opaque] | None = None

    def _With(self, node: ast.With) -> Exits:
        for item in node.items:
            call = item.context_expr
            manager = self.value(call.func) if isinstance(call, ast.Call) else None
            manager = manager.sample if isinstance(manager, External) else manager
            is_quiet = manager is np.errstate or manager is warnings.catch_warnings
            if item.optional_vars or not isinstance(call, ast.Call) or not is_quiet:
                self.unsupported(node)
            # Compiled code gives no floating-point warnings, so there are none to turn off.
            if any(
                self.value(setting.value) not in ("ignore", "warn")
                for setting in call.keywords
                if setting.arg != "category"
            ):
                self.cx.refuse(
                    "Floating-point errors cannot be made to raise.", "Test with `np.isfinite`."
                )
        return self.block(node.body)

    # Raising.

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
        if self.handling and error in (None, self.handling[2]):
            self._raise_again(*self.handling)
        if not isinstance(error, Exception_ | Opaque | type(None)):
            error = self.cx.call(error)
        if not isinstance(error, Exception_):
            self.cx.refuse(
                "Only a new exception, or the one being handled, can be raised.",
                "Write `raise ValueError(...)` or the like.",
            )
        self._raise(error.kind, error.arguments)

    def _raise(self, kind: type[BaseException], arguments: tuple[Value, ...]) -> None:
        cx, parcel = self.cx, Parcel(self.cx)
        recipe = parcel.add(arguments)
        if any(atom.type.shape or atom.type.dtype.kind == "c" for atom in parcel.atoms):
            error = host.call(cx, kind, arguments, {}, host.ANY_ERROR, is_routine=True)
            cx.check(FALSE, raising(kind), error.handle)
        cx.check(FALSE, Failure(kind, recipe), *parcel.atoms)

    def _raise_again(self, kinds: Kinds, number: Atom, error: Opaque) -> NoReturn:
        for position, kind in enumerate(kinds):
            is_other = ops.apply(self.cx.b, "not_equal", number, position)
            self.cx.check(FALSE if kind is kinds[-1] else is_other, raising(kind), error.handle)
        raise Raised

    # Catching.

    def _Try(self, node: ast.Try) -> Exits:
        if not node.finalbody:
            return self._try_except(node)

        def clean_up() -> None:
            state = {name: self._get(name) for name in ("$exit", "$return")}
            self._set("$exit", NEXT)
            # The block may be on the way out of a `break` or a `continue`.
            live = self.frame.definition.liveness
            beyond = [live.after[loop] | live.between[loop] for loop in self.loops[-1:]]
            with self.keeping(frozenset().union(*beyond)):
                ended = self.block(node.finalbody)
            if ended != {NEXT}:
                self.cx.refuse("A `finally` block cannot be left early.", "Let it run to its end.")
            for name, value in state.items():
                self._set(name, value)

        def on_error() -> Exits:
            assert self.handling
            clean_up()
            self._raise_again(*self.handling)

        body = partial(self._try_except, node)
        with self.keeping(self.frame.definition.liveness.during[node]):
            exits = self._guarded(node, body, [((BaseException,), on_error)], lambda exits: exits)
            clean_up()
        return exits

    def _try_except(self, node: ast.Try) -> Exits:
        def handle(handler: ast.ExceptHandler) -> Exits:
            assert self.handling
            if handler.name:
                self._set(handler.name, self.handling[2])
            exits = self.block(handler.body)
            if handler.name:
                self._set(handler.name, Absent.UNBOUND)
            return exits

        def went_well(exits: Exits) -> Exits:
            if NEXT not in exits or not node.orelse:
                return exits
            return self._unless_exited(exits, partial(self.block, node.orelse), node)

        handlers = [(self._kinds(handler), partial(handle, handler)) for handler in node.handlers]
        return self._guarded(node, partial(self.block, node.body), handlers, went_well)

    def _kinds(self, handler: ast.ExceptHandler) -> Kinds:
        named = self.value(handler.type) if handler.type else BaseException
        kinds = named if isinstance(named, tuple) else (named,)
        return tuple(kind.sample if isinstance(kind, External) else kind for kind in kinds)

    def _guarded(
        self,
        node: ast.Try,
        body: Callable[[], Exits],
        handlers: Sequence[tuple[Kinds, Callable[[], Exits]]],
        went_well: Callable[[Exits], Exits],
    ) -> Exits:
        cx = self.cx
        exits, kinds = self._attempt(node, body, tuple(k for own, _ in handlers for k in own))
        if not kinds:
            return went_well(exits)
        number, error = (cx.heap.pop(Variable(self.frame, name)) for name in ("$caught", "$error"))
        number = as_atom(cx, number)

        def choose(rest: Sequence[tuple[Kinds, Callable[[], Exits]]]) -> Exits:
            if not rest:
                self._raise_again(kinds, number, error)
            (own, handle), is_ours = rest[0], ops.Term(cx.b, FALSE)
            for position in (i for i, kind in enumerate(kinds) if issubclass(kind, own)):
                is_ours |= ops.Term(cx.b, number).equal(position)
            if all(issubclass(kind, own) for kind in kinds):
                return handled(handle)
            return self._branch(
                is_ours.atom, partial(handled, handle), partial(choose, rest[1:]), node
            )

        def handled(handle: Callable[[], Exits]) -> Exits:
            self._set("$exit", NEXT)
            self._set("$return", Absent.IRRELEVANT)
            outer, self.handling = self.handling, (kinds, number, error)
            try:
                return handle()
            finally:
                self.handling = outer

        if not exits:
            return choose(handlers)
        is_fine = ops.apply(cx.b, "less", number, 0)
        return self._branch(is_fine, partial(went_well, exits), partial(choose, handlers), node)

    def _attempt(self, node: ast.Try, body: Callable[[], Exits], own: Kinds) -> tuple[Exits, Kinds]:
        """Run the body up to its end or to a failed check. Returns its exits, and what it raises.

        The checks that an outer `try` catches end here too, to be raised again afterwards.
        """
        cx, b, start, outer, exits = self.cx, self.cx.b, fork(self.cx), self.cx.caught, set[int]()
        location, cx.heap, cx.caught, start.packs = b.location, dict(cx.heap), own + outer, True
        is_caught = partial(Failure.is_caught_by, kinds=cx.caught)
        try:
            live = self.keeping(self.frame.definition.liveness.during[node])
            with b.inside() as scope, live, suppress(Raised):
                exits = body()
        finally:
            cx.caught = outer
        checks = [op for op in scope.finish(()).walk() if op.primitive is ops.CHECK]
        if not any(is_caught(op.param) for op in checks):
            b.scope.absorb(scope)
            if not exits:
                raise Raised
            return exits, ()
        caught = [op for op in checks if op in cx.heaps_at]
        kinds = tuple(dict.fromkeys(op.param.kind for op in caught))
        sides = [self._side_of(op, kinds) for op in caught]
        if exits or not caught:
            self._set("$caught", -1)
            self._set("$error", Absent.IRRELEVANT)
            sides.append(Side(cx.heap, scope))
        b.location = location
        join = Join(cx, start, sides)
        blocks = [side.scope.finish(join.slots.side(i)) for i, side in enumerate(sides)]
        whole = blocks[-1] if len(sides) > len(caught) else self._never_ending(scope, join)
        emit_unwound(
            b, whole, dict(zip(caught, blocks, strict=False)), join.slots.variables, is_caught
        )
        cx.heap, b.location = join.heap, location
        if not (exits or kinds):
            raise Raised
        return exits, kinds

    def _never_ending(self, scope: Scope, join: Join) -> Block:
        with self.cx.b.inside(scope):
            return scope.finish(ops.blanks(self.cx.b, join.slots.variables))

    def _side_of(self, check: Op, kinds: Kinds) -> Side:
        """Where the program is if this check fails."""
        heap, failure = dict(self.cx.heaps_at[check]), check.param

        def make(values: Sequence[np.generic]) -> list[np.float64]:
            return [kept(failure.exception([x.item() for x in values], None))]

        # It has no parent, whose later values would look as if they were at hand.
        with self.cx.b.inside(Scope()) as scope:
            (handle,) = ops.call_host(
                self.cx.b, ops.ROUTINE, "an exception", make, check.operands[1:], [(FLOAT, ())]
            )
        heap[Variable(self.frame, "$caught")] = kinds.index(failure.kind)
        heap[Variable(self.frame, "$error")] = Opaque(handle, host.ANY_ERROR.sample)
        return Side(heap, scope)
