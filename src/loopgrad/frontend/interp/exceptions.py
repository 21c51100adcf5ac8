"""`raise`, `assert` and `try`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from ... import ops
from ...ir import FALSE, CompileError, Failure
from .. import host
from ..containers.contents import set_field
from ..control.branches import branch, each_case
from ..control.catching import RAISED, Caught, attempt
from ..host.handles import handle_of, raising
from ..host.materialising import Materialiser
from ..state import Raised, Trace, setting
from ..state.context import Exceptions
from ..values import Absent, Exception_, Instance, Value, kind_of, sample_of
from .flow import NEXT, Exits, Flow, runs

_Handler = tuple[Exceptions, Callable[[], Exits]]


@runs(ast.Assert)
def _assert(flow: Flow, node: ast.Assert) -> None:
    def fail() -> None:
        message = flow.eval.value(node.msg) if node.msg else ast.unparse(node.test)
        _throw(flow.cx, Exception_(AssertionError, (message,)))

    if __debug__:
        branch(flow.cx, flow.eval.test(node.test), lambda: None, fail)


@runs(ast.Raise)
def _raise(flow: Flow, node: ast.Raise) -> None:
    given = [flow.eval.value(part) for part in (node.exc, node.cause) if part]
    flow.eval.mark(node)
    if flow.handling and given in ([], [flow.handling.error]):
        _raise_again(flow.cx, flow.handling)
    if not given:
        flow.cx.refuse(
            "A bare `raise` is supported only in the `except` block itself.",
            "Name the exception with `as`, pass it here, and raise it by that name.",
        )
    each_case(flow.cx, partial(_raise_from, flow.cx), *given)


def _raise_from(cx: Trace, *given: Value) -> NoReturn:
    error, *cause = (cx.call(x) if _is_class(x) else x for x in given)
    if not issubclass(kind_of(error), BaseException):
        cx.fail(TypeError, "exceptions must derive from BaseException")
    if isinstance(error, Instance) and cause:
        set_field(cx, error, "__cause__", *cause)
    if isinstance(error, Exception_ | Instance):
        _throw(cx, replace(error, cause=tuple(cause)) if isinstance(error, Exception_) else error)
    host.call(cx, _raise_real, (error, *cause), {}, host.NOTHING, name="raise")
    cx.fail(CompileError, "An exception that was raised has been lost.")


def _is_class(value: Value) -> bool:
    return isinstance(real := sample_of(value), type) and issubclass(real, BaseException)


def _raise_real(error: BaseException, *cause: Any) -> None:
    if cause:
        raise error from cause[0]
    raise error


def _throw(cx: Trace, error: Exception_ | Instance) -> NoReturn:
    passed = Materialiser(cx)
    is_plain = isinstance(error, Exception_) and not (error.keywords or error.cause)
    failure = Failure(error.kind, passed.callable_for(error.arguments if is_plain else error))  # type: ignore[union-attr]
    if any(atom.type.shape or atom.type.dtype.kind == "c" for atom in passed.atoms):
        form = host.opaque(host.SOME_ERROR, BaseException)
        made = host.call(cx, _itself, (error,), {}, form, is_routine=True)
        failure, passed.atoms = raising(error.kind), [handle_of(cx.inputs, made)]
    with setting(cx, heap=cx.heap | {RAISED: error} if isinstance(error, Instance) else cx.heap):
        cx.check(FALSE, failure, *passed.atoms)
    raise Raised


def _itself(error: BaseException) -> BaseException:
    return error


def _raise_again(cx: Trace, caught: Caught) -> NoReturn:
    cx.write_backs.renew()  # The library's handlers, too, may have run the user's code.
    if isinstance(caught.error, Instance):
        _throw(cx, caught.error)
    for position, kind in caught.kinds.items():
        is_last = position == max(caught.kinds)
        is_other = FALSE if is_last else ops.apply(cx.b, "not_equal", caught.number, position)
        cx.check(is_other, raising(kind), caught.error.handle)
    raise Raised


@runs(ast.Try)
def _try(flow: Flow, node: ast.Try) -> Exits:
    if not node.finalbody:
        return _try_except(flow, node)

    def clean_up(exits: Exits) -> Exits:
        """Unless the block is left early, the way out that it interrupted goes on."""
        state, handling = {name: flow.load(name) for name in ("$exit", "$return")}, flow.handling
        flow.go_on()

        def resume() -> Exits:
            if handling and not exits:
                _raise_again(flow.cx, handling)
            for name, value in state.items():
                flow.assign(name, value)
            return exits

        # The block may be on the way out of a `break` or a `continue`.
        live = flow.frame.definition.liveness
        beyond = [live.after[loop] | live.between[loop] for loop in flow.loops[-1:]]
        with flow.keeping(frozenset().union(*beyond)):
            ended = flow.block(node.finalbody)
        return flow.unless_exited(ended, resume, node) if NEXT in ended else ended

    on_error: _Handler = ((BaseException,), partial(clean_up, set()))
    with flow.keeping(flow.frame.definition.liveness.during[node]):
        return _guarded(flow, node, partial(_try_except, flow, node), [on_error], clean_up)


def _try_except(flow: Flow, node: ast.Try) -> Exits:
    def handle(handler: ast.ExceptHandler) -> Exits:
        assert flow.handling
        if handler.name:
            flow.assign(handler.name, flow.handling.error)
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
    handlers: Sequence[_Handler],
    went_well: Callable[[Exits], Exits],
) -> Exits:
    cx, exits = flow.cx, set[int]()
    with flow.keeping(flow.frame.definition.liveness.during[node]):
        kinds = tuple(kind for own, _ in handlers for kind in own)
        _, cases = attempt(cx, lambda: exits.update(body()), kinds)
    if not cases:
        return went_well(exits)
    number = ops.Term(cx.b, cases[0].number)

    def each(caught: Caught, *others: Caught) -> Exits:
        own = partial(choose, caught, handlers)
        if not others:
            return own()
        return flow.branch(number.equal(*caught.kinds).atom, own, partial(each, *others), node)

    def choose(caught: Caught, rest: Sequence[_Handler]) -> Exits:
        if not rest:
            _raise_again(cx, caught)
        (own, handle), is_ours = rest[0], ops.Term(cx.b, FALSE)
        for position in (i for i, kind in caught.kinds.items() if issubclass(kind, own)):
            is_ours |= number.equal(position)

        def handled() -> Exits:
            flow.go_on()
            with setting(flow, handling=caught):
                return handle()

        if all(issubclass(kind, own) for kind in caught.kinds.values()):
            return handled()
        return flow.branch(is_ours.atom, handled, partial(choose, caught, rest[1:]), node)

    if not exits:
        return each(*cases)
    is_fine = ops.apply(cx.b, "less", number.atom, 0)
    return flow.branch(is_fine, partial(went_well, exits), partial(each, *cases), node)
