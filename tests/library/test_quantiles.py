"""Each of NumPy's ways to place a quantile, at ties between samples too."""

import numpy as np
import pytest
from oracle import agrees

METHODS = """
linear lower higher nearest midpoint hazen weibull median_unbiased normal_unbiased inverted_cdf
averaged_inverted_cdf interpolated_inverted_cdf closest_observation
"""


@pytest.mark.parametrize("method", METHODS.split())
def test_methods(method):
    def f(a, q):
        return np.quantile(a, q, method=method)

    agrees(f, np.array([4, 2, 9, 7]), np.arange(17) / 16, backend="reference")
