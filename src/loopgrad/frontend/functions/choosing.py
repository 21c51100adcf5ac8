"""Decides whether a call of the user's function is inlined.

A large function is shared once it is called twice in one loop's body, or twice outside any loop.
Where the caller's source foretells that, it is shared from the first call.
A recursion is inlined while that is cheap, since constants then decide its shape. If it cannot be
traced once for all depths either, because its types change on the way down, `tracing.py` has it
inlined up to the limits here.
"""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

from ...ir import CompileError, Fault, Op, Scope
from ..arrays import memory
from ..registry import RECURSIVE
from ..state import Retrace, Trace, setting
from ..syntax.source import Definition
from ..values import (
    Array,
    Closure,
    Container,
    External,
    Frame,
    Instance,
    Maybe,
    Mixed,
    Partial,
    Reference,
    Value,
)
from . import sharing
from .reaching import form_of
from .recursion import Recursion
from .summaries import Arguments

CALL_DEPTH_LIMIT, RECURSIVE_CALL_LIMIT = 64, 2000
# How many values inlining a recursion may make: if constants steer it, and if data may.
_CHEAP, _CHEAP_UNDER_BRANCHES = 1000, 400
# And how many it may make if nothing else has worked.
_MOST_VALUES = 20_000
_MOST_NESTED = 1
_CHEAP_TO_RETRACE = 20_000


class _Running(NamedTuple):
    """The outermost call of a function, and the state of the trace as it began."""

    arguments: Arguments
    scope: Scope
    values_made: int
    consumer: object
    # How many calls of it with other consumers are around it.
    depth: int
    recursion: Recursion | None


class _Inlined(NamedTuple):
    arguments: Arguments
    code: list[Op]


def call(
    cx: Trace,
    frame: Frame,
    arguments: Arguments,
    run: Callable[[Arguments], Value],
    consumer: object = None,
) -> Value:
    """`run` traces the function's body in `frame`. A generator's items go to `consumer`."""
    if not (isinstance(frame.function, External) or frame.function in RECURSIVE):
        return run(arguments)
    definition, strategy, calls = frame.definition, cx.strategy, cx.enclosing.calls
    # A call that fills in a default, as for `seen=None`, is kept apart from those that it makes.
    unset = [name for name in strategy.filled.get(definition, ()) if arguments[name] is None]
    key = (definition, frame.function, frame.parent, frame.dialect, *unset)
    key += tuple(map(_variant, arguments.values()))
    key += (arguments.get("name"),) * (frame.function in RECURSIVE)  # See methods.py.
    outermost = calls.running.get(key)
    if outermost is None and key in calls.running:
        cx.refuse("A shared function cannot call one that is around it.")
    if outermost and outermost.recursion and outermost.consumer is consumer:
        _note_mutual(cx, key)
        return outermost.recursion.inner_call(key, arguments)
    if not outermost and (recursion := _joined_by(cx, frame, arguments)):
        if key not in recursion.members:
            recursion.add(key, frame, arguments, run)
        return recursion.inner_call(key, arguments)
    _weigh_inlining(cx, definition, arguments, outermost)
    if not outermost and _follows_links(cx, definition, arguments) and _may_roll(cx):
        strategy.recursive.add(definition)
    if outermost and not outermost.recursion:
        return run(arguments)

    def outermost_call(arguments: Arguments) -> Value:
        is_rolled = definition in strategy.recursive and not unset
        recursion = Recursion(cx) if is_rolled else None
        depth = outermost.depth + 1 if outermost else 0
        running = _Running(
            arguments, cx.b.scope, strategy.values_made(), consumer, depth, recursion
        )
        with setting(calls, running=calls.running | {key: running}):
            if recursion is None:
                return run(arguments)
            recursion.add(key, frame, arguments, run)
            return recursion.outermost_call(key, arguments)

    if frame.function in RECURSIVE or not _may_share(cx, definition):
        return outermost_call(arguments)
    place = (key, next(reversed(cx.loops.unrollable), None))
    if cx.frames and definition not in strategy.foreseen:
        strategy.foreseen[definition] = sharing.foreseen(
            cx.frames[-1].definition, definition, arguments
        )
    finding = strategy.shared.get(definition) or strategy.foreseen.get(definition)
    if not (finding := finding or _weighed(cx, place, definition, arguments)):
        code, start = cx.b.scope.ops, len(cx.b.scope.ops)
        value = outermost_call(arguments)
        _remember(cx, place, _Inlined(arguments, code[start:]))
        return value
    try:
        with setting(calls, running=dict.fromkeys(calls.running)):
            return _shared(cx, place, frame, arguments, finding).call(outermost_call, arguments)
    except CompileError as error:
        if isinstance(error, Fault):
            raise
        # What failed may only have needed a constant.
        strategy.foreseen[definition] = None
        strategy.decided.update(strategy.shared.keys() & {definition})
        raise Retrace from None


def _note_mutual(cx: Trace, key: Any) -> None:
    """A recursion inside this one calls it back. Kept apart, their code would multiply."""
    running = cx.enclosing.calls.running
    inner = list(running.items())[list(running).index(key) + 1 :]
    if found := {key[0] for key, x in inner if x and x.recursion} - cx.strategy.mutual:
        cx.strategy.mutual |= found
        raise Retrace


