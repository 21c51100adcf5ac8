"""Values to IR atoms, by NumPy's rules for dtypes and for broadcasting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ops
from ..ir import (
    BOOL,
    FALSE,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    ONE,
    ZERO,
    Atom,
    Builder,
    CompileError,
    Shape,
    Size,
    Type,
    as_size,
    constant,
    known,
)
from . import array_likes, memory, wide_ints
from .inputs import LENGTH_OF_ONE
from .trace import Trace
from .values import (
    PYTHON_DTYPES,
    Array,
    Choice,
    Column,
    Container,
    External,
    Maybe,
    Numbers,
    Opaque,
    Range,
    Scalar,
    Value,
    is_number,
    is_python_number,
    is_supported,
    kind_of,
)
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


def as_range(value: Range | range) -> Range:
    if isinstance(value, Range):
        return value
    return Range(Size(value.start), Size(len(value)), Size(value.step))


def list_items(cx: Trace, value: tuple | Container | Column) -> tuple[Value, ...]:
    held = cx.contents(value) if isinstance(value, Container) else value
    if not isinstance(held, Column):
        return held
    count = cx.constant(held.length, "For this use of it, a list's length")
    return tuple(held.item(cx, Size(i)) for i in range(count))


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
    if (array := handed_over(cx, value)) is not value:
        return as_atom(cx, array, dtype)
    if isinstance(value, Range | range):
        value = as_range(value)
        count = ops.size(cx.b, "maximum", value.length, 0)
        steps = ops.within(cx.b, ops.Span(value.start, count, value.step), ops.iota(cx.b, count))
        return ops.cast(cx.b, steps, dtype or INT)  # type: ignore[arg-type]
    if is_sequence(value):
        held = cx.contents(value) if isinstance(value, Container) else value
        if isinstance(held, Column):
            return _stacked(cx, held, dtype)
        return _nested(cx, list_items(cx, value), dtype)
    if isinstance(value, Choice) and (number := converted(cx, value, "__int__")) is not value:
        return as_atom(cx, number, dtype)
    if isinstance(value, Maybe):
        if _takes_none(dtype):
            cx.require(value.is_present, CompileError, "None is stored as a number. Use `np.nan`.")
        cx.require(value.is_present, TypeError, "an array or a number is needed here, not None")
        return as_atom(cx, value.value, dtype)
    if value is None and _takes_none(dtype):
        return _number(cx, np.asarray(None, dtype)[()], dtype or FLOAT)
    if value is None:
        cx.fail(TypeError, "an array or a number is needed here, not None")
    kind = kind_of(cx.usable(value)).__name__
    if kind_of(value) is np.ndarray:
        cx.refuse(
            "Only host calls can take an array of strings or of records.",
            "Use one numeric field, or encode the strings as integers outside.",
        )
    cx.refuse(
        f"A value of type {kind} cannot be used as an array or a number.",
        "Convert it to a real NumPy array outside the compiled function.",
    )


def _takes_none(dtype: np.dtype | None) -> bool:
    """NumPy stores None as NaN or False."""
    return dtype is not None and dtype.kind in "fcb"


def converted(cx: Trace, value: Value, method: str) -> Value:
    """What an object's own `__index__`, `__float__` or the like gives. Else the value itself."""
    if isinstance(value, Choice) and all(map(is_number, value.options)):  # of an IntEnum
        return cx.call(int, value)
    has_it = isinstance(value, Container | External | Opaque) and hasattr(kind_of(value), method)
    return cx.call(cx.attribute(value, method)) if has_it else value


def handed_over(cx: Trace, value: Value, is_asked_for: bool = False) -> Value:
    """The array that an object offers, if any. Else the value itself."""
    if not isinstance(value, External | Container | tuple):
        return renewed(cx, value)
    kind = kind_of(value)
    if isinstance(value, External):
        offers = array_likes.offers_array(kind) and kind is not np.ndarray
    else:
        offers = hasattr(kind, "__array__") and kind.__module__ != "numpy"
    if not offers:
        return value
    if array_likes.has_own_meaning(kind) and not is_asked_for:
        _refuse_own_meaning(cx, kind)
    if not isinstance(value, External):
        return cx.call(cx.attribute(value, "__array__"))
    return renewed(cx, cx.inputs.received(*cx.inputs.read(value, array_likes.handed_over, "")))


