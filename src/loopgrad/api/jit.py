"""`jit`."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from .. import backends
from ..dispatch import Function, Options, Transparent
from ..frontend import Transformation, Transformed
from ..frontend.registry import intrinsic
from ..frontend.state import Trace
from ..frontend.values import Value
from . import options


@dataclass(frozen=True)
class Jit(Transformation):
    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        return cx.call(parts[0], *args, **kwargs)


def jit(
    f: Callable[..., Any] | None = None,
    *,
    static_argnums: int | Iterable[int] | None = (),
    static_argnames: str | Iterable[str] | None = (),
    backend: str = "cpu",
) -> Any:
    """Compile `f`, on its first call with each new kind of arguments.

    The result does what `f` does under NumPy, or raises `CompileError`. Its `lower(*args)` gives
    the IR, and its `compilations` counts the versions that it holds.

    Numbers among the static arguments are constants, and each new value compiles again. `backend`
    is "cpu" for native code, "xla" for JAX's default device, or "reference" for a slow evaluation
    of the IR under NumPy.
    """
    if backend not in backends.BY_NAME:
        known = ", ".join(backends.BY_NAME)
        raise ValueError(f"there is no back end {backend!r}: choose from {known}")
    if f is None:
        return partial(
            jit, static_argnums=static_argnums, static_argnames=static_argnames, backend=backend
        )
    f = options.function(f)
    positions = set(
        options.positions(() if static_argnums is None else static_argnums, "static_argnums")
    )
    names = {static_argnames} if isinstance(static_argnames, str) else set(static_argnames or ())
    if positions or names:
        positions, names = _by_position_and_name(f, positions, names)
    is_disabled = os.environ.get("LOOPGRAD_DISABLE_JIT", "0") not in ("", "0")
    kind = Transparent if is_disabled else Function
    chosen = Options(backends.BY_NAME[backend], frozenset(positions), frozenset(names))
    return kind(Jit(), (f,), chosen)


def _by_position_and_name(
    f: Callable[..., Any], positions: set[int], names: set[str]
) -> tuple[set[int], set[str]]:
    """A static argument is static however it is passed."""
    parameters = inspect.signature(f).parameters
    kinds = {parameter.kind for parameter in parameters.values()}
    ordered = [name for name, p in parameters.items() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    positions = {i + len(ordered) if i < 0 else i for i in positions}
    unknown: set[Any] = set() if inspect.Parameter.VAR_KEYWORD in kinds else names - set(parameters)
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        unknown |= positions - set(range(len(ordered)))
    if unknown:
        raise ValueError(f"the function has no argument {unknown.pop()!r} to make static")
    chosen = {i: name for i, name in enumerate(ordered) if i in positions or name in names}
    return positions | set(chosen), names | set(chosen.values())


@intrinsic(jit)
def _jit_inside(cx: Trace, f: Value = None, **options: Value) -> Value:
    return jit if f is None else Transformed(Jit(), (f,))
