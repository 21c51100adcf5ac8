"""Events: where functions of the solution cross zero, and how those times move."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...library.compile_time import held, with_slope_of
from ..implicit import at_each_root
from ..optimize.scalar_roots import brentq
from .functions import traced
from .pieces import within
from .slopes import lent
from .system import EPS


class Event(NamedTuple):
    height: Any
    # The occurrence at which it stops the solve.
    limit: Any
    direction: Any
    is_pure: Any


class _Watch(NamedTuple):
    events: Any
    # For each event: its last height, its occurrences so far, and whether this step has one.
    heights: Any
    counts: Any
    has_crossed: Any
    # Three lists, as `occurrences` gives them. Each starts with an item that only shows its type.
    found: Any


def prepared(events: Any, args: Any, t: Any, y: Any) -> Any:
    def one(event: Any) -> Any:
        terminal = getattr(event, "terminal", None) or 0
        if int(terminal) != terminal or terminal < 0:
            raise ValueError(
                "The `terminal` attribute of each event must be a boolean or positive integer."
            )
        height = traced(lambda t, y: np.asarray(event(t, y, *args), float).reshape(())[()], t, y)
        direction = float(getattr(event, "direction", 0))
        return Event(height.call, float(terminal) or math.inf, direction, height.is_pure)

    return tuple([one(event) for event in ((events,) if callable(events) else tuple(events))])


def begin(events: Any, t: Any, y: Any) -> Any:
    heights = np.array([event.height(t, y) for event in events])
    found = [0], [t], [y.copy()]
    return _Watch(events, heights, np.zeros(len(events)), np.zeros(len(events), bool), found)


def look(watch: Any, t: Any, y: Any) -> Any:
    """Whether any event occurs in the step that ends here."""
    for i, event in tuple(enumerate(watch.events)):
        old, new = watch.heights[i], event.height(np.float64(t), y)
        rises, falls = (old <= 0) & (new >= 0), (old >= 0) & (new <= 0)
        watch.has_crossed[i] = rises & (event.direction >= 0) | falls & (event.direction <= 0)
        watch.heights[i] = new
    return bool(watch.has_crossed.any())


def _height(events: Any, which: Any, t: Any, y: Any) -> Any:
    if len(events) == 1 or which == 0:
        return events[0].height(t, y)
    return _height(events[1:], which - 1, t, y)


def record(watch: Any, piece: Any, earlier: Any, later: Any) -> Any:
    """Keeps the step's occurrences. Returns the time of the one that stops the solve, or None."""
    events, way = watch.events, 1.0 if later > earlier else -1.0
    limits, roots = np.array([event.limit for event in events]), np.full(len(events), math.inf)
    for i in range(len(events)):
        if watch.has_crossed[i]:
            watch.counts[i] += 1

            def height(t: Any, i: Any = i) -> Any:
                return _height(events, i, t, within(piece, t))

            roots[i] = way * brentq(height, earlier, later, (), 4 * EPS, 4 * EPS)
    while roots[i := int(np.argmin(roots))] < math.inf:
        t, roots[i] = way * float(roots[i]), math.inf
        watch.found[0].append(i)
        watch.found[1].append(t)
        watch.found[2].append(within(piece, t))
        if watch.counts[i] >= limits[i]:
            return t
    return None


def occurrences(watch: Any) -> Any:
    return tuple([np.array(items)[1:] for items in watch.found])


def with_slopes(events: Any, found: Any, slopes: Any, span: Any) -> Any:
    """The occurrences, with times that move so as to keep each height at zero."""
    which, times, states = found[0], held(found[1]), held(found[2])

    def heights(t: Any) -> Any:
        values, moving = np.empty(len(t)), lent(slopes, t, states.T)
        for i in range(len(t)):
            values[i] = _height(events, which[i], t[i], moving[:, i].copy())
        # A height that only jumps has no slope of its own for the rule to spoil.
        return with_slope_of(values + 1e-150 * np.sum(at_rest.real, 0), values)

    at_rest = lent(slopes, times, states.T)
    moved = at_each_root(heights, times, 1e-6 * held(span))
    return which, moved, lent(slopes, moved, states.T).T
