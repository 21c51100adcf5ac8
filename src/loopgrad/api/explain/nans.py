"""`find_nan`: the line that made a NaN or an infinity in a result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...backends import NAN_FINDING
from ...ir import Location
from ...transforms.origins import Met
from .calling import as_call, report_on


@dataclass(frozen=True, repr=False)
class Origin:
    """Where an element that is not finite was made."""

    file: str
    line: int
    function: str
    is_derivative: bool
    # By their names. A loop that assigns no int has the number of its trip, from 0.
    counters: dict[str, int]
    # In the array that the operation makes. It is empty for a number.
    index: tuple[int, ...]
    operation: str
    # Those of the element, if the operation is elementwise.
    operands: tuple[Any, ...]
    value: float
    # Where an infinity then led to NaN.
    nan: Origin | None
    _location: Location = field(compare=False)

    def __repr__(self) -> str:
        return self._told(f"The first {'infinity' if self.value == self.value else 'NaN'} is")

    def _told(self, start: str) -> str:
        part = "derivative" if self.is_derivative else "value"
        facts = [f"{name} = {value}" for name, value in self.counters.items()]
        facts += [f"index {list(self.index)}"] if self.index else []
        operands = f"({', '.join(map(repr, self.operands))})" if self.operands else ""
        lines = [f"{start} in the {part} of this line:", str(self._location)]
        lines.append(f"{self.operation}{operands} gives {self.value}")
        lines[-1] += f", at {', '.join(facts)}" if facts else ""
        return "\n".join([*lines, *(("", self.nan._told("It becomes NaN")) if self.nan else ())])


def find_nan(f: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Origin | None:
    """Call `f`, and find the line that first made a NaN or an infinity which reached its result.

    `f` is a plain function or a transformed one. The answer is None if the result is finite.
    Otherwise it prints as a report, and has `file`, `line`, `function`, `is_derivative`,
    `counters`, `index`, `operation`, `operands` and `value`. If that is an infinity, `nan` may be
    the like for the line at which it became NaN.
    """
    function, args = as_call("find_nan", f, args)
    origin = None
    for met in reversed(report_on(function, NAN_FINDING, args, kwargs)):
        origin = _origin(met, origin)
    return origin


def _origin(met: Met, nan: Origin | None) -> Origin:
    where = met.location or Location("<arguments>", 0, "the call")
    facts = met.counters, met.index, met.operation, met.operands, met.value
    return Origin(where.file, where.line, where.function, where.is_derivative, *facts, nan, where)
