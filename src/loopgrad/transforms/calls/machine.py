"""Emits a graph of segments as one loop, each of whose trips runs from one state to the next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from ... import ops, passes
from ...ir import BOOL, INT, TRUE, Atom, Block, Builder, Op, Size, Type, Var, as_size
from .registers import Registers, families
from .segments import Edge, Graph, Moves, Segment

# A segment that leads to no more operations than this is copied to wherever it is jumped to.
_MOST_COPIED = 40


class Machine:
    def __init__(self, b: Builder, graph: Graph, lasting: Sequence[Var], marked: set[Atom]) -> None:
        """The `lasting` variables are always live."""
        self.b, self.graph, self.lasting, self.marked = b, graph, lasting, marked
        self.live, self.states = graph.liveness(), _states(graph)
        groups = {state: self.live[state] for state in self.states}
        self.registers = Registers(groups, families(graph), graph.variables)
        self.state = Var(Type(INT), "state")
        self.carried = [self.state, *lasting, *self.registers.with_lengths()]

    def emit(self) -> list[Atom]:
        """Returns the graph's results."""
        b, (*running, end) = self.b, self.states
        given: Moves = {var: var.atom for var in self.live[self.graph.start]}
        initial = ops.fitted(b, self.carried, self._run(self.graph.start, given, {}))
        fewest, most = (None, None) if self.lasting else self._trips(self.graph.start)
        limit = ops.UNBOUNDED if most is None else Size(most)
        counter, params = self.graph.counter or ops.counter(limit), ops.like(self.carried)
        held = {var: param.atom for var, param in zip(self.carried, params, strict=True)}

        def goes_on(values: Sequence[Atom]) -> Atom:
            return ops.apply(b, "less", values[0], len(running)) if most is None else TRUE

        with b.inside() as scope:
            cases = [partial(self._resume, state, held) for state in running]
            cases += [partial(list, held.values())] * (fewest != most)
            following = ops.fitted(b, params, _switch(b, held[self.state], cases))
            body = scope.finish((goes_on(following), *following), (counter, *params))
        finals = ops.loop(b, limit, goes_on(initial), initial, body)[1:]
        copier = _Resumer(self, self._loaded(end, dict(zip(self.carried, finals, strict=True))))
        return copier.inline(Block((), end.ops, self.graph.results))

    def _trips(self, start: Segment) -> tuple[int, int]:
        """The fewest and the most on any path, where there is no recursion."""
        sites = {s.before: s for f in self.graph.functions.values() for s in f.sites}

        @cache
        def after(segment: Segment) -> tuple[int, int]:
            if segment in sites:
                ways = [(True, sites[segment].after)]
            else:
                ways = [(False, edge.target) for edge in segment.edges]
            counts = [n + own + (x in self.states) for own, x in ways for n in after(x)]
            return min(counts, default=-1), max(counts, default=-1)

        return after(start)

    def _loaded(self, state: Segment, held: Moves) -> Moves:
        copier = _Resumer(self, dict(held))
        return self._moved(copier, Edge(state, self.registers.loading(state)))

    def _resume(self, state: Segment, held: Moves) -> list[Atom]:
        """An idle long array stays where it is: else each trip would clear its gradient."""
        in_use = self.registers.of[state].values()
        idle = [
            x for x in self.registers.lengths if x not in in_use and passes.is_long(x.type.shape)
        ]
        kept = {var: held[var] for var in self.registers.with_lengths(idle)}
        return self._run(state, self._loaded(state, held), kept)

    def _run(self, segment: Segment, copies: Moves, kept: Moves) -> list[Atom]:
        """The carried values at the next state."""
        copier = _Resumer(self, copies)
        copier.inline(Block((), segment.ops, ()))

        def follow(edge: Edge) -> list[Atom]:
            arrive = self._stored if edge.target in self.states else self._run
            return arrive(edge.target, self._moved(copier, edge), kept)

        cases = [partial(follow, edge) for edge in segment.edges]
        return _switch(self.b, copier.atom(segment.selector), cases)

    def _moved(self, copier: passes.Copier, edge: Edge) -> Moves:
        wanted = (*self.live[edge.target], *self.lasting)
        values = {var: copier.atom(edge.moves.get(var, var.atom)) for var in wanted}
        return dict(zip(wanted, ops.fitted(self.b, wanted, list(values.values())), strict=True))

    def _stored(self, state: Segment, copies: Moves, kept: Moves) -> list[Atom]:
        held = kept | copies | {self.state: Size(self.states.index(state))}
        for var, register in self.registers.of[state].items():
            held |= self.registers.setting(register, copies[var])
        for register in (x for x in self.registers.lengths if x not in held):
            held |= self.registers.clearing(self.b, register)
        return ops.fitted(self.b, self.carried, [held[var] for var in self.carried])


class Marking(passes.Copier):
    """The copy of a `marked` value is marked too."""

    def __init__(self, b: Builder, copies: Moves, marked: set[Atom]) -> None:
        super().__init__(b, copies)
        self.marked = marked

    def op(self, op: Op) -> None:
        super().op(op)
        self.marked.update(self.copy_of(x) for x in op.results if x in self.marked)


class _Resumer(Marking):
    def __init__(self, machine: Machine, copies: Moves) -> None:
        super().__init__(machine.b, copies, machine.marked)
        self.graph = machine.graph

    def copy_of(self, var: Var) -> Atom:
        if var.op and var not in self.copies and var in self.graph.views:
            return self.b.emit(var.op.primitive, self.atoms(var.op.operands), var.op.param)
        return super().copy_of(var)

    def op(self, op: Op) -> None:
        if op.primitive is ops.KEEP_ALIVE:  # What it kept before a call is no longer needed.
            op = replace(op, operands=tuple(filter(self._is_at_hand, op.operands)))
        super().op(op)

    def _is_at_hand(self, array: Atom) -> bool:
        return array in self.copies or array not in self.graph.variables


def _states(graph: Graph) -> list[Segment]:
    """The segments that are emitted once and jumped to. The graph's end is the last."""
    arrivals = Counter(edge.target for edge in graph.edges())
    states = [s for s in graph.segments if arrivals[s] > 1 and s is not graph.end]

    def size(segment: Segment, origin: Segment) -> float:
        """Of the code from here up to the next states, unless that leads back."""
        targets = [edge.target for edge in segment.edges]
        if origin in targets:
            return float("inf")
        inner = (x for x in targets if x not in states and x is not graph.end)
        own = sum(1 for op in segment.ops for _ in op.walk()) + len(targets)
        return own + sum(size(x, origin) for x in inner)

    entries = {function.entry for function in graph.functions.values()}
    for segment in sorted((s for s in states if s not in entries), key=lambda s: size(s, s)):
        if size(segment, segment) <= _MOST_COPIED:
            states.remove(segment)
    return [*states, graph.end]


def _switch(
    b: Builder, selector: Atom, cases: Sequence[Callable[[], list[Atom]]], first: int = 0
) -> list[Atom]:
    """The results of the first case if a bool holds, or of that at a position."""
    if len(cases) == 1:
        return cases[0]()
    half, arms = len(cases) // 2, list[Block]()
    is_bool = selector.type.dtype == BOOL
    is_early = selector if is_bool else ops.apply(b, "less", as_size(selector), first + half)
    for own, start in ((cases[:half], first), (cases[half:], first + half)):
        with b.inside() as scope:
            ops.assume(b, is_early, not arms)
            arms.append(scope.finish(_switch(b, selector, own, start)))
    return ops.branch(b, is_early, *arms)
