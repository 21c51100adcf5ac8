"""Trees of numbers and arrays as one real vector, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..frontend.arrays import memory
from ..frontend.containers import trees
from ..frontend.registry import helper
from ..frontend.state import Trace
from ..frontend.values import Value


@helper
def _leaves(cx: Trace, tree: Value) -> Value:
    return tuple(memory.new_array(cx, atom) for atom in trees.flatten(cx, tree)[1])


@helper
def _with_leaves(cx: Trace, like: Value, leaves: tuple) -> Value:
    return trees.flatten(cx, like)[0].build(cx, [memory.read(cx, x) for x in leaves])


def to_vector(tree: Any) -> Any:
    """A complex array gives its real parts, and then its imaginary ones."""
    parts: Any = ()
    for x in _leaves(tree):
        x = np.ravel(x * 1.0)
        parts += (x.real, x.imag) if np.iscomplexobj(x) else (x,)
    return np.concatenate(parts)


def from_vector(vector: Any, like: Any) -> Any:
    start, leaves = 0, ()
    for x in _leaves(like):
        part, start = vector[start : start + x.size], start + x.size
        if np.iscomplexobj(x):
            part, start = part + 1j * vector[start : start + x.size], start + x.size
        leaves += (part.reshape(x.shape).astype((x * 1.0).dtype),)  # type: ignore[assignment]
    return _with_leaves(like, leaves)
