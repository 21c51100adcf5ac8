"""IR to statements over buffers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from .... import ops
from ....ir import BOOL, INT, Atom, Block, Op, Program, Var, as_size, estimate
from ....transforms.autodiff.recording import TAPE
from ...loop_ir.dependence import clashing
from ...loop_ir.expressions import (
    Buffer,
    Expr,
    Kind,
    Local,
    Storage,
    accumulate,
    flat_index,
    leaf,
    loads,
)
from ...loop_ir.statements import (
    Assign,
    Axis,
    Check,
    For,
    HostCall,
    If,
    Nest,
    Output,
    Parallel,
    Plan,
    Statement,
    WriteBack,
)
from ...loop_ir.target import Target
from ..analysis.fusion import Fusion, is_small, is_tiny_reduction
from ..analysis.products import BLOCKS
from . import contraction
from .destinations import destinations
from .elements import axes_of
from .memory import Memory
from .packing import OpenLoop


def lower(program: Program, target: Target) -> Plan:
    block = program.body
    written = {block.params[param] for param in program.writes.values()}
    places = {
        param: Storage(Kind.OUTPUT if param in written else Kind.INPUT, param.type)
        for param in _arrays(block.params)
    }
    targets: dict[int, Storage] = {}
    for position, result in enumerate(block.results):
        if result.type.shape and position in program.writes:
            targets[position] = places[block.params[program.writes[position]]]
        elif result.type.shape:
            lengths = [var for size in result.type.shape for var, _ in size.terms]
            is_known_before = all(var in block.params and var.low >= 0 for var in lengths)
            targets[position] = Storage(Kind.OUTPUT if is_known_before else Kind.SLOT, result.type)
    wanted = [(block.results[i], x) for i, x in targets.items() if x.kind is Kind.OUTPUT]
    in_place = {param: places[param] for param in written if param in places}
    fusion = Fusion(block)
    memory = Memory(destinations(wanted, fusion) | in_place, target)
    memory.stored = {param: Buffer(storage, param.type.shape) for param, storage in places.items()}
    _Lowering(memory, fusion).block(block)
    memory.deliver(_arrays(block.results), list(targets.values()))
    results = [
        Buffer(targets[i], x.type.shape) if i in targets else leaf(x)
        for i, x in enumerate(block.results)
    ]
    return Plan(memory.body, [places.get(param, param) for param in block.params], results)


def _arrays(atoms: Iterable[Atom]) -> list[Var]:
    return [atom for atom in atoms if isinstance(atom, Var) and atom.type.shape]


def _scalars(atoms: Sequence[Atom]) -> list[Expr]:
    return [leaf(x.atom if isinstance(x, Var) else x) for x in atoms if not x.type.shape]


def _assign(targets: Sequence[Expr], values: Sequence[Expr]) -> Assign:
    return Assign(list(zip(targets, values, strict=True)))


class _Lowering:
    def __init__(self, memory: Memory, fusion: Fusion) -> None:
        self.memory, self.fusion = memory, fusion

    def emit(self, statement: Statement) -> None:
        if isinstance(statement, Assign | If):
            statement.location = self.memory.location
        self.memory.body.append(statement)

    def block(self, block: Block) -> None:
        memory = self.memory
        live = dict.fromkeys(_arrays(block.results))
        live_after = []
        for op in reversed(block.ops):
            for result in op.results:
                live.pop(result, None)
            live_after.append(list(live))
            live |= dict.fromkeys(_arrays(op.uses))
        for op in block.ops:
            memory.live, memory.in_use = live_after.pop(), _arrays(op.uses)
            memory.taken, memory.location = set(), op.location
            self.op(op)
        memory.live, memory.in_use, memory.taken = [], _arrays(block.results), set()

    def op(self, op: Op) -> None:
        memory, primitive = self.memory, op.primitive
        if primitive is ops.CHECK:
            condition, *values = map(leaf, op.operands)
            self.emit(Check(condition, op.param, values, op.location))
        elif primitive is ops.IF:
            self._branch(op)
        elif primitive is ops.LOOP:
            self._loop(op)
        elif primitive is ops.MAP:
            self._map(op)
        elif primitive is ops.WRITE_BACK:
            self._write_back(op)
        elif primitive is ops.RELEASE:
            memory.bequeathed = set()
            self.emit(WriteBack([]))
        elif primitive is ops.KEEP_ALIVE:
            pass
        elif ops.is_foreign(op):
            self._foreign(op)
        elif isinstance(primitive, ops.Host):
            self._host(op)
        elif primitive in (ops.SET, ops.INCREASE) and op not in self.fusion.patches:
            self._update(op)
        elif primitive is ops.STRIDED_SET:
            self._strided_set(op)
        elif primitive is ops.APPEND:
            self._append(op)
        elif primitive in (ops.REDUCE, ops.DOT) and not is_tiny_reduction(op):
            contraction.lower(memory, op)
        else:
            source, shape = op.operands[0], op.result.type.shape
            if primitive is ops.RESHAPE and not memory.elements.can_reshape(source, shape):
                memory.snapshot(*_arrays([source]))
            if not shape:
                self.emit(_assign(_scalars(op.results), [memory.elements.computed(op, ())]))
            elif op.result in self.fusion.stored:
                memory.store(op.result)

    def _host(self, op: Op) -> None:
        memory = self.memory
        for var in _arrays(op.operands):
            if not memory.whole_buffer(var):
                memory.snapshot(var)
        sent = [(memory.whole_buffer(x) if x.type.shape else None) or leaf(x) for x in op.operands]
        is_routine = op.primitive is ops.ROUTINE and not (op.param.native or op.param.is_harmless)
        call = HostCall(op.param, sent, _scalars(op.results), op.location, is_routine)
        if op.param.measured:
            self.emit(call)
            call = HostCall(None, [], [], op.location)
        buffers = [memory.buffer_for(var) for var in _arrays(op.results)]
        self.emit(replace(call, received=[*call.received, *buffers]))
        memory.stored.update(zip(_arrays(op.results), buffers, strict=True))

    def _foreign(self, op: Op) -> None:
        """See Note [Foreign calls]."""
        memory, function, (trips, *_) = self.memory, op.param, op.operands
        kept = [x for i, x in enumerate(op.operands) if i not in function.changed]
        memory.live = [*memory.live, *_arrays(kept)]
        buffers = memory.claim_all(_arrays(op.operands[i] for i in function.changed), op.results)
        starts = {i: x.flat(leaf(0)) for i, x in zip(function.changed, buffers, strict=True)}
        for i in (i for i in function.arrays if i not in starts):
            if not memory.elements.contiguous_start(op.operands[i]):
                memory.snapshot(*_arrays([op.operands[i]]))
            starts[i] = memory.elements.at(op.operands[i], (leaf(0),) * op.operands[i].type.rank)
        trip = Axis.of(as_size(trips))
        sent = [
            starts.get(i) or memory.elements.at(x, (trip.index,) * x.type.rank)
            for i, x in enumerate(op.operands)
        ]
        call: Statement = HostCall(function, sent, [], op.location, not function.is_shareable)
        if trip.extent.static != 1 and memory.is_threaded:
            call = For(trip.var, leaf(0), trip.extent, 1, [call])
        elif trip.extent.static != 1:
            shared = {x.storage for x in loads(*sent)}
            call = Parallel(trip.var, trip.extent, [call], shared, op.location)
        self.emit(call)
        memory.stored.update(zip(op.results, buffers, strict=True))

    def _write_back(self, op: Op) -> None:
        memory, arrays = self.memory, _arrays(op.operands)
        with memory.region(arrays) as statements:
            for buffer in memory.buffers(arrays):
                # Its slot may have been traded for a shorter one.
                memory.reserve(buffer, keeps_contents=True)
            for var in arrays:
                if is_small(var.type):  # With its address taken, it could not be in registers.
                    memory.snapshot(var)
            self._host(op)
        memory.bequeathed = memory.storages(arrays)
        self.emit(WriteBack(statements))

    def _update(self, op: Op) -> None:
        memory, index = self.memory, ops.index_of(op)
        (base,), part = _arrays(op.operands[:1]), op.operands[1]
        inputs, listed = _arrays(op.operands[1:]), len(ops.listed_shape(index))
        axes, position = axes_of(part.type.shape)

        def store(buffer: Buffer) -> tuple[Expr, Expr]:
            elements = memory.elements
            return buffer.at(elements.place(index, position)), elements.at(part, position)

        own = memory.whole_buffer(base)
        written = (store(own)[0], axes) if own else None
        buffer = memory.claim(base, op.result, written, sparing=inputs)
        if axes and clashing(*store(buffer), axes, is_one_to_one=not listed):
            for var in inputs:
                if buffer.storage in memory.storages([var]):
                    memory.evict(var, buffer.storage)
        target, value = store(buffer)
        value = accumulate("add", target, value) if op.primitive is ops.INCREASE else value
        memory.run(Nest(axes, [Output(target, value)], sequential=listed))
        memory.stored[op.result] = buffer

    def _strided_set(self, op: Op) -> None:
        memory, (x, part, start, *steps) = self.memory, op.operands
        (base, *inputs), (axes, position) = _arrays(op.operands), axes_of(part.type.shape)
        buffer, target = memory.stored[base], memory.elements.strided(x, start, steps, position)
        is_free = memory.release(buffer, (target, axes))
        assert is_free and not memory.is_read_only(buffer.storage), "it cannot be copied whole"
        if axes and clashing(target, memory.elements.at(part, position), axes):
            memory.evict(inputs[0], buffer.storage)
        memory.run(Nest(axes, [Output(target, memory.elements.at(part, position))]))
        memory.stored[op.result] = buffer

    def _append(self, op: Op) -> None:
        memory, (base,), part = self.memory, _arrays(op.operands[:1]), op.operands[1]
        memory.live = [*memory.live, *_arrays([part])]
        buffer = Buffer(memory.claim(base, op.result).storage, op.result.type.shape)
        memory.reserve(buffer, keeps_contents=True)
        axes, position = axes_of(part.type.shape)
        target = buffer.at([leaf(base.type.shape[0]) + flat_index(position, part.type.shape)])
        memory.run(Nest(axes, [Output(target, memory.elements.at(part, position))]))
        memory.stored[op.result] = buffer

    def _branch(self, op: Op) -> None:
        memory, (then, otherwise) = self.memory, op.regions
        self._release_for_arms(op)
        scalars = [Local(result.dtype).value for result in _scalars(op.results)]
        with memory.region(memory.live) as first:
            self.block(then)
            self.emit(_assign(scalars, _scalars(then.results)))
            buffers = memory.claim_all(_arrays(then.results), _arrays(op.results))
        with memory.region(memory.live) as second:
            self.block(otherwise)
            self.emit(_assign(scalars, _scalars(otherwise.results)))
            memory.deliver(_arrays(otherwise.results), [buffer.storage for buffer in buffers])
        self.emit(If(leaf(op.operands[0]), first, second))
        self._bind(op.results, scalars, buffers)

    def _release_for_arms(self, op: Op) -> None:
        """What an arm would change in place must not be read after the `if`."""
        memory = self.memory
        consumed = [x for arm in op.regions for x in arm.results]
        for inner in (inner for arm in op.regions for inner in arm.walk()):
            if inner.primitive in (ops.SET, ops.INCREASE, ops.APPEND, ops.RESHAPE, ops.RELABEL):
                consumed.append(inner.operands[0])
            elif inner.primitive is ops.LOOP:
                consumed += inner.operands
        for var in dict.fromkeys(_arrays(consumed)):
            buffer = memory.whole_buffer(var) if var in op.uses else None
            if buffer and not memory.is_read_only(buffer.storage):
                memory.release(buffer)

    @contextmanager
    def _trips(
        self, op: Op, outlasting: Sequence[Var], written: Sequence[Buffer]
    ) -> Iterator[tuple[list[Statement], set[Storage]]]:
        """The body of a loop or a map, and the storages that outlast a trip."""
        memory, before = self.memory, self.memory.body
        with memory.region(outlasting, is_threaded=op.primitive is ops.MAP) as statements:
            lasting = memory.protected | {buffer.storage for buffer in written}
            memory.may_call_blas &= op.param != BLOCKS
            trips = estimate([as_size(op.operands[0])])
            memory.loops += (OpenLoop(before, trips, op.regions[0], memory.protected, lasting),)
            yield statements, lasting

    def _loop(self, op: Op) -> None:
        memory, (body,) = self.memory, op.regions
        memory.live = [*memory.live, *_arrays(body.free)]
        buffers = memory.claim_all(_arrays(op.operands), _arrays(body.params))
        for param, buffer in zip(_arrays(body.params), buffers, strict=True):
            buffer.storage.is_tape |= param.name == TAPE
        go, trips = Local(BOOL).value, Local(INT).value
        carried = [Local(param.dtype).value for param in _scalars(body.params[1:])]
        self.emit(_assign([trips, go, *carried], [leaf(0), *_scalars(op.operands[1:])]))
        counter, limit = body.params[0], leaf(op.operands[0])
        is_plain = ops.is_counted(op) and not carried
        with self._trips(op, memory.live, buffers) as (statements, lasting):
            self._bind(body.params[1:], carried, buffers)
            self.block(body)
            if not is_plain:
                following = [leaf(counter.size + 1), *_scalars(body.results)]
                self.emit(_assign([trips, go, *carried], following))
            memory.deliver(_arrays(body.results), [buffer.storage for buffer in buffers])
        loop = For(counter, leaf(0), limit, 1, statements, is_users=True, location=op.location)
        loop.is_blocks = op.param == BLOCKS
        loop.go = None if ops.is_counted(op) else go.param
        loop.lasting = lasting if is_plain and ops.draws_apart(body) else None
        self.emit(loop)
        self._bind(op.results, [limit.maximum(0)] if is_plain else [trips, *carried], buffers)

    def _map(self, op: Op) -> None:
        memory, (body,) = self.memory, op.regions
        (lane,), stacks = body.params, [memory.buffer_for(result) for result in op.results]
        with self._trips(op, [*memory.live, *memory.in_use], stacks) as (statements, shared):
            memory.protected = set(shared)
            self.block(body)
            for stack, row in zip(stacks, body.results, strict=True):
                axes, position = axes_of(row.type.shape)
                target = stack.at((leaf(lane.size), *position))
                memory.run(Nest(axes, [Output(target, memory.elements.at(row, position))]))
        self.emit(Parallel(lane, leaf(op.operands[0]), statements, shared, op.location))
        self._bind(op.results, [], stacks)

    def _bind(
        self, variables: Sequence[Var], scalars: Sequence[Expr], buffers: Sequence[Buffer]
    ) -> None:
        self.emit(_assign(_scalars(variables), scalars))
        for var, buffer in zip(_arrays(variables), buffers, strict=True):
            self.memory.stored[var] = Buffer(buffer.storage, var.type.shape)
