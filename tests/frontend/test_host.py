"""Calls back into Python: `print`, `lg.callback`, and functions that loopgrad lacks."""

import numpy as np
import pytest
import scipy
from oracle import agrees, define, slope_agrees, wave

import loopgrad as lg
from loopgrad.frontend.host import fallback, notices
from loopgrad.frontend.host.fallback.natures import Nature


def chatty(x, n):
    for i in range(n):
        x[i] *= 2
        print(f"{i:3d} {x[i]:.3f} {x[:i]}", (i, x[i]), {"k": [1j * i]}, sep=" | ")
        if x[i] < 0:
            print("%d is %s" % (i, "negative"), "{:.1e}".format(x[i]).upper())  # noqa: UP031, UP032
    return np.sum(x * x), "after " + str(n)


def test_print_shows_what_python_does(backend, capsys):
    want = chatty(wave(4), 3), capsys.readouterr().out
    got = lg.jit(chatty, backend=backend)(wave(4), 3), capsys.readouterr().out
    assert got[1] == want[1]
    assert got[0] == (pytest.approx(want[0][0]), "after 3")


@pytest.mark.parametrize(
    "transform",
    [
        lg.grad,
        lg.jacfwd,
        lg.hessian,
        lambda f: lg.grad(f, checkpoint=True),
        lambda f: lg.grad(lg.checkpoint(f)),
    ],
)
def test_no_derivative_repeats_or_drops_a_print(transform, capsys):
    def f(x):
        for i in range(20):
            x = np.sin(x)
            print(i)
        return x.sum()

    transform(f)(wave(3))
    assert capsys.readouterr().out.split() == list(map(str, range(20)))


def test_lanes_print_in_order(capsys):
    lg.vmap(lambda k: print(k) or k)(np.arange(3000))
    assert capsys.readouterr().out.split() == list(map(str, range(3000)))


def test_an_exception_shows_an_array():
    def f(x):
        if x[0] > 0:
            raise ValueError(f"bad {x}")

    with pytest.raises(ValueError, match=r"bad \[1. 2.\]"):
        lg.jit(f)(np.array([1.0, 2.0]))


def summary(x, scale):
    return {"peak": x.max() * scale, "rest": (x[1:] > 0, np.exp(1j * x))}


def test_callback(backend):
    def f(x):
        like = {"peak": x[0], "rest": (x[1:] > 0, x + 0j)}
        return [lg.callback(summary, like, x * i, scale=i) for i in (1, 2)]

    agrees(f, wave(5), backend=backend)


def test_a_callback_that_fails(backend):
    def lookup(k):
        return {0: np.ones(2), 1: np.ones(3), 2: np.ones(2) * 1j, 4: np.ma.log([1, -1.0])}[k]

    f = lg.jit(lambda k: lg.callback(lookup, np.empty(2), k), backend=backend)
    with pytest.raises(TypeError, match=r"shape \(3,\), not \(2,\)"):
        f(1)
    with pytest.raises(TypeError, match="complex128, not a 1-d float64"):
        f(2)
    with pytest.raises(KeyError):
        f(3)
    with pytest.raises(TypeError, match="returned a MaskedArray"):
        f(4)
    assert f(0).tolist() == [1, 1]


def cube(x):
    return lg.callback(np.power, x, x, 3)


def test_a_callback_has_a_derivative_only_by_a_rule():
    with pytest.raises(lg.CompileError, match="passes through `power`"):
        lg.grad(cube)(2.0)
    assert lg.grad(lambda x: x * cube(lg.stop_gradient(x)))(2.0) == 8
    ruled = lg.custom_vjp(cube)
    ruled.defvjp(lambda x: (cube(x), x), lambda x, t: (3 * lg.callback(np.square, x, x) * t,))
    assert lg.grad(lambda x: ruled(2 * x))(1.0) == 24


def unwritten(x, order):
    nodes, weights = scipy.special.roots_hermite(order)
    spline = scipy.interpolate.CubicSpline(np.arange(len(x)), x)
    peaks, _ = scipy.signal.find_peaks(x)
    total = weights @ spline(nodes + 3) + scipy.stats.gamma.pdf(x, 2).sum()
    for k in peaks:
        total += scipy.special.struve(k, x * x)[0]
    return (
        total,
        scipy.stats.zscore(x) - scipy.stats.moment(x, 3, keepdims=True),
        spline.c[0, :2] * 1,
    )


def test_scipy_runs_on_the_host_with_one_warning(backend, monkeypatch):
    monkeypatch.setattr(notices, "_warned_of", set())
    with pytest.warns(lg.HostCallWarning) as caught:
        agrees(unwritten, wave(12), 5, backend=backend)
        agrees(unwritten, wave(9), 4, backend=backend)
    messages = [str(warning.message) for warning in caught]
    assert sum("`scipy.signal.find_peaks`" in message for message in messages) == 1
    assert not any("roots_hermite" in message for message in messages)
    assert {warning.filename for warning in caught} == {__file__}


