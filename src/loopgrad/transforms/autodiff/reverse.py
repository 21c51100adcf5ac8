"""Reverse mode, from IR to IR."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ops
from ...ir import (
    Atom,
    Block,
    Builder,
    CompileError,
    Failure,
    Op,
    TransformationError,
    Var,
    as_size,
    variables,
)
from ...passes import Copier, dependences, detach, expand_maps, inline, reachable, rebuild, simplify
from ..batching.inward import ProductPusher
from .activity import (
    active_values,
    floating,
    is_floating,
    nonlinear_use,
    varies_with,
    with_floating,
)
from .backward import BackwardSweep
from .recording import Recorder
from .saving import Nesting, Plan, choose_saved, worth_restoring
from .update_chains import UpdateChain
from .widening import long_sums

_RECOMPUTED_DIFFERENTLY = Failure(
    RuntimeError, "a checkpointed function gave a result of another shape when it was run again"
)


def reverse(
    b: Builder,
    block: Block,
    arguments: Sequence[Atom],
    inputs: Sequence[Var],
    outputs: Sequence[int],
) -> tuple[list[Atom], Block]:
    """Run `block` on `arguments`. Returns its results and its pullback.

    The pullback maps cotangents for the results numbered in `outputs` to those of the parameters
    `inputs`. It reads what this run saved, and may be inlined any number of times.
    """
    if _has_maps_or_rules(block := _without_maps(block, _LaneCheckpointer)):
        active = active_values(block, inputs, block.results)
        block = _without_maps(rebuild(block, lambda b: _RuleExpander(b, active)))
    block = simplify(block)
    chosen = [block.results[position] for position in outputs]
    nesting, active = Nesting(block), active_values(block, inputs, chosen)

    def plan_with(restored: list[UpdateChain]) -> Plan:
        dry_run = BackwardSweep(Builder(), nesting, active, restored, _reverse_call)
        dry_run.run(chosen, [Var(output.type) for output in chosen], inputs)
        return Plan(choose_saved(nesting, dry_run.needs), restored)

    plan = plan_with([])
    if restored := worth_restoring(nesting, plan.saved):
        plan = plan_with(restored)
    recorder = Recorder(b, nesting, plan)
    results = recorder.inline(block, arguments)
    cotangents = [Var(results[position].type, "cotangent") for position in outputs]
    with b.inside() as scope:
        wide = long_sums(block, active)
        sweep = BackwardSweep(b, nesting, active, plan.restored, _reverse_call, recorder, wide)
        gradients = sweep.run(chosen, cotangents, inputs)
    return results, scope.finish(gradients, cotangents)


def prepare(block: Block) -> Block:
    """The block as both modes want it: simplified, and with its maps pushed inward or as loops."""
    return simplify(_without_maps(block))


def _without_maps(block: Block, pusher: type[ProductPusher] = ProductPusher) -> Block:
    if not _has_maps_or_rules(block):
        return block
    return expand_maps(rebuild(simplify(block), pusher))


class _LaneCheckpointer(ProductPusher):
    """Lanes whose loops end as their data decide are run again going backward.

    Each then has a short tape to itself, where one for all would make it wait for the lane before.
    """

    def kept(self, op: Op) -> None:
        b, body = self.b, op.regions[0]
        is_open = any(x.primitive is ops.LOOP and not ops.is_counted(x) for x in body.walk())
        if op.primitive is not ops.MAP or op.param or not (is_open and ops.is_repeatable(body)):
            super().kept(op)
            return
        count = as_size(self.atom(op.operands[0]))
        lane = ops.counter(count, "lane")
        with b.inside() as outer:
            with b.inside() as inner:
                rows = self.inline(body, [lane.atom])
            rows = ops.call(b, ops.CHECKPOINT, (), inner.finish(rows))
        self.bind(op.results, ops.map_lanes(b, count, outer.finish(rows, [lane])))


def _has_maps_or_rules(block: Block) -> bool:
    return any(ops.is_call(op) and op.primitive is not ops.CHECKPOINT for op in block.walk())


def transpose(b: Builder, linear: Block) -> Block:
    """The transpose of a block that is linear in all of its parameters."""
    if culprit := nonlinear_use(linear, linear.params):
        raise TransformationError(
            "Forward mode transposes a `custom_vjp` rule, which must then be linear in its"
            f" cotangents, but this one takes their `{culprit.primitive.name}`.",
            "Use reverse mode, or give the function a `custom_jvp` rule instead.",
            culprit.location,
        )
    zeros = [ops.zeros(b, param.type) for param in linear.params]
    return reverse(b, linear, zeros, linear.params, range(len(linear.results)))[1]


def refuse_closure(op: Op, active: set[Var]) -> None:
    body = op.regions[0]
    closed_over = active.intersection(body.free)
    if closed_over and varies_with(body, closed_over):
        raise CompileError(
            f"A {op.primitive.name} function uses a value that is being differentiated, but is not"
            " one of its arguments, so its rule cannot account for it.",
            "Pass that value as an argument.",
            op.location,
        )


class _RuleExpander(Copier):
    """Puts each custom rule in the place of its function, marked for the backward sweep."""

    def __init__(self, b: Builder, active: set[Var]) -> None:
        super().__init__(b)
        self.active = active

    def call(self, op: Op) -> None:
        is_custom = op.primitive in (ops.CUSTOM_JVP, ops.CUSTOM_VJP)
        if not is_custom or self.active.isdisjoint(op.results):
            # Rules inside it belong to whichever transformation opens it.
            self.plain().call(op)
        else:
            refuse_closure(op, self.active)
            operands = self.atoms(op.operands)
            held = [self.b.emit(ops.GRAFT, (x,)) if is_floating(x) else x for x in operands]
            expand = self._expand_jvp if op.primitive is ops.CUSTOM_JVP else self._expand_vjp
            bind_call_results(self, op, expand(op, held, floating(operands)))

    def _expand_jvp(self, op: Op, held: list[Atom], inputs: list[Atom]) -> list[Atom]:
        b, count = self.b, len(op.results) - op.param
        if culprit := nonlinear_use(op.regions[1], op.regions[1].params[len(held) :]):
            raise TransformationError(
                f"A `custom_jvp` rule must be linear in its tangents, but this one takes their"
                f" `{culprit.primitive.name}`, so reverse mode cannot transpose it.",
                "Use `custom_vjp`, whose rule may be anything.",
                culprit.location,
            )
        tangents = [b.emit(ops.GRAFT, (ops.zeros(b, x.type), x)) for x in inputs]
        results = inline_rule(self, op.regions[1], held + tangents, count)
        pairs = zip(floating(results[:count]), results[count:], strict=True)
        return with_floating(results[:count], [b.emit(ops.GRAFT, pair) for pair in pairs])

    def _expand_vjp(self, op: Op, held: list[Atom], inputs: list[Atom]) -> list[Atom]:
        count, backward = len(op.results) - op.param, op.regions[2]
        results = self.plain().inline(op.regions[1], held)
        values, residuals = floating(results[:count]), results[count:]
        marked = [Var(value.type) for value in values]
        region = self.plain().region(backward)
        self.b.append(ops.PULLBACK, (*values, *residuals, *inputs), marked, None, (region,))
        return with_floating(results[:count], marked)


def inline_rule(copier: Copier, rule: Block, given: Sequence[Atom], values: int = 0) -> list[Atom]:
    """What its first results, the function's `values`, do not need is marked as a derivative."""
    needed = reachable(variables(*rule.results[:values]), dependences(rule)[1] if values else {})
    return _RuleCopier(copier, needed).inline(rule, given)


