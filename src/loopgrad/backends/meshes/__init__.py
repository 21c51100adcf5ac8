"""Runs a program that has collectives, on any back end that can call the host.

Every member runs the whole program, so what is outside a `shard_map` is replicated. Collectives
become calls: of MPI between ranks, or of a meeting between threads.

Read this file first, then `threads.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ... import ops, passes
from ...ir import CompileError, Program
from ...transforms.batching.divergence import Divergence
from ...transforms.batching.inward import ProductPusher
from ...transforms.sharding.replication import refuse_deadlocks
from .. import Executable
from . import ranks, threads


def on_mesh(program: Program, compile_member: Callable[[Program], Executable]) -> Executable:
    own, launcher = _lowered(program)
    return launcher(compile_member(own))


def for_one_member(program: Program) -> Program:
    return _lowered(program)[0] if ops.named_axes(program.body) else program


def _lowered(program: Program) -> tuple[Program, Callable[[Executable], Executable]]:
    """A member's program, and what makes its executable one for the mesh."""
    axes: list[Any] = ops.named_axes(program.body)
    body = passes.run(program.body, lambda block: passes.rebuild(block, ProductPusher))
    divergences = [Divergence(body, axis) for axis in axes]
    for divergence in divergences:
        refuse_deadlocks(divergence)
    kinds = {threads if axis.ranks is None else ranks for axis in axes}
    if len(kinds) > 1:
        problem = "One compiled function uses both a mesh of threads and a mesh of MPI ranks."
        raise CompileError(problem, "Use one mesh: a rank has threads anyway.", program.location())
    return kinds.pop().lower(replace(program, body=body), divergences)
