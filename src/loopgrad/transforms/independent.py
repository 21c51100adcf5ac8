"""Rewrites a loop whose trips only add to totals and store their own elements, as under `prange`.

Each trip's terms go in a vector, which is reduced afterwards. So no trip needs another's result,
and a back end can run them on threads, or in the lanes of a map. Sums then round differently.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from dataclasses import replace

from .. import ops, passes
from ..ir import TRUE, ZERO, Atom, Block, Builder, Op, Size, Type, Var, as_size, constant, variables
from ..ops.control import Carry
from .batching.divergence import Divergence
from .batching.inward import push_inward

# The terms of so many trips stay in a core's own cache.
_BLOCK = 2**15
# Fewer trips than this fill no vector.
_FEW = 8
# For each operation that may take a running total, the reduction that it is a step of.
_STEPS = {"add": "add", "subtract": "add", "first_maximum": "maximum", "first_minimum": "minimum"}


class Licence(enum.Enum):
    STORES = "A loop with no float totals may become a map."
    SUMS = "So may one with totals, whose sums may be done in another order."
    THREADS = "And one that has inner loops may keep its totals apart, for threads."


def free_trips(b: Builder, start: int, licence: Licence) -> None:
    """Rewrites the one loop that the current scope has from this position on, if it can."""
    code = b.scope.ops
    places = [i for i in range(start, len(code)) if code[i].primitive is ops.LOOP]
    if len(places) == 1:
        loop, *rest = code[places[0] :]
        del code[places[0] :]
        with b.inside() as scope:
            results = _rewritten(b, loop, licence)
        if results:
            ops.define(b, loop.results, scope.finish(results))
        code += rest if results else (loop, *rest)


def _rewritten(b: Builder, loop: Op, licence: Licence) -> list[Atom] | None:
    body = passes.remove_dead_code(loop.regions[0])
    loop = replace(loop, results=tuple(ops.like(loop.results)), regions=(body,))
    carries = ops.carries(loop)
    is_plain = all(
        not isinstance(op.primitive, ops.Host) and not ops.is_call(op) for op in body.walk()
    )
    if not (is_plain and ops.is_counted(loop)) or as_size(loop.operands[0]).high < _FEW:
        return None
    totals = {x: _reduction(body, x) for x in carries if not x.param.type.shape}
    are_rounded = any(x.param.type.dtype.kind == "f" for x in totals)
    if not all(totals.values()) or (are_rounded and licence is Licence.STORES):
        return None
    arrays = [x for x in carries if x not in totals]
    if any(len({x.type for x in carry}) > 1 for carry in arrays):
        return None
    stores = [_own_store(body, x) for x in arrays]
    is_map = all(stores) and not any(op.primitive is ops.LOOP for op in body.walk())
    if not (is_map or (totals and licence is Licence.THREADS)):
        return None
    rewriter = _Rewriter(b, loop, totals, dict(zip(arrays, stores, strict=True)))
    return rewriter.in_blocks(rewriter.as_map if is_map else rewriter.as_loop)


def _reduction(body: Block, carry: Carry) -> str:
    """That of which each use of the carried value is a step, if it reaches nothing else."""
    if carry.next == carry.param.atom and not any(carry.param in op.uses for op in body.ops):
        return "add" if body.results.count(carry.next) == 1 else ""
    running, steps = {carry.param}, set[str]()

    def is_running(x: Atom) -> bool:
        return not running.isdisjoint(variables(x))

    def passes_on(result: Var, *sides: Atom) -> bool:
        running.update([result] if any(map(is_running, sides)) else [])
        return len(set(map(is_running, sides))) == 1

    def follows(op: Op) -> bool:
        if running.isdisjoint(op.uses):
            return True
        if op.regions:
            running.update(x.param for x in _carries(op) if is_running(x.initial))
            is_inside = all(follows(inner) for arm in op.regions for inner in arm.ops)
            is_steering = any(map(is_running, ops.conditions(op)))
            return is_inside and not is_steering and all(passes_on(*x) for x in ops.phis(op))
        name, taken = op.primitive.name, list(map(is_running, op.operands))
        if name == "select":
            return not taken[0] and passes_on(op.result, *op.operands[1:])
        steps.add(_STEPS.get(name, ""))
        running.update(op.results)
        return name in _STEPS and (
            taken == [True, False] or (name, taken) == ("add", [False, True])
        )

    is_kept = all(map(follows, body.ops)) and _is_unit(carry.next, running)
    is_alone = sum(map(is_running, body.results)) == 1
    if not (is_kept and is_alone and carry.param.type.dtype.kind in "fiu"):
        return ""
    # The sums of int64s are folded into sizes, which must then have each total once.
    sizes = [x for op in body.walk() for x in _atoms(op) if isinstance(x, Size) and is_running(x)]
    sizes += [carry.next] if isinstance(carry.next, Size) else []
    steps.update("add" for x in sizes if x.variable is None)
    is_linear = all(_is_unit(x, running) for x in sizes)
    return steps.pop() if len(steps) == 1 and is_linear else ""


def _carries(op: Op) -> Sequence[Carry]:
    return ops.carries(op) if op.primitive is ops.LOOP else ()


def _atoms(op: Op) -> list[Atom]:
    return [*op.operands, *(x for region in op.regions for x in region.results)]


def _is_unit(x: Atom, running: set[Var]) -> bool:
    if isinstance(x, Size):
        return [c for var, c in x.terms if var in running] == [1]
    return x in running


def _own_store(body: Block, carry: Carry) -> Op | None:
    """The only use of a carried array, if that sets an element that moves with the counter."""
    users = [op for op in body.ops if carry.param in op.uses]
    if len(users) != 1 or (op := users[0]).primitive is not ops.SET or carry.param in body.results:
        return None
    is_last = carry.next is op.result and not any(op.result in x.uses for x in body.ops)
    index, counter, inner = ops.index_of(op), body.params[0], set(body.defined())
    if not (is_last and body.results.count(op.result) == 1):
        return None
    if not all(isinstance(x, Size) for x in index):
        return None
    moving = [(var, c) for x in index if isinstance(x, Size) for var, c in x.terms if var in inner]
    return op if moving == [(counter, 1)] else None


class _Rewriter:
    def __init__(
        self, b: Builder, loop: Op, totals: dict[Carry, str], stores: dict[Carry, Op | None]
    ) -> None:
        self.b, self.loop, self.totals, self.stores = b, loop, totals, stores
        self.body, self.carries = loop.regions[0], ops.carries(loop)

    def in_blocks(self, run: Callable[[Size, Size, Sequence[Atom]], list[Atom]]) -> list[Atom]:
        b, initial = self.b, [x.initial for x in self.carries]
        count = ops.size(b, "maximum", self.loop.operands[0], 0)
        if count.high <= _BLOCK or not self.totals:
            return [count, *run(ZERO, count, initial)]
        blocks = ops.size(b, "floor_divide", count, _BLOCK) + 1
        number, params = ops.counter(blocks), ops.like([x.param for x in self.carries])
        with b.inside() as scope:
            start = number.size * _BLOCK
            length = ops.size(b, "minimum", ops.size(b, "maximum", count - start, 0), _BLOCK)
            results = run(start, length, [x.atom for x in params])
        body = scope.finish([TRUE, *results], [number, *params])
        return [count, *ops.loop(b, blocks, TRUE, initial, body)[1:]]

    def _trip(self, counter: Size, values: dict[Carry, Atom]) -> passes.Copier:
        """A sum starts from zero, and an extremum from that so far."""
        starts = [
            constant(0, x.param.type.dtype) if self.totals.get(x) == "add" else values[x]
            for x in self.carries
        ]
        (copier := passes.Copier(self.b)).inline(self.body, [counter, *starts])
        return copier

    def _reduced(self, carry: Carry, total: Atom, terms: Atom) -> Atom:
        name = self.totals[carry]
        step = name if name == "add" else f"first_{name}"
        return ops.apply(self.b, step, total, ops.reduce(self.b, name, terms))

    def as_map(self, start: Size, length: Size, initial: Sequence[Atom]) -> list[Atom]:
        """Straight code becomes operations on whole arrays, which fuse with their reductions."""
        b, lane, values = self.b, ops.counter(length), dict(zip(self.carries, initial, strict=True))
        with b.inside() as scope:
            copier = self._trip(start + lane.size, values)
            found = [op.operands[1] if (op := self.stores.get(x)) else x.next for x in values]
            body = passes.simplify(scope.finish(copier.atoms(found), [lane]))
        has_trips = ops.apply(b, "less", 0, length)
        with b.inside() as some:
            ops.assume(b, has_trips)
            if any(op.regions or op.has_effects for op in body.ops):
                stacks = ops.map_lanes(b, length, body)
            else:
                stacks = push_inward(passes.Copier(b), Divergence(body), ops.iota(b, length), True)
            results = [
                self._reduced(x, values[x], stack)
                if x in self.totals
                else self._stored(x, values[x], start, stack)
                for x, stack in zip(self.carries, stacks, strict=True)
            ]
        return ops.branch(b, has_trips, some.finish(results), Block((), (), tuple(initial)))

    def _stored(self, carry: Carry, array: Atom, start: Size, stack: Atom) -> Atom:
        counter, store = self.body.params[0], self.stores[carry]
        assert store
        index = tuple(
            ops.Span(x - counter.size + start, stack.type.shape[0]) if x.coefficient(counter) else x
            for x in ops.index_of(store)
            if isinstance(x, Size)
        )
        return ops.update(self.b, array, index, stack)

    def as_loop(self, start: Size, length: Size, initial: Sequence[Atom]) -> list[Atom]:
        """The vector of each total's terms is carried in its place."""
        b, counter, values = (
            self.b,
            ops.counter(length),
            dict(zip(self.carries, initial, strict=True)),
        )
        first = [
            ops.empty(b, Type(x.type.dtype, (length,))) if carry in self.totals else x
            for carry, x in values.items()
        ]
        params = {carry: Var(x.type) for carry, x in zip(values, first, strict=True)}
        with b.inside() as scope:
            own = values | {x: params[x] for x in self.stores}
            copier = self._trip(start + counter.size, own)
            results = [
                ops.update(b, params[x], (counter.size,), copier.atom(x.next))
                if x in self.totals
                else copier.atom(x.next)
                for x in values
            ]
        body = scope.finish([TRUE, *results], [counter, *params.values()])
        finals = ops.loop(b, length, TRUE, first, body)[1:]
        return [
            self._reduced(x, values[x], final) if x in self.totals else final
            for x, final in zip(values, finals, strict=True)
        ]
