"""SuperLU's factorisations, which the program refers to by number. This runs on the host.

A factorisation is kept until the compiled call ends, or until newer ones crowd it out. Each solve
is given the matrix too, so one that has gone is simply made again.
"""

from __future__ import annotations

import itertools
import threading
import warnings
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ...frontend.host.handles import kept
from ...library.scipy.sparse.remembering import Memory

# The number of a factorisation that serves one solve.
UNKEPT = -1
_MOST_BYTES, _BYTES_PER_ENTRY, _LEAST_BYTES = 2**30, 12, 2**16
# With fewer columns, to move the entries costs more than to order them afresh.
_LEAST_TO_REORDER = 400


class _Order:
    """SuperLU's order for the columns of one pattern, which takes a seventh of its time to find.

    The rows are renumbered alike and stay unsorted, so the factors are the same to the last bit.
    """

    def __init__(self, matrix: Any, new: np.ndarray) -> None:
        positions = np.arange(matrix.nnz, dtype=matrix.indices.dtype)
        moved = type(matrix)((positions, matrix.indices, matrix.indptr), matrix.shape)
        self._new, moved = new.copy(), moved[:, np.argsort(new)]
        self._sources, self._places = moved.data, (new[moved.indices], moved.indptr)

    def factors(self, matrix: Any) -> Any:
        from scipy.sparse.linalg import splu

        moved = type(matrix)((matrix.data.take(self._sources), *self._places), matrix.shape)
        moved.has_canonical_format = True
        # In capitals, it would also make SciPy ask for SuperLU's symmetric mode.
        lu = splu(moved, "natural")
        # These are views of the permutations that each solve applies.
        for own in (lu.perm_r, lu.perm_c):
            if own.flags.owndata or not own.flags.writeable:
                return splu(matrix)
            own[:] = own[self._new]
        return lu


def _in_known_order(matrix: Any, orders: Memory) -> Any:
    from scipy.sparse.linalg import splu

    made = []

    def first() -> list[_Order]:
        made.append(splu(matrix))
        return [_Order(matrix, made[0].perm_c)]

    matrix.sum_duplicates()
    (order,) = orders.recall([matrix.indices, matrix.indptr], first)
    return made[0] if made else order.factors(matrix)


class Factorisation:
    def __init__(
        self, name: str, matrix: Any, options: tuple, orders: Memory | None = None
    ) -> None:
        """`name` is that of SciPy's function. `orders` has what this place in the program found."""
        from scipy.sparse import linalg

        self.is_transposed = matrix.format == "csr" and name == "spsolve"
        matrix = matrix.T if self.is_transposed else matrix.tocsc()
        self.lu: Any = None
        is_plain = name != "spilu" and all(x is None for _, x in options)
        try:
            if orders and is_plain and matrix.shape[0] >= _LEAST_TO_REORDER:
                self.lu = _in_known_order(matrix, orders)
            else:
                factorise = linalg.spilu if name == "spilu" else linalg.splu
                self.lu = factorise(matrix, **dict(options))
        except RuntimeError as error:
            if name != "spsolve" or "singular" not in str(error):
                raise
            warnings.warn("Matrix is exactly singular", linalg.MatrixRankWarning, stacklevel=1)

    def solve(self, b: np.ndarray, is_transposed: bool) -> np.ndarray:
        if self.lu is None:
            return np.full_like(b, np.nan)
        return self.lu.solve(b, "NT"[is_transposed != self.is_transposed])


class _Store:
    def __init__(self) -> None:
        self._numbers, self._lock, self._bytes = itertools.count(), threading.Lock(), 0
        # Each box belongs to the compiled call that filled it.
        self._boxes: Any = weakref.WeakValueDictionary()
        self._ages: deque[tuple[int, int]] = deque()

    def add(self, found: Factorisation, number: int | None = None) -> int:
        number, box = next(self._numbers) if number is None else number, _Box(found)
        with suppress(LookupError):  # A worker thread is in no call.
            kept(box)
        size = _LEAST_BYTES + _BYTES_PER_ENTRY * getattr(found.lu, "nnz", 0)
        with self._lock:
            while self._ages and self._bytes + size > _MOST_BYTES:
                oldest, freed = self._ages.popleft()
                self._boxes.pop(oldest, []).clear()
                self._bytes -= freed
            self._boxes[number], self._bytes = box, self._bytes + size
            self._ages.append((number, size))
        return number

    def get(self, number: int, make: Callable[[], Factorisation]) -> Factorisation:
        for found in self._boxes.get(number, ()):
            return found
        found = make()
        if number != UNKEPT:
            self.add(found, number)
        return found


class _Box(list):
    def __init__(self, found: Factorisation) -> None:
        super().__init__([found])


_STORE = _Store()


def factorise(orders: Memory, name: str, matrix: Any, options: tuple) -> int:
    return _STORE.add(Factorisation(name, matrix, options, orders))


def factors_numbered(orders: Memory, number: int, describe: Callable[[], Any]) -> Factorisation:
    def again() -> Factorisation:
        name, matrix, options = describe()
        return Factorisation(name, matrix, options, orders)

    return _STORE.get(number, again)
