"""Reads and writes the elements, the parts and the fields of encoded arrays."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ... import ops
from ...ir import ZERO, Atom, Shape, Size
from ..arrays import indexing, memory
from ..arrays.conversion import as_array, as_atom, is_integer
from ..containers.contents import held_by
from ..control.branches import each_case
from ..inputs.codes import is_time
from ..registry import helper
from ..state import Trace
from ..values import Array, Coded, Encoded, List, Structured, Value, is_static, kind_of
from . import casts, parts
from .parts import AnyArray


def get_item(cx: Trace, x: Coded | Structured, index: Value) -> Value:
    if isinstance(x, Coded):
        return parts.coded(x.dtype, indexing.get_item(cx, as_array(cx, x.codes), index))
    if (name := _field_name(cx, x, index)) is not None:
        found = parts.field(cx, x, name)
        return parts.element(cx, found) if x.is_scalar else found
    if names := _field_names(cx, index):
        return _some_fields(cx, x, names)
    selection = indexing.select(cx, x.frame, index)
    if not selection.listed:
        view = parts.over(x, selection.view)
        return parts.element(cx, view) if selection.is_element else view
    places = ops.read(cx.b, memory.read(cx, numbered(cx, selection.view)), selection.index())
    return gathered(cx, [x], ops.transpose(cx.b, places, selection.order()))


def set_item(cx: Trace, x: AnyArray, index: Value, item: Value) -> None:
    if isinstance(x, Array):
        indexing.set_item(cx, x, index, item)
    elif isinstance(x, Coded):
        if is_time(x.dtype) and not issubclass(kind_of(item), np.ndarray | list | tuple):
            each_case(cx, lambda case: _try_storing(cx, case, x.dtype), item)
        codes = memory.result(cx, casts.cast(cx, item, x.dtype))
        indexing.set_item(cx, as_array(cx, x.codes), index, codes)
    elif (name := _field_name(cx, x, index)) is not None:
        if item != (target := parts.field(cx, x, name)):  # as it is after `x[name] += y`
            set_item(cx, target, ..., item)
    elif names := _field_names(cx, index):
        set_item(cx, _some_fields(cx, x, names), ..., item)
    else:
        new = cast(Structured, each_case(cx, lambda case: as_records(cx, case, x.dtype), item))
        entries = index if isinstance(index, tuple) else (index,)
        for name in x.names:
            inner = (slice(None),) * x.dtype[name].ndim * any(entry is ... for entry in entries)
            set_item(cx, parts.field(cx, x, name), (*entries, *inner), parts.field(cx, new, name))


def _try_storing(cx: Trace, item: Value, dtype: np.dtype) -> None:
    """NumPy takes fewer scalars for an element than it casts arrays."""
    cx.run_now(operator.setitem, np.zeros(1, dtype), 0, casts.sample(cx, item))


def _field_name(cx: Trace, x: Structured, index: Value) -> str | None:
    if x.is_scalar and is_integer(cx, index):
        return cx.run_now(operator.getitem, x.names, cx.constant(index, "The number of a field"))
    if not issubclass(kind_of(index), str):
        return None
    if not is_static(index):
        cx.refuse("The name of a field must be known at compile time.", "Write it out.")
    cx.run_now(operator.getitem, np.zeros((), x.dtype), index)
    if index not in x.names:
        cx.refuse("The title of a field is not supported.", "Use its name.")
    return cast(str, index)


def _field_names(cx: Trace, index: Value) -> list[str]:
    held = held_by(cx, index) if isinstance(index, List) else ()
    return list(held) if isinstance(held, tuple) and all(type(x) is str for x in held) else []


def _some_fields(cx: Trace, x: Structured, names: list[str]) -> Structured:
    dtype = cx.run_now(operator.getitem, x.dtype, names)
    frame = parts.new_frame(cx, dtype, x.frame.shape)
    frame.cell.strides = None
    memory.overlap(frame.cell, x.frame.cell)
    return Structured(frame, tuple(parts.field(cx, x, name) for name in names), x.kind)


# Moving whole records.


def numbered(cx: Trace, frame: Array, first: Size = ZERO) -> Array:
    """The same view, of an array that holds the position of each of its cell's records."""
    b, shape = cx.b, frame.cell.shape
    positions = ops.apply(b, "add", ops.iota(b, ops.times(b, *shape)), first)
    cell = memory.new_array(cx, ops.reshape(b, positions, shape)).cell
    cell.strides = frame.cell.strides
    return Array(cell, frame.view)


