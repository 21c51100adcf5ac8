"""The callable that `jit`, `grad` and the rest return, and the cache behind all of them."""

from __future__ import annotations

import functools
import gc
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from types import FunctionType, MethodType
from typing import Any
from weakref import WeakSet

from ..backends import CPU
from ..backends.cpu.building import keeping_objects_in
from ..frontend import (
    Key,
    Leaves,
    Restart,
    Symbolic,
    TextIsRead,
    Traced,
    Transformation,
    Transformed,
    describe_call,
)
from ..frontend.host.fallback import prelude
from ..frontend.host.fallback.learning import Lesson
from ..frontend.host.journal import Journal
from ..frontend.host.notices import warn_once
from ..frontend.inputs.array_likes import stands_for_array
from ..frontend.inputs.parameters import LONG_TAPE, PROVISIONS
from ..frontend.inputs.signatures import LARGE_TREES, other_tree_sizes
from ..ir import Backend, CompileError, Fault, Program, hide_our_frames, show
from . import class_lifetimes, reasons
from .compiler import compiling, lock, trace
from .disk import DiskCache, Folder
from .disk.fingerprints import member_at
from .in_place import final_program
from .native import MISS, Entry
from .overlapping import InSharedMemory, Overlapping
from .progress import showing_progress
from .refusals import addressed
from .texts import loosened
from .versions import Version, logger, symbols_after

# Versions are shared by key, so `lg.grad(f)(x)` in a loop compiles once, even for a new lambda.
_shared: dict[tuple[Backend, Key], list[Version]] = {}
# The key of the latest call of each family of functions: a guess at that of a new member's first.
_latest_keys: dict[tuple, Key] = {}
# The hashes of keys that left open a string which the code turned out to need.
_too_loose: set[int] = set()
# The functions that hold a version which names a class.
_with_classes: WeakSet[Function] = WeakSet()
# Past these the oldest go, so that arguments which never repeat do not fill the memory.
_MOST_KEYS = 256
_VERSIONS_PER_KEY = 64
# Each is tried in turn.
_ENTRIES = 16


@dataclass(frozen=True)
class Options:
    backend: Backend = CPU
    static_positions: frozenset[int] = frozenset()
    static_names: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Lowered:
    """A function's IR for some arguments, after every transformation and pass."""

    program: Program

    def __str__(self) -> str:
        return show(self.program)


@dataclass(frozen=True)
class Preview:
    """What a call would run, and why its function compiles. A reason that has no cause is empty."""

    program: Program
    backend: Backend
    last_reason: str
    next_reason: str
    # The calls that Python makes before the program.
    prelude: list[prelude.Call]


