"""Traces one loop or call again, in another way. See Note [Retracing] in strategy.py."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from .strategy import Retrace
from .trace import Trace

T = TypeVar("T")


def retrying(cx: Trace, site: Any, attempt: Callable[[], T]) -> T:
    """`attempt()`, from the same state each time that the strategy for `site` changes."""
    while True:
        rewind = rewinding(cx)
        try:
            return attempt()
        except Retrace as retrace:
            if retrace.sites != {site}:
                retrace.sites.discard(site)  # The outermost of them traces them all again.
                raise
            rewind()


def rewinding(cx: Trace) -> Callable[[], None]:
    """What takes the trace back to now."""
    b, scope, log = cx.b, cx.b.scope, cx.log
    state = dict(cx.heap), b.location, dict(scope.facts), dict(scope.truths)
    growing: list[list | dict] = [b.root.ops, b.root.computed, scope.ops, scope.computed]
    growing += cx.guards, cx.loops.changes, log.host_calls, log.notices, log.preludes
    growing += log.watches, log.shares
    growing += cx.inputs.growing
    lengths, undoings, made = list(map(len, growing)), len(log.undoings), cx.strategy.values_made()

    def rewind() -> None:
        cx.heap, b.location, scope.facts, scope.truths = state
        cx.strategy.first_serial += cx.strategy.values_made() - made
        for entries, length in zip(growing, lengths, strict=True):
            while len(entries) > length:
                entries.popitem() if isinstance(entries, dict) else entries.pop()
        while len(log.undoings) > undoings:
            log.undoings.pop()()

    return rewind
