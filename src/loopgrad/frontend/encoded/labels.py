"""Strings as the elements of arrays. Their codes are their handles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...ir import Atom, Size
from ..containers import texts
from ..containers.columns import Choices, Texts
from ..containers.contents import held_by
from ..inputs.codes import is_label
from ..inputs.labels import BYTES
from ..state import Trace
from ..values import Coded, ListOrTuple, Value

# What holds any `str`.
ANY_TEXT = np.dtype(object)


def family_of(cx: Trace, value: Any) -> type | None:
    """`str` or `bytes`, if it is one, or an array or a list of them."""
    if isinstance(value, Coded) and is_label(value.dtype):
        return bytes if value.dtype.kind == "S" else str
    if isinstance(value, ListOrTuple):
        held = held_by(cx, value)
        if isinstance(held, Texts):
            return str
        items = held.options if isinstance(held, Choices) else held
        return shared_family(cx, items) if isinstance(items, tuple) else None
    return bytes if isinstance(value, bytes) else str if texts.is_text(value) else None


def shared_family(cx: Trace, values: Sequence[Value]) -> type | None:
    first = family_of(cx, values[0]) if values else None
    return first if first and all(family_of(cx, x) is first for x in values[1:]) else None


def constants(cx: Trace, array: np.ndarray) -> Atom:
    """The handles of an array that is known now."""
    items = array.ravel().tolist()
    strings = tuple(x.decode(BYTES) if isinstance(x, bytes) else x for x in items)
    handles = texts.handles(cx, strings)
    if not array.shape:
        return ops.read(cx.b, handles, (Size(0),))
    return ops.reshape(cx.b, handles, tuple(map(Size, array.shape)))


def packed_handles(cx: Trace, value: Value) -> Atom | None:
    """Of a packed list of strings."""
    held = held_by(cx, value) if isinstance(value, ListOrTuple) else None
    if isinstance(held, Choices) and family_of(cx, value) is str:
        return ops.read(cx.b, texts.handles(cx, held.options), (held.indices,))
    return held.handles if isinstance(held, Texts) else None


def width(dtype: np.dtype) -> float:
    """The length of the longest string that it holds."""
    return np.inf if dtype.hasobject else dtype.itemsize // (4 if dtype.kind == "U" else 1)
