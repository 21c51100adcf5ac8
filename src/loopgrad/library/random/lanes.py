"""Lists of generators that `vmap` maps over. See Note [Own generators]."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...frontend import containers, host
from ...frontend.arrays.conversion import as_atom
from ...frontend.containers.columns import Handles
from ...frontend.containers.packing import stack
from ...frontend.host import journal, locks
from ...frontend.host.handles import handle_of
from ...frontend.inputs.long_lists import objects_at
from ...frontend.state import Trace
from ...frontend.values import External, List, Opaque, Value, sample_of
from ...ir import FLOAT, ZERO, Atom, Block, Op, Size, Var

_SHARED = "lanes of vmap have generators with one state: spawn one for each, or share it unmapped"


def sample_in(cx: Trace, value: Value) -> Any:
    """One like its items, if it is a list of generators, or of their seeds, of one class."""
    held = cx.load(value) if isinstance(value, List) else ()
    if isinstance(held, Handles):
        samples = [held.like.target]
    elif type(held) is tuple and all(isinstance(x, External | Opaque) for x in held):
        samples = list(map(sample_of, held))
    else:
        return None
    kinds = set(map(type, samples))
    if len(kinds) != 1 or not (kind := kinds.pop()).__module__.startswith("numpy.random"):
        return None
    if kind in (np.random.Generator, np.random.RandomState):
        return kind(np.random.PCG64(0))
    return kind(0) if kind is np.random.SeedSequence else None


def _handles_in(items: list[Any], _: str) -> np.ndarray:
    return np.fromiter(map(id, items), FLOAT, len(items))


def _handles(cx: Trace, items: List) -> Atom:
    inputs, held = cx.inputs, containers.contents_of(cx, items)
    if isinstance(held, Handles):
        return held.handles
    if held is inputs.initial.get(items):
        return as_atom(cx, inputs.read(inputs.external(inputs.leaf_of[items]), _handles_in, ""))
    return stack(cx, [handle_of(inputs, x) for x in held], FLOAT, "")


def _generators_at(handles: Sequence[Any]) -> list[Any]:
    objects = objects_at(np.concatenate(handles, axis=None).astype(np.int64)) if handles else []
    return list(filter(locks.bits_of, objects))


def _require_distinct(vectors: Sequence[Any]) -> list[Any]:
    if len(set(map(locks.bits_of, found := _generators_at(vectors)))) < len(found):
        raise ValueError(_SHARED)
    for rng in found:
        journal.note_generator(rng)
    return [np.array(x) for x in vectors]


def _hold(place: Var, handles: Sequence[Any]) -> list[Any]:
    locks.hold(place, [locks.bits_of(rng).lock for rng in _generators_at(handles)])
    return []


class LaneGenerators:
    def __init__(self, cx: Trace, lists: Sequence[List]) -> None:
        self._cx, self._lists, vectors = cx, lists, [_handles(cx, x) for x in lists]
        makers = [x.op and x.op.param for x in vectors if isinstance(x, Var)]
        # Children that were spawned here are all different, and no other thread has them.
        self._are_ours = len(lists) < 2 and all(isinstance(x, ops.Distinct) for x in makers)
        if not self._are_ours:
            promises = [(FLOAT, x.type.shape) for x in vectors]
            vectors = host.emit(
                cx, "a check of generators", _require_distinct, vectors, promises, kind=ops.Distinct
            )
        self._vectors, self._hold = vectors, partial(_hold, Var(ZERO.type))
        self._own_lock: Op | None = None

    def _lock(self, handles: Sequence[Atom]) -> None:
        ops.call_host(self._cx.b, ops.HOST, "the locks of lanes", self._hold, handles, [])

    def of_lane(self, lane: Size) -> dict[Value, Value]:
        """For each list, this lane's item."""
        cx = self._cx
        handles = [ops.read(cx.b, x, (lane,)) for x in self._vectors]
        if not self._are_ours:
            self._lock(handles)
            self._own_lock = cx.b.scope.ops[-1]
        return {x: Opaque(y, sample_in(cx, x)) for x, y in zip(self._lists, handles, strict=True)}

    def before_map(self, body: Block) -> Block:
        """Each call of Python lets go of every lock, so lanes that make any take only their own."""
        rest = replace(body, ops=[op for op in body.ops if op is not self._own_lock])
        if self._are_ours or not ops.may_share_trips(rest):
            return body
        self._lock(self._vectors)
        return rest

    def after_map(self) -> None:
        if not self._are_ours:
            self._lock([])
