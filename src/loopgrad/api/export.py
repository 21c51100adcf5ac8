"""`export`: a function as a StableHLO module that needs nothing of ours to run."""

from __future__ import annotations

import operator
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..backends import XLA
from ..dispatch.compiler import compiling, optimised, trace
from ..dispatch.refusals import addressed
from ..frontend import Leaves, Traced, Transformation, Transformed
from ..frontend.arrays import memory
from ..frontend.containers import trees
from ..frontend.inputs.array_likes import is_array
from ..frontend.inputs.codes import is_coded
from ..frontend.inputs.parameters import RARE_CASES, given
from ..frontend.outputs.results import changed_places
from ..frontend.state import Trace
from ..frontend.values import Cell, Value
from ..ir import Builder, CompileError, Op, Program, Var, constant, reporting_faults
from ..passes import inline


@dataclass(frozen=True)
class Flat(Transformation):
    """The function, with a new array for each array and number in its result."""

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        result = cx.call(parts[0], *args, **kwargs)
        tree, atoms = trees.flatten_numbers(cx, result, "An exported module")
        if any(x is not None for x in tree.statics):
            problem = "An exported function can return only arrays and numbers."
            cx.reject(problem, "Hold them in tuples, lists, dicts or dataclasses.")
        records = (
            place for place in changed_places(cx.inputs, cx.heap) if not isinstance(place, Cell)
        )
        if any(cx.load(place) != cx.inputs.initial[place] for place in records):
            problem = "An exported function cannot change the caller's lists, dicts or objects."
            cx.reject(problem, "Return the new values.")
        return tuple(memory.new_array(cx, atom) for atom in atoms)


def export(f: Callable[..., Any], /, *args: Any, max_trips: int | None = None) -> str:
    """`f` for arrays of these shapes and dtypes, as the text of a StableHLO module.

    `main` takes the arrays among the arguments, in order. All else that `f` reads is a constant.
    It returns the arrays and numbers in the result, then the new contents of each argument that `f`
    writes to, then the lengths that only the run knows, and last an int32 status that is 0 unless
    `f` raised. A comment at the top of the module lists these.

    `max_trips` gives room to a list or a tape that grows in a loop whose trips have no bound.
    """
    from ..backends import stablehlo

    if not callable(f):
        raise TypeError(f"export takes a function and its arguments, not {type(f).__name__}")
    if max_trips is not None and operator.index(max_trips) < 0:
        raise ValueError(f"max_trips cannot be negative, as {max_trips} is")
    arguments = Leaves(is_flat=True)
    callee = arguments.add(Transformed(Flat(), (f,)))
    first = len(arguments.values)
    key = (callee, tuple(map(arguments.add, args)), ())
    taken = [i for i, x in enumerate(arguments.values) if i >= first and is_array(x)]
    try:
        with compiling():
            name = getattr(f, "__name__", "function")
            traced = trace(name, key, arguments, dict.fromkeys(RARE_CASES), XLA, Transformed)
            with reporting_faults(traced.program.location):
                program, constants = _closed(traced, arguments, taken)
                module = stablehlo.export(program, constants, max_trips)
    except CompileError as error:
        raise addressed(error) from None
    return textwrap.indent("\n".join(_legend(program, module.checks)), "// ") + "\n" + module.text


def _closed(traced: Traced, arguments: Leaves, taken: list[int]) -> tuple[Program, dict[Var, Any]]:
    """The program with its written arguments last, and the arrays that are its constants.

    `taken` are the leaves that `main` takes.
    """
    program, leaves, b = traced.program, traced.with_reads(arguments), Builder()
    places = list(traced.params.values())
    if not all(places[param] in taken for param in program.writes.values()):
        problem = "An exported function writes to an array that is not one of its arguments."
        raise CompileError(problem, "Pass that array as an argument.", program.location())
    own = (leaves.values[place] for place in places if isinstance(place, int))
    if any(isinstance(x, np.ndarray) and is_coded(x.dtype) for x in own):
        problem = "An exported function takes an array of times, float16 or strings."
        raise CompileError(problem, "Give it plain numbers.", program.location())
    fixed = {
        param: given(traced.params, leaves, var)
        for param, var in zip(program.body.params, traced.params, strict=True)
        if traced.params[var] not in taken
    }
    numbers = {var: constant(x, var.type.dtype) for var, x in fixed.items() if not var.type.shape}
    results = inline(b, program.body, [numbers.get(p, p.atom) for p in program.body.params])
    written = sorted(program.writes, key=program.writes.__getitem__)
    order = [*(i for i in range(len(results)) if i not in written), *written]
    body = b.scope.finish([results[i] for i in order], program.body.params)
    writes = {order.index(i): taken.index(places[program.writes[i]]) for i in written}  # type: ignore[arg-type]
    closed = optimised(Program(program.name, body))
    return replace(closed, writes=writes), fixed


def _legend(program: Program, checks: list[Op]) -> Iterator[str]:
    results = program.body.results
    yield f"`{program.name}`, exported by loopgrad."
    for result, param in program.writes.items():
        yield f"Result {result} is the new contents of argument {param}."
    padded = (
        (i, axis) for i, x in enumerate(results) for axis, n in enumerate(x.type.shape) if n.terms
    )
    for number, (result, axis) in enumerate(padded, len(results)):
        yield f"Result {number} is the length of result {result} on axis {axis}, without padding."
    yield "The last result is a status. Unless it is 0, the others mean nothing."
    for status, check in enumerate(checks, 1):
        where = check.location and f" at {Path(check.location.file).name}:{check.location.line}"
        yield f"  {status}: {check.param.kind.__name__}{where or ''}"
