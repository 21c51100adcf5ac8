"""What Python has done so far in a call, so that the call can start again without repeating it.

Note [Learning]
The form of a host call's result may show only when it is made. The program is then compiled with a
guess, or only as far as that call. A result that was not foreseen raises a Surprise, which carries
a Lesson. The caller's arrays are put back, and a version that has learned the lesson runs from the
start. It gets the results of the host calls so far from the journal, so each is made exactly once,
on its real values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from ...ir import CompileError

# Past this, the results are dropped and the call cannot start again.
_MOST_BYTES = 2**30
_BYTES_PER_ENTRY, _BYTES_PER_GENERATOR = 300, 3000


class _Entry(NamedTuple):
    name: str
    result: Any
    error: Exception | None
    # Those of the generators afterwards, since it may have drawn from them.
    states: list[tuple[Any, Any]]


class Journal:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._position = self._bytes = 0
        # The bit generators that machine code draws from, each with its state before it did.
        self._generators: dict[Any, Any] = {}
        self.can_replay = True
        self.leaves: Sequence[Any] = ()
        # The sites of the calls that have given what was foreseen.
        self.met: set[str] = set()

    @contextmanager
    def recording(self, leaves: Sequence[Any]) -> Iterator[None]:
        """For one run of the program."""
        self.leaves, self._position, token = leaves, 0, CURRENT.set(self)
        for generator, state in self._generators.items():
            generator.state = state
        try:
            yield
        finally:
            CURRENT.reset(token)
        if self._position < len(self._entries):
            raise _astray(self._entries[self._position].name)

    def through(self, name: str, call: Callable[[], Any]) -> Any:
        if self._position < len(self._entries):
            entry = self._entries[self._position]
            if entry.name != name:
                raise _astray(entry.name)
            for generator, state in entry.states:
                generator.state = state
            self._position += 1
        else:
            entry = self._made(name, call)
        if entry.error:
            raise entry.error
        return entry.result

    def _made(self, name: str, call: Callable[[], Any]) -> _Entry:
        result, error, token = None, None, CURRENT.set(None)  # It may call compiled functions.
        try:
            result = call()
        except Exception as raised:
            error = raised
        finally:
            CURRENT.reset(token)
        entry = _Entry(name, result, error, [(x, x.state) for x in self._generators])
        self._bytes += _BYTES_PER_ENTRY + _BYTES_PER_GENERATOR * len(entry.states) + _size(result)
        self.can_replay &= self._bytes < _MOST_BYTES
        if self.can_replay:
            self._entries.append(entry)
        else:
            self._entries.clear()
        self._position = len(self._entries)
        return entry


CURRENT: ContextVar[Journal | None] = ContextVar("journal", default=None)


def once(name: str, call: Callable[[], Any]) -> Any:
    """`call()`, unless this run has started again and that was done the first time."""
    return journal.through(name, call) if (journal := CURRENT.get()) else call()


def note_generator(bits: Any) -> None:
    """Call before machine code draws from it."""
    if (journal := CURRENT.get()) and bits not in journal._generators:
        journal._generators[bits] = bits.state


def _size(x: Any) -> int:
    if isinstance(x, tuple | dict):
        return sum(map(_size, x.values() if isinstance(x, dict) else x))
    return x.nbytes if isinstance(x, np.ndarray) else 32 * len(x) if type(x) is list else 0


def _astray(name: str) -> CompileError:
    return CompileError(
        f"`{name}` was run by Python, and so was the function around it once that turned out not to"
        " compile. It cannot be run twice.",
        "Call the compiled function again, which now knows this.",
    )
