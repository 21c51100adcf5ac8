"""Calls of Python functions, made while the program runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..ir import Atom, Block, Builder, CompileError, Op, Primitive, Size, Type, Var
from .control import length_variable


@dataclass(frozen=True, eq=False)
class HostFunction:
    name: str
    # From NumPy scalars and arrays that it must neither change nor keep, to values that have
    # exactly the results' types.
    run: Callable[[Sequence[Any]], Sequence[Any]]
    # The result and the axis of each length that only `run` knows.
    measured: tuple[tuple[int, int], ...] = ()
    # A C function of the same scalars that does the same: its extension module, and its symbol.
    native: tuple[str, str] | None = None
    # Whether it may store its operands somewhere, and whether it may give back what others have.
    may_keep: bool = False
    may_recall: bool = False
    # Whether its results may not be of the form that was promised. See Note [Learning].
    is_guess: bool = False
    # Whether nothing is promised yet, so that the program ends with it.
    is_unforeseen: bool = False
    # What kept the function's source from compiling.
    why: CompileError | None = None
    # The axes of meshes whose members each make the call for themselves.
    members: tuple[Any, ...] = ()
    # For a `native` function that fills an array: its place among the operands, as an address.
    fills_at: int | None = None
    # Whether it is brief, never raises and changes nothing, so that any thread may call it.
    is_harmless: bool = False
    # Whether several of our threads may call it at once, with no GIL and no threads of its own.
    is_shareable: bool = False

    def __str__(self) -> str:
        return self.name


class Host(Primitive):
    """The HostFunction `param` of the operands. The lengths that it measures come first."""

    def __init__(self, name: str, is_effect: bool) -> None:
        self.name, self.is_effect = name, is_effect

    def evaluate(self, values: Sequence[Any], param: HostFunction) -> list[Any]:
        results = param.run(values)
        return [*(np.int64(results[i].shape[axis]) for i, axis in param.measured), *results]


# A host call runs exactly once each time that the program reaches it. A routine only computes.
HOST, ROUTINE = Host("host", True), Host("routine", False)
# A call of the recursive function `param`, whose body is still being traced.
RECURSE = Host("recurse", True)
# The first is made only if the program fails, and the others never. See Note [Write-backs].
WRITE_BACK, KEEP_ALIVE, RELEASE = (
    Host("write_back", True),
    Host("keep_alive", True),
    Host("release", True),
)

# A result's dtype and shape, with None for each length that only the function knows.
Promise = tuple[np.dtype, Sequence[Size | None]]


def call_host(
    b: Builder,
    primitive: Host,
    name: str,
    run: Callable[[Sequence[Any]], Sequence[Any]],
    operands: Sequence[Atom],
    promises: Sequence[Promise],
    native: tuple[str, str] | None = None,
    kind: type[HostFunction] = HostFunction,
    **traits: Any,
) -> list[Atom]:
    lengths = {
        (number, axis): length_variable()
        for number, (_, shape) in enumerate(promises)
        for axis, length in enumerate(shape)
        if length is None
    }
    results = [
        Var(Type(dtype, tuple(n or lengths[number, axis].size for axis, n in enumerate(shape))))
        for number, (dtype, shape) in enumerate(promises)
    ]
    function = kind(name, run, tuple(lengths), native, **traits)
    b.append(primitive, operands, (*lengths.values(), *results), function)
    return [result.atom for result in results]


def calls_host(block: Block) -> bool:
    return any(op.primitive in (HOST, ROUTINE) and not op.param.is_shareable for op in block.walk())


def is_repeatable(code: Block | Op) -> bool:
    """Whether running it again gives the same values, and nothing else."""
    return not any(op.primitive is HOST for op in code.walk())
