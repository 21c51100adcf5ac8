"""StableHLO: a module of static shapes, for XLA to run or for the user to take away.

`transforms/padding` fixes the shapes, and `device.py` runs the module. Read `emission.py` first.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from ... import ops, passes
from ...ir import Block, CompileError, Op, Program, Var
from ...transforms.padding import TOO_LARGE, Guesser, Overflow, is_absurd, make_static
from .. import Outgrown
from .emission import Module, emit, kind_of, message_values
from .extrema import settle_extrema
from .in_place import branches_as_loops
from .products import simplify_products


def _prepared(program: Program) -> Program:
    """Guesses are about this program's variables, so it is made once for all of them."""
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
    return replace(program, body=passes.run(program.body, settle_extrema))


def static_form(program: Program, guesser: Guesser) -> Block:
    block = passes.run(make_static(program.body, guesser), simplify_products, branches_as_loops)
    for op in block.walk():
        if any(is_absurd(result.type) for result in op.results):  # XLA may abort at the sight.
            raise TOO_LARGE.exception((), op.location)
    return block


def export(program: Program, constants: Mapping[Var, Any], max_trips: int | None) -> Module:
    """The parameters that are not `constants` are those of `main`."""
    block = static_form(_prepared(program), Guesser.fixed(max_trips))
    return emit(program.name, block, constants, False)


def compile_program(program: Program) -> Executable:
    return Executable(_prepared(program))


class _Build(NamedTuple):
    """The program as it is compiled for one set of guesses."""

    guesses: Guesser
    checks: list[Op]
    run: Callable[[Sequence[Any]], list[np.ndarray]]


class Executable:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._proven = self._compiled(Guesser())
        # A larger build is on trial in the thread whose call outgrew the last. If it does not fit
        # in memory, later calls go on as before.
        self._trials: dict[int, _Build] = {}

    def _compiled(self, guesses: Guesser) -> _Build:
        from .device import Loaded, is_cpu  # Exporting needs no JAX.

        program = self._program
        module = emit(program.name, static_form(program, guesses), is_for_cpu=is_cpu())
        run = Loaded(module.text, list(map(kind_of, program.body.params)))
        return _Build(guesses, module.checks, run)

    def _grown(self, guesses: Guesser) -> Executable:
        self._trials[get_ident()] = self._compiled(guesses)
        return self

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        build = self._trials.pop(get_ident(), self._proven)
        body, (*found, status) = self._program.body, build.run(arguments)
        check = build.checks[status[0] - 1] if status[0] else None
        if check and isinstance(check.param, Overflow):
            guesses = build.guesses.after(check.param, *message_values(check, status))
            raise Outgrown(partial(self._grown, guesses))
        self._proven = build
        if check:
            raise check.param.exception(message_values(check, status), check.location)
        lengths = iter(found[len(body.results) :])
        results = [
            buffer[tuple(slice(next(lengths) if n.terms else None) for n in x.type.shape)].copy()
            for x, buffer in zip(body.results, found, strict=False)
        ]
        for result, param in self._program.writes.items():
            arguments[param][...] = results[result]
            results[result] = arguments[param]
        return results
