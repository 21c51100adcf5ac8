"""The functions that only move elements. They move codes, or the positions of records."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from .... import ops
from ....frontend import containers
from ....frontend.arrays.conversion import as_atom
from ....frontend.containers.columns import Codes
from ....frontend.containers.contents import list_items, new_list
from ....frontend.encoded import casts, parts, subscripts
from ....frontend.encoded.subscripts import with_dtype
from ....frontend.state import Trace
from ....frontend.values import Array, Coded, List, Structured, Value, is_python_number
from ....ir import ZERO
from .overriding import Call, Unsupported, handles

# By their first parameters. `_` holds no elements, and a name with `*` is a list of arrays.
_MOVING = {
    "a": "reshape ravel flatten transpose T swapaxes moveaxis expand_dims squeeze copy take roll"
    " repeat diagonal resize",
    "A": "tile",
    "arr": "take_along_axis delete",
    "ary": "split array_split",
    "array": "broadcast_to",
    "val": "real",
    "x": "lib.stride_tricks.sliding_window_view",
}
# Our versions of these ask nothing of their arrays that an encoded one does not answer.
_GENERIC = "append insert fill put putmask place put_along_axis copyto"


def with_data(call: Call, names: Sequence[str], change: Callable[[list[Value]], list]) -> Call:
    """With the arguments of these names, which are its first, changed together."""
    cx, groups = call.cx, {}
    for position, name in enumerate(names):
        given = parts.lifted(call.get(position, name.lstrip("*")))
        if name != "_":
            groups[position, name] = cx.unpack(given) if name[0] == "*" else [given]
    new = iter(change([x for group in groups.values() for x in group]))
    for (position, name), group in groups.items():
        items = tuple(next(new) for _ in group)
        call = call.with_argument(position, name.lstrip("*"), items if name[0] == "*" else items[0])
    if any(casts.holds_encoded(cx, x) for x in call.values) or call.kwargs.get("dtype") is not None:
        raise Unsupported
    return call


def common_dtype(cx: Trace, data: Sequence[Value]) -> np.dtype:
    samples = [casts.sample(cx, x) if is_python_number(x) else casts.dtype_for(cx, x) for x in data]
    return samples[0] if len(data) == 1 else casts.common(cx, samples)


def codes_of(cx: Trace, x: Value, dtype: np.dtype) -> Value:
    own = with_dtype(cx, x, dtype)
    return own.codes if isinstance(own, Coded) else own


def result_of(call: Call, data: Sequence[str]) -> Any:
    """Of a call whose results are then taken for codes, which an array given as `out` is not."""
    others = [*call.args[len(data) :], *(x for k, x in call.kwargs.items() if k not in data)]
    result = call.run()
    if isinstance(result, Array) and any(result is x for x in others):
        call.refuse()
    return result


def moved(call: Call, names: Sequence[str]) -> Any:
    cx = call.cx
    restore: list[Callable[[Any], Value]] = []

    def plain(data: list[Value]) -> list[Value]:
        dtype = common_dtype(cx, data)
        if not dtype.names:
            restore.append(partial(parts.coded, dtype))
            return [codes_of(cx, x, dtype) for x in data]
        records = [cast(Structured, with_dtype(cx, x, dtype)) for x in data]
        places, first = list[Array](), ZERO
        for x in records:
            places.append(subscripts.numbered(cx, x.frame, first))
            first += ops.times(cx.b, *x.frame.cell.shape)
        restore.append(partial(_records, call, records, places))
        return list(places)

    result = result_of(with_data(call, names, plain), names)
    if isinstance(result, List):
        return new_list(cx, map(restore[0], list_items(cx, result)))
    return restore[0](result)


def _records(call: Call, sources: list[Structured], places: list[Array], found: Value) -> Value:
    """The records at the positions that the function has returned."""
    cx, first = call.cx, sources[0]
    if isinstance(found, Array) and found.cell is places[0].cell:
        made = parts.over(first, Array(first.frame.cell, found.view))
    elif isinstance(found, Array) and found.cell.aliases:
        call.refuse()  # NumPy may give a view or a copy
    else:
        made = subscripts.gathered(cx, sources, as_atom(cx, found))
    stays_scalar = first.is_scalar and call.name in ("copy", "T", "transpose", "squeeze")
    return parts.element(cx, made) if stays_scalar or not isinstance(found, Array) else made


@handles("concatenate stack vstack hstack column_stack dstack")
def _joined(call: Call) -> Value:
    cx, arrays = call.cx, call.get(0, "arrays")
    if not isinstance(held := cx.load(arrays) if isinstance(arrays, List) else None, Codes):
        return moved(call, ("*arrays",)) if call.name == "concatenate" else call.run()
    plain = with_data(call, ("arrays",), lambda _: [containers.new(cx, list, held.codes)])
    return Coded(held.dtype, result_of(plain, ("arrays",)))


for _names, _functions in _MOVING.items():
    handles(_functions)(partial(moved, names=_names.split()))
handles("where", strings_at=(1, 2))(partial(moved, names=("_", "x", "y")))
handles(_GENERIC)(Call.run)