def _joined_by(cx: Trace, frame: Frame, arguments: Arguments) -> Recursion | None:
    """The recursion of which this function is a part, if it uses none of that one's variables."""
    if frame.definition not in cx.strategy.mutual or frame.definition.is_generator:
        return None
    around = [x.recursion for x in cx.enclosing.calls.running.values() if x and x.recursion]
    is_free = not any(isinstance(x, Closure | Partial) for x in arguments.values())
    if around and is_free and frame.parent in (None, *around[-1].fork.frames):
        return around[-1]
    return None


def _variant(value: Value) -> object:
    """Calls that differ in this are of two functions, as the two in a double integral are."""
    if isinstance(value, Maybe):
        return _variant(value.value)
    if isinstance(value, Array):
        return value.dtype
    if isinstance(value, Partial):
        return _variant(value.function)
    if isinstance(value, Closure):
        return value.definition
    return value if isinstance(value, External) and inspect.isfunction(value.sample) else None


def _follows_links(cx: Trace, definition: Definition, arguments: Arguments) -> bool:
    """Whether it plainly recurses through linked objects, which inlining would find out slowly."""
    if definition.name not in definition.calls or definition.name.startswith("__"):
        return False
    given = [x.value if isinstance(x, Maybe) else x for x in arguments.values()]
    held = (cx.load(x) if isinstance(x, Instance) else x for x in given)
    return any(isinstance(x, Reference | Mixed) for x in held) and all(x is not None for x in given)


def _may_roll(cx: Trace) -> bool:
    return not (cx.backend.has_static_shapes or cx.strategy.inlines_recursion)


def _may_share(cx: Trace, definition: Definition) -> bool:
    """A `try` must see each check, and a mesh each collective."""
    is_watched = cx.handlers.caught or cx.enclosing.named_axes or cx.enclosing.mesh_axes
    must_inline = definition.is_generator or definition in cx.strategy.decided
    must_inline |= (
        cx.strategy.avoids_sharing or cx.backend.has_static_shapes or bool(cx.inputs.arenas)
    )
    return not (is_watched or must_inline)


def _weighed(
    cx: Trace, place: Any, definition: Definition, arguments: Arguments
) -> sharing.Finding | None:
    """If an earlier call shows it to be large. That one is traced again, if that is cheap."""
    last = cx.enclosing.calls.earlier.get(place)
    if not (last and (weight := sharing.Weight.of(last.code)).is_large):
        return None
    pairs = ((last.arguments[name], x, (name,)) for name, x in arguments.items())
    varied = {path for pair in pairs for path in sharing.differences(*pair)}
    cx.strategy.shared[definition] = sharing.Finding(varied, weight)
    if cx.strategy.values_made() < _CHEAP_TO_RETRACE:
        raise Retrace
    return cx.strategy.shared[definition]


def _shared(
    cx: Trace, place: Any, frame: Frame, arguments: Arguments, finding: sharing.Finding
) -> sharing.Shared:
    memory.resolve_all(cx)
    place = (place, form_of(cx, frame, tuple(arguments.values())))
    function = cx.enclosing.calls.earlier.get(place)
    if not (function and function.can_be_called()):
        function = sharing.Shared(cx, frame, arguments, finding)
    _remember(cx, place, function)
    return function


def _remember(cx: Trace, place: Any, function: Any) -> None:
    earlier = cx.enclosing.calls.earlier
    earlier[place] = function
    cx.log.undoings.append(lambda: earlier.pop(place, None))


def _weigh_inlining(
    cx: Trace, definition: Definition, arguments: Arguments, outermost: _Running | None
) -> None:
    strategy = cx.strategy
    cx.log.recursive_calls += outermost is not None
    is_over = len(cx.frames) >= CALL_DEPTH_LIMIT or cx.log.recursive_calls > RECURSIVE_CALL_LIMIT
    made = strategy.values_made() - outermost.values_made if outermost else 0
    if not _may_roll(cx):
        if is_over or (strategy.inlines_recursion and made > _MOST_VALUES):
            _refuse_depth(cx)
        return
    if outermost and outermost.recursion:
        # A generator that does more with its own items than pass them on nests without end.
        if outermost.depth > _MOST_NESTED:
            strategy.eager.add(definition)
            raise Retrace
    elif outermost:
        first = outermost.arguments
        filled = [x for x in first if first[x] is None and _is_holder(arguments[x])]
        if (
            any(first[x] is None for x in strategy.filled.setdefault(definition, filled))
            and not filled
        ):
            strategy.filled[definition] = []  # Later calls leave it out too.
            raise Retrace
        if made > (_CHEAP if cx.b.scope is outermost.scope else _CHEAP_UNDER_BRANCHES):
            _roll(cx, definition)
    if is_over:
        counts = Counter(x.definition for x in cx.frames if x.definition in strategy.filled)
        for repeated, _ in counts.most_common(1):
            _roll(cx, repeated)
        _refuse_depth(cx)


def _is_holder(value: Value) -> bool:
    return isinstance(value, Container) and not isinstance(value, Instance)


def _roll(cx: Trace, definition: Definition) -> None:
    if definition not in cx.strategy.recursive:
        cx.strategy.recursive.add(definition)
        raise Retrace


def _refuse_depth(cx: Trace) -> NoReturn:
    cx.strategy.is_too_deep = True
    problem = (
        f"Calls nest more than {CALL_DEPTH_LIMIT} deep, or a recursion that must be inlined takes"
        f" more than {RECURSIVE_CALL_LIMIT:,} calls."
    )
    rewrite = "Write it as a loop, or name the depth in `static_argnums`."
    raise CompileError(problem, rewrite, cx.b.location and replace(cx.b.location, caller=None))
