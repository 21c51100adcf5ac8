"""What a framework holds of a bridged call, to run it, batch it and differentiate it later."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..api.object_trees import tree_map
from ..api.vmap import vmap
from ..dispatch import Function
from ..frontend import Leaves
from ..frontend.inputs.array_likes import is_array
from .flat import Filled, Hole, Outline, Outlined, Pull, Push


class Snapshot:
    """Tells whether all that a function reads, besides its tensors, is as it was at its call.

    A framework may run the function again long after, and would then mix two calls' values.
    """

    def __init__(self, function: Function, args: tuple) -> None:
        self._function, self._args = function, args
        # The leaves stay alive, so that no other array takes the address of one.
        self._version, self._leaves = function.resolve(args)
        self._marks = self._marks_of(self._leaves)

    def _marks_of(self, leaves: Leaves) -> list[Any]:
        stand_ins = set(map(id, self._args))
        return [_mark(x) for x in leaves.values if id(x) not in stand_ins]

    def require_unchanged(self) -> None:
        version, leaves = self._function.resolve(self._args)
        if version is not self._version or self._marks_of(leaves) != self._marks:
            raise RuntimeError(
                "Something that a bridged function reads has changed since its call began,"
                " and the framework needs to run it again. Pass what changes as a tensor."
            )


def _mark(x: Any) -> Any:
    """A read-only array is trusted not to change, which spares reading all of it."""
    if isinstance(x, int | float | complex | np.generic):
        return repr(x)
    if not isinstance(x, np.ndarray):
        return id(x) if is_array(x) else None
    if _is_frozen(x):
        return x.shape, x.ctypes.data
    return x.shape, zlib.crc32(np.ascontiguousarray(x).data)


def _is_frozen(x: Any) -> bool:
    """A read-only view changes with its base."""
    return not isinstance(x, np.ndarray) or (not x.flags.writeable and _is_frozen(x.base))


@dataclass(frozen=True, eq=False)
class Operation:
    """A flat function. It has no snapshot if nothing will run it later."""

    flat: Function
    snapshot: Snapshot | None

    def require_current(self) -> None:
        if self.snapshot:
            self.snapshot.require_unchanged()

    def outlines(self, stand_ins: Sequence[np.ndarray]) -> tuple[Outline, ...]:
        return Function(Outlined(), (self.flat,))(*stand_ins)

    def pushed(self, count: int, positions: Sequence[int]) -> Operation:
        self.require_current()
        return replace(self, flat=Function(Push(count, tuple(positions)), (self.flat,)))

    def pulled(self, count: int, positions: Sequence[int]) -> Operation:
        self.require_current()
        return replace(self, flat=Function(Pull(count, tuple(positions)), (self.flat,)))

    def batched(self, axes: Sequence[int | None]) -> Operation:
        return replace(self, flat=vmap(self.flat, tuple(axes)))


def call(f: Callable[..., Any], arguments: tuple[tuple, dict[str, Any]], bridge: Any) -> Any:
    """`bridge` is the framework's module in this package."""
    tensors: list[Any] = []

    def take(tensor: Any) -> Hole:
        tensors.append(tensor)
        return Hole(len(tensors) - 1)

    holed = tree_map(bridge.TENSOR, take, arguments)
    outlined = Function(Outlined(), (Function(Filled(False), (f, holed)),))
    stand_ins = tuple(map(bridge.stand_in, tensors))
    form = outlined(*stand_ins)
    snapshot = Snapshot(outlined, stand_ins) if bridge.may_run_later() else None
    results = bridge.apply(Operation(Function(Filled(True), (f, holed)), snapshot), *tensors)
    return tree_map(Outline, lambda outline: results[outline.number], form)
