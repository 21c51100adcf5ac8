"""`np.asarray(value, dtype)`, where the value or the dtype is an encoded one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from ... import ops
from ...ir import INT, Atom, constant
from .. import host
from ..arrays import conversion, memory
from ..arrays.conversion import RAGGED, as_atom, dtype_of, stack, supported
from ..containers import texts
from ..containers.columns import Codes, Rows
from ..containers.contents import held_by
from ..control.branches import branch, each_case
from ..inputs.codes import (
    HALF,
    code_dtype,
    encoded,
    is_coded,
    is_generic,
    is_label,
    is_time,
    names_the_present,
)
from ..state import Trace
from ..values import (
    Choice,
    Coded,
    Encoded,
    List,
    ListOrTuple,
    Maybe,
    Structured,
    Value,
    is_python_number,
    is_static,
    kind_of,
)
from . import labels, units
from .halves import rounded
from .parts import lifted


def holds_encoded(cx: Trace, value: Value) -> bool:
    """Whether it is encoded, or is a list or tuple with such a value in it."""
    if isinstance(value, ListOrTuple):
        held = cx.load(value) if not isinstance(value, tuple) else value
        is_listed = isinstance(held, tuple)
        return (
            any(holds_encoded(cx, x) for x in held) if is_listed else isinstance(held, Codes | Rows)
        )
    return isinstance(lifted(value.value if isinstance(value, Maybe) else value), Encoded)


def _items(cx: Trace, value: Value) -> Sequence[Value]:
    """Of a list or tuple whose items must be converted one by one. Else none."""
    held = held_by(cx, value) if isinstance(value, ListOrTuple) else ()
    is_mixed = isinstance(held, tuple) and not all(type(x) in (int, float, bool) for x in held)
    return held if isinstance(held, tuple) and is_mixed else ()


def _whole(cx: Trace, value: Value) -> Value:
    """A packed list of coded values as an array."""
    held = held_by(cx, value) if isinstance(value, ListOrTuple) else None
    if isinstance(held, Codes):
        return Coded(held.dtype, memory.new_array(cx, held.codes.stacked(cx)))
    return lifted(cx.usable(value))


def sample(cx: Trace, value: Value) -> Any:
    """A real scalar that NumPy converts by the same rules as this value or its elements."""
    value = _whole(cx, value)
    if value is None or isinstance(value, str | bytes):
        return value
    if is_python_number(value):
        return kind_of(value)(0)
    if labels.family_of(cx, value):
        return np.array("0", getattr(value, "dtype", None))  # which is a number and a date too
    dtype = value.dtype if isinstance(value, Encoded) else dtype_of(cx, value)
    zero = np.array("NaT", dtype) if dtype.kind == "M" else np.zeros((), dtype)
    return zero[()] if issubclass(kind_of(value), np.generic) else zero


def dtype_for(cx: Trace, value: Value, dtype: np.dtype | None = None) -> np.dtype:
    """That of `np.asarray(value, dtype)`, which fills in a unit that `dtype` leaves open."""
    if isinstance(value, Maybe):
        return dtype_for(cx, value.value, dtype)
    if dtype is None and isinstance(value, List) and isinstance(held := cx.load(value), Rows):
        return held.table.dtype
    if items := _items(cx, value):
        return common(cx, [dtype_for(cx, x, dtype) for x in items])
    is_open = isinstance(value, Choice) or (labels.family_of(cx, value) and not is_static(value))
    if is_open and not is_settled(_whole(cx, value), dtype):
        cx.refuse(
            "The dtype of this array would depend on the strings in it.",
            "Give it one in full, such as 'U20' or 'datetime64[D]'.",
        )
    if isinstance(value, Choice):
        return dtype_for(cx, value.options[0], dtype)
    return cx.run_now(np.asarray, sample(cx, value), dtype).dtype


def is_settled(strings: Value, dtype: np.dtype | None) -> bool:
    """Whether NumPy need not fill in a width or a unit from the strings themselves."""
    own = strings.dtype if isinstance(strings, Coded) and kind_of(strings) is np.ndarray else None
    if dtype is None:
        return own is not None
    return not is_generic(dtype) and (dtype.itemsize > 0 or (own is not None and own.kind != "O"))


def weak_dtype(cx: Trace, value: Value) -> Any:
    """As `ufunc.resolve_dtypes` takes it."""
    return conversion.weak_dtype(cx, value) if is_python_number(value) else dtype_for(cx, value)


def are_comparable(cx: Trace, operands: Sequence[Value]) -> bool:
    if any(labels.family_of(cx, x) for x in operands):
        return labels.shared_family(cx, operands) is not None
    try:
        dtypes = np.equal.resolve_dtypes((*(weak_dtype(cx, x) for x in operands), None))
    except TypeError:
        return False
    return not dtypes[0].hasobject


def common(cx: Trace, kinds: Sequence[Any]) -> np.dtype:
    """Where there is none, some of NumPy's functions raise and others make an array of objects."""
    try:
        return np.result_type(*kinds)
    except (TypeError, OverflowError) as error:
        cx.refuse(f"These values have no common dtype: {error}", "Convert them with `.astype`.")


