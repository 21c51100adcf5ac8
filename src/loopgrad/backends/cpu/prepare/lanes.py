"""Chooses how each `map` runs: pushed inward whole, in groups on SIMD lanes, or lane by lane.

An outermost map that is left runs on threads. Those inside it become loops.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from .... import ops, passes
from ....ir import Atom, Block, Builder, Op, Size, Type, as_size, estimate, made_by
from ....transforms.autodiff.recording import TAPE
from ....transforms.batching import inward
from ....transforms.batching.divergence import Divergence
from ...loop_ir.target import Target
from ..analysis.products import summed_shape

# Lanes go on SIMD lanes if none of the arrays that they compute has more elements than this.
_TINY_LANE = 16
# Or up to this, if their axes are too short for vectors of their own and they pass over them often.
_SMALL_LANE, _SHORT_AXIS, _PASSES = 320, 24, 4
# A guess, for a loop that is not counted.
_TYPICAL_TRIPS = 4
# Shared matrices smaller than this stay in a core's own cache. Larger ones go to BLAS.
_CACHE_BYTES = 2**19
# A loop's trips wait for each other, so a group has two vectors if that leaves this many groups.
_ENOUGH_GROUPS = 8


def arrange_lanes(block: Block, target: Target) -> Block:
    def grouped(block: Block) -> Block:
        return passes.rebuild(block, lambda b: _Grouper(b, target.vector_bytes // 8))

    def threaded(block: Block) -> Block:
        return passes.rebuild(block, _Threader)

    if not passes.has_calls(block):
        return block
    return passes.simplify(passes.run(block, grouped, threaded))


class _Grouper(passes.Copier):
    def __init__(self, b: Builder, width: int) -> None:
        super().__init__(b)
        self.width = width

    def call(self, op: Op) -> None:
        divergence = inward.without_inner_maps(op)
        most = as_size(op.operands[0]).high
        if divergence and (matrices := inward.shared_matrices(divergence)):
            # Two vectors of lanes are the width of a product's register tile.
            width = 16 * self.width // matrices[0].type.dtype.itemsize
            if _stay_in_cache(matrices) and most >= 2 * width:
                self._in_groups(op, divergence, Size(width))
            else:
                inward.push_whole(self, op, divergence)
        elif divergence and _suits_simd(divergence) and most >= self.width:
            waits = any(x.primitive is ops.LOOP for x in divergence.body.ops)
            vectors = 2 if waits and most >= 2 * self.width * _ENOUGH_GROUPS else 1
            self._in_groups(op, divergence, Size(vectors * self.width))
        else:
            super().call(op)

    def _in_groups(self, op: Op, divergence: Divergence, width: Size) -> None:
        """The last group is filled up with the last lane."""
        b, count = self.b, as_size(self.atom(op.operands[0]))
        groups = ops.size(b, "floor_divide", count + width - 1, width)
        group = ops.counter(groups, "group")
        with b.inside() as scope:
            lanes = ops.apply(b, "add", ops.iota(b, width), group.size * width.offset)
            lanes = ops.apply(b, "minimum", lanes, count - 1)
            results = inward.push_inward(self, divergence, lanes, False)
            rows = [inward.lanes_first(b, x) for x in results]
        stacks = ops.map_lanes(b, groups, scope.finish(rows, [group]))
        for result, stack in zip(op.results, stacks, strict=True):
            padded = ops.reshape(b, stack, (groups * width.offset, *stack.type.shape[2:]))
            self.copies[result] = ops.read(b, padded, ops.whole(self.shape(result)))


def _stay_in_cache(matrices: list[Atom]) -> bool:
    """Then each thread can go through them for its own lanes, with no wait for the others."""
    sizes = [x.type.count * x.type.dtype.itemsize for x in matrices if x.type.count is not None]
    return len(sizes) == len(matrices) and sum(sizes) < _CACHE_BYTES


def _suits_simd(divergence: Divergence) -> bool:
    arrays = _own_arrays(divergence)
    if all(x.count is not None and x.count <= _TINY_LANE for x in arrays):
        return True
    longest = [[length.high for length in x.shape] for x in arrays]
    most = max(map(math.prod, longest))
    if most > _SMALL_LANE or any(length > _SHORT_AXIS for x in longest for length in x):
        return False
    # The lanes are transposed on the way in and out, and their matrix products lose their tiles.
    work = _work(divergence.body, _elements)
    if work < _PASSES * most or work < 2 * _work(divergence.body, _product_terms):
        return False
    # Where lanes part ways, whole arrays are merged, however little of them changes.
    return all(
        estimate(result.type.shape) <= _TINY_LANE + sum(_work(x, _elements) for x in op.regions)
        for op in filter(divergence.diverges, divergence.body.walk())
        for result in op.results
        if not _is_tape(result)
    )


def _own_arrays(divergence: Divergence) -> list[Type]:
    """What each lane computes. What it only reads from is a view of the map's input."""
    values: list[Atom] = list(divergence.body.results)
    for op in divergence.body.walk():
        values += op.results if op.primitive is not ops.READ else ()
        values += op.operands if op.primitive in (ops.REDUCE, ops.DOT) else ()
    return [x.type for x in values if divergence.varies(x) and not _is_tape(x)]


def _is_tape(x: Atom) -> bool:
    """One that a loop appends to. Only its end is ever touched."""
    op = made_by(x, ops.APPEND)
    return x.type.count is None and (op.param if op else getattr(x, "name", "")) == TAPE


def _work(block: Block, measure: Callable[[Op], float]) -> float:
    """About the measure's total over the operations that one run of the block does."""
    total = 0.0
    for op in block.ops:
        inside = sum(_work(region, measure) for region in op.regions)
        if op.primitive is ops.LOOP:
            inside *= estimate([as_size(op.operands[0])]) if ops.is_counted(op) else _TYPICAL_TRIPS
        total += inside if op.regions else measure(op)
    return total


def _elements(op: Op) -> float:
    if op.primitive in ops.VIEWS or not op.results:
        return 0.0
    if op.primitive in (ops.REDUCE, ops.DOT):
        return estimate((*op.result.type.shape, *summed_shape(op)))
    is_update = op.primitive in (ops.SET, ops.INCREASE, ops.APPEND)
    return estimate((op.operands[1] if is_update else op.result).type.shape)


def _product_terms(op: Op) -> float:
    return _elements(op) if op.primitive is ops.DOT and op.result.type.rank > 1 else 0.0


class _Threader(passes.MapExpander):
    def call(self, op: Op) -> None:
        # Lanes append to ragged results in turn. So too they call Python, or share a generator.
        if op.param or not ops.may_share_trips(op.regions[0]):
            super().call(op)
        else:
            passes.Copier.call(passes.MapExpander(self.b, self.copies), op)
