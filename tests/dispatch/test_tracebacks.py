"""An exception from compiled code has the frames that Python would have given it."""

import traceback

import numpy as np
import pytest
from oracle import define, wave

import loopgrad as lg


def frames(function, *args):
    with pytest.raises((IndexError, ZeroDivisionError)) as caught:
        function(*args)
    return [(x.filename, x.lineno, x.name, x.line) for x in traceback.extract_tb(caught.tb)]


def assert_as_in_python(function, *args, backend="cpu", way=lg.jit):
    compiled, wanted = lg.jit(way(function), backend=backend), frames(function, *args)
    for _ in range(5):  # The later calls go through a native entry.
        assert frames(compiled, *args) == wanted


def pick(x, i):
    return x[i]


def middle(x, i):
    total = 0.0
    for k in range(i):
        total += pick(x, k)
    return total


@pytest.mark.parametrize("way", [lg.jit, lg.grad])
def test_helpers_have_frames(way, backend):
    assert_as_in_python(lambda x, i: 2 * middle(x, i), wave(4), 9, backend=backend, way=way)


def test_a_helper_that_is_compiled_once_knows_its_caller():
    steps = "".join(f"    x = np.tanh(x[::-1] * {k} + np.sum(x))\n" for k in range(12))
    calls = "".join(f"    x = stage(x, i + {k})\n" for k in range(5))
    f = define(f"def stage(x, i):\n{steps}    return x * x[i]\ndef f(x, i):\n{calls}    return x\n")
    assert str(lg.jit(f).lower(wave(9), 0)).count("tanh") < 5 * 12
    for i in (5, 7, 9):
        assert_as_in_python(f, wave(9), i)


def test_the_frames_of_a_callback_follow():
    def divide(x):
        return 1 / float(x)

    def f(x):
        return lg.callback(divide, 0.0, x[0])

    names = [frame[2] for frame in frames(lg.jit(f), np.zeros(2))]
    assert names == ["frames", "f", "divide"]


def test_a_frame_starts_at_its_functions_first_line():
    with pytest.raises(IndexError) as caught:
        lg.jit(middle)(wave(4), 9)
    frame, start = caught.tb.tb_next.tb_frame, middle.__code__.co_firstlineno
    assert (frame.f_code.co_firstlineno, frame.f_lineno) == (start, start + 3)
    assert "^" not in "".join(traceback.format_tb(caught.tb.tb_next))
