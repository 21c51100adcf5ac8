"""`vmap` against a Python loop over the lanes."""

import numpy as np
import programs
import pytest
from oracle import assert_same, wave

import loopgrad as lg
from loopgrad import ops
from loopgrad.backends.cpu import compiling
from loopgrad.backends.cpu.prepare.lanes import arrange_lanes
from loopgrad.backends.loop_ir import target
from loopgrad.backends.loop_ir.statements import Assign, Gemm, Parallel, Scheduled, walk_statements


def looped(f, *args, in_axes=None):
    in_axes = in_axes or [0] * len(args)
    count = next(
        np.shape(x)[axis] for x, axis in zip(args, in_axes, strict=True) if axis is not None
    )
    rows = [
        f(
            *(
                x if axis is None else np.take(x, i, axis)
                for x, axis in zip(args, in_axes, strict=True)
            )
        )
        for i in range(count)
    ]
    return (
        tuple(map(np.array, zip(*rows, strict=True)))
        if isinstance(rows[0], tuple)
        else np.array(rows)
    )


def statements(function, *args):
    return list(
        walk_statements(compiling.plan_for(function.lower(*args).program, target.host()).body)
    )


def wanders(x, gain):
    """Lanes branch, loop, leave and write differently."""
    y, steps = x.copy(), 0
    while np.abs(y).max() < 3.0:
        worst = np.argmin(y)
        if y[worst] < -0.9 and steps > 2:
            return y * gain, steps
        for i in range(worst):
            if y[i] > 0.5:
                continue
            y[i] += 0.3 * gain[i] * np.cos(y[worst])
        y[worst] += 0.7
        steps += 1
    return np.sin(y), -steps


@pytest.mark.parametrize("lanes", [1, 3, 37])
def test_divergent_lanes(lanes, backend):
    args = wave(lanes, 4) * 2, 1 + wave(4)
    found = lg.vmap(lg.jit(wanders, backend=backend), (0, None))(*args)
    assert_same(found, looped(wanders, *args, in_axes=(0, None)))


def test_gradients_of_divergent_lanes_in_both_orders(backend):
    def loss(x, gain):
        return np.sum(wanders(x, gain)[0] ** 2)

    args, axes = (wave(11, 4) * 2, 1 + wave(4)), (0, None)
    each = looped(lg.grad(loss, (0, 1)), *args, in_axes=axes)
    assert_same(lg.jit(lg.vmap(lg.grad(loss, (0, 1)), axes), backend=backend)(*args), each)
    summed = lg.grad(lambda *args: lg.vmap(loss, axes)(*args).sum(), (0, 1))
    assert_same(lg.jit(summed, backend=backend)(*args), (each[0], each[1].sum(0)))


def test_a_masked_lane_never_faults_raises_or_loops_forever():
    def guarded(k, table):
        if not 0 < k < len(table):
            return -1.0
        assert k > 0
        size = float(k)
        while size < 100.0:
            size *= 2.0
        return table[k] + table[k - 1 : k + 1][0] + size + 7 // int(k)

    ks, mapped = np.array([3, 0, -5, 10**12, 1, 4, 0, 2, 2, -1] * 3), lg.vmap(guarded, (0, None))
    assert_same(mapped(ks, wave(5)), looped(guarded, ks, wave(5), in_axes=(0, None)))


def test_axes_trees_and_nesting(backend):
    def f(params, x, *, shift):
        return {"y": params["w"] @ x + shift, "rest": (x.sum(), params["b"], "label")}

    w, x, shift = wave(2, 5, 3), wave(3, 5), wave(5)
    out_axes = {"y": -1, "rest": (0, None, None)}
    mapped = lg.jit(lg.vmap(f, ({"w": 1, "b": None}, -1), out_axes), backend=backend)
    expected = {
        "y": np.einsum("ibk,kb->ib", w, x) + shift,
        "rest": (x.sum(0), np.float64(2), "label"),
    }
    assert_same(mapped({"w": w, "b": 2.0}, x, shift=shift), expected)
    distances = lg.vmap(lg.vmap(lambda p, q: np.linalg.norm(p - q), (None, 0)), (0, None))
    P, Q = wave(20, 3), wave(17, 3) + 1
    assert_same(lg.jit(distances, backend=backend)(P, Q), np.linalg.norm(P[:, None] - Q, axis=2))


