"""Takes an encoded value apart into plain arrays, and makes one of such parts."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ... import ops
from ...ir import Atom, Shape, Size, Type, as_size
from ..arrays import memory, views
from ..arrays.conversion import as_array, as_atom, supported
from ..containers import texts
from ..inputs.codes import HALF, code_dtype, encoded, is_coded
from ..inputs.parameters import NO_CONTENTS
from ..state import Trace
from ..values import (
    Array,
    Cell,
    Coded,
    External,
    Scalar,
    Step,
    Structured,
    Text,
    Value,
    is_number,
    kind_of,
    scalar,
)
from .halves import rounded

# An array of any dtype.
AnyArray = Array | Coded | Structured


def lifted(value: Value) -> Value:
    """A constant such as `np.finfo(np.float16).max` as a Coded. Anything else stays."""
    if isinstance(value, np.float16 | np.datetime64 | np.timedelta64):
        return Coded(value.dtype, encoded(np.asarray(value)).flat[0])
    return value


def coded(dtype: np.dtype, codes: Any) -> Value:
    """An array or a scalar of this dtype, from its codes if it has any."""
    if dtype.kind in "UO" and not isinstance(codes, Array):
        handle = as_size(codes.atom) if isinstance(codes, Scalar) else Size(int(codes))
        return Text(handle, dtype.kind == "U")
    return Coded(dtype, codes) if is_coded(dtype) else codes


def new_array(cx: Trace, dtype: np.dtype, codes: Atom, in_c_order: bool = True) -> Array | Coded:
    array = memory.new_array(cx, codes, in_c_order)
    return Coded(dtype, array) if is_coded(dtype) else array


def zeros(cx: Trace, dtype: np.dtype, shape: Shape) -> AnyArray:
    if not dtype.names:
        dtype = dtype.newbyteorder("=")
        if dtype.kind in "US":
            return new_array(cx, dtype, ops.fill(cx.b, texts.handle_of(cx, ""), shape))
        held = supported(cx, dtype if dtype.hasobject else code_dtype(dtype))
        return new_array(cx, dtype, ops.zeros(cx.b, Type(held, shape)))
    return new_records(cx, dtype, shape, [_blank(cx, dtype[name], shape) for name in dtype.names])


def _blank(cx: Trace, field_dtype: np.dtype, shape: Shape) -> AnyArray:
    return zeros(cx, field_dtype.base, shape + tuple(map(Size, field_dtype.shape)))


def new_frame(cx: Trace, dtype: np.dtype, shape: Shape) -> Array:
    return Array(cx.put(Cell(dtype, shape, memory.next_identity(cx.heap)), NO_CONTENTS))


def new_records(cx: Trace, dtype: np.dtype, shape: Shape, columns: Sequence[Value]) -> Structured:
    """The records keep these arrays as their fields."""
    records = Structured(new_frame(cx, dtype, shape), tuple(columns), np.ndarray)
    for array in arrays_in(cx, records):
        array.cell.strides = None  # under NumPy, the other fields lie between its elements
    return records


def outline(cx: Trace, x: Value) -> Array:
    """An array with the shape and the views of any other."""
    if isinstance(x, Structured):
        return x.frame
    return as_array(cx, x.codes if isinstance(x, Coded) else x)


def shape_of(cx: Trace, x: Value) -> Shape:
    return () if isinstance(x, bytes) or texts.is_text(x) else outline(cx, lifted(x)).shape


def over(x: AnyArray, array: Array) -> AnyArray:
    """`x` with another view of the cell of its `outline`."""
    if isinstance(x, Structured):
        return replace(x, frame=array, kind=np.recarray if x.has_attributes else np.ndarray)
    return Coded(x.dtype, array) if isinstance(x, Coded) else array


def element(cx: Trace, x: Value) -> Value:
    """`x[()]`. A record stays a view."""
    array = outline(cx, x)
    if array.shape:
        return x
    if isinstance(x, Structured):
        return replace(x, kind=np.record if x.has_attributes else x.dtype.type)
    number = scalar(memory.read(cx, array))
    return coded(x.dtype, number) if isinstance(x, Coded) else number


def field(cx: Trace, records: Structured, name: str) -> AnyArray:
    """As an array, even of a single record."""
    if isinstance(records.columns, External):
        column = cx.inputs.read(records.columns, operator.getitem, name)
    else:
        column = records.columns[records.names.index(name)]
    if not isinstance(column := cx.usable(column), AnyArray):
        cx.refuse(f"The field `{name}` of {records.dtype[name]} is not supported.", "Leave it out.")
    array = outline(cx, column)
    inner = array.shape[len(records.frame.cell.shape) :]
    for step in records.frame.view:
        array = views.extend(cx.b, array, _with_inner_axes(step, inner))
    if isinstance(column, Structured):
        column = replace(column, kind=records.kind)
    return over(column, array)


def _with_inner_axes(step: Step, inner: Shape) -> Step:
    if not isinstance(step, views.Window):
        return replace(cast(views.Reshaped, step), shape=step.shape + inner)
    added = range(len(step.index), len(step.index) + len(inner))
    return views.Window((*step.index, *ops.whole(inner)), (*step.axes, *added))


def fields(cx: Trace, records: Structured) -> list[AnyArray]:
    return [field(cx, records, name) for name in records.names]


def arrays_in(cx: Trace, x: Value) -> list[Array]:
    """All the plain arrays that hold its contents."""
    if isinstance(x, Structured):
        return [array for part in fields(cx, x) for array in arrays_in(cx, part)]
    return [outline(cx, x)]


# What a transformation gives back. None is the derivative by what has none.


def _require_array(cx: Trace, part: Value, dtype: np.dtype) -> None:
    if not (isinstance(part, AnyArray) or is_number(part)):
        problem = f"A {kind_of(part).__name__} of {dtype} is not supported."
        cx.refuse(problem, "Give this transformation arrays of plain numbers.")


def from_codes(cx: Trace, dtype: np.dtype, codes: Any, rounds: bool) -> Value:
    if codes is None or isinstance(codes, Coded):  # as in the Jacobian of a float16 by another
        return codes
    _require_array(cx, codes, dtype)
    if rounds and dtype == HALF:
        atom = rounded(cx.b, as_atom(cx, codes))
        codes = memory.new_array(cx, atom) if isinstance(codes, Array) else scalar(atom)
    return coded(dtype, codes)


def from_fields(cx: Trace, form: tuple[np.dtype, type], parts: Sequence[Value]) -> Value:
    """`form` is the records' dtype and class. A field that is None is zero."""
    dtype, kind = form
    given = {
        name: Coded(dtype[name], scalar(x.handle)) if isinstance(x, Text) else x
        for name, x in zip(dtype.names or (), parts, strict=True)
        if x is not None
    }
    if not given:
        return None
    for part in given.values():
        _require_array(cx, part, dtype)
    shapes = [(outline(cx, x).shape, dtype[name].ndim) for name, x in given.items()]
    rank, *others = {len(shape) - inner for shape, inner in shapes}
    if others or rank < 0:
        cx.refuse("The fields of these records differ in their axes.", "Give all of them one axis.")
    shape = shapes[0][0][:rank]
    columns = [
        _as_column(cx, given[name]) if name in given else _blank(cx, dtype[name], shape)
        for name in dtype.names or ()
    ]
    frame = new_frame(cx, dtype, shape)
    return element(cx, over(Structured(frame, tuple(columns), kind), frame))


def _as_column(cx: Trace, x: Value) -> Value:
    if isinstance(x, Structured) or kind_of(x) is np.ndarray:
        return x
    array = outline(cx, x)
    array.cell.is_writeable = None  # a write would not reach where the number came from
    return Coded(x.dtype, array) if isinstance(x, Coded) else array
