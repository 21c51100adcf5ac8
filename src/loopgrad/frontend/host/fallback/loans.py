"""Makes a call with real objects, and finds what Python has changed in them, kept or shared."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import CellType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from ....ir import CompileError, Location
from ... import containers
from ...inputs import reads
from ...registry import DATA_PACKAGES, package_of
from ...state.recipes import Recipe, Run
from ..forms import Lent
from ..reaching import Memento, are_equal, are_identical, reach_of, share_memory


@dataclass(eq=False, slots=True)
class Receipt:
    """What one call gave, and what has changed in each thing that it was lent."""

    result: Any
    changes: dict[int, Any]
    # All that was made for it, and how many references there were to each that can change.
    made: dict[int, Any]
    counts: dict[int, int]
    parts: Any = None
    spoils: frozenset[str] = frozenset()
    # The result and the changes as they were at first, for a run that starts again.
    snapshot: tuple[Any, dict[int, Any]] | None = None

    def held(self, shares: Sequence[int], kept: Sequence[int]) -> dict[int | None, list[Any]]:
        """The real things of which the program has copies too. None stands for the result."""
        held: dict = {n: [self.made[n]] for n in (*shares, *kept) if n in self.counts}
        is_plain = type(self.result) in (np.ndarray, tuple, list, dict)
        return held | ({None: reach_of([self.result]).arrays} if shares and is_plain else {})

    def shares(self) -> tuple[int, ...]:
        """The numbers of those whose memory the result shares."""
        return tuple(n for n, x in self.made.items() if n >= 0 and share_memory(self.result, x))

    def kept(self) -> tuple[int, ...]:
        """Those of the others that can change, and that something still holds."""
        made, counts = self.made, self.counts
        for generation in (1, 2):  # Most often that is garbage.
            if any(sys.getrefcount(made[n]) > count for n, count in counts.items()):
                gc.collect(generation)
        held = [made[n] for n, count in counts.items() if sys.getrefcount(made[n]) > count]
        reached, shared = reach_of(held, follows_code=True).objects, self.shares()
        data = (n for n in counts if not isinstance(made[n], FunctionType))
        is_shared = {n for n in shared if isinstance(made[n], np.ndarray)}
        return tuple(n for n in data if id(made[n]) in reached and n not in is_shared)


class Loan(NamedTuple):
    """Makes a call with real objects. It holds no value and no trace."""

    name: str
    # Makes a call from what looks like the user's line.
    caller: Callable[[Any, tuple, tuple], Any]
    fills: list[Recipe]
    parts: Recipe
    # The slot of each array, by its number.
    arrays: dict[int, int]
    # The numbers of those whose changes can be taken back, and of those whose changes cannot.
    shallow: list[int]
    deep: list[int]
    functions: list[int]

    def call(self, values: Sequence[Any], may_change: bool = True) -> Receipt:
        made: dict[int, Any] = {}
        run = Run(values, (), made)
        for fill in self.fills:
            fill(run)
        parts = self.parts(run)
        if not (may_change and (self.arrays or self.shallow or self.deep)):
            result = self.caller(*parts)
            is_new = result is None or not made
            return Receipt(result if is_new else _marked(result, _numbers(made)), {}, made, {})
        before = {n: _contents(made[n]) for n in self.shallow if n in made}
        inner = [before.get(n, made[n]) for n in self.deep if n in made]
        memento = inner and Memento(reach_of(inner).objects.values())
        lent = (*self.arrays, *self.shallow, *self.functions)
        counts = {n: sys.getrefcount(made[n]) for n in lent if n in made}
        result = self.caller(*parts)
        if memento and not memento.is_current():
            raise self._lost("an item of a long list, a linked object, or an array of records")
        numbers, changes = _numbers(made), {}
        for n, old in before.items():
            if change := self._change(made[n], old):
                changes[n] = _marked(change, numbers)
        for n, slot in self.arrays.items():
            if n in made and not are_equal(made[n], np.asarray(values[slot])):
                changes[n] = made[n]
        return Receipt(_marked(result, numbers), changes, made, counts, (parts, before))

    def _change(self, x: Any, old: Any) -> Any:
        if package_of(type(x)) in DATA_PACKAGES:
            if not x.equals(old):
                raise self._lost("a series or a frame")
            return None
        new = _contents(x)
        if isinstance(new, list):
            if are_identical(new, old):
                return None
            return {"extend": new[len(old) :]} if are_identical(new[: len(old)], old) else {"": new}
        if list(new)[: len(old)] != list(old):
            raise self._lost("a dict or an object, by removing from it")
        return {k: v for k, v in new.items() if k not in old or old[k] is not v} or None

    def _lost(self, what: str) -> CompileError:
        return CompileError(
            f"`{self.name}` runs under Python, and has changed its copy of {what}.",
            "Give it a copy of your own, and use what it returns.",
        )


def call_method(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(owner, name)(*args, **kwargs)


# Each is on one line, which is given the user's number.
_CALLERS = (
    lambda function, args, named: function(*args, **dict(named)),
    lambda _, args, named: getattr(*args[:2])(*args[2:], **dict(named)),
)


def caller_at(where: Location | None, is_method: bool) -> Callable[[Any, tuple, tuple], Any]:
    """Logs, warnings and tracebacks name the line that makes a call."""
    code = _CALLERS[is_method].__code__
    if where:
        code = code.replace(
            co_filename=where.file, co_firstlineno=where.line, co_name=where.function
        )
    return FunctionType(code, globals())


def _contents(x: Any) -> Any:
    if package_of(type(x)) in DATA_PACKAGES:
        return x.copy()
    if isinstance(x, np.ma.MaskedArray):
        return {"$mask": None if (mask := np.ma.getmask(x)) is np.ma.nomask else mask}
    if isinstance(x, CellType):
        return {"value": x.cell_contents} if x != CellType() else {}
    if isinstance(x, list | dict):
        return list(x) if isinstance(x, list) else dict(x)
    return {name: reads.own_attribute(x, name) for name in reads.attribute_names(x, "").split()}


def _numbers(made: dict[int, Any]) -> dict[int, int]:
    return {id(x): n for n, x in made.items() if n >= 0}


def _marked(x: Any, numbers: dict[int, int]) -> Any:
    if id(x) in numbers:
        return Lent(numbers[id(x)])
    if type(x) is dict:
        return {key: _marked(item, numbers) for key, item in x.items()}
    is_short = type(x) in (tuple, list) and len(x) <= containers.SHORT
    return type(x)(_marked(item, numbers) for item in x) if is_short else x
