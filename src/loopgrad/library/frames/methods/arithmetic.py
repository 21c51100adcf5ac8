"""Operators, ufuncs and matrix products, which first bring their operands' labels into line."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .... import ops
from ....frontend.operators.operators import OPERATORS
from ....frontend.state import Trace
from ....frontend.values import Partial, Value, kind_of
from ....ir import Atom
from ..data import kernels
from ..data.building import computed
from ..data.contents import dtypes_of, length_of, numbers, tabled_if_narrow
from ..data.early import NotEarly, early
from ..data.leaving import UNKNOWN_NAME
from ..data.opening import is_labelled, opened
from ..data.records import Early, Labelled, Real, Unsupported, is_pandas, pandas
from ..data.table import axis_of, method
from ..labels.aligning import aligned, are_same, has_axes, have_same_labels, plain
from ..labels.columns import column
from ..labels.moving import default_index

_COMPARISONS = "eq ne lt le gt ge"
_LOGICAL = "and or xor"
_ARITHMETIC = "add sub mul truediv floordiv mod pow"
_SYNONYMS = {"div": "truediv", "divide": "truediv", "multiply": "mul", "subtract": "sub"}


def _opened_if_labelled(cx: Trace, x: Any) -> Any:
    return opened(cx, x) if is_labelled(x) else x


def elementwise(
    cx: Trace, function: Any, operands: Sequence[Any], how: str = "outer", axis: int = 1
) -> Labelled:
    """A series beside a frame goes along its `axis`. At most two operands may have labels."""
    operands = [_opened_if_labelled(cx, x) for x in operands]
    places = [i for i, x in enumerate(operands) if has_axes(x)] or [
        i for i, x in enumerate(operands) if isinstance(x, Labelled)
    ][:1]
    places.sort(key=lambda i: not operands[i].is_frame)
    own = operands[places[0]]
    for place in places[1:]:
        other = operands[place]
        pairs = [(axis, 0)] if own.is_frame and other.is_series else [(0, 0), (1, 1)]
        for axes in pairs[: len(other.axes)]:
            if len(places) > 2 and not are_same(cx, own.axes[axes[0]], other.axes[axes[1]]):
                raise Unsupported
            own, other = aligned(cx, own, other, how, axes)
        operands[places[0]], operands[place] = own, other
    given, operands = operands, [_as_matrix(cx, x) for x in operands]
    data = numbers(cx, operands[places[0]])
    across = own.is_frame and axis == 0
    shape = data.type.shape
    arrays = []
    for x in operands:
        is_vector = across and _rank(cx, x) == 1
        found = (
            data if x is operands[places[0]] else plain(cx, x, shape[:1] if is_vector else shape)
        )
        arrays.append(computed(cx, np.expand_dims, found, 1) if is_vector else found)
    result = computed(cx, function, *arrays)
    if result.type.rank != len(shape) or result.type.dtype.kind == "c":
        raise Unsupported
    if own.is_frame:
        _require_one_type(cx, function, given, arrays, result.type.dtype)
    named = [x for x in operands if isinstance(x, Labelled) and len(x.axes) < 2]
    name = _common_name(cx, [_name_of(cx, x) for x in named]) if not own.is_frame else None
    return Labelled(own.kind if own.axes else pandas().Index, result, own.axes, name)


def _rank(cx: Trace, x: Any) -> int:
    return (
        max(len(x.axes), 1)
        if isinstance(x, Labelled)
        else getattr(getattr(plain(cx, x), "type", None), "rank", 0)
    )


def _as_matrix(cx: Trace, x: Any) -> Any:
    """Here bools may stand beside numbers."""
    if not (isinstance(x, Labelled) and x.is_frame and (table := tabled_if_narrow(cx, x)).is_table):
        return x
    columns = tuple(numbers(cx, column(cx, table, name)) for name in table.names)
    return replace(x, data=computed(cx, np.stack, columns, 1), names=()) if columns else x


def _require_one_type(
    cx: Trace, function: Any, operands: list, arrays: list, dtype: np.dtype
) -> None:
    """Each column of a frame has a type of its own, which a matrix can have only if they agree.

    Under a derivative, ints may become floats instead.
    """
    cases = (
        [computed(cx, np.asarray, array, own) for own in dtypes_of(cx, tabled_if_narrow(cx, x))]
        if isinstance(x, Labelled) and x.is_frame
        else [array]
        for x, array in zip(operands, arrays, strict=True)
    )
    found = {computed(cx, function, *case).type.dtype for case in itertools.product(*cases)}
    if found != {dtype} and not (cx.enclosing.derivative_depth and np.dtype(bool) not in found):
        raise Unsupported


def _name_of(cx: Trace, x: Labelled) -> Any:
    is_index = not x.axes and isinstance(x.data, Real) and isinstance(x.data.whole, Early)
    return early(cx, getattr, x.data.whole, "name", None) if is_index else x.name


def _if_all_one(*names: Any) -> Any:
    return names[0] if all(name == names[0] for name in names) else None


def _common_name(cx: Trace, names: list) -> Any:
    if len(set(names)) == 1:
        return names[0]
    if None in names or all(isinstance(x, str) for x in names):
        return None
    try:
        return early(cx, _if_all_one, *names)
    except NotEarly:
        return UNKNOWN_NAME


def _kinds(cx: Trace, operands: Sequence[Any]) -> set[str]:
    """Of their dtypes."""
    found: set[np.dtype] = set()
    for x in operands:
        if is_labelled(x):
            found |= dtypes_of(cx, tabled_if_narrow(cx, opened(cx, x)))
        else:
            found.add(computed(cx, np.asarray, plain(cx, x)).type.dtype)
    return {dtype.kind for dtype in found}


def operate(
    cx: Trace, name: str, left: Any, right: Any, how: str = "", axis: int = 1, fill: Any = None
) -> Labelled:
    """pandas has rules of its own for ints that are divided by 0, and for bools."""
    kinds, function = _kinds(cx, (left, right)), getattr(operator, f"__{name}__")
    is_logical = name in _LOGICAL.split()
    if is_logical and (kinds != {"b"} or not have_same_labels(cx, left, right)):
        raise Unsupported
    if name in ("floordiv", "mod") and "f" not in kinds and not _is_nonzero(right):
        raise Unsupported
    if name in ("sub", "truediv", "floordiv", "mod", "pow") and all(
        "b" in _kinds(cx, (x,)) for x in (left, right)
    ):
        raise Unsupported
    for x, other in ((left, right), (right, left)):
        if is_pandas(kind_of(x), "DataFrame") and not is_labelled(other) and _rank(cx, other) == 1:
            lengths = length_of(cx, opened(cx, x), axis), plain(cx, other).type.shape[0]
            message = "Unable to coerce to Series, length must be {}: given {}"
            cx.require(ops.apply(cx.b, "equal", *lengths), ValueError, message, *lengths)
    how = how or ("identical" if name in _COMPARISONS.split() else "outer")
    if fill is None:
        found = elementwise(cx, function, (left, right), how, axis)
    else:
        found = elementwise(cx, Partial(_with_fill, (function,)), (left, right, fill), how, axis)
    if name == "floordiv" and found.data.type.dtype == np.float32 and not _is_nonzero(right):
        raise Unsupported  # A division by 0 would make it float64.
    return found


def _is_nonzero(x: Any) -> bool:
    return type(x) in (int, float) and x != 0


def _with_fill(function: Any, x: Any, y: Any, fill: Any) -> Any:
    """Where only one of the two is missing."""
    is_one = np.isnan(x) != np.isnan(y)
    return function(_filled(x, is_one, fill), _filled(y, is_one, fill))


def _filled(x: Any, is_one: Any, fill: Any) -> Any:
    return np.where(is_one & np.isnan(x), fill, x) if np.asarray(x).dtype.kind == "f" else x


def _spelled(names: str, *forms: str) -> str:
    return " ".join(form.format(name) for name in names.split() for form in forms)


def _parsed(name: str) -> tuple[str, bool]:
    """The operator that a method's name stands for, and whether its operands are swapped."""
    bare = name.strip("_")
    is_swapped = bare.startswith("r")
    return _SYNONYMS.get(bare[is_swapped:], bare[is_swapped:]), is_swapped


