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

# The number of a factorisation that serves one solve.
UNKEPT = -1
_MOST_BYTES, _BYTES_PER_ENTRY, _LEAST_BYTES = 2**30, 12, 2**16


class Factorisation:
    def __init__(self, name: str, matrix: Any, options: tuple) -> None:
        """`name` is that of SciPy's function."""
        from scipy.sparse import linalg

        self.is_transposed = matrix.format == "csr" and name == "spsolve"
        matrix = matrix.T if self.is_transposed else matrix.tocsc()
        self.lu: Any = None
        try:
            self.lu = (linalg.spilu if name == "spilu" else linalg.splu)(matrix, **dict(options))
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


def factorise(name: str, matrix: Any, options: tuple) -> int:
    return _STORE.add(Factorisation(name, matrix, options))


def factors_numbered(number: int, describe: Callable[[], tuple]) -> Factorisation:
    return _STORE.get(number, lambda: Factorisation(*describe()))
