"""The memory that a program works in. It is kept between calls, so that they fault in no pages."""

from __future__ import annotations

import ctypes
import os
import threading
import weakref

from ..emit.frames import SLOT_WORDS
from . import system

# Idle workspaces above the first size are emptied, oldest first, to keep their sum below the
# second. The latest is kept whatever its size.
LARGE = 2**20
_IDLE_LIMIT = 2**29

_large: weakref.WeakKeyDictionary[Workspace, None] = weakref.WeakKeyDictionary()
_large_lock = threading.Lock()
os.register_at_fork(
    before=_large_lock.acquire,
    after_in_parent=_large_lock.release,
    after_in_child=_large_lock.release,
)


class Workspace:
    """Serves one call at a time. runtime.ll gives the table's layout."""

    def __init__(self, slot_count: int, word_count: int) -> None:
        self.table = (ctypes.c_uint64 * (1 + SLOT_WORDS * slot_count))()
        self.words = (ctypes.c_uint64 * max(word_count, 1))()
        self.addresses = ctypes.addressof(self.words), ctypes.addressof(self.table)
        # Holds None while no call has this workspace. A native entry takes it faster than a lock.
        self.vacancy = {None}
        weakref.finalize(self, _empty, self.table).atexit = False

    def take(self) -> bool:
        """Whether it was free."""
        try:
            self.vacancy.pop()
        except KeyError:
            return False
        return True

    def data(self, slot: int) -> int:
        return self.table[self.data_word(slot)]

    @staticmethod
    def data_word(slot: int) -> int:
        return 1 + SLOT_WORDS * slot

    def empty(self) -> None:
        _empty(self.table)

    def set_aside(self) -> None:
        """End the call that holds this workspace."""
        self.vacancy.add(None)
        if self.table[0] > LARGE:
            with _large_lock:
                _large.pop(self, None)
                others = list(_large)
                _large[self] = None
                for other in others:
                    if sum(kept.table[0] for kept in _large) > _IDLE_LIMIT and other.take():
                        other.empty()
                        other.vacancy.add(None)
                        del _large[other]


def _empty(table: ctypes.Array) -> None:
    for block in table[SLOT_WORDS::SLOT_WORDS]:
        system.free(block)
    ctypes.memset(table, 0, ctypes.sizeof(table))
