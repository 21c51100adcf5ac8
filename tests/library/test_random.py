"""Draws are NumPy's own, bit for bit, and leave the generator as NumPy would."""

import random
import subprocess
import sys

import numpy as np
import pytest
from oracle import assert_same, cases, define, leaves, slope_agrees, wave

import loopgrad as lg

SHARED = """
r.random(), r.random((k, 2)), r.random(0), r.random(()), r.normal(), r.normal(v, k, (2, 3)),
    r.normal(1, v * 0), r.uniform(-k, k), r.uniform(v, 9), r.standard_normal(k),
    r.standard_exponential(), r.standard_gamma(v), r.exponential(scale=k)
r.beta(k, 1), r.chisquare(k), r.f(2, k), r.gamma(0.5, k), r.gumbel(), r.laplace(k),
    r.logistic(0, k), r.lognormal(), r.noncentral_chisquare(k, 1),
    r.noncentral_f(k, 1, 2), r.pareto(k), r.power(k), r.rayleigh(), r.standard_cauchy(),
    r.standard_t(k), r.triangular(0, 1, k), r.vonmises(0, k), r.wald(1, k), r.weibull(k)
r.binomial(k * 99, v / 4), r.binomial(k, 0.7), r.geometric(0.1), r.hypergeometric(5, 4, k, 2),
    r.logseries(0.5), r.negative_binomial(k, 0.3), r.poisson(v * 9), r.poisson(), r.zipf(k),
    r.multinomial(9, v / v.sum(), 2), r.dirichlet(v), r.multivariate_normal(v, np.diag(v), (k,))
r.choice(k), r.choice(v, (2, 2)), r.choice(k, p=v / v.sum()),
    r.choice(v, 9, p=[0.5, 0, 0.5]), r.choice(9, k, False), r.permutation(k + 6),
    r.permutation(np.outer(v, v)), r.shuffle(v), r.shuffle(np.zeros((k, 0)))
"""
GENERATOR = """
r.integers(k), r.integers(-k, 2**40, k), r.integers(-(2**63), 2**63 - 1, endpoint=True),
    r.integers(k, k, endpoint=True), r.integers(2**64, dtype=np.uint64),
    r.integers([1, k], dtype=np.int8), r.integers(9, dtype=int), r.random(k, np.float32),
    r.standard_normal(dtype="f4"), r.standard_exponential(2, method="inv"),
    r.random(out=v) is v, r.standard_gamma(k, 2, np.float32)
r.permuted(np.outer(v, v), axis=1), r.choice(np.outer(v, v), 2, axis=1),
    r.multinomial([k, 5], [0.2, 0.8]), r.multivariate_hypergeometric([k, 4], 2),
    [child.random() for child in r.spawn(2)], np.random.default_rng(r).random()
np.random.default_rng(k).random(2**k),
    np.random.Generator(np.random.Philox(k)).normal(), np.random.RandomState(k).rand(),
    np.random.default_rng(np.random.SeedSequence([1, k]).spawn(1)[0]).integers(99)
"""
LEGACY = """
r.rand(), r.rand(k, 2), r.randn(), r.randn(k), r.randint(k), r.randint(-5, 2**40, k),
    r.randint(9, size=9), r.randint(2, dtype=bool), r.random_sample(2),
    r.uniform(k, 0), r.tomaxint(), r.bytes(k), r.seed(k), r.rand()
"""


def same_draws(f, make, backend="cpu"):
    def observe(f):
        r, v = make(), np.array([0.5, 1.0, 3.0])
        return leaves([f(r, v, 3), f(r, v, 3), v, r.random(), r.normal()])

    got, want = observe(lg.jit(f, backend=backend)), observe(f)
    assert_same(got, want)
    np.testing.assert_equal(got, want)


def generator():
    return np.random.default_rng(5)


def legacy():
    return np.random.RandomState(5)


@pytest.mark.parametrize(
    ("make", "line"),
    [
        pytest.param(make, line, id=f"{make.__name__}-{line[:30]}")
        for make, own in ((generator, GENERATOR), (legacy, LEGACY))
        for line in cases(SHARED) + cases(own)
    ],
)
def test_methods(make, line, backend):
    same_draws(define(f"def f(r, v, k):\n    return {line}"), make, backend)


