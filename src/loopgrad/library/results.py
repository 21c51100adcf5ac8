"""Results that go to an `out` argument, which must have their very shape."""

from __future__ import annotations

import numpy as np

from .. import ops
from ..frontend import memory
from ..frontend.conversion import as_atom, conform
from ..frontend.registry import helper
from ..frontend.trace import Trace
from ..frontend.values import Array, Value


def store(cx: Trace, result: Value, out: Value, casting: Value = "unsafe") -> Value:
    """The result, or else `out`, which it is written to."""
    out = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    if out is None:
        return result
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
