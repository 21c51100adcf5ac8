"""The code that the `cpu` back end makes: its structure, and its results on other processors."""

import dataclasses
import platform

import numpy as np
import programs
import pytest
from loop_code import in_loops, statements
from oracle import agrees, assert_same, define, wave
from workloads import CASES, loss_of

import loopgrad as lg
from loopgrad.backends import fourier_routines
from loopgrad.backends.cpu import compiling
from loopgrad.backends.cpu.emit.emission import emit
from loopgrad.backends.llvm import machine_code
from loopgrad.backends.loop_ir import target
from loopgrad.backends.loop_ir.expressions import Kind
from loopgrad.backends.loop_ir.statements import (
    Assign,
    Gemm,
    Nest,
    Parallel,
    Reserve,
    Scheduled,
    walk_statements,
)
from loopgrad.backends.loop_ir.target import Target
from loopgrad.dispatch import functions

SKYLAKE = Target.of(
    "x86_64-unknown-linux-gnu",
    "skylake-avx512",
    "+avx2,+fma,+avx512f,+avx512bw,+avx512vl,+avx512dq",
)
NEOVERSE = Target.of("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon")


def test_loops_are_vector_code_at_the_hosts_width():
    found = statements(programs.householder_qr, np.zeros((50, 50)))
    assert max(s.width for s in found if isinstance(s, Assign)) == target.host().vector_bytes // 8


@pytest.mark.parametrize(
    "name", ["householder_qr", "pivoted_lu", "cholesky", "jacobi_singular_values"]
)
@pytest.mark.parametrize("transform", [lg.jit, lambda f: lg.grad(loss_of(f))])
def test_no_trip_copies_the_whole_matrix(name, transform):
    found = in_loops(
        statements(transform(getattr(programs, name)), np.zeros((90, 90)), scheduled=False)
    )
    assert found
    assert not [
        s for s in found if isinstance(s, Nest) and [a.extent.static for a in s.axes] == [90, 90]
    ]


@pytest.mark.parametrize("name", ["kalman_loglik", "adaptive_ode"])
def test_small_arrays_need_no_memory(name):
    found = statements(getattr(programs, name), *CASES[name])
    assert not [s for s in found if isinstance(s, Reserve)]


def test_elementwise_work_is_one_loop_into_the_result():
    (nest,) = statements(
        lambda x: np.tanh(2 * x + 1) * np.exp(-x[::-1]), np.zeros(999), scheduled=False
    )
    assert nest.outputs[0].target.storage.kind is Kind.OUTPUT


def test_only_large_products_go_to_blas():
    for n, expected in ((8, False), (300, True)):
        found = statements(lambda A: A @ A.T, np.zeros((n, n)))
        assert any(isinstance(s, Gemm) for s in found) == expected


@pytest.mark.parametrize(("rows", "sums"), [(12, 8), (16, 16)])
def test_a_tall_product_fills_more_of_avx512s_registers(rows, sums):
    program = lg.jit(lambda A, B: A @ B).lower(np.zeros((rows, 40)), np.zeros((40, 32))).program
    found = walk_statements(compiling.plan_for(program, SKYLAKE).body)
    assert max(len(s.pairs) for s in found if isinstance(s, Assign)) == sums


@pytest.mark.parametrize(
    ("rows", "columns", "dtype"), [(16, 16, "f8"), (23, 51, "f4"), (37, 7, "f8"), (21, 35, "i4")]
)
def test_products_whose_last_tiles_are_partial(rows, columns, dtype):
    def f(A, B, k):
        return A @ B, A[:, k:] @ B[k:, k:], A.T @ (A @ B), (A[:, :, None] - B).max(1)

    whole = np.random.default_rng(rows).integers
    agrees(f, *(whole(-9, 9, shape).astype(dtype) for shape in ((rows, 19), (19, columns))), 2)


