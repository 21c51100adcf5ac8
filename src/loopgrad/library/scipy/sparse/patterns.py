"""Real matrices, made from the arrays that compiled code holds and taken apart again."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

# For each format, the one whose arrays compiled code holds it in.
LAYOUTS = {
    **{name: name for name in ("csr", "csc", "coo", "dia")},
    **{"bsr": "csr", "lil": "coo", "dok": "coo"},
}
FORMATS = tuple(LAYOUTS)
PLACES = {
    "csr": ("indices", "indptr"),
    "csc": ("indices", "indptr"),
    "coo": ("coords",),
    "dia": ("offsets",),
}
# A guise is a format that only the running program knows, as for `kron`, which gives blocks if its
# second factor is full enough: one more than its place in FORMATS, and the shape of a block.
NO_GUISE = (0, 0, 0)
MALFORMED = "the sparse matrix has an index that is out of range"
_MAXPRINT = 50


class Pattern(NamedTuple):
    """A matrix without its entries. With `np.ndarray` for its class, a dense array."""

    kind: type
    shape: tuple
    guise: tuple
    places: tuple
    # The shape of the array of entries.
    extent: tuple

    def filled(self, entries: np.ndarray) -> Any:
        """A real matrix that may be changed."""
        entries = entries.reshape(self.extent).copy()
        if self.kind is np.ndarray:
            return entries[()]
        places = tuple(map(np.array, self.places))
        return sound_matrix(self.kind, self.shape, self.guise, places, entries)


def format_of(kind: type) -> str:
    return kind.__name__[:3]


def sibling(kind: type, format: str) -> type:
    """The class of this format in the same family, which is `*_matrix` or `*_array`."""
    return getattr(sys.modules["scipy.sparse"], format + kind.__name__[3:])


def named_places(layout: str, places: tuple) -> dict[str, Any]:
    return dict(zip(PLACES[layout], (places,) if layout == "coo" else places, strict=True))


def real_matrix(
    kind: type, shape: tuple, guise: tuple, places: tuple, data: Any, ghosts: Any = None
) -> Any:
    """It has these very arrays. SciPy's constructors would check and convert them."""
    layout = LAYOUTS[format := format_of(kind)]
    matrix: Any = object.__new__(sibling(kind, layout))
    vars(matrix).update(named_places(layout, places), data=data, maxprint=_MAXPRINT)
    matrix._shape = tuple(map(int, shape))
    if layout == "coo":
        matrix.has_canonical_format = format == "dok"  # Its keys must keep their order.
    if ghosts is not None and ghosts.any():
        matrix = without(matrix, ghosts)
    format = FORMATS[guise[0] - 1] if guise[0] else format
    return matrix.tobsr(guise[1:]) if format == "bsr" else matrix.asformat(format)


def sound_matrix(
    kind: type, shape: tuple, guise: tuple, places: tuple, data: Any, *rest: Any
) -> Any:
    """`real_matrix`, for SciPy's C code, which trusts the indices."""

    def is_within(index: np.ndarray, length: int) -> bool:
        return not index.size or (index.min() >= 0 and index.max() < length)

    layout, (m, n) = LAYOUTS[format_of(kind)], (1, *shape)[-2:]
    if layout == "dia":
        is_sound = data.shape[:-1] == places[0].shape
    elif layout == "coo":
        is_sound = all(
            x.shape == data.shape and is_within(x, k) for x, k in zip(places, shape, strict=True)
        )
    else:
        (indices, ends), (m, n) = places, (m, n) if layout == "csr" else (n, m)
        is_sound = len(ends) == m + 1 and ends[0] == 0 and (ends[:-1] <= ends[1:]).all()
        is_sound = is_sound and indices.shape == data.shape and ends[-1] <= len(data)
        is_sound = is_sound and is_within(indices[: ends[-1]], n)
    if not is_sound or min(shape) < 0:
        raise ValueError(MALFORMED)
    return real_matrix(kind, shape, guise, places, data, *rest)


def without(matrix: Any, is_dropped: np.ndarray) -> Any:
    """Unlike `eliminate_zeros`, this leaves the other zeros."""
    kept = matrix.copy()
    kept.data = np.where(is_dropped, 0, np.arange(1, len(is_dropped) + 1))
    kept.eliminate_zeros()
    kept.data = matrix.data[kept.data - 1]
    return kept


def guise_of(matrix: Any, expected: str) -> tuple:
    if matrix.format == expected:
        return NO_GUISE
    return FORMATS.index(matrix.format) + 1, *getattr(matrix, "blocksize", (0, 0))


def arrays_of(matrix: Any, layout: str) -> tuple[tuple, np.ndarray]:
    """Its places and its entries."""
    matrix = matrix.asformat(layout)
    places = tuple(getattr(matrix, name) for name in PLACES[layout])
    return places[0] if layout == "coo" else places, matrix.data
