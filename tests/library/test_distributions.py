"""`scipy.stats`'s distributions."""

import subprocess
import sys

import numpy as np
import pytest
from oracle import agrees, slope_agrees, wave
from scipy import stats
from scipy.stats import norm

from loopgrad.library.scipy.stats import densities
from loopgrad.library.scipy.stats.distributions import methods_of

POINTS = np.array([-np.inf, -1, 0, 0.3, 0.8, 1, 2, 2.5, 7, 40, np.nan])[:, None]
SHAPES = {
    "a": 2.5,
    "b": 0.7,
    "c": 1.5,
    "df": 3.0,
    "dfn": 3.0,
    "dfd": 5.0,
    "mu": 2.5,
    "n": 5.0,
    "p": 0.3,
    "s": 0.8,
}


def law_and_shapes(law):
    distribution = getattr(stats, law.name)
    return distribution, [SHAPES[x] for x in (distribution.shapes or "").replace(",", "").split()]


@pytest.mark.parametrize("law", densities.LAWS, ids=lambda law: law.name)
@pytest.mark.long_table
def test_values(law):
    (distribution, shapes), names = law_and_shapes(law), tuple(methods_of(law))

    def table(x, *parameters):
        return [getattr(distribution, name)(x, *parameters) for name in names]

    # The last two columns have shapes of 1, and ones that are not allowed.
    columns = [np.array([x, x, 1, -1]) for x in shapes] + [np.array([0, -1, 0, 0])]
    if distribution is stats.bernoulli:  # SciPy's `logcdf` is 0 from 1 up, whatever `p` is
        columns = [column[:3] for column in columns]
    scale = [] if law.is_discrete else [np.array([1, 2, 1, -1])]
    agrees(table, POINTS, *columns, *scale, backend="reference")


@pytest.mark.parametrize("law", [densities.lognorm, densities.beta, densities.nbinom])
def test_slopes_with_points_outside_the_support(law):
    distribution, shapes = law_and_shapes(law)

    def loss(p):
        if law.is_discrete:
            return np.sum(distribution.pmf(np.arange(-1, 2), *shapes[:-1], p[0]))
        x = np.array([-9, 0.6, 0.8])
        return np.sum(distribution.pdf(x, *[p[0] + s for s in shapes], loc=p[1], scale=p[2]))

    slope_agrees(loss, np.array([0.4, 0.2, 1.3]), backend="reference")


def test_frozen_and_imported():
    prior = stats.gamma(2.0, scale=3)

    def f(p):
        made = norm(p[0], scale=p[1]).logpdf(p) + stats.expon(scale=p[1]).cdf(x=p)
        return np.sum(made + prior.logpdf(p) + norm.cdf(p) + stats.norm.ppf(p / 2))

    agrees(f, np.array([0.4, 1.3]), backend="reference")
    slope_agrees(f, np.array([0.4, 1.3]), backend="reference")


class Doubled(type(norm)):
    def _pdf(self, x):
        return 2 * norm.pdf(x)


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_the_rest_runs_on_the_host():
    other = stats.cauchy(1, 2)

    def f(x):
        tails = stats.t.cdf(x, 3), stats.t(3).cdf(x), stats.erlang.pdf(x, 2), other.pdf(x)
        return tails, norm(x, 2).mean(), stats.multivariate_normal.logcdf(x[0], 0, 1)

    agrees(f, wave(3), backend="reference")
    doubled = Doubled()
    agrees(lambda x: doubled.pdf(x), wave(3), backend="reference")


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
