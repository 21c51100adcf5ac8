"""The user's functions of a time and a state, traced once for all the places that call them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ... import ops, passes
from ...api.staging import stage
from ...frontend import Transformation, Transformed
from ...frontend.arrays import memory
from ...frontend.arrays.conversion import as_atom
from ...frontend.outputs.results import changed_places
from ...frontend.registry import helper
from ...frontend.state import Trace, setting
from ...frontend.values import Array, Value
from ...ir import FLOAT, Atom, Block, Builder, Scope
from ...library.quiet_calls import unseen


class Traced(NamedTuple):
    call: Any
    # Whether it only computes.
    is_pure: Any
    # Whether no result comes from Python, so that it has a Jacobian.
    is_transparent: Any


@dataclass(frozen=True, eq=False)
class _Inlined(Transformation):
    block: Block

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        shape = self.block.params[1].type.shape
        atoms = as_atom(cx, args[0], FLOAT), ops.relabel(cx.b, as_atom(cx, args[1]), shape)
        return memory.result(cx, passes.inline(cx.b, self.block, atoms)[0])


@helper
def traced(cx: Trace, f: Value, t: Value, y: Array, needs_jacobian: bool = False) -> Traced:
    """One that changes something, be it only the state, is still traced at each call."""
    changes = []

    def watched(cx: Trace, t: Value, y: Array) -> Value:
        before = cx.heap | {y.cell: cx.load(y.cell)}
        result = cx.call(f, t, y)
        changes.extend(changed_places(cx.inputs, cx.heap, before))
        changes.extend(op for op in cx.b.scope.finish(()).walk() if op.primitive is ops.HOST)
        return result

    def run(atoms: list[Atom]) -> Value:
        return cx.call(unseen, helper(watched), *(memory.result(cx, atom) for atom in atoms))

    memory.resolve_all(cx)
    depth = max(cx.enclosing.derivative_depth, int(needs_jacobian))
    with setting(cx.enclosing, derivative_depth=depth):
        block = stage(cx, run, (as_atom(cx, t, FLOAT), as_atom(cx, y))).block
    is_transparent = not _is_hosted(block)
    if changes:
        return Traced(f, False, is_transparent)
    return Traced(Transformed(_Inlined(passes.remove_dead_code(block)), ()), True, is_transparent)


_blocks: WeakKeyDictionary[Builder, dict[tuple, Block]] = WeakKeyDictionary()


@helper
def traced_once(cx: Trace, f: Value, *arrays: Array) -> Value:
    """`f(*arrays)`, for a function of ours that reads only those and returns one. Loops are traced
    several times over, and it is far quicker to copy what it gave the first time.
    """
    atoms, known = [as_atom(cx, x) for x in arrays], _blocks.setdefault(cx.b, {})
    key = f, *(x.type for x in atoms)
    if key not in known:

        def run(params: list[Atom]) -> Value:
            return cx.call(f, *(memory.result(cx, x) for x in params))

        with cx.b.inside(Scope()):  # It must share no value with the place of its first use.
            known[key] = passes.remove_dead_code(stage(cx, run, atoms).block)
    return memory.result(cx, passes.inline(cx.b, known[key], atoms)[0])


def _is_hosted(block: Block) -> bool:
    calls = (op for op in block.walk() if isinstance(op.primitive, ops.Host))
    return any(op.results and not ops.is_foreign(op) for op in calls)


@helper
def _unshared(cx: Trace, fun: Value, t: Value, y: Array, args: tuple) -> Value:
    """SciPy keeps a slope with no copy, so a reused buffer changes the steps that it takes."""
    before = dict(cx.heap)
    slope = cx.call(fun, t, y, *args)
    if isinstance(slope, Array) and slope.cell.dtype == y.cell.dtype:
        for cell in {slope.cell, *slope.cell.aliases} - {y.cell, *y.cell.aliases}:
            is_older = cell in before or cell in cx.inputs.initial
            if is_older and cx.load(cell) is not cx.load(cell, before):
                cx.refuse(
                    "The function given to `solve_ivp` returns an array that each call overwrites,"
                    " which spoils a slope that SciPy keeps.",
                    "Return its `.copy()`.",
                )
    return slope


def as_rate(fun: Any, args: Any, is_vectorized: Any) -> Any:
    """It returns a new array like the state."""

    def rate(t: Any, y: Any) -> Any:
        found = np.asarray(_unshared(fun, t, y[:, None] if is_vectorized else y, args), y.dtype)
        slope = np.empty_like(y)
        slope[:] = found.ravel() if is_vectorized else found
        return slope

    return rate
