"""JAX's loops and branches, for code that is ported from it. Each is a few lines of the language.

Their states are values, as under JAX: a function may write to the state that it is given, and the
caller's arrays do not change.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..dispatch import Function
from ..frontend.containers import trees
from ..frontend.registry import helper
from ..frontend.state import Trace
from ..frontend.values import Value
from .jit import Jit


def compiled(f: Callable[..., Any]) -> Any:
    return Function(Jit(), (f,))


@helper
def copied(cx: Trace, state: Value) -> Value:
    return trees.map_arrays(cx, lambda array: cx.call(np.copy, array), state)


@compiled
def fori_loop(
    lower: Any,
    upper: Any,
    body_fun: Callable[[Any, Any], Any],
    init_val: Any,
    *,
    unroll: Any = None,
) -> Any:
    """`state = body_fun(i, state)` for each `i` in `range(lower, upper)`. `unroll` is ignored."""
    state = copied(init_val)
    for i in range(lower, upper):
        state = copied(body_fun(i, state))
    return state


@compiled
def while_loop(
    cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], Any], init_val: Any
) -> Any:
    """`state = body_fun(state)` for as long as `cond_fun(state)`."""
    state = copied(init_val)
    while cond_fun(state):
        state = copied(body_fun(state))
    return state


@compiled
def cond(
    pred: Any, true_fun: Callable[..., Any], false_fun: Callable[..., Any], *operands: Any
) -> Any:
    """`true_fun(*operands)` if `pred` holds, and else `false_fun(*operands)`."""
    given = copied(operands)
    return copied(true_fun(*given)) if pred else copied(false_fun(*given))


@compiled
def switch(index: Any, branches: Sequence[Callable[..., Any]], *operands: Any) -> Any:
    """`branches[index](*operands)`, with the index clamped into range."""
    given = copied(operands)
    for position, branch in enumerate(branches[:-1]):
        if operator.index(index) <= position:
            return copied(branch(*given))
    return copied(branches[-1](*given))


def _window(shape: Any, starts: Any, sizes: Any) -> Any:
    if len(starts) != len(shape) or len(sizes) != len(shape):
        raise TypeError("a dynamic slice needs one start and one size for each axis")
    return tuple([_clamped(shape[i], starts[i], sizes[i]) for i in range(len(shape))])


def _clamped(length: Any, start: Any, size: Any) -> Any:
    if not 0 <= size <= length:
        raise TypeError(f"a dynamic slice of size {size} does not fit an axis of length {length}")
    start = min(max(int(start) + length if start < 0 else int(start), 0), length - size)
    return slice(start, start + size)


@compiled
def dynamic_slice(operand: Any, start_indices: Any, slice_sizes: Any) -> Any:
    """A copy of a block of these sizes. Its start is moved as far as it must be for it to fit."""
    block = np.asarray(operand)[_window(np.shape(operand), start_indices, slice_sizes)].copy()
    return block.reshape(slice_sizes)  # which says that its shape does not depend on its start


@compiled
def dynamic_update_slice(operand: Any, update: Any, start_indices: Any) -> Any:
    """A copy of `operand` with `update` in it, at a start that is moved for it to fit."""
    result = np.array(operand)
    result[_window(result.shape, start_indices, np.shape(update))] = update
    return result