def gathered(cx: Trace, sources: Sequence[Structured], places: Atom) -> Structured:
    """New records, from these positions among those of the sources' cells, one after another."""
    b, rank = cx.b, [len(x.frame.cell.shape) for x in sources]

    def rows(part: Value, outer: int) -> Atom:
        atom = as_atom(cx, parts.outline(cx, part))
        shape = atom.type.shape
        return ops.reshape(b, atom, (ops.times(b, *shape[:outer]), *shape[outer:]))

    def gather(alike: Sequence[AnyArray]) -> AnyArray:
        if isinstance(first := alike[0], Structured):
            each = zip(*(parts.fields(cx, cast(Structured, x)) for x in alike), strict=True)
            shape = places.type.shape + first.frame.shape[rank[0] :]
            return parts.new_records(cx, first.dtype, shape, list(map(gather, each)))
        blocks = tuple(memory.new_array(cx, atom) for atom in map(rows, alike, rank))
        pool = as_atom(cx, cx.call(np.concatenate, blocks) if blocks[1:] else blocks[0])
        taken = ops.read(b, pool, (places, *ops.whole(pool.type.shape[1:])))
        return parts.new_array(cx, first.dtype, taken)

    whole = [cast(Structured, parts.over(x, Array(x.frame.cell))) for x in sources]
    return replace(cast(Structured, gather(whole)), kind=np.ndarray if whole[1:] else whole[0].kind)


def with_dtype(cx: Trace, value: Value, dtype: np.dtype | None = None) -> Value:
    """As `np.asarray`, but an encoded scalar of that dtype stays one."""
    if dtype is None or not dtype.names:
        dtype = casts.dtype_for(cx, value, dtype)
    if isinstance(value, Encoded | Array) and value.dtype == dtype:
        return value
    if dtype.names:
        return as_records(cx, value, dtype)
    in_c_order = not isinstance(value, Coded | Array) or memory.has_c_order(
        parts.outline(cx, value)
    )
    return parts.new_array(cx, dtype, casts.cast(cx, value, dtype), in_c_order)


def as_records(cx: Trace, value: Value, dtype: np.dtype) -> Value:
    """`np.array(value, dtype)`. A tuple is one record, and fields are matched by position."""
    if isinstance(value, List):
        return cx.call(_from_rows, value, dtype)
    count, shape = len(dtype.names or ()), cast(Shape, ())
    if issubclass(kind_of(value), tuple):
        given = cx.unpack(value)
        if len(given) != count:
            problem = f"could not assign tuple of length {len(given)} to structure with {count}"
            cx.fail(ValueError, f"{problem} fields.")
    else:
        shape = parts.shape_of(cx, value)
        given = list(parts.fields(cx, value)) if isinstance(value, Structured) else [value] * count
        if isinstance(value, Structured):
            cx.run_now(np.zeros((), value.dtype).astype, dtype)
    records = cast(Structured, parts.zeros(cx, dtype, shape))
    for name, item in zip(records.names, given, strict=True):
        target = parts.field(cx, records, name)
        if shape and len(parts.shape_of(cx, item)) < len(parts.shape_of(cx, target)):
            item = _spread(cx, item, len(shape), dtype[name].ndim)
        set_item(cx, target, ..., item)
    return records


def _spread(cx: Trace, item: Value, rank: int, inner: int) -> Value:
    """With axes for those of a field that is an array."""
    if len(parts.shape_of(cx, item)) != rank:
        cx.refuse("Converting between fields of unlike shapes is not supported.", "Copy each.")
    return cx.call(operator.getitem, item, (..., *[None] * inner))


def _from_rows(rows: Any, dtype: Any) -> Any:
    records = np.zeros(len(rows), dtype)
    for i, row in enumerate(rows):
        records[i] = _one_record(row)
    return records


@helper
def _one_record(cx: Trace, row: Value) -> Value:
    if not issubclass(kind_of(row), tuple | np.void):
        cx.refuse("A list of records must hold tuples or records.", "Make each row a tuple.")
    return row
