"""The statements that leave generated code: for memory, Python, C, or to look for interrupts."""

from __future__ import annotations

import errno
from typing import Any

import numpy as np

from ....frontend.host import locks
from ....ir import FALSE, FLOAT, INT, Failure, Location, Type
from ....ops import Address, Foreign, HostFunction, binaries
from ...llvm.builder import C_INT, POINTER, UNSIGNED, VOID, Function, Operand, Place, Value
from ...llvm.computation import Computation, in_memory
from ...llvm.selection import selection
from ...loop_ir.expressions import Buffer, Expr, Kind, Storage, leaf
from ...loop_ir.statements import Gemm, HostCall, Reserve
from ..runtime import exiting, interrupts, system, workspace
from ..runtime.host_calls import Site
from . import draws
from .frames import WORKSPACE, Frame

_OUT_OF_MEMORY = Failure(
    MemoryError, "there is not enough memory for an array, or for a gradient's tape"
)
_APART = "nounwind memory(inaccessiblemem: readwrite)"
_TICK = Storage(Kind.INPUT, Type(INT))
# The executable puts its server of host calls here.
_SERVER = Place("@host", POINTER, symbols={"host": "@host = global ptr null"})


def poll(f: Frame, location: Location | None) -> None:
    """runtime/interrupts.py says how."""
    name = f.external("tick")
    f.symbols[name] = f"@{name} = external global i64"
    load_tick = f"load volatile i64, ptr @{name}{f.alias_mark(_TICK)}"
    if not f.seen_tick:
        with f.at_entry():
            f.seen_tick = f.variable(f.let(load_tick, INT) & -2)
    with f.when(f.let(load_tick, INT).not_equal(f.load(f.seen_tick)), is_rare=True):
        if f.lends_locks:
            host_call(f, HostCall(HostFunction(locks.PAUSE, locks.pause), [], [], location))
        tick = f.call(INT, f.external(interrupts.poll_interrupts.name), attributes=f"cold {_APART}")
        f.store(f.seen_tick, tick)
        f.fail_if(tick < 0, None, location)


def reserve(f: Frame, statement: Reserve) -> None:
    storage, needed = statement.storage, leaf(statement.storage.type.dtype.itemsize)
    overflows = leaf(FALSE)
    for length in statement.lengths:
        if not statement.keeps_contents:
            overflows = overflows | needed.multiply_overflows(length)
        needed = needed * length
    size = f.scalar(overflows.select(leaf(-1), needed)).cast(UNSIGNED)
    with f.when(size > f.load(f.slot_word(storage, 1)), is_rare=True):
        f.external(system.free_memory.name)
        slot = f.slot_word(storage, 0)
        early = f.common.if_too_large if storage.is_tape else None
        parts = f.value(workspace.PARTS if early else 0)
        if early and f.is_threaded:
            parts *= f.call(INT, f.external(system.core_count.name))
        has_grown = workspace.grow(f, WORKSPACE, slot, size, statement.keeps_contents, parts)
        f.fail_if(~has_grown, early or _OUT_OF_MEMORY, statement.location)


def host_call(f: Frame, call: HostCall) -> None:
    """runtime/host_calls.py reads the message, and leaves the scalar results in it."""
    computation, function = Computation(f), call.function
    if isinstance(function, Foreign):
        return _foreign_call(f, call, function)
    scalars = [var for x in call.received if isinstance(x, Expr) for var in x.variables]
    if function and function.native and function.native[0] == locks.DRAWS:
        draws.emit(f, call)
        return
    if function and function.native:
        (home, symbol), given = function.native, list(call.sent)
        if function.fills_at is not None:
            given.insert(function.fills_at, call.received[0])
        args = [computation.value(x) if isinstance(x, Expr) else f.base(x.storage) for x in given]
        (dtype,) = [var.type.dtype for var in scalars] or [VOID]
        result = f.call(dtype, f.external(symbol, home), *args, attributes="nounwind")
        f.variables.update(dict.fromkeys(scalars, result))
        return
    words: list[Value] = []
    for x in (*call.sent, *(x for x in call.received if isinstance(x, Buffer))):
        if isinstance(x, Buffer):
            words += [f.base(x.storage), *map(f.scalar, map(leaf, x.shape))]
        else:
            words.append(computation.value(x.cast(in_memory(x.dtype))))
    f.store_words(message := f.alloca(INT, count=max(len(words), len(scalars))), words)
    callee = interrupts.call_python_first if f.is_in_write_back else interrupts.call_python
    sites = f.interface.host_calls
    status = f.call(C_INT, f.external(callee.name), f.load(_SERVER), len(sites), message)
    sites.append(Site(function, list(map(_form, call.sent)), list(map(_form, call.received))))
    f.fail_if(status.not_equal(1), None, call.location)
    f.receive(message, scalars)


