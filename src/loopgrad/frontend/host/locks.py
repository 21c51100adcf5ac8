"""The locks of the caller's random generators, which NumPy takes for each draw.

That would cost machine code more than the draw. So it holds them all the while, except when Python
runs, and lets Python run whenever it looks for interrupts.
"""

from __future__ import annotations

import sys
import time
from contextvars import ContextVar
from typing import Any

# The extension whose C functions machine code calls to draw.
DRAWS = "numpy.random._generator"
# Room for the `binomial_t` in which one remembers its last parameters. It starts with a flag.
BINOMIAL_WORDS = 64


def bits_of(x: Any) -> Any:
    """The bit generator that it is or draws from, if there is one."""
    if not (module := sys.modules.get("numpy.random")):
        return None
    if isinstance(x, module.Generator | module.RandomState):
        return x._bit_generator
    return x if isinstance(x, module.BitGenerator) else None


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
