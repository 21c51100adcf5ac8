"""Joins updates of one array over boxes that nearly coincide, into one pass over memory.

They come from `y[1:] -= x[:-1]; y[:-1] -= x[1:]`, and from the gradient of any stencil. They become
one loop over what they have in common, and a scalar loop over the rest.
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from ....ir import INT, TRUE, Size, Type, Var, never_negative
from ...loop_ir.expressions import Expr, cost, leaf, loads, rewrite
from ...loop_ir.statements import Assign, Axis, For, If, Nest, Output, Statement
from ..analysis.stencils import is_worth_joining

# The border is scalar code with a test for each box, so it must be thin.
_WIDEST_BORDER = 8
# Past this, in the scalar table's costs, arithmetic and not memory sets the pace.
_MOST_COST = 80


class _Box(NamedTuple):
    """A nest that updates each element of a box from itself and from other arrays."""

    nest: Nest
    starts: list[int]
    stops: list[Size]


def _box_of(statement: Statement) -> _Box | None:
    if not isinstance(statement, Nest) or statement.sequential or len(statement.outputs) > 1:
        return None
    (output,), axes = statement.outputs, statement.axes
    target, starts, stops = output.target, [], []
    if output.combine or target.op != "load" or len(target.args) != len(axes) or not axes:
        return None
    for index, axis in zip(target.args, axes, strict=True):
        start = (index.size - axis.var.size).constant if index.size else None
        if start is None or axis.extent.size is None:
            return None
        starts.append(start)
        stops.append(axis.extent.size + start)
    is_pointwise = all(x is target for x in loads(output.value) if x.storage is target.storage)
    return _Box(statement, starts, stops) if is_pointwise else None


def _borders(boxes: list[_Box]) -> list[int] | None:
    """Along each axis, how much of the boxes' union is not common to all, if that is constant."""
    found = []
    for axis, stop in enumerate(boxes[0].stops):
        ends = [(box.stops[axis] - stop).constant for box in boxes]
        if any(end is None for end in ends):
            return None
        offsets, starts = [end or 0 for end in ends], [box.starts[axis] for box in boxes]
        found.append(max(offsets) - min(offsets) + max(starts) - min(starts))
    return found


def _fit_together(boxes: list[_Box]) -> bool:
    buffers = {box.nest.outputs[0].target.param for box in boxes}
    borders = _borders(boxes) if len(buffers) == 1 else None
    return (
        borders is not None
        and max(borders) <= _WIDEST_BORDER
        and is_worth_joining(tuple(boxes[0].stops), borders)
        and sum(cost(box.nest.expressions) for box in boxes) <= _MOST_COST
    )


def join_shifted(body: list[Statement]) -> list[Statement]:
    runs: list[list[_Box] | Statement] = []
    for statement in body:
        box, last = _box_of(statement), runs[-1] if runs else None
        if box and isinstance(last, list) and _fit_together([*last, box]):
            last.append(box)
        else:
            runs.append([box] if box else statement)
    return [x for run in runs for x in (_joined(run) if isinstance(run, list) else [run])]


def _joined(boxes: list[_Box]) -> list[Statement]:
    if not any(_borders(boxes) or ()):
        return [box.nest for box in boxes]
    starts = list(zip(*(box.starts for box in boxes), strict=True))
    stops = [sorted(x, key=lambda n: n.offset) for x in zip(*(b.stops for b in boxes), strict=True)]
    common = [(max(x), y[0]) for x, y in zip(starts, stops, strict=True)]
    union = [(min(x), y[-1]) for x, y in zip(starts, stops, strict=True)]

    def at(box: _Box, place: list[Size]) -> Output:
        point = {a.var: x - s for a, x, s in zip(box.nest.axes, place, box.starts, strict=True)}
        return box.nest.substitute(point).outputs[0]

    def then(first: Output, second: Output) -> Output:
        return Output(first.target, rewrite(second.value, {first.target: first.value}.get))

    lengths: list[Statement] = []
    axes = []
    for start, stop in common:
        length = stop - start
        if not never_negative(length):
            var = Var(Type(INT), "length")
            var.low, var.high = 0, max(length.high, 0)
            lengths.append(Assign([(leaf(var.size), leaf(length).maximum(0))]))
            length = var.size
        axes.append(Axis.of(length))
    inside = [axis.var.size + start for axis, (start, _) in zip(axes, common, strict=True)]
    locations = tuple(dict.fromkeys(x for box in boxes for x in box.nest.locations))
    nest = Nest(axes, [reduce(then, (at(box, inside) for box in boxes))], locations=locations)

    counters = [Var(Type(INT), "i") for _ in axes]
    place = [var.size for var in counters]
    updates: list[Statement] = []
    for box in boxes:
        output, spans = at(box, place), list(zip(box.starts, box.stops, strict=True))
        updates.append(If(_is_within(place, spans), [Assign([(output.target, output.value)])]))
    # A row that crosses the common box has a run on each side of it. Any other row is one run.
    side, (low, high), (first, last) = Var(Type(INT), "side"), common[-1], union[-1]
    crosses = _is_within(place[:-1], common[:-1]) & leaf(low).less(leaf(high))
    is_first = leaf(side.size).equal(0)
    begin = is_first.select(leaf(first), crosses.select(leaf(high), leaf(last)))
    run = For(counters[-1], begin, (is_first & crosses).select(leaf(low), leaf(last)), 1, updates)
    border = For(side, leaf(0), leaf(2), 1, [run])
    for var, (first, last) in zip(counters[-2::-1], union[-2::-1], strict=True):
        border = For(var, leaf(first), leaf(last), 1, [border])
    return [border, *lengths, nest]


def _is_within(place: list[Size], spans: list[tuple[int, Size]]) -> Expr:
    tests = (
        leaf(start).less_equal(leaf(x)) & leaf(x).less(leaf(stop))
        for x, (start, stop) in zip(place, spans, strict=True)
    )
    return reduce(Expr.__and__, tests, leaf(TRUE))