def refuse_if_taken_over(cx: Trace, function: Value, first: Value) -> None:
    is_object = isinstance(first, External | Container | tuple)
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


def _stacked(cx: Trace, column: Column, dtype: np.dtype | None) -> Atom:
    atom = column.stacked(cx)
    source = atom.type.dtype
    if dtype is not None and isinstance(column, Numbers) and column.is_python:
        if source.kind == "c" and dtype.kind not in "cb":
            cx.fail(TypeError, f"a Python complex cannot be converted to {dtype}")
        for combine in ("minimum", "maximum") if dtype.kind in "iu" and source != BOOL else ():
            checked_integer(cx, ops.apply(cx.b, combine, ops.reduce(cx.b, combine, atom), 0), dtype)
    return ops.cast(cx.b, atom, dtype or source)


def _number(cx: Trace, value: Value, dtype: np.dtype) -> Atom:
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
    if value.kind is complex and dtype.kind not in "cb":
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
        whole = ops.Term(b, ops.cast(b, term.trunc().atom, FLOAT))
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


def _nested(cx: Trace, items: Sequence[Value], dtype: np.dtype | None) -> Atom:
    if dtype is None and any(item is None for item in items):
        cx.refuse("An array that holds None is not supported.", "Use `np.nan`.")
    atoms = [as_atom(cx, item, dtype) for item in items]
    dtype = dtype or (np.result_type(*(atom.type.dtype for atom in atoms)) if atoms else FLOAT)
    return stack(cx, [ops.cast(cx.b, atom, dtype) for atom in atoms], dtype, RAGGED)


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
    if isinstance(value, Maybe):
        cx.require(
            value.is_present, TypeError, "'NoneType' object cannot be interpreted as an integer"
        )
        value = value.value
    if not (is_integer(cx, value) or is_integer(cx, value := converted(cx, value, "__index__"))):
        kind = kind_of(cx.usable(value)).__name__
        cx.fail(TypeError, f"'{kind}' object cannot be interpreted as an integer")
    if isinstance(value, int) and not INT_MIN <= value <= INT_MAX:
        cx.fail(OverflowError, "Python int too large for 64 bits")
    return as_size(checked_integer(cx, as_atom(cx, value)))


def as_bool(b: Builder, x: Atom) -> Atom:
    return x if x.type.dtype == BOOL else ops.apply(b, "not_equal", x, 0)


# Shapes.


def spell_shapes(*shapes: Shape) -> tuple[list[str], list[Size]]:
    """A template for each shape, and the values for all of them."""
    texts = [f"({','.join('{}' for _ in shape)}{',' * (len(shape) == 1)})" for shape in shapes]
    return texts, [size for shape in shapes for size in shape]


def conform(cx: Trace, x: Atom, shape: Shape, message: str, *values: Atom) -> Atom:
    """`x` under these sizes, or a ValueError if its own differ from them."""
    if x.type.rank != len(shape):
        cx.require(FALSE, ValueError, message, *values)
    for own, wanted in zip(x.type.shape, shape, strict=True):
        cx.require(ops.apply(cx.b, "equal", own, wanted), ValueError, message, *values)
    return ops.relabel(cx.b, x, shape) if shape else x


def is_one(cx: Trace, length: Size) -> bool:
    return bool(cx.settle(ops.apply(cx.b, "equal", length, ONE)))