class Function(Transformed):
    """A transformed function. Called from Python, it is compiled."""

    def __init__(
        self, transformation: Transformation, parts: tuple, options: Options | None = None
    ) -> None:
        inner = parts[0] if parts else None
        if callable(inner):
            functools.update_wrapper(self, inner, updated=())
        super().__init__(transformation, parts)
        self._options: Options = options or (
            inner._options if isinstance(inner, Function) else Options()
        )
        self._versions: dict[Key, list[Version]] = {}
        self._entries: tuple[Entry, ...] = ()
        self._latest_key: Key = ()
        self._trees = None if self._options.backend.has_static_shapes else LARGE_TREES
        code = inner.__code__ if type(inner) is FunctionType else None
        source = inner._family if isinstance(inner, Function) else id(code)
        self._family: tuple = type(transformation), self._options, source

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        memo = None
        try:
            for entry in self._entries:
                if (result := entry(self, args, kwargs)) is not MISS:
                    return result
            if not self._versions and (result := self._call_as_family(args, kwargs)) is not MISS:
                return result
        except Restart as signal:
            if signal.journal:
                self._entries, memo = (), _after(signal) | signal.journal.memo
            else:
                self._retire(signal.problem, *self._describe(args, kwargs, {}))
        except CompileError as error:
            raise addressed(error) from None
        except BaseException as error:
            hide_our_frames(error)
            raise
        try:
            return self._call(args, kwargs, memo or {})
        except BaseException as error:
            hide_our_frames(error)
            raise

    def _call(self, args: tuple, kwargs: dict[str, Any], memo: dict[Any, Any]) -> Any:
        """`memo` has what Python has done for this call, which is not done again."""
        while True:
            try:
                key, version, leaves = self._resolve(args, kwargs, memo)
                if key in self._versions:  # Else it has left strings open, which no entry can.
                    version.count_call(key, leaves)
                if version.entry and version.entry not in self._entries:
                    self._entries = (version.entry, *self._entries)[:_ENTRIES]
                return version.run(leaves)
            except Restart as signal:
                if signal.journal:
                    self._entries, memo = (), memo | _after(signal)
                else:
                    self._retire(signal.problem, *self._describe(args, kwargs, memo))
            except CompileError as error:
                if isinstance(error, Overlapping) and error.groups:
                    return Function(InSharedMemory(), (self, error.groups))._call(
                        args, kwargs, memo
                    )
                logger.debug("refused to compile", exc_info=True)
                raise addressed(error) from None

    def _retire(self, case: str, key: Key, arguments: Leaves) -> None:
        """Makes way for a version that provides for this rare case."""
        version, self._entries = self._version_for(key, arguments)[0], ()
        if case not in version.provisions:
            version.retired_for, version.entry = case, None

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str | tuple:
        """By name where it has replaced the function that it wraps. Its versions stay behind."""
        name = getattr(self, "__qualname__", "")
        home = sys.modules.get(getattr(self, "__module__", ""))
        if member_at(home, name) is self:
            return name
        return type(self), (self.transformation, self.parts, self._options)

    def __repr__(self) -> str:
        return f"<loopgrad {type(self.transformation).__name__.lower()} of {self._name}>"

    @property
    def compilations(self) -> int:
        """How many compiled versions this function holds."""
        return sum(map(len, self._versions.values()))

    def on(self, backend: Backend) -> Function:
        return Function(self.transformation, self.parts, replace(self._options, backend=backend))

    def lower(self, /, *args: Any, **kwargs: Any) -> Lowered:
        """The IR for these arguments, which is not compiled or run. Its `str` is readable."""
        try:
            with compiling():
                traced = self._trace(*self._describe(args, kwargs, {}), {})
                return Lowered(final_program(traced, self._options.backend)[0])
        except CompileError as error:
            raise addressed(error) from None

    def preview(self, args: tuple, kwargs: dict[str, Any]) -> Preview:
        """Lengths are symbols where they would be in a call. No version is added."""
        key, arguments = self._describe(args, kwargs, {})
        backend, own = self._options.backend, self._versions.get(key, [])
        shared = _shared.get((backend, key), [])
        found = _first_to_accept([*own, *shared], arguments)
        symbolic = _symbols([found[0]] if found else own, shared, arguments)
        latest = self._versions.get(self._latest_key)
        traced = self._trace(key, arguments, symbolic)
        return Preview(
            final_program(traced, backend)[0],
            backend,
            latest[0].reason if latest else "",
            self._reason(key, arguments, own or shared) if latest and not found else "",
            [read.name for read in traced.reads if isinstance(read.name, prelude.Call)],
        )

    def resolve(self, args: tuple) -> tuple[Version, Leaves]:
        """The version that a call would run, and every array, number and object that it reads."""
        return self._resolve(args, {}, {})[1:]

    def _resolve(self, args: tuple, kwargs: dict, memo: dict) -> tuple[Key, Version, Leaves]:
        key, arguments = self._describe(args, kwargs, memo)
        try:
            return key, *self._version_for(key, arguments)
        except CompileError as error:
            for self._trees in other_tree_sizes(arguments) if not isinstance(error, Fault) else ():
                with suppress(CompileError):
                    key, other = self._describe(args, kwargs, memo)
                    return key, *self._version_for(key, other)
            self._trees = arguments.trees
            raise

    @property
    def _name(self) -> str:
        return getattr(self, "__name__", "function")

    def _describe(self, args: tuple, kwargs: dict[str, Any], memo: dict) -> tuple[Key, Leaves]:
        options = self._options
        key, leaves = describe_call(
            self, args, kwargs, options.static_positions, options.static_names, self._trees
        )
        leaves.memo = memo
        return key, leaves

    def _call_as_family(self, args: tuple, kwargs: dict[str, Any]) -> Any:
        """For `lg.grad(f)(x)` in a loop: try the entries that served the last such function."""
        key = _latest_keys.get(self._family, ())
        for version in _shared.get((self._options.backend, key), ()):
            if version.entry and (result := version.entry(self, args, kwargs)) is not MISS:
                self._versions[key], self._latest_key = [version], key
                return result
        return MISS

    def _version_for(self, key: Key, arguments: Leaves) -> tuple[Version, Leaves]:
        if found := _first_to_accept(self._versions.get(key, ()), arguments):
            return found
        with compiling():
            is_known = (self._options.backend, key) in _shared
            return (not is_known and self._find_loose(key, arguments)) or self._find(key, arguments)

    def _find_loose(self, key: Key, arguments: Leaves) -> tuple[Version, Leaves] | None:
        """A version for any value of the strings in which this call differs from an earlier one."""
        backend = self._options.backend
        if not backend.calls_python:
            return None
        earlier = [other for own, other in reversed(_shared) if own == backend]
        for loose, leaves in loosened(key, arguments, earlier):
            if hash(loose) not in _too_loose:
                try:
                    return self._find(loose, leaves)
                except (TextIsRead, CompileError):
                    _too_loose.add(hash(loose))
        return None

    def _find(self, key: Key, arguments: Leaves) -> tuple[Version, Leaves]:
        shared_key = self._options.backend, key
        shared, own = _shared.get(shared_key, []), self._versions.get(key, [])
        found = _first_to_accept(shared, arguments)
        if found is None:
            reason = self._reason(key, arguments, own or shared)
            found = self._obtain(key, arguments, _symbols(own, shared, arguments), reason)
            shared[:] = [found[0], *shared][:_VERSIONS_PER_KEY]
        for versions in (own, shared):  # What these learned has been passed on.
            versions[:] = [x for x in versions if not _is_outdated(x, found[0])]
        if found[0] not in own:
            own[:] = [found[0], *own][:_VERSIONS_PER_KEY]
        _put_last(_shared, shared_key, shared)
        _put_last(self._versions, key, own)
        if found[0].classes:
            _with_classes.add(self)
        if len(_latest_keys) > _MOST_KEYS:
            _latest_keys.clear()
        self._latest_key = _latest_keys[self._family] = key
        return found

    def _reason(self, key: Key, arguments: Leaves, earlier: list[Version]) -> str:
        if earlier:
            return str(earlier[0].retired_for) or reasons.why_refused(earlier[0].traced, arguments)
        if self._latest_key:
            return reasons.why_keys_differ(self._latest_key, key)
        return "It was the first call."

    def _obtain(
        self, key: Key, arguments: Leaves, symbolic: Symbolic, reason: str
    ) -> tuple[Version, Leaves]:
        """A new version, from the disk or else from the compiler."""
        start, backend = time.perf_counter(), self._options.backend
        folder = Folder.configured() if backend.is_native and not backend.is_instrument else None
        cache = DiskCache(folder, str(self._name), key, arguments, symbolic) if folder else None
        if cache and (version := cache.load()):
            version.is_from_disk = True
            warn_once(version.traced.host_calls, version.traced.notices)
        else:
            with showing_progress(self._name) as progress, keeping_objects_in(cache):
                traced = self._trace(key, arguments, symbolic)
                progress.step = "making its code"
                version = Version.compile(traced, backend, symbolic)
        leaves = version.accept(arguments)
        if leaves is None:
            problem = f"What `{self._name}` reads from outside changed while it was being compiled."
            raise CompileError(problem)
        if cache and not version.is_from_disk:
            cache.store(version, leaves)
        version.reason, version.provisions = reason, frozenset(filter(_is_provision, symbolic))
        version.classes = class_lifetimes.classes_in(key, version.traced)
        message = f"{'loaded' if version.is_from_disk else 'compiled'} %s in %.0f ms. %s"
        logger.info(message, self._name, 1e3 * (time.perf_counter() - start), reason)
        return version, leaves

    def _trace(self, key: Key, arguments: Leaves, symbolic: Symbolic) -> Traced:
        usual = CPU if self._options.backend.is_instrument else self._options.backend

        def wrap(
            transformation: Transformation, parts: tuple, backend: Backend = usual
        ) -> Function:
            return Function(transformation, parts, Options(backend))

        return trace(self._name, key, arguments, symbolic, self._options.backend, wrap)


