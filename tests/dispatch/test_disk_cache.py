"""The disk cache. Most tests stand in for a new process by running a module's source afresh."""

import dataclasses
import logging
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from oracle import assert_same, wave

import loopgrad as lg
from loopgrad.backends.loop_ir import target
from loopgrad.dispatch import functions
from loopgrad.dispatch.disk import fingerprints, folder
from loopgrad.frontend.host import notices

SIMPLE = "def f(x): return 2 * x"


class Sessions:
    def __init__(self, root):
        self.file, self.cache = root / "program.py", root / "cache"

    def load(self, source):
        functions._shared.clear()
        header = "import collections, dataclasses, enum, numpy as np, loopgrad as lg\n"
        self.file.write_text(header + textwrap.dedent(source))
        self.module = {"__name__": "program"}
        exec(compile(self.file.read_text(), str(self.file), "exec"), self.module)
        return self.module["f"]

    def hits(self, source, *args):
        """Whether the version comes from the disk. Either way, its result must be right."""
        f = self.load(source)
        compiled, args = lg.jit(f), args or (wave(3),)
        assert_same(compiled(*args), f(*args))
        return latest(compiled).is_from_disk

    @property
    def entries(self):
        return sorted(self.cache.glob("*/*"))


def latest(compiled):
    return list(compiled._versions.values())[-1][0]


@pytest.fixture
def new(tmp_path, monkeypatch):
    sessions = Sessions(tmp_path)
    monkeypatch.setenv("LOOPGRAD_CACHE_DIR", str(sessions.cache))
    monkeypatch.delenv("LOOPGRAD_CACHE_MB")
    monkeypatch.setattr(functions, "_shared", {})
    return sessions


PROGRAM = """
    RATE, STEPS, TABLE = 0.5, 2, np.arange(3.0)
    Pair = collections.namedtuple("Pair", "low high")

    class Mode(enum.Enum):
        FAST = 1

    @dataclasses.dataclass
    class Result:
        value: float
        weight: float = 1.0

    class Base:
        def gain(self): return 2.0

    class Model(Base):
        pass

    model, mode = Model(), Mode.FAST

    def helper(x, by=1):
        return x + by

    def f(x):
        for _ in range(STEPS):
            x = helper(x) * RATE + TABLE
        pair = Pair(x.min(), x.max())
        return Result(pair.low * model.gain() * mode.value), pair, mode
"""


def test_new_values_need_no_new_code(new):
    assert not new.hits(PROGRAM)
    assert new.hits(PROGRAM)
    assert new.hits(PROGRAM.replace("0.5, 2, np.arange(3.0)", "0.7, 2, np.ones(3)"))


def test_it_is_never_stale(new):
    assert not new.hits(PROGRAM)
    for old, changed in [
        ("x + by", "x - by"),
        ("by=1", "by=2"),
        ("0.5, 2,", "0.5, 3,"),
        ("np.arange(3.0)", "np.arange(3)"),
        ("low high", "high low"),
        ("FAST = 1", "FAST = 2"),
        ("weight: float = 1.0", "weight: int = 7"),
        ("return 2.0", "return 3.0"),
        ("pass", "def gain(self): return 5.0"),
        ("model, mode =", "range = lambda n: (); model, mode ="),
    ]:
        assert not new.hits(PROGRAM.replace(old, changed)), changed
    assert new.hits(PROGRAM)


def test_shapes_and_guards(new):
    source = "def f(A, axis): return A.sum(axis)"
    calls = [(wave(2, 3), 0), (wave(2, 3), 1), (wave(2, 4), 1), (wave(2, 3, dtype="f4"), 1)]
    assert [new.hits(source, *call) for call in calls * 2] == [False] * 4 + [True] * 4
    for is_warm in (False, True):
        compiled = lg.jit(new.load(SIMPLE))
        for n in range(2 + 10 * is_warm, 20):
            assert_same(compiled(wave(n)), 2 * wave(n))
        assert (compiled.compilations, latest(compiled).is_from_disk) == (2, is_warm)


def test_the_librarys_own_compiled_functions(new):
    source = "def f(carry, x): return carry + x, carry"
    for _ in range(2):
        lg.scan._versions.clear()
        assert_same(lg.scan(new.load(source), 0.0, np.ones(3)), (np.float64(3), np.arange(3.0)))
    assert latest(lg.scan).is_from_disk


def test_other_software_or_another_processor(new, monkeypatch):
    assert not new.hits(SIMPLE)
    monkeypatch.setattr(fingerprints, "_software", fingerprints._software.__wrapped__)
    other = dataclasses.replace(target.host(), features=target.host().features + ",-xop")
    for change in [
        (fingerprints, "_SOURCE", b"edited"),
        (np, "__version__", "2.0.0"),
        (fingerprints.llvm, "llvm_version_info", (1, 0, 0)),
        (target, "host", lambda: other),
    ]:
        assert new.hits(SIMPLE)
        monkeypatch.setattr(*change)
        assert not new.hits(SIMPLE)


