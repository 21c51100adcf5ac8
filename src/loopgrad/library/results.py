"""How results are handed over: into `out`, or in a layout that is left open."""

from __future__ import annotations

import numpy as np

from .. import ops
from ..frontend.arrays import memory
from ..frontend.arrays.broadcasting import conform
from ..frontend.arrays.conversion import as_atom
from ..frontend.registry import helper
from ..frontend.state import Trace
from ..frontend.values import Array, Encoded, Value


def store(cx: Trace, result: Value, out: Value, casting: Value = "unsafe") -> Value:
    """The result, or else `out`, which it is written to and must have the shape of."""
    out = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    if out is None:
        return result
    if isinstance(out, Encoded):
        cx.refuse(f"An `out` of {out.dtype} is not supported here.", "Assign the result to it.")
    if not isinstance(out, Array):
        cx.fail(TypeError, "output must be an array")
    atom = as_atom(cx, result)
    if not cx.run_now(np.can_cast, atom.type.dtype, out.dtype, casting):
        cx.fail(TypeError, f"cannot cast {atom.type.dtype} to {out.dtype} by the rule {casting!r}")
    wrong_shape = "the output array has the wrong shape"
    if atom.type.rank != len(out.shape):
        cx.fail(ValueError, wrong_shape)
    memory.write(cx, out, conform(cx, ops.cast(cx.b, atom, out.dtype), out.shape, wrong_shape))
    return out


stored = helper(store)


@helper
def in_any_order(cx: Trace, array: Value) -> Value:
    """A copy that claims no layout, for a result that the original may not give in C order.

    Otherwise a write to its `ravel()` would reach it, where under NumPy that is a copy.
    """
    return memory.new_array(cx, as_atom(cx, array), in_c_order=False)
