"""The Fourier transform as a routine, on complex numbers that cross as pairs.

NumPy's loops need no Python, so threads can share the lines. But they plan anew at each call, which
takes as long as one transform. So one long line goes through Python to SciPy's, which keep plans.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from .. import ops
from ..ir import ZERO, Atom, Block, Builder, Op, Size, Type, as_size, constant
from ..library.compile_time import is_released
from ..ops.binaries import FOURIER_LOOPS

# Up to this length, planning is quicker than a call through Python.
_SHORT = 256
# A trip has this many lines to repay its plan, if there are some trips even so, and else the least.
_LINES, _FEWEST_TRIPS, _FEWEST_LINES = 32, 8, 4
# It has this many elements at least, so that small arrays take one call.
_TRIP_ELEMENTS = 4096


@dataclass(frozen=True, eq=False)
class Filling(ops.HostFunction):
    """A function of which a back end may keep a call ready, for operands at fixed places."""

    # From the operands and then arrays for the results, to a call that fills those.
    prepare: Callable[..., Callable[[], Any]] = field(kw_only=True)


def long_lines(block: Block) -> set[Op]:
    """The transforms that go through Python. Not a map's, which would keep it from threads."""
    found = {op for op in block.ops if op.primitive is ops.FOURIER and _is_one_long_line(op)}
    regions = (region for op in block.ops if op.primitive is not ops.MAP for region in op.regions)
    return found.union(*map(long_lines, regions))


def _is_one_long_line(op: Op) -> bool:
    shapes = (op.operands[0].type.shape, op.result.type.shape)
    return len(shapes[0]) == 1 and max(shape[0].high for shape in shapes) > _SHORT


def through_python(op: Op) -> Filling:
    axis, kind = param = op.param
    return Filling(
        kind, lambda z: [ops.FOURIER.evaluate(z, param)], prepare=partial(_prepare, axis, kind)
    )


def by_loops(b: Builder, op: Op, x: Atom, result: Type, is_spare: bool) -> Atom:
    """`x` and the result are in pairs. If `x` may be spare, it is transformed in place."""
    (axis, kind), n = op.param, op.operands[0].type.shape[op.param[0]]

    def call(name: str) -> Atom:
        return _call_loop(b, name, axis, op.result.type.rank, x, result, is_spare)

    if kind != "rfft":
        return call(kind)
    is_even = ops.apply(b, "equal", ops.apply(b, "bitwise_and", n, 1), 0)
    return ops.either(b, is_even, lambda: call("rfft_n_even"), lambda: call("rfft_n_odd"))


def _call_loop(
    b: Builder, name: str, axis: int, rank: int, x: Atom, result: Type, is_spare: bool
) -> Atom:
    """The lines are in slabs, in each of which they are evenly spaced. A trip has some of one's."""

    def term(*lengths: Size) -> ops.Term:
        return ops.Term(b, ops.times(b, *lengths))

    dtype, shapes = result.dtype, (x.type.shape, result.shape)
    before, after = result.shape[:axis], result.shape[axis + 1 : rank]
    slabs, lines = (term(*before), term(*after)) if after else (term(), term(*before))
    lengths = [shape[axis] for shape in shapes]
    most = (slabs * lines).floor_divide(_FEWEST_TRIPS).minimum(_LINES)
    most = most.maximum(term(Size(_TRIP_ELEMENTS)).floor_divide(term(lengths[1]).maximum(1)))
    most = (most + _FEWEST_LINES - 1).maximum(_FEWEST_LINES) & -_FEWEST_LINES
    each = (lines + most - 1).floor_divide(most)
    trips = as_size((slabs * each).atom)
    trip = ops.Term(b, ops.iota(b, trips))
    slab = trip.floor_divide(each.maximum(1))
    first = (trip - slab * each) * most
    # In floats: from one line to the next, and from one element to the next.
    gaps = [term(*shape[rank if after else axis :]) for shape in shapes]
    steps = [term(*shape[axis + 1 :]) for shape in shapes]
    source, target = (
        (slab * term(*shape[axis:]) + first * gap).atom
        for shape, gap in zip(shapes, gaps, strict=True)
    )
    if is_spare and name in ("fft", "ifft"):
        given = found = ops.Pointer(x, source, True)
    else:
        given, found = ops.Pointer(x, source), ops.Pointer(ops.empty(b, result), target, True)
    strides = [(stride * dtype.itemsize).atom for stride in (*gaps, *steps)]
    arguments = [
        [given, [constant(1, dtype)], found],
        [(lines - first).minimum(most).atom, *lengths],
        [strides[0], ZERO, *strides[1:]],
    ]
    codes = [dtype.char.upper() if len(shape) > rank else dtype.char for shape in shapes]
    symbol = f"{name}.{codes[0]}{dtype.char}.{codes[1]}"
    return ops.call_foreign(b, (FOURIER_LOOPS, symbol), arguments, trips)[0]


def _prepare(axis: int, kind: str, x: Any, length: Any, out: Any) -> Callable[[], Any]:
    def as_complex(pairs: np.ndarray) -> np.ndarray:
        return pairs.view(np.result_type(pairs, 1j))[..., 0]

    x = x if kind == "rfft" else as_complex(x)
    out = out if kind == "irfft" else as_complex(out)
    is_forward, n = kind[0] != "i", int(length) if kind == "irfft" else None
    # Private, but it keeps its plans and has no wrapper: short transforms are 5x faster.
    home = "_duccfft.pyduccfft" if is_released("scipy", "1.18.0") else "_pocketfft.pypocketfft"
    try:
        fft = import_module(f"scipy.fft.{home}")
    except ImportError:
        return partial(getattr(np.fft, kind), x, n, axis, None if is_forward else "forward", out)
    if kind == "irfft":
        return partial(fft.c2r, x, (axis,), n, False, 0, out, 1)
    return partial(fft.r2c if kind == "rfft" else fft.c2c, x, (axis,), is_forward, 0, out, 1)
