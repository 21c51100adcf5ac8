"""Moves entries by SciPy's plans. A trial on small matrices tells the class of each result."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_array, as_atom, is_sequence
from ....frontend.containers import trees
from ....frontend.control.branches import branch
from ....frontend.inputs.parameters import OTHER_FORMAT
from ....frontend.state import Trace
from ....frontend.values import Array, Value, is_number, is_supported, kind_of, scalar
from ....ir import BOOL, INT, ZERO, Atom, Size, Type, as_size
from . import patterns, plans
from .np_matrix import array_in
from .patterns import LAYOUTS, NO_GUISE
from .remembering import remembered
from .storage import LeftToScipy, Stored, is_sparse, lengths, may_vary, stored

# The length of each axis in a trial. The identity is then too sparse for `kron` to make blocks of.
SAMPLE = 3
_POSITION = np.dtype(np.int32)


def dense(cx: Trace, value: Value) -> Stored:
    value = array_in(cx, value)
    if not (
        isinstance(value, Array)
        or is_number(value)
        or is_sequence(value)
        or kind_of(value) is range
    ):
        raise LeftToScipy
    array = as_array(cx, value)
    return Stored(np.ndarray, lengths(array), array, ())


def operand(cx: Trace, value: Value) -> Stored:
    return stored(cx, value) if is_sparse(value) else dense(cx, value)


def sample(x: Any) -> Any:
    """Like a matrix, a number or an index, but small."""
    if isinstance(x, Stored):
        return _sample_of(x)
    if isinstance(x, tuple):
        return tuple(map(sample, x))
    if isinstance(x, Array):
        shape = (SAMPLE if x.dtype == BOOL else 1,) * len(x.shape)
        return np.full(shape, x.dtype == BOOL, x.dtype)
    return slice(None) if isinstance(x, slice) else kind_of(x)(1) if is_number(x) else x


def _sample_of(a: Stored) -> Any:
    shape, dtype = (SAMPLE,) * len(a.shape), a.data.dtype
    if a.layout == "dense":
        return np.ones(shape, dtype)[()]
    count = np.arange(SAMPLE + 1)
    own = {"coo": [count[:-1]] * len(shape), "dia": [count[:1]]}.get(a.layout, [count[:-1], count])
    own = [own[0], count[::SAMPLE]] if len(own) > len(shape) else own
    places = tuple(x.astype(like.dtype) for x, like in zip(own, a.places, strict=True))
    data = np.ones((1, SAMPLE) if a.layout == "dia" else SAMPLE, dtype)
    return patterns.real_matrix(a.kind, shape, NO_GUISE, places, data)


def trial(operation: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """What fails may be the user's mistake or the sample's fault. Only the real call can tell."""
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            found = operation(*args, **kwargs)
    except Exception:
        raise LeftToScipy from None
    if not is_supported(getattr(found, "dtype", np.dtype(object))) or not 1 <= found.ndim <= 2:
        raise LeftToScipy
    return found


def layout_of(like: Any) -> str:
    return "dense" if isinstance(like, np.ndarray) else LAYOUTS[like.format]


def _outlined(planner: Any, operation: Any, format: str, given: Any, options: tuple) -> list[Any]:
    """The plan, as numbers and arrays."""
    layout = LAYOUTS.get(format, format)
    result, *routes = planner(lambda matrices: operation(*matrices, *options), layout, given)
    if layout == "dense":
        return [*NO_GUISE, *result.shape, *result.shape, *routes]
    places, data = patterns.arrays_of(result, layout)
    return [*patterns.guise_of(result, format), *result.shape, *data.shape, *places, *routes]


class Plan:
    """The pattern of `operation(*operands, *options)`, which is of the same kind as `like`."""

    def __init__(
        self,
        cx: Trace,
        planner: Any,
        operation: Any,
        operands: Sequence[Stored],
        like: Any,
        options: tuple = (),
        shape: Sequence[Value] | None = None,
        has_guise: bool = False,
    ) -> None:
        """A shape that is given spares the compiler lengths that only the host knows."""
        self.cx, self.operands, self.dtype, layout = cx, operands, like.dtype, layout_of(like)
        format, kind, rank = getattr(like, "format", layout), type(like), like.ndim
        places, data = ((), like) if layout == "dense" else patterns.arrays_of(like, layout)
        if is_in_blocks := format == "bsr":
            format, kind, has_guise = layout, patterns.sibling(kind, layout), True
        counts = [3] if planner is plans.products else [2] * len(operands)
        promises: list[Any] = [(INT, ())] * (3 + rank + data.ndim)
        promises += [(x.dtype, (None,)) for x in places]
        promises += [(_POSITION, (Size(n), None)) for n in counts]
        args = planner, operation, format, tuple(x.pattern for x in operands), options
        found = iter(remembered(cx, _outlined, args, promises))
        guise = tuple(scalar(next(found), True) for _ in NO_GUISE)
        if has_guise and not is_in_blocks:
            is_plain = ops.apply(cx.b, "equal", as_atom(cx, guise[0]), 0)
            has_guise = cx.provides_for(OTHER_FORMAT, is_plain)
        own_shape = tuple(scalar(n, True) for n in self._lengths(found, rank))
        shape, extent = tuple(shape or own_shape), self._lengths(found, data.ndim)
        arrays = tuple(memory.new_array(cx, next(found)) for _ in places)
        if layout == "dense":
            extent = tuple(as_size(as_atom(cx, n)) for n in shape)
        self.extent = arrays[0].shape if layout in ("csr", "csc", "coo") else extent
        self.routes = [self._rows(x, n) for x, n in zip(found, counts, strict=True)]
        self._result = partial(
            Stored, kind, shape, places=arrays, guise=guise if has_guise else NO_GUISE
        )

    def _lengths(self, atoms: Iterator[Atom], count: int) -> tuple:
        return tuple(as_size(ops.apply(self.cx.b, "maximum", next(atoms), 0)) for _ in range(count))

    def _rows(self, table: Atom, count: int) -> list[Atom]:
        b, across = self.cx.b, ops.Span(ZERO, table.type.shape[1])
        return [ops.cast(b, ops.read(b, table, (Size(i), across)), INT) for i in range(count)]

    def gathered(self, entries: Value, sources: Atom, dtype: np.dtype) -> Atom:
        b, x = self.cx.b, as_atom(self.cx, entries)
        flat = ops.reshape(b, x, (ops.times(b, *x.type.shape),))
        return ops.cast(b, ops.read(b, flat, (sources,)), dtype)

    def summed(self, terms: Sequence[tuple[Atom, Atom]], dtype: np.dtype) -> Atom:
        """The result's entries, from pairs of targets and what goes to them."""
        b, own = self.cx.b, INT if dtype == BOOL else dtype
        total = ops.zeros(b, Type(own, (ops.times(b, *self.extent),)))
        for targets, values in terms:
            total = ops.update(b, total, (targets,), ops.cast(b, values, own), ops.INCREASE)
        return ops.cast(b, ops.reshape(b, total, self.extent), dtype)

    def moved(self, entries: Sequence[Value], dtype: np.dtype) -> Atom:
        """The sum of these, one for each operand or None, where the plan puts them."""
        given = [(x, route) for x, route in zip(entries, self.routes, strict=True) if x]
        return self.summed([(to, self.gathered(x, of, dtype)) for x, (to, of) in given], dtype)

    def result(self, entries: Atom, drops_zeros: bool = False) -> Stored:
        cx, made = self.cx, self._result(memory.new_array(self.cx, entries))
        if made.layout in ("dense", "dia"):
            return made
        if drops_zeros:
            return without_zeros(cx, made)
        # To SciPy, a zero on a stored diagonal is no entry.
        loose = [
            cx.call(np.equal, x.data, 0) if x.layout == "dia" else x.ghosts for x in self.operands
        ]
        if not any(loose):
            return made
        return without_zeros(cx, made, memory.new_array(cx, self.moved(loose, BOOL)))


