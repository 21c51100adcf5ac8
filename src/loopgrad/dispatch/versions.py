"""One compiled version of a function: which calls it is right for, and how it is called."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import backends, ops
from ..backends import Executable, Outgrown
from ..frontend import Key, Leaves, Restart, Symbolic, Traced, write_back_after
from ..frontend.host import journal
from ..frontend.host.fallback.learning import Lesson, Surprise
from ..frontend.host.handles import keeping_objects
from ..frontend.host.journal import Journal
from ..frontend.inputs.array_likes import announce_write, is_array
from ..frontend.inputs.codes import decoded, encoded, is_coded
from ..frontend.inputs.parameters import DEGENERATE, LONG_TAPE, ZERO_TIMES_INFINITY, given
from ..frontend.inputs.signatures import Tag
from ..ir import Backend, Failure, Location, Shape, reporting_faults
from ..passes.evaluation import parameters
from . import native
from .compiler import compiling
from .in_place import final_program
from .long_tapes import with_limited_tapes
from .overlapping import Overlapping, groups_of, overlaps_itself

logger = logging.getLogger("loopgrad")

# An entry takes a few milliseconds to make, so the first calls do without.
CALLS_BEFORE_ENTRY = 3


def accepted(traced: Traced, leaves: Leaves) -> bool:
    """Whether the shapes and the guards hold, for the leaves of a call and of all that it reads."""
    pairs = zip(traced.shapes, leaves.shapes, strict=True)
    guards = (guard.holds(partial(given, traced.params, leaves)) for guard in traced.guards)
    return all(fits(traced, leaves, *pair) for pair in pairs) and all(guards)


def fits(traced: Traced, leaves: Leaves, shape: Shape, actual: tuple[int, ...]) -> bool:
    if len(shape) != len(actual):
        return False
    for size, length in zip(shape, actual, strict=True):
        symbol = size.variable
        if symbol is None:
            if length != size.offset:
                return False
        elif length < symbol.low or length != given(traced.params, leaves, symbol):
            return False
    return True


class Version:
    """`reason` says why it was needed. One that `is_from_disk` has no operations in its program."""

    reason = ""
    is_from_disk = False
    # See class_lifetimes.py.
    classes: Sequence[type] = ()
    # Whether arrays that are not NumPy's go to the executable as they are.
    is_on_device = False
    # The rare cases and lessons that it provides for, and one for which it has given way.
    provisions: frozenset[str | Lesson] = frozenset()
    retired_for: str | Lesson = ""

    def __init__(
        self,
        traced: Traced,
        executable: Executable,
        in_place: frozenset[int],
        calls_host: bool,
        location: Location | None,
    ) -> None:
        """The leaves that are `in_place` go to the executable with their own strides."""
        self.traced, self.executable, self.in_place = traced, executable, in_place
        self.calls_host, self.location = calls_host, location
        self.entry: native.Entry | None = None
        self._calls = 0
        self._places = list(traced.params.values())
        self._written: list[Any] = [self._places[param] for param in traced.program.writes.values()]
        self._apart = list(dict.fromkeys((*self._written, *traced.scratch)))
        self._shapes = [tuple(size.constant for size in shape) for shape in traced.shapes]

    @staticmethod
    def compile(traced: Traced, backend: Backend, provided: Container[object]) -> Version:
        with reporting_faults(traced.program.location):
            program, in_place = final_program(traced, backend)
            if backend.is_native and LONG_TAPE not in provided:
                program = with_limited_tapes(program)
            has_effects = program.writes or not ops.is_repeatable(program.body)
            has_met_nan = ZERO_TIMES_INFINITY in provided or DEGENERATE in provided
            if not (has_effects or has_met_nan or ops.named_axes(program.body)):
                program = replace(program, if_undefined=Failure(Restart, ZERO_TIMES_INFINITY))
            executable = backends.compile_program(program, backend)
        if program.if_too_large and has_effects:
            traced = replace(traced, needs_journal=True)
        calls_host = ops.calls_host(program.body)
        version = Version(traced, executable, in_place, calls_host, program.location())
        version.is_on_device = backend.is_on_device
        return version

    def accept(self, arguments: Leaves) -> Leaves | None:
        """The leaves of the arguments and of all that the code reads, if this version fits them."""
        traced = self.traced
        if self.retired_for:
            return None
        leaves = arguments.copy() if traced.reads else arguments
        for read in traced.reads:
            if not read.holds(leaves):
                return None
        if leaves.shapes == self._shapes and not traced.guards:
            return leaves
        return leaves if accepted(traced, leaves) else None

    def count_call(self, key: Key, leaves: Leaves) -> None:
        """A version that is called again and again gets a native entry, if it can have one."""
        self._calls += 1
        if self._calls == CALLS_BEFORE_ENTRY:
            traced = self.traced
            before = partial(journal.begin, self._written) if traced.needs_journal else None
            with compiling():
                entry = native.entry_for(
                    traced, self.executable, self._apart, self.in_place, key, leaves, before
                )
            if entry and before:
                entry = partial(_journaled, weakref.ref(self), None, entry)
            keeps = self.calls_host and (before or not native.is_self_contained(self.executable))
            self.entry = partial(keeping_objects, entry) if entry and keeps else entry

    def differences(self, arguments: Leaves) -> set[Any]:
        """What is a symbol here or differs in this call."""
        leaves = arguments.copy()
        names = {read.name for read in self.traced.reads if not read.fixed}
        names |= {*self.provisions, self.retired_for} - {""}
        for read in self.traced.reads:
            if read.key[:2] == (Tag.STATIC, int) and type(value := read.value(leaves)) is int:
                names |= {read.name} if value != read.key[2] else set()
            elif not read.holds(leaves):
                return names
        params = self.traced.params
        has_ranks = list(map(len, self._shapes)) == list(map(len, leaves.shapes))
        for guard in self.traced.guards if has_ranks else ():
            if not guard.holds(partial(given, params, leaves)):
                names |= {params[var] for var in parameters(guard.atom)}
        return names | {
            (number, axis)
            for number, (shape, actual) in enumerate(zip(self._shapes, leaves.shapes, strict=True))
            if len(shape) == len(actual)
            for axis in range(len(shape))
            if shape[axis] != actual[axis]
        }

    def run(self, leaves: Leaves) -> Any:
        if not (self.traced.needs_journal or (self.calls_host and Journal in leaves.memo)):
            return keeping_objects(self._run, leaves) if self.calls_host else self._run(leaves)
        log = leaves.memo.setdefault(Journal, Journal())
        log.begin(self._written, leaves.values)
        return keeping_objects(_journaled, weakref.ref(self), log, self._run, leaves)

    def _run(self, leaves: Leaves) -> Any:
        values = leaves.values
        if self._apart:
            self._require_apart(values)
        for leaf in self._written:
            announce_write(values[leaf - 1])  # An object that hands over an array comes before it.
        inputs = [
            (values[place] if place in self.in_place else self._clean(values[place]))
            if isinstance(place, int)
            else leaves.shapes[place[0]][place[1]]
            for place in self._places
        ]
        writes = self.traced.program.writes
        try:
            results = self._execute(inputs)
        except BaseException as error:
            self._write_back([inputs[param] for param in writes.values()], values)
            write_back_after(type(error), values)
            raise
        self._write_back([results[result] for result in writes], values)
        return self.traced.make_result(results, values)

    def _write_back(self, arrays: list[Any], values: list[Any]) -> None:
        for leaf, array in zip(self._written, arrays, strict=True):
            if array is not (own := values[leaf]):
                own[...] = decoded(array, own.dtype) if is_coded(own.dtype) else array

    def _clean(self, x: Any) -> Any:
        """An array as the back end takes it."""
        if isinstance(x, np.ndarray):
            x = encoded(x) if is_coded(x.dtype) else x
            flags = x.flags
            if not (flags.c_contiguous and flags.aligned and x.dtype.isnative):
                return np.array(x, x.dtype.newbyteorder("="), order="C")
        elif is_array(x) and not self.is_on_device:
            return self._clean(np.asarray(x))
        return x

    def _execute(self, inputs: list[Any]) -> list[Any]:
        while True:
            try:
                return self.executable(inputs)
            except Outgrown as signal:
                compile_larger = signal.compile_larger
            with compiling(), reporting_faults(lambda: self.location):
                self.executable = compile_larger()
            logger.info("compiled %s again, with more room.", self.traced.program.name)

    def _require_apart(self, values: list[Any]) -> None:
        traced, written = self.traced, [values[leaf] for leaf in self._apart]
        listed = [x for leaf in traced.originals for x in values[leaf].items]
        arrays = [
            x
            for leaf, x in enumerate(values)
            if isinstance(x, np.ndarray)
            and leaf not in traced.placed
            # Records and masked arrays are seen through their fields, which are leaves too.
            and not (x.dtype.names or isinstance(x, np.ma.MaskedArray))
        ]
        is_tangled = any(
            overlaps_itself(x) or any(np.shares_memory(x, item) for item in listed) for x in written
        )
        if is_tangled or any(np.shares_memory(x, y) for x in written for y in arrays if y is not x):
            error = Overlapping(
                f"`{traced.program.name}` writes to an array that shares memory with itself or"
                " with another of its arrays.",
                "Pass a copy of one of them, or pass their common base and slice it inside.",
                self.location,
            )
            error.groups = () if is_tangled or traced.placed else groups_of(arrays, written)
            raise error


def _journaled(owner: Callable[[], Any], log: Journal | None, run: Any, *args: Any) -> Any:
    """See Note [Learning]. An entry must not keep its version alive."""
    if (version := owner()) is None or (version.retired_for and not log):
        return native.MISS
    log = log or Journal()
    log.can_replay &= version.traced.can_replay
    try:
        return log.recording(run, *args)
    except Restart as signal:
        case = signal.lesson if isinstance(signal, Surprise) else signal.problem
        version.retired_for, version.entry, signal.journal = case, None, log
        log.undo_writes()
        raise


def symbols_after(earlier: list[Version], arguments: Leaves) -> Symbolic:
    """What has changed since these versions, of which the latest comes first."""
    shapes = earlier[0].traced.shapes if earlier else []
    sizes = {(i, axis): n for i, shape in enumerate(shapes) for axis, n in enumerate(shape)}
    labels = {place: list(sizes.values()).index(size) for place, size in sizes.items()}
    return {name: labels.get(name) for x in earlier for name in x.differences(arguments)}
