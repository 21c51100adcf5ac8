"""What is compiled again after an edit, the line of progress, and Ctrl-C."""

import io
import sys
import threading
import time

import numpy as np
import pytest
from long_programs import define, long
from oracle import slope_agrees, wave

import loopgrad as lg
from loopgrad.backends.cpu import building
from loopgrad.backends.llvm import machine_code
from loopgrad.dispatch import functions, progress

ARGS = np.linspace(0, 1, 20), np.eye(20), 2


@pytest.fixture
def compiled_units(monkeypatch):
    units, compile_unit = [], machine_code.object_code
    monkeypatch.setattr(building, "_recent", {})
    monkeypatch.setattr(functions, "_shared", {})
    monkeypatch.setattr(machine_code, "object_code", lambda *x: units.append(x) or compile_unit(*x))
    return units


def stages(*rates):
    loop = """
    for i in range(n):
        x[1:] += {} * np.sin(A[i, 1:] * x[:-1])
        total += np.max(x) * x[n + i]"""
    return define("".join(map(loop.format, rates)))


def test_after_an_edit_another_process_compiles_only_what_changed(
    compiled_units, monkeypatch, tmp_path
):
    monkeypatch.setenv("LOOPGRAD_CACHE_MB", "99")
    monkeypatch.setenv("LOOPGRAD_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(building, "_WORTH_STORING", 0)
    lg.jit(stages(0.1, 0.2, 0.3, 0.4, 0.5))(*ARGS)
    assert len(compiled_units) >= 5
    compiled_units.clear(), building._recent.clear()
    edited = stages(0.1, "0.2 * x[i + n] / n", 0.3, 0.4, 0.5)
    assert lg.jit(edited)(*ARGS) == pytest.approx(edited(*ARGS))
    assert len(compiled_units) == 2  # That loop, and what calls it.


def test_a_failure_in_a_piece_is_the_right_one():
    f = define(
        "".join(
            f"\n    for i in range(n):\n        x[1:] += np.sin(x[:-1]) * x[i + {k}]"
            for k in range(5)
        )
    )
    for n in (17, 18, 20):
        with pytest.raises(IndexError, match=rf"index 20 .*\n.*\n.*x\[i \+ {21 - n}\]"):
            lg.jit(f)(*ARGS[:2], n)


@pytest.mark.parametrize("leaving", ["return total", "continue"])
def test_the_gradient_of_a_chain_of_branches_grows_as_its_source_does(leaving):
    def chain(arms):
        arm = "\n        total = np.sin(total + t)\n        if total > {}:\n            " + leaving
        return define("    for t in x:" + "".join(arm.format(1 - k / 40) for k in range(arms)))

    short, longer = (len(str(lg.grad(chain(n)).lower(*ARGS)).split()) for n in (20, 40))
    assert longer < 2.3 * short
    f = chain(14)
    slope_agrees(lambda x: f(x, None, 0), 0.3 * wave(12))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_only_someone_who_is_watching_sees_progress(stream, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", shown := stream())
    with progress.showing_progress("model"), progress.showing_progress("inner"):
        while stream is Terminal and not shown.getvalue():
            time.sleep(0.001)
    *lines, blank, end = ["", *shown.getvalue().split("\r")]
    assert any(x.startswith("loopgrad is compiling model") for x in lines) == (stream is Terminal)
    assert "inner" not in shown.getvalue() and not (blank + end).strip()


def test_an_interrupt_leaves_no_thread_and_a_working_compiler(compiled_units, monkeypatch):
    compile_unit, f = machine_code.object_code, long(2)

    def interrupted(*args):
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        return compile_unit(*args)

    threads, compiled = threading.active_count(), lg.jit(f)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(machine_code, "object_code", interrupted)
        compiled(*ARGS)
    assert threading.active_count() == threads
    assert compiled(*ARGS) == pytest.approx(f(*ARGS))