def broadcast_shape(cx: Trace, shapes: Sequence[Shape]) -> Shape:
    lengths = []
    for axis in range(-max(map(len, shapes)), 0):
        found = list({shape[axis]: None for shape in shapes if len(shape) >= -axis})
        if len(found) > 1:
            found = [length for length in found if not is_one(cx, length)] or [ONE]
        first, *others = sorted(found, key=lambda n: (_may_be_one(cx, n), len(n.terms)))
        for other in others:
            if may_stretch(cx, first, other):
                first = as_size(ops.Term(cx.b, first).equal(1).select(other, first).atom)
        lengths.append(first)
    return tuple(lengths)


def _may_be_one(cx: Trace, length: Size) -> bool:
    """Whether it may turn out to be 1 as the program runs."""
    return cx.evaluate(length) is None and not cx.b.proves(length - 2)


def may_stretch(cx: Trace, length: Size, wanted: Size) -> bool:
    """Whether to provide for its turning out to be 1, and other than the wanted one."""
    if length == wanted or not _may_be_one(cx, length):
        return False
    stays = ops.Term(cx.b, length).equal(wanted) | ops.Term(cx.b, length).not_equal(1)
    return cx.provides_for(LENGTH_OF_ONE, stays.atom)


def _repeated_if_one(b: Builder, x: Atom, axis: int, wanted: Size) -> Atom:
    own = x.type.shape
    shape = (*own[:axis], wanted, *own[axis + 1 :])
    with b.inside() as fitting:
        same = ops.relabel(b, x, shape)
    with b.inside() as repeating:
        only = ops.read(b, x, (*ops.whole(own[:axis]), ZERO, *ops.whole(own[axis + 1 :])))
        repeated = ops.broadcast(b, only, shape, [i for i in range(len(own)) if i != axis])
    fits = ops.apply(b, "equal", own[axis], wanted)
    return ops.branch(b, fits, fitting.finish([same]), repeating.finish([repeated]))[0]


def stretch(
    cx: Trace,
    x: Atom,
    shape: Shape,
    message: str,
    *values: Atom,
    kind: type[Exception] = ValueError,
) -> Atom:
    """`x` broadcast to `shape`. Leading axes of length 1 beyond that are dropped."""
    b, own, extra = cx.b, x.type.shape, x.type.rank - len(shape)
    index: list[Atom | ops.Span] = []
    axes = []
    for axis, length in enumerate(own):
        wanted = shape[axis - extra] if axis >= extra else ONE
        if length != wanted and not is_one(cx, length):
            fits = ops.Term(b, length).equal(wanted)
            if axis >= extra and may_stretch(cx, length, wanted):
                cx.require((fits | ops.Term(b, length).equal(1)).atom, kind, message, *values)
                x, length = _repeated_if_one(b, x, axis, wanted), wanted
            else:
                cx.require(fits.atom, kind, message, *values)
        if axis < extra or (length != wanted and is_one(cx, length)):
            index.append(ZERO)
        else:
            index.append(ops.Span(ZERO, length))
            axes.append(axis - extra)
    x = ops.read(b, x, tuple(index))
    if axes:
        x = ops.relabel(b, x, tuple(shape[axis] for axis in axes))
    return ops.broadcast(b, x, shape, axes)


def broadcast_together(cx: Trace, atoms: Sequence[Atom]) -> list[Atom]:
    """The arrays in one shape. Scalars stay as they are."""
    shapes = [atom.type.shape for atom in atoms]
    if len(set(shapes) - {()}) <= 1:
        return list(atoms)
    texts, sizes = spell_shapes(*shapes)
    message = f"operands could not be broadcast together with shapes {' '.join(texts)}"
    shape = broadcast_shape(cx, shapes)
    return [
        stretch(cx, atom, shape, message, *sizes) if atom.type.shape else atom for atom in atoms
    ]


def broadcast_into(cx: Trace, x: Atom, shape: Shape) -> Atom:
    (given, wanted), sizes = spell_shapes(x.type.shape, shape)
    message = f"could not broadcast input array from shape {given} into shape {wanted}"
    return stretch(cx, x, shape, message, *sizes)
