"""`scipy.stats`'s distributions."""

import subprocess
import sys

import numpy as np
import pytest
from oracle import agrees, define, slope_agrees, wave
from scipy import stats
from scipy.stats import norm

import loopgrad as lg
from loopgrad.library.scipy.stats.short_cuts import SHORT_CUTS

POINTS = np.array([-np.inf, -1, 0, 0.3, 0.8, 1, 2, 2.5, 7, 40, np.inf, np.nan])[:, None]
# With their shapes. An int is one by which there is no derivative.
LAWS = """norm; t 3.; gamma 2.5; beta 2.5 .7; poisson 2.5; binom 5 .3; lognorm .8;
truncnorm -1. 2.5; expon; uniform; chi2 3.; f 3. 5.; laplace; logistic; cauchy; weibull_min 1.5;
weibull_max 1.5; chi 3.; invgamma 2.5; invgauss .6; invweibull 3.5; halfnorm; halfcauchy; rayleigh;
maxwell; pareto 2.5; lomax 2.5; gumbel_r; gumbel_l; genextreme .2; genpareto .2; gennorm 1.5;
nakagami 1.5; rice .8; triang .35; trapezoid .2 .7; loguniform .5 4.; loggamma 1.5; fisk 3.;
burr 3. 1.5; burr12 3. 1.5; betaprime 2.5 3.5; exponweib 1.5 2.; exponnorm 1.5; gompertz .8; levy;
powerlaw 1.5; pearson3 .6; ncx2 3. 1.5; nct 5. .5; johnsonsu .5 1.5; gengamma 2. 1.5;
truncexpon 3.; bernoulli .3; geom .3; nbinom 4. .4; betabinom 6 2. 3.; hypergeom 20 7 12;
randint 1 6; skellam 2. 1.5; zipf 3.5"""
LAWS = [law.strip() for law in LAWS.split(";")]
EACH_LAW = pytest.mark.parametrize(
    "law", [*LAWS[:6], *(pytest.param(law, marks=pytest.mark.slow) for law in LAWS[6:])]
)


def parsed(law):
    name, *shapes = law.split()
    distribution = getattr(stats, name)
    densities = ("pmf", "logpmf") if hasattr(distribution, "pmf") else ("pdf", "logpdf")
    return distribution, [float(x) if "." in x else int(x) for x in shapes], densities


@EACH_LAW
def test_values_outside_the_support_and_for_bad_parameters(law):
    distribution, shapes, densities = parsed(law)
    names, has_short_cuts = (
        (*densities, "cdf", "sf", "ppf"),
        f"{distribution.name}_gen" in SHORT_CUTS,
    )
    names += ("logcdf", "logsf", "isf") if law in LAWS[:6] or has_short_cuts else ()

    def table(x, *parameters):
        return [getattr(distribution, name)(x, *parameters) for name in names]

    columns = [np.array([x, x, x, -1]) for x in shapes] + [np.array([0, -1, 0, 0])]
    scale = [np.array([1, 2, -1, 1])] if "pdf" in names else []
    agrees(table, POINTS, *columns, *scale, backend="reference")


@EACH_LAW
def test_slopes_with_points_outside_the_support(law):
    """A method that Python ran would have none."""
    distribution, shapes, (density, log_density) = parsed(law)
    q, moving = np.array([0.07, 0.45, 0.93]), [isinstance(x, float) for x in shapes]
    inside = distribution.ppf(q, *shapes)
    is_discrete, x = density == "pmf", np.array([*inside, -50.5, 90.5])

    def loss(p):
        own = [shape + p[2 + i] if moving[i] else shape for i, shape in enumerate(shapes)]
        frozen = distribution(*own) if is_discrete else distribution(*own, p[0], scale=1 + p[1])
        terms = getattr(frozen, density)(x) + frozen.cdf(x) - 2 * frozen.sf(x)
        logarithms = getattr(frozen, log_density)(inside)
        return np.sum(terms) + np.sum(logarithms) + (0 if is_discrete else np.sum(frozen.ppf(q)))

    slope_agrees(loss, np.zeros(2 + len(shapes)), backend="reference")


@pytest.mark.parametrize(
    "call",
    [
        "genextreme.logpdf(X, p[0], p[1])",
        pytest.param(
            "genpareto.logpdf(X, p[0], p[1]) + stats.genpareto.sf(X, p[0])", marks=pytest.mark.slow
        ),
        pytest.param("skewnorm.logpdf(X, p[0], p[1])", marks=pytest.mark.slow),
        pytest.param("gennorm.cdf(p[0], 2 + p[1])", marks=pytest.mark.slow),
        "gamma.logpdf(X, 1 + p[0]) + stats.t.cdf(p[1], 3) + stats.binom.pmf(0, 4, p[0] ** 2)",
    ],
)
def test_slopes_where_the_source_has_a_special_case(call):
    f = define(f"def f(p): return np.sum(stats.{call})", stats=stats, X=np.array([0.3, 1.7]))
    slope_agrees(f, np.zeros(2), backend="reference")


