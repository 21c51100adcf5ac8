"""Replaces calls: each by its function's body, or several by one loop around it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ... import ops, passes
from ...ir import ZERO, Atom, Block, Builder, Op, Scope, Var, variables
from .frames import connect_recursive, connect_shared
from .machine import Machine, Marking
from .segments import Graph


def emit_recursion(
    b: Builder, call: Op, bodies: dict[ops.HostFunction, Block], depth: Var, marked: set[Atom]
) -> list[Atom]:
    """The results of the outermost call. In the bodies, `depth` counts the calls that wait."""
    bodies = {function: link(body, marked) for function, body in bodies.items()}

    def callee(op: Op) -> Block | None:
        return bodies.get(op.param) if op.primitive is ops.RECURSE else None

    if not any(map(callee, bodies[call.param].walk())):
        return Marking(b, {depth: ZERO}, marked).inline(bodies[call.param], call.operands)
    graph = Graph(Block((), [call], tuple(x.atom for x in call.results)), callee)
    return Machine(b, graph, connect_recursive(graph, depth), marked).emit()


def link(block: Block, marked: set[Atom]) -> Block:
    """The block without `shared` calls. `marked` has the user's comparisons, and gains copies."""
    if not any(op.primitive is ops.SHARED for op in block.walk()):
        return block
    has_inlined = True
    while has_inlined:
        unfit: set[Op] = set()
        common: dict[Block, dict[Var, Atom]] = {}
        for region in _regions(block):
            _judge(region, marked, unfit, common)
        block = passes.rebuild(block, partial(_Inliner, marked=marked, unfit=unfit, common=common))
        has_inlined = bool(unfit)
    return _rolled(block, marked)


class _Stretch(NamedTuple):
    """Operations that become one loop, and the calls among them by their function."""

    start: int
    stop: int
    calls: dict[Block, list[Op]]


def _within_branches(op: Op) -> Iterator[Op]:
    yield op
    for arm in op.regions if op.primitive is ops.IF else ():
        yield from (x for inner in arm.ops for x in _within_branches(inner))


def _regions(block: Block) -> Iterator[Block]:
    """Calls in different ones share no loop, which would hide a user's own from the back end."""
    yield block
    for op in (x for outer in block.ops for x in _within_branches(outer)):
        if op.primitive not in (ops.IF, ops.SHARED):
            yield from (x for region in op.regions for x in _regions(region))


def _stretches(block: Block) -> list[_Stretch]:
    calls: dict[Block, dict[Op, int]] = defaultdict(dict)
    for position, outer in enumerate(block.ops):
        for op in _within_branches(outer):
            if op.primitive is ops.SHARED:
                calls[op.regions[0]][op] = position
    found: list[_Stretch] = []
    for body, places in calls.items():
        new = _Stretch(min(places.values()), max(places.values()) + 1, {body: list(places)})
        if found and new.start < found[-1].stop:
            old = found.pop()
            new = _Stretch(old.start, max(old.stop, new.stop), old.calls | new.calls)
        found.append(new)
    return found


def _judge(
    block: Block, marked: set[Atom], unfit: set[Op], common: dict[Block, dict[Var, Atom]]
) -> None:
    """Finds the calls to inline, and the arguments that are the same in all of the others."""
    for start, stop, functions in _stretches(block):
        inside = [x for op in block.ops[start:stop] for x in _within_branches(op)]
        defined = {var for op in inside for var in op.results}
        # Each holds only to the end of its own block.
        has_write_backs = any(op.primitive is ops.WRITE_BACK for op in inside)
        for body, calls in functions.items():
            columns = zip(body.params, *(op.operands for op in calls), strict=True)
            common[body] = {
                param: first
                for param, first, *others in columns
                if others.count(first) == len(others) and defined.isdisjoint(variables(first))
            }
            passed = [x for x in body.params if x not in common[body]]
            if (
                len(calls) < 2
                or has_write_backs
                or not defined.isdisjoint(body.free)
                or not all(passes.outweighs_copy(body.ops, x.type.shape) for x in passed)
                or _is_compared({*passed, *(x for op in calls for x in op.results)}, marked)
            ):
                unfit.update(calls)


def _is_compared(values: set[Var], marked: set[Atom]) -> bool:
    """To tell a degenerate point, a derivative must see what such a number was made from."""
    tests = (x.op for x in marked if isinstance(x, Var) and x.op and not x.type.shape)
    return any(x in values and x.type.dtype.kind == "f" for op in tests for x in op.operands)


class _Inliner(Marking):
    def __init__(
        self, b: Builder, marked: set[Atom], unfit: set[Op], common: dict[Block, dict[Var, Atom]]
    ) -> None:
        super().__init__(b, {}, marked)
        self.unfit, self.common, self.bodies = unfit, common, dict[Block, Block]()

    def call(self, op: Op) -> None:
        if op.primitive is not ops.SHARED:
            super().call(op)
            return
        (body,), operands = op.regions, self.atoms(op.operands)
        if op in self.unfit:
            self.bind(op.results, self.inline(body, operands))
            return
        common = self.common[body]
        if body not in self.bodies:
            self.bind(common, self.atoms(common.values()))
            own = replace(body, params=tuple(x for x in body.params if x not in common))
            with self.b.inside(Scope()):
                self.bodies[body] = self.region(own)
        passed = [x for param, x in zip(body.params, operands, strict=True) if param not in common]
        results = ops.like(op.results, self.copy_of)
        self.b.append(ops.SHARED, passed, results, None, (self.bodies[body],))
        self.bind(op.results, (result.atom for result in results))


def _rolled(block: Block, marked: set[Atom]) -> Block:
    done = [_with_loops_rolled(op, marked) for op in block.ops]
    for start, stop, _ in reversed(_stretches(replace(block, ops=done))):
        later = Block((), done[stop:], block.results).free
        kept = [x for op in done[start:stop] for x in op.results if x in later]
        done[start:stop] = _as_loop(done[start:stop], kept, marked)
    return replace(block, ops=done)


def _with_loops_rolled(op: Op, marked: set[Atom]) -> Op:
    if op.primitive is ops.SHARED or not op.regions:
        return op
    if op.primitive is not ops.IF:
        return replace(op, regions=tuple(_rolled(region, marked) for region in op.regions))
    arms = (replace(x, ops=[_with_loops_rolled(y, marked) for y in x.ops]) for x in op.regions)
    return replace(op, regions=tuple(arms))


def _as_loop(stretch: Sequence[Op], kept: Sequence[Var], marked: set[Atom]) -> list[Op]:
    main, b = Block((), stretch, tuple(x.atom for x in kept)), Builder()
    graph = Graph(main, lambda op: op.regions[0] if op.primitive is ops.SHARED else None)
    connect_shared(graph)
    b.location = stretch[0].location
    with b.inside() as scope:
        values = Machine(b, graph, (), marked).emit()
    ops.define(b, kept, scope.finish(values))
    return b.scope.ops
