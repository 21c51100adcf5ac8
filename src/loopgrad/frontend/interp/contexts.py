"""`with`.

Note [Context managers]
Every manager is taken as a generator that yields once, as one under `contextlib.contextmanager`
does. It is inlined, and the statement's body runs at its `yield`, where the generator's own `try`
statements see what the body raises. The library gives a class such a generator by the method
`__with__`, which spares the body a `try` if the manager has nothing to do on an exception.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from ... import ops
from ...ir import TRUE, Atom
from .. import host
from ..arrays.conversion import as_atom
from ..control.branches import each_case
from ..objects import holder_of, iteration, special
from ..registry import METHODS, helper, is_users, own_version
from ..state import Trace, setting
from ..state.places import Variable
from ..values import Items, Value, kind_of
from .flow import NEXT, Exits, Flow, runs
from .generators import Consumer

_PROTOCOL = ("__enter__", "__exit__")


@runs(ast.With)
def _with(flow: Flow, node: ast.With) -> Exits:
    with flow.keeping(flow.frame.definition.liveness.during[node]):
        return _inside(flow, node, node.items)


def _inside(flow: Flow, node: ast.With, items: Sequence[ast.withitem]) -> Exits:
    if not items:
        return flow.block(node.body)
    cx, exits, calls = flow.cx, set[int](), flow.cx.enclosing.calls
    manager, running = flow.eval.value(items[0].context_expr), calls.running
    flow.eval.mark(node)
    has_begun, has_ended = (
        cx.put(Variable(flow.frame, f"${name} {node.lineno} {len(items)}"), False)
        for name in ("begun", "ended")
    )

    def body(entered: Value) -> Atom:
        is_first = ops.apply(cx.b, "invert", as_atom(cx, cx.heap[has_begun]))
        cx.require(is_first, RuntimeError, "generator didn't stop")
        cx.heap[has_begun] = True
        # A second use of the manager in the body is no recursion.
        with setting(cx, frames=(*cx.frames, flow.frame)), setting(calls, running=running):
            flow.eval.mark(node)
            if target := items[0].optional_vars:
                flow.eval.assign(target, entered)
            exits.update(_inside(flow, node, items[1:]))
        flow.eval.mark(node)
        cx.heap[has_ended] = True
        return TRUE

    consumer = Consumer(cx, body, cx.handlers.outside_generator, throws=True)
    each_case(cx, partial(_manage, cx, consumer), manager)
    flow.eval.mark(node)
    cx.require(as_atom(cx, cx.heap.pop(has_begun)), RuntimeError, "generator didn't yield")

    def swallowed() -> Exits:
        flow.go_on()
        return {NEXT}

    return flow.branch(as_atom(cx, cx.heap.pop(has_ended)), lambda: exits, swallowed, node)


def _manage(cx: Trace, consumer: Consumer, manager: Value) -> None:
    holders = (holder_of(kind_of(manager).__mro__, name) for name in _PROTOCOL)
    is_overridden = any(x and is_users(x) and (x, "__with__") not in METHODS for x in holders)
    if not is_overridden and (own := own_version(manager, "__with__")):
        generator = cx.call(own)
    else:
        methods = [special(cx, manager, name) for name in _PROTOCOL]
        if not all(methods):
            name = kind_of(manager).__name__
            cx.fail(TypeError, f"'{name}' object does not support the context manager protocol")
        generator = cx.call(_by_protocol, *methods)
    generate = iteration.source_of(cx, generator)
    if isinstance(generate, Items):
        cx.refuse("This context manager's function is no generator.", "Give it a `yield`.")
    generate(consumer)


def _by_protocol(enter: Any, leave: Any) -> Iterator[Any]:
    entered = enter()
    try:
        yield entered
    except BaseException as error:
        if not leave(type(error), error, _traceback_of(error)):
            raise
    else:
        leave(None, None, None)


@helper
def _traceback_of(cx: Trace, error: Value) -> Value:
    form = host.opaque(host.SOME_ERROR, object)
    return host.call(cx, _traceback, (error,), {}, form, is_routine=True)


def _traceback(error: BaseException) -> Any:
    """One that compiled code has caught has none until Python raises it."""
    with suppress(type(error)):
        raise error
    return error.__traceback__