def _form(x: Expr | Buffer) -> tuple[np.dtype, int]:
    return (x.dtype, 0) if isinstance(x, Expr) else (x.storage.type.dtype, len(x.shape))


def _foreign_call(f: Frame, call: HostCall, function: Foreign) -> None:
    """See Note [Foreign calls]. Each array is sent as the load of its first element."""
    computation, sent = Computation(f), [x for x in call.sent if isinstance(x, Expr)]

    def argument(x: Any) -> Operand:
        if isinstance(x, list):
            return f.on_stack(list(map(argument, x)))
        if isinstance(x, Address):
            return f.field(computation.place(sent[x.array]), argument(x.offset), INT)
        return computation.value(sent[x])

    assert function.native
    (home, symbol), args = function.native, list(map(argument, function.arguments))
    if home == binaries.BLAS:
        _call_blas(f, symbol, args)
    elif home == binaries.SORTS:
        status = f.call(C_INT, f.external(symbol, home), *args, attributes="nounwind")
        f.fail_if(status, _OUT_OF_MEMORY, call.location)
    elif home == binaries.SELECTIONS:
        name = f.external(f"sort.quick.{symbol.split('.')[1]}", binaries.SORTS)

        def sort(g: Function, keys: Value, count: Value) -> None:
            g.call(C_INT, name, keys, count, 0, attributes="nounwind")

        f.do(selection(f.symbols, np.dtype(symbol.split(".")[1]), sort), *args)
    elif home == binaries.FOURIER_LOOPS:
        _call_fourier_loop(f, f.external(symbol, home), args, call.location)
    else:
        f.do(f.external(symbol, home), *args, attributes="nounwind")


def _call_fourier_loop(f: Frame, name: str, args: list[Operand], where: Location | None) -> None:
    """Short of memory it sets a Python exception, which is lost on a thread that Python lacks."""
    entry = Place(f"@{name}", symbols={name: f"@{name} = external global [2 x ptr]"})
    loop, data = (f.load(f.word(entry, i, POINTER)) for i in (0, 1))
    f.store(error := Place(f.call(POINTER, "__errno_location").name, C_INT), 0)
    f.do(loop, *args, data)
    with f.when(f.load(error).equal(errno.ENOMEM), is_rare=True):
        f.fail_if(f.call(POINTER, "PyGILState_GetThisThreadState").equal(0), _OUT_OF_MEMORY, where)


def _call_blas(f: Frame, symbol: str, args: list[Any]) -> None:
    f.do(f.external(exiting.enter_blas.name), attributes=_APART)
    f.do(f.external(symbol, binaries.BLAS), *args, attributes="nounwind")
    f.do(f.external(exiting.leave_blas.name), attributes=_APART)


def gemm(f: Frame, call: Gemm) -> None:
    computation, out, dtype = Computation(f), call.out, call.out.start.dtype

    def by_reference(expr: Expr) -> Place:
        """A BLAS with 32-bit ints reads their low halves, which come first."""
        return f.variable(computation.value(expr))

    # BLAS counts in Fortran order, so it is asked for the transposed product.
    factors, lengths = [call.right, call.left], [call.columns, call.rows, call.depth]
    name, options = "gemm", ["T" if matrix.is_transposed else "N" for matrix in factors]
    if call.is_gram:
        name, options, factors, lengths = "syrk", ["L", options[0]], factors[:1], lengths[1:]
    args = [f.variable(np.uint8(ord(letter))) for letter in options]
    args += [*map(by_reference, lengths), f.variable(dtype.type(1))]
    for matrix in factors:
        args += [computation.place(matrix.start), by_reference(matrix.pitch)]
    args += [f.variable(dtype.type(0)), computation.place(out.start), by_reference(out.pitch)]
    _call_blas(f, ("d" if dtype == FLOAT else "s") + name, args)
