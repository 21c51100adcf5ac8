"""Packs the dicts and sets that a call is given. See Note [Hash tables] in containers/tables/."""

from __future__ import annotations

import ctypes
import enum
from collections.abc import Sequence
from itertools import chain
from types import FunctionType
from typing import Any

import numpy as np

from ..values import DICTS

TABLES = DICTS | {set}
# In the place of an entry's number. No hash is NONE either.
NONE, DELETED = -1, -2

PLAIN_KEYS = (
    int,
    float,
    complex,
    np.number,
    np.bool_,
    np.datetime64,
    str,
    bytes,
    type(None),
    enum.Enum,
)
# A longer one is packed. Parameters and settings come by name, and are faster if they are not.
_LONG, _MANY_SETTINGS, _MANY_PARAMETERS = 16, 96, 256


def is_long(table: Any) -> bool:
    if len(table) <= _LONG or type(table) is set:
        return len(table) > _LONG
    key, value = next(iter(table.items()))
    if holds_arrays(value):
        return len(table) > _MANY_PARAMETERS
    return not (type(key) is str and isinstance(value, PLAIN_KEYS)) or len(table) > _MANY_SETTINGS


def holds_arrays(x: Any) -> bool:
    """Judging by its first items."""
    for _ in range(_LONG):  # It may hold itself.
        if not isinstance(x, dict | list | tuple):
            break
        x = next(iter(x.values() if isinstance(x, dict) else x), None)
    return hasattr(x, "__array__") and not isinstance(x, np.generic)


def is_plain_key(x: Any) -> bool:
    """Whether it has the same hash and the same equals for as long as it lives."""
    if isinstance(x, tuple):
        return type(x).__hash__ is tuple.__hash__ and all(map(is_plain_key, x))
    return (isinstance(x, PLAIN_KEYS) and not hasattr(x, "__dict__")) or isinstance(x, enum.Enum)


def common_factory(tables: Sequence[Any]) -> tuple | None:
    """In a tuple. None if those of the defaultdicts differ."""

    def essence(factory: Any) -> Any:
        is_bare = type(factory) is FunctionType and not (
            factory.__closure__ or factory.__defaults__
        )
        return id(factory.__code__ if is_bare else factory)

    factories = [table.default_factory for table in tables]
    return (factories[0],) if len(set(map(essence, factories))) == 1 else None


def entries_of(tables: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The keys of all of them, and their values."""
    keys = list(chain.from_iterable(tables))
    if type(tables[0]) is set:
        return keys, [None] * len(keys)
    return keys, list(chain.from_iterable(map(type(tables[0]).values, tables)))


def parts_of(rows: Sequence[tuple]) -> list[list[Any]]:
    """`zip(*rows)`, in one pass and without an iterator for each."""
    width = tuple.__len__(rows[0])
    flat = list(chain.from_iterable(rows if type(rows[0]) is tuple else map(tuple.__iter__, rows)))
    return [flat[place::width] for place in range(width)]


class _SetBody(ctypes.Structure):
    """What follows the header of a PySetObject. See Include/cpython/setobject.h."""

    _fields_ = tuple(
        (name, ctypes.c_ssize_t) for name in ("fill", "used", "mask", "table", "hash", "finger")
    )


def index_of_sets(sets: Sequence[set | frozenset]) -> list[np.ndarray]:
    """Each one's mask, fill and finger, and then the slots of all, as they are in the real sets."""
    bodies = [_SetBody.from_address(id(x) + object.__basicsize__) for x in sets]
    heads = np.array([(x.mask, x.fill, x.finger) for x in bodies]).T.copy()
    # Each slot has the address of a key, and then its hash. A deleted one has a key too.
    raw = b"".join([ctypes.string_at(x.table, 16 * (x.mask + 1)) for x in bodies])
    addresses, hashes = np.frombuffer(raw, np.int64).reshape(-1, 2).T
    is_used = (addresses != 0) & (hashes != NONE)
    entries = np.where(is_used, is_used.cumsum() - 1, np.where(addresses == 0, NONE, DELETED))
    return [*heads, np.column_stack((np.where(is_used, hashes, NONE), entries)).ravel()]


def _index_of_dicts(counts: np.ndarray) -> list[np.ndarray]:
    """As `index_of_sets`, without the slots. At most half of them will be used."""
    masks = 2 ** np.frexp(np.maximum(2 * counts, 7))[1].astype(np.int64) - 1
    return [masks, counts.copy(), np.zeros_like(counts)]


def index_of(tables: Sequence[Any]) -> list[np.ndarray]:
    """Each entry's table, the fields of a Head but the last, and for sets the slots."""
    counts = np.fromiter(map(len, tables), np.int64, len(tables))
    is_set = type(tables[0]) is set
    masks, fills, fingers, *slots = index_of_sets(tables) if is_set else _index_of_dicts(counts)
    ends, starts = counts.cumsum(), (masks + 1).cumsum() - masks - 1
    firsts, lasts = (np.where(counts, x, NONE) for x in (ends - counts, ends - 1))
    owners = np.repeat(np.arange(len(tables)), counts)
    return [owners, starts, masks, counts, fills, firsts, lasts, fingers, *slots]


def spelling_of(members: set, _: str = "") -> str:
    """All that decides what a short set does."""
    *heads, slots = index_of_sets([members])
    return f"{list(members)!r} {np.concatenate((*heads, slots[1::2])).tolist()}"