def moved(
    cx: Trace,
    operation: Any,
    operands: Sequence[Stored],
    *options: Value,
    like: Any = None,
    shape: Sequence[Value] | None = None,
    keeps_guise: bool = True,
) -> Stored:
    """`operation(*operands, *options)`, which only moves entries and sums duplicates."""
    like = trial(operation, *sample((*operands, *options))) if like is None else like
    has_guise = keeps_guise and any(x.guise != NO_GUISE for x in operands)
    plan = Plan(cx, plans.moves, operation, operands, like, options, shape, has_guise)
    return plan.result(plan.moved([x.data for x in operands], like.dtype))


def _as_format(matrix: Any, format: str) -> Any:
    return matrix.asformat(format)


def converted(cx: Trace, a: Stored, format: str | None) -> Stored:
    if format is None or (format == a.format and a.guise == NO_GUISE):
        return a
    made = moved(cx, _as_format, [a], format, shape=a.shape, keeps_guise=False)
    if a.guise != NO_GUISE:  # It may have had that format already.
        memory.overlap(made.data.cell, a.data.cell)
    return made


def _summed(matrix: Any) -> Any:
    matrix.sum_duplicates()
    return matrix


def canonical(cx: Trace, a: Stored) -> Stored:
    """Sorted, and without duplicates."""
    return a if a.layout == "dia" or a.is_table else moved(cx, _summed, [a], shape=a.shape)


# Entries that are zero.


def without_zeros(cx: Trace, a: Stored, is_loose: Value = True) -> Stored:
    """Those that are loose go, or become ghosts."""
    marks = cx.call(np.logical_and, cx.call(np.equal, a.data, 0), is_loose)
    marked = a._replace(ghosts=marks)  # type: ignore[arg-type]
    return marked if may_vary(cx, a.data) else without_ghosts(cx, marked)


def _pruned(matrix: Any, ghosts: np.ndarray) -> Any:
    """A block stays whole unless all of it goes."""
    if matrix.format != "bsr":
        return patterns.without(matrix.asformat(LAYOUTS[matrix.format]), ghosts).asformat(
            matrix.format
        )
    is_kept = np.append(False, ~ghosts)[matrix.data.astype(np.intp)]
    matrix.data *= is_kept.any((1, 2), keepdims=True)
    matrix.eliminate_zeros()
    return matrix


def without_ghosts(cx: Trace, a: Stored) -> Stored:
    """Their slopes go too."""
    if a.ghosts is None:
        return a
    plain = a._replace(kind=patterns.sibling(a.kind, a.layout), ghosts=None)

    def arrays(x: Stored) -> Value:
        return trees.map_arrays(
            cx, lambda y: memory.new_array(cx, as_atom(cx, y)), (x.data, *x.places)
        )

    def pruned() -> Value:
        return arrays(moved(cx, _pruned, [plain], a.ghosts, like=sample(plain), shape=a.shape))

    has_any = as_atom(cx, cx.call(np.any, a.ghosts))
    data, *places = cx.unpack(branch(cx, has_any, pruned, lambda: arrays(plain)))
    return a._replace(data=data, places=tuple(places), ghosts=None)  # type: ignore[arg-type]
