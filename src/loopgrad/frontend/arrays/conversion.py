"""Values to IR atoms, by NumPy's rules for dtypes."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...ir import (
    BOOL,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    Atom,
    Builder,
    CompileError,
    Size,
    Type,
    as_size,
    constant,
    known,
)
from ..inputs import array_likes
from ..inputs.masked import UNUSABLE, NumberOrMasked
from ..registry import DATA_PACKAGES, package_of
from ..state import Trace, behaviour
from ..values import (
    PYTHON_DTYPES,
    Array,
    Choice,
    Container,
    External,
    IntOrInfinity,
    Maybe,
    NumberOrArray,
    Scalar,
    Staged,
    Value,
    is_number,
    is_python_number,
    is_supported,
    kind_of,
)
from . import memory, wide_ints
from .broadcasting import conform
from .wide_ints import TOO_LARGE, UINT, Wide

# More than this are an array that the program is given, and not a store of each.
_MANY_CONSTANTS = 24
RAGGED = "setting an array element with a sequence: the items have different shapes"


def supported(cx: Trace, dtype: Any) -> np.dtype:
    dtype = dtype if isinstance(dtype, np.dtype) else cx.run_now(np.dtype, dtype)
    if not is_supported(dtype) or not dtype.isnative:
        cx.refuse(
            f"{dtype} is not supported.",
            "Use bool, an integer type, or a float or complex type of single or double precision.",
        )
    return np.dtype(dtype.str)


def is_sequence(value: Value) -> bool:
    return issubclass(kind_of(value), tuple | list | range)


def dtype_of(cx: Trace, value: Value) -> np.dtype:
    """The dtype of `np.asarray(value)`."""
    if isinstance(value, Array | np.generic):
        return supported(cx, value.dtype)
    if isinstance(value, Scalar):
        return INT if isinstance(value, Wide) else value.atom.type.dtype
    if is_number(value):
        return PYTHON_DTYPES[next(kind for kind in PYTHON_DTYPES if isinstance(value, kind))]
    return as_atom(cx, value).type.dtype


def weak_dtype(cx: Trace, value: Value) -> Any:
    """As `ufunc.resolve_dtypes` takes it: a Python int or float yields to the other operands."""
    dtype = dtype_of(cx, value)
    return (
        {"i": int, "f": float, "c": complex}.get(dtype.kind, dtype)
        if is_python_number(value)
        else dtype
    )


def common_dtype(cx: Trace, values: Sequence[Value]) -> np.dtype:
    kinds = [weak_dtype(cx, value) for value in values]
    return supported(cx, np.result_type(*(k(0) if isinstance(k, type) else k for k in kinds)))


def as_atom(cx: Trace, value: Value, dtype: np.dtype | None = None) -> Atom:
    """The contents of `np.asarray(value, dtype)`."""
    if isinstance(value, Array):
        atom = memory.read(cx, value)
        return ops.cast(cx.b, atom, dtype or atom.type.dtype)
    if is_number(value):
        return _number(cx, value, dtype or dtype_of(cx, value))
    if (array := handed_over(cx, unmasked(cx, value))) is not value:
        return as_atom(cx, array, dtype)
    return behaviour(cx, value).as_atom(dtype)


def unmasked(cx: Trace, value: Value) -> Value:
    """For a use that can take only a number."""
    if not isinstance(value, NumberOrMasked):
        return value
    cx.require(ops.apply(cx.b, "equal", value.index, 0), CompileError, UNUSABLE)
    return value.options[0]


def converted(cx: Trace, value: Value, method: str) -> Value:
    """What an object's own `__index__`, `__float__` or the like gives. Else the value itself."""
    if isinstance(value := unmasked(cx, value), NumberOrArray):
        as_atom(cx, value)  # which refuses
    if isinstance(value, Choice) and all(map(is_number, value.options)):  # of an IntEnum
        return cx.call(int, value)
    is_other = isinstance(value, Staged) and not isinstance(value, Scalar | Array)
    if method == "__index__" and kind_of(value) is np.ma.MaskedArray:
        return handed_over(cx, value)
    has_it = is_other and hasattr(kind_of(value), method)
    return cx.call(cx.attribute(value, method)) if has_it else value


def handed_over(cx: Trace, value: Value, is_asked_for: bool = False) -> Value:
    """The array that an object offers, if any. Else the value itself."""
    if not isinstance(value, External | Container | tuple):
        return renewed(cx, value)
    kind = kind_of(value)
    if isinstance(value, External):
        offers = array_likes.offers_array(kind) and kind is not np.ndarray
    else:
        offers = kind is deque or (hasattr(kind, "__array__") and kind.__module__ != "numpy")
    if not offers:
        return value
    if package_of(kind) in DATA_PACKAGES:
        return value if is_asked_for else cx.call(np.asarray, value)
    if array_likes.has_own_meaning(kind) and not (is_asked_for or kind is np.ma.MaskedArray):
        _refuse_own_meaning(cx, kind)
    if not isinstance(value, External):
        return cx.call(cx.attribute(value, "__array__"))
    return renewed(cx, cx.inputs.received(*cx.inputs.read(value, array_likes.handed_over, "")))


def refuse_if_taken_over(cx: Trace, function: Value, first: Value) -> None:
    is_object = isinstance(first, External | Container | tuple)
    is_object &= not issubclass(kind_of(first), np.ma.MaskedArray)
    if is_object and array_likes.takes_over(kind_of(first), function):
        _refuse_own_meaning(cx, kind_of(first))


