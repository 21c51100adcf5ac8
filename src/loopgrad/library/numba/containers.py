"""`typed.List` and `typed.Dict`. They are lists and dicts, with a `declared` type."""

from __future__ import annotations

from typing import Any

from ...frontend import registry
from ...frontend.state import Trace
from ...frontend.values import Container, Dict, List, Partial, Value
from .types import Spec, cast, named_by

# For each method that stores, the position of the item among its arguments.
_STORES = {(list, "append"): 0, (list, "insert"): 1, (dict, "setdefault"): 1, (dict, "get"): 1}


def _declared(owner: Value, part: str) -> Any:
    spec = owner.declared if isinstance(owner, List | Dict) else None
    return getattr(spec.type, part, None) if isinstance(spec, Spec) else None


def as_key(cx: Trace, owner: Value, key: Value) -> Value:
    return cast(cx, key, _declared(owner, "key_type"))


def as_item(cx: Trace, owner: Value, item: Value) -> Value:
    return cast(
        cx, item, _declared(owner, "value_type" if isinstance(owner, Dict) else "item_type")
    )


def call_method(cx: Trace, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
    """One that casts an argument, or else NotImplemented."""
    match function:
        case Partial(version, (Container(declared=Spec()) as owner,)):
            for method, position in _STORES.items():
                if registry.METHODS.get(method) is version and position < len(args):
                    given = [as_key(cx, owner, x) for x in args[:position]]
                    return cx.call(function, *given, as_item(cx, owner, args[position]), **kwargs)
            if registry.METHODS.get((list, "extend")) is version:
                return cx.call(function, cx.call(map, Partial(_as_item, (owner,)), *args))
    return NotImplemented


_as_item = registry.helper(as_item)


def new(kind: type, cx: Trace, _: Value, *args: Value, **kwargs: Value) -> Value:
    return _declaring(cx.call(kind, *args), None)


def _declaring(made: Any, kind: Any) -> Value:
    made.declared = Spec(kind)
    return made


def empty_list(cx: Trace, _: Value, cls: Value, item_type: Value, allocated: Value = 0) -> Value:
    from numba import types

    return _declaring(cx.call(list), types.ListType(named_by(cx, item_type)))


def empty_dict(
    cx: Trace, _: Value, cls: Value, key_type: Value, value_type: Value, n_keys: Value = 0
) -> Value:
    from numba import types

    kind = types.DictType(named_by(cx, key_type), named_by(cx, value_type))
    return _declaring(cx.call(dict), kind)
