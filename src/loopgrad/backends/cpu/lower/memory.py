"""Gives arrays their buffers, so that functional updates happen in place.

Note [Ownership]
An array that is not stored is computed from the storages that it reads, at the moment of its use.
So a storage may be written only when no live array reads it. Those that do are evicted first: the
slice that they read is copied, not its base. Only if the base itself is live is all of it copied.
In a region, the storages read after it (or, in a loop, on its next trip) are protected.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from .... import ops
from ....ir import Atom, Location, Type, Var, estimate, made_by
from ...loop_ir.dependence import are_apart
from ...loop_ir.expressions import Buffer, Expr, Kind, Storage, leaf, loads
from ...loop_ir.statements import Axis, Nest, Output, Reserve, Statement, Swap
from ...loop_ir.target import Target
from ..analysis.fusion import is_small
from ..analysis.vectorising import can_pack_alone, packable_loads
from . import packing
from .elements import Elements, axes_of


def _can_hold(storage: Storage, heir: Var, must_grow: bool) -> bool:
    """Whether a storage that holds an array now will have room for its heir."""
    if storage.kind is Kind.STACK and made_by(heir, ops.IF):
        # A length that fits in one arm may be greater when the other arm runs.
        return heir.type.count is not None and heir.type.count == storage.type.count
    return storage.kind is Kind.SLOT or not must_grow


class Memory:
    def __init__(self, destinations: dict[Var, Storage], target: Target) -> None:
        self.destinations, self.target = destinations, target
        self.body: list[Statement] = []
        self.location: Location | None = None
        self.stored: dict[Var, Buffer] = {}
        self.is_threaded, self.may_call_blas = False, True
        self.protected: set[Storage] = set()
        # What the latest will reads. These may be updated, but not given to other arrays.
        self.bequeathed: set[Storage] = set()
        # The arrays that are needed after the current operation, and those that it needs itself.
        self.live: list[Var] = []
        self.in_use: list[Var] = []
        # Handed out during the current operation.
        self.taken: set[Storage] = set()
        self.loops: tuple[packing.OpenLoop, ...] = ()
        self._slots: dict[Type, list[Storage]] = {}

    @property
    def elements(self) -> Elements:
        return Elements(self.stored)

    @contextmanager
    def region(
        self, outlasting: Iterable[Var], is_threaded: bool = False
    ) -> Iterator[list[Statement]]:
        """Lower a region, during which these arrays must stay as they are."""
        outer = dict(vars(self))
        self.protected = self.protected | self.storages(outlasting)
        self.body, self.stored, self.taken = [], dict(self.stored), set()
        if is_threaded:
            self._slots, self.is_threaded = {}, True
        yield self.body
        vars(self).update(outer)

    @contextmanager
    def diverted(self) -> Iterator[list[Statement]]:
        """Collect statements apart from the current body."""
        outer, self.body = self.body, []
        yield self.body
        self.body = outer

    # What reads what.

    def _reached(self, roots: Iterable[Atom]) -> Iterator[Var]:
        """The arrays that computing these goes through, down to stored ones."""
        seen, pending = set(), list(roots)
        while pending:
            var = pending.pop()
            if isinstance(var, Var) and var.type.shape and var not in seen:
                seen.add(var)
                yield var
                if var not in self.stored and var.op:
                    pending += var.op.operands

    def buffers(self, arrays: Iterable[Atom]) -> list[Buffer]:
        return [self.stored[var] for var in self._reached(arrays) if var in self.stored]

    def storages(self, arrays: Iterable[Atom]) -> set[Storage]:
        return {buffer.storage for buffer in self.buffers(arrays)}

    def whole_buffer(self, atom: Atom) -> Buffer | None:
        """The buffer that holds exactly this array, if there is one."""
        start = self.elements.contiguous_start(atom)
        if start and start.offset.static == 0:
            return Buffer(start.storage, atom.type.shape)
        return None

    def is_read_only(self, storage: Storage) -> bool:
        return storage.kind is Kind.INPUT or storage in self.protected

    def is_writable(self, storage: Storage, var: Var) -> bool:
        if self.is_read_only(storage) or storage in self.taken:
            return False
        return storage.kind is not Kind.OUTPUT or self.destinations.get(var) is storage

    # Getting buffers.

    def allocate(self, type: Type, may_grow: bool = False) -> Buffer:
        if is_small(type) and not may_grow:
            return Buffer(Storage(Kind.STACK, type), type.shape)
        busy = self.protected | self.taken | self.bequeathed
        busy |= self.storages((*self.live, *self.in_use))
        alike = [] if may_grow else self._slots.setdefault(type, [])
        storage = next((slot for slot in reversed(alike) if slot not in busy), None)
        if storage is None:
            alike.append(storage := Storage(Kind.SLOT, type))
        self.taken.add(storage)
        return self.reserve(Buffer(storage, type.shape))

    def reserve(self, buffer: Buffer, keeps_contents: bool = False) -> Buffer:
        """Makes room for it, if it is in a slot."""
        if buffer.storage.kind is Kind.SLOT:
            lengths = list(map(leaf, buffer.shape))
            self.body.append(Reserve(buffer.storage, lengths, self.location, keeps_contents))
        return buffer

    def buffer_for(self, var: Var, source: Var | None = None) -> Buffer:
        """Where to put `var`: best in its destination, or over what `source` is made from.

        `source` is what will be copied there element by element, if that is how it is filled.
        """
        type, position = (source or var).type, axes_of((source or var).type.shape)[1]
        reads = loads(self.elements.at(source, position)) if source else []
        alike = [x.storage for x in reads if Type(x.dtype, x.param.shape) == type]
        needed = self.storages(self.live if source else (*self.live, *self.in_use))
        needed |= self.bequeathed
        for storage in filter(None, (self.destinations.get(var), *alike)):
            buffer, is_free = Buffer(storage, type.shape), storage not in needed
            if storage.kind is Kind.STACK or not (is_free and self.is_writable(storage, var)):
                continue
            if all(x.offset is buffer.at(position).offset for x in reads if x.storage is storage):
                self.taken.add(storage)
                return buffer
        return self.allocate(type)

    def located(self, nest: Nest, sources: Iterable[Atom] = ()) -> Nest:
        """With the locations of the current operation, and of those that are fused into it."""
        fused = (var.op for var in self._reached(sources) if var not in self.stored)
        costs = {self.location: 1.0} if self.location else {}
        for op in fused:
            if op and op.location:
                cost = op.primitive.rule.cost if isinstance(op.primitive, ops.Elementwise) else 0.1
                costs[op.location] = costs.get(op.location, 0) + cost
        return replace(nest, locations=costs)

    def run(self, nest: Nest, sources: Iterable[Atom] | None = None) -> None:
        """Emit a nest, after copying the inputs that it would read better in another layout."""
        nest = self.located(nest, self.in_use if sources is None else sources)
        reuse = partial(packing.reuse, nest=nest, loops=self.loops)
        for load, last in packable_loads(nest, self.target, reuse):
            copy = packing.from_transpose(load, last, nest, self.loops)
            own = [*(a for a in nest.axes if a.var in load.variables and a is not last), last]
            if not copy and can_pack_alone(load, nest):
                packed = self.allocate(Type(load.dtype, tuple(axis.extent.param for axis in own)))
                copy = packed.at([axis.index for axis in own])
                self.body.append(self.located(Nest(own, [Output(copy, load)], is_copy=True)))
            nest = nest.replacing(load, copy or load)
        self.body.append(nest)

    def copy_into(self, buffer: Buffer, var: Var) -> Buffer:
        is_blank = made_by(var, ops.EMPTY) and var not in self.stored
        # LLVM may make anything of unwritten stack memory, even one value unequal to itself.
        if not is_blank or buffer.storage.kind is Kind.STACK:
            axes, position = axes_of(var.type.shape)
            output = Output(buffer.at(position), self.elements.at(var, position))
            self.run(Nest(axes, [output], is_copy=output.value.op == "load"), [var])
        return buffer

    def store(self, var: Var) -> None:
        self.stored[var] = self.copy_into(self.buffer_for(var, var), var)

    def snapshot(self, var: Var) -> None:
        """Store the array apart from everything that it is made from."""
        self.stored[var] = self.copy_into(self.allocate(var.type), var)

    # Taking buffers over. See Note [Ownership].

    def claim(
        self,
        var: Var,
        heir: Var,
        written: tuple[Expr, list[Axis]] | None = None,
        sparing: Sequence[Var] = (),
    ) -> Buffer:
        """A buffer for `heir` that holds `var`, and that nothing live reads.

        If only the `written` part will change, readers of other parts may stay. The arrays in
        `sparing` keep their values, and may still read the buffer.
        """
        buffer, must_grow = self.whole_buffer(var), heir.type != var.type
        fits = buffer and _can_hold(buffer.storage, heir, must_grow)
        is_ours = buffer and fits and self.is_writable(buffer.storage, heir)
        if buffer and is_ours and self.release(buffer, written):
            self.taken.add(buffer.storage)
            return buffer
        self.live = [*self.live, *sparing]
        fresh = self.allocate(var.type, may_grow=True) if must_grow else self.buffer_for(heir, var)
        return self.copy_into(fresh, var)

    def release(self, buffer: Buffer, written: tuple[Expr, list[Axis]] | None = None) -> bool:
        """Evict the live arrays that read the buffer, unless one of them is all of it."""
        storage = buffer.storage
        readers = [var for var in self.live if storage in self.storages([var])]
        if any(var in self.stored for var in readers):
            return False
        for reader in readers:
            axes, position = axes_of(reader.type.shape)
            own = [x for x in loads(self.elements.at(reader, position)) if x.storage is storage]
            if not (written and all(are_apart(x, written[0], axes + written[1]) for x in own)):
                self.evict(reader, storage)
        return True

    def evict(self, var: Var, storage: Storage) -> None:
        """Make `var` independent of the storage, by copying the less of it and what it reads."""
        parts, whole = self._slices(var, storage), estimate(var.type.shape)
        if parts is None or sum(estimate(part.type.shape) for part in parts) >= whole:
            parts = [var]
        for part in parts:
            self.snapshot(part)

    def _slices(self, var: Var, storage: Storage) -> list[Var] | None:
        """The `read`s through which `var` sees the storage, or None if it sees it otherwise."""
        found: dict[Var, None] = {}
        seen, pending = set(), [var]
        while pending:
            array = pending.pop()
            if array in seen or storage not in self.storages([array]):
                continue
            seen.add(array)
            if array in self.stored or array.op is None:
                return None
            if array.op.primitive is ops.READ and self._is_view(array.op.operands[0]):
                found[array] = None
            else:
                pending += (x for x in array.op.operands if isinstance(x, Var))
        return list(found)

    def _is_view(self, atom: Atom) -> bool:
        op = made_by(atom, *ops.VIEWS)
        return atom in self.stored or (op is not None and self._is_view(op.operands[0]))

    def claim_all(self, arrays: Sequence[Var], heirs: Sequence[Var]) -> list[Buffer]:
        live, buffers = self.live, []
        for position, (var, heir) in enumerate(zip(arrays, heirs, strict=True)):
            self.live = [*live, *arrays[position + 1 :]]
            buffers.append(self.claim(var, heir))
        self.live = live
        return buffers

    def deliver(self, arrays: Sequence[Var], targets: Sequence[Storage]) -> None:
        """End a region with each array in its target. Slots trade memory rather than copy it."""
        self.live, self.in_use, self.taken = list(arrays), [], set(targets)
        holders = [buffer.storage if buffer else None for buffer in map(self.whole_buffer, arrays)]
        spoken_for = {x for holder, x in zip(holders, targets, strict=True) if holder is x}
        direct, moves = [], []
        for var, holder, target in zip(arrays, holders, targets, strict=True):
            if holder is target:
                continue
            is_ours = holder not in self.protected | spoken_for
            if holder and is_ours and holder.kind is target.kind is Kind.SLOT:
                spoken_for.add(holder)
                moves.append((Buffer(holder, var.type.shape), target))
            elif target in self.storages(arrays):
                self.copy_into(buffer := self.allocate(var.type, target.kind is Kind.SLOT), var)
                moves.append((buffer, target))
            else:
                direct.append((var, target))
        for var, target in direct:
            self.copy_into(self.reserve(Buffer(target, var.type.shape)), var)
        for buffer, target in moves:
            if target.kind is not Kind.SLOT:
                axes, position = axes_of(buffer.shape)
                output = Output(Buffer(target, buffer.shape).at(position), buffer.at(position))
                self.body.append(self.located(Nest(axes, [output], is_copy=True)))
        self._permute([(x.storage, target) for x, target in moves if target.kind is Kind.SLOT])

    def _permute(self, moves: list[tuple[Storage, Storage]]) -> None:
        while moves:
            (source, target), *moves = moves
            if source is not target:
                self.body.append(Swap(source, target))
                moves = [(source if other is target else other, goal) for other, goal in moves]
