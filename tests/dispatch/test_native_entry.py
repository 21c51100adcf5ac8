"""Calls that go through a version's generated entry, and calls that it must turn away."""

import dataclasses
import functools
import gc
import sys
import threading
import types
import weakref

import numpy as np
import pytest
from oracle import agrees, assert_same, define, wave

import loopgrad as lg
from loopgrad.dispatch import versions


@pytest.fixture
def python_calls(monkeypatch):
    """Gets an item for each call that takes the Python path. A first call makes the entry."""
    calls, run = [], versions.Version.run
    monkeypatch.setattr(versions, "CALLS_BEFORE_ENTRY", 1)
    monkeypatch.setattr(versions.Version, "run", lambda *call: calls.append(1) or run(*call))
    return calls


@dataclasses.dataclass
class Spring:
    stiffness: float
    rest: np.ndarray


class Model:
    shift = 1.0

    def __init__(self):
        self.weights = np.ones(3)

    @property
    def norm(self):
        return self.weights.sum()

    def apply(self, x):
        return self.weights * x / self.norm + self.shift


def in_place(x, y):
    x += y
    return x, x[1:], None


def remember(state, x):
    state["last"] = x * 2
    return [state["count"] + 1, {"x": x}]


def twice(x):
    y = x + 1
    return y, y, (x, "text")