@method(_spelled(f"{_ARITHMETIC} {_LOGICAL}", "__{}__", "__r{}__"), named=True)
@method(_spelled(_COMPARISONS, "__{}__"), named=True)
def _operator(name: str, cx: Trace, x: Labelled, other: Value) -> Labelled:
    name, is_swapped = _parsed(name)
    return operate(cx, name, *((other, x) if is_swapped else (x, other)))


@method(
    _spelled(f"{_ARITHMETIC} div", "{}", "r{}") + f" divide multiply subtract {_COMPARISONS}",
    named=True,
)
def _flexible(
    name: str, cx: Trace, x: Labelled, other: Value, *, axis: Any = None, fill_value: Any = None
) -> Labelled:
    name, is_swapped = _parsed(name)
    along = len(x.axes) - 1 if axis is None else axis_of(cx, x, axis)
    if is_swapped and is_labelled(other):  # The labels of the object itself come first.
        x, other = (
            (x, other)
            if have_same_labels(cx, x, other) or x.is_frame
            else aligned(cx, x, opened(cx, other))
        )
    left, right = (other, x) if is_swapped else (x, other)
    return operate(cx, name, left, right, "outer", along, fill_value)


_UNARY = {
    "__neg__": np.negative,
    "__pos__": np.positive,
    "__invert__": np.invert,
    "__abs__": np.absolute,
    "abs": np.absolute,
}


