"""Grids that run several steps of time in one tile give the results of one step after another."""

import numpy as np
import pytest
from loop_code import statements
from oracle import agrees, assert_same, define, wave

import loopgrad as lg
from loopgrad.backends.loop_ir.statements import For

STEPS = {
    "u[1:-1, 1:-1] = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + v[1:-1, :-2]) / 4": True,
    "v[0] = t; v[1:] -= (u[1:] - u[:-1]) / 2; u[:-1, 1:] -= (v[1:, 1:] - v[:-1, :-1]) / 3": True,
    "v[2:-2] = (u[4:] + u[:-4]) / 2; v[:, 0] = v[:, 1]; v[-1] = v[-2]; u, v = v, u": True,
    "w = 2 * u - v; w[1:-1, 1:] += (u[2:, 1:] - u[:-2, :-1]) / 99; v, u = u, w": True,
    "u[1:-1] = (u[2:] + u[:-2]) / 2; u[0] = u[-2]": False,
    "u = (np.roll(u, 1, 0) + np.roll(u, -1, 1)) / 2": False,
    "u[1:-1] = (u[2:] + u[:-2]) / 2 - u.mean()": False,
}


@pytest.mark.parametrize(("step", "is_tiled"), STEPS.items())
def test_steps_in_tiles(step, is_tiled, use_threads):
    f = define(f"""def f(u, v, steps):
        u, v = u.copy(), v.copy()
        for t in range(steps):
            {step}
        return np.sum(np.sin(u) * v)
    """)
    use_threads(3)
    compiled, args = lg.jit(f), (wave(210, 130), wave(210, 130)[::-1].copy())
    for steps in (37, 0, 1):
        agrees(f, *args, steps, compiled=compiled)
    for shape in ((9, 7), (1203, 31), (40, 900)):
        agrees(f, wave(*shape), wave(*shape) / 2, 19, compiled=compiled)
    loops = [s for s in statements(f, *args, 9) if isinstance(s, For)]
    assert any(loop.var.name == "phase" for loop in loops) == is_tiled


def test_a_gradient_in_tiles():
    def f(u, steps):
        for _ in range(steps):
            u[1:-1] += (u[2:] - 2 * u[1:-1] + u[:-2]) / 4
        return np.sum(np.sin(u))

    gradient, u = lg.grad(f), wave(30_000)
    assert_same(gradient(u, 70), lg.jit(gradient, backend="reference")(u, 70), 1e-10)
