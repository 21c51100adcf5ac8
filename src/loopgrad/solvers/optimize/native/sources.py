"""SciPy's optimisers that are written in Python, compiled from their own source.

Each function is a copy whose globals name the other copies. A few names there stand for ours, in
place of what does not compile: its result class, and recovery from a failure.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from types import FunctionType
from typing import Any

from ....frontend import containers
from ....frontend.interp.inlining import inline, own_source
from ....frontend.registry import helper, intrinsic
from ....frontend.state import Trace
from ....frontend.values import Value
from ....library.stand_ins import with_methods
from ...results import result
from .attempts import give_up

_MODULES = ("_minimize", "_optimize", "_dcsrch", "_zeros_py")


@helper
def from_source(cx: Trace, name: str, /, *args: Value, **kwargs: Value) -> Value:
    function = next(own[name] for own in _namespaces().values() if name in own)
    return inline(cx, own_source(function), args, kwargs)


@functools.cache
def _namespaces() -> dict[str, dict[str, Any]]:
    names = (f"scipy.optimize.{name}" for name in _MODULES)
    spaces = {name: dict(vars(importlib.import_module(name))) for name in names}

    def copy(x: Any) -> Any:
        home = spaces.get(x.__globals__["__name__"]) if type(x) is FunctionType else None
        if home is None:
            return x
        made = FunctionType(x.__code__, home, None, x.__defaults__, x.__closure__)
        made.__kwdefaults__ = x.__kwdefaults__
        return made

    for space in spaces.values():
        for name, x in space.items():
            space[name] = _constructor(x, copy) if name == "Brent" else _OURS.get(name) or copy(x)
    return spaces


def _constructor(real: type, copy: Callable[[Any], Any]) -> Any:
    methods = {name: copy(x) for name, x in vars(real).items() if type(x) is FunctionType}
    kind = with_methods(type(real.__name__, (), methods | {"__module__": __name__}))
    intrinsic((kind, "__setattr__"))(containers.contents.set_field)

    def construct(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
        made = containers.new(cx, kind, {})
        cx.call(methods["__init__"], made, *args, **kwargs)
        return made

    return helper(construct)


def _without_recovery(solver: Any, *args: Any, **options: Any) -> Any:
    return solver(*args, **options)


_OURS = {
    "OptimizeResult": result,
    "BracketError": give_up,
    "_recover_from_bracket_error": _without_recovery,
}
