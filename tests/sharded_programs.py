"""Sharded programs against their plain twins. Each check takes what makes its meshes.

Tests run them on threads. Run by `mpiexec`, this file runs them all on the ranks that it is given.
"""

import numpy as np
import pytest
from oracle import assert_same, wave

import loopgrad as lg
from loopgrad import P

CHECKS = []
check = lambda f: CHECKS.append(f) or f  # noqa: E731


def shard(mesh, in_specs, out_specs):
    return lambda f: lg.shard_map(f, mesh=mesh, in_specs=in_specs, out_specs=out_specs)


def weighed(f):
    def loss(*args):
        parts = [np.ravel(np.asarray(x)) for x in f(*args)]
        return sum([np.sum(np.sin(x + np.arange(len(x)))) for x in parts])

    return loss


def assert_twins(sharded, plain, *args):
    """In their values, and in their gradients by every argument."""

    def both(f):
        return lg.jit(lambda *args: (f(*args), lg.grad(weighed(f), tuple(range(len(args))))(*args)))

    assert_same(both(sharded)(*args), both(plain)(*args), strict=False)


def all_collectives(x, name):
    n = lg.psum(1, name)
    return (
        x * lg.psum(x, name) + lg.pmean(x, name) * lg.axis_index(name),
        lg.pmax(x, name) - lg.pmin(np.round(x), name) * x,
        lg.all_gather(x, name, axis=1)[:, 0] + lg.all_gather(x, name, tiled=True)[-1],
        lg.psum_scatter(x, name, scatter_dimension=1, tiled=True),
        lg.all_to_all(x, name, 1, 0, tiled=True),
        lg.ppermute(x, name, [(i, i + 1) for i in range(n - 1)]),
    )


