"""Meshes of threads and of MPI ranks."""

import runpy
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_same, wave
from sharded_programs import CHECKS, assert_twins, shard

import loopgrad as lg
from loopgrad import P

ROOT = Path(__file__).parents[2]
LINE, GRID = lg.Mesh({"x": 2}), lg.Mesh({"x": 2, "y": 2})


@pytest.mark.parametrize("check", CHECKS)
def test_on_threads(check):
    check(lg.Mesh, 4)


def mpiexec(ranks, *arguments):
    command = [Path(sys.executable).with_name("mpiexec"), "-n", str(ranks), sys.executable]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=200)


@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.long_table
def test_on_ranks(ranks):
    done = mpiexec(ranks, ROOT / "tests/sharded_programs.py")
    assert (done.returncode, done.stdout) == (0, f"passed {len(CHECKS)}\n"), done.stderr


def test_the_examples_on_threads():
    fit, heat = (runpy.run_path(ROOT / f"examples/{x}.py") for x in ("parallel_fit", "heat_halo"))
    np.testing.assert_allclose(fit["main"](), fit["TRUTH"], atol=2e-3)
    assert heat["main"]() < 1e-10


def test_the_examples_on_ranks():
    assert "rates [0.8 0.3]" in mpiexec(2, ROOT / "examples/parallel_fit.py", "--mpi").stdout
    assert float(mpiexec(2, ROOT / "examples/heat_halo.py", "--mpi").stdout.split()[-1]) < 1e-10


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("try: f(np.array([0, 5]))\nexcept IndexError: print('on', flush=True)", "index 5 is out"),
        ("assert MPI.COMM_WORLD.rank == 0, 'no data here'\nf(np.zeros(2, int))", "no data here"),
    ],
)
def test_an_exception_on_one_rank_ends_the_job(fault, message, tmp_path):
    script = tmp_path / "faulty.py"
    start = """
        import numpy as np, loopgrad as lg
        from mpi4py import MPI

        def add(i):
            return lg.psum(np.ones(2)[i[0]], "x")

        mesh = lg.Mesh({"x": 2}, MPI.COMM_WORLD)
        f = lg.shard_map(add, mesh=mesh, in_specs=lg.P("x"), out_specs=lg.P())
    """
    script.write_text(f"{textwrap.dedent(start)}\n{fault}\n")
    done = mpiexec(2, script)
    assert done.returncode != 0
    assert message in done.stderr
    assert "rank 1 failed" in done.stderr
    assert "on" not in done.stdout.splitlines()


def test_an_exception_in_one_thread_reaches_the_caller():
    f = shard(GRID, P(("x", "y")), P())(lambda i: lg.psum(np.ones(2)[i[0]], ("x", "y")))
    with pytest.raises(IndexError, match="index 7"):
        f(np.array([0, 0, 7, 0]))
    assert f(np.zeros(4, int)) == 4


def varying_in_a_loop(x):
    total = 0.0
    for i in range(3):
        total = lg.psum(total, "x") if i else total + 1
        total = total + x[0, 0] if i == 2 else total
    return total


def summed_in_a_branch(x):
    return lg.psum(x, "x") if x[0, 0] > 0 else lg.pmax(x, "x")


def summed_until_done(x):
    while x.sum() < 10:
        x = x + lg.psum(x * x, "y")
    return x


@pytest.mark.parametrize(
    ("function", "spec", "cause"),
    [
        (lambda x: lg.psum(x, "x"), P(), "differ between the members along 'y'"),
        (lambda x: lg.axis_index("y") * np.ones(1), P("x"), "along 'y', but its spec P.'x'."),
        (varying_in_a_loop, P(), "differ between the members along 'x'"),
        (lambda x: lg.vmap(lambda r: lg.psum(r, "y"))(x), P(), "members along 'x'"),
        (lambda x: np.random.rand() * np.ones(1), P("x"), "members along 'y'"),
        (summed_in_a_branch, P("x", "y"), "over 'x' is in a branch .line .* wait for ever"),
        (summed_until_done, P("x", "y"), "`psum` over 'y' is in a loop"),
        (lambda x: lg.psum(x[x > 0], "x"), P(), "whose shape may differ"),
        (lambda x: lg.psum(x, "z"), P(), "'z' is not bound here. In scope: 'x', 'y'"),
    ],
)
def test_refusals_name_their_cause_and_line(function, spec, cause):
    with pytest.raises(lg.CompileError, match=f'(?s){cause}.*test_sharding.py", line'):
        shard(GRID, P("x", "y"), spec)(function)(wave(4, 4))


def test_control_may_differ_along_another_axis():
    def f(x):
        if lg.pmax(x.sum(), "y") > 0:
            x = lg.psum(x, "y")
        return x

    x = np.array([[1.0, 2.0], [-1.0, -2.0]])
    assert_same(shard(GRID, P("x", "y"), P("x", "y"))(f)(x), np.array([[3.0, 3.0], [-1.0, -2.0]]))


