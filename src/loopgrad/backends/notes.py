"""What `explain` says about a line of the user's source, and the phrases that its notes share."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..ir import LONGEST, Location, Size

Line = tuple[str, int]
NOWHERE: Line = ("", 0)

# A bound this high comes from a type's range, and says nothing about the program.
_UNBOUNDED = 2**31


@dataclass(frozen=True)
class Note:
    location: Location | None
    # One word, such as "vectorised".
    topic: str
    detail: str


class Amount(NamedTuple):
    """A count that is known, or bounded, or infinite if only the running program knows it."""

    most: float
    is_exact: bool = True

    @staticmethod
    def of(lengths: Iterable[Size | None], each: int = 1) -> Amount:
        total = Amount(each)
        for length in lengths:
            if length is None or length.high >= (_UNBOUNDED if length.terms else LONGEST):
                return Amount(math.inf, False)
            total = total.times(Amount(max(length.high, 0), not length.terms))
        return total

    def times(self, other: Amount) -> Amount:
        most = self.most and other.most and self.most * other.most
        return Amount(most, self.is_exact and other.is_exact)

    def plus(self, other: Amount) -> Amount:
        return Amount(self.most + other.most, self.is_exact and other.is_exact)

    @property
    def is_bounded(self) -> bool:
        return self.most < math.inf

    def counting(self, thing: str) -> str:
        if not self.is_bounded:
            return f"a run-time number of {thing}s"
        return self._hedged(f"{self.most:,} {thing}{'s' * (self.most != 1)}")

    def in_bytes(self) -> str:
        if not self.is_bounded:
            return "an array of run-time size"
        units = ("B", "kB", "MB", "GB", "TB")
        power = min((len(str(self.most)) - 1) // 3, len(units) - 1)
        return self._hedged(f"{round(self.most / 1000**power, 1):g} {units[power]}")

    def _hedged(self, text: str) -> str:
        return text if self.is_exact else f"up to {text}"


def line_of(location: Location | None) -> Line:
    return (location.file, location.line) if location else NOWHERE


def name_lines(lines: Iterable[Line], seen_from: str) -> str:
    """As in "lines 3, 4, other.py:7"."""
    names = [
        str(number) if file == seen_from else f"{Path(file).name}:{number}"
        for file, number in sorted(set(lines), key=lambda line: (line[0] != seen_from, line))
    ]
    word = f"line{'s' * (len(names) > 1)} " if names[0].isdecimal() else ""
    return word + ", ".join(names)
