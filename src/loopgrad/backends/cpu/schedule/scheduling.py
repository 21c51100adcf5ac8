"""Nests to explicit loops of vector statements: order, unrolling, register tiles and tails."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, groupby, islice, product

from .... import ops
from ....ir import INT, Size, Type, Var
from ...loop_ir.expressions import (
    LANE,
    Expr,
    Local,
    accumulate,
    cost,
    leaf,
    loads,
    node,
    static_step,
    substitute,
    walk,
)
from ...loop_ir.statements import Assign, Axis, For, If, Nest, Output, Scheduled, Statement, bodies
from ...loop_ir.target import Target
from ..analysis.vectorising import extent_of, full_width, is_tiny, vector_axis, volume
from . import edges
from .forwarding import forwarded
from .merging import join_axes, join_nests
from .parallel import Parallelism
from .time_tiles import in_time_tiles
from .wavefront import as_wavefront

# Independent sums that it takes to keep the floating-point units busy.
_CHAINS = 4
# What unrolling may grow a loop's body to, in the scalar table's costs.
_BODY_COST = 200
# An axis of no more vectors has no loop, whose counter would keep a small array out of registers.
_SHORT_VECTORS = 4
# An array with many axes of 2, such as a quantum state, would else take seconds to compile.
_MOST_UNROLLED_AXES = 4
# An input that fits the first cache may be read across its grain.
_L1_BYTES = 32 * 1024

Point = dict[Var, Size]
# By width and chain. Along a reduced vector axis, each vector of a tile has a sum of its own.
_Sums = dict[tuple[int, int], Expr]


@dataclass(frozen=True)
class _Tile:
    """The points that one pass through a loop's body covers, each `width` lanes wide."""

    points: Sequence[Point]
    width: int = 1
    active: Expr | None = None
    # The patches that take their usual sides at all of them.
    settled: frozenset[Expr] = frozenset()

    def times(self, other: _Tile) -> _Tile:
        points = [first | second for first in self.points for second in other.points]
        width, active = max(self.width, other.width), self.active or other.active
        return _Tile(points, width, active, self.settled | other.settled)

    def value(self, output: Output, point: Point) -> Expr:
        return substitute(edges.settled(output.value, self.settled), point)

    def assign(self, pairs: Sequence[tuple[Expr, Expr]]) -> Assign:
        return Assign(pairs, self.width, self.active)


Body = Callable[[_Tile], list[Statement]]
_ONCE = _Tile([{}])


def schedule(body: list[Statement], target: Target) -> list[Statement]:
    """The same statements, with each Nest as Scheduled."""
    return _schedule(body, target, Parallelism.for_program(body, target))


def _schedule(body: list[Statement], target: Target, policy: Parallelism | None) -> list[Statement]:
    done: list[Statement] = []
    joined = join_nests(body, is_exchange=True)
    simple = (_simplified(s) if isinstance(s, Nest) else [s] for s in joined)
    for statement in join_nests(list(chain(*simple))):
        if isinstance(statement, Nest):
            statement = Scheduled(statement, _loops_of(statement, target, policy))
        elif (
            policy
            and isinstance(statement, For)
            and (tiled := in_time_tiles(statement, policy.least))
        ):
            done += _schedule(tiled, target, None)
            continue
        else:
            if policy and isinstance(statement, For):
                statement = policy.users_loop(statement) or statement
            for inner in bodies(statement):
                inner[:] = _schedule(inner, target, policy and policy.within(statement))
            if isinstance(statement, For):
                statement = as_wavefront(statement) or statement
        done += forwarded(statement) if isinstance(statement, For) else [statement]
    return done


def _loops_of(nest: Nest, target: Target, policy: Parallelism | None) -> list[Statement]:
    scheduler = _Scheduler(nest, target)
    nanoseconds = policy and policy.nanoseconds(nest)
    if not (policy and nanoseconds):
        return scheduler.run()
    axis = scheduler.outer_reduced_axis()
    if axis and (blocks := policy.in_blocks(nest, axis, nanoseconds)):
        return _schedule(blocks, target, None)
    return [
        policy.tiles(x, nanoseconds) if isinstance(x, For) and x.var in scheduler.shareable else x
        for x in scheduler.run()
    ]


def _simplified(nest: Nest) -> list[Statement]:
    nest = join_axes(nest)
    if not nest.axes:
        return [Assign([(output.target, output.value)]) for output in nest.outputs]
    is_empty = any(axis.extent.static == 0 for axis in nest.kept)
    return [] if is_empty else [nest]


