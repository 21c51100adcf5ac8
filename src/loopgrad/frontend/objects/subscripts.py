"""`owner[index]`, read and set."""

from __future__ import annotations

from functools import partial

from ..control.branches import each_case
from ..state import Trace, behaviour
from ..values import Array, Choice, Maybe, NumberOrArray, Value


def get_item(cx: Trace, owner: Value, index: Value) -> Value:
    if isinstance(owner, Maybe | Choice) or isinstance(index, Choice):
        return each_case(cx, partial(get_item, cx), owner, index)
    return cx.usable(behaviour(cx, owner).get_item(index))


def set_item(cx: Trace, owner: Value, index: Value, value: Value) -> None:
    if isinstance(owner, Maybe | Choice) or isinstance(index, Choice):
        each_case(cx, lambda *pair: set_item(cx, pair[0], pair[1], value), owner, index)
    elif isinstance(owner, Array) and isinstance(value, NumberOrArray):
        each_case(cx, partial(set_item, cx, owner, index), value)
    else:
        behaviour(cx, owner).set_item(index, value)
