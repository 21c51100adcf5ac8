"""The memory that a program works in. It is kept between calls, so that they fault in no pages.

It is a table of words. The first counts the bytes in all of its slots. Then each slot has three:
its data, aligned to 64 bytes; its capacity in bytes; and the block that the data lies in.
"""

from __future__ import annotations

import ctypes
import os
import threading
import weakref

from ....ir import INT
from ...llvm.builder import POINTER, UNSIGNED, Function, Value
from ...llvm.procedures import Bool, Int, Pointer, Procedure, procedure
from . import system

# The types of a slot's words.
SLOT = (POINTER, UNSIGNED, POINTER)
SLOT_WORDS = len(SLOT)
_ALIGNMENT = 64
# A slot that grows by more bytes than this first asks the system whether it has them.
_MUCH = 2**25
# A program that has another way takes only one of so many parts of the free memory.
PARTS = 4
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


def first_word(slot: int) -> int:
    return 1 + SLOT_WORDS * slot


class Workspace:
    """Serves one call at a time."""

    def __init__(self, slot_count: int, word_count: int) -> None:
        self.table = (ctypes.c_uint64 * first_word(slot_count))()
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
        return self.table[first_word(slot)]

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


@Procedure
def discard(f: Function, workspace: Pointer, slot_count: Int) -> None:
    """Frees one that native code has made. With no slots, it may be null."""
    with f.counting(0, slot_count) as slot:
        f.do("free", f.load(f.word(workspace, (slot + 1) * SLOT_WORDS, POINTER)))
    f.do("free", workspace)


@procedure("noinline cold")
def grow(
    f: Function, workspace: Pointer, slot: Pointer, size: Int, keeps: Bool, parts: Int
) -> Value:
    """Whether there was memory enough. Unless `parts` is 0, only one such part of it counts.

    The capacity grows by half at least, so that appending takes constant time.
    """
    data, capacity, block = (f.load(f.word(slot, i, dtype)) for i, dtype in enumerate(SLOT))
    wanted = size.cast(UNSIGNED).maximum(capacity + (capacity >> 1))
    added, total = wanted - capacity, f.load(f.word(workspace, 0, UNSIGNED))
    with f.when((added > _MUCH) | ((total % _MUCH + added >= _MUCH) & parts.truth)):
        # A third of this workspace may not have been touched yet.
        spare = f.call(INT, f"loopgrad_{system.free_memory.name}") - (total // 3).cast(INT)
        is_greedy = (total + added).cast(INT) * parts > spare + total.cast(INT)
        with f.when((wanted.cast(INT) < 0) | (spare < added.cast(INT)) | is_greedy):
            f.ret(False)
    new_block = f.call(POINTER, "realloc", block, wanted + _ALIGNMENT)
    with f.when(new_block.equal(0)):
        f.ret(False)
    old_gap, gap = data.cast(INT) - block.cast(INT), -new_block.cast(INT) & (_ALIGNMENT - 1)
    moved, new_data = (f.field(new_block, x, POINTER) for x in (old_gap, gap))
    kept = (gap.not_equal(old_gap) & keeps).select(capacity, 0)
    f.do("llvm.memmove.p0.p0.i64", new_data, moved, kept, False)
    f.store_words(slot, (new_data, wanted, new_block))
    f.store(f.word(workspace, 0), total + added)
    return f.value(True)