CALLS = {
    "numbers": (
        lambda a, b, c, d, e, f: (a * b, b + 1, a > 1, c * c, d + d, ~e, f + a, e & (b > 9)),
        (1.5, 2, np.float32(0.5), np.int8(-3), np.True_, np.array(2.5)),
    ),
    "complex": (
        lambda z, w, v: (in_place(z, w * v), z.sum(), z[z.real > 0], w * w, v * v, abs(z)),
        (wave(4) * (1 + 2j), 2j, np.complex64(1 - 1j)),
    ),
    "written": (in_place, (wave(4), wave(4))),
    "written 0-d": (lambda x: np.add(x, 1, out=x), (np.array(1.0),)),
    "identities": (twice, (wave(2, 3),)),
    "one array twice": (lambda x, y: (x is y, x * y), (wave(3),) * 2),
    "lengths from data": (lambda x, k: (x[x > 0], x[x > 9], np.ones((k, 2)), k), (wave(9), 4)),
    "strided": (lambda A, v: (A @ v, A), (wave(3, 4).T, wave(6)[::2])),
    "containers": (remember, ({"count": 3, "last": wave(2)}, wave(2))),
    "records": (
        lambda s, parts, cut: s.stiffness * (s.rest - parts[0])[cut] * parts[1][1],
        (Spring(2.0, wave(4)), [wave(4), (1, 2.0)], slice(1, 3)),
    ),
    "callables": (
        lambda f, g, x: f(x) + g(x),
        (Model().apply, functools.partial(np.clip, a_min=0.0, a_max=0.5), wave(3)),
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_kinds_of_call(name, python_calls):
    f, args = CALLS[name]
    compiled = lg.jit(f)
    for _ in range(3):
        if name in ("strided", "one array twice"):
            assert_same(compiled(*args), f(*args))
        else:
            agrees(f, *args, compiled=compiled)
    assert len(python_calls) == (3 if name == "written 0-d" else 1)


def test_transformations_and_keywords(python_calls):
    def loss(x, *, scale=1.0):
        return scale * np.sum(x * x)

    gradient, batched = lg.value_and_grad(loss), lg.vmap(lg.grad(loss))
    for scale in (1.0, 2.0, 3.0):
        x = scale * wave(2, 3)
        assert_same(gradient(x, scale=scale), (loss(x, scale=scale), 2 * scale * x))
        assert_same(batched(x), 2 * x)
    assert len(python_calls) == 2


def test_a_function_that_is_made_for_each_call(python_calls):
    for scale in (1.0, 2.0, 3.0):
        for argnums in (0, 1):
            gradient = lg.grad(lambda x, y: scale * x * y * y, argnums)  # noqa: B023
            for _ in range(2):
                assert gradient(3.0, 5.0) == scale * (25, 30)[argnums]
            assert gradient.compilations == 1
    python_calls.clear()
    for scale in (1.0, 2.0, 3.0):
        assert lg.jvp(lambda x: scale * x * x, (3.0,), (1.0,))[1] == 6 * scale  # noqa: B023
    assert len(python_calls) == 1


def test_symbols_and_guards(python_calls):
    def f(A, x, k, axis):
        return (A @ x)[1:] * np.ones(k), A.sum(axis % 2), np.zeros((k, len(x) + 1))

    compiled = lg.jit(f)
    for n in range(3, 12):
        agrees(f, wave(n, n), wave(n), n - 1, 0, compiled=compiled)
    assert len(python_calls) == 2
    for n, m, k, axis in [(5, 5, 1, 0), (5, 5, 4, 1), (5, 5, 4, 2), (5, 4, 4, 0), (1, 1, 0, 0)]:
        agrees(f, wave(n, n), wave(m), k, axis, compiled=compiled, raises=ValueError)


@pytest.mark.parametrize(
    ("axis", "is_native"),
    [
        ("k % 2", True),
        ("k // 3 & 1", True),
        ("int(np.int64(k * 100).astype(np.int8) > 0)", True),
        ("int(np.where(k > 4, 0.25, scale) < 1)", True),
        ("int(np.exp(scale * k) > 50)", False),
    ],
)
def test_a_guard_is_computed_only_if_that_is_exact(axis, is_native, python_calls):
    f = define(f"def f(A, k, scale): return A.sum({axis})")
    compiled = lg.jit(f)
    for k in range(-7, 8):
        agrees(f, wave(2, 3), k, 1.5, compiled=compiled)
    assert compiled.compilations == 2
    assert (len(python_calls) == 2) == is_native


def test_other_arguments_are_turned_away(python_calls):
    def f(x, k, how):
        return x * k if how == "times" else x + k

    compiled, x = lg.jit(f), wave(4)
    others = [x.astype("f4"), x.astype(">f8"), x[::-1], x.reshape(4, 1), x.reshape(4, 1)[:, 0], 2.0]
    for args in [(y, 2, "times") for y in (x, *others)] + [(x, 2.5, "times"), (x, 2, "plus")]:
        assert_same(compiled(*args), f(*args))
    assert_same(compiled(x, how="times", k=3), x * 3)
    with pytest.raises(TypeError):
        compiled(x, 2)
    assert compiled(np.ma.array(x, mask=True), 2, "times").mask.all()
    same = lg.jit(lambda k: k)
    assert [same(k) for k in (1, -1, 2**70, True)] == [1, -1, 2**70, True]
    signed = lg.jit(lambda zero: np.copysign(1.0, zero), static_argnums=0)
    assert [signed(zero) for zero in (0.0, 0.0, -0.0)] == [1, 1, -1]


def test_written_arrays_are_checked(python_calls):
    compiled, both = lg.jit(in_place), np.ones(8)
    for _ in range(2):
        compiled(both[:4], both[4:])
    assert (both.tolist(), len(python_calls)) == ([3] * 4 + [1] * 4, 1)
    ours, theirs = np.arange(8.0), np.arange(8.0)
    compiled(ours[:4], ours[3:7])
    in_place(theirs[:4], theirs[3:7])
    assert ours.tolist() == theirs.tolist()
    compiled(both[::2], np.ones(4))
    assert both.tolist() == [4, 3, 4, 3, 2, 1, 2, 1]
    x = np.ones(4)
    assert_same(compiled(x, x)[0], np.full(4, 2.0))
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        compiled(x, np.ones(4))


def test_nothing_is_frozen(python_calls, monkeypatch):
    model, module, table, offset = Model(), types.ModuleType("config"), {"shifts": [1.0]}, 0.5
    module.gain = 2.0
    helper = define("def f(x, by=1.0, *, n=1): return abs(x) * RATE + by * n", RATE=1.0)

    def f(x):
        return helper(model.apply(x)) * module.gain + sum(table["shifts"]) + offset

    def cell():
        return f.__closure__[f.__code__.co_freevars.index("offset")]

    compiled = lg.jit(f)
    same_code = [
        lambda: None,
        lambda: model.weights.fill(3.0),
        lambda: setattr(model, "weights", np.arange(3.0)),
        lambda: monkeypatch.setattr(Model, "shift", 3.0),
        lambda: setattr(module, "gain", -1.0),
        lambda: table.update(shifts=[4.0]),
        lambda: setattr(helper, "__defaults__", (5.0,)),
        lambda: helper.__globals__.update(RATE=2.0),
        lambda: setattr(cell(), "cell_contents", 1.5),
    ]
    other_code = [
        lambda: helper.__kwdefaults__.update(n=2),
        lambda: helper.__globals__.update(abs=np.sin),
        lambda: setattr(model, "shift", 9.0),
        lambda: monkeypatch.setattr(Model, "norm", property(lambda self: 7.0)),
        lambda: table["shifts"].append(4.0),
        lambda: setattr(helper, "__code__", (lambda x, by: x - by).__code__),
    ]
    for change in same_code + other_code:
        change()
        assert_same(compiled(wave(3)), f(wave(3)))
    assert len(python_calls) == 1 + len(other_code)
    del module.gain
    with pytest.raises(AttributeError):
        compiled(wave(3))


def test_no_reference_leaks(python_calls):
    weights = wave(4)

    def f(x, options, i):
        return x[i] * weights * options["rate"], x[x > 0], x, i

    compiled, x, options = lg.jit(f), wave(4), {"rate": 2.5}

    def calls():
        for _ in range(100):
            compiled(x, options, 1)
            with pytest.raises(IndexError):
                compiled(x, options, 7)
            compiled(x, options, np.int64(1))  # which the other version's entry sees too
        gc.collect()
        watched = x, weights, options, options["rate"], x.dtype, f, compiled, np.ndarray
        return list(map(sys.getrefcount, watched)), sys.getallocatedblocks()

    calls()
    (counts, blocks), (later_counts, later_blocks) = calls(), calls()
    assert later_counts == counts
    assert later_blocks - blocks < 50
    assert len(python_calls) == 2
    result = weakref.ref(compiled(x, options, 1)[0])
    assert result() is None


def test_a_callback_may_call_again_or_raise(python_calls):
    def inner(x, depth):
        if depth < 0:
            raise KeyError("too deep")
        return compiled(x, int(depth) - 1) if depth else x

    @lg.jit
    def compiled(x, depth):
        kept = np.sort(x)
        return lg.callback(inner, x, x + 1, depth) + kept

    x = np.arange(300.0)
    for _ in range(2):
        assert_same(compiled(x, 2), 4 * x + 6)
        with pytest.raises(KeyError, match="too deep"):
            compiled(x, -1)
    python_calls.clear()
    assert_same(compiled(x, 0), 2 * x + 1)
    assert not python_calls


def test_the_lock_is_released_while_it_runs(python_calls):
    """Each thread counts this one's steps during its own call, in which it runs no Python."""

    @lg.jit
    def spin(x, count):
        for _ in range(count):
            x = np.sin(x) + 0.5
        return x

    want, steps, seen = spin(0.0, 1000), [0], []

    def work():
        before = steps[0]
        seen.append((spin(0.0, 2_000_000), steps[0] - before))

    threads = [threading.Thread(target=work) for _ in range(3)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        for thread in threads:
            thread.start()
            steps[0] += 1
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert_same([value for value, _ in seen], [want] * 3)
    assert any(count for _, count in seen)
    assert len(python_calls) < 4


def test_a_python_complex_result():
    square = lg.jit(lambda z: z * z)
    assert {(type(z), z) for z in map(square, [1 + 2j] * 20)} == {(complex, -3 + 4j)}
