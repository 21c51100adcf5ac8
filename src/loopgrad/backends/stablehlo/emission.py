"""A block of static shapes as a StableHLO module.

Note [The status]
XLA cannot raise, so a failed check records itself in a vector, and the program runs on: StableHLO
clamps every index and traps on no arithmetic. Loops stop. The vector holds the number of the first
check that failed, or 0, and then the bits of the values for its message.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...ir import FLOAT, INT, TRUE, Atom, Block, Const, Op, Size, Var, known
from . import combining, moves
from .barriers import guarded
from .in_place import InPlace
from .indexing import Selection
from .scalars import Elements, apply, cast
from .text import Kind, Tensor, Writer


class Module(NamedTuple):
    text: str
    # Status `k` is a failure of `checks[k - 1]`.
    checks: list[Op]


def emit(
    name: str,
    block: Block,
    constants: Mapping[Var, Any] = {},
    has_messages: bool = True,
    is_for_cpu: bool = False,
) -> Module:
    """`main` takes the parameters that are not `constants`, and gives the results and the status.

    Unless it `has_messages`, the status is only its first element, as an int32.
    """
    w, checks = Writer(is_for_cpu), [op for op in block.walk() if op.primitive is ops.CHECK]
    width = max((len(op.operands) for op in checks if has_messages), default=1)
    params = [param for param in block.params if param not in constants]

    def main(*arguments: Tensor) -> list[Tensor]:
        emitter = _Emitter(w, checks, width, InPlace(block))
        emitter.tensors |= {var: w.constant(x, var.type.dtype) for var, x in constants.items()}
        results = emitter.block(Block(tuple(params), block.ops, block.results), arguments)
        status = emitter.status
        return [*results, status if has_messages else cast(w, emitter.code(), np.dtype(np.int32))]

    symbol = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    return Module(w.module(symbol, list(map(kind_of, params)), main), checks)


def message_values(check: Op, status: np.ndarray) -> list[Any]:
    """Those that a failed check left in the status."""
    dtypes = [x.type.dtype for x in check.operands[1:]]
    words = zip(status[1:], dtypes, strict=False)
    return [(x.view(FLOAT) if dtype.kind == "f" else x).astype(dtype).item() for x, dtype in words]


def kind_of(atom: Atom) -> Kind:
    assert atom.type.count is not None, "a shape is not static"
    return Kind(atom.type.dtype, tuple(n.offset for n in atom.type.shape))


class _Emitter:
    def __init__(self, w: Writer, checks: Sequence[Op], width: int, in_place: InPlace) -> None:
        self.in_place = in_place
        self.w, self.numbers = w, {check: number for number, check in enumerate(checks, 1)}
        self.tensors: dict[Var, Tensor] = {}
        self.status = self._fine = moves.full(w, Kind(INT, (width,)), 0)

    def tensor(self, atom: Atom) -> Tensor:
        if isinstance(atom, Var):
            return self.tensors[atom]
        total = self.w.constant(atom.value if isinstance(atom, Const) else known(Size(atom.offset)))
        if isinstance(atom, Size):
            for position, (var, factor) in enumerate(atom.terms):
                term = self.tensors[var]
                term = term if factor == 1 else apply(self.w, "multiply", term, known(Size(factor)))
                total = apply(self.w, "add", total, term) if position or atom.offset else term
        return total

    def block(self, block: Block, arguments: Sequence[Tensor] = ()) -> list[Tensor]:
        self.tensors.update(zip(block.params, arguments, strict=True))
        for op in block.ops:
            if op.primitive is ops.CHECK:
                self._check(op)
            elif op.regions:
                results = self._loop(op) if op.primitive is ops.LOOP else self._branch(op)
                self.tensors.update(zip(op.results, results, strict=True))
            else:
                self.tensors[op.result] = self._compute(op)
        return list(map(self.tensor, block.results))

    def _selection(self, op: Op) -> Selection:
        return Selection(self.w, op, self.tensor, op in self.in_place.apart)

    def _after_reads(self, op: Op, x: Tensor) -> Tensor:
        """`x`, as an operand that holds `op` back: see Note [Writing in place]."""
        awaited = [self.tensors[var] for var in self.in_place.waits.get(op, ())]
        return self.w.apart([x, *awaited]) if awaited else x

    def _compute(self, op: Op) -> Tensor:
        w, primitive, kind = self.w, op.primitive, kind_of(op.result)
        if primitive is ops.EMPTY or 0 in kind.shape:
            return moves.full(w, kind, 0)
        if primitive is ops.IOTA:
            return moves.iota(w, kind.shape)
        x = self.tensor(op.operands[0])
        match primitive:
            case ops.CAST:
                return cast(w, x, op.param)
            case ops.Elementwise():
                return apply(w, primitive.name, *map(self.tensor, op.operands))
            case ops.BROADCAST:
                return moves.broadcast(w, x, kind.shape, op.param)
            case ops.RESHAPE:
                return moves.reshape(w, x, kind.shape)
            case ops.READ:
                return self._selection(op).read()
            case ops.Update() if op.operands[1].type.count:
                part = self._after_reads(op, self.tensor(op.operands[1]))
                return self._selection(op).update(part, primitive is ops.INCREASE)
            case ops.Update():
                return x
            case ops.REDUCE:
                return combining.reduce(w, x, *op.param)
            case ops.DOT:
                return combining.dot(w, x, self.tensor(op.operands[1]), op.param)
            case ops.ARGSORT:
                return combining.argsort(w, x, op.param)
            case ops.FOURIER:
                return combining.fourier(w, x, kind, *op.param)
            case ops.BARRIER:
                return w.apart([x])
        raise NotImplementedError(primitive.name)

    # Checks and control flow.

    def code(self) -> Tensor:
        return moves.reshape(self.w, moves.sliced(self.w, self.status, [range(1)]), ())

    def _check(self, op: Op) -> None:
        w, (width,) = self.w, self.status.shape
        holds, *values = (Elements(w, self.tensor(x)) for x in op.operands[:width])
        words = [x.cast(FLOAT).bits_as(INT) if x.dtype.kind == "f" else x.cast(INT) for x in values]
        record = [w.constant(self.numbers[op], INT), *(word.tensor for word in words)]
        record += [w.constant(0, INT)] * (width - len(record))
        stays = holds | Elements(w, self.code()).not_equal(0)
        self.status = apply(w, "select", stays.tensor, self.status, moves.stack(w, record))

    def _branch(self, op: Op) -> list[Tensor]:
        before, count = self.status, len(op.results)

        def run(arm: Block) -> list[Tensor]:
            self.status = before
            return self.block(arm) + [self.status] * op.has_effects

        kinds = [*map(kind_of, op.results), *[before.kind] * op.has_effects]
        regions = [self.w.region([], lambda arm=arm: run(arm)) for arm in op.regions]
        condition = guarded(self.w, "if", [self.tensor(op.operands[0])])
        results = self.w.several("if", condition, kinds, *regions)
        self.status = results[count] if op.has_effects else before
        return results[:count]

    def _loop(self, op: Op) -> list[Tensor]:
        w, (body,), before = self.w, op.regions, self.status
        limit, count, is_counted = op.operands[0], len(op.results), ops.is_counted(op)
        # Of the state, the counter and the carried values come first. Then may come `go`, and the
        # status. A loop with neither, whose trips XLA can count, needs no trip to the host.
        initial = [self._after_reads(op, w.constant(0, INT)), *map(self.tensor, op.operands[2:])]
        initial += [self.tensor(op.operands[1])] * (not is_counted) + [before] * op.has_effects
        can_run_away = not (is_counted and known(limit) is not None) and before is not self._fine

        def goes_on(*state: Tensor) -> list[Tensor]:
            self.status = state[-1] if op.has_effects else before
            go = self.tensor(TRUE) if is_counted else state[count]
            if limit != ops.UNBOUNDED:
                is_within = apply(w, "less", state[0], self.tensor(limit))
                go = is_within if is_counted else apply(w, "bitwise_and", go, is_within)
            if op.has_effects or can_run_away:
                go = apply(w, "bitwise_and", go, apply(w, "equal", self.code(), 0))
            return [go]

        def trip(*state: Tensor) -> list[Tensor]:
            self.status = state[-1] if op.has_effects else before
            go, *carried = self.block(body, state[:count])
            following = [apply(w, "add", state[0], 1), *carried]
            return following + [go] * (not is_counted) + [self.status] * op.has_effects

        kinds = [x.kind for x in initial]
        final = w.several("while", initial, kinds, w.region(kinds, goes_on), w.region(kinds, trip))
        self.status = final[-1] if op.has_effects else before
        return final[:count]
