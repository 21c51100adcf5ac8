"""Whether a group gains by running on blocks of rows, and how many rows a block should have."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from .... import ops
from ....ir import Atom, Op, Shape, Size, Var, as_size, estimate
from ..analysis.fusion import Fusion, is_tiny_reduction
from ..analysis.products import summed_shape
from .rows import Group

# Bytes that no longer go to a farther cache and back, and how many of those pay for one copied.
LEAST_GAIN, _COPIES = 2**18, 2
# A block's arrays should about fit the first cache.
_BLOCK_BYTES = 2**15
# But what is done again for each block must stay below this share of its work.
_REPEATED_SHARE = 0.1
# Costs on the scale of the scalar table: of starting a loop, of a multiply-add in a register tile,
# and of an element that is moved, or is moved through an index array.
_OVERHEAD, _IN_A_TILE, _MOVE, _LISTED = 100, 0.6, 1.0, 6.0
# Fewer rows are not divided. There are so many blocks for threads, if that costs nothing.
_FEWEST_ROWS, _BLOCKS = 4, 8
# A loop that steps along the last axis meets a page for each row. It keeps about so many open,
# unless it has too few to matter.
_OPEN_PAGES, _FEW_PAGES = 8, 256
# The rows of a register tile, or the elements of a few vectors.
_TILE_ROWS, _RUN = 8, 64
# What is read only once must come in runs as long as this, for the processor to fetch ahead.
_LONG_RUN = 1024
_INDEXING = (ops.READ, ops.SET, ops.INCREASE)


def with_runs(code: Sequence[Op], runs: float = 1.0) -> Iterator[tuple[Op, float]]:
    """Each operation that has no region, at any depth, with about how often it runs."""
    for op in code:
        trips = estimate([as_size(op.operands[0])]) if op.primitive is ops.LOOP else 1
        for region in () if ops.is_call(op) else op.regions:
            yield from with_runs(region.ops, runs * trips)
        if not op.regions and op.results:
            yield op, runs


def written(op: Op) -> Atom:
    return op.operands[1] if isinstance(op.primitive, ops.Update) else op.results[0]


def size_of(x: Atom) -> float:
    return estimate(x.type.shape) * x.type.dtype.itemsize


def _is_long(op: Op) -> bool:
    return op.primitive in (ops.REDUCE, ops.DOT) and not is_tiny_reduction(op)


def _is_listed(op: Op) -> bool:
    return op.primitive in _INDEXING and bool(ops.listed_shape(ops.index_of(op)))


def is_stored(op: Op, fusion: Fusion) -> bool:
    is_update = isinstance(op.primitive, ops.Update) and op not in fusion.patches
    return bool(op.regions) or is_update or _is_long(op) or op.results[0] in fusion.stored


def work(op: Op) -> float:
    count = estimate(points(op))
    if op.primitive is ops.DOT:
        return count * _IN_A_TILE
    if isinstance(op.primitive, ops.Elementwise):
        return count * op.primitive.rule.cost
    is_view = op.primitive in (*ops.VIEWS, ops.IOTA, ops.EMPTY)
    return count * (_LISTED if _is_listed(op) else 0 if is_view else _MOVE)


def rows_in_a_block(
    group: Group, exits: Collection[Var], fusion: Fusion, is_nested: bool
) -> int | None:
    """None if the group is better left as it is."""
    count, runs = estimate([group.length]), dict(with_runs(group.members))
    passes = [op for op in runs if is_stored(op, fusion)]
    if count < _FEWEST_ROWS or _gain(group, exits, {op: runs[op] for op in passes}) < LEAST_GAIN:
        return None
    if is_nested and not is_large(passes):
        return None
    pages = _pages(group, runs)
    own = sum(work(op) * n for op, n in runs.items() if op in group.labels)
    again = {op: n for op, n in runs.items() if op not in group.labels and work(op)}
    terms = {op: n for op, n in runs.items() if op in group.labels and op.result in group.partial}
    shapes = [*map(points, again), *(x.type.shape for x in exits if x not in group.axes)]
    if not _grow_no_faster([*shapes, *(op.result.type.shape for op in terms)], group):
        return None
    repeated = sum(work(op) * n for op, n in again.items())
    repeated += sum(_MOVE * estimate(op.result.type.shape) * n for op, n in terms.items())
    repeated += sum(_OVERHEAD * runs[op] for op in passes) * (not pages)
    repeated += sum(_MOVE * estimate(x.type.shape) for x in exits if x not in group.axes)
    least, arrays = repeated / _REPEATED_SHARE / max(own / count, 1), []
    for op in (op for op in passes if op in group.labels):
        is_update = isinstance(op.primitive, ops.Update)
        axis = group.operand_axis(op, 1) if is_update else group.axes.get(op.result)
        arrays.append((written(op), axis))
        for position, x in enumerate(op.operands if _is_long(op) else ()):
            axis = group.operand_axis(op, position)
            arrays += [(x, axis)] if _is_in_memory(x, group, fusion) else []
            if axis is None and x.type.rank > 1:
                least = max(
                    least, _TILE_ROWS * count * estimate(x.type.shape) / estimate(points(op))
                )
    if pages:
        return math.ceil(max(_OPEN_PAGES * count // pages, least, 1))
    sizes = [size_of(x) / count for x, axis in arrays if axis is not None]
    run = _RUN if any(op.regions for op in group.members) else _LONG_RUN
    least = max(least, run * any(axis == x.type.rank - 1 > 0 for x, axis in arrays))
    most = _BLOCK_BYTES / max(min(sum(sizes), 3 * max(sizes, default=0)), 1)
    if group.length.terms:
        return 2 ** math.ceil(math.log2(max(least, most, 1)))
    return _evenly(group.length.offset, max(least, min(most, count / _BLOCKS), 1))


def is_large(passes: Iterable[Op]) -> bool:
    """Whether one block is worth dividing again, along another axis."""
    return any(size_of(written(op)) >= 4 * _BLOCK_BYTES for op in passes)


def points(op: Op) -> Shape:
    summed = summed_shape(op) if op.primitive in (ops.REDUCE, ops.DOT) else ()
    return (*written(op).type.shape, *summed)


def _grow_no_faster(shapes: Sequence[Shape], group: Group) -> bool:
    """Whether the work for one row has each length in them that is not known."""
    rows = [Counter(points(op)) - Counter([group.length]) for op in group.labels if work(op)]
    unknown = (Counter(n for n in shape if n.terms) for shape in shapes)
    return all(not own or any(own <= row for row in rows) for own in unknown)


def _is_in_memory(x: Atom, group: Group, fusion: Fusion) -> bool:
    """Or else it is computed as it is used, or repeats something smaller."""
    op = x.op if isinstance(x, Var) else None
    if op is None or is_stored(op, fusion):
        return True
    is_view = op.primitive in ops.VIEWS and size_of(op.operands[0]) >= size_of(x)
    return is_view and _is_in_memory(op.operands[0], group, fusion)


def _gain(group: Group, exits: Collection[Var], passes: dict[Op, float]) -> float:
    """The bytes that now stay in the cache, less those of the copies that it takes."""
    gain, read = 0.0, set[Atom]()
    for op, runs in passes.items():
        if op not in group.labels:
            continue
        is_scatter = op.result in group.partial and _is_listed(op)
        is_temporary = op.result in group.axes and op.result not in exits
        gain += size_of(written(op)) * runs * (is_temporary or is_scatter)
        for position, x in enumerate(op.operands if _is_long(op) else ()):
            if group.operand_axis(op, position) is not None and x not in group.axes:
                gain += size_of(x) * (runs - (x not in read))
                read.update([x] if op.result.type.shape else ())  # Totals share a pass anyway.
    carried = [x for op in group.members if op.regions for x in op.operands if x.type.shape]
    copied = [x for x in carried if x not in group.axes]
    copied += (
        x
        for x in exits
        if x in group.axes and not isinstance(x.op and x.op.primitive, ops.Elementwise)
    )
    copied += [x for x in exits if x not in group.axes] * _FEWEST_ROWS
    gain /= 1 if any(op.regions for op in group.members) else 2
    return gain - _COPIES * sum(map(size_of, copied)) * (not _pages(group, passes))


def _pages(group: Group, runs: Collection[Op]) -> float:
    """How many one trip meets, if a loop steps along an array's last axis and they are many."""
    counters = {
        op.regions[0].params[0]
        for x in group.members
        for op in x.walk()
        if op.primitive is ops.LOOP
    }
    found = [0.0]
    for op in runs:
        if op in group.labels and op.primitive in _INDEXING:
            index = ops.index_of(op)
            is_stepped = isinstance(index[-1], Size) and any(
                var in counters for var, _ in index[-1].terms
            )
            if is_stepped and estimate(op.operands[0].type.shape[-1:]) >= _RUN:
                found.append(estimate(ops.selected_shape(index)))
    return max(found) if max(found) >= _FEW_PAGES else 0


def _evenly(count: int, rows: float) -> int | None:
    """About so many rows, so that threads get equal shares, and blocks are alike if they can be."""
    blocks = int(count / rows)
    if blocks < 2:
        return None
    rows = math.ceil(count / (2 ** int(math.log2(blocks)) if blocks < 4 * _BLOCKS else blocks))
    unit = _RUN if rows >= 4 * _RUN else _TILE_ROWS if rows >= 2 * _TILE_ROWS else 1
    if blocks >= 4 * _BLOCKS:
        divisors = (n for n in range(rows, 2 * rows) if count % n == 0 and n % min(unit, 4) == 0)
        rows, unit = (n, 1) if (n := next(divisors, 0)) else (rows, unit)
    return rows if count % rows == 0 else -(-rows // unit) * unit
