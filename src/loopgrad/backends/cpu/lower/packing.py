"""Transposes an array once, before loops that would read it across its grain on every trip."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from ....ir import Block, Type, Var, estimate, static_count
from ...loop_ir.expressions import Buffer, Expr, Kind, Storage, leaf
from ...loop_ir.statements import Axis, If, Nest, Output, Reserve, Statement
from ..analysis.vectorising import PACKING_REPEATS, volume
from .elements import axes_of

# A larger part of an array is not worth the memory of a copy, unless it is one matrix.
_MOST_BYTES = 2**22


@dataclass
class OpenLoop:
    """A loop whose body is being lowered."""

    # The statements before it.
    before: list[Statement]
    trips: float
    body: Block
    # The storages that it does not change, and those that outlast its trips.
    steady: set[Storage]
    lasting: set[Storage]
    # By the first element of what was copied, and the axis that is now last.
    transposed: dict[tuple[Expr, int], Buffer] = field(default_factory=dict)

    @cached_property
    def own(self) -> set[Var]:
        regions = (self.body, *(region for op in self.body.walk() for region in op.regions))
        return {var for region in regions for var in region.defined()}


class _Part(NamedTuple):
    """That of a load's array which some loops read, and leave as it is."""

    loops: Sequence[OpenLoop]
    # How many of the first indices stay the same.
    fixed: int


def _part(load: Expr, nest: Nest, loops: Sequence[OpenLoop]) -> _Part | None:
    storage, shape, found = load.storage, load.param.shape, None
    axes = {axis.var for axis in nest.axes}
    for start in reversed(range(len(loops) if shape == storage.type.shape else 0)):
        if not (storage.kind is Kind.INPUT or storage in loops[start].steady):
            break
        same = (
            x.size and not x.variables & axes and not x.variables & loops[start].own
            for x in load.args
        )
        fixed = len(list(takewhile(bool, same)))
        count = static_count(shape[fixed:])
        if len(shape) - fixed != 2 and not 0 < (count or 0) * load.dtype.itemsize <= _MOST_BYTES:
            break
        found = _Part(loops[start:], fixed) if len(shape) - fixed > 1 else None
    return found


def reuse(load: Expr, nest: Nest, loops: Sequence[OpenLoop]) -> float:
    if not (part := _part(load, nest, loops)):
        return 0
    points = math.prod(loop.trips for loop in part.loops) * volume(nest.axes)
    return points / max(estimate(load.param.shape[part.fixed :]), 1)


def from_transpose(load: Expr, axis: Axis, nest: Nest, loops: Sequence[OpenLoop]) -> Expr | None:
    """The same element of a copy in which it moves along the last axis, if one is worth making."""
    moving = [i for i, x in enumerate(load.args) if axis.var in x.variables]
    index, part = load.args[moving[0]].size if len(moving) == 1 else None, _part(load, nest, loops)
    if not (
        part
        and index
        and abs(index.coefficient(axis.var)) == 1
        and reuse(load, nest, loops) >= PACKING_REPEATS
    ):
        return None
    old, (last,), outermost, prefix = load.param, moving, part.loops[0], load.args[: part.fixed]

    def moved(items: Sequence) -> tuple:
        return (*items[part.fixed : last], *items[last + 1 :], items[last])

    key = old.at((*prefix, *[leaf(0)] * (len(load.args) - part.fixed))), last
    if key not in outermost.transposed:
        type, (axes, position) = Type(load.dtype, moved(old.shape)), axes_of(old.shape)
        new = outermost.transposed[key] = Buffer(Storage(Kind.SLOT, type), type.shape)
        output = Output(new.at(moved(position)), old.at((*prefix, *position[part.fixed :])))
        copy: Statement = Nest(
            list(moved(axes)), [output], 0, False, dict(islice(nest.locations.items(), 1)), True
        )
        for x, length in zip(prefix, old.shape, strict=False):  # Their checks may be in the loop.
            copy = If(leaf(0).less_equal(x) & x.less(leaf(length)), [copy])
        outermost.before += [Reserve(new.storage, list(map(leaf, type.shape)), nest.location), copy]
    for loop in part.loops:
        loop.lasting.add(outermost.transposed[key].storage)
    return outermost.transposed[key].at(moved(load.args))
