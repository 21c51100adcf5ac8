"""`sys.modules`, one name at a time: the whole is too long to check at each call."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from ...frontend.registry import helper, intrinsic_property
from ...frontend.state import Trace, behaviour
from ...frontend.values import Value, sample_of
from ..stand_ins import stand_in, with_methods


def _loaded(_: Any, name: str) -> tuple:
    return (sys.modules[name],) if name in sys.modules else ()


@helper
def _found(cx: Trace, name: Value) -> Value:
    if not isinstance(name, str):
        cx.refuse("A module's name must be known at compile time.", "Import it.")
    return cx.inputs.read(None, _loaded, name)


@with_methods
class _Modules:
    STANDS_FOR, POSES_AS = "sys.modules", dict

    def __contains__(self, name: str) -> bool:
        return len(_found(name)) == 1

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return _found(name)[0]

    def get(self, name: str, default: Any = None) -> Any:
        return (*_found(name), default)[0]


@intrinsic_property((ModuleType, "modules"))
def modules(cx: Trace, owner: Value) -> Value:
    if sample_of(owner) is sys:
        return cx.call(stand_in, _Modules)
    return behaviour(cx, owner).other_attribute("modules")
