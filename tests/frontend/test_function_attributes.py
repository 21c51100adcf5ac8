"""Attributes of the functions that compiled code makes."""

import functools
import re

import numpy as np
import pytest
from oracle import agrees

import loopgrad as lg


def counts_its_calls(x):
    def doubled(v):
        doubled.calls += 1
        return 2 * v

    doubled.calls = 0
    return sum(doubled(v) for v in x if v > 0), doubled.calls


def set_on_one_path(x):
    def f():
        return 1

    if x[0] > x[1]:
        f.sign = -1.0
    return getattr(f, "sign", 1.0), hasattr(f, "sign"), hasattr(f, "other")


def each_has_its_own(x):
    made = []
    for k in (1, 2):
        made.append(lambda: 0)
        made[-1].weight = k * x[0]
    return made[0].weight, made[1].weight


def from_a_factory(x):
    def make():
        def f():
            return 1

        f.level = 1.0
        return f

    f = make()
    for v in x:
        if v < 0:
            f.level *= v
    return f.level


def on_a_partial(x):
    f, g = functools.partial(np.add, 1), functools.partial(np.add, 1)
    f.terminal = True
    return f(x), f.terminal, getattr(g, "terminal", None)


@pytest.mark.parametrize(
    "f", [counts_its_calls, set_on_one_path, each_has_its_own, from_a_factory, on_a_partial]
)
def test_they_are_pythons(f):
    compiled = lg.jit(f, backend="reference")
    for x in ([2.0, -3.0, 1.0], [-2.0, 3.0, -4.0]):
        agrees(f, np.array(x), compiled=compiled, strict=False)


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_python_sees_and_changes_them():
    def on_host(x):
        def key(match):
            key.calls += 1
            return "b"

        key.calls = 10
        return re.sub("a", key, "aa" * int(x[0])), key.calls

    agrees(on_host, np.ones(2), backend="reference")
