"""Generators that compiled code makes, or has for one lane alone, give NumPy's streams."""

import itertools
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from loop_code import statements
from oracle import assert_same, define

import loopgrad as lg
from loopgrad.backends.loop_ir.statements import HostCall, Parallel, walk_statements


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def python_calls(f, *args):
    calls = (x for x in statements(f, *args) if isinstance(x, HostCall))
    return [x.function.name for x in calls if not x.function.native]


def shares_draws(f, *args):
    shared = (x for x in statements(f, *args) if isinstance(x, Parallel))
    return any(isinstance(y, HostCall) for x in shared for y in walk_statements(x.body))


def mixed(rng, n):
    """Whole words and half words in turn, and enough of each to leave the short way."""
    total = 0.0
    for _ in range(n):
        total += rng.integers(3_000_000_000) % 7 + (rng.normal() > 0) + (rng.exponential() > 1)
    return (
        total,
        rng.random(n, np.float32),
        rng.normal(1, 3, n),
        rng.standard_normal(n, np.float32),
        rng.exponential(2, n),
        rng.permutation(n),
        rng.uniform(-1, 2, n),
        rng.integers(-5, 9, n),
    )


def seeded(seed, n):
    return mixed(np.random.default_rng(seed), n)


def test_a_generator_that_is_only_drawn_from_is_not_made_in_python():
    compiled = lg.jit(seeded)
    for seed in (0, 1, 2**32 - 1, 2**32, 2**63 - 1):
        np.testing.assert_equal(compiled(seed, 5001), seeded(seed, 5001))
    assert not python_calls(seeded, 1, 9)
    with pytest.raises(ValueError, match="non-negative"):
        compiled(-1, 5001)


@pytest.mark.parametrize("bits", ["PCG64", "PCG64DXSM", slow("MT19937")])
def test_the_callers_generator_is_left_as_numpy_would(bits):
    ours, theirs = (np.random.Generator(getattr(np.random, bits)(3)) for _ in range(2))
    np.testing.assert_equal(lg.jit(mixed)(ours, 5001), mixed(theirs, 5001))
    np.testing.assert_equal(ours.bit_generator.state, theirs.bit_generator.state)


@pytest.mark.parametrize(
    "seed", ["2**130 + 5", "k * 1000 + 1", "[k, 0, k + 1, 2**40, 7]", "~np.uint64(k)", "(2**70, k)"]
)
def test_seeds(seed):
    f = define(f"def f(k):\n    return np.random.default_rng({seed}).random(2)")
    compiled = lg.jit(f)
    for k in (0, 9, 2**33, 2**63 - 1):
        np.testing.assert_equal(compiled(k), f(k))


def test_a_generator_that_escapes_is_real():
    def f(n):
        last, rngs = np.random.default_rng(n), []
        for seed in range(n):
            rng = np.random.default_rng([seed, 1])
            if rng.random() < last.random() + 0.5:
                rngs.append(rng)
            last = rng
        return last, rngs[0].random(), last.spawn(n)[-1].random()

    (ours, *got), (theirs, *want) = lg.jit(f)(9), f(9)
    assert got == want and ours.bit_generator.state == theirs.bit_generator.state
    assert ours.bit_generator.seed_seq.state == theirs.bit_generator.seed_seq.state


def walk(rng, scale):
    x = 0.0
    for _ in range(3000):
        x = 0.5 * x + rng.normal(0, scale) + rng.binomial(40, 0.3) + rng.gamma(scale)
    return x + rng.choice(9, 2, replace=False)[0]


def over_seeds(scale, n):
    out = np.empty(n)
    for seed in range(n):
        out[seed] = walk(np.random.default_rng(seed), scale)
    return out


def over_children(scale, n):
    out = np.empty(n)
    for i, child in enumerate(np.random.default_rng(1).spawn(n)):
        out[i] = walk(child, scale)
    return out


def over_sequences(scale, n):
    out = np.empty(n)
    for i, seed in enumerate(np.random.SeedSequence(2**99, pool_size=5).spawn(n)):
        out[i] = walk(np.random.default_rng(seed), scale)
    return out


def in_lanes(scale, n):
    return lg.vmap(lambda seed: walk(np.random.default_rng(seed), scale))(np.arange(n))


@pytest.mark.parametrize(
    ("f", "plain"),
    [
        (over_seeds, over_seeds),
        slow(over_children, over_children),
        slow(in_lanes, over_seeds),
        slow(over_sequences, over_sequences),
    ],
)
def test_trips_with_generators_of_their_own_run_on_threads(f, plain):
    assert shares_draws(f, 2.0, 12)
    assert_same(lg.jit(f)(2.0, 12), plain(2.0, 12))


@pytest.mark.parametrize("rng", ["one", "children[0]", "children[i // 2]", "children[n - 1 - j]"])
def test_trips_that_may_share_a_generator_run_in_order(rng):
    f = define(
        "def f(n):\n"
        "    one, children = np.random.default_rng(0), np.random.default_rng(1).spawn(n)\n"
        "    out = np.empty((n, n, 9000))\n"
        "    for i in range(n):\n"
        "        for j in range(n):\n"
        f"            out[i, j] = {rng}.random(9000) + children[j].random()\n"
        "    return out"
    )
    assert not shares_draws(f, 8)


