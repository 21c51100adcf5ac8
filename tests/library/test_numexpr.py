"""`numexpr.evaluate` against NumExpr's own interpreter."""

import numpy as np
import pytest
from oracle import agrees, agrees_on, cases, slope_agrees, wave

import loopgrad as lg

ne = pytest.importorskip("numexpr")
SCALE = 1.5


def operands():
    return {
        "x": wave(3, 4),
        "f": wave(4, dtype=np.float32) * 3,
        "i": np.array([3, -2, 0, 5], np.int32),
        "n": np.array([2, 3, 0, -4]),
        "u": np.array([1, 2, 3, 200], np.uint8),
        "b": wave(4) > 0,
        "z": wave(4) + 1j * wave(4)[::-1],
        "s": 0.75,
    }


# Each is evaluated by itself.
EXPRESSIONS = """
x * f + s; f * 2; f * 2.0; f / i; i * u; i + n; u * u; b + b; b * s; -i; x; s + 1; 1 + 2
i / n; i // n; i % n; x % s; f // s; i**2; x**-2; abs(x)**2.5; abs(f)**f; i**(u % 3); x**0
i << 2; n >> 1; i & n; ~b; ~i; b ^ (x > 0); (x <= s) & (i != 0); where(b, i, f); where(1, s, x)
sin(f); exp(i); log1p(abs(x)); arctan2(x, f); hypot(f, f); fmod(f, s); sqrt(x); floor(f)
round(x * 5); trunc(f); ceil(x)
sign(i); abs(n); sign(f); isnan(log(x)); maximum(sqrt(x), s); copysign(s, f); ones_like(f); copy(u)
z * x; abs(z); conj(z); real(z); z.imag; complex(x, s); exp(z) / z; z**s; z == z; sqrt(z)
sum(x); sum(x * f, axis=1); prod(u); min(sqrt(x)); max(x, axis=0); sum(i); sum(s)
"""


@pytest.mark.parametrize("line", cases(EXPRESSIONS))
def test_values_and_dtypes(line):
    texts = tuple(line.split("; "))
    agrees(
        lambda names: [ne.evaluate(text, names) for text in texts], operands(), backend="reference"
    )


CALLS = """
y = x * 2 | if s > 0: y = y + 1 | for _ in range(30): y = ne.evaluate('y * s + SCALE') | return y
y = x | if s > 0: y = y + 1 | return ne.evaluate('y')
x, s | return ne.evaluate('x + s', local_dict=locals()), ne.evaluate('SCALE', {}, {'SCALE': f})
ne.evaluate('s * 2', {'s': s}, out=x), ne.evaluate('q + 1', {'q': f}, out=i, casting='unsafe')
ne.evaluate('q + 1', {'q': f}, out=i)
ne.evaluate('missing + 1')
ne.evaluate('sum(q, axis=1)', {'q': f})
[ne.evaluate('row * s') + s for row in x]
"""


@pytest.mark.parametrize("source", cases(CALLS))
def test_names_and_options(source):
    agrees_on(source, operands, ne=ne, SCALE=SCALE)


def test_a_changed_global_is_seen(monkeypatch):
    compiled = lg.jit(lambda x: ne.evaluate("x * SCALE"))
    assert compiled(2.0) == 3
    monkeypatch.setitem(globals(), "SCALE", 2.0)
    assert compiled(2.0) == 4


def test_a_gradient():
    def loss(p, x):
        return ne.evaluate("sum(where(x > 0, exp(-p * x), p**3 / 2) * SCALE)")

    slope_agrees(loss, wave(4), wave(3, 4))
