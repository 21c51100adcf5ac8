"""Code that cannot be compiled runs in Python: on its real values, once, and in order."""

import collections
import datetime
import inspect
import io
import json
import logging
import os
import queue
import re
import sys
import time
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy
from oracle import agrees, assert_same, define, slope_agrees, wave

import loopgrad as lg
from loopgrad.frontend.host import journal
from loopgrad.frontend.host.fallback import calling

pytestmark = pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")


class Model:
    def __init__(self):
        self.calls, self.data = 0, wave(3)

    def gap(self, t):
        self.calls += 1
        return t - self.data[0]

    def spoil(self, t):
        self.data[1] = t
        return t


NAMES = {
    x.__name__: x
    for x in (Model, datetime, inspect, io, json, os, queue, re, scipy, time, zlib, Path)
}


def program(source, **names):
    return define(f"def f(x, n):\n {source.replace(' | ', chr(10) + ' ')}", **NAMES, **names)


def host_calls(f, *args):
    return re.findall(r"host<(.*?)>", str(f.lower(*args)))


# ---- Before the compiled part


@pytest.mark.parametrize(
    "source",
    [
        "b, a = scipy.signal.butter(n, 0.2) | return np.sum(b) * x + a[-1]",
        "return x[scipy.signal.find_peaks(x[1:] ** 2, height=0.1)[0]]",
        "w = 0 | for i in range(3): |  v = scipy.special.roots_legendre(n)[1] |  v *= i"
        " |  w += v[0] | return w * x",
        "return x * float(re.search(r'k=([0-9.]+)', f'k={n}.5').group(1))",
        "return x * json.loads('{\"rate\": [0.5, 2]}')['rate'][0]",
        "return x * (datetime.date(2020, n, 1) - datetime.date(2020, 1, 1)).days",
        "return x, os.path.join('runs', str(n))",
        "return scipy.spatial.cKDTree(x[:, None], copy_data=True).query([[0.1]], k=n)[0] * 2",
    ],
)
def test_what_the_inputs_decide_runs_before_the_compiled_part(source, monkeypatch):
    monkeypatch.setattr(calling, "Trial", None)
    monkeypatch.setattr(calling, "WARNS_OUTSIDE_LOOPS", False)
    compiled = lg.jit(f := program(source), backend="reference")
    with warnings.catch_warnings(action="error", category=lg.HostCallWarning):
        for size, n in (9, 2), (12, 3), (7, 4):
            agrees(f, wave(size), n, compiled=compiled)
    assert not host_calls(compiled, wave(9), 2)


def test_the_prelude_runs_once_a_call_and_sees_a_file_change(tmp_path):
    def f(x, path):
        return sum(np.loadtxt(path)[i] * x**i for i in range(3))

    opened, path, slope = [], str(tmp_path / "weights.txt"), lg.jit(lg.grad(f))
    sys.addaudithook(lambda event, args: event == "open" and args[0] == path and opened.append(1))
    for weights in [1, 2, 3], [4, 5, 6, 7], [0, 1, 0, 0, 0]:
        np.savetxt(path, weights)
        opened.clear()
        np.loadtxt(path)
        once = len(opened)
        assert slope(2.0, path) == weights[1] + 4 * weights[2]
        assert len(opened) == 2 * once


@pytest.mark.parametrize(
    "source",
    [
        "lg.callback(np.save, None, n, x) | return np.load(n)",
        "def g(k): |  a = np.load(n) |  np.save(n, a + 1) |  return g(k - 1) + a if k > 0 else a"
        " | return g(int(x[0]))",
    ],
)
def test_a_read_of_a_file_sees_every_write_before_it(source, tmp_path):
    path, found = str(tmp_path / "x.npy"), []
    for f in program(source), lg.jit(program(source), backend="reference"):
        np.save(path, np.zeros(2))
        found.append(f(np.full(2, 3.0), path))
    assert_same(*found)


def test_what_a_branch_guards_is_not_run_early():
    f = program("return scipy.special.roots_legendre(n)[0].sum() + x if n < 9 else x")
    compiled = lg.jit(f)
    for n in 3, 10**12:
        agrees(f, 1.0, n, compiled=compiled, strict=False)


# ---- In its place


