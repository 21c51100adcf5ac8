"""Real arrays of the dtypes that the IR lacks, to the numbers that stand for them and back.

Note [Encoded arrays]
A time is held as its count of units, a string as its handle, and a float16 as the float32 of the
same value, so that it has derivatives. The value is a Coded: those *codes*, with the dtype that
they stand for. An argument's cell is the caller's own array, which is encoded as the call begins
and decoded if it was written.

A Structured has an array for each field, and a *frame*: a cell without contents, which gives the
records their shape, identity and layout. A view of the records is a view of the frame, and is
applied to a field when that is asked for. The caller's fields are read only then.

Neither is an Array, so code that does not know of them refuses them, and never sees their codes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ir import FLOAT32, INT
from .labels import handles_for, labels_at
from .long_lists import CODED_SCALARS

HALF = np.dtype(np.float16)
NOT_A_TIME = np.iinfo(INT).min
# The classes of the scalars that are taken as the element of a 0-d array.
ELEMENTS = frozenset((*CODED_SCALARS, np.void, np.record))


def is_time(dtype: np.dtype) -> bool:
    return dtype.kind in "mM"


def is_generic(dtype: np.dtype) -> bool:
    """Whether it is of times that have no unit."""
    return is_time(dtype) and np.datetime_data(dtype)[0] == "generic"


def names_the_present(x: Any) -> bool:
    """Whether it is, or holds, a string whose meaning as a date changes from call to call."""
    if isinstance(x, tuple):
        return any(map(names_the_present, x))
    return isinstance(x, str) and x.lower() in ("now", "today")


def is_label(dtype: np.dtype) -> bool:
    """Objects are taken only if they are strings."""
    return dtype.kind in "USO"


def is_coded(dtype: np.dtype) -> bool:
    return dtype.char in "emMUSO"


def is_encoded(dtype: np.dtype) -> bool:
    return is_coded(dtype) or bool(dtype.names)


def code_dtype(dtype: np.dtype) -> np.dtype:
    """That of the atom that holds an array of this dtype."""
    return FLOAT32 if dtype.char == "e" else INT if is_coded(dtype) else dtype


def encoded(x: np.ndarray) -> np.ndarray:
    """The codes of an array whose dtype `is_coded`."""
    if is_time(x.dtype):
        return x.view(INT.newbyteorder(x.dtype.byteorder))
    return handles_for(x) if is_label(x.dtype) else x.astype(FLOAT32, "C")


def decoded(codes: Any, dtype: np.dtype) -> np.ndarray:
    codes = np.asarray(codes)
    if is_label(dtype):
        return labels_at(codes, dtype)
    return codes.view(dtype.newbyteorder("=")) if is_time(dtype) else codes.astype(dtype)
