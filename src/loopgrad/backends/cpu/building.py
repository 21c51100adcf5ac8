"""Compiles a program's units on all cores, but for those that are known. See Note [Units]."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Protocol

from ..llvm import machine_code
from ..llvm.units import Unit, digest
from ..loop_ir.target import Target
from .runtime import system

# The object code of the latest units, by their digests.
_recent: dict[bytes, bytes] = {}
_MOST_RECENT = 4096
# LLVM takes about a tenth of a second over so much text.
_WORTH_STORING = 100_000


class Store(Protocol):
    """Keeps object code for other processes."""

    def load_objects(self) -> dict[bytes, bytes]: ...
    def store_objects(self, objects: dict[bytes, bytes]) -> None: ...


_stores: list[Store | None] = [None]


@contextmanager
def keeping_objects_in(store: Store | None) -> Iterator[None]:
    _stores.append(store)
    try:
        yield
    finally:
        _stores.pop()


def build(units: Sequence[Unit], target: Target) -> dict[str, bytes]:
    """Their object code, by their names. The caller holds the compiler's lock."""
    wanted = {digest(unit.text, unit.effort, target): unit for unit in units}
    store = _stores[-1] if sum(len(unit.text) for unit in units) >= _WORTH_STORING else None
    known = (store.load_objects() if store else {}) | _recent
    objects = {key: known[key] for key in wanted if key in known}
    objects |= _compiled({key: wanted[key] for key in wanted if key not in objects}, target)
    if store:
        store.store_objects(objects)
    for key, code in objects.items():
        _recent.pop(key, None)
        _recent[key] = code
    for key in list(_recent)[:-_MOST_RECENT]:
        del _recent[key]
    return {unit.name: objects[key] for key, unit in wanted.items()}


def _compiled(units: dict[bytes, Unit], target: Target) -> dict[bytes, bytes]:
    """Each thread takes the slowest that is left. After an error or Ctrl-C, none takes another."""
    waiting = sorted(units, key=lambda key: len(units[key].text) * (units[key].effort + 1))
    done: dict[bytes, bytes] = {}

    def work() -> None:
        while taken := next(turns, None):
            done[taken] = machine_code.object_code(units[taken], target)

    def assist() -> None:
        with suppress(Exception):  # The caller does that unit again, and so meets the error itself.
            system.move_to(cores)
            work()

    turns, helpers, cores = reversed(waiting), [], system.other_cores()
    try:
        # Not a pool of `concurrent.futures`, which takes no work once the main thread has ended.
        with suppress(RuntimeError):
            for _ in range(min(len(units) - 1, len(cores))):
                (helper := threading.Thread(target=assist, name="loopgrad compiler")).start()
                helpers.append(helper)
        work()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.join()
    return {key: done.get(key) or machine_code.object_code(units[key], target) for key in units}
