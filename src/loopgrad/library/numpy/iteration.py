"""`np.nditer`, for arrays in C order and one element at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...frontend.registry import written_in_numpy
from ..compile_time import refuse
from ..stand_ins import stand_in, with_methods

_FLAGS = ("multi_index", "c_index", "refs_ok", "zerosize_ok")
_ACCESS = ("readonly", "readwrite", "writeonly", "allocate")


@with_methods
class _Iterator:
    STANDS_FOR = "np.nditer"
    # Each operand as a vector, which is read-only unless it was opened for writing.
    lines: Any
    shape: Any
    itersize: int
    position: Any

    @property
    def index(self) -> int:
        return int(self.position)

    @property
    def finished(self) -> bool:
        return self.index >= self.itersize

    @property
    def multi_index(self) -> Any:
        return tuple([int(i) for i in np.unravel_index(self.index, self.shape)])

    def iternext(self) -> bool:
        self.position[()] += 1
        return not self.finished

    def __getitem__(self, operand: int) -> Any:
        return self.lines[operand][self.index, ...]

    def __setitem__(self, operand: int, value: Any) -> None:
        self.lines[operand][self.index] = value

    def __iter__(self) -> Iterator[Any]:
        for position in range(self.index, self.itersize):
            self.position[()] = position
            elements = tuple([line[position, ...] for line in self.lines])
            yield elements if elements[1:] else elements[0]
        self.position[()] = self.itersize

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: Any) -> None:
        """Nothing is buffered."""


def _line(a: Any, shape: Any, access: Any) -> Any:
    if not all([word in _ACCESS for word in access]) or not a.flags.c_contiguous:
        refuse("`np.nditer` supports only plain access to arrays in C order.", "Use `.flat`.")
    if "readonly" in access:
        line = np.broadcast_to(a, shape).reshape(-1)
        return np.broadcast_to(line, len(line))
    if a.shape != shape:
        raise ValueError("non-broadcastable output operand")
    return a.reshape(-1)


@written_in_numpy(np.nditer)
def nditer(op: Any, flags: Any = (), op_flags: Any = None) -> Any:
    given = tuple(op) if isinstance(op, tuple | list) else (op,)
    arrays = [np.asarray(x) for x in given if x is not None]
    if not all([word in _FLAGS for word in flags]):
        refuse("This flag of `np.nditer` is not supported.", "Loop over `np.ndindex`.")
    shape, dtype = np.broadcast_shapes(*[x.shape for x in arrays]), np.result_type(*arrays)
    operands = tuple([np.zeros(shape, dtype) if x is None else np.asarray(x) for x in given])
    if op_flags is None:
        op_flags = [("writeonly" if x is None else "readonly",) for x in given]
    elif isinstance(op_flags[0], str):
        op_flags = [op_flags for _ in given]
    lines = tuple([_line(x, shape, access) for x, access in zip(operands, op_flags, strict=True)])
    if len(lines[0]) == 0 and "zerosize_ok" not in flags:
        raise ValueError("Iteration of zero-sized operands is not enabled")
    count, start = len(lines[0]), np.array(0)
    return stand_in(
        _Iterator, operands=operands, lines=lines, shape=shape, itersize=count, position=start
    )
