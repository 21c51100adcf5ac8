"""Replaces calls: each by its function's body, or several by one loop around it."""

from __future__ import annotations

from ... import passes
from ...ir import ZERO, Atom, Block, Builder, Op, Var
from .frames import connect_recursive
from .machine import Machine
from .segments import Graph


def emit_recursion(b: Builder, call: Op, body: Block, depth: Var, marked: set[Atom]) -> list[Atom]:
    """The results of the outermost call. In `body`, `depth` counts the calls that wait."""
    if not any(op.param is call.param for op in body.walk()):
        return passes.Copier(b, {depth: ZERO}).inline(body, call.operands)
    main = Block((), [call], tuple(x.atom for x in call.results))
    graph = Graph(main, lambda op: body if op.param is call.param else None)
    return Machine(b, graph, connect_recursive(graph, depth), marked).emit()


def link(block: Block) -> Block:
    return block
