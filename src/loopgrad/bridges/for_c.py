"""`cfunc`: a compiled function behind a C function pointer."""

from __future__ import annotations

import ctypes
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from .. import ops
from ..api.options import function
from ..backends import CPU
from ..backends.complex_pairs import real_form
from ..backends.cpu.building import build
from ..backends.cpu.compiling import plan_for
from ..backends.cpu.emit import c_entry
from ..backends.cpu.emit.emission import emit
from ..backends.cpu.runtime.executable import Executable
from ..backends.cpu.runtime.workspace import Workspace
from ..backends.llvm.builder import POINTER
from ..backends.loop_ir import target
from ..dispatch.compiler import compiling, optimised, trace
from ..dispatch.refusals import addressed
from ..frontend import Leaves, Traced, Transformation, Transformed
from ..frontend.arrays import memory
from ..frontend.arrays.conversion import as_atom, dtype_of
from ..frontend.inputs.codes import is_coded
from ..frontend.inputs.parameters import LONGEST_SYMBOL, RARE_CASES, given
from ..frontend.outputs.results import changed_places
from ..frontend.state import Trace
from ..frontend.values import Array, Cell, Scalar, Value, is_number, kind_of
from ..ir import INT, Builder, CompileError, Program, Type, Var, constant, reporting_faults
from ..passes import inline
from .c_signatures import Parameter, parsed

# Nothing tells when the last copy of an address has gone, so the code is never freed.
_kept: list[Any] = []


def cfunc(f: Callable[..., Any], signature: str, *, on_error: float | None = None) -> Any:
    """`f`, compiled now, as a ctypes function pointer whose `address` C can call with no GIL.

    `signature` is a C declaration, such as "double(int n, const double x[n], void *)". `f` gets
    each number, and each pointer as an array of the declared shape, but no plain `void *`.

    Arrays that `f` reads from outside are read in place at each call. All else that it reads is
    fixed now. If it raises, the call returns `on_error`, which is NaN or 0 by default, and Python
    raises the exception as soon as it runs again.
    """
    result, parameters = parsed(signature)
    gives = result and np.dtype(np.dtype(result).str)
    if gives is not None and on_error is None:
        on_error = math.nan if gives.kind == "f" else 0
    failed = None if gives is None else gives.type(on_error)
    try:
        with compiling():
            address = _compiled(function(f), parameters, failed)
    except CompileError as error:
        raise addressed(error) from None
    pointer: Any = ctypes.CFUNCTYPE(result, *(x.declared for x in parameters))(address)
    pointer.address = address
    return pointer


@dataclass(frozen=True)
class _FromC(Transformation):
    """Calls the function on variables that tracing cannot evaluate, so that no guard has them."""

    parameters: tuple[Parameter, ...]
    variables: tuple[Var, ...]
    result: np.dtype | None

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        """Each argument is an array, which only lends its leaf."""
        inputs, values = cx.inputs, list[Value]()
        leaves = [inputs.params.pop(inputs.initial[x.cell]) for x in args]
        for parameter, var, lent in zip(self.parameters, self.variables, args, strict=True):
            if parameter.lengths:
                lent.cell.shape, lent.cell.is_writeable = var.type.shape, not parameter.is_const
                inputs.initial[lent.cell] = var
                values.append(lent)
            else:
                inputs.scalars.add(var)
                values.append(Scalar(var.atom, var.type.dtype != np.float32))
        try:
            result = cx.call(parts[0], *values)
        finally:
            own = sorted(zip(self.variables, leaves, strict=True), key=lambda x: x[0].type.rank)
            inputs.params.update(own)
        if not all(isinstance(place, Cell) for place in changed_places(inputs, cx.heap)):
            problem = "A C function cannot change Python's lists, dicts, objects or globals."
            cx.reject(problem, "Keep what changes in an array.")
        return None if self.result is None else self._returned(cx, result, self.result)

    def _returned(self, cx: Trace, value: Value, dtype: np.dtype) -> Value:
        is_one = is_number(value) or (isinstance(value, Array) and not value.shape)
        if not (is_one and dtype_of(cx, value).kind in ("biuf" if dtype.kind == "f" else "biu")):
            problem = (
                f"The signature returns {dtype}, but the function a {kind_of(value).__name__}."
            )
            cx.reject(problem, "Return one such number, and write any others through a pointer.")
        # As a Python number, it is checked against the range of the dtype.
        number = cx.call(float if dtype.kind == "f" else int, value)
        return memory.new_array(cx, as_atom(cx, number, dtype))


