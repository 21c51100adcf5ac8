"""What steers the tangents of a linear map, and the record of it. See Note [Sparsity]."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from ... import ops, passes
from ...ir import Atom, Block, Builder, Op, Var, made_by, variables
from ..autodiff import floating, is_floating, rerunning
from .if_conversion import is_decided_by_data, without_data_branches

_SELECT = ops.SCALAR_OPS["select"]


class Structure:
    """`moving` is all that may differ between runs of the map: tangents, and what they steer."""

    def __init__(self, linear: Block) -> None:
        self.linear, self.needs = linear, passes.dependences(linear)[1]
        self._users: dict[Hashable, list[Hashable]] = defaultdict(list)
        for node, needed in self.needs.items():
            for other in needed:
                self._users[other].append(node)
        effects = (op for op in linear.walk() if isinstance(op.primitive, ops.Host))
        self.moving = self.affected_by((*linear.params, *(x for x in effects if x.has_effects)))

    def affected_by(self, nodes: Iterable[Hashable]) -> set[Any]:
        return passes.reachable(nodes, self._users)

    def steering(self, op: Op) -> list[Var]:
        """The values that decide where the operation sends the elements of its operands."""
        if op.primitive in (ops.IF, ops.LOOP):
            return [] if is_limit(op) else variables(*ops.conditions(op))
        operands = op.operands
        if op.primitive is _SELECT and not self.is_exact_select(op):
            operands = operands[1:]
        found = [*variables(*operands), *(op.uses if op.regions else ())]
        if op.regions or isinstance(op.primitive, ops.Host):
            found = [size for x in found if is_floating(x) for size in variables(x)]
        found += [x for result in op.results for x in variables(result)[1:]]
        return [x for x in found if not is_floating(x)]

    def is_exact_select(self, op: Op) -> bool:
        condition = op.operands[0]
        return op.primitive is _SELECT and not (
            condition in self.moving or is_decided_by_data(condition)
        )

    def is_followed(self, op: Op) -> bool:
        """If not, each of its results is taken to depend on all of its operands."""
        is_whole = ops.is_call(op) or isinstance(op.primitive, ops.Host)
        return not is_whole and self.moving.isdisjoint(self.steering(op))

    def walk(self, block: Block) -> Iterator[Op]:
        """The operations that the graph is made from."""
        for op in block.ops:
            yield op
            for region in op.regions if self.is_followed(op) and not is_limit(op) else ():
                yield from self.walk(region)

    def checks(self, unless: set[Any]) -> list[Op]:
        return [x for x in self.walk(self.linear) if x.primitive is ops.CHECK and x not in unless]

    def pruned(self, roots: Iterable[Hashable], results: tuple[Atom, ...]) -> Block:
        block = passes.prune(self.linear, passes.reachable(roots, self.needs))
        return Block(block.params, block.ops, results)


def is_limit(op: Op) -> bool:
    """The branch for a degenerate point. Derivatives of it are taken nearby, by its other arm."""
    return op.primitive is ops.IF and made_by(op.operands[0], ops.UNMOVED) is not None


def keyed(b: Builder, linear: Block) -> tuple[list[Atom], Block]:
    """Values that settle the map's pattern, and an equal map whose structure is only those.

    Decisions are made once, since a second computation of them could be rounded otherwise.
    """
    linear = without_data_branches(passes.simplify(passes.rebuild(linear, _Opener)))
    structure = Structure(linear)
    moving, followed = structure.moving, list(structure.walk(linear))
    carriers = [op for op in followed if not moving.isdisjoint(floating(op.results))]
    roots = [x for op in carriers for x in structure.steering(op) if x not in moving]
    roots += [x for end in (*linear.params, *linear.results) for x in variables(*end.type.shape)]
    decided = {x: variables(x)[1:] for op in followed if _decides(op) for x in op.results}
    found = passes.reachable(roots, {**structure.needs, **decided})
    key = [x.atom for x in linear.free if x in found]
    if not (decisions := [x for x in decided if x in found]):
        return key, linear
    regions = [op for op in followed if op.regions and op not in moving]
    recording = structure.pruned([*decisions, *regions, *structure.checks(moving)], ())
    tapes = rerunning.recorded(b, Block((), recording.ops, ()), (), decisions)[1]
    # What a routine gives is the same each time.
    replayed = {x: tapes[x] for x in decisions if x.op and len(x.op.results) == 1}
    return [*key, *tapes.values()], rerunning.replaying(linear, replayed, keeps_effects=True)


def _decides(op: Op) -> bool:
    """Whether its integers and bools may come of floating-point values."""
    if op.regions:
        return ops.is_call(op)
    return isinstance(op.primitive, ops.Host) or any(map(is_floating, op.operands))


class _Opener(passes.MapExpander):
    """Leaves only the calls that have rules, which a derivative around this one needs."""

    def call(self, op: Op) -> None:
        if op.primitive in (ops.CHECKPOINT, ops.SHARED):
            self.bind(op.results, self.inline(op.regions[0], self.atoms(op.operands)))
        else:
            super().call(op)


def with_poison_aside(block: Block) -> Block:
    """Poison joins every result to every argument, but is no part of the pattern."""

    def rule(copier: passes.Copier, op: Op) -> Op | Atom:
        if op.primitive is not ops.ADDING_SLOPE:
            return op
        x, poison = copier.atoms(op.operands)
        return copier.b.emit(op.primitive, (x, copier.b.emit(ops.ASIDE, (poison,))))

    return passes.rewrite(block, rule)
