"""The xla back end, on JAX's default device, and exported modules."""

import logging
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import jax
import numpy as np
import programs
import pytest
from oracle import agrees, assert_same, slope_agrees, wave
from workloads import CASES, loss_of

import loopgrad as lg
from loopgrad.backends.stablehlo import device


def on_xla(f):
    return lg.jit(f, backend="xla")


@pytest.mark.parametrize("name", CASES)
@pytest.mark.long_table
def test_value_and_gradient(name):
    program = getattr(programs, name)
    agrees(program, *CASES[name], backend="xla", rtol=1e-8)
    slope_agrees(loss_of(program), *CASES[name], backend="xla")


def test_indexing_sorting_and_transforms():
    def f(A, places, k):
        B = A.copy()
        B[::-2, 1::3] = A[0, 1::3]
        B[places, k : k + 2] = A[:4, :2]  # The last of two writes to a row stays.
        np.add.at(B[:, ::2], places, 1.0)
        spectrum = np.fft.ifft(np.fft.rfft(A, axis=0) * 1j)
        ordered = np.argsort(np.where(A > 0.5, np.nan, np.round(A)), 0, stable=True)
        products = (A > 0) @ (A < 0).T, np.einsum("ij,kj,i->ki", A, A, A[:, 0])
        A[0] += 1
        return B, B[places, ::-1], spectrum, np.fft.irfft(A, 5), ordered, A[k / 9 < A], products

    agrees(f, wave(5, 7), np.array([3, 0, 3, -1]), 2, backend="xla")


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_an_inverse_real_transform_ignores_the_imaginary_parts_at_its_ends(dtype):
    def f(z):
        return [np.fft.irfft(z, n) for n in (7, 8, 1024, 8192)]

    z = (wave(2, 4097) + 100j).astype(dtype)
    for got, want in zip(on_xla(f)(z), f(z), strict=True):
        np.testing.assert_allclose(got, want, atol=1e4 * np.finfo(dtype).eps)


def test_zero_times_anything_is_zero_in_a_large_product():
    def f(W, x):
        return np.sum(np.where(np.arange(12)[:, None] > 0, x @ W, 0))

    x = wave(12, 11)
    x[0, :2] = np.inf, np.nan
    assert_same(on_xla(lg.grad(f))(wave(11, 10), x), np.tile(x[1:].sum(0), (10, 1)).T)


def test_a_failed_check_is_the_same_exception_and_ends_the_loops():
    def f(x, i):
        if x[0] < -5:
            raise ValueError(f"{x[0]} is too low")
        while x[i] < 1e9:
            i += 1
        return i

    compiled = on_xla(f)
    with pytest.raises(IndexError, match=r"(?s)index 4 is out .* size 4.*while x\[i\]"):
        compiled(wave(4), 0)
    with pytest.raises(ValueError, match=r"-7\.5 is too low"):
        compiled(np.full(4, -7.5), 0)
    assert compiled(np.array([0, 0, np.inf, 0]), 0) == 2


def settle(x):
    while x[0] > 1:
        x = x * 0.99 + np.sin(x) * 1e-3
    return x.sum()


def test_a_tape_that_overflows_grows_and_runs_again(caplog):
    gradient, x = on_xla(lg.grad(settle)), np.array([20.0, 1.0])
    with caplog.at_level(logging.INFO, "loopgrad"):
        for _ in range(2):
            assert_same(gradient(x), lg.grad(settle)(x))
    assert caplog.text.count("with more room") == gradient.compilations == 1


def test_room_grows_in_a_program_that_is_rewritten_for_its_maximum():
    def f(x):
        places = []
        for _ in range(int(x[0])):
            x = np.sin(x)
            places.append(np.argmax(x * x + x))
        return np.array(places)

    agrees(f, np.array([70.0, 1.0, 2.0]), backend="xla")


def test_running_out_of_memory_leaves_later_calls_as_they_were():
    policy = Path("/proc/sys/vm/overcommit_memory")
    is_vast = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 2**36
    if is_vast or not policy.exists() or policy.read_text().strip() == "1":
        pytest.skip("this system might grant 137 GB")
    f = on_xla(lambda n: np.cos(np.arange(n[0])))
    for n in (2**34, 2**39):
        with pytest.raises(MemoryError):
            f(np.array([n]))
    assert_same(f(np.array([2])), np.cos([0, 1]))


