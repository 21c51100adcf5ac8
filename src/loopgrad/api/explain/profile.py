"""`profile`: the time that each line takes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ...backends import TIMING
from ...backends.cpu.instruments.timing import Timing
from ...backends.notes import NOWHERE, Amount, Line, Note, line_of
from .calling import as_call, report_on, title_of
from .listings import listings_of
from .report import Explanation

# A line with this share of the time stands out, and one with less than that shows none.
_MUCH, _LITTLE = 0.1, 0.0005
_FEW_SAMPLES = 200


@dataclass
class LineProfile:
    """For one call. `value` and `derivative` are in seconds."""

    value: float = 0.0
    derivative: float = 0.0
    tape_bytes: int = 0
    host_calls: int = 0


def profile(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Profile:
    """Call `f`, and give the time of each line of it and of its helpers.

    `f` is a plain function or a transformed one. The result prints as text, and a notebook shows it
    as HTML. Its `seconds` is the time of one call. Its `lines` has a record for each file and line
    number, with `value` and `derivative` in seconds, `tape_bytes` and `host_calls`.
    """
    function, args = as_call("profile", f, args)
    return Profile(title_of(function), report_on(function, TIMING, args, kwargs))


class Profile(Explanation):
    def __init__(self, title: str, timing: Timing) -> None:
        lines: dict[Line, LineProfile] = defaultdict(LineProfile)
        for location, seconds in timing.seconds.items():
            if location and location.is_derivative:
                lines[line_of(location)].derivative += seconds
            else:
                lines[line_of(location)].value += seconds
        for location, size in timing.tape_bytes:
            lines[line_of(location)].tape_bytes += size
        for location, _, count in timing.host_calls:
            lines[line_of(location)].host_calls += count
        self.lines, self.seconds = dict(lines), sum(timing.seconds.values())
        self._slowest = [
            k for k, x in lines.items() if x.value + x.derivative > _MUCH * self.seconds
        ]
        self._has_derivative = any(x and x.is_derivative for x in timing.seconds)
        summary = list(self._summary(title, timing))
        super().__init__(summary, listings_of(timing.seconds), list(self._notes(timing)))

    def _summary(self, title: str, timing: Timing) -> Iterator[str]:
        parts = ""
        if self._has_derivative:
            value = sum(x.value for x in self.lines.values())
            derivative = self.seconds - value
            parts = f": {_spelt(value)} for the value, {_spelt(derivative)} for the derivative"
        yield f"{title} takes {_spelt(self.seconds)}{parts}."
        if saved := sum(x.tape_bytes for x in self.lines.values()):
            yield f"Its loops save {Amount(saved).in_bytes()} for the gradient."
        if (rest := self.lines.get(NOWHERE)) and rest.value > 0.01 * self.seconds:
            yield f"{_spelt(rest.value)} of it belongs to no line."
        if timing.samples < _FEW_SAMPLES:
            runs = Amount(timing.runs).counting("run")
            yield f"These times are rough: they rest on {timing.samples} samples of {runs}."

    def _notes(self, timing: Timing) -> Iterator[Note]:
        saved = {line_of(location): location for location, size in timing.tape_bytes if size}
        for line, location in saved.items():
            yield Note(location, "saved", Amount(self.lines[line].tape_bytes).in_bytes())
        calls: Counter[Any] = Counter()
        for location, function, count in timing.host_calls:
            way = "in C" if function.native else "through Python"
            calls[location, f"of {function.name.lstrip('_')}, {way}"] += count
        for (location, what), count in (+calls).items():
            yield Note(location, "host", f"{Amount(count).counting('call')} {what}")

    def _columns(self, line: Line | None) -> str:
        cells = ["", "value", "derivative"]
        if line:
            own = self.lines.get(line, LineProfile())
            share = (own.value + own.derivative) / (self.seconds or 1)
            times = (_spelt(x) * (x > _LITTLE * self.seconds) for x in (own.value, own.derivative))
            cells = [f"{share:.0%}" * (share >= 0.005), *times]
        return f"{cells[0]:>4}{cells[1]:>9}{f'{cells[2]:>11}' * self._has_derivative}  "


def _spelt(seconds: float) -> str:
    power = sum(seconds < limit for limit in (1, 1e-3, 1e-6))
    number, unit = seconds * 1000**power, ("s", "ms", "µs", "ns")[power]
    return f"{number:.{2 - (number >= 10) - (number >= 100)}f} {unit}"
