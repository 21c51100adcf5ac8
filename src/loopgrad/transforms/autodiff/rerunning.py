"""Runs a block again at other arguments, with no effect: nothing is printed, drawn or raised."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from ... import ops, passes
from ...ir import FALSE, TRUE, ZERO, Atom, Block, Builder, Failure, Op, Var, as_size
from ...ops import Term
from ..unwinding import emit_unwound
from .activity import is_floating
from .recording import Tape, Taping

STRAYED = Failure(RuntimeError, "a moved run took another path")
_NO_SLOPE = Failure(RuntimeError, "a value has no slope")


def can_rerun(first: Block, linear: Block) -> bool:
    """Not if they meet other members, or if Python would answer otherwise for moved values."""
    if ops.communicates(first) or ops.communicates(linear) or any(map(_answers, linear.ops)):
        return False
    moved = set(first.params)
    for op in () if ops.is_repeatable(first) else first.walk():
        is_moved = any(var in moved and is_floating(var) for var in op.uses)
        if is_moved and op.primitive is ops.HOST and op.results:
            return False
        if ops.is_call(op) and _answers(op):
            return False
        if is_moved:
            moved.update(op.results, *(region.params for region in op.regions))
    return True


def _answers(op: Op) -> list[Var]:
    """The results of the host calls in it."""
    return [x for y in op.walk() if y.primitive is ops.HOST for x in y.results]


def recorded(
    b: Builder, block: Block, arguments: Sequence[Atom], chosen: Sequence[Var] = ()
) -> tuple[passes.Copier, dict[Var, Atom]]:
    """Runs the block. Returns what copied it, and a vector of each chosen variable's values.

    Unless others are, the host's answers are chosen.
    """
    chosen = chosen or [x for op in block.ops for x in _answers(op)]
    recorder = _Recorder(b, {x: Tape.of(x) for x in chosen})
    recorder.inline(block, arguments)
    return recorder, {var: recorder.copies[tape.array] for var, tape in recorder.tapes.items()}


def replaying(block: Block, vectors: dict[Var, Atom], keeps_effects: bool = False) -> Block:
    """The block, with recorded values in the place of what made them, and no other host calls."""
    if not vectors and ops.is_repeatable(block):
        return block
    return passes.rebuild(block, lambda b: _Replayer(b, vectors, keeps_effects))


def _within(op: Op, chosen: Collection[Var]) -> list[Var]:
    return [x for inner in op.walk() for x in inner.results if x in chosen]


class _Recorder(Taping):
    def __init__(self, b: Builder, tapes: dict[Var, Tape]) -> None:
        super().__init__(b)
        self.tapes = tapes
        for tape in tapes.values():
            self.start(tape)

    def tapes_within(self, op: Op) -> list[Tape]:
        return [self.tapes[var] for var in _within(op, self.tapes)]

    def op(self, op: Op) -> None:
        super().op(op)
        for var in filter(self.tapes.__contains__, op.results):
            self.append(self.tapes[var], self.copy_of(var))


class _Replayer(passes.Threader):
    def __init__(self, b: Builder, vectors: dict[Var, Atom], keeps_effects: bool) -> None:
        super().__init__(b)
        self.keeps_effects = keeps_effects
        self.vectors, self.positions = vectors, {var: Var(ZERO.type) for var in vectors}
        self.copies.update(dict.fromkeys(self.positions.values(), ZERO))

    def threaded(self, op: Op) -> list[Var]:
        return [self.positions[var] for var in _within(op, self.vectors)]

    def op(self, op: Op) -> None:
        is_dropped = op.primitive is ops.HOST and not self.keeps_effects
        if not (is_dropped or any(var in self.vectors for var in op.results)):
            super().op(op)
            return
        for var in op.results:
            b, shape, vector = self.b, self.shape(var), self.vectors[var]
            start, count = as_size(self.copies[self.positions[var]]), ops.times(b, *shape)
            ops.check(b, ops.apply(b, "less_equal", start + count, vector.type.shape[0]), STRAYED)
            self.copies[var] = ops.read_flat(b, vector, start, shape)
            self.copies[self.positions[var]] = start + count


def _when_moved(step: Atom, least: Atom, copier: passes.Copier, op: Op) -> Op | Atom:
    """What a marker means in a run whose arguments are moved by `step`."""
    if op.primitive is ops.WITH_SLOPE:
        _check_formula(copier.b, step, least, *copier.atoms(op.operands))
    if op.primitive not in (ops.POISON, ops.NUDGE, ops.POSITIVE):
        return FALSE if op.primitive is ops.UNMOVED else op
    b = copier.b
    x, h = Term(b, copier.atom(op.operands[0])), Term(b, ops.cast(b, step, op.result.type.dtype))
    if op.primitive is ops.POISON:
        # Poison that is still NaN means that the move was lost in rounding.
        return ops.POISON.resolved(b, [h.equal(0).select(1, x).atom])
    if op.primitive is ops.NUDGE:
        bold = Term(b, least).equal(0).select(x, x.maximum(copier.atom(op.operands[1])))
        return (h * h * bold).atom
    return h.equal(0).select(x, x.equal(0).select(h * h, x.absolute())).atom


def _check_formula(b: Builder, step: Atom, least: Atom, value: Atom, formula: Atom) -> None:
    """A failed solve has a value, but the formula for its slopes is NaN."""
    x, y = Term(b, value), Term(b, formula)
    is_spoiled = (x.equal(x) & y.not_equal(y)).atom
    has_failed = Term(b, ops.reduce(b, "maximum", is_spoiled))
    is_strict = Term(b, step).equal(0) & Term(b, least).not_equal(0)
    ops.check(b, (~(is_strict & has_failed)).atom, _NO_SLOPE)


def moved_run(
    b: Builder, block: Block, step: Atom, least: Atom, fallbacks: Sequence[Atom]
) -> list[Atom]:
    """Whether the block passed its checks, and its results, or else the fallbacks.

    With no `step` but a `least` size, the run is *strict*: a failed solve counts as a failed check.
    """
    block = passes.remove_dead_code(passes.expand_maps(passes.expand_calls(block)))
    block = passes.rewrite(block, partial(_when_moved, step, least))
    block = passes.simplify(passes.resolve_markers(block))
    failed = Block((), (), (FALSE, *fallbacks))
    checks = (op for op in block.walk() if op.primitive is ops.CHECK and not ops.shows_counter(op))
    exits = dict.fromkeys(checks, failed)
    slots = [Var(x.type) for x in failed.results]
    emit_unwound(b, Block((), block.ops, (TRUE, *block.results)), exits, slots, lambda _: False)
    return [slot.atom for slot in slots]
