"""A mesh of threads. Each runs the same code, and they meet at barriers."""

from __future__ import annotations

import contextvars
import ctypes
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from ... import ops, passes
from ...ir import Atom, CompileError, Op, Program, Size
from ...transforms.batching.divergence import Divergence
from .. import Executable
from ..cpu.runtime.linking import watch_function
from .lowering import without_collectives

# Each gets what all members gave, this member's position, and the collective's other scalars.
_RESULTS: dict[Any, Callable[..., Any]] = {
    ops.PSUM: lambda given, _: reduce(np.add, given),
    ops.PMAX: lambda given, _: reduce(np.maximum, given),
    ops.PMIN: lambda given, _: reduce(np.minimum, given),
    ops.ALL_GATHER: lambda given, _: np.stack(given),
    ops.SCATTER_SUM: lambda given, own: reduce(np.add, [x[own] for x in given]),
    ops.ALL_TO_ALL: lambda given, own: np.stack([x[own] for x in given]),
    ops.PERMUTE: lambda given, own, source: (
        given[source] if source >= 0 else np.zeros_like(given[own])
    ),
}


class _Group:
    def __init__(self, size: int) -> None:
        self.barrier = threading.Barrier(size)
        # A member may give again while others still read, so two sets of places take turns.
        self._places: list[list[Any]] = [[None] * size, [None] * size]
        self._turns = [0] * size

    def exchange(self, position: int, value: Any) -> list[Any]:
        self._turns[position] ^= 1
        places = self._places[self._turns[position]]
        places[position] = value
        self.barrier.wait()
        return places


@dataclass
class _Team:
    """The members of one call."""

    shape: tuple[int, ...]
    errors: list[BaseException] = field(default_factory=list)
    # For the members that are in a long loop, and not at a barrier.
    has_failed: ctypes.c_int64 = field(default_factory=ctypes.c_int64)
    groups: dict[tuple, _Group] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)
    # Python objects such as random generators are not made to be shared.
    host_lock: threading.RLock = field(default_factory=threading.RLock)

    def group(self, place: Sequence[int], axes: Sequence[int]) -> tuple[_Group, int]:
        """Those who differ from the member at `place` only along these axes, and its position."""
        key = tuple(None if axis in axes else i for axis, i in enumerate(place))
        with self.lock:
            if self.errors:
                raise threading.BrokenBarrierError
            if key not in self.groups:
                self.groups[key] = _Group(math.prod(self.shape[axis] for axis in axes))
        position = reduce(lambda total, axis: total * self.shape[axis] + place[axis], axes, 0)
        return self.groups[key], position

    def fail(self, error: BaseException) -> None:
        with self.lock:
            self.errors.append(error)
            self.has_failed.value = 1
            for group in self.groups.values():
                group.barrier.abort()


_member: contextvars.ContextVar[tuple[_Team, tuple[int, ...]]] = contextvars.ContextVar("member")


def _meet(combine: Callable[..., Any], axis: int, values: Sequence[Any]) -> list[Any]:
    team, place = _member.get()
    group, position = team.group(place, [axis])
    given = group.exchange(position, np.array(values[0]))
    with np.errstate(all="ignore"):
        return [combine(given, position, *values[1:])[()]]


def _once(run: Callable[..., Any], axes: Sequence[int], values: Sequence[Any]) -> list[Any]:
    """One member makes the call for all along these axes."""
    team, place = _member.get()
    group, position = team.group(place, axes)
    results = None
    if position == 0:
        with team.host_lock:
            results = [np.array(x)[()] for x in run(values)]
    return group.exchange(position, results)[0]


def lower(
    program: Program, divergences: list[Divergence]
) -> tuple[Program, Callable[..., Executable]]:
    if any(divergence.varies(*program.body.results) for divergence in divergences):
        raise CompileError(
            "What this function returns may differ between the threads of a mesh.",
            "Return it through `out_specs`, and catch exceptions inside the `shard_map`.",
            program.location(),
        )
    axes: list[Any] = [divergence.axis for divergence in divergences]
    places = {axis: ops.counter(Size(axis.size), "member") for axis in axes}

    def send(copier: passes.Copier, op: Op, x: Atom) -> Atom:
        run = partial(_meet, _RESULTS[op.primitive], axes.index(op.param.axis))
        operands = [x, *copier.atoms(op.operands[1:2] * (op.primitive is ops.PERMUTE))]
        promise = (x.type.dtype, copier.shape(op.result))
        return ops.call_host(copier.b, ops.HOST, op.primitive.name, run, operands, [promise])[0]

    def adapt(op: Op) -> Op:
        if op.primitive is not ops.HOST:
            return op
        others = [i for i, axis in enumerate(axes) if axis not in op.param.members]
        run = partial(_once, op.param.run, others)
        return replace(op, param=replace(op.param, run=run, native=None))

    body = without_collectives(program.body, lambda axis: places[axis].size, send, adapt)
    body = passes.simplify(replace(body, params=(*body.params, *places.values())))
    shape = tuple(axis.size for axis in axes)
    run = partial(_run, shape, program.writes)
    return replace(program, body=body), lambda member: partial(run, watch_function(), member)


def _run(
    shape: tuple[int, ...],
    writes: dict[int, int],
    watch: Callable[[int | None], None],
    executable: Executable,
    arguments: Sequence[Any],
) -> list[Any]:
    """The calling thread is the first member. It alone writes to the caller's arrays."""
    team, (first, *others) = _Team(shape), np.ndindex(shape)

    def work(place: tuple[int, ...], own: Sequence[Any]) -> list[Any]:
        _member.set((team, place))
        try:
            watch(ctypes.addressof(team.has_failed))
            return executable([*own, *place])
        except BaseException as error:
            error.add_note(f"  In the member at {place} of a mesh of threads")
            team.fail(error)
            return []
        finally:
            watch(None)

    threads = []
    try:
        for place in others:
            own = [x.copy() if i in writes.values() else x for i, x in enumerate(arguments)]
            context = contextvars.copy_context()
            thread = threading.Thread(target=context.run, args=(work, place, own))
            thread.start()
            threads.append(thread)
        results = contextvars.copy_context().run(work, first, arguments)
        for thread in threads:
            thread.join()
    except BaseException as error:
        team.fail(error)
        for thread in threads:
            thread.join()
    if team.errors:
        raise team.errors[0]
    return results
