"""Chooses the axis along which a nest runs in vectors."""

from __future__ import annotations

import math
from collections.abc import Callable

from ....ir import estimate
from ....ops.scalars.table import CALL
from ...loop_ir.expressions import Expr, computed, cost, library_calls, static_step, walk
from ...loop_ir.statements import Axis, Nest
from ...loop_ir.target import Target

# An axis no longer than this is unrolled.
TINY = 4
# A load that is repeated this often is worth copying into a better layout first.
PACKING_REPEATS = 8
_MOST_LANES = 16
# A guess, for a length that is no size.
_UNKNOWN_EXTENT = 200.0
# Cycles for an element that is loaded apart from its neighbours, and to add up a vector's lanes.
_GATHER, _ACROSS = 0.8, 3
# And those of a loop's own counting.
_TRIP = 0.4

# How often the loops around a nest read each element of a load's array, if they do not change it.
Reuse = Callable[[Expr], float]


def extent_of(axis: Axis) -> float:
    """An estimate."""
    return estimate([axis.extent.size]) if axis.extent.size else _UNKNOWN_EXTENT


def volume(axes: list[Axis]) -> float:
    return math.prod(map(extent_of, axes))


def is_tiny(axis: Axis) -> bool:
    return axis.extent.static is not None and axis.extent.static <= TINY


def full_width(nest: Nest, target: Target) -> int:
    """Lanes of the widest value that the nest computes."""
    found = list(computed(nest.expressions))
    if any(x.op == "special" for x in found):  # each call of a ufunc's loop costs 20 ns
        return _MOST_LANES
    varying = {axis.var for axis in nest.axes}
    widest = max((x.dtype.itemsize for x in found if x.variables & varying), default=8)
    return min(target.vector_bytes // widest, _MOST_LANES)


def _repeats(load: Expr, nest: Nest) -> float:
    return volume([a for a in nest.axes if a.var not in load.variables and not is_tiny(a)])


def can_pack_alone(load: Expr, nest: Nest) -> bool:
    """Whether to copy just what this nest reads. Under a patch, some of that is out of range."""
    is_repeated = _repeats(load, nest) >= PACKING_REPEATS
    return is_repeated and not any(x.op == "patch" for x in walk(nest.expressions))


def _packing_repeats(load: Expr, nest: Nest, reuse: Reuse | None) -> float:
    """How often each element of a copy would be read, if that pays for one."""
    written = {output.target.storage for output in nest.outputs if output.target.op == "load"}
    if reuse is None or load.storage in written:
        return 0
    repeats = max(reuse(load), _repeats(load, nest) * can_pack_alone(load, nest))
    return repeats if repeats >= PACKING_REPEATS else 0


def vector_axis(nest: Nest, target: Target, reuse: Reuse | None = None) -> Axis | None:
    """The one with the fewest estimated cycles for each point, if that beats scalar code."""
    width, reduced = full_width(nest, target), nest.reduced
    found = list(computed(nest.expressions))
    accesses = [expr for expr in found if expr.op == "load"]
    calls = CALL * len(library_calls(found))
    work = cost(nest.expressions) - calls

    def cycles(axis: Axis) -> float:
        extent = max(extent_of(axis), 1)
        lanes = min(width, 2 ** (int(extent).bit_length() - 1))
        whole, rest = divmod(extent, lanes)
        # A tail is scalar, or a vector for each power of two if its length is known.
        total = work * (whole + (int(rest).bit_count() if axis.extent.static else rest)) / extent
        for load in accesses:
            if static_step(load, axis.var) not in (0, 1, -1):
                repeats = _packing_repeats(load, nest, reuse)
                total += _GATHER / max(repeats, 16) if repeats else _GATHER
        if axis in reduced:
            total += _ACROSS / volume([a for a in reduced if extent_of(a)])
        return total

    candidates = [axis for axis in reversed(nest.axes[nest.sequential :]) if extent_of(axis) >= 2]
    best = min(candidates, key=cycles, default=None)
    return best if best and cycles(best) < work + _TRIP and not (calls > 4 * work) else None


def packable_loads(nest: Nest, target: Target, reuse: Reuse) -> list[tuple[Expr, Axis]]:
    """The loads to copy before the nest runs, each with the axis to put last."""
    axis = None if nest.sequential else vector_axis(nest, target, reuse)
    if axis is None:
        return []
    values = computed(output.value for output in nest.outputs)
    strided = [x for x in values if x.op == "load" and static_step(x, axis.var) not in (0, 1, -1)]
    return [(load, axis) for load in strided if _packing_repeats(load, nest, reuse)]
