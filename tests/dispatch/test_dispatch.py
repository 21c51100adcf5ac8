"""When code is compiled again, and arrays as users really hold them."""

import gc
import logging
import threading
import types
import weakref

import numpy as np
import pytest
from oracle import agrees, assert_same, define, wave
from workloads import smooth

import loopgrad as lg


def compilations(caplog):
    return sum(record.msg.startswith("compiled") for record in caplog.records)


def test_numbers_are_run_time_values():
    compiled = lg.jit(lambda x, k, rate: smooth(x, k) * rate)
    for k in range(5):
        assert_same(compiled(wave(4), k, 0.1 * k), smooth(wave(4), k) * 0.1 * k)
    assert compiled.compilations == 1


def test_lengths_that_change_become_symbols(backend):
    def f(A, x):
        return smooth(A @ x, 2)[1:] * A[:-1, 0]

    compiled = lg.jit(f, backend=backend)
    for n in range(3, 43):
        agrees(f, wave(n, n), wave(n), compiled=compiled)
    assert compiled.compilations == 2
    for rows, columns, length in [(2, 2, 2), (1, 1, 1), (5, 3, 3), (0, 4, 4), (5, 3, 4)]:
        agrees(f, wave(rows, columns), wave(length), compiled=compiled, raises=ValueError)


def doubled(x):
    found = []
    for value in x:
        found.append(2 * value)
    return np.array(found)


@pytest.mark.parametrize(
    ("f", "arguments"),
    [
        (lambda A, B: (A @ B).sum(0), lambda n: (wave(n, 45 - n), wave(45 - n, 3))),
        (lambda x, y: x.sum() * y, lambda n: (wave(n), wave(abs(9 - 2 * n) + 2 * (n > 3)))),
        (lambda x, k: x.reshape(k, -1) + np.zeros((k, 1)), lambda n: (wave(2 * n), n)),
        (lg.grad(lambda A, x: np.sum(np.tanh(A @ x))), lambda n: (wave(2 * n, n), wave(n))),
        (doubled, lambda n: (wave(n),)),
        (lambda k: doubled(range(k)), lambda n: (n,)),
    ],
    ids=["matrices", "equal by chance", "int as length", "gradient", "list", "list by count"],
)
def test_forty_sizes_compile_twice(f, arguments):
    compiled, oracle = lg.jit(f), lg.jit(f, backend="reference")
    for n in range(2, 42):
        result = compiled(*arguments(n))
    assert_same(result, oracle(*arguments(n)))
    assert compiled.compilations == 2


def test_each_version_says_why_it_was_compiled(caplog):
    caplog.set_level(logging.INFO, "loopgrad")
    f = define("def f(A, axis): return SCALE * A.sum(axis)", SCALE=2)
    compiled = lg.jit(f)
    compiled(wave(2, 3), 0)
    compiled(wave(2, 3), 1)
    compiled(wave(2, 4), 1)
    f.__globals__["SCALE"] = 0.5
    compiled(wave(2, 4), 1)
    compiled(wave(2, 4, dtype=int), 1)
    reasons = [x.reason for own in compiled._versions.values() for x in reversed(own)]
    assert reasons == [
        "It was the first call.",
        "Now `axis` is 1, which changes what the code needs as a constant.",
        "The shape of `A` changed from (2, 3) to (2, 4).",
        "The global `SCALE` changed from 2 to a float.",
        "Argument 0 changed from an array of float64 to an array of int64.",
    ]
    assert all(reason in caplog.text for reason in reasons)


def test_broadcasting_does_not_depend_on_earlier_calls():
    def f(x, y, k):
        return x[1:] * y, np.ones(k) + y

    compiled = lg.jit(f)
    for n, m, k in [(5, 4, 4), (6, 5, 5), (2, 5, 5), (6, 5, 1), (7, 6, 6), (7, 5, 5)]:
        agrees(f, wave(n), wave(m), k, compiled=compiled, raises=ValueError)


