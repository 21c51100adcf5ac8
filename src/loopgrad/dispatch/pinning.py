"""For a back end of static shapes: makes constants of the lengths that the arguments decide."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import partial

from .. import ops, passes
from ..frontend import Leaves, Symbolic, Traced
from ..frontend.inputs.parameters import given
from ..ir import ZERO, Atom, Block, Builder, Op, Size, Var, variables
from ..passes.evaluation import Guard, evaluate, parameters


def pinned(traced: Traced, arguments: Leaves, symbolic: Symbolic) -> Traced:
    """A number that has changed between calls stays free, so a third value compiles nothing."""
    body, leaves = traced.program.body, traced.with_reads(arguments)
    argument = partial(given, traced.params, leaves)
    sources = _sources(body)
    values: dict[Var, Atom] = {}

    def is_steady(param: Var) -> bool:
        return isinstance(place := traced.params[param], tuple) or place not in symbolic

    arrays = [*body.params, *(result for op in body.walk() for result in op.results)]
    pending = list(dict.fromkeys(var for x in arrays for var in variables(*x.type.shape)))
    for var in pending:
        value = evaluate(var.size, argument) if var.type == ZERO.type else None
        if value is not None and all(map(is_steady, parameters(var.size))):
            values[var] = Size(int(value))
        else:
            pending += [x for x in dict.fromkeys(sources[var]) if x not in pending]

    class Pinner(passes.Copier):
        def op(self, op: Op) -> None:
            if not (op.results and op.results[0] in values):
                super().op(op)

    b = Builder()
    params = [
        Var(p.type.substitute(lambda v: values[v]), p.name) if p.type.shape else p
        for p in body.params
    ]
    results = Pinner(b, dict(values)).inline(body, [values.get(p, p.atom) for p in params])
    guards = [Guard(var.size, evaluate(var.size, argument)) for var in values]
    return replace(
        traced,
        program=replace(traced.program, body=b.scope.finish(results, params)),
        guards=traced.guards + guards,
    )


def _sources(block: Block) -> dict[Var, list[Var]]:
    """The scalars that bear on how large each scalar can be."""
    sources: dict[Var, list[Var]] = defaultdict(list)

    def feed(targets: tuple[Var, ...], *atoms: Atom) -> None:
        for target in targets:
            sources[target] += variables(*(x for x in atoms if not x.type.shape))

    for op in block.walk():
        if isinstance(op.primitive, ops.Elementwise):
            feed(op.results, *op.operands)
        elif op.primitive in (ops.LOOP, ops.MAP):
            feed((*op.results, *op.regions[0].params), op.operands[0])
        for var, *values in ops.phis(op):
            feed((var,), *values)
    return sources
