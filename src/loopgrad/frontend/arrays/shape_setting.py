"""`array.shape = lengths` and the like, which change the array object and so all that holds it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ... import ops
from ...ir import CompileError
from ..state import Trace
from ..state.places import Field, Variable
from ..values import (
    Absent,
    Array,
    Cell,
    Choice,
    Closure,
    Conflict,
    Maybe,
    Partial,
    Value,
    retuple,
    scalar,
)
from .views import OwnShape

_REWRITE = "Write `a = a.reshape(...)`."
_MAY_BE_ANOTHER = "`shape` is set on an array that may also be another."


def is_whole(array: Array) -> bool:
    return [type(step) for step in array.view] in ([], [OwnShape])


def set_shape(cx: Trace, old: Array, shape: Value) -> None:
    new = _reshaped_in_place(cx, old, shape)
    if new.shape == old.shape:
        return
    _refuse_if_callers(cx, replace_array(cx, old, new))
    if is_whole(old) and old.cell in cx.inputs.leaf_of:
        if len(cx.frames) > 1:
            cx.refuse("A helper sets the `shape` of an array from outside.", _REWRITE)
        owner = cx.inputs.external(cx.inputs.leaf_of[old.cell])
        place = Field(id(owner.sample), "shape", owner, False)
        cx.inputs.initial.setdefault(place, tuple(scalar(n, True) for n in old.cell.shape))
        cx.heap[place] = tuple(scalar(n, True) for n in new.shape)


def reallocate(cx: Trace, old: Array, new: Array, counts_holders: bool) -> None:
    """As `ndarray.resize`, after which no view of the old memory may be read."""
    rewrite = "Make a new array of that size, and copy into it."
    if not is_whole(old) or old.cell in cx.inputs.leaf_of:
        cx.refuse("Only a whole array that compiled code made can be resized.", rewrite)
    _refuse_if_callers(cx, holders := replace_array(cx, old, new))
    if counts_holders and holders[1:]:
        cx.refuse("An array is resized that has more than one name.", rewrite)
    cx.heap[old.cell] = Conflict(CompileError("A view is read after `resize`.", rewrite))


def replace_array(cx: Trace, old: Array, new: Array) -> list[Any]:
    """In every place that holds it. Returns those places."""
    _require_unique(cx, old.cell)
    everything = (cx.inputs.initial | cx.heap).items()
    changed = {at: x for at, held in everything if (x := _replaced(cx, held, old, new)) is not held}
    cx.heap.update(changed)
    return list(changed)


def _refuse_if_callers(cx: Trace, places: list[Any]) -> None:
    """The caller may be in the middle of an expression that has the array already."""
    are_own = all(isinstance(x, Variable) and x.frame is cx.frames[-1] for x in places)
    if len(cx.frames) > 1 and not are_own:
        cx.refuse("A helper sets the `shape` of an array that its caller holds.", _REWRITE)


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
    held = (cx.inputs.initial | cx.heap, *cx.inputs.values_read)
    for other in (x for x in cell.aliases if cx.load(x) is not Absent.UNBOUND):
        if other.holds_items or other.is_arena:
            cx.refuse(_MAY_BE_ANOTHER, _REWRITE)
        if other not in cx.inputs.leaf_of and _replaced(cx, held, Array(other), None) is held:
            continue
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
