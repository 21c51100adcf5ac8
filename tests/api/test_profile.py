"""`profile`. Its counts are exact, and of its times only the form is tested."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from llvmlite.binding import ObjectFileRef
from oracle import wave

import loopgrad as lg
from loopgrad.backends.cpu.instruments import timing


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(timing, "DURATION", 0.05)


def step(x):
    return np.tanh(x) + np.sin(x)


def relax(x, steps):
    for _ in range(steps):
        x = step(x)
    return np.sum(x)


def line(function, offset):
    return function.__code__.co_filename, function.__code__.co_firstlineno + offset


def test_values_and_derivatives_are_told_apart_through_helpers():
    found = lg.profile(lg.grad(relax), wave(500), 300)
    inner = found.lines[line(step, 1)]
    assert inner.value > 0 and inner.derivative > 0
    assert found.seconds == pytest.approx(sum(x.value + x.derivative for x in found.lines.values()))
    saved = sum(x.tape_bytes for x in found.lines.values())
    assert saved and saved % (8 * 300) == 0
    text, html = str(found), found._repr_html_()
    assert "return np.tanh(x) + np.sin(x)" in text and "for the derivative" in text
    assert html.startswith("<pre>") and "saved:" in html


def test_a_call_with_effects_is_made_once():
    seen = []

    def one():
        seen.append(1)
        return 1.0

    def f(x):
        for i in range(7):
            x[i] += lg.callback(one, 0.0)
        return x

    x = np.zeros(9)
    found = lg.profile(f, x)
    assert len(seen) == x.sum() == found.lines[line(f, 2)].host_calls == 7
    assert "7 calls of" in str(found)


def test_a_repeated_call_writes_once():
    def f(z):
        z += 1j

    z = np.zeros((300, 400), complex)
    lg.profile(f, z.T)
    assert np.all(z == 1j)


def test_lanes_on_threads_and_exceptions():
    found = lg.profile(lg.vmap(relax, (0, None)), wave(64, 200), 50)
    assert found.lines[line(step, 1)].value > 0
    with pytest.raises(IndexError):
        lg.profile(lambda x, i: x[i], np.ones(3), 5)
    with pytest.raises(TypeError, match="profile takes a function"):
        lg.profile(np.ones(3))


def test_other_profilers_find_the_functions_name(monkeypatch, tmp_path):
    monkeypatch.setenv("LOOPGRAD_PERF", "1")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def wobble(x):
        return np.sin(x) + 1

    np.testing.assert_allclose(lg.jit(wobble)(wave(99)), wobble(wave(99)))
    mapped = [x for x in tmp_path.iterdir() if str(x) in Path("/proc/self/maps").read_text()]
    sections = (x for file in mapped for x in ObjectFileRef.from_path(file).sections())
    assert any(x.name() == b".strtab" and b"wobble test_profile.py" in x.data() for x in sections)
