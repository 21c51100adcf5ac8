"""Quantiles, covariance, histograms and distances."""

import numpy as np
import scipy

from samples import complex_values, failing, smooth, values


@smooth
def quantiles_and_covariance(A, v, S, ints, k):
    return (
        np.median(A, 1, keepdims=True),
        np.quantile(A, [0.1, A[0, 0] ** 2], 0),
        np.cov(A),
        np.cov(A[0], v, ddof=0, fweights=[1, 2, 0, 1, 1], aweights=A[1] ** 2),
        np.corrcoef(A, rowvar=False),
    )


@smooth
def counts_and_distances(A, v, S, ints, k):
    return (
        np.bincount(abs(ints[:5]), A[0], k),
        *np.histogram(v, k + 1, weights=A[0]),
        scipy.spatial.distance.cdist(A, A[:k]),
        scipy.spatial.distance.squareform(scipy.spatial.distance.pdist(A, "sqeuclidean")),
    )


@values
def quantile_corners(A, v, S, ints, k):
    return (
        np.median(ints),
        np.median([np.nan, k]),
        np.median(v[k:2]),
        np.nanmedian(np.where(A > 0, A, np.nan), 0),
        np.percentile(S.astype(np.float32), 30, (0, 2), keepdims=True),
        np.nanquantile([np.nan, 1, k], 0.3),
        np.nanpercentile(ints, [0, 100]),
        np.quantile(ints, [0, 1]),
    )


@values
def bins(A, v, S, ints, k):
    return (
        np.cov(v),
        np.corrcoef(ints),
        np.bincount(v > 0),
        np.bincount([]),
        np.digitize(A, [-0.5, 0, 0.5]),
        np.digitize(k, [3, 2, 1], True),
        np.histogram(ints, [-9, 0, 1, 3], density=True),
        np.histogram(np.arange(-3, 21) / 10, 23, (-0.3, k)),
        np.histogram_bin_edges(ints[:1], 2),
        np.histogram2d(v, A[0], (2, [-1, 0, 1]), density=True),
    )


@values
def metrics(A, v, S, ints, k):
    return (
        [scipy.spatial.distance.pdist(A, m) for m in ("cosine", "cityblock", "chebyshev")],
        scipy.spatial.distance.cdist(A, A, "minkowski", p=3),
        scipy.spatial.distance.squareform(abs(ints[:, None] - ints)),
    )


@complex_values
def complex_statistics(A, v, S, ints, k):
    return np.cov(A), np.corrcoef(A, v), np.histogram(v.real, 2, weights=v)


failing("np.quantile(v, k)", "np.bincount(ints)", "np.digitize(0, v)", "np.histogram(v, k - 2)")
