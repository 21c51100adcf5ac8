"""What follows from a value's being the same for all members of a named axis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ... import ops, passes
from ...ir import FALSE, TRUE, Atom, Block, Builder, Failure, Op, TransformationError, Var, constant
from ...ops import NamedAxis, Over
from ..autodiff.activity import floating, nonlinear_use
from ..batching.divergence import Divergence


def resolve_replication(body: Block, axis: NamedAxis) -> Block:
    """The body of what binds `axis`, with each `is_replicated` over it answered, and checked."""
    asked = [
        op for op in body.walk() if op.primitive is ops.IS_REPLICATED and op.param.axis == axis
    ]
    answers: dict[Atom, bool] = {op.result: True for op in asked}
    while asked:
        divergence = Divergence(body, axis, answers)
        found: dict[Atom, bool] = {op.result: not divergence.varies(*op.operands) for op in asked}
        if found == answers:
            break
        answers = found

    class Answerer(passes.Simplifier):
        def op(self, op: Op) -> None:
            if op.results and op.results[0] in answers:
                self.copies[op.result] = TRUE if answers[op.result] else FALSE
            else:
                super().op(op)

    body = passes.rebuild(body, Answerer) if asked else body
    refuse_deadlocks(Divergence(body, axis))
    refuse_lopsided_rules(body, axis, sums_inputs=True)
    return body


def refuse_deadlocks(divergence: Divergence) -> None:
    for op, fork in divergence.forks():
        if not ops.is_over(op, divergence.axis) or not ops.waits(op):
            continue
        title = f"`{op.param.what or op.primitive.name}` over {op.param}"
        if fork:
            kind = "a branch" if fork.primitive is ops.IF else "a loop"
            line = f" (line {fork.location.line})" if fork.location else ""
            raise TransformationError(
                f"{title} is in {kind}{line} that may differ between its members, so some could"
                " wait for ever.",
                "Move it out, or decide by a value that all share, such as a `psum` or a `pmax`.",
                op.location,
            )
        if divergence.varies(*op.operands[0].type.shape):
            problem = f"{title} is given an array whose shape may differ between its members."
            raise TransformationError(problem, "Pad it to one size.", op.location)
        if divergence.varies(*op.operands[3:]):
            problem = f"The `perm` of {title} may differ between its members."
            raise TransformationError(problem, "Give all of them every pair.", op.location)


def with_own_host_calls(body: Block, axes: Sequence[ops.MeshAxis]) -> Block:
    """Says of each host call that every member along these axes makes it."""

    def marked(_: passes.Copier, op: Op) -> Op:
        if op.primitive is not ops.HOST:
            return op
        return replace(op, param=replace(op.param, members=(*op.param.members, *axes)))

    return passes.rewrite(body, marked)


def summing_once(
    b: Builder,
    function: Block,
    pullback: Block,
    axis: NamedAxis,
    inputs: Sequence[Atom],
    outputs: Sequence[Atom],
) -> Block:
    """A pullback taken inside `axis`, where replicated outputs count once and not for each member.

    The gradients of replicated inputs are then summed. See Note [Cotangents of replicated values].
    """
    over = Over(axis, "the sum of a replicated value's gradient")
    is_shared = b.emit(ops.IS_REPLICATED, outputs, over)
    if _lopsided_rule(function, axis, True):  # It is right only for a member's own loss.
        failure = Failure(TransformationError, lambda _: _lopsided(axis))
        ops.check(b, ops.apply(b, "invert", is_shared), failure)
    conditions = [b.emit(ops.IS_REPLICATED, (x, *outputs), over) for x in inputs]
    cotangents = [Var(param.type, param.name) for param in pullback.params]

    def provided(condition: Atom, x: Atom, is_divided: bool) -> Atom:
        with b.inside() as scope:
            total = b.emit(ops.PSUM, (constant(1, x.type.dtype) if is_divided else x,), over)
            changed = ops.apply(b, "divide", x, total) if is_divided else total
        return ops.branch(b, condition, scope.finish([changed]), Block((), (), (x,)))[0]

    with b.inside() as scope:
        gradients = passes.inline(b, pullback, [provided(is_shared, x, True) for x in cotangents])
        pairs = zip(conditions, gradients, strict=True)
        return scope.finish([provided(*pair, False) for pair in pairs], cotangents)


def refuse_nonlinear_rules(block: Block) -> None:
    """For a derivative inside an axis, where a rule may get a member's share of a cotangent."""
    for op in (op for op in block.walk() if op.primitive is ops.CUSTOM_VJP):
        backward = op.regions[2]
        if nonlinear_use(backward, backward.params[-len(floating(op.results)) :]):
            raise TransformationError(
                "A `custom_vjp` rule that is not linear is differentiated along with a collective.",
                "Take the gradient outside the `shard_map` or `vmap`, or before the collective.",
                op.location,
            )


def refuse_lopsided_rules(block: Block, axis: NamedAxis, sums_inputs: bool) -> None:
    """A `custom_vjp` rule gets and gives shares of the cotangents of replicated values.

    One that has a collective on one side alone was written for whole ones, and would be out by a
    factor of the members. `sums_inputs` is whether replicated inputs' shares are sure to be summed.
    """
    if op := _lopsided_rule(block, axis, sums_inputs):
        raise TransformationError(*_lopsided(axis), op.location)


def _lopsided_rule(block: Block, axis: NamedAxis, is_either_way: bool) -> Op | None:
    for op in (op for op in block.walk() if op.primitive is ops.CUSTOM_VJP):
        function, _, rule = op.regions
        for one, other in [(function, rule), (rule, function)][: 1 + is_either_way]:
            if _replicates(one, axis) and not _communicates(other, axis):
                return op
    return None


def _lopsided(axis: NamedAxis) -> tuple[str, str]:
    return (
        f"A `custom_vjp` combines values over {axis} in only one of its function and its backward"
        " rule, so they would not count once.",
        "Move the collective out of it: its own derivative is summed as needed.",
    )


def _communicates(block: Block, axis: NamedAxis) -> bool:
    return any(ops.is_over(op, axis) and ops.waits(op) for op in block.walk())


def _replicates(block: Block, axis: NamedAxis) -> bool:
    """Whether a result depends on the inputs, and yet is the same for all members."""
    inputs = replace(block, params=tuple(floating([*block.params, *block.free])))  # type: ignore[arg-type]
    depends, differs = (Divergence(inputs, x, params_vary=True) for x in (None, axis))
    return any(depends.varies(x) and not differs.varies(x) for x in floating(block.results))


def with_whole_cotangents(body: Block, axis: ops.MeshAxis) -> Block:
    """A `custom_vjp` of replicated values steps outside the axis, as its rule may be anything."""
    divergence, over = Divergence(body, axis), Over(axis)
    chosen = {
        op
        for op, fork in divergence.forks()
        if op.primitive is ops.CUSTOM_VJP
        and not fork
        and not divergence.varies(*op.uses, *op.results)
        and not any(axis in ops.named_axes(region) for region in op.regions)
    }

    class Wrapper(passes.Copier):
        def call(self, op: Op) -> None:
            inputs = [x for x in floating(op.operands) if isinstance(x, Var)] * (op in chosen)
            inside = {x: self.atom(x) for x in inputs}
            self.copies.update({x: self.b.emit(ops.LEAVE, (y,), over) for x, y in inside.items()})
            super().call(op)
            self.copies.update(inside)
            for result in op.results if op in chosen else ():
                if floating([result]):
                    self.copies[result] = self.b.emit(ops.ENTER, (self.atom(result),), over)

    return passes.rebuild(body, Wrapper) if chosen else body
