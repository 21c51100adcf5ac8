"""Code that does what `Executable.__call__` does, and then makes the call's result."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...backends.cpu.runtime import c_api
from ...backends.cpu.runtime.executable import Executable, Interface
from ...backends.cpu.runtime.workspace import LARGE, first_word
from ...backends.llvm.builder import C_INT, POINTER, UNSIGNED, VOID, Value
from ...frontend import write_back_after
from ...frontend.state import recipes
from ...frontend.values import PYTHON_DTYPES
from ...ir import FLOAT, INT, Size, Type
from .code import Code
from .scalars import from_word

C_ORDER = np.intc(0)


class Run:
    def __init__(self, code: Code, executable: Executable, paired: Sequence[bool]) -> None:
        """`paired` marks the results that the machine code gives as pairs of real numbers."""
        self.code, self.executable = code, executable
        self.interface = _with_complex_results(executable.interface, paired)
        self._paired = paired or [False] * len(self.interface.results)
        self._workspace = executable.workspaces[0]
        self._words, self._table = (code.value(x, POINTER) for x in self._workspace.addresses)
        self._vacancy = code.constant(self._workspace.vacancy), code.constant(None)
        # For each of the program's results, an array or a scalar's word.
        self._results: list[Value] = []
        self._made: dict[int, Value] = {}

    def start(
        self, arguments: Sequence[Value], length: Callable[[Size], Value], leaves: Sequence[Value]
    ) -> None:
        """`arguments` has an array or a word for each parameter."""
        code, workspace = self.code, self._workspace
        outputs = [
            self._empty(output.dtype, list(map(length, output.shape)))
            for output in self.interface.outputs
        ]
        sent = [*arguments, *outputs]
        code.require_same(code.api("PySet_Discard", *self._vacancy, result=C_INT), 1)
        code.on_error = "abandon"
        code.store_words(self._words, sent)
        thread, run = code.api("PyEval_SaveThread"), code.value(self.executable.address, POINTER)
        status = code.call(C_INT, run, self._words, self._table)
        code.api("PyEval_RestoreThread", thread, result=VOID)
        code.jump_unless(status.equal(0), "check_failed")
        if self.interface.calls_ufuncs:
            code.jump_unless(~code.api("PyErr_Occurred").truth, "abandon")
        self._collect(sent)
        code.on_error = "failed"
        is_small = code.load(code.word(self._table, 0, UNSIGNED)) <= LARGE
        code.either(is_small, self._vacate, lambda: code.invoke(workspace.set_aside))
        code.jump("released")

        code.label("check_failed")
        code.on_error = "abandon"
        number = code.new("PyLong_FromLongLong", status.cast(INT))
        code.invoke(self.executable.fail, number, code.constant(workspace))

        code.label("abandon")
        code.on_error = "failed"
        places = [code.variable(None) for _ in range(3)]
        code.api("PyErr_Fetch", *places, result=VOID)
        code.drop(code.invoke_unchecked(workspace.set_aside))
        if self.interface.host_calls:
            code.invoke(write_back_after, code.load(places[0]), code.sequence(list, leaves))
        code.api("PyErr_Restore", *map(code.load, places), result=VOID)
        code.jump("failed")

        code.label("released")

    def _vacate(self) -> None:
        outcome = self.code.api("PySet_Add", *self._vacancy, result=C_INT)
        self.code.jump_unless(outcome.equal(0), "failed")

    def _empty(self, dtype: np.dtype, lengths: Sequence[Value]) -> Value:
        code = self.code
        shape, descriptor = code.on_stack(lengths), code.shared(code.constant(dtype))
        return code.new("PyArray_Empty", np.intc(len(lengths)), shape, descriptor, C_ORDER)

    def _collect(self, sent: Sequence[Value]) -> None:
        code = self.code
        words = (code.load(code.word(self._words, n)) for n in range(len(self.interface.returned)))
        for (dtype, rank, position, slot), is_paired in zip(
            self.interface.results, self._paired, strict=True
        ):
            if position is not None:
                self._results.append(sent[position])
            elif slot is None:
                self._results.append(next(words))
            else:
                lengths = [next(words) for _ in range(rank + is_paired)][:rank]
                array = self._empty(dtype, lengths)
                source = code.load(code.word(self._table, first_word(slot), POINTER))
                start, size = extent(code, array, dtype, lengths)
                code.api("memmove", start, source, size)
                self._results.append(array)

    # The result.

    def result(self, plan: recipes.Plan, leaves: Sequence[Value]) -> Value:
        code = self.code
        if not plan.updates and self._is_plain(plan.result):
            return self._make(plan.result, leaves)
        results = [self._object(slot) for slot in range(len(self._results))]
        return code.invoke(plan, code.sequence(list, results), code.sequence(list, leaves))

    def _is_plain(self, recipe: Any) -> bool:
        match recipe:
            case recipes.Once():
                return self._is_plain(recipe.make)
            case recipes.Tupled():
                return recipe.kind is tuple and all(map(self._is_plain, recipe.items))
            case recipes.Converted(convert, slot):
                result = self.interface.results[slot]
                dtype, rank = result.dtype, result.rank
                if rank:
                    return convert is np.asarray
                is_python = convert is not complex and (convert, dtype) in PYTHON_DTYPES.items()
                return convert is dtype.type or is_python
        return isinstance(recipe, recipes.Fixed | recipes.Leaf)

    def _make(self, recipe: Any, leaves: Sequence[Value]) -> Value:
        match recipe:
            case recipes.Once():
                if recipe.number not in self._made:
                    self._made[recipe.number] = self._make(recipe.make, leaves)
                return self._made[recipe.number]
            case recipes.Tupled():
                return self.code.sequence(tuple, [self._make(x, leaves) for x in recipe.items])
            case recipes.Fixed():
                return self.code.constant(recipe.value)
            case recipes.Leaf():
                return leaves[recipe.leaf]
            case recipes.Converted() if recipe.convert in PYTHON_DTYPES:
                return self._python_number(recipe.slot)
        return self._object(recipe.slot)

    def _object(self, slot: int) -> Value:
        code, result = self.code, self._results[slot]
        if self.interface.results[slot].rank:
            return result
        if self._paired[slot]:
            return code.new("PyObject_GetItem", result, code.constant(()))
        dtype = code.constant(self.interface.results[slot].dtype)
        return code.new("PyArray_Scalar", code.on_stack([result]), dtype, None)

    def _python_number(self, slot: int) -> Value:
        code, word, dtype = self.code, self._results[slot], self.interface.results[slot].dtype
        number = from_word(word, dtype)
        if dtype == FLOAT:
            return code.new("PyFloat_FromDouble", number)
        return code.new(
            "PyLong_FromLongLong" if dtype == INT else "PyBool_FromLong", number.cast(INT)
        )


def _with_complex_results(interface: Interface, paired: Sequence[bool]) -> Interface:
    """Machine code sees only an array's bytes, which pairs and complex numbers share."""
    outputs, results = list(interface.outputs), list(interface.results)
    for number in np.flatnonzero(paired):
        real = results[number]
        dtype = np.result_type(real.dtype, 1j)
        results[number] = real._replace(dtype=dtype, rank=real.rank - 1)
        if real.position is not None and (output := real.position - len(interface.params)) >= 0:
            outputs[output] = Type(dtype, outputs[output].shape[:-1])
    return replace(interface, outputs=outputs, results=results)


def extent(
    code: Code, array: Value, dtype: np.dtype, lengths: Sequence[Value]
) -> tuple[Value, Value]:
    """The address and the size in bytes of a contiguous array's elements."""
    size = math.prod(lengths, start=code.value(dtype.itemsize))
    return code.load(code.field(array, c_api.ARRAY.data, POINTER)), size
