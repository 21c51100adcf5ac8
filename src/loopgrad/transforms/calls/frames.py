"""Connects calls to their functions, and keeps what each caller needs afterwards."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ops, passes
from ...ir import INT, ZERO, Atom, Block, Builder, Size, Type, Var
from .registers import Registers, families, versions
from .segments import Function, Graph, Moves, Segment, Site

# A stack starts with room for this many calls.
_FIRST_DEPTH = 16


def connect_shared(graph: Graph) -> None:
    """For functions that make none of the graph's calls. Their callers wait in registers."""
    # An outer array that is updated between calls is handed along, or else it would be copied.
    everything = (op for s in graph.segments for op in s.ops)
    updated = {x for op in everything for _, x in versions(op) if x in op.uses and x.type.shape}
    updated -= {x for body in graph.functions for x in body.free}
    graph.variables |= {x for x in updated if isinstance(x, Var)}
    is_one_line = len(graph.functions) == 1 and all(len(s.edges) < 2 for s in graph.segments)
    functions = list(graph.functions.values())
    for function, held in zip(functions, _held(graph, [x.sites for x in functions]), strict=True):
        number = ops.counter(Size(len(function.sites)), "site")
        function.end.selector, graph.counter = number.size, number if is_one_line else None
        graph.variables |= {number, *held.with_lengths()} - {graph.counter}
        for position, site in enumerate(function.sites):
            b, moves = site.before.builder(), held.storing(site) | {number: Size(position)}
            for register in (x for x in held.lengths if x not in moves):
                moves |= held.clearing(b, register)
            _call(graph, function, site, moves)
            function.end.jump(site.after, held.loading(site) | _results(graph, function, site))


def connect_recursive(graph: Graph, depth: Var) -> list[Var]:
    """For functions of which the graph's start calls one. Returns the variables of the stacks.

    `depth` counts the calls that wait.
    """
    functions = list(graph.functions.values())
    outermost = functions[0].sites[-1]
    inner = {function: [x for x in function.sites if x is not outermost] for function in functions}
    (held,) = _held(graph, [[site for sites in inner.values() for site in sites]])
    # Which of a function's calls waits, if there are several.
    number = [Var(Type(INT), "site")] * any(len(sites) > 1 for sites in inner.values())
    stacks = _Stacks(depth, [*held.with_lengths(), *number])
    for function in functions:
        entry, function.entry = function.entry, graph.new()
        function.entry.jump(entry, stacks.reserving(function.entry.builder()))
        end, leaving, choosing = function.end, graph.new(), graph.new()
        if function is functions[0]:
            _call(graph, function, outermost, stacks.starting(outermost.before.builder()))
            end.selector = ops.apply(end.builder(), "equal", depth.size, 0)
            end.jump(outermost.after, _results(graph, function, outermost))
        if not inner[function]:
            continue
        end.jump(leaving, {depth: depth.size - 1})
        leaving.jump(choosing, stacks.popping(leaving.builder(), number))
        choosing.selector = number[0].size if number else ZERO
        for position, site in enumerate(inner[function]):
            waiting, own = held.storing(site), dict.fromkeys(number, Size(position))
            pushing, popping, resuming = graph.new(), graph.new(), graph.new()
            _call(graph, function, site, waiting | own, pushing)
            pushing.jump(function.entry, stacks.pushing(pushing.builder(), [*waiting, *own]))
            choosing.jump(popping)
            popping.jump(resuming, stacks.popping(popping.builder(), list(waiting)))
            resuming.jump(site.after, held.loading(site) | _results(graph, function, site))
    graph.variables |= {*number, *held.with_lengths()}
    return stacks.variables


def _held(graph: Graph, calls: Sequence[list[Site]]) -> list[Registers[Site]]:
    """For each list of calls, the registers of what is needed after them."""
    live, family = graph.liveness(), families(graph)
    needed = (
        {s: [x for x in live[s.after] if x not in s.op.results] for s in own} for own in calls
    )
    return [Registers(groups, family, graph.variables) for groups in needed]


