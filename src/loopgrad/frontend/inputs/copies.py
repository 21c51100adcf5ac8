"""Objects whose contents only their own C code can reach, such as Numba's typed lists.

Each call takes plain copies of them, which are compiled as lists, dicts or dataclasses.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol


class Copies(Protocol):
    """Those of one call. It is a leaf before each object that it has copied."""

    def plain(self, x: Any) -> Any: ...
    def declared(self, x: Any) -> Any:
        """See `Container.declared`."""

    def put_back(self) -> None: ...
    def restored(self, result: Any) -> Any:
        """With the caller's own objects in the place of their copies."""


# By the module of the objects' class.
COPIED: dict[str, Callable[[], Copies]] = {}


def with_originals(leaf: int, has_changes: bool, result: Callable[[Any], Any], run: Any) -> Any:
    made = result(run)
    if has_changes:
        run.leaves[leaf].put_back()
    return run.leaves[leaf].restored(made)
