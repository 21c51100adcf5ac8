"""Runs the IR one operation at a time under NumPy: slow, simple, and the oracle for the others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ... import ops, passes
from ...ir import Atom, Block, Op, Program, Var, value_of
from .. import Executable


def compile_program(program: Program) -> Executable:
    body = passes.expand_maps(program.body)

    def run(arguments: Sequence[Any]) -> list[Any]:
        params = program.body.params
        values = [np.asarray(x, p.type.dtype)[()] for x, p in zip(arguments, params, strict=True)]
        machine = _Machine()
        try:
            with np.errstate(all="ignore"):
                results = machine.block(body, values)
        except BaseException:
            machine.write_back()
            raise
        results = [np.array(result, order="C")[()] for result in results]
        for result, param in program.writes.items():
            arguments[param][...] = results[result]
            results[result] = arguments[param]
        return results

    return run


class _Machine:
    def __init__(self) -> None:
        self.values: dict[Var, Any] = {}
        self.write_back: Callable[[], Any] = lambda: None

    def value(self, atom: Atom) -> Any:
        return value_of(atom, self.values.__getitem__)

    def block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        self.values.update(zip(block.params, arguments, strict=True))
        write_back = self.write_back
        for op in block.ops:
            results = self.op(op, [self.value(atom) for atom in op.operands])
            self.values.update(zip(op.results, results, strict=True))
        self.write_back = write_back
        return [self.value(atom) for atom in block.results]

    def op(self, op: Op, operands: list[Any]) -> list[Any]:
        if op.primitive is ops.CHECK:
            if not operands[0]:
                raise op.param.exception([x.item() for x in operands[1:]], op.location)
            return []
        if op.primitive is ops.WRITE_BACK:
            self.write_back = partial(op.param.run, operands)
        if op.primitive in (ops.WRITE_BACK, ops.KEEP_ALIVE, ops.RELEASE):
            return []
        if op.primitive is ops.IF:
            return self.block(op.regions[0 if operands[0] else 1], [])
        if op.primitive is ops.LOOP:
            limit, go, *carried = operands
            trips = np.int64(0)
            while go and trips < limit:
                go, *carried = self.block(op.regions[0], [trips, *carried])
                trips += 1
            return [trips, *carried]
        results = op.primitive.evaluate(operands, op.param)
        return results if isinstance(op.primitive, ops.Host) else [results]
