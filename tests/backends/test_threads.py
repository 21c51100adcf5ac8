"""Loops on threads: which are shared, that results stay the same, and the life of the pool."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import programs
import pytest
from loop_code import statements
from oracle import agrees, assert_same, define, wave
from workloads import CASES, loss_of

import loopgrad as lg
from loopgrad.backends.cpu.schedule import parallel
from loopgrad.backends.loop_ir.statements import Parallel
from loopgrad.dispatch import functions


@pytest.fixture
def sharing_everything(monkeypatch, use_threads):
    monkeypatch.setattr(parallel, "LEAST", 0)
    monkeypatch.setattr(parallel, "_BLOCK_MULTIPLE", 2)
    monkeypatch.setattr(functions, "_shared", {})
    use_threads(3)


def shared_loops(function, *args):
    return [s for s in statements(function, *args) if isinstance(s, Parallel)]


@pytest.mark.parametrize(
    "expression",
    ["np.exp(A) + 1", "A[2:] - A[:-2]", "A @ A[0]", "A[0] @ A", "A.sum()", "A.max(0)", "A.min(1)"],
)
def test_only_large_nests_are_shared(expression):
    f = define(f"def f(A): return {expression}")
    assert shared_loops(f, np.zeros((600, 600)))
    assert not shared_loops(f, np.zeros((30, 30)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_results_do_not_depend_on_the_number_of_threads(dtype, use_threads):
    def f(A):
        B = np.tanh(A)
        return B.sum(), A[:, 0] @ B, B @ A[0], (A * B).max(0), A.argmax(), (A > 2).any()

    compiled = lg.jit(f)
    for shape in ((700, 501), (33, 9000), (9001, 33), (3, 5)):
        A, results = wave(*shape, dtype=dtype), []
        for count in (1, 2, 7):
            use_threads(count)
            results.append(compiled(A))
        assert_same(results[0], f(A), 1e-2 if dtype is np.float32 else 1e-9)
        assert all(all(map(np.array_equal, results[0], other)) for other in results)


@pytest.mark.parametrize("name", ["householder_qr", "conjugate_gradient", "heat_2d", "rnn"])
def test_gradients_with_every_loop_shared(name, sharing_everything):
    both = lg.value_and_grad(loss_of(getattr(programs, name)))
    assert_same(both(*CASES[name]), lg.jit(both, backend="reference")(*CASES[name]), 1e-8)


@pytest.mark.parametrize(
    ("statement", "is_independent"),
    [
        ("A[i] = np.cumsum(B[i]) * A[i, ::-1]", True),
        ("A[:, i] += np.sort(B[i])", True),
        ("A[i] -= A[0] * np.cumsum(A[i])", True),
        ("for j in range(1, i): A[i, j] += 0.5 * A[i, j - 1]", True),
        ("while abs(A[i, 0]) > 0.01: A[i] *= 0.5", True),
        ("A[i] += A[i - 1]", False),
        ("A[i] += A[:, i]", False),
        ("A[i] += A[5]", False),
        ("A[i // 2] += B[i]", False),
        ("A[int(abs(B[i, 0]) * 3)] += B[i]", False),
        ("for j in range(2): A[i - j] *= B[i]", False),
        ("A[i] += A.ravel()[i : i + 40]", False),
        ("A[i] = total; total += B[i, 0]", False),
        ("B = B * 0.9; A[i] = B[i]", False),
    ],
)
def test_the_users_loops(statement, is_independent, sharing_everything):
    f = define(f"""def f(A, B):
        total = 0.0
        for i in range(1, len(A)):
            {statement}
        return total
    """)
    args = wave(40, 40), wave(40, 40).T.copy()
    agrees(f, *args)
    outer = [x for x in shared_loops(f, *args) if x.is_users and x.count.static == 39]
    assert bool(outer) == is_independent


def test_the_first_failing_trip_is_reported(use_threads):
    @lg.jit
    def f(A, table, picks):
        for i in range(len(A)):
            A[i] = np.exp(np.cumsum(A[i]) * 1e-3) + table[picks[i]]

    use_threads(4)
    for first in (0, 499, 1234, 1999):
        picks = np.where(np.arange(2000) >= first, 10 + np.arange(2000), 0)
        with pytest.raises(IndexError, match=f"index {10 + first} "):
            f(wave(2000, 200), wave(5), picks)


def test_callers_on_several_threads(use_threads):
    use_threads(3)
    f = lg.jit(lambda x: np.exp(x).sum())
    inputs = [wave(200_000) + i for i in range(4)] * 20
    expected = list(map(f, inputs))
    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(f, inputs)) == expected


def test_a_bad_setting_is_refused(use_threads):
    with pytest.raises(ValueError, match="positive integer"):
        use_threads("many")


def test_the_pool_sleeps_follows_affinity_and_survives_a_fork():
    script = """
        import os, pathlib, time, numpy as np, loopgrad as lg

        def others():
            everyone = pathlib.Path("/proc/self/task").iterdir()
            tasks = [x for x in everyone if int(x.name) != os.getpid()]
            return [(x / "stat").read_text().rpartition(")")[2].split()[0] for x in tasks]

        def in_child(cores):
            if os.fork() == 0:
                os.sched_setaffinity(0, cores)
                time.sleep(0.15)
                os._exit(f(x) != total or len(others()) != min(len(cores), 64) - 1)
            assert os.wait()[1] == 0

        f, x = lg.jit(lambda x: np.exp(x).sum()), np.linspace(0, 1, 10**6)
        total, cores = f(x), os.sched_getaffinity(0)
        while set(others()) - {"S"}:
            time.sleep(0.01)
        in_child(cores)
        in_child({min(cores)})
    """
    settings = {k: v for k, v in os.environ.items() if k != "LOOPGRAD_NUM_THREADS"}
    command = [sys.executable, "-c", textwrap.dedent(script)]
    subprocess.run(command, env=settings, check=True, timeout=100)


def test_helpers_round_as_their_caller_does(sharing_everything):
    """A thread inherits the mode of the one that starts it, and XLA's flush subnormals to zero."""
    torch = pytest.importorskip("torch")
    halved, x = lg.jit(lambda x: np.sin(x) / 2), np.full(2_000_000, 1e-310)
    try:
        for flushes in (True, False) * 10:
            torch.set_flush_denormal(flushes)
            found = np.count_nonzero(halved(x).view(np.int64))
            assert found == (0 if flushes else len(x))
    finally:
        torch.set_flush_denormal(False)
