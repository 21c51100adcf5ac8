"""Arguments that are not in C order: used where they lie, by few versions."""

import numpy as np
import pytest
from fuzzing import guard_pages
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from oracle import assert_same, wave

import loopgrad as lg
from loopgrad.dispatch import functions, versions


def is_in_place(compiled, *args):
    version, leaves = compiled.resolve(args)
    return any(leaves.values[leaf] is args[0] for leaf in version.in_place)


def guarded(*shape, dtype=float):
    """Its last element is the last before a page that may not be read."""
    x = wave(*shape) + 1j * wave(*shape) ** 2 if dtype is complex else wave(*shape, dtype=dtype)
    return guard_pages.guarded(x)


VIEWS = {
    "transposed": lambda n, m: guarded(m, n).T,
    "column": lambda n, m: guarded(n, m)[:, -1],
    "reversed": lambda n, m: guarded(n, m)[::-1, ::-2],
    "every other": lambda n, m: guarded(2 * n * m - 1)[::2],
    "interior": lambda n, m: guarded(n, m)[1:, 1:],
    "broadcast": lambda n, m: np.broadcast_to(guarded(m), (n, m)),
    "complex": lambda n, m: guarded(m, n, dtype=complex)[::-1].T,
    "windows": lambda n, m: sliding_window_view(guarded(n + m), m),
    "three axes": lambda n, m: guarded(5, n, m)[:, ::2].transpose(2, 0, 1),
    "small ints": lambda n, m: guarded(n, m, dtype=np.int16)[::2].T,
    "bools": lambda n, m: guarded(n, m, dtype=bool)[:, ::3],
    "imaginary parts": lambda n, m: guarded(n, m, dtype=complex).imag,
}


@pytest.mark.long_table
@pytest.mark.parametrize("name", VIEWS)
def test_one_more_version_reads_every_shape_in_place(name, monkeypatch):
    def f(x):
        return (x * x).sum(axis=0), x[1:] * x[-1], x.T, x.strides[0]

    python_calls, run = [], versions.Version.run
    monkeypatch.setattr(versions.Version, "run", lambda *call: python_calls.append(1) or run(*call))
    monkeypatch.setattr(functions, "_shared", {})
    compiled = lg.jit(f)
    for shape in [(9, 23), (12, 41), (7, 29), (35, 11), (5, 47), (16, 64)]:
        x = VIEWS[name](*shape)
        assert_same(compiled(x), f(x))
        assert np.shares_memory(compiled(x)[2], x)
    assert compiled.compilations == 2 and len(python_calls) == 5
    assert is_in_place(compiled, x)


def test_an_entry_turns_away_other_strides():
    def f(x):
        return x + 1

    compiled, z = lg.jit(f), wave(400).view(complex)
    odd = np.ndarray(20, complex, z, strides=40)
    unaligned = np.ndarray(20, complex, np.ones(700, np.uint8), 1, 32)
    for x in [z[::2], *[z[::3]] * 4, z[::-3], z, odd, unaligned, np.broadcast_to(z[0], 9), z[::7]]:
        assert_same(compiled(x), f(x))


def by_rows(A, steps):
    total = np.zeros(A.shape[1])
    for _ in range(steps):
        for i in range(len(A)):
            total = 0.5 * total + A[i]
    return total


def by_columns(A, steps):
    return by_rows(A.T, steps)


def by_elements(A, steps):
    total = 0.0
    for _ in range(steps):
        for i in range(A.shape[0]):
            for j in range(A.shape[1]):
                total = 0.5 * total + A[i, j]
    return total


def by_products(A, steps):
    x = np.ones(A.shape[1])
    for _ in range(steps):
        x = np.tanh(A @ x) @ A
    return x


def once(A, _):
    return by_elements(A, 1)


@pytest.mark.parametrize("f", [by_rows, by_columns, by_elements, by_products, once])
def test_what_loops_go_over_again_across_its_grain_is_copied(f):
    for A, copying in [(wave(20, 30).T, (by_rows, by_elements)), (wave(20, 30)[::2], [by_columns])]:
        assert ("= strided" in str(lg.jit(f).lower(A, 9))) == (f not in copying)


def shift(A, x):
    old = A[0].copy()
    A *= 2
    A[1:] += A[:-1]
    A[2, ::-2] = x
    A[0, 1] = A[-1].sum()
    return old


def sweep(A, x):
    for i in range(1, len(A)):
        A[i] += x * A[i - 1]


@pytest.mark.parametrize("f", [shift, sweep])
def test_a_write_touches_only_the_arrays_own_elements(f):
    compiled = lg.jit(f)
    for shape in [(9, 20), (70, 50), (8, 31), (13, 12), (11, 17)]:
        ours, theirs = guarded(*shape), wave(*shape)
        assert_same((compiled(ours[::-2, 1:].T, 0.5), ours), (f(theirs[::-2, 1:].T, 0.5), theirs))
    assert is_in_place(compiled, ours[::-2, 1:].T, 0.5) == (f is shift)
    with pytest.raises(lg.CompileError, match="shares memory with itself"):
        compiled(as_strided(wave(100)[50:], (7, 5), (8, -16)), 0.5)


def test_nothing_is_written_before_its_time():
    def f(x):
        new = x * 2
        if new.max() > 1:
            raise ValueError
        x[:] = new

    x = wave(200)
    with pytest.raises(ValueError):
        lg.jit(f)(x[::2])
    assert_same(x, wave(200))


def test_writes_and_overlaps(backend):
    def f(out, x):
        out += 2 * x
        return x.sum()

    compiled = lg.jit(f, backend=backend)
    ways = [
        *[lambda A: (A[0], wave(12)[::-2])] * 4,
        lambda A: (A[0], A.ravel()[10::-2]),
        lambda A: (A[:, 0], A[:, 1]),
    ]
    for way in ways:
        ours, theirs = wave(6, 6), wave(6, 6)
        assert_same((compiled(*way(ours)), ours), (f(*way(theirs)), theirs))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["transposed", "reversed", "interior", "broadcast", "windows"])
def test_products_derivatives_and_maps(name):
    def f(A):
        return np.sum(np.sin(A.T @ A / 50) * A[0]) + np.sort(A, axis=1)[3] @ A[:, ::-1][1] ** 2

    for g in (
        f,
        lg.grad(lambda A: np.sum(np.tanh(A @ A.T))),
        lg.vmap(np.cumsum),
        np.linalg.svdvals,
    ):
        compiled = lg.jit(g)
        for shape in [(150, 300), (310, 170)]:
            A = VIEWS[name](*shape)
            np.testing.assert_allclose(compiled(A), compiled(A.copy()), 1e-7, 1e-7)


def test_the_disk_cache_keeps_what_is_in_place(monkeypatch, tmp_path):
    monkeypatch.setenv("LOOPGRAD_CACHE_MB", "10")
    monkeypatch.setenv("LOOPGRAD_CACHE_DIR", str(tmp_path))
    for is_from_disk in (False, True):
        monkeypatch.setattr(functions, "_shared", {})
        compiled = lg.jit(once)
        for A in (wave(5, 4).T, wave(3, 7).T, wave(6, 9).T):
            assert_same(compiled(A, 0), once(A, 0))
            assert compiled.resolve((A, 0))[0].is_from_disk == is_from_disk