LAWS = """
beta:2 chisquare:1 exponential:1 f:2 gamma:2 gumbel:2 laplace:2 logistic:2 lognormal:2
noncentral_chisquare:2 noncentral_f:3 normal:2 pareto:1 power:1 rayleigh:1 standard_t:1 triangular:3
uniform:2 vonmises:2 wald:2 weibull:1 geometric:1 logseries:1 negative_binomial:2 poisson:1
zipf:1
"""


@pytest.mark.slow
@pytest.mark.parametrize("law", LAWS.split())
@pytest.mark.parametrize("wrap", [float, np.atleast_1d])
def test_parameters_are_rejected_as_by_numpy(law, wrap):
    def outcome(f, params):
        rng = np.random.default_rng(0)
        try:
            return f(rng, *map(wrap, params)), rng.random()
        except (ValueError, OverflowError) as error:
            return type(error), rng.random()

    name, count = law.split(":")
    f = define(f"def f(rng, *params):\n    return rng.{name}(*params)")
    compiled, values = lg.jit(f), [-1.0, -0.0, 0.0, 0.5, 1.0, 3.0, np.inf, np.nan]
    for params in itertools.product(values, repeat=int(count)):
        np.testing.assert_equal(outcome(compiled, params), outcome(f, params), str(params))


@pytest.mark.slow
@pytest.mark.parametrize("shuffle", [True, False])
def test_samples_without_replacement(shuffle):
    def f(count, wanted):
        rng = np.random.default_rng(count)
        return rng.choice(count, wanted, replace=False, shuffle=shuffle), rng.random()

    compiled = lg.jit(f)
    sizes = [(20_000, n) for n in (0, 1, 400, 401, 1000, 1001, 20_000)]
    for args in [(0, 0), (1, 1), (9, 9), (10_000, 9000), (2**40, 5), *sizes]:
        np.testing.assert_equal(compiled(*args), f(*args))


def test_a_random_state_keeps_its_spare_normal_when_a_call_starts_again(backend, calls_python):
    def f(rng, n):
        first = rng.randn(n), rng.exponential(2, n), rng.standard_exponential()
        return first, json.loads(str(rng.lognormal(1, 2))), rng.normal(1, 2)

    ours, theirs = np.random.RandomState(1), np.random.RandomState(1)
    compiled = lg.jit(f, backend=backend)
    for n in (501, 501, 2):
        np.testing.assert_equal(compiled(ours, n), f(theirs, n))
    np.testing.assert_equal(ours.get_state(), theirs.get_state())


@pytest.mark.slow
def test_multinomial_counts():
    def f(n, p):
        rng = np.random.default_rng(n)
        return rng.multinomial(n, p, 50), rng.random()

    compiled, chances = lg.jit(f), [[1.0], [0, 1, 0], [1, 0, 0], [0.1] * 10, [0.2, 0.1, 0.0]]
    for n, p in itertools.product((0, 1, 9, 10**6), map(np.array, chances)):
        np.testing.assert_equal(compiled(n, p), f(n, p))


def states(rngs):
    return [rng.bit_generator.state for rng in rngs]


@pytest.mark.parametrize("count", [3, slow(40)])
def test_each_lane_draws_from_its_own_generator(count):
    ours, theirs = (np.random.default_rng(7).spawn(count) for _ in range(2))
    scales, mapped = np.linspace(1, 2, count), lg.vmap(walk)
    for _ in range(2):
        assert_same(mapped(ours, scales), np.array(list(map(walk, theirs, scales))))
    assert states(ours) == states(theirs) and shares_draws(mapped, ours, scales)
    with pytest.raises(ValueError, match="one state"):
        mapped([*ours[1:], np.random.Generator(ours[1].bit_generator)], scales)


def test_lanes_of_generators_have_derivatives_and_may_call_python(backend, calls_python):
    def payoff(scale, rng):
        return np.sum(rng.normal(0, scale, 3) ** 2) * rng.hypergeometric(9, 9, 9)

    def total(scale, rngs):
        return np.sum(lg.vmap(payoff, (None, 0))(scale, rngs))

    def spawning(scale, n):
        return total(scale, np.random.default_rng(7).spawn(n))

    ours, others, theirs = (np.random.default_rng(7).spawn(4) for _ in range(3))
    slopes = np.array([payoff(2.0, rng) for rng in theirs])
    assert_same(lg.jit(lg.grad(total), backend=backend)(2.0, ours), slopes.sum())
    assert_same(lg.jit(lg.grad(spawning), backend=backend)(2.0, 4), slopes.sum())
    assert_same(lg.jit(lg.vmap(lg.grad(payoff), (None, 0)), backend=backend)(2.0, others), slopes)
    assert states(ours) == states(others) == states(theirs)


@pytest.mark.parametrize("draw", ["rng.normal(0, x)", "sum(rng.normal(0, x) for _ in range(n))"])
def test_a_call_with_a_generator_runs_no_python_and_frees_its_lock(draw):
    f = define(f"def f(rng, x, n):\n    return {draw}")
    compiled, (ours, theirs) = lg.jit(f), (np.random.default_rng(0) for _ in range(2))
    for _ in range(5):
        assert_same(compiled(ours, 1.0, 9), f(theirs, 1.0, 9))
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    compiled(ours, 1.0, 9)
    sys.setprofile(None)
    assert set(calls) <= {"__call__", "adopt", "__init__"}
    with pytest.raises(ValueError, match="scale < 0"):
        compiled(ours, -1.0, 9)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(ours.bit_generator.lock.acquire, False).result()
