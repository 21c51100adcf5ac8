"""The forward sweep of reverse mode: the program itself, appending to tapes as it goes.

A tape is an ordinary vector. Each saved value has its own, so the backward sweep may read them in
any order, and one that turns out to be unread is dead code.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ... import ops
from ...ir import ZERO, Atom, Block, Builder, Op, Type, Var
from ...passes import Threader
from .saving import Plan

# Tells appends to tapes from those to the user's lists.
TAPE = "tape"


@dataclass(eq=False)
class Tape:
    """`vector` and `length` are in no program: the recorder maps them to the latest values."""

    vector: Var
    length: Var

    @staticmethod
    def of(var: Var) -> Tape:
        length = ops.length_variable()
        return Tape(Var(Type(var.type.dtype, (length.size,)), "tape"), length)


class Taping(Threader):
    """Carries tapes through the regions that append to them."""

    def tapes_within(self, op: Op) -> list[Tape]:
        raise NotImplementedError

    def call(self, op: Op) -> None:
        self.plain().call(op)

    def threaded(self, op: Op) -> list[Var]:
        tapes = self.tapes_within(op)
        for tape in tapes:
            if tape.vector not in self.copies:
                self.start(tape)
        return [var for tape in tapes for var in (tape.length, tape.vector)]

    def start(self, tape: Tape) -> None:
        self._move(tape, ops.empty(self.b, Type(tape.vector.type.dtype, (ZERO,))))

    def append(self, tape: Tape, value: Atom) -> None:
        self._move(tape, ops.append(self.b, self.copies[tape.vector], value, TAPE))

    def _move(self, tape: Tape, vector: Atom) -> None:
        self.bind((tape.vector, tape.length), (vector, vector.type.shape[0]))


class Recorder(Taping):
    def __init__(self, b: Builder, plan: Plan) -> None:
        super().__init__(b)
        self.saves = {var: Tape.of(var) for var in plan.saved}
        # What each update destroys, by the version that the update gives.
        self.logs = {var: Tape.of(var) for chain in plan.restored for var in chain.updates()}

    def tapes_within(self, op: Op) -> list[Tape]:
        inner = [var for x in op.walk() for region in x.regions for var in region.defined()]
        return [table[var] for var in inner for table in (self.saves, self.logs) if var in table]

    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        self.bind(block.params, arguments)
        self._save(block.params)
        return super().inline(block, arguments)

    def op(self, op: Op) -> None:
        if op.primitive is ops.GRAFT or op.primitive is ops.PULLBACK:
            self.bind(op.results, self.atoms(op.operands[: len(op.results)]))
        else:
            if not op.regions and op.results and op.results[0] in self.logs:
                index = ops.map_index(ops.index_of(op), self.atom)
                destroyed = ops.read(self.b, self.atom(op.operands[0]), index)
                self.append(self.logs[op.result], destroyed)
            super().op(op)
        self._save(op.results)

    def _save(self, variables: Sequence[Var]) -> None:
        for var in variables:
            if var in self.saves:
                self.append(self.saves[var], self.copy_of(var))
