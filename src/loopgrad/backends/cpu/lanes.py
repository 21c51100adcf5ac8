"""Chooses how each `map` runs: pushed inward whole, in groups on SIMD lanes, or lane by lane.

An outermost map that is left runs on threads. Those inside it become loops.
"""

from __future__ import annotations

from ... import ops, passes
from ...ir import Atom, Block, Builder, Op, Size, as_size
from ...transforms import batching
from ...transforms.divergence import Divergence
from .target import Target

# Lanes go on SIMD lanes if none of the arrays that they compute has more elements than this.
_SMALL_LANE = 16
_CACHE_BYTES = 2**19


def arrange_lanes(block: Block, target: Target) -> Block:
    def grouped(block: Block) -> Block:
        return passes.rebuild(block, lambda b: _Grouper(b, target.vector_bytes // 8))

    def threaded(block: Block) -> Block:
        return passes.rebuild(block, _Threader)

    return (
        passes.simplify(passes.run(block, grouped, threaded)) if passes.has_calls(block) else block
    )


class _Grouper(passes.Copier):
    def __init__(self, b: Builder, width: int) -> None:
        super().__init__(b)
        self.width = width

    def call(self, op: Op) -> None:
        divergence = batching.without_inner_maps(op)
        most = as_size(op.operands[0]).high
        if divergence and (matrices := batching.shared_matrices(divergence)):
            # Two vectors of lanes are the width of a product's register tile.
            width = 16 * self.width // matrices[0].type.dtype.itemsize
            if _stay_in_cache(matrices) and most >= 2 * width:
                self._in_groups(op, divergence, Size(width))
            else:
                batching.push_whole(self, op, divergence)
        elif divergence and _is_small(divergence) and most >= self.width:
            self._in_groups(op, divergence, Size(self.width))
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
            rows = [
                batching.lanes_first(b, x)
                for x in batching.push_inward(self, divergence, lanes, False)
            ]
        for result, stack in zip(
            op.results, ops.map_lanes(b, groups, scope.finish(rows, [group])), strict=True
        ):
            padded = ops.reshape(b, stack, (groups * width.offset, *stack.type.shape[2:]))
            self.copies[result] = ops.read(b, padded, ops.whole(self.shape(result)))


def _stay_in_cache(matrices: list[Atom]) -> bool:
    """Then each thread can go through them for its own lanes, with no wait for the others."""
    counts = [(x.type.count, x.type.dtype.itemsize) for x in matrices]
    return (
        sum(_CACHE_BYTES if count is None else count * size for count, size in counts)
        < _CACHE_BYTES
    )


def _is_small(divergence: Divergence) -> bool:
    """What is only read from need not be: it is a view of the map's input."""
    computed = (op for op in divergence.body.walk() if op.primitive is not ops.READ)
    values = [*(var for op in computed for var in op.results), *divergence.body.results]
    values += (
        x
        for op in divergence.body.walk()
        if op.primitive in (ops.REDUCE, ops.DOT)
        for x in op.operands
    )
    counts = (x.type.count for x in values if divergence.varies(x))
    return all(count is not None and count <= _SMALL_LANE for count in counts)


class _Threader(passes.MapExpander):
    def call(self, op: Op) -> None:
        # Lanes append to ragged results in turn, and call Python in turn.
        if op.param or ops.calls_host(op.regions[0]):
            super().call(op)
        else:
            passes.Copier.call(passes.MapExpander(self.b, self.copies), op)
