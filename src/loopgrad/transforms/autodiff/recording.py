"""The forward sweep of reverse mode: the program itself, writing to tapes as it goes.

A tape is an ordinary array. Each saved value has its own, so the backward sweep may read them in
any order, and one that turns out to be unread is dead code.

But every branch around a value passes its tape on, which is quadratic in a chain of `elif`s. So
deep blocks share a tape for each dtype. Each *stacks* its values there as it ends, and the backward
sweep takes them off as it enters.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ... import ops
from ...ir import ZERO, Atom, Block, Builder, Op, Shape, Size, Type, Var, as_size, static_count
from ...passes import Threader
from .saving import Nesting, Plan

# Tells tapes from the user's lists and arrays, whose names are identifiers.
TAPE = "<tape>"
# A branch in a loop may seldom be taken, so only so many numbers are saved for it on every trip.
# Those of a `while` are mostly taken, as when a solver accepts a step.
_FEW = 4
# A block is deep inside so many branches.
_DEEP = 8


def is_save(op: Op) -> bool:
    if op.primitive is ops.SET:
        return isinstance(op.operands[0], Var) and op.operands[0].name == TAPE
    return op.primitive is ops.APPEND and op.param == TAPE


@dataclass(eq=False)
class Tape:
    """A vector that is appended to.

    `array` and `length` are in no program: the recorder maps them to the latest values.
    """

    array: Var
    length: Var
    # That of its only loop, if each trip appends as much. It then gives the place, and the length
    # is not needed afterwards, so lanes that stop at different times can share one.
    counter: Size | None = None

    @staticmethod
    def of(var: Var) -> Tape:
        length = ops.length_variable()
        return Tape(Var(Type(var.type.dtype, (length.size,)), TAPE), length)


@dataclass(eq=False)
class Table:
    """A tape with an axis for each loop around its value, which their counters index.

    No trip then waits for another's place in it, so both sweeps can be reordered as any loop is.
    """

    array: Var
    counters: Shape
    # Its own may be negative, for a loop of no trips.
    lengths: Shape


def _tape_for(nesting: Nesting, var: Var, shape: Shape) -> Tape | Table:
    """A table, if its size is known before the loops and it would not be mostly empty."""
    around = nesting.around[nesting.home[var]]
    if not all(op.primitive is ops.LOOP and ops.is_counted(op) for op in around):
        is_even = [op.primitive for op in around] == [ops.LOOP] and static_count(shape) is not None
        return replace(
            Tape.of(var), counter=around[0].regions[0].params[0].size if is_even else None
        )
    last: dict[Var, Size] = {}

    def greatest(size: Size) -> Size:
        return size.substitute(
            lambda v: v.size if v not in last else last[v] * (size.coefficient(v) > 0)
        )

    limits = [as_size(op.operands[0]) for op in around]
    for op, limit in zip(around, limits, strict=True):
        last[op.regions[0].params[0]] = greatest(limit) - 1
    lengths = tuple(map(greatest, (*limits, *shape)))
    is_known = not any(v in nesting.home for length in lengths for v, _ in length.terms)
    is_full = lengths[len(limits) :] == shape and sum(greatest(n) != n for n in limits) <= 1
    if not (is_known and is_full):
        return Tape.of(var)
    return Table(Var(var.type, TAPE), tuple(v.size for v in last), lengths)


class Taping(Threader):
    """Carries tapes through the regions that write to them."""

    def tapes_within(self, op: Op) -> Sequence[Tape | Table]:
        raise NotImplementedError

    def call(self, op: Op) -> None:
        self.plain().call(op)

    def threaded(self, op: Op) -> list[Var]:
        found = []
        for tape in self.tapes_within(op):
            if tape.array not in self.copies:
                self.start(tape)
            found += [tape.length, tape.array] if isinstance(tape, Tape) else [tape.array]
        return found

    def start(self, tape: Tape | Table) -> None:
        b, dtype = self.b, tape.array.type.dtype
        if isinstance(tape, Tape):
            self._move(tape, ops.empty(b, Type(dtype, (ZERO,))))
            return
        shape = tuple(ops.size(b, "maximum", n, 0) for n in self.atoms(tape.lengths))
        tape.array.type = Type(dtype, shape)
        self.copies[tape.array] = ops.empty(b, tape.array.type)

    def append(self, tape: Tape | Table, value: Atom) -> None:
        array = self.copies[tape.array]
        if isinstance(tape, Tape):
            self._move(tape, ops.append(self.b, array, value, TAPE))
        else:
            index = (*self.atoms(tape.counters), *ops.whole(value.type.shape))
            self.copies[tape.array] = ops.update(self.b, array, index, value)

    def _move(self, tape: Tape, vector: Atom) -> None:
        self.bind((tape.array, tape.length), (vector, vector.type.shape[0]))


def _passed_out(nesting: Nesting, saved: Collection[Var]) -> dict[Op, list[Var]]:
    """The saved values that each branch gives as results, so that they belong to its own block.

    Tapes are then written alike on both paths, as lanes and wavefronts need.
    """
    found: dict[Op, list[Var]] = {}
    every = (op for block in reversed(nesting.around) for op in block.ops)
    for op in (op for op in every if op.primitive is ops.IF):
        *around, _ = nesting.around[op.regions[0]]
        own = [var for arm in op.regions for var in _saved_in(arm, found, saved)]
        counts = [var.type.count for var in own]
        loops = [outer for outer in around if outer.primitive is ops.LOOP]
        most = _FEW if any(map(ops.is_counted, loops)) else 4 * _FEW if loops else math.inf
        if None not in counts and sum(filter(None, counts)) <= most:
            found[op] = own
    return found


def _saved_in(block: Block, passed_out: dict[Op, list[Var]], saved: Collection[Var]) -> list[Var]:
    own = [var for var in block.defined() if var in saved]
    return own + [var for op in block.ops for var in passed_out.get(op, ())]


class Recorder(Taping):
    """It moves the homes of the values that branches pass out."""

    def __init__(self, b: Builder, nesting: Nesting, plan: Plan) -> None:
        super().__init__(b)
        self.block = nesting.top
        self.saves: dict[Var, Tape | Table] = {}
        self.stacked: dict[Block, list[Var]] = defaultdict(list)
        # What each update destroys, by the version that the update gives.
        self.logs: dict[Var, Tape | Table] = {}
        self.saved_in: dict[Block, dict[Var, None]] = defaultdict(dict)
        self.tapes: dict[Block, list[Tape | Table]] = defaultdict(list)
        self._within: dict[Op, list[Tape | Table]] = {}
        shared: dict[np.dtype, Tape] = {}
        for var in sorted(plan.saved, key=lambda var: var.serial):
            if nesting.branches[nesting.home[var]] >= _DEEP and var.type.count is not None:
                self.saves[var] = shared.setdefault(var.type.dtype, Tape.of(var))
                self.stacked[nesting.home[var]].append(var)
        apart = plan.saved - self.saves.keys()
        self.passed_out = _passed_out(nesting, apart)
        for block in reversed(nesting.around):
            for op in block.ops:
                nesting.home |= dict.fromkeys(self.passed_out.get(op, ()), block)
        for var in sorted(apart, key=lambda var: var.serial):
            if nesting.home[var] is nesting.top:
                del nesting.home[var]
            else:
                self.saves[var] = _tape_for(nesting, var, var.type.shape)
                self.saved_in[nesting.home[var]][var] = None
        for op in (op for array in plan.restored for op in array.updates()):
            self.logs[op.result] = _tape_for(nesting, op.result, op.operands[1].type.shape)
        for var, tape in (*self.saves.items(), *self.logs.items()):
            self.tapes[nesting.home[var]].append(tape)

    def tapes_within(self, op: Op) -> list[Tape | Table]:
        if op not in self._within:
            inner = (x for region in op.regions for x in region.ops if x.regions)
            lists = [*(self.tapes[region] for region in op.regions), *map(self.tapes_within, inner)]
            self._within[op] = list(dict.fromkeys(chain(*lists)))
        return self._within[op]

    def branch(self, op: Op) -> None:
        extra = [(var, var.atom, var.atom) for var in self.threaded(op)]
        for var in self.passed_out.get(op, ()):
            self.copies[var] = ops.empty(self.b, var.type)
            extra.append((var, var.atom, var.atom))
        self.copy_branch(op, extra)

    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        self.bind(block.params, arguments)
        outer, self.block = self.block, block
        self._save(block.params)
        results = super().inline(block, arguments)
        for var in self.stacked[block]:
            self.append(self.saves[var], self.copy_of(var))
        self.block = outer
        return results

    def op(self, op: Op) -> None:
        if op.primitive is ops.GRAFT or op.primitive is ops.PULLBACK:
            self.bind(op.results, self.atoms(op.operands[: len(op.results)]))
        else:
            if not op.regions and op.results and op.results[0] in self.logs:
                index = ops.map_index(ops.index_of(op), self.atom)
                destroyed = ops.read(self.b, self.atom(op.operands[0]), index)
                self.append(self.logs[op.result], destroyed)
            super().op(op)
        self._save([*op.results, *self.passed_out.get(op, ())])

    def _save(self, variables: Sequence[Var]) -> None:
        for var in variables:
            if var in self.saved_in[self.block]:
                self.append(self.saves[var], self.copy_of(var))
