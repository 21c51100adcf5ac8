"""`inspect.getfullargspec` and `signature`, with which code finds the options that it may pass."""

from __future__ import annotations

import inspect
from types import FunctionType
from typing import Any

from ...frontend import containers
from ...frontend.inputs import reads
from ...frontend.objects.classes import on_host
from ...frontend.registry import intrinsic
from ...frontend.state import Trace
from ...frontend.values import Binding, Conflict, External, Partial, Value, retuple
from ...ir import CompileError


class _Signature:
    STANDS_FOR = "Signature"


class _Parameter:
    STANDS_FOR = "Parameter"


_KINDS = {name: kind for name, kind in vars(inspect.Parameter).items() if name.isupper()}


@intrinsic(inspect.signature)
def signature(cx: Trace, obj: Value) -> Value:
    is_bound = isinstance(obj, Partial) and isinstance(obj.keywords, Binding)
    function: Any = obj.function if isinstance(obj, Partial) and is_bound else obj
    while _is_function(function) and not _has(cx, function, "__signature__"):
        if _has(cx, function, "__wrapped__"):
            function = cx.inputs.read(function, reads.attribute, "__wrapped__")
            continue
        listed = list(inspect.signature(function.sample).parameters.values())
        if not is_bound or (listed and listed[0].kind <= listed[0].POSITIONAL_OR_KEYWORD):
            parameters = {x.name: _parameter(cx, function, x) for x in listed[is_bound:]}
            return containers.new(
                cx, _Signature, {"parameters": containers.new(cx, dict, parameters)}
            )
        break
    return on_host(cx, inspect.signature, obj)


def _is_function(x: Value) -> bool:
    return isinstance(x, External) and isinstance(x.sample, FunctionType)


def _has(cx: Trace, function: External, name: str) -> bool:
    return cx.inputs.read(function, reads.attribute, name) is not reads.Missing


def _parameter(cx: Trace, function: External, real: inspect.Parameter) -> Value:
    empty, default = (
        cx.inputs.constant(real.empty),
        cx.inputs.read(function, reads.default_of, real.name),
    )
    own = {
        "name": real.name,
        "kind": real.kind,
        "default": empty if default is reads.Missing else default,
    }
    return containers.new(cx, _Parameter, {**own, **_KINDS, "empty": empty})


@intrinsic(inspect.getfullargspec)
def getfullargspec(cx: Trace, func: Value) -> Value:
    if isinstance(func, Partial) and isinstance(func.keywords, Binding):
        func = func.function  # The object of a bound method is listed too.
    if not (isinstance(func, External) and isinstance(func.sample, FunctionType)):
        cx.refuse("`getfullargspec` needs a function from outside the call.", "Call it outside.")
    spec = inspect.getfullargspec(func.sample)
    defaults, keyword_defaults = (
        cx.inputs.read(func, reads.attribute, name) for name in ("__defaults__", "__kwdefaults__")
    )
    annotations = Conflict(CompileError("Annotations cannot be read here.", "Read them outside."))
    names, keywords = (containers.new_list(cx, x) for x in (spec.args, spec.kwonlyargs))
    return retuple(
        spec, (names, spec.varargs, spec.varkw, defaults, keywords, keyword_defaults, annotations)
    )
