"""Calls that Python makes before the compiled part, since only the inputs decide their results.

Note [The prelude]
Such a call is a Read. Its result is taken apart as an argument is, so its form is part of what a
version must match, and no guess is needed. A call that raises is left to be made in its place.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ....ir import Atom, Location, Op, Pure, Var, value_of, variables
from ... import containers
from ...arrays import memory
from ...inputs.array_likes import is_array, is_sole_holder, is_subclassed
from ...inputs.codes import encoded, is_coded, is_encoded
from ...inputs.reads import ByIdentity
from ...inputs.signatures import ALL_LEAVES, Leaves, measure
from ...state import Retrace, Trace
from ...state.places import Field
from ...state.recipes import Leaf, Plan, Recipe
from ...values import (
    Array,
    Coded,
    Container,
    External,
    Opaque,
    Scalar,
    Value,
    is_static,
    is_supported,
    retuple,
)
from .. import journal
from ..materialising import Materialiser, read_only
from ..reaching import reach_of, share_memory
from .trials import undoing_draws

# NumPy runs these one by one, and stores the whole of each.
_MOST_STEPS, _MOST_AXES = 64, 2
# In bytes. Such an array is known by its contents, since it may have been computed again.
_SHORT = 2**14


class Entry(NamedTuple):
    """A call in the prelude, and the real objects of the call that is being traced."""

    name: str
    location: Location | None
    given: list[Any]
    made: list[Any]


class _Failed:
    """What is read for a call that raises."""


@dataclass(unsafe_hash=True)
class Call:
    """The name of its Read."""

    spelling: Hashable = field(repr=False)
    name: str = field(compare=False)
    # Makes the function, its arguments and its keywords.
    plan: Plan = field(compare=False, repr=False)
    atoms: Sequence[Atom] = field(compare=False, repr=False)
    # The parameters that those are computed from, each with its leaf and the axis of a length.
    params: dict[Var, tuple[int, int | None]] = field(compare=False, repr=False)
    steps: Sequence[Op] = field(compare=False, repr=False)
    location: Location | None = field(compare=False, repr=False)

    def parts(self, leaves: Sequence[Any]) -> tuple[Any, tuple, tuple]:
        known = {var: _given(var, leaves[leaf], axis) for var, (leaf, axis) in self.params.items()}
        for op in self.steps:
            operands = [value_of(x, known.__getitem__) for x in op.operands]
            known[op.result] = op.primitive.evaluate(operands, op.param)
        return self.plan([value_of(x, known.__getitem__) for x in self.atoms], leaves)

    @np.errstate(all="ignore")
    def run(self, leaves: Sequence[Any], memo: dict[Any, Any] | None) -> tuple[Any, Any]:
        """Its result with whether that is an array which nothing else holds, and its parts."""
        try:
            function, args, named = parts = self.parts(leaves)
            if memo is not None and (key := _identity(parts)) in memo:
                return memo[key]
            result = function(*args, **dict(named))
        except Exception:
            return _Failed, ()
        is_own = type(result) is np.ndarray and is_sole_holder(result := result.view())
        found = (result, is_own), parts
        return found if memo is None else memo.setdefault(key, found)

    def __call__(self, leaves: Sequence[Any]) -> Any:
        """For a native entry."""
        log = journal.CURRENT.get()
        return self.run(leaves, log.memo if log else None)[0]


def result_of(leaves: Leaves, call: Call) -> Any:
    """All the versions and traces that one call tries share one run."""
    return call.run(leaves.values, leaves.memo)[0]


def _given(var: Var, x: Any, axis: int | None) -> Any:
    if axis is not None:
        return measure(x, axis)
    if not (var.type.shape or isinstance(x, np.ndarray)):
        return var.type.dtype.type(x)
    return np.asarray(encoded(x) if is_coded(x.dtype) else x)[()]


def _identity(x: Any) -> Any:
    if (kind := type(x)) is tuple or kind is list:
        return kind, *map(_identity, x)
    if kind is np.ndarray:
        place = x.tobytes() if x.nbytes <= _SHORT else x.__array_interface__["data"]
        return place, x.shape, x.strides, x.dtype
    if kind is dict:
        return kind, _identity(tuple(x.items()))
    if kind is slice:
        return kind, _identity((x.start, x.stop, x.step))
    return x if kind is str else (kind, repr(x)) if np.isscalar(x) else id(x)


class _FromInputs(Materialiser):
    def __init__(self, cx: Trace) -> None:
        super().__init__(cx, copies=False)
        self.given: list[External | Opaque] = []

    def array(self, array: Array) -> Recipe:
        make = super().array(array)
        return lambda run: read_only(make(run).view())

    def handle(self, value: External | Opaque) -> Recipe:
        self.require_unchanged(value)
        self.given.append(value)
        return Leaf(getattr(value, "leaf", 0))


def call(cx: Trace, name: str, function: Value, args: tuple, named: tuple) -> list[Value]:
    """Its result, or nothing if it cannot be had before the compiled part runs."""
    passed, inputs, volatile = _FromInputs(cx), cx.inputs, cx.strategy.volatile
    plan = passed.callable_for((function, args, named))
    if any(isinstance(x, Opaque) or id(x.sample) in volatile for x in passed.given):
        return []
    params: dict[Var, Any] = {}
    steps: dict[Op, None] = {}
    if cx.b.location in volatile or not _find_steps(cx, passed.atoms, params, steps):
        return []
    spelling = _spelling(cx, (function, args, named))
    planned = Call(spelling, name, plan, passed.atoms, params, list(steps), cx.b.location)
    with undoing_draws() as drawn:
        found, parts = planned.run(inputs.leaves.values, inputs.leaves.memo)
    if drawn or found is _Failed or not _can_be_input(found[0]):
        volatile.add(cx.b.location)
        return []
    objects = [x.sample for x in passed.given]
    theirs = reach_of(objects).objects
    arrays = [x for x in reach_of([parts]).arrays if id(x) not in theirs]
    if share_memory(found[0], arrays):  # A write to either would not reach the other.
        return []
    everything = External(ALL_LEAVES, inputs.leaves)
    (result, _), (real, is_own) = inputs.read(everything, result_of, planned, ()), found
    cx.log.preludes.append(Entry(name, cx.b.location, objects, _objects_in(cx, result)))
    is_borrowed = not is_own if type(real) is np.ndarray else share_memory(real, objects)
    return [_renewed(cx, result, is_borrowed)]


def _can_be_input(x: Any) -> bool:
    """An array that no program can take may still be passed on, as an opaque object."""
    if type(x) in (tuple, list, dict):
        return all(map(_can_be_input, x.values() if type(x) is dict else x))
    if not isinstance(x, np.ndarray) or np.ma.isMaskedArray(x):
        return True
    if x.dtype.kind == "O":
        return all(type(item) is str for item in x.flat)
    return not is_subclassed(x) and (is_supported(x.dtype) or is_encoded(x.dtype))


def _find_steps(cx: Trace, atoms: Sequence[Atom], params: dict, steps: dict[Op, None]) -> bool:
    """Whether a little code with no loops makes these from the parameters."""
    for var in variables(*atoms):
        if var in cx.inputs.params:
            params[var] = _leaf_and_axis(cx.inputs.leaves, cx.inputs.params[var])
        elif not (op := var.op) or not isinstance(op.primitive, Pure) or op.primitive.is_collective:
            return False
        elif op not in steps:
            if var.type.rank > _MOST_AXES or _depth(op) > _MOST_STEPS:
                return False
            if not _find_steps(cx, op.operands, params, steps) or len(steps) > _MOST_STEPS:
                return False
            steps[op] = None
    return True


def _leaf_and_axis(leaves: Leaves, place: int | tuple[int, int]) -> tuple[int, int | None]:
    if isinstance(place, int):
        return place, None
    return [leaf for leaf, x in enumerate(leaves.values) if is_array(x)][place[0]], place[1]


def _depth(op: Op) -> int:
    """Of the chain of newest operands, up to a little past the limit."""
    count = 0
    while count <= _MOST_STEPS and (earlier := [x for x in op.uses if x.op]):
        op, count = max(earlier, key=lambda x: x.serial).op or op, count + 1
    return count


def _spelling(cx: Trace, value: Any) -> Any:
    """Equal for what is sure to be equal in every call."""
    if isinstance(value, slice):
        return slice, _spelling(cx, (value.start, value.stop, value.step))
    if isinstance(value, tuple | dict):
        parts = value.items() if isinstance(value, dict) else value
        return type(value), *(_spelling(cx, x) for x in parts)
    if isinstance(value, Container):
        return value.kind, _spelling(cx, containers.contents_of(cx, value))
    if isinstance(value, Array):
        return Array, memory.read(cx, value)
    if isinstance(value, External | Scalar):
        return value
    return (type(value), repr(value)) if np.isscalar(value) else ByIdentity(value)


def _renewed(cx: Trace, value: Value, is_borrowed: bool) -> Value:
    """Each time that the program makes the call, it gets new lists, and new arrays."""
    renewed = partial(_renewed, cx, is_borrowed=is_borrowed)
    if isinstance(value, tuple) and not is_static(value):
        return retuple(value, map(renewed, value))
    if isinstance(value, Coded):
        return Coded(value.dtype, renewed(value.codes)) if not is_borrowed else value  # type: ignore[arg-type]
    if isinstance(value, Array) and not is_borrowed and value.cell.is_writeable:
        atom = cx.inputs.initial[value.cell]
        return memory.new_array(cx, atom, value.cell.strides == "C")
    if isinstance(value, Container) and value.kind in (list, dict, set):
        held = containers.contents_of(cx, value)
        if isinstance(held, dict):
            held = {key: renewed(item) for key, item in held.items()}
        return containers.new(cx, value.kind, renewed(held) if type(held) is tuple else held)
    return value


def _objects_in(cx: Trace, value: Value) -> list[Any]:
    if isinstance(value, External):
        return [value.sample]
    held = cx.load(value) if isinstance(value, Container) else value
    parts = held.values() if isinstance(held, dict) else held if isinstance(held, tuple) else ()
    return [x for part in parts for x in _objects_in(cx, part)]


def keep_out_written(cx: Trace, places: Iterable[Any]) -> None:
    """One object stands for all that a call makes, each time and anywhere, unless it is changed."""
    inputs, entries = cx.inputs, [x for x in cx.log.preludes if x.made]
    leaves = (x.owner.leaf if isinstance(x, Field) else inputs.leaf_of.get(x) for x in places)
    written = [inputs.leaves.values[leaf] for leaf in leaves if entries and leaf is not None]
    for entry in entries if written else ():
        is_reached = not reach_of(entry.made).objects.keys().isdisjoint(map(id, written))
        if is_reached or share_memory(entry.made, written):
            keep_out(cx, set(map(id, entry.made)), spares_inputs=True)


def keep_out(cx: Trace, objects: Collection[int], spares_inputs: bool) -> None:
    """The prelude may not make or read these, by their ids, since they may change afterwards.

    With `spares_inputs` it may read the caller's own, which must then be watched.
    """
    volatile, entries = cx.strategy.volatile, cx.log.preludes
    stale = {x.location for x in entries if any(id(y) in objects for y in x.made)}
    if not spares_inputs:
        volatile.update(objects)
        stale |= {x.location for x in entries if any(id(y) in objects for y in x.given)}
    if stale:
        volatile |= stale
        raise Retrace