def test_any_number_of_lanes():
    mapped = lg.vmap(lambda x, W: np.tanh(x @ W), (0, None))
    small = lg.vmap(lambda x: x * x if x > 0 else x)
    for lanes in (5, 0, 1, 9, 16, 33):
        x, W = wave(lanes, 20), wave(20, 20)
        assert_same(mapped(x, W), np.tanh(x @ W))
        assert_same(small(x[:, 0].copy()), np.where(x > 0, x * x, x)[:, 0])
    assert_same(small([1.0, -2]), np.array([1.0, -2.0]))


def test_writes_to_a_mapped_argument_land_in_place(backend):
    def normalise(column):
        column[1:] -= column[0]

    A = wave(3, 20)
    assert lg.jit(lg.vmap(normalise, 1), backend=backend)(A) is None
    assert_same(A[1:], wave(3, 20)[1:] - wave(3, 20)[0])


def accumulate(x, total):
    total += x
    return x


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda: lg.vmap(accumulate, (0, None))(wave(2, 3), np.zeros(3)),
            r"all lanes share.*total \+= x",
        ),
        (lambda: lg.vmap(accumulate)(wave(2, 3), 1.0), "cannot map axis 0 of a float"),
        (lambda: lg.vmap(accumulate, (0,))(wave(2, 3), wave(2, 3)), "in_axes"),
        (lambda: lg.vmap(lambda d: d.update(a=1.0))({"a": wave(2)}), "dataclass that is mapped"),
        (lambda: lg.vmap(accumulate, None)(wave(2), wave(2)), "no array to map"),
        (lambda: lg.vmap(np.add)(wave(2), range(2)), "not a range"),
        (lambda: lg.vmap(np.sin, 0.0)(wave(2)), "a float for an axis"),
        (lambda: lg.vmap(lambda x: "a" if x > 0 else "b")(wave(2)), "run-time values"),
        (lambda: lg.scan(lambda c, x: (c, f"{x}"), 0.0, wave(2)), "run-time values"),
        (lambda: lg.vmap(accumulate, out_axes=None)(wave(2), wave(2)), "differs from lane to lane"),
    ],
)
def test_misuse(call, cause):
    with pytest.raises(lg.CompileError, match=f"(?s){cause}"):
        call()


def test_records_are_mapped():
    records = np.array([(2.0,), (3.0,)], [("a", float)])
    np.testing.assert_array_equal(lg.vmap(lambda x, r: x * r["a"])(np.ones(2), records), [2, 3])


def test_different_numbers_of_lanes():
    with pytest.raises(ValueError, match="numbers of lanes: 2 and 3"):
        lg.vmap(accumulate)(wave(2), wave(3))


@pytest.mark.parametrize("size", [4, 3000])
def test_an_error_names_its_lane(size, backend):
    ks = np.zeros((3, 200), int)
    ks[1, 150], ks[2, 7] = size, -size - 1
    pick = lg.vmap(lg.vmap(lambda k, x: np.sin(x * k).sum() + x[k], (0, None)), (0, None))
    with pytest.raises(
        IndexError, match=f"(?s)index {size} is out.*In lane 1, 150 of.*test_vmap.py"
    ):
        lg.jit(pick, backend=backend)(ks, wave(size))