def test_host_calls_and_writes():
    seen = []

    def note(x):
        seen.append(x)

    def scale(x):
        lg.callback(note, None, x[0])
        x *= lg.psum(x, "x")

    def f(x):
        lg.callback(note, None, -1.0)
        shard(LINE, P("x"), P())(scale)(x[1:])
        x[0] = x.sum()

    x = np.array([0.0, 1.0, 2.0])
    lg.jit(f)(x)
    assert (x.tolist(), sorted(seen)) == ([9.0, 3.0, 6.0], [-1.0, 1.0, 2.0])


def test_a_rule_for_a_replicated_value_gets_its_whole_cotangent():
    clipped = lg.custom_vjp(lambda w: w * 1.0)
    clipped.defvjp(lambda w: (w * 1.0, None), lambda _, g: (np.clip(g, -1, 1),))
    f = shard(LINE, (P(), P("x")), P())(lambda w, x: lg.psum(np.sum(clipped(w) * x), "x"))
    assert_same(lg.grad(f)(np.ones(2), np.array([[0.8, 0.1], [0.7, 0.2]])), np.array([1.0, 0.3]))


def test_pmap_and_xmap():
    def sharded(x):
        ring = lambda row: lg.ppermute(row, "i", [(0, 1), (1, 2), (2, 3), (3, 0)])  # noqa: E731
        table = lg.xmap(
            lambda a, b: (a * b, lg.psum(a * b, "j")),
            ({1: "i"}, ["j", ...]),
            (["j", None, "i"], {0: "i"}),
            axis_resources={"j": "y"},
            mesh=GRID,
        )
        return lg.pmap(ring, "i")(x), lg.pmap(ring, "i", mesh=LINE)(x), *table(x.T, x[:, 0])

    def plain(x):
        rolled = np.roll(x, 1, 0)
        return rolled, rolled + 0, x[:, :1, None] * x.T, x * x[:, 0].sum()

    x = wave(4, 3)
    assert_same(lg.jit(sharded)(x), plain(x))
    assert_twins(lambda x: sharded(x)[2:], lambda x: plain(x)[2:], x)


def test_explain_says_where_pjit_gathers():
    def f(W, x):
        y = np.tanh(x @ W).sum(0)
        return y + np.diff(x, axis=0).sum()

    report = str(lg.explain(lg.pjit(f, mesh=LINE, in_specs=(P(), P("x"))), wave(3, 3), wave(4, 3)))
    before, _, after = report.partition("np.diff")
    assert "a reduction: 24 B from each along 'x'" in before
    assert "gathered" not in before
    assert "all of an array, for an index along a divided axis" in after


def test_sharded_arrays_stay_so_under_arithmetic():
    x = lg.ShardedArray.from_global(wave(4, 2), GRID, P("x"))
    y = np.ones(2) - 2 * x
    assert (y.spec, y.shape, len(y), y.dtype) == (P("x"), (4, 2), 4, np.float64)
    assert_same(np.asarray(y), 1 - 2 * wave(4, 2))
    with pytest.raises(ValueError, match="length 3, which the 2 members along 'y' do not divide"):
        lg.ShardedArray(wave(4, 3), GRID, P("x", "y"))
    with pytest.raises(ValueError, match="names 'z', which is no axis"):
        lg.ShardedArray(wave(4), GRID, P("z"))


def test_sharded_arrays_have_methods_and_a_truth():
    def f(x):
        return x.T.astype(np.float32), x.sum(axis=1), x.mean(), ((x > 0) & ~(x > 9)).any(0)

    x = wave(4, 2)
    part = lg.ShardedArray(x, LINE, P("x"))
    found = lg.jit(f)(part)
    assert found[0].spec == P(None, "x")
    assert_same((np.asarray(found[0]), *found[1:]), f(x), strict=False)
    assert_same(np.max(part.T, axis=0), x.max(1))
    for truth in (bool, lg.jit(lambda x: 1 if x else 0)):
        with pytest.raises(ValueError, match="ambiguous"):
            truth(part)


def test_a_write_to_a_gathered_copy_is_refused():
    def double(x):
        x *= 2

    with pytest.raises(lg.CompileError, match="not divided as its spec here says"):
        shard(GRID, P("x"), P())(double)(lg.ShardedArray(wave(4), GRID, P("y")))


def test_linearize():
    f, x = shard(LINE, P("x"), P())(lambda x: lg.psum(np.sin(x), "x")), wave(2, 3)
    assert_same(lg.linearize(f, x)[1](2 * x), np.sum(np.cos(x) * 2 * x, 0, keepdims=True))


