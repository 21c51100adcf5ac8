"""A refusal starts at a line of the user's, and offers what they can do there."""

import importlib
import sys

import numpy as np
import pytest
from oracle import agrees, slope_agrees, wave

import loopgrad as lg

SOURCE = """
def outer(x, f=abs): return middle(x, f)
def middle(x, f): return inner(x, f)
def inner(x, f): return f(x) * 2
def odd(x): return outer(x, deep)
def deep(x):
    class Local: pass
    return x * x
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "bought-1.0.dist-info").mkdir()
    (tmp_path / "bought.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("bought")
    del sys.modules["bought"]


def refusal(function, *args):
    """The error, and the functions that it lists."""
    with pytest.raises(lg.CompileError) as raised:
        lg.jit(function, backend="reference")(*args)
    names, where = [], raised.value.location
    while where:
        names, where = [where.function, *names], where.caller
    return raised.value, names


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_a_package_s_own_function_is_refused_at_the_call(package):
    error, names = refusal(lg.grad(package.odd), 3.0)
    assert names == ["refusal", "deep"]
    assert "Define the class outside" in error.rewrite
    assert error.rewrite.count("installed package") == 1


def test_the_rewrites_at_the_user_s_own_line_work(package):
    def called_back(x):
        return lg.callback(package.odd, x, x)

    ruled = lg.custom_vjp(called_back)
    ruled.defvjp(lambda x: (ruled(x), x), lambda x, g: (4 * x * g,))
    agrees(called_back, wave(3), backend="reference")
    slope = lg.jit(lg.grad(lambda x: ruled(x).sum()), backend="reference")
    slope_agrees(lambda x: package.odd(x).sum(), wave(3), compiled=slope)


def test_the_user_s_callback_is_blamed_and_not_the_package(package):
    def callback(x):
        return x if x[0] > 0 else "none"

    def f(x):
        return package.outer(x, callback)

    error, names = refusal(f, np.ones(2))
    assert names == ["f", "inner", "callback"]
    assert "installed" not in error.rewrite