@pytest.mark.parametrize(("n", "kind"), [(150, Parallel), (300, Gemm)])
def test_matrix_vector_products_become_matrix_products(n, kind):
    def network(W, xs):
        h = np.zeros(len(W))
        for x in xs:
            h = np.tanh(h @ W + x)
        return h

    mapped, args = lg.vmap(network, (None, 1)), (wave(n, n) / 19, wave(3, 83, n))
    assert any(isinstance(s, kind) for s in statements(mapped, *args))
    arranged = arrange_lanes(mapped.lower(*args).program.body, target.host())
    assert [op.result.type.rank for op in arranged.walk() if op.primitive is ops.DOT] == [2]
    assert_same(mapped(*args), looped(network, *args, in_axes=(None, 1)))
    gradient = lg.grad(lambda *args: mapped(*args).sum())
    found = statements(gradient, *args)
    products = [s.nest.axes[:-1] for s in found if isinstance(s, Scheduled)]
    is_ours = [n, n] in [[axis.extent.static for axis in axes] for axes in products]
    assert is_ours or any(isinstance(s, Gemm) for s in found)
    each = lg.vmap(lg.grad(lambda *args: network(*args).sum()), (None, 1))
    assert_same(gradient(*args), each(*args).sum(0), 1e-8)


def test_small_lanes_run_on_simd_lanes_in_a_parallel_loop():
    sweep = lg.vmap(programs.adaptive_ode, (0, None, None))
    args = (1.5 + wave(21, 4), np.ones(2), 0.03)
    assert ops.MAP in [op.primitive for op in sweep.lower(*args).program.body.ops]
    (parallel,) = (s for s in statements(sweep, *args) if isinstance(s, Parallel))
    widths = [s.width for s in walk_statements(parallel.body) if isinstance(s, Assign)]
    assert max(widths) >= target.host().vector_bytes // 8
    assert_same(sweep(*args), looped(programs.adaptive_ode, *args, in_axes=(0, None, None)))


def test_results_do_not_depend_on_the_number_of_threads(use_threads):
    gradients = lg.vmap(lg.grad(lambda A: np.sum(programs.householder_qr(A) ** 3)))
    results = []
    for threads in ("1", "2", "5"):
        use_threads(threads)
        results.append(gradients(wave(300, 20, 20)))
    assert all(np.array_equal(result, results[0]) for result in results)
    assert_same(
        results[0][-1],
        lg.grad(lambda A: np.sum(programs.householder_qr(A) ** 3))(wave(300, 20, 20)[-1]),
    )


def test_the_first_failing_lane_is_reported_from_threads(use_threads):
    def slow(x, k):
        for _ in range(20):
            x = np.sin(x)
        return x[k]

    use_threads("4")
    mapped, ks = lg.vmap(slow), np.where(np.arange(500) >= 321, 99, 0)
    for _ in range(3):
        with pytest.raises(IndexError, match="In lane 321 of"):
            mapped(wave(500, 50), ks)


def test_custom_rules_and_jacobians_in_lanes():
    steep = lg.custom_jvp(np.sin)
    steep.defjvp(lambda primals, tangents: (np.sin(primals[0]), 5 * tangents[0]))
    assert_same(lg.grad(lambda x: lg.vmap(steep)(x).sum())(wave(20)), np.full(20, 5.0))
    assert_same(lg.vmap(lg.jacfwd(steep))(wave(9, 2)), np.tile(5 * np.eye(2), (9, 1, 1)))


def test_a_length_that_all_lanes_share_gives_an_array():
    def f(x, mask, k):
        return (
            x.ravel(),
            x[:k, :k],
            x[mask],
            lg.scan(lambda c, r: (c, np.outer(r, r[:k]).ravel()), 0, x)[1],
        )

    mapped = lg.vmap(f, (0, None, None))
    for n, k in [(3, 2), (4, 3), (5, 9)]:
        args = wave(3, n, n + 1), wave(n) > 0, k
        assert_same(mapped(*args), looped(f, *args, in_axes=(0, None, None)))
    with pytest.raises(ValueError, match="negative dimensions"):
        lg.vmap(lambda x, k: np.ones(k) * x, (0, None))(wave(3), -2)


def test_draws_differ_from_lane_to_lane():
    random = np.random.default_rng(1)
    with pytest.raises(ValueError, match="different lengths"):
        lg.jit(lg.vmap(lambda x: np.full(random.integers(1, 4), x)), backend="reference")(wave(5))
    with pytest.raises(lg.CompileError, match="differs from lane to lane"):
        lg.vmap(lambda x: random.normal(), out_axes=None)(wave(2))