def test_an_absurd_array_fails_only_where_it_is_made():
    f = on_xla(lambda x: np.sort(np.arange(10**15) * x[0])[3] if x[0] > 5 else x[1])
    assert f(np.arange(2.0)) == 1
    with pytest.raises(MemoryError):
        f(np.full(2, 9.0))


def test_a_length_is_fixed_until_it_changes():
    f = on_xla(lambda x, n: np.cumsum(np.full(n, x[0])))
    for n in (3, 4, 5, 200, 6):
        assert_same(f(np.ones(1), n), np.arange(1.0, n + 1))
    assert f.compilations == 2
    with pytest.raises(MemoryError):
        f(np.ones(1), 10**15)


@pytest.fixture
def optimised(monkeypatch):
    """The HLO of each module that XLA compiles."""
    texts = []

    class Recorded(device.Loaded):
        def __init__(self, *args):
            super().__init__(*args)
            texts.append(self.executable.hlo_modules()[0].to_string())

    monkeypatch.setattr(device, "Loaded", Recorded)
    return texts


def test_ragged_rows_get_the_room_of_the_longest(optimised):
    rows = [wave(n % 7) for n in range(300)] + [wave(100)]
    found = on_xla(lg.vmap(lambda row: row * row.sum()))(lg.Ragged.from_list(rows))
    assert_same(found.to_list(), [row * row.sum() for row in rows])
    assert "f64[128,301]" in optimised[-1]


def test_a_loop_that_writes_a_little_copies_no_array(optimised):
    x = wave(333)
    on_xla(lg.grad(loss_of(programs.tridiagonal_solve)))(4 + x, x[1:].copy(), x.copy())
    on_xla(programs.pivoted_lu)(wave(33, 33))
    on_xla(programs.cholesky)(np.eye(33))
    for text in optimised:
        assert " while(" in text
        # On a GPU, the kernel that fills several arrays before a loop has copies of one broadcast.
        copy = r"f64\[(333|332|33,33)\]\S* copy\((?!%broadcast\.)"
        assert not re.search(copy, text.partition("ENTRY")[0])
    assert "apart" not in optimised[-1]


def test_a_loop_of_small_arrays_is_one_kernel_and_as_accurate(optimised):
    def f(A):
        for i in range(len(A)):
            A[i] = np.cbrt(A[i])
        return A

    A = np.logspace(-300, 300, 600).reshape(3, 200)
    assert np.allclose(on_xla(f)(A.copy()), np.cbrt(A), 4 * np.finfo(float).eps, 0)
    assert "xla_cpu_small_call" in optimised[0] or jax.default_backend() != "cpu"


def test_branches_that_write_to_large_arrays():
    def f(A, B, x):
        for k in range(len(x)):
            if x[k] > 0.5:
                A[k, np.arange(40) % 7] = x[k] + np.arange(40)
            elif x[k] < -0.5:
                A[:k] += B[k]
                B[k, 1] = A[k, 0]
            elif x[k] > 0:
                B[:, k] *= A[k]
        return A.sum()

    agrees(f, wave(17, 17), wave(17, 17) * 2, wave(17), backend="xla")


def test_float64_stays_and_jax_arrays_are_not_copied(monkeypatch):
    def f(x, y):
        return x + y, x[1:]

    x = jax.numpy.arange(3.0)
    placed, place = [], device.batched_device_put
    monkeypatch.setattr(
        device, "batched_device_put", lambda *a, **k: placed.append(a) or place(*a, **k)
    )
    wanted = f(np.asarray(x), np.full(3, 1e-12))
    assert_same(on_xla(f)(x, np.full(3, 1e-12)), wanted)
    assert len(placed) == 1
    assert not jax.config.jax_enable_x64
    assert_same(lg.jit(f)(x, np.full(3, 1e-12)), wanted)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: print(x), "`print` runs under Python"),
        (lambda x: x + np.random.rand(), "runs under Python"),
        (lambda x: np.linalg.eigvals(np.diag(x)), "eigvals` runs under Python"),
        (lambda x: lg.linalg.qr(np.diag(x), method="lapack"), "needs LAPACK"),
        (lambda x: np.fft.fft(x[x > 0]), "length must be fixed"),
    ],
)
def test_what_cannot_run_on_a_device_is_refused(function, cause):
    with pytest.raises(lg.CompileError, match=f'(?s){cause}.*test_xla.py", line'):
        on_xla(function)(wave(3))


