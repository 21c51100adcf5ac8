"""The locks of the caller's random generators, which NumPy takes for each draw.

That would cost machine code more than the draw. So it holds them all the while, except when Python
runs, and lets Python run whenever it looks for interrupts.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from contextvars import ContextVar, Token
from typing import Any

import numpy as np

# The extension whose C functions machine code calls to draw.
DRAWS = "numpy.random._generator"
# Room for the `binomial_t` in which one remembers its last parameters. It starts with a flag.
BINOMIAL_WORDS = 64
# So many bytes past its `bitgen_t`, a RandomState has a flag, and then the normal that it flags.
SPARE_NORMAL_AT = 48
# The names of the host calls that take a generator's lock, and that lend it to other threads.
CALLS = HOLD, PAUSE = "a generator's lock", "a pause for other threads"


def bits_of(x: Any) -> Any:
    """The bit generator that it is or draws from, if there is one."""
    if not (module := sys.modules.get("numpy.random")):
        return None
    if isinstance(x, module.Generator | module.RandomState):
        return x._bit_generator
    return x if isinstance(x, module.BitGenerator) else None


class Locks:
    def __init__(self, held: list[Any] | None = None) -> None:
        self._held = held or []
        # All threads take locks in one order.
        self.wanted = sorted(self._held, key=id)
        # Those of each place in the program that has asked for some.
        self.asked: dict[Any, Sequence[Any]] = {}

    def acquire(self) -> None:
        for lock in self.wanted:
            lock.acquire()
            self._held.append(lock)

    def release(self) -> None:
        while self._held:
            self._held.pop().release()


OF_CALL: ContextVar[Locks] = ContextVar("locks")


def hold(place: Any, locks: Sequence[Any]) -> None:
    """Until the end of the call, or until this place in the program asks for others."""
    own = OF_CALL.get()
    own.asked[place] = locks
    own.wanted[:] = sorted({lock for asked in own.asked.values() for lock in asked}, key=id)


def is_held(*_: Any) -> np.int64:
    """Whether a generator's lock is taken before the program starts, as a native entry does it."""
    return np.int64(0)


def adopt(held: list[Any]) -> Token[Locks]:
    """For a native entry, which releases whatever the list has at the end."""
    return OF_CALL.set(Locks(held))


def pause(_: Any) -> list[Any]:
    """Long enough for a thread that waits for a lock to wake."""
    time.sleep(2e-4)
    return []