def test_an_int_needed_as_a_constant_is_guarded():
    compiled = lg.jit(lambda A, axis, unused: A.sum(axis - 1))
    for axis, unused in [(1, 0), (2, 0), (1, 5)]:
        assert_same(compiled(wave(2, 3), axis, unused), wave(2, 3).sum(axis - 1))
    assert compiled.compilations == 2


def test_static_arguments_by_position_or_name():
    def f(x, depth):
        return x if depth == 0 else np.sin(f(x, depth - 1))

    for compiled in (lg.jit(f, static_argnums=1), lg.jit(static_argnames="depth")(f)):
        assert_same((compiled(1.0, 2), compiled(1.0, depth=3)), (f(1.0, 2), f(1.0, 3)))
    with pytest.raises(ValueError, match="no argument 'width'"):
        lg.jit(f, static_argnames="width")


def test_transformations_made_in_a_loop_compile_once(caplog):
    caplog.set_level(logging.INFO, "loopgrad")
    for scale in (1.0, 2.0, 3.0):
        gradient = lg.grad(lambda x: scale * np.sum(x * x))(wave(3))  # noqa: B023
        assert_same(gradient, 2 * scale * wave(3))
    assert compilations(caplog) == 1


class Settings:
    power = 2

    def __init__(self):
        self.weights = np.ones(3)

    @property
    def norm(self):
        return self.weights.sum()

    def apply(self, x):
        return self.weights * x**self.power / self.norm


def test_nothing_is_frozen(monkeypatch):
    settings, module, table = Settings(), types.ModuleType("config"), {"shifts": [1.0]}
    module.gain = 2.0

    def helper(x, by=1.0):
        return x + by

    def f(x):
        return helper(settings.apply(x)) * module.gain + sum(table["shifts"])

    compiled = lg.jit(f)
    for change in [
        lambda: None,
        lambda: settings.weights.fill(3.0),
        lambda: setattr(settings, "weights", np.arange(3)),
        lambda: monkeypatch.setattr(Settings, "power", 3),
        lambda: monkeypatch.setattr(Settings, "norm", property(lambda self: 7.0)),
        lambda: setattr(module, "gain", -1.0),
        lambda: table["shifts"].append(4.0),
        lambda: setattr(helper, "__defaults__", (5.0,)),
        lambda: setattr(helper, "__code__", (lambda x, by: x - by).__code__),
    ]:
        change()
        assert_same(compiled(wave(3)), f(wave(3)))


def test_writes_reach_globals_and_containers():
    counts = np.zeros(2)

    def f(state, log):
        counts[0] += 1
        state["x"] += 1
        state["y"] = state["x"] * 2
        log.append(len(log))
        return state

    state, log = {"x": np.zeros(2)}, []
    x, compiled = state["x"], lg.jit(f)
    assert compiled(state, log) is compiled(state, log) is state
    assert state["x"] is x
    assert_same(
        (state, log, counts),
        ({"x": np.full(2, 2.0), "y": np.full(2, 4.0)}, [0, 1], np.array([2.0, 0])),
    )


def test_a_container_that_may_be_the_argument():
    def f(params, steps):
        for _ in range(steps):
            params = {"w": params["w"] / 2}
        return params

    def changed(params, steps):
        f(params, steps)["w"] = 0.0

    params = {"w": 1.0}
    assert lg.jit(f)(params, 0) is params
    assert (lg.jit(f)(params, 2), params) == ({"w": 0.25}, {"w": 1.0})
    with pytest.raises(lg.CompileError, match="another dict"):
        lg.jit(changed)(params, 0)


def test_as_a_method():
    class Scaler:
        def __init__(self, gain):
            self.gain = gain

        @lg.jit
        def scale(self, x):
            return self.gain * x

    assert (Scaler(2.0).scale(3.0), Scaler(4.0).scale(3.0)) == (6.0, 12.0)


