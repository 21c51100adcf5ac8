"""What the compiled solvers share. On any trouble they give way to SciPy's, which starts again.

So failures, warnings and degenerate problems are SciPy's own. The function must have no effects.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....api.vmap import vmap
from ....library.quiet_calls import as_constant

EPSILON = 2.0**-52


class Stuck(Exception):
    pass


def give_up(*args: Any, **kwargs: Any) -> Any:
    raise Stuck


def natively(attempt: Any, in_scipy: Any) -> Any:
    """The two functions give results of one form."""
    try:
        return as_constant(attempt)
    except Stuck:
        return in_scipy()


def fields_like(like: Any, found: Any) -> Any:
    return {name: found[name] for name in like}


def has_only(options: Any, names: Any) -> Any:
    return all([name in names.split() for name in options])


def in_double(values: Any) -> Any:
    """SciPy takes other steps for other dtypes."""
    values = np.asarray(values)
    if values.dtype != np.float64:
        raise Stuck
    return values


def norm(x: Any) -> Any:
    return np.sqrt(x @ x)


def differences(f: Any, x: Any, steps: Any) -> Any:
    """`f(x)`, and a row for each unknown of the changes in `f` when that one takes its step."""
    found = vmap(lambda i: f(np.where(np.arange(len(x)) == i, x + steps, x)))(np.arange(-1, len(x)))
    return found[0], found[1:] - found[0]


def minpack_slopes(f: Any, jac: Any, x: Any, height: Any) -> Any:
    """The Jacobian, transposed. `f` gives `height` numbers."""
    if jac is None:
        steps = EPSILON**0.5 * np.where(x == 0, 1.0, np.abs(x))
        slopes = differences(f, x, steps)[1] / steps[:, None]
    else:
        slopes = np.atleast_2d(in_double(jac(x.copy()))).T
    if slopes.shape != (len(x), height):
        raise Stuck
    return slopes.reshape(len(x), height).copy()
