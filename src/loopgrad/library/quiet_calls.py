"""Calls of the user's function that only a derivative needs, or that no derivative may enter."""

from __future__ import annotations

from dataclasses import replace

from .. import ops
from ..frontend.containers import trees
from ..frontend.registry import helper
from ..frontend.state import Trace, setting
from ..frontend.state.trace import NEXT_IDENTITY
from ..frontend.values import Value
from ..ir import Block
from ..transforms.autodiff import is_floating


@helper
def unseen(cx: Trace, function: Value, *args: Value) -> Value:
    """A call that prints nothing, and changes nothing that was there before it."""
    before = dict(cx.heap)
    try:
        with cx.b.inside() as scope:
            result = cx.call(function, *args)
    finally:  # If it raises on every path, the check that does so must be kept.
        scope.ops = list(_silenced(scope.finish(())).ops)
        cx.b.scope.absorb(scope)
    made = {place: x for place, x in cx.heap.items() if place not in cx.inputs.initial}
    cx.heap = made | before | {NEXT_IDENTITY: cx.heap[NEXT_IDENTITY]}
    return result


def _silenced(block: Block) -> Block:
    kept = (op for op in block.ops if op.results or op.primitive is not ops.HOST)
    quiet = [replace(x, regions=tuple(map(_silenced, x.regions))) if x.regions else x for x in kept]
    return replace(block, ops=quiet)


@helper
def as_constant(cx: Trace, function: Value, *args: Value) -> Value:
    """An `unseen` call whose results have no derivative, so that none is prepared or taped for."""
    if not cx.enclosing.derivative_depth:
        return cx.call(unseen, function, *args)
    with setting(cx.enclosing, derivative_depth=0, in_linear_rule=False):
        tree, atoms = trees.flatten(cx, cx.call(unseen, function, *args), is_floating)
    return tree.build(cx, [ops.apply(cx.b, "stop_gradient", atom) for atom in atoms])
