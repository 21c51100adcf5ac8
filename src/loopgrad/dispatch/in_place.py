"""Has machine code read the arguments that are not in C order where they lie.

Note [Strided arguments]
The key of such an array has only the signs of its strides. Their sizes, in elements, are *steps*,
which follow its lengths in `Leaves.shapes`. Like lengths, they are constants in the first version
and symbols once they have changed, and 0 and 1 are always constants.

Tracing and derivatives see an ordinary parameter. At the end it is read through `ops.STRIDED` and
written through `ops.STRIDED_SET`, so it is passed as it is. The other arrays are copied for each
call: those that a loop or a branch writes to, and those that loops would go over again and again
across their grain.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

from .. import ops, passes
from ..frontend import Traced
from ..ir import (
    ZERO,
    Atom,
    Backend,
    Block,
    Builder,
    Op,
    Program,
    Shape,
    Size,
    Var,
    as_shape,
    as_size,
    estimate,
    made_by,
    variables,
)
from .compiler import optimised

# Loops may go over an array so many times across its grain before one copy is cheaper.
_MOST_PASSES = 2
# A shorter run of neighbours leaves most of its cache lines unused, unless the next one adjoins it.
_SHORT_RUN = 8


def final_program(traced: Traced, backend: Backend) -> tuple[Program, frozenset[int]]:
    """What the back end compiles, and the leaves that it takes with their own strides."""
    program = optimised(traced.program)
    body = program.body
    if not (traced.steps and backend.is_native) or backend.finds_nans or ops.named_axes(body):
        return program, frozenset()
    renamed = passes.Copier(Builder())
    renamed.bind(traced.params, (param.atom for param in body.params))
    places = zip(body.params, traced.params.values(), strict=True)
    leaves = {x: leaf for x, leaf in places if isinstance(leaf, int) and leaf in traced.steps}
    steps = {x: as_shape(renamed.atoms(traced.steps[leaf])) for x, leaf in leaves.items()}
    finals = {body.params[param]: result for result, param in program.writes.items()}
    updates = {x: _last_updates(body.results[finals[x]]) for x in steps if x in finals}
    counts = Counter(op for own in updates.values() for op in own)
    across = _Reading(steps, updates).across(body)
    for x in leaves:
        is_unfit = x in finals and (
            not _can_store(body.results[finals[x]], steps[x], updates[x])
            or any(counts[op] > 1 for op in updates[x])
        )
        if is_unfit or across[x] > _MOST_PASSES * estimate(x.type.shape):
            del steps[x]

    def strided(block: Block) -> Block:
        placer = _Placer(steps, {op: x for x in steps for op in updates.get(x, ())})
        results = placer.inline(block, list(map(placer.view, block.params)))
        for x in filter(finals.__contains__, steps):
            results[finals[x]] = placer.holding(x, results[finals[x]])
        return placer.b.scope.finish(results, block.params)

    body = passes.run(body, strided, passes.remove_dead_code) if steps else body
    return replace(program, body=body), frozenset(leaves[x] for x in steps)


def _last_updates(value: Atom) -> list[Op]:
    """Those that lead to the value, latest first."""
    found = []
    while op := made_by(value, ops.SET, ops.INCREASE):
        found.append(op)
        value = op.operands[0]
    return found


def _can_store(last: Atom, steps: Shape, updates: list[Op]) -> bool:
    """Loops, branches and scattering need a dense array, and complex numbers are taken apart."""
    first = updates[-1].operands[0] if updates else last
    return (
        last.type.dtype.kind != "c"
        and ZERO not in steps
        and not made_by(first, ops.LOOP, ops.IF)
        and not any(ops.listed_shape(ops.index_of(op)) for op in updates)
    )


class _Placer(passes.Copier):
    def __init__(self, steps: dict[Var, Shape], owners: dict[Op, Var]) -> None:
        """`owners` has the parameter in whose memory each of those updates is made."""
        super().__init__(Builder())
        self._steps, self._owners = steps, owners
        self._memory: dict[Var, Atom] = {x: x for x in steps}

    def view(self, x: Var) -> Atom:
        if x not in self._steps:
            return x.atom
        return self.b.emit(ops.STRIDED, (self._memory[x], *self._steps[x]))

    def holding(self, x: Var, value: Atom) -> Atom:
        """The parameter, with this value in it."""
        view = made_by(value, ops.STRIDED)
        if not (view and view.operands[0] is self._memory[x]):
            self._store(x, ops.whole(x.type.shape), value)
        return self._memory[x]

    def op(self, op: Op) -> None:
        if op not in self._owners:
            super().op(op)
            return
        x, index = self._owners[op], ops.map_index(ops.index_of(op), self.atom)
        base, part = self.atoms(op.operands[:2])
        self.holding(x, base)
        if op.primitive is ops.INCREASE:
            part = ops.apply(self.b, "add", ops.read(self.b, self.view(x), index), part)
        self._store(x, index, part)
        self.copies[op.result] = self.view(x)

    def _store(self, x: Var, index: ops.Index, part: Atom) -> None:
        start, steps = ZERO, []
        for entry, step in zip(index, self._steps[x], strict=True):
            if isinstance(entry, ops.Span):
                steps.append(ops.times(self.b, entry.step, step))
                entry = entry.start
            start += ops.times(self.b, as_size(entry), step)
        self._memory[x] = self.b.emit(ops.STRIDED_SET, (self._memory[x], part, start, *steps))


class _View(NamedTuple):
    param: Var
    # Its axes along which the elements are neighbours, or are all one.
    grain: frozenset[int]


class _Reading:
    """Estimates how many elements of each parameter loops read apart from their neighbours."""

    def __init__(self, steps: dict[Var, Shape], updates: dict[Var, list[Op]]) -> None:
        self._views: dict[Atom, _View] = {x: _View(x, _grain(x, steps[x])) for x in steps}
        self._views |= {op.result: self._views[x] for x in updates for op in updates[x]}
        self._counts: dict[Var, float] = defaultdict(float)

    def across(
        self, block: Block, trips: float = 1, counter: Var | None = None
    ) -> dict[Var, float]:
        for op in block.ops:
            view = self._views.get(op.operands[0]) if op.operands else None
            if view and (grain := _grain_after(op, view.grain)) is not None:
                self._views[op.result] = _View(view.param, grain)
            elif counter:
                for x in filter(self._views.__contains__, op.operands):
                    self._add(x, trips * _apart(op, x, self._views[x].grain, counter))
            for region in op.regions:
                if op.primitive in (ops.LOOP, ops.MAP):
                    count = estimate([as_size(op.operands[0])])
                    self.across(region, trips * count, region.params[0])
                else:
                    self.across(region, trips, counter)
        for x in filter(self._views.__contains__, block.results if counter else ()):
            self._add(x, trips * estimate(x.type.shape))
        return self._counts

    def _add(self, x: Atom, count: float) -> None:
        self._counts[self._views[x].param] += count


def _grain(param: Var, steps: Shape) -> frozenset[int]:
    return frozenset(
        axis
        for axis, (length, step) in enumerate(zip(param.type.shape, steps, strict=True))
        if step == 0 or (step in (1, -1) and (estimate([length]) >= _SHORT_RUN or length in steps))
    )


def _grain_after(op: Op, grain: frozenset[int]) -> frozenset[int] | None:
    """None unless the operation makes a view that needs no copy."""
    if op.primitive is ops.BROADCAST:
        across = {new for old, new in enumerate(op.param) if old not in grain}
        return frozenset(range(op.result.type.rank)) - across
    if op.primitive is ops.RELABEL:
        return grain
    if op.primitive is ops.READ and op.result.type.shape:
        index = ops.index_of(op)
        spans = [axis for axis, entry in enumerate(index) if isinstance(entry, ops.Span)]
        if not ops.listed_shape(index):
            return frozenset(new for new, old in enumerate(spans) if old in grain)
    return None


def _apart(op: Op, x: Atom, grain: frozenset[int], counter: Var) -> float:
    """How many elements of `x` the operation reads across its grain."""
    last = {x.type.rank - 1}
    if op.primitive is ops.READ and x is op.operands[0]:
        index = ops.index_of(op)
        spans = [axis for axis, entry in enumerate(index) if isinstance(entry, ops.Span)]
        moving = (
            i for i, at in enumerate(index) if isinstance(at, Size) and counter in variables(at)
        )
        inner = set(spans[-1:] or moving) or last
        return 0 if inner <= grain else estimate(op.result.type.shape)
    if op.primitive is ops.REDUCE or (op.primitive is ops.DOT and len(op.param.out) < 2):
        is_along = bool(grain)  # Their loops go in any order.
    else:
        is_fused = op.primitive in (ops.DOT, ops.SET, ops.INCREASE, ops.APPEND)
        is_along = last <= grain and (is_fused or isinstance(op.primitive, ops.Elementwise))
    return 0 if is_along else estimate(x.type.shape)
