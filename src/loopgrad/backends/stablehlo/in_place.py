"""Keeps XLA from copying a whole array, on each trip of a loop that writes a little of it.

Note [Writing in place]
XLA fuses a read into whatever uses its value, which may come after the next write, and fuses a
write into a later read. Either way it then needs two versions of the array. It also copies unless
its data flow shows that each read is over before the next write. So the reads of such an array are
set apart in functions, and a write's operands are made to wait for them. A read whose value is used
only on the way to the write needs neither. An array that passes through an `if` is copied in both
arms, so an arm that writes to one becomes a loop of one trip.
"""

from __future__ import annotations

from collections import defaultdict

from ... import ops, passes
from ...ir import FALSE, Atom, Block, Builder, Op, Var, made_by, variables

# A copy of this many elements costs about as much as avoiding it.
_CHEAP_COPY = 256
_INDEXING = (ops.READ, ops.SET, ops.INCREASE)


def branches_as_loops(block: Block) -> Block:
    return passes.rebuild(block, _Looper)


class _Looper(passes.Copier):
    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        self.known: dict[Op, dict[int, Var]] = {}

    def branch(self, op: Op) -> None:
        b, origins = self.b, _origins(op, self.known)
        if not origins:
            super().branch(op)
            return
        condition = self.atom(op.operands[0])
        sides = list(zip(op.regions, (condition, ops.apply(b, "invert", condition)), strict=True))
        values = ops.blanks(b, op.results)
        if idle := next((side for side in sides if not side[0].ops), None):
            values = self.atoms(idle[0].results)
            origins = {i: x for i, x in origins.items() if idle[0].results[i] is x}
            sides.remove(idle)
        before = {x: self.atom(x) for x in origins.values()}
        values = [before[origins[i]] if i in origins else x for i, x in enumerate(values)]
        for arm, is_taken in sides:
            params = [ops.counter(ops.UNBOUNDED), *ops.like(op.results)]
            self.bind(origins.values(), (params[1 + i] for i in origins))
            with b.inside() as scope:
                body = scope.finish((FALSE, *self.inline(arm)), params)
            values = ops.loop(b, ops.UNBOUNDED, is_taken, values, body)[1:]
        self.copies.update(before)
        self.bind(op.results, values)


def _origins(branch: Op, known: dict[Op, dict[int, Var]]) -> dict[int, Var]:
    """The large array from outside that each result may be a changed version of."""
    if branch in known:
        return known[branch]
    found: dict[Var, int] = {}
    for arm in branch.regions:
        own = set(arm.ops)
        for position, result in enumerate(arm.results):
            x: Atom | None = result
            while isinstance(x, Var) and x.op in own:
                x = _earlier_version(x, known)
            if isinstance(x, Var) and x is not result and _count(x) > _CHEAP_COPY:
                found.setdefault(x, position)
    return known.setdefault(branch, {position: x for x, position in found.items()})


def _earlier_version(x: Var, known: dict[Op, dict[int, Var]]) -> Atom | None:
    assert x.op
    position = x.op.results.index(x)
    if x.op.primitive is ops.IF:
        return _origins(x.op, known).get(position)
    if x.op.primitive is ops.LOOP:
        return x.op.operands[1 + position]
    return x.op.operands[0] if x.op.primitive in (ops.SET, ops.INCREASE) else None


class InPlace:
    def __init__(self, block: Block) -> None:
        self.apart: set[Op] = set()
        # For a write, the values that must be ready before it, though it does not use them.
        self.waits: dict[Op, list[Var]] = defaultdict(list)
        for loop in (op for op in block.walk() if op.primitive is ops.LOOP):
            self._visit(loop.regions[0])

    def _visit(self, block: Block) -> None:
        readers: dict[Atom, list[Op]] = defaultdict(list)
        for op in block.ops:
            for x in _written(op):
                needed, outlasting = _needed_and_outlasting(op, block)
                self.apart.update(r for r in outlasting if r in readers[x] and not r.regions)
                late = (r for r in readers[x] if r not in needed and r.results)
                self.waits[op] += [min(r.results, key=_count) for r in late]
            if op.primitive is ops.READ and _touches_little(op):
                readers[op.operands[0]].append(op)
            write = op.primitive in _INDEXING and made_by(op.operands[0], ops.SET, ops.INCREASE)
            if write and (_touches_little(op) or _touches_little(write)):
                self.apart.add(op)
            for region in op.regions:
                if op.primitive is ops.IF:
                    self._visit(region)
            for x in op.uses if op.regions else ():
                readers[x].append(op)


def _count(x: Atom) -> int:
    return x.type.count or 0


def _touches_little(op: Op) -> bool:
    part = op.result if op.primitive is ops.READ else op.operands[1]
    return _count(op.operands[0]) > max(_CHEAP_COPY, 2 * _count(part))


def _written(op: Op) -> list[Atom]:
    """The large arrays whose memory the operation could take over."""
    carried = op.operands[2:] if op.primitive is ops.LOOP else ()
    taken = op.operands[:1] if op.primitive in (ops.SET, ops.INCREASE) else carried
    return [x for x in taken if _count(x) > _CHEAP_COPY]


def _needed_and_outlasting(write: Op, block: Block) -> tuple[set[Op], set[Op]]:
    """The operations on the way to the write, and those whose values have some other use."""
    needed, outlasting = set(), set()
    for_write, for_others = set(write.uses), set(variables(*block.results))
    for op in reversed(block.ops):
        if not for_write.isdisjoint(op.results):
            needed.add(op)
            for_write.update(op.uses)
        if op is not write and (op not in needed or not for_others.isdisjoint(op.results)):
            outlasting.add(op)
            for_others.update(op.uses)
    return needed, outlasting
