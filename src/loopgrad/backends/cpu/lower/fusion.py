"""Decides which arrays get memory. The rest are computed element by element where they are used."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from .... import ops
from ....ir import Atom, Block, Op, Type, Var, estimate, static_count
from ..analysis.products import summed_shape
from ..analysis.vectorising import TINY

# An array of a static size no larger than this lives on the stack, or in registers.
SMALL_BYTES = 512

# Cycles per element, on the scale of the scalar table's costs.
_LOAD, _STORE_IN_CACHE, _STORE_IN_MEMORY = 0.5, 1.0, 6.0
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


def choose_stored(block: Block) -> set[Var]:
    """The computed arrays to store where they are defined.

    Updates and long reductions always are.
    """
    chooser = _Chooser()
    chooser.visit(block, 0)
    return chooser.stored


class _Chooser:
    def __init__(self) -> None:
        self.uses: dict[Atom, set[_Use]] = defaultdict(set)
        self.needed_whole: set[Atom] = set()
        self.stored: set[Var] = set()
        self._costs: dict[Atom, float] = {}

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

    @staticmethod
    def _through(op: Op, position: int, use: _Use) -> _Use:
        if isinstance(op.primitive, ops.Elementwise):
            return use
        points, own = 1.0, estimate(op.operands[position].type.shape)
        if op.primitive is ops.DOT:
            points = estimate(op.param.lengths(op.operands[0].type, op.operands[1].type).values())
        elif op.primitive is ops.BROADCAST or (op.primitive is ops.READ and position == 0):
            points = estimate(op.result.type.shape)
        return _Use((*use.path, op), use.repeats * max(points / max(own, 1), 1), use.depth)

    def _stays_fused(self, op: Op, depth: int) -> bool:
        var, uses = op.result, self.uses[op.result]
        is_gather = op.primitive is ops.READ and ops.listed_shape(ops.index_of(op))
        if op.primitive in (*ops.VIEWS, ops.IOTA, ops.EMPTY) and not is_gather:
            return True
        is_long = op.primitive in (ops.REDUCE, ops.DOT) and not is_tiny_reduction(op)
        if is_long or op.primitive in (ops.SET, ops.INCREASE, ops.APPEND, ops.STRIDED_SET):
            return False
        if is_small(var.type):
            once = len(uses) == 1 and all(use.repeats == 1 for use in uses)
            is_worth_it = not (once and isinstance(op.primitive, ops.Elementwise))
        else:
            size = estimate(var.type.shape) * var.type.dtype.itemsize
            storing = _STORE_IN_CACHE if size < _CACHE_BYTES else _STORE_IN_MEMORY
            is_dearer = (len(uses) - 1) * self._cost(var) > storing + _LOAD * len(uses)
            is_worth_it = is_dearer or any(use.repeats > TINY for use in uses)
        if is_worth_it or var in self.needed_whole or any(use.depth > depth for use in uses):
            self.stored.add(var)
        return var not in self.stored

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
            elif op and op.primitive in ops.VIEWS:
                repeats = estimate(atom.type.shape) / max(estimate(op.operands[0].type.shape), 1)
                total = _LOAD / 2 if repeats > TINY else self._cost(op.operands[0])
            self._costs[atom] = total
        return self._costs[atom]
