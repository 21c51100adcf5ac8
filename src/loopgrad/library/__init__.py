"""NumPy, `math` and Python's built-ins for compiled code. Importing this registers them.

An `intrinsic` makes IR directly. A function `written_in_numpy` is compiled like the user's own
code, which gives it derivatives and every back end for free; prefer it.
"""

from . import (
    blocks,
    broadcasting,
    builtin_containers,
    builtin_numbers,
    builtin_text,
    calculus,
    complex_numbers,
    composite_ufuncs,
    creation,
    editing,
    einsum,
    elementwise,
    functional_updates,
    grids,
    inspection,
    joining,
    math_module,
    matrices,
    nan_reductions,
    padding,
    products,
    python_arithmetic,
    reductions,
    searching,
    selecting,
    sets,
    shapes,
    signals,
    sorting,
    special_logistic,
    splitting,
    stacking,
    ufunc_methods,
)
