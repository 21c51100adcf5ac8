"""Forward mode, from IR to IR."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ops
from ...ir import Atom, Block, Builder, Op, Type, Var
from ...passes import Copier, detach, inline
from .activity import active_values, floating, is_floating
from .reverse import bind_call_results, inline_rule, prepare, refuse_closure, transpose


def forward(
    b: Builder, block: Block, arguments: Sequence[Atom], tangents: dict[Var, Atom]
) -> tuple[list[Atom], list[Atom | None]]:
    """Run `block`, given tangents for some parameters. Returns its results and their tangents."""
    block = prepare(block)
    sweep = ForwardSweep(b, active_values(block, tangents, block.results))
    sweep.bind(map(sweep.shadow, tangents), tangents.values())
    results = sweep.inline(block, arguments)
    return results, [sweep.dense(x) if is_floating(x) else None for x in block.results]


class ForwardSweep(Copier):
    """Each floating value has a shadow, which is in no program, and whose copy is its tangent."""

    def __init__(self, b: Builder, active: set[Var]) -> None:
        super().__init__(b)
        self.active = active
        self.shadows: dict[Atom, Var] = {}
        self._are_shadows: set[Var] = set()

    def shadow(self, atom: Atom) -> Var:
        if atom not in self.shadows:
            self.shadows[atom] = Var(atom.type, "tangent")
            self._are_shadows.add(self.shadows[atom])
        return self.shadows[atom]

    def copy_of(self, var: Var) -> Atom:
        if var in self._are_shadows and var not in self.copies:
            return ops.zeros(self.b, Type(var.type.dtype, self.shape(var)))
        return super().copy_of(var)

    def primal(self, atom: Atom) -> Atom:
        return self.atom(atom)

    def tangent(self, atom: Atom) -> Atom | None:
        return self.copies.get(self.shadows[atom]) if atom in self.shadows else None

    def dense(self, atom: Atom) -> Atom:
        return self.copy_of(self.shadow(atom))

    def op(self, op: Op) -> None:
        super().op(op)
        if isinstance(op.primitive, ops.Differentiable) and op.result in self.active:
            self.b.location = op.location and op.location.derivative
            self.copies[self.shadow(op.result)] = op.primitive.push(self, op)

    def branch(self, op: Op) -> None:
        shadow, active = self.shadow, (phi for phi in ops.phis(op) if phi[0] in self.active)
        self.copy_branch(op, [(shadow(r), shadow(x), shadow(y)) for r, x, y in active])

    def loop(self, op: Op) -> None:
        carried = ops.carries(op)
        active = [c for c in carried if c.param in self.active or c.result in self.active]
        self.copy_loop(op, carried + [ops.Carry(*map(self.shadow, carry)) for carry in active])

    def call(self, op: Op) -> None:
        if self.active.isdisjoint(op.results):
            self.plain().call(op)
            return
        plain, operands, count = self.plain(), self.atoms(op.operands), len(op.results) - op.param
        if op.primitive is ops.CHECKPOINT:
            self._push_checkpoint(op)
            return
        if op.primitive is ops.LINEAR:
            plain.call(op)
            given = self.dense(op.operands[0]), operands[1]
            self._bind_tangents(
                op, ops.call(self.b, ops.LINEAR, given, plain.region(op.regions[-1]))
            )
            return
        refuse_closure(op, self.active)
        tangents = [self.dense(x) for x in floating(op.operands)]
        if op.primitive is ops.CUSTOM_JVP:
            results = inline_rule(self, op.regions[1], operands + tangents, count)
            slopes = results[count:]
        else:
            results = plain.inline(op.regions[1], operands)
            cotangents = [Var(x.type) for x in floating(results[:count])]
            with self.b.inside() as scope:
                gradients = inline_rule(self, op.regions[2], [*results[count:], *cotangents])
                pairs = zip(gradients, tangents, strict=True)
                gradients = [ops.relabel(self.b, g, t.type.shape) for g, t in pairs]
            pullback = scope.finish(gradients, cotangents)
            slopes = inline(self.b, transpose(self.b, pullback), tangents)
        bind_call_results(self, op, results[:count])
        self._bind_tangents(op, slopes)

    def _push_checkpoint(self, op: Op) -> None:
        """The tangents go inside the checkpoint, so a later reverse mode recomputes both."""
        b, (body,) = self.b, op.regions
        outer = [*(var.atom for var in body.free), *op.operands]
        closed = detach(body)
        pairs = zip(closed.params, outer, strict=True)
        tangents = {param: self.dense(atom) for param, atom in pairs if atom in self.active}
        with b.inside() as scope:
            values, slopes = forward(b, closed, self.atoms(outer), tangents)
        values = values[op.param :]
        region = scope.finish([*values, *(slope for slope in slopes if slope is not None)])
        results = ops.call(b, ops.CHECKPOINT, (), region)
        bind_call_results(self, op, results[: len(values)])
        self._bind_tangents(op, results[len(values) :])

    def _bind_tangents(self, op: Op, slopes: Sequence[Atom]) -> None:
        for result, slope in zip(floating(op.results), slopes, strict=True):
            self.copies[self.shadow(result)] = ops.relabel(self.b, slope, self.shape(result))
