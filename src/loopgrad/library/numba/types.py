"""Numba's types: those of our values, and casts to them. Numba itself is asked for its rules."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from ... import ops
from ...frontend import containers
from ...frontend.arrays import memory
from ...frontend.arrays.conversion import as_atom, dtype_of
from ...frontend.control.branches import each_case
from ...frontend.inputs import reads
from ...frontend.state import Trace
from ...frontend.values import (
    PYTHON_DTYPES,
    Array,
    ByValue,
    Container,
    Dict,
    External,
    List,
    Maybe,
    Scalar,
    Staged,
    Value,
    is_number,
    is_plain_number,
    is_python_number,
    kind_of,
    retuple,
    sample_of,
    scalar,
)
from ...ir import INT_MAX, INT_MIN

UINT = np.dtype(np.uint64)


@dataclass(frozen=True)
class Spec(ByValue):
    """One of Numba's types, as a value. A type of number is NumPy's class for it instead."""

    type: Any

    def made_from(self, plain: Any) -> Any:
        return typed(plain, self.type)


@cache
def context() -> Any:
    from numba.core.registry import cpu_target

    cpu_target.typing_context.refresh()
    return cpu_target.typing_context


def is_numbas(x: Any, class_name: str) -> bool:
    """Whether its class is, or derives from, Numba's of this name."""
    return any(
        kind.__name__ == class_name and kind.__module__.startswith("numba.")
        for kind in type(x).__mro__
    )


def dtype_for(kind: Any) -> np.dtype | None:
    """That of a type of number."""
    from numba import types

    kind = types.unliteral(kind)
    return np.dtype(kind.name) if isinstance(kind, types.Number | types.Boolean) else None


def for_dtype(dtype: np.dtype) -> Any:
    from numba import from_dtype

    return from_dtype(dtype)


def as_value(kind: Any) -> Value:
    dtype = dtype_for(kind)
    return Spec(kind) if dtype is None else dtype.type


def named_by(cx: Trace, value: Value) -> Any:
    """The type that a value stands for."""
    from numba.core.sigutils import _parse_signature_string

    if isinstance(value, External) and is_numbas(value.sample, "Type"):
        cx.inputs.read(value, reads.attribute, "name")
        return value.sample
    if isinstance(value, Spec):
        return value.type
    if isinstance(value, str):
        return cx.run_now(_parse_signature_string, value)
    if hasattr(sample_of(value), "class_type"):
        return sample_of(value).class_type.instance_type
    if isinstance(value, Staged):
        cx.refuse("One of Numba's types is needed here.", "Name it outside the function.")
    return for_dtype(cx.run_now(np.dtype, value))


def type_of(cx: Trace, value: Value) -> Any:
    """As `numba.typeof`."""
    from numba import typeof, types

    match value := machine_number(value):
        case Scalar():
            return for_dtype(dtype_of(cx, value))
        case Array():
            layout: Any = "C" if memory.has_c_order(value) else "A"
            return types.Array(for_dtype(value.dtype), len(value.shape), layout)
        case tuple():
            return types.BaseTuple.from_types([type_of(cx, x) for x in value], type(value))
        case Maybe(otherwise=None):
            return types.Optional(type_of(cx, value.value))
        case Container(declared=Spec(kind)) if kind:
            return kind
        case List() if containers.held_by(cx, value):
            kind = types.ListType if value.declared else partial(types.List, reflected=True)
            return kind(_type_of_first(cx, value))
        case Dict() if containers.contents_of(cx, value):
            return types.DictType(*_type_of_first(cx, cx.call(cx.attribute(value, "items"))))
        case Container() if hasattr(value.kind, "_numba_type_"):
            return value.kind._numba_type_
    if kind_of(value) is str:
        return types.unicode_type
    if isinstance(sample_of(value), Staged):
        cx.refuse(f"Numba's type for this {kind_of(value).__name__} is not known.")
    return cx.run_now(typeof, sample_of(value))


def _type_of_first(cx: Trace, items: Value) -> Any:
    with cx.b.inside() as unused, cx.at(unused, dict(cx.heap)):
        return type_of(cx, cx.call(next, cx.call(iter, items)))