@pytest.mark.parametrize(
    "source",
    [
        # It takes a function.
        "return scipy.optimize.minimize_scalar(lambda t: np.sum((x - t) ** 4) + n).x + x",
        "y = np.sort(x) | def g(t, k=2): |  return t**3 + k * t - y[0]"
        " | return [scipy.optimize.ridder(g, -5, 5 + i) for i in range(n)]",
        "seen = [] | count = 0 | def g(t): |  nonlocal count |  count += 1 |  seen.append(float(t))"
        " |  return np.cos(t) - t | r = scipy.optimize.toms748(g, 0, n) | return r, count, seen",
        "def g(k): |  return 1 if k < 1 else k * g(k - 1)"
        " | return scipy.ndimage.generic_filter(x, lambda w: w.max() * g(n), 3)",
        "fits = [scipy.optimize.minimize_scalar(lambda t: (t - v) ** 2 + v) for v in x[x > 0]]"
        " | return min(fits, key=lambda r: r.fun).x, len(repr(fits))",
        "return sorted(Path(str(v)) for v in x[x > 0])",
        # It writes to an argument.
        "y = np.cumsum(x) | scipy.ndimage.spline_filter1d(y, output=y) | return y",
        "y = x * 2 | scipy.ndimage.spline_filter1d(y, output=y) | return y",
        "for i in range(n): |  scipy.ndimage.spline_filter1d(x[i:], output=x[i:]) | return x[0]",
        "io.BytesIO(np.arange(9.0).tobytes()).readinto(x) | return x.sum()",
        "A = scipy.sparse.lil_matrix((n, n)) | for i in range(n): |  A[i, i] = x[i]"
        " | return A.sum()",
        "t = 0 | for i in range(n): |  p = np.poly1d([1.0, n]) |  p[0] += 1 |  t += p(2)"
        " | return t",
        "q = queue.Queue() | q.put(x[0]) | return q.get() + q.qsize()",
        "return inspect.getfullargspec(Model().gap).args",
        "d = json.loads(json.dumps({str(k): [] for k in range(70 + n)}) + ' ' * int(x[0] > 0))"
        " | d['new'] = n | return zlib.crc32(b'', n), d['new']",
        # Its result has several forms.
        "t = 0 | for v in x: |  m = re.match('-0[.](.)', str(v)) |  if m is not None:"
        " |   t += int(m.group(1)) | return t",
        "return [len(str(v).split('1')) for v in x]",
        "return float(f'{x[0]:.2f}') + int(io.StringIO(f'{n}').readline())",
        "return sum(zlib.crc32(str(v).encode()) for v in x)",
        "try: |  return json.loads(str(x[0]) + 'x' * n) | except ValueError: |  return -1.0",
    ],
)
def test_python_runs_what_cannot_be_compiled(source):
    compiled = lg.jit(f := program(source), backend="reference")
    for n in 2, 3, 0:
        agrees(f, wave(9), n, compiled=compiled, raises=ValueError, strict=False)


def test_a_call_that_starts_again_repeats_nothing(backend, tmp_path, capsys):
    def f(x, rng, folder, log):
        for i in range(3):
            x += rng.normal(size=len(x))
            print("trip", i)
            log.append(i)
            with open(folder / "log.txt", "a") as file:
                file.write(f"{i}\n")
            np.save(folder / "x.npy", x)
            x[0] = np.load(folder / "x.npy")[-1] + scipy.stats.vonmises.rvs(1.0, random_state=rng)
        with open(folder / "log.txt") as file:
            return sum(int(line) for line in file) + rng.random()

    seen = []
    for name, function in ("plain", f), ("compiled", lg.jit(f, backend=backend)):
        (folder := tmp_path / name).mkdir()
        x, rng, log = wave(4), np.random.default_rng(1), []
        results = [function(x, rng, folder, log) for _ in range(2)]
        text = (folder / "log.txt").read_text(), capsys.readouterr().out
        seen.append((results, x, rng.random(), log, text))
    assert_same(*seen)


def test_a_late_call_may_still_start_again(capsys):
    source = "x += 1 | print(x[0]) | return zlib.crc32(b'a', n) if x[0] > 6 else time.time() < 0"
    compiled, f, ours, theirs = lg.jit(program(source)), program(source), np.zeros(2), np.zeros(2)
    for _ in range(12):
        assert (compiled(ours, 1), *capsys.readouterr()) == (f(theirs, 1), *capsys.readouterr())
    assert compiled._entries
    assert_same(ours, theirs)


