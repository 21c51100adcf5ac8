"""Places in the user's source, and the errors that name them."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Location:
    file: str
    line: int
    function: str
    caller: Location | None = None

    def __str__(self) -> str:
        here = f'  File "{self.file}", line {self.line}, in {self.function}'
        if text := linecache.getline(self.file, self.line).strip():
            here += f"\n    {text}"
        return f"{self.caller}\n{here}" if self.caller else here


class CompileError(Exception):
    """loopgrad cannot compile this code. The message names the line and a rewrite."""

    def __init__(self, problem: str, rewrite: str = "", location: Location | None = None) -> None:
        super().__init__(problem)
        self.problem, self.rewrite, self.location = problem, rewrite, location
        # The other things in the same function that cannot be compiled.
        self.others: list[CompileError] = []

    def __str__(self) -> str:
        own = "\n".join(filter(None, [self.problem, str(self.location or ""), self.rewrite]))
        if not self.others:
            return own
        listed = (f"{number}. {error}" for number, error in enumerate([own, *self.others], 1))
        return "\n\n".join([f"{1 + len(self.others)} things cannot be compiled.", *listed])


class Fault(CompileError):
    """The compiler itself has failed. No other way is tried, which would hide that."""


@contextmanager
def reporting_faults(
    location: Callable[[], Location | None], *signals: type[Exception]
) -> Iterator[None]:
    """Turn the compiler's own exceptions into CompileErrors. The debug log has their tracebacks."""
    try:
        yield
    except Exception as error:
        if isinstance(error, (CompileError, MemoryError, *signals)):
            raise
        raise Fault(
            f"loopgrad failed on this code ({type(error).__name__}: {error}).",
            "If the function runs under NumPy, this is a fault in loopgrad: please report it.",
            location(),
        ) from error


class TransformationError(CompileError, TypeError):
    """A transformation was given what it cannot take. It is a TypeError too, as under JAX."""


class Departure(str):
    """The message of an exception that NumPy would not raise, so that no `try` may catch it."""


@dataclass(frozen=True, slots=True)
class Failure:
    """The exception that a failed check raises.

    `message` is a `str.format` template for the check's values, or a function that makes the
    exception, or its arguments, from them.
    """

    kind: type[BaseException]
    message: str | Callable[[Sequence[Any]], Any]
    # How many maps enclose the check. Their lanes are its last values, innermost first.
    lanes: int = 0
    # Each is called with its own slice of the values.
    last_calls: tuple[tuple[Callable[..., Any], int, int], ...] = field(default=(), kw_only=True)

    def make_last_calls(self, values: Sequence[Any]) -> list[Any]:
        for call, start, stop in self.last_calls:
            call(values[start:stop])
        return []

    def is_caught_by(self, kinds: tuple[type[BaseException], ...]) -> bool:
        is_ours = isinstance(self.message, Departure) or issubclass(
            self.kind, CompileError | MemoryError
        )
        return issubclass(self.kind, kinds) and not is_ours

    def exception(self, values: Sequence[Any], location: Location | None) -> BaseException:
        self.make_last_calls(values)
        message = self.message
        made: Any = (message.format(*values),) if isinstance(message, str) else message(values)
        arguments: Any = () if isinstance(made, BaseException) else made
        error = made if isinstance(made, BaseException) else self.kind(*made)
        lanes = ", ".join(map(str, values[: -self.lanes - 1 : -1])) if self.lanes else ""
        context = "\n".join(
            filter(None, (lanes and f"  In lane {lanes} of vmap", str(location or "")))
        )
        if isinstance(error, CompileError):
            error.location = location
        elif context and list(map(type, arguments)) == [str] and self._is_only_its_message():
            error.args = (f"{arguments[0]}\n{context}",)
        elif context:
            error.add_note(context)
        return error

    def _is_only_its_message(self) -> bool:
        """A KeyError's argument is a key, and users' own classes may read theirs."""
        package = self.kind.__module__.partition(".")[0]
        return package in ("builtins", "numpy") and self.kind.__str__ is BaseException.__str__
