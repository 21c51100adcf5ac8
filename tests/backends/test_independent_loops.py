"""Loops under `prange` and `fastmath`, held to their plain source. Numba compiles none of them."""

import numba
import pytest
from oracle import agrees, cases, define, wave

import loopgrad as lg
from loopgrad.transforms import independent

SOURCE = """
def f(x, start):
    total, other, count, out = start, 1.0, 0, np.zeros(len(x) + 1)
    for i in numba.prange(1, len(x)):
        {}
    return total, other, count, out
"""
FREED = """
total += np.sin(x[i]); other -= x[i - 1]; out[i + 1] = x[i] * 2
total = max(total, x[i]); other = min(other, x[i]); count += x[i] > 0
if x[i] > 0: total += x[i]; count += 2; out[i] = 1
for j in range(i % 3): total += x[j]; out[i] += j
"""
DEPENDENT = """
total += x[i]; out[i] = total
total = x[i] - total
total += x[i]; total = max(total, 0.0)
total += total * x[i] / 9
if total < 2: total += abs(x[i])
if x[i] > 0: total = x[i]
count += count + 1 if i < 9 else 0
count += 1; other += x[count]
for j in range(i % 3): total = x[j]
other, total = total, other + x[i]
out[i] = out[i - 1] + x[i]
"""


@pytest.fixture
def rewrites(monkeypatch):
    """Whether each loop has been rewritten."""
    found, rewritten = [], independent._rewritten
    monkeypatch.setattr(independent, "_BLOCK", 16)
    monkeypatch.setattr(
        independent, "_rewritten", lambda *args: found.append(rewritten(*args)) or found[-1]
    )
    return found


@pytest.mark.parametrize("body", cases(FREED) + cases(DEPENDENT))
def test_only_independent_trips_are_freed(body, rewrites):
    plain = define(SOURCE.format(body), numba=numba)
    compiled = lg.jit(numba.njit(plain, parallel=True))
    for length in (49, 16, 1) if body == cases(FREED)[0] else (49,):
        agrees(plain, wave(length), 0.5, compiled=compiled, strict=False)
    assert any(rewrites) == (body in FREED)


def test_a_sum_under_prange_is_shared_among_threads():
    plain = define(SOURCE.format("for j in range(i): total += x[j]"), numba=numba)
    assert "threaded" in str(lg.explain(numba.njit(plain, parallel=True), wave(2000), 0.0))


def test_only_fastmath_reorders_the_sums_of_other_loops(rewrites):
    plain = define(SOURCE.format("total += x[i]"), numba=numba)
    for fastmath in (False, True):
        lg.jit(numba.njit(plain, fastmath=fastmath)).lower(wave(49), 0.0)
        assert any(rewrites) == fastmath
