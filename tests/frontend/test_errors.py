"""Run-time errors are NumPy's, and refusals say what to do. Both name the user's line."""

import dis
import importlib
import linecache
import re
import traceback

import numpy as np
import pytest
from oracle import agrees, define, slope_agrees, wave

import loopgrad as lg


@pytest.mark.parametrize(
    ("statement", "kind", "message"),
    [
        ("x[i + 3]", IndexError, "index 5 is out of bounds for axis 0 with size 5"),
        ("x[np.arange(i) - 6] = 0", IndexError, "index -6 is out of bounds"),
        ("x[i:] + x[: 5 - 2 * i]", ValueError, r"broadcast together with shapes \(4,\) \(3,\)"),
        ("x[: i + 1] + x", ValueError, r"broadcast together with shapes \(2,\) \(5,\)"),
        ("assert x[i] > 0, f'x[{i}] is {x[i]:.1f}'", AssertionError, r"x\[2\] is -0.9"),
        ("assert i < 3", AssertionError, "i < 3"),
        ("1 // (i - 2)", ZeroDivisionError, "division by zero"),
        (
            "np.ones(2**55 + i).cumsum()[-1] + x[int(np.ones(2**55 + i).cumsum()[5])]",
            MemoryError,
            "memory",
        ),
    ],
)
def test_run_time_errors(statement, kind, message, backend):
    if kind is MemoryError and backend == "reference":
        pytest.skip("NumPy raises its own")
    compiled = lg.jit(
        define(f"def f(x, n):\n  for i in range(n):\n    {statement}\n  return n"), backend=backend
    )
    with pytest.raises(kind, match=f'(?s){message}.*<generated \\d+>", line 3'):
        compiled(wave(5), 5)
    assert compiled(wave(5), 0) == 0


class Diverged(Exception):
    pass


def test_a_users_exception_keeps_its_arguments():
    def check(x):
        if x > 1:
            raise Diverged("too far", 2)

    with pytest.raises(Diverged) as raised:
        lg.jit(lambda x: check(x * 2))(1.0)
    assert raised.value.args == ("too far", 2)
    assert [frame.name for frame in raised.traceback][1:] == ["<lambda>", "check"]
    assert "in check" in raised.value.__notes__[0]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return x.astype(np.longdouble)", "float128"),
        ("return x.reshape(1, 5).sum(int(x[0]))", "axis must be known"),
        ("return x if x[0] > 0 else 'none'", "1-d array of float64 or 'none'"),
        ("return f(x[None]) if x.sum() > 0 else x", "2-d array of float64"),
        ("q = {1: x, 2: x}; return sum(q.pop(k) for k in q)", "its length"),
        ("return lambda: x", "cannot be returned"),
    ],
)
def test_refusals(body, cause):
    with pytest.raises(lg.CompileError, match=cause) as raised:
        lg.jit(define(f"def f(x):\n    {body}"))(wave(5))
    error = raised.value
    assert error.location.line == 2
    assert body in str(error)
    assert error.rewrite
    assert len(traceback.extract_tb(error.__traceback__)) <= 3


def test_one_error_lists_every_blocker():
    def helper(x):
        return x.sum(int(x[0]))

    def f(x):
        y = x.astype(np.longdouble)
        for _ in range(len(y)):

            class Local:
                pass

        z = y + 1
        return helper(x), z

    with pytest.raises(lg.CompileError) as raised:
        lg.jit(f)(wave(5))
    assert re.fullmatch(
        r"(?s)3 things.*1\. float128.*2\. `class`.*3\. An axis.*in f.*in helper.*",
        str(raised.value),
    )


@pytest.mark.parametrize(
    "x",
    [
        np.ma.array([1.0], hard_mask=True),
        np.ones(2, np.longdouble),
        np.ones((1, 1)).view(np.matrix),
    ],
)
def test_arrays_of_another_meaning_are_refused(x):
    with pytest.raises(lg.CompileError, match=f"{type(x).__name__}|{x.dtype}"):
        lg.jit(lambda x: x * x)(x)


def test_dead_code_is_not_looked_at():
    def f(x, verbose=False):
        if verbose:
            print(x)
        return x + 1

    assert lg.jit(f)(1) == 2


def test_an_edited_file_is_noticed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited.py").write_text("def f(x):\n    return x + 1\n")
    module = importlib.import_module("edited")
    (tmp_path / "edited.py").write_text("def f(x):\n    return x + 20\n")
    linecache.checkcache()
    with pytest.raises(lg.CompileError, match="not the code that was imported"):
        lg.jit(module.f)(1)


def test_bytecode_cached_by_another_release_of_python_is_no_edit():
    f = define("def f(xs):\n    return sum([x * x for x in xs])")
    plain, step = f.__code__.co_code, bytes([dis.opmap["GET_ITER"], 0])
    f.__code__ = f.__code__.replace(co_code=plain.replace(step, bytes([dis.opmap["NOP"], 0])))
    assert f.__code__.co_code != plain
    assert lg.jit(f)(np.arange(4.0)) == 14


def test_a_function_without_source_is_called_on_staged_values():
    names = {"np": np, "K": 2.0}
    source = """
def f(x, n=3):
    for i in range(n):
        x[i:] *= K
    return np.sum(np.array([x[0], 1 - x[1]]) ** 2) if len(x) > 2 else 0.0
"""
    exec(compile(source, "<nowhere>", "exec"), names)
    for names["K"] in (2.0, 3.0):
        agrees(names["f"], wave(5))
    slope_agrees(names["f"], wave(5))
    with pytest.raises(lg.CompileError, match="no source, a condition"):
        lg.jit(eval(compile("lambda x: x if x[0] > 0 else -x", "<nowhere>", "eval")))(wave(2))
    with pytest.raises(lg.CompileError, match="cannot be found"):
        lg.jit(eval(compile("lambda x: f'{x}'", "<nowhere>", "eval")))(1)


def test_what_eval_makes_is_not_taken_for_an_edit_of_the_c_command(monkeypatch):
    command = "import sys\n"
    monkeypatch.setitem(linecache.cache, "<string>", (len(command), None, [command], "<string>"))
    agrees(eval("lambda x: x * x + 2"), wave(3))


def test_an_unknown_back_end():
    with pytest.raises(ValueError, match="choose from cpu, reference"):
        lg.jit(abs, backend="gpu")


def test_an_array_whose_contents_are_in_doubt_keeps_its_shape():
    def doubtful(M, t):
        if t > 0:
            M = np.sin(M.T)
            M.reshape(-1)[2] = 1.0  # a view or a copy, by a layout that is not tracked
        return M

    for t in (-1.0, 1.0):
        assert lg.jit(lambda M, t: doubtful(M, t).shape)(np.ones((2, 3)), t)[0] == 2 + (t > 0)
    with pytest.raises(lg.CompileError, match="share memory"):
        lg.jit(lambda M, t: doubtful(M, t)[1, 0])(np.ones((2, 3)), 1.0)


def doubled(x, *rest):
    return x * 2, x


@pytest.mark.parametrize(
    "call",
    [
        lambda x: lg.grad(doubled)(x),
        lambda x: lg.vmap(lg.grad(doubled), None)(x),
        lambda x: lg.scan(doubled, x),
        lambda x: lg.export(lg.grad(doubled), x),
    ],
)
def test_a_refusal_outside_the_users_code_names_their_function(call):
    with pytest.raises(lg.CompileError) as raised:
        call(wave(2))
    assert raised.value.location.function == "doubled"