@pytest.mark.parametrize(
    ("step", "is_packed_once"),
    [
        ("h = np.tanh(h @ W.T) @ W", True),
        ("h = np.einsum('jk,ik->ij', W, h) @ W + (h @ W.T).sum()", True),
        ("h = h @ (2 * W[::-1]).T @ W", None),
        ("h = (np.stack((h, -h / 2)) @ W.T).max(0) @ W", True),
        ("h = (W @ h.T).T @ W", None),
        ("h = np.tanh(h @ W.T) @ W; W[t] += h[0]", False),
    ],
)
def test_a_loop_transposes_a_factor_once_unless_it_changes(step, is_packed_once):
    f = define(f"""def f(W, h, steps):
        for t in range(steps):
            {step}
        return np.sin(h).sum()
    """)
    compiled, gradient = lg.jit(f), lg.grad(f, (0, 1))
    reference = lg.jit(gradient, backend="reference")
    for steps in (0, 1, 3):
        args = wave(24, 17) / 9, wave(19, 17), steps
        agrees(f, *args, compiled=compiled)
        assert_same(gradient(*args), reference(*args), 1e-9)
    if is_packed_once is not None:
        nests = (s.nest for s in in_loops(statements(f, *args)) if isinstance(s, Scheduled))
        copies = [[a.extent.static for a in nest.axes] for nest in nests if nest.is_copy]
        assert ([17, 24] not in copies) == is_packed_once


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_of_views_through_blas(dtype):
    def f(A, B, k):
        return (
            A @ B,
            B.T @ A.T,
            A[k:, k:] @ B[k:],
            A[::-1] @ B[:, ::2],
            (A + 1) @ A.T,
            np.stack((A, -A)) @ B,
        )

    compiled = lg.jit(f)
    for k in (0, 3, 199, 200):
        args = wave(210, 200, dtype=dtype), wave(200, 190, dtype=dtype), k
        assert_same(compiled(*args), f(*args), 1e-3 if dtype is np.float32 else 1e-9)


@pytest.mark.parametrize(
    ("statement", "rows_are_apart"),
    [
        ("A[:, :, t] += 0.5 * A[:, :, t - 1]", True),
        ("level = np.tanh(level + A[:, :, t].T * gain); A[:, :, t] = level.T; total += t", True),
        ("A[:, 1:, t] = A[:, :-1, t - 1] - A[:, :, t].max(1, keepdims=True)", True),
        ("A[:, :, t] += A[::-1, :, t - 1]", True),
        ("A[:, :, t] += A[::-1, ::-1, t - 1]", False),
        ("A[:, :, t] -= A[:, :, t - 1].mean()", False),
        ("A[:, :, t] += level.T; level = level + A[0, 0, t]", False),
        ("A[:, :, t] += A[:, :, t - 1].T", False),
        ("A[:, :, t] *= np.arange(20)[:, None] * t", None),
        ("A[1:, :, t] += A[1:, :, t - 1]; total += A[3, 2, t]", False),
    ],
)
def test_recurrences_along_the_last_axis(statement, rows_are_apart):
    f = define(f"""def f(A, level, gain):
        total = 0.0
        for t in range(1, A.shape[2]):
            {statement}
        return level, total
    """)
    args = wave(20, 20, 90), wave(20, 20), wave(20)
    agrees(f, *args)
    if rows_are_apart is not None:
        assert any(isinstance(s, Parallel) for s in statements(f, *args)) == rows_are_apart


def test_a_second_call_allocates_nothing():
    gradient = lg.grad(loss_of(programs.householder_qr))
    gradient(wave(40, 40))
    (version,) = (version for versions in gradient._versions.values() for version in versions)
    table = version.executable.workspaces[0].table
    before = sorted(table)
    gradient(wave(40, 40))
    assert table[0] > 0
    assert sorted(table) == before


