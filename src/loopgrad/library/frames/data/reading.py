"""Has an early call made before each run, and brings its result into the program."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ....frontend.inputs import reads
from ....frontend.inputs.signatures import ALL_LEAVES
from ....frontend.state import Trace
from ....frontend.values import ByValue, External
from . import keeping
from .early import early, note_release, notes
from .keeping import Kept, Step
from .records import Early


def forced(cx: Trace, call: Early) -> External:
    """What holds its Kept, from now on at each run."""
    if found := notes(cx).get((Kept, call)):
        return found
    note_release(cx)
    held = [forced(cx, x) if isinstance(x, Early) else x for x in call.operands]
    if call.getter:
        found = cx.inputs.read(held[0], call.getter, call.name)
    else:
        step = Step(call.digest, tuple(x.leaf for x in held), *call.name)
        if len(set(step.leaves)) > 1:
            leaves = External(ALL_LEAVES, cx.inputs.leaves)
            found = cx.inputs.read(leaves, keeping.step_on_leaves, step)
        else:
            found = cx.inputs.read(held[0] if held else None, keeping.step_on_one, step)
    notes(cx)[Kept, call] = found
    return found


@dataclass(frozen=True, eq=False)
class Fact(ByValue):
    """A constant of any class, which a version must find the same."""

    value: Any

    @cached_property
    def spelling(self) -> str:
        return repr(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fact) and other.spelling == self.spelling

    def __hash__(self) -> int:
        return hash(self.spelling)


class _Failure(Fact):
    """The class and the arguments of an exception."""


def _seen(kept: Kept, view: Callable[[Any], Any]) -> Any:
    if (found := kept.derived.get(view, reads.Missing)) is reads.Missing:
        error = kept.error
        found = _Failure((type(error), error.args)) if error else view(kept.value)
        kept.derived[view] = found
    return copy.copy(found) if type(found) in (list, dict) else found


def seen(cx: Trace, call: Early, view: Callable[[Any], Any]) -> Any:
    """`view` of the call's result, as a value. If the call fails, the program does so here."""
    found = cx.inputs.read(forced(cx, call), _seen, view, fixed=())
    if isinstance(found, _Failure):
        cx.rethrow(found.value[0](*found.value[1]))
    return found


def fact(cx: Trace, function: Callable[..., Any], *args: Any) -> Any:
    """The call's result as a constant. Another result needs another version."""
    return seen(cx, early(cx, function, *args), Fact).value


def read_only(array: np.ndarray) -> np.ndarray:
    """A leaf of its own, in C order."""
    view = np.ascontiguousarray(array).view() if array.ndim else array.view()
    view.flags.writeable = False
    return view
