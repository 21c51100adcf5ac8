"""What Python has done so far in a call, so that the call can start again without repeating it.

Note [Learning]
The form of a host call's result may show only when it is made. The program is then compiled with a
guess, or only as far as that call. A result that was not foreseen raises a Surprise, which carries
a Lesson. The caller's arrays are put back, and a version that has learned the lesson runs from the
start. It gets the results of the host calls so far from the journal, so each is made exactly once,
on its real values.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from ...ir import CompileError
from .locks import bits_of
from .reaching import Shares, reach_of

# Past this, the results are dropped and the call cannot start again.
_MOST_BYTES = 2**30
# Python shows a warning once, however often it is given.
WARNINGS = ("warnings.warn",)
_BYTES_PER_ENTRY, _BYTES_PER_GENERATOR = 300, 3000


class Journal:
    def __init__(self) -> None:
        # Each call's name, its result, its exception, and the states of the generators afterwards.
        self._entries: list[tuple[str, Any, Exception | None, Sequence[Any]]] = []
        self._position = self.bytes = 0
        # The bit generators that machine code draws from, each with its state before it did.
        self._generators: dict[Any, Any] = {}
        self.can_replay = True
        self.leaves: Sequence[Any] = ()
        self._written: list[tuple[Any, Any]] = []
        # The results of the prelude, if a native entry has run it.
        self.memo: dict[Any, Any] = {}
        # The sites of the calls that have given what was foreseen.
        self.met: set[str] = set()
        self.shares = Shares()
        # By name, the ids of the objects that calls may have changed. None stands for the world.
        self.effects: dict[str, set[int | None]] = defaultdict(set)

    def begin(self, written: Sequence[int], leaves: Sequence[Any]) -> None:
        """Call before the program runs, with the leaves that it writes to."""
        self.leaves = leaves
        self._written = [(leaves[leaf], leaves[leaf].copy()) for leaf in written]
        self._go_to(0, self._generators)

    def _go_to(self, position: int, states: dict[Any, Any]) -> None:
        self._position = position
        for generator, state in states.items():
            generator.state = state

    def replaying(self, run: Callable[..., Any], *args: Any) -> Any:
        """Makes the latest run again, or the start of it, and leaves all as that run did."""
        if not self.can_replay:
            raise MemoryError("the results of its host calls are too large to keep for another run")
        end = self._position, {generator: generator.state for generator in self._generators}
        self._go_to(0, self._generators)
        try:
            return self.recording(run, *args)
        finally:
            self._go_to(*end)

    def recording(self, run: Callable[..., Any], *args: Any) -> Any:
        token = CURRENT.set(self)
        try:
            result = run(*args)
        finally:
            CURRENT.reset(token)
        if self._position < len(self._entries):
            self._drop_the_rest()
        return result

    def undo_writes(self) -> None:
        for array, before in self._written:
            array[...] = before

    def _drop_the_rest(self) -> None:
        """They were made inside a function that has since been left to Python as a whole."""
        rest = self._entries[self._position :]
        made = reach_of(getattr(entry[1], "result", None) for entry in rest).objects if rest else {}
        for name, *_ in rest:
            if not self.effects[name] <= made.keys():
                raise astray(name)
        del self._entries[self._position :]

    def through(self, name: str, call: Callable[[], Any]) -> Any:
        if self._position < len(self._entries):
            if self._entries[self._position][0] == name:
                return self._replayed()
            self._drop_the_rest()
        result, error, token = None, None, CURRENT.set(None)  # It may call compiled functions.
        try:
            return (result := call())
        except Exception as raised:
            error = raised
            raise
        finally:
            CURRENT.reset(token)
            states = self._generators and [(x, x.state) for x in self._generators]
            self.bytes += _BYTES_PER_ENTRY + _BYTES_PER_GENERATOR * len(states)
            if self.can_replay and self.bytes < _MOST_BYTES:
                self._entries.append((name, result, error, states or ()))
                self._position += 1
            else:
                self.can_replay, self._entries = False, []

    def _replayed(self) -> Any:
        _, result, error, states = self._entries[self._position]
        for generator, state in states:
            generator.state = state
        self._position += 1
        if error:
            raise error
        return result


CURRENT: ContextVar[Journal | None] = ContextVar("journal", default=None)


def begin(written: Sequence[int], leaves: Sequence[Any]) -> None:
    """For a native entry."""
    if journal := CURRENT.get():
        journal.begin(written, leaves)


def once(name: str, call: Callable[[], Any], copy: Callable[[Any], Any] = lambda x: x) -> Any:
    """`call()`, unless this run has started again and that was done the first time.

    `copy` is for a result that a later call may change.
    """
    if not (journal := CURRENT.get()):
        return call()
    if name not in WARNINGS:
        journal.effects[name].add(None)
    result = journal.through(name, lambda: copy(call()))
    journal.bytes += sum(
        getattr(x, "nbytes", 0) for x in (result if type(result) is tuple else [result])
    )
    return result


class _SpareNormal(NamedTuple):
    """What a RandomState has beside the state of its bit generator."""

    rng: Any

    @property
    def state(self) -> dict[str, Any]:
        whole = self.rng.get_state(legacy=False)
        return {key: whole[key] for key in ("has_gauss", "gauss")}

    @state.setter
    def state(self, own: dict[str, Any]) -> None:
        self.rng.set_state(self.rng.get_state(legacy=False) | own)


def note_generator(rng: Any) -> None:
    """Call before machine code draws from it. It is one of NumPy's, or else has a `state`."""
    if journal := CURRENT.get():
        for part in (bits_of(rng) or rng, *[_SpareNormal(rng)] * hasattr(rng, "get_state")):
            if part not in journal._generators:
                journal._generators[part] = part.state


def astray(name: str) -> CompileError:
    return CompileError(
        f"`{name}` was run by Python, and so was the function around it once that turned out not to"
        " compile. It cannot be run twice.",
        "Call the compiled function again, which now knows this.",
    )