@lru_cache(maxsize=1024)
def signature_for(function: Any, *dtypes: np.dtype) -> tuple[np.dtype, ...] | None:
    """The dtypes that Numba's version takes numbers of these as, and then that of its result."""
    from numba.core.errors import TypingError

    own = context()
    try:
        found = own.resolve_function_type(
            own.resolve_value_type(function), tuple(map(for_dtype, dtypes)), {}
        )
    except (TypingError, ValueError):
        return None
    chosen: Any = found and tuple(map(dtype_for, (*found.args, found.return_type)))
    return chosen if chosen and not any(x is None for x in chosen) else None


def machine_number(value: Value) -> Value:
    """To Numba an int is an int64 and a float a float64, and neither yields to another operand."""
    if not (is_python_number(value) and is_plain_number(value)) or isinstance(value, bool):
        return value
    if type(value) is int and not INT_MIN <= value <= INT_MAX:
        return np.uint64(value) if 0 < value < 2**64 else value
    if isinstance(value, Scalar):
        word = getattr(value, "exact", None) and value.exact.word  # type: ignore[attr-defined]
        return Scalar(word.low.atom if word else value.atom)
    return PYTHON_DTYPES[type(value)].type(value)


def as_dtype(cx: Trace, value: Value, dtype: np.dtype) -> Value:
    """A number or an array, cast as C would."""
    if dtype_of(cx, value := machine_number(value)) == dtype:
        return value
    return memory.result(cx, ops.cast(cx.b, as_atom(cx, value), dtype), value)


def cast(cx: Trace, value: Value, kind: Any) -> Value:
    """As Numba does to an argument, a result, a variable or an item that has a declared type."""
    from numba import types

    def known(x: Value) -> Value:
        own = kind.type if isinstance(kind, types.Optional) else kind
        if is_number(x) and (dtype := dtype_for(own)) is not None:
            return as_dtype(cx, x, dtype)
        if isinstance(x, tuple) and isinstance(own, types.BaseTuple) and len(own) == len(x):
            kinds: Any = own
            return retuple(x, map(partial(cast, cx), x, kinds))
        if isinstance(x, List | Dict) and isinstance(own, types.ListType | types.DictType):
            x.declared = Spec(own)
        return x

    if kind is None:
        return value
    return each_case(cx, known, value) if _may_be_number(value) else known(value)


def _may_be_number(value: Value) -> bool:
    return isinstance(value, Maybe) and (is_number(value.value) or isinstance(value.value, tuple))


def boxed(cx: Trace, value: Value) -> Value:
    """What Python gets for a result: every number is one of its own, and every dict is typed."""
    if isinstance(value, tuple):
        return retuple(value, [boxed(cx, x) for x in value])
    if _may_be_number(value):
        return each_case(cx, partial(boxed, cx), value)
    if isinstance(value, Dict | List) and value not in cx.inputs.leaf_of and not value.declared:
        if isinstance(value, Dict):
            value.declared = Spec(None)
        elif _holds_numbers(cx, value):
            return cx.call(_boxed_items, value)
    if not is_plain_number(value):
        return value
    dtype = dtype_of(cx, value)
    if dtype == UINT:
        return cx.call(int, value)
    wide = PYTHON_DTYPES[type(dtype.type(0).item())]
    return scalar(as_atom(cx, value, wide), True)


def _holds_numbers(cx: Trace, items: Container) -> bool:
    return bool(containers.held_by(cx, items)) and dtype_for(_type_of_first(cx, items)) is not None


def _boxed_items(items: Any) -> Any:
    return np.array(items).tolist()


def typed(x: Any, kind: Any) -> Any:
    """The real typed container for a list or a dict. Its first item may have to give its type."""
    from numba import typed as real
    from numba import types

    kind = getattr(kind, "type", kind) if isinstance(kind, types.Optional) else kind
    if type(x) is list and not isinstance(kind, types.List):
        made = real.List.empty_list(kind.item_type) if kind else real.List()
        if x and isinstance(x[0], int | float | np.number):
            made.extend(np.array(x, kind and dtype_for(kind.item_type)))
        else:
            for item in x:
                made.append(typed(item, kind and kind.item_type))
        return made
    if type(x) is dict:
        made = real.Dict.empty(kind.key_type, kind.value_type) if kind else real.Dict()
        for key, item in x.items():
            made[key] = typed(item, kind and kind.value_type)
        return made
    return x