@method(" ".join(_UNARY), named=True)
def _unary(name: str, cx: Trace, x: Labelled) -> Labelled:
    if name in ("__neg__", "__pos__") and "b" in _kinds(cx, (x,)):
        raise Unsupported
    return elementwise(cx, _UNARY[name], (x,))


# pandas gives these ufuncs to its operators.
_AS_OPERATORS = {
    ufunc: name
    for function, ufunc in OPERATORS.values()
    if (name := function.__name__.strip("_")) in f"{_ARITHMETIC} {_COMPARISONS} {_LOGICAL}".split()
}


def apply_ufunc(cx: Trace, ufunc: np.ufunc, operands: Sequence[Any]) -> Any:
    if len(operands) != ufunc.nin or ufunc.nout != 1:
        raise Unsupported
    if ufunc is np.matmul:
        return product(cx, *operands)
    if ufunc in _AS_OPERATORS:
        return operate(cx, _AS_OPERATORS[ufunc], *operands)
    if len({len(opened(cx, x).axes) for x in operands if is_labelled(x)} - {0}) > 1:
        raise Unsupported
    return elementwise(cx, ufunc, operands, "ufunc")


@method("__matmul__ dot")
def product(cx: Trace, x: Any, other: Value) -> Any:
    first, second = (_opened_if_labelled(cx, y) for y in (x, other))
    if has_axes(first) and has_axes(second):
        first, second = aligned(cx, first, second, "same", (len(first.axes) - 1, 0))
    right = plain(cx, second)
    if not isinstance(right, Atom) or right.type.rank not in (1, 2):
        raise Unsupported
    if has_axes(first) and right.type.rank == 1 and (table := tabled_if_narrow(cx, first)).names:
        if "b" in _kinds(cx, (table,)):
            raise Unsupported
        data = computed(
            cx,
            kernels.weighted_sum,
            tuple(numbers(cx, column(cx, table, name)) for name in table.names),
            right,
        )
    else:
        data = computed(cx, np.matmul, plain(cx, first), right)
    kept = [
        *(first.axes[:-1] if has_axes(first) else ()),
        *(second.axes[1:] if has_axes(second) else ()),
    ]
    if not kept:
        return data
    if len(kept) < data.type.rank:
        place = int(has_axes(first))
        kept.insert(place, default_index(cx, data.type.shape[place]))
    return Labelled(
        pandas().DataFrame if kept[1:] else pandas().Series,
        data,
        tuple(kept),
        getattr(first, "name", None),
    )


@method("__rmatmul__")
def _product_from_left(cx: Trace, x: Labelled, other: Value) -> Any:
    return product(cx, other, x)
