"""Computing with arrays: elementwise functions, reductions, products and transforms."""

from . import (
    calculus,
    complex_numbers,
    composite_ufuncs,
    distances,
    distributions,
    einsum,
    elementwise,
    filters,
    fourier,
    histograms,
    images,
    interpolators,
    nan_reductions,
    polynomial_series,
    products,
    reductions,
    signals,
    sparse,
    statistics,
    ufunc_methods,
)
