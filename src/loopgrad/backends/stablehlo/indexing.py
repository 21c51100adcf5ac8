"""`read` and `update` as slices, gathers and scatters. Spans have constant lengths and steps."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ... import ops
from ...ir import BOOL, INT, Atom, Op, Size, made_by
from . import moves
from .scalars import apply
from .text import Kind, Tensor, Writer, integers

Lookup = Callable[[Atom], Tensor]


class _Run(NamedTuple):
    """An entry of an index: the first of `extent` neighbours, of which each `step`th is taken."""

    first: Atom
    extent: int = 1
    step: int = 1
    is_span: bool = False

    @staticmethod
    def of(entry: Atom | ops.Span) -> _Run:
        if not isinstance(entry, ops.Span):
            return _Run(entry)
        gaps = entry.length.offset - 1
        step = entry.step.offset if gaps else 1
        return _Run(entry.start + min(gaps * step, 0), gaps * abs(step) + 1, step, True)


class Selection:
    """The part of an array that an operation's index selects. It must have some elements.

    Its *cover* is that part together with what its spans step over, and with every span rising.
    If it `is_apart`, it is read as Note [Writing in place] says.
    """

    def __init__(self, w: Writer, op: Op, tensor: Lookup, is_apart: bool) -> None:
        self._is_apart = is_apart
        self._w, self._tensor, self._x = w, tensor, tensor(op.operands[0])
        self._runs = list(map(_Run.of, ops.index_of(op)))
        self._listed = tuple(n.offset for n in ops.listed_shape(ops.index_of(op)))
        spans = [run for run in self._runs if run.is_span]
        self._cover = (*self._listed, *(run.extent for run in spans))
        steps = [1] * len(self._listed) + [run.step for run in spans]
        self._paces = list(map(abs, steps))
        self._falling = [axis for axis, step in enumerate(steps) if step < 0]
        self._windows = _Windows(
            self._listed,
            [run.extent if run.is_span else None for run in self._runs],
            [axis for axis, run in enumerate(self._runs) if run.first != 0],
        )

    def read(self) -> Tensor:
        taken = [range(0, n, pace) for n, pace in zip(self._cover, self._paces, strict=True)]
        part = moves.sliced(self._w, self._read_cover(), taken)
        return moves.reverse(self._w, part, self._falling)

    def update(self, part: Tensor, adds: bool) -> Tensor:
        w, x = self._w, self._x
        # Adding negative zero changes no bit.
        cover = moves.spaced(w, moves.reverse(w, part, self._falling), self._paces, -0.0)
        if cover.shape != part.shape and not adds:
            is_taken = moves.full(w, Kind(BOOL, part.shape), True)
            is_taken = moves.spaced(w, is_taken, self._paces, False)
            cover = apply(w, "select", is_taken, cover, self._read_cover())
        if self._listed:
            places = self._places() if adds or self._is_distinct() else self._last_places()
            return self._windows.scatter(w, x, places, cover, "add" if adds else "")
        cover = apply(w, "add", self._read_cover(), cover) if adds else cover
        window = moves.reshape(w, cover, [run.extent for run in self._runs])
        return w.op("dynamic_update_slice", [x, window, *self._firsts()], x.kind)

    def _firsts(self) -> list[Tensor]:
        return [self._tensor(run.first) for run in self._runs]

    def _read_cover(self) -> Tensor:
        operands = [self._x, *([self._places()] if self._listed else self._firsts())]
        if self._is_apart:
            return self._w.apart(operands, lambda *inner: [self._cover_of(*inner)])
        return self._cover_of(*operands)

    def _cover_of(self, x: Tensor, *where: Tensor) -> Tensor:
        w, extents = self._w, tuple(run.extent for run in self._runs)
        if self._listed:
            return self._windows.gather(w, x, *where)
        firsts = [run.first.constant for run in self._runs if isinstance(run.first, Size)]
        rows = list(zip(firsts, extents, x.shape, strict=True))
        # Behind a check that always fails, constants can be out of range. A dynamic slice clamps.
        if all(first is not None and 0 <= first <= n - extent for first, extent, n in rows):
            window = moves.sliced(w, x, [range(i or 0, (i or 0) + n) for i, n, _ in rows])
        else:
            kind, sizes = Kind(x.dtype, extents), integers(extents)
            window = w.op("dynamic_slice", [x, *where], kind, slice_sizes=sizes)
        return moves.reshape(w, window, self._cover)

    # Arrays of positions.

    def _places(self) -> Tensor:
        firsts = (self._tensor(self._runs[axis].first) for axis in self._windows.moving)
        spread = [moves.broadcast(self._w, x, self._listed, range(len(x.shape))) for x in firsts]
        return moves.stack(self._w, spread)

    def _is_distinct(self) -> bool:
        """Whether no two positions can be the same. Each axis in turn must tell them apart."""
        entries = [_Variation.of(run.first) for run in self._runs if run.first.type.shape]
        open_axes = {axis for axis, n in enumerate(self._listed) if n > 1}
        while settled := {
            axis
            for entry in entries
            for axis in entry.steadily & open_axes
            if entry.along & open_axes == {axis}
        }:
            open_axes -= settled
        return not open_axes

    def _last_places(self) -> Tensor:
        """XLA does not say which of two writes to one place stays. It drops those out of range."""
        w, listed = self._w, self._listed
        place, count = w.constant(0, INT), 1
        for run, n in zip(self._runs, self._x.shape, strict=True):
            if run.first.type.shape:
                place = apply(w, "add", apply(w, "multiply", place, n), self._tensor(run.first))
                count *= n
        turns = moves.reshape(w, moves.iota(w, [math.prod(listed)]), listed)
        board, place = _Windows(listed, [None], [0]), moves.stack(w, [place])
        latest = board.scatter(w, moves.full(w, Kind(INT, (count,)), 0), place, turns, "maximum")
        stays, places = apply(w, "equal", board.gather(w, latest, place), turns), self._places()
        stays = moves.broadcast(w, stays, places.shape, range(len(listed)))
        return apply(w, "select", stays, places, max(self._x.shape))


class _Windows(NamedTuple):
    """How places select parts of an array, for a gather and for the scatter that mirrors it."""

    listed: tuple[int, ...]
    # For each of the array's axes. None takes one element, and drops the axis.
    extents: Sequence[int | None]
    # The axes for which a place has a position. The others start at 0.
    moving: Sequence[int]

    def gather(self, w: Writer, x: Tensor, places: Tensor) -> Tensor:
        numbers = self._numbers("gather", "offset_dims", "collapsed_slice_dims", "start_index_map")
        kind = Kind(x.dtype, (*self.listed, *filter(None, self.extents)))
        sizes = integers(n or 1 for n in self.extents)
        return w.op("gather", [x, places], kind, dimension_numbers=numbers, slice_sizes=sizes)

    def scatter(self, w: Writer, x: Tensor, places: Tensor, parts: Tensor, combine: str) -> Tensor:
        def combined(old: Tensor, new: Tensor) -> list[Tensor]:
            return [apply(w, combine, old, new) if combine else new]

        names = ("update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims")
        region = w.region([Kind(x.dtype)] * 2, combined)
        numbers = self._numbers("scatter", *names)
        return w.op(
            "scatter", [x, places, parts], x.kind, region, scatter_dimension_numbers=numbers
        )

    def _numbers(self, kind: str, *names: str) -> str:
        rank, dropped = len(self.listed), [i for i, n in enumerate(self.extents) if n is None]
        kept = range(rank, rank + len(self.extents) - len(dropped))
        lists = zip(names, (kept, dropped, self.moving), strict=True)
        fields = "".join(f"{name} = {list(axes)}, " for name, axes in lists)
        return f"#stablehlo.{kind}<{fields}index_vector_dim = {rank}>"


class _Variation(NamedTuple):
    """The axes along which integers may vary, and those along which they surely rise or fall."""

    along: set[int]
    steadily: set[int]

    @staticmethod
    def of(x: Atom) -> _Variation:
        if made_by(x, ops.IOTA):
            return _Variation({0}, {0})
        if op := made_by(x, ops.BROADCAST):
            return _Variation(
                *({op.param[i] for i in axes} for axes in _Variation.of(op.operands[0]))
            )
        if not x.type.shape or not (op := getattr(x, "op", None)) or not _is_stepwise(op):
            return _Variation(set(range(x.type.rank)), set())
        parts = list(map(_Variation.of, op.operands))
        along = set().union(*(part.along for part in parts))
        if op.primitive.name == "select":
            return _Variation(along, set())
        left, right = parts
        return _Variation(along, (left.steadily - right.along) | (right.steadily - left.along))


def _is_stepwise(op: Op) -> bool:
    factors: Sequence[Atom] = op.operands if op.primitive.name == "multiply" else ()
    is_scaled = any(isinstance(x, Size) and x.constant for x in factors)
    return is_scaled or op.primitive.name in ("add", "subtract", "select")
