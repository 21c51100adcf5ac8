"""How an array lies in memory: its strides and flags, and views that are given by strides."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import ops
from ...frontend.arrays import arenas, shape_setting, views
from ...frontend.arrays.conversion import as_array
from ...frontend.arrays.placement import Restrided, Strided
from ...frontend.registry import helper, intrinsic, intrinsic_property, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Array, Value, scalar
from ...ir import ONE, ZERO, CompileError, Size
from ..arguments import indices_argument, method, shape_argument
from ..signatures import with_signature_of
from ..stand_ins import stand_in
from .manipulation.shapes import transposed

_UNKNOWN = "How this array lies in memory is not known.", "Take a `.copy()` of it first."
_OUTSIDE = "`as_strided` reaches memory that is not the array's. Give it the whole array."


def _place_of(cx: Trace, a: Array) -> Strided:
    """In the memory of its cell, counted in elements."""
    own: Any = a.cell.strides
    if own is None or a.cell.is_arena or (own != "C" and not all(type(n) is Size for n in own)):
        cx.refuse(*_UNKNOWN)
    where = Strided(ZERO, a.cell.shape, None if own == "C" else own)
    for step in a.view:
        where = where.then(cx.b, step) or cx.refuse(*_UNKNOWN)
    return where


@intrinsic_property(method("strides"))
def strides(cx: Trace, a: Value) -> Value:
    a = as_array(cx, a)
    return tuple(scalar(n * a.dtype.itemsize, True) for n in _place_of(cx, a).steps(cx.b))


@with_signature_of("numpy.lib.stride_tricks.as_strided")
def as_strided(cx: Trace, x: Value, shape: Value, strides: Value, writeable: Value) -> Value:
    b, a = cx.b, as_array(cx, x)
    where, count = _place_of(cx, a), ops.times(b, *a.cell.shape)
    own = _place_of(cx, Array(a.cell)).strides or (ONE,)
    if len(own) != 1 or own[0].terms or (gap := own[0].offset) <= 0:
        cx.refuse(*_UNKNOWN)

    def in_units(n: Size, unit: int) -> Size:
        whole = ops.size(b, "floor_divide", n, unit)
        cx.require(ops.apply(b, "equal", whole * unit, n), CompileError, _OUTSIDE)
        return whole

    lengths = a.shape if shape is None else shape_argument(cx, shape)
    if strides is not None:
        steps = [in_units(n, gap * a.dtype.itemsize) for n in indices_argument(cx, strides)]
    else:
        is_dense = views.is_c_contiguous(a)
        steps = [in_units(n, gap) for n in (Strided(ZERO, lengths) if is_dense else where).steps(b)]
    if len(steps) != len(lengths):
        cx.fail(ValueError, "mismatch in length of strides and shape")
    first = last = start = in_units(where.start, gap)
    for step, length in zip(steps, lengths, strict=True):
        reach = ops.times(b, step, length - ONE)
        first, last = (
            first + ops.size(b, "minimum", reach, 0),
            last + ops.size(b, "maximum", reach, 0),
        )
    is_inside = ops.Term(b, ZERO).less_equal(first) & ops.Term(b, last).less(count)
    cx.require(
        (is_inside | ops.Term(b, ops.times(b, *lengths)).equal(0)).atom, CompileError, _OUTSIDE
    )
    made = Array(a.cell, (views.Reshaped((count,)), Restrided(start, lengths, tuple(steps))))
    is_writeable = cx.constant(writeable, "`writeable`") and all(s.is_writeable for s in a.view)
    return made if is_writeable else views.read_only(made)


# Flags.


class _Flags:
    STANDS_FOR = "ndarray.flags"


@intrinsic_property(method("flags"))
def flags(cx: Trace, a: Value) -> Value:
    return cx.call(stand_in, _Flags, array=a)


def _is_contiguous(cx: Trace, a: Array) -> bool:
    found = views.is_c_contiguous(a)
    return cx.refuse(*_UNKNOWN) if found is None else found


def _is_writeable(cx: Trace, a: Array) -> bool:
    if a.cell.is_writeable is False or not all(step.is_writeable for step in a.view):
        return False
    if not all(cell.is_writeable for cell in (a.cell, *arenas.sharers(cx, a.cell))):
        cx.refuse("Whether this array is read-only is not known.", _UNKNOWN[1])
    return True


_FLAGS = {
    ("c_contiguous", "contiguous", "C"): _is_contiguous,
    ("f_contiguous", "fortran", "F"): lambda cx, a: _is_contiguous(cx, transposed(cx.b, a)),
    ("writeable", "W"): _is_writeable,
}


@intrinsic((_Flags, "__getitem__"))
def flag(cx: Trace, flags: Value, key: str) -> Value:
    for names, ask in _FLAGS.items():
        if key in map(str.upper, names):
            return ask(cx, as_array(cx, cx.attribute(flags, "array")))
    cx.refuse(f"The flag {key!r} is not supported.", "Ask for it outside.")


for _name in (name for names in _FLAGS for name in names[:-1]):
    intrinsic_property((_Flags, _name))(lambda cx, of, key=_name: flag(cx, of, key.upper()))


@intrinsic(method("setflags"))
def setflags(cx: Trace, a: Value, write: Value = None) -> None:
    a = as_array(cx, a)
    if write is None or bool(write := cx.constant(write, "`write`")) == _is_writeable(cx, a):
        return
    if write or (shape_setting.is_whole(a) and a.cell in cx.inputs.leaf_of):
        cx.refuse("Only an array that compiled code made can be made read-only.", _UNKNOWN[1])
    shape_setting.replace_array(cx, a, views.read_only(a))


@intrinsic((_Flags, "__setitem__"), (_Flags, "__setattr__"))
def set_flag(cx: Trace, flags: Value, key: str, value: Value) -> None:
    if key not in ("writeable", "WRITEABLE", "W"):
        cx.refuse(f"Setting the flag {key!r} is not supported.", "Set it outside.")
    setflags(cx, cx.attribute(flags, "array"), bool(cx.constant(value, "A flag")))


@written_in_numpy(np.isfortran)
def isfortran(a: Any) -> Any:
    return a.flags.f_contiguous and not a.flags.c_contiguous


_NAMES = "C_CONTIGUOUS CONTIGUOUS F_CONTIGUOUS FORTRAN ALIGNED WRITEABLE OWNDATA ENSUREARRAY"
_REQUIREMENTS = {key: name[0] for name in _NAMES.split() for key in (name, name[0])}


@helper
def _letters(cx: Trace, requirements: Value) -> str:
    names = cx.unpack(requirements) if requirements is not None else []
    letters = "".join(cx.run_now(lambda name: _REQUIREMENTS[name.upper()], x) for x in names)
    if "O" in letters:
        cx.refuse("Whether an array owns its memory is not known.", "Take a `.copy()`.")
    return letters


@written_in_numpy(np.require)
def require(a: Any, dtype: Any = None, requirements: Any = None, *, like: Any = None) -> Any:
    letters = _letters(requirements)
    if "C" in letters and "F" in letters:
        raise ValueError('Cannot specify both "C" and "F" order')
    order: Any = "C" if "C" in letters else "F" if "F" in letters else "A" if letters else "K"
    a = np.array(a, dtype, order=order, copy=None)
    return a.copy(order) if "W" in letters and not a.flags.writeable else a


@intrinsic(method("resize"))
def resize(cx: Trace, a: Value, *shape: Value, refcheck: Value = True) -> None:
    a = as_array(cx, a)
    if not shape:
        return
    wanted = tuple(scalar(n, True) for n in shape_argument(cx, shape if shape[1:] else shape[0]))
    if not _is_contiguous(cx, a):
        cx.refuse("Only an array in C order can be resized.", _UNKNOWN[1])
    count = ops.times(cx.b, *indices_argument(cx, wanted))
    if cx.settle(ops.apply(cx.b, "equal", count, ops.times(cx.b, *a.shape))):
        return shape_setting.set_shape(cx, a, wanted)
    new = as_array(cx, cx.call(_resized, a, wanted))
    shape_setting.reallocate(cx, a, new, bool(cx.constant(refcheck, "`refcheck`")))


def _resized(a: Any, shape: Any) -> Any:
    new = np.zeros(shape, a.dtype)
    kept = min(a.size, new.size)
    new.reshape(-1)[:kept] = a.reshape(-1)[:kept]
    return new
