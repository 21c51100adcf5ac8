"""Has machine code read the arguments that are not in C order where they lie.

Note [Strided arguments]
The key of such an array has only the signs of its strides. Their sizes, in elements, are *steps*,
which follow its lengths in `Leaves.shapes`. Like lengths, they are constants in the first version
and symbols once they have changed, and 0 and 1 are always constants.

Tracing and derivatives see an ordinary parameter. At the end it goes through `ops.STRIDED`, and is
then passed as it is. The other arrays are copied for each call: those that are written to, and
those that loops would go over again and again across their grain.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from .. import ops, passes
from ..frontend import Traced
from ..ir import (
    Atom,
    Backend,
    Block,
    Builder,
    Op,
    Program,
    Shape,
    Size,
    Var,
    as_size,
    estimate,
    variables,
)
from .compiler import optimised

# Loops may go over an array so many times across its grain before one copy is cheaper.
_MOST_PASSES = 2
# A shorter run of neighbours leaves most of its cache lines unused, unless the next one adjoins it.
_SHORT_RUN = 8


def final_program(traced: Traced, backend: Backend) -> tuple[Program, frozenset[int]]:
    """What the back end compiles, and the leaves that it takes with their own strides."""
    program = optimised(traced.program)
    body, written = program.body, program.writes.values()
    if not (traced.steps and backend.is_native) or ops.named_axes(body):
        return program, frozenset()
    renamed = passes.Copier(Builder())
    renamed.bind(traced.params, (param.atom for param in body.params))
    places = enumerate(zip(body.params, traced.params.values(), strict=True))
    leaves = {x: leaf for i, (x, leaf) in places if leaf in traced.steps and i not in written}
    steps = {x: tuple(as_size(renamed.atom(n)) for n in traced.steps[leaves[x]]) for x in leaves}
    across = _Reading(steps).across(body)
    kept = [x for x in steps if across[x] <= _MOST_PASSES * estimate(x.type.shape)]

    def strided(block: Block) -> Block:
        b = Builder()
        given = [b.emit(ops.STRIDED, (x, *steps[x])) if x in kept else x.atom for x in block.params]
        return b.scope.finish(passes.Copier(b).inline(block, given), block.params)

    body = passes.run(body, strided, passes.remove_dead_code) if kept else body
    return replace(program, body=body), frozenset(leaves[x] for x in kept)


class _View(NamedTuple):
    param: Var
    # Its axes along which the elements are neighbours, or are all one.
    grain: frozenset[int]


class _Reading:
    """Estimates how many elements of each parameter loops read apart from their neighbours."""

    def __init__(self, steps: dict[Var, Shape]) -> None:
        self._views: dict[Atom, _View] = {x: _View(x, _grain(x, steps[x])) for x in steps}
        self._counts: dict[Var, float] = defaultdict(float)

    def across(
        self, block: Block, trips: float = 1, counter: Var | None = None
    ) -> dict[Var, float]:
        for op in block.ops:
            view = self._views.get(op.operands[0]) if op.operands else None
            if view and (grain := _grain_after(op, view.grain)) is not None:
                self._views[op.result] = _View(view.param, grain)
            elif counter:
                for x in filter(self._views.__contains__, op.operands):
                    self._add(x, trips * _apart(op, x, self._views[x].grain, counter))
            for region in op.regions:
                if op.primitive in (ops.LOOP, ops.MAP):
                    count = estimate([as_size(op.operands[0])])
                    self.across(region, trips * count, region.params[0])
                else:
                    self.across(region, trips, counter)
        for x in filter(self._views.__contains__, block.results if counter else ()):
            self._add(x, trips * estimate(x.type.shape))
        return self._counts

    def _add(self, x: Atom, count: float) -> None:
        self._counts[self._views[x].param] += count


def _grain(param: Var, steps: Shape) -> frozenset[int]:
    return frozenset(
        axis
        for axis, (length, step) in enumerate(zip(param.type.shape, steps, strict=True))
        if step == 0 or (step in (1, -1) and (estimate([length]) >= _SHORT_RUN or length in steps))
    )


def _grain_after(op: Op, grain: frozenset[int]) -> frozenset[int] | None:
    """None unless the operation makes a view that needs no copy."""
    if op.primitive is ops.BROADCAST:
        across = {new for old, new in enumerate(op.param) if old not in grain}
        return frozenset(range(op.result.type.rank)) - across
    if op.primitive is ops.RELABEL:
        return grain
    if op.primitive is ops.READ and op.result.type.shape:
        index = ops.index_of(op)
        spans = [axis for axis, entry in enumerate(index) if isinstance(entry, ops.Span)]
        if not ops.listed_shape(index):
            return frozenset(new for new, old in enumerate(spans) if old in grain)
    return None


def _apart(op: Op, x: Atom, grain: frozenset[int], counter: Var) -> float:
    """How many elements of `x` the operation reads across its grain."""
    last = {x.type.rank - 1}
    if op.primitive is ops.READ and x is op.operands[0]:
        index = ops.index_of(op)
        spans = [axis for axis, entry in enumerate(index) if isinstance(entry, ops.Span)]
        moving = (
            i for i, at in enumerate(index) if isinstance(at, Size) and counter in variables(at)
        )
        inner = set(spans[-1:] or moving) or last
        return 0 if inner <= grain else estimate(op.result.type.shape)
    if op.primitive is ops.REDUCE or (op.primitive is ops.DOT and len(op.param.out) < 2):
        is_along = bool(grain)  # Their loops go in any order.
    else:
        is_fused = op.primitive in (ops.DOT, ops.SET, ops.INCREASE, ops.APPEND)
        is_along = last <= grain and (is_fused or isinstance(op.primitive, ops.Elementwise))
    return 0 if is_along else estimate(x.type.shape)
