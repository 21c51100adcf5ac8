"""`array.shape = lengths`, which changes the array object and so all that holds it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ... import ops
from ...ir import CompileError
from ..state import Trace
from ..state.places import Field, Variable
from ..values import Absent, Array, Cell, Choice, Closure, Maybe, Partial, Value, retuple, scalar
from .views import OwnShape

_REWRITE = "Write `a = a.reshape(...)`."
_MAY_BE_ANOTHER = "`shape` is set on an array that may also be another."


def is_whole(array: Array) -> bool:
    return [type(step) for step in array.view] in ([], [OwnShape])


def set_shape(cx: Trace, old: Array, shape: Value) -> None:
    new, is_nested = _reshaped_in_place(cx, old, shape), len(cx.frames) > 1
    _require_unique(cx, old.cell)
    for place, held in (cx.inputs.initial | cx.heap).items():
        if (changed := _replaced(cx, held, old, new)) is not held:
            if is_nested and not (isinstance(place, Variable) and place.frame is cx.frames[-1]):
                # The caller may be in the middle of an expression that has it already.
                cx.refuse("A helper sets the `shape` of an array that its caller holds.", _REWRITE)
            cx.heap[place] = changed
    if is_whole(old) and old.cell in cx.inputs.leaf_of:
        if is_nested:
            cx.refuse("A helper sets the `shape` of an array from outside.", _REWRITE)
        owner = cx.inputs.external(cx.inputs.leaf_of[old.cell])
        place = Field(id(owner.sample), "shape", owner, False)
        cx.inputs.initial.setdefault(place, tuple(scalar(n, True) for n in old.cell.shape))
        cx.heap[place] = tuple(scalar(n, True) for n in new.shape)


def is_shape(place: Any) -> bool:
    """Whether it is the shape of one of the caller's arrays."""
    return isinstance(place, Field) and isinstance(place.owner.sample, np.ndarray)


def refuse_stale_reads(cx: Trace) -> None:
    """A read from outside always gives an array as it was when the call began."""
    leaves = [place.owner.leaf for place in cx.inputs.initial if is_shape(place)]
    for cell in (x for x, leaf in cx.inputs.leaf_of.items() if leaf in leaves):
        assert isinstance(cell, Cell)
        untouched = [held for place, held in cx.inputs.initial.items() if place not in cx.heap]
        held = (*cx.inputs.values_read, *untouched)
        if cx.heap and _replaced(cx, held, Array(cell), None) is not held:
            cx.refuse("`shape` is set on an array that is a global or an attribute.", _REWRITE)


def _reshaped_in_place(cx: Trace, old: Array, shape: Value) -> Array:
    new = cx.call(np.reshape, old, shape)
    assert isinstance(new, Array)
    if new.cell in old.cell.aliases:
        cx.refuse("Whether this array can take a shape in place is not known.", _REWRITE)
    if new.cell is not old.cell:
        cx.fail(AttributeError, "Incompatible shape for in-place modification.")
    if is_whole(old):
        return Array(old.cell, () if new.shape == old.cell.shape else (OwnShape(new.shape),))
    return new


def _require_unique(cx: Trace, cell: Cell) -> None:
    for other in (x for x in cell.aliases if cx.load(x) is not Absent.UNBOUND):
        if other.holds_items or other.is_arena:
            cx.refuse(_MAY_BE_ANOTHER, _REWRITE)
        differs = ops.apply(cx.b, "not_equal", cell.identity, other.identity)
        cx.require(differs, CompileError, f"{_MAY_BE_ANOTHER} {_REWRITE}")


def _replaced(cx: Trace, held: Any, old: Array, new: Value) -> Any:
    """`held` itself, if it does not hold `old`."""
    if isinstance(held, Array):
        if held == old and held is not old and not is_whole(old):
            cx.refuse(_MAY_BE_ANOTHER, _REWRITE)  # A join makes a new record of one view.
        return new if held == old else held
    parts: dict[Any, Any]
    if isinstance(held, tuple):
        parts = dict(enumerate(tuple.__iter__(held)))
    elif isinstance(held, Maybe | Choice | Partial | Closure):
        parts = vars(held)
    else:
        parts = held if isinstance(held, dict) else {}
    changed = {key: _replaced(cx, x, old, new) for key, x in parts.items()}
    if all(changed[key] is x for key, x in parts.items()):
        return held
    if isinstance(held, tuple):
        return retuple(held, changed.values())
    return changed if isinstance(held, dict) else replace(held, **changed)
