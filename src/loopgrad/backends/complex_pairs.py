"""Runs complex programs on a back end that has only real numbers.

Each complex value becomes two real ones. Arguments and results cross as real arrays with a last
axis of length 2, which is how NumPy lays them out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import ops, passes
from ..ir import ONE, ZERO, Atom, Block, Builder, Op, Program, Size, Type, Var, as_shape
from . import Executable, fourier_routines

# By the size of an item.
_PART: dict[int, np.dtype] = {8: np.dtype(np.float32), 16: np.dtype(np.float64)}
_WHOLE = {4: np.dtype(np.complex64), 8: np.dtype(np.complex128)}


def real_form(program: Program) -> Program:
    body = program.body
    made = (result for op in body.walk() for result in op.results)
    if not any(map(_is_complex, (*body.params, *made, *body.results))):
        return program
    return replace(program, body=passes.run(body, without_complex, passes.simplify))


def on_pairs(program: Program, compile_real: Callable[[Program], Executable]) -> Executable:
    body, real = program.body, real_form(program)
    run = compile_real(real)
    if real is program:
        return run
    taken, given = (list(map(_is_complex, atoms)) for atoms in (body.params, body.results))
    return OnPairs(run, taken, given, program.writes)


@dataclass
class OnPairs:
    """`taken` and `given` say which parameters and which results are complex."""

    real: Executable
    taken: list[bool]
    given: list[bool]
    writes: dict[int, int]

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        results = _as_complex(self.real(_as_pairs(arguments, self.taken)), self.given)
        for result, param in self.writes.items():
            results[result] = arguments[param]
        return results


def _is_complex(atom: Atom) -> bool:
    return atom.type.dtype.kind == "c"


def _as_pairs(values: Iterable[Any], is_complex: Sequence[bool]) -> list[Any]:
    pairs = list(values)
    for i, flag in enumerate(is_complex):
        if flag:
            z = np.asarray(pairs[i])
            pairs[i] = z[..., None].view(_PART[z.itemsize])
    return pairs


def _as_complex(values: Iterable[Any], is_complex: Sequence[bool]) -> list[Any]:
    numbers = list(values)
    for i, flag in enumerate(is_complex):
        if flag:
            z = numbers[i].view(_WHOLE[numbers[i].itemsize])
            numbers[i] = z[..., 0] if z.ndim > 1 else z[0]
    return numbers


def without_complex(block: Block) -> Block:
    block = passes.rebuild(block, _RaggedExpander)
    splitter = _Splitter(Builder(), fourier_routines.long_lines(block))
    params = [splitter.crossing(param) for param in block.params]
    splitter.unpack(block.params, params)
    for op in block.ops:
        splitter.op(op)
    return splitter.b.scope.finish(splitter.packed(block.results), params)


class _RaggedExpander(passes.MapExpander):
    """The two parts of a ragged result would each have a length of their own."""

    def call(self, op: Op) -> None:
        if op.param:
            super().call(op)
        else:
            passes.Copier.call(self, op)


class _Splitter:
    """Variables that are not complex stay the same variables, so no shape changes."""

    def __init__(self, b: Builder, long_lines: set[Op]) -> None:
        self.b, self.long_lines = b, long_lines
        self.parts: dict[Atom, Sequence[Atom]] = {}
        # What came in pairs can go on as it is.
        self.pairs: dict[Atom, Atom] = {}

    def atoms(self, atoms: Iterable[Atom]) -> list[Atom]:
        def parts(x: Atom) -> Sequence[Atom]:
            return self.parts.get(x) or (ops.split(self.b, x) if _is_complex(x) else (x,))

        return [part for x in atoms for part in parts(x)]

    def define(self, variables: Sequence[Var]) -> list[Var]:
        found: list[Any] = []
        for var in variables:
            if _is_complex(var):
                type = Type(ops.part_dtype(var.type.dtype), var.type.shape)
                found += self.parts.setdefault(var, [Var(type, var.name) for _ in range(2)])
            else:
                found.append(var)
        return found

    @staticmethod
    def crossing(var: Var) -> Var:
        if not _is_complex(var):
            return var
        return Var(Type(ops.part_dtype(var.type.dtype), (*var.type.shape, Size(2))), var.name)

    def unpack(self, variables: Sequence[Var], crossed: Sequence[Atom]) -> None:
        for var, pairs in zip(variables, crossed, strict=True):
            if pairs is not var:
                index, self.pairs[var] = ops.whole(var.type.shape), pairs
                self.parts[var] = [ops.read(self.b, pairs, (*index, i)) for i in (ZERO, ONE)]

    def packed(self, atoms: Iterable[Atom]) -> list[Atom]:
        def pack(z: Atom) -> Atom:
            if z in self.pairs:
                return self.pairs[z]
            x, y = self.atoms([z])
            pairs = ops.empty(self.b, Type(x.type.dtype, (*x.type.shape, Size(2))))
            for position, part in ((ZERO, x), (ONE, y)):
                pairs = ops.update(self.b, pairs, (*ops.whole(x.type.shape), position), part)
            return pairs

        return [pack(x) if _is_complex(x) else self.atoms([x])[0] for x in atoms]

    def op(self, op: Op) -> None:
        b, primitive = self.b, op.primitive
        b.location = op.location
        if op in self.long_lines:
            routine = fourier_routines.through_python(op)
            self._host(replace(op, primitive=ops.ROUTINE, param=routine))
        elif primitive is ops.FOURIER:
            self._fourier(op)
        elif isinstance(primitive, ops.Host):
            self._host(op)
        elif primitive is ops.COMPLEX:
            shape = op.result.type.shape
            self.parts[op.result] = [ops.fill(b, x, shape) for x in self.atoms(op.operands)]
        elif primitive in (ops.REAL, ops.IMAG):
            self.parts[op.result] = [self.atoms(op.operands)[primitive is ops.IMAG]]
        elif primitive is ops.STRIDED and _is_complex(op.result):
            z, *steps = op.operands
            doubled = (n * 2 for n in as_shape(steps))
            self.unpack(op.results, [b.emit(primitive, (self.pairs[z], *doubled, ONE))])
        elif op.regions or not any(map(_is_complex, op.results)):
            regions = [self._region(region) for region in op.regions]
            b.append(primitive, self.atoms(op.operands), self.define(op.results), op.param, regions)
        else:
            param = ops.part_dtype(op.param) if primitive is ops.EMPTY else op.param
            self.parts[op.result] = [
                b.emit(primitive, [self.atoms([x])[side] for x in op.operands], param)
                for side in (0, -1)
            ]

    def _region(self, region: Block) -> Block:
        params = self.define(region.params)
        with self.b.inside() as scope:
            for op in region.ops:
                self.op(op)
            return scope.finish(self.atoms(region.results), params)

    def _fourier(self, op: Op) -> None:
        (x,), result = self.packed(op.operands[:1]), self.crossing(op.result)
        is_spare = isinstance(x, Var) and x.op is not None
        found = fourier_routines.by_loops(self.b, op, x, result.type, is_spare)
        self.b.append(ops.RELABEL, (found, *result.type.shape), (result,))
        self.unpack(op.results, [result])

    def _host(self, op: Op) -> None:
        inner, outputs = op.param.run, op.results[len(op.param.measured) :]
        taken, given = (list(map(_is_complex, atoms)) for atoms in (op.operands, outputs))

        def run(values: Sequence[Any]) -> list[Any]:
            return _as_pairs(inner(_as_complex(values, taken)), given)

        operands = self.packed(op.operands)
        function = replace(op.param, run=run) if any(taken + given) else op.param
        results = [self.crossing(result) for result in op.results]
        self.b.append(op.primitive, operands, results, function)
        self.unpack(op.results, results)
