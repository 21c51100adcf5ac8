"""Code that does what `Executable.__call__` does, and then makes the call's result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...backends.cpu.runtime import system
from ...backends.cpu.runtime.executable import Binary, Executable
from ...backends.cpu.runtime.workspace import LARGE
from ...frontend import carry_out_will, makers
from ...ir import BOOL, FLOAT, INT, Type
from .code import NULL, Code, Value, integer, pointer
from .scalars import Scalars

C_ORDER = "i32 0"


class Run:
    def __init__(self, code: Code, executable: Executable, paired: Sequence[bool]) -> None:
        """`paired` marks the results that the machine code gives as pairs of real numbers."""
        self.code, self.executable = code, executable
        self.binary = _with_complex_results(executable.binary, paired)
        self._paired = paired or [False] * len(self.binary.results)
        self._workspace = executable.first_workspace
        self._words, self._table = map(pointer, self._workspace.addresses)
        self._vacancy = code.constant(self._workspace.vacancy), code.constant(None)
        # For each of the program's results, an array or a scalar's word.
        self._results: list[Value] = []
        self._made: dict[int, Value] = {}

    def start(self, arguments: Sequence[Value], scalars: Scalars) -> None:
        """`arguments` has an array or a word for each parameter."""
        code, workspace = self.code, self._workspace
        outputs = [
            self._empty(output.dtype, list(map(scalars.value, output.shape)))
            for output in self.binary.outputs
        ]
        sent = [*arguments, *outputs]
        code.require_same(code.call("i32", "PySet_Discard", *self._vacancy), "i32 1")
        code.on_error = "abandon"
        code.store(sent, self._words)
        thread = code.call("ptr", "PyEval_SaveThread")
        status = code.call("i32", self.executable.code.address, self._words, self._table)
        code.call("void", "PyEval_RestoreThread", thread)
        code.require_same(status, "i32 0", "check_failed")
        self._collect(sent)
        code.on_error = "failed"
        self._release()

        code.label("check_failed")
        code.on_error = "abandon"
        number = code.new("PyLong_FromLongLong", code.convert("sext", status, "i64"))
        code.invoke(self.executable.fail, number, code.constant(workspace))
        code.jump("abandon")

        code.label("abandon")
        code.on_error = "failed"
        places = [code.on_stack([NULL]) for _ in range(3)]
        code.call("void", "PyErr_Fetch", *places)
        code.call("void", "Py_DecRef", code.invoke_unchecked(workspace.set_aside))
        if self.binary.host_calls:
            leaves = code.sequence(list, scalars.matcher.leaves)
            code.invoke(carry_out_will, code.load("ptr", places[0]), leaves)
        code.call("void", "PyErr_Restore", *(code.load("ptr", place) for place in places))
        code.jump("failed")

        code.label("released")

    def _release(self) -> None:
        code = self.code
        code.require(code.apply("icmp ule", code.load("i64", self._table), integer(LARGE)), "large")
        code.require_same(code.call("i32", "PySet_Add", *self._vacancy), "i32 0", "failed")
        code.jump("released")
        code.label("large")
        code.invoke(self._workspace.set_aside)
        code.jump("released")

    def _empty(self, dtype: np.dtype, lengths: Sequence[Value]) -> Value:
        code = self.code
        shape, descriptor = code.on_stack(lengths), code.shared(code.constant(dtype))
        return code.new("PyArray_Empty", f"i32 {len(lengths)}", shape, descriptor, C_ORDER)

    def _collect(self, sent: Sequence[Value]) -> None:
        code = self.code
        words = (code.load("i64", self._words, 8 * n) for n in range(len(self.binary.returned)))
        for (dtype, rank, position, slot), is_paired in zip(
            self.binary.results, self._paired, strict=True
        ):
            if position is not None:
                self._results.append(sent[position])
            elif slot is None:
                self._results.append(next(words))
            else:
                lengths = [next(words) for _ in range(rank + is_paired)][:rank]
                array = self._empty(dtype, lengths)
                source = code.load("ptr", self._table, 8 * self._workspace.data_word(slot))
                start, size = extent(code, array, dtype, lengths)
                code.call("ptr", "memmove", start, source, size)
                self._results.append(array)

    # The result.

    def result(self, plan: makers.Plan, leaves: Sequence[Value]) -> Value:
        code = self.code
        if not plan.updates and self._is_plain(plan.result):
            return self._make(plan.result, leaves)
        results = [self._object(slot) for slot in range(len(self._results))]
        return code.invoke(plan, code.sequence(list, results), code.sequence(list, leaves))

    def _is_plain(self, maker: Any) -> bool:
        match maker:
            case makers.Once():
                return self._is_plain(maker.make)
            case makers.Tupled():
                return type(maker.like) is tuple and all(map(self._is_plain, maker.items))
            case makers.PythonNumber():
                return self.binary.results[maker.slot].dtype in (BOOL, INT, FLOAT)
            case makers.NewArray():
                return self.binary.results[maker.slot].rank > 0
        return isinstance(maker, makers.Fixed | makers.Leaf | makers.NumPyNumber)

    def _make(self, maker: Any, leaves: Sequence[Value]) -> Value:
        match maker:
            case makers.Once():
                if maker.number not in self._made:
                    self._made[maker.number] = self._make(maker.make, leaves)
                return self._made[maker.number]
            case makers.Tupled():
                return self.code.sequence(tuple, [self._make(x, leaves) for x in maker.items])
            case makers.Fixed():
                return self.code.constant(maker.value)
            case makers.Leaf():
                return leaves[maker.leaf]
            case makers.PythonNumber():
                return self._python_number(maker.slot)
        return self._object(maker.slot)

    def _object(self, slot: int) -> Value:
        code, result = self.code, self._results[slot]
        if self.binary.results[slot].rank:
            return result
        if self._paired[slot]:
            return code.new("PyObject_GetItem", result, code.constant(()))
        dtype = code.constant(self.binary.results[slot].dtype)
        return code.new("PyArray_Scalar", code.on_stack([result]), dtype, NULL)

    def _python_number(self, slot: int) -> Value:
        code, word, dtype = self.code, self._results[slot], self.binary.results[slot].dtype
        if dtype == FLOAT:
            return code.new("PyFloat_FromDouble", code.convert("bitcast", word, "double"))
        if dtype == INT:
            return code.new("PyLong_FromLongLong", word)
        truth = code.load("i8", code.on_stack([word]))
        return code.new("PyBool_FromLong", code.convert("zext", truth, "i64"))


def _with_complex_results(binary: Binary, paired: Sequence[bool]) -> Binary:
    """Machine code sees only an array's bytes, which pairs and complex numbers share."""
    outputs, results = list(binary.outputs), list(binary.results)
    for number in np.flatnonzero(paired):
        real = results[number]
        dtype = np.result_type(real.dtype, 1j)
        results[number] = real._replace(dtype=dtype, rank=real.rank - 1)
        if real.position is not None and (output := real.position - len(binary.params)) >= 0:
            outputs[output] = Type(dtype, outputs[output].shape[:-1])
    return replace(binary, outputs=outputs, results=results)


def extent(
    code: Code, array: Value, dtype: np.dtype, lengths: Sequence[Value]
) -> tuple[Value, Value]:
    """The address and the size in bytes of a contiguous array's elements."""
    size = integer(dtype.itemsize)
    for length in lengths:
        size = code.apply("mul", size, length)
    return code.load("ptr", array, system.ARRAY.data), size