def test_checks_clocks_and_logs_leave_a_derivative_alone(caplog):
    def f(x):
        start = time.perf_counter()
        np.testing.assert_array_less(x, 5.0)
        total = np.sum(np.sin(x))
        logging.getLogger("fit").warning("%.2f after %s", total, time.perf_counter() >= start)
        return total

    slope = lg.jit(lg.grad(f))
    with warnings.catch_warnings(action="error"):
        assert_same(slope(wave(3)), np.cos(wave(3)))
    assert caplog.messages == [f"{np.sin(wave(3)).sum():.2f} after True"]
    assert slope.compilations == 1
    with pytest.raises(AssertionError, match="not strictly ordered"):
        slope(wave(3) + 9)


@pytest.mark.parametrize("clock", ["time.monotonic_ns", "datetime.datetime.now"])
def test_a_clock_is_read_in_its_place(clock):
    f = program(f"a = {clock}() | time.sleep(0.01) | return {clock}() > a")
    assert lg.jit(f, backend="reference")(0, 0)


def test_a_log_names_the_users_line_and_is_free_below_its_level(caplog):
    log = logging.getLogger("model")
    compiled = lg.jit(program("for v in x: |  log.info('%s', v) | return x", log=log))
    assert not host_calls(compiled, wave(3), 0)
    for level, count in (logging.WARNING, 0), (logging.INFO, 3), (logging.ERROR, 0):
        caplog.clear()
        with caplog.at_level(level, "model"):
            compiled(wave(3), 0)
        assert [(x.funcName, x.lineno) for x in caplog.records] == [("f", 3)] * count
    source = "log.setLevel(n) | log.info('seen') | log.setLevel(0) | log.info('unseen')"
    lg.jit(program(source, log=log))(0, logging.INFO)
    assert caplog.messages == ["seen"]


def test_a_placeholder_of_nones_leaves_a_derivative_alone():
    f = program("m = Model() | m.last = np.array([[None] * n]).T | return np.sum(m.data * x * x)")
    slope_agrees(f, wave(3), 2, backend="reference")


def test_a_derivative_is_not_lost_in_a_file_or_a_closure(tmp_path):
    for source in (
        "np.save(n, x) | return np.load(n).sum()",
        "return scipy.optimize.golden(lambda t: (t - x[0]) ** 2)",
    ):
        with pytest.raises(lg.CompileError, match="passes through"):
            lg.grad(program(source))(wave(3), str(tmp_path / "x.npy"))


def test_python_may_change_only_what_compiled_code_does_not_read():
    ridder = scipy.optimize.ridder
    compiled, ours, theirs = (
        lg.jit(f := program("return ridder(x.gap, -n, n) * x.data", ridder=ridder)),
        Model(),
        Model(),
    )
    assert_same((compiled(ours, 5), ours.calls), (f(theirs, 5), theirs.calls))
    for source, cause in [
        ("return ridder(x.gap, -n, n) * x.calls", "has changed an object"),
        ("a = x.calls | return ridder(x.gap, -n, n) * a", "has changed an object"),
        ("return ridder(x.spoil, -n, n) * x.data", "has changed an object"),
        ("x.data[0] = 1 | return ridder(x.gap, -n, n)", "cannot see"),
        ("global K | K = 2.5 | return scipy.optimize.golden(lambda t: abs(t - K))", "cannot see"),
    ]:
        with pytest.raises(lg.CompileError, match=cause):
            compiled = lg.jit(program(source, ridder=ridder, K=1.0), backend="reference")
            for _ in range(2):  # What the first call reads late, it may read right.
                assert_same(compiled(Model(), 5), program(source, ridder=ridder)(Model(), 5))


def test_what_python_keeps_or_hands_out_is_never_stale():
    start = (
        "k = x[0] | w = x + 1 | h = [] | s = RK45(lambda t, y: h.append(t) or -k * w * y, 0, x, 5)"
    )
    names = {"RK45": scipy.integrate.RK45}
    f = program(f"{start} | a = s.y | s.step() | s.step() | return s.y + a", **names)
    agrees(f, wave(3), 0, backend="reference")
    for rest, cause in [
        ("k = 5.0 | s.step() | return s.y", "has kept"),
        ("w *= 2 | s.step() | return s.y", "has kept|may also change"),
        ("q = queue.Queue() | q.put(w) | w *= 2 | return q.get()", "has kept"),
        ("s.step() | return len(h)", "shares with"),
        ("a = s.K | s.step() | return a.sum()", "shares with"),
    ]:
        with pytest.raises(lg.CompileError, match=cause):
            lg.jit(program(f"{start} | {rest}", **names), backend="reference")(wave(3), 0)


