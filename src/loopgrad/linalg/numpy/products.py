"""`np.linalg`'s products and views, most of which are stricter forms of NumPy's main ones."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from ...frontend.arrays.conversion import as_index
from ...frontend.registry import from_source, helper, written_in_numpy
from ...frontend.state import Trace

# A guess at a length that depends on data.
_LONG = 100


from_source(np.linalg.matmul, np.linalg.outer, np.linalg.cross, np.linalg.tensordot)
from_source(np.linalg.vecdot, np.linalg.diagonal, np.linalg.trace, np.linalg.matrix_transpose)


@written_in_numpy(np.linalg.multi_dot)
def multi_dot(arrays: Any, *, out: Any = None) -> Any:
    chain = tuple([np.asarray(a) for a in arrays])
    if len(chain) < 2:
        raise ValueError("Expecting at least two arrays.")
    if len(chain) == 2:
        return np.dot(chain[0], chain[1], out)
    ranks = tuple([a.ndim for a in chain])
    if any([rank != 2 for rank in ranks[1:-1]]) or ranks[0] > 2 or ranks[-1] not in (1, 2):
        raise np.linalg.LinAlgError("All but the first and last arrays must be two-dimensional")
    return _product(chain, _cheapest_splits(*[a.shape for a in chain]), out)


def _product(chain: Any, splits: Any, out: Any = None) -> Any:
    if len(chain) == 1:
        return chain[0]
    middle, left, right = splits
    return np.dot(_product(chain[:middle], left), _product(chain[middle:], right), out)


@helper
def _cheapest_splits(cx: Trace, *shapes: tuple) -> Any:
    """The tree of products with the fewest multiplications, for the lengths of this first call."""
    rows = [shape[0] if len(shape) == 2 else 1 for shape in shapes[:1]]
    lengths = [*rows, *(shape[0] for shape in shapes[1:]), (*shapes[-1], 1)[1]]
    guesses = [cx.evaluate(as_index(cx, length)) for length in lengths]
    sizes = [_LONG if guess is None else int(guess) for guess in guesses]

    @cache
    def best(start: int, stop: int) -> tuple[int, Any]:
        options = []
        for middle in range(start + 1, stop):
            (first, left), (second, right) = best(start, middle), best(middle, stop)
            cost = first + second + sizes[start] * sizes[middle] * sizes[stop]
            options.append((cost, (middle - start, left, right)))
        return min(options, default=(0, None))

    return best(0, len(shapes))[1]