def _call(
    graph: Graph, function: Function, site: Site, moves: Moves, by_way_of: Segment | None = None
) -> None:
    site.before.edges.clear()
    arguments = graph.moves(function.body.params, site.op.operands)
    site.before.jump(by_way_of or function.entry, arguments | moves)


def _results(graph: Graph, function: Function, site: Site) -> Moves:
    return graph.moves(site.op.results, function.body.results)


class _Stacks:
    """A vector for each register, which only ever grows: a gradient then never copies one."""

    def __init__(self, depth: Var, registers: Sequence[Var]) -> None:
        self.depth, self.room = depth, ops.length_variable("room")
        # Those whose size is not fixed have a top and a length of their own.
        self.tops = {x: Var(Type(INT), "top") for x in registers if x.type.count is None}
        self.vectors: dict[Var, Var] = {}
        self.lengths = {x: ops.length_variable() for x in self.tops}
        for x in registers:
            length = (
                self.lengths[x].size if x in self.tops else self.room.size * (x.type.count or 0)
            )
            self.vectors[x] = Var(Type(x.type.dtype, (length,)), "stack")
        self.sizes = [depth, self.room, *self.tops.values(), *self.lengths.values()]
        self.variables = [*self.sizes, *self.vectors.values()]

    def starting(self, b: Builder) -> Moves:
        empty = {x: ops.empty(b, Type(x.type.dtype, (ZERO,))) for x in self.vectors.values()}
        return dict.fromkeys(self.sizes, ZERO) | empty

    def reserving(self, b: Builder) -> Moves:
        """Room for one more call, on the stacks of fixed sizes."""
        fixed = {
            vector: x.type.count or 0 for x, vector in self.vectors.items() if x not in self.tops
        }
        is_full = ops.apply(b, "equal", self.depth.size, self.room.size)
        return _grown(b, is_full, self.room, self.room.size + _FIRST_DEPTH, fixed)

    def pushing(self, b: Builder, registers: Sequence[Var]) -> Moves:
        moves: Moves = {self.depth: self.depth.size + 1}
        for x in registers:
            vector, count = self.vectors[x], ops.times(b, *x.type.shape)
            start = self.tops[x].size if x in self.tops else self.depth.size * count.offset
            if x in self.tops:
                end = moves[self.tops[x]] = start + count
                is_full = ops.apply(b, "less", self.lengths[x].size, end)
                moves |= _grown(b, is_full, self.lengths[x], end, {vector: 1})
            part = ops.reshape(b, x, (count,)) if x.type.shape else x.atom
            place = ops.Span(start, count) if x.type.shape else start
            moves[vector] = ops.update(b, moves.get(vector, vector), (place,), part)
        return moves

    def popping(self, b: Builder, registers: Sequence[Var]) -> Moves:
        """An array's lengths come before it."""
        moves: Moves = {}
        for x in registers:
            shape = passes.Copier(b, moves).shape(x)
            count = ops.times(b, *shape)
            start = self.tops[x].size - count if x in self.tops else self.depth.size * count.offset
            moves[x] = ops.read_flat(b, self.vectors[x], start, shape)
            moves |= {self.tops[x]: start} if x in self.tops else {}
        return moves


def _grown(b: Builder, is_full: Atom, room: Var, more: Size, widths: dict[Var, int]) -> Moves:
    with b.inside() as scope:
        spare = (ops.empty(b, Type(x.type.dtype, (more * n,))) for x, n in widths.items())
        longer = [ops.append(b, *pair) for pair in zip(widths, spare, strict=True)]
    slots = ops.like([room, *widths])
    arms = scope.finish((room.size + more, *longer)), Block((), (), (room.size, *widths))
    b.append(ops.IF, (is_full,), slots, None, arms)
    return {var: slot.atom for var, slot in zip((room, *widths), slots, strict=True)}
