"""`scipy.special.lambertw` on each branch, and its derivatives."""

import numpy as np
from oracle import agrees, assert_same
from scipy.special import lambertw

import loopgrad as lg


def test_values():
    line = np.concatenate([np.linspace(-3, 3, 121), [-0.3678, 1e-300, -1e-9, 1e300, -1e200]])
    plane = line[:, None] + 1j * np.linspace(-2, 2, 81)
    agrees(lambda z, k: lambertw(z, k), plane, np.arange(-2, 3)[:, None, None])
    agrees(
        lambda x: (lambertw(x), lambertw(2)), np.array([np.inf, -np.inf, np.nan, 0.0], np.float32)
    )


def test_derivatives():
    def w(x):
        return lambertw(x).real

    third = lg.jit(lg.grad(lg.grad(lg.grad(w))), backend="reference")
    assert_same(third(0.0), 9.0, strict=False)
    assert_same(
        lg.grad(lambda x: lambertw(x, -1).real)(-0.2),
        1 / (-0.2 + np.exp(lambertw(-0.2, -1).real)),
        strict=False,
    )