OTHER_WIDTHS = {
    "masked 512-bit vectors": lambda host: dataclasses.replace(
        host, vector_bytes=64, has_masks=True
    ),
    "128-bit vectors": lambda host: dataclasses.replace(host, vector_bytes=16, has_masks=False),
    "x86-64 without AVX": lambda host: Target.of(host.triple, "x86-64", "+sse2"),
}


@pytest.mark.parametrize("kind", OTHER_WIDTHS)
@pytest.mark.parametrize("name", ["householder_qr", "cholesky", "n_body", "mixture_loglik", "rnn"])
def test_results_at_other_vector_widths(kind, name, monkeypatch):
    """LLVM splits vectors that the host lacks, so their loops and tails can be run anywhere."""
    if "x86" in kind and platform.machine() != "x86_64":
        pytest.skip("another processor")
    other = OTHER_WIDTHS[kind](target.host())
    monkeypatch.setattr(target, "host", lambda: other)
    monkeypatch.setattr(functions, "_shared", {})
    both = lg.value_and_grad(loss_of(getattr(programs, name)))
    assert_same(both(*CASES[name]), lg.jit(both, backend="reference")(*CASES[name]), 1e-8)


@pytest.mark.parametrize(
    ("machine", "marks"), [(SKYLAKE, ["zmm", "{%k1}"]), (NEOVERSE, ["fmla", ".2d"])]
)
def test_assembly_for_other_processors(machine, marks):
    program = lg.jit(lambda A: np.exp(programs.householder_qr(A))).lower(np.zeros((50, 50))).program
    assembly = machine_code.assembly(
        emit(compiling.plan_for(program, machine), machine)[0], machine
    )
    assert all(mark in assembly for mark in marks)


def test_an_array_of_another_length_is_not_built_in_the_result():
    def f(x, y):
        sums, out = np.cumsum(x), np.empty(len(y))
        out[:] = sums if len(x) == len(y) else y + sums[0]
        return out

    compiled = lg.jit(f)
    for lengths in ((4, 4), (9, 9), (9, 3), (1_000_000, 2)):
        agrees(f, *map(np.ones, lengths), compiled=compiled)


def test_steps_on_rows_of_one_element_stay_in_order():
    def substitute_back(A, x):
        for k in (2, 1, 0):
            x[k] -= A[k, k + 1 :] @ x[k + 1 :]
            x[k] /= A[k, k]

    agrees(substitute_back, wave(3, 3), wave(3, 1))


@pytest.mark.parametrize(
    ("cell", "is_wavefront"),
    [
        ("A[i, j] = np.tanh(A[i, j - 1] + A[i - 1, j]) + x[i] * j - A[i - 1, j - 1] / 2", True),
        ("A[i, j] = (A[i, j - 1] + A[i - 1, j + 2] + A[i + 1, j - 2] + A[i + 1, j]) / 4", True),
        ("A[n - i, j] = A[n - i, j - 1] / 2 + A[n - i + 1, j + 1] * (x[j] > 0)", True),
        ("A[j, i] = A[j - 1, i] / 2 + x[j]; A[j + 1, i + 1] -= A[j, i] / 3", True),
        ("A[i, j] = A[i, j - 1] / 2 + A[j, i] / 3", False),
        ("A[i, j] = A[i, j - 1] / 2 + A[i - 1, m] / 3", False),
        ("A[i, j] = A[i, j - 1] / 2 + x[j - 1]; x[j] = A[i, j] / 3", False),
    ],
)
def test_recurrences_over_a_grid(cell, is_wavefront):
    f = define(f"""def f(A, x):
        n = m = len(A) - 2
        for i in range(2, n):
            for j in range(2, m):
                {cell}
    """)
    compiled = lg.jit(f)
    for n in (103, 5, 12, 29, 44):
        agrees(f, wave(n, n), wave(n), compiled=compiled)
    found = statements(f, wave(103, 103), wave(103))
    assert any(s.width > 1 for s in found if isinstance(s, Assign)) == is_wavefront