def _refuse_own_meaning(cx: Trace, kind: type) -> None:
    cx.refuse(
        f"NumPy's functions do not treat a {kind.__name__} as they do an array.",
        "Convert it first, with `np.asarray`.",
    )


def renewed(cx: Trace, value: Value) -> Value:
    """An object is asked for its array once. If it makes one each time, each use gets a copy."""
    if isinstance(value, Array) and value in cx.inputs.made_on_request:
        return memory.new_array(cx, memory.read(cx, value), memory.has_c_order(value))
    return value


def _number(cx: Trace, value: Any, dtype: np.dtype) -> Atom:
    if type(value) in (bool, int, float) and 0 <= value < 128:  # every dtype holds it
        return constant(value, dtype)
    if not isinstance(value, Scalar):
        return constant(cx.run_now(np.asarray, value, dtype)[()], dtype)
    if isinstance(value, Wide) and dtype.kind in "fc":
        return ops.cast(cx.b, wide_ints.as_float(cx, value.exact), dtype)
    if isinstance(value, Wide) and wide_ints.is_large(value) and dtype in (UINT, BOOL):
        low, is_negative = wide_ints.as_word(cx, value.exact)
        if dtype == BOOL:
            return (low.not_equal(0) | is_negative).atom
        cx.require((~is_negative).atom, OverflowError, "Python integer out of bounds for uint64")
        return low.atom
    atom = value.atom
    if kind_of(value) is complex and dtype.kind not in "cb":
        cx.fail(TypeError, f"a Python complex cannot be converted to {dtype}")
    if value.is_python and dtype.kind in "iu":
        return checked_integer(cx, atom, dtype)
    return ops.cast(cx.b, atom, dtype)


def checked_integer(cx: Trace, x: Atom, dtype: np.dtype | None = None) -> Atom:
    """A scalar as an integer of `dtype`, or as a Python int, if it fits. A float is truncated."""
    b, source, limits = cx.b, x.type.dtype, np.iinfo(dtype or INT)
    if source.kind == "c":
        return checked_integer(cx, ops.split(b, x)[0], dtype)
    term = ops.Term(b, x)

    def require(fits: ops.Term, message: str) -> None:
        cx.require(fits.atom, OverflowError, *((TOO_LARGE,) if dtype is None else (message, x)))

    if source.kind == "f":
        cx.require(term.equal(term).atom, ValueError, "cannot convert float NaN to integer")
        # No float near the ends of int64 has a fraction.
        whole = (term if limits.dtype == INT else term.trunc()).cast(FLOAT)
        fits = whole.like(limits.min).less_equal(whole) & whole.less(limits.max + 1)
        if dtype is None:
            is_finite = term.absolute().less(np.inf).atom
            cx.require(is_finite, OverflowError, "cannot convert float infinity to integer")
        require(fits, f"cannot convert float {{}} to {dtype}")
    elif not np.can_cast(source, limits.dtype):
        own = np.iinfo(source)
        low, high = max(limits.min, own.min), min(limits.max, own.max)
        fits = term.like(low).less_equal(term) & term.less_equal(high)
        require(fits, f"Python integer {{}} out of bounds for {dtype}")
    return ops.cast(b, x, limits.dtype)


def stack(cx: Trace, atoms: Sequence[Atom], dtype: np.dtype, if_ragged: str) -> Atom:
    if len(atoms) > _MANY_CONSTANTS and all(known(atom) is not None for atom in atoms):
        return cx.inputs.table(np.array([known(atom) for atom in atoms], dtype))
    shape = atoms[0].type.shape if atoms else ()
    stacked = ops.empty(cx.b, Type(dtype, (Size(len(atoms)), *shape)))
    for position, atom in enumerate(atoms):
        row = conform(cx, atom, shape, if_ragged)
        stacked = ops.update(cx.b, stacked, (Size(position), *ops.whole(shape)), row)
    return stacked


def as_array(cx: Trace, value: Value) -> Array:
    value = handed_over(cx, value)
    return value if isinstance(value, Array) else memory.new_array(cx, as_atom(cx, value))


def is_integer(cx: Trace, value: Value) -> bool:
    """Whether `operator.index` takes it."""
    if is_number(value) or (isinstance(value, Array) and not value.shape):
        return dtype_of(cx, value).kind in "iu" or kind_of(value) is bool
    return False


def as_index(cx: Trace, value: Value) -> Size:
    if isinstance(value := unmasked(cx, value), Maybe):
        cx.require(
            value.is_present, TypeError, "'NoneType' object cannot be interpreted as an integer"
        )
        value = value.value
    if isinstance(value, IntOrInfinity):
        is_finite = ops.Term(cx.b, value.atom).absolute().less(np.inf).atom
        cx.require(is_finite, TypeError, "'float' object cannot be interpreted as an integer")
        return as_size(ops.cast(cx.b, value.atom, INT))
    if not (is_integer(cx, value) or is_integer(cx, value := converted(cx, value, "__index__"))):
        kind = kind_of(cx.usable(value)).__name__
        cx.fail(TypeError, f"'{kind}' object cannot be interpreted as an integer")
    if isinstance(value, int) and not INT_MIN <= value <= INT_MAX:
        cx.fail(OverflowError, "Python int too large for 64 bits")
    return as_size(checked_integer(cx, as_atom(cx, value)))


def as_bool(b: Builder, x: Atom) -> Atom:
    return x if x.type.dtype == BOOL else ops.apply(b, "not_equal", x, 0)