def _stores(outputs: Sequence[Output], tile: _Tile) -> list[Statement]:
    return [
        tile.assign([(substitute(o.target, at), tile.value(o, at)) for at in tile.points])
        for o in outputs
    ]


def _start(output: Output) -> Expr:
    return output.value.like(ops.identity(output.combine, output.value.dtype))


def _total(output: Output, sums: _Sums, width: int) -> Expr:
    """Of this width. Wider sums are reduced across their lanes."""

    def tree(terms: list[Expr]) -> Expr:
        if not (half := len(terms) // 2):
            return terms[0]
        return terms[0].apply(output.combine, tree(terms[:half]), tree(terms[half:]))

    parts = []
    for own in dict.fromkeys(lanes for lanes, _ in sums):
        total = tree([value for (lanes, _), value in sums.items() if lanes == own])
        across = node("across", total.dtype, (total,), (output.combine, own))
        parts.append(across if own > width else total)
    return tree(parts) if parts else _start(output)


class _Scheduler:
    def __init__(self, nest: Nest, target: Target) -> None:
        self.nest, self.target = nest, target
        self.reduced = nest.reduced
        self.vector = vector_axis(nest, target)
        self.width = full_width(nest, target)
        self.loads = loads(*nest.expressions)
        self.margins = edges.margins(nest.expressions)
        self.cost = max(cost(nest.expressions), 1.0)
        # How many points of each axis one pass covers. An axis covered whole has no loop.
        self.factors: dict[Axis, int] = {}
        # The counters of the loops over full tiles whose trips are independent.
        self.shareable: set[Var] = set()
        self.room = 1.0 if nest.is_cold else _BODY_COST / self.cost
        free = [axis for axis in nest.axes[nest.sequential :] if axis is not self.vector]
        for axis in islice(filter(is_tiny, reversed(free)), _MOST_UNROLLED_AXES):
            if (axis.extent.static or 0) <= self.room:
                self._cover(axis, axis.extent.static or 1)
        self.order = [*nest.axes[: nest.sequential], *sorted(free, key=self._stride, reverse=True)]
        self.order += [self.vector] if self.vector else []

    def _cover(self, axis: Axis, factor: int) -> None:
        while factor > max(self.room, 1):
            factor //= 2
        self.factors[axis] = factor
        self.room /= self.factors[axis]

    def _stride(self, axis: Axis) -> float:
        """Larger for an axis that belongs further out."""
        if axis in self.factors:
            return -1.0
        steps = (static_step(load, axis.var) for load in self.loads)
        return sum(1e6 if step is None else abs(step) for step in steps)

    def _is_looped(self, axis: Axis) -> bool:
        is_covered = axis in self.factors and self.factors[axis] == axis.extent.static
        return axis is not self.vector and not is_covered

    def outer_reduced_axis(self) -> Axis | None:
        """The axis of the outermost loop, if that is a reduced one."""
        looped = [axis for axis in self.order if axis is self.vector or self._is_looped(axis)]
        if self.vector and self.vector not in self.reduced:
            is_short = extent_of(self.vector) <= _CHAINS * self.width
            if self._should_stream():
                return looped[0] if looped[0] in self.reduced else None
            looped = looped[:-1] if is_short else looped
        return looped[0] if looped and all(axis in self.reduced for axis in looped) else None

    def run(self) -> list[Statement]:
        if not self.reduced:
            return self._loops(self.order, _ONCE, partial(_stores, self.nest.outputs))
        if self.vector and self.vector not in self.reduced and self._should_stream():
            return self._stream()
        return self._accumulate_in_registers()

    # Loops.

    def _loops(self, axes: Sequence[Axis], tile: _Tile, body: Body) -> list[Statement]:
        if not axes:
            return body(tile)
        axis, rest = axes[0], axes[1:]

        def within(tile: _Tile) -> list[Statement]:
            return self._split(axis, lambda part: self._loops(rest, tile.times(part), body))

        # Rows near an edge get loops of their own.
        fixed = tile.points[0].keys() if axis is self.vector else ()
        rows = {
            x: n
            for x, n in self.margins.items()
            if (own := self._axes_in(x)) and own.issubset(fixed)
        }
        if not rows:
            return within(tile)
        tests = {
            leaf(0).less_equal(substitute(leaf(n), at)): None
            for n in rows.values()
            for at in tile.points
        }
        inner = replace(tile, settled=tile.settled.union(rows))
        return [If(reduce(Expr.__and__, tests), within(inner), within(tile))]

    def _parts_lanes(self, axis: Axis) -> bool:
        """Whether a patch may differ between the lanes of a vector, even inside the edges."""
        roots = [edges.settled(x, self._along(axis)) for x in self.nest.expressions]
        return any(x.op == "patch" and axis.var in x.args[0].variables for x in walk(roots))

    def _along(self, axis: Axis) -> dict[Expr, Size]:
        """The margins that move with this axis alone, by one at a time."""
        return {
            x: n
            for x, n in self.margins.items()
            if self._axes_in(x) == {axis.var} and abs(n.coefficient(axis.var)) == 1
        }

    def _axes_in(self, patch: Expr) -> frozenset[Var]:
        return patch.args[0].variables.intersection(axis.var for axis in self.nest.axes)

    def _split(self, axis: Axis, body: Body) -> list[Statement]:
        """Vectors cover the inside of an axis, and one scalar loop its two edges."""
        if axis is not self.vector or not (own := self._along(axis)):
            return self._tiled(axis, Size(0), axis.extent, body)
        start, length, preamble = edges.inside(axis, own.values())
        turn, place = Var(Type(INT), "turn"), Var(Type(INT), "i").size
        found = leaf(turn.size) + leaf(turn.size).less(leaf(start)).select(leaf(0), length)
        edge = [Assign([(leaf(place), found)]), *body(_Tile([{axis.var: place}]))]
        inside = self._tiled(
            axis, start, length, lambda x: body(replace(x, settled=frozenset(own)))
        )
        return [*preamble, *inside, For(turn, leaf(0), axis.extent - length, 1, edge)]

    def _tiled(self, axis: Axis, first: Size, length: Expr, body: Body) -> list[Statement]:
        """Cover a stretch of an axis with full tiles, and then with smaller ones."""
        width, where = self.width if axis is self.vector else 1, self.nest.location
        count, extent = self.factors.get(axis, 1), length.static

        def tile(start: Size, count: int, width: int, active: Expr | None = None) -> _Tile:
            lane = LANE.size if width > 1 else Size(0)
            points = [{axis.var: first + start + i * width + lane} for i in range(count)]
            return _Tile(points, width, active)

        def loop(start: Expr, count: int, width: int) -> tuple[For, Expr]:
            """Also returns where it leaves off."""
            var, pace = Var(Type(INT), "i"), count * width
            stop = length
            if pace > 1:
                stop = stop & -pace if extent is None else leaf(extent // pace * pace)
            if axis not in self.reduced and start.static == 0 and pace.bit_count() == 1:
                self.shareable.add(var)
            inside = body(tile(var.size, count, width))
            return For(var, start, stop, pace, inside, location=where), stop

        if extent is None:
            stages = dict.fromkeys([(count, width), (1, width), (1, 1)])
            is_masked = width > 1 and self.target.has_masks and not self._parts_lanes(axis)
            is_masked = is_masked and all(static_step(x, axis.var) in (0, 1) for x in self.loads)
            statements: list[Statement] = []
            start = leaf(0)
            for stage in list(stages)[: -1 if is_masked else None]:
                statement, start = loop(start, *stage)
                statements.append(statement)
            if is_masked:
                var = Var(Type(INT), "i")
                tail = body(tile(var.size, 1, width, length - start))
                statements.append(For(var, start, length, width, tail, location=where))
            return statements
        statements, done = [], 0
        is_short = axis is self.vector and extent <= min(self.room, _SHORT_VECTORS) * width
        if extent >= 2 * count * width and not is_short:
            statements.append(loop(leaf(0), count, width)[0])
            done = extent // (count * width) * count * width
        while done < extent:
            if here := min((extent - done) // width, count):
                statements += body(tile(Size(done), here, width))
                done += here * width
            else:
                width //= 2
        return statements

    # Reductions.

    def _should_stream(self) -> bool:
        """Whether sums held in registers would walk through a large input across its grain."""
        assert self.vector
        if not any(map(self._is_looped, self.reduced)):
            return False
        if volume(self.nest.kept) <= _CHAINS * self.width or self._jam_axis():
            return False
        footprints = (
            volume([a for a in self.nest.axes if a.var in x.variables]) * x.dtype.itemsize
            for x in self.loads
            if any(static_step(x, a.var) not in (0, 1, -1) for a in self.reduced)
        )
        return max(footprints, default=0) > _L1_BYTES

    def _stream(self) -> list[Statement]:
        """Go through the input once, a few rows at a time, adding into the result's memory."""
        (output,) = self.nest.outputs
        clearing = replace(self.nest, axes=self.nest.kept)
        clearing.outputs = [Output(output.target, _start(output))]
        cleared = _Scheduler(join_axes(clearing), self.target).run()
        looped = [axis for axis in self.order if axis in self.reduced and self._is_looped(axis)]
        self._cover(looped[-1], _CHAINS)

        def body(tile: _Tile) -> list[Statement]:
            totals: dict[Expr, Expr] = {}
            for point in tile.points:
                target, term = substitute(output.target, point), tile.value(output, point)
                totals[target] = accumulate(output.combine, totals.get(target, target), term)
            return [tile.assign(list(totals.items()))]

        return cleared + self._loops(self.order, _ONCE, body)

    def _jam_axis(self) -> Axis | None:
        """A parallel axis along which the loaded vectors stay the same, as in a product."""
        assert self.vector
        values = loads(*(output.value for output in self.nest.outputs))
        vectors = [load for load in values if self.vector.var in load.variables]
        for axis in reversed(self.order):
            if axis not in self.reduced and self._is_looped(axis) and self.cost <= 4:
                shared = [axis.var not in load.variables for load in vectors]
                if any(shared) if self.vector in self.reduced else all(shared):
                    return axis
        return None

    def _rows_of_tile(self, axis: Axis) -> int:
        """AVX-512 has registers for twice the rows, which halves the loads of vectors.

        Each of those takes two cache lines in a caller's array, which NumPy aligns to 16 bytes.
        """
        is_tall = (axis.extent.static or 0) >= 4 * _CHAINS and self.vector not in self.reduced
        return 2 * _CHAINS if is_tall and self.target.vector_bytes == 64 else _CHAINS

    def _accumulate_in_registers(self) -> list[Statement]:
        outputs = self.nest.outputs
        if self.vector and (self.vector in self.reduced or any(map(self._is_looped, self.reduced))):
            rows = _CHAINS
            if jammed := self._jam_axis():
                rows = self._rows_of_tile(jammed)
                self._cover(jammed, rows)
            chains = sum(bool(o.combine) for o in outputs)
            for axis, factor in self.factors.items():
                chains *= 1 if axis in self.reduced else factor
            wanted = _CHAINS if self.vector in self.reduced else 2 * rows
            if self.cost <= 8:
                most = max(min(wanted // chains, _CHAINS), 1)
                self._cover(self.vector, 2 ** (most.bit_length() - 1))
        parallel = [axis for axis in self.order if axis not in self.reduced]
        return self._loops(parallel, _ONCE, self._reduction)

    def _reduction(self, outer: _Tile) -> list[Statement]:
        """The loops over the reduced axes, for one tile of the result."""
        # By output and outer point.
        sums: dict[tuple[Output, int], _Sums] = defaultdict(dict)
        chains = self.factors.get(self.vector, 1) if self.vector in self.reduced else 1

        def body(inner: _Tile) -> list[Statement]:
            tile, statements = outer.times(inner), []
            for is_reduction, group in groupby(self.nest.outputs, lambda o: bool(o.combine)):
                if not is_reduction:
                    statements += _stores(list(group), tile)
                    continue
                totals: dict[Expr, Expr] = {}
                for output, (number, point) in product(group, enumerate(outer.points)):
                    own = sums[output, number]
                    for turn, rest in enumerate(inner.points):
                        key = (tile.width, turn % chains)
                        total = own.setdefault(key, Local(output.value.dtype, tile.width).value)
                        term = tile.value(output, point | rest)
                        if inner.active:
                            term = leaf(LANE.size).less(inner.active).select(term, _start(output))
                        totals[total] = accumulate(output.combine, totals.get(total, total), term)
                statements.append(tile.assign(list(totals.items())))
            return statements

        loops = self._loops([axis for axis in self.order if axis in self.reduced], _ONCE, body)
        starts: list[Statement] = [
            Assign([(total, _start(output))], width)
            for (output, _), own in sums.items()
            for (width, _), total in own.items()
        ]
        finals = [
            (substitute(output.target, point), _total(output, sums[output, number], outer.width))
            for output in self.nest.outputs
            for number, point in enumerate(outer.points)
            if output.combine
        ]
        return [*starts, *loops, outer.assign(finals)]
