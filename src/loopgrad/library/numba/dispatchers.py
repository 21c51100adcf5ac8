"""Calls of a function under `njit` or `jit`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from ...frontend.inputs import reads
from ...frontend.interp.inlining import positional
from ...frontend.state import Trace
from ...frontend.values import External, Value
from .dialect import around, dialect_of
from .types import boxed, cast, context, type_of


class Options(NamedTuple):
    """What its decorator was given."""

    named: dict[str, Any]
    # The declared types of variables.
    declared: tuple[tuple[str, Any], ...] = ()
    dispatcher: Any = None

    @staticmethod
    def of(dispatcher: Any, **others: Any) -> Options:
        named = dispatcher.targetoptions | others
        return Options(named, tuple(dispatcher.locals.items()), dispatcher)


def call(cx: Trace, dispatcher: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    real, function = dispatcher.sample, cx.inputs.read(dispatcher, reads.own_attribute, "py_func")
    cx.inputs.read(dispatcher, _settings, "")
    return call_source(cx, Options.of(real), function, _signatures(real), args, kwargs)


def call_source(
    cx: Trace,
    options: Options,
    function: Value,
    signatures: Sequence[Any],
    args: tuple,
    kwargs: dict[str, Value],
) -> Value:
    if options.named.get("forceobj"):
        return cx.call(function, *args, **kwargs)
    signature = None
    if signatures:
        args, kwargs = positional(cx, function, args, kwargs), {}
        signature = _best(cx, signatures, args)
    result = run(cx, options, function, args, kwargs, signature)
    return result if around(cx) else boxed(cx, result)


def _signatures(dispatcher: Any) -> list[Any]:
    """Those that it is held to, if any."""
    return [] if dispatcher._can_compile else dispatcher.nopython_signatures


def _settings(dispatcher: Any, _: str) -> str:
    options = [dispatcher.targetoptions.get(x) for x in ("error_model", "forceobj")]
    options += [bool(dispatcher.targetoptions.get(x)) for x in ("parallel", "fastmath")]
    return repr((options, dispatcher.locals, _signatures(dispatcher)))


_settings.is_lasting = True  # type: ignore[attr-defined]


def run(
    cx: Trace, options: Options, function: Value, args: tuple, kwargs: dict, signature: Any
) -> Value:
    """The arguments and the result get the signature's types, if there is one."""
    frozen = partial(_frozen, options.dispatcher)
    dialect = dialect_of(cx, options.named, declared=options.declared, frozen=frozen)
    if signature is None:
        return dialect.run(cx, function, args, kwargs)
    given = tuple(map(partial(cast, cx), args, signature.args))
    return cast(cx, dialect.run(cx, function, given, {}), signature.return_type)


def _best(cx: Trace, signatures: Sequence[Any], args: tuple) -> Any:
    """Layouts are left out: a transformation may change one, and no answer depends on it."""
    from numba import types

    def loose(kind: Any) -> Any:
        if isinstance(kind, types.Array):
            return types.Array(kind.dtype, kind.ndim, "A")
        if isinstance(kind, types.Optional):
            return types.Optional(loose(kind.type))
        if isinstance(kind, types.Omitted):
            return loose(context().resolve_value_type(kind.value))
        if isinstance(kind, types.Tuple | types.UniTuple):
            return types.Tuple(list(map(loose, kind)))
        is_function = isinstance(kind, types.Dispatcher | types.FunctionType)
        return types.pyobject if is_function else kind

    cases = [x.replace(args=tuple(map(loose, x.args))) for x in signatures]
    given = [loose(type_of(cx, x)) for x in args]
    found = context().resolve_overload("function", cases, given, {}, allow_ambiguous=True)
    if found is None:
        names = ", ".join(map(str, given))
        cx.fail(TypeError, f"No matching definition for argument type(s) {names}")
    return signatures[cases.index(found)]


def _frozen(dispatcher: Any, name: str) -> list[Any]:
    """A compilation that Numba has loaded from its cache no longer tells."""
    annotations = (x.type_annotation for x in dispatcher.overloads.values()) if dispatcher else ()
    return [
        x.value
        for annotation in annotations
        for x in _expressions(getattr(annotation, "blocks", {}))
        if type(x).__name__ in ("Global", "FreeVar") and x.name == name
    ]


def _expressions(blocks: dict[int, Any]) -> Iterator[Any]:
    for statement in (x for block in blocks.values() for x in block.body):
        yield getattr(statement, "value", None)
        yield from _expressions(getattr(statement, "loop_body", {}))
