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
    nan_reductions,
    products,
    reductions,
    signals,
    sparse,
    statistics,
    ufunc_methods,
)
