"""A masked array as the fields of an object, and back. See Note [Masked arrays] in the library."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.ma import MaskedArray

from ..values import ByValue, NumberOrArray, is_supported

UNUSABLE = (
    "A masked element is used where only a number is supported. Test it with `is np.ma.masked`,"
    " or use `np.ma.filled`."
)
_USUAL_ATTRIBUTES = frozenset(vars(np.ma.zeros(1)))


class NumberOrMasked(NumberOrArray):
    """Its second option is `np.ma.masked`. A use that cannot take that fails if it meets it."""


@dataclass(frozen=True)
class Fill(ByValue):
    """A constant fill value. A bare number would be differentiated and mapped with the data."""

    value: Any = field(compare=False)
    spelling: str

    @staticmethod
    def of(value: np.generic) -> Fill:
        return Fill(value, repr(value))


def _is_ordinary(x: Any) -> bool:
    """Whether it has plain numbers, a soft mask and nothing of the user's."""
    return (
        x._baseclass is np.ndarray
        and not x._hardmask
        and is_supported(x.dtype)
        and vars(x).keys() <= _USUAL_ATTRIBUTES
        and (x._mask is np.ma.nomask or (type(x._mask) is np.ndarray and x._mask.shape == x.shape))
        and (x._fill_value is None or not x._fill_value.ndim)
    )


def fields_of_masked(x: Any) -> dict[str, Any] | None:
    kind = type(x)
    if kind is not MaskedArray or not _is_ordinary(x):
        return None
    return {
        "$data": np.asarray(x),
        "$mask": None if x._mask is np.ma.nomask else x._mask,
        "$fill": None if x._fill_value is None else Fill.of(x._fill_value[()]),
    }


def any_masked(mask: np.ndarray, _: str) -> bool:
    return bool(mask.any())


def refilled(x: Any, fields: dict[str, Any]) -> MaskedArray:
    """`x` with this mask and fill value. In the place of `masked`, a new masked array."""
    x = np.asarray(fields["$data"]).view(MaskedArray) if x is np.ma.masked else x
    mask, fill = fields["$mask"], fields["$fill"]
    x._mask = np.ma.nomask if mask is None else mask
    x._fill_value = None if fill is None else np.array(getattr(fill, "value", fill))
    return x
