"""Turns the checks that a `try` catches into ordinary branches and loop exits.

Each such check becomes an `if` that holds the rest of its block. Every region that it is in gives
two more things: whether it was left early, and the values that the handler starts from.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .. import ops, passes
from ..ir import FALSE, TRUE, Atom, Block, Builder, CompileError, Failure, Op, Var, as_size

_CANNOT_CATCH = Failure(
    CompileError,
    "An exception was raised inside a transformation or a custom rule, from where the `try` around"
    " it cannot catch it. Move the `try` inside.",
)


def emit_unwound(
    b: Builder,
    body: Block,
    exits: Mapping[Op, Block],
    slots: Sequence[Var],
    is_caught: Callable[[Failure], bool],
) -> None:
    """Run `body`, and define `slots` as its results, or as those of the exit of a failed check."""
    unwinder = _Unwinder(b, dict(exits), slots, is_caught)
    with b.inside() as scope:
        end = Op(ops.CHECK, (FALSE,), ())
        unwinder.exits[end] = Block((), (), body.results)
        values = unwinder.run([*body.ops, end], (), list)[1:]
    ops.define(b, slots, scope.finish(values))


@dataclass
class _Unwinder(passes.Copier):
    b: Builder
    exits: dict[Op, Block]
    slots: Sequence[Var]
    is_caught: Callable[[Failure], bool]

    def __post_init__(self) -> None:
        super().__init__(self.b)

    def op(self, op: Op) -> None:
        is_missed = op.primitive is ops.CHECK and self.is_caught(op.param)
        super().op(replace(op, param=_CANNOT_CATCH) if is_missed else op)

    def blanks(self, variables: Sequence[Var]) -> list[Atom]:
        return ops.blanks(self.b, variables, self.copy_of)

    def _may_exit(self, op: Op) -> bool:
        inner = op.regions if op.primitive in (ops.IF, ops.LOOP) else ()
        return op in self.exits or any(self._may_exit(x) for region in inner for x in region.ops)

    def run(
        self, rest: Sequence[Op], results: Sequence[Atom], abandoned: Callable[[], list[Atom]]
    ) -> list[Atom]:
        """Whether the operations were left early, the slots' values, and the block's results."""
        b = self.b
        for position, op in enumerate(rest):
            b.location = op.location
            if not self._may_exit(op):
                self.op(op)
                continue
            if op.primitive is ops.CHECK:
                goes_on, left = self.atom(op.operands[0]), None
            else:
                has_left, *values = (self._loop if op.primitive is ops.LOOP else self._branch)(op)
                goes_on, left = ops.apply(b, "invert", has_left), values[: len(self.slots)]
                self.bind(op.results, values[len(self.slots) :])
            with b.inside() as leaving:
                values = self.inline(self.exits[op]) if left is None else left
                early = [TRUE, *values, *abandoned()]
            if goes_on == FALSE:
                b.scope.absorb(leaving)
                return early
            with b.inside() as staying:
                ops.assume(b, goes_on)
                late = self.run(rest[position + 1 :], results, abandoned)
            return ops.branch(b, goes_on, staying.finish(late), leaving.finish(early))
        return [FALSE, *self.blanks(self.slots), *self.atoms(results)]

    def _branch(self, op: Op) -> list[Atom]:
        condition, arms = self.atom(op.operands[0]), list[Block]()
        for arm in op.regions:
            with self.b.inside() as scope:
                ops.assume(self.b, condition, not arms)
                results = self.run(arm.ops, arm.results, partial(self.blanks, op.results))
            arms.append(scope.finish(results))
        return ops.branch(self.b, condition, *arms)

    def _loop(self, op: Op) -> list[Atom]:
        b, (body,) = self.b, op.regions
        limit, go, *initial = self.atoms(op.operands)
        counter, carried = ops.counter(as_size(limit)), ops.like(body.params[1:], self.copy_of)
        params = [Var(TRUE.type), *ops.like(self.slots, self.copy_of), *carried]
        initial = [FALSE, *self.blanks(self.slots), *initial]
        self.bind(body.params, [counter.atom, *(param.atom for param in carried)])
        with b.inside() as scope:
            b.learn(as_size(limit) - 1)
            abandoned = [FALSE, *(param.atom for param in carried)]
            results = self.run(body.ops, body.results, lambda: abandoned)
            again = results.pop(1 + len(self.slots))
            results = ops.fitted(b, params, results)
        region = scope.finish((again, *results), (counter, *params))
        trips, *finals = ops.loop(b, as_size(limit), go, initial, region)
        finals.insert(1 + len(self.slots), trips)
        return finals
