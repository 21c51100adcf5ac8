"""`scipy.special`. test_special.py has its accuracy and its higher derivatives."""

import numpy as np
import scipy

from samples import complex_values, smooth, values


@smooth
def logsumexp(A, v, S, ints, k):
    return (
        scipy.special.logsumexp(A),
        scipy.special.logsumexp(A, 0),
        scipy.special.logsumexp(S + A[0, 0], (0, 2), keepdims=True),
        scipy.special.logsumexp(A, 1, v * v),
        *scipy.special.logsumexp(v, b=A, axis=0, return_sign=True),
    )


@smooth
def logistic(A, v, S, ints, k):
    return (
        scipy.special.softmax(A),
        scipy.special.softmax(A, 1),
        scipy.special.log_softmax(A, axis=0),
        scipy.special.expit(A),
        scipy.special.expit(A[0, 0]),
        scipy.special.xlogy(A, v * v),
    )


@smooth
def gamma_and_normal(A, v, S, ints, k):
    return (
        scipy.special.gammaln(A + 2),
        scipy.special.digamma(A + 2),
        scipy.special.polygamma(k, A + 2),
        scipy.special.gamma(A + 2),
        scipy.special.erf(A),
        scipy.special.ndtri(A / 3 + 0.5),
        scipy.special.gammainc(A + 1.5, v * v),
    )


@values
def counting(A, v, S, ints, k):
    return (
        scipy.special.comb(ints, k),
        scipy.special.comb(k + 5, k, exact=True),
        scipy.special.comb(k, ints[1] ** 2, repetition=True),
        scipy.special.comb(k, 3, exact=True, repetition=True),
        scipy.special.factorial(ints),
        scipy.special.factorial(k, exact=True),
        scipy.special.factorial(v.astype(np.float32)),
        scipy.special.gammaln(k),
        scipy.special.xlogy.outer(ints, v * v),
    )


@values
def logsumexp_corners(A, v, S, ints, k):
    return (
        scipy.special.logsumexp(ints),
        scipy.special.logsumexp([v[0], -np.inf]),
        scipy.special.logsumexp(A - np.inf, 1),
        scipy.special.logsumexp(A[:0], 0),
        scipy.special.logsumexp(k),
        scipy.special.logsumexp(A.astype(np.float32)),
        scipy.special.logsumexp([np.inf, k], b=[0, 1]),
    )


@values
def logistic_in_other_dtypes(A, v, S, ints, k):
    return (
        scipy.special.expit(ints),
        scipy.special.expit(k),
        scipy.special.expit(A.astype(np.float32)),
        scipy.special.expit(v, out=A),
        scipy.special.softmax(ints),
    )


@complex_values
def complex_logarithms(A, v, S, ints, k):
    return (
        scipy.special.logsumexp(A, 0),
        scipy.special.log1p(A),
        scipy.special.expm1(A),
        scipy.special.xlogy(v, A),
        scipy.special.xlog1py(v, A),
        scipy.special.softmax(A),
    )
