"""`operator`."""

from __future__ import annotations

import ast
import functools
import operator
from typing import Any

from ...frontend.operators import operators
from ...frontend.registry import helper, intrinsic, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import External, Value
from ..arguments import integer


def _operator(kind: type[ast.AST], name: str, count: int) -> None:
    @intrinsic(getattr(operator, name))
    def run(cx: Trace, *operands: Value) -> Value:
        if len(operands) != count:
            cx.fail(TypeError, f"{name} expected {count} arguments, got {len(operands)}")
        return operators.operate(cx, kind, *operands)

    if in_place := getattr(operator, "i" + name.rstrip("_"), None):

        @intrinsic(in_place)
        def run_in_place(cx: Trace, a: Value, b: Value, /) -> Value:
            return operators.operate_in_place(cx, kind, a, b)


for _kind, (_function, _ufunc) in operators.OPERATORS.items():
    _operator(_kind, _function.__name__, _ufunc.nin)


@written_in_numpy(operator.not_)
def not_(a: Any, /) -> Any:
    return not a


@written_in_numpy(operator.truth)
def truth(a: Any, /) -> Any:
    return bool(a)


@written_in_numpy(operator.getitem)
def getitem(a: Any, b: Any, /) -> Any:
    return a[b]


@written_in_numpy(operator.contains)
def contains(a: Any, b: Any, /) -> Any:
    return b in a


@written_in_numpy(operator.index)
def index(a: Any, /) -> Any:
    return integer(a)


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
    return _each(getitem, keys, target)


def _attributes(paths: Any, target: Any) -> Any:
    return _each(_follow, paths, target)


@helper
def _follow(cx: Trace, target: Value, path: str) -> Value:
    return functools.reduce(cx.attribute, path.split("."), target)
