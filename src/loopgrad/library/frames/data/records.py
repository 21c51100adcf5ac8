"""The records that stand for a data package's objects, and for real calls that are not yet made."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, TypeAlias

from ....frontend.registry import package_of
from ....frontend.values import Staged
from ....ir import Atom, Size


class Unsupported(Exception):
    """Compiled code has no way to do this, so the real package must."""


@dataclass(frozen=True)
class Early(Staged):
    """A real call that depends only on the inputs. It is made only if something reads it."""

    # Equal for equal calls, so that long chains of them compare at once.
    digest: str
    getter: Any = field(compare=False)
    name: Any = field(compare=False)
    operands: tuple[Any, ...] = field(compare=False)
    # Whether it depends on what is likely to be a parameter, and so to change at each call.
    is_volatile: bool = field(compare=False)


@dataclass(frozen=True)
class Real(Staged):
    """A real index, series or frame, or those of its rows that the running program picks.

    The `rows` may instead be the elements themselves: the labels of an index, if the `whole` is
    None, or the ticks of times, if it is their dtype.
    """

    # Else an Early, or an Opaque.
    whole: Any
    rows: Any = None


Column: TypeAlias = Atom | Real


@dataclass(frozen=True)
class Labelled(Staged):
    """A series, a frame or an index, as it is at one moment.

    The `data` of a frame is a matrix, a real frame, or in a *table* a column for each of `names`.
    """

    kind: type
    data: Any
    # The index, and for a frame the columns. An index has none.
    axes: tuple[Real, ...]
    # A string, None, or the call that gives any other name.
    name: Any = None
    names: tuple = ()

    @property
    def python_class(self) -> type:
        return self.kind

    def __repr__(self) -> str:
        return "..."

    @property
    def is_table(self) -> bool:
        return type(self.data) is tuple

    @property
    def is_series(self) -> bool:
        return len(self.axes) == 1

    @property
    def is_frame(self) -> bool:
        return len(self.axes) == 2


@dataclass(frozen=True)
class Row(Staged):
    """The data of a series that is one row of a table. Its cells are read when needed."""

    table: Labelled
    position: Size


class Deferred(Staged):
    """What `groupby`, `rolling` or the like gives, which does nothing until a method is called."""

    def real_call(self, cx: Any) -> tuple:
        """The function that makes the real object, and its arguments."""
        raise NotImplementedError


def pandas() -> Any:
    """It has been imported, if one of its objects is at hand."""
    return sys.modules["pandas"]


def is_pandas(kind: type, *names: str) -> bool:
    """Whether it is pandas's class of one of these names, or its own subclass of one."""
    is_own = package_of(kind) == "pandas"
    return is_own and issubclass(kind, tuple(attrgetter(name)(pandas()) for name in names))


def series(data: Column, index: Real, name: Any = None) -> Labelled:
    return Labelled(pandas().Series, data, (index,), name)


def is_before_3() -> bool:
    return pandas().__version__.startswith("2.")


def copies_on_write() -> bool:
    return not is_before_3() or pandas().options.mode.copy_on_write is True
