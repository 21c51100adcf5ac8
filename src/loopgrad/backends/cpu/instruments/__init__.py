"""Builds of a program that report on their own run: `nans.py` and `timing.py`.

Each is a back end, whose executable does all that the usual one does, and then leaves a report.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from ....ir import Program

REPORTS: ContextVar[list[Any]] = ContextVar("reports")


def for_another_run(program: Program, arguments: Sequence[Any]) -> list[Any]:
    """With copies of those that it writes to."""
    written = program.writes.values()
    return [_copy(x) if i in written else x for i, x in enumerate(arguments)]


def _copy(x: Any) -> Any:
    return x.copy(order="C") if hasattr(x, "copy") else x
