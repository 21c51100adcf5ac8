"""The notes that `explain` puts on each line, and its reasons for compiling again."""

import html
import inspect
import linecache
import math
import re
import zlib

import numpy as np
import pytest

import loopgrad as lg
from loopgrad.backends.loop_ir import target


def said(explanation, fragment, topic):
    """The details of a topic's notes, on the lines that hold the fragment."""
    return [
        note.detail
        for note in explanation.notes
        if note.topic == topic
        and fragment in linecache.getline(note.location.file, note.location.line)
    ]


def topics(explanation):
    return {note.topic for note in explanation.notes}


def squash(x):
    return x / (1 + x * x)


def energy(x):
    shifted = squash(x) + 1
    return np.sum(shifted * squash(x[::-1]))


def test_fusion_and_width():
    for dtype in (np.float32, np.float64):
        found = lg.explain(energy, np.ones(200, dtype))
        width = min(target.host().vector_bytes // np.dtype(dtype).itemsize, 16)
        assert said(found, "np.sum", "vectorised") == [f"{width} wide, 200 elements"]
        assert said(found, "shifted =", "fused") == [
            f"into line {energy.__code__.co_firstlineno + 2}"
        ]
        assert topics(found) == {"fused", "vectorised"}


def test_each_function_is_listed_once_and_whole():
    def outer(x):
        def inner(y):
            return energy(y) * 2

        return inner(x) + inner(x + 1)

    text = str(lg.explain(outer, np.ones(200)))
    listed = re.findall(r"^ *\d+ \|(?: (.*))?$", text, re.MULTILINE)
    assert listed == "".join(map(inspect.getsource, (outer, energy, squash))).splitlines()


def test_threads_only_for_much_work():
    assert "threaded" not in topics(lg.explain(squash, np.ones(200)))
    assert "threaded" in topics(lg.explain(squash, np.ones(10**6)))
    assert "threaded" in topics(lg.explain(energy, np.ones(10**6)))


def test_blas_and_lapack():
    def f(a, b):
        product = a @ b
        return np.linalg.solve(product, a)

    found = lg.explain(f, np.ones((600, 700)), np.ones((700, 600)))
    assert said(found, "a @ b", "BLAS") == ["(600, 700) @ (700, 600)"]
    calls = {"a call of dgesv, in C", "a call of elimination_if_not_finite, through Python"}
    assert set(said(found, "solve", "host")) == calls
    assert not topics(lg.explain(f, np.ones((3, 2)), np.ones((2, 3)))) & {"BLAS", "host"}


def test_copies_and_strides():
    def f(a):
        for j in range(1, 100):
            a[j] += a[j, ::-1]
            a[:, j] *= 2

    a = np.ones((100, 100))
    found = lg.explain(f, a)
    assert said(found, "", "copied") == ["800 B per trip"]
    assert said(found, "for j", "loop") == ["99 trips in order"]
    assert "not adjacent in memory" in str(found)
    assert (a == 1).all()


def test_scalar_work():
    def f(x):
        total = 0.0
        for value in x:
            total = math.gamma(total + value)
        return total

    found = lg.explain(f, np.ones(50))
    assert said(found, "for value", "loop") == ["50 trips of scalar code"]
    assert said(found, "", "scalar") == ["one C call for each gamma"]


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_checks_that_remain_and_host_calls(backend):
    calls = []

    def record(x):
        calls.append(x)

    def f(x, picks):
        total = 0.0
        for i in range(len(x)):
            total += x[i]
            total += x[picks[i]]
        return lg.callback(record, None, total)

    found = lg.explain(lg.jit(f, backend=backend), np.ones(9), picks=np.arange(9))
    assert said(found, "x[i]", "checked") == []
    assert said(found, "picks[i]", "checked") == ["for IndexError, per trip"]
    assert said(found, "callback", "host") == ["a call of record, through Python"]
    assert ("loop" in topics(found)) == (backend == "cpu")
    assert not calls


def test_tapes_are_told_from_lists():
    def f(x):
        seen = []
        for _ in range(500):
            x = np.sin(x)
            seen.append(x[0])
        return np.sum(np.array(seen))

    x = np.ones(100)
    assert "saved" not in topics(lg.explain(f, x))
    found = lg.explain(lg.grad(f), x)
    # Each `x`, and the length of the list.
    assert said(found, "for _", "saved") == ["808 B per trip, 404 kB in all"]
    assert "saved" in topics(lg.explain(lg.vmap(lg.grad(f)), np.ones((3, 100))))


def test_complex_numbers():
    found = lg.explain(lambda z: np.fft.fft(z * z), np.ones(256, complex))
    assert topics(found) >= {"host", "vectorised"}


def test_recompilation():
    f = lg.jit(lambda x: x * 3 + 1)
    assert "Compiled versions" not in str(lg.explain(f, np.ones(100)))
    assert f.compilations == 0
    f(np.ones(100))
    assert "need another" not in str(lg.explain(f, np.ones(100)))
    assert re.search("need another: .*float32", str(lg.explain(f, np.ones(100, np.float32))))
    f(np.ones(120))
    text = str(lg.explain(f, np.ones(140)))
    assert re.search("Compiled versions: 2. The latest: .*120", text)
    assert "a run-time number of elements" in text
    assert "need another" not in text
    assert f.compilations == 2


def test_compiled_method_keeps_its_options():
    class Model:
        @lg.jit(backend="reference")
        def step(self, x):
            return x + 1

    assert "reference back end" in str(lg.explain(Model().step, np.ones(3)))


def test_html_is_the_text_escaped():
    def f(x):
        return (x < 1) & (x > 0)  # </pre><script>alert("&amp;")</script>

    f.__name__ = "<b>"
    found = lg.explain(f, np.ones(100))
    inside = found._repr_html_().removeprefix("<pre>").removesuffix("</pre>")
    bare = re.sub(r'<span style="[^"]*">|</span>', "", inside)
    assert not set('<>"') & set(bare)
    assert html.unescape(bare) == str(found) == repr(found)


def test_without_source():
    assert "vectorised" in str(lg.explain(np.exp, np.ones(100)))
    assert "vectorised" in str(lg.explain(eval("lambda x: x * x"), np.ones(100)))


def test_errors():
    with pytest.raises(TypeError, match="takes a function"):
        lg.explain(np.ones(3))
    with pytest.raises(lg.CompileError, match="scalar result"):
        lg.explain(lg.grad(squash), np.ones(3))


def test_it_says_what_python_runs_first_and_where_it_must_learn():
    def f(x, n):
        scale = float(re.sub("0", "", str(n)))
        return x * scale * zlib.crc32(b"a", n)

    text = repr(lg.explain(f, np.ones(3), 20))
    assert "prelude: a call of re.sub, by Python" in text
    assert "zlib.crc32, through Python. What follows is compiled once it has run" in text
