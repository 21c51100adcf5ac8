"""Places in the user's source, and the errors that name them."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from types import CodeType, TracebackType
from typing import Any

# A global of the frames that stand for compiled code.
_MADE_UP = "__compiled_by_loopgrad__"


@dataclass(frozen=True, slots=True)
class Location:
    file: str
    line: int
    function: str
    caller: Location | None = None
    # Whether it is the line's derivative, and not its value.
    is_derivative: bool = False

    @property
    def derivative(self) -> Location:
        return Location(self.file, self.line, self.function, self.caller, True)

    @property
    def alone(self) -> Location:
        return replace(self, caller=None)

    def called_from(self, caller: Location | None) -> Location:
        return replace(self, caller=self.caller.called_from(caller) if self.caller else caller)

    def traceback(self, inner: TracebackType | None = None) -> TracebackType:
        """As if Python had run these lines, and then those of `inner`."""
        code = _code_at(self.file, self.line, self.function)
        frame = eval(code, {"here": sys._getframe, _MADE_UP: True})
        own = TracebackType(inner, frame, frame.f_lasti, self.line)
        return self.caller.traceback(own) if self.caller else own

    def __str__(self) -> str:
        here = f'  File "{self.file}", line {self.line}, in {self.function}'
        if text := linecache.getline(self.file, self.line).strip():
            here += f"\n    {text}"
        return f"{self.caller}\n{here}" if self.caller else here


@lru_cache(256)
def _code_at(file: str, line: int, function: str) -> CodeType:
    """Code that calls `here()`, and seems to stand on this line."""
    # IPython numbers a function's source from its code's first line.
    above = enumerate(linecache.getlines(file)[:line], 1)
    first = max((i for i, text in above if f"def {function}(" in text), default=line)
    # With no columns, nothing is underlined.
    place: Any = {"lineno": 1 + line - first, "col_offset": -1, "end_col_offset": -1}
    call = ast.Expression(ast.Call(ast.Name("here", ast.Load(), **place), [], [], **place))
    code = compile(call, file, "eval")
    return code.replace(co_firstlineno=first, co_name=function, co_qualname=function)


def past_our_frames(traceback: TracebackType | None) -> TracebackType | None:
    while traceback and traceback.tb_frame.f_globals.get("__name__", "").startswith("loopgrad."):
        traceback = traceback.tb_next
    return traceback


def hide_our_frames(error: BaseException) -> None:
    """Those between the user's call and their compiled code, if that is where it was raised."""
    rest = past_our_frames(error.__traceback__)
    if rest and _MADE_UP in rest.tb_frame.f_globals:
        error.__traceback__ = rest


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


class Trip(Departure):
    """The message of a check that never fails, and only shows a loop's counter of this name."""

    # That of the loop, which starts at the check's own.
    last_line = 0


class Callers(list[Location | None]):
    """The calls of a function that is compiled once for all of them."""

    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]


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
    # Of the shared functions around the check, outermost first. Its first values choose among them.
    callers: tuple[Callers, ...] = field(default=(), kw_only=True)

    def make_last_calls(self, values: Sequence[Any]) -> list[Any]:
        for call, start, stop in self.last_calls:
            call(values[len(self.callers) :][start:stop])
        return []

    def is_caught_by(self, kinds: tuple[type[BaseException], ...]) -> bool:
        is_ours = isinstance(self.message, Departure) or issubclass(
            self.kind, CompileError | MemoryError
        )
        return issubclass(self.kind, kinds) and not is_ours

    def exception(self, values: Sequence[Any], location: Location | None) -> BaseException:
        self.make_last_calls(values)
        for callers, number in reversed(list(zip(self.callers, values, strict=False))):
            location = location and location.called_from(callers[number])
        values = values[len(self.callers) :]
        message = self.message
        made: Any = (message.format(*values),) if isinstance(message, str) else message(values)
        arguments: Any = () if isinstance(made, BaseException) else made
        error = made if isinstance(made, BaseException) else self.kind(*made)
        lanes = ", ".join(map(str, values[: -self.lanes - 1 : -1])) if self.lanes else ""
        context = "\n".join(
            filter(
                None,
                (lanes and f"  In lane {lanes} of vmap", str(location.alone if location else "")),
            )
        )
        if isinstance(error, CompileError):
            error.location = location
        elif context and list(map(type, arguments)) == [str] and self._is_only_its_message():
            error.args = (f"{arguments[0]}\n{context}",)
        elif context:
            error.add_note(context)
        return error.with_traceback(location.traceback()) if location else error

    def _is_only_its_message(self) -> bool:
        """A KeyError's argument is a key, and users' own classes may read theirs."""
        package = self.kind.__module__.partition(".")[0]
        return package in ("builtins", "numpy") and self.kind.__str__ is BaseException.__str__
