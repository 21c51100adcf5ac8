"""What the user's classes inherit from `Mapping`, `MutableMapping` and `UserDict`.

The first two are frozen into Python, and so have no source to compile.
"""

from __future__ import annotations

from collections import UserDict
from collections.abc import Iterator, Mapping, MutableMapping
from types import FunctionType
from typing import Any

from ....frontend.objects.classes import holder_of, host_method
from ....frontend.registry import from_source, intrinsic, is_users, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value, kind_of
from ...stand_ins import stand_in, with_methods
from ..builtins import dicts


@with_methods
class _View:
    STANDS_FOR = "view of a mapping"
    mapping: Any
    part: str

    def __len__(self) -> Any:
        return len(self.mapping)

    def __iter__(self) -> Iterator[Any]:
        for key in self.mapping:
            if self.part == "keys":
                yield key
            else:
                yield self.mapping[key] if self.part == "values" else (key, self.mapping[key])

    def __contains__(self, item: Any) -> Any:
        return item in self.mapping if self.part == "keys" else item in list(self)


def _get(self: Any, key: Any, default: Any = None) -> Any:
    try:
        return self[key]
    except KeyError:
        return default


def _contains(self: Any, key: Any) -> Any:
    try:
        self[key]
    except KeyError:
        return False
    return True


def _setdefault(self: Any, key: Any, default: Any = None) -> Any:
    try:
        return self[key]
    except KeyError:
        self[key] = default
    return default


def _pop(self: Any, key: Any, *default: Any) -> Any:
    try:
        found = self[key]
    except KeyError:
        if not default:
            raise
        return default[0]
    del self[key]
    return found


def _inherited(base: type, name: str, version: Any) -> None:
    @intrinsic((base, name))
    def method(cx: Trace, owner: Value, /, *args: Value, **kwargs: Value) -> Value:
        kind = kind_of(owner)
        if (is_users(kind) or kind is UserDict) and holder_of(kind.__mro__, name) is base:
            return cx.call(version, owner, *args, **kwargs)
        return cx.call(host_method(owner, name), *args, **kwargs)


def _viewer(part: str) -> Any:
    return lambda self: stand_in(_View, mapping=self, part=part)


for _name in ("keys", "values", "items"):
    _inherited(Mapping, _name, _viewer(_name))
_inherited(Mapping, "get", _get)
_inherited(Mapping, "__contains__", _contains)
_inherited(MutableMapping, "update", dicts.update)
_inherited(MutableMapping, "setdefault", _setdefault)
_inherited(MutableMapping, "pop", _pop)
for _name, _method in vars(UserDict).items():
    if isinstance(_method, FunctionType):
        from_source(written_in_numpy((UserDict, _name))(_method))
