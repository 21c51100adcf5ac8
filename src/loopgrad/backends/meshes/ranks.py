"""A mesh of MPI ranks. Machine code calls MPI's C functions, with no Python between."""

from __future__ import annotations

import ctypes
import math
import os
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ... import ops, passes
from ...ir import BOOL, Atom, Failure, Location, Op, Program, Size, Type, Var
from ...transforms.batching.divergence import Divergence
from .. import Executable
from .lowering import without_collectives

_MODULE = "mpi4py.MPI"
_TOO_LONG = Failure(ValueError, "MPI cannot send {} elements at once: the most is 2**31 - 1")


def _mpi() -> Any:
    """Whoever has a communicator has imported it."""
    return sys.modules[_MODULE]


@dataclass(frozen=True, eq=False)
class Ranks:
    """This rank's neighbours along one axis of a mesh, in a communicator of their own."""

    comm: Any
    # The axes of the whole mesh, which tell whether two meshes' axes are independent.
    siblings: list[Ranks]


@cache
def _key() -> int:
    return _mpi().Comm.Create_keyval()


def divide(comm: Any, shape: tuple[int, ...]) -> list[Ranks]:
    """Every rank must call this. A process has few communicators, so `comm` keeps these."""
    if comm.Get_attr(_key()) is None:
        comm.Set_attr(_key(), {})
    known = comm.Get_attr(_key())
    if shape not in known:
        axes: list[Ranks] = known.setdefault(shape, [])
        for axis, index in enumerate(np.unravel_index(comm.rank, shape)):
            line = comm.Split(comm.rank - int(index) * math.prod(shape[axis + 1 :]), int(index))
            line.Set_errhandler(_mpi().ERRORS_ARE_FATAL)  # Machine code reads no error code.
            axes.append(Ranks(line, axes))
    _end_job_on_uncaught_exceptions()
    return known[shape]


def _end_job(report: Callable[..., None], *exception: Any) -> None:
    """Else this rank would wait for the others to finish, while they wait for it."""
    report(*exception)
    world = _mpi().COMM_WORLD
    if not _mpi().Is_finalized() and world.size > 1:
        print(f"loopgrad: rank {world.rank} failed, which ends the job.", file=sys.stderr)
        sys.stdout.flush()
        sys.stderr.flush()
        time.sleep(0.5)  # On an abort, the launcher drops the output that it has yet to forward.
        world.Abort(1)
        os._exit(1)  # MPICH only asks its launcher to end the job, and then returns.


@cache
def _end_job_on_uncaught_exceptions() -> None:
    sys.excepthook = partial(_end_job, sys.excepthook)


@dataclass(frozen=True, slots=True)
class _Unanimous(Failure):
    """A check that fails on every rank or on none, so that the caller may catch its exception."""

    def exception(self, values: Sequence[Any], location: Location | None) -> BaseException:
        return _Everywhere(Failure.exception(self, values, location))


class _Everywhere(Exception):
    pass


@cache
def _status() -> Any:
    return _mpi().Status()


def _call(symbol: str, place: int, result: Type, values: Sequence[Any]) -> list[Any]:
    """What machine code does, for the reference back end. The last value is the result's length."""
    out = np.empty(values[-1], result.dtype)
    given = [np.ascontiguousarray(values[0]), *values[1:-1]]
    given.insert(place, out)
    words = (x.ctypes.data if isinstance(x, np.ndarray) else int(x) for x in given)
    ctypes.CDLL(_mpi().__file__)[symbol](*map(ctypes.c_int64, words))
    return [out]


def _send(copier: passes.Copier, op: Op, x: Atom) -> Atom:
    b, dtype = copier.b, x.type.dtype
    if dtype == BOOL:
        return ops.cast(b, _send(copier, op, ops.cast(b, x, np.dtype(np.uint8))), BOOL)
    if op.primitive in (ops.PSUM, ops.SCATTER_SUM) and dtype.itemsize < 4:
        # Open MPI's vector code saturates these, where NumPy wraps.
        return ops.cast(b, _send(copier, op, ops.cast(b, x, np.dtype(np.int32))), dtype)
    if op.primitive in (ops.PMAX, ops.PMIN) and dtype.kind == "f":
        # MPI does not say what it makes of NaN.
        is_nan = ops.apply(b, "not_equal", x, x)
        found = _call_mpi(copier, op, ops.apply(b, "select", is_nan, 0, x))
        has_nan = _send(copier, replace(op, primitive=ops.PMAX, results=()), is_nan)
        return ops.apply(b, "select", has_nan, math.nan, found)
    return _call_mpi(copier, op, x)


