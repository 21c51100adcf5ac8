"""The statements that leave generated code: for memory, Python, BLAS, or to look for interrupts."""

from __future__ import annotations

import numpy as np

from ....frontend import locks
from ....ir import BOOL, FALSE, FLOAT, INT, TRUE, Failure, Location, Type
from ....ops import HostFunction
from ...llvm.instructions import Computation, Value, in_memory, type_name
from ...loop_ir.expressions import Buffer, Expr, Kind, Storage, leaf
from ...loop_ir.statements import Check, Gemm, HostCall, Reserve
from ..runtime import system, threads
from .frames import Frame

_OUT_OF_MEMORY = Failure(
    MemoryError, "there is not enough memory for an array, or for a gradient's tape"
)
HOST_FAILED = Failure(Exception, "stands for the exception of a host call or of a signal's handler")
_APART = "nounwind memory(inaccessiblemem: readwrite)"
_TICK = Storage(Kind.INPUT, Type(INT))


class OutsideCalls(Frame):
    # Where this function keeps the tick that it last saw.
    _seen = ""
    _python = threads.CALL_PYTHON

    def _poll(self, location: Location | None) -> None:
        self.parts.externals |= {threads.TICK, threads.POLL}
        self.declarations["tick"] = "@loopgrad_tick = external global i64"
        tick = f"load volatile i64, ptr @loopgrad_tick, !tbaa {self.alias_tag(_TICK)}"
        if not self._seen:
            self._seen = self.alloca("i64")
            self.entry += [f"%tick = {tick}", "%even_tick = and i64 %tick, -2"]
            self.entry.append(f"store i64 %even_tick, ptr {self._seen}")
        is_due = self.let(
            f"icmp ne i64 {self.let(tick)}, {self.let(f'load i64, ptr {self._seen}')}"
        )
        self._jump(is_due, self.fresh("poll"), done := self.fresh("polled"), is_rare=True)
        if self.parts.draws:
            self._HostCall(HostCall(HostFunction("pause", locks.pause), [], [], location))
        seen = self.call("i64", "loopgrad_poll_interrupts", (), f"cold {_APART}")
        self.lines.append(f"store i64 {seen}, ptr {self._seen}")
        self._fail_if(
            self.let(f"icmp slt i64 {seen}, 0"), Check(leaf(TRUE), HOST_FAILED, (), location)
        )
        self.lines.append(f"br label %{done}")
        self._label(done)

    def _Reserve(self, statement: Reserve) -> None:
        storage, needed = statement.storage, leaf(statement.storage.type.dtype.itemsize)
        overflows = leaf(FALSE)
        for length in statement.lengths:
            if not statement.keeps_contents:
                overflows = overflows | needed.multiply_overflows(length)
            needed = needed * length
        size = self._scalar(overflows.select(leaf(-1), needed))
        capacity = self.let(
            f"load i64, ptr {self._slot_word(storage, 1)}, !tbaa {self.alias_tag(None)}"
        )
        done = self.fresh("reserved")
        self._jump(self.let(f"icmp ugt {size}, {capacity}"), self.fresh("grow"), done, is_rare=True)
        self.parts.externals.add(threads.FREE_MEMORY)
        keeps = Value(str(statement.keeps_contents).lower(), BOOL)
        grown = self.call(
            "i1", "grow", ("ptr %workspace", f"ptr {self._slot_word(storage, 0)}", size, keeps)
        )
        self._fail_if(
            self.let(f"xor i1 {grown}, true"),
            Check(leaf(TRUE), _OUT_OF_MEMORY, (), statement.location),
        )
        self.lines.append(f"br label %{done}")
        self._label(done)

    def _HostCall(self, call: HostCall) -> None:
        """host_calls.py reads the message, and leaves the scalar results in it."""
        computation = Computation(self)
        scalars = [x for x in call.received if isinstance(x, Expr)]
        if call.function and call.function.native:
            self.parts.externals.add(call.function.native)
            name, given = f"loopgrad_{call.function.native[1]}", list(call.sent)
            if call.function.fills_at is not None:
                given.insert(call.function.fills_at, call.received[0])
            args = [
                computation.value(x) if isinstance(x, Expr) else f"ptr {self.base(x.storage)}"
                for x in given
            ]
            if not scalars:
                self.call("void", name, args, "nounwind")
                return
            (result,) = scalars
            value = Value(self.call(type_name(result.dtype), name, args, "nounwind"), result.dtype)
            self.variables.update(dict.fromkeys(result.variables, value))
            return
        words: list[object] = []
        for x in (*call.sent, *(x for x in call.received if isinstance(x, Buffer))):
            if isinstance(x, Buffer):
                words += [f"ptr {self.base(x.storage)}", *map(self._scalar, map(leaf, x.shape))]
            else:
                words.append(computation.value(x.cast(in_memory(x.dtype))))
        message = self.alloca(f"[{max(len(words), len(scalars))} x i64]")
        for number, word in enumerate(words):
            self.lines.append(f"store {word}, ptr {self._word_of(message, number)}")
        self.declarations["host"] = "@host = global ptr null"
        server = self.let("load ptr, ptr @host")
        self.parts.externals.add(self._python)
        site = Value(str(len(self.parts.host_calls)), INT)
        status = self.call(
            "i32", f"loopgrad_{self._python[1]}", (f"ptr {server}", site, f"ptr {message}")
        )
        self.parts.host_calls.append(call)
        failure = Check(leaf(TRUE), HOST_FAILED, (), call.location)
        self._fail_if(self.let(f"icmp ne i32 {status}, 1"), failure)
        for number, result in enumerate(scalars):
            self._load_scalar(next(iter(result.variables)), self._word_of(message, number))

    def _Gemm(self, gemm: Gemm) -> None:
        computation, out = Computation(self), gemm.out

        # A BLAS with 32-bit ints reads their low halves, which come first.
        def by_reference(expr: Expr, dtype: type | np.dtype = np.int64) -> str:
            value = computation.value(expr.cast(np.dtype(dtype)))
            self.lines.append(f"store {value}, ptr {(place := self.alloca(value.type))}")
            return f"ptr {place}"

        # BLAS counts in Fortran order, so it is asked for the transposed product.
        factors = (gemm.right, gemm.left)
        args = [
            by_reference(leaf(ord("T" if matrix.is_transposed else "N")), np.uint8)
            for matrix in factors
        ]
        args += [
            *map(by_reference, (gemm.columns, gemm.rows, gemm.depth)),
            by_reference(leaf(1), out.start.dtype),
        ]
        for matrix in factors:
            args += [f"ptr {computation.address(matrix.start)}", by_reference(matrix.pitch)]
        args.append(by_reference(leaf(int(gemm.accumulates)), out.start.dtype))
        args += [f"ptr {computation.address(out.start)}", by_reference(out.pitch)]
        routine = "dgemm" if out.start.dtype == FLOAT else "sgemm"
        self.parts.externals |= {(system.BLAS, routine), threads.ENTER_BLAS, threads.LEAVE_BLAS}
        self.call("void", "loopgrad_enter_blas", (), _APART)
        self.call("void", f"loopgrad_{routine}", args, "nounwind")
        self.call("void", "loopgrad_leave_blas", (), _APART)
