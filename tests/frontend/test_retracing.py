"""A loop or a call that needs another strategy is traced again alone, from the state before it."""

import numpy as np
import pytest
from oracle import agrees, slope_agrees, wave
from scipy import signal, stats

import loopgrad as lg
from loopgrad.frontend import tracing

pytestmark = pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
OFFSETS = np.arange(4.0)


@pytest.fixture
def whole_traces(monkeypatch):
    made, real = [], tracing.Trace
    monkeypatch.setattr(tracing, "Trace", lambda *args: made.append(None) or real(*args))
    return made


def needs_unrolling(x):
    cube, total = x.reshape(2, 2, 2), 0.0
    for axis in range(3):
        total = total + np.sum(cube, axis)[0, 1] ** 2
    for i in range(2):
        for j in range(2):
            total = total * np.max(np.sum(cube, i + j))
    return total


def needs_rolling(x):
    for step in [x[i % 8] * np.ones(2) for i in range(6)] * 2:
        for _ in (0, 1, 2, 3, 4, 5, 6):
            x = np.tanh(x * step[0] + np.cumsum(x) / (1 + np.sort(x)[0] ** 2)) - np.std(x)
    return x.sum()


def grows_meanwhile(x):
    queue = [x[0], x[1]]
    for item in queue:
        if len(queue) < 7:
            queue.append(item * 2)
    return sum(queue)


@pytest.mark.parametrize("f", [needs_unrolling, needs_rolling, grows_meanwhile])
def test_a_loop_is_traced_again_alone(f, whole_traces):
    agrees(f, wave(8), backend="reference", strict=False)
    assert len(whole_traces) == 1
    slope_agrees(f, wave(8), backend="reference")


def test_a_call_goes_to_the_host_alone(whole_traces):
    def f(x):
        return np.sin(x), stats.rankdata(x), signal.medfilt(x, 3), x + OFFSETS

    compiled = lg.jit(f, backend="reference")
    for _ in range(3):
        agrees(f, wave(4), compiled=compiled)
    assert len(whole_traces) == 1


def test_an_abandoned_trace_leaves_no_effect(capsys):
    def f(x, log):
        for axis in range(2):
            print(axis)
            log.append(axis)
            x[axis, 0] += 1
            x[0] += np.sum(x, axis)
        return x

    agrees(f, wave(2, 2), [])
    assert capsys.readouterr().out.split() == ["0", "1"] * 2


def test_what_an_abandoned_trace_read_and_worked_out_is_found_again():
    def f(x, n, m):
        for axis in range(2):
            x = x + np.ones(n * m).sum() + OFFSETS[n] + np.sum(x, axis)
        return x, np.arange(n * m)

    compiled = lg.jit(f)
    for n in (2, 3):
        agrees(f, wave(2, 2), n, 4, compiled=compiled)


def test_an_int_that_an_abandoned_trace_narrowed_is_wide_again():
    def f(x, n):
        square, found = n * n, []
        for _ in range(2):
            found.append(x)
            square %= 1009
        return square, found

    agrees(f, wave(2, 2), 2**40)


def test_a_list_that_an_abandoned_trace_packed_can_change_again(whole_traces):
    def f(x):
        rows = [[x[0, 0], 1.0], [x[0, 1], 2.0]] * 10
        for axis in range(2):
            x = x * rows[axis][0] + np.sum(x, axis)
        rows[0][0] = 5.0
        return rows, x

    agrees(f, wave(2, 2))
    assert len(whole_traces) == 1
