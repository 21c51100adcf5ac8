"""Decides whether a call of the user's function is inlined.

A recursion is inlined while that is cheap, since constants then decide its shape. If it cannot be
traced once for all depths either, because its types change on the way down, it is inlined up to
the limits here.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, NoReturn

from ...ir import CompileError, Fault, Scope
from ..state import Retrace, Trace, setting
from ..values import External, Frame, Value
from .recursion import Recursion
from .summaries import Arguments

CALL_DEPTH_LIMIT, RECURSIVE_CALL_LIMIT = 64, 2000
# How many values inlining a recursion may make: if constants steer it, and if data may.
_CHEAP, _CHEAP_UNDER_BRANCHES = 1000, 400


class _Running(NamedTuple):
    """The outermost call of a function, and the state of the trace as it began."""

    scope: Scope
    values_made: int
    recursion: Recursion | None


def call(cx: Trace, frame: Frame, arguments: Arguments, run: Callable[[Arguments], Value]) -> Value:
    """`run` traces the function's body in `frame`."""
    if not isinstance(frame.function, External):
        return run(arguments)
    key, strategy = (frame.definition, frame.function, frame.parent), cx.strategy
    if outermost := cx.enclosing.calls.get(key):
        if outermost.recursion:
            return outermost.recursion.inner_call(arguments)
        _weigh_inlining(cx, frame, outermost)
        return run(arguments)
    if len(cx.frames) >= CALL_DEPTH_LIMIT:
        _refuse_depth(cx)
    is_final = frame.definition in strategy.bottomless
    is_rolled = is_final or frame.definition in strategy.recursive - strategy.decided
    recursion = Recursion(cx, frame, arguments) if is_rolled else None
    running = _Running(cx.b.scope, strategy.values_made(), recursion)
    with setting(cx.enclosing, calls=cx.enclosing.calls | {key: running}):
        if recursion is None:
            return run(arguments)
        try:
            return recursion.outermost_call(run, arguments)
        except CompileError as error:
            if is_final or isinstance(error, Fault):
                raise
            strategy.decided.add(frame.definition)
            raise Retrace from None


def _weigh_inlining(cx: Trace, frame: Frame, outermost: _Running) -> None:
    definition, strategy = frame.definition, cx.strategy
    cx.log.recursive_calls += 1
    is_over = len(cx.frames) >= CALL_DEPTH_LIMIT or cx.log.recursive_calls > RECURSIVE_CALL_LIMIT
    if cx.backend.has_static_shapes or definition.is_generator:
        if is_over:
            _refuse_depth(cx)
        return
    cheap = _CHEAP if cx.b.scope is outermost.scope else _CHEAP_UNDER_BRANCHES
    is_dear = strategy.values_made() - outermost.values_made > cheap
    if is_over or (is_dear and definition not in strategy.recursive):
        (strategy.bottomless if is_over else strategy.recursive).add(definition)
        raise Retrace


def _refuse_depth(cx: Trace) -> NoReturn:
    problem = (
        f"Calls nest more than {CALL_DEPTH_LIMIT} deep, or a recursion that must be inlined takes"
        f" more than {RECURSIVE_CALL_LIMIT:,} calls."
    )
    rewrite = "Write it as a loop, or name the depth in `static_argnums`."
    raise CompileError(problem, rewrite, cx.b.location and replace(cx.b.location, caller=None))
