"""A few seeds of the fuzzer, and that its own means work."""

import subprocess
import sys
from pathlib import Path

import fuzz
import pytest
from random_programs import Writer


@pytest.mark.parametrize("seeds", [(0, 9, 18), (14, 45)])
def test_random_programs_match_numpy(seeds):
    reports = []
    assert fuzz.run(seeds, reports.append) == {"ok": len(seeds)}, reports


def test_a_failing_program_is_shrunk():
    def still_fails(source):
        try:
            fuzz.with_result(source, "s")(*fuzz.arguments(0))
        except Exception:
            return False
        return "np.outer" in source

    source = next(x for x in (Writer(i).program("RESULT") for i in range(99)) if still_fails(x))
    small = fuzz.shrink(source, still_fails)
    assert still_fails(small)
    assert len(small.splitlines()) <= 8 < len(source.splitlines())


def test_guard_pages_stop_a_read_past_the_end():
    script = (
        "import ctypes, guard_pages as g; x = g.empty(3, 'f8'); ctypes.string_at(x.ctypes.data, {})"
    )
    runs = [
        subprocess.run([sys.executable, "-c", script.format(count)], cwd=Path(__file__).parent)
        for count in (24, 25)
    ]
    assert [run.returncode for run in runs] == [0, -11]
