"""The back ends. Each turns a program into an executable.

Read `reference/` first: it is the shortest. `cpu/` is built on `loop_ir/` and `llvm/`, and
`stablehlo/` is the one for XLA. `math/` and `meshes/` serve more than one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from ..ir import Backend, CompileError, Program
from ..ops import named_axes

# Takes one value for each parameter: a number, or an aligned C-contiguous array in native byte
# order. One that goes through `ops.STRIDED` has those strides instead. Returns one for each result:
# a NumPy scalar, or an array that nothing else refers to. A result that overwrites a parameter is
# stored there, and that parameter is returned for it.
Executable = Callable[[Sequence[Any]], list[Any]]

CPU = Backend("cpu", "cpu.compiling", is_native=True)
REFERENCE = Backend("reference", "reference")
XLA = Backend("xla", "stablehlo", calls_python=False, has_static_shapes=True, is_on_device=True)
TIMING = CPU._replace(package="cpu.instruments.timing", is_instrument=True)
NAN_FINDING = TIMING._replace(package="cpu.instruments.nans", finds_nans=True)
BY_NAME = {backend.name: backend for backend in (CPU, REFERENCE, XLA)}


class Outgrown(Exception):
    """An executable had too little room for a call, and has changed nothing."""

    def __init__(self, compile_larger: Callable[[], Executable]) -> None:
        self.compile_larger = compile_larger


def compile_program(program: Program, backend: Backend) -> Executable:
    compile_member = import_module(f"{__name__}.{backend.package}").compile_program
    if not (backend.calls_python and named_axes(program.body)):
        return compile_member(program)
    if backend.is_instrument:
        problem = "`find_nan` and `profile` do not take a function that runs on a mesh."
        raise CompileError(problem, "Give them the function that is mapped.", program.location())
    return import_module(f"{__name__}.meshes").on_mesh(program, compile_member)