def _call_mpi(copier: passes.Copier, op: Op, x: Atom) -> Atom:
    b, mpi, axis = copier.b, _mpi(), op.param.axis
    assert isinstance(op.primitive, ops.Collective)
    shape = op.primitive.infer([x, *copier.atoms(op.operands[1:])], op.param).shape
    kind, comm = mpi.Datatype.fromcode(x.type.dtype.char).handle, axis.ranks.comm.handle
    is_in_rows = op.primitive in (ops.SCATTER_SUM, ops.ALL_TO_ALL)
    count = ops.times(b, *x.type.shape[is_in_rows:])
    ops.check(b, ops.apply(b, "less", count, 2**31), _TOO_LONG, count)

    def call(symbol: str, before: Sequence[Any], after: Sequence[Any]) -> Atom:
        """MPI takes what it sends, `before`, where it receives, and `after`.

        Its ints and handles each go in a register or a stack slot of 64 bits. It does not
        look at the result's length, which comes last.
        """
        length = ops.times(b, *shape)
        sent = ops.reshape(b, x, (ops.times(b, *x.type.shape),))
        words = [Size(w) if isinstance(w, int) else w for w in (*before, *after, length)]
        result, place = Var(Type(x.type.dtype, (length,))), 1 + len(before)
        run = partial(_call, symbol, place, result.type)
        function = ops.HostFunction(symbol, run, native=(_MODULE, symbol), fills_at=place)
        b.append(ops.HOST, (sent, *words), (result,), function)
        return ops.reshape(b, result, shape)

    if op.primitive is ops.PERMUTE:
        source, target = (ops.Term(b, x) for x in copier.atoms(op.operands[1:3]))
        to, of = (x.less(0).select(mpi.PROC_NULL, x).atom for x in (target, source))
        status = mpi._addressof(_status())
        found = call("MPI_Sendrecv", (count, kind, to, 0), (count, kind, of, 0, comm, status))
        return ops.apply(b, "select", source.less(0).atom, 0, found)
    if op.primitive in (ops.ALL_GATHER, ops.ALL_TO_ALL):
        symbol = "MPI_Alltoall" if is_in_rows else "MPI_Allgather"
        return call(symbol, (count, kind), (count, kind, comm))
    how = {ops.PMAX: mpi.MAX, ops.PMIN: mpi.MIN}.get(op.primitive, mpi.SUM).handle  # type: ignore[call-overload]
    symbol = "MPI_Reduce_scatter_block" if is_in_rows else "MPI_Allreduce"
    return call(symbol, (), (count, kind, how, comm))


def lower(
    program: Program, divergences: list[Divergence]
) -> tuple[Program, Callable[..., Executable]]:
    unanimous = {op for op in program.body.walk() if op.primitive is ops.CHECK}
    for divergence in divergences:
        unanimous -= {
            op for op, fork in divergence.forks() if fork or divergence.varies(*op.operands[:1])
        }

    def adapt(op: Op) -> Op:
        if op not in unanimous:
            return op
        return replace(op, param=_Unanimous(op.param.kind, op.param.message, op.param.lanes))

    body = without_collectives(program.body, lambda x: Size(x.ranks.comm.rank), _send, adapt)
    return replace(program, body=passes.simplify(body)), lambda member: partial(_run, member)


def _run(executable: Executable, arguments: Sequence[Any]) -> list[Any]:
    try:
        return executable(arguments)
    except _Everywhere as wrapper:
        error = wrapper.args[0]
    except BaseException as own:
        if _mpi().COMM_WORLD.size > 1:
            _end_job(traceback.print_exception, own)
        raise
    raise error