class Transparent(Function):
    """Outside compiled code, this is the function itself."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.parts[0](*args, **kwargs)


def _after(signal: Restart) -> dict[Any, Any]:
    """What a call needs to start again."""
    if not signal.journal.can_replay:
        if signal.problem == LONG_TAPE:
            raise MemoryError(f"{LONG_TAPE} It will have them if you call it again.") from None
        raise addressed(CompileError(signal.problem, signal.rewrite, signal.location)) from None
    return {Journal: signal.journal}


def _is_outdated(old: Version, new: Version) -> bool:
    return isinstance(old.retired_for, Lesson) and old.retired_for in new.provisions


def _is_provision(name: Any) -> bool:
    return name in PROVISIONS or isinstance(name, Lesson)


def _put_last(table: class_lifetimes.Table, key: Any, versions: list[Version]) -> None:
    table.pop(key, None)
    table[key] = versions
    if len(table) > _MOST_KEYS:
        del table[next(iter(table))]


def _around_collection(phase: str, details: dict[str, int]) -> None:
    """See class_lifetimes.py."""
    if phase == "stop":
        class_lifetimes.take_back()
    elif details["generation"] == 2 and not lock._is_owned() and lock.acquire(blocking=False):  # type: ignore[attr-defined]
        try:
            owners = {id(function._versions): function for function in _with_classes}
            tables = [_shared, *(function._versions for function in owners.values())]
            for table in class_lifetimes.hand_to_classes(tables):
                _latest_keys.clear()
                if function := owners.get(id(table)):
                    function._entries = function._latest_key = ()
            stands_for_array.cache_clear()
        finally:
            lock.release()


gc.callbacks.append(_around_collection)


def _symbols(own: list[Version], shared: list[Version], arguments: Leaves) -> Symbolic:
    # A function that is made anew for each call has no history but the shared one.
    has_history = len(shared) >= 2 or any(version.retired_for for version in shared)
    return symbols_after(own or (shared if has_history else []), arguments)


def _first_to_accept(
    versions: Iterable[Version], arguments: Leaves
) -> tuple[Version, Leaves] | None:
    for version in versions:
        if leaves := version.accept(arguments):
            return version, leaves
    return None
