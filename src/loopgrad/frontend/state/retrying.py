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
        rewind = _mark(cx)
        try:
            return attempt()
        except Retrace as retrace:
            if retrace.sites != {site}:
                retrace.sites.discard(site)  # The outermost of them traces them all again.
                raise
            rewind()


def _mark(cx: Trace) -> Callable[[], None]:
    """What takes the trace back to now. What it has read from outside stays read."""
    b, scope, log = cx.b, cx.b.scope, cx.log
    heap, location, made = dict(cx.heap), b.location, cx.strategy.values_made()
    facts, truths, start = dict(scope.facts), dict(scope.truths), len(scope.ops)
    growing: tuple[dict, ...] = (cx.guards, cx.loops.changes, log.host_calls, log.changed_on_host)
    lengths, notices, undoings = list(map(len, growing)), len(log.notices), len(log.undoings)

    def rewind() -> None:
        cx.heap, b.location, scope.facts, scope.truths = heap, location, facts, truths
        cx.strategy.first_serial += cx.strategy.values_made() - made
        since, lasting = scope.ops[start:], b.early | cx.inputs.outermost
        scope.ops[start:] = [op for op in since if not lasting.isdisjoint(op.results)]
        lost = {var.atom for op in since for var in op.results if var not in lasting}
        scope.computed = {key: atom for key, atom in scope.computed.items() if atom not in lost}
        for entries, length in zip(growing, lengths, strict=True):
            while len(entries) > length:
                entries.popitem()
        del log.notices[notices:]
        while len(log.undoings) > undoings:
            log.undoings.pop()()

    return rewind