def _variables(parameters: list[Parameter]) -> list[Var]:
    """Every integer becomes an int64."""
    found = [
        Var(Type(INT if x.dtype.kind in "iu" else x.dtype), x.name) for x in parameters if x.dtype
    ]
    sizes = {
        x.name: var.size
        for x, var in zip(parameters, found, strict=True)
        if var.type.dtype == INT and not x.lengths
    }
    for i, x in enumerate(parameters):
        if x.lengths and x.dtype:
            found[i] = Var(Type(x.dtype, x.shape(sizes)), x.name)
    for length in (var for x in found for n in x.type.shape for var, _ in n.terms):
        length.low, length.high = 0, LONGEST_SYMBOL
    return found


def _compiled(f: Callable[..., Any], parameters: list[Parameter], failed: Any) -> int:
    taken = [x for x in parameters if x.dtype is not None]
    variables, arguments = _variables(taken), Leaves()
    stage = _FromC(tuple(taken), tuple(variables), None if failed is None else failed.dtype)
    callee = arguments.add(Transformed(stage, (f,)))
    key = (callee, tuple(arguments.add(np.empty(1, x.dtype)) for x in taken), ())
    name = getattr(f, "__name__", "function")
    traced = trace(name, key, arguments, dict.fromkeys(RARE_CASES), CPU, Transformed)
    with reporting_faults(traced.program.location):
        program, outside = _closed(traced, arguments, variables)
        own = iter(variables)
        places = [
            c_entry.Argument(
                POINTER if x.lengths or x.dtype is None else x.dtype,
                None if x.dtype is None else next(own),
            )
            for x in parameters
        ]
        report, machine = _Reporter(), target.host()
        entry = c_entry.Entry(program, places, outside, failed, id(report))
        units, interface = emit(plan_for(real_form(program), machine), machine, entry.write)
        report.executable = Executable(interface, build(units, machine))
    _kept.append((report, outside))
    return report.executable.address_of(c_entry.NAME)


def _closed(traced: Traced, arguments: Leaves, own: list[Var]) -> tuple[Program, dict[Var, Any]]:
    """The program with the numbers from outside as constants, and the arrays from outside."""
    program, leaves, b = traced.program, traced.with_reads(arguments), Builder()
    value_of = partial(given, traced.params, leaves)
    outside = {var: value_of(var) for var in traced.params if var not in own}
    numbers = {var: constant(x, var.type.dtype) for var, x in outside.items() if not var.type.shape}
    params = program.body.params
    body = b.scope.finish(inline(b, program.body, [numbers.get(x, x.atom) for x in params]), params)
    closed = optimised(replace(program, body=body))
    for op in closed.body.walk():
        if op.primitive is ops.HOST:
            problem = f"A C function cannot call Python, as this one does for `{op.param}`."
            raise CompileError(problem, "Do that outside the function.", op.location)
    arrays = {var: x for var, x in outside.items() if var not in numbers}
    for var in outside:
        place = traced.params[var]
        x = leaves.values[place] if isinstance(place, int) else None
        if (var in arrays or isinstance(x, np.ndarray)) and not _is_read_in_place(x):
            problem = f"A C function cannot read `{var.name or 'an array'}` in place."
            rewrite = "Make it a contiguous NumPy array of numbers, with at least one axis."
            raise CompileError(problem, rewrite, program.location())
    return closed, arrays


def _is_read_in_place(x: Any) -> bool:
    if not isinstance(x, np.ndarray) or is_coded(x.dtype):
        return False
    return bool(x.ndim and x.flags.c_contiguous and x.flags.aligned and x.dtype.isnative)


class _Reporter:
    """What the entry calls after a failure. The main thread raises what this does, later."""

    executable: Executable

    def __call__(self, status: int, words: int) -> None:
        if threading.get_ident() == threading.main_thread().ident:
            self._raise(status, words)
        try:
            self._raise(status, words)
        except BaseException as error:
            threading.excepthook(threading.ExceptHookArgs((type(error), error, None, None)))

    def _raise(self, status: int, words: int) -> NoReturn:
        workspace = Workspace(0, self.executable.interface.word_count)
        ctypes.memmove(workspace.words, words, ctypes.sizeof(workspace.words))
        self.executable.fail(status, workspace)
