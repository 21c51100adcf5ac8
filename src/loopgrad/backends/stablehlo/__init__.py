"""StableHLO: a module of static shapes, for XLA to run or for the user to take away."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ... import ops, passes
from ...ir import Block, CompileError, Program, Var
from ...transforms.padding import Guesser, Overflow, make_static
from .. import Outgrown
from .emission import Module, emit, kind_of, message_values
from .extrema import settle_extrema
from .guessing import Fixed, Growing
from .in_place import branches_as_loops
from .products import simplify_products

# No device has the memory for an array with more elements, and XLA may abort at the sight of one.
_MOST_ELEMENTS = 2**40


def static_form(program: Program, guesser: Guesser) -> Block:
    for op in program.body.walk():
        if isinstance(op.primitive, ops.Host):
            raise CompileError(
                f"`{op.param}` runs under Python, which a StableHLO module cannot call.",
                "Move it out of the compiled function, or use the `cpu` back end.",
                op.location,
            )
        if op.primitive.is_collective:
            problem = "A StableHLO module cannot run on a `Mesh`."
            raise CompileError(problem, "Use `vmap`, or the `cpu` back end.", op.location)
    block = passes.run(
        make_static(passes.run(program.body, settle_extrema), guesser),
        simplify_products,
        branches_as_loops,
    )
    for op in block.walk():
        if any((result.type.count or 0) > _MOST_ELEMENTS for result in op.results):
            raise MemoryError(f"no memory holds over {_MOST_ELEMENTS:,} elements\n{op.location}")
    return block


def export(program: Program, constants: Mapping[Var, Any], max_trips: int | None) -> Module:
    """The parameters that are not `constants` are those of `main`."""
    return emit(program.name, static_form(program, Fixed(max_trips)), constants, False)


def compile_program(program: Program) -> Executable:
    return Executable(program, Growing())


class Executable:
    def __init__(self, program: Program, guesses: Growing) -> None:
        from .device import Loaded  # Exporting needs no JAX.

        self._program, self._guesses = program, guesses
        module = emit(program.name, static_form(program, guesses))
        self._checks = module.checks
        self._run = Loaded(module.text, list(map(kind_of, program.body.params)))

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        body, (*found, status) = self._program.body, self._run(arguments)
        if status[0]:
            raise self._exception(status)
        lengths = iter(found[len(body.results) :])
        results = [
            buffer[tuple(slice(next(lengths) if n.terms else None) for n in x.type.shape)].copy()
            for x, buffer in zip(body.results, found, strict=False)
        ]
        for result, param in self._program.writes.items():
            arguments[param][...] = results[result]
            results[result] = arguments[param]
        return results

    def _exception(self, status: np.ndarray) -> BaseException:
        check = self._checks[status[0] - 1]
        values = message_values(check, status)
        if isinstance(check.param, Overflow):
            guesses = self._guesses.after(check.param, values[0])
            return Outgrown(partial(Executable, self._program, guesses))
        return check.param.exception(values, check.location)