def test_nested_maps_take_their_own_axes_of_a_mesh():
    inner = shard(GRID, P(None, "y"), P(None, "y"))(lambda x: x * lg.psum(x.sum(), ("x", "y")))
    outer = lg.shard_map(inner, mesh=GRID, in_specs=P("x"), out_specs=P("x"), axis_names={"x"})
    assert_twins(lambda x: [outer(x)], lambda x: [x * x.sum()], wave(2, 4))


def test_a_replicated_list_stays_a_list():
    def f(x, scales):
        return x * sum(scales + [1.0])  # noqa: RUF005

    for mapped in (shard(LINE, (P("x"), P()), P("x"))(f), lg.xmap(f, (["i"], [...]), ["i"])):
        assert_same(mapped([1.0, 2.0], [1.0, 2.0]), np.array([4.0, 8.0]))


def test_rules_that_would_count_a_value_wrongly_are_refused():
    total, shared = lg.custom_vjp(lambda x: lg.psum(x, "x")), lg.custom_vjp(lambda w: w * 1.0)
    total.defvjp(lambda x: (lg.psum(x, "x"), None), lambda _, g: (g,))
    shared.defvjp(lambda w: (w * 1.0, None), lambda _, g: (lg.psum(g, "x"),))
    own = lambda w, x: np.sum(shared(w) * x)  # noqa: E731
    on_mesh, x = shard(LINE, (P(), P("x")), P()), wave(2, 3)
    for f in (
        lg.grad(on_mesh(lambda w, x: total(np.sum(w * x)))),
        on_mesh(lg.grad(lambda w, x: total(np.sum(w * x)))),
        lg.grad(on_mesh(lambda w, x: lg.psum(own(w, x), "x"))),
    ):
        with pytest.raises(lg.CompileError, match="in only one of its function and its backward"):
            f(x[0], x)
    # Here nothing else sums the members' gradients.
    assert_same(on_mesh(lg.grad(own))(x[0], x), x.sum(0))


def test_functions_that_always_raise():
    def fail(*_):
        raise KeyError("always")

    doubled = lg.custom_vjp(lambda x: 2 * x)
    doubled.defvjp(lambda x: (2 * x, x[x > 0]), fail)
    with pytest.raises(KeyError, match="always"):
        lg.grad(lambda x: doubled(x).sum())(wave(2))
    with pytest.raises(KeyError, match="always"):
        lg.pjit(fail, mesh=LINE, in_specs=P("x"))(wave(2))


def test_pjit_divides_a_result_whose_length_a_loop_gives():
    def halve(x):
        while len(x) > 4:
            x = x[::2] + x[1::2]
        return x

    assert_same(lg.pjit(halve, mesh=LINE, out_specs=P("x"))(wave(16)), halve(wave(16)))


def test_pmaps_share_their_threads():
    counts = []

    def count():
        counts.append(threading.active_count())

    def f(x):
        x = lg.pmap(lambda row: row / lg.psum(row, "i"), "i")(x)
        lg.callback(count, None)
        return lg.pmap(lg.pmap(lambda a: a * lg.psum(a, ("j", "k")), "k"), "j")(x)

    x, before = 2 + wave(12, 12), threading.active_count()
    assert_same(lg.jit(f)(x), 12 * x / x.sum(0))
    assert counts[0] < before + 64


def test_xmap_names_its_faults():
    def named(out_axes, **resources):
        return lg.xmap(np.sin, ["i", "j"], out_axes, axis_resources=resources, mesh=GRID)

    with pytest.raises(lg.CompileError, match="uses an axis of the mesh twice"):
        named(["i", "j"], i="x", j="x")(wave(4, 4))
    with pytest.raises(lg.CompileError, match="from lane to lane along 'j'"):
        named(["i"], i="x")(wave(4, 4))


def test_a_rule_that_sums_is_right_for_a_members_own_loss_alone():
    shared = lg.custom_vjp(lambda w: w * 1.0)
    shared.defvjp(lambda w: (w * 1.0, None), lambda _, g: (lg.psum(g, "x"),))

    def gradient(combine):
        f = lambda w, x: lg.grad(lambda w: combine(np.sum(shared(w) * x)))(w)  # noqa: E731
        return shard(LINE, (P(), P("x")), P())(f)(np.ones(2), wave(2, 2))

    assert_same(gradient(lambda loss: loss), wave(2, 2).sum(0))
    with pytest.raises(lg.CompileError, match="would not count once"):
        gradient(lambda loss: lg.psum(loss, "x"))


def test_pjit_does_not_take_an_argument_in_fortran_order_for_one_in_c_order():
    def f(x):
        y = x * 2
        y.ravel()[0] = 0.0  # To a copy, if `y` is in Fortran order.
        return y

    divided = lg.pjit(f, mesh=lg.Mesh({"x": 2}), in_specs=P("x"))
    assert_same(divided(wave(4, 4)), f(wave(4, 4)))
    with pytest.raises(lg.CompileError, match="share memory"):
        divided(np.asfortranarray(wave(4, 4)))
