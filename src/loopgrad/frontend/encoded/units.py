"""Converts times from one unit to another. What takes codes is written in NumPy."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from ..inputs.codes import NOT_A_TIME
from ..state import Trace
from ..values import Value

_DAY = 86_400
# The calendar repeats every 400 years, which is an era.
_ERA_DAYS, _ERA_MONTHS = 146_097, 4800
# An era's years begin in March, so that leap days come last. 1970 is this far into the count.
_EPOCH_DAYS, _EPOCH_MONTHS = 719_468, 1970 * 12 - 2
_MONTH = Fraction(_ERA_DAYS * _DAY, _ERA_MONTHS)
_SECONDS: dict[str, Fraction | int] = {
    **{"Y": 12 * _MONTH, "M": _MONTH, "W": 7 * _DAY, "D": _DAY, "h": 3600, "m": 60},
    **{f"{prefix}s": Fraction(1, 1000**power) for power, prefix in enumerate(("", *"munpfa"))},
}


def in_unit(cx: Trace, codes: Value, source: np.dtype, target: np.dtype) -> Value:
    """Rounded down. A timedelta takes a month for the average one, and a date for the real one."""
    (ours, count), (theirs, wanted) = np.datetime_data(source), np.datetime_data(target)
    if "generic" in (ours, theirs):
        return codes
    own, unit = _SECONDS[ours] * count, _SECONDS[theirs] * wanted

    def scaled(x: Value, old: Any, new: Any) -> Value:
        return x if old == new else cx.call(_scaled, x, *Fraction(old, new).as_integer_ratio())

    if source.kind == "m" or (ours in "YM") == (theirs in "YM"):
        found = scaled(codes, own, unit)
    elif ours in "YM":
        found = scaled(cx.call(_first_day, scaled(codes, own, _MONTH)), _DAY, unit)
    else:
        found = scaled(cx.call(_month_of, scaled(codes, own, _DAY)), _MONTH, unit)
    return cx.call(unless_missing, found, codes)


def unless_missing(result: Any, *codes: Any) -> Any:
    """NaT wherever one of these is."""
    for x in codes:
        result = np.where(x == NOT_A_TIME, NOT_A_TIME, result)
    return result


def from_float(x: Any) -> Any:
    return np.where(np.abs(x) < 2.0**63, x.astype(np.int64), NOT_A_TIME)


def _scaled(x: Any, numerator: int, denominator: int) -> Any:
    return x * numerator // denominator


def _days_before(year: Any) -> Any:
    """In an era."""
    return 365 * year + year // 4 - year // 100


def _first_day(months: Any) -> Any:
    era, month = divmod(months + _EPOCH_MONTHS, _ERA_MONTHS)
    return era * _ERA_DAYS + _days_before(month // 12) + (153 * (month % 12) + 2) // 5 - _EPOCH_DAYS


def _month_of(days: Any) -> Any:
    era, day = divmod(days + _EPOCH_DAYS, _ERA_DAYS)
    year = (day - day // 1460 + day // 36_524 - day // (_ERA_DAYS - 1)) // 365
    month = (5 * (day - _days_before(year)) + 2) // 153
    return era * _ERA_MONTHS + 12 * year + month - _EPOCH_MONTHS
