"""Removes what neither a result nor an effect depends on, carried values included."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from .. import ops
from ..ir import Atom, Block, Op, variables


def reachable(roots: Iterable[Any], edges: Mapping[Any, Iterable[Any]]) -> set[Any]:
    found, pending = set(), list(roots)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending.extend(edges.get(node, ()))
    return found


def remove_dead_code(block: Block) -> Block:
    roots, needs = dependences(block)
    live = reachable(roots, needs)
    return block if live.issuperset(needs) else prune(block, live)


def dependences(block: Block) -> tuple[list[Hashable], dict[Hashable, list[Hashable]]]:
    """The variables and operations that must stay, and those that each other one needs."""
    needs: dict[Hashable, list[Hashable]] = defaultdict(list)
    roots: list[Hashable] = [*variables(*block.results)]

    def depend(node: Hashable, *atoms: Atom) -> None:
        needs[node] += variables(*atoms)

    for op in block.walk():
        if op.has_effects:
            roots.append(op)
        for result in op.results:
            needs[result].append(op)
        if op.primitive is ops.LOOP:
            depend(op, *ops.conditions(op))
            for carry in ops.carries(op):
                depend(carry.result, carry.param)
                depend(carry.param, carry.initial, carry.next, carry.result)
            continue
        depend(op, *op.operands)
        if op.primitive is ops.IF:
            for result, *values in ops.phis(op):
                depend(result, result, *values)
        elif op.regions or len(op.results) > 1:
            depend(op, *op.results, *(x for r in op.regions for x in (*r.params, *r.results)))
    return roots, needs


def prune(block: Block, live: set[Hashable]) -> Block:
    return replace(block, ops=[_prune_op(op, live) for op in block.ops if op in live])


def _prune_op(op: Op, live: set[Hashable]) -> Op:
    if not op.regions:
        return op
    regions = [prune(region, live) for region in op.regions]
    keep = [result in live for result in op.results]

    def kept(values: tuple) -> tuple:
        return tuple(value for value, wanted in zip(values, keep, strict=True) if wanted)

    operands = op.operands
    if op.primitive is ops.LOOP:
        keep[0] = True
        operands = (operands[0], *kept(operands[1:]))
        regions = [Block(kept(body.params), body.ops, kept(body.results)) for body in regions]
    elif op.primitive is ops.IF:
        regions = [replace(arm, results=kept(arm.results)) for arm in regions]
    return replace(op, operands=operands, results=kept(op.results), regions=tuple(regions))
