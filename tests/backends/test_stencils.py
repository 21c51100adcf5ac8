"""Stencils take one pass over memory, and give NumPy's results at their borders."""

import numpy as np
import programs
import pytest
from loop_code import in_loops, statements
from oracle import agrees, assert_same, define, wave
from workloads import loss_of

import loopgrad as lg
from loopgrad.backends.cpu.schedule import time_tiles
from loopgrad.backends.loop_ir.statements import Scheduled


def passes_per_step(function, *args):
    nests = (s.nest for s in in_loops(statements(function, *args)) if isinstance(s, Scheduled))
    return sum(np.prod([axis.extent.static or 1 for axis in x.axes]) > 10_000 for x in nests)


def test_a_step_is_one_pass_and_its_gradient_two_more(monkeypatch):
    monkeypatch.setattr(time_tiles, "_SMALL_GRID", np.inf)
    args = np.zeros((120, 120)), 7
    assert passes_per_step(programs.heat_2d, *args) == 1
    assert passes_per_step(lg.grad(loss_of(programs.heat_2d)), *args) == 3


@pytest.mark.parametrize(
    "step",
    [
        "u[1:-1, 1:] = u[2:, 1:] * 0.5 + u[:-2, :-1] / 3; u[0] = u[1]",
        "old = u.copy(); u[:, 1:] += old[:, :-1] / 4; v[1:] -= old[:-1] * u[1:] / 9",
        "v[1:] -= u[:-1] / 4; v[:, :-2] *= u[:, 2:]; v[:-1, 1:-1] = np.sin(v[:-1, 1:-1])",
        "v[1:] += u[:-1] / 4; v[:-1] += v[1:] / 4; v[2:-2] = u[2:-2] + 1",
        "v += np.roll(u, 1, 0) / 9 - np.roll(u, -2, 1) / 9; u[:] = np.pad(v[1:, :-1], (1, 0))",
        "w = 2 * u[:, 0]; w[2:] -= u[:-2, 1]; w[:-2] -= u[2:, 1]; v[:, 0] = w",
    ],
)
def test_borders_at_any_size(step):
    f = define(f"""def f(u, v):
        for _ in range(3):
            {step}
        return (u * v).sum()
    """)
    compiled = lg.jit(f)
    for shape in ((130, 127), (9, 70), (2, 2), (3, 4), (5, 2)):
        agrees(f, wave(*shape), wave(*shape)[::-1].copy(), compiled=compiled)
    gradient, args = lg.grad(f), (wave(130, 127), wave(130, 127) / 2)
    assert_same(gradient(*args), lg.jit(gradient, backend="reference")(*args), 1e-9)
