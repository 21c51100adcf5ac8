"""Lets variables that are never needed together share one place.

The versions of an array get the same place, so that it is still updated where it lies.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

from ... import ops
from ...ir import FLOAT, ZERO, Atom, Builder, Op, Size, Type, Var, made_by
from .segments import Graph, Moves

K = TypeVar("K", bound=Hashable)


def versions(op: Op) -> Iterator[tuple[Var, Atom]]:
    """Each variable in the operation that may take over the memory of a value, with that value."""
    for inner in op.walk():
        if inner.primitive in (ops.SET, ops.INCREASE, ops.APPEND, ops.RELABEL):
            yield inner.result, inner.operands[0]
        yield from ((var, x) for var, *values in ops.phis(inner) for x in values)


def families(graph: Graph) -> Callable[[Var], Var]:
    """One variable for all of those that are versions of each other."""
    parents: dict[Var, Var] = {}

    def root(var: Var) -> Var:
        while var in parents:
            var = parents[var]
        return var

    pairs = [pair for segment in graph.segments for op in segment.ops for pair in versions(op)]
    inner = graph.variables | {var for var, _ in pairs}
    pairs += (move for edge in graph.edges() for move in edge.moves.items())
    for function in graph.functions.values():
        for site in function.sites:
            pairs += zip(function.body.params, site.op.operands, strict=True)
            pairs += zip(site.op.results, function.body.results, strict=True)
    for var, value in pairs:
        other: Any = getattr(value, "variable", value)
        is_own = other in inner and not made_by(other, ops.EMPTY, ops.BROADCAST)
        if is_own and other.type.dtype == var.type.dtype and root(var) is not root(other):
            parents[root(var)] = root(other)
    return root


class Registers(Generic[K]):
    """Places for several groups of variables, of which only one is held at a time."""

    def __init__(
        self, groups: Mapping[K, Sequence[Var]], family: Callable[[Var], Var], changing: set[Var]
    ) -> None:
        sharers: dict[tuple[Var, int], list[tuple[K, Var]]] = defaultdict(list)
        for key, group in groups.items():
            counts = Counter[Var]()
            for var in group:
                counts[root := family(var)] += 1
                sharers[root, counts[root]].append((key, var))
        self.of: dict[K, dict[Var, Var]] = {key: {} for key in groups}
        # Each register's own lengths, by axis.
        self.lengths: dict[Var, dict[int, Var]] = {}
        for sharing in _merged(map(dict, sharers.values())):
            register = self._new(list(sharing.values()), changing)
            for key, var in sharing.items():
                self.of[key][var] = register

    def _new(self, sharing: Sequence[Var], changing: set[Var]) -> Var:
        first, lengths = sharing[0], {}
        for axis, sizes in enumerate(zip(*(var.type.shape for var in sharing), strict=True)):
            if len(set(sizes)) > 1 or any(var in changing for var, _ in sizes[0].terms):
                lengths[axis] = ops.length_variable()
        shape = (lengths[i].size if i in lengths else n for i, n in enumerate(first.type.shape))
        register = Var(Type(first.type.dtype, tuple(shape)), first.name)
        self.lengths[register] = lengths
        return register

    def with_lengths(self, registers: Iterable[Var] | None = None) -> list[Var]:
        chosen = self.lengths if registers is None else registers
        return [x for register in chosen for x in (*self.lengths[register].values(), register)]

    def setting(self, register: Var, value: Atom) -> Moves:
        lengths: Moves = {var: value.type.shape[i] for i, var in self.lengths[register].items()}
        return lengths | {register: value}

    def clearing(self, b: Builder, register: Var) -> Moves:
        shape: list[Size] = list(register.type.shape)
        for axis in self.lengths[register]:
            shape[axis] = ZERO
        return self.setting(register, ops.empty(b, Type(register.type.dtype, tuple(shape))))

    def storing(self, key: K) -> Moves:
        moves = (self.setting(register, var.atom) for var, register in self.of[key].items())
        return {var: value for own in moves for var, value in own.items()}

    def loading(self, key: K) -> Moves:
        return {var: register.atom for var, register in self.of[key].items()}


def _merged(families: Iterable[dict[K, Var]]) -> list[dict[K, Var]]:
    """Those of one type that are never held together. Not floats, among which are handles."""
    found: list[dict[K, Var]] = []
    for new in families:
        types = {var.type for var in new.values()}
        fitting = (
            old
            for old in found
            if old.keys().isdisjoint(new) and types == {var.type for var in old.values()}
        )
        old = None if Type(FLOAT) in types else next(fitting, None)
        found.append(new) if old is None else old.update(new)
    return found