def test_threads_share_a_function():
    compiled, results = lg.jit(smooth), {}

    def work(i):
        results[i] = [compiled(wave(3000) + i, 20) for _ in range(20)]

    threads = [threading.Thread(target=work, args=(i,)) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for i in range(4):
        assert_same(results[i], [smooth(wave(3000) + i, 20)] * 20, 1e-9)


def test_jit_can_be_turned_off(monkeypatch):
    monkeypatch.setenv("LOOPGRAD_DISABLE_JIT", "1")
    compiled = lg.jit(define("def f(x): return sorted({x})"))
    assert (compiled(1), compiled.compilations) == ([1], 0)


def test_lambdas_on_one_line():
    first, second = (lambda x: x + 1), (lambda x: (lambda y: y * 2)(x))
    assert (lg.jit(first)(5), lg.jit(second)(5)) == (6, 10)


def predict(model, x):
    return model.apply(x).sum()


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_class_made_in_a_function_is_freed_with_its_data(is_kept):
    compiled = lg.jit(predict)

    def experiment(data):
        class Model:
            def apply(self, x):
                return x * data

        for _ in range(5):
            assert (compiled if is_kept else lg.jit(predict))(Model(), 2.0) == 2 * data.sum()
            assert lg.grad(lambda x: predict(Model(), x))(1.0) == data.sum()
        return Model, weakref.ref(data)

    (_, gone), (Model, alive) = experiment(np.ones(3)), experiment(np.arange(3.0))
    del _
    gc.collect()
    assert gone() is None and alive() is not None and "loopgrad" not in str(list(vars(Model)))
    assert compiled.compilations == is_kept


def labelled(x, options, label):
    if x[0] > 5:
        raise ValueError(f"{label} is too large")
    print(label, options["note"])
    return x * (2 if options["mode"] == "twice" else 3), label


def test_strings_that_are_only_passed_on_share_a_version(capsys):
    compiled = lg.jit(labelled)
    for i in range(20):
        options = {"mode": ["twice", "thrice"][i % 2], "note": f"n{i}", "unread": str(i)}
        assert_same(
            compiled(np.ones(2), options, f"run {i}"), (np.full(2, 2.0 + i % 2), f"run {i}")
        )
        assert capsys.readouterr().out == f"run {i} n{i}\n"
    assert compiled.compilations == 4
    with pytest.raises(ValueError, match="last is too large"):
        compiled(np.full(2, 9.0), options, "last")


USES_OF_A_STRING = """
x.astype(s).dtype
np.zeros(2, s)
{"f4": 1, "i2": 2}.get(s, 0)
{"f4": 1, "i2": 2, "u1": 3}[s]
s in {"f4": 1}
s in ["i2"]
s in {"i2", "a"}
len(s + "x"), s[0]
s is SECOND
1 if s.startswith("f") else 2
hasattr(lg, s)
{s: 1}
[s, "i2"].count("i2")
(s,) == ("i2",)
sorted(["g", s])
max(s, "g")
len({s, "i2"})
isinstance(s, str) and s is not None and bool(s)
"""


@pytest.mark.parametrize("use", USES_OF_A_STRING.strip().splitlines())
def test_a_string_that_is_read_has_a_version_of_its_own(use):
    f = define(f"def f(x, s): return {use}", SECOND="i2")
    compiled = lg.jit(f, backend="reference")
    for s in ("f4", "i2", "u1"):
        agrees(f, wave(3) + 2, s, compiled=compiled)


def test_a_function_keeps_only_so_many_kinds_of_arguments(monkeypatch):
    monkeypatch.setattr(lg.dispatch.functions, "_MOST_KEYS", 4)
    monkeypatch.setattr(lg.dispatch.functions, "_shared", {})
    compiled = lg.jit(lambda text: len(text), backend="reference")
    assert [compiled("x" * n) for n in range(9)] == list(range(9))
    assert compiled.compilations == 4
