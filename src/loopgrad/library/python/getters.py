"""`operator.itemgetter`, `attrgetter` and `methodcaller`."""

from __future__ import annotations

import functools
import operator
from typing import Any

from ...frontend.registry import helper, intrinsic, written_in_numpy
from ...frontend.trace import Trace
from ...frontend.values import External, Value


@written_in_numpy(operator.itemgetter)
def itemgetter(item: Any, /, *items: Any) -> Any:
    return functools.partial(_items, (item, *items))


@written_in_numpy(operator.attrgetter)
def attrgetter(attr: Any, /, *attrs: Any) -> Any:
    return functools.partial(_attributes, (attr, *attrs))


@written_in_numpy(operator.methodcaller)
def methodcaller(name: Any, /, *args: Any, **kwargs: Any) -> Any:
    return lambda target: getattr(target, name)(*args, **kwargs)


@intrinsic((operator.itemgetter, "__call__"), (operator.attrgetter, "__call__"))
def call_one_from_outside(cx: Trace, getter: External, target: Value, /) -> Value:
    get = _items if type(getter.sample) is operator.itemgetter else _attributes
    return cx.call(get, cx.inputs.read(getter, _arguments, ""), target)


def _arguments(getter: Any, _: str) -> tuple:
    return getter.__reduce__()[1]


@helper
def _each(cx: Trace, get: Value, keys: tuple, target: Value) -> Value:
    found = tuple(cx.call(get, target, key) for key in keys)
    return found if len(found) > 1 else found[0]


def _items(keys: Any, target: Any) -> Any:
    return _each(lambda owner, key: owner[key], keys, target)


def _attributes(paths: Any, target: Any) -> Any:
    return _each(_follow, paths, target)


@helper
def _follow(cx: Trace, target: Value, path: str) -> Value:
    return functools.reduce(cx.attribute, path.split("."), target)
