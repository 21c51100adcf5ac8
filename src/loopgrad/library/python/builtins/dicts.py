"""The methods of `dict`, which its kin in `collections` inherit."""

from __future__ import annotations

from typing import Any

from ....frontend import containers
from ....frontend.containers.tables import building
from ....frontend.kinds.dicts import Dicts
from ....frontend.objects import iteration
from ....frontend.objects.lookups import KEYS, VALUES, require_key
from ....frontend.registry import helper, intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Dict, Value


@intrinsic(dict)
def dict_(cx: Trace, source: Value = (), /, **more: Value) -> Value:
    if isinstance(source, Dict) and not more:
        return containers.new(cx, dict, building.copied(cx, containers.contents_of(cx, source)))
    made = containers.new(cx, dict, {})
    cx.call(update, made, source, **more)
    return made


@intrinsic((dict, "copy"))
def copy(cx: Trace, own: Dict) -> Value:
    return containers.new(
        cx, own.kind, building.copied(cx, containers.contents_of(cx, own)), own.factory
    )


def _view(name: str, *parts: int) -> None:
    @intrinsic((dict, name))
    def view(cx: Trace, target: Dict) -> Value:
        made = iteration.new_iterator(cx, Dicts(cx, target).view(*parts))
        made.view = type(getattr({}, name)())
        return made


_view("keys", KEYS)
_view("values", VALUES)
_view("items", KEYS, VALUES)


# These take a key and a value in a tuple, so that their cases are not split.


@helper
def _get(cx: Trace, mapping: Dict, pair: tuple) -> Value:
    return Dicts(cx, mapping).get(*pair)


@helper
def _get_or_set(cx: Trace, mapping: Dict, pair: tuple) -> Value:
    return Dicts(cx, mapping).get_or_set(pair[0], lambda: pair[1])


@helper
def _remove(cx: Trace, mapping: Dict, key: tuple) -> None:
    Dicts(cx, mapping).remove(*key)


@written_in_numpy((dict, "get"))
def get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    return _get(mapping, (key, default))


@written_in_numpy((dict, "setdefault"))
def setdefault(mapping: Any, key: Any, default: Any = None, /) -> Any:
    return _get_or_set(mapping, (key, default))


@written_in_numpy((dict, "fromkeys"))
def fromkeys(_: Any, keys: Any, value: Any = None, /) -> Any:
    return {key: value for key in keys}


@written_in_numpy((dict, "update"))
def update(mapping: Any, source: Any = (), /, **more: Any) -> None:
    for key, value in source.items() if hasattr(source, "keys") else source:
        mapping[key] = value
    for key, value in more.items():
        mapping[key] = value


@written_in_numpy((dict, "pop"))
def pop(mapping: Any, key: Any, /, *default: Any) -> Any:
    if default and key not in mapping:
        return default[0]
    require_key(key in mapping, key)
    found = mapping[key]
    _remove(mapping, (key,))
    return found


@written_in_numpy((dict, "popitem"))
def popitem(mapping: Any) -> Any:
    return pop_end(mapping, True)


def pop_end(mapping: Any, is_last: Any) -> Any:
    if not mapping:
        raise KeyError("popitem(): dictionary is empty")
    key = next(reversed(mapping.keys())) if is_last else next(iter(mapping.keys()))
    return key, pop(mapping, key)


@intrinsic((dict, "clear"))
def clear(cx: Trace, target: Dict) -> None:
    containers.store(cx, target, {})


@written_in_numpy((dict, "__or__"))
def either(mapping: Any, other: Any, /) -> Any:
    if not isinstance(other, dict):
        return NotImplemented
    both = mapping.copy()
    update(both, other)
    return both


@written_in_numpy((dict, "__ior__"))
def take_in(mapping: Any, other: Any, /) -> Any:
    update(mapping, other)
    return mapping


@written_in_numpy((dict, "__eq__"))
def are_equal(ours: Any, theirs: Any, /) -> Any:
    if not isinstance(theirs, dict) or len(ours) != len(theirs):
        return False
    return all(key in theirs and (x,) == (theirs[key],) for key, x in ours.items())


@written_in_numpy((dict, "__ne__"))
def differ(ours: Any, theirs: Any, /) -> Any:
    return not ours == theirs  # noqa: SIM201
