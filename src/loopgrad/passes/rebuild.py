"""Copies IR through the builder, which folds constants, shares subexpressions and proves checks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from .. import ops
from ..ir import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Atom,
    Block,
    Builder,
    Op,
    Shape,
    Var,
    as_size,
    known,
    substitute,
)
from ..ops.scalars.table import CHEAP

# An arm of at most this many cheap scalar operations is computed whether or not it is taken.
_SPECULATED = 4


class Copier:
    """Copies operations to the builder's current scope. Transformations override what they change.

    A variable that was not copied stands for itself.
    """

    def __init__(self, b: Builder, copies: dict[Var, Atom] | None = None) -> None:
        self.b = b
        self.copies = {} if copies is None else copies

    def plain(self) -> Copier:
        """A copier that shares these copies, and changes nothing."""
        return Copier(self.b, self.copies)

    def copy_of(self, var: Var) -> Atom:
        return self.copies.get(var) or var.atom

    def atom(self, atom: Atom) -> Atom:
        return substitute(atom, self.copy_of)

    def atoms(self, atoms: Iterable[Atom]) -> list[Atom]:
        return list(map(self.atom, atoms))

    def shape(self, atom: Atom) -> Shape:
        return atom.type.substitute(self.copy_of).shape

    def bind(self, variables: Iterable[Var], values: Iterable[Atom]) -> None:
        self.copies.update(zip(variables, values, strict=True))

    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        self.bind(block.params, arguments)
        outer = self.b.location
        for op in block.ops:
            self.b.location = op.location
            self.op(op)
        self.b.location = outer
        return self.atoms(block.results)

    def region(self, block: Block, params: Sequence[Var] = ()) -> Block:
        """A copy that is a block of its own, with these parameters or else ones like its own."""
        params = params or ops.like(block.params, self.copy_of)
        with self.b.inside() as scope:
            return scope.finish(self.inline(block, [param.atom for param in params]), params)

    def op(self, op: Op) -> None:
        if op.primitive is ops.LOOP:
            self.loop(op)
        elif op.primitive is ops.IF:
            self.branch(op)
        elif op.regions:
            self.call(op)
        elif isinstance(op.primitive, ops.Host):
            Copier.call(self, op)
        elif op.primitive is ops.CHECK:
            condition, *values = self.atoms(op.operands)
            ops.check(self.b, condition, op.param, *values)
        else:
            self.copies[op.result] = self.b.emit(op.primitive, self.atoms(op.operands), op.param)

    def call(self, op: Op) -> None:
        """Copy an operation whose regions run on its operands."""
        is_map = op.primitive is ops.MAP
        lane = [ops.counter(as_size(self.atom(op.operands[0])), "lane")] if is_map else []
        regions = [self.region(region, lane) for region in op.regions]
        results = ops.like(op.results, self.copy_of)
        self.b.append(op.primitive, self.atoms(op.operands), results, op.param, regions)
        self.bind(op.results, (result.atom for result in results))

    def branch(self, op: Op) -> None:
        self.copy_branch(op, [])

    def copy_branch(self, op: Op, extra: Sequence[tuple[Var, Atom, Atom]]) -> None:
        """Copy the `if`, with extra results: each a variable, and its value after either arm."""
        condition, arms = self.atom(op.operands[0]), []
        before = {var: self.copies[var] for var, *_ in extra if var in self.copies}
        for side, arm in enumerate(op.regions):
            self.copies.update(before)
            with self.b.inside() as scope:
                ops.assume(self.b, condition, side == 0)
                results = self.inline(arm) + self.atoms(row[1 + side] for row in extra)
            arms.append(scope.finish(results))
        self.bind((*op.results, *(row[0] for row in extra)), ops.branch(self.b, condition, *arms))

    def loop(self, op: Op) -> None:
        self.copy_loop(op, ops.carries(op))

    def copy_loop(self, op: Op, carried: Sequence[ops.Carry]) -> None:
        """Copy the loop with these carried values. Those of its own left out are bound already."""
        (body,), limit = op.regions, as_size(self.atom(op.operands[0]))
        go, *initial = self.atoms((op.operands[1], *(carry.initial for carry in carried)))
        counter = ops.counter(limit, body.params[0].name)
        params = ops.like([carry.param for carry in carried], self.copy_of)
        self.bind((carry.param for carry in carried), (param.atom for param in params))
        with self.b.inside() as scope:
            self.b.learn(limit - 1)
            self.inline(body, [counter.atom, *map(self.copy_of, body.params[1:])])
            results = self.atoms((body.results[0], *(carry.next for carry in carried)))
            # A length may have come out as another size than in the array that has it.
            results[1:] = ops.fitted(self.b, params, results[1:])
        initial = ops.fitted(self.b, params, initial)
        region = scope.finish(results, (counter, *params))
        finals = ops.loop(self.b, limit, go, initial, region, param=op.param)
        self.bind((op.results[0], *(carry.result for carry in carried)), finals)


class Threader(Copier):
    """Also carries variables that are in no program through branches and loops.

    Their copies are their latest values.
    """

    def threaded(self, op: Op) -> list[Var]:
        """Those that the regions of this operation change."""
        raise NotImplementedError

    def branch(self, op: Op) -> None:
        self.copy_branch(op, [(var, var.atom, var.atom) for var in self.threaded(op)])

    def loop(self, op: Op) -> None:
        extra = [ops.Carry(var.atom, var, var.atom, var) for var in self.threaded(op)]
        self.copy_loop(op, ops.carries(op) + extra)


class Simplifier(Copier):
    """Also removes the control flow that decides nothing."""

    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        # For each carried array that is always equal to an earlier one, that one.
        self.same: dict[Var, Var] = {}

    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        pairs = zip(block.params, arguments, strict=True)
        given = [
            self.copy_of(self.same.pop(param)) if param in self.same else x for param, x in pairs
        ]
        return super().inline(block, given)

    def branch(self, op: Op) -> None:
        condition = self.atom(op.operands[0])
        truth = self.b.scope.truths.get(condition, known(condition))
        if truth is not None:
            self.bind(op.results, self.inline(op.regions[0 if truth else 1]))
        elif all(map(_is_trivial, op.regions)):
            pairs = zip(*map(self.inline, op.regions), strict=True)
            self.bind(op.results, [ops.apply(self.b, "select", condition, *p) for p in pairs])
        else:
            super().branch(op)

    def loop(self, op: Op) -> None:
        limit, go, *initial = self.atoms(op.operands)
        if go == FALSE or self.b.proves(-as_size(limit)):
            self.bind(op.results, [ZERO, *initial])
            return
        if go == TRUE and limit == 1:
            self.bind(op.results, [ONE, *self.inline(op.regions[0], [ZERO, *initial])[1:]])
            return
        changing, repeats = [], []
        firsts: dict[tuple, ops.Carry] = {}
        for carry, value in zip(ops.carries(op), initial, strict=True):
            first = firsts.setdefault((value, carry.next, carry.param.type), carry)
            if carry.next in (carry.param.atom, carry.initial) and self._is_fixed(carry, op):
                self.bind((carry.param, carry.result), (value, value))
            elif first is not carry and value.type.shape and self._is_fixed(carry, op):
                self.same[carry.param] = first.param
                repeats.append((carry.result, first.result))
            else:
                changing.append(carry)
        self.copy_loop(op, changing)
        self.copies |= {result: self.copies[first] for result, first in repeats}
        if go == TRUE and self.atom(op.regions[0].results[0]) == TRUE:
            self.copies[op.results[0]] = ops.apply(self.b, "maximum", limit, ZERO)

    @staticmethod
    def _is_fixed(carry: ops.Carry, op: Op) -> bool:
        """An array stays carried until the lengths in its type have stopped being so."""
        params = op.regions[0].params
        return not any(var in params for size in carry.param.type.shape for var, _ in size.terms)


def _is_trivial(arm: Block) -> bool:
    def is_cheap(op: Op) -> bool:
        return isinstance(op.primitive, ops.Elementwise) and op.primitive.rule.cost <= CHEAP

    values = [*arm.results, *arm.defined()]
    scalar = not any(value.type.shape for value in values)
    return scalar and len(arm.ops) <= _SPECULATED and all(map(is_cheap, arm.ops))


def inline(b: Builder, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
    """Run `block` on `arguments`, at the end of the builder's scope."""
    return Copier(b).inline(block, arguments)


def detach(block: Block) -> Block:
    """A copy with new parameters: first for the block's free variables, then for its own."""
    return Copier(Builder()).region(block.closed())


def rebuild(block: Block, copier: Callable[[Builder], Copier] = Simplifier) -> Block:
    """The block, copied. Its parameters and free variables stay the same variables."""
    b = Builder()
    results = copier(b).inline(block, [param.atom for param in block.params])
    return b.scope.finish(results, block.params)


def rewrite(block: Block, rule: Callable[[Copier, Op], Op | Atom]) -> Block:
    """`rebuild`, where the rule gives the operation to copy for each, or its result's value."""

    class Rewriter(Copier):
        def op(self, op: Op) -> None:
            if isinstance(new := rule(self, op), Op):
                super().op(new)
            else:
                self.copies[op.result] = new

    return rebuild(block, Rewriter)