def test_a_call_that_has_had_too_much_says_so_and_loses_nothing(monkeypatch):
    monkeypatch.setattr(journal, "_MOST_BYTES", 1000)
    f = program("x += 1 | for i in range(n): |  time.time() | return zlib.crc32(b'a', n)")
    compiled, x = lg.jit(f, backend="reference"), np.zeros(2)
    with pytest.raises(lg.CompileError, match="cannot start again"):
        compiled(x, 20)
    assert (compiled(x, 20), x.tolist()) == (zlib.crc32(b"a", 20), [1, 1])


# ---- Installed packages

PACKAGE = """
import inspect, io, zlib
import numpy as np

def checked(x):
    class Local: ...
    if np.any(np.isnan(x)):
        raise ValueError("NaN in " + inspect.stack()[0].function)
    return x

def odd(x):
    class Local: ...
    return 2 * x

def model(x):
    return np.sum(np.sin(checked(x)))

def late(x, log):
    x = checked(x) * (1 if log is None else noted(log))
    class Local: ...
    return x + 1

def noted(log):
    class Local: ...
    return log.write("once")

def constant(name):
    file = io.StringIO("a 1\\nb 2\\n")
    table = {}
    while line := file.readline():
        key, text = line.split()
        table[key] = zlib.crc32(text.encode()) % 7 + len(zlib.compress(line.encode()))
    return table[name]

def wrapped(x):
    class Local:
        value = x
    return Local()

class Scaler:
    def __init__(self):
        self.count = 0
    def scaled(self, x):
        class Local: ...
        self.count += 1
        return x / self.count
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "bought-1.0.dist-info").mkdir()
    (tmp_path / "bought.py").write_text(PACKAGE)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("bought")
    del sys.modules["bought"]


def test_python_runs_the_innermost_function_of_a_package_that_is_refused(package):
    with pytest.warns(lg.HostCallWarning, match="`bought.checked` is not compiled.*`class`"):
        slope_agrees(lambda x: package.model(x * x), wave(4))
    with pytest.raises(ValueError, match="NaN in checked"):
        lg.jit(package.model)(np.full(3, np.nan))
    with pytest.raises(lg.CompileError, match=r"passes through `bought\.odd`.*`class`"):
        lg.grad(lambda x: package.odd(x))(1.0)
    source = "s = p.Scaler() | return [s.scaled(x) for _ in range(n)], s.count"
    agrees(program(source, p=package), wave(2), 3, backend="reference")


def test_a_function_that_is_refused_late_repeats_no_effect(package):
    agrees(lambda x: package.late(x, None), wave(3), backend="reference")
    compiled, log = lg.jit(lambda x, log: package.late(x, log), backend="reference"), io.StringIO()
    with pytest.raises(lg.CompileError, match="cannot be run twice"):
        compiled(wave(3), log)
    assert_same((compiled(wave(3), log), log.getvalue()), (4 * wave(3) + 1, "onceonce"))


def test_a_function_that_mostly_calls_python_is_left_to_it(package):
    with pytest.warns(lg.HostCallWarning, match="`bought.constant` is not.*mostly calls"):
        slope_agrees(lambda x: x * package.constant("b"), np.array(1.0), backend="reference")


def test_a_class_that_each_call_defines_compiles_once(package):
    source = "P = namedtuple('P', ['a', 'b'], defaults=[2]) | p = P(x * x) | return p.a * p.b"
    slope_agrees(program(source, namedtuple=collections.namedtuple), np.array(1.5), 0)
    compiled = lg.jit(lambda x: package.wrapped(x).value + 1, backend="reference")
    assert [compiled(x) for x in (1.0, 2.0, 3.0)] == [2, 3, 4]
    (version,) = next(iter(compiled._versions.values()))
    assert (compiled(4.0), version.retired_for) == (5, "")
