"""The locks of the caller's random generators, which NumPy takes for each draw.

That would cost machine code more than the draw. So it holds them all the while, except when Python
runs, and lets Python run whenever it looks for interrupts.
"""

from __future__ import annotations

import time
from contextvars import ContextVar
from typing import Any

# The extension whose C functions machine code calls to draw.
DRAWS = "numpy.random._generator"


class Locks:
    def __init__(self) -> None:
        self.wanted: list[Any] = []
        self._held: list[Any] = []

    def acquire(self) -> None:
        for lock in self.wanted:
            lock.acquire()
            self._held.append(lock)

    def release(self) -> None:
        while self._held:
            self._held.pop().release()


OF_CALL: ContextVar[Locks] = ContextVar("locks")


def hold(lock: Any) -> None:
    """From now to the end of the call. All threads take locks in one order."""
    wanted = OF_CALL.get().wanted
    if lock not in wanted:
        wanted[:] = sorted([*wanted, lock], key=id)


def pause(_: Any) -> list[Any]:
    """Long enough for a thread that waits for a lock to wake."""
    time.sleep(2e-4)
    return []
