"""Tells whether some objects still hold what they did, several times faster than a walk can."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from itertools import chain
from operator import is_
from typing import Any


class Snapshot:
    """It keeps all that it has seen alive, so nothing new can have the address of something old."""

    def __init__(self, objects: Sequence[Any], containers: Sequence[Any]) -> None:
        """The `containers` include the dicts of the `objects`, whose slots must all be set."""
        self._holders, self._containers = (*objects, *containers), containers
        self._dicts = [x for x in containers if isinstance(x, dict)]
        self._lengths, self._held = self._look()

    def _look(self) -> tuple[list[int], list[Any]]:
        held = gc.get_referents(*self._holders)
        held += chain.from_iterable(self._dicts)  # The collector leaves out keys that are strings.
        return [len(held), *map(len, self._containers)], held

    def is_current(self) -> bool:
        lengths, held = self._look()
        return lengths == self._lengths and all(map(is_, held, self._held))
