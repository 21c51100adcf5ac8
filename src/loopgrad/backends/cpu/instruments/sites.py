"""Divides a plan into *sites* for `profile`, and has it say which of them it is in.

Saying so is one store. That is too dear for each line of a short loop, and would keep LLVM from
vectorising it. So a site may hold several lines, which share its time by their estimated costs, as
do the lines that are fused into one pass over an array.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ....ir import Block, Location, Op
from ...loop_ir.expressions import Storage, cost, leaf, product
from ...loop_ir.statements import (
    Assign,
    Axis,
    For,
    Gemm,
    HostCall,
    If,
    Parallel,
    Plan,
    Reserve,
    Scheduled,
    Statement,
    Tally,
    WriteBack,
    bodies,
)
from ..analysis.vectorising import extent_of, volume

# In cycles, on the scale of the scalar table's costs.
_LEAST_SITE, _CALL = 60, 1000

Costs = Counter[Location | None]


@dataclass
class Sites:
    """Tally 0 holds the number of the current site. Site 0 is outside the program."""

    costs: list[Costs] = field(default_factory=lambda: [Costs()])
    # The numbers of the tallies of each tape's greatest bytes, and of each host call's count.
    tapes: dict[Storage, tuple[int, Location | None]] = field(default_factory=dict)
    calls: list[tuple[int, HostCall]] = field(default_factory=list)
    _known: dict[int, Costs] = field(default_factory=dict)

    @property
    def tally_count(self) -> int:
        return 1 + len(self.tapes) + len(self.calls)

    def tallying(self, plan: Plan) -> Plan:
        body = [*self._divided(plan.body, None), Tally(0, leaf(0))]
        self._count_in(body)
        return replace(plan, body=body, tally_count=self.tally_count)

    def _divided(self, body: list[Statement], around: Location | None) -> list[Statement]:
        done: list[Statement] = []
        site: Costs | None = None
        for statement in body:
            costs = self._costs(statement, around)
            if isinstance(statement, For | Parallel | If) and self._is_long(statement, around):
                for inner in bodies(statement):
                    inner[:] = self._divided(inner, statement.location or around)
                site = None
            elif costs:
                is_enough = max(costs.total(), site.total() if site else 0) >= _LEAST_SITE
                if site is None or (is_enough and costs.keys() != site.keys()):
                    done.append(Tally(0, leaf(len(self.costs))))
                    self.costs.append(site := Costs())
                site.update(costs)
            done.append(statement)
        return done

    def _is_long(self, statement: Statement, around: Location | None) -> bool:
        """Of a loop, whether one trip is."""
        around = statement.location or around
        inside = (self._costs(x, around) for body in bodies(statement) for x in body)
        return sum(costs.total() for costs in inside) >= 2 * _LEAST_SITE

    def _costs(self, statement: Statement, around: Location | None) -> Costs:
        if id(statement) not in self._known:
            self._known[id(statement)] = self._estimate(statement, statement.location or around)
        return self._known[id(statement)]

    def _estimate(self, statement: Statement, here: Location | None) -> Costs:
        costs = Costs()
        match statement:
            case Scheduled(nest):
                shares: Mapping[Any, float] = nest.locations or {here: 1.0}
                each = volume(nest.axes) * max(cost(nest.expressions), 1) / 4 / sum(shares.values())
                for location, share in shares.items():
                    costs[location] += each * share  # type: ignore[assignment]
            case For() | Parallel() | If():
                for inner in (x for body in bodies(statement) for x in body):
                    costs.update(self._costs(inner, here))
                runs = 0.5
                if not isinstance(statement, If):
                    stop = statement.stop if isinstance(statement, For) else statement.count
                    runs = max(extent_of(Axis(statement.var, stop)), 1)
                costs = Costs({location: n * runs for location, n in costs.items()})
            case Assign(pairs):
                costs[here] = cost(x for pair in pairs for x in pair)  # type: ignore[assignment]
            case Gemm() | HostCall():
                costs[here] = 10 if isinstance(statement, HostCall) and statement.is_draw else _CALL
            case WriteBack():
                pass
            case _:
                costs[here] = 1
        return +costs

    def _count_in(self, body: list[Statement]) -> None:
        done = []
        for statement in body:
            done.append(statement)
            for inner in bodies(statement):
                self._count_in(inner)
            if isinstance(statement, Reserve) and (tape := statement.storage).is_tape:
                number, where = self.tapes.get(tape, (self.tally_count, statement.location))
                self.tapes[tape] = number, statement.location if statement.keeps_contents else where
                size = product(statement.lengths) * tape.type.dtype.itemsize
                done.append(Tally(number, size, "maximum"))
            elif isinstance(statement, HostCall) and statement.function and not statement.is_draw:
                done.append(Tally(self.tally_count, leaf(1), "add"))
                self.calls.append((self.tally_count, statement))
        body[:] = done


def with_backward_sweeps_marked(block: Block, is_backward: bool = False) -> Block:
    """A value that one computes again is a cost of the derivative."""

    def marked(op: Op) -> Op:
        where = op.location.derivative if op.location and is_backward else op.location
        is_inside = is_backward or bool(where and where.is_derivative)
        regions = tuple(with_backward_sweeps_marked(x, is_inside) for x in op.regions)
        return replace(op, location=where, regions=regions)

    return replace(block, ops=list(map(marked, block.ops)))
