"""Lets a class that only compiled versions still refer to be freed, and those versions with it.

A version refers to its classes in too many ways to do so weakly. So for the length of each full
collection, the tables give up the version and its class holds it, which leaves a cycle to collect.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from ..frontend import Key, Traced

Table = dict[Any, list[Any]]

_IMMUTABLE, _HEAP_TYPE = 1 << 8, 1 << 9
_PLACE = "__loopgrad_versions__"
# In the order in which they were first met.
_met: WeakKeyDictionary[type, None] = WeakKeyDictionary()
_holders: WeakSet[type] = WeakSet()


def classes_in(key: Key, traced: Traced) -> list[type]:
    """Those written in Python that a version names, with the latest to be met first."""
    named = _named((key, *(read.key for read in traced.reads), *traced.essences))
    own = {kind for kind in named if kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE) == _HEAP_TYPE}
    _met.update(dict.fromkeys(own))
    return [kind for kind in _met if kind in own][::-1]


def _named(item: Any) -> Iterator[type]:
    if isinstance(item, type):
        yield item
    for part in item if type(item) is tuple else ():
        yield from _named(part)


def _is_nameless(kind: type) -> bool:
    """Whether its module does not hold it, as when a function has defined it."""
    found: Any = sys.modules.get(kind.__module__)
    for name in kind.__qualname__.split("."):
        found = getattr(found, "__dict__", {}).get(name)
    return found is not kind


def hand_to_classes(tables: Iterable[Table]) -> list[Table]:
    """Returns the tables that have given up a version."""
    is_nameless, changed = functools.cache(_is_nameless), []
    for table in tables:
        count = 0
        for key, versions in list(table.items()):
            for version in versions[:]:
                if holder := next(filter(is_nameless, version.classes), None):
                    if holder not in _holders:
                        type.__setattr__(holder, _PLACE, [])
                        _holders.add(holder)
                    vars(holder)[_PLACE].append((table, key, version))
                    versions.remove(version)
                    count += 1
            if not versions:
                del table[key]
        changed += [table] if count else []
    return changed


def take_back() -> None:
    """From the classes that have lived."""
    while _holders:
        holder = _holders.pop()
        for table, key, version in vars(holder)[_PLACE]:
            table.setdefault(key, []).append(version)
        type.__delattr__(holder, _PLACE)
