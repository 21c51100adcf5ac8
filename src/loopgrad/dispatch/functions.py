"""The callable that `jit`, `grad` and the rest return, and the cache behind all of them."""

from __future__ import annotations

import functools
import time
from dataclasses import dataclass
from types import MethodType
from typing import Any

from .. import library  # noqa: F401  (fills the frontend's registry)
from ..frontend import Key, Leaves, Traced, Transformation, Transformed, describe_call, trace_call
from ..ir import CompileError, Program, show
from .versions import Version, compiling, logger, optimised

# Versions are shared by key, so `lg.grad(f)(x)` in a loop compiles once, even for a new lambda.
_shared: dict[tuple[str, Key], list[Version]] = {}
_SHARED_KEYS = 256
_VERSIONS_PER_KEY = 64


@dataclass(frozen=True)
class Options:
    backend: str = "cpu"
    static_positions: frozenset[int] = frozenset()
    static_names: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Lowered:
    """A function's IR for some arguments, after every transformation and pass."""

    program: Program

    def __str__(self) -> str:
        return show(self.program)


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

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            key, arguments = self._describe(args, kwargs)
            for version in self._versions.get(key, ()):
                if leaves := version.accept(arguments):
                    return version.run(leaves)
            with compiling():
                version, leaves = self._find(key, arguments)
            return version.run(leaves)
        except CompileError as error:
            logger.debug("refused to compile", exc_info=True)
            raise error.with_traceback(None) from None

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<loopgrad {type(self.transformation).__name__.lower()} of {self._name}>"

    @property
    def compilations(self) -> int:
        """How many compiled versions this function holds."""
        return sum(map(len, self._versions.values()))

    def lower(self, /, *args: Any, **kwargs: Any) -> Lowered:
        """The IR for these arguments, which is not compiled or run. Its `str` is readable."""
        try:
            with compiling():
                return Lowered(optimised(self._trace(*self._describe(args, kwargs), set()).program))
        except CompileError as error:
            raise error.with_traceback(None) from None

    @property
    def _name(self) -> str:
        return getattr(self, "__name__", "function")

    def _describe(self, args: tuple, kwargs: dict[str, Any]) -> tuple[Key, Leaves]:
        options = self._options
        return describe_call(self, args, kwargs, options.static_positions, options.static_names)

    def _find(self, key: Key, arguments: Leaves) -> tuple[Version, Leaves]:
        shared = _shared.pop((self._options.backend, key), [])
        _shared[self._options.backend, key] = shared
        if len(_shared) > _SHARED_KEYS:
            del _shared[next(iter(_shared))]
        own = self._versions.setdefault(key, [])
        found = next(((v, leaves) for v in shared if (leaves := v.accept(arguments))), None)
        if found is None:
            # A function that is made anew for each call has no history but the shared one.
            earlier = own or (shared if len(shared) >= 2 else [])
            version = self._compile(
                key, arguments, {n for v in earlier for n in v.differences(arguments)}
            )
            leaves = version.accept(arguments)
            if leaves is None:
                raise CompileError(
                    f"What `{self._name}` reads from outside changed while it was being compiled."
                )
            found = version, leaves
            shared[:] = [version, *shared][:_VERSIONS_PER_KEY]
        if found[0] not in own:
            own[:] = [found[0], *own][:_VERSIONS_PER_KEY]
        return found

    def _compile(self, key: Key, arguments: Leaves, symbolic: set[Any]) -> Version:
        start = time.perf_counter()
        version = Version(self._trace(key, arguments, symbolic), self._options.backend)
        logger.info("compiled %s in %.0f ms", self._name, 1e3 * (time.perf_counter() - start))
        return version

    def _trace(self, key: Key, arguments: Leaves, symbolic: set[Any]) -> Traced:
        def wrap(
            transformation: Transformation, parts: tuple, backend: str = self._options.backend
        ) -> Function:
            return Function(transformation, parts, Options(backend))

        return trace_call(self._name, key, arguments, symbolic, self._options.backend, wrap)
