"""The rewrite that a refusal offers must work.

Each row of the tables beside this file starts with words of the problem and of the advice, apart by
` ... `. Its indented lines are the body of `f(x)`, with `«refused→rewritten»` where the two differ.

| A line that starts with | Is |
|---|---|
| `^` | Run outside, first. It may set `x`, or `jit` to compile in another way |
| `=` | What to expect, where plain Python cannot run the function |
| `grad` | Alone: only the gradient of the result's sum is refused |
"""

import collections
import copy
import dataclasses
import enum
import functools
import heapq
import itertools
import linecache
import math
import re
import sys
import types
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy
from oracle import assert_same, slope_agrees, wave

import loopgrad as lg

HERE = Path(__file__).parent
MODULES = collections, copy, dataclasses, enum, functools, heapq, itertools, math, scipy, types


class Node:
    def __init__(self, value, next=None):
        self.value, self.next = value, next


def chain(values):
    head = None
    for value in values:
        head = Node(value, head)
    return head


def halved(x):
    return x[0] if len(x) == 1 else (halved(x[::2]), halved(x[1::2]))


NAMES = {module.__name__: module for module in (*MODULES, warnings)} | {
    "np": np,
    "lg": lg,
    "P": lg.P,
    "wave": wave,
    "Node": Node,
    "chain": chain,
    "halved": halved,
    "jit": functools.partial(lg.jit, backend="reference"),
}


def rows():
    for table in sorted(HERE.glob("*.txt")):
        text = re.sub(r"(?m)^(#.*)?\n", "", table.read_text())
        for heading, lines in re.findall(r"(?m)^(\S.*)\n((?: .*\n)+)", text):
            yield pytest.param(heading, lines, id=heading)


def program(lines, side):
    """Its names, once what is outside `f` has run."""
    lines = re.sub(r"(?s)«(.*?)→(.*?)»", rf"\{side}", lines).splitlines()
    outside, expected = ([x[4:] for x in lines if x[2:3] == mark] for mark in "^=")
    body = [x for x in lines if x[2:3] not in "^=" and x != "  grad"]
    source = "\n".join(["x = wave(6)", *outside, "def f(x):", *body, ""]).replace(" | ", "\n  ")
    file = f"<row {abs(hash(source))}>"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    names = NAMES | {"__name__": __name__, "expected": expected and expected[0]}
    exec(compile(source, file, "exec"), names)
    if "  grad" in lines:
        names["total"] = lambda x, f=names["f"]: np.sum(np.real(f(x)))
    return types.SimpleNamespace(**names)


@pytest.fixture(autouse=True)
def in_little_time(monkeypatch, request):
    monkeypatch.setattr("sys.path", sys.path[:])
    monkeypatch.setattr("loopgrad.passes.VERIFYING", False)
    monkeypatch.setattr("loopgrad.frontend.functions.choosing._MOST_VALUES", 2000)
    if "would make more than" in request.node.name:
        monkeypatch.setattr("loopgrad.frontend.state.context._MOST_VALUES", 1000)


def compiled_result(own):
    return own.jit(lg.grad(own.total) if hasattr(own, "total") else own.f)(own.x)


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
@pytest.mark.parametrize(("heading", "lines"), list(rows()))
@pytest.mark.long_table
def test_the_rewrite_works(heading, lines):
    with pytest.raises(lg.CompileError) as raised:
        compiled_result(program(lines, 1))
    assert re.search(".*".join(map(re.escape, heading.split(" ... "))), str(raised.value), re.S)
    assert re.search('File "(<row|.*test_rewrites.py)', str(raised.value))
    ours, theirs = program(lines, 2), program(lines, 2)
    if hasattr(ours, "total"):
        slope_agrees(theirs.total, theirs.x, compiled=ours.jit(lg.grad(ours.total)))
    else:
        want = eval(theirs.expected, vars(theirs)) if theirs.expected else theirs.f(theirs.x)
        assert_same(compiled_result(ours), want, strict=False)


def test_each_row_of_the_page_of_errors_has_one_here():
    page = (HERE.parents[1] / "docs/errors.md").read_text()
    headings = "\n".join(row.id for row in rows())
    listed = [
        re.findall(r'"(.+?)"', line.split("|")[1]) for line in re.findall(r'(?m)^\| ".*', page)
    ]
    assert [words for row in listed for words in row if words not in headings] == []
