"""SciPy's result objects, whose fields are both attributes and items."""

from __future__ import annotations

import copy
import pkgutil
from typing import Any

from ..frontend import containers
from ..frontend.inputs import reads
from ..frontend.registry import helper, intrinsic
from ..frontend.state import Trace, behaviour
from ..frontend.values import Container, Value
from ..library.stand_ins import stand_in, with_methods


@with_methods
class Result:
    """It has the fields that compiled code computes. The real one, if any, has the others."""

    STANDS_FOR = "solver's result"
    _class: str
    _real: Any

    @staticmethod
    def LEAVES_AS(_class: str, _real: Any, **fields: Any) -> Any:
        made = dict.__new__(pkgutil.resolve_name(_class)) if _real is None else copy.copy(_real)
        made.update(fields)
        return made

    def __getitem__(self, name: str) -> Any:
        if name in _names(self):
            return getattr(self, name)
        if self._real is None:
            raise KeyError(name)
        return self._real[name]

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self, name, value)

    def __contains__(self, name: str) -> bool:
        return name in _names(self) or (self._real is not None and name in self._real)

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:
            return default
        return self[name]

    def keys(self) -> Any:
        return _names(self) if self._real is None else list(self._real)


@helper
def _names(cx: Trace, of: Container) -> Value:
    return tuple(name for name in containers.fields(cx, of) if not name.startswith("_"))


def result(real: Any = None, kind: str = "scipy.optimize:OptimizeResult", **fields: Any) -> Any:
    return stand_in(Result, _class=kind, _real=real, **fields)


@intrinsic((Result, "__getattr__"))
def _other_field(cx: Trace, of: Container, name: str) -> Value:
    real = containers.fields(cx, of)["_real"]
    return reads.Missing if real is None else behaviour(cx, real).attribute(name)


intrinsic((Result, "__setattr__"))(containers.contents.set_field)
