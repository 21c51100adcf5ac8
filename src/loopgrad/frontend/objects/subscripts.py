"""`owner[index]`, read and set."""

from __future__ import annotations

from functools import partial

from ..control.branches import each_case
from ..state import Trace, behaviour
from ..values import Array, Choice, Dict, Maybe, NumberOrArray, Set, Value


def takes_choices(owner: Value) -> bool:
    """Whether it can look a key up without a branch for each thing that the key may be."""
    return isinstance(owner, Dict | Set)


def get_item(cx: Trace, owner: Value, index: Value) -> Value:
    if isinstance(owner, Maybe | Choice):
        return each_case(cx, lambda own: get_item(cx, own, index), owner)
    if isinstance(index, Choice) and not takes_choices(owner):
        return each_case(cx, partial(get_item, cx, owner), index)
    return cx.usable(behaviour(cx, owner).get_item(index))


def set_item(cx: Trace, owner: Value, index: Value, value: Value) -> None:
    if isinstance(owner, Maybe | Choice):
        each_case(cx, lambda own: set_item(cx, own, index, value), owner)
    elif isinstance(index, Choice) and not takes_choices(owner):
        each_case(cx, lambda case: set_item(cx, owner, case, value), index)
    elif isinstance(owner, Array) and isinstance(value, NumberOrArray):
        each_case(cx, partial(set_item, cx, owner, index), value)
    else:
        behaviour(cx, owner).set_item(index, value)
