"""Constant evaluation: the values that a program's scalar parameters alone decide, and guards."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from ..ir import Atom, Var, value_of, variables

# The value of a parameter, or None for any other variable.
Given = Callable[[Var], Any]


class _Unknown(Exception):
    pass


def evaluate(atom: Atom, given: Given) -> Any:
    """The value as a NumPy scalar, or None if it depends on an array's contents or on a loop."""
    seen: dict[Var, Any] = {}

    def variable(var: Var) -> Any:
        if var not in seen:
            op = var.op
            if op and isinstance(op.primitive, ops.Elementwise):
                operands = [value_of(x, variable) for x in op.operands]
                seen[var] = op.primitive.evaluate(operands, op.param)
            elif op or var.type.shape or (found := given(var)) is None:
                raise _Unknown
            else:
                seen[var] = var.type.dtype.type(found)
        return seen[var]

    try:
        with np.errstate(all="ignore"):
            return value_of(atom, variable)
    except (_Unknown, ValueError):
        return None


def parameters(atom: Atom) -> list[Var]:
    """Those that `evaluate` asks for."""
    found = list(variables(atom))
    for var in found:
        found += [used for used in (var.op.uses if var.op else ()) if used not in found]
    return [var for var in found if var.op is None]


class Guard(NamedTuple):
    """A compiled version is right only for calls in which `atom` has this value."""

    atom: Atom
    expected: Any

    def holds(self, given: Given) -> bool:
        found = evaluate(self.atom, given)
        return found is not None and found.tobytes() == self.expected.tobytes()