@pytest.mark.parametrize(
    ("step", "is_batched"),
    [
        ("x = np.tanh(A @ x)", True),
        ("x = np.tanh(A @ np.sin(A @ x)) + (A @ x**2) / 9 + x @ A / 9", True),
        ("x = np.where(x > 9, A @ (x * np.inf), np.tanh(A @ x))", True),
        ("x = np.tanh(A @ x); A = A * 0.99", False),
    ],
)
def test_a_gradient_adds_outer_products_in_batches(step, is_batched):
    f = define(f"""def f(A, x, steps):
        for _ in range(steps):
            {step}
        return x.sum()
    """)
    gradient = lg.grad(f)
    reference = lg.jit(gradient, backend="reference")
    for steps in (70, 0, 1, 32, 33):
        args = wave(30, 30) / 9, wave(30), steps
        assert_same(gradient(*args), reference(*args), 1e-9)
    nests = (s.nest for s in statements(gradient, *args) if isinstance(s, Scheduled))
    assert any(len(nest.axes) == 3 for nest in nests) == is_batched


def assigned_if_it_fits(x, k):
    small, y = np.sin(x), np.arange(len(x) + k) * x[1]
    small[k % 3] = 0.5
    if k == 0:
        y[:] = small
    return y @ y + y[-1]


def aliased_until_it_grows(x, k):
    small = grown = np.sin(x)
    for _ in range(k):
        grown = np.append(grown, 0.25)
    small[k % 3] = 0.5
    return small @ small + grown @ grown


@pytest.mark.parametrize("n", [4, 5, 100])
@pytest.mark.parametrize("f", [assigned_if_it_fits, aliased_until_it_grows])
def test_one_arm_may_give_a_longer_array_than_the_other_has_room_for(f, n):
    compiled = lg.jit(f)
    for k in (1, 0, 2, 30, 3000):
        agrees(f, wave(n), k, compiled=compiled)


@pytest.mark.parametrize(
    ("wide", "narrow"), [("i4", "i1"), ("u4", "i2"), ("i8", "i4"), ("i8", "u1"), ("f8", "i2")]
)
@pytest.mark.parametrize(
    "statement",
    [
        "if k == 1: out[:k] = x[:k]",
        "if k == 17: out[:k] = x[:k]",
        "for i in range(8):\n            if i == 3: out[i] = x[i]",
        "for i in range(16):\n            if i % 16 == 3: out[i] = x[i] + x[i + 1]",
    ],
)
def test_a_narrowed_store_of_one_lane_spares_its_neighbours(wide, narrow, statement, monkeypatch):
    masked = dataclasses.replace(target.host(), vector_bytes=64, has_masks=True)
    monkeypatch.setattr(target, "host", lambda: masked)
    f = define(f"""def f(out, x, k):
        {statement}
    """)
    compiled = lg.jit(f)
    for k in (0, 1, 17):
        agrees(f, np.full(40, 7, narrow), np.arange(1, 41).astype(wide), k, compiled=compiled)


def test_transforms_reach_scipys_own_binary():
    call = fourier_routines._prepare(0, "fft", np.ones((4, 2)), 4, np.empty((4, 2)))
    assert call.func.__module__.startswith("scipy.fft")


def test_plain_products_give_way_when_zero_meets_an_infinity():
    def f(x, gains):
        for _ in range(20):
            x = x + np.sin(x) / 9 * np.tanh(x * gains)
        return x.sum()

    gradient, x = lg.grad(f), wave(40) + 2
    reference = lg.jit(gradient, backend="reference")
    for gains, starts_again in ((np.ones(40), False), (np.r_[np.inf, np.ones(39)], True)):
        assert_same(gradient(x, gains), reference(x, gains), 1e-9)
        assert np.isfinite(gradient(x, gains)).all()
        assert bool(gradient.resolve((x, gains))[0].provisions) == starts_again
