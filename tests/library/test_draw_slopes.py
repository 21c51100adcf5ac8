"""Derivatives of draws by the shape of their law, and by a covariance."""

import warnings

import numpy as np
import pytest
from expressions import all_orders_agree, loss_of
from oracle import assert_same, cases, define, slope_agrees, wave
from scipy import stats

import loopgrad as lg

slow = pytest.mark.slow
LAWS = {
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "beta": stats.beta,
    "chisquare": stats.chi2,
    "f": stats.f,
    "pareto": stats.lomax,
    "power": stats.powerlaw,
    "standard_gamma": stats.gamma,
    "standard_t": stats.t,
    "triangular": lambda a, b, c: stats.triang((b - a) / (c - a), a, c - a),
    "weibull": stats.weibull_min,
}
# Whole parameters end a continued fraction early.
POINTS = {
    "gamma": [(0.05, 2), (1, 1), (3, 0.5), (40.5, 1), (1e5, 3)],
    "beta": [(0.3, 0.6), (1, 1), (2, 3), (0.1, 300), (900, 2), (1e5, 2e5)],
    "f": [(3, 5)],
    "triangular": [(1, 2, 5)],
}


def generator():
    return np.random.default_rng(5)


def legacy():
    return np.random.RandomState(5)


def differences(f, p, step):
    def along(h):
        return (8 * (f(p + h) - f(p - h)) - f(p + 2 * h) + f(p - 2 * h)) / (12 * h.sum())

    return np.stack([along(h) for h in np.diag(step * p)], -1)


def quantiles_of(name, p, x):
    """As a function of the parameters."""
    below, above = LAWS[name](*p).cdf(x), LAWS[name](*p).sf(x)
    return lambda p: np.where(below < 0.5, LAWS[name](*p).ppf(below), LAWS[name](*p).isf(above))


@pytest.mark.parametrize("make", [generator, pytest.param(legacy, marks=slow)])
@pytest.mark.parametrize(
    "name", [x if x in ("gamma", "beta") else pytest.param(x, marks=slow) for x in LAWS]
)
def test_a_draw_keeps_its_quantile(name, make):
    def draw(p, rng):
        return getattr(rng, name)(*p, size=50)

    both = lg.jit(lg.jacfwd(lambda p, rng: (x := draw(p, rng), x), has_aux=True))
    for p in np.array(POINTS.get(name, [(3,)]), float):
        slopes, x = both(tuple(p), ours := make())
        np.testing.assert_array_equal(x, draw(p, theirs := make()))
        assert ours.random() == theirs.random()
        want = differences(quantiles_of(name, p, x), p, 1e-4)
        np.testing.assert_allclose(np.stack(slopes, -1), want, 1e-6)


@slow
@pytest.mark.parametrize("name", ["gamma", "beta"])
def test_higher_orders(name):
    def draw(p):
        return getattr(np.random.default_rng(5), name)(p[0], p[1])

    p = np.array([2.0, 3.0])
    exact = quantiles_of(name, p, draw(p))

    def second(p):
        return differences(lambda p: differences(exact, p, 5e-3), p, 5e-3)

    np.testing.assert_allclose(lg.hessian(draw)(p), second(p), 1e-6, 1e-8)
    np.testing.assert_allclose(
        lg.jacfwd(lg.hessian(draw))(p), differences(second, p, 5e-3), 1e-4, 1e-6
    )


@slow
@pytest.mark.parametrize("make", [generator, legacy])
def test_dirichlet_slopes_are_unbiased(make):
    def moments(alpha):
        total = np.sum(alpha)
        return np.append(alpha / total, alpha[0] * alpha[2] / total / (total + 1))

    def observed(alpha, rng):
        x = rng.dirichlet(alpha, 40_000)
        return np.column_stack((x, x[:, 0] * x[:, 2]))

    slopes = lg.jit(lg.jacfwd(observed))
    for alpha in np.array([[1, 2, 3.5], [0.02, 0.05, 0.03], [0.01, 5, 0.3]]):
        found = slopes(alpha, make())
        assert np.allclose(found[:, :3].sum(1), 0, atol=1e-9)
        gaps = found.mean(0) - differences(moments, alpha, 1e-3)
        assert np.all(np.abs(gaps) < 5 * found.std(0) / 200)


@slow
def test_a_draw_that_underflows_has_no_slope():
    def f(a, rng):
        parts = rng.dirichlet(np.array([a, 0, a, 0]), 99)
        small = rng.standard_gamma(a, 99, np.float32)
        return np.sum(rng.gamma(a * np.arange(99)) + rng.beta(a, a, 99) + parts[:, 0] + small)

    assert np.isfinite(lg.grad(f)(1e-3, generator()))


@pytest.mark.parametrize(
    "method", ["svd", *(pytest.param(x, marks=slow) for x in ("eigh", "cholesky", "legacy"))]
)
def test_normal_vectors_follow_their_covariance(method):
    def f(A):
        cov = A @ A.T + np.diag([1, 2, 4])
        if method == "legacy":
            return (np.random.RandomState(5).multivariate_normal(A[0], cov),)
        return (np.random.default_rng(5).multivariate_normal(A[0], cov, 2, method=method),)

    all_orders_agree(f, wave(3, 3))


