"""NumPy, `math` and Python's built-ins for compiled code. Importing this registers them.

An `intrinsic` makes IR directly. A function `written_in_numpy` is compiled like the user's own
code, which gives it derivatives and every back end for free; prefer it.
"""

from . import (
    builtin_containers,
    builtin_numbers,
    builtin_text,
    calculus,
    complex_numbers,
    composite_ufuncs,
    creation,
    einsum,
    elementwise,
    functional_updates,
    joining,
    math_module,
    nan_reductions,
    padding,
    products,
    python_arithmetic,
    reductions,
    shapes,
    signals,
    sorting,
    special_logistic,
    splitting,
    stacking,
    ufunc_methods,
)
