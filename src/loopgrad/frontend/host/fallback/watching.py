"""Makes sure that Python leaves alone what compiled code has read, before the call began."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....ir import CompileError, Location
from ...inputs import reads
from ...inputs.signatures import Read
from ...state import Trace
from ..reaching import Memento, Reach, reach_of

_PLAIN = (reads.closure_name, reads.own_attribute, reads.class_attribute, reads.attribute)


class Watch:
    """For one host call. What to watch is settled once the whole program is traced."""

    def __init__(self, name: str, location: Location | None) -> None:
        self._name, self._location = name, location
        self._reads: list[Read] = []
        # Leaves: those that the program has taken apart, and those that the prelude was given.
        self._data: list[int] = []
        self._objects: list[int] = []

    def settle(self, cx: Trace, reach: Reach) -> None:
        leaves, arrays = cx.inputs.leaves, reach.arrays

        def is_reached(read: Read) -> bool:
            owner = leaves.values[read.leaf] if read.leaf is not None else None
            if read.getter is reads.global_name:
                return (id(owner.__globals__), read.name) in reach.names  # type: ignore[union-attr]
            if read.getter not in _PLAIN or not _is_same(read.value(leaves), read.value(leaves)):
                return False
            is_named = (id(getattr(owner, "__dict__", None)), read.name) in reach.names
            return is_named or id(owner) in reach.objects or _is_reached_cell(read, owner, reach)

        self._reads = [x._replace(key=()) for x in cx.inputs.reads if is_reached(x)]
        self._data = [
            leaf
            for leaf, x in ((leaf, leaves.values[leaf]) for leaf in cx.inputs.leaf_of.values())
            if id(x) in reach.objects
            or (isinstance(x, np.ndarray) and any(np.may_share_memory(x, y) for y in arrays))
        ]
        if (structure := cx.inputs.structure) and reach.objects.keys() & structure.sample.rows:
            self._data += (i for i, x in enumerate(leaves.values) if id(x) in structure.sample.rows)
        given = {id(x) for entry in cx.log.preludes for x in entry.given} & reach.objects.keys()
        self._objects = [leaf for leaf, x in enumerate(leaves.values) if id(x) in given]

    def __call__(self, leaves: Sequence[Any], call: Callable[[], Any]) -> Any:
        if not (self._reads or self._data or self._objects):
            return call()
        before = self._state(leaves)
        data = reach_of(leaves[leaf] for leaf in self._data).objects.values()
        tables = reach_of(leaves[leaf] for leaf in self._objects).arrays
        memento = Memento([*data, *tables])
        result = call()
        if not (memento.is_current() and all(map(_is_same, before, self._state(leaves)))):
            raise CompileError(
                f"`{self._name}` runs under Python, and has changed an object that compiled code"
                " reads too.",
                "Have it return the new values, or call it outside the compiled function.",
                self._location,
            )
        return result

    def _state(self, leaves: Any) -> list[Any]:
        values = [read.getter(leaves[read.leaf], read.name) for read in self._reads]
        return values + [getattr(leaves[leaf], "shape", None) for leaf in self._objects]


def _is_reached_cell(read: Read, owner: Any, reach: Reach) -> bool:
    if read.getter is not reads.closure_name:
        return False
    return id(owner.__closure__[owner.__code__.co_freevars.index(read.name)]) in reach.objects


def _is_same(first: Any, second: Any) -> bool:
    is_value = type(first) is type(second) and (np.isscalar(first) or type(first) is tuple)
    return first is second or (is_value and repr(first) == repr(second))
