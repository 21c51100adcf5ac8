"""Lets calls share a version if they differ only in strings that it passes on, or never reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..frontend import Key, Leaves
from ..frontend.inputs.signatures import Tag


class _Unlike(Exception):
    pass


def loosened(key: Key, arguments: Leaves, others: Iterable[Key]) -> Iterator[tuple[Key, Leaves]]:
    """For each other key that differs only in strings, the call with those as leaves."""

    def merge(ours: Any, theirs: Any) -> Any:
        if type(ours) is not tuple or type(theirs) is not tuple:
            if type(ours) is not type(theirs) or ours != theirs:
                raise _Unlike
            return ours
        if _is_text(ours) and ours != theirs and (_is_text(theirs) or theirs[:1] == (Tag.TEXT,)):
            handles.append(np.float64(id(ours[2])))  # See Note [Handles].
            return Tag.TEXT, len(arguments.values) + len(handles) - 1
        if len(ours) != len(theirs):
            raise _Unlike
        return tuple(map(merge, ours, theirs))

    for other in others:
        handles: list[np.float64] = []
        try:
            loose = merge(key, other)
        except _Unlike:
            continue
        if handles:
            (leaves := arguments.copy()).values += handles
            yield loose, leaves


def _is_text(key: tuple) -> bool:
    return len(key) == 3 and key[0] is Tag.STATIC and key[1] is str
