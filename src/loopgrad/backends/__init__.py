"""The back ends. Each turns a program into an executable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from ..ir import Program
from ..ops import named_axes

# Takes one value for each parameter: a number, or an aligned C-contiguous array in native byte
# order. Returns one for each result: a NumPy scalar, or an array that nothing else refers to. A
# result that overwrites a parameter is stored there, and that parameter is returned for it.
Executable = Callable[[Sequence[Any]], list[Any]]

_PACKAGES = {"cpu": "cpu", "reference": "reference", "xla": "stablehlo"}
NAMES = tuple(_PACKAGES)


class Outgrown(Exception):
    """An executable had too little room for a call, and has changed nothing."""

    def __init__(self, compile_larger: Callable[[], Executable]) -> None:
        self.compile_larger = compile_larger


def compile_program(program: Program, backend: str) -> Executable:
    compile_member = import_module(f"{__name__}.{_PACKAGES[backend]}").compile_program
    if backend == "xla" or not named_axes(program.body):
        return compile_member(program)
    return import_module(f"{__name__}.meshes").on_mesh(program, compile_member)