class _RuleCopier(Copier):
    def __init__(self, copier: Copier, needed: set[Op]) -> None:
        super().__init__(copier.b, copier.copies)
        self.needed = needed

    def op(self, op: Op) -> None:
        if op.location and op not in self.needed:
            self.b.location = op.location.derivative
        super().op(op)


def bind_call_results(copier: Copier, op: Op, values: Sequence[Atom]) -> None:
    """Bind a call's results to `values`, and the lengths among its results to their shapes."""
    lengths, results = op.results[: op.param], op.results[op.param :]
    for result, value in zip(results, values, strict=True):
        for size, actual in zip(result.type.shape, value.type.shape, strict=True):
            if size.variable in lengths:
                copier.copies[size.variable] = actual
    for result, value in zip(results, values, strict=True):
        copier.copies[result] = ops.relabel(copier.b, value, copier.shape(result))


def _reverse_call(sweep: BackwardSweep, op: Op, cotangents: list[Atom]) -> None:
    b, body = sweep.b, op.regions[-1]

    def copier() -> Copier:
        return Copier(b, {var: sweep.primal(var.atom) for var in body.free})

    if op.primitive is ops.PULLBACK:
        residuals = op.operands[len(op.results) : len(body.params)]
        inputs: Sequence[Atom] = op.operands[len(body.params) :]
        gradients = inline_rule(copier(), body, [*map(sweep.primal, residuals), *cotangents])
    elif op.primitive is ops.LINEAR:
        inputs, other_way = op.operands[:1], ops.apply(b, "invert", sweep.primal(op.operands[1]))
        gradients = ops.call(b, ops.LINEAR, (*cotangents, other_way), copier().region(body))
    else:
        inputs, gradients = _recompute(sweep, op, cotangents)
    for atom, gradient in zip(inputs, gradients, strict=True):
        if sweep.wants(atom):
            sweep.add(atom, ops.relabel(b, gradient, sweep.shape(atom)))


def _recompute(
    sweep: BackwardSweep, op: Op, cotangents: list[Atom]
) -> tuple[list[Atom], list[Atom]]:
    """Run a checkpointed region again, and then backward."""
    b, body = sweep.b, op.regions[0]
    closed = detach(body)
    outer = [*(var.atom for var in body.free), *op.operands]
    arguments = [sweep.primal(atom) for atom in outer]
    if sweep.recorder is None:
        return outer, [Var(argument.type).atom for argument in arguments]
    arguments = [
        b.emit(ops.BARRIER, (x,)) if x.type.shape and is_floating(x) else x for x in arguments
    ]
    wanted = [
        (atom, param) for atom, param in zip(outer, closed.params, strict=True) if sweep.wants(atom)
    ]
    outputs = [position for position, result in enumerate(body.results) if is_floating(result)]
    _, pullback = reverse(b, closed, arguments, [param for _, param in wanted], outputs)
    pairs = zip(cotangents, pullback.params, strict=True)
    fitted = [ops.checked_relabel(b, x, y.type.shape, _RECOMPUTED_DIFFERENTLY) for x, y in pairs]
    return [atom for atom, _ in wanted], inline(b, pullback, fitted)
