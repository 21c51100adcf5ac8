"""`raise`, `assert`, `try` and `with`."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn

import numpy as np

from ... import ops
from ...ir import FALSE, FLOAT, Atom, Block, Builder, Failure, Op, Scope
from ...transforms.unwinding import emit_unwound
from .. import host
from ..arrays.conversion import as_atom
from ..control.branches import branch
from ..control.joins.atoms import Fork, Side
from ..control.joins.heaps import Join
from ..host.handles import handle_of, kept, raising
from ..host.materialising import Materialiser
from ..state import Raised, setting
from ..state.context import Exceptions
from ..state.places import Variable
from ..values import Absent, Exception_, Opaque, Value, sample_of
from .flow import NEXT, Exits, Flow, runs


@runs(ast.With)
def _with(flow: Flow, node: ast.With) -> Exits:
    for item in node.items:
        call = item.context_expr
        manager = flow.eval.value(call.func) if isinstance(call, ast.Call) else None
        is_quiet = any(sample_of(manager) is x for x in (np.errstate, warnings.catch_warnings))
        if item.optional_vars or not isinstance(call, ast.Call) or not is_quiet:
            flow.eval.unsupported(node)
        # Compiled code gives no floating-point warnings, so there are none to turn off.
        if any(
            flow.eval.value(setting.value) not in ("ignore", "warn")
            for setting in call.keywords
            if setting.arg != "category"
        ):
            flow.cx.refuse(
                "Floating-point errors cannot be made to raise.", "Test with `np.isfinite`."
            )
    return flow.block(node.body)


@runs(ast.Assert)
def _assert(flow: Flow, node: ast.Assert) -> None:
    def fail() -> None:
        _throw(
            flow,
            AssertionError,
            (flow.eval.value(node.msg) if node.msg else ast.unparse(node.test),),
        )

    if __debug__:
        branch(flow.cx, flow.eval.test(node.test), lambda: None, fail)


@runs(ast.Raise)
def _raise(flow: Flow, node: ast.Raise) -> None:
    error = flow.eval.value(node.exc) if node.exc else None
    flow.eval.mark(node)
    if flow.handling and error in (None, flow.handling[2]):
        _raise_again(flow, *flow.handling)
    if not isinstance(error, Exception_ | Opaque | type(None)):
        error = flow.cx.call(error)
    if not isinstance(error, Exception_):
        flow.cx.refuse(
            "Only a new exception, or the one being handled, can be raised.",
            "Write `raise ValueError(...)` or the like.",
        )
    _throw(flow, error.kind, error.arguments)


def _throw(flow: Flow, kind: type[BaseException], arguments: tuple[Value, ...]) -> None:
    cx, passed = flow.cx, Materialiser(flow.cx)
    recipe = passed.callable_for(arguments)
    if any(atom.type.shape or atom.type.dtype.kind == "c" for atom in passed.atoms):
        form = host.opaque(host.SOME_ERROR, BaseException)
        error = host.call(cx, kind, arguments, {}, form, is_routine=True)
        cx.check(FALSE, raising(kind), handle_of(cx.inputs, error))
    cx.check(FALSE, Failure(kind, recipe), *passed.atoms)


def _raise_again(flow: Flow, kinds: Exceptions, number: Atom, error: Opaque) -> NoReturn:
    for position, kind in enumerate(kinds):
        is_other = ops.apply(flow.cx.b, "not_equal", number, position)
        flow.cx.check(FALSE if kind is kinds[-1] else is_other, raising(kind), error.handle)
    raise Raised


@runs(ast.Try)
def _try(flow: Flow, node: ast.Try) -> Exits:
    if not node.finalbody:
        return _try_except(flow, node)

    def clean_up() -> None:
        state = {name: flow.load(name) for name in ("$exit", "$return")}
        flow.assign("$exit", NEXT)
        # The block may be on the way out of a `break` or a `continue`.
        live = flow.frame.definition.liveness
        beyond = [live.after[loop] | live.between[loop] for loop in flow.loops[-1:]]
        with flow.keeping(frozenset().union(*beyond)):
            ended = flow.block(node.finalbody)
        if ended != {NEXT}:
            flow.cx.refuse("A `finally` block cannot be left early.", "Let it run to its end.")
        for name, value in state.items():
            flow.assign(name, value)

    def on_error() -> Exits:
        assert flow.handling
        clean_up()
        _raise_again(flow, *flow.handling)

    body = partial(_try_except, flow, node)
    with flow.keeping(flow.frame.definition.liveness.during[node]):
        exits = _guarded(flow, node, body, [((BaseException,), on_error)], lambda exits: exits)
        clean_up()
    return exits


def _try_except(flow: Flow, node: ast.Try) -> Exits:
    def handle(handler: ast.ExceptHandler) -> Exits:
        assert flow.handling
        if handler.name:
            flow.assign(handler.name, flow.handling[2])
        exits = flow.block(handler.body)
        if handler.name:
            flow.assign(handler.name, Absent.UNBOUND)
        return exits

    def went_well(exits: Exits) -> Exits:
        if NEXT not in exits or not node.orelse:
            return exits
        return flow.unless_exited(exits, partial(flow.block, node.orelse), node)

    handlers = [(_kinds(flow, handler), partial(handle, handler)) for handler in node.handlers]
    return _guarded(flow, node, partial(flow.block, node.body), handlers, went_well)


def _kinds(flow: Flow, handler: ast.ExceptHandler) -> Exceptions:
    named = flow.eval.value(handler.type) if handler.type else BaseException
    kinds = named if isinstance(named, tuple) else (named,)
    return tuple(map(sample_of, kinds))


def _guarded(
    flow: Flow,
    node: ast.Try,
    body: Callable[[], Exits],
    handlers: Sequence[tuple[Exceptions, Callable[[], Exits]]],
    went_well: Callable[[Exits], Exits],
) -> Exits:
    cx = flow.cx
    exits, kinds = _attempt(flow, node, body, tuple(k for own, _ in handlers for k in own))
    if not kinds:
        return went_well(exits)
    number, error = (cx.heap.pop(Variable(flow.frame, name)) for name in ("$caught", "$error"))
    number = as_atom(cx, number)

    def choose(rest: Sequence[tuple[Exceptions, Callable[[], Exits]]]) -> Exits:
        if not rest:
            _raise_again(flow, kinds, number, error)
        (own, handle), is_ours = rest[0], ops.Term(cx.b, FALSE)
        for position in (i for i, kind in enumerate(kinds) if issubclass(kind, own)):
            is_ours |= ops.Term(cx.b, number).equal(position)
        if all(issubclass(kind, own) for kind in kinds):
            return handled(handle)
        return flow.branch(is_ours.atom, partial(handled, handle), partial(choose, rest[1:]), node)

    def handled(handle: Callable[[], Exits]) -> Exits:
        flow.go_on()
        with setting(flow, handling=(kinds, number, error)):
            return handle()

    if not exits:
        return choose(handlers)
    is_fine = ops.apply(cx.b, "less", number, 0)
    return flow.branch(is_fine, partial(went_well, exits), partial(choose, handlers), node)


def _attempt(
    flow: Flow, node: ast.Try, body: Callable[[], Exits], own: Exceptions
) -> tuple[Exits, Exceptions]:
    """Run the body up to its end or to a failed check. Returns its exits, and what it raises.

    The checks that an outer `try` catches end here too, to be raised again afterwards.
    """
    cx, b, start, exits = flow.cx, flow.cx.b, Fork(flow.cx.heap, flow.cx.frames), set[int]()
    location, cx.heap, start.packs = b.location, dict(cx.heap), True
    is_caught = partial(Failure.is_caught_by, kinds=own + cx.handlers.caught)
    live = flow.keeping(flow.frame.definition.liveness.during[node])
    with (
        setting(cx.handlers, caught=own + cx.handlers.caught),
        b.inside() as scope,
        live,
        suppress(Raised),
    ):
        exits = body()
    checks = [op for op in scope.finish(()).walk() if op.primitive is ops.CHECK]
    if not any(is_caught(op.param) for op in checks):
        b.scope.absorb(scope)
        if not exits:
            raise Raised
        return exits, ()
    caught = [op for op in checks if op in cx.handlers.heaps_at]
    kinds = tuple(dict.fromkeys(op.param.kind for op in caught))
    sides = [_side_of(flow, op, kinds) for op in caught]
    if exits or not caught:
        flow.assign("$caught", -1)
        flow.assign("$error", Absent.IRRELEVANT)
        sides.append(Side(cx.heap, scope))
    b.location = location
    join = Join(cx, start, sides)
    blocks = [side.scope.finish(join.slots.side(i)) for i, side in enumerate(sides)]
    whole = blocks[-1] if len(sides) > len(caught) else _never_ending(b, scope, join)
    emit_unwound(b, whole, dict(zip(caught, blocks, strict=False)), join.slots.variables, is_caught)
    cx.heap, b.location = join.heap, location
    if not (exits or kinds):
        raise Raised
    return exits, kinds


def _never_ending(b: Builder, scope: Scope, join: Join) -> Block:
    with b.inside(scope):
        return scope.finish(ops.blanks(b, join.slots.variables))


def _side_of(flow: Flow, check: Op, kinds: Exceptions) -> Side:
    """Where the program is if this check fails."""
    heap, failure = dict(flow.cx.handlers.heaps_at[check]), check.param

    def make(values: Sequence[np.generic]) -> list[np.float64]:
        return [kept(failure.exception([x.item() for x in values], None))]

    # It has no parent, whose later values would look as if they were at hand.
    with flow.cx.b.inside(Scope()) as scope:
        (handle,) = ops.call_host(
            flow.cx.b, ops.ROUTINE, "an exception", make, check.operands[1:], [(FLOAT, ())]
        )
    heap[Variable(flow.frame, "$caught")] = kinds.index(failure.kind)
    heap[Variable(flow.frame, "$error")] = Opaque(handle, host.SOME_ERROR)
    return Side(heap, scope)
