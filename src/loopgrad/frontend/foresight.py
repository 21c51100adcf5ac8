"""Works out, before the program runs, the values that its scalar arguments alone decide."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from ..ir import Atom, Const, Size, Var, variables

# The value of a parameter, or None for any other variable.
Given = Callable[[Var], Any]


class _Unforeseeable(Exception):
    pass


def foresee(atom: Atom, given: Given) -> Any:
    """The value as a NumPy scalar, or None if it depends on an array's contents or on a loop."""
    seen: dict[Var, Any] = {}

    def value(x: Atom) -> Any:
        if isinstance(x, Const):
            return x.value
        if isinstance(x, Size):
            exact = x.offset + sum(c * int(variable(var)) for var, c in x.terms)
            return np.int64((exact + 2**63) % 2**64 - 2**63)
        return variable(x)

    def variable(var: Var) -> Any:
        if var not in seen:
            op = var.op
            if op and isinstance(op.primitive, ops.Elementwise):
                seen[var] = op.primitive.evaluate([value(x) for x in op.operands], op.param)
            elif op or var.type.shape or (found := given(var)) is None:
                raise _Unforeseeable
            else:
                seen[var] = var.type.dtype.type(found)
        return seen[var]

    try:
        with np.errstate(all="ignore"):
            return value(atom)
    except (_Unforeseeable, ValueError):
        return None


def parameters(atom: Atom) -> list[Var]:
    """Those on which a foreseeable value depends."""
    found = list(variables(atom))
    for var in found:
        found += [used for used in (var.op.uses if var.op else ()) if used not in found]
    return [var for var in found if var.op is None]


class Guard(NamedTuple):
    """A compiled version is right only for calls in which `atom` has this value."""

    atom: Atom
    expected: Any

    def holds(self, given: Given) -> bool:
        found = foresee(self.atom, given)
        return found is not None and found.tobytes() == self.expected.tobytes()