def all_collectives_by_hand(x):
    n, rows, columns = x.shape
    blocks = x.reshape(n, rows, n, columns // n)
    return (
        x * x.sum(0) + x.mean(0) * np.arange(n)[:, None, None],
        x.max(0) - np.round(x).min(0) * x,
        x[0] + x[-1, -1] + 0 * x,
        blocks.sum(0).transpose(1, 0, 2),
        blocks.transpose(2, 0, 1, 3).reshape(n, n * rows, -1).copy(),
        np.concatenate((0 * x[:1], x[:-1])),
    )


@check
def collectives(mesh_of, n):
    shape = {"x": 2, "y": 2} if n == 4 else {"x": n}

    @shard(mesh_of(shape), P(tuple(shape)), P(tuple(shape)))
    def sharded(x):
        return tuple([y[None] for y in all_collectives(x[0], tuple(shape))])

    assert_twins(sharded, all_collectives_by_hand, wave(n, 3, 2 * n))


@check
def other_dtypes_and_nan(mesh_of, n):
    @shard(mesh_of({"x": n}), P("x"), P())
    def f(x):
        narrow = lg.pmin(x.astype(np.float32), "x")
        return lg.psum(x * 1j, "x")[0], lg.psum(x > 0, "x"), lg.pmax(x > 0, "x"), narrow

    x = wave(n, 2)
    x[-1, 0] = np.nan
    wanted = (x * 1j).sum(0), (x > 0).sum(0)[None], (x > 0).max(0)[None], x.astype("f").min(0)[None]
    assert_same(f(x), wanted)
    assert_same(lg.jit(f, backend="reference")(x), wanted)
    for dtype in (np.int8, np.uint8, np.int16):
        large = np.full((n, 200), np.iinfo(dtype).max - 3, dtype)
        total = shard(mesh_of({"x": n}), P("x"), P())(lambda x: lg.psum(x, "x"))(large)
        assert_same(total, large.sum(0, dtype, keepdims=True))


def local_loss(w, x):
    return np.sum(np.tanh(x @ w) ** 2)


@check
def replicated_gradients_are_summed_once(mesh_of, n):
    mesh, scale, w, x = mesh_of({"x": n}), wave(1), wave(3), wave(2 * n, 3)

    def total(w, x):
        return lg.psum(local_loss(w, x), "x") + np.sum(w * w)

    def plain(w, x):
        return local_loss(w, x) + np.sum(w * w)

    def inside(w, x):
        for _ in range(3):
            w = w - 0.1 * lg.grad(total)(w, x)
        return w, lg.psum(lg.grad(local_loss)(w, x), "x"), lg.hessian(total)(w, x)

    def by_hand(w, x):
        for _ in range(3):
            w = w - 0.1 * lg.grad(plain)(w, x)
        return w, lg.grad(local_loss)(w, x), lg.hessian(plain)(w, x)

    def captured(scale):
        return shard(mesh, P("x"), P())(lambda x: total(scale * w, x))(x)

    assert_twins(shard(mesh, (P(), P("x")), P())(inside), by_hand, w, x)
    assert_same(lg.hessian(captured)(scale), lg.hessian(lambda s: plain(s * w, x))(scale))


@check
def no_rank_holds_the_whole(mesh_of, n):
    mesh, w, x = mesh_of({"x": n}), wave(3), wave(2 * n, 3)
    data = lg.ShardedArray(x[mesh.local_index(x.shape, P("x"))], mesh, P("x"))
    predict = shard(mesh, (P(), P("x")), P("x"))(lambda w, x: np.tanh(x @ w))
    loss = shard(mesh, P("x"), P())(lambda y: lg.psum(y @ y, "x"))
    y, pullback = lg.vjp(predict, w, data)
    by_w, by_x = pullback(2 * y)
    assert by_x.shape == x.shape
    assert by_x.local.shape == (data.local.shape if mesh.comm else x.shape)
    wanted = lg.grad(local_loss, (0, 1))(w, x)
    assert_same((by_w, np.asarray(by_x)), wanted)
    by_w, by_x = lg.grad(lambda w, x: loss(predict(w, x)), (0, 1))(w, data)
    assert_same((by_w, np.asarray(by_x)), wanted)
    assert_same(lg.grad(lambda w: np.sum(predict(w, data) ** 2))(w), wanted[0])
    lg.check_grads(predict, (w, data), 1, ["rev"])


def network(W, x):
    h = np.tanh(x @ W)
    for _ in range(2):
        h = h - h.mean(0) if h.max() > 0.5 else h * 2
    rows = lg.vmap(lambda row: row / np.sum(row * row))(h)
    return h.T @ h, rows, np.diff(h, axis=0).ravel(), h.reshape(-1)[::3].sum()


@check
def whole_array_programs(mesh_of, n):
    mesh = mesh_of({"x": 2, "y": n // 2})
    sharded = lg.pjit(network, mesh=mesh, in_specs=(P(None, "y"), P("x")), out_specs=None)
    assert_twins(sharded, network, wave(3, 4), wave(6, 3))


@check
def xmap_around_pjit(mesh_of, n):
    mesh = mesh_of({"x": 2, "y": n // 2})

    def each(W, x):
        y = lg.pjit(lambda W, x: np.sin(W @ x), mesh=mesh, in_specs=(P(None, "y"), P("y")))(W, x)
        return y, lg.psum(y, "batch")

    def plain(W, xs):
        return np.sin(xs @ W.T), np.sin(xs @ W.T).sum(0)

    axes = ([...], ["batch", ...]), (["batch", ...], [...])
    sharded = lg.xmap(each, *axes, axis_resources={"batch": "x"}, mesh=mesh)
    assert_twins(sharded, plain, wave(3, 4), wave(6, 4))


@check
def faults_that_all_members_share(mesh_of, n):
    f = shard(mesh_of({"x": n}), P("x"), P())(lambda x: lg.psum(x, "x"))
    with pytest.raises(ValueError, match=f"length {n + 1}, which the {n} members along 'x' do not"):
        f(wave(n + 1))


if __name__ == "__main__":
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    with pytest.raises(ValueError, match=f"3 members, but its communicator has {world.size} ranks"):
        lg.Mesh({"x": 3}, world)
    with pytest.raises(ValueError, match=r"rank 0 has float64\[0\] and rank 1 has float64\[1\]"):
        lg.ShardedArray(np.zeros(world.rank), lg.Mesh({"x": world.size}, world), P("x"))
    for run in CHECKS:
        run(lambda shape: lg.Mesh(shape, world), world.size)
    if world.rank == 0:
        print("passed", len(CHECKS))
