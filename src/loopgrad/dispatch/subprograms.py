"""A part of a program that is compiled by itself, for a library's solver to call back.

Note [Subprograms]
MINPACK and its kin call the user's function thousands of times. So that function becomes a program
of its own, whose first parameters are the values that it closes over. Those are operands of the
host call that runs the solver, which so has no derivative but the one that its caller adds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from .. import backends
from ..backends.cpu.runtime import c_api
from ..backends.cpu.runtime import executable as cpu
from ..backends.cpu.runtime.host_calls import layout
from ..backends.llvm.builder import C_INT, POINTER, Value
from ..frontend.state.recipes import Plan
from ..ir import FLOAT, INT, Backend, Program, Size, Var, reporting_faults, value_of
from .compiler import compiling, optimised
from .native.code import Code
from .native.matching import ALIGNED, C_CONTIGUOUS
from .native.running import Run


class Subprogram:
    """Its last `count` parameters are the function's own. It is compiled when first needed."""

    def __init__(self, program: Program, backend: Backend, count: int, make_result: Plan) -> None:
        self.program, self.backend, self.make_result = program, backend, make_result
        params = program.body.params
        self._closed, self._own = params[: len(params) - count], params[len(params) - count :]

    def __getstate__(self) -> dict[str, Any]:
        names = ("executable", "make_result", "_closed", "_own")
        return {name: getattr(self, name) for name in names}

    @cached_property
    def executable(self) -> backends.Executable:
        with compiling(), reporting_faults(self.program.location):
            return backends.compile_program(optimised(self.program), self.backend)

    def bind(self, *closed: Any) -> Callable[..., Any]:
        """The function, for as long as the arrays among these values are left alone."""
        if not self._entry:
            return partial(self._call, None, closed)
        words = self._words.pack(*[id(x) if type(x) is np.ndarray else x for x in closed])
        return partial(self._entry, np.frombuffer(words, INT), closed)

    def _call(self, words: Any, closed: Sequence[Any], *args: Any) -> Any:
        given, known = [], dict(zip(self._closed, closed, strict=True))
        for x, param in zip(args, self._own, strict=True):
            shape = tuple(value_of(n, known.__getitem__) for n in param.type.shape)
            x = np.asarray(x).astype(param.type.dtype, "C", "same_kind", copy=False)
            given.append(np.require(x.reshape(shape), requirements="A")[()])
        return self.make_result(self.executable([*closed, *given]))

    @cached_property
    def _words(self) -> Any:
        return layout(INT if x.type.shape else x.type.dtype for x in self._closed)

    @cached_property
    def _entry(self) -> Callable[..., Any] | None:
        """Does what `_call` does, for floats and clean arrays of them."""
        executable = self.executable
        if not isinstance(executable, cpu.Executable):
            return None
        if any(x.type.dtype != FLOAT for x in self._own):
            return None
        with compiling():
            code = Code()
            words, _, *given = code.arguments(2 + len(self._own))
            start = code.load(code.field(words, c_api.ARRAY.data, POINTER))
            sent = [code.load(code.word(start, i)) for i in range(len(self._closed))]
            word_of: dict[Any, Value] = dict(zip(self._closed, sent, strict=True))
            word_of |= dict(zip(executable.interface.params, sent, strict=False))

            def length(size: Size) -> Value:
                return sum((word_of[var] * c for var, c in size.terms), code.value(size.offset))

            sent += [_argument(code, *pair, length) for pair in zip(given, self._own, strict=True)]
            run = Run(code, executable, ())
            run.start(sent, length, ())
            slow = partial(Subprogram._call, _without_entry(self))
            return code.finish(run.result(self.make_result, ()), slow)


def _without_entry(subprogram: Subprogram) -> Subprogram:
    """The collector cannot follow a cycle through an entry."""
    copy = object.__new__(Subprogram)
    vars(copy).update(subprogram.__getstate__())
    return copy


def _argument(code: Code, x: Value, param: Var, length: Callable[[Size], Value]) -> Value:
    if not param.type.shape:
        kind = code.type_of(x)
        code.require(kind.equal(code.constant(float)) | kind.equal(code.constant(np.float64)))
        return code.api("PyFloat_AsDouble", x, result=FLOAT)
    code.require_type(x, np.ndarray)
    code.require_same(code.load(code.field(x, c_api.ARRAY.descr, POINTER)), code.constant(FLOAT))
    code.require_same(code.load(code.field(x, c_api.ARRAY.nd, C_INT)), param.type.rank)
    clean = C_CONTIGUOUS | ALIGNED
    code.require_same(code.load(code.field(x, c_api.ARRAY.flags, C_INT)) & clean, clean)
    lengths = code.load(code.field(x, c_api.ARRAY.dimensions, POINTER))
    for axis, size in enumerate(param.type.shape):
        code.require_same(code.load(code.word(lengths, axis)), length(size))
    return x
