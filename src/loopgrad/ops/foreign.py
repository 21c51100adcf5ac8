"""Calls of C functions that work on arrays in place.

Note [Foreign calls]
A foreign call is a routine that needs no Python, so any thread may make it. An array that the
function changes is both an operand and a result, and a back end copies it only if the old value is
still needed. Room for output or scratch is an `empty` array that is changed.

The function is called once for each of a number of trips, which must touch different elements and
may run on different threads. A vector in the place of an integer has one for each trip.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..ir import ONE, ZERO, Atom, Builder, Op, Var
from . import binaries
from .host import ROUTINE, HostFunction
from .scalars.elementwise import apply


@dataclass(frozen=True, eq=False)
class Pointer:
    """To an element of an array in C order. One that is passed twice is the same memory twice."""

    array: Atom
    offset: Atom = ZERO
    is_changed: bool = False


class Address(NamedTuple):
    """The positions among the operands of an array, and of an offset in bytes."""

    array: int
    offset: int


@dataclass(frozen=True, eq=False)
class Foreign(HostFunction):
    """Its first operand is the number of trips."""

    # Each is an operand's position, an Address, or a list of those that is passed by reference, as
    # an array of 64-bit words.
    arguments: Sequence[Any] = field(kw_only=True)
    # The positions of the arrays that it is given, and of those that become its results.
    arrays: Sequence[int] = field(kw_only=True)
    changed: Sequence[int] = field(kw_only=True)


def is_foreign(op: Op) -> bool:
    return op.primitive is ROUTINE and isinstance(op.param, Foreign)


def call_foreign(
    b: Builder,
    native: tuple[str, str],
    arguments: Sequence[Any],
    trips: Atom = ONE,
    has_threads: bool = False,
) -> list[Atom]:
    """Gives the changed arrays. Each argument is an atom, a Pointer, or a list of those."""
    operands, addresses = [trips], dict[Pointer, Address]()

    def described(x: Any) -> Any:
        if isinstance(x, list):
            return list(map(described, x))
        if not isinstance(x, Pointer):
            operands.append(x)
            return len(operands) - 1
        if x not in addresses:
            offset = apply(b, "multiply", x.offset, x.array.type.dtype.itemsize)
            addresses[x] = Address(described(x.array), described(offset))
        return addresses[x]

    form = described(list(arguments))
    changed = [address.array for x, address in addresses.items() if x.is_changed]
    run, name = partial(_run, native, form, changed), native[1].split(".")[0]
    arrays = [address.array for address in addresses.values()]
    traits: Any = {"native": native, "is_shareable": not has_threads}
    function = Foreign(name, run, arguments=form, arrays=arrays, changed=changed, **traits)
    results = [Var(operands[i].type) for i in changed]
    b.append(ROUTINE, operands, results, function)
    return list(results)


def _run(native: tuple[str, str], form: Any, changed: Any, values: Sequence[Any]) -> list[Any]:
    """What machine code does, for the reference back end."""
    values = [np.array(x, order="C", copy=i in changed or None) for i, x in enumerate(values)]
    kept: list[Any] = []

    def word(x: Any, trip: int) -> int:
        if isinstance(x, list):
            kept.append(np.array([word(item, trip) for item in x], np.uint64))
            return kept[-1].ctypes.data
        if isinstance(x, Address):
            return values[x.array].ctypes.data + word(x.offset, trip)
        return int.from_bytes(values[x][trip if values[x].ndim else ()].tobytes(), "little")

    signature = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_uint64] * len(form))
    function = signature(binaries.address_of(*native))
    for trip in range(values[0]):
        if function(*[word(x, trip) for x in form]) and native[0] == binaries.SORTS:
            raise MemoryError
    return [values[i] for i in changed]