@pytest.mark.slow
def test_a_normal_that_is_cut_far_out_or_on_one_side():
    a, b = np.array([[30, -np.inf, -41, -np.inf, 0], [31, -20, -40, np.inf, np.inf]])
    q = np.array([[1e-4], [0.3], [0.999]])
    x, names = stats.truncnorm.ppf(q, a, b), ("logpdf", "cdf", "sf", "logcdf", "logsf")

    def f(p):
        law = stats.truncnorm((a - p[0]) / p[1], (b - p[0]) / p[1], *p)
        return np.array([*[getattr(law, name)(x) for name in names], law.ppf(q), law.isf(q)])

    p = np.array([0.0, 1.0])
    np.testing.assert_allclose(lg.jit(f, backend="reference")(p), f(p), 1e-8)
    slope_agrees(lambda p: f(p)[:, 1].sum(), p, backend="reference")


def test_densities_keep_their_digits_for_large_shapes():
    def f(n):
        return stats.binom.pmf(n // 4, n, 0.25), stats.beta.pdf(0.25, n, 3 * n)

    compiled = lg.jit(f, backend="reference")
    for n in 8, 70, 10**9:
        np.testing.assert_allclose(compiled(n), f(n), 1e-12)


def test_a_subclass_does_not_inherit_a_short_cut():
    class Wider(type(stats.laplace)):
        def _pdf(self, x):
            return np.exp(-np.abs(x) / 2) / 4

    wider = Wider()
    agrees(
        lambda x: (wider.logpdf(x), stats.laplace.logpdf(x)),
        np.array([0.5, 800.0]),
        backend="reference",
    )


def test_summaries():
    def f(p):
        frozen = stats.gamma(p[0], scale=p[1])
        found = (
            frozen.mean(),
            frozen.var(),
            stats.beta.std(*p),
            frozen.median(),
            *frozen.interval(0.9),
        )
        return np.sum(np.array(found) * np.arange(1, 7))

    agrees(f, np.array([2.5, 1.3]), backend="reference")
    agrees(f, np.array([-2.5, 1.3]), backend="reference")
    slope_agrees(f, np.array([2.5, 1.3]), backend="reference")


def test_frozen_and_imported():
    prior = stats.gamma(2.0, scale=3)

    def f(p):
        made = norm(p[0], scale=p[1]).logpdf(p) + stats.expon(scale=p[1]).cdf(x=p)
        return np.sum(made + prior.logpdf(p) + norm.cdf(p) + stats.norm.ppf(p / 2))

    agrees(f, np.array([0.4, 1.3]), backend="reference")
    slope_agrees(f, np.array([0.4, 1.3]), backend="reference")


class Ramp(stats.rv_continuous):
    def _pdf(self, x, power):
        return (power + 1) * x**power

    def _cdf(self, x, power):
        return x ** (power + 1)


def test_a_distribution_of_the_users():
    ramp = Ramp(a=0, b=1)

    def f(p):
        return np.sum(ramp.logpdf([0.2, 0.9], p[0], scale=p[1]) + ramp(power=p[0]).ppf([0.1, 0.6]))

    agrees(f, np.array([1.5, 2.0]), backend="reference")
    slope_agrees(f, np.array([1.5, 2.0]), backend="reference")


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_the_rest_runs_on_the_host():
    die = stats.rv_discrete(values=([1, 2], [0.4, 0.6]))

    def f(x):
        tails = stats.vonmises.cdf(x, 3), stats.hypergeom(20, 7, 12).logcdf(4 + x), die.cdf(2 * x)
        return tails, norm(x, 2).entropy(), stats.multivariate_normal.logcdf(x[0], 0, 1)

    agrees(f, wave(3), backend="reference")


def test_a_frozen_one_can_be_returned():
    frozen = lg.jit(lambda a: stats.gamma(2 * a, scale=3), backend="reference")(1.5)
    assert frozen.mean() == 9


def test_multivariate_normal_and_entropy():
    mvn = stats.multivariate_normal

    outside = mvn([1, 2, 3], [1, 2, 2])

    def f(A):
        normal = mvn(A[0], A.T @ A).logpdf(A), outside.pdf(A[1]), mvn.pdf(A[0], A[0, 0], 2)
        return *normal, stats.entropy(A * A), stats.entropy(A * A, A[0] ** 2, 2, axis=1)

    agrees(f, wave(5, 3), backend="reference")
    agrees(
        lambda A: mvn.pdf(A, cov=A.T @ A),
        wave(2, 3),
        backend="reference",
        raises=np.linalg.LinAlgError,
    )


def test_a_covariance_that_may_be_singular():
    mvn, off = stats.multivariate_normal, wave(3)[::-1]

    def on_support(A):
        return mvn.logpdf(A @ off[: A.shape[1]], None, A @ A.T, True)

    def f(A):
        return on_support(A), mvn(A[:, 0], A @ A.T, allow_singular=True).logpdf([off, A[:, 0]])

    agrees(f, wave(3, 2), backend="reference")
    agrees(f, wave(3, 3), backend="reference")
    slope_agrees(on_support, wave(3, 2), backend="reference")


def test_as_the_first_compilation_of_a_process():
    program = (
        "import loopgrad as lg; from scipy.stats import norm;"
        "assert lg.jit(lambda x: norm.cdf(x), backend='reference')(0.0) == 0.5"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