def test_numpys_own_source_is_inlined_and_differentiated():
    slope_agrees(lambda x: np.linalg.tensorinv(x, 1).sum(), wave(3, 3))


def test_a_derivative_is_not_lost_inside_an_object():
    with pytest.raises(lg.CompileError, match="passes through"):
        lg.grad(lambda y: scipy.interpolate.make_smoothing_spline(np.arange(5), y)(0.5).sum())(
            wave(5)
        )


def test_brentq_finds_scipys_root_and_differentiates_it():
    def root(p):
        return scipy.optimize.brentq(
            lambda x, k: np.exp(p[0] * x) - k * p[1] - x, 0, 9, args=(2,), xtol=1e-3 * p[2]
        )

    for tolerance in (1.0, 1e-10):
        agrees(root, np.array([0.9, 1.5, tolerance]))
    agrees(root, np.array([0.9, 0.1, 1.0]), raises=ValueError)
    lg.check_grads(lambda p: root((p[0], p[1], 1e-11)), (np.array([0.9, 1.5]),), 2, ["rev"])


def test_a_derivative_is_not_lost_by_storing_it_in_an_object():
    def f(x):
        matrix = scipy.sparse.lil_matrix((2, 2), dtype=np.longdouble)
        matrix[0, 1] = x
        return x + float(matrix.sum())

    with pytest.raises(lg.CompileError, match="passes through"):
        lg.grad(f)(2.0)


def test_the_fields_of_a_structured_array():
    table = np.array(
        [("a", 1.5, 2), ("b", 2.5, 1), ("a", 0.5, 1)], [("site", "U1"), ("x", float), ("n", int)]
    )

    def f(table):
        return table["x"][table["site"] == "a"] @ table["n"][:2] / len(table)

    assert lg.jit(f)(table) == f(table)


def test_a_method_of_a_compiled_list_is_no_callback():
    seen = []
    with pytest.raises(lg.CompileError, match="Call it directly"):
        lg.jit(lambda x: lg.callback(seen.append, None, x))(1.0)


def particles():
    table = np.zeros(4, [("m", "f8"), ("at", "f8", (3,)), ("in", [("a", "f8"), ("b", "i4")])])
    table["m"], table["at"] = 1 + np.arange(4), wave(4, 3)
    return table


@pytest.mark.parametrize(
    "write",
    ["t['m'][0] = 9", "t['m'] = 7", "t['m'] += t['at'][:, 0]", "t['in']['a'][1:] = t['at'][0]"],
)
def test_a_write_to_a_field_reaches_the_table(write):
    f = define(f"def f(t):\n {write}\n return t['m'].sum() + t['in']['a'].sum()")
    compiled, ours, theirs = lg.jit(f), particles(), particles()
    for _ in range(5):
        assert (compiled(ours), ours.tobytes()) == (pytest.approx(f(theirs)), theirs.tobytes())


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
@pytest.mark.parametrize(
    ("write", "cause"),
    [
        ("t.byteswap(True)", "has changed its copy"),
        ("A[0, 2] = 3; A @ t['m']", "has changed an object"),
    ],
)
def test_python_may_not_change_what_compiled_code_reads(write, cause):
    f = define(f"def f(t, A):\n {write}\n return t['m'].sum()")
    table = particles()
    with pytest.raises(lg.CompileError, match=cause):
        lg.jit(f)(table, scipy.sparse.eye(4).tocsr())
    assert table.tobytes() == particles().tobytes()


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_a_product_of_diagonal_matrices():
    D = scipy.sparse.diags([-1.0, 1.0], [0, 1], shape=(29, 30))
    agrees(lambda c: (D.T @ scipy.sparse.diags(c[1:]) @ D).tocsc() @ c, wave(30))


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_a_trial_is_given_no_index_that_is_out_of_range(monkeypatch):
    def swap_rows(A, order):
        assert ((order >= 0) & (order < len(A))).all()
        tried.append(order)
        raise ValueError("try again")

    tried = []
    monkeypatch.setattr(fallback.calling, "nature_of", lambda *_: Nature.COMPUTES)
    monkeypatch.setattr(fallback, "is_never_inlined", lambda x: x is swap_rows)
    lg.jit(lambda A, order: swap_rows(np.cumsum(A, 0), order)).lower(wave(2, 2), np.arange(9) + 5)
    assert len(tried) >= 8


@pytest.mark.parametrize(
    "call", ["np.shares_memory(A, A[1:])", "np.lib.array_utils.byte_bounds(A)"]
)
@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_the_host_is_not_asked_where_a_copy_lies(call):
    with pytest.raises(lg.CompileError, match="memory"):
        lg.jit(define(f"def f(A): return {call}"))(wave(3, 4))
