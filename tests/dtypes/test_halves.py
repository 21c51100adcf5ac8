"""float16, which is rounded wherever NumPy rounds it."""

import math

import numpy as np
import pytest
from oracle import agrees, agrees_on, assert_same, cases, wave

import loopgrad as lg


def values():
    halves = {
        "h": 10 * wave(6),
        "g": abs(wave(6)),
        "A": 9 * abs(wave(500, 6)),
        "c": np.float64(0.3),
    }
    others = {"x": wave(6), "y": wave(6, dtype="f4"), "k": np.arange(6), "z": 0.1}
    return {name: x.astype(np.float16) for name, x in halves.items()} | others


USES = """
h * g - h, h / g, h * 0.1, h**2, -h, h + x, h * y, h + k, c * z, h % g, h > 0.1, h * 1e4, h * 1e-6
np.sqrt(g), np.maximum(h, 0), np.modf(h), np.clip(h, -1, 1.1), np.where(h > 0, h, 0.1), h.round(1)
x.astype(np.float16), (k * 20001).astype('f2'), h.astype(int), np.float16(z), np.float32(h)
float(c), int(h[0]), h.tolist(), math.sqrt(c), f'{c:.2f}', np.finfo(h.dtype).max * g, max(h)
np.zeros(3, np.float16), np.full_like(h, z), np.array([0.1, z], 'f2'), np.append(h, 1.0)
h[0] = z; h[1:3] = x[:2]; h[h < 0] = 0; g += x; g[0] *= 3; x[:] = h; y += g; return h, g[1:]
a = np.zeros(4, np.float16); a[1] = z; return a, a[1:]
A.sum(), A.sum(0), A.sum(1), A.mean(0), A.sum(dtype=float), h.var(), np.cumsum(A[:, 0])
A[:9] @ g, np.dot(h, g), x @ h, A.max(0), h.argmin(), np.sort(h), np.median(h), np.diff(h)
total = 0.0 | for v in A[:, 0]: total += v | return total
"""


@pytest.mark.parametrize("use", cases(USES))
def test_uses(use):
    assert agrees_on(use, values, "reference", math=math) is None


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_value_and_every_tie_is_rounded_as_under_numpy(dtype, backend):
    exact = np.arange(0x7C00, dtype="u2").view("f2").astype(dtype)
    ties = np.append((exact[1:] + exact[:-1]) / 2, [65520, 3e38, np.inf]).astype(dtype)
    x = np.concatenate([exact, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    x = np.concatenate([x, -x])
    found = lg.jit(lambda x: x.astype("f2").astype("f4"), backend=backend)(x)
    assert found.tobytes() == x.astype("f2").astype("f4").tobytes()


def test_calls_that_repeat():
    def f(h, g):
        return h * g

    compiled, given = lg.jit(f), values()
    for step in range(5):
        agrees(f, given["h"][::2] + step, given["g"][::2], compiled=compiled)


def test_rounding_has_slope_one():
    def loss(x):
        return np.sum(x.astype(np.float16).astype(float) ** 2)

    def run(f):
        return lg.jit(f, backend="reference")

    x, h = wave(4), values()["g"]
    assert_same(run(lg.grad(loss))(x), 2 * x.astype("f2").astype(float))
    assert_same(run(lg.hessian(loss))(x), 2 * np.eye(4))
    assert_same(run(lg.value_and_grad(lambda h: np.sum(h * h)))(h), (np.sum(h * h), 2 * h))
    assert_same(run(lg.vmap(lambda v: v / 3))(h), h / 3)
