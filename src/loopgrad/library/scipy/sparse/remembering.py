"""Host calls whose results are kept for as long as their operands come again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .... import ops
from ....frontend.host import calls
from ....frontend.host.materialising import Materialiser
from ....frontend.state import Trace
from ....frontend.values import Value
from ....ir import Atom

# A loop may go through a few patterns in turn.
_REMEMBERED = 4


class Memory:
    """It belongs to one place in one program, and goes when that does."""

    def __init__(self) -> None:
        self.latest: list[tuple[list[Any], list[Any]]] = []

    def __reduce__(self) -> tuple:
        return Memory, ()

    def recall(self, values: Sequence[Any], compute: Callable[[], list[Any]]) -> list[Any]:
        key = [[x.shape, np.ascontiguousarray(x)] if x.ndim else x for x in values]
        for known, results in self.latest:
            if known == key:  # A bytearray compares itself with an array's memory.
                return results
        known = [[x[0], bytearray(x[1].tobytes())] if type(x) is list else x for x in key]
        self.latest = [(known, results := compute()), *self.latest[: _REMEMBERED - 1]]
        return results


def remembered(
    cx: Trace, function: Callable[..., Any], args: Value, promises: Sequence[ops.Promise]
) -> list[Atom]:
    """The numbers and arrays that `function(*args)` gives."""
    passed, memory = Materialiser(cx, copies=False), Memory()
    make, dtypes = passed.callable_for(args), [dtype for dtype, _ in promises]

    def run(values: Sequence[Any]) -> list[Any]:
        def compute() -> list[Any]:
            found = zip(function(*make(values)), dtypes, strict=True)
            return [_converted(np.asarray(x), dtype) for x, dtype in found]

        return memory.recall(values, compute)

    return calls.emit(cx, "scipy.sparse", run, passed.atoms, promises, not cx.handlers.caught)


def _converted(x: np.ndarray, dtype: np.dtype) -> Any:
    if dtype == np.int32 and x.dtype != dtype and x.size and x.max() > np.iinfo(dtype).max:
        raise OverflowError("a sparse matrix is too large for indices of 32 bits")
    return np.array(x, dtype, order="C")[()]
