"""`rvs`, for the distributions whose draws have unbiased derivatives. See Note [Draws by shape].

Many of the others are found by rejection, so their source must not be differentiated.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...compile_time import derivative_order, refuse, with_slope_of

_LAWS = "beta chi2 expon f gamma gumbel_r laplace logistic lognorm lomax norm t uniform weibull_min"
CLASSES = {f"{name}_gen" for name in _LAWS.split()}


def generator(given: Any, own: Any) -> Any:
    """What a `random_state` stands for."""
    if isinstance(given, int | np.integer):
        return np.random.RandomState(given)
    if not (given is None or isinstance(given, np.random.Generator | np.random.RandomState)):
        refuse("This `random_state` is not supported.", "Pass a generator or a seed.")
    return own if given is None else given


def drawn(law: Any, shapes: Any, loc: Any, scale: Any, size: Any, random_state: Any) -> Any:
    least = np.broadcast_shapes(*[x.shape for x in (*shapes, loc, scale)])
    size = least if size is None else tuple(size) if np.ndim(size) else (size,)
    if len(size) < len(least):
        refuse("`size` has fewer axes than the parameters.", "Give it one for each.")
    if np.broadcast_shapes(size, least) != size:
        raise ValueError("size does not match the broadcast shape of the parameters.")
    if not (np.all(law._argcheck(*shapes)) and np.all(scale >= 0)):
        raise ValueError("Domain error in arguments.")
    rng = generator(random_state, law._random_state)
    # SciPy draws nothing then, so there is no slope by the scale.
    if np.all(scale == 0):
        x = loc * np.ones(size)
        return with_slope_of(x + np.nan * scale, x) if derivative_order() else x
    return law._rvs(*shapes, size=size, random_state=rng) * scale + loc


@written_in_numpy(("scipy.stats._multivariate.dirichlet_gen", "rvs"))
def dirichlet(self: Any, alpha: Any, size: Any = 1, random_state: Any = None) -> Any:
    alpha = np.asarray(alpha)
    if alpha.ndim != 1 or np.min(alpha) <= 0:
        raise ValueError("The parameters must be a vector of positive numbers.")
    return generator(random_state, self._random_state).dirichlet(alpha, size)
