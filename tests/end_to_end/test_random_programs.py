"""A few seeds of the fuzzer, and that its own means work."""

import subprocess
import sys
from pathlib import Path

import fuzz
import numpy as np
import pytest
from fuzzing import checks
from fuzzing.shrinking import shrink

from loopgrad import ops


@pytest.mark.parametrize("seeds", [range(16), range(16, 32)])
@pytest.mark.long_table
def test_random_programs_match_numpy(seeds):
    reports = []
    tally = fuzz.run(seeds, reports.append)
    assert not reports
    assert tally["ok"] >= 12


def test_a_planted_fault_is_found_and_shrunk(monkeypatch):
    evaluate = ops.Elementwise.evaluate

    def wrong(self, operands, param):
        return evaluate(self, operands, param) + np.bool_(self.name == "tanh")

    def fails(source):
        return fuzz.verdict(source, seed, checks.values, "reference")[0] == "AssertionError"

    monkeypatch.setattr(ops.Elementwise, "evaluate", wrong)
    for seed in range(0, 400, len(fuzz.DIALECTS)):
        if "tanh" in (source := fuzz.program(seed)) and fails(source):
            break
    small = shrink(source, fails)
    assert fails(small)
    assert "tanh" in small
    assert len(small) < len(source) / 2


def test_guard_pages_stop_a_read_past_the_end():
    script = (
        "import ctypes; from fuzzing.guard_pages import empty;"
        "x = empty(3, 'f8'); ctypes.string_at(x.ctypes.data, {})"
    )
    runs = [
        subprocess.run([sys.executable, "-c", script.format(count)], cwd=Path(__file__).parents[1])
        for count in (24, 25)
    ]
    assert [run.returncode for run in runs] == [0, -11]


def test_stack_checks_stop_a_write_past_the_end():
    text = """define void @write(i64 %index) {
%array = alloca [5 x double], align 32
%place = getelementptr double, ptr %array, i64 %index
store <2 x double> zeroinitializer, ptr %place, align 8
ret void
}"""
    script = f"""if True:
        import ctypes, sys
        from fuzzing.stack_checks import checked
        from loopgrad.backends.llvm.machine_code import engine_with, quick_object_code
        engine = engine_with(quick_object_code(checked({text!r})))
        write = ctypes.CFUNCTYPE(None, ctypes.c_int64)(engine.get_function_address("write"))
        write(int(sys.argv[1]))
    """
    runs = [
        subprocess.run([sys.executable, "-c", script, index], cwd=Path(__file__).parents[1])
        for index in ("3", "4", "-1")
    ]
    assert [run.returncode < 0 for run in runs] == [False, True, True]
    assert runs[0].returncode == 0
