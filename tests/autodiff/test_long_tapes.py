"""Gradients that would fill the memory, which start again with checkpoints."""

import ctypes
import mmap
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_same, wave

import loopgrad as lg
from loopgrad.backends.cpu.prepare import block_sizes
from loopgrad.backends.cpu.runtime import linking
from loopgrad.dispatch import functions
from loopgrad.frontend.inputs.parameters import LONG_TAPE

X = wave(2000)
# They tape 48 MB or more, where a quarter of the free memory is 20.
STEPS = 3000


@pytest.fixture
def limit_memory(monkeypatch):
    """Leaves 80 MB free, as a control group would."""
    word = ctypes.c_int64.from_address(linking.address_of("memory_limit"))
    before = word.value
    monkeypatch.setattr(functions, "_shared", {})
    monkeypatch.setattr(block_sizes, "LEAST_GAIN", np.inf)  # A block of rows has a short tape.

    def limit():
        _, resident, of_files = map(int, Path("/proc/self/statm").read_text().split()[:3])
        word.value = (resident - of_files) * mmap.PAGESIZE + 80 * 2**20

    yield limit
    word.value = before


def relax(u, steps):
    for _ in range(steps):
        u = u - 1e-4 * u * u
    return np.sum(u * u)


def slope(u, steps):
    factor = 1.0
    for _ in range(steps):
        u, factor = u - 1e-4 * u * u, factor * (1 - 2e-4 * u)
    return 2 * u * factor


def has_checkpoints(compiled, *args):
    version = compiled.resolve(args)[0]
    assert version.executable.workspaces[0].table[0] < 2**24
    return LONG_TAPE in version.provisions


def scaled(s, steps):
    return relax(s[0] * X, steps)


def curvature(steps, h=1e-5):
    return X @ (slope((1 + h) * X, steps) - slope((1 - h) * X, steps)) / (2 * h)


def until(u, steps):
    t = 0.0
    while t < steps:
        u, t = u - 1e-4 * u * u, t + 1
    return np.sum(u * u)


WAYS = {
    "grad": (lg.grad(relax), slope),
    "vjp": (lambda x, n: lg.vjp(lambda y: relax(y, n), x)[1](1.0)[0], slope),
    "while": (lambda x, n: lg.value_and_grad(until)(x, n)[1], slope),
    "hessian": (lambda _, n: lg.hessian(scaled)(np.ones(1), n)[0, 0], lambda _, n: curvature(n)),
    "jacrev": (lg.jacrev(relax), slope),
    "vmap": (lambda x, n: lg.vmap(lg.grad(relax), (0, None))(np.stack((x, x)), n)[1], slope),
}


@pytest.mark.parametrize("way", WAYS)
def test_only_a_long_tape_gives_way(way, limit_memory):
    compiled, expected = lg.jit(WAYS[way][0]), WAYS[way][1]
    for steps in (40, 40, 40, 40, STEPS):
        assert_same(compiled(X, steps), expected(X, steps), 1e-7)
        assert has_checkpoints(compiled, X, steps) == (steps == STEPS)
        limit_memory()


def test_a_pullback_that_is_returned(limit_memory):
    limit_memory()
    _, pullback = lg.vjp(lambda x: relax(x, 3 * STEPS), X)
    assert_same(pullback(1.0)[0], slope(X, 3 * STEPS), 1e-9)


def noisy(u, steps, rng):
    for i in range(steps):
        if i % 1000 == 0:
            print(i, u[0])
        u = u - 1e-4 * rng.random() * u * u
    return np.sum(u * u)


def descend(x, steps, rng, log):
    x += rng.random()
    print("before")
    log.append(x[0])
    x -= lg.grad(noisy)(x, steps, rng)
    print("after", rng.random())


@pytest.mark.parametrize("warm_calls", [0, 4])
def test_effects_happen_once(warm_calls, limit_memory, capsys):
    compiled, seen, args = lg.jit(descend), [], (X, STEPS, np.random.default_rng(0), [])
    for _ in range(warm_calls):
        compiled(X.copy(), 5, np.random.default_rng(0), [])
    for is_limited in (False, True):
        if is_limited:
            compiled.resolve(args)[0].executable.workspaces[0].empty()
            limit_memory()
        capsys.readouterr()
        x, rng, log = X.copy(), np.random.default_rng(1), []
        compiled(x, STEPS, rng, log)
        seen.append((x, rng.random(), log, capsys.readouterr().out))
    assert_same(*seen, 1e-9)
    assert has_checkpoints(compiled, *args)


def test_a_write_happens_once(limit_memory):
    def step(x, steps):
        x *= 0.5
        x[1:] -= lg.grad(relax)(x, steps)[1:]

    limit_memory()
    x, expected = X.repeat(2)[::2], 0.5 * X
    lg.jit(step)(x, STEPS)
    expected[1:] -= slope(expected, STEPS)[1:]
    assert_same(x, expected, 1e-9)
