"""The warnings that a compiled function gives, once each."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from ...ir import Location
from ..state.context import Notice

_warned_of: set[Any] = set()


class HostCallWarning(UserWarning):
    """A function runs under Python, at NumPy's speed and without a derivative."""


def warn_once(calls: dict[str, Location | None], notices: Sequence[Notice]) -> None:
    """Of each function that is called through Python, and of each line that has a notice."""
    for kind, message, location in notices:
        if (kind, location.file, location.line) not in _warned_of:
            _warned_of.add((kind, location.file, location.line))
            warnings.warn_explicit(message, kind, location.file, location.line)
    for message, where in calls.items():
        if message not in _warned_of:
            _warned_of.add(message)
            place = (where.file, where.line) if where else ("", 0)
            warnings.warn_explicit(message, HostCallWarning, *place)
