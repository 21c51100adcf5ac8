"""`raise`, `assert`, `try` and `with`."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import NoReturn

import numpy as np

from ... import ops
from ...ir import FALSE, Atom, Failure
from .. import host
from ..arrays.conversion import as_atom
from ..control.branches import branch
from ..control.catching import attempt
from ..host.handles import handle_of, raising
from ..host.materialising import Materialiser
from ..state import Raised, setting
from ..state.context import Exceptions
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
    cx, exits = flow.cx, set[int]()
    with flow.keeping(flow.frame.definition.liveness.during[node]):
        caught = tuple(kind for own, _ in handlers for kind in own)
        _, kinds, which, error = attempt(cx, lambda: exits.update(body()), caught)
    if not kinds:
        return went_well(exits)
    assert isinstance(error, Opaque)
    number = as_atom(cx, which)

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
