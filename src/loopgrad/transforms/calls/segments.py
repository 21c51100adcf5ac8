"""Cuts code at its calls into a graph of segments, whose variables may be set more than once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ... import ops, passes
from ...ir import BOOL, INT, TRUE, ZERO, Atom, Block, Builder, Op, Type, Var, as_size, variables

Moves = dict[Var, Atom]


@dataclass(eq=False)
class Segment:
    """Operations without a call. Then `selector`, a bool or a position, chooses an edge."""

    ops: list[Op] = field(default_factory=list)
    selector: Atom = TRUE
    edges: list[Edge] = field(default_factory=list)

    def builder(self) -> Builder:
        """One that adds to its operations."""
        b = Builder()
        b.scope.ops = self.ops
        return b

    def jump(self, target: Segment, moves: Moves | None = None) -> None:
        self.edges.append(Edge(target, moves or {}))


@dataclass(eq=False)
class Edge:
    """All of the moves are made at once."""

    target: Segment
    moves: Moves


@dataclass(eq=False)
class Site:
    """A call, between two segments."""

    op: Op
    before: Segment
    after: Segment


@dataclass(eq=False)
class Function:
    body: Block
    entry: Segment
    end: Segment
    sites: list[Site] = field(default_factory=list)


class Graph:
    """Until they are connected, each call is an edge that passes over it."""

    def __init__(self, main: Block, callee: Callable[[Op], Block | None]) -> None:
        """`callee` gives the body that an operation calls, if it is one of the calls to cut at."""
        self._callee = callee
        self.segments: list[Segment] = []
        self.functions: dict[Block, Function] = {}
        self.start = self.new()
        # That of the loop, if it is what tells the calls apart.
        self.counter: Var | None = None
        self.end, self.results = self._cut(main, self.start), main.results
        self._remove_dead_code()
        # Those that stay as they are from start to end are not among these.
        self.variables = {x for s in self.segments for op in s.ops for x in op.results}
        self.variables.update(x for edge in self.edges() for x in edge.moves)
        self.variables.update(x for body in self.functions for x in body.params)
        # Views of arrays that stay as they are. They are made again wherever they are used.
        self.views: set[Var] = set()
        for op in (op for s in self.segments for op in s.ops if op.primitive in _FREE_TO_MAKE):
            arrays = (x for x in op.operands if x.type.shape)
            if op.result.type.shape and all(
                x in self.views or x not in self.variables for x in arrays
            ):
                self.views.add(op.result)

    def new(self) -> Segment:
        self.segments.append(Segment())
        return self.segments[-1]

    def edges(self) -> list[Edge]:
        return [edge for segment in self.segments for edge in segment.edges]

    def _cut(self, block: Block, current: Segment) -> Segment:
        """Returns the segment in which the block ends."""
        for op in block.ops:
            if body := self._callee(op):
                current = self._cut_call(op, body, current)
            elif not (op.regions and any(map(self._callee, op.walk()))):
                current.ops.append(op)
            else:
                assert not ops.is_call(op), "a call is inside a transformation"
                current = (self._cut_branch if op.primitive is ops.IF else self._cut_loop)(
                    op, current
                )
        return current

    def _cut_call(self, op: Op, body: Block, current: Segment) -> Segment:
        if body not in self.functions:
            entry = self.new()
            function = self.functions[body] = Function(body, entry, entry)
            function.end = self._cut(body, entry)
        self.functions[body].sites.append(site := Site(op, current, self.new()))
        return site.after

    def _cut_branch(self, op: Op, current: Segment) -> Segment:
        current.selector, after = op.operands[0], self.new()
        for arm in op.regions:
            current.jump(first := self.new())
            self._cut(arm, first).jump(after, dict(zip(op.results, arm.results, strict=True)))
        return after

    def _cut_loop(self, op: Op, current: Segment) -> Segment:
        (body,), (limit, go, *initial) = op.regions, op.operands
        counter, *carried = body.params
        head, first, after = self.new(), self.new(), self.new()
        b, trip, going = head.builder(), Var(Type(INT)), Var(Type(BOOL))
        test = ops.Term(b, TRUE if ops.is_counted(op) else going)
        if limit != ops.UNBOUNDED:
            test &= ops.Term(b, trip.size).less(as_size(limit))
        head.selector, own = test.atom, (trip, going, *carried)
        current.jump(head, dict(zip(own, (ZERO, go, *initial), strict=True)))
        head.jump(first, {counter: trip.size})
        head.jump(after, dict(zip(op.results, (x.atom for x in (trip, *carried)), strict=True)))
        following = (counter.size + 1, *body.results)
        self._cut(body, first).jump(head, dict(zip(own, following, strict=True)))
        return after

    def _remove_dead_code(self) -> None:
        """Else an array that nothing reads might be copied at each call."""
        everything = [
            op for s in self.segments for op in s.ops if op.primitive is not ops.KEEP_ALIVE
        ]
        ends = (*self.results, *(segment.selector for segment in self.segments))
        roots, needs = passes.dependences(Block((), everything, ends))
        moves = [move for edge in self.edges() for move in edge.moves.items()]
        sites = [(f.body, site) for f in self.functions.values() for site in f.sites]
        for body, site in sites:
            moves += zip(body.params, site.op.operands, strict=True)
            moves += zip(site.op.results, body.results, strict=True)
        for var, value in moves:
            needs[var] += variables(var, value)
        live = self.needed = passes.reachable(roots, needs)
        for segment in self.segments:
            live.update(op for op in segment.ops if op.primitive is ops.KEEP_ALIVE)
            segment.ops = list(passes.prune(Block((), segment.ops, ()), live).ops)
        for edge in self.edges():
            edge.moves = self.moves(edge.moves, edge.moves.values())
        for body, site in sites:
            used = {Var(x.type): x for x in self.moves(body.params, site.op.operands).values()}
            site.before.jump(site.after, used | dict.fromkeys(site.op.results, ZERO))

    def moves(self, targets: Iterable[Var], values: Iterable[Atom]) -> Moves:
        """Of those that are needed."""
        return {x: y for x, y in zip(targets, values, strict=True) if x in self.needed}

    def liveness(self) -> dict[Segment, list[Var]]:
        """The variables that each segment starts from, oldest first."""
        made = {s: {x for op in s.ops for x in op.results} for s in self.segments}
        live = {segment: self._used_by(segment) - made[segment] for segment in self.segments}
        while True:
            count = sum(map(len, live.values()))
            for segment in reversed(self.segments):
                for edge in segment.edges:
                    live[segment] |= live[edge.target] - edge.moves.keys() - made[segment]
            if count == sum(map(len, live.values())):
                return {s: sorted(own, key=lambda x: x.serial) for s, own in live.items()}

    def _used_by(self, segment: Segment) -> set[Var]:
        atoms = [segment.selector, *(x for edge in segment.edges for x in edge.moves.values())]
        atoms += self.results if segment is self.end else ()
        for function in self.functions.values():
            if segment is function.end and not segment.edges:
                for site in function.sites:
                    atoms += self.moves(site.op.results, function.body.results).values()
        used = variables(*atoms)
        used += (x for op in segment.ops if op.primitive is not ops.KEEP_ALIVE for x in op.uses)
        for var in used:
            used += var.op.uses if var.op and var in self.views else ()
        return self.variables.intersection(used) - self.views


_FREE_TO_MAKE = (*ops.VIEWS, ops.IOTA, ops.EMPTY)