def cast(cx: Trace, value: Value, dtype: np.dtype) -> Atom:
    """The contents or the codes of the value in a dtype that `dtype_for` gave."""
    b, value = cx.b, _whole(cx, value)
    if isinstance(value, Maybe | Choice):
        cases = each_case(cx, lambda case: memory.result(cx, cast(cx, case, dtype)), value)
        return as_atom(cx, cases)
    items, family = _items(cx, value), labels.family_of(cx, value)
    if dtype.hasobject and family is not str:
        cx.refuse("An array of objects can hold only `str`.", "Use a list.")
    if is_label(dtype) and is_static(real := tuple(items) or value):
        return labels.constants(cx, cx.run_now(np.asarray, real, dtype))
    if items:
        return stack(cx, [cast(cx, x, dtype) for x in items], code_dtype(dtype), RAGGED)
    if value is None or isinstance(value, str | bytes | int | float):
        if dtype.kind == "M" and names_the_present(value):
            cx.refuse(f"{value!r} as a date is not supported here.", "Use `np.datetime64` of it.")
        real = cx.run_now(np.asarray, value, dtype)
        return constant((encoded(real) if is_coded(dtype) else real)[()], code_dtype(dtype))
    if isinstance(value, Coded) and value.dtype == dtype:
        return as_atom(cx, value.codes)
    if family or is_label(dtype):
        return _with_labels(cx, value, dtype)
    if not is_coded(dtype):
        return _plain(cx, value, supported(cx, dtype))
    if dtype == HALF:
        return rounded(b, _plain(cx, value, None))
    if isinstance(value, Coded) and is_time(value.dtype):
        if value.dtype.kind != dtype.kind:
            _refuse_cast(cx, value, dtype)
        return as_atom(cx, units.in_unit(cx, value.codes, value.dtype, dtype))
    atom = _plain(cx, value, None)
    if atom.type.dtype.kind == "f":
        return as_atom(cx, cx.call(units.from_float, memory.result(cx, atom)))
    return ops.cast(b, atom, INT)


def _with_labels(cx: Trace, value: Value, dtype: np.dtype) -> Atom:
    """A string that fits keeps its handle. Python cuts the others short, and spells and parses."""
    handles = labels.packed_handles(cx, value)
    if handles is None:
        handles = texts.handle_of(cx, value) if texts.is_text(value) else _plain(cx, value, None)

    def by_python() -> Value:
        form = host.returning(np.ndarray, dtype, handles.type.shape)
        made = host.call(cx, np.array, (value, dtype), {}, form, is_routine=True)
        return memory.result(cx, _plain(cx, made, None))

    family = labels.family_of(cx, value)
    if not is_label(dtype) or family is not (bytes if dtype.kind == "S" else str):
        return as_atom(cx, by_python())
    if labels.width(value.dtype if isinstance(value, Coded) else labels.ANY_TEXT) <= labels.width(
        dtype
    ):
        return handles
    if handles.type.shape:
        return as_atom(cx, by_python())
    fits = ops.apply(cx.b, "less_equal", texts.length_of(cx.b, handles), int(labels.width(dtype)))
    return as_atom(cx, branch(cx, fits, lambda: memory.result(cx, handles), by_python))


def _plain(cx: Trace, value: Value, dtype: np.dtype | None) -> Atom:
    if isinstance(value, Structured):
        _refuse_cast(cx, value, "numbers")
    if not isinstance(value, Coded):
        return as_atom(cx, value, dtype)
    atom = as_atom(cx, value.codes)
    return ops.cast(cx.b, atom, dtype or atom.type.dtype)


def _refuse_cast(cx: Trace, value: Encoded, target: Any) -> NoReturn:
    cx.refuse(
        f"Converting {value.dtype} to {target} is not supported.", "Do it outside, or by fields."
    )