def test_errors_name_todays_lines_and_classes(new):
    source = """
        class Negative(Exception): pass
        def f(x):
            if x < 0:
                raise Negative(f"{x:.1f} is negative")
            return x
    """
    for blank_lines, is_warm in [(0, False), (0, True), (2, False)]:
        compiled = lg.jit(new.load("\n" * blank_lines + source))
        with pytest.raises(new.module["Negative"], match=r"-1\.0 is negative") as raised:
            compiled(-1.0)
        assert f'program.py", line {6 + blank_lines}' in raised.value.__notes__[0]
        assert latest(compiled).is_from_disk == is_warm


def test_host_calls_still_run_and_warn(new, monkeypatch, capsys):
    source = """
        def f(x):
            print("sum", round(x.sum()))
            return np.i0(np.packbits(x > 0) / 255), np.fft.rfft(x)
    """
    for is_warm in (False, True):
        monkeypatch.setattr(notices, "_warned_of", set())
        with pytest.warns(lg.HostCallWarning):
            assert new.hits(source, np.ones(4)) == is_warm
        assert capsys.readouterr().out == "sum 4\n" * 2


def test_solvers_and_warnings_are_stored(new):
    source = """
        import warnings
        from scipy import optimize
        def f(x):
            found = optimize.minimize(lambda y: (y @ y, 2 * y), x, jac=True, method="CG")
            if not found.success:
                warnings.warn(found.message)
            return found.x
    """
    assert [new.hits(source) for _ in range(2)] == [False, True]


def test_what_cannot_be_stored_is_left_out(new, caplog):
    caplog.set_level(logging.INFO, "loopgrad")
    source = """
        class Unit(enum.Enum):
            METRE = 1
            @property
            def scale(self): return SCALE
        unit, SCALE = Unit.METRE, 2.0
        def f(x): return x * unit.scale
    """
    assert not new.hits(source)
    assert not new.hits(source.replace("2.0", "3.0"))
    _, pullback = lg.vjp(new.load(SIMPLE), wave(3))
    assert_same(pullback(np.ones(3)), (np.full(3, 2.0),))
    assert not new.entries
    assert "is not stored" in caplog.text


def test_a_damaged_entry_is_compiled_again(new):
    new.hits(SIMPLE)
    (entry,) = new.entries
    sound = entry.read_bytes()
    for damaged in (b"", sound[:-9], sound[:-900] + bytes([sound[-900] ^ 1]) + sound[-899:]):
        entry.write_bytes(damaged)
        assert [new.hits(SIMPLE), new.hits(SIMPLE)] == [False, True]


def test_it_is_private(new, caplog):
    new.hits(SIMPLE)
    (entry,) = new.entries
    for path in (new.cache, entry.parent, entry):
        mode = path.stat().st_mode
        assert not mode & 0o077
        path.chmod(mode | 0o020)
        assert not new.hits(SIMPLE)
        assert f"{path}: other users" in caplog.text
        path.chmod(mode)
        assert new.hits(SIMPLE)


def test_a_folder_that_cannot_be_written_costs_only_time(new, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full)
        assert not new.hits(SIMPLE)
    assert not new.entries
    monkeypatch.setenv("LOOPGRAD_CACHE_DIR", str(new.file / "inside a file"))
    assert not new.hits(SIMPLE)


def test_it_can_be_turned_off(new, monkeypatch):
    monkeypatch.setenv("LOOPGRAD_CACHE_MB", "0")
    assert not new.hits(SIMPLE)
    assert not new.cache.exists()


def test_its_size_is_bounded(new):
    shelves, keys = folder.Folder(new.cache, 20_000), [folder.digest(b"%d" % i) for i in range(60)]
    new.cache.mkdir(0o700)
    (new.cache / "notes.version").write_text("not the cache's")
    for number, key in enumerate(keys):
        shelves.write(key, b"v", bytes(1000))
        for used, age in ((key, number), (keys[0], number + 1)):
            os.utime(next(shelves.read(used))[0], (age, age))
        assert sum(path.stat().st_size for path in new.entries) <= 20_000
    assert [bool(list(shelves.read(key))) for key in (*keys[:2], keys[-1])] == [True, False, True]
    assert (new.cache / "notes.version").exists()


def test_real_processes_share_it(new):
    new.load(SIMPLE)
    new.file.write_text(
        textwrap.dedent("""
            import logging, numpy as np, loopgrad as lg
            logging.basicConfig(level=logging.INFO)
            def loss(A, how):
                return np.sum(A @ A) if how in {"plain", "usual", "other"} else 0.0
            print(lg.grad(loss)(np.ones((400, 400)), "plain")[0, 0])
            import scipy.linalg.cython_blas
            assert scipy.linalg.cython_blas.__pyx_capi__
        """)
    )

    def start(seed):
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, new.file], env=environment, **pipes)

    outputs = [process.communicate() for process in [start(1), start(2)]]
    outputs.append(start(3).communicate())
    assert [printed for printed, _ in outputs] == ["800.0\n"] * 3
    assert outputs[-1][1].startswith("INFO:loopgrad:loaded loss")
    assert not any("Error" in log for _, log in outputs)
    assert len(new.entries) == 1
