"""Comparing, ordering and finding the strings in arrays, by their handles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....frontend import containers, host
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.containers import texts
from ....frontend.containers.columns import Texts
from ....frontend.containers.trees import Tree
from ....frontend.encoded import casts, labels, parts
from ....frontend.inputs.labels import ranked
from ....frontend.registry import helper
from ....frontend.state import Trace
from ....frontend.values import Coded, Value, scalar
from ....ir import INT
from ...elementwise import each_element
from .overriding import Call, Unsupported

_ORDERINGS = (np.less, np.less_equal, np.greater, np.greater_equal)


def handles(cx: Trace, values: Sequence[Value]) -> list[Value]:
    """Of strings that are all `str` or all `bytes`, whatever their lengths."""
    if not (family := labels.shared_family(cx, values)):
        raise Unsupported
    if family is str:
        dtype = labels.ANY_TEXT
    else:
        dtype = casts.common(
            cx, [getattr(x, "dtype", None) or casts.dtype_for(cx, x) for x in values]
        )
    return [memory.result(cx, casts.cast(cx, x, dtype)) for x in values]


def compared(cx: Trace, ufunc: np.ufunc, operands: Sequence[Value]) -> Value:
    if ufunc in (np.equal, np.not_equal):
        return cx.call(ufunc, *handles(cx, operands))
    if ufunc not in _ORDERINGS:
        raise Unsupported
    return cx.call(_in_order, ufunc, *handles(cx, operands))


@helper
def _order(cx: Trace, first: Value, second: Value) -> Value:
    return scalar(texts.order_of(cx.b, as_atom(cx, first), as_atom(cx, second)))


def _in_order(ufunc: Any, x: Any, y: Any) -> Any:
    return ufunc(each_element(_order, x, y), 0)


def ranks(cx: Trace, x: Coded) -> tuple[Value, Value]:
    """Numbers that have the strings' order, and the handle for each number."""
    array = parts.outline(cx, x)
    forms = (host.returning(np.ndarray, INT, shape) for shape in (array.shape, (None,)))
    found = host.call(cx, ranked, (array,), {}, Tree(tuple, tuple(forms)), is_routine=True)
    keys, table = cx.unpack(found)
    return keys, table


def searchsorted(call: Call) -> Value:
    given = handles(call.cx, (call.get(0, "a"), call.get(1, "v")))
    side = call.get(2, "side", "left")
    is_usual = side in ("left", "right") and call.get(3, "sorter") is None
    if not is_usual or len(parts.outline(call.cx, given[0]).shape) != 1:
        raise Unsupported
    return call.cx.call(_places, *given, int(side == "right"))


def _places(ordered: Any, wanted: Any, bound: int) -> Any:
    def place(_: Any, handle: Any) -> Any:
        low, high = 0, len(ordered)
        while low < high:
            middle = (low + high) // 2
            if _order(ordered[middle], handle) < bound:
                low = middle + 1
            else:
                high = middle
        return np.int64(low)

    return each_element(place, wanted, wanted)


def as_list(cx: Trace, x: Coded) -> Value:
    atom = as_atom(cx, x.codes)
    if atom.type.rank != 1 or x.dtype.kind == "S":
        raise Unsupported
    return containers.new(cx, list, Texts(atom))
