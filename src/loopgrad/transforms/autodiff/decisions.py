"""Finds the arguments that a result depends on only through decisions, as in a bisection."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from ... import ops
from ...ir import Atom, Block, Op, Var, known, variables
from ...passes import reachable
from .activity import slope_graphs


def deciding_alone(
    block: Block, outputs: Sequence[Atom], counts: Callable[[Op], bool]
) -> Op | None:
    """A decision, of those that count, which is all that joins an argument to the outputs."""
    onward, back = slope_graphs(block)
    has_slope = reachable(outputs, back)
    idle = [x for param in block.params for x in _parts(block, param) if x not in has_slope]
    if not idle:
        return None
    varying, needed = reachable(idle, onward), reachable(variables(*outputs), _dependences(block))
    ends = (op for op in block.walk() if not op.regions and varying.isdisjoint(op.results))
    found = (
        op for op in ends if not (varying.isdisjoint(op.operands) or needed.isdisjoint(op.results))
    )
    return next((op for op in found if counts(op) and not _is_opaque(op)), None)


def _parts(block: Block, param: Var) -> Sequence[Var]:
    """Its elements, if it is only ever taken apart, as in `a, b = params`. Else itself."""
    uses = [op for op in block.walk() if param in op.operands] if param.type.rank == 1 else []
    is_unpacked = all(
        op.primitive is ops.READ and not op.result.type.shape and known(op.operands[1]) is not None
        for op in uses
    )
    is_kept = any(param in region.results for op in block.walk() for region in op.regions)
    if not uses or not is_unpacked or is_kept or param in block.results:
        return [param]
    by_index: dict[Atom, list[Var]] = defaultdict(list)
    for op in uses:
        by_index[op.operands[1]].append(op.result)
    return [reads[0] for reads in by_index.values() if len(reads) == 1]


def _is_opaque(op: Op) -> bool:
    """Whoever wrote it knows that no slope passes."""
    return op.primitive.name == "stop_gradient" or isinstance(op.primitive, ops.Marker)


def _dependences(block: Block) -> dict[Var, list[Var]]:
    sources: dict[Var, list[Var]] = defaultdict(list)
    for op in block.walk():
        for var, *values in ops.phis(op):
            sources[var] += variables(*values)
        for position, result in enumerate(op.results):
            inner = op.regions[0].results if ops.is_call(op) else ()
            own = inner[position : position + 1] if op.primitive is ops.CHECKPOINT else inner
            sources[result] += variables(*ops.conditions(op), *own)
    return sources
