"""The backward sweep of reverse mode: every region again, last operation first."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import ops
from ...ir import (
    FLOAT,
    TRUE,
    Atom,
    Block,
    Builder,
    Op,
    Scope,
    Shape,
    Type,
    Var,
    as_size,
    substitute,
    variables,
)
from ..origins import counters_shown
from .activity import is_floating
from .recording import Recorder, Table, Tape
from .saving import Need, Nesting
from .update_chains import UpdateChain

# Reverses a `checkpoint` or a `pullback`, given a cotangent for each floating result.
CallRule = Callable[["BackwardSweep", Op, list[Atom]], None]


@dataclass
class _Frame:
    """One block, as it is being reversed."""

    block: Block
    scope: Scope
    # A cotangent for each Var, a read position for each Tape, an array for each UpdateChain.
    state: dict[Any, Atom]
    # Which version of each restored array the state holds.
    versions: dict[UpdateChain, Atom]
    values: dict[Var, Atom] = field(default_factory=dict)

    def restored(self, var: Var) -> Atom | None:
        return next((self.state[key] for key, held in self.versions.items() if held is var), None)


@dataclass(eq=False)
class BackwardSweep:
    """Without a recorder this is a dry run, which only lists the values that the rules need."""

    b: Builder
    nesting: Nesting
    active: set[Var]
    # The arrays that are restored, by undoing their updates.
    chains: Sequence[UpdateChain]
    reverse_call: CallRule
    recorder: Recorder | None = None
    # The values whose cotangents are summed in double precision.
    wide: Collection[Var] = ()
    frames: list[_Frame] = field(default_factory=list)
    needs: list[Need] = field(default_factory=list)

    def run(
        self, outputs: Sequence[Atom], cotangents: Sequence[Atom], inputs: Sequence[Var]
    ) -> list[Atom]:
        with self._frame(self.nesting.top, {}, {}):
            for output, cotangent in zip(outputs, cotangents, strict=True):
                self.add(output, ops.relabel(self.b, cotangent, self.shape(output)))
            self._reverse_ops()
            return [self._take(var) for var in inputs]

    # What the primitives' rules call.

    def wants(self, atom: Atom) -> bool:
        return isinstance(atom, Var) and atom in self.active

    def add(self, atom: Atom, cotangent: Atom, index: ops.Index | None = None) -> None:
        if not self.wants(atom):
            return
        b, state = self.b, self.frames[-1].state
        if atom in self.wide:
            cotangent = ops.cast(b, cotangent, self._dtype(atom))
        if index is not None and atom not in state and self._is_shortening(atom, index):
            # Zeros for all of a list would make each `pop` take as long as the list is.
            rest = Type(self._dtype(atom), (self.shape(atom)[0] - cotangent.type.shape[0],))
            state[atom] = ops.relabel(
                b, ops.append(b, cotangent, ops.zeros(b, rest)), self.shape(atom)
            )
            return
        if index is not None:
            state[atom] = ops.update(b, self._take_sum(atom), index, cotangent, ops.INCREASE)
            return
        if not atom.type.shape:
            cotangent = ops.reduce(b, "add", cotangent)
        elif not cotangent.type.shape:
            cotangent = ops.fill(b, cotangent, self.shape(atom))
        state[atom] = ops.apply(b, "add", state[atom], cotangent) if atom in state else cotangent

    def _is_shortening(self, atom: Atom, index: ops.Index) -> bool:
        """Whether it is the start of a vector whose length a loop or a branch decides."""
        span, length = index[0], atom.type.shape[0]
        is_start = len(index) == 1 and isinstance(span, ops.Span) and span[::2] == (0, 1)
        is_inner = any(var in self.nesting.home for var, _ in length.terms)
        return is_start and is_inner and not (self.shape(atom)[0] - span.length).terms  # type: ignore[union-attr]

    def total(self, cotangent: Atom, axes: Sequence[int]) -> Atom:
        return ops.reduce(self.b, "add", cotangent, axes)

    def primal(self, atom: Atom) -> Atom:
        return substitute(atom, lambda var: self._value(var, self.frames[-1]))

    def shape(self, atom: Atom) -> Shape:
        return tuple(as_size(self.primal(size)) for size in atom.type.shape)

    # Values of the forward sweep.

    def _value(self, var: Var, asker: _Frame) -> Atom:
        if (restored := asker.restored(var)) is not None:
            return restored
        block = self.nesting.home.get(var)
        if block is None:
            return self.recorder.copy_of(var) if self.recorder else var.atom
        frame = next(frame for frame in self.frames if frame.block is block)
        if var not in frame.values:
            with self.b.inside(frame.scope):
                frame.values[var] = self._fetch(var, frame)
        return frame.values[var]

    def _fetch(self, var: Var, frame: _Frame) -> Atom:
        if self.recorder is None:
            at_hand = {f.block: frozenset(f.versions.values()) for f in self.frames}
            self.needs.append(Need(var, at_hand))
            return Var(Type(var.type.dtype, self.shape(var))).atom
        if var in self.recorder.saves:
            return self._pop(self.recorder.saves[var], self.shape(var), frame)
        assert var.op is not None
        operands = [substitute(x, lambda v: self._value(v, frame)) for x in var.op.operands]
        if var.op.primitive is ops.GRAFT:
            return operands[0]
        asker, self.b.location = self.b.location, var.op.location
        again = self.b.emit(var.op.primitive, operands, var.op.param)
        self.b.location = asker
        return again

    def _pop(self, tape: Tape | Table, shape: Shape, frame: _Frame) -> Atom:
        assert self.recorder is not None
        array = self.recorder.copy_of(tape.array)
        if isinstance(tape, Table):
            return ops.read(self.b, array, (*map(self.primal, tape.counters), *ops.whole(shape)))
        if tape.counter:
            start = ops.times(self.b, as_size(self.primal(tape.counter)), *shape)
        else:
            start = frame.state[tape] = as_size(frame.state[tape]) - ops.times(self.b, *shape)
        return ops.read_flat(self.b, array, start, shape)

    # The sweep.

    @contextmanager
    def _frame(
        self, block: Block, state: dict[Any, Atom], versions: dict[UpdateChain, Atom]
    ) -> Iterator[_Frame]:
        self.frames.append(frame := _Frame(block, self.b.scope, state, versions))
        for var in reversed(self.recorder.stacked[block] if self.recorder else ()):
            frame.values[var] = self._fetch(var, frame)
        yield frame
        self.frames.pop()

    def _dtype(self, atom: Atom) -> np.dtype:
        """That in which its cotangent is summed."""
        return np.result_type(atom.type.dtype, FLOAT) if atom in self.wide else atom.type.dtype

    def _take_sum(self, atom: Atom) -> Atom:
        """Remove and return a cotangent so far, as real zeros if nothing was added to it."""
        found = self.frames[-1].state.pop(atom, None)
        return found or ops.zeros(self.b, Type(self._dtype(atom), self.shape(atom)))

    def _take(self, atom: Atom) -> Atom:
        return ops.cast(self.b, self._take_sum(atom), atom.type.dtype)

    def _reverse_ops(self) -> None:
        frame, outer = self.frames[-1], self.b.location
        counters = counters_shown(frame.block)
        for op in reversed(frame.block.ops):
            undone = [key for key, held in frame.versions.items() if held in op.results]
            has_cotangent = any(result in frame.state for result in op.results)
            for shown in counters.get(op, ()) if has_cotangent else ():
                self.b.location = shown.location
                ops.check(self.b, TRUE, shown.param, *map(self.primal, shown.operands[1:]))
            self.b.location = op.location and op.location.derivative
            if op.primitive in (ops.LOOP, ops.IF):
                if has_cotangent or undone:
                    self._reverse_region(op, undone)
                continue
            for chain in undone:
                self._undo(op, chain)
            if has_cotangent and op.regions:
                self.reverse_call(self, op, [self._take(r) for r in op.results if is_floating(r)])
            elif has_cotangent:
                assert isinstance(op.primitive, ops.Differentiable)
                op.primitive.pull(self, op, self._take(op.result))
        # A tape must move on once for each run of its block, read or not.
        for var in self.recorder.saved_in[frame.block] if self.recorder else ():
            if var not in frame.values:
                frame.values[var] = self._fetch(var, frame)
        self.b.location = outer

    def _undo(self, op: Op, chain: UpdateChain) -> None:
        frame, index = self.frames[-1], ops.map_index(ops.index_of(op), self.primal)
        if self.recorder:
            old = self._pop(self.recorder.logs[op.result], ops.selected_shape(index), frame)
            frame.state[chain] = ops.update(self.b, frame.state[chain], index, old)
        frame.versions[chain] = chain.before[op.result]

    def _reverse_region(self, op: Op, undone: list[UpdateChain]) -> None:
        frame = self.frames[-1]
        started = [chain for chain in self.chains if chain.final in op.results]
        for chain in started:
            frame.state[chain] = self.primal(chain.final)
            frame.versions[chain] = chain.final
        written = self.recorder.tapes_within(op) if self.recorder else []
        tapes = [tape for tape in written if isinstance(tape, Tape) and not tape.counter]
        for tape in tapes:
            if self.recorder and tape not in frame.state:
                frame.state[tape] = self.recorder.copy_of(tape.length)
        free = {var: None for region in op.regions for var in region.free if self.wants(var)}
        reverse = self._reverse_loop if op.primitive is ops.LOOP else self._reverse_branch
        reverse(op, list(free), tapes, undone + started)
        for chain in undone:
            frame.versions[chain] = chain.before[frame.versions[chain]]
        for chain in started:
            del frame.versions[chain], frame.state[chain]

    def _inherit(self, op: Op, region: Block, undone: list[UpdateChain]) -> dict[UpdateChain, Atom]:
        """The versions that are at hand at the end of one of the operation's regions."""
        versions = dict(self.frames[-1].versions)
        for chain in undone:
            versions[chain] = region.results[op.results.index(versions[chain])]
        return versions

    def _reverse_branch(
        self, op: Op, free: list[Var], tapes: list[Tape], undone: list[UpdateChain]
    ) -> None:
        b, outer = self.b, self.frames[-1]
        condition = self.primal(op.operands[0])
        incoming = [self._take(result) if result in outer.state else None for result in op.results]
        arms = []
        for arm in op.regions:
            versions = self._inherit(op, arm, undone)
            with b.inside() as scope, self._frame(arm, dict(outer.state), versions) as frame:
                for value, cotangent in zip(arm.results, incoming, strict=True):
                    if cotangent is not None and self.wants(value):
                        self.add(value, ops.relabel(b, cotangent, self.shape(value)))
                self._reverse_ops()
                results = [*map(self._take_sum, free), *(frame.state[k] for k in (*tapes, *undone))]
            arms.append(scope.finish(results))
        joined = ops.branch(b, condition, *arms)
        outer.state.update(zip((*free, *tapes, *undone), joined, strict=True))

    def _reverse_loop(
        self, op: Op, free: list[Var], tapes: list[Tape], undone: list[UpdateChain]
    ) -> None:
        b, outer, (body,) = self.b, self.frames[-1], op.regions
        trips = as_size(self.primal(op.operands[0] if ops.is_counted(op) else op.results[0].atom))
        carried = [c for c in ops.carries(op) if self.wants(c.param) or self.wants(c.result)]
        keys = [*free, *tapes, *undone]
        in_shapes = {var for c in carried for var in variables(*c.param.type.shape)}
        lengths = [c for c in ops.carries(op) if c.param in in_shapes]

        initial = [self.primal(c.result.atom) for c in lengths]
        initial += [self._take(c.result) for c in carried]
        initial += [self._take_sum(key) if key in free else outer.state[key] for key in keys]
        own = {c.param: ops.length_variable() for c in lengths}
        params = list(own.values()) + [
            Var(c.param.type.substitute(lambda v: own[v].size if v in own else self.primal(v.atom)))
            for c in carried
        ]
        params += [Var(value.type) for value in initial[len(params) :]]
        counter = ops.counter(trips)

        state = outer.state | {k: p.atom for k, p in zip(keys[::-1], params[::-1], strict=False)}
        versions = self._inherit(op, body, undone)
        with b.inside() as scope, self._frame(body, state, versions) as frame:
            frame.values[body.params[0]] = trips - 1 - counter.size
            for carry, param in zip(carried, params[len(own) :], strict=False):
                if self.wants(carry.next):
                    self.add(carry.next, ops.relabel(b, param, self.shape(carry.next)))
            self._reverse_ops()
            results = [self.primal(c.param.atom) for c in lengths]
            results += [self._take(c.param) for c in carried]
            results += [self._take_sum(key) if key in free else frame.state[key] for key in keys]
        region = scope.finish((TRUE, *results), (counter, *params))
        finals = ops.loop(b, trips, TRUE, initial, region, param=ops.BACKWARD)[1 + len(own) :]
        outer.state.update(zip(keys, finals[len(carried) :], strict=True))
        for carry, final in zip(carried, finals, strict=False):
            if self.wants(carry.initial):
                self.add(carry.initial, ops.relabel(b, final, self.shape(carry.initial)))