def test_without_jax_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, device.__name__)
    with pytest.raises(lg.CompileError, match="its `xla` extra") as raised:
        on_xla(lambda x: x + 1)(wave(3))
    assert "fault" not in str(raised.value)
    assert "stablehlo.add" in lg.export(lambda x: x + 1, wave(3))


# Exporting.

OFFSET = np.array([True, False])


def step(state, other, rate, index):
    state["x"] -= rate * other + OFFSET
    return {"kept": other[other > 0], "picked": state["x"][index[0]]}


RUNNER = """
    import sys
    import jax, numpy as np
    from jax.extend import backend

    jax.config.update("jax_enable_x64", True)
    device = jax.devices()[0]

    def run(text, *args):
        module = device.client.compile_and_load(text, [device], backend.get_compile_options(1, 1))
        return [np.asarray(x).tolist() for x in module.execute(jax.device_put(list(args)))]

    first, second = sys.stdin.read().split("---")
    x = np.array([-1.0, 2.0])
    print([
        *(run(first, np.ones(2), x, np.array([i])) for i in (1, 2)),
        *(run(second, np.array([start, 1.0])) for start in (1.2, 20.0)),
    ])
    assert "loopgrad" not in sys.modules
"""


def test_exported_modules_run_without_loopgrad():
    x = wave(2)
    first = lg.export(step, {"x": x}, x, 0.5, np.zeros(1, int))
    second = lg.export(lg.grad(settle), x, max_trips=30)
    assert "Result 2 is the new contents of argument 0" in first
    assert re.search(r"1: IndexError at test_xla.py:\d+", first)
    command = [sys.executable, "-c", textwrap.dedent(RUNNER)]
    done = subprocess.run(command, input=f"{first}---{second}", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    fine, out_of_range, gradient, overflowed = eval(done.stdout)
    kept, picked, written, length, status = fine
    assert (kept[:length], picked, written, status) == ([2.0], 0.0, [0.5, 0.0], 0)
    assert_same(np.array(gradient[0]), lg.grad(settle)(np.array([1.2, 1.0])))
    assert (out_of_range[-1], gradient[-1], overflowed[-1]) == (1, 0, 1)


def test_a_tape_with_no_room_is_still_a_valid_module():
    text = lg.export(lg.grad(settle), wave(2), max_trips=0)
    run = device.Loaded(text, [(np.dtype(float), (2,))])
    gradient, status = run([np.zeros(2)])
    assert (gradient.tolist(), status) == ([1, 1], 0)
    assert run([np.full(2, 9.0)])[-1] != 0


def test_factorisations_export_with_no_custom_call():
    def f(A):
        return np.linalg.solve(A, np.linalg.cholesky(A)), np.linalg.eigh(A).eigenvalues

    assert "custom_call" not in lg.export(f, np.eye(40))


def test_no_barrier_splits_the_kernel_of_a_formula():
    text = lg.export(lambda x: np.sqrt(x * x) / x[0] + (x + 0.1 - 0.1) / np.exp(x), wave(9))
    assert set(re.findall(r"optimization_barrier.* -> \(tensor<(\w+)>", text)) == {"f64", "i1"}


def test_export_names_what_has_no_bound():
    with pytest.raises(lg.CompileError, match=r"(?s)while x\[0\] > 1.*max_trips"):
        lg.export(lg.grad(settle), wave(2))
    with pytest.raises(lg.CompileError, match=r"(?s)nothing bounds.*np.ones\(n\[0\]\)"):
        lg.export(lambda n: np.ones(n[0]), np.array([3]), max_trips=5)
