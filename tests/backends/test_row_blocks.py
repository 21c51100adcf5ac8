"""Operations that run together on one block of rows after another."""

import numpy as np
import pytest
from loop_code import statements
from oracle import agrees, assert_same, define, wave

import loopgrad as lg
from loopgrad.backends.cpu.prepare import block_sizes
from loopgrad.backends.loop_ir.statements import Reserve

LOOP = "h = X\n    for t in range(12): {}\n    return np.sum(h * X)"
BODIES = {
    "return np.sum(np.sin((X @ W[0]) @ X))": True,
    "d = np.sum((X[:, None] - W) ** 2, axis=2); return d.min(axis=1).sum()": True,
    "e = np.exp(X @ W); return np.sum(np.log(e.sum(1)) * e.max(1)) + e.max()": True,
    LOOP.format("h = np.tanh(h @ W / 9 + X)"): True,
    LOOP.format("h = np.sin(h @ W) if W[t, 0] > 0 else h / 2"): True,
    LOOP.format("h = np.sin(h @ W / 9) - h.mean(0) / 2 + h[0].sum() / 99"): None,
    LOOP.format("h = np.sin(h @ W / 9); W = W * np.sum(h * h) / h.size"): None,
}


@pytest.mark.parametrize(("body", "is_blocked"), BODIES.items())
def test_blocks_give_the_results_of_whole_arrays(body, is_blocked, monkeypatch):
    monkeypatch.setattr(block_sizes, "LEAST_GAIN", 2**12)
    f = define(f"def f(W, X):\n    {body}")
    compiled, gradient = lg.jit(f), lg.grad(f, (0, 1))
    reference = lg.jit(gradient, backend="reference")
    for rows in (2003, 1, 700):
        args = wave(16, 16), wave(rows, 16)
        agrees(f, *args, compiled=compiled, rtol=1e-9)
        assert_same(gradient(*args), reference(*args), 1e-8)
    if is_blocked:
        found = statements(f, wave(16, 16), wave(2003, 16))
        kept = [s.storage.type for s in found if isinstance(s, Reserve)]
        assert kept and all((type.count or 0) < 2003 * 8 for type in kept)


def test_the_tape_of_independent_rows_is_that_of_one_block():
    def f(u):
        for _ in range(100):
            u = u - np.sin(u) / 100
        return np.sum(u * u)

    found = statements(lg.grad(f), wave(2**17))
    (tape,) = [s.storage.type for s in found if isinstance(s, Reserve) and s.storage.is_tape]
    assert tape.count <= 100 * 2**12
