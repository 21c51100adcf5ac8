"""Calls a method of a linked object whose class only the running program knows.

Every such call goes through one function for each method's name. So the methods of an expression
tree are one recursion with a branch for each class, and not one inside another for each class.
"""

from __future__ import annotations

from collections.abc import Iterator
from types import FunctionType
from typing import Any

from ..linked import is_box
from ..linked.rows import roster_of
from ..objects.classes import holder_of
from ..registry import RECURSIVE, helper, recursive
from ..state import Trace, setting
from ..values import Maybe, Mixed, Partial, Value, kind_of


def callee(cx: Trace, owner: Value, name: str) -> Value:
    """`owner.name`, which is about to be called."""
    present = owner.value if isinstance(owner, Maybe) else owner
    if isinstance(present, Mixed) and is_box(present):
        is_view = name in ("keys", "values", "items")
        return Partial(_each_in_view if is_view else _call_of_node, (name, owner))
    if not isinstance(present, Mixed) or not all(
        _is_method(cx, kind_of(option), name) for option in present.options
    ):
        return cx.attribute(owner, name)
    if isinstance(owner, Maybe):
        cx.require(owner.is_present, AttributeError, f"'NoneType' object has no attribute '{name}'")
    return Partial(_call_method, (name, present))


@helper
def _call_of_node(cx: Trace, name: str, node: Value, /, *args: Value, **kwargs: Value) -> Value:
    """An intrinsic is traced for each form of node, so no method need be merged."""
    return cx.call(cx.attribute(node, name), *args, **kwargs)


def _each_in_view(name: str, node: Any) -> Iterator[Any]:
    yield from _view_as_list(name, node)


@helper
def _view_as_list(cx: Trace, name: str, node: Value) -> Value:
    return cx.call(list, cx.call(cx.attribute(node, name)))


def _is_method(cx: Trace, kind: type, name: str) -> bool:
    holder = holder_of(kind.__mro__, name)
    is_function = holder is not None and type(vars(holder)[name]) is FunctionType
    return is_function and name not in roster_of(cx, kind).names


def _call_method(name: str, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _dispatch(name, owner, args, tuple(kwargs.items()))


@recursive
def _dispatch(name: str, owner: Any, args: tuple, keywords: tuple) -> Any:
    return _call_own(name, owner, args, keywords)


@helper
def _call_own(cx: Trace, name: str, owner: Value, args: tuple, keywords: tuple) -> Value:
    """A way back to a function that is being inlined passes `_dispatch` again, and stops there."""
    calls = cx.enclosing.calls
    running = {
        key: x for key, x in calls.running.items() if not x or x.recursion or key[1] in RECURSIVE
    }
    with setting(calls, running=running):
        return cx.call(cx.attribute(owner, name), *args, **dict(keywords))
