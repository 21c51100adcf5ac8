"""Sorting, searching and extrema, by plain numbers that have the elements' order."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ....frontend import host
from ....frontend.encoded.labels import family_of
from ....frontend.encoded.parts import coded
from ....frontend.encoded.subscripts import get_item, with_dtype
from ....frontend.inputs.codes import is_coded, is_time
from ....frontend.registry import lookup
from ....frontend.values import Coded, Structured, Value
from ....ir import INT
from . import labels
from .moving import codes_of, common_dtype, result_of, with_data
from .overriding import Call, Unsupported, handles

# By their first parameters, those that give elements first, and those that give only places.
_GIVING_ELEMENTS = {"a": "sort partition max amax min amin", "ar": "unique"}
_GIVING_PLACES = {"a": "argsort argpartition argmax argmin", "a v": "searchsorted"}


def _shifted(codes: Any, by: int) -> Any:
    return codes + by


def _ordered(call: Call, names: Sequence[str], gives_elements: bool) -> Value:
    cx, dtypes = call.cx, []
    if call.name in ("sort", "partition") and call.version is not lookup(getattr(np, call.name)):
        return call.run()  # the method, which calls the function
    if isinstance(call.get(0, names[0]), Structured):
        return _sorted_records(call)
    if family_of(cx, call.get(0, names[0])):
        return _ordered_labels(call, names[0], gives_elements)
    # NaT has the least code, and is the least and the greatest time. One less wraps to the end.
    shift = -int("min" not in call.name)

    def keys(data: list[Value]) -> list[Value]:
        dtypes.append(dtype := common_dtype(cx, data))
        codes = [codes_of(cx, x, dtype) for x in data]
        return [cx.call(_shifted, x, shift) for x in codes] if is_time(dtype) and shift else codes

    if call.get(4, "initial") is not None and call.name.endswith(("min", "max")):
        raise Unsupported
    if call.name == "unique" and call.kwargs.get("equal_nan", True) is not True:
        raise Unsupported
    result = result_of(with_data(call, names, keys), names)
    if not (gives_elements and is_coded(dtypes[0])):
        return result
    first, *rest = result if isinstance(result, tuple) else (result,)
    first = cx.call(_shifted, first, -shift) if is_time(dtypes[0]) and shift else first
    return (coded(dtypes[0], first), *rest) if rest else coded(dtypes[0], first)


def _ordered_labels(call: Call, name: str, gives_elements: bool) -> Value:
    if call.name == "searchsorted":
        return labels.searchsorted(call)
    cx, x = call.cx, call.get(0, name)
    if not isinstance(x, Coded) or call.name in ("max", "amax", "min", "amin"):
        raise Unsupported
    keys, table = labels.ranks(cx, x)
    result = result_of(with_data(call, (name,), lambda _: [keys]), (name,))
    if not gives_elements:
        return result
    first, *rest = result if isinstance(result, tuple) else (result,)
    first = coded(x.dtype, cx.call(np.take, table, first))
    return (first, *rest) if rest else first


def _sorted_records(call: Call) -> Value:
    """NumPy finds their order, which all of their fields may decide."""
    cx, records = call.cx, call.get(0, "a")
    if call.name not in ("sort", "argsort") or len(records.frame.shape) != 1:
        raise Unsupported
    options = {name: x for name, x in call.kwargs.items() if name != "a"}
    form = host.returning(np.ndarray, INT, records.frame.shape)
    order = host.call(cx, np.argsort, (records, *call.args[1:]), options, form, is_routine=True)
    return order if call.name == "argsort" else get_item(cx, records, order)


for _table in (_GIVING_ELEMENTS, _GIVING_PLACES):
    for _names, _functions in _table.items():
        _gives = _table is _GIVING_ELEMENTS
        handles(_functions)(partial(_ordered, names=_names.split(), gives_elements=_gives))
handles("lexsort setdiff1d ptp")(Call.run)


@handles("isin", strings_at=(0, 1))
def _isin(call: Call) -> Value:
    cx, given, names = call.cx, [], ("element", "test_elements")
    if any(family_of(cx, call.get(*place)) for place in enumerate(names)):
        return with_data(call, names, partial(labels.handles, cx)).run()

    def codes(data: list[Value]) -> list[Value]:
        data = [with_dtype(cx, x) for x in data]
        if (dtype := common_dtype(cx, data)).names:
            raise Unsupported
        given.append(with_dtype(cx, data[0], dtype))
        return [codes_of(cx, x, dtype) for x in (given[0], data[1])]

    found = with_data(call, names, codes).run()
    return cx.call(_unless_unequal, found, given[0], call.get(3, "invert", False))


def _unless_unequal(found: Any, elements: Any, invert: Any) -> Any:
    """NaT is in nothing."""
    return np.where(elements == elements, found, bool(invert))
