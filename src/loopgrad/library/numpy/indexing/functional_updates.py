"""`x.at[index].set(v)` and its kin, as under JAX. Each gives a changed copy of `x`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.arrays.conversion import is_sequence
from ....frontend.registry import helper, intrinsic, intrinsic_property, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Container, Value
from ...arguments import method


@dataclass
class At:
    array: Any
    index: Any


@intrinsic_property(method("at"))
def at(cx: Trace, array: Value) -> Value:
    return containers.new(cx, At, {"array": array, "index": ...})


@intrinsic((At, "__getitem__"))
def indexed(cx: Trace, at: Container, index: Value) -> Value:
    return containers.new(cx, At, containers.fields(cx, at) | {"index": index})


@helper
def _may_repeat(cx: Trace, index: Value) -> bool:
    entries = index if isinstance(index, tuple) else (index,)
    return any(isinstance(entry, Array) or is_sequence(entry) for entry in entries)


def _combined(at: Any, ufunc: Any, values: Any) -> Any:
    """An element that is selected twice is combined twice."""
    result = np.array(at.array, order="C")
    if not _may_repeat(at.index):
        result[at.index] = ufunc(result[at.index], values)
        return result
    places = np.arange(result.size).reshape(result.shape)[at.index]
    flat, spread = result.reshape(-1), np.broadcast_to(values, places.shape)
    for place, value in zip(places.flatten(), spread.flatten(), strict=True):
        flat[place] = ufunc(flat[place], value)
    return result


@written_in_numpy((At, "get"))
def get(at: Any) -> Any:
    return at.array[at.index].copy()


@written_in_numpy((At, "set"))
def set_(at: Any, values: Any) -> Any:
    result = np.array(at.array)
    result[at.index] = values
    return result


@written_in_numpy((At, "add"))
def add(at: Any, values: Any) -> Any:
    result = np.array(at.array)
    np.add.at(result, at.index, np.asarray(values, result.dtype))
    return result


@written_in_numpy((At, "multiply"))
def multiply(at: Any, values: Any) -> Any:
    return _combined(at, np.multiply, values)


@written_in_numpy((At, "min"))
def min_(at: Any, values: Any) -> Any:
    return _combined(at, np.minimum, values)


@written_in_numpy((At, "max"))
def max_(at: Any, values: Any) -> Any:
    return _combined(at, np.maximum, values)
