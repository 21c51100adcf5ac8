"""Turns a recurrence along an array's last axis into a map over its first.

Each trip of such a loop touches one element in every row, and so a page of memory for each. Where
the rows never meet, running them one after another reads memory in order, and on threads.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from .... import ops, passes
from ....ir import Atom, Block, Builder, Op, Size, Var, as_size, estimate, variables

# Fewer rows than this stay in the cache and in the TLB from one trip to the next.
_MANY_ROWS = 256

_INDEXING = (ops.READ, ops.SET, ops.INCREASE)
_Axis = tuple[Atom, int]
# Tied to an axis along which elements meet, or are picked out.
_MIXED: _Axis = (Size(0), -1)


def interchange(block: Block) -> Block:
    loops = (op for op in block.walk() if op.primitive is ops.LOOP)
    if not any(map(_row_axes, loops)):
        return block
    return passes.simplify(passes.rebuild(block, _Interchanger))


def _ties(op: Op) -> Iterator[tuple[_Axis, _Axis]]:
    """Pairs of axes whose elements correspond one to one."""
    tied: list[tuple[_Axis, _Axis]] = []
    if isinstance(op.primitive, ops.Elementwise):
        tied = [((x, axis), (op.result, axis)) for x in op.operands for axis in range(x.type.rank)]
    elif op.primitive is ops.BROADCAST:
        tied = [((op.operands[0], axis), (op.result, to)) for axis, to in enumerate(op.param)]
    elif op.primitive is ops.REDUCE:
        kept = [axis for axis in range(op.operands[0].type.rank) if axis not in op.param[1]]
        tied = [((op.operands[0], axis), (op.result, to)) for to, axis in enumerate(kept)]
    elif op.primitive in _INDEXING and not ops.listed_shape(ops.index_of(op)):
        x, index = op.operands[0], ops.index_of(op)
        part = op.result if op.primitive is ops.READ else op.operands[1]
        spans = [axis for axis, entry in enumerate(index) if isinstance(entry, ops.Span)]
        whole = ops.whole(x.type.shape)
        tied = [((x, a), (part, to)) for to, a in enumerate(spans) if index[a] == whole[a]]
        if op.primitive is not ops.READ:
            tied += [((x, axis), (op.result, axis)) for (_, axis), _ in tied]
    yield from tied
    free = {axis for pair in tied for axis in pair}
    arrays = [*op.uses, *(() if op.primitive is ops.BROADCAST else op.results)]
    every = ((x, axis) for x in arrays for axis in range(x.type.rank))
    yield from ((axis, _MIXED) for axis in every if axis not in free)


def _row_axes(loop: Op) -> dict[Atom, int] | None:
    """The axis of the rows in each array that has one, if the loop should go inside them."""
    (body,), carried = loop.regions, ops.carries(loop)
    strided = [op.operands[0] for op in body.ops if _walks_last_axis(op, body.params[0])]
    is_straight = not any(op.regions or isinstance(op.primitive, ops.Host) for op in body.ops)
    if not (strided and is_straight and ops.is_counted(loop)):
        return None
    ties = [pair for op in body.ops for pair in _ties(op)]
    for carry in carried:
        ties += [((carry.param, axis), (x, axis)) for x in carry for axis in range(x.type.rank)]
    edges = defaultdict(list)
    for first, second in ties:
        edges[first].append(second)
        edges[second].append(first)
    rows = passes.reachable([(strided[0], 0)], edges)
    axes = dict(rows)
    arrays = [carry for carry in carried if carry.param.type.shape]
    is_separable = _MIXED not in rows and len(axes) == len(rows)
    is_fixed = all(c.param in axes and c.param.type == c.initial.type for c in arrays)
    return axes if is_separable and is_fixed and strided[0].type.shape[0].low > 1 else None


def _walks_last_axis(op: Op, counter: Var) -> bool:
    if op.primitive not in _INDEXING:
        return False
    index = ops.index_of(op)
    is_stepped = isinstance(index[-1], Size) and counter in variables(index[-1])
    return is_stepped and estimate(ops.selected_shape(index)) >= _MANY_ROWS


def _without(items: tuple, axis: int | None) -> tuple:
    return items if axis is None else items[:axis] + items[axis + 1 :]


class _Interchanger(passes.Copier):
    def loop(self, op: Op) -> None:
        axes = _row_axes(op)
        if axes is None:
            super().loop(op)
            return
        b, (x, axis) = self.b, next(iter(axes.items()))
        count = self.shape(x)[axis]
        lane, inner = ops.counter(count, "row"), _OneRow(b, dict(self.copies), axes)
        with b.inside() as scope:
            for var in (var for var in op.uses if var in axes):
                index = list(ops.whole(self.shape(var)))
                index[axes[var]] = lane.size
                inner.copies[var] = ops.read(b, self.atom(var), tuple(index))
            limit, go, *initial = inner.atoms(op.operands)
            counter, params = ops.counter(as_size(limit)), [Var(x.type) for x in initial]
            with b.inside() as trip:
                results = inner.inline(op.regions[0], [counter.atom, *(p.atom for p in params)])
            body = trip.finish(results, (counter, *params))
            finals = ops.loop(b, as_size(limit), go, initial, body)
        stacks = ops.map_lanes(b, count, scope.finish(finals, [lane]))
        for result, stack in zip(op.results, stacks, strict=True):
            if result in axes:
                order = list(range(1, stack.type.rank))
                order.insert(axes[result], 0)
                self.copies[result] = ops.transpose(b, stack, order)
            else:
                self.copies[result] = ops.read(b, stack, (Size(0),))


class _OneRow(passes.Copier):
    """Copies operations without the axis of the rows."""

    def __init__(self, b: Builder, copies: dict[Var, Atom], axes: dict[Atom, int]) -> None:
        super().__init__(b, copies)
        self.axes = axes

    def op(self, op: Op) -> None:
        has_rows = op.results and op.result in self.axes
        if not has_rows or isinstance(op.primitive, ops.Elementwise):
            super().op(op)
            return
        b, source, row = self.b, op.operands[0], self.axes[op.result]
        x, own = self.atom(source), self.axes.get(source)
        if op.primitive is ops.BROADCAST:
            placed = [axis - (axis > row) for axis in _without(op.param, own)]
            result = ops.broadcast(b, x, _without(self.shape(op.result), row), placed)
        elif op.primitive is ops.REDUCE:
            summed = [axis - (axis > self.axes[source]) for axis in op.param[1]]
            result = ops.reduce(b, op.param[0], x, summed)
        else:
            index = _without(ops.map_index(ops.index_of(op), self.atom), own)
            if isinstance(op.primitive, ops.Update):
                result = ops.update(b, x, index, self.atom(op.operands[1]), op.primitive)
            else:
                result = ops.read(b, x, index)
        self.copies[op.result] = result