def test_the_global_state():
    def f(r, v, k):
        return np.random.rand(k), rand(), np.random.normal(v), np.random.sample(), np.random.seed(k)

    def make():
        np.random.seed(1)
        return np.random

    rand = np.random.rand
    same_draws(f, make)


def test_pythons_module():
    def f(v, k):
        random.seed(k)
        random.shuffle(v)
        own = random.Random(k)
        v[:2] = random.sample([4, 5, 6, 7], 2)
        v[2:] = random.choices([1.0, 2.0], [1, k], k=3)
        return (
            random.random(),
            random.gauss(k, 2),
            random.randint(0, 99),
            random.choice(v),
            v,
            own.uniform(0, k),
        )

    assert_same(lg.jit(f)(wave(5), 3), f(wave(5), 3))


class Walker:
    def __init__(self, rng):
        self.rng, self.step = rng, rng.normal

    def walk(self, n):
        x, items = 0.0, [1.0, 2.0, 3.0]
        for _ in range(n):
            self.rng.random()
            proposal = x + self.step(0, 0.5)
            if self.rng.random() < np.exp(x * x - proposal * proposal):
                x = proposal
        self.rng.shuffle(items)
        return x, items


def test_a_loop_of_draws_follows_the_generator_that_it_is_given():
    walk = lg.jit(Walker.walk)
    for seed in (1, 2):
        ours, theirs = (Walker(np.random.default_rng(seed)) for _ in range(2))
        assert walk(ours, 500) == theirs.walk(500)
        assert ours.rng.bit_generator.state == theirs.rng.bit_generator.state
    assert walk.compilations == 1


def test_common_draws_stay_out_of_python():
    def f(rng, n):
        total = 0.0
        for _ in range(n):
            total += (
                rng.normal(total % 1, n) + rng.integers(n) + rng.random(3).sum() + np.random.rand()
            )
        return total

    def python_calls(n):
        calls = []
        sys.setprofile(lambda *_: calls.append(None))
        try:
            compiled(rng, n)
        finally:
            sys.setprofile(None)
        return len(calls)

    compiled, rng = lg.jit(f), generator()
    compiled(rng, 2)
    assert python_calls(500) < python_calls(2) + 100


@pytest.mark.parametrize(
    "call",
    [
        "normal(0, -k)",
        "poisson([1, -k])",
        "integers(k, k)",
        "choice(k, p=[1, 1])",
        "normal([1, k], 1, 3)",
        "random(-k)",
    ],
)
def test_bad_parameters_raise(call):
    with pytest.raises(ValueError):
        lg.jit(define(f"def f(r, k):\n    return r.{call}"))(generator(), 2)


def noisy(x, rng):
    total = np.sum(rng.permutation(x) * rng.uniform(-x[0], x) + rng.gamma(2.0, x))
    for _ in range(18):
        total = np.sin(total + rng.normal(x[0], x[1])) + rng.exponential(x[2]) * rng.lognormal(
            x[0], x[1]
        )
    return total


def test_derivatives_by_location_and_scale():
    x, after = np.array([0.3, 0.5, 0.2]), generator()
    slope = slope_agrees(lambda x: noisy(x, np.random.default_rng(5)), x)
    noisy(x, after)
    for derivative in (
        lg.jacfwd(noisy),
        lg.grad(noisy, checkpoint=True),
        lg.grad(lg.checkpoint(noisy)),
    ):
        rng = generator()
        assert_same(derivative(x, rng), slope)
        assert rng.bit_generator.state == after.bit_generator.state


def test_other_parameters_have_no_derivative():
    with pytest.raises(lg.CompileError, match="passes through `wald`"):
        lg.grad(lambda a, rng: rng.wald(a, 1))(2.0, generator())


def test_lanes_draw_in_order():
    def f(x, rng):
        return rng.normal(x) + rng.random(2)

    rng, xs = generator(), wave(3000)
    assert_same(lg.vmap(f, (0, None))(xs, generator()), np.array([f(x, rng) for x in xs]))


def test_importing_loopgrad_imports_no_optional_module():
    check = (
        "import sys, loopgrad; assert not {'numpy.random', 'numpy.fft', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
