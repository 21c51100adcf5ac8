"""Decides how the backward sweep gets each value it needs: saved, recomputed, or restored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ... import ops
from ...ir import BOOL, LONGEST, Atom, Block, Op, Var, as_size, estimate, made_by, variables
from ...ops.scalars.table import CALL
from .activity import is_floating
from .update_chains import UpdateChain, update_chains

# Cycles to write one element to a tape and read it back, on the scale of the scalar table's costs.
_TAPE_COST = 5.0
# Cycles to load one element, and how much faster a long elementwise operation runs in vectors.
_LOAD_COST = 0.5
_VECTOR_GAIN = 3
# What a loop is counted on to make, if an int argument and not a length is its limit.
_FEW_TRIPS = 8
# Costs are guesses, so another plan must cost no more than this share of the first.
_CLEAR_GAIN = 0.8


class Need(NamedTuple):
    var: Var
    # The versions of restored arrays that are at hand in each block at that moment.
    restored: dict[Block, frozenset[Atom]]


class Plan(NamedTuple):
    saved: set[Var]
    restored: list[UpdateChain]


class Nesting:
    """Where each value inside a loop or branch is defined, and about how often."""

    def __init__(self, top: Block) -> None:
        self.top = top
        self.home: dict[Var, Block] = {}
        self.runs: dict[Block, float] = {top: 1.0}
        # The same, but a loop whose trips the data decide may have just one.
        self.sure_runs = dict(self.runs)
        self.counters: set[Var] = set()
        # The loops and branches that each block is in, outermost first.
        self.around: dict[Block, tuple[Op, ...]] = {top: ()}
        # How many of those are branches.
        self.branches = {top: 0}
        self._visit(top)

    def _visit(self, block: Block) -> None:
        for op in block.ops:
            if op.primitive not in (ops.LOOP, ops.IF):
                continue
            for region in op.regions:
                self.around[region] = (*self.around[block], op)
                self.branches[region] = self.branches[block] + (op.primitive is ops.IF)
                self.runs[region], self.sure_runs[region] = self.runs[block], self.sure_runs[block]
                if op.primitive is ops.LOOP:
                    limit = as_size(op.operands[0])
                    is_sure = ops.is_counted(op) and not any(var.op for var, _ in limit.terms)
                    self.runs[region] *= estimate([limit])
                    trips = max(estimate([limit]), 1) if is_sure else 1
                    is_given = limit.high > LONGEST
                    self.sure_runs[region] *= min(trips, _FEW_TRIPS) if is_given else trips
                    self.counters.add(region.params[0])
                self.home.update(dict.fromkeys(region.defined(), region))
                self._visit(region)

    def volume(self, var: Var, part: Atom | None = None) -> float:
        """How many elements a tape of `var`, or of `part` once for each `var`, would hold."""
        return self.runs[self.home.get(var, self.top)] * estimate((part or var).type.shape)


def worth_restoring(nesting: Nesting, saved: Iterable[Var]) -> list[UpdateChain]:
    """The arrays for which logging what each write destroys beats saving what is read."""
    chosen = []
    for chain in update_chains(nesting.top):
        reads = [
            var
            for var in saved
            if var in chain.versions - {chain.final}
            or (var.op and var.op.primitive is ops.READ and var.op.operands[0] in chain.versions)
        ]
        logs = likely_logs = nesting.volume(chain.final)
        for update in chain.updates():
            version, part = update.result, update.operands[1]
            logs += (log := nesting.volume(version, part))
            is_guessed = part.type.count is None and not ops.listed_shape(ops.index_of(update))
            likely_logs += min(log, nesting.volume(version) * _share(part)) if is_guessed else log
        # A slice's length is a guess, which must not lose against copies of the whole.
        copies = sum(nesting.volume(var) for var in reads if var in chain.versions)
        if logs < sum(map(nesting.volume, reads)) or likely_logs < copies:
            chosen.append(chain)
    return chosen


def choose_saved(nesting: Nesting, needs: list[Need]) -> set[Var]:
    """Each value is judged alone, which misses that one saved state may serve for many of them."""

    def chooser(given: Iterable[Var]) -> _Chooser:
        found = _Chooser(nesting, {*given, *(need.var for need in needs)})
        for need in needs:
            found.provide(need.var, need.restored)
        return found

    plain = chooser(())
    homes = Counter(nesting.home[var] for var in plain.saved if var.type.shape)
    states = [
        x for block, count in homes.items() if count > 1 for x in block.params if x.type.shape
    ]
    other = chooser(states) if states else plain
    return other.saved if other.cost < _CLEAR_GAIN * plain.cost else plain.saved


class _Chooser:
    def __init__(self, nesting: Nesting, needed: set[Var]) -> None:
        self.nesting, self.needed = nesting, needed
        self.provided: set[Var] = set(nesting.counters)
        self.saved: set[Var] = set()
        self.cost = 0.0
        # Discrete values worked out from floats. Recomputed, they could come out differently.
        self.decisions: set[Var] = set()
        for op in nesting.top.walk():
            if not op.regions and any(is_floating(v) or v in self.decisions for v in op.uses):
                self.decisions.update(r for r in op.results if r in nesting.home)
                self.decisions.difference_update(r for r in op.results if is_floating(r))

    def provide(self, var: Var, restored: dict[Block, frozenset[Atom]]) -> None:
        block = self.nesting.home.get(var)
        if block is None or var in self.provided:
            return
        self.provided.add(var)
        at_hand = restored.get(block, frozenset())
        if self._recomputing(var, restored, {}) <= self._saving(var):
            assert var.op
            self.cost += _work(var.op) * self.nesting.runs[block]
            inputs = [v for v in var.op.uses if v not in at_hand]
        else:
            self.saved.add(var)
            self.cost += self._saving(var) * self.nesting.runs[block]
            inputs = list(variables(var))[1:]
        for other in inputs:
            self.provide(other, restored)

    def _saving(self, var: Var) -> float:
        return _TAPE_COST * _count(var) * max(var.type.dtype.itemsize / 8, 0.5)

    def _recomputing(
        self, var: Var, restored: dict[Block, frozenset[Atom]], memo: dict[Var, float]
    ) -> float:
        op, home, runs = var.op, self.nesting.home, self.nesting.sure_runs
        is_mask = var.type.shape and var.type.dtype == BOOL
        if op is None or op.regions or isinstance(op.primitive, ops.Host) or ops.waits(op):
            return float("inf")
        if op.primitive is ops.FOURIER or (var in self.decisions and not is_mask):
            return float("inf")
        total = _work(op)
        for other in op.uses:
            block = home.get(other)
            if block is None or other in memo or other in self.provided or other in self.needed:
                continue
            if other not in restored.get(block, ()):
                memo[other] = min(self._saving(other), self._recomputing(other, restored, memo))
                total += memo[other] * runs[block] / runs[home[var]]
        return total


def _count(var: Var) -> float:
    """About how many elements it has. A slice is shorter than its base, whatever is guessed."""
    count, op = estimate(var.type.shape), made_by(var, ops.READ, ops.RELABEL)
    is_gather = op and op.primitive is ops.READ and ops.listed_shape(ops.index_of(op))
    if not op or is_gather or var.type.count is not None:
        return count
    assert isinstance(op.operands[0], Var)
    return min(count, _count(op.operands[0]) * (1 if op.primitive is ops.RELABEL else _share(var)))


def _share(part: Atom) -> float:
    """How much of its base a slice of unknown length is taken to be."""
    # Bounds that had to be clipped are more often those of a window than of a long stretch.
    return 0.05 if any(x.op for x in variables(*part.type.shape)) else 0.5


def _work(op: Op) -> float:
    count = estimate(op.result.type.shape)
    if op.result.type == ops.UNBOUNDED.type:
        return 0.0 if isinstance(op.primitive, ops.Elementwise) else count
    if isinstance(op.primitive, ops.Elementwise):
        cost = op.primitive.rule.cost
        return cost * count / (_VECTOR_GAIN if count >= 16 and cost < CALL else 1)
    if op.primitive is ops.DOT:
        lengths = op.param.lengths(op.operands[0].type, op.operands[1].type)
        return _LOAD_COST * estimate(lengths.values())
    if op.primitive in (ops.REDUCE, ops.SET, ops.INCREASE, ops.APPEND):
        return _LOAD_COST * estimate(op.operands[0].type.shape)
    return 0.0
