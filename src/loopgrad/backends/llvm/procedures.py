"""Native functions that are written in Python with the builder, and the globals that they share."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cached_property, partial
from typing import Annotated

import numpy as np

from ...ir import BOOL, INT
from .builder import POINTER, VOID, Function, Operand, Place, Value, type_name

# The types of a procedure's parameters.
Int = Annotated[Value, INT]
Bool = Annotated[Value, BOOL]
Pointer = Annotated[Value, POINTER]


class Procedure:
    """`write(f, *params)` writes the body, and returns the result if there is one.

    It runs once. A call then brings the text into the caller's module.
    """

    def __init__(
        self, write: Callable[..., Value | None], attributes: str = "", linkage: str = "internal"
    ) -> None:
        self.name = write.__name__.lstrip("_")
        self._write, self._attributes, self._linkage = write, attributes, linkage

    @cached_property
    def _written(self) -> tuple[np.dtype, dict[str, str]]:
        f, hints = Function(), inspect.get_annotations(self._write, eval_str=True)
        params = [
            Value(f, f"%{x}", *hints[x].__metadata__) for x in hints if x not in ("f", "return")
        ]
        result = self._write(f, *params)
        result = Value(f, "", VOID) if result is None else result
        f.ret(result)
        signature = f"{result.type} @{self.name}({', '.join(map(str, params))})"
        f.define(f"{self._linkage} {signature} nounwind {self._attributes}")
        return result.dtype, f.symbols

    @property
    def address(self) -> Place:
        return Place(f"@{self.name}", symbols=self._written[1])

    def __call__(self, f: Function, *operands: Operand) -> Value:
        result, symbols = self._written
        f.symbols.update(symbols)
        return f.call(result, self.name, *operands)


def procedure(attributes: str) -> Callable[[Callable[..., Value | None]], Procedure]:
    return partial(Procedure, attributes=attributes)


def exported(write: Callable[..., Value | None]) -> Procedure:
    """One that can be called from outside its module."""
    return Procedure(write, linkage="")


def global_variable(name: str, dtype: np.dtype = INT, count: int = 1) -> Place:
    """It starts as zero, on cache lines of its own, so that no write slows another's readers."""
    definition = f"@{name} = global [{count} x {type_name(dtype)}] zeroinitializer, align 128"
    return Place(f"@{name}", dtype, symbols={name: definition})
