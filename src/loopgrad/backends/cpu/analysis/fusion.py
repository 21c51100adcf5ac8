"""Decides which arrays get memory. The rest are computed element by element where they are used."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from .... import ops
from ....ir import INT, Atom, Block, Op, Size, Type, Var, estimate, made_by, static_count
from .products import summed_shape
from .stencils import bounds_of, is_broad
from .vectorising import TINY

# An array of a static size no larger than this lives on the stack, or in registers.
SMALL_BYTES = 512

# Cycles per element, on the scale of the scalar table's costs.
_LOAD, _STORE_IN_CACHE, _STORE_IN_MEMORY = 0.5, 1.0, 6.0
# A patch costs nothing inside its border, but each copy of it is more code.
_PATCH = 0.5
# About a core's second cache.
_CACHE_BYTES = 2**21


def is_small(type: Type) -> bool:
    return type.count is not None and type.count * type.dtype.itemsize <= SMALL_BYTES


def summed_count(op: Op) -> int | None:
    """How many terms go into each element of a `reduce` or a `dot`."""
    return static_count(summed_shape(op))


def is_tiny_reduction(op: Op) -> bool:
    """One that is written out term by term, and so fuses as an elementwise operation does."""
    count = summed_count(op) if op.primitive in (ops.REDUCE, ops.DOT) else None
    return count is not None and count <= TINY


class _Use(NamedTuple):
    """One evaluation of an array: the loop that does it, and the views that it goes through."""

    path: tuple[Op, ...]
    # How often each element is asked for.
    repeats: float
    depth: int


def _keeps_neighbours(op: Op) -> bool:
    """Whether it goes through its operand in steps of one, so that a border stays one."""
    if op.primitive is ops.READ:
        return all(
            isinstance(x, Size) or (isinstance(x, ops.Span) and x.step == 1)
            for x in ops.index_of(op)
        )
    return op.primitive is not ops.RESHAPE and not (
        op.regions or isinstance(op.primitive, ops.Host)
    )


def _is_position(x: Atom, steps: int = 8) -> bool:
    """Whether it is a sum of multiples of its own indices, which loops then use as they are."""
    op = x.op if isinstance(x, Var) and x.type.shape else None
    if op is None or op.primitive is ops.IOTA or x.type.dtype != INT or not steps:
        return x.type.dtype == INT and (not x.type.shape or bool(op and op.primitive is ops.IOTA))
    name, arrays = op.primitive.name, [y for y in op.operands if y.type.shape]
    is_linear = name in ("add", "subtract", "broadcast") or (
        name == "multiply" and len(arrays) == 1
    )
    return is_linear and all(_is_position(y, steps - 1) for y in arrays)


class Fusion:
    def __init__(self, block: Block) -> None:
        # The computed arrays to store where they are defined. Long reductions always are.
        self.stored: set[Var] = set()
        # The updates that are computed element by element. Any other is done in place.
        self.patches: set[Op] = set()
        self.uses: dict[Atom, set[_Use]] = defaultdict(set)
        self.needed_whole: set[Atom] = set()
        self._costs: dict[Atom, float] = {}
        self.visit(block, 0)

    def visit(self, block: Block, depth: int) -> None:
        self.needed_whole.update(block.results)
        for op in reversed(block.ops):
            for region in op.regions:
                self.visit(region, depth + (op.primitive is not ops.IF))
            uses = {_Use((op,), 1, depth)}
            is_pure = op.results and not (op.regions or isinstance(op.primitive, ops.Host))
            if is_pure and op.result.type.shape and self._stays_fused(op, depth):
                uses = self.uses[op.result] | (uses if op.result in self.needed_whole else set())
            for position, operand in enumerate(op.operands):
                if operand.type.shape:
                    self.uses[operand] |= {self._through(op, position, use) for use in uses}

    def is_used_in_place(self, x: Atom, last: Op) -> bool:
        """Whether that operation takes each element for its own, and no later one takes any."""
        return all(
            use.path == (last,)
            or (
                use.path[0] is not last
                and use.path[0].results[:1]
                and use.path[0].results[0].serial < last.result.serial
            )
            for use in self.uses[x]
        )

    @staticmethod
    def _through(op: Op, position: int, use: _Use) -> _Use:
        if isinstance(op.primitive, ops.Elementwise):
            return use
        if isinstance(op.primitive, ops.Update) and position == 0 and op not in use.path:
            return use
        points, own = 1.0, estimate(op.operands[position].type.shape)
        if op.primitive is ops.DOT:
            points = estimate(op.param.lengths(op.operands[0].type, op.operands[1].type).values())
        elif op.primitive is ops.BROADCAST or (op.primitive is ops.READ and position == 0):
            points = estimate(op.result.type.shape)
        return _Use((*use.path, op), use.repeats * max(points / max(own, 1), 1), use.depth)

    def _stays_fused(self, op: Op, depth: int) -> bool:
        is_gather = op.primitive is ops.READ and ops.listed_shape(ops.index_of(op))
        if op.primitive in (*ops.VIEWS, ops.IOTA, ops.EMPTY) and not is_gather:
            return True
        if op.primitive in (ops.SET, ops.INCREASE):
            return self._patch_stays_fused(op, depth)
        is_long = op.primitive in (ops.REDUCE, ops.DOT) and not is_tiny_reduction(op)
        if is_long or op.primitive in (ops.APPEND, ops.STRIDED_SET):
            return False
        if self._is_worth_storing(op, depth):
            self.stored.add(op.result)
        return op.result not in self.stored

    def _patch_stays_fused(self, op: Op, depth: int) -> bool:
        is_fused = (
            bounds_of(op) is not None
            and all(map(_keeps_neighbours, (x for use in self.uses[op.result] for x in use.path)))
            and not self._is_worth_storing(op, depth)
        )
        if is_fused or is_broad(op):
            self.patches.add(op)
            self.stored.update(() if is_fused else op.results)
        elif made_by(op.operands[0], ops.SET, ops.INCREASE):
            self.needed_whole.add(op.operands[0])
        return is_fused

    def _is_worth_storing(self, op: Op, depth: int) -> bool:
        var, uses = op.result, self.uses[op.result]
        if var in self.needed_whole or _is_position(var):
            return var in self.needed_whole
        if any(use.depth > depth for use in uses):
            return True
        if is_small(var.type):
            once = len(uses) == 1 and all(use.repeats == 1 for use in uses)
            return not (once and isinstance(op.primitive, ops.Elementwise))
        size = estimate(var.type.shape) * var.type.dtype.itemsize
        storing = _STORE_IN_CACHE if size < _CACHE_BYTES else _STORE_IN_MEMORY
        is_dearer = (len(uses) - 1) * self._cost(var) > storing + _LOAD * len(uses)
        return is_dearer or any(use.repeats > TINY for use in uses)

    def _cost(self, atom: Atom) -> float:
        """Of computing one element again, if nothing that it is made from were stored."""
        op = atom.op if isinstance(atom, Var) else None
        if not atom.type.shape:
            return 0.0
        if atom not in self._costs:
            total = _LOAD
            if op and isinstance(op.primitive, ops.Elementwise):
                total = op.primitive.rule.cost + sum(map(self._cost, set(op.operands)))
            elif op and is_tiny_reduction(op):
                total = (summed_count(op) or 0) * (_LOAD + sum(map(self._cost, set(op.operands))))
            elif op and bounds_of(op) is not None:
                old, new = map(self._cost, op.operands[:2])
                total = _PATCH + (
                    old * (op.primitive is ops.INCREASE) + new if is_broad(op) else old
                )
            elif op and op.primitive in ops.VIEWS:
                repeats = estimate(atom.type.shape) / max(estimate(op.operands[0].type.shape), 1)
                total = _LOAD / 2 if repeats > TINY else self._cost(op.operands[0])
            self._costs[atom] = total
        return self._costs[atom]
