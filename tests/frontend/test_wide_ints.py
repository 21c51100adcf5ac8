"""Python's ints are exact where they pass 64 bits only on their way to something smaller."""

import math
import random

import numpy as np
import pytest
from oracle import agrees, define, slope_agrees

import loopgrad as lg
from loopgrad import ops

MASK = 2**64 - 1


def lcg(seed, out):
    for i in range(len(out)):
        seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
        out[i] = (seed >> 11) * 2.0**-53 + seed / 2**64 + seed % 1000
    return seed


def rotated(x, k):
    return (x << k | x >> 64 - k) & MASK


def splitmix(state, out):
    for i in range(len(out)):
        state += 0x9E3779B97F4A7C15
        state &= MASK
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & MASK
        z = rotated(z * 5 & MASK, 7)
        out[i] = (z * 10 >> 64) + (z > 2**63) + (1 if z else 2) + int(np.uint64(z) % np.uint64(7))
    return state, f"{z:x}"


def xorshift(x, out):
    for i in range(len(out)):
        x ^= x << 13 & MASK
        x ^= x >> 7
        out[i] = float(x) if x & 1 else x // 2**20
    return x


def rolling_hash(h, out):
    for i in range(len(out)):
        h = (h * 131 + i) % (2**61 - 1)
        out[i] = (h * h - 3 * h + 2**70) % (10**18 + 9 + i) + (h * 2654435761 >> 40)
    return h


def product(x, y):
    if y % 3 == 0:
        return 7
    return x * y if x % 2 else x * x * y


def through_branches(h, out):
    for i in range(len(out)):
        h = product(h % 2**62, i + 2**40) % (10**18 + 3) + i
        out[i] = product(h, h) * 0.5 + product(i, i + 1) // 2
    return h


@pytest.mark.parametrize("f", [through_branches, lcg, splitmix, xorshift, rolling_hash])
def test_generators_and_hashes(f, backend, calls_python):
    compiled = lg.jit(f, backend=backend)
    for seed in (1, -5, 2**63 - 1, 2**63, MASK, 2**64 - 77):
        agrees(f, seed, np.zeros(30), compiled=compiled, rtol=1e-15)
    assert compiled.compilations == 2


def test_a_generator_never_leaves_machine_code():
    assert not ops.calls_host(lg.jit(lcg).lower(1, np.zeros(30)).program.body)
    agrees(lcg, 1, np.zeros(30), backend="xla")


def binomial_mean(p, n):
    total = 0.0
    for k in range(n + 1):
        total += k * math.comb(n, k) * p**k * (1 - p) ** (n - k)
    return total + sum(p**k / math.factorial(k) for k in range(n)) + math.log(math.perm(n, 30))


def test_counts_on_their_way_to_a_float(backend, calls_python):
    agrees(binomial_mean, 0.3, 100, backend=backend)
    slope_agrees(binomial_mean, 0.3, 100, backend=backend)
    assert lg.jit(lambda n: math.factorial(n) / math.factorial(n - 2))(200) == 200 * 199


def expression(rng, depth):
    if not depth:
        return rng.choice(["x", "y", "z", "x", "y", "3", "-7", "2**40", "2**64", "(2**64 - 59)"])
    x, y = expression(rng, depth - 1), expression(rng, rng.randrange(depth))
    forms = ["{} + {}", "{} - {}", "{} * {}", "{} * {}", "{} ^ {}", "{} | {}", "{} & {}", "-{}"]
    forms += ["~{}", "abs({})", "{} << 9", "{} >> 5", "({})**3", "{} // (abs({}) + 1)"]
    return f"({rng.choice(forms).format(x, y)})"


@pytest.mark.parametrize("seed", range(12))
def test_random_expressions(seed, backend, calls_python):
    rng = random.Random(seed)
    endings = ["{} % m", "{} % 2**32", "{} % 2**64", "{} & 2**64 - 1", "{} & 255", "{} & abs(m)"]
    endings += ["{} * 0.5", "{} / m", "({} >> 70) % 97", "{} < y * z", "float({})"]
    results = ", ".join(x.format(expression(rng, 3)) for x in rng.sample(endings, 4))
    f = define(f"def f(x, y, z, m): return {results}")
    compiled = lg.jit(f, backend=backend)
    for _ in range(40):
        args = [rng.randrange(-(2**k), 2**k) for k in rng.choices([3, 31, 50, 62, 63], k=4)]
        agrees(f, *args[:3], args[3] or 1, compiled=compiled, rtol=1e-15)


def test_an_int_that_is_kept_still_raises():
    def f(x, out):
        out[0] = (x + x) // 4
        return x * x

    with pytest.raises(OverflowError, match="64 bits"):
        lg.jit(f)(2**40, np.zeros(1))
    with pytest.raises(OverflowError, match="64 bits"):
        lg.jit(f)(2**62, np.zeros(1))


def test_providing_for_an_overflow_keeps_a_loop_on_threads(use_threads):
    def f(out, n, k):
        for i in range(len(out)):
            for j in range(50):
                out[i] += (i * n + j) % k + (i * n + j) * 1e-19

    use_threads(3)
    assert "threaded" in str(lg.explain(f, np.zeros(400), 50, 97))
    agrees(f, np.zeros(400), 2**62, -97)


def test_an_int_beyond_every_float_raises(backend, calls_python):
    with pytest.raises(OverflowError, match="to float"):
        lg.jit(lambda n: math.factorial(n) * 0.5, backend=backend)(200)
    agrees(lambda x: 5 % (x * x * x - x * x * x), 2**40, backend=backend, raises=ZeroDivisionError)


@pytest.mark.parametrize("bits", [32, 63, 64])
def test_a_mask_of_as_many_bits_as_an_argument_says(bits):
    def f(x, bits):
        for _ in range(20):
            x = (x * 2862933555777941757 + 3037000493) & ((1 << bits) - 1)
        return x

    agrees(f, 5, bits)


HOLDERS = """
v = None if x[0] > 0 else {0}; return 0 if v is None else v % 7
v = ({0}, 1) if x[1] > 0 else (2, n); return v[0] % 7, v[1]
v = [{0}] if x[1] > 0 else [2]; return v[0] % 7
v = [1, {0} % 9] if x[1] > 0 else [2]; return v
v = {{"a": {0}}} if x[1] > 0 else {{"a": n}}; return v["a"] * 0.5
return abs(-({0})) % 7, divmod({0}, 10**9)[1]
return sum({0} % 5 for _ in range(3)), f"{{{0}}}", str({0})
"""


@pytest.mark.parametrize("body", HOLDERS.strip().splitlines())
@pytest.mark.parametrize("wide", ["(n * n * 8)", "(n * 2**24 & 2**64 - 1)"])
def test_wide_ints_in_other_values(body, wide):
    f = define(f"def f(x, n): {body.format(wide)}")
    compiled = lg.jit(f, backend="reference")
    for x in (np.array([-1, 1]), np.array([1, -1])):
        for n in (3, 2**39 + 2**20):
            agrees(f, x, n, compiled=compiled)
