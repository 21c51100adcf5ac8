"""Quickselect on vectors, for keys of 32 or 64 bits. NumPy's own needs the GIL."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...ir import BOOL, FLOAT, INT
from .builder import BYTE, POINTER, Function, Place, Value, constant_data
from .vectors import by_lane, lane_of, widened

# A vector is permuted as so many lanes of 32 bits, which is one instruction with AVX2.
_LANES, _LANE = 8, np.dtype(np.int32)
# So many keys are read at once, since the choice of where to read is a branch that often surprises.
_BLOCK = 32
# What is left is sorted once it is this short, which is two blocks at least, or after so many
# rounds, which only a run of bad pivots takes.
_SHORT, _MOST_ROUNDS = 64, 32
_MOST_SAMPLES = 1024

# Sorts so many keys at an address.
Sort = Callable[[Function, Value, Value], None]


def selection(symbols: dict[str, str], dtype: np.dtype, sort: Sort) -> str:
    """The name of `void (keys, count, ranks, rank_count)`, which is `np.partition` in place."""
    if (name := f"select.{dtype.name}") in symbols:
        return name
    f = Function(symbols)
    params = [Value(f, f"%x{i}", type) for i, type in enumerate((POINTER, INT, POINTER, INT))]
    (keys, count, ranks, rank_count), done = params, f.variable(0)
    with f.loop():
        start, least = f.load(done), f.variable(count)
        with f.counting(0, rank_count) as i:
            rank = f.load(f.word(ranks, i))
            f.store(least, (rank < start).select(count, rank).minimum(f.load(least)))
        f.break_unless(f.load(least) < count)
        f.store(done, _select(_Keys(keys, dtype), start, count, f.load(least), sort))
    f.lines.append("ret void")
    f.define(f"internal void @{name}({', '.join(map(str, params))}) nounwind noinline")
    return name


class _Keys:
    def __init__(self, start: Value, dtype: np.dtype) -> None:
        self.f, self.start, self.dtype = start.f, start, dtype

    def at(self, index: Value | int, width: int = 1) -> Place:
        address = self.f.item(self.start, index, self.dtype)
        return Place(address, self.dtype, width, f", align {self.dtype.itemsize}")

    def scratch(self, count: int) -> _Keys:
        return _Keys(self.f.value(self.f.alloca(self.dtype, count=count)), self.dtype)


def _select(keys: _Keys, start: Value, stop: Value, rank: Value, sort: Sort) -> Value:
    """Puts one rank in its place, and gives the end of the run of such keys that it is in."""
    f = keys.f
    low, high, was_stuck = f.variable(start), f.variable(stop), f.variable(False)
    pivot, is_unsorted = f.alloca(keys.dtype), f.variable(True)
    with f.counting(0, _MOST_ROUNDS, go=is_unsorted):
        start, stop, takes_ties = f.load(low), f.load(high), f.load(was_stuck)
        f.break_unless(stop - start > _SHORT)
        # If nothing was below the pivot, its ties go next, unless no number is above it.
        with f.when(takes_ties):
            f.store(pivot, _next_up(f.load(pivot)))
        with f.when(~takes_ties):
            f.store(pivot, _pivot(keys, start, stop - start, rank - start, sort))
        cut = _split(keys, start, stop, f.load(pivot))
        is_stuck, is_left = cut.equal(start), rank < cut
        f.break_unless(~(takes_ties & is_stuck))
        f.store(was_stuck, is_stuck)
        f.store(is_unsorted, ~(takes_ties & is_left))
        f.store(low, is_left.select(start, cut))
        f.store(high, is_left.select(cut, stop))
    with f.when(f.load(is_unsorted)):
        sort(f, f.value(keys.at(f.load(low))), f.load(high) - f.load(low))
    return f.load(high)


def _next_up(x: Value) -> Value:
    if x.dtype.kind != "f":
        return x + 1
    return x.f.call(x.dtype, "nextafter" if x.dtype == FLOAT else "nextafterf", x, x.like(np.inf))


def _pivot(keys: _Keys, start: Value, count: Value, rank: Value, sort: Sort) -> Value:
    """From a sample: a little past the rank, so that the rank is likely in the smaller part."""
    f, sample = keys.f, keys.scratch(_MOST_SAMPLES)
    size = count.cast(FLOAT).sqrt().cast(INT).minimum(_MOST_SAMPLES)
    stride = count // size
    with f.counting(0, size) as i:
        # Steps of the golden ratio keep periodic data from looking constant.
        jitter = ((i * 40503 & 0xFFFF) * stride) >> 16
        f.store(sample.at(i), f.load(keys.at(start + i * stride + jitter)))
    sort(f, sample.start, size)
    margin = (size.cast(FLOAT).sqrt() * 0.6).cast(INT)
    pivot = f.load(sample.at(rank * size // count + (2 * rank < count).select(margin, -margin)))
    return pivot.equal(pivot).select(pivot, np.inf) if keys.dtype.kind == "f" else pivot


def _split(keys: _Keys, start: Value, stop: Value, pivot: Value) -> Value:
    """Moves the keys below the pivot to the front, and gives where they end.

    A block from each end is set aside to make room. Each vector is then stored whole at both ends,
    and each end keeps its part. Reading from the end with less room leaves enough at both.
    """
    f, dtype = keys.f, keys.dtype
    width = _LANES * _LANE.itemsize // dtype.itemsize
    block, aside = _BLOCK, keys.scratch(3 * _BLOCK)
    front, back = f.variable(start), f.variable(stop)

    def set_aside(place: Value | int, first: Value, count: Value | int) -> None:
        size = count * dtype.itemsize
        f.do("llvm.memcpy.p0.p0.i64", aside.at(place), keys.at(first), size, False)

    def deal(x: Value) -> None:
        is_low = x < widened(pivot, x.width)
        x, count = _low_first(x, is_low) if x.width > 1 else (x, is_low.cast(INT))
        last = f.load(back) - x.width
        f.store(keys.at(f.load(front), x.width), x)
        f.store(keys.at(last, x.width), x)
        f.store(front, f.load(front) + count)
        f.store(back, last + count)

    set_aside(0, start, block)
    set_aside(block, stop - block, block)
    unread, unread_end = f.variable(start + block), f.variable(stop - block)
    with f.loop():
        first, end = f.load(unread), f.load(unread_end)
        f.break_unless(end - first >= block)
        is_front = first - f.load(front) <= block
        f.store(unread, is_front.select(first + block, first))
        f.store(unread_end, is_front.select(end, end - block))
        place = is_front.select(first, end - block)
        for x in [f.load(keys.at(place + i, width)) for i in range(0, block, width)]:
            deal(x)
    set_aside(2 * block, first, end - first)
    odd = (end - first) & (width - 1)
    whole = 2 * block + end - first - odd
    with f.counting(whole, whole + odd) as i:
        deal(f.load(aside.at(i)))
    with f.counting(0, whole, width) as i:
        deal(f.load(aside.at(i, width)))
    return f.load(front)


def _low_first(x: Value, is_low: Value) -> tuple[Value, Value]:
    """The vector with these lanes first, and how many they are."""
    f, width = x.f, x.width
    bits = f.let(f"bitcast {is_low} to i{width}", BOOL)
    mask = f.let(f"zext i{width} {bits.name} to i64", INT)
    is_high = ~np.arange(2**width)[:, None] >> np.arange(_LANES) * width // _LANES & 1
    orders = np.argsort(is_high, stable=True).astype(_LANE)
    table = constant_data(f"low_first.{width}", orders.tobytes())
    row = f.item(table, mask * orders[0].nbytes, BYTE)
    order = f.load(Place(row, _LANE, _LANES, ", align 8"))
    lanes = f.let(f"bitcast {x} to {order.type}", _LANE, _LANES)
    moved = by_lane(f, lambda i: lane_of(lanes, lane_of(order, i)), _LANE, _LANES)
    count = f.call(INT, "llvm.ctpop.i64", mask)
    return f.let(f"bitcast {moved} to {x.type}", x.dtype, width), count
