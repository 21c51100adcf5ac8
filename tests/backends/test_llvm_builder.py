"""Native functions that are written with the builder do what they say."""

import ctypes

import pytest

from loopgrad.backends.llvm.builder import Function
from loopgrad.backends.llvm.machine_code import engine_with, quick_object_code
from loopgrad.backends.llvm.procedures import Int, Procedure, exported, global_variable

CALLS = global_variable("calls")


def results(procedure, arguments):
    engine = engine_with(quick_object_code("\n".join(procedure.address.symbols.values())))
    address = engine.get_function_address(procedure.name)
    return list(map(ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(address), arguments))


def test_counted_loops_and_conditions():
    @exported
    def odd_squares(f: Function, n: Int):
        total = f.variable(0)
        with f.counting(0, n) as i, f.when(i % 2):
            f.store(total, f.load(total) + i * i)
        return f.load(total)

    assert results(odd_squares, [-1, 0, 2, 6]) == [0, 0, 1, 35]


def test_breaks_branches_and_early_returns():
    @exported
    def collatz_steps(f: Function, start: Int):
        with f.when(start < 1):
            f.ret(-1)
        latest, steps = f.variable(start), f.variable(0)
        with f.loop():
            n = f.load(latest)
            f.break_unless(n > 1)
            f.either(n & 1, lambda: f.store(latest, 3 * n + 1), lambda: f.store(latest, n >> 1))
            f.store(steps, f.load(steps) + 1)
        return f.load(steps)

    assert results(collatz_steps, [0, 1, 6, 27]) == [-1, 0, 8, 111]


def test_a_call_brings_its_procedure_and_the_globals_of_that():
    @Procedure
    def count(f: Function, by: Int):
        return f.atomic("add", CALLS, by)

    @exported
    def twice(f: Function, by: Int):
        count(f, 1)
        return count(f, by)

    assert results(twice, [10, 100, 0]) == [1, 12, 113]


def test_python_cannot_branch_on_a_value():
    with pytest.raises(TypeError, match="when"):
        bool(Function().value(1) < 2)
