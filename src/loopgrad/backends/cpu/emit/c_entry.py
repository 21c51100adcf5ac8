"""A function of C's convention around a program, which LLVM inlines into it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ....ir import BOOL, INT, Failure, Program, Size, Var
from ...llvm.builder import C_INT, POINTER, UNSIGNED, VOID, Place, Value, type_name
from ...llvm.computation import in_memory
from ...llvm.procedures import global_variable
from ..runtime import c_api, interrupts, workspace
from ..runtime.executable import Exit
from .frames import Frame

NAME = "c_entry"
# So many calls can run at once, if the program needs a workspace. More wait their turn.
_WORKSPACES = 128
_CACHE_LINE_WORDS = 16


class Argument(NamedTuple):
    # As C passes it.
    dtype: np.dtype
    # The program's parameter, unless it is not used.
    var: Var | None


@dataclass
class Entry:
    program: Program
    arguments: list[Argument]
    # The arrays that the program's other parameters are.
    outside: dict[Var, np.ndarray]
    # What a call that fails returns. Its dtype is the result's.
    failed: np.generic | None
    # The address of the Python callable that is then given the status and the words.
    reporter: int

    def write(self, f: Frame) -> None:
        given = [Value(f, f"%x{i}", x.dtype) for i, x in enumerate(self.arguments)]
        values = {x.var: value for x, value in zip(self.arguments, given, strict=True) if x.var}
        count = max(f.interface.word_count, len(self.program.body.params), 1)
        words, status = f.alloca(INT, count=count), f.alloca(C_INT)
        spans = self._checked(f, values, status)
        f.store_words(words, (self._word(f, x, values) for x in self.program.body.params))
        f.store(status, self._run(f, words))
        with f.when(f.load(status), is_rare=True):
            self._spoil_outputs(f, spans)
            f.jump("failed")
        if self.failed is not None and f.interface.returned:
            result = f.load(f.word(words, 0, in_memory(self.failed.dtype)))
            f.ret(result.truth if self.failed.dtype == BOOL else result)
        elif self.failed is None:
            f.ret(Value(f, "", VOID))
        f.label("failed")
        # A copy, so that the words themselves can stay in registers.
        shown = f.on_stack([f.load(f.word(words, i)) for i in range(count)])
        report = f.external(interrupts.call_python.name)
        f.call(C_INT, report, f.value(self.reporter, POINTER), f.load(status).cast(INT), shown)
        f.ret(Value(f, "", VOID) if self.failed is None else self.failed)
        f.define(f"{self._result_type()} @{NAME}({', '.join(map(str, given))}) {f.attributes}")

    def _result_type(self) -> str:
        dtype = VOID if self.failed is None else self.failed.dtype
        extension = {"i": "signext ", "u": "zeroext ", "b": "zeroext "}.get(dtype.kind, "")
        return extension * (dtype.itemsize < 4) + type_name(dtype)

    @property
    def _written(self) -> list[Var]:
        return [self.program.body.params[i] for i in self.program.writes.values()]

    def _checked(
        self, f: Frame, values: dict[Var, Value], status: Place
    ) -> dict[Var, tuple[Value, Value]]:
        """The address and the number of elements of each array, once the arguments are valid."""

        def require(condition: Value, problem: str) -> None:
            f.interface.exits.append(Exit(Failure(ValueError, problem), [], None))
            with f.when(~condition, is_rare=True):
                f.store(status, len(f.interface.exits))
                f.jump("failed")

        def length(size: Size) -> Value:
            return sum((values[var].cast(INT) * c for var, c in size.terms), f.value(size.offset))

        spans = {
            var: (f.value(x.ctypes.data, POINTER), f.value(x.size))
            for var, x in self.outside.items()
        }
        for var, value in values.items():
            name = f"`{var.name}`" if var.name else "an argument"
            if var.type.shape:
                lengths = list(map(length, var.type.shape))
                for n in lengths:
                    require(n >= 0, f"{name} has a negative length")
                spans[var] = value, math.prod(lengths, start=f.value(1))
                require(value.truth | spans[var][1].equal(0), f"{name} is a null pointer")
            elif var.type.dtype == INT and (var.low == 0 or value.dtype == UNSIGNED):
                require(value.cast(INT).cast(UNSIGNED) <= var.high, f"{name} is out of range")
        for pair in combinations(spans, 2):
            if not set(pair).isdisjoint(self._written):
                a, b = (spans[var][0].cast(INT) for var in pair)
                m, n = (spans[var][1] * var.type.dtype.itemsize for var in pair)
                is_apart = (a + m <= b) | (b + n <= a) | m.equal(0) | n.equal(0)
                require(is_apart, "an array that is written to overlaps another")
        return spans

    def _word(self, f: Frame, var: Var, values: dict[Var, Value]) -> Value:
        if var in self.outside:
            return f.value(id(self.outside[var]), POINTER)
        if var not in values:  # The program has it as a constant.
            return f.value(0)
        if not var.type.shape:
            return values[var].cast(in_memory(BOOL) if var.type.dtype == BOOL else var.type.dtype)
        # Of an array's object, the program reads only this field.
        array = f.alloca(INT, count=c_api.ARRAY.data // 8 + 1)
        f.store(f.field(array, c_api.ARRAY.data, POINTER), values[var])
        return f.value(array)

    def _run(self, f: Frame, words: Place) -> Value:
        """In the first free workspace, of which each has a lock before it."""
        if not f.interface.slot_count:
            return f.call(C_INT, "run", words, f.alloca(INT))
        stride = (
            workspace.first_word(f.interface.slot_count) // _CACHE_LINE_WORDS + 1
        ) * _CACHE_LINE_WORDS
        all_of_them = global_variable("workspaces", count=_WORKSPACES * stride)
        turn = f.variable(0)
        with f.loop():
            lock = f.word(all_of_them, f.load(turn) % _WORKSPACES * stride)
            f.store(turn, f.load(turn) + 1)
            f.repeat_unless(f.load(lock, "monotonic").equal(0))
            f.break_unless(f.atomic("xchg", lock, 1, "acquire"))
        status = f.call(C_INT, "run", words, f.word(lock, 1))
        f.store(lock, 0, "release")
        return status

    def _spoil_outputs(self, f: Frame, spans: dict[Var, Any]) -> None:
        """What was partly written must not pass for a result."""
        for var in self._written:
            if var.type.dtype.kind == "f" and var not in self.outside:
                start, count = spans[var]
                with f.counting(0, count) as i:
                    f.store(Place(f.item(start, i, var.type.dtype), var.type.dtype), math.nan)