@slow
def test_equal_variances_give_unbiased_slopes():
    def second_moment(cov, rng):
        x = rng.multivariate_normal(np.zeros(3), (cov + cov.T) / 2, 40_000)
        return np.sum(x.T @ x * wave(3, 3)) / len(x)

    want, slopes = (wave(3, 3) + wave(3, 3).T) / 2, lg.jit(lg.grad(second_moment))
    for cov in (np.eye(3), 2 * np.eye(3) + 1):
        np.testing.assert_allclose(slopes(cov, generator()), want, atol=0.03)


@slow
def test_numpy_judges_a_covariance():
    @lg.jit
    def f(cov, check):
        return np.random.default_rng(0).multivariate_normal([0, 0], cov, check_valid=check)

    bad = np.array([[1.0, 2.0], [2.0, 1.0]])
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        assert_same(f(bad, "warn"), f.__wrapped__(bad, "ignore"))
    with pytest.raises(ValueError, match="positive-semidefinite"):
        f(bad, "raise")


@slow
def test_lanes_have_their_own_slopes():
    def f(a, rng):
        cov = np.array([[a, 0.5], [0.5, 2]])
        vectors = rng.dirichlet([a, 1.0]) + rng.multivariate_normal([a, 0], cov)
        return rng.gamma(a) * rng.beta(a, 2) + vectors[0]

    rng, slope, shapes = generator(), lg.jit(lg.grad(f)), np.array([0.3, 1.0, 7.0])
    want = np.array([slope(a, rng) for a in shapes])
    assert_same(lg.vmap(lg.grad(f), (0, None))(shapes, generator()), want)
    assert_same(
        lg.grad(lambda a, rng: lg.vmap(f, (0, None))(a, rng).sum())(shapes, generator()), want
    )


FROZEN = stats.gamma(2.0, scale=3.0), stats.vonmises(1.0)
# Those of the first three lines have the slopes that differences give.
VARIATES = cases("""
stats.norm.rvs(p[0], p[1], 3, random_state=r), stats.gamma(2.0, scale=p).rvs(random_state=r),
    stats.lognorm.rvs(p[0], size=(2, 2), random_state=4), stats.expon(p[0]).rvs(None, r)
stats.weibull_min.rvs(p, size=(3, 2), random_state=r), stats.lomax(c=p[0]).rvs(2, r),
    stats.uniform.rvs(*p, random_state=r), stats.gumbel_r.rvs(p, random_state=r),
    stats.laplace.rvs(p, random_state=r), stats.logistic.rvs(p, random_state=r)
stats.multivariate_normal.rvs(p, np.diag(p) + 0.3, random_state=r),
    stats.multivariate_normal(p, p).rvs(3, r), stats.multivariate_normal(p[0], p[1]).rvs(1, r)
stats.gamma.rvs(p, random_state=r), stats.beta(*p).rvs(3, r), stats.t.rvs(p[0], random_state=r),
    stats.dirichlet.rvs(p, random_state=r), stats.f.rvs(*p, random_state=r),
    stats.chi2.rvs(p[0], size=2), stats.t(p).rvs(), stats.multivariate_normal(p).rvs(),
    stats.norm.rvs(p, 0, random_state=r), FROZEN[0].rvs(2, r)
stats.poisson.rvs(p, random_state=r), stats.skewnorm(p[0]).rvs(2), FROZEN[1].rvs(2, r),
    stats.norm.rvs(p[None], size=2, random_state=r)
""")


@slow
@pytest.mark.parametrize("line", VARIATES)
def test_scipys_variates(line):
    f = define(f"def f(p, r):\n    return {line}", stats=stats, FROZEN=FROZEN)

    def observe(f):
        np.random.seed(1)
        return f(np.array([1.5, 2.5]), r := generator()), r.random(), np.random.rand()

    with warnings.catch_warnings(action="ignore" if line == VARIATES[-1] else "error"):
        assert_same(observe(lg.jit(f)), observe(f))
    if line in VARIATES[:3]:
        slope_agrees(loss_of(lambda p: f(p, np.random.default_rng(5))), np.array([1.5, 2.5]))


@slow
def test_scipys_variates_have_the_slopes_of_numpys():
    def ours(p, r):
        shares = stats.dirichlet.rvs(p, 2, r)[:, 0] * stats.beta(*p).rvs(2, r)
        return np.sum(shares + stats.gamma.rvs(p[0], 0, p[1], 2, random_state=r))

    def numpys(p, r):
        return np.sum(r.dirichlet(p, 2)[:, 0] * r.beta(*p, 2) + r.gamma(*p, 2))

    assert_same(*[lg.grad(f)(np.array([1.5, 2.5]), generator()) for f in (ours, numpys)])
    with pytest.raises(lg.CompileError, match="rvs"):
        lg.grad(lambda a: stats.skewnorm.rvs(a))(1.0)
